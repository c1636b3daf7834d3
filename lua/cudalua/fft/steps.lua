--- A transform of any axes is a few steps, each of which one plan of a library's can take: some neighbouring axes of a
--- contiguous array.

local core = require "cudalua.core"
local builtin = require "cudalua.toolchain.builtin"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"

---@alias cudalua.TransformKind "fft"|"ifft"|"rfft"|"irfft"

--- Its arrays are {outer, extents..., inner}. A real transform halves the last of the extents on its complex side.
---@class cudalua.TransformStep
---@field kind cudalua.TransformKind none scales its result
---@field outer integer
---@field extents integer[]
---@field inner integer
---@field is_single boolean
---@field device cudalua.Device
---@field transformer cudalua.Transformer
---@field key string tells its plan from any other
---@field shape integer[] the result's
---@field result cudalua.DType
---@field turned? cudalua.TransformStep what is done in its place, on copies whose inner axis has joined the outer one

--- A device's library.
---@class cudalua.Transformer: cudalua.Needed
---@field most_axes integer in a step; at most 3
---@field needs_symmetry? boolean "irfft" takes only the spectrum of real values
---@field alignment fun(is_single: boolean): integer the bytes that an input must be aligned to
---@field suits fun(step: cudalua.TransformStep): boolean true at least if `inner` is 1
--- "irfft" spoils its input.
---@field transform fun(step: cudalua.TransformStep, input: cudalua.Array, output: cudalua.Array)

local named = dtypes.named

local steps = {
  ---@type table<string, cudalua.Transformer>
  transformers = { cpu = require "cudalua.libraries.fftw", cuda = require "cudalua.libraries.cufft" },
}

---@param is_single boolean
---@return cudalua.DType real
---@return cudalua.DType complex
function steps.dtypes(is_single)
  if is_single then return named.float32, named.complex64 end
  return named.float64, named.complex128
end

--- The shape of the spectrum of real values.
---@param shape integer[]
---@param axis integer
---@return integer[]
function steps.halved(shape, axis)
  local halved = { table.unpack(shape) }
  halved[axis] = shape[axis] // 2 + 1
  return halved
end

--- Divides axes into runs of neighbours, as the first and the last of each. The first run ends at `ending`.
---@param chosen integer[]
---@param longest integer
---@param ending? integer
---@return integer[][]
local function runs_of(chosen, longest, ending)
  local runs, is_taken = {}, {}
  local function is_left(axis) return check.contains(chosen, axis) and not is_taken[axis] end
  local function add_run(last)
    local first = last + 1
    repeat
      first = first - 1
      is_taken[first] = true
    until last - first + 1 == longest or not is_left(first - 1)
    table.insert(runs, { first, last })
  end
  if ending then add_run(ending) end
  for axis = core.most_axes, 1, -1 do
    if is_left(axis) then add_run(axis) end
  end
  return runs
end

---@param shape integer[]
---@param first integer
---@param last integer
---@return integer
local function product(shape, first, last)
  local count = 1
  for axis = first, last do
    count = count * shape[axis]
  end
  return count
end

---@param kind cudalua.TransformKind
---@param outer integer
---@param extents integer[]
---@param inner integer
---@param is_single boolean
---@param device cudalua.Device
---@return cudalua.TransformStep
local function new_step(kind, outer, extents, inner, is_single, device)
  local step = { kind = kind, outer = outer, extents = extents, inner = inner, is_single = is_single, device = device }
  step.transformer = steps.transformers[device.kind]
  step.key = string.format("%s %s %s %d %d %s", device, kind, is_single, outer, inner, table.concat(extents, " "))
  if not step.transformer.suits(step) then
    step.turned = new_step(kind, outer * inner, extents, 1, is_single, device)
  end
  return step
end

--- The steps of a transform, in order. A real one has one real step, on the axis that was named last.
---@param kind cudalua.TransformKind
---@param shape integer[] of the real side, if there is one
---@param chosen integer[] axes
---@param is_single boolean
---@param device cudalua.Device
---@return cudalua.TransformStep[]
function steps.divide(kind, shape, chosen, is_single, device)
  local real_axis = (kind == "rfft" or kind == "irfft") and chosen[#chosen] or nil
  local spectrum, list = real_axis and steps.halved(shape, real_axis) or shape, {}
  local real, complex = steps.dtypes(is_single)
  for i, run in ipairs(runs_of(chosen, steps.transformers[device.kind].most_axes, real_axis)) do
    local own = i == 1 and kind or (kind == "fft" or kind == "rfft") and "fft" or "ifft"
    local sizes, first, last = i == 1 and shape or spectrum, table.unpack(run)
    local outer, inner = product(sizes, 1, first - 1), product(sizes, last + 1, #sizes)
    local step = new_step(own, outer, { table.unpack(sizes, first, last) }, inner, is_single, device)
    step.shape, step.result = own == "irfft" and shape or spectrum, own == "irfft" and real or complex
    table.insert(list, kind == "irfft" and 1 or i, step)
  end
  return list
end

---@param step cudalua.TransformStep
---@param spectrum cudalua.Array
local function symmetrise(step, spectrum)
  local extents = step.extents
  local rows, columns, length = extents[#extents - 2] or 1, extents[#extents - 1] or 1, extents[#extents]
  local threads = step.outer * rows * columns * (2 - length % 2) * step.inner
  builtin.launch("fft.cu", "symmetrise<%s>", { spectrum.dtype }, step.device, threads,
    spectrum, step.outer, rows, columns, length, step.inner)
end

---@param step cudalua.TransformStep
---@param input cudalua.Array
---@param output cudalua.Array
local function take_turned(step, input, output)
  local shape = { step.outer, -1, step.inner }
  local target = output:reshape(shape).mT
  local from <close> = copy.copy(input:reshape(shape).mT)
  local to <close> = core.empty(step.device, nil, step.result, target)
  step.transformer.transform(step.turned, from, to)
  copy.assign(target, to)
end

--- Returns a new array.
---@param step cudalua.TransformStep
---@param input cudalua.Array contiguous and aligned
---@return cudalua.Array
function steps.take(step, input)
  local output = core.empty(step.device, step.shape, step.result)
  if step.kind == "irfft" and step.transformer.needs_symmetry then symmetrise(step, input) end
  if step.turned then
    take_turned(step, input, output)
  else
    step.transformer.transform(step, input, output)
  end
  return output
end

return steps
