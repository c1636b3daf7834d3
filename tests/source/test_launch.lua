local t, cuda = require "support", require "cudalua"
local tests = {}

local saxpy = cuda.kernel [[
__global__ void saxpy(float a, const float *__restrict__ x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}]]

local visit = cuda.kernel [[
__global__ void visit(cudalua::array<int, 3> a) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (z < a.shape[0] && y < a.shape[1] && x < a.shape[2]) a(z, y, x) += 100 * z + 10 * y + x;
}]]

tests["numbers reach a float parameter, and a launcher is reusable"] = function()
  local x, y, launch = cuda.range(1, 300, 1, "float32"), cuda.zeros(300, "float32"), saxpy[{ 3, 100.0 }]
  launch(2.0, x, y, #x)
  launch(1, x, y, 300.0)
  saxpy[{ { 4, 0 }, 100 }](1, x, y, #x)
  saxpy:forall(0)(1, x, y, #x)
  t.same(y, t.list(300, function(i) return 3 * i end))
  t.equal(tostring(launch), "launch of kernel 'saxpy' (CUDA C) with grid {3, 1, 1} and block {100, 1, 1}")
end

tests["grids have three axes, and forall covers a shape"] = function()
  local a = cuda.zeros({ 3, 5, 7 }, "int32")
  visit[{ { 2, 3, 2 }, { 4, 2, 2 } }](a)
  visit:forall(a.shape)(a)
  t.same(
    a,
    t.list(3, function(z)
      return t.list(5, function(y)
        return t.list(7, function(x) return 2 * (100 * z + 10 * y + x - 111) end)
      end)
    end)
  )
  local tall = cuda.zeros({ 1, 600000, 32 }, "int32")
  visit:forall { 600000, 32 }(tall)
  t.equal(tall[1][600000][32], 5999990 + 31)
end

tests["each launch has its own geometry, whatever the last one had"] = function()
  local x, y = cuda.ones(6, "float32"), cuda.zeros(6, "float32")
  for _ = 1, 2 do
    saxpy[{ 1, 2 }](1, x, y, #x)
    for _ = 1, 2 do
      t.refuses(function() saxpy[{ 1, 2, shared = 1 << 30 }](1, x, y, #x) end, "the limit is")
    end
    saxpy[{ 1, 2 }](1, x, y, #x)
    saxpy[{ 2, 2 }](1, x, y, #x)
    saxpy:forall(1)(1, x, y, #x)
  end
  t.same(y, { 8, 6, 2, 2, 0, 0 })
end

tests["scalars of every type arrive whole"] = function()
  local out = cuda.zeros(10)
  local kernel = cuda.kernel [[
enum Plain { A, B }; enum class Small : unsigned char { C };
__global__ void k(bool a, char b, unsigned short c, long d, size_t e, Plain f, Small g, cudalua::float16 h,
                  cudalua::complex<double> i, double *out) {
  double all[] = {(double)a, (double)b, (double)c, (double)d, (double)e, (double)(int)f, (double)g, h, i.real, i.imag};
  for (int n = 0; n < 10; n++) out[n] = all[n];
}]]
  kernel[{ 1, 1 }](true, -3, 65535, -(1 << 40), -1, 1, 255, 0.5, cuda.complex(6, 7), out)
  t.same(out, { 1, -3, 65535, -(1 << 40), 2 ^ 64, 1, 255, 0.5, 6, 7 })
  t.refuses(function() kernel[{ 1, 1 }](1, 0, 0, 0, 0, 0, 0, 0, 0, out) end, "#1", "bool expected, got 1")
  t.refuses(function() kernel[{ 1, 1 }](true, 0, 0, 0, 0, 0, 256, 0, 0, out) end, "#7", "does not fit in uint8")
end

tests["pointers take what matches"] = function()
  local kernel = cuda.kernel [[
__global__ void k(void *any, char *text, const float4 *quads, float2 *pairs, int *optional) {
  *(int *)any = text[0] + quads[1].w + pairs[0].y + (optional == nullptr);
}]]
  local any, floats, launch = cuda.zeros(1, "int32"), cuda.range(1, 12, 1, "float32"), kernel[{ 1, 1 }]
  launch(any, cuda.full(1, 100, "uint8"), floats, cuda.full(1, cuda.complex(0, 20), "complex64"), cuda.null)
  t.equal(any[1], 129)
  t.refuses(
    function() launch(any, cuda.zeros(1, "int8"), floats:slice(2), floats, any) end,
    "#3",
    "const float4 *",
    "multiple of 16"
  )
  t.refuses(function() launch(any, any, floats, floats, any) end, "#2", "char * expected, got int32[:] array")
end

tests["arguments are checked before the launch"] = function()
  local x, y, launch = cuda.ones(4, "float32"), cuda.ones(4, "float32"), saxpy[{ 1, 4 }]
  t.refuses(
    function() launch(2, cuda.ones(4), y, 4) end,
    (":%d: "):format(t.line() - 1),
    "bad argument #2 to kernel 'saxpy' (const float * expected, got float64[:] array)",
    ':astype("float32")'
  )
  t.refuses(function() return launch(2, x, y) end, "kernel 'saxpy' takes 4 arguments, got 3")
  t.refuses(function() launch(2, x, y, 4, nil) end, "got 5")
  t.refuses(function() launch(2, x, y, 1 << 31) end, "#4", "int expected, got 2147483648")
  t.refuses(function() launch("2", x, y, 4) end, "#1", "float expected, got '2'")
  t.refuses(function() launch(x, x, y, 4) end, "#1", "got float32[:] array")
  t.refuses(function() launch(2, { 1 }, y, 4) end, "#2", "cuda.to_device")
  t.refuses(function() launch(2, x.ptr, y, 4) end, "#2")
  t.refuses(function() launch(2, x, y, cuda.null) end, "#4")
  t.refuses(function() launch(2, x:reshape({ 2, 2 }):transpose(), y, 4) end, "#2", ":copy()")
  t.refuses(function() visit[{ 1, 1 }](cuda.zeros(1, "int32")) end, "cudalua::array<int, 3> expected, got int32[:]")
  t.refuses(function() cuda.kernel "__global__ void k(int **p) {}"[{ 1, 1 }](x) end, "int ** expected")
  x:free()
  t.refuses(function() launch(2, x, y, 4) end, "#2", "the array was freed")
  t.same(y, { 1, 1, 1, 1 })
end

tests["configurations are checked"] = function()
  local x = cuda.ones(4, "float32")
  local function refused(configuration, ...)
    t.refuses(function() saxpy[configuration](1, x, x, 4) end, ...)
  end
  refused({ 1 }, "needs a grid and a block")
  refused({ 1, 4, 16 }, "the rest by name")
  refused({ 1, 4, sharde = 16 }, "unknown launch option 'sharde'", "did you mean 'shared'")
  refused({ 1, 4, shared = -1 }, "'shared' is a count of bytes")
  refused({ 1, 4, shared = 1 << 20 }, "1048576 dynamic and 0 static bytes")
  refused({ 10 / 4, 4 }, "a grid is an integer", "2.5", "//")
  refused({ 1, 0 }, "a block is an integer", "at least 1")
  refused({ { x = 1 }, 4 }, "another table")
  refused({ 1, 2048 }, "block's x extent is 2048, and the limit is 1024")
  refused({ { 1, 65536 }, 1 }, "grid's y extent is 65536")
  refused({ 1, { 64, 32 } }, "2048 threads is too large", "1024")
  refused(1, "indexed with a table")
  t.refuses(function() saxpy:forall(1, 2) end, "one count or one shape")
  t.refuses(function() saxpy:forall(-1) end, "the shape for 'forall'")
  t.refuses(function() saxpy(1, x, x, 4) end, "no launch configuration", "kernel[{grid, block}]", "cuda.vectorize")
end

tests["a kernel follows the current device, and refuses arrays from another"] = function()
  local here = cuda.ones(4, "float32")
  do
    local _ <close> = cuda.use "cpu"
    local y = cuda.ones(4, "float32")
    saxpy[{ 1, 4 }](2, y, y, 4)
    t.same(y, { 3, 3, 3, 3 })
    if t.on_gpu then
      t.refuses(function() saxpy[{ 1, 4 }](2, here, y, 4) end, "is on cuda:0", "runs on cpu", ':to("cpu")')
    end
  end
  saxpy[{ 1, 4 }](1, here, here, 4)
  t.same(here, { 2, 2, 2, 2 })
  local on_host = cuda.zeros(1, "int32"):to_host()
  cuda.kernel("__global__ void k(int *p) { *p = 7; }", { target = "cpu" })[{ 1, 1 }](on_host)
  t.equal(on_host[1], 7)
end

tests["inspect reports, and launches nothing"] = function()
  local kernel = cuda.kernel [[
__global__ void k(const float *x, int *out) {
  __shared__ int s[64]; s[threadIdx.x] = *x; __syncthreads(); *out = s[1];
}]]
  local out = cuda.zeros(1, "int32")
  local report = kernel:inspect(cuda.ones(1, "float32"), out)
  t.equal({ report.signature, report.shared_bytes, out[1] }, { "void(const float *, int *)", 256, 0 })
  t.contains(report.source, "__shared__")
  t.contains(tostring(report), "shared_bytes = 256")
  if t.on_gpu then assert(report.ptx:find ".entry" and report.registers > 0 and report.local_bytes == 0) end
  t.refuses(function() kernel:inspect(out, out) end, "#1")
end

tests["a freed kernel is refused"] = function()
  local kernel = cuda.kernel "__global__ void k() {}"
  local launch = kernel[{ 1, 1 }]
  launch()
  do
    local _ <close> = kernel
  end
  kernel:free()
  t.refuses(function() launch() end, "kernel 'k', which was freed")
  t.equal(tostring(kernel), "kernel 'k' (freed)")
end

return tests
