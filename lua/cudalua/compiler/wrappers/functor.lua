--- Wraps a function of single values as a C++ functor, for an engine of kernels/ or for a formula's step.

local arrays = require "cudalua.compiler.infer.arrays"
local casts = require "cudalua.compiler.infer.casts"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"
local inputs = require "cudalua.compiler.wrappers.inputs"
local passes = require "cudalua.compiler.passes"
local struct_results = require "cudalua.compiler.infer.struct_results"
local text = require "cudalua.compiler.wrappers.text"
local values = require "cudalua.compiler.infer.values"

local facts, named = dtypes.facts, dtypes.named

local STRUCT = [[
struct ${name} {
${members};
${claim_member}__forceinline__ void operator()(${operands}) const ${block}};
]]

local KERNEL = [[
${includes}#include "${header}"
${struct}extern "C" __global__ void ${symbol}(${parameters}, ${engine_parameter}) {
${claim}  const function apply = {${names}};
  ${statement};
}
]]

--- How the function is called. An operand with no stored dtype is a Lua value, which the guard takes.
---@class cudalua.Call
---@field count integer of operands
---@field stored table<integer, cudalua.DType>
---@field given table<integer, any> the Lua values
---@field cast_to? cudalua.DType every result is cast to this
---@field store_in? cudalua.DType[] or each must be storable in these
---@field gives_structs? boolean a result may be one
---@field is_fold? boolean it is a reduction's, whose calls have no numbers

--- A translation whose source is yet to be put together. Its struct holds the launch's info and the guard's results.
---@class cudalua.Functor: cudalua.Translation
---@field results cudalua.DType[]
---@field includes string
---@field is_numbered boolean it must be given its element's number
---@field definition fun(name: string): string
---@field in_kernel fun(call: cudalua.EngineCall): cudalua.Translation in which it is `apply`, of the type `function`

---@param b cudalua.Builder
---@param value cudalua.Value
local function check_number(b, value)
  if value.kind == "scalar" or value.kind == "complex" then return end
  local advice = values.is_table(value) and "\n  for an array of structs, give vectorize or map their 'dtype'" or ""
  b:fail("the function must return numbers or booleans, got %s%s", values.describe(value), advice)
end

---@param b cudalua.Builder
---@param value cudalua.Value
---@return cudalua.DType
local function dtype_of(b, value)
  check_number(b, value)
  if value.kind == "complex" then return value.real.type == "f32" and named.complex64 or named.complex128 end
  -- The first result of math.modf may be too large for an integer.
  local type = value.whole and value.whole.float.type or value.type
  return named[({ bool = "bool", int = "int64", f32 = "float32" })[type] or "float64"]
end

---@param b cudalua.Builder
---@param call cudalua.Call
---@param i integer
---@return cudalua.Value
local function operand(b, call, i)
  local stored = call.stored[i]
  return stored and inputs.scalar(b, stored, "x" .. i) or inputs.argument(b, i, call.given[i])
end

---@param b cudalua.Builder
---@param count integer
---@param wanted? integer
local function check_result_count(b, count, wanted)
  if count > 0 and count == (wanted or count) then return end
  b:fail(
    "the function returns %s, where %s %s expected",
    check.counted(count, "value"),
    wanted or "some",
    wanted == 1 and "is" or "are"
  )
end

--- The parts of a result that is no struct.
---@param b cudalua.Builder
---@param call cudalua.Call
---@param dtype cudalua.DType
---@param value cudalua.Value
---@return cudalua.Node
---@return cudalua.Node?
local function number_result(b, call, dtype, value)
  check_number(b, value)
  if call.cast_to then value = casts.to(b, call.cast_to, value) end
  return arrays.storable(b, dtype, value, nil, "the result")
end

---@param request cudalua.Request
---@param call cudalua.Call
---@param results cudalua.DType[] filled in
---@return fun(b: cudalua.Builder): cudalua.Node[], string[]
local function entrance(request, call, results)
  return function(b)
    local callee, arguments = inputs.callee(b, request), {}
    for i = 1, call.count do
      arguments[i] = operand(b, call, i)
    end
    local returned = b:call(callee, arguments, request.name)
    b:point_at(callee.proto)
    check_result_count(b, #returned, call.store_in and #call.store_in)
    local nodes, places = {}, {}
    for i, value in ipairs(returned) do
      value = values.present(b, value, "the result")
      local wanted = call.store_in and call.store_in[i] or call.cast_to
      results[i] = wanted or call.gives_structs and struct_results.dtype_of(b, value) or dtype_of(b, value)
      if facts[results[i]].fields then
        struct_results.store(b, "r" .. i, results[i], value)
      else
        local first, imag = number_result(b, call, results[i], value)
        table.insert(nodes, first)
        table.insert(places, "r" .. i .. (imag and ".real" or ""))
        if imag then
          table.insert(nodes, imag)
          table.insert(places, "r" .. i .. ".imag")
        end
      end
    end
    return nodes, places
  end
end

--- The functor takes its element's number, which places it among the random streams, the elements, and the results.
---@param call cudalua.Call
---@param results cudalua.DType[]
---@return string
local function operands_of(call, results)
  local operands = { "long long number" }
  for i = 1, call.count do
    if call.stored[i] then table.insert(operands, string.format("%s x%d", facts[call.stored[i]].c_element, i)) end
  end
  for i, dtype in ipairs(results) do
    table.insert(operands, string.format("%s &r%d", facts[dtype].c_element, i))
  end
  return table.concat(operands, ", ")
end

--- The guard takes the function and the Lua values. A kernel takes the guard's results, and then the engine's walk.
---@param request cudalua.Request
---@param call cudalua.Call
---@return cudalua.Functor
return function(request, call)
  local results, symbol = {}, text.symbol(request.name)
  local body = passes.run(request, {
    title = string.format("'%s'", request.name),
    enter = entrance(request, call, results),
    forbids_threads = "a function that runs on elements",
    actors = call.is_fold and "CALLS" or "ELEMENTS",
    stores_results = call.store_in ~= nil and not call.is_fold,
  })
  -- A function that always faults has no results to take dtypes from.
  if not results[1] then results = call.store_in or { call.cast_to or named.float64 } end
  local parameters = text.kernel_parameters(body)
  local pieces = {
    includes = "#define CUDALUA_FAULT_INLINING __noinline__\n" .. text.includes(body),
    members = table.concat(parameters.declarations, ";\n"),
    operands = operands_of(call, results),
    block = text.block(body, "number"),
    symbol = symbol,
    parameters = table.concat(parameters.declarations, ", "),
    claim_member = body.heap_bytes and "cudalua::heap_claim claim;\n" or "",
    claim = text.claim(body),
    names = table.concat(parameters.names, ", ") .. (body.heap_bytes and ", claim" or ""),
  }
  local function fill(template, more) return text.fill(template, setmetatable(more, { __index = pieces })) end

  local functor = text.translation("", symbol, body) --[[@as cudalua.Functor]]
  functor.results, functor.includes = results, pieces.includes
  functor.is_numbered = body.needs.random or body.needs.races and not call.is_fold or false
  function functor.definition(name) return fill(STRUCT, { name = name }) end
  function functor.in_kernel(engine)
    local more = { header = engine.header, engine_parameter = engine.parameter, statement = engine.statement }
    more.struct = functor.definition "function"
    return setmetatable({ source = fill(KERNEL, more) }, { __index = functor })
  end
  return functor
end
