--- New arrays that are made of pieces of others. Each piece is one `assign` between views.

local core = require "cudalua.core"
local axes = require "cudalua.base.axes"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local operands = require "cudalua.ops.operands"
local views = require "cudalua.arrays.views"

local along, facts = views.along, dtypes.facts

--- On the CPU: the longest rows that cost more to start than to copy, the most passes that may replace them, and the
--- fewest elements that are worth a pass.
local SHORT_ROW, MOST_PASSES, LEAST_PASS = 4, 12, 1 << 12

local arrange = {}

--- The arrays of a list, and the dtype that they are promoted to.
---@param name string the function's
---@param given any
---@return cudalua.Array[]
---@return cudalua.DType
local function read_list(name, given)
  if type(given) ~= "table" then check.refuse(1, name, "list of arrays", given) end
  if #given == 0 then check.fail("'%s' needs at least one array", name) end
  local list = { n = #given } ---@type table<any, any>
  for i = 1, list.n do
    list[i] = given[i]
    if not operands.is_array(list[i]) and type(list[i]) ~= "table" then
      check.fail("item %d of the list for '%s' must be an array, got %s", i, name, core.describe(list[i]))
    end
  end
  if check.count_keys(given) > list.n then check.fail("the list for '%s' has keys that are not positions", name) end
  operands.gather(name, list, nil, true)
  local dtype = list[1].dtype
  for _, array in ipairs(list) do
    if facts[dtype].fields or facts[array.dtype].fields then
      dtypes.convertible(array, dtype)
    else
      dtype = operands.promote(dtype, array.dtype)
    end
  end
  return list, dtype
end

--- A sum or a product of extents, which must not have wrapped.
---@param name string the function's
---@param estimate number the same, worked out in floats
---@param exact integer
---@return integer
function arrange.extent(name, estimate, exact)
  if estimate >= 2 ^ 63 then check.fail("the result of '%s' is too large: an extent overflows", name) end
  return exact
end

---@param name string
---@param list cudalua.Array[] whose shapes differ only along the axis
---@param dtype cudalua.DType
---@param axis integer
---@return cudalua.Array
local function join(name, list, dtype, axis)
  local shape, ends = list[1].shape, { [0] = 0 }
  for i, array in ipairs(list) do
    local extent = array.shape[axis]
    ends[i] = arrange.extent(name, ends[i - 1] + 0.0 + extent, ends[i - 1] + extent)
  end
  shape[axis] = ends[#list]
  local out = core.empty(list[1].device, shape, dtype)
  for i, array in ipairs(list) do
    if array.size > 0 then copy.assign(along(out, axis, { ends[i - 1] + 1, ends[i] }), array) end
  end
  return out
end

---@param given cudalua.Array[]
---@param axis? integer
---@return cudalua.Array
function arrange.concatenate(given, axis)
  local list, dtype = read_list("concatenate", given)
  local first, chosen = list[1].shape, axes.one("concatenate", list[1].ndim, axis == nil and 1 or axis)
  for i, array in ipairs(list) do
    local shape = array.shape
    shape[chosen] = first[chosen]
    if array.ndim ~= #first or not operands.are_equal(shape, first) then
      local problem = "cannot concatenate item %d, of shape %s, to shape %s: they may differ only along axis %d"
      check.fail(problem, i, array.shape, first, chosen)
    end
  end
  return join("concatenate", list, dtype, chosen)
end

---@param given cudalua.Array[]
---@param axis? integer where the new one is in the result
---@return cudalua.Array
function arrange.stack(given, axis)
  local list, dtype = read_list("stack", given)
  local first, chosen = list[1].shape, axes.one("stack", list[1].ndim + 1, axis == nil and 1 or axis)
  for i, array in ipairs(list) do
    if not operands.are_equal(array.shape, first) then
      check.fail("cannot stack item %d, of shape %s, on shape %s: they must be equal", i, array.shape, first)
    end
    list[i] = views.unsqueeze(array, chosen)
  end
  return join("stack", list, dtype, chosen)
end

--- An axis that only a vector may leave out.
---@param name string the method's
---@param array cudalua.Array
---@param given any
---@return integer
local function needed_axis(name, array, given)
  if given == nil and array.ndim > 1 then
    check.fail("'%s' needs an axis for shape %s\n  give one, or flatten the array with :reshape(-1)", name, array.shape)
  end
  return axes.one(name, array.ndim, given == nil and 1 or given)
end

---@param array cudalua.Array
---@param shift integer
---@param axis? integer
---@return cudalua.Array
function arrange.roll(array, shift, axis)
  check.receiver("roll", "array", array)
  if not check.to_integer(shift) then check.refuse(1, "roll", "integer", shift) end
  local chosen = needed_axis("roll", array, axis)
  local wrapped = check.to_integer(shift) % math.max(array.shape[chosen], 1)
  if wrapped == 0 then return copy.copy(array) end
  local pieces = { along(array, chosen, { -wrapped }), along(array, chosen, { 1, -wrapped - 1 }) }
  return join("roll", pieces, array.dtype, chosen)
end

---@param name string the method's
---@param expected string
---@param given any
---@return integer
local function read_count(name, expected, given)
  local count = check.to_integer(given)
  if not count or count < 0 then check.refuse(1, name, expected, given) end
  return count --[[@as integer]]
end

--- As `assign`, between as many axes. Where the CPU's rows would be short, it takes a pass for each column.
---@param to cudalua.Array
---@param from cudalua.Array
---@param passes integer how many this is one of
local function assign_in_passes(to, from, passes)
  local last = to.ndim
  local width = to.shape[last]
  if to.device.kind ~= "cpu" or width > SHORT_ROW or passes * width > MOST_PASSES or to.size < width * LEAST_PASS then
    return copy.assign(to, from)
  end
  for column = 1, width do
    assign_in_passes(along(to, last, column), along(from, last, math.min(column, from.shape[last])), passes * width)
  end
end

--- Fills a new array with each of the source's axes repeated: as a whole, or else element by element. Either way, each
--- axis of the result is split in two, and the source is broadcast along one of them.
---@param out cudalua.Array with elements
---@param source cudalua.Array with as many axes
---@param is_whole boolean
local function fill_repeating(out, source, is_whole)
  local shape, split, spread = out.shape, {}, {}
  local function add(extent, source_extent)
    if extent == 1 then return end
    table.insert(split, extent)
    table.insert(spread, source_extent)
  end
  for axis, extent in ipairs(source.shape) do
    if is_whole then add(shape[axis] // extent, 1) end
    add(extent, extent)
    if not is_whole then add(shape[axis] // extent, 1) end
  end
  if #split == 0 then return copy.assign(out, source) end
  if #split <= core.most_axes then return assign_in_passes(out:reshape(split), source:reshape(spread), 1) end
  -- There are too many axes for one view, so take one at a time, with those on each side of it merged.
  for axis = 1, #shape do
    local folded, wider = operands.fold("tile", source, axis), source.shape
    wider[axis] = shape[axis]
    local target = axis == #shape and out or core.empty(out.device, wider, out.dtype)
    fill_repeating(target:reshape { folded[1], shape[axis], folded[3] }, operands.reshaped(source, folded), is_whole)
    source = target
  end
end

---@param name string the method's
---@param array cudalua.Array
---@param counts table<integer, integer> by axis
---@param is_whole boolean
---@return cudalua.Array
local function repeating(name, array, counts, is_whole)
  local shape = array.shape
  for axis, count in pairs(counts) do
    shape[axis] = arrange.extent(name, shape[axis] * (count + 0.0), shape[axis] * count)
  end
  local out = core.empty(array.device, shape, array.dtype)
  if out.size > 0 then fill_repeating(out, array, is_whole) end
  return out
end

---@param array cudalua.Array
---@param count integer
---@param axis? integer
---@return cudalua.Array
function arrange.repeated(array, count, axis)
  check.receiver("repeated", "array", array)
  local times = read_count("repeated", "count", count)
  return repeating("repeated", array, { [needed_axis("repeated", array, axis)] = times }, false)
end

--- The counts line up with the last axes.
---@param array cudalua.Array
---@param given integer|integer[]
---@return cudalua.Array
function arrange.tile(array, given)
  check.receiver("tile", "array", array)
  local list, counts = type(given) == "table" and given or { given or false }, {}
  if check.count_keys(list) ~= #list then check.refuse(1, "tile", "count or list of them", given) end
  while array.ndim < #list do
    array = views.unsqueeze(array, 1)
  end
  for i = 1, #list do
    counts[array.ndim - #list + i] = read_count("tile", "count or list of them", list == given and list[i] or given)
  end
  return repeating("tile", array, counts, true)
end

--- A matrix that is true on and below a diagonal, or else on and above it. It is a view of one flag for each diagonal.
---@param device cudalua.Device
---@param rows integer
---@param columns integer
---@param offset integer
---@param is_lower boolean
---@return cudalua.Array
local function triangle(device, rows, columns, offset, is_lower)
  local flags = core.empty(device, rows + columns - 1, dtypes.named.bool)
  local below = math.max(rows + math.max(math.min(offset, columns), -rows) - (is_lower and 0 or 1), 0)
  core.fill(flags:slice(1, below), is_lower)
  core.fill(flags:slice(below + 1), not is_lower)
  return core.recast(flags:slice(rows, 1, -1), flags.dtype, 0, columns, 1)
end

for name, is_lower in pairs { tril = true, triu = false } do
  arrange[name] = function(array, given)
    check.receiver(name, "array", array)
    local dtype, offset = dtypes.numeric(string.format("'%s'", name), array.dtype), views.read_offset(name, given)
    local shape = array.ndim == 1 and { #array, #array } or array.shape
    if array.size == 0 then return core.empty(array.device, shape, dtype) end
    local mask = triangle(array.device, shape[#shape - 1], shape[#shape], offset, is_lower)
    return require("cudalua.ops.operators").where(mask, array, dtype(0))
  end
end

return arrange
