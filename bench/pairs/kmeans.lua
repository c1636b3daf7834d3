-- The assignment step of k-means: labels each point with its nearest centre, counted from 1.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
#include <math.h>
__global__ void kmeans(int *labels, const float *features, const float *centres, int n, int k, int dimensions) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int nearest = 0;
  float least = INFINITY;
  for (int centre = 0; centre < k; centre++) {
    float distance = 0;
    for (int d = 0; d < dimensions; d++) {
      float gap = features[d * n + i] - centres[centre * dimensions + d];
      distance += gap * gap;
    }
    if (distance < least) least = distance, nearest = centre;
  }
  labels[i] = nearest + 1;
}]]

local function kmeans(labels, features, centres)
  local i = cuda.grid(1)
  if i > #labels then return end
  local nearest, least = 1, math.huge
  for centre = 1, #centres do
    local distance = 0.0
    for d = 1, #features do
      distance = distance + (features[d][i] - centres[centre][d]) ^ 2
    end
    if distance < least then nearest, least = centre, distance end
  end
  labels[i] = nearest
end

-- Whole values make every distance exact, so that rounding cannot break a tie.
local function whole_floats(shape) return common.integers(shape, 0, 255):astype "float32" end

local function prepare(is_small)
  local n, k, dimensions = is_small and 500 or 2000000, 64, 16
  local features, centres = whole_floats { dimensions, n }, whole_floats { k, dimensions }
  return {
    launch = common.line(n),
    outputs = common.zeros(n, "int32"),
    c = { features, centres, n, k, dimensions },
    lua = { features, centres },
  }
end

return { source = source, lua = kmeans, options = { float = "float32" }, prepare = prepare, compare = common.exact }
