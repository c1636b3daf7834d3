--- Chooses between the CUDA 12 and CUDA 13 files of NVIDIA's libraries.

local core = require "cudalua.core"

local OLDEST_GPU_FOR_13 = 75

local nvidia = {}

---@return boolean
local function can_run_13()
  for _, gpu in ipairs((core.gpus())) do
    local capability = gpu.compute_capability or {}
    if capability[1] * 10 + capability[2] < OLDEST_GPU_FOR_13 then return false end
  end
  return core.driver_version() >= 13000
end

--- A library's `files`. NVRTC is known to suit the GPUs and the driver, so the file of its version is tried first.
---@param for_12 string
---@param for_13 string
---@return fun(): string[], string
function nvidia.files(for_12, for_13)
  return function()
    local major, nvrtc = core.nvrtc()
    if major > 12 then return { for_13, for_12 }, nvrtc end
    return { for_12, can_run_13() and for_13 or nil }, nvrtc
  end
end

--- What to say of a library that was not found.
---@param name string such as "cuFFT"
---@return string
function nvidia.absence(name)
  local package = "nvidia-" .. string.lower(name) .. (core.nvrtc() > 12 and "" or "-cu12")
  local text = "not found beside NVRTC or in %s\n  install it with the CUDA toolkit, or with: pip install %s"
  return string.format(text, core.library_places(), package)
end

return nvidia
