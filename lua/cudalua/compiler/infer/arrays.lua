--- Arrays inside kernels: indexing, loads and stores.
---
--- An array value has: dtype, pointer, offset, shape and strides (lists of nodes), is_small (every offset
--- fits in 32 bits), space ("global", "shared" or "local"), and perhaps read_only (why it is) and whole
--- (the name and shape of the array that it is a row of, for messages). A reference to a struct element is such a
--- value with no axes, and perhaps with extra (a list of nodes; see infer/moves.lua).

local core = require "cudalua.core"
local accesses = require "cudalua.compiler.infer.accesses"
local bits = require "cudalua.base.bits"
local dtypes = require "cudalua.base.dtypes"
local ir = require "cudalua.compiler.ir"
local moves = require "cudalua.compiler.infer.moves"
local values = require "cudalua.compiler.infer.values"

local TRAITS = core.trait_bits
--- A fault holds 12 values, which leaves room for a size beside the extents.
local MOST_SHOWN = 11

local arrays = {
  --- The bits of `core.traits` that hold the width.
  WIDTH_BITS = TRAITS.width,
}

--- What compiled code assumes of an array.
---@class cudalua.Traits
---@field dtype cudalua.DType
---@field ndim integer
---@field is_small boolean
---@field has_unit_stride boolean
---@field read_only? string why it is
---@field width? integer the last extent, if the rows are short and packed, as in a list of points

---@param traits integer as `core.traits` packs them
---@param dtype cudalua.DType
---@return cudalua.Traits
function arrays.read_traits(traits, dtype)
  local width = bits.extract(traits, TRAITS.width)
  return {
    dtype = dtype,
    ndim = bits.extract(traits, TRAITS.ndim),
    is_small = traits & TRAITS.is_small ~= 0,
    has_unit_stride = traits & TRAITS.has_unit_stride ~= 0,
    read_only = core.protection_reasons[bits.extract(traits, TRAITS.protection)],
    width = width > 0 and width or nil,
  }
end

--- The type that an element of a real dtype has in a kernel, or that a complex one's parts have.
---@param dtype cudalua.DType
---@return cudalua.Type
function arrays.element_type(dtype)
  local kind = dtypes.facts[dtype].kind
  if kind == "float" or kind == "complex" then
    return dtype.size // (kind == "complex" and 2 or 1) == 8 and "f64" or "f32"
  end
  return kind == "bool" and "bool" or "int"
end

--- Gives a node the bounds of a narrow integer dtype.
---@param node cudalua.Node
---@param dtype cudalua.DType
---@return cudalua.Node
function arrays.bounded(node, dtype)
  if node.type == "int" and dtype.size < 8 then
    node.low = dtypes.facts[dtype].kind == "signed" and -(1 << 8 * dtype.size - 1) or 0
    node.high = node.low + (1 << 8 * dtype.size) - 1
  end
  return node
end

--- The array that a descriptor describes.
---@param b cudalua.Builder
---@param descriptor cudalua.Node
---@param traits cudalua.Traits
---@return cudalua.Value
function arrays.described(b, descriptor, traits)
  descriptor.dtype, descriptor.detail, descriptor.is_read_only = traits.dtype, traits.ndim, traits.read_only ~= nil
  local array =
    { kind = "array", dtype = traits.dtype, shape = {}, strides = {}, is_small = traits.is_small, space = "global" }
  array.pointer, array.offset = b:node("data", "pointer", { descriptor, dtype = traits.dtype }), b:constant(0)
  array.read_only = traits.read_only
  local most = traits.is_small and ir.SMALL - 1 or 1 << 62
  for axis = 1, traits.ndim do
    array.shape[axis] = b:node("extent", "int", { descriptor, detail = axis, low = 0, high = most })
    array.strides[axis] = b:node("stride", "int", { descriptor, detail = axis, low = -most, high = most })
  end
  if traits.has_unit_stride then array.strides[traits.ndim] = b:constant(1) end
  if traits.width then
    array.shape[traits.ndim], array.strides[traits.ndim - 1] = b:constant(traits.width), b:constant(traits.width)
  end
  return array
end

