--- `a:pad`. The array is copied to the middle of the result, and then the borders are filled, an axis at a time from
--- the last. Each axis's borders span those of the axes after it, which gives the corners.

local core = require "cudalua.core"
local arrange = require "cudalua.ops.arrange"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local options = require "cudalua.base.options"
local views = require "cudalua.arrays.views"

local along = views.along

local MODES = { "constant", "edge", "reflect", "wrap" }
local OPTIONS = {
  mode = function(value, key)
    if not check.contains(MODES, value) then check.unknown(key, value, MODES) end
    return value
  end,
  -- Filling checks it.
  value = function(value) return value end,
}

local pad = {}

---@param given any
---@return integer
local function read_width(given)
  local width = check.to_integer(given)
  if not width or width < 0 then
    check.fail("a width for 'pad' is an integer that is not negative, got %s", core.describe(given))
  end
  return width --[[@as integer]]
end

---@param value any
---@return boolean
local function is_pair(value) return type(value) == "table" and check.count_keys(value) == 2 end

---@param ndim integer
---@param given any
---@return integer[][]
local function read_widths(ndim, given)
  local widths, is_list = {}, type(given) == "table"
  for axis = 1, ndim do
    local pair = is_list and given[axis] or { given, given }
    if is_list and not (check.count_keys(given) == ndim and is_pair(given[axis])) then
      local problem = "'pad' takes one width, or a {before, after} for each axis, of which the array has %d"
      check.fail(problem .. "\n  as in a:pad(1) or a:pad { { 0, 1 }, { 2, 2 } }", ndim)
    end
    widths[axis] = { read_width(pair[1]), read_width(pair[2]) }
  end
  return widths
end

--- Fills what follows the middle along an axis. Flipping both arrays fills what comes before it.
---@param line cudalua.Array the middle, and then the border
---@param middle cudalua.Array with the same values as that part of `line`
---@param axis integer
---@param mode string
local function extend(line, middle, axis, mode)
  local extent, total = middle.shape[axis], line.shape[axis]
  if mode == "edge" or extent == 1 then
    return copy.assign(along(line, axis, { extent + 1 }), along(middle, axis, { -1 }))
  end
  local period = mode == "wrap" and extent or 2 * extent - 2
  local count = math.min(total - extent, mode == "wrap" and extent or extent - 1)
  local first = along(middle, axis, mode == "wrap" and { 1, count } or { extent - 1, extent - count, -1 })
  copy.assign(along(line, axis, { extent + 1, extent + count }), first)
  -- A wider border repeats whole periods of what is there, and so doubles it.
  local filled = extent + count
  while filled < total do
    local shift = filled // period * period
    count = math.min(shift, total - filled)
    local source = along(line, axis, { filled - shift + 1, filled - shift + count })
    copy.assign(along(line, axis, { filled + 1, filled + count }), source)
    filled = filled + count
  end
end

---@param border cudalua.Array
---@param value any nil for zeros, which structs have too
local function fill(border, value)
  if value ~= nil then return copy.fill(border, value) end
  if core.fill(border) then return end
  local zero <close> = core.empty(border.device, 1, border.dtype)
  core.fill(zero)
  copy.assign(border, zero)
end

---@param band cudalua.Array the middle, with its borders along this axis
---@param middle cudalua.Array
---@param axis integer
---@param widths integer[]
---@param chosen table the options
local function fill_borders(band, middle, axis, widths, chosen)
  local before, after, mode = widths[1], widths[2], chosen.mode or "constant"
  if mode == "constant" then
    fill(along(band, axis, { 1, before }), chosen.value)
    fill(along(band, axis, { band.shape[axis] - after + 1 }), chosen.value)
  elseif middle.shape[axis] == 0 and before + after > 0 then
    check.fail("axis %d is empty, so the mode '%s' has nothing to pad it with", axis, mode)
  else
    if after > 0 then extend(along(band, axis, { before + 1 }), middle, axis, mode) end
    if before > 0 then extend(along(band, axis, { -after - 1, 1, -1 }), views.flip(middle, axis), axis, mode) end
  end
end

---@param array cudalua.Array
---@param given integer|integer[][]
---@param given_options? table
---@return cudalua.Array
function pad.pad(array, given, given_options)
  check.receiver("pad", "array", array)
  local widths, chosen = read_widths(array.ndim, given), options.read(given_options, OPTIONS) --[[@as table]]
  if chosen.value ~= nil and (chosen.mode or "constant") ~= "constant" then
    check.fail("the option 'value' is for the mode 'constant', not '%s'", chosen.mode)
  end
  local shape, ranges = array.shape, {}
  for axis, extent in ipairs(shape) do
    local before, after = table.unpack(widths[axis])
    shape[axis] = arrange.extent("pad", before + 0.0 + extent + after, before + extent + after)
    ranges[axis] = { before + 1, before + extent }
  end
  local out, middle = core.empty(array.device, shape, array.dtype), array
  copy.assign(out:view(table.unpack(ranges)), array)
  for axis = array.ndim, 1, -1 do
    local band = out:view(table.unpack(ranges, 1, axis - 1))
    fill_borders(band, middle, axis, widths[axis], chosen)
    -- While the array itself will serve, nothing is copied within the result, which would need staging.
    if shape[axis] > array.shape[axis] then middle = band end
  end
  return out
end

return pad
