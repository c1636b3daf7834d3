-- The forward pass of a network with 16 hidden units. A block weighs 16 inputs, and leaves a partial sum for each unit.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
constexpr int SIDE = 16;
__global__ void backprop(float *partial, const float *inputs, const float *weights) {
  __shared__ float nodes[SIDE], products[SIDE][SIDE];
  int unit = threadIdx.x, row = threadIdx.y, input = blockIdx.x * SIDE + row;
  if (unit == 0) nodes[row] = inputs[input];
  __syncthreads();
  products[row][unit] = weights[input * SIDE + unit] * nodes[row];
  __syncthreads();
  for (int half = SIDE / 2; half > 0; half /= 2) {
    if (row < half) products[row][unit] += products[row + half][unit];
    __syncthreads();
  }
  if (row == 0) partial[blockIdx.x * SIDE + unit] = products[0][unit];
}]]

local SIDE = 16

local function backprop(partial, inputs, weights)
  local nodes, products = cuda.shared_array(SIDE, "float32"), cuda.shared_array({ SIDE, SIDE }, "float32")
  local unit, row, block = cuda.threadIdx.x, cuda.threadIdx.y, cuda.blockIdx.x
  local input = (block - 1) * SIDE + row
  if unit == 1 then nodes[row] = inputs[input] end
  cuda.syncthreads()
  products[row][unit] = weights[input][unit] * nodes[row]
  cuda.syncthreads()
  local half = SIDE // 2
  while half > 0 do
    if row <= half then products[row][unit] = products[row][unit] + products[row + half][unit] end
    cuda.syncthreads()
    half = half // 2
  end
  if row == 1 then partial[block][unit] = products[1][unit] end
end

local function prepare(is_small)
  local blocks = is_small and 6 or 400000
  local inputs, weights = common.floats(blocks * SIDE), common.floats({ blocks * SIDE, SIDE }, -1, 1)
  return {
    launch = { blocks, { SIDE, SIDE } },
    outputs = common.zeros({ blocks, SIDE }, "float32"),
    c = { inputs, weights },
    lua = { inputs, weights },
  }
end

return {
  source = source,
  lua = backprop,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 1e-5, absolute = 1e-5 },
}
