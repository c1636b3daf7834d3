--- Turns an array into a picture, for `save` and `show`.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local colormaps = require "cudalua.io.colormaps"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local options = require "cudalua.base.options"

local uint8, uint16 = dtypes.named.uint8, dtypes.named.uint16

local image = { OPTIONS = "colormap min max" }

---@param values cudalua.Array on the host
---@param colormap string
---@param low number
---@param high number
---@return cudalua.Array
local function shade(values, colormap, low, high)
  local palette, shape = {}, values.shape
  for level = 0, 255 do
    palette[level + 1] = string.char(colormaps[colormap](level))
  end
  local picture = core.empty(core.cpu(), { shape[1], shape[2], (shape[3] or 1) * #palette[1] }, uint8)
  core.shade(picture, values, low, high, table.concat(palette))
  return picture
end

---@param array cudalua.Array
---@param colormap? string
local function check_drawable(array, colormap)
  local shape, channels = array.shape, array.shape[3] or 1
  if #shape < 2 or #shape > 3 or channels > 4 or array.size == 0 or math.max(shape[1], shape[2]) >= 1 << 31 then
    check.fail("a picture has shape {height, width} or {height, width, 1 to 4}, with at least one pixel; got %s", shape)
  end
  if dtypes.facts[dtypes.numeric("drawing", array.dtype)].kind == "complex" then
    check.fail("a picture cannot be made of %s values\n  draw their real parts or their magnitudes", array.dtype)
  end
  if channels > 1 and colormap and colormap ~= "gray" then
    check.fail("a colormap needs one value for each pixel, but the shape is %s", shape)
  end
end

--- The values at the two ends of the colormap.
---@param values cudalua.Array on the host
---@param chosen cudalua.Options
---@return number low
---@return number high
local function limits_of(values, chosen)
  local low, high = chosen.min, chosen.max
  local least, greatest = core.finite_range(values)
  -- One limit is mirrored about 0, unless 0 lies beyond it.
  if chosen.colormap == "diverging" and (low or -1) < 0 and (high or 1) > 0 then
    local reach = high or low and -1.0 * low or math.max(-least, greatest)
    if reach == 0 then reach = 1 end
    return low or -reach, high or reach
  end
  low = low or math.min(least, high or least)
  return low, high or math.max(greatest, low)
end

--- Returns a host array of uint8 or uint16, shaped {height, width, channels}. The caller closes it.
---@param array cudalua.Array
---@param given any the user's options
---@return cudalua.Array
function image.render(array, given)
  local chosen = options.read(given, image.OPTIONS)
  if chosen.min and chosen.max and chosen.min >= chosen.max then
    check.fail("option 'min' (%s) must be less than 'max' (%s)", chosen.min, chosen.max)
  end
  check_drawable(array, chosen.colormap)
  local values <close> = copy.on_host(array)
  local shape, dtype, is_plain = array.shape, array.dtype, next(chosen) == nil
  if is_plain and (dtype == uint8 or dtype == uint16) then
    return copy.copy(values:reshape { shape[1], shape[2], -1 })
  end
  if is_plain and (shape[3] or 1) > 1 then
    if dtypes.facts[dtype].kind == "float" then return shade(values, "gray", 0, 1) end
    check.fail(
      "the channels of a picture are uint8, uint16 or floats from 0 to 1, not %s\n"
        .. '  convert with :astype("uint8"), or give the options min and max',
      dtype
    )
  end
  return shade(values, chosen.colormap or "gray", limits_of(values, chosen))
end

return image
