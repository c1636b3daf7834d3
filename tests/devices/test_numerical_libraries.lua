-- Finding, missing and outliving the libraries of cuda.linalg and cuda.fft.

local t, numerics = require "support", require "numerics"
local tests = {}

local CALLS = [[print(select(2, pcall(function() cuda.linalg.inv { { 1.0 } } end)))
  print(select(2, pcall(function() cuda.fft.fft { 1.0 } end)))
  print(cuda.doctor())]]

tests["a missing library is an error that says what to install"] = function()
  local hidden = { CUDALUA_DEVICE = "cpu", LD_PRELOAD = t.fake_preload, FAKE_OPENBLAS = "none", FAKE_FFTW = "none" }
  hidden.CUDALUA_FETCH = false
  t.contains(
    t.run(CALLS, hidden),
    "script.lua:1: 'inv' on cpu needs LAPACK: not found\n  install libopenblas.so.0 or liblapack.so.3",
    "script.lua:2: 'fft' on cpu needs FFTW: not found\n  install libfftw3.so.3 and libfftw3f.so.3",
    "\nLAPACK          not found\n",
    "only cuda.fft needs it"
  )
  hidden.CUDALUA_FETCH = "scripts/fetch"
  t.contains(t.run(CALLS, hidden), "fetch it with: scripts/fetch lapack\n", "fetch it with: scripts/fetch fftw\n")
  for major, suffix in pairs { ["12"] = "-cu12\n", ["13"] = "\n" } do
    t.contains(
      t.run_faked(CALLS, { FAKE_CUBLAS = "none", FAKE_NVRTC = major, CUDALUA_FETCH = false }),
      "'inv' on cuda:0 needs cuSOLVER: not found beside NVRTC or in CUDA_HOME",
      "pip install nvidia-cusolver" .. suffix,
      "'fft' on cuda:0 needs cuFFT",
      "pip install nvidia-cufft" .. suffix
    )
  end
end

tests["nothing is loaded before it is used, and doctor names each file"] = function()
  numerics.need "linalg"
  numerics.need "fft"
  local script = [[cuda.ones(2):to_table()
    print(io.open("/proc/self/maps"):read("a"):lower():find "fft" or "none", cuda.doctor())]]
  local output = t.run(script, { CUDALUA_DEVICE = t.on_gpu and "cuda" or "cpu", TEST_WRAPPER = false })
  local rows = t.on_gpu and { "cuSOLVER +/%S*libcusolver", "cuFFT +/%S*libcufft" }
    or { "LAPACK +/", "FFTW +/%S*libfftw3" }
  assert(output:find "^none" and output:find(rows[1]) and output:find(rows[2]), output)
end

tests["under a cap on memory, the CPU's libraries are not left to hang or abort"] = function()
  if t.on_gpu or t.under_sanitizer then t.skip "it is for the CPU, with no sanitizer" end
  numerics.need "fft"
  local script = t.write("capped.lua", [[local cuda = require "cudalua"
    print(pcall(cuda.linalg.inv, { { 1.0 } }))
    print(pcall(cuda.fft.fft, cuda.zeros(4000037, "complex64")))]])
  local output = t.shell(("ulimit -v 390000; timeout 60 %s %s"):format(t.quote(arg[-1]), t.quote(script)))
  t.contains(output, "needs LAPACK: not loaded: it needs", "FFTW may need 976 MiB for an axis of 4000037")
end

local TRANSFORM = [[local function transform(length) return cuda.fft.fft(cuda.empty(length, "complex64")) end ]]

tests["a plan is made once, and destroyed when neither the cache nor a graph has it"] = function()
  local script = [[transform(4) transform(4)
    local graph = cuda.graph(function() transform(8) end)
    cuda.device():trim()
    print "trimmed"
    graph:launch()
    graph:free()
    cuda.synchronize()
    print "freed"
    transform(4)]]
  t.equal(
    t.run_faked(TRANSFORM .. script, { FAKE_LOG = "1" }),
    "made plan 1\nmade plan 2\ndestroyed plan 1\ntrimmed\ndestroyed plan 2\nfreed\nmade plan 3\ndestroyed plan 3\n"
  )
end

tests["the cache drops the plan that was used longest ago"] = function()
  local script = "for length = 2, 34 do transform(1) transform(length) end print 'done'"
  local output = t.run_faked(TRANSFORM .. script, { FAKE_LOG = "1" })
  t.contains(output, "made plan 32\ndestroyed plan 2\nmade plan 33\ndestroyed plan 3\nmade plan 34\ndone")
end

tests["plans give way to an array that needs their memory"] = function()
  local script = "for length = 1, 30 do transform(length) end print(#cuda.empty(48 << 20, 'uint8') >> 20)"
  t.equal(t.run_faked(TRANSFORM .. script, { FAKE_MEMORY = tostring(64 << 20) }), "48\n")
end

tests["a failure of cuSOLVER or cuFFT is given by name"] = function()
  local output = t.run_faked(TRANSFORM .. "transform(4)", { FAKE_FAIL = "cufftMakePlanMany64=8" })
  t.contains(output, "script.lua:1: cuFFT failed: status 8 (CUFFT_INVALID_SIZE)")
  output = t.run_faked_with_nvrtc("cuda.linalg.inv { { 1.0 } }", { FAKE_FAIL = "cusolverDnDgetrf=7" })
  t.contains(output, "script.lua:1: cuSOLVER failed: status 7 (CUSOLVER_STATUS_INTERNAL_ERROR)")
end

tests["a library's useless answer is an error"] = function()
  local private = 'debug.getregistry()["cudalua.require"] '
  local script = [[library.call_now = function() return true, string.pack("i", -1) end cuda.linalg.qr { { 1.0 } }]]
  t.contains(
    t.run_faked_with_nvrtc(("local library = (%s'cudalua.libraries.cusolver').library "):format(private) .. script, {}),
    "the workspace of cuSOLVER's geqrf is too large for it to count"
  )
  if t.on_gpu then return end
  numerics.need "fft"
  local double = t.private("cudalua.libraries.fftw").libraries[2]
  local _ <close> = numerics.patched(double, { make_plan = function() end })
  t.refuses(function() require("cudalua").fft.fft { 1, 2, 3 } end, "FFTW has no plan for the lengths {3}")
end

return tests
