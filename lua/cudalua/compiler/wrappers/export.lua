--- Wraps a function as CUDA C++ that stands alone, for `cuda.compile`: a kernel, or a device function if it has a
--- result. Its parameters are those of its signature, and then what it captures. It has no fault record, so a fault
--- prints its text and traps.

local arrays = require "cudalua.compiler.infer.arrays"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"
local inputs = require "cudalua.compiler.wrappers.inputs"
local passes = require "cudalua.compiler.passes"
local text = require "cudalua.compiler.wrappers.text"
local values = require "cudalua.compiler.infer.values"

local KERNEL = [[
#define CUDALUA_FOREIGN
${includes}static __forceinline__ void lua_body(cudalua_launch_info info${more_parameters})
${block}extern "C" __global__ void ${symbol}(${parameters}) { lua_body(cudalua::foreign_launch(${key})${more_names}); }
]]

local DEVICE_FUNCTION = [[
#define CUDALUA_FOREIGN
${includes}static __forceinline__ void lua_body(cudalua_launch_info info, ${result} &result${more_parameters})
${block}extern "C" __device__ ${result} ${symbol}(${parameters}) {
  ${result} result;
  lua_body(cudalua::foreign_launch(${key}), result${more_names});
  return result;
}
]]

---@param request cudalua.Request
---@param signature cudalua.Signature
---@return fun(b: cudalua.Builder): cudalua.Node[], string[]?
local function entrance(request, signature)
  return function(b)
    local callee, arguments = inputs.callee(b, request), {}
    for i, parameter in ipairs(signature) do
      local dtype, ndim = parameter.dtype, parameter.ndim --[[@as integer]]
      if dtypes.facts[dtype].fields and ndim == 0 then
        check.fail("code for other programs takes %s in arrays only, as in %s[:]", dtype, dtype)
      end
      arguments[i] = ndim > 0 and inputs.array(b, dtype, ndim, "a" .. i) or inputs.scalar(b, dtype, "a" .. i)
    end
    local results = b:call(callee, arguments, request.name)
    if not signature.result then
      inputs.expect_no_results(b, callee, results)
      return {}
    end
    b:point_at(callee.proto)
    local first, imag = arrays.storable(b, signature.result, results[1] or values.NIL, nil, "the result")
    return { first, imag }, imag and { "result.real", "result.imag" } or { "result" }
  end
end

---@param signature cudalua.Signature
---@param body cudalua.Body
---@return cudalua.Parameters
local function parameters_of(signature, body)
  local parameters = text.parameters()
  for i, declared in ipairs(signature) do
    local facts = dtypes.facts[declared.dtype]
    local array_type = string.format("cudalua::array<%s, %d>", facts.c_element, declared.ndim)
    parameters:add(declared.ndim > 0 and array_type or facts.c_name, "a" .. i)
  end
  parameters:add_guarded(body)
  if body.needs.random then parameters:add("unsigned long long", "key") end
  return parameters
end

--- Items that go on with a list which has begun.
---@param items string[]
---@return string
local function continuing(items) return items[1] and ", " .. table.concat(items, ", ") or "" end

---@param request cudalua.Request
---@param signature cudalua.Signature
---@return cudalua.Translation
return function(request, signature)
  local title = string.format("%s '%s'", signature.result and "function" or "kernel", request.name)
  local body = passes.run(request, { title = title, enter = entrance(request, signature), is_exported = true })
  if body.needs.grid_barrier then check.fail "cuda.syncgrid works only in a kernel that cudalua launches" end
  local symbol = string.match(request.options.name or "", "^[A-Za-z_][A-Za-z0-9_]*$") or text.symbol(request.name)
  local parameters = parameters_of(signature, body)
  local source = text.fill(signature.result and DEVICE_FUNCTION or KERNEL, {
    includes = text.includes(body),
    block = text.block(body, text.THREAD_POSITION),
    symbol = symbol,
    result = signature.result and dtypes.facts[signature.result].c_name,
    parameters = table.concat(parameters.declarations, ", "),
    more_parameters = continuing(parameters.declarations),
    more_names = continuing(parameters.names),
    key = body.needs.random and "key" or "0",
  })
  return text.translation(source, symbol, body)
end
