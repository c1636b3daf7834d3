--- The elementwise engine: one fused kernel for a function of broadcast arrays and Lua values.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local functors = require "cudalua.ops.functors"
local operands = require "cudalua.ops.operands"

local facts, is_array, THREADS = dtypes.facts, operands.is_array, 256

local elementwise = {}

--- How many elements make 16 bytes of the widest dtype. Structs go one at a time.
---@param inputs cudalua.Array[]
---@param results cudalua.DType[]
---@return integer
local function run_length(inputs, results)
  local widest = 1
  for _, input in ipairs(inputs) do
    widest = math.max(widest, facts[input.dtype].fields and 16 or input.dtype.size)
  end
  for _, dtype in ipairs(results) do
    widest = math.max(widest, facts[dtype].fields and 16 or dtype.size)
  end
  return 16 // widest
end

---@param inputs cudalua.Array[]
---@param rank integer 0 for contiguous arrays
---@return cudalua.Engine
local function engine(inputs, rank)
  return function(results)
    local parameters, names = { "long long count" }, { "apply", "count" }
    local function add_array(element)
      local name = "a" .. #parameters
      local c_type = rank > 0 and string.format("cudalua::array<%s, %d> ", element, rank) or element .. " *"
      table.insert(parameters, c_type .. name)
      table.insert(names, name)
    end
    for _, input in ipairs(inputs) do
      add_array("const " .. facts[input.dtype].c_element)
    end
    for _, dtype in ipairs(results) do
      add_array(facts[dtype].c_element)
    end
    local template = rank > 0 and "map_strided" or string.format("map_dense<%d>", run_length(inputs, results))
    return "elementwise.cuh", parameters, string.format("cudalua::%s(%s)", template, table.concat(names, ", "))
  end
end

--- Is each element of one the very same memory as that of the other? They have one shape.
---@param a cudalua.Array
---@param b cudalua.Array
---@return boolean
local function coincide(a, b)
  return a.ptr == b.ptr and a.dtype == b.dtype and operands.are_equal(a.strides, b.strides)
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
    if core.overlaps(input, output) and not coincide(spread, output) then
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
---@field gives_structs? boolean the function may return them
---@field outputs? cudalua.Array[] of one shape
---@field specialisation? cudalua.Specialisation the run sets these two
---@field block_elements? integer

--- Describes the call to the compiler, and parts the operands into arrays and Lua values.
---@param list table
---@param request cudalua.ElementwiseRequest
---@return cudalua.Call
---@return cudalua.Array[] inputs
---@return any[] scalars
local function describe(list, request)
  local call = { count = list.n, stored = {}, read_as = request.read_as or {}, given = list, cast_to = request.dtype }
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

--- All that the kernel depends on and its guard does not see, as text.
---@param device cudalua.Device
---@param call cudalua.Call
---@param rank integer
---@return string
local function variant_of(device, call, rank)
  local words = { tostring(device), call.cast_to and facts[call.cast_to].key or "any", rank }
  if call.gives_structs then table.insert(words, "structs") end
  for i = 1, call.count do
    local stored, read_as = call.stored[i], call.read_as[i]
    words[#words + 1] = stored and facts[stored].key .. (read_as and facts[read_as].key or "") or "-"
  end
  for i = 1, call.store_in and #call.store_in or 0 do
    words[#words + 1] = "into " .. facts[call.store_in[i]].key
  end
  return table.concat(words, " ")
end

--- The shape that the arrays broadcast to, or nil if there are none.
---@param inputs cudalua.Array[]
---@return integer[]?
local function common_shape(inputs)
  local shape = inputs[1] and inputs[1].shape
  for i = 2, #inputs do
    shape = operands.broadcast(shape, inputs[i].shape)
  end
  return shape
end

--- Returns an array for each result, or Lua values if no operand is an array.
---@param operation cudalua.Operation
---@param device cudalua.Device
---@param list table arrays on the device and Lua values, with their count in `n`
---@param request cudalua.ElementwiseRequest
---@return any ...
function elementwise.run(operation, device, list, request)
  local call, inputs, scalars = describe(list, request)
  local outputs, views = request.outputs or {}, {}
  local shape = outputs[1] and outputs[1].shape or common_shape(inputs)
  local stands_alone = #inputs + #outputs == 1
  for i, input in ipairs(inputs) do
    views[i] = stands_alone and input or prepared(input, shape --[[@as integer[] ]], outputs)
  end
  for i, output in ipairs(outputs) do
    core.check_writable(output)
    views[#inputs + i] = output
  end
  local rank
  views, rank = simplified(views)

  local variant = variant_of(device, call, rank)
  local fitting, guarded =
    functors.specialise(operation, device, variant, call, engine(inputs, rank), table.unpack(scalars))
  for i = #outputs + 1, #fitting.results do
    outputs[i] = core.empty(device, shape or 1, fitting.results[i])
    views[#inputs + i] = rank > 0 and outputs[i]:reshape(views[1].shape) or outputs[i]
  end

  local count = outputs[1].size
  local each = rank > 0 and THREADS or THREADS * run_length(inputs, fitting.results)
  request.specialisation, request.block_elements = fitting, each
  functors.launch(fitting, (count + each - 1) // each, THREADS, guarded, count, table.unpack(views))
  if not shape then
    for i, output in ipairs(outputs) do
      outputs[i] = facts[output.dtype].fields and output.dtype(output[1]) or output[1]
    end
  end
  return table.unpack(outputs)
end

--- Repeats a run for other contiguous pairs of the same dtypes, with no search. Its function captures nothing that can
--- change.
---@param request cudalua.ElementwiseRequest
---@return fun(device: cudalua.Device, count: integer, a: cudalua.Array, b: cudalua.Array): cudalua.Array
function elementwise.shortcut(request)
  local entry, dtype, each = request.specialisation.entry, request.specialisation.results[1], request.block_elements
  return function(device, count, a, b)
    local out = core.empty(device, nil, dtype, a)
    core.launch(entry, { (count + each - 1) // each, THREADS }, count, a, b, out)
    return out
  end
end

return elementwise
