--- Chooses the C++ type of each integer. Lua's have 64 bits, and a GPU's registers have 32.
---
---     h = (h * 31 + c) & 0xffffffff
---
--- Here `h` lies between 0 and 2^32 - 1, so it is `unsigned`. The product and the sum may be larger, but only their low
--- 32 bits are ever used, and those depend only on the low 32 bits of their operands. So they are `unsigned` too.
---
--- The pass takes it that every such operation can drop its high bits, and then follows the uses that need them.

local dtypes = require "cudalua.base.dtypes"
local graph = require "cudalua.compiler.back.graph"

local INT32_MAX, UINT32_MAX = (1 << 31) - 1, (1 << 32) - 1

local widths = {}

---@param node cudalua.Node an integer
---@param least integer
---@param most integer
---@return boolean
function widths.lies_in(node, least, most)
  if node.op == "undefined" then return least <= 1 and most >= 1 end
  local low, high = node.value or node.low, node.value or node.high
  return low ~= nil and low >= least and high <= most
end

--- Does it fit in an `int`? C++ has no literal of that type for the least one.
---@param node cudalua.Node
---@return boolean
function widths.is_narrow(node) return widths.lies_in(node, node.value and -INT32_MAX or ~INT32_MAX, INT32_MAX) end

--- Does it fit in an `unsigned`?
---@param node cudalua.Node
---@return boolean
function widths.is_word(node) return widths.lies_in(node, 0, UINT32_MAX) end

--- May it be the least integer of 64 bits, or of 32? See `disguised` in kernels/lua.cuh.
---@param node cudalua.Node
---@return boolean
function widths.may_be_least(node)
  if node.type ~= "int" or node.op == "constant" or node.op == "undefined" then return false end
  return not node.low or node.low == math.mininteger or node.low == ~INT32_MAX
end

--- Is it held in 32 bits?
---@param node cudalua.Node
---@return boolean
function widths.is_short(node) return node.is_unsigned or widths.is_narrow(node) end

--- The first and the last of the operands whose high bits have no effect on the result's low ones.
---@type table<string, [integer, integer]>
local LOW_OPERANDS = {
  add = { 1, 2 },
  sub = { 1, 2 },
  mul = { 1, 2 },
  neg = { 1, 1 },
  band = { 1, 2 },
  bor = { 1, 2 },
  bxor = { 1, 2 },
  bnot = { 1, 1 },
  shl = { 1, 1 },
  mod = { 1, 1 },
  select = { 2, 3 },
  counter = { 1, 1 },
  merge = { 1, 0 },
}

--- The other operations whose C++ can give its value to an `unsigned`.
local MAY_BE_UNSIGNED = { shr = true, idiv = true, min = true, max = true, load = true, cast = true, pick = true }

---@param node cudalua.Node
---@return boolean
function widths.is_power_of_two(node)
  local value = node.value or 0
  return value > 0 and value & value - 1 == 0
end

--- Do the low 32 bits of its result follow from those of its operands?
---@param node cudalua.Node
---@return boolean
function widths.is_modular(node)
  if node.type ~= "int" or not LOW_OPERANDS[node.op] then return false end
  if node.op == "shl" then return widths.lies_in(node[2], 0, 32) end
  return node.op ~= "mod" or widths.is_power_of_two(node[2])
end

---@param dtype cudalua.DType
---@return boolean
local function is_short_integer(dtype)
  local kind = dtypes.facts[dtype].kind
  return (kind == "signed" or kind == "unsigned") and dtype.size <= 4
end

---@param user cudalua.Node
---@param position integer
---@return boolean
local function needs_high_bits(user, position)
  local op = user.op
  if op == "advance" then return not user.detail end
  if op == "cast" then return not is_short_integer(user.detail) end
  if op == "store" or op == "atomic" then return position < 3 or not is_short_integer(user[1].dtype) end
  if not (widths.is_modular(user) and widths.is_short(user)) then return true end
  return position < LOW_OPERANDS[op][1] or position > LOW_OPERANDS[op][2]
end

---@param node cudalua.Node
---@return boolean
local function may_be_unsigned(node)
  if node.type ~= "int" or widths.is_narrow(node) then return false end
  return widths.is_modular(node) or widths.is_word(node) and (MAY_BE_UNSIGNED[node.op] or LOW_OPERANDS[node.op] ~= nil)
end

--- A counter that goes up by one and is an index is held less one, as C would have it, which spares each turn `i - 1`.
---@param blocks cudalua.Block[]
function widths.count_from_zero(blocks)
  for _, block in ipairs(blocks) do
    for _, node in ipairs(block.code) do
      local merge = node.op == "advance" and node[2].op == "counter" and node[2][4].value == 1 and node[2][1]
      if merge and merge.op == "merge" and widths.lies_in(merge, -INT32_MAX, INT32_MAX) then
        merge.counts_from_zero = true
      end
    end
  end
end

--- Sets `is_unsigned` on the nodes that are, after dead code has gone.
---@param blocks cudalua.Block[]
function widths.choose(blocks)
  local pending, sources = {}, graph.merge_sources(blocks)
  for _, block in ipairs(blocks) do
    for _, list in ipairs { block.parameters, block.code } do
      for _, node in ipairs(list) do
        node.is_unsigned = may_be_unsigned(node) or nil
        table.insert(pending, node)
      end
    end
  end
  local function keep_whole(node)
    if not node.is_unsigned or widths.is_word(node) then return end
    node.is_unsigned = nil
    table.insert(pending, node)
  end
  for _, block in ipairs(blocks) do
    for _, result in ipairs(block.exit and not block.exit.target and block.exit or {}) do
      keep_whole(result)
    end
  end
  while pending[1] do
    local user = table.remove(pending)
    for _, source in ipairs(not widths.is_short(user) and sources[user] or {}) do
      keep_whole(source)
    end
    for position, operand in ipairs(user.known == nil and user or {}) do
      if needs_high_bits(user, position) then keep_whole(operand) end
    end
  end
end

return widths
