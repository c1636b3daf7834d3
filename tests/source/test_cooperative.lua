-- Launches whose blocks run together: cooperative ones, and clusters.

local cuda, t = require "cudalua", require "support"

local tests = {}

local SOURCE = [[
#ifdef __CUDA_ARCH__
#include <cooperative_groups.h>
__device__ __noinline__ void barrier() { cooperative_groups::this_grid().sync(); }
#else
__device__ __noinline__ void barrier() { cudalua::cpu::sync_grid(); }
#endif
__global__ void rotate(int *a, int *b, int rounds) {
  extern __shared__ int own[];
  int count = gridDim.x * gridDim.y * blockDim.x, i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
  for (own[threadIdx.x] = 0; rounds > 0; rounds--) {
    b[i] = a[(i + 300) % count];
    own[threadIdx.x] += i;
    barrier();
    a[i] = b[i];
    barrier();
  }
  b[i] = own[threadIdx.x];
}
__global__ void count(int *total) { atomicAdd(total, 1); }
__global__ void meet(int *arrived) {
  atomicAdd(arrived, 1);
  for (int turns = 0; turns < 1 << 24 && atomicAdd(arrived, 0) < gridDim.x; turns++) continue;
  atomicMin(arrived + 1, atomicAdd(arrived, 0));
}]]

local function kernel_named(name)
  if t.on_gpu then t.need_toolkit() end
  return cuda.module(SOURCE):kernel(name)
end

tests["a kernel that syncs its grid is launched cooperatively, in a graph too"] = function()
  local rotate = kernel_named "rotate"
  for _, shape in ipairs { { 16, 1, 256 }, { 3, 2, 33 }, { 1, 1, 1024 } } do
    local count = shape[1] * shape[2] * shape[3]
    local a, b = cuda.range(0, count - 1, 1, "int32"), cuda.zeros(count, "int32")
    local launch = rotate[{ { shape[1], shape[2] }, shape[3], shared = 4 * shape[3] }]
    launch(a, b, 2)
    cuda.graph(function() launch(a, b, 3) end):launch()
    t.same(a, t.list(count, function(i) return (i - 1 + 1500) % count end))
    t.same(b, t.list(count, function(i) return 3 * (i - 1) end))
  end
end

tests["the largest grid runs, and a larger one is refused"] = function()
  local rotate = kernel_named "rotate"
  local shared = math.min(60000, cuda.device().attributes.max_shared_memory_per_block)
  local most = rotate:max_blocks { 256, shared = shared }
  local a, b = cuda.range(1, most * 256, 1, "int32"), cuda.zeros(most * 256, "int32")
  t.refuses(
    function() rotate[{ most + 1, 256, shared = shared }](a, b, 1) end,
    "kernel 'rotate' syncs its grid",
    most .. " of this size can, and the grid has " .. most + 1
  )
  t.refuses(function() rotate[{ 1, 1, cooperative = false }](a, b, 1) end, "'cooperative' cannot be false")
  rotate[{ most, 256, shared = shared }](a, b, 1)
  t.same(a[1], 301)
end

tests["its neighbours in a module take any grid, unless they ask to be cooperative"] = function()
  local count, total = kernel_named "count", cuda.zeros(1, "int32")
  count[{ 100000, 1 }](total)
  count[{ 100000, 1, cooperative = false }](total)
  t.same(total[1], 200000)
  t.refuses(function() count[{ 100000, 1, cooperative = true }](total) end, "is launched cooperatively", "100000")
end

tests["cooperative blocks can wait for one another by themselves"] = function()
  local arrived = cuda.to_device({ 0, 99 }, "int32")
  kernel_named "meet"[{ 12, 1, cooperative = true }](arrived)
  t.same(arrived, { 12, 12 })
end

