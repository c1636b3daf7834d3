--- The axes that a reduction covers, as an integer with a bit for each. `core.fold` takes these.

local axes = require "cudalua.base.axes"
local boolean = require("cudalua.base.options").boolean

local axis_sets = {
  FIRST = 1,
  ALL = 0xff,
  --- With this bit, the axes stay in the result, with the extent 1.
  KEPT = 0x100,
  OPTIONS = { keepdims = boolean, skip_nan = boolean },
}
local ALL, KEPT = axis_sets.ALL, axis_sets.KEPT

--- Reads the commonest tables with no garbage. Gives nothing for any other, right or wrong.
---@param ndim integer
---@param given table
---@return integer?
local function read_plain(ndim, given)
  local set, kept, count = 0, 0, 0
  for key, value in next, given do
    if key == "keepdims" and value == true then
      kept = KEPT
    elseif key == count + 1 and math.type(value) == "integer" then
      local bit = 1 << (value < 0 and value + ndim or value - 1)
      if bit == 0 or bit >> ndim ~= 0 or set & bit ~= 0 then return nil end
      set, count = set | bit, key
    else
      return nil
    end
  end
  return set ~= 0 and set | kept or nil
end

local NO_OPTIONS = {}

---@param name string the function's
---@param ndim integer
---@param given any nil, an axis, or a table of axes and options
---@param more? table<string, cudalua.OptionReader> the function's other options
---@return integer? set nil if the result is to be a Lua value
---@return table options not to be changed
function axis_sets.read(name, ndim, given, more)
  if given == nil then return nil, NO_OPTIONS end
  if type(given) ~= "table" then return 1 << axes.one(name, ndim, given) - 1, NO_OPTIONS end
  local set = read_plain(ndim, given)
  if set then return set, NO_OPTIONS end
  local chosen, options = axes.read(name, ndim, given, axis_sets.OPTIONS, more)
  if not (chosen[1] or options.keepdims) then return nil, options end
  set = chosen[1] and 0 or ALL
  for _, axis in ipairs(chosen) do
    set = set | 1 << axis - 1
  end
  return options.keepdims and set | KEPT or set, options
end

---@param set integer
---@param axis integer
---@return boolean
function axis_sets.has(set, axis) return set >> axis - 1 & 1 == 1 end

--- The shape of the result, and how many values go into each of its elements.
---@param shape integer[]
---@param set integer
---@return integer[] reduced
---@return integer count
function axis_sets.reduced(shape, set)
  local reduced, count = {}, 1
  for axis, extent in ipairs(shape) do
    if axis_sets.has(set, axis) then
      count = count * extent
      if set & KEPT ~= 0 then table.insert(reduced, 1) end
    else
      table.insert(reduced, extent)
    end
  end
  return reduced[1] and reduced or { 1 }, count
end

return axis_sets
