--- Checks a transform's arguments, and works out its steps. A loop repeats its calls, so the answers are kept.

local axes = require "cudalua.base.axes"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"
local needs = require "cudalua.libraries.needs"
local steps = require "cudalua.fft.steps"

local named, facts = dtypes.named, dtypes.facts

--- What a call does, whatever its array's values and layout.
---@class cudalua.TransformRecipe
---@field shape integer[] the result's
---@field result cudalua.DType
---@field input cudalua.DType what the first step takes
---@field alignment integer of that step's input
---@field last integer the axis that was named last
---@field scale number
---@field steps cudalua.TransformStep[] none if the result is empty

--- For each `norm`, the power of the number of points that divides a forward transform. The inverse has the rest.
local POWERS = { backward = 0, ortho = 0.5, forward = 1 }

---@type table<string, cudalua.OptionReader>
local NORM = { norm = require("cudalua.base.options").one_of("backward", "ortho", "forward") }

---@type table<string, cudalua.OptionReader>
local LENGTH = {
  n = function(value)
    local length = check.to_integer(value)
    if length and length >= 1 then return length end
    return nil, "a positive integer", value
  end,
}

local recipes = {}

--- Returns the shape of the real side, if there is one; the axes; and the result's scale.
---@param name cudalua.TransformKind
---@param array cudalua.Array
---@param given any
---@return integer[], integer[], number
local function read(name, array, given)
  local shape, points = array.shape, 1.0
  local chosen, options = axes.read(name, #shape, given, NORM, name == "irfft" and LENGTH or "")
  chosen[1] = chosen[1] or #shape
  local last = chosen[#chosen]
  if name == "irfft" then shape[last] = options.n or math.max(2 * shape[last] - 2, 0) end
  for _, axis in ipairs(chosen) do
    if shape[axis] == 0 then
      local fix = name == "irfft" and axis == last and "\n  give its length as the option 'n'" or ""
      check.fail("'%s' would have no points along axis %d of the shape %s%s", name, axis, array.shape, fix)
    end
    points = points * shape[axis]
  end
  local power = POWERS[options.norm or "backward"]
  return shape, chosen, points ^ ((name == "fft" or name == "rfft") and -power or power - 1)
end

---@param name cudalua.TransformKind
---@param array cudalua.Array
---@param given any
---@return cudalua.TransformRecipe
local function make(name, array, given)
  local dtype, device = dtypes.numeric(name, array.dtype), array.device
  if name == "rfft" and facts[dtype].kind == "complex" then
    check.fail("'rfft' takes real values, got %s\n  use 'fft', or the array's .real", dtype)
  end
  local shape, chosen, scale = read(name, array, given)
  local is_single = dtype == named.complex64 or facts[dtype].kind == "float" and dtype ~= named.float64
  local real, complex = steps.dtypes(is_single)
  local transformer, last = steps.transformers[device.kind], chosen[#chosen]
  needs.check(transformer, name, device)
  return {
    shape = name == "rfft" and steps.halved(shape, last) or shape,
    result = name == "irfft" and real or complex,
    input = name == "rfft" and real or complex,
    alignment = transformer.alignment(is_single),
    last = last,
    scale = scale,
    steps = check.contains(shape, 0) and {} or steps.divide(name, shape, chosen, is_single, device),
  }
end

--- The recipes are the leaves of a tree, with a level for each thing that they depend on. It starts afresh when full.
local MOST_NODES, OPTIONS, RECIPE = 2000, {}, {}
local tree, nodes = {}, 0

---@param node table
---@param key any
---@return table
local function child(node, key)
  local found = node[key]
  if found then return found end
  found, nodes = {}, nodes + 1
  node[key] = found
  return found
end

--- Other axes and options are rare or wrong, and the tree must not keep an object alive.
---@param value any
---@return boolean
local function is_plain(value) return math.type(value) == "integer" or type(value) == "string" end

function recipes.forget()
  tree, nodes = {}, 0
end

---@param name cudalua.TransformKind
---@param array cudalua.Array
---@param given any
---@return cudalua.TransformRecipe
function recipes.find(name, array, given)
  if nodes > MOST_NODES then recipes.forget() end
  local node, shape = child(child(child(tree, name), array.device), array.dtype), array.shape
  for axis = 1, #shape do
    node = child(node, shape[axis])
  end
  node = child(node, OPTIONS)
  if type(given) == "table" and not getmetatable(given) then
    for key, value in next, given do
      if not (is_plain(key) and is_plain(value)) then return make(name, array, given) end
      node = child(child(node, key), value)
    end
  elseif given ~= nil then
    if not is_plain(given) then return make(name, array, given) end
    node = child(child(node, 1), given)
  end
  node[RECIPE] = node[RECIPE] or make(name, array, given)
  return node[RECIPE]
end

return recipes
