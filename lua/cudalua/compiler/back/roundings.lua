--- Gives 32 bits to a rounded float that goes on to be an index.
---
---     local column = math.floor(x) + 1
---     sum = sum + row[column]
---
--- `math.floor` may give any integer, and `column` is known to be small only once it has been checked. But if it is not
--- small, that check is sure to fail. So the block is split where the float is rounded: a small float goes on, and any
--- other takes a copy of the code as far as that check, which gives the fault that the one block would have given.

local graph = require "cudalua.compiler.back.graph"
local ir = require "cudalua.compiler.ir"
local loops = require "cudalua.compiler.back.loops"
local widths = require "cudalua.compiler.back.widths"

--- An index is the rounded value plus at most this, so one that is further than LARGEST from 0 is in no small array.
local LARGEST_OFFSET = 1 << 20
local LARGEST = ir.SMALL + 2 * LARGEST_OFFSET
local MOST_COPIED, MOST_SPLITS, MOST_LOOP_BLOCKS = 100, 16, 100

--- What may be copied, beside the pure operations. Threads must not take different copies of a barrier.
local MAY_BE_COPIED = { check = true, load = true, store = true }

--- How far a node lies from the rounded value, if it is that plus a constant.
---@param node cudalua.Node
---@param offsets table<cudalua.Node, integer> those found so far
---@return integer?
local function offset_of(node, offsets)
  if node.type ~= "int" or node.op ~= "add" and node.op ~= "sub" then return nil end
  local from, step = node[1], node[2]
  if node.op == "add" and offsets[step] then
    from, step = step, from
  end
  if not (offsets[from] and step.value and widths.lies_in(step, -LARGEST_OFFSET, LARGEST_OFFSET)) then return nil end
  local offset = offsets[from] + (node.op == "add" and step.value or -step.value)
  return math.abs(offset) <= LARGEST_OFFSET and offset or nil
end

--- Where the check is that a large value of the conversion at `first` cannot pass.
---@param code cudalua.Node[]
---@param first integer
---@return integer?
local function find_index_check(code, first)
  local offsets = { [code[first]] = 0 }
  for position = first + 1, math.min(#code, first + MOST_COPIED) do
    local node = code[position]
    if node.escape or not (MAY_BE_COPIED[node.op] or ir.ops[node.op] == "pure") then return nil end
    offsets[node] = offset_of(node, offsets)
    local test = node.op == "check" and node[1]
    if test and test.op == "within" and offsets[test[1]] and widths.lies_in(test[2], 0, ir.SMALL) then
      return position
    end
  end
  return nil
end

---@param b cudalua.Builder
---@param code cudalua.Node[]
---@param first integer
---@param last integer
---@return cudalua.Node[]
local function copy_code(b, code, first, last)
  local copies, copy_of = {}, {}
  for position = first, last do
    local original, copy = code[position], {}
    for key, value in next, original do
      copy[key] = math.type(key) and copy_of[value] or value
    end
    copy_of[original] = b:node(original.op, original.type, copy)
    table.insert(copies, copy)
  end
  return copies
end

--- Ends a block before the check that a float fits an integer. Returns the block where small floats go on.
---@param b cudalua.Builder
---@param block cudalua.Block
---@param first integer that check, which the conversion follows
---@param last integer the index's check
---@return cudalua.Block
local function split(b, block, first, last)
  local code = block.code
  local fits, conversion, float = code[first], code[first + 1], code[first + 1][1]
  local doomed = { parameters = {}, code = copy_code(b, code, first, last) }
  local rest = { parameters = {}, code = table.move(code, first + 1, #code, 2, {}), exit = block.exit }
  rest.code[1] = b:node("assume", nil, { fits[1] })
  conversion.low, conversion.high = -LARGEST, LARGEST

  local size = b:node("call", float.type, { float, detail = "fabs" })
  local is_small = b:node("le", "bool", { size, b:constant(LARGEST, float.type) })
  block.code = table.move({ size, is_small }, 1, 2, first, table.move(code, 1, first - 1, 1, {}))
  block.exit = { is_small, target = rest, otherwise = doomed }
  return rest
end

--- The first place in a block that can be split, as `split` takes it.
---@param code cudalua.Node[]
---@return integer? first
---@return integer? last
local function find_split(code)
  for position = 1, #code - 1 do
    local node, conversion = code[position], code[position + 1]
    local is_rounding = node.is_of_rounding and conversion.op == "convert" and conversion[1] == node[2]
    local last = is_rounding and conversion.type == "int" and find_index_check(code, position + 1)
    if last then return position, last end
  end
  return nil
end

---@param loop cudalua.Cycle
---@return boolean
local function only_reads(loop)
  for _, block in ipairs(loop.blocks) do
    for _, node in ipairs(block.code) do
      if ir.ops[node.op] == "acts" and node.op ~= "check" then return false end
    end
  end
  return true
end

--- The blocks of the loops that gain more by putting off their checks, which a second way out would prevent.
---@param blocks cudalua.Block[]
---@return table<cudalua.Block, true>
local function find_reading_blocks(blocks)
  local found = {}
  for _, header in ipairs(blocks) do
    local loop = loops.at(header, MOST_LOOP_BLOCKS, true)
    for _, block in ipairs(loop and loops.counter(loop) and only_reads(loop) and loop.blocks or {}) do
      found[block] = true
    end
  end
  return found
end

---@param b cudalua.Builder
---@param blocks cudalua.Block[]
---@return cudalua.Block[]
return function(b, blocks)
  local splits, reading = 0, nil
  for _, block in ipairs(blocks) do
    local first, last = find_split(block.code)
    reading = reading or first and find_reading_blocks(blocks)
    local rest = block
    while first and last and splits < MOST_SPLITS and not reading[block] do
      rest, splits = split(b, rest, first, last), splits + 1
      first, last = find_split(rest.code)
    end
  end
  return splits > 0 and graph.link(blocks[1]) or blocks
end
