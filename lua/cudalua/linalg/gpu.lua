--- A GPU's solver. A stack of small matrices goes to a batched routine; otherwise cuSOLVER takes each matrix in turn.

local core = require "cudalua.core"
local copy = require "cudalua.arrays.copy"
local cusolver = require "cudalua.libraries.cusolver"
local dtypes = require "cudalua.base.dtypes"
local matrices = require "cudalua.libraries.matrices"
local operators = require "cudalua.ops.operators"
local plans = require "cudalua.libraries.plans"
local stacks = require "cudalua.linalg.stacks"

local library, batched = cusolver.library, cusolver.batched
local C, named = library.constants, dtypes.named
local LOWER, UPPER, VECTORS = C.CUBLAS_FILL_MODE_LOWER, C.CUBLAS_FILL_MODE_UPPER, C.CUSOLVER_EIG_MODE_VECTOR

--- The longest side that the batched SVD takes.
local JACOBI_SIDE = 32

---@class cudalua.GPUSolver: cudalua.Solver
local gpu = { needs = cusolver, drops_nans = true }

---@param a cudalua.Array
---@return string
local function letter(a) return string.upper(matrices.LETTERS[a.dtype.name]) end

---@param a cudalua.Array
---@param real string
---@param complex string
---@return string
local function by_kind(a, real, complex) return stacks.real(a.dtype) == a.dtype and real or complex end

--- Calls a routine of cuSOLVER's that many times.
---@param stem string
---@param a cudalua.Array
---@param repeats integer
---@param ... any
local function call(stem, a, repeats, ...) library:call("cusolverDn" .. letter(a) .. stem, a.device, repeats, ...) end

---@param stem string
---@param a cudalua.Array
---@param ... any
local function call_cublas(stem, a, ...) batched:call("cublas" .. letter(a) .. stem, a.device, 1, ...) end

--- The workspace that a routine of cuSOLVER's asks for.
---@param stem string
---@param a cudalua.Array
---@param ... any
---@return cudalua.Array
local function workspace(stem, a, ...)
  local _, answer = library:call_now("cusolverDn" .. letter(a) .. stem .. "_bufferSize", a.device, ...)
  local size = string.unpack("i", answer)
  if size < 0 then core.raise(string.format("the workspace of cuSOLVER's %s is too large for it to count", stem)) end
  return core.empty(a.device, math.max(size, 1), a.dtype)
end

--- For a code that could only tell of a wrong argument.
---@param a cudalua.Array
---@return cudalua.Array
local function unread_code(a) return core.empty(a.device, 1, named.int32) end

--- A batched routine gives each matrix a small part of the GPU, so the larger they are, the more there must be.
---@param a cudalua.Array
---@return boolean
local function suits_batches(a)
  local count, side = table.unpack(a.shape)
  return count > 1 and side <= math.min(64 * count, 1024)
end

