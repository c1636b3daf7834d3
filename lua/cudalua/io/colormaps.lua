--- The colours of pictures with one value for each pixel.

--- Least-squares Chebyshev series for the red, green and blue of Matplotlib's viridis, good to one part in 255.
local VIRIDIS = {
  { 104.2, 76.0, 65.0, 20.4, -8.5, -5.1, -0.5, 1.5, 0.5, -1.1, -0.5 },
  { 132.3, 116.0, -14.6, -1.2, -2.2, 0.2, 0.5, 0.2, -0.1, 0.1 },
  { 95.9, -37.4, -43.5, 5.5, 3.8, 7.4, 3.8, 1.3, 1.1, 0.4, -0.1 },
}

---@param value number
---@return integer
local function to_byte(value) return math.max(0, math.min(255, math.floor(value + 0.5))) end

---@param coefficients number[]
---@param level integer
---@return integer
local function series(coefficients, level)
  local angle, sum = math.acos(2 * level / 255 - 1), 0
  for i, coefficient in ipairs(coefficients) do
    sum = sum + coefficient * math.cos((i - 1) * angle)
  end
  return to_byte(sum)
end

--- Each gives the channels of a level from 0 to 255.
---@type table<string, fun(level: integer): ...: integer>
local colormaps = {}

function colormaps.gray(level) return level end

--- Black, red, yellow and white.
function colormaps.heat(level) return to_byte(3 * level), to_byte(3 * level - 255), to_byte(3 * level - 510) end

function colormaps.viridis(level)
  return series(VIRIDIS[1], level), series(VIRIDIS[2], level), series(VIRIDIS[3], level)
end

--- Blue, white and red. The centre falls between two levels, so both are white.
function colormaps.diverging(level)
  local red, blue = to_byte(level * 255 / 127), to_byte((255 - level) * 255 / 127)
  return red, math.min(red, blue), blue
end

return colormaps
