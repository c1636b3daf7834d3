--- Chooses a device's solver.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local needs = require "cudalua.libraries.needs"

--- The steps that a device's library takes. Each works in place on stacks that are not empty, of one working dtype, and
--- laid out as {count, columns, rows}. Those that can fail return a code for each matrix.
---@class cudalua.Solver
---@field needs cudalua.Needed
---@field drops_nans? boolean `lu` may give finite factors for a matrix with a NaN
---@field lu fun(a: cudalua.Array, pivots: cudalua.Array): cudalua.Array
---@field substitute fun(a: cudalua.Array, pivots: cudalua.Array, b: cudalua.Array) solves, after `lu`
---@field cholesky fun(a: cudalua.Array): cudalua.Array from the upper triangle, into it; the other holds zeros
---@field reflect fun(a: cudalua.Array, scales: cudalua.Array) leaves R, and Q as reflections
---@field expand fun(a: cudalua.Array, scales: cudalua.Array) makes Q of those, with a column for each
---@field reflects_at_once? fun(stack: cudalua.Stack): boolean is the next one worth using? It has no `expand`
---@field reflect_at_once? fun(a: cudalua.Array, scales: cudalua.Array)
---@field eigh fun(a: cudalua.Array, values: cudalua.Array): cudalua.Array from the lower triangle; leaves the vectors
---@field svd fun(a: cudalua.Array, u: cudalua.Array, s: cudalua.Array, vh: cudalua.Array): cudalua.Array none is wide

local MODULES = { cpu = "cudalua.linalg.cpu", cuda = "cudalua.linalg.gpu" }

local solvers = {}

---@param name string the function's
---@param device cudalua.Device
---@return cudalua.Solver
function solvers.of(name, device)
  local solver = require(MODULES[device.kind])
  needs.check(solver.needs, name, device)
  return solver
end

--- For a function that iterates. It is refused on the CPU too, so that a program that runs there runs on a GPU.
---@param name string
function solvers.refuse_graphs(name)
  if not core.is_recording() then return end
  check.fail("cannot use '%s' inside cuda.graph: on a GPU it waits as it iterates\n  call it outside the graph", name)
end

return solvers
