--- `cudalua --races`: checks every Lua kernel that a script goes on to make.

local core = require "cudalua.core"
local devices = require "cudalua.runtime.devices"
local kernel = require "cudalua.kernels.kernel"

local races = {}

function races.start()
  devices.set_default(core.cpu())
  kernel.finds_races = true
end

return races
