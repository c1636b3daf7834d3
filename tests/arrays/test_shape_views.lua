local t, cuda, numpy, samples = require "support", require "cudalua", require "numpy", require "samples"
local tests = {}

local Vec3 = cuda.struct("Vec3", { { "x", "float32" }, { "y", "float32" }, { "z", "float32" } })

local function random_shape(ndim)
  return t.list(ndim, function() return t.pick { 0, 1, 1, 1, 2, 2, 3, 3, 4, 5 } end)
end

tests["views agree with NumPy's"] = function()
  math.randomseed(1)
  for _ = 1, 25 * t.effort do
    local ndim, dtype = math.random(4), t.pick { "float32", "complex64", "complex128", "int16", "bool" }
    local a = samples.array(dtype, random_shape(ndim), true):to_host()
    a = cuda.to_device(a):flip(math.random(ndim))
    local function agrees(got, expression, ...) numpy.agrees(got, expression:format(...), { a = a }) end
    local axis, offset = math.random(ndim), math.random(-4, 4)
    agrees(a.T, "a.T")
    agrees(a.real, "a.real")
    agrees(a.imag, "a.imag")
    agrees(a:flip(), "np.flip(a)")
    agrees(a:flip { -axis }, "np.flip(a, %d)", -axis)
    agrees(a:squeeze(), "a.squeeze()")
    agrees(a:unsqueeze(axis), "np.expand_dims(a, %d)", axis - 1)
    agrees(a:unsqueeze(-axis), "np.expand_dims(a, %d)", -axis)
    agrees(a:unsqueeze(axis):squeeze(axis), "a")
    agrees(a:broadcast_to { 2, table.unpack(a.shape) }, "np.broadcast_to(a, (2, *a.shape))")
    if ndim > 1 then
      agrees(a.mT, "a.mT")
      agrees(a:diagonal(offset), "a.diagonal(%d, -2, -1)", offset)
    end
    agrees(a:copy():reinterpret "uint8", "np.ascontiguousarray(a).view('uint8')")
  end
end

tests["views write through"] = function()
  local z = cuda.zeros({ 2, 2 }, "complex64")
  z.real:diagonal():assign { 1, 2 }
  z.imag.mT:flip(2)[1][1] = 5
  t.same(z, { { cuda.complex(1, 0), cuda.complex(0, 0) }, { cuda.complex(0, 5), cuda.complex(2, 0) } })
  local real = cuda.ones(2)
  t.equal(rawequal(real.real, real), true)
  t.equal(z:diagonal(math.mininteger).shape, { 0 })
  t.equal(z:diagonal(math.maxinteger).shape, { 0 })
end

tests["reinterpret rescales the last axis"] = function()
  local floats = cuda.range(1, 12, 1, "float32"):reshape { 4, 3 }
  local points = floats:slice(2, 4, 2):reinterpret(Vec3)
  t.equal(points:to_table(), { { { x = 4, y = 5, z = 6 } }, { { x = 10, y = 11, z = 12 } } })
  points:squeeze()[2].y = 0
  t.same(points:reinterpret "float32", { { 4, 5, 6 }, { 10, 0, 12 } })
  t.same(floats.T:reinterpret("int32")[1]:slice(1, 2), { 0x3f800000, 0x40800000 })
  t.same((floats[1] * 2):reinterpret "int32", { 0x40000000, 0x40800000, 0x40c00000 })
  t.equal(cuda.zeros({ 0, 6 }, "float32"):reinterpret(Vec3).shape, { 0, 2 })
  local flags = cuda.to_device({ 0, 2, 255 }, "uint8"):reinterpret "bool"
  t.same({ flags:to_table(), flags:sum() }, { { false, true, true }, 2 })

  t.refuses(function() floats:reinterpret "float64" end, "12 bytes are not a whole number of float64")
  for _, view in ipairs { floats.T, floats:view({}, { 1, 2 }), floats[1]:slice(2) } do
    t.refuses(function() view:reinterpret "float64" end, "no strides give", ":copy()")
  end
end

tests["squeeze and unsqueeze leave a chain whole"] = function()
  local a = cuda.ones(1 << 20, "float32")
  local kernels = 0
  for _, row in ipairs(cuda.profile(function() return ((a * 2):unsqueeze(1) + 1):squeeze().real * 3 end)) do
    kernels = kernels + (row.kind == "kernel" and row.count or 0)
  end
  t.equal(kernels, 1)
end

