--- What all kernels do, whichever language they were written in.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local devices = require "cudalua.runtime.devices"
local options = require "cudalua.base.options"

--- What a kernel object holds. Each language has a class of its own.
---@class cudalua.KernelState
---@field name string
---@field language string
---@field target? cudalua.Device
---@field is_freed? boolean
---@field inspect fun(self: any, device: cudalua.Device, ...: any): table
---@field entry_for fun(self: any, device: cudalua.Device, traits: integer, ...: any): cudalua.Entry
---@field free fun(self: any)

local kernel = {
  --- The option `link`, for `options.read`.
  LINK = { link = function(...) return require("cudalua.toolchain.links").read(...) end },
  --- The default of the option `races`, which tools/races.lua turns on.
  finds_races = false,
}

--- A list of notes prints a line for each.
local NOTES = { __tostring = function(notes) return notes[1] and table.concat(notes, "\n") or "no notes" end }

--- Reads the options that every kernel takes, and those of some more groups.
---@param given any
---@param ... string
---@return cudalua.Options
function kernel.read_options(given, ...) return options.read(given, options.KERNEL, kernel.LINK, ...) end

--- The same for a Lua function that is to run.
---@param given any
---@param ... string
---@return cudalua.Options
function kernel.read_lua_options(given, ...)
  local chosen = kernel.read_options(given, options.LUA, ...)
  if chosen.races == nil and kernel.finds_races then chosen.races = true end
  return chosen
end

---@param chosen cudalua.Options
---@return cudalua.Device?
function kernel.target(chosen) return chosen.target and devices.check(chosen.target) end

---@param state cudalua.KernelState
function kernel.check_usable(state)
  if state.is_freed then check.fail("attempt to use kernel '%s', which was freed", state.name) end
end

---@param key any
function kernel.refuse_launch_key(key)
  if math.type(key) then
    check.fail "a launch takes a grid and a block, and the rest by name: kernel[{grid, block, shared = bytes}]"
  end
  check.unknown("launch option", key, { "cluster", "cooperative", "shared", "stream" })
end

---@param self cudalua.Kernel
---@param ... any
---@return table
function kernel.inspect(self, ...)
  local state = core.kernel_state(self)
  kernel.check_usable(state)
  local report = state:inspect(core.device_for(state.target), ...)
  setmetatable(report.notes, NOTES)
  return report
end

---@param self cudalua.Kernel
---@param given cudalua.BlockRequest
---@param ... any
---@return integer
function kernel.max_blocks(self, given, ...)
  local state = core.kernel_state(self)
  kernel.check_usable(state)
  if type(given) ~= "table" then check.refuse(1, "max_blocks", "{block, shared = bytes}", given) end
  if given[1] == nil or given[2] ~= nil then
    check.fail "'max_blocks' takes a block and no grid: kernel:max_blocks {block, shared = bytes}"
  end
  for key in pairs(given) do
    if key ~= 1 and key ~= "shared" then check.unknown("option", key, { "shared" }) end
  end
  local launch = { 1, given[1], shared = given.shared }
  return core.max_blocks(state:entry_for(core.device_for(state.target), core.launch_traits(launch), ...), launch)
end

---@param self cudalua.Kernel
function kernel.free(self)
  local state = core.kernel_state(self)
  state.is_freed = true
  state:free()
end

kernel.__close = kernel.free

--- Until its first launch, a kernel of an unnamed function goes by the variable that holds it.
---@param self cudalua.Kernel
---@return string
local function name_of(self)
  local name = core.kernel_state(self).name
  return name == "anonymous" and core.name_of(self) or name
end

---@param self cudalua.Kernel
function kernel.__call(self)
  check.fail(
    "kernel '%s' was called with no launch configuration\n"
      .. "  launch it as kernel[{grid, block}](...) or kernel:forall(n)(...)\n"
      .. "  to apply a scalar function to numbers or arrays, use cuda.vectorize",
    name_of(self)
  )
end

---@param self cudalua.Kernel
---@return string
function kernel.__tostring(self)
  local state = core.kernel_state(self)
  return string.format("kernel '%s' (%s)", name_of(self), state.is_freed and "freed" or state.language)
end

return kernel
