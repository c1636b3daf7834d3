-- Counts bytes with atomics in each block's shared memory, then adds the blocks' counts together.

local cuda, common = require "cudalua", require "pairs.common"

local source = [=[
__global__ void histogram(unsigned *counts, const unsigned char *bytes, int n) {
  __shared__ unsigned bins[256];
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) bins[bin] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&bins[bytes[i]], 1u);
  __syncthreads();
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) atomicAdd(&counts[bin], bins[bin]);
}]=]

local function histogram(counts, bytes)
  local bins = cuda.shared_array(256, "uint32")
  for bin = cuda.threadIdx.x, 256, cuda.blockDim.x do
    bins[bin] = 0
  end
  cuda.syncthreads()
  for i = cuda.grid(1), #bytes, cuda.gridsize(1) do
    cuda.atomic.add(bins, bytes[i] + 1, 1)
  end
  cuda.syncthreads()
  for bin = cuda.threadIdx.x, 256, cuda.blockDim.x do
    cuda.atomic.add(counts, bin, bins[bin])
  end
end

local function prepare(is_small)
  local n = is_small and 5000 or 1 << 28
  local bytes = cuda.random.integers(0, 255, n, "uint8")
  return {
    launch = { is_small and 3 or 4096, 256 },
    outputs = common.zeros(256, "uint32"),
    c = { bytes, n },
    lua = { bytes },
  }
end

return { source = source, lua = histogram, prepare = prepare, compare = common.exact }
