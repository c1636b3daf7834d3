local t, cuda = require "support", require "cudalua"
local tests = {}

local compiles = t.private("cudalua.kernels.specialisations").compiles

tests["a signature compiles at once, and checks the arguments"] = function()
  local function fill(x, image, n)
    image[1][1], image[1][2] = cuda.uint8(x * cuda.float32(1) - 16777216), n
  end
  local before = compiles()
  local kernel, image =
    cuda.jit(fill, { signature = "void(float64, uint8[:, :], uint32)" }), cuda.zeros({ 1, 2 }, "uint8")
  t.equal(compiles(), before + 1)
  kernel[{ 1, 1 }](16777217, image, 7.0)
  t.same({ image:to_table(), compiles() }, { { { 1, 7 } }, before + 1 })
  t.refuses(
    function() kernel[{ 1, 1 }](1, image[1], 7) end,
    "bad argument #2 to kernel 'fill' (uint8[:,:] expected, got uint8[:] array)"
  )
  t.refuses(function() kernel[{ 1, 1 }](1, image, -1) end, "#3", "uint32 expected, got -1")
  t.refuses(function() kernel[{ 1, 1 }](1, image) end, "takes 3 arguments, got 2")
  t.refuses(function() cuda.jit(fill, { signature = "void(int32)" }) end, "counts of parameters: 1 and 3")
  t.refuses(function() cuda.jit(fill, { signature = "void(flaot32, int8, int8)" }) end, "did you mean 'float32'")
  for _, text in ipairs { "float64", "void(int8,)", "void(int8[], int8, int8)", "void(int8[3], int8, int8)" } do
    t.refuses(function() cuda.jit(fill, { signature = text }) end, "is malformed")
  end
  t.refuses(function()
    cuda.jit(function(a) a[1] = 0.5 end, { signature = "void(int32[:])" })
  end, "must be an integer")
end

tests["what is no kernel is refused"] = function()
  local square = cuda.jit(function(x) return x * x end, { signature = "float32(float32)" })
  t.refuses(function() square[{ 1, 1 }](2) end, "cannot return a value", "kernel[{grid, block}]", "cuda.vectorize")
  t.refuses(function() cuda.jit(math.sin) end, "got a C function", "wrap it")
  t.refuses(function() cuda.jit "__global__ void k() {}" end, "cuda.kernel")
  t.refuses(function() cuda.jit(square, { defines = {} }) end, "unknown option 'defines'")
  local kernel = cuda.jit(function(a) a[1] = 1 end)
  kernel[{ 1, 1 }](cuda.zeros(1))
  t.refuses(function() kernel[{ 1, 1 }](cuda.zeros(1), 2) end, "kernel 'kernel' takes 1 argument, got 2")
  t.refuses(function() kernel[{ 1, 1 }] { 0 } end, "'a', which is a Lua table", "cuda.to_device")
  if t.on_gpu then t.refuses(function() kernel[{ 1, 1 }](cuda.zeros(1):to_host()) end, "argument #1", "is on cpu") end
  kernel:free()
  t.refuses(function() kernel[{ 1, 1 }](cuda.zeros(1)) end, "was freed")
  t.refuses(
    function() t.private("cudalua.compiler.front.bytecode").read("\27Lua\x53", "=x", "x") end,
    "this is Lua 5.3"
  )
end

tests["inspect shows the code, and launches nothing"] = function()
  local a = cuda.zeros({ 1, 1 }, "int32")
  local line = t.line()
  local kernel = cuda.jit(function(x, n) x[1][1] = n end, { name = 'odd "name" */ 100%' })
  local report = kernel:inspect(a, 2)
  t.contains(report.source, ("#line %d "):format(line + 1), "test_interface.lua")
  t.equal(
    { report.signature, a[1][1], tostring(kernel) },
    { "void(int32[:,:], integer)", 0, [[kernel 'odd "name" */ 100%' (Lua)]] }
  )
  assert(not t.on_gpu or report.ptx:find ".entry" and report.registers > 0)
end

tests["compile gives a kernel or a device function"] = function()
  t.need_nvrtc()
  local function twice(x) return 2 * x end
  t.contains(
    cuda.compile(twice, { signature = "float32(float32)", name = "twice", arch = "sm_89" }),
    ".visible .func",
    "twice(",
    ".target sm_89"
  )
  t.contains(
    cuda.compile(cuda.jit(twice), { signature = "complex64(complex64)", output = "cuda" }),
    'extern "C" __device__ cudalua::complex<float>'
  )
  local function clear(a) a[cuda.grid(1)] = 0 end
  t.contains(cuda.compile(clear, { signature = "void(int8[:])" }), ".entry lua_clear", "trap")
  local captured = cuda.zeros(1, "int8")
  local function read(a) a[1] = captured[1] end
  t.equal(cuda.compile(read, { signature = "void(int8[:])", output = "cuda" }):find "array<const", nil)
  t.refuses(function() cuda.compile(twice) end, "needs the option 'signature'")
  t.refuses(function() cuda.compile(twice, { signature = "int32(float32)" }) end, "the result must be an integer")
  t.refuses(function()
    cuda.compile(function() cuda.syncgrid() end, { signature = "void()" })
  end, "only in a kernel that cudalua launches")
  t.refuses(function() cuda.compile("int x;", { output = "cuda" }) end, "is for a Lua function")
end

tests["every pass can be inspected"] = function()
  local function sum(a, out)
    for i = 1, #a do
      out[1] = out[1] + a[i]
    end
  end
  local compiler, shown = t.private "cudalua.compiler.init", {}
  local function observe(pass, blocks) shown[pass] = t.private("cudalua.compiler.ir").show(blocks) end
  compiler.kernel({ fn = sum, name = "sum", options = {}, observe = observe }, { cuda.zeros(3), cuda.zeros(1) })
  t.contains(t.private("cudalua.compiler.front.flow").show(compiler.prototypes[sum]), "(loop)", "binary add")
  local function checks(pass) return select(2, shown[pass]:gsub("check%(", "")) end
  t.equal({ checks "infer", checks "simplify", checks "ranges", checks "dead code" }, { 3, 3, 3, 1 })
  t.contains(shown.ranges, "in [1, 1073741823]")
end

tests["code that does not compile is reported as cudalua's own bug"] = function()
  local program = t.private("cudalua.toolchain.program").generated("not C++", {})
  t.refuses(function() program:build({ kind = "cpu" }, {}) end, "internal error", "a bug in cudalua")
end

return tests
