--- Prints the major version of the NVRTC that this machine should fetch, or nothing if it needs none.
--- With the argument "always", a machine with no driver needs one too.

require "cudalua"
local core = debug.getregistry()["cudalua.require"] "cudalua.core"

local driver = core.driver_version() // 1000
if driver < 12 and arg[1] ~= "always" then return end
local wanted = driver == 12 and 12 or 13
local found, identity = core.toolchain "cuda"
if found and tonumber(identity:match "^%d+") <= math.max(driver, wanted) then return end
-- NVRTC 13 drops the GPUs before Turing.
for _, gpu in ipairs((core.gpus())) do
  local capability = gpu.compute_capability
  if 10 * capability[1] + capability[2] < 75 then wanted = 12 end
end
print(wanted)
