--- Draws a picture in the terminal, two pixels to a character.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local image = require "cudalua.io.image"

local terminal = {}

local UPPER_HALF, MOST_SAMPLES = "\u{2580}", 4

--- The mean colour, over black, of a few samples from a square of the picture.
---@param picture cudalua.Array
---@param top integer
---@param left integer
---@param side integer
---@return string
local function color(picture, top, left, side)
  local step, full = (side + MOST_SAMPLES - 1) // MOST_SAMPLES, (1 << 8 * picture.dtype.size) - 1
  local square <close> = picture:view({ top, top + side - 1, step }, { left, left + side - 1, step }):copy()
  local sum, count = { 0, 0, 0 }, 0
  for _, pixel in ipairs(core.to_table(square:reshape { -1, picture.shape[3] })) do
    local opacity = #pixel % 2 == 0 and pixel[#pixel] / full or 1
    for i = 1, 3 do
      sum[i] = sum[i] + pixel[#pixel < 3 and 1 or i] * opacity
    end
    count = count + 1
  end
  for i = 1, 3 do
    sum[i] = math.floor(sum[i] / count / full * 255 + 0.5)
  end
  return table.concat(sum, ";")
end

---@param array cudalua.Array
---@param options? cudalua.Options
function terminal.show(array, options)
  check.receiver("show", "array", array)
  local picture <close> = image.render(array, options)
  local height, width = table.unpack(picture.shape)
  local columns, rows = core.terminal_size()
  local side = math.ceil(math.max(width / (columns or 80), height / (2 * math.max((rows or 50) - 2, 1))))
  local parts = {}
  for top = 1, height, 2 * side do
    for left = 1, width, side do
      local lower = top + side <= height and "48;2;" .. color(picture, top + side, left, side) or "49"
      parts[#parts + 1] = string.format("\27[38;2;%s;%sm%s", color(picture, top, left, side), lower, UPPER_HALF)
    end
    parts[#parts + 1] = "\27[0m\n"
  end
  core.output(table.concat(parts))
end

return terminal
