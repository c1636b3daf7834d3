--- Makes arrays.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local options = require "cudalua.base.options"

local float64 = dtypes.named.float64

local GRID_OPTIONS = { indexing = options.one_of("xy", "ij") }

local create = {}

---@param source table|cudalua.Array
---@param dtype? cudalua.DType|string
---@return cudalua.Array
function create.to_device(source, dtype)
  local chosen = dtype ~= nil and dtypes.check(dtype) or nil
  if check.kind(source) == "array" then return copy.moved(source, core.current(), chosen) end
  if type(source) ~= "table" then check.refuse(1, "to_device", "table or array", source) end
  local device = core.current()
  return copy.deliver(core.from_table(source, chosen), device)
end

---@param shape cudalua.Shape
---@param dtype? cudalua.DType|string
---@return cudalua.Array
function create.empty(shape, dtype) return core.empty(core.current(), shape, dtypes.after_shape(dtype)) end

---@param array cudalua.Array a contiguous one
---@return cudalua.Array
local function zeroed(array)
  core.fill(array)
  return array
end

--- With no GPU to lock it for, this is ordinary memory.
---@param shape cudalua.Shape
---@param dtype? cudalua.DType|string
---@return cudalua.Array
function create.pinned(shape, dtype)
  local gpu = core.current()
  if gpu.kind == "cpu" and core.setting "CUDALUA_DEVICE" ~= "cpu" then gpu = core.gpus()[1] end
  local can_lock = gpu and gpu.kind == "cuda" and not core.problem(gpu)
  return (can_lock and core.pinned or core.empty)(
    core.cpu(),
    shape,
    dtypes.check(dtype, float64),
    can_lock and gpu or nil
  )
end

---@param shape cudalua.Shape
---@param dtype? cudalua.DType|string
---@return cudalua.Array
function create.zeros(shape, dtype) return zeroed(create.empty(shape, dtype)) end

---@param shape cudalua.Shape
---@param dtype? cudalua.DType|string
---@return cudalua.Array
function create.ones(shape, dtype)
  local array = create.empty(shape, dtype)
  return copy.fill(array, dtypes.numeric("'ones'", array.dtype)(1))
end

---@param shape cudalua.Shape
---@param value any
---@param dtype? cudalua.DType|string
---@return cudalua.Array
function create.full(shape, value, dtype)
  local natural = dtypes.natural(value) or core.struct_of(value)
  if not natural and not (dtype ~= nil and dtypes.facts[dtypes.check(dtype)].fields) then
    check.refuse(2, "full", "number, boolean or complex value", value)
  end
  return copy.fill(create.empty(shape, dtype == nil and natural or dtype), value)
end

---@param array cudalua.Array
---@return cudalua.Array
function create.empty_like(array)
  check.argument(1, "empty_like", "array", array)
  return core.empty(array.device, array.shape, array.dtype)
end

---@param array cudalua.Array
---@return cudalua.Array
function create.zeros_like(array)
  check.argument(1, "zeros_like", "array", array)
  return zeroed(create.empty_like(array))
end

---@param array cudalua.Array
---@return cudalua.Array
function create.ones_like(array)
  check.argument(1, "ones_like", "array", array)
  return copy.fill(create.empty_like(array), dtypes.numeric("'ones_like'", array.dtype)(1))
end

---@param array cudalua.Array
---@param value any
---@return cudalua.Array
function create.full_like(array, value)
  check.argument(1, "full_like", "array", array)
  return copy.fill(create.empty_like(array), value)
end

---@param count integer
---@param dtype? cudalua.DType|string
---@return cudalua.Array
function create.eye(count, dtype)
  local side = check.to_integer(count)
  if not side or side < 0 then check.refuse(1, "eye", "count", count) end
  local chosen = dtypes.numeric("'eye'", dtypes.check(dtype, float64))
  local matrix = create.zeros({ side, side }, chosen)
  copy.fill(core.diagonal(matrix, 0), chosen(1))
  return matrix
end

