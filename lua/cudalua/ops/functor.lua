--- Compiles a Lua function of single values into a C++ functor, which the elementwise engine and the
--- reduction engine each put in a kernel of their own.

local core = require "cudalua.core"
local arrays = require "cudalua.compiler.infer.arrays"
local code = require "cudalua.jit.code"
local driver = require "cudalua.compiler.driver"
local dtypes = require "cudalua.dtypes"
local counted = require("cudalua.check").counted
local values = require "cudalua.compiler.infer.values"

local facts, named = dtypes.facts, dtypes.named

--- A function to run on elements.
---@class cudalua.Operation
---@field name string
---@field fn function
---@field options cudalua.Options
---@field key string as `Family.of` takes it

--- How it is called. An operand with no stored dtype is a Lua value, which the guard takes.
---@class cudalua.Call
---@field count integer of operands
---@field stored table<integer, cudalua.DType>
---@field read_as table<integer, cudalua.DType> if not as stored
---@field given table<integer, any> the Lua values
---@field cast_to? cudalua.DType every result is cast to this
---@field store_in? cudalua.DType[] or each must be storable in these

local functor = {}

---@param b cudalua.Builder
---@param value cudalua.Value
---@return cudalua.DType
local function dtype_of(b, value)
  if value.kind == "complex" then return value.real.type == "f32" and named.complex64 or named.complex128 end
  if value.kind ~= "scalar" then
    b:fail("the function must return numbers or booleans, got %s", values.describe(value))
  end
  -- The first result of math.modf may be too large for an integer.
  local type = value.whole and value.whole.float.type or value.type
  return named[({ bool = "bool", int = "int64", f32 = "float32" })[type] or "float64"]
end

---@param operation cudalua.Operation
---@param call cudalua.Call
---@param results cudalua.DType[] filled in
---@return fun(b: cudalua.Builder): cudalua.Node[], string[]
local function entrance(operation, call, results)
  return function(b)
    local callee, arguments, nodes, places = driver.import(b, "function", 0, operation.fn, operation.name), {}, {}, {}
    for i = 1, call.count do
      local dtype = call.read_as[i] or call.stored[i]
      local variable = dtype ~= call.stored[i] and string.format("cudalua::cast<%s>(x%d)", facts[dtype].c_element, i)
        or "x" .. i
      arguments[i] = dtype and driver.input(b, dtype, variable)
        or driver.import(b, "argument", i, call.given[i], "argument " .. i)
    end
    local returned = b:call(callee, arguments, operation.name)
    b:point_at(callee.proto)
    if #returned == 0 or #returned ~= #(call.store_in or returned) then
      local wanted = call.store_in and #call.store_in
      b:fail(
        "the function returns %s, where %s %s expected",
        counted(#returned, "value"),
        wanted or "some",
        wanted == 1 and "is" or "are"
      )
    end
    for i, value in ipairs(returned) do
      value = values.present(b, value, "the result")
      local own = dtype_of(b, value)
      results[i] = call.store_in and call.store_in[i] or call.cast_to or own
      local first, imag =
        arrays.storable(b, results[i], call.cast_to and b:cast(call.cast_to, { value }) or value, nil, "the result")
      nodes[#nodes + 1], places[#places + 1] = first, "r" .. i .. (imag and ".real" or "")
      if imag then
        nodes[#nodes + 1], places[#places + 1] = imag, "r" .. i .. ".imag"
      end
    end
    return nodes, places
  end
end

--- What an engine adds: its header, its kernel's own parameters, and the statement that runs `apply`.
---@alias cudalua.Engine fun(results: cudalua.DType[]): string, string[], string

--- The form's entry takes the guard's results, and then the engine's parameters.
---@param operation cudalua.Operation
---@param family cudalua.Family
---@param device cudalua.Device
---@param call cudalua.Call
---@param engine cudalua.Engine
---@return cudalua.Form
function functor.compile(operation, family, device, call, engine)
  local results, title, operands = {}, string.format("'%s'", operation.name), { "long long number" }
  local body, captures = driver.compile {
    title = title,
    options = operation.options,
    knowledge = family.knowledge,
    enter = entrance(operation, call, results),
    device_kind = device.kind,
    forbids_threads = "a function that runs on elements",
  }
  for i = 1, call.count do
    operands[#operands + 1] = call.stored[i] and string.format("%s x%d", facts[call.stored[i]].c_element, i)
  end
  for i, dtype in ipairs(results) do
    operands[#operands + 1] = string.format("%s &r%d", facts[dtype].c_element, i)
  end
  local declarations, names, labels = code.parameters(body)
  table.insert(declarations, 1, "cudalua_launch_info info")
  table.insert(names, 1, "info")
  local header, parameters, statement = engine(results)
  local form, symbol = code.form(device, body, captures), code.symbol(operation.name)
  local source = string.format(
    "#define CUDALUA_FAULT_INLINING __noinline__\n"
      .. "%sstruct function {\n%s;\n__forceinline__ void operator()(%s) const %s};\n"
      .. 'extern "C" __global__ void %s(%s, %s) {\n  const function apply = {%s};\n  %s;\n}\n',
    code.includes(body, header),
    table.concat(declarations, ";\n"),
    table.concat(operands, ", "),
    code.block(body, title, "number"),
    symbol,
    table.concat(declarations, ", "),
    table.concat(parameters, ", "),
    table.concat(names, ", "),
    statement
  )
  form.entry = code.load(device, code.program(source, body, operation.options), body, operation.name, labels)
  form.results = results
  return form
end

--- Launches a form with its guard's results, and then the engine's arguments.
---@param form cudalua.Form
---@param blocks integer
---@param threads integer
---@param guarded any[]
---@param ... any
function functor.launch(form, blocks, threads, guarded, ...)
  local all = table.move({ ... }, 1, select("#", ...), #guarded + 1, guarded)
  core.launch(form.entry, { blocks, threads }, table.unpack(all, 2))
end

return functor
