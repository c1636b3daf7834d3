-- Usage: calls.lua SEED COUNT
-- Calls the interface at random, with wrong types, freed objects, coroutines, and finalizers that free and use
-- things at awkward moments. Prints each error that is not one of cudalua's own.

local cuda, t = require "cudalua", require "support"
local classes = t.private("cudalua.core").classes
-- What is drawn in the terminal would be taken for an error.
t.private("cudalua.core").output = function() end

local seed, count = tonumber(arg[1]), tonumber(arg[2])
math.randomseed(seed)

local Pair = cuda.struct("Pair", { { "a", "int32" }, { "b", "float64", 2 } })
local Job = cuda.struct("Job", { { "p", cuda.pointer "float64" } })
local module = cuda.module [[
struct Job { double *p; };
__device__ int g[2];
__global__ void k(cudalua::array<double, 1> a, int n) { if (a.shape[0]) a(0) = n; }
__global__ void v(int2 n, double **rows) {}
__global__ void r(double **rows) {}
__global__ void j(Job job) {}]]
local function plus(a, b) return a + b end
local function fill(a, n) a[cuda.grid(1)] = n end
local seen = {}
local function remember(a, n)
  seen[n] = #a
  a[1] = seen[1] or 0
end
local loop = {}
loop[1] = loop

-- Few dtypes and shapes, so that most of the time goes to calls and not to compiling.
local makers = {
  function() return cuda.range(1.0, 4) end,
  function() return cuda.range(1.0, 4):reshape { 2, 2 } end,
  function() return cuda.zeros(0) end,
  function() return cuda.range(1.0, 2):broadcast_to { 2, 2 } end,
  function() return cuda.to_device { true, false } end,
  function() return cuda.to_device { 2, 1 } end,
  function() return cuda.range(1.0, 4) * 3 end,
  function()
    local leaf = cuda.range(1.0, 4)
    local dormant = leaf * 3
    leaf:assign(dormant * 3)
    return dormant
  end,
  function() return cuda.pinned(4):fill(1) end,
  function() return cuda.zeros(2, Pair) end,
  function() return cuda.zeros(2, Pair)[1] end,
  function() return Pair { a = 1, b = { 2, 3 } } end,
  function() return Job { p = cuda.zeros(2) } end,
  function() return { a = cuda.range(1.0, 4) * 3 } end,
  function() return cuda.stream() end,
  function() return cuda.stream():record() end,
  function()
    return cuda.graph(function() cuda.zeros(3) end)
  end,
  function() return cuda.jit(fill) end,
  function() return cuda.jit(fill)[{ 1, 2 }] end,
  function() return cuda.jit(remember, { scratch = true, heap = 256 })[{ 1, 2 }] end,
  function() return module:kernel("k")[{ 1, 1, stream = cuda.stream() }] end,
  function() return module:kernel("j"):forall(1) end,
  function() return module:kernel(t.pick { "v", "r" }):forall(1) end,
  function() return { cuda.range(1.0, 4) * 3, cuda.opaque(cuda.zeros(2)) } end,
  function() return cuda.opaque(cuda.zeros(2)) end,
  function() return t.on_gpu and cuda.texture(cuda.zeros(4, "float32")) end,
  function() return module:kernel("k")[{ 2, 1, cooperative = true }] end,
  function() return cuda.vectorize(plus) end,
  function() return cuda.reduce(plus) end,
  function() return cuda.declare_device("f", "void()") end,
}
local plain = table.pack(
  nil,
  true,
  false,
  0,
  1,
  1,
  2,
  2,
  -1,
  2.0,
  0.5,
  0 / 0,
  1 / 0,
  math.maxinteger,
  math.mininteger,
  1 << 45,
  "",
  "a",
  "b",
  "k",
  "cpu",
  "float64",
  "int64",
  "%s",
  "\0",
  "()->()",
  t.path "f.npy",
  t.path "f.npz",
  t.path "f.jpg",
  { compress = true },
  { quality = 50, colormap = "diverging" },
  {},
  { 1, 2 },
  { { 1, 2 }, { 3 } },
  { 2, 2 },
  { 0, 1 << 50 },
  { "a" },
  { a = 1, b = { 1, 2 } },
  { min = 0 },
  { mode = "wrap" },
  { align = 16 },
  { channels = 2, filter = "linear" },
  { trace = t.path "trace.json" },
  { path = t.path "f.svg", log = "xy", title = "%s`" },
  { y = { 1, 0 / 0, 1e308 }, style = "bars" },
  { { x = { 2, 1 }, y = { true, false }, label = "\0" }, { y = {} } },
  { heap = 256, scratch = true },
  { heap = -1 },
  { heap = 1 << 45 },
  { scratch = "a" },
  { { "a", "int8" } },
  loop,
  plus,
  os.clock,
  io.stdout,
  coroutine.create(print),
  cuda.null,
  cuda.float64,
  Pair,
  Job,
  cuda.complex(1, 2),
  cuda.device(),
  cuda.threadIdx
)

