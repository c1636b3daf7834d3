--- `cuda.parallel_for` and `cuda.guvectorize`. Each wraps the user's function in a small Lua kernel.

local core = require "cudalua.core"
local arrays = require "cudalua.compiler.infer.arrays"
local check = require "cudalua.check"
local copy = require "cudalua.arrays.copy"
local cuda = require "cudalua.init"
local jit = require "cudalua.jit.init"
local kernel = require "cudalua.kernel"
local launch = require "cudalua.jit.launch"
local operands = require "cudalua.ops.operands"
local options = require "cudalua.options"

local loops = {}

---@param count integer
---@param template string in which @ is each number from 1
---@param separator? string
---@return string
local function each(count, template, separator)
  local parts = {}
  for i = 1, count do
    parts[i] = string.gsub(template, "@", i)
  end
  return table.concat(parts, separator or "")
end

---@type table<string, function>
local wrappers = {}

--- A kernel of (fn, size, extents..., arrays...) that calls `fn` for one index: with the index itself,
--- or with the arrays' blocks at it.
---@param rank integer
---@param count integer of arrays
---@return function
local function wrapper(rank, count)
  local key, split = rank .. " " .. count, ""
  if wrappers[key] then return wrappers[key] end
  for axis = rank, 2, -1 do
    split = split .. string.gsub("local i@, i1 = (i1 - 1) % n@ + 1, (i1 - 1) // n@ + 1 ", "@", axis)
  end
  local arguments = count == 0 and each(rank, "i@", ", ") or each(count, "a@" .. each(rank, "[i@]"), ", ")
  local text = string.format(
    "local grid = ... return function(fn, size%s%s) local i1 = grid(1) " .. "if i1 <= size then %s fn(%s) end end",
    each(rank, ", n@"),
    each(count, ", a@"),
    split,
    arguments
  )
  wrappers[key] = assert(load(text, "=[cudalua]/loop", "t", {}))(cuda.grid)
  return wrappers[key]
end

---@param caller string
---@param fn function
---@param chosen cudalua.Options
---@return cudalua.Recipe
local function recipe_for(caller, fn, chosen)
  return launch.recipe(chosen.name or caller, chosen, { owner = fn, forbids_threads = "cuda." .. caller })
end

---@param recipe cudalua.Recipe
---@param device cudalua.Device
---@param shape integer[]
---@param views cudalua.Array[]
local function run(recipe, device, shape, views)
  local size = 1.0
  for _, extent in ipairs(shape) do
    size = size * extent
  end
  if size >= 2 ^ 53 then check.fail("the shape {%s} has too many indices", table.concat(shape, ", ")) end
  local count = math.tointeger(size) --[[@as integer]]
  local arguments = table.move(views, 1, #views, #shape + 1, { table.unpack(shape) })
  launch.cover(recipe, device, count, wrapper(#shape, #views), recipe.owner, count, table.unpack(arguments))
end

---@param shape cudalua.Shape
---@param given_fn function
---@param given? cudalua.Options
function loops.parallel_for(shape, given_fn, given)
  local extents = core.shape(shape)
  local fn, chosen = jit.check_function(2, "parallel_for", given_fn), options.read(given, options.KERNEL, options.LUA)
  run(recipe_for("parallel_for", fn, chosen), core.device_for(kernel.target(chosen)), extents, {})
end

--- Returns the core dimensions of each input and then each output, and the count of inputs.
---@param layout any
---@return string[][]
---@return integer
local function parse_layout(layout)
  local sides, blocks, inputs, known =
    { string.match(string.gsub(type(layout) == "string" and layout or "", "%s", ""), "^(.+)%->(.+)$") }, {}, 0, {}
  local is_valid = sides[1] ~= nil
  for side, text in ipairs(sides) do
    is_valid = is_valid
      and string.gsub(text .. ",", "%(([%w_,]*)%),", function(inside)
          local names = {}
          for name in string.gmatch(inside, "[^,]+") do
            if side == 2 and not known[name] then
              check.fail("the layout's output has the dimension '%s', which no input has", name)
            end
            names[#names + 1], known[name] = name, true
          end
          blocks[#blocks + 1], inputs = names, inputs + (side == 1 and 1 or 0)
          return table.concat(names, ",") == inside and "" or nil
        end)
        == ""
  end
  if not is_valid then
    check.fail('the layout %s is malformed\n  write it like "(m,n),(n)->(m)"', core.describe(layout))
  end
  return blocks, inputs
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

---@param recipe cudalua.Recipe
---@param blocks string[][]
---@param list table the inputs, and then any outputs
---@param count integer of inputs
---@return any ...
local function run_blocks(recipe, blocks, list, count)
  local device = operands.gather(recipe.name, list, kernel.target(recipe.options))
  local inputs, outputs, views = { table.unpack(list, 1, count) }, { table.unpack(list, count + 1, list.n) }, {}
  local extents, loop = match_shapes(blocks, inputs)
  local dtype, walked = recipe.options.dtype or operands.common(inputs), loop[1] and loop or { 1 }
  for i = count + 1, #blocks do
    local shape = shape_with(loop, blocks[i], extents)
    local output = outputs[i - count] or copy.fill(core.empty(device, shape, dtype), dtype(0))
    if table.concat(output.shape, " ") ~= table.concat(shape, " ") then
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
  run(recipe, device, walked, views)
  for i, output in ipairs(outputs) do
    if list.n == count and not loop[1] and not blocks[count + i][1] then outputs[i] = output[1] end
  end
  return table.unpack(outputs)
end

---@param given_fn function
---@param layout string
---@param given? cudalua.Options
---@return userdata
function loops.guvectorize(given_fn, layout, given)
  local fn, chosen =
    jit.check_function(1, "guvectorize", given_fn), options.read(given, options.KERNEL, options.LUA, "dtype")
  local blocks, count = parse_layout(layout)
  local recipe, parameters = recipe_for("guvectorize", fn, chosen), debug.getinfo(fn, "u").nparams
  if parameters ~= #blocks then
    local has = check.counted(parameters, "parameter")
    check.fail("the layout has %d inputs and outputs, and the function has %s", #blocks, has)
  end
  kernel.target(chosen)
  recipe.key = recipe.key .. layout
  function recipe.adjust(_, arguments)
    local before = #arguments - #blocks
    for i = 1, #blocks do
      local read_only = i <= count and "the inputs of cuda.guvectorize are read-only" or nil
      arguments[before + i] = arrays.with(arguments[before + i], { read_only = read_only, looped = before - 2 })
    end
  end
  local takes = check.counted(count, "argument")
  local function call(...)
    if select("#", ...) ~= count then check.fail("'%s' takes %s, got %d", recipe.name, takes, select("#", ...)) end
    return run_blocks(recipe, blocks, table.pack(...), count)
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
    return run_blocks(recipe, blocks, table.move(all, 1, results, count + 1, list), count)
  end
  return core.wrap("array function", { title = "guvectorized function " .. layout, call = call, into = into })
end

return loops
