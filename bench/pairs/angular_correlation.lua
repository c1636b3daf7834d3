-- Counts the pairs of galaxies from two catalogues by the angle between them. A block takes a tile of each catalogue.

local cuda, common = require "cudalua", require "pairs.common"

local source = [=[
constexpr int TILE = 256, BINS = 30;
__global__ void angular_correlation(unsigned *counts, const float *first, const float *second, const float *cosines,
                                    int n) {
  __shared__ float tile[TILE][3], edges[BINS];
  __shared__ unsigned tally[BINS];
  int t = threadIdx.x, i = blockIdx.x * TILE + t, start = blockIdx.y * TILE, length = min(TILE, n - start);
  if (t < BINS) edges[t] = cosines[t], tally[t] = 0;
  if (t < length)
    for (int axis = 0; axis < 3; axis++) tile[t][axis] = second[3 * (start + t) + axis];
  __syncthreads();
  if (i < n) {
    float x = first[3 * i], y = first[3 * i + 1], z = first[3 * i + 2];
    for (int j = 0; j < length; j++) {
      float cosine = x * tile[j][0] + y * tile[j][1] + z * tile[j][2];
      int low = 0, high = BINS - 1;
      while (low < high) {
        int middle = (low + high) / 2;
        if (cosine >= edges[middle]) high = middle;
        else low = middle + 1;
      }
      atomicAdd(&tally[low], 1u);
    }
  }
  __syncthreads();
  if (t < BINS) atomicAdd(&counts[t], tally[t]);
}]=]

local TILE, BINS = 256, 30

local function angular_correlation(counts, first, second, cosines)
  local tile, edges = cuda.shared_array({ TILE, 3 }, "float32"), cuda.shared_array(BINS, "float32")
  local tally = cuda.shared_array(BINS, "uint32")
  local t, i, start = cuda.threadIdx.x, cuda.grid(1), (cuda.blockIdx.y - 1) * TILE
  local length = math.min(TILE, #second - start)
  if t <= BINS then
    edges[t], tally[t] = cosines[t], 0
  end
  if t <= length then
    for axis = 1, 3 do
      tile[t][axis] = second[start + t][axis]
    end
  end
  cuda.syncthreads()
  if i <= #first then
    local x, y, z = first[i][1], first[i][2], first[i][3]
    for j = 1, length do
      local cosine = x * tile[j][1] + y * tile[j][2] + z * tile[j][3]
      local low, high = 1, BINS
      while low < high do
        local middle = (low + high) // 2
        if cosine >= edges[middle] then
          high = middle
        else
          low = middle + 1
        end
      end
      cuda.atomic.add(tally, low, 1)
    end
  end
  cuda.syncthreads()
  if t <= BINS then cuda.atomic.add(counts, t, tally[t]) end
end

-- Directions in multiples of 1 / 2048, so that every cosine is exact, whether or not its products are fused.
local function catalogue(n)
  local function coarse(x) return math.floor(x * 2048 + 0.5) / 2048 end
  local galaxies = common.floats({ n, 3 }, -1, 1):to_table()
  for i, draws in ipairs(galaxies) do
    local z, longitude = draws[1], math.pi * draws[2]
    local radius = math.sqrt(1 - z * z)
    galaxies[i] = { coarse(radius * math.cos(longitude)), coarse(radius * math.sin(longitude)), coarse(z) }
  end
  return cuda.to_device(galaxies, "float32")
end

local function prepare(is_small)
  local n, edges = is_small and 300 or 18000, {}
  for bin = 1, BINS do
    edges[bin] = math.cos(math.pi * bin / BINS)
  end
  local first, second, cosines = catalogue(n), catalogue(n), cuda.to_device(edges, "float32")
  local tiles = common.blocks(n, TILE)
  return {
    launch = { { tiles, tiles }, TILE },
    outputs = common.zeros(BINS, "uint32"),
    c = { first, second, cosines, n },
    lua = { first, second, cosines },
  }
end

return {
  source = source,
  lua = angular_correlation,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.exact,
}
