--- Makes bytes from outside into valid elements, and repacks records that were laid out elsewhere.

local core = require "cudalua.core"
local dtypes = require "cudalua.base.dtypes"

local uint8 = dtypes.named.uint8

--- Where a value lies in a foreign record. A struct has `fields`, in its dtype's order, and `size`.
---@class cudalua.Stored
---@field dtype cudalua.DType
---@field offset integer
---@field size integer
---@field count? integer
---@field is_swapped? boolean
---@field fields? cudalua.Stored[]

local bytes = {}

--- Adds an axis to a view of bytes, or with no count only moves it. Axes of 1 are left out, to save room.
---@param view cudalua.Array
---@param offset integer
---@param count? integer
---@param step integer
---@return cudalua.Array
local function within(view, offset, count, step)
  if not count or count == 1 then return core.recast(view, uint8, offset) end
  return core.recast(view, uint8, offset, count, step)
end

--- Each view has the first byte of each value.
---@param to cudalua.Array
---@param from cudalua.Array
---@param stored cudalua.Stored
local function repack(to, from, stored)
  local facts, size = dtypes.facts[stored.dtype], stored.dtype.size
  for i, field in ipairs(facts.fields or {}) do
    local old = stored.fields[i]
    repack(within(to, field.offset, field.count, field.dtype.size), within(from, old.offset, old.count, old.size), old)
  end
  if facts.kind == "bool" then core.copy(core.recast(to, stored.dtype, 0), from) end
  if facts.kind == "bool" or facts.fields then return end
  local word = facts.kind == "complex" and size // 2 or size
  local last = stored.is_swapped and word - 1 or 0
  for start = 0, size - 1, word do
    core.copy(within(to, start, word, 1), within(from, start + last, word, stored.is_swapped and -1 or 1))
  end
end

--- Fills a contiguous host array of structs from the bytes of as many foreign records.
---@param array cudalua.Array
---@param raw cudalua.Array
---@param stored cudalua.Stored
function bytes.repack(array, raw, stored)
  core.fill(array)
  if array.size == 0 then return end
  repack(core.recast(array:reshape(-1), uint8, 0), raw:slice(1, -1, stored.size), stored)
end

---@param view cudalua.Array the first byte of each value
---@param dtype cudalua.DType
local function mend_booleans(view, dtype)
  if dtype == dtypes.named.bool then core.normalize(core.recast(view, dtype, 0), false) end
  for _, field in ipairs(dtypes.facts[dtype].fields or {}) do
    mend_booleans(within(view, field.offset, field.count, field.dtype.size), field.dtype)
  end
end

--- Makes each boolean of a 1-D host array 0 or 1.
---@param array cudalua.Array
function bytes.normalize(array) mend_booleans(core.recast(array, uint8, 0), array.dtype) end

return bytes
