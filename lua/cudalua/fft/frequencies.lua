--- `fftfreq`, `rfftfreq`, and the shifts between their order and ascending order.

local core = require "cudalua.core"
local axes = require "cudalua.base.axes"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local operators = require "cudalua.ops.operators"
local transforms = require "cudalua.fft.transforms"
local views = require "cudalua.arrays.views"

local frequencies = {}

--- Returns the count of samples, and the distance between their frequencies.
---@param name string
---@param given any
---@param step any
---@return integer, number
local function read_samples(name, given, step)
  local count = check.to_integer(given)
  if not count or count < 1 then check.refuse(1, name, "positive integer", given) end
  if step == nil then step = 1 end
  if not math.type(step) or step == 0 or step - step ~= 0 then
    check.refuse(2, name, "finite number other than 0", step)
  end
  return count --[[@as integer]], 1 / (count * (step + 0.0))
end

--- 0, 1, 2 and so on.
---@param count integer
---@return cudalua.Array
local function counted(count)
  return copy.deliver(core.progression(0, 1, count, dtypes.named.float64), core.current())
end

---@param samples integer
---@param step? number
---@return cudalua.Array
function frequencies.fftfreq(samples, step)
  local count, spacing = read_samples("fftfreq", samples, step)
  local cycles = counted(count)
  return operators.where(cycles:lt((count + 1) // 2), cycles, cycles - count) * spacing
end

---@param samples integer
---@param step? number
---@return cudalua.Array
function frequencies.rfftfreq(samples, step)
  local count, spacing = read_samples("rfftfreq", samples, step)
  return counted(count // 2 + 1) * spacing
end

--- Swaps the two parts of each axis in the list from `at` on. Unlike a roll of each, this moves an element only once.
---@param to cudalua.Array
---@param from cudalua.Array
---@param list integer[]
---@param at integer
---@param is_inverse boolean
local function swap_parts(to, from, list, at, is_inverse)
  local axis = list[at]
  if not axis then return copy.assign(to, from) end
  local extent = to.shape[axis]
  if extent < 2 then return swap_parts(to, from, list, at + 1, is_inverse) end
  local shift = is_inverse and (extent + 1) // 2 or extent // 2
  local head, tail = views.along(from, axis, { 1, extent - shift }), views.along(from, axis, { -shift, -1 })
  swap_parts(views.along(to, axis, { 1, shift }), tail, list, at + 1, is_inverse)
  swap_parts(views.along(to, axis, { shift + 1, -1 }), head, list, at + 1, is_inverse)
end

---@param name string
---@param array any
---@param given any
---@return cudalua.Array
local function shifted(name, array, given)
  array = transforms.argument(name, array)
  local chosen = axes.read(name, array.ndim, given)
  for axis = 1, chosen[1] and 0 or array.ndim do
    chosen[axis] = axis
  end
  local result = core.empty(array.device, nil, array.dtype, array)
  swap_parts(result, array, chosen, 1, name == "ifftshift")
  return result
end

---@param array cudalua.Array
---@param given? integer|integer[]
---@return cudalua.Array
function frequencies.fftshift(array, given) return shifted("fftshift", array, given) end

---@param array cudalua.Array
---@param given? integer|integer[]
---@return cudalua.Array
function frequencies.ifftshift(array, given) return shifted("ifftshift", array, given) end

return frequencies
