-- The declarations in lua/cudalua/libraries, and living with OpenBLAS.

local t, cuda = require "support", require "cudalua"
local Library = t.private "cudalua.libraries.library"
local cublas, openblas = t.private "cudalua.libraries.cublas", t.private "cudalua.libraries.openblas"
local tests = {}

local TYPES = { void = "void", status = "int", text = "const char *", int = "int", int64 = "long long" }
TYPES.float, TYPES.double, TYPES.handle = "float", "double", "void *"
TYPES.bytes, TYPES.read, TYPES.write = "read_only *", "read_only *", "writable *"
TYPES.update, TYPES.work, TYPES.out, TYPES.int_at = "writable *", "writable *", "writable *", "const int *"
TYPES.size, TYPES.letter, TYPES.int_plan = "size_t", "signed char", "int"
for _, role in ipairs { "pointer", "address", "null", "list", "plan" } do
  TYPES[role] = "void *"
end

-- As in src/core/handle.h.
local CONVENTIONS = {
  create = "int (*)(void **)",
  set_stream = "int (*)(void *, void *)",
  set_plan_stream = "int (*)(int, void *)",
  set_plan_work = "int (*)(int, void *)",
  status_name = "const char *(*)(int)",
  status_text = "const char *(*)(int)",
}

-- What the C++ compiler says of a library's declarations, after a preamble that opens a namespace. `others`
-- replaces some of the types.
local function complaints(library, preamble, flags, others)
  local lines = { '#include "agree.h"', preamble }
  local function expect(name, pointer)
    table.insert(lines, ('static_assert(same((%s)nullptr, (decltype(&%s))nullptr), "%s");'):format(pointer, name, name))
  end
  for name, row in pairs(library.routines) do
    local words = Library.parse(row)
    local types = {}
    for _, role in ipairs(words) do
      if role ~= "reached" and role ~= "plan_work" then table.insert(types, (others or {})[role] or TYPES[role]) end
    end
    expect(name, ("%s (*)(%s)"):format(types[1], table.concat(types, ", ", 2)))
  end
  for purpose, name in pairs(library.conventions) do
    expect(name, CONVENTIONS[purpose])
  end
  for _, numbers in ipairs { library.constants, library.statuses } do
    for name, number in pairs(numbers) do
      table.insert(lines, ('static_assert(%s == %d, "%s");'):format(name, number, name))
    end
  end
  local source = t.quote(t.write("check.cc", table.concat(lines, "\n") .. "}\n"))
  local command = "env -u LD_PRELOAD c++ -std=c++17 -fsyntax-only -I%s %s %s"
  return (t.shell(command:format(t.quote(t.root .. "/tests/native"), flags, source)))
end

local function need_openblas()
  local found, why = openblas.find()
  if found then return end
  assert(not os.getenv "CI", "CI needs OpenBLAS: " .. why)
  t.skip(why)
end

-- C++ sees an older overload of the product too, so the one with a cublasComputeType_t is picked out first.
local CUBLAS = [[#include <cublas_v2.h>
namespace check {
using product = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void *,
  const void *, cudaDataType, int, long long, const void *, cudaDataType, int, long long, const void *, void *,
  cudaDataType, int, long long, int, cublasComputeType_t, cublasGemmAlgo_t);
std::remove_pointer_t<decltype(static_cast<product>(::cublasGemmStridedBatchedEx))> cublasGemmStridedBatchedEx;]]

tests["cuBLAS's declarations agree with its header"] = function()
  local include = t.need_toolkit()
  if not io.open(include .. "/cublas_v2.h") then t.skip "the toolkit's headers are not all there" end
  t.equal(complaints(cublas.library, CUBLAS, "-I" .. t.quote(include)), "")
end

