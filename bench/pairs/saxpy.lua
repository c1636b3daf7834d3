-- Scales and shifts a vector.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__global__ void saxpy(float *y, const float *x, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + 1;
}]]

local function saxpy(y, x, a, n)
  local i = cuda.grid(1)
  if i <= n then y[i] = a * x[i] + 1 end
end

local function prepare(is_small)
  local n = is_small and 1000 or 1 << 28
  local inputs = { common.floats(n), 2.0, n }
  return { launch = common.line(n), outputs = common.zeros(n, "float32"), c = inputs, lua = inputs }
end

return {
  source = source,
  lua = saxpy,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 1e-6 },
  has_peer = true,
}
