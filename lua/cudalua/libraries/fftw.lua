--- FFTW's interface, for the CPU device's transforms. FFTW is under the GPL, so it is never linked.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local Library = require "cudalua.libraries.library"
local plans = require "cudalua.libraries.plans"

local C = { FFTW_FORWARD = -1, FFTW_BACKWARD = 1, FFTW_ESTIMATE = 64 }

--- Each precision is a file of its own.
---@param prefix string
---@param file string
---@return cudalua.Library
local function declare(prefix, file)
  local routines = {}
  for name, row in pairs {
    plan_guru64_dft = "pointer: int list  int list  address address  int int",
    plan_guru64_dft_r2c = "pointer: int list  int list  address address  int",
    plan_guru64_dft_c2r = "pointer: int list  int list  address address  int",
    execute_dft = "void: plan read write",
    execute_dft_r2c = "void: plan read write",
    execute_dft_c2r = "void: plan update write",
    destroy_plan = "void: plan",
  } do
    routines[prefix .. name] = row
  end
  return Library.declare {
    name = "FFTW",
    files = function() return { file } end,
    conventions = {},
    refusals = {},
    constants = C,
    routines = routines,
  }
end

local single, double = declare("fftwf_", "libfftw3f.so.3"), declare("fftw_", "libfftw3.so.3")
local ROUTINES = { fft = "dft", ifft = "dft", rfft = "dft_r2c", irfft = "dft_c2r" }
local SIGNS = { fft = C.FFTW_FORWARD, ifft = C.FFTW_BACKWARD }

--- A plan serves any arrays that are aligned as those it was made for. An estimate reads none, so these stand for them.
local INPUT, OUTPUT = 1 << 12, 1 << 13
--- FFTW ends the process if it cannot allocate. Its tables and buffers take less than this for each point of an axis.
local BYTES_PER_POINT = 256

--- FFTW's estimates for several axes at once are slower than a plan for each.
---@class cudalua.FFTW: cudalua.Transformer
local fftw = { name = "FFTW", libraries = { single, double }, most_axes = 1 }

---@return boolean, string
function fftw.find()
  local path = single:load() and double:load()
  if path then return true, path end
  local packages = "libfftw3-double3 and libfftw3-single3"
  return false, "not found\n  install libfftw3.so.3 and libfftw3f.so.3: on Debian, " .. packages
end

---@return integer
function fftw.alignment() return 16 end

--- Many elements whose distance is a multiple of a large power of two compete for a few lines of the processor's cache.
---@param step cudalua.TransformStep
---@return boolean
function fftw.suits(step) return step.inner % 64 ~= 0 or step.extents[1] < 128 end

--- FFTW's lists of an extent and its two strides: for the axes that are transformed, and for the two around them.
---@param step cudalua.TransformStep
---@return string, string
local function dimensions(step)
  local extents, axes, from, to = step.extents, "", step.inner, step.inner
  for axis = #extents, 1, -1 do
    local extent, half = extents[axis], axis == #extents and extents[axis] // 2 + 1
    axes = string.pack("jjj", extent, from, to) .. axes
    from = from * (step.kind == "irfft" and half or extent)
    to = to * (step.kind == "rfft" and half or extent)
  end
  return axes, string.pack("jjjjjj", step.outer, from, to, step.inner, 1, 1)
end

--- A plan that was measured could differ from run to run, and so could its last bits.
---@param step cudalua.TransformStep
---@param library cudalua.Library
---@param prefix string
---@return cudalua.CachedPlan
local function make_plan(step, library, prefix)
  local longest = math.max(table.unpack(step.extents))
  if not core.can_map(longest * BYTES_PER_POINT) then
    check.fail("out of memory: FFTW may need %d MiB for an axis of %d", longest * BYTES_PER_POINT >> 20, longest)
  end
  local axes, loops = dimensions(step)
  local arguments = { #step.extents, axes, 2, loops, INPUT, OUTPUT }
  if SIGNS[step.kind] then table.insert(arguments, SIGNS[step.kind]) end
  table.insert(arguments, C.FFTW_ESTIMATE)
  local name = prefix .. "plan_guru64_" .. ROUTINES[step.kind]
  local plan = library:make_plan(name, prefix .. "destroy_plan", step.device, table.unpack(arguments))
  if not plan then check.fail("FFTW has no plan for the lengths {%s}", table.concat(step.extents, ", ")) end
  return { plan = plan, work = 0 }
end

---@param step cudalua.TransformStep
---@param input cudalua.Array
---@param output cudalua.Array
function fftw.transform(step, input, output)
  local library, prefix = step.is_single and single or double, step.is_single and "fftwf_" or "fftw_"
  local plan = plans.get(step.key, make_plan, step, library, prefix).plan
  library:call(prefix .. "execute_" .. ROUTINES[step.kind], step.device, 1, plan, input, output)
end

return fftw
