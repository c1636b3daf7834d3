--- Reports what cudalua found on this machine, and what to do about the rest.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local cublas = require "cudalua.libraries.cublas"
local devices = require "cudalua.runtime.devices"
local dtypes = require "cudalua.base.dtypes"
local matrices = require "cudalua.libraries.matrices"
local needs = require "cudalua.libraries.needs"
local openblas = require "cudalua.libraries.openblas"

local doctor = {}

---@param label string
---@param text string
---@return string
local function row(label, text)
  return string.format("%-16s%s", label, (string.gsub(text, "\n *", "\n" .. string.rep(" ", 16))))
end

doctor.row = row

---@param kind "cuda"|"cpu"
---@return string
local function toolchain(kind)
  local found, text = core.toolchain(kind)
  return found and string.match(text, "^[^\n]*") or text
end

---@return string
local function driver()
  local found, text = core.driver()
  if found or string.find(text, "\n") then return text end
  return text .. "\nto use a GPU, install NVIDIA's driver (525 or newer), and check that nvidia-smi lists it"
end

---@param gpu cudalua.Device
---@return string
local function describe_gpu(gpu)
  local capability = gpu.compute_capability or {}
  local problem = core.problem(gpu)
  return string.format(
    "%s, compute capability %d.%d%s",
    gpu.name,
    capability[1],
    capability[2],
    problem and "\nunusable: " .. problem or ""
  )
end

--- The dtypes whose products cuBLAS declines on a GPU. Only trying tells.
---@param gpu cudalua.Device
---@return string[]
local function refused_by_cublas(gpu)
  local refused = {}
  for name in string.gmatch("float16 bfloat16 float32 float64 complex64 complex128", "%S+") do
    local operand <close> = core.empty(gpu, { 1, 8, 8 }, dtypes.named[name])
    local product <close> = core.empty(gpu, { 1, 8, 8 }, dtypes.named[name])
    core.fill(operand)
    local a = assert(matrices.describe(operand, 1, 8, 8))
    if not cublas.multiply(matrices.product(product, operand, operand), a, a) then refused[#refused + 1] = name end
  end
  return refused
end

---@param default? cudalua.Device
---@return string
local function gpu_products(default)
  local text = cublas.library:load()
  if not text then
    return "no cuBLAS that suits this machine was found beside NVRTC or in "
      .. core.library_places()
      .. "\nmatrix products use the built-in kernel, which is slower; for speed, install NVIDIA's cuBLAS"
  end
  if not default or default.kind ~= "cuda" or core.is_recording() then return text end
  local ok, refused = check.attempt(refused_by_cublas, default)
  if not ok then return string.format("%s\nunusable: %s", text, refused) end
  if #refused == 0 then return text end
  return string.format(
    "%s\non %s it refuses %s: those products use the built-in kernel",
    text,
    default,
    table.concat(refused, ", ")
  )
end

---@return string
local function cpu_products()
  local ok, found, text = check.attempt(openblas.find)
  if not ok then return "unusable: " .. found end
  if found then return text end
  return text .. "\nmatrix products use the built-in kernel, which is slower"
end

---@param module string
---@param user string what needs it
---@return string
local function needed(module, user)
  local library = require("cudalua." .. module)
  local ok, found, text = check.attempt(needs.find, library)
  if not ok then return row(library.name, "unusable: " .. found) end
  return row(library.name, found and text or string.format("%s\nonly %s needs it", text, user))
end

---@param name string
---@param purpose string
---@return string
local function optional(name, purpose)
  local found, text = core.library(name)
  return row(name, found and text or string.format("not found; only %s needs it", purpose))
end

---@return string
function doctor.doctor()
  local rows = { row("cudalua", core.version), row("driver", driver()), row("NVRTC", toolchain "cuda") }
  local gpus, cpu = core.gpus(), core.cpu()
  for _, gpu in ipairs(gpus) do
    rows[#rows + 1] = row(tostring(gpu), describe_gpu(gpu))
  end
  local default, remark = devices.find_default()
  if #gpus == 0 then
    rows[#rows + 1] = row("GPUs", "none")
  elseif core.toolchain "cuda" then
    rows[#rows + 1] = row("cuBLAS", gpu_products(default))
    rows[#rows + 1] = needed("libraries.cusolver", "cuda.linalg")
    rows[#rows + 1] = needed("libraries.cufft", "cuda.fft")
    rows[#rows + 1] = optional("nvJitLink", "the option 'link'")
    rows[#rows + 1] = optional("NCCL", "sending straight between the GPUs of an MPI job")
  end
  rows[#rows + 1] = row("cpu", string.format("%s, %d cores", cpu.name, cpu.attributes.multiprocessor_count))
  rows[#rows + 1] = row("C++ compiler", toolchain "cpu")
  rows[#rows + 1] = row("OpenBLAS", cpu_products())
  rows[#rows + 1] = needed("libraries.lapack", "cuda.linalg")
  rows[#rows + 1] = needed("libraries.fftw", "cuda.fft")
  rows[#rows + 1] = needed("runtime.gnuplot", "cuda.plot")
  local usable, cache = core.cache()
  rows[#rows + 1] =
    row("cache", usable and cache or "not in use: " .. cache .. "\nset CUDALUA_CACHE to a folder of yours")
  rows[#rows + 1] = row("default device", default and tostring(default) or "none: " .. remark)
  return table.concat(rows, "\n")
end

return doctor
