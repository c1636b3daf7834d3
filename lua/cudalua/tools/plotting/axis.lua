--- A plot's axes: their ends, and their ticks. A tick's value is a whole number times a power of ten, and is named from
--- those digits, so no name shows a float's rounding or the locale.

local axis = {}

--- Positions along an axis go from 0 to this, as in src/io/thin.h.
axis.SPAN = 100000

local LARGEST, NARROWEST, NARROWEST_PART = 0x1.fffffffffffffp1023, 1e-320, 2e-15
local PLAIN_WIDTH = 7

---@class cudalua.PlotAxis
---@field is_log boolean
---@field low number the ends, as logarithms if `is_log`
---@field high number
---@field is_whole? boolean whether it counts, so that ticks suit only whole numbers

---@class cudalua.Tick
---@field position integer
---@field name string

---@param value number
---@return number
local function finite(value) return math.max(-LARGEST, math.min(value, LARGEST)) end

--- An axis that shows two values, and goes on beyond each by a part of their distance.
---@param is_log boolean
---@param least number
---@param greatest number
---@param before number
---@param after number
---@return cudalua.PlotAxis
function axis.new(is_log, least, greatest, before, after)
  local low, high = least, greatest
  if is_log then
    low, high = math.log(least, 10), math.log(greatest, 10)
  end
  local reach = 0
  if low == high then
    reach = (is_log or low == 0) and 1 or math.max(math.abs(low) / 10, NARROWEST)
  elseif high - low < math.max(math.abs(low), is_log and 1 or 0) * NARROWEST_PART + NARROWEST then
    reach = math.max(math.abs(low), is_log and 1 or 0) * NARROWEST_PART + NARROWEST
  end
  low, high = low - (high * before - low * before) - reach, high + (high * after - low * after) + reach
  return { is_log = is_log, low = finite(low), high = finite(high) }
end

---@param self cudalua.PlotAxis
---@param value number
---@return number fraction of the way along it
local function fraction_of(self, value)
  local at, scale = self.is_log and math.log(value, 10) or value, self.high - self.low < math.huge and 1 or 0.5
  return (at * scale - self.low * scale) / (self.high * scale - self.low * scale)
end

---@param digits integer
---@param exponent integer
---@return number
local function decimal(digits, exponent) return assert(tonumber(digits .. "e" .. exponent)) end

---@param digits integer
---@param exponent integer
---@return string plain such as "-0.0250"
---@return string scientific such as "-2.5e-2"
local function names_of(digits, exponent)
  local sign, figures = digits < 0 and "-" or "", tostring(math.abs(digits))
  local plain = figures .. string.rep("0", digits == 0 and 0 or exponent)
  if exponent < 0 then
    plain = string.rep("0", 1 - exponent - #figures) .. figures
    plain = string.sub(plain, 1, exponent - 1) .. "." .. string.sub(plain, exponent)
  end
  local first, rest = string.match(figures, "^(.)(.-)0*$")
  local scientific = first .. (rest == "" and "" or ".") .. rest .. "e" .. exponent + #figures - 1
  return sign .. plain, digits == 0 and "0" or sign .. string.gsub(scientific, "e0$", "")
end

--- Those of the values that are on the axis, all named in one way.
---@param self cudalua.PlotAxis
---@param values integer[][] digits and exponents
---@return cudalua.Tick[]
local function ticks_at(self, values)
  local ticks, others, plain_width, scientific_width = {}, {}, 0, PLAIN_WIDTH
  for _, value in ipairs(values) do
    local position = fraction_of(self, decimal(value[1], value[2])) * axis.SPAN
    if position > -0.5 and position < axis.SPAN + 0.5 then
      local plain, scientific = names_of(value[1], value[2])
      ticks[#ticks + 1] = { position = math.floor(position + 0.5), name = plain }
      others[#ticks] = scientific
      plain_width, scientific_width = math.max(plain_width, #plain), math.max(scientific_width, #scientific)
    end
  end
  for i = 1, plain_width > scientific_width and #ticks or 0 do
    ticks[i].name = others[i]
  end
  return ticks
end

--- 1, 2, 5, 10, 20 and so on, as digits and an exponent, for levels from 0.
---@param level integer
---@return integer, integer
local function round_step(level) return ({ 1, 2, 5 })[level % 3 + 1], level // 3 end

--- Adds sets of evenly spaced values, from more than 20 to a few.
---@param sets integer[][][]
---@param low number
---@param high number
---@param is_whole? boolean
local function add_even_sets(sets, low, high, is_whole)
  local finest = 3 * math.floor(math.log(math.max(high / 2 - low / 2, NARROWEST), 10) - 1)
  if is_whole then finest = math.max(finest, 0) end
  for level = finest, finest + 7 do
    local digits, exponent = round_step(level)
    local step, values = decimal(digits, exponent), {}
    for multiple = math.floor(low / step), math.ceil(high / step) do
      values[#values + 1] = { multiple * digits, exponent }
    end
    sets[#sets + 1] = values
  end
end

--- Adds 1, 2 and 5 times each power of ten, and then ever fewer of the powers.
---@param sets integer[][][]
---@param low integer an exponent
---@param high integer
local function add_power_sets(sets, low, high)
  local thirds = {}
  for level = 3 * low, high - low <= 4 and 3 * high or 3 * low - 1 do
    thirds[#thirds + 1] = { round_step(level) }
  end
  sets[#sets + 1] = thirds
  for level = 0, 8 do
    local stride, powers = math.floor(decimal(round_step(level))), {}
    for exponent = low // stride * stride, high, stride do
      powers[#powers + 1] = { 1, exponent }
    end
    sets[#sets + 1] = powers
  end
end

--- The most ticks that leave room for their names.
---@param self cudalua.PlotAxis
---@param room fun(name: string): number the part of the axis that a name needs
---@return cudalua.Tick[]
function axis.ticks(self, room)
  local sets, best = {}, {}
  if not self.is_log then
    add_even_sets(sets, self.low, self.high, self.is_whole)
  elseif self.high - self.low < 1 then
    add_even_sets(sets, 10 ^ self.low, finite(10 ^ self.high))
  else
    add_power_sets(sets, math.floor(self.low), math.ceil(self.high))
  end
  for _, values in ipairs(sets) do
    local ticks, fits = ticks_at(self, values), true
    for i = 2, #ticks do
      local needed = math.max(room(ticks[i - 1].name), room(ticks[i].name))
      fits = fits and ticks[i].position - ticks[i - 1].position >= needed * axis.SPAN
    end
    if #ticks > 1 and fits then return ticks end
    if #ticks > 1 then best = { ticks[(#ticks + 1) // 2] } end
    if not best[1] then best = ticks end
  end
  return best
end

return axis