local objects = {}
local function object()
  local slot = math.random(#makers)
  if not objects[slot] or math.random(4) == 1 then objects[slot] = select(2, pcall(makers[slot])) end
  return objects[slot]
end

local function value()
  if math.random(3) == 1 then return object() end
  return plain[math.random(plain.n)]
end

local function sorted_values(list, source)
  for _, name in ipairs(t.private("cudalua.base.check").sorted_keys(source)) do
    local is_slow = name == "doctor" or name == "benchmark" or name == "show"
    if type(source[name]) == "function" and not is_slow then list[#list + 1] = { name, source[name] } end
  end
  return list
end
local sample = { add = cuda.atomic.add }
for name in ("abs arg erfinv frexp ldexp nextafter pow reverse_bits sign"):gmatch "%S+" do
  sample[name] = cuda.math[name]
end
local functions = sorted_values(sorted_values(sorted_values({}, cuda), cuda.random), sample)
sorted_values(sorted_values(functions, cuda.linalg), cuda.fft)

local operators = {
  function(a, b) return a[b] end,
  function(a, b, c) a[b] = c end,
  function(a, ...) return a(...) end,
  function(a) return tostring(a) end,
  function(a, b) return a == b end,
  function(a) return getmetatable(a) == "cudalua.array" and a:assign(a * 3 * 3) and a.ptr end,
  function(a, b, c) return cuda.plot({ x = b, y = a }, c) end,
  function(_, a) return cuda.complex(1, 2) ^ a end,
}

local function choose()
  local choice, first = math.random(3), object()
  local class = classes[tostring(getmetatable(first)):match "^cudalua%.(.*)"]
  local methods = class and sorted_values({}, class.methods) or {}
  if choice == 1 or not class then return t.pick(functions), value() end
  if choice == 2 and methods[1] then return t.pick(methods), math.random(9) == 1 and value() or first end
  return { "an operator", t.pick(operators) }, first
end

local function call()
  local chosen, first = choose()
  local arguments = table.pack(table.unpack({ first, value(), value(), value() }, 1, math.random(4)))
  local run = math.random(8) == 1 and coroutine.wrap(pcall) or pcall
  local ok, result = run(chosen[2], table.unpack(arguments, 1, arguments.n))
  if ok and math.random(3) == 1 and getmetatable(result) == "cudalua.array" then pcall(tostring, result) end
  if chosen[1] == "use" then cuda.use(cuda.device()) end
  if ok or t.is_own_error(result) then return end
  for i = 1, arguments.n do
    arguments[i] = t.private("cudalua.core").describe(arguments[i])
  end
  print(("%s(%s): %s"):format(chosen[1], table.concat(arguments, ", "), result))
end

local function meddle()
  local victim = objects[math.random(#makers)]
  pcall(function() return victim[t.pick { "free", "sum", "free", "fill" }](victim, 1) end)
end

collectgarbage(seed % 2 == 0 and "generational" or "incremental", seed % 2 == 0 and 1 or 105, 400)
local function call_many()
  for _ = 1, count // 2 do
    setmetatable({}, { __gc = math.random(3) == 1 and meddle or nil })
    call()
  end
end
call_many()
-- The other half is profiled. A profile raises the faults that are pending as it begins and ends.
pcall(cuda.synchronize)
local ok, problem = pcall(cuda.profile, call_many, { trace = t.path "all.json" })
if not ok and not t.is_own_error(problem) then print(problem) end
t.remove_scratch()
print "done"
