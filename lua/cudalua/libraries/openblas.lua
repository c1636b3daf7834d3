--- OpenBLAS, for the CPU device's matrix products.

local core = require "cudalua.core"
local Library = require "cudalua.libraries.library"
local matrices = require "cudalua.libraries.matrices"

local library = Library.declare {
  name = "OpenBLAS",
  -- Where both are there, as on Fedora, only the first uses threads.
  files = function() return { "libopenblasp.so.0", "libopenblas.so.0" } end,
  conventions = {},
  refusals = {},
  constants = { CblasRowMajor = 101, CblasNoTrans = 111, CblasTrans = 112 },
  routines = {
    openblas_get_config = "text:",
    cblas_sgemm = "void: int int int  int int int  float  read int  read int  float  write int",
    cblas_dgemm = "void: int int int  int int int  double read int  read int  double write int",
    cblas_cgemm = "void: int int int  int int int  bytes  read int  read int  bytes  write int",
    cblas_zgemm = "void: int int int  int int int  bytes  read int  read int  bytes  write int",
    cblas_sgemv = "void: int int  int int  float  read int  read int  float  write int",
    cblas_dgemv = "void: int int  int int  double read int  read int  double write int",
    cblas_cgemv = "void: int int  int int  bytes  read int  read int  bytes  write int",
    cblas_zgemv = "void: int int  int int  bytes  read int  read int  bytes  write int",
  },
}

local C = library.constants

local TYPES = {
  float32 = { gemm = "cblas_sgemm", gemv = "cblas_sgemv", one = 1, zero = 0 },
  float64 = { gemm = "cblas_dgemm", gemv = "cblas_dgemv", one = 1, zero = 0 },
  complex64 = { gemm = "cblas_cgemm", gemv = "cblas_cgemv", one = matrices.ONE[4], zero = matrices.ZERO },
  complex128 = { gemm = "cblas_zgemm", gemv = "cblas_zgemv", one = matrices.ONE[8], zero = matrices.ZERO },
}

local openblas = { library = library }

---@type string?
local configuration

--- It maps about this much for each of its threads and for its caller. If that fails, it tries again for ever.
local BYTES_PER_THREAD = 200 << 20

--- Why it would not be safe to load, if so.
---@return string?
function openblas.lack_of_room()
  local bytes = (core.cpu().attributes.multiprocessor_count + 1) * BYTES_PER_THREAD
  if library.path or core.can_map(bytes) then return nil end
  return string.format("not loaded: it needs %d MiB of address space; see ulimit -v", bytes >> 20)
end

--- Returns whether it can be used; and its path and version, or else why not.
---@return boolean, string
function openblas.find()
  local lack = library.path == nil and openblas.lack_of_room()
  if lack then return false, lack end
  local path = library:load()
  if not path then return false, "not found: for speed, install libopenblas.so.0" end
  configuration = configuration or select(2, library:call_now("openblas_get_config", core.cpu())) or ""
  if string.find(configuration, "USE64BITINT") then return false, path .. " was built with 64-bit integers" end
  return true, string.format("%s in %s", string.match(configuration, "^OpenBLAS (%S+)") or "an old version", path)
end

---@type boolean?
local is_usable

--- Is it there, with a product for this dtype?
---@param dtype cudalua.DType
---@return boolean
function openblas.multiplies(dtype)
  if not TYPES[dtype.name] then return false end
  if is_usable == nil then is_usable = openblas.find() end
  return is_usable
end

--- For a matrix and a vector, in either order. This is several times as fast as the general product.
---@param product cudalua.Product
---@param matrix cudalua.Matrices
---@param vector cudalua.Matrices
---@param is_column boolean whether the vector is on the right
---@return boolean
local function multiply_vector(product, matrix, vector, is_column)
  local kind, lines, length = TYPES[product.dtype.name], product.rows * product.columns, product.depth
  local runs_deep = matrix.by_rows == is_column
  if not runs_deep then
    lines, length = length, lines
  end
  local step = vector.by_rows == is_column and vector.leading or 1
  -- Some versions clear a complex result by multiplying it by zero, which would keep a NaN that the memory held.
  if kind.zero == matrices.ZERO then core.fill(product.out) end
  return library:call(kind.gemv, product.device, product.count,
    C.CblasRowMajor, runs_deep and C.CblasNoTrans or C.CblasTrans, lines, length,
    kind.one, matrix.array, matrix.leading, vector.array, step, kind.zero, product.out, 1)
end

---@param product cudalua.Product
---@param a cudalua.Matrices its x
---@param b cudalua.Matrices its y
---@return boolean
function openblas.multiply(product, a, b)
  local kind = TYPES[product.dtype.name]
  -- Some versions read past the end of a complex vector, unless the matrix runs along the depth.
  local is_real = kind.zero ~= matrices.ZERO
  if product.columns == 1 and (is_real or a.by_rows) then return multiply_vector(product, a, b, true) end
  if product.rows == 1 and (is_real or not b.by_rows) then return multiply_vector(product, b, a, false) end
  return library:call(kind.gemm, product.device, product.count,
    C.CblasRowMajor, a.by_rows and C.CblasNoTrans or C.CblasTrans, b.by_rows and C.CblasNoTrans or C.CblasTrans,
    product.rows, product.columns, product.depth,
    kind.one, a.array, a.leading, b.array, b.leading, kind.zero, product.out, product.columns)
end

return openblas
