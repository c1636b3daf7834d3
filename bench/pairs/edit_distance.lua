-- Finds the edit distance from one pattern to each read of DNA, a row of the table at a time. A read is a column.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
constexpr int WIDTH = 32;
__global__ void edit_distance(int *distances, const int *pattern, const int *reads, int length, int n) {
  int id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id >= n) return;
  int row[WIDTH + 1];
#pragma unroll
  for (int j = 0; j <= WIDTH; j++) row[j] = j;
  for (int i = 0; i < length; i++) {
    int base = reads[i * n + id], diagonal = row[0];
    row[0] = i + 1;
#pragma unroll
    for (int j = 0; j < WIDTH; j++) {
      int above = row[j + 1];
      row[j + 1] = min(min(above + 1, row[j] + 1), diagonal + (base != pattern[j]));
      diagonal = above;
    }
  }
  distances[id] = row[WIDTH];
}]]

local WIDTH = 32

local function edit_distance(distances, pattern, reads)
  local id = cuda.grid(1)
  if id > #distances then return end
  local row = cuda.local_array(WIDTH + 1, "int32")
  for j = 0, WIDTH do
    row[j + 1] = j
  end
  for i = 1, #reads do
    local base, diagonal = reads[i][id], row[1]
    row[1] = i
    for j = 1, WIDTH do
      local above = row[j + 1]
      row[j + 1] = math.min(above + 1, row[j] + 1, diagonal + (base == pattern[j] and 0 or 1))
      diagonal = above
    end
  end
  distances[id] = row[WIDTH + 1]
end

local function prepare(is_small)
  local length, n = 40, is_small and 300 or 2000000
  local pattern, reads = common.integers(WIDTH, 0, 3), common.integers({ length, n }, 0, 3)
  return {
    launch = common.line(n),
    outputs = common.zeros(n, "int32"),
    c = { pattern, reads, length, n },
    lua = { pattern, reads },
  }
end

return { source = source, lua = edit_distance, prepare = prepare, compare = common.exact }
