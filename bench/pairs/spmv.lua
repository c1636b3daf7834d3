-- Multiplies a vector by a sparse matrix in compressed rows, with one row for each thread.

local cuda, common = require "cudalua", require "pairs.common"

local source = [=[
__global__ void spmv(float *y, const int *starts, const int *columns, const float *values, const float *x, int n) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n) return;
  float sum = 0;
  for (int k = starts[row], end = starts[row + 1]; k < end; k++) sum += values[k] * x[columns[k]];
  y[row] = sum;
}]=]

local function spmv(y, starts, columns, values, x)
  local row = cuda.grid(1)
  if row > #y then return end
  local sum = 0.0
  for k = starts[row], starts[row + 1] - 1 do
    sum = sum + values[k] * x[columns[k]]
  end
  y[row] = sum
end

local function prepare(is_small)
  local n = is_small and 1000 or 1 << 21
  local starts, columns = common.sparse(n)
  local values, x = common.floats(#columns), common.floats(n)
  return {
    launch = common.line(n),
    outputs = common.zeros(n, "float32"),
    c = { starts, columns, values, x, n },
    lua = { starts + 1, columns + 1, values, x },
  }
end

return {
  source = source,
  lua = spmv,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 1e-5 },
}
