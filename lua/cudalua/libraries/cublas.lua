--- cuBLAS, for a GPU's matrix products.

local Library = require "cudalua.libraries.library"
local matrices = require "cudalua.libraries.matrices"
local nvidia = require "cudalua.libraries.nvidia"

local library = Library.declare {
  name = "cuBLAS",
  files = nvidia.files("libcublas.so.12", "libcublas.so.13"),
  conventions = {
    create = "cublasCreate_v2",
    set_stream = "cublasSetStream_v2",
    status_name = "cublasGetStatusName",
    status_text = "cublasGetStatusString",
  },
  refusals = { "CUBLAS_STATUS_ARCH_MISMATCH", "CUBLAS_STATUS_NOT_SUPPORTED" },
  constants = {
    CUBLAS_STATUS_ARCH_MISMATCH = 8,
    CUBLAS_STATUS_NOT_SUPPORTED = 15,
    CUBLAS_OP_N = 0,
    CUBLAS_OP_T = 1,
    CUBLAS_GEMM_DEFAULT = -1,
    CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16,
    CUBLAS_COMPUTE_32F = 68,
    CUBLAS_COMPUTE_64F = 70,
    CUDA_R_32F = 0,
    CUDA_R_64F = 1,
    CUDA_R_16F = 2,
    CUDA_C_32F = 4,
    CUDA_C_64F = 5,
    CUDA_R_16BF = 14,
  },
  routines = {
    cublasSetMathMode = "status: handle int",
    cublasGemmStridedBatchedEx = [[status: handle int int  int int int
      bytes  read int int int64  read int int int64  bytes  write int int int64  int int int]],
  },
}

local C = library.constants

--- For each dtype, its code, the code of what its sums are made in, and a one of that.
local TYPES = {
  float16 = { C.CUDA_R_16F, C.CUBLAS_COMPUTE_32F, matrices.ONE[4] },
  bfloat16 = { C.CUDA_R_16BF, C.CUBLAS_COMPUTE_32F, matrices.ONE[4] },
  float32 = { C.CUDA_R_32F, C.CUBLAS_COMPUTE_32F, matrices.ONE[4] },
  float64 = { C.CUDA_R_64F, C.CUBLAS_COMPUTE_64F, matrices.ONE[8] },
  complex64 = { C.CUDA_C_32F, C.CUBLAS_COMPUTE_32F, matrices.ONE[4] },
  complex128 = { C.CUDA_C_64F, C.CUBLAS_COMPUTE_64F, matrices.ONE[8] },
}

local cublas = { library = library }

---@type table<cudalua.Device, boolean>
local is_prepared = {}

--- Otherwise a 16-bit product may keep its partial sums in 16 bits.
---@param gpu cudalua.Device
---@return boolean
local function prepare(gpu)
  is_prepared[gpu] = is_prepared[gpu]
    or library:call_now("cublasSetMathMode", gpu, C.CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION)
  return is_prepared[gpu]
end

--- Is it there, with a product for this dtype?
---@param dtype cudalua.DType
---@return boolean
function cublas.multiplies(dtype) return TYPES[dtype.name] ~= nil and library:load() ~= false end

--- cuBLAS reads a matrix that runs by rows as its transpose, so it is given the product in the other order. Returns
--- false if it refuses.
---@param product cudalua.Product
---@param a cudalua.Matrices its x
---@param b cudalua.Matrices its y
---@return boolean
function cublas.multiply(product, a, b)
  local rows, columns = product.rows, product.columns
  local code, computing, one = table.unpack(TYPES[product.dtype.name])
  if not prepare(product.device) then return false end
  return library:call("cublasGemmStridedBatchedEx", product.device, 1,
    b.by_rows and C.CUBLAS_OP_N or C.CUBLAS_OP_T, a.by_rows and C.CUBLAS_OP_N or C.CUBLAS_OP_T,
    columns, rows, product.depth,
    one, b.array, code, b.leading, b.between, a.array, code, a.leading, a.between,
    matrices.ZERO, product.out, code, columns, rows * columns,
    product.count, computing, C.CUBLAS_GEMM_DEFAULT)
end

return cublas
