local t, cuda = require "support", require "cudalua"
local tests = {}

local shared = require "structs.bodies"
local Vec, Body, body, bodies = shared.Vec, shared.Body, shared.body, shared.bodies
local Job = cuda.struct("Job", { { "from", cuda.pointer(Vec) }, { "to", cuda.pointer "float32" }, { "n", "int32" } })

local module = cuda.module [[
#define T oops
#define type oops
struct Vec { float x, y, z; };
struct Body { char id; Vec at; double mass; unsigned short tags[3]; };
struct Job { const Vec *from; float *to; int n; };
__global__ void move(Body *bodies, Vec by) { bodies[threadIdx.x].at.y += by.y; bodies[threadIdx.x].tags[1]++; }
__global__ void weigh(cudalua::array<const Body, 1> bodies, const Vec *scale, double *out) {
  out[threadIdx.x] = bodies(threadIdx.x).mass * scale->z;
}
__global__ void by_value(Job job) {
  if (job.from && threadIdx.x < job.n) job.to[threadIdx.x] = job.from[threadIdx.x].y;
}
__global__ void by_pointer(Job *job) { if (threadIdx.x < job->n) job->to[threadIdx.x] += job->from[threadIdx.x].x; }
__global__ void vector(float3 v, float *out) { *out = v.z; }]]

tests["CUDA C takes structs in arrays, by value and through pointers"] = function()
  local a, out = bodies(3), cuda.zeros(3)
  module:kernel("move")[{ 1, 3 }](a, Vec { x = 0, y = 0.5, z = 0 })
  t.same({ a:field("at", "y"):to_table(), a[2].tags[2] }, { { 2.5, 4.5, 6.5 }, 1 })
  module:kernel("weigh")[{ 1, 3 }](a:slice(-1, 1, -1), Vec { x = 0, y = 0, z = 4 }, out)
  t.same(out, { 3, 2, 1 })
  local z = cuda.zeros(1, "float32")
  module:kernel("vector")[{ 1, 1 }](Vec { x = 1, y = 2, z = 3 }, z)
  t.same(z, { 3 })
  t.refuses(function() module:kernel("move")[{ 1, 1 }](Body(body(1)), Vec(a[1].at)) end, "writes would be lost")
  t.refuses(function() module:kernel("move")[{ 1, 1 }](a, { x = 1 }) end, "argument #2", "cuda.struct")
  t.refuses(function() module:kernel("move")[{ 1, 1 }](out, a[1].at) end, "argument #1", "cuda.struct")
  t.refuses(function() module:kernel("vector")[{ 1, 1 }](Vec(a[1].at), a) end, "float * expected, got Body[:] array")
end

tests["a struct's pointers are checked, ordered and kept"] = function()
  local from, to = cuda.to_device({ { x = 1, y = 2, z = 3 }, { x = 4, y = 5, z = 6 } }, Vec), cuda.zeros(2, "float32")
  local job, by_value, by_pointer =
    Job { from = from, to = to, n = 2 }, module:kernel "by_value", module:kernel "by_pointer"
  by_value[{ 1, 2, stream = cuda.stream() }](job)
  by_value[{ 1, 2 }](Job { from = cuda.null, to = to, n = 2 })
  local graph = cuda.graph(function() by_pointer[{ 1, 2 }](job) end)
  job.n = 1
  by_pointer[{ 1, 2, stream = cuda.stream() }](job)
  graph:launch()
  t.same(to, { 4, 9 })
  t.refuses(function() job.to = cuda.zeros(2) end, "field 'to' of Job: array of float32 or cuda.null expected")
  t.refuses(function() job.to = cuda.zeros(4, "float32"):slice(1, 4, 2) end, "not contiguous")
  if t.on_gpu then
    t.refuses(function() by_value[{ 1, 1 }](Job { from = from:to_host(), to = to, n = 1 }) end, "the array is on cpu")
  end
  from:free()
  t.refuses(function() by_value[{ 1, 1 }](job) end, "argument #1", "field 'from' of Job: the array was freed")
end

tests["layouts that differ are refused by field"] = function()
  local Inner = cuda.struct("Inner", { { "v", "int32" } })
  for _, case in ipairs {
    { "float a; int b;", { { "a", "float32" }, { "b", "int64" } }, "field 'b' of S is int64 in Lua, and int32 in" },
    {
      "float a; int b;",
      { { "b", "int32" }, { "a", "float32" } },
      "field 'b' of S is at byte 0 in Lua, and at byte 4",
    },
    { "float a;", { { "weight", "float32" } }, "field 'weight' of S is not in the kernel's struct" },
    { "float a;", { { "a); */ b", "float32" } }, "is not in the kernel's struct" },
    { "float a;", { { "int", "float32" } }, "cannot all be those of a C struct" },
    { "float a[2][2];", { { "a", "float32", 3 } }, "is 3 x float32 in Lua, and 4 x float32 in" },
    { "float a; int hidden; double b;", { { "a", "float32" }, { "b", "float64" } }, "has more fields than S" },
    { "alignas(16) float a[4];", { { "a", "float32", 4 } }, "alignment 4 in Lua, and 16 and 16 in the kernel" },
    { "struct { unsigned v; } a;", { { "a", Inner } }, "field 'v' of Inner is int32 in Lua, and uint32" },
  } do
    local kernel = cuda.kernel(("struct S { %s }; __global__ void k(S *s) {}"):format(case[1]))
    t.refuses(function() kernel[{ 1, 1 }](cuda.zeros(1, cuda.struct("S", case[2]))) end, "argument #1", case[3])
  end
  local Pointing = cuda.struct("S", { { "p", cuda.pointer(Inner) }, { "q", cuda.pointer "int32" } })
  local value = Pointing { p = cuda.null, q = cuda.null }
  cuda.kernel("struct S { void *p; int *q; }; __global__ void k(S s) {}")[{ 1, 1 }](value)
  local wrong = cuda.kernel "struct S { void *p; float *q; }; __global__ void k(S s) {}"
  t.refuses(function() wrong[{ 1, 1 }](value) end, "field 'q' of S is int32* in Lua, and float32* in the kernel")
