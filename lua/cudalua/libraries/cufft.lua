--- cuFFT, for a GPU's transforms. Its plans have no workspace of their own: each call gets one from the pool.

local core = require "cudalua.core"
local dtypes = require "cudalua.base.dtypes"
local Library = require "cudalua.libraries.library"
local needs = require "cudalua.libraries.needs"
local nvidia = require "cudalua.libraries.nvidia"
local plans = require "cudalua.libraries.plans"

local library = Library.declare {
  name = "cuFFT",
  files = nvidia.files("libcufft.so.11", "libcufft.so.12"),
  conventions = { set_plan_stream = "cufftSetStream", set_plan_work = "cufftSetWorkArea" },
  refusals = {},
  statuses = {
    CUFFT_INVALID_PLAN = 1,
    CUFFT_ALLOC_FAILED = 2,
    CUFFT_INVALID_VALUE = 4,
    CUFFT_INTERNAL_ERROR = 5,
    CUFFT_EXEC_FAILED = 6,
    CUFFT_SETUP_FAILED = 7,
    CUFFT_INVALID_SIZE = 8,
    CUFFT_NOT_SUPPORTED = 16,
  },
  constants = {
    CUFFT_FORWARD = -1,
    CUFFT_INVERSE = 1,
    CUFFT_C2C = 0x29,
    CUFFT_R2C = 0x2a,
    CUFFT_C2R = 0x2c,
    CUFFT_Z2Z = 0x69,
    CUFFT_D2Z = 0x6a,
    CUFFT_Z2D = 0x6c,
  },
  routines = {
    cufftCreate = "status: out",
    cufftDestroy = "status: int_plan",
    cufftSetAutoAllocation = "status: int_plan int",
    cufftMakePlanMany64 = "status: int_plan int list  list int64 int64  list int64 int64  int int64 out",
    cufftExecC2C = "status: int_plan read write int plan_work",
    cufftExecZ2Z = "status: int_plan read write int plan_work",
    cufftExecR2C = "status: int_plan read write plan_work",
    cufftExecD2Z = "status: int_plan read write plan_work",
    cufftExecC2R = "status: int_plan update write plan_work",
    cufftExecZ2D = "status: int_plan update write plan_work",
  },
}

local C = library.constants

--- For each kind of step, its type in single precision and in double.
local TYPES = { fft = { "C2C", "Z2Z" }, ifft = { "C2C", "Z2Z" }, rfft = { "R2C", "D2Z" }, irfft = { "C2R", "Z2D" } }
local DIRECTIONS = { fft = C.CUFFT_FORWARD, ifft = C.CUFFT_INVERSE }

---@class cudalua.CuFFT: cudalua.Transformer
local cufft = { name = "cuFFT", library = library, most_axes = 3, needs_symmetry = true }

---@return boolean, string
function cufft.find()
  local path = library:load()
  return path ~= false, path or nvidia.absence "cuFFT"
end

--- Real values too must be aligned as complex ones are.
---@param is_single boolean
---@return integer
function cufft.alignment(is_single) return is_single and 8 or 16 end

---@param extents integer[]
---@return integer
local function product(extents) return extents[1] * (extents[2] or 1) * (extents[3] or 1) end

--- A plan has only one axis for its batch. With strides, a real or a long transform is slower than transposing twice.
---@param step cudalua.TransformStep
---@return boolean
function cufft.suits(step)
  if step.inner == 1 then return true end
  return step.outer == 1 and DIRECTIONS[step.kind] ~= nil and product(step.extents) <= 1 << 16
end

---@param extents integer[]
---@return string
local function packed(extents) return string.pack(string.rep("j", #extents), table.unpack(extents)) end

---@param step cudalua.TransformStep
---@param form string
---@return cudalua.CachedPlan
local function make_plan(step, form)
  local device, extents, halved = step.device, step.extents, { table.unpack(step.extents) }
  halved[#halved] = halved[#halved] // 2 + 1
  local from, to = step.kind == "irfft" and halved or extents, step.kind == "rfft" and halved or extents
  local is_last = step.inner == 1
  local plan = assert(library:make_plan("cufftCreate", "cufftDestroy", device))
  library:call_now("cufftSetAutoAllocation", device, plan, 0)
  local _, work = library:call_now("cufftMakePlanMany64", device, plan, #extents, packed(extents),
    packed(from), step.inner, is_last and product(from) or 1,
    packed(to), step.inner, is_last and product(to) or 1,
    C["CUFFT_" .. form], is_last and step.outer or step.inner)
  return { plan = plan, work = string.unpack("j", work) }
end

---@param step cudalua.TransformStep
---@param input cudalua.Array
---@param output cudalua.Array
function cufft.transform(step, input, output)
  local device, kind, form = step.device, step.kind, TYPES[step.kind][step.is_single and 1 or 2]
  local entry = plans.get(step.key, needs.persist, make_plan, step, form)
  local work <close> = entry.work > 0 and core.empty(device, entry.work, dtypes.named.uint8)
  if DIRECTIONS[kind] then
    library:call("cufftExec" .. form, device, 1, entry.plan, input, output, DIRECTIONS[kind], work)
  else
    library:call("cufftExec" .. form, device, 1, entry.plan, input, output, work)
  end
end

return cufft
