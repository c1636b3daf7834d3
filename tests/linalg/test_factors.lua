-- cholesky, qr, svd and eigh: by their residuals, and by NumPy where the answer is unique.

local t, cuda, numerics, numpy = require "support", require "cudalua", require "numerics", require "numpy"
local linalg, random, near = cuda.linalg, numerics.random, numerics.near
local tests = {}

local function tolerance(a) return numerics.is_single(a.dtype) and 3e-4 or 1e-12 end

local DEFINITE = "x @ x.conj().mT + x.shape[-1] * np.eye(x.shape[-1])"
-- Only the lower triangle may be read, and only the real part of its diagonal.
local SPOILT = "(lambda h: np.where(np.tri(h.shape[-1]), h, np.nan)"
  .. " + (1j * np.eye(h.shape[-1]) if np.iscomplexobj(h) else 0))"
local WHOLE = "(np.tril(a, -1) + np.tril(a, -1).conj().mT + np.tril(a).real * np.eye(a.shape[-1]))"

local SQUARES, IS_WIDE = { { 1, 1 }, { 40, 40 }, { 2, 3, 5, 5 } }, t.on_gpu or t.effort > 1
local OBLONGS = { { 9, 4 }, { 1, 300 }, { 12, 3, 7 } }
-- On a GPU these go to each kind of routine.
if IS_WIDE then
  SQUARES = { { 7, 7 }, { 150, 150 }, { 5, 1, 1 }, { 40, 32, 32 }, { 9, 40, 40 }, table.unpack(SQUARES) }
  OBLONGS = { { 4, 9 }, { 300, 1 }, { 2, 70, 40 }, { 6, 2, 7, 3 }, table.unpack(OBLONGS) }
  table.insert(SQUARES, { 2, 100, 100 })
  table.insert(SQUARES, { 16, 128, 128 })
