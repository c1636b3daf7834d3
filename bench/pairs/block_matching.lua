-- Estimates motion in video. A block takes 16 x 16 pixels, and each thread sums the absolute differences for one shift.
-- The result holds the least sum, above eight bits that tell its shift.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
constexpr int SIDE = 16, REACH = 8, WINDOW = SIDE + 2 * REACH;
__global__ void block_matching(int *matches, const unsigned char *frame, const unsigned char *previous, int height,
                               int width) {
  __shared__ unsigned char patch[SIDE][SIDE], window[WINDOW][WINDOW];
  __shared__ int best;
  int tx = threadIdx.x, ty = threadIdx.y, left = blockIdx.x * SIDE, top = blockIdx.y * SIDE;
  patch[ty][tx] = frame[(top + ty) * width + left + tx];
  for (int y = ty; y < WINDOW; y += SIDE) {
    int row = min(max(top + y - REACH, 0), height - 1);
    for (int x = tx; x < WINDOW; x += SIDE)
      window[y][x] = previous[row * width + min(max(left + x - REACH, 0), width - 1)];
  }
  if (tx == 0 && ty == 0) best = 0x7fffffff;
  __syncthreads();
  int sum = 0;
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE; x++) sum += abs(patch[y][x] - window[y + ty][x + tx]);
  atomicMin(&best, sum << 8 | (ty * SIDE + tx));
  __syncthreads();
  if (tx == 0 && ty == 0) matches[blockIdx.y * gridDim.x + blockIdx.x] = best;
}]]

local SIDE, REACH = 16, 8
local WINDOW = SIDE + 2 * REACH

local function block_matching(matches, frame, previous)
  local patch, window = cuda.shared_array({ SIDE, SIDE }, "uint8"), cuda.shared_array({ WINDOW, WINDOW }, "uint8")
  local best = cuda.shared_array(1, "int32")
  local height, width = previous.shape[1], previous.shape[2]
  local tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
  local left, top = (cuda.blockIdx.x - 1) * SIDE, (cuda.blockIdx.y - 1) * SIDE
  patch[ty][tx] = frame[top + ty][left + tx]
  for y = ty, WINDOW, SIDE do
    local row = previous[cuda.math.clamp(top + y - REACH, 1, height)]
    for x = tx, WINDOW, SIDE do
      window[y][x] = row[cuda.math.clamp(left + x - REACH, 1, width)]
    end
  end
  if tx == 1 and ty == 1 then best[1] = 0x7fffffff end
  cuda.syncthreads()
  local sum, dx, dy = 0, tx - 1, ty - 1
  for y = 1, SIDE do
    for x = 1, SIDE do
      sum = sum + math.abs(patch[y][x] - window[y + dy][x + dx])
    end
  end
  cuda.atomic.min(best, 1, sum << 8 | (dy * SIDE + dx))
  cuda.syncthreads()
  if tx == 1 and ty == 1 then matches[cuda.blockIdx.y][cuda.blockIdx.x] = best[1] end
end

local function prepare(is_small)
  local rows, columns = is_small and 3 or 135, is_small and 4 or 240
  local height, width = rows * SIDE, columns * SIDE
  local function picture() return cuda.random.integers(0, 255, { height, width }, "uint8") end
  local frame, previous = picture(), picture()
  return {
    launch = { { columns, rows }, { SIDE, SIDE } },
    outputs = common.zeros({ rows, columns }, "int32"),
    c = { frame, previous, height, width },
    lua = { frame, previous },
  }
end

return { source = source, lua = block_matching, prepare = prepare, compare = common.exact }
