--- The views that a kernel can take of an array. Each is a new offset, shape and strides, by the host's rules.

local core = require "cudalua.core"
local arrays = require "cudalua.compiler.infer.arrays"
local dtypes = require "cudalua.base.dtypes"
local integers = require "cudalua.compiler.infer.integers"
local store = require "cudalua.compiler.infer.store"
local tables = require "cudalua.compiler.infer.tables"
local values = require "cudalua.compiler.infer.values"

local NIL = values.NIL

local views = {}

--- An end of a slice, counted from the front; nil if it was left out.
---@param b cudalua.Builder
---@param given cudalua.Value
---@param extent cudalua.Node
---@param role string
---@return cudalua.Node?
local function read_end(b, given, extent, role)
  if given.kind == "nil" then return nil end
  local int, index = integers.of(b), values.integer(b, given, nil, role)
  return int.choose(int.lt(index, 0), int.add(extent, int.add(index, 1)), index)
end

--- The least and the greatest index that a slice may take, clamped to the axis.
---@param b cudalua.Builder
---@param extent cudalua.Node
---@param rises cudalua.Node
---@param first? cudalua.Node
---@param last? cudalua.Node
---@return cudalua.Node low
---@return cudalua.Node high
local function clamp(b, extent, rises, first, last)
  local int = integers.of(b)
  local function as_low(index) return index and int.max(index, 1) or 1 end
  local function as_high(index) return index and int.min(index, extent) or extent end
  return int.choose(rises, as_low(first), as_low(last)), int.choose(rises, as_high(last), as_high(first))
end

--- With a constant step, every choice of direction folds away, and with a step of 1 or -1, so does the division.
---@param b cudalua.Builder
---@param array cudalua.Value
---@param axis integer
---@param range cudalua.Value[] the first index, the last and the step
---@param method string
---@return cudalua.Value
local function slice_axis(b, array, axis, range, method)
  local int, extent = integers.of(b), array.shape[axis]
  local step = range[3].kind == "nil" and b:constant(1) or values.integer(b, range[3], nil, "the step of a slice")
  b:check(b:invert(int.eq(step, 0)), string.format("the step in '%s' is zero", method))
  local first = read_end(b, range[1], extent, "the start of a slice")
  local last = read_end(b, range[2], extent, "the end of a slice")
  if step.value == 1 and not (first or last) then return array end

  local rises = int.lt(0, step)
  local low, high = clamp(b, extent, rises, first, last)
  local distance = int.max(int.choose(rises, step, int.sub(0, int.max(step, -math.maxinteger))), 1)
  local is_empty = int.lt(high, low)
  local start = int.choose(is_empty, 1, int.choose(rises, low, high))
  local shape, strides = { table.unpack(array.shape) }, { table.unpack(array.strides) }
  shape[axis] = int.choose(is_empty, 0, int.add(int.idiv(int.sub(high, low), distance), 1))
  strides[axis] = int.mul(strides[axis], step)
  local offset = arrays.advance(b, array, axis, start)
  return arrays.with(array, { offset = offset, shape = shape, strides = strides, whole = false })
end

---@param b cudalua.Builder
---@param array cudalua.Value
---@param given cudalua.Value[]
---@return cudalua.Value
function views.slice(b, array, given)
  if #given < 1 or #given > 3 then b:fail "slice is called as a:slice(first [, last [, step]])" end
  return slice_axis(b, array, 1, { given[1], given[2] or NIL, given[3] or NIL }, "slice")
end

---@param b cudalua.Builder
---@param range cudalua.Value a table
---@param axis integer
---@return cudalua.Value[] the first index, the last and the step
local function read_range(b, range, axis)
  local items = {}
  for position = 1, 4 do
    items[position] = tables.index(b, range, b:constant(position), {})
  end
  local stray = items[4].kind ~= "nil" and 4 or nil
  local record = range.kind == "host" and b.captures:record(range) or range
  for key in pairs(record.kind == "record" and store.read(b, record).fields or {}) do
    if key ~= 1 and key ~= 2 and key ~= 3 then stray = key end
  end
  if stray == nil then return items end
  local problem = "bad argument #%d to 'view' (a range is {first, last, step}, but this has the key %s)"
  return b:fail(problem, axis, core.describe(stray)) --[[@as any]]
end

