local t, cuda, watch = require "support", require "cudalua", require "watch"
local tests = {}

local LIBRARY, SOURCES = t.build .. "/.libs", t.quote(t.root .. "/src")

local function succeed(command)
  local output, status = t.shell(command)
  t.equal(status, 0, command .. "\n" .. output)
  return output
end

local function build(compiler, source, rpath)
  local flags = ("-I%s -L%s -lcudalua $(pkg-config --cflags --libs lua5.4)"):format(SOURCES, t.quote(LIBRARY))
  local program = t.quote(t.path "program")
  succeed(
    ("LD_PRELOAD= %s %s -o %s %s %s"):format(compiler, t.quote(source), program, flags, rpath .. t.quote(LIBRARY))
  )
  return program
end

tests["the camera example finds each frame's spot"] = function()
  local program = build("cc -Wall -Wextra -Werror", t.root .. "/examples/embedding/camera.c", "-Wl,-rpath,")
  local output = succeed(watch.prefix .. program)
  t.contains(output, "frame 1: brightest at row 100, column 200", "frame 3: brightest at row 300, column 600")
end

tests["the CUDA runtime example shares its memory and its stream"] = function()
  if select(2, t.shell "command -v nvcc") ~= 0 then t.skip "there is no nvcc" end
  local program = build("nvcc", t.root .. "/examples/embedding/shared_stream.cu", "-Xlinker -rpath,")
  local expected = ("the last value is %d\n"):format(3 * ((1 << 20) - 1) + 1)
  if t.on_gpu then t.equal(succeed(watch.prefix .. program), expected) end
end

tests["a host's own capture is not disturbed"] = function()
  if select(2, t.shell "command -v nvcc") ~= 0 then t.skip "there is no nvcc" end
  local program = build("nvcc", t.root .. "/tests/native/capture.cu", "-Xlinker -rpath,")
  local work = [[local a, host = cuda.ones({ 8, 8 }, "float32"), cuda.pinned({ 8, 8 }, "float32")
    cuda.graph(function() host:assign(a) end):launch()
    assert(cuda.matmul(a, a):sum() == 512)
    a:free()
    cuda.device():trim()]]
  if not t.on_gpu then return end
  t.equal(succeed(program .. " " .. t.quote(work)), "cudaSuccess\n")
  -- Under compute-sanitizer, any program's cuModuleUnload invalidates a capture, and closing a state calls that.
  t.equal(succeed(watch.prefix .. program .. " " .. t.quote(work) .. " keep"), "cudaSuccess\n")
end

tests["the headers suit strict C and C++"] = function()
  local source = t.write("use.c", "#include <cudalua_dlpack.h>\n")
  for _, compiler in ipairs { "cc -std=c99", "c++ -std=c++11 -x c++" } do
    local flags = "-Wall -Wextra -Werror -pedantic -fsyntax-only $(pkg-config --cflags lua5.4)"
    succeed(("LD_PRELOAD= %s %s -I%s %s"):format(compiler, flags, SOURCES, t.quote(source)))
  end
end

tests["the DLPack declarations agree with its own header"] = function()
  if select(2, t.shell "echo '#include <dlpack/dlpack.h>' | LD_PRELOAD= cc -E - >/dev/null") ~= 0 then
    t.skip "there is no DLPack header to compare with"
  end
  succeed(("LD_PRELOAD= cc -fsyntax-only -I%s %s"):format(SOURCES, t.quote(t.root .. "/tests/native/check_dlpack.c")))
end

tests["only what the headers declare is exported"] = function()
  local declared = t.read(t.root .. "/src/cudalua.h") .. t.read(t.root .. "/src/cudalua_dlpack.h")
  for _, name in ipairs { "libcudalua.so", "cudalua.so" } do
    local symbols = succeed("nm -D --defined-only " .. t.quote(LIBRARY .. "/" .. name))
    t.contains(symbols, "luaopen_cudalua", "cudalua_push_array")
    for symbol in symbols:gmatch "(%S+)\n" do
      local is_instrumentation = symbol:find "^__[ag]" or symbol == "mangle_path"
      assert(declared:find("CUDALUA_API [^\n]*[ *]" .. symbol .. "%(") or is_instrumentation, symbol)
    end
  end
end

local function exchange(peer, device)
  local script, library = t.quote(t.root .. "/tests/native/dlpack_peer.py"), t.quote(LIBRARY .. "/libcudalua.so")
  local shared = "[[-1.0, -1.0], [1.0, 4.0], [2.0, 5.0]] [[-2.0, -2.0], [2.0, 8.0], [4.0, 10.0]]\n"
  local output = succeed(("python3 %s liblua5.4.so.0 %s %s %s"):format(script, library, peer, device))
  t.equal(output, "0.x " .. shared .. "1.x " .. shared .. "done\n")
end

local function can_import(module) return select(2, t.shell(("python3 -c 'import %s'"):format(module))) == 0 end

