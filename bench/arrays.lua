-- Whole-array operations on 2^28 random float32 values, beside the peers and the memory's limits.

local measure, work = require "measure", require "work"
measure.need_gpu "arrays"

local peers, cases, times = measure.peers "arrays", work(16384), {}
for _, case in ipairs(cases) do
  times[case[1]] = measure.case(case, 7, 10)
end

-- cuda.reduce is timed on a sum, for which the other peers have no more general form.
peers.reduce = { PyTorch = peers.sum.PyTorch, CuPy = peers.sum.CuPy, Numba = peers.reduce.Numba }
-- A copy moves each byte twice, and the formula has four arrays.
local limits = {
  ["fused formula"] = { "its bytes", times.copy * 2 },
  ["transposed copy"] = { "a copy", times.copy },
  bincount = { "one read", times.copy / 2 },
}
for _, case in ipairs(cases) do
  local name, limit = case[1], limits[case[1]]
  if limit then
    measure.row(name, times[name], limit[1], limit[2], peers[name])
  elseif name ~= "copy" then
    measure.row_beside_peers(name, times[name], peers[name])
  end
end
