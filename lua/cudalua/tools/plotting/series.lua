--- Checks what is to be plotted, and brings it to the host.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local options = require "cudalua.base.options"
local text = require "cudalua.tools.plotting.text"

---@class cudalua.CheckedSeries
---@field x? cudalua.Array|number[]
---@field y cudalua.Array|number[]
---@field label? string
---@field style "lines"|"points"|"bars"

--- The same with contiguous host arrays.
---@class cudalua.HostSeries: cudalua.CheckedSeries
---@field x? cudalua.Array
---@field y cudalua.Array

local series = {}

local MOST_SERIES, KEYS = 100, { "label", "style", "x", "y" }
local read_style = options.one_of("lines", "points", "bars")

---@param value any
---@return boolean
local function is_value(value) return type(value) == "number" or type(value) == "boolean" end

---@param array cudalua.Array
---@param name string
local function check_array(array, name)
  local kind = dtypes.facts[dtypes.numeric("plotting", array.dtype)].kind
  if kind == "complex" then
    check.fail("%s has %s values\n  plot their .real, .imag or cuda.math.abs", name, array.dtype)
  end
  if #array.shape > 1 then
    local hint = "\n  plot one row, or a list of them as in { { y = a[1] }, { y = a[2] } }; a:show() draws a picture"
    check.fail("%s must have one axis, and its shape is %s" .. hint, name, array.shape)
  end
end

---@param values any
---@param name string such as "'y' of series 2"
---@return cudalua.Array|number[]
local function check_values(values, name)
  if check.kind(values) == "array" then
    check_array(values, name)
    return values
  end
  if type(values) ~= "table" then check.fail("%s must be an array or a list, got %s", name, core.describe(values)) end
  for key in next, values do
    if type(key) == "string" then
      local hint = "\n  write cuda.plot { y = { ... }, label = ... }"
      check.fail("%s is a list of numbers, so it cannot have the key %s" .. hint, name, core.describe(key))
    end
  end
  local numbers = {}
  for i = 1, check.count_keys(values) do
    local value = rawget(values, i)
    if not is_value(value) then
      check.fail("%s must be a list of numbers, and its item %d is %s", name, i, core.describe(value))
    end
    numbers[i] = value == true and 1 or value or 0
  end
  return numbers
end

---@param given table
---@param name string
---@return cudalua.CheckedSeries
local function check_one(given, name)
  for key in next, given do
    if check.contains({ "path", "title", "xlabel", "ylabel", "log" }, key) then
      check.fail("'%s' is not a key of a series\n  write cuda.plot(series, { %s = ... })", key, key)
    end
    if not check.contains(KEYS, key) then check.unknown("key of a series", key, KEYS) end
  end
  local one = { y = check_values(given.y, "'y' of " .. name), style = "lines" }
  if given.x ~= nil then one.x = check_values(given.x, "'x' of " .. name) end
  if one.x and #one.x ~= #one.y then
    check.fail("%s has %s in 'x' and %d in 'y'", name, check.counted(#one.x, "value"), #one.y)
  end
  if given.style ~= nil then one.style = read_style(given.style, "style") end
  if given.label ~= nil then
    local label, expected = text.read(given.label, "label")
    if expected then check.fail("'label' of %s must be %s, got %s", name, expected, core.describe(given.label)) end
    one.label = label ~= "" and label or nil
  end
  return one
end

---@param given any
---@return cudalua.CheckedSeries[]
function series.check(given)
  if check.kind(given) ~= "array" and type(given) ~= "table" then check.refuse(1, "plot", "array or table", given) end
  if type(given) ~= "table" or next(given) == nil or is_value(rawget(given, 1)) then
    return { { y = check_values(given, "the series"), style = "lines" } }
  end
  if rawget(given, 1) == nil then return { check_one(given, "the series") } end
  local list, count = {}, check.count_keys(given)
  if count > MOST_SERIES then check.fail("a plot has at most %d series, got %d", MOST_SERIES, count) end
  for i = 1, count do
    local item = rawget(given, i)
    if item == nil then
      check.fail "a list of series has only series in it\n  write cuda.plot({ one, another }, options)"
    end
    if type(item) ~= "table" or rawget(item, 1) ~= nil then
      local got = type(item) == "table" and "a list" or core.describe(item)
      local hint = "\n  write cuda.plot { { y = one }, { y = another } }"
      check.fail("series %d must be a table such as { x = x, y = y }, got %s" .. hint, i, got)
    end
    list[i] = check_one(item, "series " .. i)
  end
  return list
end

--- Raises if a key of a series stands among the options.
---@param settings any
function series.refuse_keys_in(settings)
  for _, key in ipairs(type(settings) == "table" and KEYS or {}) do
    if rawget(settings, key) ~= nil then
      check.fail("'%s' is a key of a series, and not an option\n  write cuda.plot { %s = ..., ... }", key, key)
    end
  end
end

local list_metatable = {
  __close = function(list)
    for _, one in ipairs(list) do
      local _ <close> = one.x
      local _ <close> = one.y
    end
  end,
}

--- Closing it frees its arrays.
---@return cudalua.HostSeries[]
function series.new_list() return setmetatable({}, list_metatable) end

---@param values cudalua.Array|number[]
---@return cudalua.Array
local function on_host(values)
  if type(values) ~= "table" then return copy.on_host(values) end
  return core.from_table(values)
end

---@param checked cudalua.CheckedSeries[]
---@param list table gets their copies on the host
function series.fetch(checked, list)
  for i, one in ipairs(checked) do
    list[i] = { label = one.label, style = one.style }
    list[i].y = on_host(one.y)
    list[i].x = one.x and on_host(one.x)
  end
end

return series
