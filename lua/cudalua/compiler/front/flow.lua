--- Makes a function's flow graph: its blocks, its loops, and which registers matter where.
---
--- A block starts wherever a jump lands, and a jump backwards makes its target a loop's start. A register is live in a
--- block if it may be read before it is written, and only live ones are joined. So a temporary that is a table in one
--- branch and a number in the other is no conflict:
---
---     if c then local t = {} else local n = 1 end     -- t and n share a register, which is dead afterwards

local lower = require "cudalua.compiler.front.lower"
local sharing = require "cudalua.compiler.front.sharing"

---@class cudalua.FlowBlock
---@field number integer blocks are in the order of the source
---@field steps cudalua.Step[]
---@field successors cudalua.FlowBlock[]
---@field live integer[] the registers that may be read before they are written, rising
---@field is_live table<integer, true>
---@field loop_end? integer set if later blocks jump back here: the number of the loop's last
---@field written? table<integer, true> the registers that the loop writes
---@field in_loop? boolean
---@field first_predecessor? integer
---@field last_predecessor? integer
---@field has_side_entry? boolean a goto enters the loop elsewhere than here
---@field shared table<integer, true> the registers that hold cells at its start
---@field shared_at_end table<integer, true>

---@class cudalua.Flow
---@field blocks cudalua.FlowBlock[]
---@field assigns table<integer, true> the upvalues that it, or a function within it, assigns

local flow = {}

---@param proto cudalua.Prototype
---@return cudalua.FlowBlock[]
local function split(proto)
  local steps, labels = lower(proto)
  local starts, blocks = { true }, {}
  for i, step in ipairs(steps) do
    if step.target then starts[labels[step.target]] = true end
    if step.target or step.kind == "return" then starts[i + 1] = true end
  end
  for i, step in ipairs(steps) do
    if starts[i] then
      blocks[#blocks + 1] = { number = #blocks + 1, steps = {}, successors = {}, live = {}, is_live = {} }
      starts[i] = blocks[#blocks]
    end
    table.insert(blocks[#blocks].steps, step)
  end
  for number, block in ipairs(blocks) do
    local last = block.steps[#block.steps]
    if last.target then
      last.target = starts[labels[last.target]]
      block.successors[1] = last.target
    end
    if last.kind ~= "jump" and last.kind ~= "return" then table.insert(block.successors, blocks[number + 1]) end
  end
  return blocks
end

--- With `goto`, a loop may start inside another and end after it. The outer one is then taken to end there too.
---@param blocks cudalua.FlowBlock[]
local function nest_loops(blocks)
  for _, header in ipairs(blocks) do
    local number = header.number
    while number < (header.loop_end or 0) do
      number = number + 1
      header.loop_end = math.max(header.loop_end, blocks[number].loop_end or 0)
    end
  end
end

---@param blocks cudalua.FlowBlock[]
local function find_loops(blocks)
  for _, block in ipairs(blocks) do
    for _, successor in ipairs(block.successors) do
      successor.first_predecessor, successor.last_predecessor =
        successor.first_predecessor or block.number, block.number
      if successor.number <= block.number then successor.loop_end = block.number end
    end
  end
  nest_loops(blocks)
  for _, header in ipairs(blocks) do
    header.written = header.loop_end and {}
    for number = header.number, header.loop_end or 0 do
      blocks[number].in_loop = true
      local first, last = blocks[number].first_predecessor or number, blocks[number].last_predecessor or number
      if number > header.number and (first < header.number or last > header.loop_end) then
        header.has_side_entry = true
      end
      for _, step in ipairs(blocks[number].steps) do
        for register = step.first or 1, step.last or 0 do
          header.written[register] = true
        end
      end
    end
  end
end

---@param block cudalua.FlowBlock
---@return boolean changed
local function update_liveness(block)
  local live = {}
  for _, successor in ipairs(block.successors) do
    for register in pairs(successor.is_live) do
      live[register] = true
    end
  end
  for i = #block.steps, 1, -1 do
    local step = block.steps[i]
    for register = step.first or 1, step.last or 0 do
      live[register] = step.shared[register]
    end
    for _, operand in ipairs(step.reads) do
      if math.type(operand) then live[operand] = true end
    end
    if step.shares and step.is_fresh then live[step.first] = nil end
  end
  local changed = false
  for register in pairs(live) do
    if not block.is_live[register] then
      changed, block.live[#block.live + 1] = true, register
    end
  end
  block.is_live = live
  return changed and block.loop_end ~= nil
end

--- Made once for each prototype.
---@param proto cudalua.Prototype
---@return cudalua.Flow
function flow.of(proto)
  if proto.flow then return proto.flow end
  local blocks = split(proto)
  find_loops(blocks)
  local assigns = sharing(blocks, flow.of)
  repeat
    local changed = false
    for number = #blocks, 1, -1 do
      changed = update_liveness(blocks[number]) or changed
    end
  until not changed
  for _, block in ipairs(blocks) do
    table.sort(block.live)
  end
  proto.flow = { blocks = blocks, assigns = assigns }
  return proto.flow
end

---@param operand cudalua.Operand
---@return string
local function show_operand(operand)
  if type(operand) == "number" then return "r" .. operand end
  return operand.upvalue and "u" .. operand.upvalue or string.format("%q", operand.constant)
end

--- The graph as text.
---@param proto cudalua.Prototype
---@return string
function flow.show(proto)
  local lines = {}
  for _, block in ipairs(flow.of(proto).blocks) do
    lines[#lines + 1] = string.format(
      "block %d%s, live {%s}",
      block.number,
      block.loop_end and " (loop)" or "",
      table.concat(block.live, " ")
    )
    for _, step in ipairs(block.steps) do
      local words = { step.first and string.format("r%d = %s", step.first, step.kind) or step.kind, step.operator }
      for _, operand in ipairs(step.reads) do
        words[#words + 1] = show_operand(operand)
      end
      words[#words + 1] = step.target
        and string.format("-> %d%s", step.target.number, step.when == nil and "" or " if " .. tostring(step.when))
      lines[#lines + 1] = "  " .. table.concat(words, " ")
    end
  end
  return table.concat(lines, "\n")
end

return flow
