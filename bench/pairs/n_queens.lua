-- Counts the ways to finish each opening of the N-queens puzzle, by backtracking over bit masks with a stack.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
constexpr int DEEPEST = 16;
__global__ void n_queens(int *counts, const unsigned *openings, int size, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned columns[DEEPEST], left[DEEPEST], right[DEEPEST], untried[DEEPEST], all = (1u << size) - 1;
  columns[0] = openings[i], left[0] = openings[n + i], right[0] = openings[2 * n + i];
  untried[0] = all & ~(columns[0] | left[0] | right[0]);
  int depth = 0, count = 0;
  while (depth >= 0) {
    unsigned choices = untried[depth];
    if (choices == 0) {
      depth--;
      continue;
    }
    unsigned queen = choices & -choices, c = columns[depth] | queen;
    untried[depth] = choices ^ queen;
    if (c == all) {
      count++;
    } else {
      unsigned l = (left[depth] | queen) << 1, r = (right[depth] | queen) >> 1;
      depth++;
      columns[depth] = c, left[depth] = l, right[depth] = r, untried[depth] = all & ~(c | l | r);
    }
  }
  counts[i] = count;
}]]

local DEEPEST = 16

local function n_queens(counts, openings, size)
  local i = cuda.grid(1)
  if i > #counts then return end
  local columns, untried = cuda.local_array(DEEPEST, "uint32"), cuda.local_array(DEEPEST, "uint32")
  local left, right = cuda.local_array(DEEPEST, "uint32"), cuda.local_array(DEEPEST, "uint32")
  local all = (1 << size) - 1
  columns[1], left[1], right[1] = openings[1][i], openings[2][i], openings[3][i]
  untried[1] = all & ~(columns[1] | left[1] | right[1])
  local depth, count = 1, 0
  while depth >= 1 do
    local choices = untried[depth]
    if choices == 0 then
      depth = depth - 1
    else
      local queen = choices & -choices
      local c = columns[depth] | queen
      untried[depth] = choices ~ queen
      if c == all then
        count = count + 1
      else
        local l, r = (left[depth] | queen) << 1, (right[depth] | queen) >> 1
        depth = depth + 1
        columns[depth], left[depth], right[depth], untried[depth] = c, l, r, all & ~(c | l | r)
      end
    end
  end
  counts[i] = count
end

-- The columns and the two kinds of diagonal that are attacked, for each way to fill the first rows.
local function list_openings(size, rows)
  local columns, left, right = {}, {}, {}
  local function place(row, c, l, r)
    if row > rows then
      local i = #columns + 1
      columns[i], left[i], right[i] = c, l, r
      return
    end
    for column = 0, size - 1 do
      local queen = 1 << column
      if (c | l | r) & queen == 0 then place(row + 1, c | queen, (l | queen) << 1, (r | queen) >> 1) end
    end
  end
  place(1, 0, 0, 0)
  return cuda.to_device({ columns, left, right }, "uint32")
end

local function prepare(is_small)
  local size, rows = is_small and 9 or 15, is_small and 3 or 6
  local openings = list_openings(size, rows)
  local n = openings.shape[2]
  return {
    launch = common.line(n, 128),
    outputs = common.zeros(n, "int32"),
    c = { openings, size, n },
    lua = { openings, size },
  }
end

return { source = source, lua = n_queens, prepare = prepare, compare = common.exact }
