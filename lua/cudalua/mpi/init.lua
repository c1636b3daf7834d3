--- The public table of `cudalua.mpi`. src/mpi/module.c calls this with its functions.

local core = require "cudalua.core"
local public_names = require "cudalua.base.public_names"
local world = require "cudalua.mpi.world"

---@param native table<string, function>
---@return table
return function(native)
  world.join(native)
  world.choose_transport()
  ---@type table<string, any>
  local mpi = { rank = world.rank, size = world.size, transport = world.gpu and "nccl" or "mpi" }
  for name in string.gmatch("barrier send recv sendrecv broadcast allreduce allgather", "%S+") do
    mpi[name] = core.export("cudalua.mpi.calls", name)
  end
  public_names.namespaces.mpi = mpi
  local text = string.format("cudalua.mpi: rank %d of %d, through %s", mpi.rank, mpi.size, string.upper(mpi.transport))
  return setmetatable(mpi, { __tostring = function() return text end })
end
