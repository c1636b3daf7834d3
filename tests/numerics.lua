-- What the tests of cuda.linalg and cuda.fft share.

local t, cuda = require "support", require "cudalua"
local numerics = {}

numerics.DTYPES = { "float32", "float64", "complex64", "complex128" }

-- Skips the test unless the device's library is there: `kind` is "linalg" or "fft".
function numerics.need(kind)
  local names = { linalg = t.on_gpu and "cusolver" or "lapack", fft = t.on_gpu and "cufft" or "fftw" }
  local found, why = t.private("cudalua.libraries." .. names[kind]).find()
  if found then return end
  assert(not os.getenv "CI", ("CI needs %s: %s"):format(names[kind], why))
  t.skip(("%s is %s"):format(names[kind], why:match "[^\n]*"))
end

-- Has each of a file's tests do that first.
function numerics.needing(kind, tests)
  for name, test in pairs(tests) do
    tests[name] = function()
      numerics.need(kind)
      test()
    end
  end
  return tests
end

function numerics.is_single(dtype) return dtype.name == "float32" or dtype.name == "complex64" end

-- NumPy draws the values, so that no kernel has to. `form` is an expression in `x`, which has them.
function numerics.random(dtype, shape, form)
  local extents = table.concat(shape, ", ")
  local draw = ("np.random.default_rng(%d).normal(size=(2, %s))"):format(math.random(1 << 30), extents)
  local parts = dtype:find "complex" and "r[0] + 1j * r[1]" or "r[0]"
  local code = ("(lambda x: %s)((lambda r: %s)(%s)).astype('%s')"):format(form or "x", parts, draw, dtype)
  return assert(require("numpy").evaluate(code)):to(cuda.device())
end

-- Has NumPy compare two expressions in the arrays. The error is relative to the largest value that is wanted.
function numerics.near(got, want, arrays, tolerance)
  local code = "(lambda g, w: np.array([g.shape == w.shape, np.abs(g - w).max(initial=0), np.abs(w).max(initial=0)]))"
  local answer, problem = require("numpy").evaluate(("%s(%s, %s)"):format(code, got, want), arrays)
  local label = ("%s and %s"):format(got, want)
  for name, array in pairs(arrays) do
    label = ("%s, %s = %s%s"):format(label, name, array.dtype, array.shape)
  end
  assert(answer, ("%s: %s"):format(label, problem))
  local has_shape, gap, largest = table.unpack(answer:to_table())
  assert(has_shape == 1, label .. ": the shapes differ")
  assert(gap <= tolerance * largest, ("%s: they differ by %g in %g"):format(label, gap, largest))
end

-- Sets fields of a table until the result is closed.
function numerics.patched(target, fields)
  local former = {}
  for key, value in pairs(fields) do
    former[key], target[key] = target[key], value
  end
  local function restore()
    for key in pairs(fields) do
      target[key] = former[key]
    end
  end
  return setmetatable({}, { __close = restore })
end

return numerics
