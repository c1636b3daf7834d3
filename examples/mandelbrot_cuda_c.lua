-- Draws the Mandelbrot set with a kernel in CUDA C.
-- Usage: scripts/run examples/mandelbrot_cuda_c.lua [out.png]

local cuda = require "cudalua"

local draw = cuda.kernel [[
__device__ int mandel(double x, double y, int limit) {
  double real = 0, imag = 0;
  for (int i = 0; i < limit; i++) {
    double next = real * real - imag * imag + x;
    imag = 2 * real * imag + y;
    real = next;
    if (real * real + imag * imag >= 4) return i;
  }
  return limit;
}

__global__ void draw(cudalua::array<unsigned char, 2> image, double left, double top, double pixel, int limit) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (y < image.shape[0] && x < image.shape[1]) image(y, x) = mandel(left + x * pixel, top + y * pixel, limit);
}]]

local path, width, height, limit = arg[1] or "mandelbrot.png", 1536, 1024, 64
local image = cuda.empty({ height, width }, "uint8")
draw[{ { width // 32, height // 8 }, { 32, 8 } }](image, -2.0, -1.0, 3.0 / width, limit)
image:save(path, { colormap = "heat", min = 0, max = limit })
print(("wrote %s (%d x %d) on %s"):format(path, width, height, cuda.device().name))
