-- Counts the sorted keys that lie below each query, by bisection.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__global__ void binary_search(int *ranks, const int *keys, const int *queries, int count, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int query = queries[i], low = 0, high = count - 1;
  while (low <= high) {
    int middle = (low + high) / 2;
    if (keys[middle] < query) low = middle + 1;
    else high = middle - 1;
  }
  ranks[i] = low;
}]]

local function binary_search(ranks, keys, queries)
  local i = cuda.grid(1)
  if i > #queries then return end
  local query, low, high = queries[i], 1, #keys
  while low <= high do
    local middle = (low + high) // 2
    if keys[middle] < query then
      low = middle + 1
    else
      high = middle - 1
    end
  end
  ranks[i] = low - 1
end

local function prepare(is_small)
  local count, n = is_small and 300 or 4000000, is_small and 1000 or 1 << 23
  local keys, queries = common.rising(count), common.integers(n, 0, 16 * count)
  return {
    launch = common.line(n),
    outputs = common.zeros(n, "int32"),
    c = { keys, queries, count, n },
    lua = { keys, queries },
  }
end

return { source = source, lua = binary_search, prepare = prepare, compare = common.exact }
