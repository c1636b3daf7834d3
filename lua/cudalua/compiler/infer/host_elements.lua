--- A reference to a struct element, as a kernel's argument or capture. The kernel takes a view of its bytes, so one
--- specialisation serves every element of a dtype, nested or not, and the launch orders it as it does any array.

local core = require "cudalua.core"
local arrays = require "cudalua.compiler.infer.arrays"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"
local moves = require "cudalua.compiler.infer.moves"

local elements = {}

--- For guards.
---@param value any
---@return cudalua.DType? dtype nil for anything but an element
function elements.dtype_of(value)
  return check.kind(value) == "element" and core.unwrap("element", value).dtype or nil
end

--- For guards. The kernel may use the fields, which matters to arrays/moves.lua.
---@param element userdata
---@return cudalua.Array bytes a freed array if the element's was freed
function elements.bytes_of(element)
  local place = core.unwrap("element", element) --[[@as cudalua.Place]]
  if not core.is_usable(place.array) then return place.array end
  place.is_used = place.is_used or place.watch.before ~= nil
  return core.recast(place.array, dtypes.named.uint8, place.offset, place.dtype.size, 1)[1]
end

---@param captures cudalua.Captures
---@param source cudalua.Source
---@param element userdata
---@return cudalua.Value
function elements.import(captures, source, element)
  local b, dtype = captures.b, elements.dtype_of(element) --[[@as cudalua.DType]]
  source.test, source.expected = "element", dtype
  local bytes = captures:array(captures:source(source, "bytes", "", source.name), elements.bytes_of(element))
  local pointer = b:node("data", "pointer", { bytes.pointer[1], dtype = dtype })
  local place = arrays.with(bytes, { dtype = dtype, pointer = pointer, shape = {}, strides = {} })
  -- An argument is imported before any code. A capture is imported where it is first read, which some paths may skip.
  if #b.frames == 0 then return arrays.load(b, place) end
  return arrays.with(place, { kind = "element", extra = moves.from_host(b, dtype) })
end

return elements
