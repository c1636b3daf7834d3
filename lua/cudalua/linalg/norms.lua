--- `norm`.

local core = require "cudalua.core"
local axes = require "cudalua.base.axes"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local operands = require "cudalua.ops.operands"
local operators = require "cudalua.ops.operators"
local stacks = require "cudalua.linalg.stacks"

local named, facts = dtypes.named, dtypes.facts

--- A sum of squares between these has lost nothing that counts. Outside them, the values are scaled by a power of two.
local SMALL, LARGE, SCALE = 2.0 ^ -900, 2.0 ^ 900, 2.0 ^ 600

---@type table<string, cudalua.OptionReader>
local OPTIONS = {
  keepdims = require("cudalua.base.options").boolean,
  ord = function(value)
    if value == 1 or value == 2 or value == math.huge then return value end
    return nil, "1, 2 or math.huge", value
  end,
}

local norms = {}

--- The squares of the magnitudes in double precision, as a formula.
---@param a cudalua.Array
---@param factor? number|cudalua.Array
---@return cudalua.Array
local function squares(a, factor)
  if facts[a.dtype].kind == "complex" then return squares(a.real, factor) + squares(a.imag, factor) end
  if a.dtype ~= named.float64 then a = copy.astype(a, named.float64) end
  if factor then a = a * factor end
  return a * a
end

--- Only the squares of doubles can leave the range of a double.
---@param a cudalua.Array
---@return boolean
local function may_overflow(a) return a.dtype == named.float64 or a.dtype == named.complex128 end

---@param a cudalua.Array
---@return number
local function whole_length(a)
  local total = squares(a):sum()
  local factor = total > LARGE and 1 / SCALE or total < SMALL and SCALE
  if not (factor and may_overflow(a)) then return math.sqrt(total) end
  return math.sqrt(squares(a, factor):sum()) / factor
end

--- It does not wait to learn whether a second pass is needed.
---@param a cudalua.Array
---@param kept table the axes, with `keepdims`
---@return cudalua.Array
local function lengths(a, kept)
  local totals = squares(a):sum(kept)
  if not may_overflow(a) then return operators.math.sqrt(totals) end
  local factors = copy.copy(operators.where(totals:gt(LARGE), 1 / SCALE, operators.where(totals:lt(SMALL), SCALE, 1.0)))
  return operators.math.sqrt(squares(a, factors):sum(kept)) / factors
end

--- The norms of the orders 1 and infinity.
---@param a cudalua.Array
---@param order number
---@param kept? table
---@return any
local function of_magnitudes(a, order, kept)
  local is_whole = facts[a.dtype].kind ~= "float" and facts[a.dtype].kind ~= "complex"
  local sizes = operators.math.abs(is_whole and copy.astype(a, named.float64) or a)
  if order == 1 or a.size == 0 then return sizes:sum(kept) end
  return sizes:max(kept)
end

---@param dtype cudalua.DType
---@return cudalua.DType
local function result_type(dtype)
  local kind = facts[dtype].kind
  return kind == "float" and dtype or kind == "complex" and stacks.real(dtype) or named.float64
end

---@param a cudalua.Array
---@param given? integer|table
---@return any
function norms.norm(a, given)
  if not operands.is_array(a) then a = stacks.arguments("norm", a) end
  dtypes.numeric("norm", a.dtype)
  local chosen, options = axes.read("norm", a.ndim, given, OPTIONS)
  local order, count = options.ord or 2, chosen[1] and #chosen or a.ndim
  if options.ord and count > 1 then
    check.fail("the option 'ord' is for the norm of one axis, and this has %d\n  name one, or reshape it", count)
  end
  if not (chosen[1] or options.keepdims) then return order == 2 and whole_length(a) or of_magnitudes(a, order) end
  local shape = {}
  for axis, extent in ipairs(a.shape) do
    if not check.contains(chosen, axis) then table.insert(shape, extent) end
  end
  local kept = { keepdims = true, table.unpack(chosen) }
  local result = order == 2 and lengths(a, kept) or of_magnitudes(a, order, kept)
  if not options.keepdims then result = assert(core.try_reshape(result, shape[1] and shape or 1)) end
  return copy.astype(result, result_type(a.dtype))
end

return norms
