-- Lua kernels, with their checks on and off, beside the same kernels in CUDA C with the same launch shape.

local cuda, measure = require "cudalua", require "measure"
measure.need_gpu "kernels"

local c = cuda.module [[
__global__ void saxpy(float *y, const float *x, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + 1;
}
__global__ void stencil(float *out, const float *u, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * n + x;
  if (x > 0 && x < n - 1 && y > 0 && y < n - 1) out[i] = 0.2f * (u[i] + u[i - 1] + u[i + 1] + u[i - n] + u[i + n]);
}
__global__ void product(float *c, const float *a, int n) {
  __shared__ float left[16][16], right[16][16];
  int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * 16 + tx, y = blockIdx.y * 16 + ty;
  float sum = 0;
  for (int base = 0; base < n; base += 16) {
    left[ty][tx] = a[y * n + base + tx], right[ty][tx] = a[(base + ty) * n + x];
    __syncthreads();
    for (int k = 0; k < 16; k++) sum += left[ty][k] * right[k][tx];
    __syncthreads();
  }
  c[y * n + x] = sum;
}
__global__ void mandelbrot(float *out, double pixel, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, i = 0;
  double re = 0, im = 0, cx = x * pixel - 2, cy = y * pixel - 1.5;
  for (; i < 256 && re * re + im * im < 4; i++) {
    double next = re * re - im * im + cx;
    im = 2 * re * im + cy, re = next;
  }
  out[y * n + x] = i;
}
__global__ void nbody(float *out, const float *bodies, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float x = bodies[4 * i], y = bodies[4 * i + 1], z = bodies[4 * i + 2], ax = 0, ay = 0, az = 0;
  for (int j = 0; j < n; j++) {
    float dx = bodies[4 * j] - x, dy = bodies[4 * j + 1] - y, dz = bodies[4 * j + 2] - z;
    float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f), pull = bodies[4 * j + 3] * inverse * inverse * inverse;
    ax += pull * dx, ay += pull * dy, az += pull * dz;
  }
  out[4 * i] = ax, out[4 * i + 1] = ay, out[4 * i + 2] = az;
}]]

local lua = {}

function lua.saxpy(y, x, a, n)
  local i = cuda.grid(1)
  if i <= n then y[i] = a * x[i] + 1 end
end

function lua.stencil(out, u, n)
  local x, y = cuda.grid(2)
  if x > 1 and x < n and y > 1 and y < n then
    out[y][x] = 0.2 * (u[y][x] + u[y][x - 1] + u[y][x + 1] + u[y - 1][x] + u[y + 1][x])
  end
end

function lua.product(out, a, n)
  local left, right = cuda.shared_array({ 16, 16 }, "float32"), cuda.shared_array({ 16, 16 }, "float32")
  local tx, ty, sum, x, y = cuda.threadIdx.x, cuda.threadIdx.y, 0, cuda.grid(2)
  for base = 0, n - 1, 16 do
    left[ty][tx], right[ty][tx] = a[y][base + tx], a[base + ty][x]
    cuda.syncthreads()
    for k = 1, 16 do
      sum = sum + left[ty][k] * right[k][tx]
    end
    cuda.syncthreads()
  end
  out[y][x] = sum
end

function lua.mandelbrot(out, pixel, _)
  local x, y = cuda.grid(2)
  local re, im, cx, cy, i = 0.0, 0.0, (x - 1) * pixel - 2, (y - 1) * pixel - 1.5, 0
  while i < 256 and re * re + im * im < 4 do
    re, im, i = re * re - im * im + cx, 2 * re * im + cy, i + 1
  end
  out[y][x] = i
end

function lua.nbody(out, bodies, n)
  local i = cuda.grid(1)
  if i > n then return end
  local x, y, z, ax, ay, az = bodies[i][1], bodies[i][2], bodies[i][3], 0, 0, 0
  for j = 1, n do
    local dx, dy, dz = bodies[j][1] - x, bodies[j][2] - y, bodies[j][3] - z
    local inverse = cuda.math.rsqrt(dx * dx + dy * dy + dz * dz + 0.01)
    local pull = bodies[j][4] * inverse * inverse * inverse
    ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
  end
  out[i][1], out[i][2], out[i][3] = ax, ay, az
end

-- Varied values, since a GPU may run faster on zeros.
local scramble = cuda.jit(function(a)
  local i = cuda.grid(1)
  a[i] = (i * 2654435761 >> 8 & 65535) / 65536
end)
local function square(side)
  local a = cuda.empty(side * side, "float32")
  scramble:forall(#a)(a)
  return a:reshape { side, side }
end

local count_differences = cuda.jit(function(a, b, count)
  local i = cuda.grid(1)
  if math.abs(a[i] - b[i]) > 1e-4 * math.abs(b[i]) then cuda.atomic.add(count, 1, 1) end
end)

local peers = measure.peers "kernels"

local function compare(name, configuration, like, ...)
  local arguments, outputs, runs = { ... }, {}, {}
  for i, kernel in ipairs { c:kernel(name), cuda.jit(lua[name]), cuda.jit(lua[name], { checks = false }) } do
    outputs[i] = cuda.zeros_like(like)
    runs[i] = function()
      for _ = 1, 5 do
        kernel[configuration](outputs[i], table.unpack(arguments))
      end
    end
  end
  local native, checked, unchecked = measure.medians(7, table.unpack(runs))
  for i = 2, 3 do
    local count = cuda.zeros(1, "int64")
    count_differences:forall(like.size)(outputs[i]:reshape(-1), outputs[1]:reshape(-1), count)
    assert(count[1] <= like.size // 10000, name .. " gives another result in Lua")
  end
  measure.row(name .. " in Lua, checks on", checked / 5, "CUDA C", native / 5)
  measure.row(name .. " in Lua, checks off", unchecked / 5, "CUDA C", native / 5, peers[name])
end

local large, small = square(16384), square(4096)
compare("saxpy", { 1 << 20, 256 }, large:reshape(-1), large:reshape(-1), 2.0, 1 << 28)
compare("stencil", { { 512, 2048 }, { 32, 8 } }, large, large, 16384)
compare("product", { { 256, 256 }, { 16, 16 } }, small, small, 4096)
compare("mandelbrot", { { 128, 512 }, { 32, 8 } }, small, 3 / 4096, 4096)
local bodies = square(1024):reshape({ -1, 4 }):slice(1, 1 << 17)
compare("nbody", { 512, 256 }, bodies, bodies, #bodies)
