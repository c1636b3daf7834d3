--- `take`, `take_along`, `filter` and `nonzero`.

local core = require "cudalua.core"
local axes = require "cudalua.base.axes"
local builtin = require "cudalua.toolchain.builtin"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local gather = require "cudalua.ops.gather"
local masks = require "cudalua.ops.masks"
local operands = require "cudalua.ops.operands"

local named, facts, abs = dtypes.named, dtypes.facts, math.abs

--- What structs are moved as, by their alignment.
local WORDS = { named.uint8, named.uint16, [4] = named.uint32, [8] = named.uint64, [16] = named.complex128 }
--- On the CPU: the elements that are worth a block, and the widest rows that get a kernel of their own.
local CPU_SHARE, CPU_NARROW = 1 << 15, 4
--- On a GPU, offsets below this are worked out in 32 bits.
local SHORT_REACH = 1 << 30

local selection = {}

--- For each kind of device, what fills a new array with the chosen rows of a matrix that is not empty.
---@type table<string, fun(out: cudalua.Array, matrix: cudalua.Array, width: integer, indices: cudalua.Array)>
selection.methods = {}

--- A thread moves several packs, which have 16 bytes where the rows allow it.
function selection.methods.cuda(out, matrix, width, indices)
  local strides, size = matrix.strides, out.dtype.size
  local pack = strides[2] == 1 and 16 // size or 1
  while (width | strides[1]) % pack ~= 0 do
    pack = pack // 2
  end
  local turns = pack * size == 16 and 2 or 4
  local span = #matrix * abs(strides[1]) + width * abs(strides[2])
  local reach = math.max(out.size, span, #indices * abs(indices.strides[1]))
  local offset = reach < SHORT_REACH and named.int32 or named.int64
  local name, each = string.format("take_rows<%%s, %%s, %%s, %d, %d>", pack, turns), pack * turns
  local types, threads = { out.dtype, indices.dtype, offset }, (out.size + each - 1) // each
  builtin.launch("take.cu", name, types, out.device, threads, out, matrix, indices)
end

function selection.methods.cpu(out, matrix, width, indices)
  local name = width > CPU_NARROW and "take_in_loop<%s, %s>" or "take_narrow_in_loop<%s, %s, " .. width .. ">"
  local types, blocks = { out.dtype, indices.dtype }, (out.size + CPU_SHARE - 1) // CPU_SHARE
  builtin.loop("cpu/take.cu", name, types, out.device, blocks, out, matrix, indices)
end

--- Each element of a transposed matrix's row is in a cache line of its own. To take many rows, a copy costs less.
---@param matrix cudalua.Array
---@param width integer
---@param count integer of rows to take
---@return boolean
local function is_worth_copying(matrix, width, count)
  if width == 1 or 2 * count < #matrix or matrix.is_contiguous then return false end
  local strides = matrix.strides
  return strides[1] ~= 0 and abs(strides[1]) < abs(strides[2])
end

--- An array of numbers as it is. Structs become a matrix, with a third axis for the words of each.
---@param array cudalua.Array
---@return cudalua.Array
local function as_numbers(array)
  local dtype = array.dtype
  if not facts[dtype].fields then return array end
  local word, rows = WORDS[math.min(facts[dtype].alignment, 16)], operands.reshaped(array, { #array, -1 })
  return core.recast(rows, word, 0, dtype.size // word.size, word.size)
end

---@param array cudalua.Array
---@param indices cudalua.Array
---@return cudalua.Array
local function take(array, indices)
  local device, shape = array.device, indices.shape
  local out = core.empty(device, table.move(array.shape, 2, array.ndim, #shape + 1, shape), array.dtype)
  if indices.size == 0 then return out end
  local list = indices.ndim == 1 and indices or operands.reshaped(indices, -1)
  if array.size == 0 then
    builtin.launch("take.cu", "check_indices<%s>", { list.dtype }, device, #list, list, #array)
    return out
  end
  local numbers = as_numbers(array)
  local width = numbers.size // #array
  local matrix = numbers.ndim == 2 and numbers or operands.reshaped(numbers, { #array, width })
  local dense <close> = is_worth_copying(matrix, width, #list) and copy.copy(matrix) or nil
  selection.methods[device.kind](as_numbers(out), dense or matrix, width, list)
  return out
end

---@param name string the method's
---@param array cudalua.Array
---@param given any
---@return cudalua.Array
local function read_indices(name, array, given)
  check.receiver(name, "array", array)
  local list = table.pack(array, given)
  operands.gather(name, list, nil, true)
  local indices = list[2]
  if not (operands.is_array(indices) and (operands.is_integer(indices.dtype) or indices.size == 0)) then
    check.refuse(1, name, "array of integers", indices)
  end
  return indices
end

---@param array cudalua.Array
---@param given cudalua.Array|table
---@param axis? integer
---@return cudalua.Array
function selection.take(array, given, axis)
  local indices = read_indices("take", array, given)
  local chosen = axis == nil and 1 or axes.one("take", array.ndim, axis)
  if chosen == 1 then return take(array, indices) end
  local shape, folded = array.shape, operands.fold("take", array, chosen)
  table.move(shape, chosen + 1, #shape, chosen + indices.ndim)
  local out = core.empty(array.device, table.move(indices.shape, 1, indices.ndim, chosen, shape), array.dtype)
  local from <close> = operands.reshaped(array, folded)
  local list <close> = operands.reshaped(indices, { 1, indices.size, 1 })
  gather.along(out:reshape { folded[1], indices.size, folded[3] }, from, list)
  return out
end

--- Broadcasts an array to a shape along all but one axis, and folds it around that.
---@param array cudalua.Array
---@param others integer[]
---@param axis integer
---@return cudalua.Array
local function folded_to(array, others, axis)
  local shape = { table.unpack(others) }
  shape[axis] = array.shape[axis]
  local spread = core.broadcast(array, shape) --[[@as cudalua.Array]]
  return operands.reshaped(spread, (operands.fold("take_along", spread, axis)))
end

---@param array cudalua.Array
---@param given cudalua.Array|table
---@param axis? integer
---@return cudalua.Array
function selection.take_along(array, given, axis)
  local indices = read_indices("take_along", array, given)
  local chosen, own = axes.one("take_along", array.ndim, axis == nil and -1 or axis), array.shape
  local shape, fits = indices.shape, indices.ndim == array.ndim
  for i = 1, fits and #shape or 0 do
    if i ~= chosen and shape[i] == 1 then shape[i] = own[i] end
    fits = fits and (i == chosen or own[i] == shape[i] or own[i] == 1)
  end
  if not fits then
    local problem = "indices of shape %s cannot take along axis %d of shape %s\n  %s"
    check.fail(problem, indices.shape, chosen, own, "they need as many axes, and the other extents must broadcast")
  end
  local out = core.empty(array.device, shape, array.dtype)
  if out.size == 0 then return out end
  local from <close> = folded_to(array, shape, chosen)
  local places <close> = folded_to(indices, shape, chosen)
  gather.along(out:reshape(places.shape), from, places)
  return out
end

---@param array cudalua.Array
---@param given cudalua.Array|table
---@return cudalua.Array
function selection.filter(array, given)
  check.receiver("filter", "array", array)
  local list = table.pack(array, given)
  operands.gather("filter", list, nil, true)
  local mask = list[2]
  if not (operands.is_array(mask) and (mask.dtype == named.bool or mask.size == 0)) then
    check.refuse(1, "filter", "array of booleans", mask)
  end
  if mask.ndim > 1 or #mask ~= #array then
    check.fail("a mask of shape %s cannot filter the rows of shape %s", mask.shape, array.shape)
  end
  if array.ndim == 1 and not facts[array.dtype].fields then return masks.elements(mask, array) end
  local indices <close> = masks.indices(mask)
  return take(array, indices)
end

---@param array cudalua.Array
---@return cudalua.Array
function selection.nonzero(array)
  check.receiver("nonzero", "array", array)
  local dtype = dtypes.numeric("'nonzero'", array.dtype)
  local tested <close> = dtype ~= named.bool and copy.astype(array, named.bool) or nil
  local mask <close> = operands.reshaped(tested or array, array.size)
  if array.ndim == 1 then return masks.indices(mask) end
  local positions <close> = masks.indices(mask)
  local out, step = core.empty(array.device, { #positions, array.ndim }, named.int64), 1
  for axis = #out > 0 and array.ndim or 0, 1, -1 do
    local extent = array.shape[axis]
    local index = step > 1 and (positions - 1) // step or positions - 1
    local column <close> = (axis > 1 and index % extent or index) + 1
    copy.assign(out:view({}, axis), column)
    step = step * extent
  end
  return out
end

return selection
