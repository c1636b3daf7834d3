--- The methods of what `cuda.module` returns.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"

local module = {}

---@param self cudalua.Module
---@return cudalua.ModuleState
local function state_of(self) return core.unwrap("module", self) end

---@param self cudalua.Module
---@param name string
---@param signature? string
---@return cudalua.Kernel
function module.kernel(self, name, signature)
  local state = state_of(self)
  if not check.is_text(name) then check.refuse(1, "kernel", "name", name) end
  if signature ~= nil and not check.is_text(signature) then check.refuse(2, "kernel", "signature", signature) end
  return state:kernel(name, false, signature)
end

---@param self cudalua.Module
---@param name string
---@param dtype? cudalua.DTypeLike
---@return cudalua.Array
function module.global(self, name, dtype)
  local state = state_of(self)
  if not check.is_text(name) then check.refuse(1, "global", "name", name) end
  local array = state:on():variable(name, dtype ~= nil and dtypes.check(dtype) or nil)
  state.owned[array] = true
  return array
end

---@param self cudalua.Module
function module.free(self) state_of(self):free() end

module.__close = module.free

---@param self cudalua.Module
---@return string
function module.__tostring(self)
  local state = state_of(self)
  local name = state.options.name
  local title = name and string.format("module '%s'", name) or "module"
  if state.is_freed then return title .. " (freed)" end
  local loaded = select(2, next(state.loaded))
  return string.format("%s with kernels {%s}", title, table.concat(loaded:kernel_names(), ", "))
end

return module
