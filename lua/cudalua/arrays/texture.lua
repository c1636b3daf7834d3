--- `cuda.texture`, and the methods of what it returns.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local options = require "cudalua.base.options"

local NARROW = { "int8", "int16", "uint8", "uint16" }
local DTYPES = { "float16", "float32", "int8", "int16", "int32", "uint8", "uint16", "uint32" }

---@class cudalua.TextureFacts
---@field device cudalua.Device
---@field dtype cudalua.DType
---@field shape string

local texture = {}

texture.OPTIONS = {
  channels = function(value)
    local count = check.to_integer(value)
    if count == 1 or count == 2 or count == 4 then return count end
    return nil, "1, 2 or 4", value
  end,
  filter = options.one_of("nearest", "linear"),
  address = options.one_of("clamp", "wrap", "mirror", "border"),
  normalized = options.boolean,
  as_float = options.boolean,
}

---@param array cudalua.Array
---@param channels integer
---@return integer
local function rank_of(array, channels)
  local shape = array.shape
  local rank = channels > 1 and #shape - 1 or #shape
  if channels > 1 and shape[#shape] ~= channels then
    check.fail("a texture of %d channels needs a last axis of %d, got shape %s", channels, channels, shape)
  end
  if rank < 1 or rank > 3 then
    check.fail("a texture has 1 to 3 axes%s, got shape %s", channels > 1 and " before its channels" or "", shape)
  end
  if array.size == 0 then check.fail("a texture cannot be empty, got shape %s", shape) end
  return rank
end

---@param name string the dtype's
---@param chosen cudalua.TextureOptions
local function check_reading(name, chosen)
  if not check.contains(DTYPES, name) then
    check.fail("a texture cannot hold %s\n  convert with :astype to one of: %s", name, table.concat(DTYPES, ", "))
  end
  if chosen.as_float and not check.contains(NARROW, name) then
    check.fail("option 'as_float' is for integers of 8 or 16 bits, got %s", name)
  end
  if chosen.filter == "linear" and not (chosen.as_float or string.find(name, "^float")) then
    check.fail("a linear filter needs floats, got %s\n  set 'as_float', or convert with :astype", name)
  end
  if (chosen.address == "wrap" or chosen.address == "mirror") and not chosen.normalized then
    check.fail("the address '%s' needs coordinates from 0 to 1\n  set 'normalized'", chosen.address)
  end
end

---@param array cudalua.Array
---@param given? cudalua.TextureOptions
---@return cudalua.Texture
function texture.texture(array, given)
  check.argument(1, "texture", "array", array)
  local chosen = options.read(given, texture.OPTIONS) --[[@as cudalua.TextureOptions]]
  local channels = chosen.channels or 1
  local rank = rank_of(array, channels)
  check_reading(array.dtype.name, chosen)
  if array.device.kind ~= "cuda" then
    check.fail("cuda.texture needs a GPU, and the array is on %s\n  copy it to one with :to", array.device)
  end
  local facts = { device = array.device, dtype = array.dtype, shape = tostring(array.shape) }
  local address, is_linear = chosen.address, chosen.filter == "linear"
  local made = core.new_texture(facts, array, rank, channels, address, is_linear, chosen.normalized, chosen.as_float)
  return texture.assign(made, array)
end

---@param self cudalua.Texture
---@param array cudalua.Array
---@return cudalua.Texture
function texture.assign(self, array)
  local facts = core.texture_facts(self)
  local device, dtype = facts.device, facts.dtype
  check.argument(1, "assign", "array", array)
  if array.device ~= device then
    check.fail('the array is on %s, and the texture on %s\n  copy it with :to("%s")', array.device, device, device)
  end
  if array.dtype ~= dtype then
    check.fail('cannot assign %s to a texture of %s\n  convert with :astype("%s")', array.dtype, dtype, dtype)
  end
  if tostring(array.shape) ~= facts.shape then
    check.fail("cannot assign shape %s to a texture of shape %s", array.shape, facts.shape)
  end
  local packed <close> = copy.packed(array)
  core.fill_texture(self, packed)
  return self
end

---@param self cudalua.Texture
---@return string
function texture.__tostring(self)
  local facts, is_freed = core.texture_facts(self)
  local text = string.format("%s texture of shape %s on %s", facts.dtype, facts.shape, facts.device)
  return is_freed and text .. " (freed)" or text
end

return texture