function gpu.lu(a, pivots)
  local side, codes = a.shape[2], stacks.codes(a)
  if suits_batches(a) then
    stacks.in_batches(function(part, its_pivots, its_codes)
      local list <close> = stacks.addresses(part)
      call_cublas("getrfBatched", a, side, list, side, its_pivots, its_codes, #part, part)
    end, a, pivots, codes)
  else
    local work <close> = workspace("getrf", a, side, side, side)
    call("getrf", a, #a, side, side, a, side, work, pivots, codes)
  end
  return codes
end

function gpu.substitute(a, pivots, b)
  local _, columns, side = table.unpack(b.shape)
  if suits_batches(a) then
    return stacks.in_batches(function(part, factors, its_pivots)
      local list <close> = stacks.addresses(part)
      local factor_list <close> = stacks.addresses(factors)
      call_cublas("getrsBatched", a, C.CUBLAS_OP_N, side, columns, factor_list, side, its_pivots, list, side, #part,
        factors, part)
    end, b, a, pivots)
  end
  local code <close> = unread_code(a)
  call("getrs", a, #a, C.CUBLAS_OP_N, side, columns, a, side, pivots, b, side, code)
end

function gpu.cholesky(a)
  local side, codes = a.shape[2], stacks.codes(a)
  if suits_batches(a) then
    stacks.in_batches(function(part, its_codes)
      local list <close> = stacks.addresses(part)
      call("potrfBatched", a, 1, UPPER, side, list, side, its_codes, #part, part)
    end, a, codes)
  else
    local work <close> = workspace("potrf", a, UPPER, side, side)
    call("potrf", a, #a, UPPER, side, a, side, work, #work, codes)
  end
  -- The other triangle may have been a workspace.
  stacks.screen(a, "up to diagonal")
  return codes
end

function gpu.reflect(a, scales)
  local _, columns, rows = table.unpack(a.shape)
  local work <close> = workspace("geqrf", a, rows, columns, rows)
  local code <close> = unread_code(a)
  call("geqrf", a, #a, rows, columns, a, rows, scales, work, #work, code)
end

function gpu.expand(a, scales)
  local stem, _, columns, rows = by_kind(a, "orgqr", "ungqr"), table.unpack(a.shape)
  local work <close> = workspace(stem, a, rows, columns, columns, rows)
  local code <close> = unread_code(a)
  call(stem, a, #a, rows, columns, columns, a, rows, scales, work, #work, code)
end

--- That way's work grows with the cube of the rows, however few the columns.
function gpu.reflects_at_once(stack)
  local rows, columns = stack.rows, stack.columns
  return math.max(rows, columns) <= 128 and stack.count >= math.max(4, rows, columns, rows * rows // (8 * columns))
end

function gpu.reflect_at_once(a, scales)
  local _, columns, rows = table.unpack(a.shape)
  stacks.in_batches(function(part, its_scales)
    local list <close> = stacks.addresses(part)
    local scale_list <close> = stacks.addresses(its_scales)
    call_cublas("geqrfBatched", a, rows, columns, list, rows, scale_list, #part, part, its_scales)
  end, a, scales)
end

---@param kind "Syevj"|"Gesvdj"
---@param device cudalua.Device
---@return cudalua.CachedPlan
local function make_settings(kind, device)
  local plan = library:make_plan("cusolverDnCreate" .. kind .. "Info", "cusolverDnDestroy" .. kind .. "Info", device)
  return { plan = plan, work = 0 }
end

--- A Jacobi routine's default settings: to iterate to the dtype's precision, and to sort its results.
---@param kind "Syevj"|"Gesvdj"
---@param device cudalua.Device
---@return cudalua.LibraryPlan
local function settings(kind, device) return plans.get(kind .. tostring(device), make_settings, kind, device).plan end

---@param a cudalua.Array
---@param values cudalua.Array
---@param codes cudalua.Array
local function eigh_by_jacobi(a, values, codes)
  local stem, side, plan = by_kind(a, "syevjBatched", "heevjBatched"), a.shape[2], settings("Syevj", a.device)
  local work <close> = workspace(stem, a, VECTORS, LOWER, side, side, plan, #a)
  call(stem, a, 1, VECTORS, LOWER, side, a, side, values, work, #work, codes, plan, #a)
end

--- Past these sides it gains less, and its single precision loses too many digits.
---@param a cudalua.Array
---@return boolean
local function suits_jacobi(a)
  local count, side = table.unpack(a.shape)
  return count > 1 and side <= math.min(16 * count, 128)
end

function gpu.eigh(a, values)
  local stem, side, codes = by_kind(a, "syevd", "heevd"), a.shape[2], stacks.codes(a)
  if suits_jacobi(a) then
    stacks.in_batches(eigh_by_jacobi, a, values, codes)
  else
    local work <close> = workspace(stem, a, VECTORS, LOWER, side, side)
    call(stem, a, #a, VECTORS, LOWER, side, a, side, values, work, #work, codes)
  end
  return codes
end

--- This routine gives all of U, and V in place of its adjoint.
---@param a cudalua.Array
---@param u cudalua.Array
---@param s cudalua.Array
---@param vh cudalua.Array
---@param codes cudalua.Array
local function svd_by_jacobi(a, u, s, vh, codes)
  local plan, count, n, m = settings("Gesvdj", a.device), table.unpack(a.shape)
  local whole <close> = core.empty(a.device, { count, m, m }, a.dtype)
  local v <close> = core.empty(a.device, { count, n, n }, a.dtype)
  local work <close> = workspace("gesvdjBatched", a, VECTORS, m, n, m, m, n, plan, count)
  call("gesvdjBatched", a, 1, VECTORS, m, n, a, m, s, whole, m, v, n, work, #work, codes, plan, count)
  copy.assign(u, whole:view({}, { 1, n }))
  copy.assign(vh, operators.math.conj(v.mT))
end

function gpu.svd(a, u, s, vh)
  local codes, count, n, m = stacks.codes(a), table.unpack(a.shape)
  if count > 1 and m <= JACOBI_SIDE then
    stacks.in_batches(svd_by_jacobi, a, u, s, vh, codes)
  else
    local work <close> = workspace("gesvd", a, m, n)
    local reals <close> = core.empty(a.device, n, s.dtype)
    call("gesvd", a, count, "S", "S", m, n, a, m, s, u, m, vh, n, work, #work, reals, codes)
  end
  return codes
end

return gpu