end

tests["a Lua kernel does to structs what the host does"] = function()
  local function change(a, i)
    local own, heavier = a[i], a[i].mass > 0.5 and a[1] or a[2]
    own.at.x, own.id = own.at.y + heavier.at.z, own.id + 100
    for k = 1, #own.tags do
      own.tags[k] = own.tags[k] + k
    end
    local kept = Body(a[5])
    a[5] = a[6]
    a[6] = kept
    a[5].at = { x = a[5].at.z, y = 1, z = a[5].at.x }
    a[6].tags = { 9, 8, i }
  end
  local on_host, on_device = bodies(6), bodies(6)
  for i = 2, 4 do
    change(on_host, i)
    t.launch(change, on_device, i)
  end
  t.equal(on_device:to_table(), on_host:to_table())
  t.equal(on_device:to_table()[3], { id = 103, at = { x = 6.5, y = 6, z = 0.5 }, mass = 0.75, tags = { 4, 2, 10 } })
end

tests["Lua kernels take struct values, and share arrays of structs"] = function()
  local from, to = cuda.to_device({ { x = 1, y = 2, z = 3 }, { x = 4, y = 5, z = 6 } }, Vec), cuda.zeros(2, "float32")
  local scale = Body(body(2))
  local reverse = cuda.jit(function(job)
    local i, tile = cuda.threadIdx.x, cuda.shared_array(2, Vec)
    tile[i] = job.from[i]
    cuda.syncthreads()
    job.to[i] = tile[job.n + 1 - i].y * scale.at.x + scale.tags[i]
  end)
  reverse[{ 1, 2 }](Job { from = from, to = to, n = 2 })
  t.same(to, { 12, 4 })
  scale.at.x = 10
  reverse[{ 1, 2 }](Job { from = from, to = to, n = 2 })
  t.same(to, { 52, 20 })
  t.same(bodies(3):map(function(b) return b.mass * b.tags[3] + b.at.y end), { 3.75, 7.5, 11.25 })
  local count = cuda.jit(function(a, v) cuda.atomic.add(a[1].counts, 2, v.z) end, { signature = "void(Tally[:], Vec)" })
  local tally = cuda.zeros(1, "Tally")
  count[{ 2, 32 }](tally, Vec { x = 0, y = 0, z = 0.5 })
  t.same(tally[1].counts, { 0, 32 })
end
cuda.struct("Tally", { { "counts", "float32", 2 } })

tests["mistakes with structs in Lua kernels are named"] = function()
  local a = bodies(2)
  local function refused(fn, ...)
    t.refuses(function()
      t.launch(fn)
      cuda.synchronize()
    end, ...)
  end
  refused(function() a[1].mas = 1 end, "Body has no field 'mas'; did you mean 'mass'?")
  refused(function() a[1][1] = 1 end, "reached by name")
  refused(function() a[1].id = 0.5 end, "field 'id' of Body must be an integer")
  refused(function() a[1] = 3 end, "must be a table with the fields of Body")
  refused(function() a[1].at = { x = 1, y = 2 } end, "field 'z' of Vec must be a number, got nil")
  refused(function() a[1].at = { x = 1, y = 2, z = 3, w = 4 } end, "Vec has no field 'w'")
  refused(function() a[1].tags = { 1, 2 } end, "must be a list of 3")
  refused(function() a[1].tags[a[2].id + 2] = 1 end, "index 4 is out of range")
  refused(function() a[1].mass = a[2] + 1 end, "an element of Body")
  refused(function() a[1].at = Vec(1, 2, 3) end, "Vec cannot be called like this")
  refused(function() a[1].id = Job({ from = a, n = 1 }).n end, "must be an array of Vec")
  refused(function() cuda.local_array(1, Job) end, "holds a pointer")
  refused(function() cuda.local_array(1, "Vec") end, "give the struct 'Vec' itself")
  t.refuses(function()
    a:map(function(b)
      b.id = 1
      return 1
    end)
  end, "it is a copy of the argument")
  t.refuses(function()
    cuda.vectorize(function(x) return x end):into(a, cuda.zeros(2))
  end, "must be a table with the fields of Body")
  t.refuses(function()
    cuda.compile(function(_) end, { signature = "void(Vec)" })
  end, "in arrays only")
end

return tests
