-- Finding NVIDIA's libraries, and doing without them. Copies of the fake driver stand for the files.

local t, cuda = require "support", require "cudalua"
local tests = {}

-- Makes the files under a new folder, and returns its path. A header's name is followed by its version.
local function install(name, files)
  local root = t.path(name)
  for _, file in ipairs(files) do
    local header, version = file:match "^(.*/cuda_runtime_api.h) (%d+)$"
    t.write(
      name .. "/" .. (header or file),
      header and "#define CUDART_VERSION  " .. version .. "\n" or t.read(t.fake_preload:match "%S+$")
    )
  end
  return root
end

local function report(root, variables)
  for name in ("FAKE_NVRTC FAKE_CUBLAS FAKE_NCCL CUDA_HOME CUDA_PATH CONDA_PREFIX VIRTUAL_ENV"):gmatch "%S+" do
    variables[name] = variables[name] or false
  end
  variables.FAKE_ONLY, variables.ASAN_OPTIONS = root, (os.getenv "ASAN_OPTIONS" or "") .. ":detect_odr_violation=0"
  return t.run_faked("print(cuda.doctor())", variables)
end

local WHEELS = {
  "nvidia/cu13/lib/libnvrtc.so.13",
  "nvidia/cu13/lib/libcublas.so.13",
  "nvidia/cu13/include/cuda_runtime_api.h 13010",
  "nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
  "nvidia/cublas/lib/libcublas.so.12",
  "nvidia/cuda_runtime/lib/libcudart.so.12",
  "nvidia/cuda_runtime/include/cuda_runtime_api.h 12090",
  "nvidia/nccl/lib/libnccl.so.2",
}

local function finds_12(output, root)
  t.contains(output, root .. "/nvidia/cuda_nvrtc/lib/libnvrtc.so.12", "/nvidia/cublas/lib/libcublas.so.12")
  t.contains(
    output,
    "headers in " .. root .. "/nvidia/cuda_runtime/include",
    "/nccl/lib/libnccl.so.2",
    "device  cuda:0"
  )
end

tests["wheels are chosen by the GPU and the driver, and kept to one version"] = function()
  local root = install("site [1]", WHEELS)
  finds_12(report(root, { PYTHONPATH = "/none::" .. root, FAKE_ARCH = "61" }), root)
  finds_12(report(root, { PYTHONPATH = root, FAKE_DRIVER = "12040" }), root)
  t.contains(
    report(root, { CUDALUA_NVRTC = root .. "/nvidia/cu13/lib/libnvrtc.so.13" }),
    "cu13/lib/libcublas.so.13",
    "headers in " .. root .. "/nvidia/cu13/include",
    "/nccl/lib/libnccl.so.2"
  )
  finds_12(report(root, { CUDALUA_NVRTC = root .. "/nvidia/cuda_nvrtc/lib/libnvrtc.so.12" }), root)
end

tests["a toolkit, conda and a virtual environment are searched"] = function()
  local root = install("places", {
    "toolkit/lib64/libnvrtc.so.13",
    "toolkit/lib64/libcublas.so.13",
    "conda/targets/x86_64-linux/lib/libnvrtc.so.12",
    "conda/targets/x86_64-linux/include/cuda_runtime_api.h 12040",
    "venv/lib/python3.12/site-packages/nvidia/cublas/lib/libcublas.so.12",
  })
  local function on(architecture, venv)
    local variables = { CUDA_HOME = root .. "/toolkit", CONDA_PREFIX = root .. "/conda", VIRTUAL_ENV = venv }
    variables.FAKE_ARCH = architecture
    return report(root, variables)
  end
  t.contains(on("86", root .. "/venv"), "toolkit/lib64/libnvrtc.so.13", "toolkit/lib64/libcublas.so.13")
  t.contains(on("61", root .. "/venv"), "libnvrtc.so.12", "linux/include", "cublas/lib/libcublas.so.12")
  t.contains(on "61", "no cuBLAS that suits this machine was found", "CUDA_HOME (", "use the built-in kernel")
end

local PRODUCTS = [[local a = cuda.ones({ 4, 4 }, "float32")
  cuda.matmul(a, a)
  cuda.graph(function() cuda.matmul(a, a) end)]]

