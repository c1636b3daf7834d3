--- `cuda.bitcast` in kernels. A value becomes an integer that holds its bits, and that is read as the other dtype.

local arguments = require "cudalua.compiler.intrinsics.arguments"
local arrays = require "cudalua.compiler.infer.arrays"
local casts = require "cudalua.compiler.infer.casts"
local dtypes = require "cudalua.base.dtypes"
local operators = require "cudalua.compiler.infer.operators"
local patterns = require "cudalua.base.patterns"

local facts, named = dtypes.facts, dtypes.named

---@type table<string, cudalua.Intrinsic>
local functions = {}

--- Calls a member of `pattern` in kernels/bits.cuh, or folds it. A NaN is not folded: a constant may not keep its bits.
---@param b cudalua.Builder
---@param dtype cudalua.DType a float
---@param member string
---@param on_host fun(dtype: cudalua.DType, x: number): number
---@param type cudalua.Type
---@param operand cudalua.Node
---@return cudalua.Node
local function call_pattern(b, dtype, member, on_host, type, operand)
  local function fold(x)
    local result = on_host(dtype, x)
    return result == result and result or nil
  end
  local known = operand.value and fold(operand.value)
  if known then return b:constant(known, type) end
  local name = string.format("cudalua::lua::pattern<%s>::%s", facts[dtype].c_name, member)
  return b:add("call", type, { operand, detail = name, fold = fold })
end

---@param b cudalua.Builder
---@param dtype cudalua.DType
---@param x cudalua.Node
---@return cudalua.Node
local function float_bits(b, dtype, x) return call_pattern(b, dtype, "of", patterns.of_float, "int", x) end

---@param b cudalua.Builder
---@param dtype cudalua.DType
---@param bits cudalua.Node
---@return cudalua.Node
local function float_of(b, dtype, bits)
  return call_pattern(b, dtype, "value", patterns.to_float, arrays.element_type(dtype), bits)
end

--- The first argument, if it suits the dtype.
---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param name string
---@param dtype cudalua.DType
---@return cudalua.Value
local function read_value(b, given, name, dtype)
  local kind = facts[dtype].kind
  if kind == "float" then return arguments.number(b, given, 1, name) end
  if kind == "complex" then return arguments.numeric(b, given, 1, name) end
  if kind ~= "bool" then return arguments.integer(b, given, 1, name) end
  return arguments.get(b, given, 1, name, "boolean", function(x) return x.type == "bool" end)
end

---@param b cudalua.Builder
---@param dtype cudalua.DType of at most 64 bits
---@param value any
---@return cudalua.Node
local function bits_of(b, dtype, value)
  local kind = facts[dtype].kind
  if kind == "float" then return float_bits(b, dtype, value) end
  if kind ~= "complex" then
    return casts.to(b, named["uint" .. 8 * dtype.size], value) --[[@as cudalua.Node]]
  end
  local parts = casts.to(b, dtype, value)
  local high = b:compute("shl", "int", float_bits(b, named.float32, parts.imag), b:constant(32))
  return b:compute("bor", "int", float_bits(b, named.float32, parts.real), high)
end

functions["cuda.bitcast"] = function(b, given, name)
  arguments.count(b, given, name, 3)
  local from, to = arguments.dtype(b, given, 2, name), arguments.dtype(b, given, 3, name)
  local problem = patterns.mismatch(from, to)
  if problem then b:fail("%s", problem) end
  local value = read_value(b, given, name, from)
  if to.size > 8 then return { casts.to(b, to, value) } end
  local bits, kind = bits_of(b, from, value), facts[to].kind
  if kind == "float" then return { float_of(b, to, bits) } end
  if kind ~= "complex" then return { casts.to(b, to, bits) } end
  local high = b:compute("shr", "int", bits, b:constant(32))
  return { operators.complex(b, float_of(b, named.float32, bits), float_of(b, named.float32, high)) }
end

return { functions = functions }
