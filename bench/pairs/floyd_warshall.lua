-- One step of all-pairs shortest paths: tries each route by way of one node, and notes it, from 1, where it is shorter.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__global__ void floyd_warshall(int *out, int *via, const int *distances, int k, int n) {
  int to = blockIdx.x * blockDim.x + threadIdx.x, from = blockIdx.y * blockDim.y + threadIdx.y;
  if (from >= n || to >= n) return;
  int direct = distances[from * n + to], detour = distances[from * n + k] + distances[k * n + to];
  out[from * n + to] = min(direct, detour);
  if (detour < direct) via[from * n + to] = k + 1;
}]]

local function floyd_warshall(out, via, distances, k)
  local to, from = cuda.grid(2)
  if from > #distances or to > #distances then return end
  local direct, detour = distances[from][to], distances[from][k] + distances[k][to]
  out[from][to] = math.min(direct, detour)
  if detour < direct then via[from][to] = k end
end

local function prepare(is_small)
  local n = is_small and 50 or 9600
  local distances, k = common.integers({ n, n }, 1, 1000), n // 3
  return {
    launch = common.plane(n, n),
    outputs = common.zeros(distances.shape, "int32", 2),
    c = { distances, k - 1, n },
    lua = { distances, k },
  }
end

return { source = source, lua = floyd_warshall, prepare = prepare, compare = common.exact }