tests["a tensor goes to NumPy and back with no copy, read-only or not"] = function()
  if t.read(t.build .. "/Makefile"):find "%-fsanitize" then t.skip "Python cannot load a sanitizer's build" end
  if not can_import "numpy; assert numpy.from_dlpack(numpy.ones(1), copy=False).flags.writeable" then
    assert(not os.getenv "CI", "CI needs NumPy with DLPack 1.x")
    t.skip "there is no NumPy with DLPack 1.x"
  end
  exchange("numpy", "cpu")
end

for _, peer in ipairs { "torch", "cupy" } do
  tests["a tensor goes to " .. peer .. " and back with no copy"] = function()
    if not (t.on_gpu and can_import(peer)) then t.skip("it needs a GPU, and " .. peer) end
    exchange(peer, "cuda")
  end
end

local function command(arguments, input, runner)
  local prefix = ("cd %s && printf %%s %s | CUDALUA_CACHE=own "):format(t.quote(t.path ""), t.quote(input or ""))
  return t.shell(prefix .. (runner or watch.prefix) .. t.quote(t.build .. "/cudalua") .. " " .. arguments)
end

tests["the command runs scripts with cuda set"] = function()
  t.write("a b.lua", "print(cuda.range(1, 3):sum(), arg[0], ...); os.exit(3)")
  t.equal({ command "'a b.lua' x 'y z'" }, { "6\ta b.lua\tx\ty z\n", 3 })
  t.equal({ command("", "print(cuda.int8(300))") }, { "44\n", 0 })
  t.equal({ command "--version" }, { "cudalua " .. cuda.version .. "\n", 0 })
  t.contains(command "--help", "cudalua doctor")
  local output, status = command "cache empty"
  t.equal({ output:match "[^\n]*", status }, { "cudalua: 'cache empty' is not a command", 2 })
end

tests["the REPL outlives a kernel's mistakes"] = function()
  local output, status = command(
    "-i",
    "a = cuda.zeros(2)\ncuda.parallel_for(3, function(i) a[i] = i end)\ncuda.synchronize()\n"
      .. "cuda.parallel_for(1, function() a[1] = 'x' end)\na:sum() * 14\n"
  )
  t.contains(output, "stdin:1: index 3 is out of range", "must be a number", "42.0")
  t.equal(status, 0)
end

-- The shell would have a command in the background ignore Ctrl-C, so the interrupt comes from the background.
tests["Ctrl-C at the REPL ends a wait, and not the session"] = function()
  local lines = {
    "flag, a = cuda.pinned(1, 'int32'):fill(0), cuda.zeros(1)",
    "stall = cuda.kernel '__global__ void k(long long p, double *a) { while (!*(volatile int *)p) {} *a = 42; }'",
    "open = cuda.kernel('__global__ void k(long long p) { *(volatile int *)p = 1; }', { target = 'cpu' })",
    "interrupt = function() io.popen '(sleep 0.5; kill -INT $PPID) &':close() end",
    "cuda.device('cpu'):trim(); stall[{ 1, 1, stream = cuda.stream() }](flag.ptr, a)",
    "interrupt(); cuda.synchronize()",
    "interrupt()",
    "a",
    "open[{ 1, 1 }](flag.ptr)",
    "a[1]",
  }
  -- compute-sanitizer would wait for the stalled kernel.
  local output, status = command("-i", table.concat(lines, "\n") .. "\n", "")
  t.equal({ status, select(2, output:gsub("interrupted!", "")), output:match "42%.0" }, { 0, 2, "42.0" }, output)
end

tests["a fault that nothing waited for makes the command fail"] = function()
  for _, ending in ipairs { "", "os.exit()", "os.exit(0, true)" } do
    local output, status =
      command("-", "local a = cuda.zeros(1); cuda.parallel_for(2, function(i) a[i] = 1 end) " .. ending)
    t.equal({ status, select(2, output:gsub("index 2 is out of range", "")) }, { 1, 1 })
  end
end

tests["doctor runs a kernel, and the cache can be emptied"] = function()
  local output, status = command "doctor"
  t.contains(output, "C++ compiler", "test kernel     ran on " .. tostring(cuda.device()))
  t.equal({ status, command("cache"):find "%(0 entries" }, { 0 })
  t.write("own/keep.txt", "")
  t.equal({ command("cache clear"):match "%(%d+ entries", t.read(t.path "own/keep.txt") }, { "(0 entries", "" })
  local broken = "CUDALUA_DEVICE=cpu CUDALUA_CXX=none CUDALUA_CACHE=off " .. t.quote(t.build .. "/cudalua")
  output, status = t.shell(broken .. " doctor")
  t.contains(output, "test kernel     failed: ")
  t.equal({ status, t.shell(broken .. " cache") }, { 1, "cudalua: the cache is not in use: CUDALUA_CACHE is off\n", 1 })
end

return tests
