--- The values that a wrapper calls the user's function with, and the check of what a kernel gives back.

local arrays = require "cudalua.compiler.infer.arrays"
local dtypes = require "cudalua.base.dtypes"
local values = require "cudalua.compiler.infer.values"

local inputs = {}

--- The function itself, which is the first thing that the guard is given.
---@param b cudalua.Builder
---@param request cudalua.Request
---@return cudalua.Value
function inputs.callee(b, request) return b.captures:root("function", 0, request.name, request.fn) end

--- The next thing that the guard is given.
---@param b cudalua.Builder
---@param position integer
---@param value any what it is now
---@param name? string
---@return cudalua.Value
function inputs.argument(b, position, value, name)
  return b.captures:root("argument", position, name or ("argument " .. position), value)
end

--- A single value that the C++ around the body provides.
---@param b cudalua.Builder
---@param dtype cudalua.DType
---@param variable string its C++ name
---@return cudalua.Value
function inputs.scalar(b, dtype, variable)
  if dtypes.facts[dtype].fields then
    local pointer = b:node("input", "pointer", { input = "&" .. variable, dtype = dtype })
    local place = arrays.packed(b, pointer, { b:constant(1) }, "local")
    return arrays.load(b, arrays.with(place, { shape = {}, strides = {}, read_only = "it is a copy of the argument" }))
  end
  local function part(suffix) return b:node("input", arrays.element_type(dtype), { input = variable .. suffix }) end
  if dtypes.facts[dtype].kind == "complex" then
    return { kind = "complex", real = part ".real", imag = part ".imag" }
  end
  return arrays.bounded(part "", dtype)
end

--- An array that the C++ around the body provides, with any strides.
---@param b cudalua.Builder
---@param dtype cudalua.DType
---@param ndim integer
---@param variable string
---@return cudalua.Value
function inputs.array(b, dtype, ndim, variable)
  local traits = { dtype = dtype, ndim = ndim, is_small = false, has_unit_stride = false }
  return arrays.described(b, b:node("input", "descriptor", { input = variable }), traits)
end

--- Refuses a kernel that returns a value.
---@param b cudalua.Builder
---@param callee cudalua.Value
---@param results cudalua.Value[]
function inputs.expect_no_results(b, callee, results)
  for _, result in ipairs(results) do
    if result.kind ~= "nil" then
      b:point_at(callee.proto)
      b:fail(
        "a kernel cannot return a value, and this function returns %s\n  store results in an array, and launch it as "
          .. "kernel[{grid, block}](...); or apply it to arrays with cuda.vectorize",
        values.describe(result)
      )
    end
  end
end

return inputs
