--- Runs the kernels that gather along any axis, and that scatter rows.

local core = require "cudalua.core"
local builtin = require "cudalua.toolchain.builtin"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local operands = require "cudalua.ops.operands"

local named = dtypes.named

--- What bytes are moved as, widest first.
local WORDS = { named.complex128, named.uint64, named.uint32, named.uint16, named.uint8 }
--- On the CPU: the elements that are worth a block, the widest rows that get a kernel of their own, and the fewest
--- bytes of each row that a block scatters.
local CPU_SHARE, CPU_NARROW, CPU_STRIP = 1 << 15, 4, 512
--- On a GPU, offsets below this are worked out in 32 bits.
local SHORT_REACH = 1 << 30

local gather = {}

--- Two arrays of one dtype, with the bytes of their last axis as the widest words that suit both. Few kernels then
--- serve every dtype.
---@param a cudalua.Array
---@param b cudalua.Array
---@param size? integer the only one that the words may have
---@return cudalua.Array
---@return cudalua.Array
local function as_words(a, b, size)
  for _, word in ipairs(WORDS) do
    local first = word.size == (size or word.size) and core.reinterpret(a, word)
    local second = first and core.reinterpret(b, word)
    if first and second then return first, second end
  end
  return a, b
end

--- The integers that hold twice any count or offset of these arrays' elements.
---@param ... cudalua.Array
---@return cudalua.DType
local function offset_dtype(...)
  for _, array in ipairs { ... } do
    local strides, span = array.strides, 0
    for axis, extent in ipairs(array.shape) do
      span = span + (extent - 1) * math.abs(strides[axis])
    end
    if math.max(span, array.size) >= SHORT_REACH then return named.int64 end
  end
  return named.int32
end

--- Launches one of a GPU's kernels, whose threads each move several elements.
---@param kernel string
---@param turns integer how many, if they are no wider than a word
---@param types cudalua.DType[]
---@param count integer of elements
---@param written cudalua.Array
---@param ... any
local function launch(kernel, turns, types, count, written, ...)
  turns = types[1].size > 16 and 1 or types[1].size > 4 and 4 or turns
  local name = string.format("%s<%%s, %%s, %%s, %d>", kernel, turns)
  builtin.launch("gather.cu", name, types, written.device, (count + turns - 1) // turns, written, ...)
end

--- How a kind of device runs the kernels. No array is empty.
---@class cudalua.GatherMethod
---@field gather fun(out: cudalua.Array, from: cudalua.Array, indices: cudalua.Array, axis: integer)
---@field scatter fun(to: cudalua.Array, from: cudalua.Array, indices: cudalua.Array, are_distinct: boolean)

---@type table<string, cudalua.GatherMethod>
gather.methods = {
  cuda = {
    gather = function(out, from, indices, axis)
      launch("gather", 8, { out.dtype, indices.dtype, offset_dtype(from, indices) }, out.size, out, from, indices, axis)
    end,
    scatter = function(to, from, indices, are_distinct)
      local offset = offset_dtype(to, from, indices)
      local is_one_store = to.shape[2] == 1 and not dtypes.facts[to.dtype].fields
      local may_mix = not (are_distinct or is_one_store or from.strides[1] == 0)
      local owners <close> = may_mix and core.empty(to.device, #to, offset) or nil
      if owners then
        local types = { indices.dtype, offset }
        builtin.launch("gather.cu", "claim_rows<%s, %s>", types, to.device, #indices, owners, indices)
      end
      launch("scatter", 4, { to.dtype, indices.dtype, offset }, from.size, to, from, indices, owners or core.null)
    end,
  },
  cpu = {
    gather = function(out, from, indices, axis)
      local types, blocks = { out.dtype, indices.dtype }, (out.size + CPU_SHARE - 1) // CPU_SHARE
      local width = indices.shape[3]
      local is_narrow = width <= CPU_NARROW and blocks > 1
      local name = is_narrow and "gather_narrow_in_loop<%s, %s, " .. width .. ">" or "gather_in_loop<%s, %s>"
      builtin.loop("cpu/gather.cu", name, types, out.device, blocks, out, from, indices, axis)
    end,
    scatter = function(to, from, indices, are_distinct)
      local width, size, blocks = to.shape[2], to.dtype.size, (from.size + CPU_SHARE - 1) // CPU_SHARE
      local is_one_store = size <= 8 and not dtypes.facts[to.dtype].fields
      if width > 1 then blocks = math.min(blocks, math.max(width * size // CPU_STRIP, 1)) end
      if width == 1 and not (is_one_store or are_distinct) then blocks = 1 end
      local types = { to.dtype, indices.dtype }
      builtin.loop("cpu/gather.cu", "scatter_in_loop<%s, %s>", types, to.device, blocks, to, from, indices)
    end,
  },
}

--- For when there is nothing to move, but an index may still be at fault.
---@param indices cudalua.Array
---@param extent integer
local function check_places(indices, extent)
  if indices.size == 0 then return end
  local list <close> = operands.reshaped(indices, -1)
  builtin.launch("gather.cu", "check_places<%s>", { list.dtype }, list.device, #list, list, extent)
end

--- Fills a new array from the places that the indices name along the middle axis. All three have the shape
--- {outer, extent, inner}, with their own extents; the indices may also have 1 for either of the others.
---@param out cudalua.Array
---@param from cudalua.Array
---@param indices cudalua.Array
function gather.along(out, from, indices)
  if out.size == 0 or from.size == 0 then return check_places(indices, from.shape[2]) end
  local to, source = as_words(out, from, indices.shape[3] > 1 and out.dtype.size or nil)
  local spread, method = core.broadcast(indices, to.shape), gather.methods[out.device.kind] ---@cast spread -nil
  if to.shape[3] > 1 then return method.gather(to, source, spread, 1) end
  -- The kernels run along the last axis, so that must not be the one of extent 1.
  method.gather(to, source:transpose(3, 1, 2), spread:transpose(3, 1, 2), 2)
end

--- Copies each row of a matrix to the row of another that its index names. Of repeated indices, one wins.
---@param to cudalua.Array
---@param from cudalua.Array
---@param indices cudalua.Array a vector
---@param are_distinct boolean they are known not to repeat
function gather.scatter(to, from, indices, are_distinct)
  if to.size == 0 or from.size == 0 then return check_places(indices, #to) end
  local apart <close> = core.overlaps(to, indices) and copy.copy(indices) or nil
  local target, source = as_words(to, from)
  gather.methods[to.device.kind].scatter(target, source, apart or indices, are_distinct)
end

return gather
