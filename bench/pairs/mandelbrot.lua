-- Counts the steps to escape from the Mandelbrot set, in doubles. At its edge, one rounding can change a count.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__global__ void mandelbrot(float *out, double pixel, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, i = 0;
  double re = 0, im = 0, cx = x * pixel - 2, cy = y * pixel - 1.5;
  for (; i < 256 && re * re + im * im < 4; i++) {
    double next = re * re - im * im + cx;
    im = 2 * re * im + cy, re = next;
  }
  out[y * n + x] = i;
}]]

local function mandelbrot(out, pixel)
  local x, y = cuda.grid(2)
  local re, im, cx, cy, i = 0.0, 0.0, (x - 1) * pixel - 2, (y - 1) * pixel - 1.5, 0
  while i < 256 and re * re + im * im < 4 do
    re, im, i = re * re - im * im + cx, 2 * re * im + cy, i + 1
  end
  out[y][x] = i
end

local function prepare(is_small)
  local n = is_small and 64 or 4096
  return { launch = common.plane(n, n), outputs = common.zeros({ n, n }, "float32"), c = { 3 / n, n }, lua = { 3 / n } }
end

return {
  source = source,
  lua = mandelbrot,
  prepare = prepare,
  compare = common.within { outliers = 1e-4 },
  has_peer = true,
}
