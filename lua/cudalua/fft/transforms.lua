--- `fft`, `ifft`, `rfft` and `irfft`.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local needs = require "cudalua.libraries.needs"
local operands = require "cudalua.ops.operands"
local recipes = require "cudalua.fft.recipes"
local steps = require "cudalua.fft.steps"
local views = require "cudalua.arrays.views"

local transforms = {}

--- A function's first argument. A Lua table is uploaded.
---@param name string
---@param given any
---@return cudalua.Array
function transforms.argument(name, given)
  if operands.is_array(given) then return given end
  if type(given) ~= "table" then check.refuse(1, name, "array", given) end
  return copy.deliver(core.from_table(given), core.current())
end

--- Takes the steps from `first` on. It frees the array if it makes another.
---@param recipe cudalua.TransformRecipe
---@param first integer
---@param array cudalua.Array
---@return cudalua.Array
local function take_steps(recipe, first, array)
  for i = first, #recipe.steps do
    local former <close> = array
    array = steps.take(recipe.steps[i], former)
  end
  return array
end

--- The scaling is an operator's, so it fuses with what follows.
---@param name "fft"|"ifft"|"rfft"
---@param given any
---@param axes any
---@return cudalua.Array
local function to_complex(name, given, axes)
  local array = transforms.argument(name, given)
  local recipe = recipes.find(name, array, axes)
  if not recipe.steps[1] then return core.empty(array.device, recipe.shape, recipe.result) end
  local result
  if array.dtype == recipe.input and array.is_contiguous and core.is_aligned(array, recipe.alignment) then
    result = take_steps(recipe, 2, steps.take(recipe.steps[1], array))
  else
    result = take_steps(recipe, 1, copy.moved(array, array.device, recipe.input))
  end
  if recipe.scale == 1 then return result end
  local unscaled <close> = result
  return unscaled * recipe.scale
end

---@param array cudalua.Array
---@param axes? integer|table
---@return cudalua.Array
function transforms.fft(array, axes) return to_complex("fft", array, axes) end

---@param array cudalua.Array
---@param axes? integer|table
---@return cudalua.Array
function transforms.ifft(array, axes) return to_complex("ifft", array, axes) end

---@param array cudalua.Array
---@param axes? integer|table
---@return cudalua.Array
function transforms.rfft(array, axes) return to_complex("rfft", array, axes) end

--- The libraries spoil the spectrum that they are given, so they get a copy. It is cut or padded to the frequencies
--- that the length has, and scaled on the way.
---@param recipe cudalua.TransformRecipe
---@param array cudalua.Array
---@return cudalua.Array
local function half_spectrum(recipe, array)
  local axis, shape = recipe.last, steps.halved(recipe.shape, recipe.last)
  local had, wanted = array.shape[axis], shape[axis]
  local spectrum = core.empty(array.device, shape, recipe.input)
  if had < wanted then core.fill(spectrum) end
  if had == 0 then return spectrum end
  local kept = had > wanted and views.along(array, axis, { 1, wanted }) or array
  if kept.dtype ~= recipe.input then kept = copy.astype(kept, recipe.input) end
  local scaled <close> = recipe.scale ~= 1 and kept * recipe.scale or nil
  copy.assign(had < wanted and views.along(spectrum, axis, { 1, had }) or spectrum, scaled or kept)
  return spectrum
end

---@param recipe cudalua.TransformRecipe
---@param array cudalua.Array
---@return cudalua.Array
local function to_real(recipe, array) return take_steps(recipe, 1, half_spectrum(recipe, array)) end

---@param given cudalua.Array
---@param axes? integer|table
---@return cudalua.Array
function transforms.irfft(given, axes)
  local array = transforms.argument("irfft", given)
  local recipe = recipes.find("irfft", array, axes)
  if not recipe.steps[1] then return core.empty(array.device, recipe.shape, recipe.result) end
  return (needs.persist(to_real, recipe, array))
end

return transforms
