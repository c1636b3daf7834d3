-- A function that takes a view runs on the host and in a kernel, and must reach the same elements.

local t, cuda = require "support", require "cudalua"
local tests = {}

local function numbered(shape)
  local size = 1
  for _, extent in ipairs(shape) do
    size = size * extent
  end
  return cuda.range(1, size):reshape(shape)
end

-- Writes the extents of a view of up to three axes, and then its elements.
local function describe(view, out)
  local at = view.ndim
  for axis = 1, view.ndim do
    out[axis] = view.shape[axis]
  end
  for i = 1, #view do
    for j = 1, view.shape[2] or 1 do
      for k = 1, view.shape[3] or 1 do
        at = at + 1
        out[at] = view.ndim == 1 and view[i] or view.ndim == 2 and view[i][j] or view[i][j][k]
      end
    end
  end
end

local function launch(fn, ...)
  t.launch(fn, ...)
  cuda.synchronize()
end

-- Where the host refuses, the kernel must, in the same words.
local function agrees(take, a, x, y, z)
  local expected, got = t.list(30, function() return 0 end), cuda.zeros(30, "int64")
  local function in_kernel()
    launch(function(array, p, q, r, out) describe(take(array, p, q, r), out) end, a, x, y, z, got)
  end
  local ok, view = pcall(take, a, x, y, z)
  if not ok then return t.refuses(in_kernel, view:match "^[^\n]-:%d+: ([^\n]*)") end
  describe(view, expected)
  in_kernel()
  t.same(got, expected)
end

tests["view takes ranges and indices"] = function()
  local a = numbered { 2, 3, 4 }
  local function ranges(m, first, last, step) return m:view({}, { last, first, -1 }, { first, last, step }) end
  for _, case in ipairs { { 1, 4, 1 }, { -3, 9, 2 }, { 4, 0, -3 }, { 3, 2, 1 }, { 1, 1, 0 } } do
    agrees(ranges, a, table.unpack(case))
  end
  for index = 0, 4 do
    agrees(function(m, i) return m:view({ 2 }, i, { nil, nil, -2 }) end, a, index)
  end
  agrees(function(m) return m:view():view(2):slice(2):slice(nil, 1) end, a)
end

tests["transpose and T reorder axes"] = function()
  local a = numbered { 2, 3, 4 }
  agrees(function(m) return m:transpose({ 2, 3, 1 }):transpose() end, a)
  for _, order in ipairs { { 3, 1, 2 }, { 1, 1, 2 }, { 0, 1, 2 }, { 1, 2, 99 } } do
    agrees(function(m, x, y, z) return m:transpose(x, y, z) end, a, table.unpack(order))
  end
  local out = cuda.zeros(1, "int64")
  launch(function() out[1] = a.T[4][1][2] end)
  t.equal(out[1], 16)
end

tests["reshape finds strides where the host does"] = function()
  local function reshape(m, x, y, z) return m:reshape { x, y, z } end
  local sources = {
    numbered { 2, 3, 4 },
    numbered({ 4, 3, 2 }):transpose(),
    numbered({ 2, 3, 8 }):view({}, {}, { -1, 1, -2 }),
    numbered({ 2, 6, 4 }):view({}, { 1, 3 }),
    numbered({ 4, 2, 6 }):view({}, { 2, 2 }),
    numbered({ 24, 2, 2 }):view({}, { 1, 1 }, { 2, 2 }),
    numbered({ 2, 3, 4 }):slice(2, 1),
  }
  local extents = { -1, 0, 1, 2, 3, 4, 6, 12 }
  for _, source in ipairs(sources) do
    for _, x in ipairs(extents) do
      for _, y in ipairs(extents) do
        agrees(reshape, source, x, y, -1)
        agrees(reshape, source, x, y, 2)
      end
    end
  end
  agrees(reshape, sources[1], 1 << 62, 4, -1)
  agrees(reshape, sources[1], (1 << 62) + 6, 4, 1)
  agrees(reshape, sources[1], 2, -2, 6)
  agrees(function(m) return m:reshape(-1):reshape { 6, 4 } end, sources[3])
end

tests["real and imag are views"] = function()
  for _, dtype in ipairs { "complex64", "complex128" } do
    local z = cuda.to_device({ { cuda.complex(1, 2), cuda.complex(3, 4) } }, dtype)
    launch(function(a)
      local real, imag = a.real, a[1]:slice(-1, 1, -1).imag
      imag[1] = real[1][1] + real.real[1][2] * 10 + real.imag[1][2]
    end, z)
    t.same(z, { { cuda.complex(1, 2), cuda.complex(3, 31) } })
  end
end

tests["a slice with a constant step chooses no direction, and divides only if it must"] = function()
  local source = cuda.jit(function(a, i, j) a:slice(i, j, -1)[1] = 0 end):inspect(cuda.zeros(1), 1, 1).source
  assert(not source:find "idiv" and not source:find "= v%d+ / ", source)
end

tests["mistakes with views are named"] = function()
  local a, range = numbered { 2, 3 }, { last = 2 }
  local points = cuda.zeros(1, cuda.struct("Spot", { { "x", "int8" } }))
  for _, case in ipairs {
    { function() a:view(1, 1) end, "a view needs at least one axis" },
    { function() a:view(1, {}, {}) end, "each of 2 axes at most, got 3" },
    { function() a:view(true) end, "integer or {first, last, step} expected, got a boolean" },
    { function() a:view { first = 1 } end, "this has the key 'first'" },
    { function() a:view({}, range) end, "bad argument #2 to 'view'", "the key 'last'" },
    { function() a:view(1.5) end, "an index in 'view' must be an integer" },
    { function() a:reshape(2, 3) end, "'reshape' takes one shape" },
    { function() a:reshape {} end, "an array has 1 to 8 axes, but the shape has 0" },
    { function() a:transpose(1) end, "takes each axis from 1 to 2 once" },
    { function() a.transpose(1) end, "array expected, got an integer", "a:transpose(...)" },
    { function() a.imag[1][1] = 1 end, "it is the imaginary part of a real array" },
    { function() return points.real end, "'real' is not defined on Spot, which is a struct" },
    { function() a:copy() end, "has no 'copy' inside a kernel", "reshape" },
  } do
    t.refuses(function() launch(case[1]) end, table.unpack(case, 2))
  end
end

return tests
