-- Files, PTX and CUBINs in place of a source's text.

local cuda, t = require "cudalua", require "support"

local tests = {}

tests["a file finds the headers beside it, and its errors name it"] = function()
  t.write("amount.h", "#define AMOUNT 9")
  t.write("set.cu", '#include "amount.h"\n__global__ void set(int *p) { *p += AMOUNT; }')
  local out = cuda.zeros(1, "int32")
  cuda.kernel { file = t.path "set.cu" }[{ 1, 1 }](out)
  cuda.module { file = t.path "set.cu" }:kernel "set"[{ 1, 1 }](out)
  cuda.kernel({ source = "__global__ void set(int *p) { *p += N; }" }, { defines = { N = 100 } })[{ 1, 1 }](out)
  t.same(out[1], 118)
  t.write("wrong.cu", "// one\r\n__global__ void k() { missing = 1; }\r\n")
  t.contains(select(2, pcall(cuda.kernel, { file = t.path "wrong.cu" })), "wrong.cu:2: compile error", "missing = 1")
end

tests["mistaken items are refused"] = function()
  t.refuses(function() cuda.kernel { "text" } end, "unknown kind of code")
  t.refuses(function() cuda.module { source = "", file = "k.cu" } end, "bad argument #1 to 'module'", "{cubin =}")
  t.refuses(function() cuda.kernel { file = t.path "absent.cu" } end, "cannot load", "absent.cu")
  t.refuses(function() cuda.kernel { ptx = "text" } end, "cannot load the ptx: it is not PTX")
  t.refuses(function() cuda.kernel { ltoir = "\xed\x43\x4e\x7f" } end, "got LTOIR", "the option 'link'")
  t.refuses(function() cuda.kernel({ ptx = ".version" }, { fastmath = true }) end, "unknown option 'fastmath'")
  t.refuses(function() cuda.module({ ptx = ".version" }, { target = "cpu" }) end, "PTX needs a GPU")
  t.refuses(function() cuda.module "__global__ void k() {}":kernel("k", "void()") end, "only compiled code takes")
  t.refuses(function() cuda.module "__global__ void k() {}":kernel("k", 1) end, "bad argument #2 to 'kernel'")
end

local SOURCE = [[
struct Step { double by; int times; };
extern "C" __global__ void twice(float *x, int n) { for (int i = 0; i < n; i++) x[i] *= 2; }
__global__ void advance(float *x, const float *from, Step step, char more) { *x = *from + step.by * step.times + more; }
__global__ void same(int) {}
__global__ void same(float) {}]]

tests["PTX and CUBINs run"] = function()
  if not t.on_gpu then t.skip "compiled code needs a GPU" end
  local Step = cuda.struct("Step", { { "by", "float64" }, { "times", "int32" } })
  for _, kind in ipairs { "ptx", "cubin" } do
    local code, x = cuda.compile(SOURCE, { output = kind }), cuda.to_device({ 10, 20 }, "float32")
    cuda.kernel({ [kind] = code }, { name = "twice", signature = "void(float32*, int32)" })[{ 1, 1 }](x, 2)
    t.same(x, { 20, 40 })
    t.write("code." .. kind, code)
    local module = cuda.module { file = t.path("code." .. kind) }
    local advance = module:kernel("advance", "void(float32*, const float32*, Step, int8)")
    advance[{ 1, 1 }](x, x:slice(2, 2), Step { by = 0.5, times = 4 }, 3)
    t.same(x, { 45, 40 })
  end
end

tests["a signature is checked against the code, and the arguments against it"] = function()
  for _, kind in ipairs { "ptx", "cubin" } do
    local script = [[
      local function try(f, ...) print((select(2, pcall(f, ...)))) end
      local Step = cuda.struct("Step", { { "by", "float64" }, { "times", "int32" } })
      local Other = cuda.struct("Other", { { "by", "float64", 2 } })
      local module, x = cuda.module { [kind] = code }, cuda.zeros(2, "float32")
      local advance = module:kernel("advance", "void(float32*, const float32*, Step, int8)")
      advance[{ 1, 1 }](x, x, Step { by = 1, times = 2 }, 3)
      print(module, advance, advance:inspect().signature)
      try(advance[{ 1, 1 }], x, x, Other { by = { 1, 2 } }, 3)
      try(advance[{ 1, 1 }], cuda.zeros(2), x, Step { by = 1, times = 2 }, 3)
      for _, text in ipairs { "void(float32*)", "void(float32*, int64)", "int32(float32*, int32)", false } do
        try(module.kernel, module, "twice", text or nil)
      end
      try(module.kernel, module, "twise", "void()")
      try(module.kernel, module, "same", "void(int32)")
      try(module.kernel, module, "_Z4samef", "void(int64)")
      try(module.global, module, "g")
      try(cuda.kernel, { [kind] = code })
      for length = 5, kind == "cubin" and #code - 1 or 0, 97 do
        assert(select(2, pcall(cuda.module, { cubin = code:sub(1, length) })):find "cut short, or not a GPU's code")
      end
      print "done"]]
    local prefix = ("local kind = %q; local code = cuda.compile(%q, { output = kind })\n"):format(kind, SOURCE)
    t.contains(
      t.run_faked_with_nvrtc(prefix .. script, { FAKE_LOG = "1" }),
      "launch on 0\nmodule with kernels {advance, same, same, twice}",
      "kernel 'advance' (" .. kind:upper() .. ")\tvoid(float *, const float *, Step, ",
      "bad argument #3 to kernel 'advance' (Step expected, got Other)",
      "(float * expected, got float64[:] array)",
      "kernel 'twice' has 2 parameters, and the signature has 1",
      "parameter #2 of kernel 'twice' is a value of 4 bytes, and the signature has int64",
      "a kernel returns void, and the signature has int32",
      "needs a signature",
      "no kernel named 'twise'",
      "several kernels named 'same'\n  name one of: _Z4samef, _Z4samei",
      "parameter #1 of kernel '_Z4samef'",
      "'global' needs a module that was made from source",
      "needs the options 'name' and 'signature'\n  its kernels are: advance, same, same, twice",
      "done"
    )
  end
end

tests["a kernel launches another, with the device runtime linked"] = function()
  if not t.on_gpu then t.skip "the device runtime needs a GPU" end
  local library = t.need_toolkit() .. "/../lib64/libcudadevrt.a"
  if not io.open(library) then library = t.need_toolkit() .. "/../lib/libcudadevrt.a" end
  if not io.open(library) then t.skip "libcudadevrt.a is not beside the toolkit's headers" end
  local script = [[
    local parent = cuda.kernel([=[
__global__ void child(int *out) { out[threadIdx.x] = threadIdx.x + 1; }
__global__ void parent(int *out, int count) { child<<<1, count>>>(out); }]=], { name = "parent", link = { file = %q } })
    local out = cuda.zeros(3, "int32")
    parent[{ 1, 1 }](out, 3)
    print(table.concat(out:to_table(), " "))]]
  t.contains(t.run(script:format(library), { TEST_WRAPPER = false }), "1 2 3")
end

return tests
