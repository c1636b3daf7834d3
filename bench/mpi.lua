-- An allreduce of 64 MB of host memory, beside the same call from C. bench/run starts it on two ranks.

local cuda, mpi, measure, bare_allreduce =
  require "cudalua", require "cudalua.mpi", require "measure", require "bare_mpi"

local ROUNDS = 15
local a = cuda.ones(16000000, "float32")
local native, ours = measure.medians(ROUNDS, function() bare_allreduce(a.ptr, #a) end, function() mpi.allreduce(a) end)
assert(a[#a] == mpi.size ^ (2 * ROUNDS + 2))
if mpi.rank == 0 then measure.row("allreduce, 64 MB on the host", ours, "MPI from C", native) end