--- A contiguous array in shared or local memory.
---@param b cudalua.Builder
---@param pointer cudalua.Node
---@param shape cudalua.Node[]
---@param space string
---@return cudalua.Value
function arrays.packed(b, pointer, shape, space)
  local strides = { [#shape] = b:constant(1) }
  for axis = #shape - 1, 1, -1 do
    strides[axis] = b:compute("mul", "int", strides[axis + 1], shape[axis + 1])
  end
  return {
    kind = "array",
    dtype = pointer.dtype,
    pointer = pointer,
    offset = b:constant(0),
    shape = shape,
    strides = strides,
    is_small = true,
    space = space,
  }
end

--- A view of the same memory.
---@param array cudalua.Value
---@param changes table
---@return cudalua.Value
function arrays.with(array, changes)
  for key, value in pairs(array) do
    if changes[key] == nil then changes[key] = value end
  end
  return changes
end

--- The offset of an index along an axis.
---@param b cudalua.Builder
---@param array cudalua.Value
---@param axis integer
---@param index cudalua.Node
---@return cudalua.Node
function arrays.advance(b, array, axis, index)
  if index.value == 1 then return array.offset end
  local offset = b:compute("advance", "int", array.offset, index, array.strides[axis])
  if offset.op == "advance" then offset.detail = array.is_small end
  return offset
end

--- Drops an axis, at an index that is known to be in range.
---@param b cudalua.Builder
---@param array cudalua.Value
---@param axis integer
---@param index cudalua.Node
---@return cudalua.Value
function arrays.drop(b, array, axis, index)
  local shape, strides = { table.unpack(array.shape) }, { table.unpack(array.strides) }
  table.remove(shape, axis)
  table.remove(strides, axis)
  local offset = arrays.advance(b, array, axis, index)
  return arrays.with(array, { offset = offset, shape = shape, strides = strides, whole = false })
end

--- Checks an index, and drops the first axis. What is left may have no axes: it is then an element's place.
---@param b cudalua.Builder
---@param array cudalua.Value
---@param index cudalua.Node
---@param name any
---@return cudalua.Value
function arrays.row(b, array, index, name)
  local whole = array.whole or { name = name, shape = array.shape }
  accesses.name(b, array, whole.name)
  local text = string.format(
    "index %%d is out of range for axis %d of %s (%s[%s])",
    #whole.shape - #array.shape + 1,
    whole.name and "'" .. b.escape(whole.name) .. "'" or "an array",
    array.dtype,
    string.rep("%d", #whole.shape, ",")
  )
  if index.value == 0 then text = text .. "\n  indices start at 1" end
  b:check(b:compute("within", "bool", index, array.shape[1]), text, index, table.unpack(whole.shape))
  return arrays.with(arrays.drop(b, array, 1, index), { whole = whole })
end

--- The value at an element's place. A struct stays there, and the value refers to it.
---@param b cudalua.Builder
---@param place cudalua.Value
---@return cudalua.Value
function arrays.load(b, place)
  if dtypes.facts[place.dtype].fields then
    return arrays.with(place, { kind = "element", extra = moves.watch(b, place) })
  end
  local function part(detail)
    local node = b:add("load", arrays.element_type(place.dtype), { place.pointer, place.offset, detail = detail })
    return accesses.mark(b, node, "load", place)
  end
  if dtypes.facts[place.dtype].kind == "complex" then
    return { kind = "complex", real = part "real", imag = part "imag" }
  end
  return arrays.bounded(part(nil), place.dtype)
end

---@param b cudalua.Builder
---@param array cudalua.Value
---@param key cudalua.Value
---@param names any[] the array's and the key's
---@return cudalua.Value
function arrays.element(b, array, key, names)
  local row = arrays.row(b, array, values.integer(b, key, names[2], "an array's index"), names[1])
  return #row.shape > 0 and row or arrays.load(b, row)
end

--- Checks that a value can be stored in an array of the dtype, and returns its parts: one, or two if it is complex.
---@param b cudalua.Builder
---@param dtype cudalua.DType
---@param value cudalua.Value
---@param name any
---@param role string such as "a value stored in 'a' (int32[:])"
---@return cudalua.Node
---@return cudalua.Node?
function arrays.storable(b, dtype, value, name, role)
  local kind, type = dtypes.facts[dtype].kind, arrays.element_type(dtype)
  if kind == "struct" then b:fail("%s cannot be a struct: use one field of %s at a time", role, dtype) end
  if type == "int" then return values.integer(b, value, name, role) end
  value = values.present(b, value, name)
  if kind == "complex" and value.kind == "complex" then
    return b:convert(value.real, type), b:convert(value.imag, type)
  end
  if value.kind ~= "scalar" or (value.type == "bool") ~= (kind == "bool") then
    local advice = value.kind == "complex" and "\n  store its .real or its cuda.math.abs"
      or value.kind == "scalar" and string.format("\n  cast it with cuda.%s(x)", dtype)
      or ""
    b:fail(
      "%s must be a %s, got %s%s",
      role,
      kind == "bool" and "boolean" or "number",
      values.mention(value, name),
      advice
    )
  end
  ---@cast value cudalua.Node
  -- A 16-bit float is rounded once, by the store itself.
  return dtype.size == 2 and value or b:convert(value, type), kind == "complex" and b:constant(0, type) or nil
end

--- Such as "'a' (int32[:])".
---@param array cudalua.Value
---@param name any
---@return string
function arrays.mention(array, name)
  local whole = array.whole or array
  name = array.whole and array.whole.name or name
  return string.format(
    "%s (%s)",
    name and "'" .. name .. "'" or "an array",
    values.array_type(arrays.with(array, { shape = whole.shape }))
  )
end

---@param b cudalua.Builder
---@param array cudalua.Value
---@param name any
function arrays.check_writable(b, array, name)
  if array.read_only then b:fail("cannot write to %s: %s", arrays.mention(array, name), array.read_only) end
end

--- Checks the left of `array[key] = value`.
---@param b cudalua.Builder
---@param array cudalua.Value
---@param key cudalua.Value
---@param names any[] the array's and the key's
---@return cudalua.Value place
---@return string role as for `storable`
function arrays.place_to_store(b, array, key, names)
  local mention = arrays.mention(array, names[1])
  if key.kind == "string" then b:fail("cannot assign to field '%s' of %s", key.text, mention) end
  if #array.shape > 1 then
    b:fail("cannot assign to a row of %s\n  give an index for each axis, as in a[i][j] = x", mention)
  end
  arrays.check_writable(b, array, names[1])
  local index = values.integer(b, key, names[2], "an array's index")
  return arrays.with(arrays.row(b, array, index, names[1]), { is_assigned = true }), "a value stored in " .. mention
end

---@param b cudalua.Builder
---@param place cudalua.Value an array with no axes, and of no struct
---@param value cudalua.Value
---@param name any the value's
---@param role string as for `storable`
function arrays.store_at(b, place, value, name, role)
  local first, imag = arrays.storable(b, place.dtype, value, name, role)
  local function store(part, detail)
    accesses.mark(b, b:add("store", nil, { place.pointer, place.offset, part, detail = detail }), "store", place)
  end
  store(first, imag and "real")
  if imag then store(imag, "imag") end
end

---@param b cudalua.Builder
---@param array cudalua.Value
---@return cudalua.Node
function arrays.size(b, array)
  local size = array.shape[1]
  for axis = 2, #array.shape do
    size = b:compute("mul", "int", size, array.shape[axis])
  end
  return size
end

--- A check whose message shows shapes. One that would take a fault past its most values is shown as "{...}".
---@param b cudalua.Builder
---@param condition cudalua.Node
---@param template string with %s for each of the rest
---@param ... cudalua.Node[]|cudalua.Node a shape, or one integer
function arrays.check_shapes(b, condition, template, ...)
  local texts, shown = {}, {}
  for i, part in ipairs { ... } do
    if part.op then
      texts[i], shown[#shown + 1] = "%d", part
    elseif #shown + #part > MOST_SHOWN then
      texts[i] = "{...}"
    else
      texts[i] = "{" .. string.rep("%d", #part, ", ") .. "}"
      table.move(part, 1, #part, #shown + 1, shown)
    end
  end
  b:check(condition, string.format(template, table.unpack(texts)), table.unpack(shown))
end

--- The methods call Lua functions and read tables, which index arrays in turn, so they are loaded at first use.
---@param b cudalua.Builder
---@param array cudalua.Value
---@param key string
---@param name any
---@return cudalua.Value
function arrays.member(b, array, key, name)
  local member = require "cudalua.compiler.infer.array_methods"
  return member(b, array, key, name)
end

return arrays
