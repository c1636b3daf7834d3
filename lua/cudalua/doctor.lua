--- Reports what cudalua found on this machine, and what to do about the rest.

local core = require "cudalua.core"
local devices = require "cudalua.devices"

local doctor = {}

---@param label string
---@param text string
---@return string
local function row(label, text) return ("%-16s%s"):format(label, (text:gsub("\n *", "\n" .. (" "):rep(16)))) end

doctor.row = row

---@param kind "cuda"|"cpu"
---@return string
local function toolchain(kind)
  local found, text = core.toolchain(kind)
  return found and text:match "^[^\n]*" or text
end

---@return string
local function driver()
  local found, text = core.driver()
  if found or text:find "\n" then return text end
  return text .. "\nto use a GPU, install NVIDIA's driver (525 or newer), and check that nvidia-smi lists it"
end

---@param gpu cudalua.Device
---@return string
local function describe_gpu(gpu)
  local capability = gpu.compute_capability or {}
  local problem = core.problem(gpu)
  return ("%s, compute capability %d.%d%s"):format(
    gpu.name,
    capability[1],
    capability[2],
    problem and "\nunusable: " .. problem or ""
  )
end

---@return string
function doctor.doctor()
  local rows = { row("cudalua", core.version), row("driver", driver()), row("NVRTC", toolchain "cuda") }
  local gpus, cpu = core.gpus(), core.cpu()
  for _, gpu in ipairs(gpus) do
    rows[#rows + 1] = row(tostring(gpu), describe_gpu(gpu))
  end
  if #gpus == 0 then rows[#rows + 1] = row("GPUs", "none") end
  rows[#rows + 1] = row("cpu", ("%s, %d cores"):format(cpu.name, cpu.attributes.multiprocessor_count))
  rows[#rows + 1] = row("C++ compiler", toolchain "cpu")
  local usable, cache = core.cache()
  rows[#rows + 1] =
    row("cache", usable and cache or "not in use: " .. cache .. "\nset CUDALUA_CACHE to a folder of yours")
  local default, remark = devices.find_default()
  rows[#rows + 1] = row("default device", default and tostring(default) or "none: " .. remark)
  return table.concat(rows, "\n")
end

return doctor
