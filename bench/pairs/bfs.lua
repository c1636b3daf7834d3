-- One level of a breadth-first search: marks the frontier's unvisited neighbours, which have level 0.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__global__ void bfs(int *reached, const int *starts, const int *edges, const int *levels, int level, int n) {
  int node = blockIdx.x * blockDim.x + threadIdx.x;
  if (node >= n || levels[node] != level) return;
  for (int k = starts[node], end = starts[node + 1]; k < end; k++) {
    int neighbour = edges[k];
    if (levels[neighbour] == 0) reached[neighbour] = level + 1;
  }
}]]

local function bfs(reached, starts, edges, levels, level)
  local node = cuda.grid(1)
  if node > #levels or levels[node] ~= level then return end
  for k = starts[node], starts[node + 1] - 1 do
    local neighbour = edges[k]
    if levels[neighbour] == 0 then reached[neighbour] = level + 1 end
  end
end

local function prepare(is_small)
  local n = is_small and 1000 or 6000000
  local starts, edges = common.sparse(n)
  local levels = common.integers(n, 0, 3)
  return {
    launch = common.line(n),
    outputs = common.zeros(n, "int32"),
    c = { starts, edges, levels, 3, n },
    lua = { starts + 1, edges + 1, levels, 3 },
  }
end

return { source = source, lua = bfs, prepare = prepare, compare = common.exact }
