-- Cases for cuda.fft and cuda.linalg. Plain Lua could not redo their work in time, so each builds its argument from
-- vectors of noise, in a way that leaves the answer known. known.py builds the same ones.

local cuda, answers, inputs = require "cudalua", require "whole.answers", require "whole.inputs"

local noise, linalg = inputs.noise, cuda.linalg
local known = {}

-- A `run` that builds its arguments only the first time that it sees its inputs.
local function after(build, run)
  local built = setmetatable({}, { __mode = "k" })
  return function(first, ...)
    if not built[first] then built[first] = { build(first, ...) } end
    return run(table.unpack(built[first]))
  end
end

local function outer(u, v) return u:unsqueeze(-1) * v:unsqueeze(-2) end

-- The sum of a vector's elements, each turned by so many more cycles than the last.
local function spun(vector, cycles)
  local real, imag = 0, 0
  for i = 1, vector.size do
    local angle = -2 * math.pi * ((i - 1) * cycles % 1)
    real, imag = real + vector(i) * math.cos(angle), imag + vector(i) * math.sin(angle)
  end
  return cuda.complex(real, imag)
end

-- The real part of a transform of the products u[i] v[j]. `axes` is 1, 2, { 1, 2 }, or "flat" for one long vector.
function known.transform(name, kind, dtype, rows, columns, axes)
  local is_single, sign = dtype == "float32" or dtype == "complex64", kind == "ifft" and -1 or 1
  local real = is_single and "float32" or "float64"
  local function build(u, v) return outer(u, v):astype(dtype):reshape(axes == "flat" and -1 or { #u, #v }) end
  local function want(u, v, i, j)
    if axes == "flat" then return (spun(u, (i - 1) / u.size) * spun(v, (i - 1) / (u.size * v.size))).real end
    local down = axes == 2 and u(i) or spun(u, sign * (i - 1) / u.size)
    local along = axes == 1 and v(j) or spun(v, sign * (j - 1) / v.size)
    return (down * along).real / (kind == "ifft" and u.size * v.size or 1)
  end
  return {
    name,
    inputs = { noise(real, rows, -1, 1), noise(real, columns, -1, 1) },
    run = after(build, function(a) return cuda.fft[kind](a, axes ~= "flat" and axes or nil).real end),
    want = want,
    scale = kind == "ifft" and 1e-3 or 1e3,
  }
end

function known.round_trip(name, dtype, shape)
  local function run(a) return cuda.fft.irfft(cuda.fft.rfft(a, { 1, 2 }), { 1, 2 }) end
  return { name, inputs = { noise(dtype, shape) }, run = run, want = answers.element, scale = 1 }
end

-- Dense symmetric matrices whose eigenvalues, from 1 up to 2, are a mirror's image of an even spread.
local function spectrum(side, k) return 1 + (k - 1) / side end

local function definite(u)
  local side = u.shape[u.ndim]
  local mirror = outer(u, u) * -2 / (u * u):sum({ -1, keepdims = true }):unsqueeze(-1)
  mirror:diagonal():assign(mirror:diagonal() + 1)
  return cuda.matmul(mirror * (cuda.range(0, side - 1) / side + 1):astype(u.dtype), mirror)
end

local function last(...) return (select(-1, ...)) end

-- `shape` is that of the vectors: a side, or a count and a side.
function known.solve(name, dtype, shape)
  local function build(u, x) return definite(u), cuda.matmul(definite(u), x:unsqueeze(-1)) end
  local function want(_, x, ...) return x(table.unpack({ ... }, 1, #x.shape)) end
  local list = { noise(dtype, shape), noise(dtype, shape, 1, 2) }
  return { name, inputs = list, run = after(build, linalg.solve), want = want }
end

function known.eigh(name, dtype, shape)
  local function want(u, ...) return spectrum(u.shape[#u.shape], last(...)) end
  return { name, inputs = { noise(dtype, shape) }, run = after(definite, linalg.eigh), want = want }
end

function known.svd(name, dtype, shape)
  local function run(a) return (select(2, linalg.svd(a))) end
  local function want(u, ...) return spectrum(u.shape[#u.shape], u.shape[#u.shape] + 1 - last(...)) end
  return { name, inputs = { noise(dtype, shape) }, run = after(definite, run), want = want }
end

-- The lower triangle of this factor has u[i] / 64 below a diagonal of ones.
function known.cholesky(name, dtype, side)
  local function build(u)
    local places = cuda.range(1, #u)
    local l = cuda.where(places:unsqueeze(2):gt(places), u:unsqueeze(2) / 64, 0)
    l:diagonal():fill(1)
    return cuda.matmul(l, l.T)
  end
  local function want(u, i, j) return i > j and u(i) / 64 or i == j and 1.0 or 0.0 end
  return { name, inputs = { noise(dtype, side, -1, 1) }, run = after(build, linalg.cholesky), want = want, scale = 1 }
end

function known.lstsq(name, dtype, rows, columns)
  local run = after(function(a, x) return a, cuda.matmul(a, x) end, linalg.lstsq)
  local list = { noise(dtype, { rows, columns }, -1, 1), noise(dtype, columns, 1, 2) }
  return { name, inputs = list, run = run, want = function(_, x, i) return x(i) end }
end

function known.row_norms(name, dtype, shape)
  local function want(a, row) return math.sqrt(answers.line_sum(a, 2, row, function(x) return x * x end)) end
  return { name, inputs = { noise(dtype, shape) }, run = function(a) return linalg.norm(a, 2) end, want = want }
end

return known