tests["max_blocks of a Lua kernel is what its launch allows"] = function()
  local kernel = cuda.jit(function(a)
    cuda.atomic.add(a, 1, 1)
    cuda.syncgrid()
    cuda.atomic.min(a, 2, cuda.atomic.add(a, 1, 0))
  end)
  local a = cuda.to_device({ 0, 1 << 30 }, "int32")
  local most = kernel:max_blocks({ { 16, 16 } }, a)
  t.refuses(function() kernel[{ most + 1, { 16, 16 } }](a) end, most .. " of this size can")
  kernel[{ most, { 16, 16 } }](a)
  t.same(a, { most * 256, most * 256 })
end

tests["on the CPU, a crash frees the other blocks, and an unforeseen barrier is a fault"] = function()
  if t.on_gpu then t.skip "a GPU would lose its context" end
  t.is_cpu_only = true
  local module = cuda.module [[
__global__ void crash() { if (blockIdx.x == 5) __trap(); cudalua::cpu::sync_grid(); }
__global__ void tell(long long *to) { *to = (long long)cudalua::cpu::sync_grid; }
__global__ void call(long long *from) { ((void (*)())*from)(); }]]
  module:kernel "crash"[{ 8, 32 }]()
  t.refuses(function() cuda.synchronize() end, "__trap() was called", "block (6, 1, 1)")
  local address = cuda.zeros(1, "int64")
  module:kernel "tell"[{ 1, 1 }](address)
  module:kernel "call"[{ 4, 4, cooperative = true }](address)
  cuda.synchronize()
  module:kernel "call"[{ 4, 4 }](address)
  t.refuses(function() cuda.synchronize() end, "does not have cooperative = true")
  t.refuses(function() module:kernel "tell"[{ 2, 1, cluster = 2 }](address) end, "cpu has no clusters")
  t.refuses(function() cuda.kernel "__global__ void __cluster_dims__(2) k() {}" end, "__cluster_dims__ needs a GPU")
end

tests["mistaken options are refused"] = function()
  local count = kernel_named "count"
  t.refuses(function() return count[{ 1, 1, cooperative = 1 }] end, "'cooperative' is a boolean, got")
  t.refuses(function() return count[{ 1, 1, cluster = 0 }] end, "a cluster is an integer, or a list")
  t.refuses(function() return count[{ 1, 1, cluster = { 1, 256 } }] end, "the cluster's y extent is 256")
  t.refuses(function() count:max_blocks(256) end, "bad argument #1 to 'max_blocks'")
  t.refuses(function() count:max_blocks { 16, 256 } end, "takes a block and no grid")
  t.refuses(function() count:max_blocks { 256, share = 1 } end, "unknown option 'share'")
  t.refuses(function() count:max_blocks { { 64, 64 } } end, "a block of 4096 threads is too large")
  t.refuses(function() count:max_blocks { 1, shared = 1 << 30 } end, "bytes of shared memory")
  t.refuses(function() count:max_blocks({ 1 }, "text") end, "bad argument #1 to kernel 'count'")
end

tests["the blocks of a cluster read one another's shared memory"] = function()
  local capability = cuda.device().compute_capability
  if not capability or capability[1] < 9 then t.skip "clusters need compute capability 9.0" end
  t.need_toolkit()
  local module = cuda.module [[
#include <cooperative_groups.h>
__device__ void pass(int *out) {
  __shared__ int own;
  auto cluster = cooperative_groups::this_cluster();
  own = blockIdx.x;
  cluster.sync();
  out[blockIdx.x] = *cluster.map_shared_rank(&own, (cluster.block_rank() + 1) % cluster.num_blocks());
  cluster.sync();
}
__global__ void given(int *out) { pass(out); }
__global__ void __cluster_dims__(2, 1, 1) fixed(int *out) { pass(out); }]]
  local given, fixed, out = module:kernel "given", module:kernel "fixed", cuda.zeros(8, "int32")
  given[{ 8, 1, cluster = 4 }](out)
  t.same(out, { 1, 2, 3, 0, 5, 6, 7, 4 })
  fixed[{ 8, 1 }](out)
  t.same(out, { 1, 0, 3, 2, 5, 4, 7, 6 })
  cuda.graph(function() given[{ 8, 1, cluster = 8 }](out) end):launch()
  t.same(out, { 1, 2, 3, 4, 5, 6, 7, 0 })
  t.refuses(function() fixed[{ 7, 1 }](out) end, "not a multiple of the cluster's, 2")
  t.refuses(function() given[{ 64, 1, cluster = 64 }](cuda.zeros(64, "int32")) end, "cannot hold a cluster of 64")