---@param ... any arrays, and then perhaps options
---@return cudalua.Array ...
function create.meshgrid(...)
  local list, chosen, shape, grids = table.pack(...), {}, {}, {}
  if list.n > 1 and (list[list.n] == nil or type(list[list.n]) == "table" and list[list.n][1] == nil) then
    chosen, list.n = options.read(list[list.n], GRID_OPTIONS) --[[@as table]], list.n - 1
  end
  local swaps = list.n > 1 and chosen.indexing ~= "ij"
  local function axis_of(i) return swaps and i <= 2 and 3 - i or i end
  for i = 1, math.max(list.n, 1) do
    check.argument(i, "meshgrid", "array", list[i])
    shape[axis_of(i)] = list[i].size
  end
  for i = 1, list.n do
    local line = {}
    for axis, extent in ipairs(shape) do
      line[axis] = axis == axis_of(i) and extent or 1
    end
    grids[i] = core.spread(core.try_reshape(list[i], line) or copy.copy(list[i]):reshape(line), shape)
  end
  return table.unpack(grids)
end

---@param first integer
---@param last number
---@param step integer
---@return integer? count nil if there are too many
local function count_integers(first, last, step)
  local limit = math.tointeger(step > 0 and math.floor(last) or math.ceil(last))
  if not limit then return (last > 0) ~= (step > 0) and 0 or nil end
  if step > 0 and limit < first or step < 0 and limit > first then return 0 end
  local distance = step > 0 and limit - first or first - limit
  if step == math.mininteger then return distance < 0 and 2 or 1 end
  -- The distance is unsigned, so it is halved before it is divided.
  local stride = math.abs(step)
  local turns = ((distance >> 1) // stride) << 1
  if not math.ult(distance - turns * stride, stride) then turns = turns + 1 end
  return turns >= 0 and turns < math.maxinteger and turns + 1 or nil
end

---@param name string
---@param ... any
local function check_numbers(name, ...)
  for position = 1, select("#", ...) do
    local value = select(position, ...)
    if not math.type(value) or value ~= value then check.refuse(position, name, "number", value) end
  end
end

---@param first number
---@param last number
---@param step? number
---@param dtype? cudalua.DType|string
---@return cudalua.Array
function create.range(first, last, step, dtype)
  if step == nil then step = 1 end
  check_numbers("range", first, last, step)
  if step == 0 then check.fail "the step of 'range' is zero" end
  local chosen, count
  if math.type(first) == "integer" and math.type(step) == "integer" then
    chosen = dtypes.check(dtype, dtypes.named.int64)
    count = count_integers(first --[[@as integer]], last, step --[[@as integer]])
  else
    chosen, first, step = dtypes.check(dtype, float64), first + 0.0, step + 0.0
    -- Counting takes a turn for each value, so a range that cannot fit is not counted.
    local may_fit = (last - first) / step * chosen.size < core.cpu():memory().total
    count = may_fit and core.count_turns(first, last, step) or nil
  end
  if not count then check.fail("the range from %s to %s by %s has too many values", first, last, step) end
  ---@cast count integer
  local device = core.current()
  return copy.deliver(core.progression(first, step, count, dtypes.numeric("'range'", chosen)), device)
end

---@param first number
---@param last number
---@param count integer
---@param dtype? cudalua.DType|string
---@return cudalua.Array
function create.linspace(first, last, count, dtype)
  check_numbers("linspace", first, last)
  local length = check.to_integer(count)
  if not length or length < 0 then check.refuse(3, "linspace", "count", count) end
  local device, step = core.current(), (last + 0.0 - first) / (count - 1)
  local chosen = dtypes.numeric("'linspace'", dtypes.check(dtype, float64))
  return copy.deliver(core.progression(first + 0.0, step, count, chosen, last), device)
end

---@param bytes string
---@param dtype cudalua.DType|string
---@param shape? cudalua.Shape
---@return cudalua.Array
function create.from_bytes(bytes, dtype, shape)
  check.argument(1, "from_bytes", "string", bytes)
  local chosen, device = dtypes.check(dtype), core.current()
  if #bytes % chosen.size ~= 0 then
    check.fail("%d bytes are not a whole number of %s values, which take %d each", #bytes, chosen, chosen.size)
  end
  local flat <close> = core.empty(core.cpu(), #bytes // chosen.size, chosen)
  local shaped = shape ~= nil and flat:reshape(shape) or flat
  core.write(flat, bytes)
  require("cudalua.arrays.bytes").normalize(flat)
  return copy.moved(shaped, device)
end

return create
