--- The CPU device's solver: each step is a routine of LAPACK's, repeated for each matrix of a stack.

local core = require "cudalua.core"
local dtypes = require "cudalua.base.dtypes"
local lapack = require "cudalua.libraries.lapack"
local matrices = require "cudalua.libraries.matrices"
local stacks = require "cudalua.linalg.stacks"

local library, int32 = lapack.library, dtypes.named.int32
--- As the size of a workspace, this asks a routine what it should be.
local QUERY = -1
--- OpenBLAS shares several right-hand sides among its threads, which for sides up to this costs more than it saves.
local TINY_SIDE = 8

---@class cudalua.CPUSolver: cudalua.Solver
local cpu = { needs = lapack }

---@param a cudalua.Array
---@return boolean
local function is_complex(a) return stacks.real(a.dtype) ~= a.dtype end

---@param a cudalua.Array
---@param stem string
---@return string
local function routine(a, stem) return matrices.LETTERS[a.dtype.name] .. stem .. "_" end

---@param stem string
---@param a cudalua.Array
---@param ... any
local function call(stem, a, ...) library:call(routine(a, stem), a.device, #a, ...) end

---@param stem string
---@param a cudalua.Array
---@param ... any
---@return string ... what it wrote in place of each array
local function ask(stem, a, ...) return select(2, library:call_now(routine(a, stem), a.device, ...)) end

--- A workspace of the size that a query gave. That is a float, which may have been rounded down.
---@param a cudalua.Array
---@param dtype cudalua.DType
---@param answer string
---@param least? integer for a size that may have overflowed
---@return cudalua.Array
local function workspace(a, dtype, answer, least)
  local size = string.unpack(stacks.real(dtype).size == 4 and "f" or "d", answer)
  size = math.max(math.ceil(size * (1 + 2 ^ -22)), least or 1)
  return stacks.empty(a.device, { math.min(size, matrices.LIMIT) }, dtype, math.max(table.unpack(a.shape, 2)))
end

function cpu.lu(a, pivots)
  local side, codes = a.shape[2], stacks.codes(a)
  call("getrf", a, side, side, a, side, pivots, codes)
  return codes
end

function cpu.substitute(a, pivots, b)
  local _, columns, side = table.unpack(b.shape)
  if #a == 1 or math.max(side, columns) > TINY_SIDE then
    return call("getrs", a, "N", side, columns, a, side, pivots, b, side, 1)
  end
  for column = 1, columns do
    call("getrs", a, "N", side, 1, a, side, pivots, b:view({}, column), side, 1)
  end
end

function cpu.cholesky(a)
  local side, codes = a.shape[2], stacks.codes(a)
  call("potrf", a, "U", side, a, side, codes, 1)
  return codes
end

function cpu.reflect(a, scales)
  local _, columns, rows = table.unpack(a.shape)
  local _, _, answer = ask("geqrf", a, rows, columns, true, rows, true, true, QUERY)
  local work <close> = workspace(a, a.dtype, answer, columns)
  call("geqrf", a, rows, columns, a, rows, scales, work, #work)
end

function cpu.expand(a, scales)
  local stem, _, columns, rows = is_complex(a) and "ungqr" or "orgqr", table.unpack(a.shape)
  local _, _, answer = ask(stem, a, rows, columns, columns, true, rows, true, true, QUERY)
  local work <close> = workspace(a, a.dtype, answer)
  call(stem, a, rows, columns, columns, a, rows, scales, work, #work)
end

function cpu.eigh(a, values)
  local side, codes = a.shape[2], stacks.codes(a)
  local integers <close> = core.empty(a.device, 5 * side + 3, int32)
  if is_complex(a) then
    local _, _, answer, real_answer =
      ask("heevd", a, "V", "L", side, true, side, true, true, QUERY, true, QUERY, true, QUERY, true, 1, 1)
    local work <close> = workspace(a, a.dtype, answer)
    local reals <close> = workspace(a, values.dtype, real_answer)
    call("heevd", a, "V", "L", side, a, side, values, work, #work, reals, #reals, integers, #integers, codes, 1, 1)
  else
    local _, _, answer = ask("syevd", a, "V", "L", side, true, side, true, true, QUERY, true, QUERY, true, 1, 1)
    local work <close> = workspace(a, a.dtype, answer)
    call("syevd", a, "V", "L", side, a, side, values, work, #work, integers, #integers, codes, 1, 1)
  end
  return codes
end

function cpu.svd(a, u, s, vh)
  local codes, _, n, m = stacks.codes(a), table.unpack(a.shape)
  local integers <close> = core.empty(a.device, 8 * n, int32)
  if is_complex(a) then
    local _, _, _, _, answer =
      ask("gesdd", a, "S", m, n, true, m, true, true, m, true, n, true, QUERY, true, true, true, 1)
    local work <close> = workspace(a, a.dtype, answer)
    local reals <close> = core.empty(a.device, n * math.max(5 * n + 7, 2 * m + 2 * n + 1), s.dtype)
    call("gesdd", a, "S", m, n, a, m, s, u, m, vh, n, work, #work, reals, integers, codes, 1)
  else
    local _, _, _, _, answer = ask("gesdd", a, "S", m, n, true, m, true, true, m, true, n, true, QUERY, true, true, 1)
    local work <close> = workspace(a, a.dtype, answer)
    call("gesdd", a, "S", m, n, a, m, s, u, m, vh, n, work, #work, integers, codes, 1)
  end
  return codes
end

return cpu
