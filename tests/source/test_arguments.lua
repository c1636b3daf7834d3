-- Vectors by value, rows of pointers, opaque pointers, and struct variables.

local t, cuda = require "support", require "cudalua"
local tests = {}

local module = cuda.module [[
struct alignas(16) State { int a, b; };
__global__ void vectors(float4 f, int2 i, dim3 d, uchar3 u, double *out) {
  double all[] = {f.x, f.y, f.z, f.w, 1.0 * i.x, 1.0 * i.y, 1.0 * d.x, 1.0 * d.y, 1.0 * d.z, 1.0 * u.x, 1.0 * u.z};
  for (int n = 0; n < 11; n++) out[n] = all[n];
}
__global__ void complexes(float2 a, double2 b, cudalua::complex<float> c, double *out) {
  out[0] = a.x, out[1] = a.y, out[2] = b.x, out[3] = b.y, out[4] = ((float *)&c)[0], out[5] = ((float *)&c)[1];
}
__global__ void rows(const double *const *__restrict__ in, double *__restrict__ *out) {
  if (in && in[blockIdx.x]) out[blockIdx.x][threadIdx.x] += in[blockIdx.x][threadIdx.x];
}
__global__ void wide_rows(float4 **rows, State **states, void **any) { states[1]->b = rows[1]->w + *(char *)any[0]; }
__global__ void touch(State *to, const State *from) { to->b += from->a; }]]
local vectors, complexes, rows = module:kernel "vectors", module:kernel "complexes", module:kernel "rows"
local touch = module:kernel "touch"[{ 1, 1 }]
local State = cuda.struct("State", { { "a", "int32" }, { "b", "int32" } }, { align = 16 })

