--- Applies a user's function to broadcast arrays and Lua values, in one kernel.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local functors = require "cudalua.engines.functors"
local operands = require "cudalua.ops.operands"

local facts, is_array = dtypes.facts, operands.is_array

local elementwise = {}

---@class cudalua.ElementwiseRequest
---@field dtype? cudalua.DType every result is cast to this
---@field gives_structs? boolean the function may return them
---@field outputs? cudalua.Array[] of one shape

--- The engine gives the outputs, then the inputs, and then any number. The functor takes them the other way round.
---@param inputs integer
---@param functor cudalua.Functor
---@return cudalua.EngineUse
local function use_of(inputs, functor)
  local parameters, arguments = {}, { functor.is_numbered and "number" or "0" }
  for i = 1, #functor.results do
    parameters[i], arguments[1 + inputs + i] = "auto &result" .. i, "result" .. i
  end
  for i = 1, inputs do
    parameters[#functor.results + i], arguments[1 + i] = "auto input" .. i, "input" .. i
  end
  if functor.is_numbered then table.insert(parameters, "long long number") end
  local apply = "[=](%s) { apply(%s); }"
  return { functions = string.format(apply, table.concat(parameters, ", "), table.concat(arguments, ", ")) }
end

--- Describes the call to the compiler, and parts the operands into arrays and Lua values.
---@param list table
---@param request cudalua.ElementwiseRequest
---@return cudalua.Call
---@return cudalua.Array[] inputs
---@return any[] scalars
local function describe(list, request)
  local call = { count = list.n, stored = {}, given = list, cast_to = request.dtype }
  local inputs, scalars = {}, {}
  call.gives_structs = request.gives_structs
  for i = 1, list.n do
    local value = list[i]
    if is_array(value) then
      inputs[#inputs + 1], call.stored[i] = value, value.dtype
    else
      scalars[#scalars + 1] = value
    end
  end
  if request.outputs then
    call.store_in = {}
    for i, output in ipairs(request.outputs) do
      call.store_in[i] = output.dtype
    end
  end
  return call, inputs, scalars
end

--- All that the translation depends on and its guard does not see, as text.
---@param device cudalua.Device
---@param call cudalua.Call
---@return string
local function variant_of(device, call)
  local words = { tostring(device), call.cast_to and facts[call.cast_to].key or "any" }
  if call.gives_structs then table.insert(words, "structs") end
  for i = 1, call.count do
    words[#words + 1] = call.stored[i] and facts[call.stored[i]].key or "-"
  end
  for i = 1, call.store_in and #call.store_in or 0 do
    words[#words + 1] = "into " .. facts[call.store_in[i]].key
  end
  return table.concat(words, " ")
end

--- Translates the function for the operands' dtypes, and compiles nothing more.
---@param operation cudalua.Operation
---@param device cudalua.Device
---@param list table arrays on the device and Lua values, with their count in `n`
---@param request cudalua.ElementwiseRequest
---@return cudalua.FunctorSpecialisation
---@return any[] guarded
function elementwise.specialise(operation, device, list, request)
  local call, inputs, scalars = describe(list, request)
  local count = #inputs
  local function use(functor) return use_of(count, functor) end
  return functors.specialise(operation, device, variant_of(device, call), call, use, table.unpack(scalars))
end

--- The input, or else a copy, if an output would overwrite what it has yet to give.
---@param input cudalua.Array
---@param outputs cudalua.Array[]
---@return cudalua.Array
local function kept_apart(input, outputs)
  local shape = outputs[1].shape
  if not core.broadcast(input, shape) then
    check.fail("shape %s does not broadcast to the output's, %s", input.shape, shape)
  end
  for _, output in ipairs(outputs) do
    if core.clashes(output, input) then return copy.copy(input) end
  end
  return input
end

--- Returns an array for each result, or Lua values if no operand is an array.
---@param operation cudalua.Operation
---@param device cudalua.Device
---@param list table as for `specialise`
---@param request cudalua.ElementwiseRequest
---@return any ...
function elementwise.run(operation, device, list, request)
  local outputs, inputs, shape = request.outputs or {}, {}, nil
  for i = 1, list.n do
    if is_array(list[i]) then table.insert(inputs, outputs[1] and kept_apart(list[i], outputs) or list[i]) end
  end
  for _, input in ipairs(outputs[1] and { outputs[1] } or inputs) do
    shape = shape and operands.broadcast(shape, input.shape) or input.shape
  end
  for _, output in ipairs(outputs) do
    core.check_writable(output)
  end

  local fitting, guarded = elementwise.specialise(operation, device, list, request)
  for i = #outputs + 1, #fitting.results do
    outputs[i] = core.empty(device, shape or 1, fitting.results[i])
  end
  local arguments = { table.unpack(outputs) }
  table.move(inputs, 1, #inputs, #arguments + 1, arguments)
  table.move(guarded, 1, #guarded, #arguments + 1, arguments)
  core.map(fitting.machine, #outputs, #outputs + #inputs, table.unpack(arguments))
  if not shape then
    for i, output in ipairs(outputs) do
      outputs[i] = facts[output.dtype].fields and output.dtype(output[1]) or output[1]
    end
  end
  return table.unpack(outputs)
end

return elementwise
