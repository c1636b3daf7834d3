--- The bit patterns of single values, and `cuda.bitcast` on the host.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"

local facts, float32 = dtypes.facts, dtypes.named.float32

local DOUBLE_INFINITY = 0x7ff << 52

local patterns = {
  --- The binary digits of each float dtype, by its name. The first of them is not stored.
  DIGITS = { float16 = 11, bfloat16 = 8, float32 = 24, float64 = 53 },
}

---@param x number
---@return integer
local function double_bits(x) return (string.unpack("i8", string.pack("d", x))) end

---@param bits integer
---@return number
local function double_of(bits) return (string.unpack("d", string.pack("i8", bits))) end

--- A finite value times `scale` is a double with the dtype's own exponent and fraction fields, even if subnormal.
---@param dtype cudalua.DType a float
---@return integer fraction how many bits it has
---@return integer infinity its pattern
---@return number scale
local function format_of(dtype)
  local fraction = patterns.DIGITS[dtype.name] - 1
  local infinity = (1 << 8 * dtype.size - 1) - (1 << fraction)
  return fraction, infinity, 2.0 ^ ((infinity >> fraction + 1) - 1023)
end

--- Rounds a number to a float dtype, and gives its bits. A NaN is not converted, since that may change its bits.
---@param dtype cudalua.DType
---@param x number
---@return integer
function patterns.of_float(dtype, x)
  local fraction, infinity, scale = format_of(dtype)
  local sign = double_bits(x) >> 63 << 8 * dtype.size - 1
  if x ~= x then
    local payload = double_bits(x) >> 52 - fraction & (1 << fraction) - 1
    return sign | infinity | (payload ~= 0 and payload or 1 << fraction - 1)
  end
  local size = math.abs(dtype(x))
  return sign | (size == math.huge and infinity or double_bits(size * scale) >> 52 - fraction)
end

--- Reads an integer's low bits as a float of the dtype.
---@param dtype cudalua.DType
---@param bits integer
---@return number
function patterns.to_float(dtype, bits)
  local fraction, infinity, scale = format_of(dtype)
  local sign, size = bits >> 8 * dtype.size - 1 << 63, bits & (1 << 8 * dtype.size - 1) - 1
  local wide = sign | size << 52 - fraction
  return size >= infinity and double_of(wide | DOUBLE_INFINITY) or double_of(wide) / scale
end

--- Why the bits of one dtype cannot be read as another, if they cannot.
---@param from cudalua.DType
---@param to cudalua.DType
---@return string?
function patterns.mismatch(from, to)
  local struct = facts[from].fields and from or facts[to].fields and to
  if struct then return string.format("cuda.bitcast is not defined on %s, which is a struct", struct) end
  if from.size == to.size then return nil end
  local problem = "cuda.bitcast needs dtypes of one size, but %s has %d bits and %s has %d"
  return string.format(problem, from, 8 * from.size, to, 8 * to.size)
end

--- What a value of each kind of dtype can be given as.
local EXPECTED =
  { bool = "boolean", signed = "integer", unsigned = "integer", float = "number", complex = "number or complex value" }

---@param value any
---@param dtype cudalua.DType
local function check_value(value, dtype)
  local expected, kind = EXPECTED[facts[dtype].kind], check.kind(value)
  if expected == "integer" and check.to_integer(value) or expected ~= "integer" and core.fits(dtype, value) then
    return
  end
  local advice = kind == "array" and "\n  for an array, call it in the function given to :map" or ""
  check.fail(
    "bad argument #1 to 'bitcast' (%s expected for %s, got %s)%s",
    expected,
    dtype,
    core.describe(value),
    advice
  )
end

---@param dtype cudalua.DType of at most 64 bits
---@param value any
---@return integer
local function bits_of(dtype, value)
  local kind = facts[dtype].kind
  if kind == "float" then return patterns.of_float(dtype, value) end
  if kind ~= "complex" then return dtypes.named.int64(value) end
  if math.type(value) then return patterns.of_float(float32, value) end
  return patterns.of_float(float32, value.real) | patterns.of_float(float32, value.imag) << 32
end

---@param value number|boolean|cudalua.Complex
---@param from cudalua.DType|string
---@param to cudalua.DType|string
---@return number|boolean|cudalua.Complex
function patterns.bitcast(value, from, to)
  local source, target = dtypes.check(from), dtypes.check(to)
  local problem = patterns.mismatch(source, target)
  if problem then check.fail("%s", problem) end
  check_value(value, source)
  if target.size > 8 then return target(value) end
  local bits, kind = bits_of(source, value), facts[target].kind
  if kind == "float" then return patterns.to_float(target, bits) end
  if kind == "complex" then
    return core.complex(patterns.to_float(float32, bits), patterns.to_float(float32, bits >> 32))
  end
  return target(kind == "bool" and bits & 0xff or bits)
end

return patterns
