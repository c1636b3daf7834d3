--- What outlasts a call, for when the same call is compiled again: in a loop's next pass, or in the whole kernel's.
--- Memories form a tree, with a branch for each call that a step makes, and for each turn of an unrolled loop.

---@class cudalua.Memory
---@field calls table<cudalua.Step|cudalua.Memory, table<cudalua.Prototype|"choice", table>>
---@field turns table<cudalua.FlowBlock, cudalua.Memory[]>
---@field places table<any, cudalua.Maker>
---@field lessons table<cudalua.FlowBlock, cudalua.Lesson>
---@field unrolled table<cudalua.FlowBlock, boolean> whether to unroll a loop, if that has been decided
---@field scopes table<cudalua.FlowBlock|"call", true> in which something is made in the heap
---@field routine? cudalua.Routine set if the call starts a recursion that constants do not end

local memories = {}

---@return cudalua.Memory
function memories.new() return { calls = {}, turns = {}, places = {}, lessons = {}, unrolled = {}, scopes = {} } end

---@param map table
---@param key any
---@param make fun(): table
---@return table
local function entry_of(map, key, make)
  map[key] = map[key] or make()
  return map[key]
end

---@return table
local function empty() return {} end

--- Counts a call that the current step makes, and finds what earlier passes left of it.
---@param b cudalua.Builder
---@param proto cudalua.Prototype
---@return cudalua.Memory
function memories.of_call(b, proto)
  local frame = b.frames[#b.frames] --[[@as cudalua.Activation?]]
  local caller = frame and frame.memory and frame or { memory = b.memory, step = b.memory, calls = b.first_calls }
  local count = (caller.calls[proto] or 0) + 1
  caller.calls[proto] = count
  return entry_of(entry_of(entry_of(caller.memory.calls, caller.step, empty), proto, empty), count, memories.new)
end

--- The routines that the current step's choice of functions has needed; see `routines.choose`.
---@param frame cudalua.Activation
---@return table<any, cudalua.Routine>
function memories.of_choice(frame)
  local calls = entry_of(frame.memory.calls, frame.step, empty)
  return entry_of(calls, "choice", empty)
end

--- A new turn unrolls the inner loops that the one before it did. Otherwise each would take a pass to find that out.
---@param loop cudalua.Loop
---@return cudalua.Memory
function memories.of_turn(loop)
  local turns = entry_of(loop.memory.turns, loop.block, empty)
  if turns[loop.turn] then return turns[loop.turn] end
  local memory, before = memories.new(), turns[loop.turn - 1]
  for block, is_unrolled in pairs(before and before.unrolled or {}) do
    memory.unrolled[block] = is_unrolled or nil
  end
  turns[loop.turn] = memory
  return memory
end

return memories