---@param b cudalua.Builder
---@param array cudalua.Value
---@param axis integer
---@param given cudalua.Value
---@return cudalua.Node
local function read_index(b, array, axis, given)
  if not values.is_number(given) then
    b:fail("bad argument #%d to 'view' (integer or {first, last, step} expected, got %s)", axis, values.describe(given))
  end
  local index = values.integer(b, given, nil, "an index in 'view'")
  local extents = string.rep("%d", #array.shape, ",")
  local text = string.format("index %%d is out of range for axis %d of %s[%s]", axis, array.dtype, extents)
  b:check(b:compute("within", "bool", index, array.shape[axis]), text, index, table.unpack(array.shape))
  return index
end

---@param b cudalua.Builder
---@param array cudalua.Value
---@param given cudalua.Value[]
---@return cudalua.Value
function views.view(b, array, given)
  if #given > #array.shape then
    b:fail("'view' takes an argument for each of %d axes at most, got %d", #array.shape, #given)
  end
  local view = array
  -- From the last axis, so that dropping one leaves the numbers of the others.
  for axis = #given, 1, -1 do
    local part = values.present(b, given[axis])
    if values.is_table(part) then
      view = slice_axis(b, view, axis, read_range(b, part, axis), "view")
    else
      view = arrays.drop(b, view, axis, read_index(b, array, axis, part))
    end
  end
  if #view.shape == 0 then
    b:fail "a view needs at least one axis\n  write a[i][j] for an element, or {i, i} to keep an axis"
  end
  return view
end

--- The items of a list that has one for each axis of some array.
---@param b cudalua.Builder
---@param list cudalua.Value
---@param role string
---@return cudalua.Value[]
local function items_by_axis(b, list, role)
  local count, items = b.captures:fixed_integer(tables.length(b, list), "the length of " .. role), {}
  if count < 1 or count > core.most_axes then
    b:fail("an array has 1 to %d axes, but %s has %d", core.most_axes, role, count)
  end
  for axis = 1, count do
    items[axis] = tables.index(b, list, b:constant(axis), {})
  end
  return items
end

---@param b cudalua.Builder
---@param given cudalua.Value
---@return cudalua.Node[]
local function read_shape(b, given)
  local int, shape = integers.of(b), {}
  given = values.present(b, given)
  for axis, extent in ipairs(values.is_table(given) and items_by_axis(b, given, "the shape") or { given }) do
    shape[axis] = values.integer(b, extent, nil, "an extent in 'reshape'")
    b:check(int.le(-1, shape[axis]), "a shape is an integer or a list of integers, none negative; got %d", shape[axis])
  end
  return shape
end

--- A product that wraps could match any size. That of the same extents as floats cannot.
---@param b cudalua.Builder
---@param extents cudalua.Node[]
---@return cudalua.Node
local function has_exact_product(b, extents)
  local bound, product = 1.0, b:constant(1, "f32")
  for _, extent in ipairs(extents) do
    bound = bound * math.abs((extent.value or extent.high or math.maxinteger) + 0.0)
    product = b:compute("mul", "f32", product, b:convert(integers.of(b).max(extent, 1), "f32"))
  end
  if #extents == 1 or bound < 2 ^ 62 then return b:constant(true) end
  return b:compute("lt", "bool", product, b:constant(2 ^ 62, "f32"))
end

--- Replaces a -1, and tells whether the shape then has that size.
---@param b cudalua.Builder
---@param asked cudalua.Node[]
---@param size cudalua.Node
---@return cudalua.Node[] shape
---@return cudalua.Node fits
local function complete(b, asked, size)
  local int, known, unknowns, shape = integers.of(b), b:constant(1), b:constant(0), {}
  for _, extent in ipairs(asked) do
    local is_unknown = int.eq(extent, -1)
    known, unknowns = int.mul(known, int.choose(is_unknown, 1, extent)), int.add(unknowns, int.choose(is_unknown, 1, 0))
  end
  local inferred = int.idiv(size, int.max(known, 1))
  for axis, extent in ipairs(asked) do
    shape[axis] = int.choose(int.eq(extent, -1), inferred, extent)
  end
  local divides = b:both(b:both(int.eq(unknowns, 1), int.lt(0, known)), int.eq(int.mul(inferred, known), size))
  local fits = int.either(divides, b:both(int.eq(unknowns, 0), int.eq(known, size)))
  return shape, b:both(has_exact_product(b, asked), fits)
end

--- How many elements one step along each axis passes, in row-major order.
---@param b cudalua.Builder
---@param shape cudalua.Node[]
---@return cudalua.Node[]
local function paces_of(b, shape)
  local int, paces = integers.of(b), { [#shape] = b:constant(1) }
  for axis = #shape - 1, 1, -1 do
    paces[axis] = int.mul(paces[axis + 1], shape[axis + 1])
  end
  return paces
end

--- A new axis with the pace of an old one takes its stride. Any other goes on from the axis after it.
---@param b cudalua.Builder
---@param array cudalua.Value
---@param shape cudalua.Node[] of the same size
---@return cudalua.Node[]
local function restride(b, array, shape)
  local int, old_paces, paces = integers.of(b), paces_of(b, array.shape), paces_of(b, shape)
  local strides, stride = {}, array.strides[#array.shape]
  for axis = #shape, 1, -1 do
    -- Old axes of extent 1 share the pace of the axis before them, which comes later here, and so wins.
    for old = #array.shape - 1, 1, -1 do
      stride = int.choose(int.eq(paces[axis], old_paces[old]), array.strides[old], stride)
    end
    strides[axis], stride = stride, int.mul(stride, shape[axis])
  end
  return strides
end

--- Wherever an old axis does not go on evenly from those after it, a new axis must start too.
---@param b cudalua.Builder
---@param array cudalua.Value
---@param shape cudalua.Node[] of the same size
---@return cudalua.Node
local function can_restride(b, array, shape)
  local int, old_paces, paces = integers.of(b), paces_of(b, array.shape), paces_of(b, shape)
  local rank, can = #array.shape, b:constant(true)
  local even_stride = int.mul(array.strides[rank], array.shape[rank])
  for old = rank - 1, 1, -1 do
    local is_single = int.eq(array.shape[old], 1)
    local suits = int.either(is_single, int.eq(array.strides[old], even_stride))
    for _, pace in ipairs(paces) do
      suits = int.either(suits, int.eq(pace, old_paces[old]))
    end
    can = b:both(can, suits)
    even_stride = int.choose(is_single, even_stride, int.mul(array.strides[old], array.shape[old]))
  end
  return int.either(can, int.eq(arrays.size(b, array), 0))
end

---@param b cudalua.Builder
---@param array cudalua.Value
---@param given cudalua.Value[]
---@return cudalua.Value
function views.reshape(b, array, given)
  if #given ~= 1 then b:fail "'reshape' takes one shape\n  put its extents in a list: a:reshape {2, 3}" end
  local asked, size = read_shape(b, given[1]), arrays.size(b, array)
  local shape, fits = complete(b, asked, size)
  arrays.check_shapes(b, fits, "cannot reshape %s, which has %s elements, to %s", array.shape, size, asked)
  local problem =
    "no strides give this view of shape %s the shape %s\n  reshape a contiguous :copy() of it, on the host"
  arrays.check_shapes(b, can_restride(b, array, shape), problem, array.shape, shape)
  return arrays.with(array, { shape = shape, strides = restride(b, array, shape), whole = false })
end

---@param b cudalua.Builder
---@param array cudalua.Value
---@param order cudalua.Node[] the old axis for each new one
---@return cudalua.Value
local function permute(b, array, order)
  local int, changes = integers.of(b), { shape = {}, strides = {}, whole = false }
  for axis, source in ipairs(order) do
    for _, list in ipairs { "shape", "strides" } do
      local node = array[list][1]
      for old = 2, #order do
        node = int.choose(int.eq(source, old), array[list][old], node)
      end
      changes[list][axis] = node
    end
  end
  return arrays.with(array, changes)
end

---@param b cudalua.Builder
---@param array cudalua.Value
---@return cudalua.Value
function views.reversed(b, array)
  local order = {}
  for axis = 1, #array.shape do
    order[axis] = b:constant(#array.shape + 1 - axis)
  end
  return permute(b, array, order)
end

---@param b cudalua.Builder
---@param array cudalua.Value
---@param given cudalua.Value[]
---@return cudalua.Value
function views.transpose(b, array, given)
  if #given == 0 then return views.reversed(b, array) end
  local int, rank, first = integers.of(b), #array.shape, values.present(b, given[1])
  local problem = string.format("'transpose' takes each axis from 1 to %d once, or no argument", rank)
  local axes = #given == 1 and values.is_table(first) and items_by_axis(b, first, "the list of axes") or given
  if #axes ~= rank then b:fail("%s", problem) end
  local order, seen = {}, b:constant(0)
  for position, item in ipairs(axes) do
    local axis = values.integer(b, item, nil, "an axis in 'transpose'")
    order[position] = int.choose(int.lt(axis, 0), int.add(axis, rank + 1), axis)
    seen = int.bor(seen, int.shl(1, order[position]))
  end
  b:check(int.eq(seen, (1 << rank + 1) - 2), problem)
  return permute(b, array, order)
end

---@param b cudalua.Builder
---@param array cudalua.Value
---@return cudalua.Value
local function zeros_like(b, array)
  local strides, element = {}, dtypes.facts[array.dtype].c_element
  for axis = 1, #array.shape do
    strides[axis] = b:constant(0)
  end
  local zero = string.format("cudalua::lua::zero<%s>()", element)
  return arrays.with(array, {
    pointer = b:unique("input", "pointer", zero, { input = zero, dtype = array.dtype }),
    offset = b:constant(0),
    strides = strides,
    whole = false,
    read_only = "it is the imaginary part of a real array, which is read-only",
  })
end

---@param b cudalua.Builder
---@param array cudalua.Value of no struct
---@param part "real"|"imag"
---@return cudalua.Value
function views.part(b, array, part)
  if dtypes.facts[array.dtype].kind ~= "complex" then return part == "real" and array or zeros_like(b, array) end
  local int, dtype, strides = integers.of(b), dtypes.named["float" .. 4 * array.dtype.size], {}
  for axis, stride in ipairs(array.strides) do
    strides[axis] = int.mul(stride, 2)
  end
  local bytes = b:constant(part == "real" and 0 or dtype.size)
  return arrays.with(array, {
    dtype = dtype,
    pointer = b:add("member", "pointer", { array.pointer, array.offset, bytes, dtype = dtype }),
    offset = b:constant(0),
    strides = strides,
    -- Offsets double, and may no longer fit in 32 bits.
    is_small = false,
    whole = false,
  })
end

return views
