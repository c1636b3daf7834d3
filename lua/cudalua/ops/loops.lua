--- `cuda.parallel_for` and `cuda.guvectorize`, which call a function once for each index of a shape.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local Dispatcher = require "cudalua.kernels.dispatcher"
local jit = require "cudalua.kernels.jit"
local kernel = require "cudalua.kernels.kernel"
local operands = require "cudalua.ops.operands"
local read_layout = require "cudalua.ops.layouts"

local PARALLEL_FOR = { caller = "cuda.parallel_for", arrays = 0, inputs = 0 }

local loops = {}

---@param dispatcher cudalua.Dispatcher
---@param fn function
---@param device cudalua.Device
---@param shape integer[]
---@param views cudalua.Array[] whose first axes have that shape
local function run(dispatcher, fn, device, shape, views)
  local size = 1.0
  for _, extent in ipairs(shape) do
    size = size * extent
  end
  if size >= 2 ^ 53 then check.fail("the shape {%s} has too many indices", table.concat(shape, ", ")) end
  local count = math.tointeger(size) --[[@as integer]]
  local arguments = table.move(views, 1, #views, #shape + 1, { table.unpack(shape) })
  dispatcher:cover(device, count, fn, count, table.unpack(arguments))
end

---@param shape cudalua.Shape
---@param given_fn function
---@param given? cudalua.Options
function loops.parallel_for(shape, given_fn, given)
  local extents = core.shape(shape)
  local fn, chosen = jit.check_function(2, "parallel_for", given_fn), kernel.read_lua_options(given)
  local dispatcher = Dispatcher.of_loop(chosen.name or "parallel_for", chosen, PARALLEL_FOR)
  run(dispatcher, fn, core.device_for(kernel.target(chosen)), extents, {})
end

--- Returns the extent of each core dimension, and the shape that is looped over.
---@param blocks string[][]
---@param inputs cudalua.Array[]
---@return table<string, integer>
---@return integer[]
local function match_shapes(blocks, inputs)
  local extents, origins, loop = {}, {}, {}
  for i, input in ipairs(inputs) do
    local shape, names = operands.is_array(input) and input.shape or {}, blocks[i]
    local outer = #shape - #names
    if outer < 0 then
      check.fail(
        "argument #%d needs the axes (%s), but its shape is {%s}",
        i,
        table.concat(names, ","),
        table.concat(shape, ", ")
      )
    end
    for axis, name in ipairs(names) do
      extents[name], origins[name] = extents[name] or shape[outer + axis], origins[name] or shape
      if extents[name] ~= shape[outer + axis] then
        check.fail("the core dimension '%s' differs between shapes %s and %s", name, origins[name], shape)
      end
    end
    loop = operands.broadcast(loop, { table.unpack(shape, 1, outer) })
  end
  return extents, loop
end

---@param loop integer[]
---@param names string[]
---@param extents table<string, integer>
---@return integer[]
local function shape_with(loop, names, extents)
  local shape = { table.unpack(loop) }
  for _, name in ipairs(names) do
    shape[#shape + 1] = extents[name]
  end
  return shape[1] and shape or { 1 }
end

---@param dispatcher cudalua.Dispatcher
---@param fn function
---@param layout cudalua.Layout
---@param list table the inputs, and then any outputs
---@return any ...
local function run_blocks(dispatcher, fn, layout, list)
  local blocks, count = layout.blocks, layout.inputs
  local device = operands.gather(dispatcher.name, list, kernel.target(dispatcher.options))
  local inputs, outputs, views = { table.unpack(list, 1, count) }, { table.unpack(list, count + 1, list.n) }, {}
  local extents, loop = match_shapes(blocks, inputs)
  local dtype, walked = dispatcher.options.dtype or operands.common(inputs), loop[1] and loop or { 1 }
  for i = count + 1, #blocks do
    local shape = shape_with(loop, blocks[i], extents)
    local output = outputs[i - count] or copy.fill(core.empty(device, shape, dtype), dtype(0))
    if not operands.are_equal(output.shape, shape) then
      check.fail("output #%d has shape %s, where {%s} is needed", i - count, output.shape, table.concat(shape, ", "))
    end
    local walked_shape = shape_with(walked, blocks[i], extents)
    -- A scalar output is written to out[1].
    walked_shape[#walked + 1] = walked_shape[#walked + 1] or 1
    outputs[i - count], views[i] = output, output:reshape(walked_shape)
  end
  for i, input in ipairs(inputs) do
    if not operands.is_array(input) then input = copy.fill(core.empty(device, 1, operands.common { input }), input) end
    for _, output in ipairs(outputs) do
      input = core.overlaps(input, output) and copy.copy(input) or input
    end
    views[i] = core.broadcast(input, shape_with(walked, blocks[i], extents))
  end
  run(dispatcher, fn, device, walked, views)
  for i, output in ipairs(outputs) do
    if list.n == count and not loop[1] and not blocks[count + i][1] then outputs[i] = output[1] end
  end
  return table.unpack(outputs)
end

---@param given_fn function
---@param text string the layout
---@param given? cudalua.Options
---@return userdata
function loops.guvectorize(given_fn, text, given)
  local fn, chosen = jit.check_function(1, "guvectorize", given_fn), kernel.read_lua_options(given, "dtype")
  local layout, parameters = read_layout(text), debug.getinfo(fn, "u").nparams
  local blocks, count = layout.blocks, layout.inputs
  if parameters ~= #blocks then
    local has = check.counted(parameters, "parameter")
    check.fail("the layout has %d inputs and outputs, and the function has %s", #blocks, has)
  end
  kernel.target(chosen)
  local loop = { caller = "cuda.guvectorize", arrays = #blocks, inputs = count }
  local dispatcher = Dispatcher.of_loop(chosen.name or "guvectorize", chosen, loop)
  local takes = check.counted(count, "argument")
  local function call(...)
    if select("#", ...) ~= count then check.fail("'%s' takes %s, got %d", dispatcher.name, takes, select("#", ...)) end
    return run_blocks(dispatcher, fn, layout, table.pack(...))
  end
  local function into(...)
    local all, results = { ... }, #blocks - count
    if select("#", ...) ~= #blocks then
      check.fail("'into' takes %s and then %s", check.counted(results, "output"), takes)
    end
    for i = 1, results do
      check.argument(i, "into", "array", all[i])
    end
    local list = table.move(all, results + 1, #blocks, 1, { n = #blocks })
    return run_blocks(dispatcher, fn, layout, table.move(all, 1, results, count + 1, list))
  end
  return core.wrap("array function", { title = "guvectorized function " .. text, call = call, into = into })
end

return loops