tests["where cuBLAS is absent or refuses, products use the built-in kernel"] = function()
  local function run(variables)
    variables.FAKE_LOG = "1"
    return t.run_faked_with_nvrtc(PRODUCTS, variables)
  end
  t.equal(run {}, ("product\n"):rep(3))
  t.equal(run { FAKE_CUBLAS = "none" }, ("launch on 0\n"):rep(2))
  local refusing = { FAKE_FAIL = "cublasGemmStridedBatchedEx=15" }
  t.contains(
    t.run_faked("print(cuda.doctor())", refusing),
    "on cuda:0 it refuses float16, bfloat16,",
    "built-in kernel"
  )
  t.equal(run(refusing), ("launch on 0\n"):rep(2))
  t.equal(run { FAKE_FAIL = "cublasCreate_v2=8" }, ("launch on 0\n"):rep(2))
end

tests["cuBLAS is given each layout as it is, and a stack times one matrix as one product"] = function()
  local script = [[local function stack(count, rows, columns, layout)
      local shape = layout == "columns" and { count, columns, rows } or { count, rows, columns + (layout and 2 or 0) }
      local values = {}
      for i = 1, shape[1] * shape[2] * shape[3] do values[i] = math.random(-9, 9) end
      local function view(device)
        local a = cuda.to_device(values, "float32"):to(device):reshape(shape)
        return layout == "columns" and a:transpose(1, 3, 2) or a:view({}, {}, { 1, columns })
      end
      return view "cuda", view("cpu"):to_table()
    end
    local function try(left, right, rows, columns, left_layout, right_layout)
      local a, x = stack(left, rows, 5, left_layout)
      local b, y = stack(right, 5, columns, right_layout)
      for n, matrix in ipairs(cuda.matmul(a, b):to_table()) do
        for i, row in ipairs(matrix) do
          for j, got in ipairs(row) do
            for k = 1, 5 do got = got - x[math.min(n, left)][i][k] * y[math.min(n, right)][k][j] end
            assert(got == 0)
          end
        end
      end
    end
    for _, left in ipairs { false, "columns", "cropped" } do
      for _, right in ipairs { false, "columns", "cropped" } do
        try(2, 2, 3, 4, left, right) try(1, 2, 3, 4, left, right) try(2, 2, 1, 4, left, right)
        try(2, 2, 3, 1, left, right)
      end
    end
    try(2, 1, 3, 4) try(2, 1, 3, 4, "cropped") try(2, 1, 3, 4, "columns") try(1, 2, 3, 1) try(2, 1, 3, 1)]]
  t.equal(
    t.run_faked(script, { FAKE_CUBLAS = "float32" }),
    ("2 of 3 x 4\n2 of 3 x 4\n2 of 1 x 4\n2 of 3 x 1\n"):rep(9)
      .. "1 of 6 x 4\n1 of 6 x 4\n2 of 3 x 4\n1 of 2 x 3\n1 of 6 x 1\n"
  )
end

tests["a failure of cuBLAS is given in words"] = function()
  local failing = { FAKE_FAIL = "cublasGemmStridedBatchedEx=13" }
  local message = "cuBLAS failed: the function failed to launch (CUBLAS_STATUS_EXECUTION_FAILED)"
  t.contains(t.run_faked(PRODUCTS, failing), "script.lua:2: " .. message)
  t.contains(t.run_faked("print(cuda.doctor())", failing), "unusable: ", message)
end

tests["with no cuBLAS, a GPU's products are still right"] = function()
  if not t.on_gpu then t.skip "it needs a GPU" end
  local script = [[for dtype in ("float16 bfloat16 float32 float64 complex64 complex128"):gmatch "%S+" do
      local a = cuda.to_device({ { 1, 2 }, { 3, 4 } }):astype(dtype)
      assert(cuda.matmul(a, a):eq({ { 7, 10 }, { 15, 22 } }):all(), dtype)
    end
    print(cuda.doctor():match "no cuBLAS")]]
  local variables = { LD_PRELOAD = t.fake_preload, FAKE_CUBLAS = "none", TEST_WRAPPER = false }
  t.equal(t.run(script, variables), "no cuBLAS\n")
  t.contains(cuda.doctor(), "libcublas.so")
end

return tests
