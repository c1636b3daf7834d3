-- Counts samples into bins with atomics: first in each block's shared memory, then in the result.
-- Usage: scripts/run examples/histogram.lua

local cuda = require "cudalua"

local BINS, COUNT = 16, 100000

local histogram = cuda.jit(function(samples, low, high, counts)
  local partial = cuda.shared_array(BINS, "int32")
  for bin = cuda.threadIdx.x, BINS, cuda.blockDim.x do
    partial[bin] = 0
  end
  cuda.syncthreads()

  for i = cuda.grid(1), #samples, cuda.gridsize(1) do
    local bin = math.floor((samples[i] - low) / (high - low) * BINS) + 1
    cuda.atomic.add(partial, cuda.math.clamp(bin, 1, BINS), 1)
  end
  cuda.syncthreads()

  for bin = cuda.threadIdx.x, BINS, cuda.blockDim.x do
    cuda.atomic.add(counts, bin, partial[bin])
  end
end)

-- A sine wave spends most of its time near its peaks.
local wave = {}
for i = 1, COUNT do
  wave[i] = math.sin(i)
end

local counts = cuda.zeros(BINS, "int32")
histogram[{ 32, 128 }](cuda.to_device(wave), -1.0, 1.0, counts)
for bin, count in ipairs(counts:to_table()) do
  print(("%6.3f %6d %s"):format(2 * (bin - 1) / BINS - 1, count, ("#"):rep(count // 400)))
end
