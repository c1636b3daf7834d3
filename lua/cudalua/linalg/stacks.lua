--- Stacks of matrices as LAPACK and cuSOLVER take them. Those read a matrix down its columns, and overwrite it. So
--- each gets a copy of the shape {count, columns, rows}, and its results are copied back into rows.

local core = require "cudalua.core"
local builtin = require "cudalua.toolchain.builtin"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local matrices = require "cudalua.libraries.matrices"
local operands = require "cudalua.ops.operands"

local named = dtypes.named

--- As in kernels/linalg.cu. A triangle is named by what each line of the last axis keeps.
local PROBLEMS = { singular = 1, indefinite = 2, unconverged = 3 }
local TRIANGLES = { whole = 0, ["up to diagonal"] = 1, ["from diagonal"] = 2 }
--- The most matrices for one call of a batched routine, some of which put them on an axis of a grid that has 65,535.
local LARGEST_BATCH = 0xff00

local stacks = {}

--- An array's shape, read as a stack.
---@class cudalua.Stack
---@field batch integer[] the axes before the last two
---@field count integer of matrices
---@field rows integer
---@field columns integer

---@param batch integer[]
---@param rows integer
---@param columns integer
---@return cudalua.Stack
function stacks.new(batch, rows, columns)
  local count = 1
  for _, extent in ipairs(batch) do
    count = count * extent
  end
  return { batch = batch, count = count, rows = rows, columns = columns }
end

--- The libraries count a matrix's elements in 32 bits.
---@param name string the function's
---@param rows integer
---@param columns integer
function stacks.check_size(name, rows, columns)
  if rows * (columns + 0.0) <= matrices.LIMIT then return end
  check.fail("a matrix of %d x %d is too large for '%s': the limit is %d elements", rows, columns, name, matrices.LIMIT)
end

---@param name string the function's
---@param array cudalua.Array
---@return cudalua.Stack
function stacks.of(name, array)
  local batch = array.shape
  if #batch < 2 then check.fail("'%s' needs a matrix or a stack of them, got the shape %s", name, batch) end
  local columns, rows = table.remove(batch), table.remove(batch)
  stacks.check_size(name, rows, columns)
  return stacks.new(batch, rows, columns)
end

---@param name string
---@param array cudalua.Array
---@return cudalua.Stack
function stacks.of_squares(name, array)
  local stack = stacks.of(name, array)
  if stack.rows ~= stack.columns then check.fail("'%s' needs square matrices, got the shape %s", name, array.shape) end
  return stack
end