local function vector(name, dtype, letters, options)
  return cuda.struct(name, t.list(#letters, function(i) return { letters:sub(i, i), dtype } end), options)
end

tests["a vector takes a list or a struct value"] = function()
  local out, want = cuda.zeros(11), { 1.5, 2, 3, 4, -5, 6, 7, 8, 9, 10, 255 }
  vectors[{ 1, 1 }]({ 1.5, 2, 3, 4 }, { -5, 6.0 }, { 7, 8, 9 }, { 10, 0, 255 }, out)
  t.same(out, want)
  vectors[{ 1, 1 }](
    vector("F", "float32", "xyzw") { x = 1.5, y = 2, z = 3, w = 4 },
    vector("I", "int32", "xy", { align = 8 }) { x = -5, y = 6 },
    vector("D", "uint32", "xyz") { x = 7, y = 8, z = 9 },
    vector("U", "uint8", "xyz", { align = 64 }) { x = 10, y = 0, z = 255 },
    out:fill(0)
  )
  t.same(out, want)
end

tests["a pair of floats takes a complex value"] = function()
  local out = cuda.zeros(6)
  complexes[{ 1, 1 }](cuda.complex(1, 2), cuda.complex(0.1, -4), { 5, 6 }, out)
  t.same(out, { 1, 2, 0.1, -4, 5, 6 })
  t.refuses(function() complexes[{ 1, 1 }](1, { 1, 2 }, 1, out) end, "float2 expected, got 1", "list of its 2")
end

tests["wrong vectors are refused"] = function()
  local function refuses(pair, ...)
    local ones = { 1, 1, 1 }
    t.refuses(function() vectors[{ 1, 1 }]({ 1, 2, 3, 4 }, pair, ones, ones, cuda.zeros(11)) end, "#2", ...)
  end
  for _, wrong in ipairs { { 1 }, { 1, 2, 3 }, { x = 1, y = 2 }, { 1, 2, z = 3 }, cuda.complex(1, 2), cuda.zeros(2) } do
    refuses(wrong, "int2 expected", "list of its 2 components")
  end
  refuses({ 1, 2.5 }, "component 2: int32 expected, got 2.5")
  refuses({ 1 << 31, 0 }, "component 1: int32 expected")
  refuses(vector("Other", "float32", "xy") { x = 1, y = 2 }, "field 'x' of Other is float32 in Lua, and int32")
end

tests["a pointer to pointers takes a list of arrays, or rows"] = function()
  local a, b = cuda.zeros(2), cuda.zeros(3)
  local grid = cuda.range(1.0, 12):reshape { 3, 4 }
  rows[{ 2, 2 }](grid:flip(1):view({ 1, 2 }, { 2, 3 }), { a, b })
  t.equal({ a:to_table(), b:to_table() }, { { 10, 11 }, { 6, 7, 0 } })
  rows[{ 3, 2 }]({ a, cuda.null, cuda.opaque(b) }, grid)
  t.same(grid, { { 11, 13, 3, 4 }, { 5, 6, 7, 8 }, { 15, 17, 11, 12 } })
  rows[{ 1, 1 }]({}, cuda.null)
  rows[{ 2, 2 }](a:broadcast_to { 2, 2 }, { b, a:copy() })
  t.same(b, { 16, 18, 0 })
  t.equal(rows:inspect().signature, "void(const double **, double **)")
end

tests["rows may be of vectors, structs or anything"] = function()
  local states, wide = { cuda.zeros(1, State), cuda.zeros(1, State) }, module:kernel "wide_rows"[{ 1, 1 }]
  local floats, bytes = cuda.range(1, 8, 1, "float32"):reshape { 2, 4 }, { cuda.full(1, 3, "int8"), cuda.zeros(1) }
  wide(floats, states, bytes)
  t.equal(states[2][1].b, 11)
  t.refuses(function() wide(cuda.zeros({ 2, 5 }, "float32"), states, bytes) end, "each row must start at a")
  t.refuses(function() wide(floats, { cuda.zeros(1, vector("P", "int32", "ac")) }, bytes) end, "field 'c' of P")
end

tests["wrong rows are refused"] = function()
  local a, freed = cuda.zeros(4), cuda.zeros(4)
  freed:free()
  local function refuses(out, ...)
    t.refuses(function() rows[{ 1, 1 }]({ a }, out) end, "bad argument #2 to kernel 'rows'", ...)
  end
  for _, wrong in ipairs { a, 1, { a, more = a }, State { a = 1, b = 2 } } do
    refuses(wrong, "double ** expected", "a list of arrays, or an array of two axes")
  end
  refuses(cuda.zeros({ 2, 2 }).T, "rows are not contiguous")
  refuses(cuda.zeros({ 2, 2 }, "int8"), 'astype("float64")')
  refuses(a:broadcast_to { 2, 4 }, "read-only")
  refuses({ a, freed }, "item 2: the array was freed")
  refuses({ a, { 1, 2 } }, "item 2: double * expected, got a table", "cuda.to_device")
  refuses({ a:flip(1) }, "item 1: ", "not contiguous")
  if t.on_gpu then refuses({ a:to "cpu" }, "item 1: the array is on cpu") end
end

tests["rows are ordered, recorded, and right beside pending arrays"] = function()
  local a, out = cuda.ones(2), cuda.ones(2)
  local dormant = a * 3
  local root, reader = dormant * 3, out * 3
  rows[{ 2, 2, stream = cuda.stream() }]({ dormant, root }, { out, a })
  t.equal({ out[1], a[2], reader[1], dormant[1] }, { 4, 10, 3, 3 })
  local graph = cuda.graph(function() rows[{ 1, 2 }]({ a * 3 }, { out }) end)
  collectgarbage()
  graph:launch()
  a:fill(1)
  graph:launch()
  t.same(out, { 37, 37 })
  out:free()
  t.refuses(function() graph:launch() end, "one of its arrays was freed")
end

tests["an opaque pointer is to any type, and is looked after"] = function()
  local to = cuda.zeros(4, "int32")
  local from, before = cuda.opaque(cuda.full(4, 2, "int32") * 3), to * 3
  collectgarbage()
  t.equal(tostring(from), "opaque pointer to int32[:] array")
  module:kernel "touch"[{ 1, 1, stream = cuda.stream() }](cuda.opaque(to), from)
  cuda.graph(function() touch(cuda.opaque(to), from) end):launch()
  t.equal({ to[2], before[2] }, { 12, 0 })
  local pointer = cuda.opaque(to)
  t.refuses(function() touch(to, from) end, "cuda.opaque(array)")
  t.refuses(function() touch(cuda.opaque(to:slice(2)), from) end, "does not start at a multiple of 16 bytes")
  t.refuses(function() touch(cuda.opaque(to:broadcast_to { 1, 4 }), from) end, "read-only")
  t.refuses(function() complexes[{ 1, 1 }](pointer, 0, 0, to) end, "float2 expected, got an opaque pointer")
  t.refuses(function() cuda.opaque(to:flip(1)) end, "not contiguous")
  t.refuses(function() cuda.opaque { 1 } end, "bad argument #1 to 'opaque' (array expected, got a table)")
  if t.on_gpu then t.refuses(function() touch(cuda.opaque(to:to "cpu"), from) end, "the array is on cpu") end
  to:free()
  t.refuses(function() touch(pointer, from) end, "the array was freed")
  t.refuses(function() cuda.opaque(to) end, "freed")
end

tests["a variable may hold structs"] = function()
  local own <close> = cuda.module [[
    struct __align__(16) State { int a, b; };
    __constant__ State settings;
    namespace inner { __device__ State table[2][3]; }
    __device__ State *pointer;
    __device__ int count;
    __global__ void k() { inner::table[1][2].b = settings.a * settings.b; }]]
  own:global("settings", "State")[1] = { a = 6, b = 7 }
  own:kernel "k"[{ 1, 1 }]()
  local all = own:global("inner::table", State)
  t.equal({ all.shape, all.dtype, all[2][3].b, own:global("count", "int32")[1] }, { { 2, 3 }, State, 42, 0 })
  local Loose = vector("Loose", "int32", "ab")
  t.refuses(function() own:global("settings", Loose) end, "'settings' does not hold Loose", "alignment 4", "'align'")
  t.refuses(function() own:global("pointer", Loose) end, "'pointer' does not hold Loose")
  t.refuses(function() own:global "settings" end, "pass its dtype")
  t.refuses(function() own:global("count", "float32") end, "global 'count' holds int32, not float32")
end

return tests