tests["OpenBLAS's declarations agree with its header, and wrong ones would not"] = function()
  local flags, status = t.shell "pkg-config --cflags openblas"
  assert(status == 0 or not os.getenv "CI", "CI needs OpenBLAS's header")
  if status ~= 0 then t.skip "OpenBLAS's header is not installed" end
  local preamble = "#include <cblas.h>\nnamespace check {"
  flags = flags:match "[^\n]*"
  t.equal(complaints(openblas.library, preamble, flags), "")
  local wrong = { conventions = {}, constants = { CblasTrans = 111 }, routines = {} }
  wrong.routines.cblas_sscal = "void: int double write int"
  wrong.routines.cblas_dscal = "void: int double read int"
  wrong.routines.cblas_cscal = "void: int bytes write"
  t.equal(select(2, complaints(wrong, preamble, flags):gsub("error: static.assert", "")), 4)
end

-- These headers do not mark a transform's input as const.
local UNMARKED = { read = "void *" }

tests["the declarations of cuSOLVER and cuFFT agree with their headers"] = function()
  local include = t.need_toolkit()
  if not (io.open(include .. "/cusolverDn.h") and io.open(include .. "/cufft.h")) then
    t.skip "the toolkit's headers are not all there"
  end
  local cusolver, flags = t.private "cudalua.libraries.cusolver", "-w -I" .. t.quote(include)
  local preamble = "#include <cusolverDn.h>\nnamespace check {"
  t.equal(complaints(cusolver.library, preamble, flags), "")
  t.equal(complaints(cusolver.batched, preamble, flags), "")
  local cufft = t.private "cudalua.libraries.cufft"
  t.equal(complaints(cufft.library, "#include <cufft.h>\nnamespace check {", flags, UNMARKED), "")
end