--- The batch's axes, and then these.
---@param stack cudalua.Stack
---@param ... integer
---@return integer[]
function stacks.shape(stack, ...)
  return table.move({ ... }, 1, select("#", ...), #stack.batch + 1, { table.unpack(stack.batch) })
end

--- The dtype that a library works in.
---@param dtype cudalua.DType
---@return cudalua.DType
function stacks.working(dtype)
  if matrices.LETTERS[dtype.name] then return dtype end
  return dtypes.facts[dtype].kind == "float" and named.float32 or named.float64
end

---@param dtype cudalua.DType
---@return cudalua.DType
function stacks.real(dtype) return named[matrices.REALS[dtype.name]] end

--- A new array for a routine to work on. Some versions of OpenBLAS read one element past the end of a complex row,
--- which is in the line after a matrix's last. So that line is there.
---@param device cudalua.Device
---@param shape integer[]
---@param dtype cudalua.DType
---@param line? integer its length, if that is not the last axis's
---@return cudalua.Array
function stacks.empty(device, shape, dtype, line)
  if device.kind ~= "cpu" or stacks.real(dtype) == dtype then return core.empty(device, shape, dtype) end
  return core.padded(device, shape, dtype, line or shape[#shape])
end

--- A new {count, lines, length}, with what the array's last two axes hold. Its other axes broadcast to the batch.
---@param array cudalua.Array
---@param stack cudalua.Stack
---@param dtype cudalua.DType
---@return cudalua.Array
function stacks.copied(array, stack, dtype)
  local lines, length = table.unpack(array.shape, array.ndim - 1)
  local result = stacks.empty(array.device, { stack.count, lines, length }, dtype)
  copy.assign(result:reshape(stacks.shape(stack, lines, length)), array)
  return result
end

--- A new {count, columns, rows}.
---@param array cudalua.Array
---@param stack cudalua.Stack
---@param dtype cudalua.DType
---@return cudalua.Array
function stacks.by_columns(array, stack, dtype) return stacks.copied(array.mT, stack, dtype) end

--- A new array with the values of {count, ...}, and the batch's axes in place of the first.
---@param array cudalua.Array
---@param stack cudalua.Stack
---@return cudalua.Array
function stacks.restored(array, stack)
  local shape = array.shape
  local result = core.empty(array.device, stacks.shape(stack, table.unpack(shape, 2)), array.dtype)
  copy.assign(result:reshape(shape), array)
  return result
end

--- A place for each matrix's `info`, as the libraries call the code that they give.
---@param array cudalua.Array {count, ...}
---@return cudalua.Array
function stacks.codes(array) return core.empty(array.device, #array, named.int32) end

--- A function's name as a number, for a fault to hold.
---@param name string
---@return integer
local function spelt(name) return (string.unpack("j", string.pack("c8", name))) end

--- Has the next wait raise an error at the caller's line, if any code is not 0. It frees the codes.
---@param name string the function's
---@param codes cudalua.Array
---@param problem "singular"|"indefinite"|"unconverged"
function stacks.report(name, codes, problem)
  local _ <close> = codes
  local device, count = codes.device, #codes
  builtin.launch("linalg.cu", "report_codes<%s>", { named.int32 }, device, count,
    codes, count, PROBLEMS[problem], spelt(name))
end

--- Clears a contiguous stack outside a triangle. Given the function's name, it also reports values that are not finite.
---@param array cudalua.Array
---@param triangle "whole"|"up to diagonal"|"from diagonal"
---@param name? string
function stacks.screen(array, triangle, name)
  local device, real = array.device, stacks.real(array.dtype)
  local lines, length = table.unpack(array.shape, array.ndim - 1)
  local count, parts = array.size // (lines * length), array.dtype.size // real.size
  local lanes = device.kind == "cpu" and 1 or (length * parts + 3) // 4
  local values = core.recast(array:reshape(-1), real, 0, parts, real.size)
  builtin.launch("linalg.cu", "screen<%s>", { real }, device, count * lines * lanes,
    values, count, lines, length, parts, lanes, TRIANGLES[triangle], name and spelt(name) or 0)
end

--- A new list of the addresses of a contiguous stack's rows.
---@param array cudalua.Array
---@return cudalua.Array
function stacks.addresses(array)
  local device, count = array.device, #array
  local list, bytes = core.empty(device, count, named.int64), array.dtype.size
  local raw = core.recast(array, named.uint8, 0, bytes, 1)
  builtin.launch("linalg.cu", "list_addresses<%s>", { named.uint8 }, device, count,
    list, raw, array.nbytes // count, count)
  return list
end

--- Calls `fn` on the same rows of each array, for as many at a time as a batched routine takes.
---@param fn fun(...: cudalua.Array)
---@param ... cudalua.Array the first has the largest rows
function stacks.in_batches(fn, ...)
  local arrays = { ... }
  local count = #arrays[1]
  local most = math.max(math.min(LARGEST_BATCH, matrices.LIMIT // 8 // (arrays[1].size // count)), 1)
  if count <= most then return fn(...) end
  for first = 1, count, most do
    local parts = {}
    for i, array in ipairs(arrays) do
      parts[i] = array:slice(first, math.min(first + most - 1, count))
    end
    fn(table.unpack(parts))
  end
end

--- Checks a function's arguments, and uploads those that are Lua tables.
---@param name string
---@param ... any
---@return cudalua.Array ...
function stacks.arguments(name, ...)
  local list = table.pack(...)
  for i = 1, list.n do
    if type(list[i]) ~= "table" then check.argument(i, name, "array", list[i]) end
  end
  operands.gather(name, list)
  return table.unpack(list)
end

return stacks
