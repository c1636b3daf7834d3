-- Finds the cheapest path down a grid to each column. Blocks overlap by as far as a path can stray.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
#include <limits.h>
constexpr int BLOCK = 256, WALL = INT_MAX / 2;
__global__ void pathfinder(int *totals, const int *costs, int rows, int columns) {
  __shared__ int above[BLOCK];
  int t = threadIdx.x, halo = rows - 1, x = blockIdx.x * (BLOCK - 2 * halo) - halo + t;
  bool is_inside = x >= 0 && x < columns;
  int total = is_inside ? costs[x] : WALL;
  for (int y = 1; y < rows; y++) {
    above[t] = total;
    __syncthreads();
    int left = above[max(t - 1, 0)], right = above[min(t + 1, BLOCK - 1)];
    if (is_inside) total = costs[y * columns + x] + min(min(left, total), right);
    __syncthreads();
  }
  if (is_inside && t >= halo && t < BLOCK - halo) totals[x] = total;
}]]

local BLOCK, WALL = 256, (1 << 30) - 1

local function pathfinder(totals, costs)
  local above = cuda.shared_array(BLOCK, "int32")
  local t, halo = cuda.threadIdx.x, #costs - 1
  local x = (cuda.blockIdx.x - 1) * (BLOCK - 2 * halo) - halo + t
  local is_inside = x >= 1 and x <= #totals
  local total = is_inside and costs[1][x] or WALL
  for y = 2, #costs do
    above[t] = total
    cuda.syncthreads()
    local left, right = above[math.max(t - 1, 1)], above[math.min(t + 1, BLOCK)]
    if is_inside then total = costs[y][x] + math.min(left, total, right) end
    cuda.syncthreads()
  end
  if is_inside and t > halo and t <= BLOCK - halo then totals[x] = total end
end

local function prepare(is_small)
  local rows, columns = 24, is_small and 500 or 5000000
  local costs = common.integers({ rows, columns }, 0, 9)
  return {
    launch = { common.blocks(columns, BLOCK - 2 * (rows - 1)), BLOCK },
    outputs = common.zeros(columns, "int32"),
    c = { costs, rows, columns },
    lua = { costs },
  }
end

return { source = source, lua = pathfinder, prepare = prepare, compare = common.exact }