tests["the declarations of LAPACK and FFTW agree with their headers"] = function()
  local _, status = t.shell "env -u LD_PRELOAD c++ -E -xc++ -include lapack.h -include fftw3.h /dev/null >/dev/null"
  assert(status == 0 or not os.getenv "CI", "CI needs the headers of LAPACK and FFTW")
  if status ~= 0 then t.skip "the headers of LAPACK and FFTW are not installed" end
  t.equal(complaints(t.private("cudalua.libraries.lapack").library, "#include <lapack.h>\nnamespace check {", ""), "")
  -- A plan's last int is unsigned there.
  local preamble = [[template <> constexpr bool agree<int, unsigned>() { return true; }
    #include <fftw3.h>
    namespace check {]]
  for _, library in ipairs(t.private("cudalua.libraries.fftw").libraries) do
    t.equal(complaints(library, preamble, "", UNMARKED), "")
  end
end

tests["a new routine is one row"] = function()
  need_openblas()
  local library = Library.declare {
    name = "OpenBLAS",
    files = openblas.library.files,
    conventions = {},
    refusals = {},
    routines = { cblas_dscal = "void: int double write int" },
  }
  local cpu = cuda.device "cpu"
  local a = cuda.to_device({ { 1, 2, 3 }, { 4, 5, 6 } }, "float64"):to(cpu)
  assert(library:load() and library:call("cblas_dscal", cpu, 2, 2, 0.5, a, 2))
  t.same(a, { { 0.5, 2, 1.5 }, { 2, 5, 3 } })
  local function refused(part, ...)
    t.contains(select(2, pcall(library.call, library, "cblas_dscal", cpu, ...)), part)
  end
  refused("does not fit an int", 1, 1 << 31, 0.5, a, 1)
  refused("no row for each repeat", 3, 1, 0.5, a, 1)
  refused("one too many", 1, 1, 0.5, a, 1, 1)
  if t.on_gpu then refused("on another device", 1, 1, 0.5, cuda.ones(1), 1) end
  t.contains(select(2, pcall(library.call_now, library, "cblas_dscal", cpu, 1, 0.5, a, 1)), "must be queued")
  library.path, library.routines.cblas_no_such = nil, "void:"
  t.equal(library:load(), false)
end

local PRODUCT = [[local a = cuda.to_device({ { 1, 2 }, { 3, 4 } }, "float32")
  print(cuda.matmul(a, a):to_table(), cuda.matmul(a, a[1]):to_table()) ]]

tests["with OpenBLAS, a product needs no compiler"] = function()
  need_openblas()
  local output = t.run(PRODUCT .. "print(cuda.doctor())", { CUDALUA_DEVICE = "cpu", CUDALUA_CXX = "false" })
  t.contains(output, "{{7.0, 10.0}, {15.0, 22.0}}\t{5.0, 11.0}\n")
  assert(output:find "\nOpenBLAS +[^\n]* in /[^\n]*openblas", output)
end

tests["with no OpenBLAS, products are still right"] = function()
  local variables = { CUDALUA_DEVICE = "cpu", LD_PRELOAD = t.fake_preload, FAKE_OPENBLAS = "none" }
  t.contains(
    t.run(PRODUCT .. "print(cuda.doctor())", variables),
    "{{7.0, 10.0}, {15.0, 22.0}}\t{5.0, 11.0}\n",
    "not found: for speed, install libopenblas.so.0",
    "matrix products use the built-in kernel"
  )
end

tests["under a cap on memory that OpenBLAS would wait on, products do without it"] = function()
  if t.under_sanitizer then t.skip "a sanitizer cannot run under the cap" end
  local why = 'print(debug.getregistry()["cudalua.require"]("cudalua.libraries.openblas").find())'
  local script = t.write("capped.lua", 'local cuda = require "cudalua"; ' .. PRODUCT .. why)
  local command = "ulimit -v 390000; CUDALUA_DEVICE=cpu timeout 60 %s %s"
  local output = t.shell(command:format(t.quote(arg[-1]), t.quote(script)))
  t.contains(output, "{{7.0, 10.0}, {15.0, 22.0}}", "MiB of address space; see ulimit -v")
end

local BUSY = [[local a, product = cuda.ones({ 400, 400 }, "float32"), nil
  assert(cuda.matmul(a, a)[1][1] == 400)
  for _ = 1, 30 do product = cuda.matmul(a, a) end ]]

tests["exit in the midst of OpenBLAS's work is clean"] = function()
  need_openblas()
  local variables = { CUDALUA_DEVICE = "cpu", ASAN_OPTIONS = (os.getenv "ASAN_OPTIONS" or "") .. ":detect_leaks=0" }
  local script = [[local a = cuda.ones({ 900, 900 }, "float32")
    assert(cuda.matmul(a, a)[1][1] == 900)
    for _ = 1, 30 do cuda.matmul(a, a) end
    local start = cuda.clock()
    while cuda.clock() < start + 0.02 do end
    os.exit(3)]]
  for _ = 1, 3 do
    t.equal({ t.run(script, variables) }, { "", 3 })
  end
end

tests["a fork in the midst of OpenBLAS's work leaves the parent working"] = function()
  need_openblas()
  local script = [[local system = require "system"
    for _ = 1, 5 do
      if system.fork() == 0 then system.exit_now(0) end
      system.wait()
    end
    print(product[400][400])]]
  t.equal({ t.run(BUSY .. script, { CUDALUA_DEVICE = "cpu" }) }, { "400.0\n", 0 })
end

tests["OpenBLAS's threads leave signals to the host"] = function()
  need_openblas()
  local script = [[local pid = io.open "/proc/self/stat":read "n"
    print(io.popen(("cd /proc/%d/task && grep SigBlk */status | grep -v ^%d/"):format(pid, pid)):read "a")]]
  local output, threads = t.run(BUSY .. script, { CUDALUA_DEVICE = "cpu" }), 0
  local SIGINT = 2
  for mask in output:gmatch "SigBlk:%s*(%x+)" do
    threads = threads + 1
    assert(tonumber(mask, 16) >> (SIGINT - 1) & 1 == 1, output)
  end
  assert(threads > 0, output)
end

return tests
