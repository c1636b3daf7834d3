-- solve, inv, det, slogdet and lstsq, against NumPy.

local t, cuda, numerics, numpy = require "support", require "cudalua", require "numerics", require "numpy"
local linalg, random, near = cuda.linalg, numerics.random, numerics.near
local tests = {}

local function tolerance(a) return numerics.is_single(a.dtype) and 1e-4 or 1e-11 end

-- Well conditioned, but not so that no rows are swapped.
local function squares(dtype, shape) return random(dtype, shape, "np.linalg.qr(x)[0] * 2 + x / 4 / x.shape[-1]") end

-- Each dtype costs the CPU several compiles, and only a GPU chooses its routines by the shape.
local IS_WIDE = t.on_gpu or t.effort > 1
local FEW_DTYPES = IS_WIDE and numerics.DTYPES or { "complex64" }
local SHAPES = { { 1, 1 }, { 30, 30 }, { 2, 3, 5, 5 } }
if IS_WIDE then SHAPES = { { 150, 150 }, { 1, 4, 4 }, { 9, 40, 40 }, { 2, 200, 200 }, table.unpack(SHAPES) } end

tests["solve and inv, for each dtype and kind of stack"] = function()
  for _, dtype in ipairs(numerics.DTYPES) do
    for _, shape in ipairs(SHAPES) do
      local a, sides = squares(dtype, shape), { table.unpack(shape) }
      sides[#sides] = 3
      for _, b in ipairs { random(dtype, { shape[#shape] }), random(dtype, sides) } do
        local before, x = a:to_bytes() .. b:to_bytes(), linalg.solve(a, b)
        t.equal({ x.dtype, x.is_contiguous }, { a.dtype, true })
        near("x", "np.linalg.solve(a, b)", { a = a, b = b, x = x }, tolerance(a))
        assert(a:to_bytes() .. b:to_bytes() == before, "an input has changed")
      end
      near("x", "np.linalg.inv(a)", { a = a, x = linalg.inv(a) }, tolerance(a))
    end
  end
end

tests["stacks broadcast, and may be long"] = function()
  local long = IS_WIDE and 70001 or 71
  for _, pair in ipairs {
    { { 3, 3 }, { 4, 2, 3, 5 } },
    { { 1, 1, 3, 3 }, { 3, 2 } },
    { { 4, 1, 3, 3 }, { 2, 3, 1 } },
    { { long, 2, 2 }, { long, 2, 1 } },
    { { 3, 3 }, { 3, 8 * long } },
    { { 2, 3, 3 }, { 2, 3, long } },
  } do
    local a, b = squares("float64", pair[1]), random("float64", pair[2])
    near("x", "np.linalg.solve(a, b)", { a = a, b = b, x = linalg.solve(a, b) }, 1e-11)
  end
end

tests["views, tables and other dtypes"] = function()
  local a, b = squares("float64", { 2, 8, 8 }), random("float32", { 3, 16 })
  a, b = a:flip().mT, b:view({}, { 1, -1, 2 }).T
  numpy.agrees(linalg.solve(a, b), "np.linalg.solve(a, b)", { a = a, b = b }, 1e-11)
  t.same(linalg.solve({ { 2, 1 }, { 1, 3 } }, { 3, 4 }), { 1, 1 }, 1e-15)
  local wanted = { bool = "float64", int16 = "float64", float16 = "float32", complex64 = "complex64" }
  for dtype, result in pairs(wanted) do
    local inverse = linalg.inv(cuda.to_device({ { 1, 1 }, { 0, 1 } }):astype(dtype))
    t.equal(inverse.dtype.name, result)
    t.same(inverse.real, { { 1, -1 }, { 0, 1 } })
  end
  t.equal(linalg.solve(cuda.ones({ 1, 1 }, "complex64"), { 2 }).dtype, cuda.complex128)
end

tests["determinants"] = function()
  for _, dtype in ipairs(FEW_DTYPES) do
    for _, shape in ipairs { { 6, 6 }, { 2, 3, 5, 5 }, IS_WIDE and { 2, 70, 70 } or nil } do
      local a = squares(dtype, shape)
      local sign, logarithm = linalg.slogdet(a)
      numpy.agrees(sign, "np.linalg.slogdet(a)[0]", { a = a }, tolerance(a))
      numpy.agrees(logarithm, "np.linalg.slogdet(a)[1]", { a = a }, tolerance(a))
      numpy.agrees(linalg.det(a), "np.linalg.det(a)", { a = a }, tolerance(a))
    end
  end
  local singular = cuda.to_device { { -1, 2 }, { 2, -4 } }
  t.equal({ tostring(linalg.det(singular)), linalg.slogdet(singular) }, { "0.0", 0, -math.huge })
  local spread = cuda.zeros { 4, 4 }
  spread:diagonal():assign { 1e200, -1e200, 1e-200, 1e-200 }
  t.same(linalg.det(spread), -1, 1e-12)
  t.same(linalg.det { { 1, 2 }, { t.NAN, 4 } }, t.NAN)
end

tests["lstsq gives the solution of least norm"] = function()
  for _, dtype in ipairs(FEW_DTYPES) do
    for _, sizes in ipairs { { 200, 5 }, { 6, 3, 7 }, { 40, 3, 20 }, { 9, 7, 2 }, { 4, 9 }, { 1, 1 } } do
      local rows, columns, sides = table.unpack(sizes)
      for _, form in ipairs { "x", "x[:, [0] + list(range(x.shape[1] - 1))]", "0 * x" } do
        local a, b = random(dtype, { rows, columns }, form), random(dtype, { rows, sides })
        local x = linalg.lstsq(a, b)
        t.equal(x.dtype, a.dtype)
        near("x", "np.linalg.lstsq(a, b)[0]", { a = a, b = b, x = x }, tolerance(a))
      end
    end
  end
  -- In single precision, the cut-off for so many rows would drop the second column.
  local a = random("float32", { 300000, 2 }, "x * [1, 0.01]")
  local b = random("float32", { 300000 })
  near("x", "np.linalg.lstsq(a, b)[0]", { a = a, b = b, x = linalg.lstsq(a, b) }, 1e-5)
end

tests["empty matrices and stacks"] = function()
  for _, shape in ipairs { { 0, 0 }, { 0, 3, 3 }, { 2, 0, 0 } } do
    local a, b = cuda.zeros(shape), cuda.zeros(shape[#shape])
    numpy.agrees(linalg.solve(a, b), "np.linalg.solve(a, b)", { a = a, b = b })
    numpy.agrees(linalg.inv(a), "np.linalg.inv(a)", { a = a })
    numpy.agrees(linalg.det(a), "np.linalg.det(a)", { a = a })
    numpy.agrees(select(2, linalg.slogdet(a)), "np.linalg.slogdet(a)[1]", { a = a })
  end
  t.same(linalg.solve(cuda.ones { 2, 2 }, cuda.zeros { 2, 0 }).shape, { 2, 0 })
  t.same(linalg.lstsq(cuda.zeros { 0, 2 }, cuda.zeros(0)), { 0, 0 })
  t.same(linalg.lstsq(cuda.zeros { 3, 0 }, cuda.zeros { 3, 2 }).shape, { 0, 2 })
end

tests["a singular matrix is an error by the next wait, at the line of the call"] = function()
  for _, side in ipairs { 3, 100 } do
    local a, line = squares("float64", { 3, side, side }), nil
    a[2][side]:fill(0)
    local function call_then_wait(name, ...)
      line = t.line() + 1
      linalg[name](...)
      cuda.synchronize()
    end
    local message = t.refuses(function() call_then_wait("inv", a[2]) end)
    t.equal(message:match ":(%d+: .*)", line .. ": the matrix for 'inv' is singular")
    t.refuses(function() call_then_wait("solve", a, a[1][1]) end, "'solve' is singular\n  that is matrix 2 of the 3 in")
    near("x", "np.linalg.inv(a)", { a = a[1], x = linalg.inv(a[1]) }, 1e-11)
  end
end

local function check_nans()
  for _, side in ipairs { 3, 100 } do
    local a, b = squares("float64", { 2, side, side }), random("float64", { side })
    for _, place in ipairs { { 1, 1 }, { 1, side }, { side, 1 }, { 2, 2 }, { side, side } } do
      local wild = a:copy()
      wild[2][place[1]][place[2]] = t.NAN
      local x, inverses = linalg.solve(wild, b), linalg.inv(wild)
      near("x", "np.linalg.solve(a, b)", { a = a[1], b = b, x = x[1] }, 1e-11)
      local totals = { x[2]:sum(), inverses[2]:sum(), linalg.solve(wild[2], a):sum(), linalg.det(wild[2]) }
      t.same(totals, { t.NAN, t.NAN, t.NAN, t.NAN })
    end
  end
end

tests["a NaN spoils the results of its own matrix only"] = check_nans

tests["the CPU can restore NaNs as a GPU must"] = function()
  if t.on_gpu then t.skip "a GPU does so in the other tests" end
  local cpu = t.private "cudalua.linalg.cpu"
  local lu = cpu.lu
  local function forgetful(a, pivots) return lu(a:assign(cuda.where(cuda.math.isnan(a), 0, a)), pivots) end
  local _ <close> = numerics.patched(cpu, { drops_nans = true, lu = forgetful })
  check_nans()
  t.same(linalg.inv { { t.NAN } }, { { t.NAN } })
end

tests["a value that is not finite is an error for lstsq"] = function()
  for _, rows in ipairs { 3, 30 } do
    local fine, wild = cuda.ones { rows, 2 }, cuda.full({ rows, 2 }, math.huge)
    t.refuses(function() linalg.lstsq(wild, fine):to_table() end, "'lstsq' needs finite values")
    t.refuses(function() linalg.lstsq(fine, wild):to_table() end, "'lstsq' needs finite values")
  end
end

tests["a graph solves afresh at each launch, and reports a singular matrix then"] = function()
  for _, shape in ipairs { { 5, 5 }, { 6, 4, 4 }, IS_WIDE and { 600, 600 } or nil } do
    local a, b, x, inverse, logarithms = squares("float64", shape), random("float64", { shape[2] }), nil, nil, nil
    local graph <close> = cuda.graph(function()
      x, inverse = linalg.solve(a, b), linalg.inv(a)
      logarithms = select(2, linalg.slogdet(a:unsqueeze(1)))
    end)
    for _ = 1, 2 do
      a:assign(squares("float64", shape))
      graph:launch()
      near("x", "np.linalg.solve(a, b)", { a = a, b = b, x = x }, 1e-11)
      near("x", "np.linalg.inv(a)", { a = a, x = inverse }, 1e-11)
      near("x", "np.linalg.slogdet(a[None])[1]", { a = a, x = logarithms }, 1e-11)
    end
    a:fill(0)
    graph:launch()
    t.refuses(function() cuda.synchronize() end, "the matrix for 'solve' is singular")
  end
end

tests["streams follow each other's results"] = function()
  local a, streams, results = squares("float64", { 2, 150, 150 }), { cuda.stream(), cuda.stream() }, {}
  for turn = 1, 9 do
    local _ <close> = cuda.use(streams[turn % 2 + 1])
    results[turn] = linalg.inv(results[turn - 3] or a)
  end
  for turn = 4, 9 do
    near("x", turn < 7 and "a" or "np.linalg.inv(a)", { a = a, x = results[turn] }, 1e-11)
  end
end

tests["mistakes are refused"] = function()
  local a, huge = cuda.ones { 2, 3 }, cuda.ones(1):broadcast_to { 50000, 50000 }
  t.refuses(function() linalg.solve(a) end, "bad argument #2 to 'solve' (array expected, got nil)")
  t.refuses(function() linalg.det(2) end, "bad argument #1 to 'det' (array expected, got 2)")
  t.refuses(function() linalg.inv(a[1]) end, "'inv' needs a matrix or a stack of them, got the shape {3}")
  t.refuses(function() linalg.slogdet(a) end, "'slogdet' needs square matrices, got the shape {2, 3}")
  t.refuses(function() linalg.solve(cuda.ones { 3, 3 }, a) end, "shapes {3, 3} and {2, 3}: b needs 3 rows")
  t.refuses(function() linalg.solve(cuda.ones { 2, 1, 1 }, cuda.ones { 3, 1, 1 }) end, "do not broadcast")
  t.refuses(function() linalg.inv(huge) end, "50000 x 50000 is too large for 'inv': the limit is 2147483647 elements")
  t.refuses(function() linalg.inv(cuda.zeros({ 1, 1 }, cuda.struct("One", { { "x", "int8" } }))) end, "is a struct")
  t.refuses(function() linalg.lstsq(cuda.ones { 1, 2, 3 }, a) end, "'lstsq' takes one matrix, and a vector or a matrix")
  t.refuses(function() linalg.lstsq(a, a[1]) end, "cannot fit with shapes {2, 3} and {3}: b needs 2 rows")
  t.refuses(function()
    cuda.graph(function() linalg.lstsq(a, a) end)
  end, "cannot use 'lstsq' inside cuda.graph")
  if t.on_gpu then t.refuses(function() linalg.lstsq(a, a:to_host()) end, "are on cuda:0 and on cpu") end
end

return numerics.needing("linalg", tests)
