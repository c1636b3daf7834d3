--- The elementwise engine: one fused kernel for a function of broadcast arrays and Lua values.

local core = require "cudalua.core"
local check = require "cudalua.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.dtypes"
local Family = require "cudalua.jit.family"
local functor = require "cudalua.ops.functor"
local operands = require "cudalua.ops.operands"

local facts, is_array, THREADS = dtypes.facts, operands.is_array, 256

local elementwise = {}

---@param name string
---@param fn function
---@param options? cudalua.Options
---@return cudalua.Operation
function elementwise.operation(name, fn, options)
  options = options or {}
  return { name = name, fn = fn, options = options, key = string.format("elements %s\n%s", name, Family.key(options)) }
end

--- How many elements make 16 bytes of the widest dtype.
---@param inputs cudalua.Array[]
---@param results cudalua.DType[]
---@return integer
local function run_length(inputs, results)
  local widest = 1
  for _, input in ipairs(inputs) do
    widest = math.max(widest, facts[input.dtype].fields and 16 or input.dtype.size)
  end
  for _, dtype in ipairs(results) do
    widest = math.max(widest, dtype.size)
  end
  return 16 // widest
end

---@param inputs cudalua.Array[]
---@param rank integer 0 for contiguous arrays
---@return cudalua.Engine
local function engine(inputs, rank)
  return function(results)
    local parameters, names = { "long long count" }, { "apply", "count" }
    for i = 1, #inputs + #results do
      local element = inputs[i] and "const " .. facts[inputs[i].dtype].c_element
        or facts[results[i - #inputs]].c_element
      names[i + 2] = "a" .. i
      parameters[i + 1] = string.format(rank > 0 and "cudalua::array<%s, " .. rank .. "> a%d" or "%s *a%d", element, i)
    end
    local template = rank > 0 and "map_strided" or string.format("map_dense<%d>", run_length(inputs, results))
    return "elementwise.cuh", parameters, string.format("cudalua::%s(%s)", template, table.concat(names, ", "))
  end
end

--- The input, spread to the shape. It is copied first if an output would overwrite what it has yet to give.
---@param input cudalua.Array
---@param shape integer[]
---@param outputs cudalua.Array[]
---@return cudalua.Array
local function prepared(input, shape, outputs)
  local spread = core.broadcast(input, shape)
    or check.fail("shape %s does not broadcast to the output's, %s", input.shape, shape)
  ---@cast spread cudalua.Array
  for _, output in ipairs(outputs) do
    if
      core.overlaps(input, output)
      and not (
        spread.ptr == output.ptr
        and spread.dtype == output.dtype
        and tostring(spread.strides) == tostring(output.strides)
      )
    then
      return core.broadcast(copy.copy(input), shape) --[[@as cudalua.Array]]
    end
  end
  return spread
end

--- Merges the axes of views of one shape. Returns them and their rank, or 0 if they are all contiguous.
---@param views cudalua.Array[]
---@return cudalua.Array[]
---@return integer
local function simplified(views)
  for _, view in ipairs(views) do
    if not view.is_contiguous then
      views = { core.merge(table.unpack(views)) }
      return views, views[1].ndim
    end
  end
  return views, 0
end

---@class cudalua.ElementwiseRequest
---@field read_as? table<integer, cudalua.DType> what each array's elements are converted to first
---@field dtype? cudalua.DType every result is cast to this
---@field outputs? cudalua.Array[] of one shape
---@field form? cudalua.Form the run sets these two
---@field block_elements? integer

--- Returns an array for each result, or Lua values if no operand is an array.
---@param operation cudalua.Operation
---@param device cudalua.Device
---@param list table arrays on the device and Lua values, with their count in `n`
---@param request cudalua.ElementwiseRequest
---@return any ...
function elementwise.run(operation, device, list, request)
  local outputs = request.outputs or {}
  local call = { count = list.n, stored = {}, read_as = request.read_as or {}, given = list, cast_to = request.dtype }
  local shape, inputs, scalars, variant =
    outputs[1] and outputs[1].shape, {}, {}, { tostring(device), tostring(request.dtype) }
  for i = 1, list.n do
    local value = list[i]
    if is_array(value) then
      inputs[#inputs + 1], call.stored[i] = value, value.dtype
      if not outputs[1] then shape = shape and operands.broadcast(shape, value.shape) or value.shape end
    else
      scalars[#scalars + 1] = value
    end
    variant[i + 2] = call.stored[i] and facts[call.stored[i]].key .. (call.read_as[i] and call.read_as[i].name or "")
      or "-"
  end
  for i, input in ipairs(inputs) do
    inputs[i] = prepared(input, shape, outputs)
  end
  for i, output in ipairs(outputs) do
    core.check_writable(output)
    call.store_in = call.store_in or {}
    call.store_in[i], variant[#variant + 1] = output.dtype, "into " .. output.dtype.name
  end
  local views, rank = simplified(table.move(outputs, 1, #outputs, #inputs + 1, { table.unpack(inputs) }))
  local form, guarded = Family.of(operation.fn, operation.key):fit(
    table.concat(variant, " ") .. rank,
    function(family) return functor.compile(operation, family, device, call, engine(inputs, rank)) end,
    operation.fn,
    table.unpack(scalars)
  )
  for i = #outputs + 1, #form.results do
    outputs[i] = core.empty(device, shape or 1, form.results[i])
    views[#inputs + i] = rank > 0 and outputs[i]:reshape(views[1].shape) or outputs[i]
  end
  local count = outputs[1].size
  local each = rank > 0 and THREADS or THREADS * run_length(inputs, form.results)
  request.form, request.block_elements = form, each
  functor.launch(form, (count + each - 1) // each, THREADS, guarded, count, table.unpack(views))
  for i, output in ipairs(shape and {} or outputs) do
    outputs[i] = output[1]
  end
  return table.unpack(outputs)
end

--- Repeats a run for other contiguous pairs of the same dtypes, with no search. Its function captures nothing that can
--- change.
---@param request cudalua.ElementwiseRequest
---@return fun(device: cudalua.Device, count: integer, a: cudalua.Array, b: cudalua.Array): cudalua.Array
function elementwise.shortcut(request)
  local entry, dtype, each = request.form.entry, request.form.results[1], request.block_elements
  return function(device, count, a, b)
    local out = core.empty(device, nil, dtype, a)
    core.launch(entry, { (count + each - 1) // each, THREADS }, count, a, b, out)
    return out
  end
end

return elementwise
