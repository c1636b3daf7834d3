---@meta cudalua.mpi
--- The interface of cudalua.mpi, for the Lua language server.

--- Arrays between processes, from `local mpi = require "cudalua.mpi"`. Start them with `mpirun`.
---@class cudalua.mpi
---@field rank integer # This process, from 0.
---@field size integer # The number of processes.
---@field transport "nccl"|"mpi" # What carries the arrays on a GPU.
---@field barrier fun() # Waits for every rank. For a kernel's threads, see `cuda.syncthreads`.
---@field send fun(a: cudalua.Array, to: integer) # Sends an array to a rank.
---@field recv fun(a: cudalua.Array, from: integer): cudalua.Array # Fills an array from a rank.
--- Sends one array and fills another, at once. A rank that is nil leaves its half out.
---@field sendrecv fun(a: cudalua.Array, to: integer?, b: cudalua.Array, from: integer?): cudalua.Array
---@field broadcast fun(a: cudalua.Array, root: integer): cudalua.Array # Copies the root's array to every rank's.
--- Combines the ranks' arrays in place, or their numbers.
---@field allreduce fun(a: cudalua.Array|number, operation?: "sum"|"prod"|"min"|"max"): any
---@field allgather fun(a: cudalua.Array): cudalua.Array # Every rank's array, along a new first axis.
local mpi = {}

return mpi
