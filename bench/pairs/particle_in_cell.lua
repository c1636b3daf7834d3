-- Shares each particle's charge among the four nearest points of a periodic mesh, with atomics.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__global__ void particle_in_cell(float *mesh, const float *xs, const float *ys, const float *charges, int side, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float x = xs[i], y = ys[i], charge = charges[i];
  int left = (int)floorf(x), top = (int)floorf(y), right = (left + 1) % side, bottom = (top + 1) % side;
  float u = x - left, v = y - top;
  atomicAdd(&mesh[top * side + left], charge * (1 - u) * (1 - v));
  atomicAdd(&mesh[top * side + right], charge * u * (1 - v));
  atomicAdd(&mesh[bottom * side + left], charge * (1 - u) * v);
  atomicAdd(&mesh[bottom * side + right], charge * u * v);
}]]

local function particle_in_cell(mesh, xs, ys, charges)
  local i = cuda.grid(1)
  if i > #charges then return end
  local x, y, charge = xs[i], ys[i], charges[i]
  local left, top = math.floor(x) + 1, math.floor(y) + 1
  local right, bottom = left % #mesh + 1, top % #mesh + 1
  local u, v = x - (left - 1), y - (top - 1)
  cuda.atomic.add(mesh, { top, left }, charge * (1 - u) * (1 - v))
  cuda.atomic.add(mesh, { top, right }, charge * u * (1 - v))
  cuda.atomic.add(mesh, { bottom, left }, charge * (1 - u) * v)
  cuda.atomic.add(mesh, { bottom, right }, charge * u * v)
end

local function prepare(is_small)
  -- With a power of two for the side, no position is rounded up to it.
  local side, n = is_small and 16 or 1024, is_small and 1000 or 16000000
  local xs, ys, charges = common.floats(n, 0, side), common.floats(n, 0, side), common.floats(n)
  return {
    launch = common.line(n),
    outputs = common.zeros({ side, side }, "float32"),
    c = { xs, ys, charges, side, n },
    lua = { xs, ys, charges },
  }
end

return {
  source = source,
  lua = particle_in_cell,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 2e-5, absolute = 1e-5 },
}
