--- Reads the axes that functions take. A negative one counts from the last.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local options = require "cudalua.base.options"

local axes = {}

--- One axis, as a number from 1 to `ndim`.
---@param name string the function's
---@param ndim integer
---@param given any
---@return integer
function axes.one(name, ndim, given)
  local axis = check.to_integer(given)
  if axis and axis >= 1 and axis <= ndim then return axis end
  if axis and axis <= -1 and axis >= -ndim then return axis + ndim + 1 end
  local problem = "the axis for '%s' must be from 1 to %d, got %s\n  axes count from 1, or back from -1, the last"
  return check.fail(problem, name, ndim, core.describe(given)) --[[@as any]]
end

--- Nil, an axis, or a table whose list part names axes and whose keys are options.
---@param name string the function's
---@param ndim integer
---@param given any
---@param ... string|table<string, cudalua.OptionReader> the allowed options, as `options.read` takes them
---@return integer[] chosen in the order given; empty for the function's default
---@return table options
function axes.read(name, ndim, given, ...)
  if given == nil then return {}, {} end
  if type(given) ~= "table" then return { axes.one(name, ndim, given) }, {} end
  local chosen, is_chosen, rest = {}, {}, {}
  for i, value in ipairs(given) do
    local axis = axes.one(name, ndim, value)
    if is_chosen[axis] then check.fail("the axes for '%s' name axis %d twice", name, axis) end
    chosen[i], is_chosen[axis] = axis, true
  end
  for key, value in pairs(given) do
    if not (math.type(key) == "integer" and chosen[key]) then rest[key] = value end
  end
  if rest.axis ~= nil then
    check.fail "unknown option 'axis'\n  an axis has no key, and counts from 1: give 2, or {2} with options after it"
  end
  return chosen, options.read(rest, ...)
end

--- The same, for a function that takes at most one axis.
---@param name string
---@param ndim integer
---@param given any
---@param ... string|table<string, cudalua.OptionReader>
---@return integer? axis nil for the function's default
---@return table options
function axes.at_most_one(name, ndim, given, ...)
  local chosen, read = axes.read(name, ndim, given, ...)
  if chosen[2] then check.fail("'%s' takes at most one axis, got %d", name, #chosen) end
  return chosen[1], read
end

return axes
