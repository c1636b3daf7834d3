local t, cuda = require "support", require "cudalua"
local tests = {}

tests["devices describe themselves"] = function()
  local all, cpu = cuda.devices(), cuda.device "cpu"
  assert(all[#all] == cpu and cuda.device(cpu) == cpu and #cpu.name > 0 and cuda.is_available() == (#all > 1))
  t.equal(
    { tostring(cpu), cpu.kind, cpu.attributes.max_threads_per_block, cpu.compute_capability },
    { "cpu", "cpu", 1024 }
  )
  if t.on_gpu then
    assert(all[1] == cuda.device "gpu" and all[1] == cuda.device "cuda:0" and all[1].compute_capability[1] >= 5)
    t.equal({ tostring(all[1]), all[1].kind }, { "cuda:0", "cuda" })
  end
  t.refuses(function() cuda.device "cdua" end, "unknown device 'cdua'", "did you mean 'cuda'")
  t.refuses(function() cuda.use "cuda:99" end, "there is no device 'cuda:99'")
  t.contains(cuda.doctor(), "driver", "NVRTC", "C++ compiler", "cache", "default device  " .. tostring(cuda.device()))
  assert(cuda.version:find "^%d+%.%d+%.%d+$" and cuda.clock() <= cuda.clock())
end

tests["the choice of device belongs to the coroutine"] = function()
  t.equal(
    t.run_faked(
      [[
    local function say() io.write(tostring(cuda.device()), " ") end
    local chooser = coroutine.wrap(function() local _ <close> = cuda.use "cpu"; say(); coroutine.yield(); say() end)
    chooser(); say()
    do local _ <close> = cuda.use "cuda:1"; coroutine.wrap(say)(); chooser() end
    say()
    cuda.use "cpu"; collectgarbage(); say()]],
      { FAKE_GPUS = "2" }
    ),
    "cpu cuda:0 cuda:1 cpu cuda:0 cpu "
  )
end

-- The fake driver aborts if one GPU's stream, event, code or memory is used with another's context.
tests["each GPU has its own arrays, kernels, pool and streams"] = function()
  t.need_rounded_buffers()
  local output = t.run_faked_with_nvrtc(
    [[local first, second = cuda.device "cuda:0", cuda.device "cuda:1"
    local c, lua = cuda.kernel "__global__ void k(double *a) {}", cuda.jit(function(a) a[1] = 1 end)
    local a, on_first = cuda.to_device { 1.0, 2.0 }, cuda.stream()
    local b = a:to "cuda:1"
    print(b.device, b:to_table(), first:memory().in_use, second:memory().in_use)
    c[{ 1, 1 }](a); lua[{ 1, 1 }](a)
    print(pcall(c[{ 1, 1 }], b))
    cuda.use(second)
    local on_second = cuda.stream()
    c[{ 1, 1 }](b); lua[{ 1, 1, stream = on_second }](b); lua[{ 1, 1, stream = on_first }](a)
    on_second:wait(on_first:record())
    cuda.graph(function() b:fill(0) end):launch()
    print((a + a).device, a:assign(b:fill(0.0)):to_table(), cuda.current_stream(), pcall(function() return a + b end))
    b:free(); first:trim()
    print(first:memory().pooled, second:memory().pooled)]],
    { FAKE_GPUS = "2", FAKE_LOG = "1" }
  )
  local places = ""
  for ordinal in output:gmatch "launch on (%d)" do
    places = places .. ordinal
  end
  t.equal(places, "001100", output)
  t.contains(output, "cuda:1\t{1.0, 2.0}\t256\t256\n", "the array is on cuda:1, and the kernel runs on cuda:0")
  t.contains(output, "cuda:0\t{0.0, 0.0}\tdefault stream on cuda:1\tfalse", "are on cuda:0 and on cuda:1", "\n0\t256\n")
end

tests["require touches no driver"] = function()
  local script = [[print(io.open "/proc/self/maps":read "a":find "libcuda%.so", package.loaded["cudalua.core"])]]
  -- compute-sanitizer would load the driver itself.
  t.equal(t.run(script, { TEST_WRAPPER = false }), "nil\tnil\n")
end

tests["with no driver or no GPU, the CPU is used, and one line says so"] = function()
  local script = "cuda.zeros(1); cuda.zeros(1); print(cuda.device(), cuda.is_available())"
  t.equal(
    t.run_faked(script, { FAKE_DRIVER = "none" }),
    "cudalua: running on the CPU, because no CUDA driver was found\ncpu\tfalse\n"
  )
  for _, version in ipairs { "13000", "11040" } do
    t.equal(
      t.run_faked(script, { FAKE_GPUS = "0", FAKE_DRIVER = version }),
      "cudalua: running on the CPU, because the CUDA driver found no GPU\ncpu\tfalse\n"
    )
  end
  t.contains(t.run_faked(script, { FAKE_FAIL = "cuDriverGetVersion=34" }), "running on the CPU")
  t.equal(t.run_faked(script, { FAKE_DRIVER = "none", CUDALUA_DEVICE = "cpu" }), "cpu\tfalse\n")
  t.contains(
    t.run_faked(script, { FAKE_DRIVER = "none", CUDALUA_DEVICE = "cuda" }),
    "script.lua:1: CUDALUA_DEVICE is 'cuda'",
    "no CUDA driver"
  )
  t.contains(t.run_faked([[cuda.kernel("", {target = "cuda"})]], { FAKE_GPUS = "0" }), "there is no device 'cuda'")
  t.contains(t.run_faked("print(cuda.doctor())", { FAKE_DRIVER = "none" }), "install NVIDIA's driver")
end

tests["an unusable GPU is an error with the versions and the fix"] = function()
  local function refused(variables, ...)
    local output, status = t.run_faked("assert(not cuda.is_available()); cuda.zeros(1)", variables)
    t.contains(output, "script.lua:1: ", "CUDALUA_DEVICE=cpu", ...)
    assert(status ~= 0 and not output:find "running on the CPU")
    t.contains(t.run_faked("print(cuda.doctor())", variables), ...)
  end
  refused({ FAKE_DRIVER = "11040" }, "driver is too old", "CUDA 11.4", "525")
  refused({ FAKE_DRIVER = "12040" }, "supports CUDA 12.4", "NVRTC 13.0", "580", "libnvrtc.so.12")
  refused({ FAKE_ARCH = "61" }, "compute capability 6.1", "NVRTC 13.0", "7.5 or newer", "install NVRTC 12")
  refused({ FAKE_ARCH = "35", FAKE_NVRTC = "12" }, "compute capability 3.5", "no NVRTC")
  refused(
    { FAKE_NVRTC = "none", CUDA_HOME = "/toolkit" },
    "NVRTC was not found",
    "CUDA_HOME (/toolkit)",
    "/usr/local/cuda",
    "CUDALUA_NVRTC"
  )
  refused({ CUDALUA_NVRTC = "/no/such.so" }, "CUDALUA_NVRTC is /no/such.so", "No such file")
  refused({ CUDALUA_NVRTC = "libnvrtc.so.11", FAKE_NVRTC = "11" }, "not NVRTC 12 or newer")
  refused({ FAKE_FAIL = "cuInit=803" }, "starting the CUDA driver failed", "803", "nvidia-smi")
  refused({ FAKE_FAIL = "cuDeviceGetCount=999" }, "listing the GPUs failed")
  refused({ FAKE_MISSING = "cuLaunchKernel" }, "lacks cuLaunchKernel")
end

tests["a failing driver call is an error"] = function()
  t.contains(
    t.run_faked("cuda.zeros(1)", { FAKE_FAIL = "cuDevicePrimaryCtxRetain=46" }),
    "creating the GPU's context failed",
    "46"
  )
  t.contains(t.run_faked("cuda.kernel ''", {}), "nvrtcCreateProgram failed")
  local output =
    t.run_faked("print(pcall(cuda.synchronize)); print(pcall(cuda.synchronize))", { FAKE_FAIL = "cuStreamQuery=700" })
  t.contains(output, "a kernel failed: an illegal memory access", "is lost", "was lost when an earlier kernel failed")
  t.contains(output, "compute-sanitizer")
  output = t.run_faked("cuda.synchronize()", { FAKE_FAIL = "cuStreamQuery=702" })
  t.contains(output, "watchdog", "shorten the launch")
  assert(not output:find "compute%-sanitizer", output)
end

tests["a GPU that reads host memory in place is waited for after a write"] = function()
  local script = "local a = cuda.empty(1); print(pcall(function() a[1] = 1 end)); os.exit(0)"
  local failing = "cuStreamSynchronize=999"
  t.equal(t.run_faked(script, { FAKE_FAIL = failing }), "true\n")
  t.contains(t.run_faked(script, { FAKE_FAIL = failing, FAKE_SHARES = "1" }), "waiting for the GPU failed")
end

tests["array functions refuse arrays that are not on their target"] = function()
  local script = 'cuda.vectorize(function(x) return x end, { target = "cpu" })(cuda.zeros(1))'
  t.contains(t.run_faked(script, {}), "is 'cpu', but its arrays are on cuda:0", ':to("cpu")')
end

tests["a GPU newer than NVRTC gets PTX"] = function()
  t.need_nvrtc()
  local image = t.private("cudalua.toolchain.program")
    .new("__global__ void k() {}", {})
    :build({ kind = "cuda", architecture = 990 }, {})
  t.contains(image.code, ".entry")
end

tests["what a GPU is too old or too new for is refused by name"] = function()
  t.need_nvrtc()
  local function match(a) a[1] = cuda.match_any_sync(-1, a[2]) end
  t.refuses(
    function() cuda.compile(match, { signature = "void(int64[:])", arch = "sm_61" }) end,
    "cuda.match_any_sync needs compute capability 7.0, and this GPU has 6.1"
  )
  t.contains(
    t.run_faked(
      "cuda.jit(function() cuda.match_any_sync(-1, 1) end)[{ 1, 1 }]()",
      { FAKE_ARCH = "61", FAKE_NVRTC = "12" }
    ),
    "needs compute capability 7.0"
  )
  local output = t.run_faked_with_nvrtc(
    [[local callee = "__device__ int f() { return 1; }"
    local caller = "__device__ int f(); __global__ void k(int *p) { *p = f(); }"
    print(pcall(cuda.kernel, caller, { link = { source = callee } }))
    cuda.kernel(caller, { link = { ptx = cuda.compile(callee, { arch = "sm_80" }) } })]],
    { FAKE_ARCH = "990" }
  )
  t.contains(output, "true\t", "script.lua:4: cannot link compiled code for sm_990: that GPU is newer than NVRTC")
end

tests["a launch that fails for local memory says how much it needed"] = function()
  t.contains(
    t.run_faked_with_nvrtc(
      'cuda.kernel "__global__ void deep() {}"[{ 1, 1 }]()',
      { FAKE_LOCAL = "65536", FAKE_FAIL = "cuLaunchKernel=2" }
    ),
    "kernel 'deep' needs 64.0 GiB of local memory: 64.0 KiB for each of the 1048576 threads"
  )
end

tests["arrays need no compiler, and kernels say which is missing"] = function()
  local script = [[
    cuda.range(1, 6):reshape({2, 3}):transpose():astype("float32"):save "a.npy"
    print(cuda.load "a.npy"[3][2]); cuda.kernel "__global__ void k() {}"]]
  local function run(variables)
    variables.CUDALUA_DEVICE, variables.CUDALUA_CACHE = "cpu", "off"
    return t.run(script, variables)
  end
  t.contains(
    run { CUDALUA_CXX = "no-such-c++" },
    "6.0\n",
    "'no-such-c++' (from CUDALUA_CXX) was not found in",
    "install g++"
  )
  t.contains(run { CUDALUA_CXX = "false" }, "ended with status 1")
  t.contains(run { CUDALUA_CXX = "true" }, "wrote no output")
  t.contains(run { TMPDIR = "/no/such" }, "cannot make a scratch folder in /no/such")
end

tests["the declarations agree with NVIDIA's headers"] = function()
  local include = t.need_toolkit()
  if not io.open(include .. "/nvJitLink.h") then t.skip "the toolkit's headers are not all there" end
  t.equal({
    t.shell(
      ("env -u LD_PRELOAD c++ -std=c++17 -fsyntax-only -I%s -I%s %s"):format(
        t.quote(include),
        t.quote(t.root .. "/src"),
        t.quote(t.root .. "/tests/native/check_declarations.cc")
      )
    ),
  }, { "", 0 })
end

return tests
