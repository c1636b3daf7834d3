--- `fill` and `assign` in kernels, as loops in the calling thread.

local core = require "cudalua.core"
local arrays = require "cudalua.compiler.infer.arrays"
local dtypes = require "cudalua.base.dtypes"
local integers = require "cudalua.compiler.infer.integers"
local overlap = require "cudalua.compiler.infer.array_overlap"
local structs = require "cudalua.compiler.infer.structs"
local tables = require "cudalua.compiler.infer.tables"
local values = require "cudalua.compiler.infer.values"
local walks = require "cudalua.compiler.infer.array_walks"

local facts = dtypes.facts

local copies = {}

---@param b cudalua.Builder
---@param array cudalua.Value
---@param given cudalua.Value[]
---@param method string
---@return cudalua.Value argument
---@return string role as for `arrays.storable`
local function read_call(b, array, given, method)
  if #given ~= 1 then b:fail("'%s' takes 1 argument, got %d", method, #given) end
  arrays.check_writable(b, array)
  return values.present(b, given[1]), "a value stored in " .. arrays.mention(array)
end

---@param b cudalua.Builder
---@param array cudalua.Value
---@param given cudalua.Value[]
---@return cudalua.Value
function copies.fill(b, array, given)
  local value, role = read_call(b, array, given, "fill")
  local write = facts[array.dtype].fields and structs.writer(b, array.dtype, value, role)
    or function(place) arrays.store_at(b, place, value, nil, role) end
  walks.elements(b, { array }, {}, function(places) write(places[1]) end)
  return array
end

--- Checks that a shape broadcasts to the array's.
---@param b cudalua.Builder
---@param array cudalua.Value
---@param shape cudalua.Node[]
local function check_broadcast(b, array, shape)
  local int, added, fits = integers.of(b), #array.shape - #shape, b:constant(true)
  if added < 0 then b:fail("cannot assign a source of %d axes to %s", #shape, arrays.mention(array)) end
  for axis, extent in ipairs(shape) do
    fits = b:both(fits, int.either(int.eq(extent, 1), int.eq(extent, array.shape[added + axis])))
  end
  arrays.check_shapes(b, fits, "cannot assign shape %s to an array of shape %s", shape, array.shape)
end

---@param b cudalua.Builder
---@param source cudalua.Value
---@param shape cudalua.Node[] one that it broadcasts to
---@return cudalua.Value
local function spread(b, source, shape)
  local int, added, strides = integers.of(b), #shape - #source.shape, {}
  for axis = 1, #shape do
    local extent = source.shape[axis - added]
    strides[axis] = extent and int.choose(int.eq(extent, 1), 0, source.strides[axis - added]) or b:constant(0)
  end
  return arrays.with(source, { shape = shape, strides = strides })
end

---@param b cudalua.Builder
---@param array cudalua.Value
---@param source cudalua.Value
---@param role string
local function assign_array(b, array, source, role)
  local dtype = array.dtype
  if facts[dtype].layout ~= facts[source.dtype].layout then
    b:fail("cannot convert %s to %s: their fields differ", source.dtype, dtype)
  end
  check_broadcast(b, array, source.shape)
  walks.elements(b, { overlap.order(b, array, spread(b, source, array.shape)) }, {}, function(places)
    if facts[dtype].fields then return structs.copy(b, places[1], places[2]) end
    arrays.store_at(b, places[1], walks.load_as(b, places[2], dtype), nil, role)
  end)
end

--- The lengths of a list, of its first item, and so on down to the elements. A struct's table has no first item.
---@param b cudalua.Builder
---@param list cudalua.Value
---@param dtype cudalua.DType
---@return cudalua.Node[]
local function shape_of(b, list, dtype)
  local shape, item = {}, list
  while values.is_table(item) and #shape <= core.most_axes do
    local first = tables.index(b, item, b:constant(1), {})
    if first.kind == "nil" and facts[dtype].fields and #shape > 0 then break end
    shape[#shape + 1] = values.integer(b, tables.length(b, item), nil, "the length of a list")
    item = first.inner or first
  end
  return shape
end

--- Assigns one level of a nested list, whose shape has been checked against the array's.
---@param b cudalua.Builder
---@param array cudalua.Value
---@param item cudalua.Value
---@param shape cudalua.Node[] what the item must have
---@param role string
local function assign_item(b, array, item, shape, role)
  item = values.present(b, item)
  if #array.shape == 0 then
    if item.kind == "element" then
      b:fail("a list for 'assign' cannot hold an array's element\n  copy it, as in %s(a[i])", item.dtype)
    end
    return structs.store_at(b, array, item, nil, role)
  end
  local int, is_repeated = integers.of(b), #shape < #array.shape
  if not is_repeated then
    local length = values.integer(b, tables.length(b, item), nil, "the length of a list")
    b:check(
      int.eq(length, shape[1]),
      "the table is not rectangular: a list of %d is among lists of %d",
      length,
      shape[1]
    )
    if length.value == 0 then return end
  end
  walks.count(b, array.shape[1], {}, function(index)
    local row = arrays.drop(b, array, 1, index)
    if is_repeated then return assign_item(b, row, item, shape, role) end
    local part = tables.index(b, item, int.choose(int.eq(shape[1], 1), 1, index), {})
    assign_item(b, row, part, { table.unpack(shape, 2) }, role)
  end)
end

---@param b cudalua.Builder
---@param array cudalua.Value
---@param given cudalua.Value[]
---@return cudalua.Value
function copies.assign(b, array, given)
  local source, role = read_call(b, array, given, "assign")
  if source.kind == "array" then
    assign_array(b, array, source, role)
  elseif values.is_table(source) then
    local shape = shape_of(b, source, array.dtype)
    check_broadcast(b, array, shape)
    assign_item(b, array, source, shape, role)
  else
    b:fail(
      "bad argument #1 to 'assign' (table or array expected, got %s)\n  set every element with :fill(value)",
      values.describe(source)
    )
  end
  return array
end

return copies
