--- The two ways in which data moves. Each works on contiguous arrays in its own kind of memory.

local core = require "cudalua.core"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local world = require "cudalua.mpi.world"

local named = dtypes.named

---@class cudalua.Transport
---@field holds fun(array: cudalua.Array): boolean is it in this kind of memory?
---@field room fun(like: cudalua.Array?, shape: cudalua.Shape, dtype: cudalua.DType, role: string): cudalua.Array
---@field ready fun(array: cudalua.Array)
---@field broadcast fun(array: cudalua.Array, root: integer)
---@field allgather fun(all: cudalua.Array) this rank's row is in its place
---@field allreduce fun(array: cudalua.Array, operation: string) its dtype has at least 4 bytes

--- Locking memory takes far longer than copying it, so the largest block for each role is kept.
---@type table<string, cudalua.Array>
local staging = {}

---@type cudalua.Transport
local mpi = {
  holds = function(array) return array.device.kind == "cpu" end,
  room = function(like, shape, dtype, role)
    local count = 1
    for _, extent in ipairs(core.shape(shape)) do
      count = count * extent
    end
    if not like or like.device.kind == "cpu" or count == 0 then return core.empty(core.cpu(), shape, dtype) end
    if not staging[role] or #staging[role] < count * dtype.size then
      staging[role] = core.pinned(core.cpu(), count * dtype.size, named.uint8, like.device)
    end
    return core.recast(staging[role]:slice(1, 1), dtype, 0, count, dtype.size):reshape(shape)
  end,
  ready = core.wait_for,
  broadcast = function(array, root) world.native.broadcast(core.address(array, true), array.nbytes, root) end,
  allgather = function(all) world.native.allgather(core.address(all, true), all.nbytes) end,
  allreduce = function(array, operation)
    world.native.allreduce(core.address(array, true), array.nbytes, array.dtype.name, operation)
  end,
}

---@param operation string
---@param array cudalua.Array
local function reduce(operation, array) core.nccl(world.gpu, operation, array, nil, array) end

---@param all cudalua.Array
local function gather(all) core.nccl(world.gpu, "allgather", all:slice(world.rank + 1, world.rank + 1), nil, all) end

--- NCCL has no complex types, and its minimum and maximum drop a NaN.
---@param array cudalua.Array
---@param operation string
local function allreduce(array, operation)
  local kind, flat = dtypes.facts[array.dtype].kind, array:reshape(array.size)
  if kind == "complex" and operation == "prod" then
    local all <close> = core.empty(world.gpu, { world.size, array.size }, array.dtype)
    copy.assign(all[world.rank + 1], flat)
    gather(all)
    copy.assign(flat, all:prod(1))
  elseif kind == "complex" then
    local part = array.dtype.size == 8 and named.float32 or named.float64
    reduce(operation, core.recast(flat, part, 0, 2, part.size))
  elseif kind == "float" and (operation == "min" or operation == "max") then
    local has_nan <close> = flat:ne(flat):astype(named.int32)
    reduce(operation, flat)
    reduce("max", has_nan)
    copy.assign(flat, require("cudalua.ops.operators").where(has_nan:ne(0), 0 / 0, flat))
  else
    reduce(operation, flat)
  end
end

---@type cudalua.Transport
local nccl = {
  holds = function(array) return array.device == world.gpu end,
  room = function(_, shape, dtype) return core.empty(world.gpu, shape, dtype) end,
  ready = function() end,
  broadcast = function(array, root) core.nccl(world.gpu, "broadcast", array, nil, array, root) end,
  allgather = gather,
  allreduce = allreduce,
}

return { mpi = mpi, nccl = nccl }
