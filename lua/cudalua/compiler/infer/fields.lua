--- The fields of a struct that lies in memory.

local arrays = require "cudalua.compiler.infer.arrays"
local moves = require "cudalua.compiler.infer.moves"
local struct_types = require "cudalua.base.structs"
local values = require "cudalua.compiler.infer.values"

local fields = {}

--- The field as an array, which has no axes unless the field has a count.
---@param b cudalua.Builder
---@param place cudalua.Value
---@param field cudalua.Field
---@return cudalua.Value
function fields.view(b, place, field)
  moves.use(b, place)
  local pointer =
    b:add("member", "pointer", { place.pointer, place.offset, b:constant(field.offset), dtype = field.dtype })
  local array = arrays.packed(b, pointer, { b:constant(field.count or 1) }, place.space)
  array.read_only, array.owner = place.read_only, place.owner
  return field.count and array or arrays.with(array, { shape = {}, strides = {} })
end

---@param b cudalua.Builder
---@param dtype cudalua.DType
---@param key cudalua.Value
---@return cudalua.Field
function fields.look_up(b, dtype, key)
  if key.kind ~= "string" then b:fail("the fields of %s are reached by name, got %s", dtype, values.describe(key)) end
  local problem, field = struct_types.look_up(dtype, key.text)
  if problem then b:fail("%s", problem) end
  return field
end

---@param b cudalua.Builder
---@param place cudalua.Value
---@param key cudalua.Value
---@return cudalua.Value
function fields.index(b, place, key)
  local field = fields.look_up(b, place.dtype, key)
  return field.count and fields.view(b, place, field) or arrays.load(b, fields.view(b, place, field))
end

return fields
