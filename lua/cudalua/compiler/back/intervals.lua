--- The bounds of each integer operation's result, from those of its operands.

local MIN, MAX = math.mininteger, math.maxinteger
local min, max = math.min, math.max

local intervals = {}

--- nil if the sum would wrap.
---@param a integer
---@param b integer
---@return integer?
function intervals.sum(a, b)
  local sum = a + b
  return (a ~ sum) & (b ~ sum) >= 0 and sum or nil
end

local sum = intervals.sum

---@param a integer
---@param b integer
---@return integer?
local function difference(a, b)
  local result = a - b
  return (a ~ b) & (a ~ result) >= 0 and result or nil
end

---@param a integer
---@param b integer
---@return integer?
local function product(a, b) return math.abs((a + 0.0) * b) < 2.0 ^ 62 and a * b or nil end

---@param corner fun(a: integer, b: integer): integer?
---@param a integer
---@param b integer
---@param c integer
---@param d integer
---@return integer? low
---@return integer? high
local function corners(corner, a, b, c, d)
  local w, x, y, z = corner(a, c), corner(a, d), corner(b, c), corner(b, d)
  if w and x and y and z then return min(w, x, y, z), max(w, x, y, z) end
end

--- The least 2^n - 1 that is no less than the value.
---@param value integer not negative
---@return integer
local function all_ones(value)
  for shift = 0, 5 do
    value = value | value >> (1 << shift)
  end
  return value
end

---@param a integer
---@param b integer
---@param c integer
---@param d integer
---@return integer low
---@return integer high
local function same_width(a, b, c, d)
  local high = all_ones(max(b, d, ~a, ~c, 0))
  return min(a, c) < 0 and ~high or 0, high
end

--- Each takes the operands' bounds, low then high. It returns the result's, or nothing if it knows none, and
--- then whether C++'s own operator gives Lua's result.
---@type table<string, fun(a: integer, b: integer, c: integer, d: integer): integer?, integer?, boolean?>
intervals.rules = {
  add = function(a, b, c, d) return sum(a, c), sum(b, d), true end,
  sub = function(a, b, c, d) return difference(a, d), difference(b, c), true end,
  neg = function(a, b) return difference(0, b), difference(0, a), true end,
  mul = function(a, b, c, d)
    local low, high = corners(product, a, b, c, d)
    return low, high, true
  end,
  abs = function(a, b)
    if a > MIN then return max(a, -b, 0), max(-a, b), true end
  end,
  idiv = function(a, b, c, d)
    if c > 0 then return min(a // c, a // d), max(b // c, b // d), a >= 0 end
    -- The divisor has been checked, so it is not 0.
    if c == 0 then return min(a, 0), max(b, 0), a >= 0 end
    if a > MIN then return -max(-a, b), max(-a, b), false end
  end,
  mod = function(a, b, c, d)
    local is_plain = a >= 0 and c >= 0
    return min(c + 1, 0), is_plain and min(b, max(d, 1) - 1) or max(d, 1) - 1, is_plain
  end,
  band = function(a, b, c, d)
    if a >= 0 or c >= 0 then return 0, min(a >= 0 and b or MAX, c >= 0 and d or MAX) end
    return same_width(a, b, c, d)
  end,
  bor = same_width,
  bxor = same_width,
  bnot = function(a, b) return ~b, ~a end,
  shl = function(a, b, c, d)
    if a >= 0 and c >= 0 and d < 62 then return product(a, 1 << c), product(b, 1 << d), b > 0 end
  end,
  shr = function(a, b, c, d)
    if c >= 0 and a >= 0 then return a >> d, b >> c, d < 32 end
    if c > 0 then return 0, -1 >> c, false end
  end,
  min = function(a, b, c, d) return min(a, c), min(b, d) end,
  max = function(a, b, c, d) return max(a, c), max(b, d) end,
}

return intervals
