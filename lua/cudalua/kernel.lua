--- What all kernels do, whichever language they were written in.

local core = require "cudalua.core"
local check = require "cudalua.check"
local devices = require "cudalua.devices"

--- The part of a kernel that knows its language.
---@class cudalua.Backing
---@field name string
---@field language string
---@field target? cudalua.Device
---@field is_freed? boolean
---@field inspect fun(self: any, device: cudalua.Device, ...: any): table
---@field free fun(self: any)

local kernel = {}

---@param options cudalua.Options
---@return cudalua.Device?
function kernel.target(options) return options.target and devices.check(options.target) end

---@param backing cudalua.Backing
function kernel.check_usable(backing)
  if backing.is_freed then check.fail("attempt to use kernel '%s', which was freed", backing.name) end
end

---@param key any
function kernel.refuse_launch_key(key)
  if math.type(key) then
    check.fail "a launch takes a grid and a block, and the rest by name: kernel[{grid, block, shared = bytes}]"
  end
  check.unknown("launch option", key, { "shared", "stream" })
end

---@param self cudalua.Kernel
---@param ... any
---@return table
function kernel.inspect(self, ...)
  local backing = core.backing(self)
  kernel.check_usable(backing)
  return backing:inspect(core.device_for(backing.target), ...)
end

---@param self cudalua.Kernel
function kernel.free(self)
  local backing = core.backing(self)
  backing.is_freed = true
  backing:free()
end

kernel.__close = kernel.free

---@param self cudalua.Kernel
function kernel.__call(self)
  local name = core.backing(self).name
  check.fail(
    "kernel '%s' was called with no launch configuration\n"
      .. "  launch it as kernel[{grid, block}](...) or kernel:forall(n)(...)\n"
      .. "  to apply a scalar function to numbers or arrays, use cuda.vectorize",
    name
  )
end

---@param self cudalua.Kernel
---@return string
function kernel.__tostring(self)
  local backing = core.backing(self)
  local name = backing.name == "anonymous" and core.name_of(self) or backing.name
  return string.format("kernel '%s' (%s)", name, backing.is_freed and "freed" or backing.language)
end

return kernel
