-- The cost of a four-argument launch, and of a kernel that is cached.

local cuda, bare, measure = require "cudalua", require "bare", require "measure"
measure.need_gpu "launch"

local SOURCE = [[
extern "C" __global__ void saxpy(float a, const float *x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}]]
local LAUNCHES, ROUNDS = 20000, 15

local saxpy, x, y = cuda.kernel(SOURCE), cuda.ones(32, "float32"), cuda.zeros(32, "float32")
bare.prepare(cuda.compile(SOURCE, { output = "cubin" }), x.ptr, y.ptr)

local saxpy_in_lua = cuda.jit(function(a, xs, ys, n)
  local i = cuda.grid(1)
  if i <= n then ys[i] = a * xs[i] + ys[i] end
end)

local function launching(kernel)
  return function()
    for _ = 1, LAUNCHES do
      kernel[{ 1, 32 }](1.0, x, y, 32)
    end
  end
end

local driver, ours, in_lua = measure.medians(
  ROUNDS,
  function() bare.launch(LAUNCHES) end,
  launching(saxpy),
  launching(saxpy_in_lua)
)
assert(y[32] == 3 * LAUNCHES * (ROUNDS + 1))
local peers = measure.peers "launch"
measure.row("launch, CUDA C kernel", ours / LAUNCHES, "cuLaunchKernel", driver / LAUNCHES, peers.launch)
measure.row("launch, Lua kernel", in_lua / LAUNCHES, "cuLaunchKernel", driver / LAUNCHES)

local fresh = 0
local compiled, cached = measure.medians(5, function()
  fresh = fresh + 1
  cuda.kernel(("%s // %s %d"):format(SOURCE, cuda.clock(), fresh))
end, function() cuda.kernel(SOURCE) end)
measure.row("cuda.kernel from the cache", cached, "compiling", compiled)
