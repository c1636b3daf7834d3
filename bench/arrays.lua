-- Whole-array operations on 2^28 random float32 values, beside the peers and the memory's limits.

local measure, work = require "measure", require "work"
measure.need_gpu "arrays"

local peers, cases, times = measure.peers "arrays", work(16384), {}
for _, case in ipairs(cases) do
  times[case[1]] = measure.case(case, 7, 10)
end

-- A copy moves each byte twice, and the formula has four arrays.
local limits = { ["a copy"] = times.copy, ["one read"] = times.copy / 2, ["its bytes"] = times.copy * 2 }
peers.reduce = { PyTorch = peers.sum.PyTorch, Numba = peers.reduce.Numba }
for _, row in ipairs {
  { "a + b", "PyTorch", 1.02 },
  { "fused formula", "its bytes", 1.03 },
  { "sum", "PyTorch", 1.03 },
  { "sum along rows", "PyTorch", 1.03 },
  { "sum along columns", "PyTorch", 1.03 },
  { "reduce", "PyTorch", 1.03 },
  { "transposed copy", "a copy", 1.25 },
  { "bincount", "one read", 1.5 },
  { "cumsum", "PyTorch", 1.0 },
  { "uniform draws", "PyTorch", 1.0 },
  { "sorted", "CuPy", 1.5 },
} do
  local name, baseline, target = table.unpack(row)
  measure.row(name, times[name], baseline, limits[baseline] or peers[name][baseline], target, peers[name])
end