tests["a read-only view refuses every write, and says why"] = function()
  local module = cuda.module [[
struct Out { int *to; };
__global__ void put(int *to) { *to = 1; }
__global__ void put_through(Out out) { *out.to = 1; }
__global__ void get(int *to, const int *from) { *to = *from; }]]
  local Out = cuda.struct("Out", { { "to", cuda.pointer "int32" } })
  local base = cuda.to_device({ 7, 8 }, "int32")
  local set = cuda.jit(function(a) a[1] = 3 end)
  set[{ 1, 1 }](base)
  for reason, a in pairs { ["broadcast view"] = base:broadcast_to({ 2, 2 })[2], ["imaginary part"] = base.imag } do
    for _, write in ipairs {
      function() a[1] = 0 end,
      function() a:flip():fill(0) end,
      function() a:reinterpret("float32"):fill(0) end,
      function() a.T:assign { 0, 0 } end,
      function() a:assign(base + 1) end,
      function() cuda.atomic.add(a, 1, 1) end,
      function()
        cuda.vectorize(function(x) return x end):into(a, 0)
      end,
      function()
        cuda.guvectorize(function(x, y) y[1] = x[1] end, "(n)->(n)"):into(a, { 0, 0 })
      end,
      function() set[{ 1, 1 }](a) end,
      function()
        t.launch(function() cuda.atomic.add(a, 1, 1) end)
      end,
      function() module:kernel "put"[{ 1, 1 }](a:slice(1, 1)) end,
    } do
      t.refuses(write, "read-only", reason)
    end
    t.refuses(function() module:kernel "put_through"[{ 1, 1 }](Out { to = a:slice(1, 1) }) end, "read-only")
    t.same(a:copy():fill(1), { 1, 1 })
  end
  module:kernel "get"[{ 1, 1 }](base, base:slice(2):broadcast_to(1))
  t.same(base, { 8, 8 })
end

tests["the elements of a read-only view of structs are read-only"] = function()
  local points = cuda.zeros(1, Vec3):broadcast_to(3)
  local other = cuda.zeros(1, Vec3)
  for _, write in ipairs {
    function() points[1].x = 1 end,
    function() points[1] = other[1] end,
    function() points:fill { x = 1, y = 2, z = 3 } end,
    function() points:field("y"):fill(1) end,
    function()
      t.launch(function(point) point.x = 1 end, points[2])
    end,
    function()
      t.launch(function() points[1].z = 1 end)
    end,
  } do
    t.refuses(write, "broadcast view")
  end
end

tests["a kernel's parts and transposes are the host's"] = function()
  local z, x = samples.array("complex64", { 2, 3 }), samples.array("float32", { 2, 3 })
  local out = cuda.zeros({ 4, 3, 2 }, "float32")
  t.launch(function()
    out[1]:assign(z.T.real)
    out[2]:assign(z.imag.T)
    out[3]:assign(x.real.T)
    out[4]:assign(x.T.imag)
  end)
  t.same(out, { z.T.real:to_table(), z.imag.T:to_table(), x.real.T:to_table(), x.T.imag:to_table() })
  t.refuses(function()
    t.launch(function() out:flip() end)
  end, "has no 'flip' inside a kernel", "use it on the host")
end

tests["a kernel can index a broadcast of over 2^31 elements"] = function()
  local wide, out = cuda.full(1, 5):broadcast_to { 1 << 20, 1 << 20 }, cuda.zeros(2, "int64")
  t.launch(function()
    local flat = wide:reshape(-1)
    out[1], out[2] = #flat, flat[#flat]
  end)
  t.same(out, { 1 << 40, 5 })
end

tests["bad views are refused"] = function()
  local v, m = cuda.zeros(3), cuda.zeros { 2, 3 }
  t.refuses(function() return v.mT end, "'mT' swaps the last two axes, but the array has one")
  t.refuses(function() return cuda.zeros(1, Vec3).real end, "'real' is not defined on Vec3")
  t.refuses(function() return cuda.zeros(1, Vec3).imag end, "'imag' is not defined on Vec3")
  t.refuses(function() m:flip { 1, -2 } end, "name axis 1 twice")
  t.refuses(function() m:squeeze(2) end, "cannot squeeze axis 2 of shape {2, 3}")
  t.refuses(function() m:unsqueeze(4) end, "must be from 1 to 3, got 4")
  t.refuses(function() cuda.zeros({ 1, 1, 1, 1, 1, 1, 1, 1 }):unsqueeze(1) end, "1 to 8 axes")
  t.refuses(function() v:diagonal() end, "'diagonal' needs two axes")
  t.refuses(function() m:diagonal(0.5) end, "bad argument #1 to 'diagonal' (integer expected")
  t.refuses(function() m:broadcast_to { 3, 3 } end, "shape {2, 3} does not broadcast to {3, 3}")
  t.refuses(function() v:broadcast_to { 1 << 40, 1 << 40, 3 } end, "is too large")
end

return tests