end

local function faked(code, variables)
  variables.FAKE_LOG = "1"
  local prefix = "local function try(f, ...) print((select(2, pcall(f, ...)))) end\n"
  return t.run_faked_with_nvrtc(prefix .. code, variables)
end

tests["clusters reach the driver, or are refused before it"] = function()
  local k = 'local k = cuda.kernel "__global__ void k() {}"; '
  t.contains(
    faked(k .. [[
      k[{ { 4, 3 }, 1, cluster = { 2, 3 } }]()
      k[{ 20, 1, cluster = 2, cooperative = true }]()
      k[{ 4, 1 }]()
      try(k[{ 22, 1, cluster = 2, cooperative = true }])
      try(k[{ 3, 1, cluster = 2 }])
      try(k[{ 32, 1, cluster = 32 }])]], {}),
    "4 blocks in clusters of 2 3 1\n20 blocks in cooperative clusters of 2 1 1\nlaunch on 0\n",
    "20 of this size can",
    "the grid's x extent is 3, which is not a multiple of the cluster's, 2",
    "cuda:0 cannot hold a cluster of 32 such blocks"
  )
  t.contains(
    faked(k .. "k:forall(1025)(); print(k:max_blocks { 32 }); try(k[{ 4, 1, cluster = 2 }])", { FAKE_CLUSTER = "4" }),
    "8 blocks in clusters of 4 1 1\n40\n",
    "compiled for clusters of {4, 1, 1}, got {2, 1, 1}"
  )
  t.contains(faked(k .. "try(k[{ 4, 1 }])", { FAKE_CLUSTER = "-1" }), "kernel 'k' must be launched in clusters")
  t.contains(faked(k .. "try(k[{ 4, 1, cluster = 2 }])", { FAKE_ARCH = "80" }), "cuda:0 has no clusters")
end

tests["a GPU's grid barrier is found in source, linked code, PTX and CUBINs"] = function()
  t.need_toolkit()
  local output = faked([==[
    local header = "#include <cooperative_groups.h>\nusing namespace cooperative_groups;\n"
    local barrier = header .. "__device__ __noinline__ void barrier() { this_grid().sync(); }\n"
    local kernels = "__global__ void syncs() { barrier(); } __global__ void plain(int *p) { if (p) atomicAdd(p, 1); }"
    local source = barrier .. kernels .. "__global__ void rank(int *p) { atomicAdd(p, this_grid().thread_rank()); }"
    local function launch(module, none, pointer)
      module:kernel("syncs", none)[{ 2, 32 }]()
      module:kernel("plain", pointer)[{ 2, 32 }](cuda.null)
    end
    launch(cuda.module(source))
    launch(cuda.module("__device__ void barrier();" .. kernels, { link = { source = barrier } }))
    launch(cuda.module { ptx = cuda.compile(source) }, "void()", "void(int32*)")
    local binary = cuda.module { cubin = cuda.compile(source, { output = "cubin" }) }
    launch(binary, "void()", "void(int32*)")
    binary:kernel("syncs", "void()")[{ 2, 32, cooperative = false }]()
    cuda.module(source):kernel "rank"[{ 2, 32 }](cuda.null)
    local debugged = cuda.module(source, { flags = { "-G" } })
    debugged:kernel "syncs"[{ 2, 32 }]()
    debugged:kernel "rank"[{ 2, 32 }](cuda.null)]==], {})
  local both = "cooperative launch\nlaunch on 0\n"
  t.contains(output, both:rep(4) .. "launch on 0\nlaunch on 0\n" .. both)
end

return tests