end
table.move(SQUARES, 1, #SQUARES, #OBLONGS + 1, OBLONGS)

local function is_orthonormal(columns, arrays, allowed)
  local product = ("%s.conj().mT @ %s"):format(columns, columns)
  near(product, ("np.eye(%s.shape[-1]) + 0 * (%s)"):format(columns, product), arrays, allowed)
end

-- The results have NumPy's shapes and dtypes, and the input is left as it was.
local function factor(name, a, call)
  local before, results = a:to_bytes(), { linalg[name](a) }
  local wanted = { numpy.evaluate(call, { a = a }) }
  t.equal(#results, #wanted, tostring(wanted[2]))
  for i, result in ipairs(results) do
    t.equal({ result.dtype, result.shape, result.is_contiguous }, { wanted[i].dtype, wanted[i].shape, true })
  end
  assert(a:to_bytes() == before, name .. " changed its input")
  return table.unpack(results)
end

local check = {}

function check.cholesky(a)
  local l = factor("cholesky", a, "np.linalg.cholesky(np.nan_to_num(a))")
  near("l", "np.linalg.cholesky" .. WHOLE, { a = a, l = l }, tolerance(a))
end

function check.qr(a)
  local q, r = factor("qr", a, "np.linalg.qr(a)")
  near("q @ r", "a", { a = a, q = q, r = r }, tolerance(a))
  near("r", "np.triu(r)", { r = r }, 0)
  is_orthonormal("q", { q = q }, tolerance(a))
end

function check.svd(a)
  local u, s, vh = factor("svd", a, "np.linalg.svd(a, False)")
  near("u * s[..., None, :] @ vh", "a", { a = a, u = u, s = s, vh = vh }, tolerance(a))
  near("s", "np.linalg.svd(a, False)[1]", { a = a, s = s }, tolerance(a))
  is_orthonormal("u", { u = u }, tolerance(a))
  is_orthonormal("vh.mT", { vh = vh }, tolerance(a))
end

function check.eigh(a, slack)
  local w, v = factor("eigh", a, "np.linalg.eigh(np.nan_to_num(a))")
  near("v * w[..., None, :] @ v.conj().mT", WHOLE, { a = a, w = w, v = v }, tolerance(a))
  near("w", "np.linalg.eigvalsh" .. WHOLE, { a = a, w = w }, tolerance(a))
  is_orthonormal("v", { v = v }, math.max(tolerance(a), slack or 0))
end

local FORMS = { cholesky = ("%s(%s)"):format(SPOILT, DEFINITE), eigh = SPOILT .. "(x)", qr = "x", svd = "x" }

for name, form in pairs(FORMS) do
  tests[name .. ", for each dtype and kind of stack"] = function()
    for _, dtype in ipairs(numerics.DTYPES) do
      for _, shape in ipairs(form == "x" and OBLONGS or SQUARES) do
        check[name](random(dtype, shape, form))
      end
    end
  end

  tests[name .. " takes views, long stacks and empty arrays"] = function()
    check[name](random("float64", { 6, 6, 3 }, ("(lambda x: %s)(x.T).T"):format(form)).T)
    check[name](random("float32", { IS_WIDE and 70001 or 70, 2, 2 }, form))
    for _, shape in ipairs { { 0, 0 }, { 0, 3, 3 }, { 2, 0, 0 }, form == "x" and { 0, 3 } or nil } do
      check[name](cuda.zeros(shape, "complex64"))
    end
    check[name](cuda.to_device { { 4, 1 }, { 1, 3 } })
  end

  tests[name .. " takes very large and very small values"] = function()
    for dtype, scales in pairs { float32 = { 1e25, 1e-25 }, float64 = { 1e200, 1e-200 } } do
      for _, shape in ipairs(IS_WIDE and { { 6, 6 }, { 8, 6, 6 }, { 8, 40, 40 } } or { { 6, 6 } }) do
        for _, scale in ipairs(scales) do
          check[name](random(dtype, shape, ("%g * %s"):format(scale, form)))
        end
      end
    end
  end
end

for _, name in ipairs { "qr", "svd", "eigh" } do
  tests[name .. " takes matrices of low rank"] = function()
    local shapes = { { 6, 6 }, { 40, 40 }, { 8, 6, 6 }, name ~= "eigh" and { 8, 7, 3 } or nil }
    for _, side in ipairs(t.on_gpu and { 20, 40 } or {}) do
      table.insert(shapes, { side, side, side })
    end
    for _, shape in ipairs(shapes) do
      -- As docs/linalg.md says, cuSOLVER's eigenvectors of some of these are less exact.
      local slack = t.on_gpu and #shape == 2 and 1e-5 or nil
      for _, form in ipairs { "0 * x", "0 * x + 1", "x[..., :1] * x[..., :x.shape[-1], :1].mT" } do
        check[name](random("float64", shape, form), slack)
        if t.on_gpu then check[name](random("float32", shape, form)) end
      end
    end
  end
end

tests["the CPU can make Q as a GPU does for a stack"] = function()
  if t.on_gpu then t.skip "a GPU does so in the other tests" end
  local cpu = t.private "cudalua.linalg.cpu"
  local function always() return true end
  local _ <close> = numerics.patched(cpu, { reflects_at_once = always, reflect_at_once = cpu.reflect })
  for _, shape in ipairs { { 2, 3, 7, 3 }, { 4, 3, 7 } } do
    check.qr(random("complex128", shape, "x * (np.arange(x.shape[-1]) != 1)"))
  end
end

-- A large array ends where its pages do, so a routine that reads past it may crash.
tests["the CPU's complex matrices have a spare line after them"] = function()
  local cpu, stacks = cuda.device "cpu", t.private "cudalua.linalg.stacks"
  collectgarbage()
  local before = cpu:memory().in_use
  local a <close> = stacks.empty(cpu, { 1, 512, 512 }, cuda.complex64)
  t.equal({ a.shape, a.is_contiguous }, { { 1, 512, 512 }, true })
  assert(cpu:memory().in_use - before >= 513 * 512 * 8)
end

tests["an indefinite matrix is an error by the next wait"] = function()
  for _, side in ipairs { 3, 100 } do
    local a = random("float64", { 3, side, side }, DEFINITE)
    a[3][side][side] = -1
    t.refuses(function() linalg.cholesky(a[3]):to_table() end, "the matrix for 'cholesky' is not positive definite")
    t.refuses(function() linalg.cholesky(a):to_table() end, "definite\n  that is matrix 3 of the 3 in the stack")
  end
end

-- LAPACK's SVD never returns from some of these.
tests["a value that is not finite is an error, and no hang"] = function()
  for _, wild in ipairs { t.NAN, math.huge } do
    for _, shape in ipairs { { 3, 3 }, { 5, 3, 3 }, { 2, 50, 50 } } do
      local a = random("float64", shape, DEFINITE)
      a:reshape(-1)[a.size - 2] = wild
      for _, name in ipairs { "cholesky", "svd", "eigh" } do
        t.refuses(function()
          linalg[name](a)
          cuda.synchronize()
        end, ("'%s' needs finite values, and was given a NaN or an infinity"):format(name))
      end
      local _, r = linalg.qr(a)
      t.equal(cuda.math.isfinite(r):all(), false)
    end
  end
end

tests["a routine that does not converge is reported"] = function()
  local codes = cuda.to_device({ 0, 4 }, "int32")
  t.refuses(function()
    t.private("cudalua.linalg.stacks").report("svd", codes, "unconverged")
    cuda.synchronize()
  end, "'svd' did not converge\n  that is matrix 2 of the 2")
end

for _, name in ipairs { "cholesky", "qr" } do
  tests[name .. " is recorded in a graph"] = function()
    for _, shape in ipairs { { 5, 5 }, { 6, 4, 4 }, IS_WIDE and { 700, 700 } or nil } do
      local a, first, second = random("float64", shape, DEFINITE), nil, nil
      local graph <close> = cuda.graph(function()
        first, second = linalg[name](a)
      end)
      for _ = 1, 2 do
        a:assign(random("float64", shape, DEFINITE))
        graph:launch()
        near("x @ y", "a", { a = a, x = first, y = second or first.mT }, 1e-12)
      end
    end
  end
end

tests["mistakes are refused"] = function()
  local a, huge = cuda.ones { 2, 3 }, cuda.ones(1):broadcast_to { 40000, 40000 }
  t.refuses(function() linalg.cholesky(a) end, "'cholesky' needs square matrices")
  t.refuses(function() linalg.eigh(a) end, "'eigh' needs square matrices")
  t.refuses(function() linalg.qr(a[1]) end, "'qr' needs a matrix or a stack of them")
  t.refuses(function() linalg.svd(a, false) end, "too many arguments to 'svd'")
  t.refuses(function() linalg.svd(huge) end, "shorter side is 40000 is too large for 'svd': the limit is 20000")
  t.refuses(function() linalg.eigh(huge) end, "too large for 'eigh': the limit is 32000")
  for _, name in ipairs { "svd", "eigh" } do
    t.refuses(function()
      cuda.graph(function() linalg[name](a) end)
    end, ("cannot use '%s' inside cuda.graph"):format(name), "call it outside the graph")
  end
end

return numerics.needing("linalg", tests)
