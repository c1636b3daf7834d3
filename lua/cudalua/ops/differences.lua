--- `diff` and `cuda.allclose`.

local core = require "cudalua.core"
local axes = require "cudalua.base.axes"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local operands = require "cudalua.ops.operands"
local operators = require "cudalua.ops.operators"
local options = require "cudalua.base.options"
local views = require "cudalua.arrays.views"

local abs, isfinite = operators.math.abs, operators.math.isfinite

---@type cudalua.OptionReader
local function tolerance(value)
  if math.type(value) and value >= 0 then return value + 0.0 end
  return nil, "a number that is not negative", value
end

local CLOSENESS = { rtol = tolerance, atol = tolerance, equal_nan = options.boolean }

local differences = {}

---@param array cudalua.Array
---@param given? integer
---@return cudalua.Array
function differences.diff(array, given)
  check.receiver("diff", "array", array)
  local dtype = dtypes.numeric("'diff'", array.dtype)
  local axis = given == nil and array.ndim or axes.one("diff", array.ndim, given)
  local later, earlier = views.along(array, axis, { 2 }), views.along(array, axis, { 1, -2 })
  return dtype == dtypes.named.bool and later:ne(earlier) or later - earlier
end

---@param value any an array or a Lua value
---@param device cudalua.Device
---@param dtype cudalua.DType
---@return cudalua.Array
local function as_array(value, device, dtype)
  if operands.is_array(value) then return value.dtype == dtype and value or copy.astype(value, dtype) end
  return copy.fill(core.empty(device, 1, dtype), dtype(value))
end

---@param first any
---@param second any
---@param given? table
---@return boolean
function differences.allclose(first, second, given)
  local list = table.pack(first, second)
  local device, read = operands.gather("allclose", list), options.read(given, CLOSENESS) --[[@as table]]
  local common = operands.common(list)
  local dtype = operands.may_be_nan(common) and operands.summing(common) or dtypes.named.float64
  local a, b = as_array(list[1], device, dtype), as_array(list[2], device, dtype)
  local is_close = abs(a - b):le((read.atol or 1e-8) + (read.rtol or 1e-5) * abs(b)) & isfinite(b) | a:eq(b)
  if read.equal_nan then is_close = is_close | a:ne(a) & b:ne(b) end
  return is_close:all()
end

return differences
