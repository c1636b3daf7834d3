--- Decides what to do about a table that cannot be dissolved as the kernel stands.
---
--- The first remedy is to unroll a loop around the trouble, if its count is a small constant, since its keys are then
--- constants too:
---
---     for k = 1, 8 do powers[k] = x ^ k end
---
--- The last is the heap. Either is noted for the constructor, on its path of calls, and inference starts again.

local classes = require "cudalua.compiler.infer.classes"

local MOST_TURNS, MOST_NESTED_TURNS = 64, 256

--- A loop that is being compiled.
---@class cudalua.Loop
---@field block cudalua.FlowBlock its start
---@field memory cudalua.Memory that of the code around it
---@field time integer the builder's count when it was entered
---@field turns? integer if that is a constant
---@field is_unrolled? boolean
---@field is_new? boolean this is its first pass in the kernel's current one
---@field is_stale? boolean a loop inside it has put off its next pass; see infer/activation.lua
---@field turn integer how many have been unrolled
---@field mark? cudalua.Node see infer/heap.lua

---@class cudalua.Escape
---@field table cudalua.Value
---@field loops cudalua.Loop[] innermost first

local escapes = {}

--- The loops that the current step is in, innermost first.
---@param b cudalua.Builder
---@return cudalua.Loop[]
function escapes.loops(b)
  local loops = {}
  for i = #b.frames, 1, -1 do
    local frame = b.frames[i] --[[@as cudalua.Activation]]
    for k = #(frame.loops or {}), 1, -1 do
      table.insert(loops, frame.loops[k])
    end
    if frame.routine then break end
  end
  return loops
end

--- Has a constructor's tables made in the heap from the next pass on.
---@param b cudalua.Builder
---@param maker cudalua.Maker
function escapes.promote(b, maker)
  if maker.class then return end
  maker.class = classes.new()
  b:learn()
  for _, loop in ipairs(maker.unrolled or {}) do
    loop.memory.unrolled[loop.block] = false
  end
end

--- Has a function's closures keep their upvalues in the heap, so that each is one address. Chains of them can then be
--- of any length, and any two can be told apart. All forms are then wrong, so the whole compile starts again.
---@param b cudalua.Builder
---@param closure cudalua.Value
function escapes.box(b, closure)
  if b.boxes[closure.proto] or not closure.identity then return end
  b.captures.knowledge.boxed[closure.proto] = true
  error(b.captures.RETRY, 0)
end

--- The same as `promote`, for all that a table may be.
---@param b cudalua.Builder
---@param record cudalua.Value
function escapes.to_heap(b, record)
  for birth in pairs(record.births or {}) do
    escapes.promote(b, birth.place)
  end
  if b.has_learnt then return end
  local problem = "this table is a struct value or one of cudalua's own, and cannot be used like this"
  b:fail(problem .. "\n  copy its fields to a new one")
end

---@param escape cudalua.Escape
---@return cudalua.Loop?
local function loop_to_unroll(escape)
  local born, turns = math.maxinteger, 1
  for birth in pairs(escape.table.births or {}) do
    born = math.min(born, birth.time)
  end
  for _, loop in ipairs(escape.loops) do
    turns = turns * (loop.is_unrolled and loop.turns or 1)
  end
  for _, loop in ipairs(escape.loops) do
    local is_short = loop.turns and loop.turns <= MOST_TURNS and loop.turns * turns <= MOST_NESTED_TURNS
    local is_new = not loop.is_unrolled and loop.memory.unrolled[loop.block] ~= false
    if is_short and is_new and loop.time > born then return loop end
  end
end

--- Takes the next remedy.
---@param b cudalua.Builder
---@param escape cudalua.Escape
function escapes.remedy(b, escape)
  local loop = loop_to_unroll(escape)
  if not loop then return escapes.to_heap(b, escape.table) end
  loop.memory.unrolled[loop.block] = true
  b:learn()
  for birth in pairs(escape.table.births) do
    birth.place.unrolled = birth.place.unrolled or {}
    table.insert(birth.place.unrolled, loop)
  end
end

--- Takes the next remedy for a table here and now, and leaves this path to the next pass.
---@param b cudalua.Builder
---@param record cudalua.Value
---@param loops? cudalua.Loop[] where the trouble arose, if not here
---@return any never
function escapes.give_up(b, record, loops)
  escapes.remedy(b, { table = record, loops = loops or escapes.loops(b) })
  b:stop()
end

return escapes
