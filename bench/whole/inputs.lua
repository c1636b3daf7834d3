-- The inputs of the cases. Each element follows from its position, so that inputs.py makes the same arrays, and a
-- model in plain Lua can give any element without asking a device.

local cuda = require "cudalua"

local inputs = {}

-- Noise repeats, so that a sum or a count over millions of elements is one pass of a period. The period is prime, so
-- that no row or column lines up with it.
local PERIOD, NOISE_BITS = 131071, 23

-- Permutes the integers of so many bits. It takes an integer or an array of them.
local function scramble(x, bits)
  for _, multiplier in ipairs { 1664525, 22695477, 1103515245 } do
    x = (x * multiplier + 12345) & ((1 << bits) - 1)
    x = x ~ (x >> (bits + 1) // 2)
  end
  return x
end

local function as_list(shape) return type(shape) == "table" and shape or { shape } end

-- Values from `low` up to `high`, by default 0 and 1. A `power` above 1 crowds them towards `low`.
function inputs.noise(dtype, shape, low, high, power)
  return { kind = "noise", dtype = dtype, shape = as_list(shape), low = low or 0, high = high or 1, power = power or 1 }
end

-- The values low, low + step, and so on, once each and in no order. Their number must be a power of two.
function inputs.shuffled(dtype, shape, low, step)
  return { kind = "shuffled", dtype = dtype, shape = as_list(shape), low = low, step = step }
end

-- Indices that visit each of `count` rows once. The peers' start at 0.
function inputs.indices(count) return { kind = "indices", dtype = "int64", shape = { count }, low = 1, step = 1 } end

local Model = {}
Model.__index = Model

-- The element at a row-major position, counted from 0.
function Model:at(position)
  if self.kind ~= "noise" then return self.low + scramble(position, self.bits) * self.step end
  local share = (scramble(position % PERIOD + self.seed * PERIOD, NOISE_BITS) + 0.5) / (1 << NOISE_BITS)
  local value = self.low + (self.high - self.low) * share ^ self.power
  return self.is_integer and math.floor(value) or value
end

-- The element at an index.
function Model:__call(...)
  local position = 0
  for axis, index in ipairs { ... } do
    position = position * self.shape[axis] + index - 1
  end
  return self:at(position)
end

-- Calls visit(value, times, index) for `count` elements of noise, `stride` apart from the position `first`. An element
-- that recurs is visited only once, with how often it occurs.
function Model:visit(first, stride, count, visit)
  for index = 1, math.min(count, PERIOD) do
    visit(self:at(first + (index - 1) * stride), (count - index) // PERIOD + 1, index)
  end
end

-- A table that `fill` fills, once for each key, until the model is told to forget.
function Model:remember(key, fill)
  if not self.remembered[key] then
    self.remembered[key] = {}
    fill(self.remembered[key])
  end
  return self.remembered[key]
end

-- The size of Lua's heap sets the collector's pace, so no such table may remain while cases are timed.
function Model:forget() self.remembered = {} end

-- The sum of the first `count` elements of noise.
function Model:sum_of_first(count)
  local sums = self:remember("sums", function(sums)
    sums[0] = 0
    self:visit(0, 1, PERIOD, function(value, _, index) sums[index] = sums[index - 1] + value end)
  end)
  return count // PERIOD * sums[PERIOD] + sums[count % PERIOD]
end

-- The nth element of noise that is above the limit.
function Model:nth_above(limit, nth)
  local above = self:remember(limit, function(above)
    self:visit(0, 1, PERIOD, function(value) above[#above + 1] = value > limit and value or nil end)
  end)
  return above[(nth - 1) % #above + 1]
end

-- Where a value is, in a vector that has each once.
function Model:index_of(value)
  return self:remember("places", function(places)
    for index = 1, self.size do
      places[self(index)] = index
    end
  end)[value]
end

local function shrink(extent) return extent > 1 << 16 and 4096 or extent > 128 and 32 or extent end

-- Tiny models let the cases for a GPU be checked on the CPU.
function inputs.models(declared, is_tiny)
  local models = {}
  for seed, input in ipairs(declared) do
    local model = { seed = seed, size = 1, remembered = {}, is_integer = input.dtype:find "int" ~= nil }
    for key, value in pairs(input) do
      model[key] = value
    end
    model.shape = {}
    for axis, extent in ipairs(input.shape) do
      model.shape[axis] = is_tiny and shrink(extent) or extent
      model.size = model.size * model.shape[axis]
    end
    model.bits = math.ceil(math.log(model.size, 2))
    models[seed] = setmetatable(model, Model)
  end
  return models
end

local periods = {}

local function flat_array(model)
  if model.kind ~= "noise" then
    return (scramble(cuda.range(0, model.size - 1), model.bits) * model.step + model.low):astype(model.dtype)
  end
  local key = table.concat({ cuda.device().kind, model.dtype, model.low, model.high, model.power, model.seed }, " ")
  if not periods[key] then
    local values = {}
    model:visit(0, 1, PERIOD, function(value, _, index) values[index] = value end)
    periods[key] = cuda.to_device(values, model.dtype)
  end
  local repeated = cuda.empty({ model.size // PERIOD + 1, PERIOD }, model.dtype)
  return repeated:assign(periods[key]):reshape(-1):slice(1, model.size):copy()
end

-- New arrays on the current device, one for each model.
function inputs.arrays(models)
  local arrays = {}
  for i, model in ipairs(models) do
    local flat = flat_array(model)
    -- Reading an element computes the array, so that no case takes in the work of making it.
    assert(flat[1])
    arrays[i] = flat:reshape(model.shape)
  end
  return table.unpack(arrays)
end

return inputs
