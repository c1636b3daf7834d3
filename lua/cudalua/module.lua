--- The methods of what `cuda.module` returns.

local core = require "cudalua.core"
local check = require "cudalua.check"

local module = {}

---@param self cudalua.Module
---@return cudalua.Library
local function library_of(self) return core.unwrap("module", self) end

---@param self cudalua.Module
---@param name string
---@return cudalua.Kernel
function module.kernel(self, name)
  local library = library_of(self)
  if not check.is_text(name) then check.refuse(1, "kernel", "name", name) end
  return library:kernel(name, false)
end

---@param self cudalua.Module
---@param name string
---@return cudalua.Array
function module.global(self, name)
  local library = library_of(self)
  if not check.is_text(name) then check.refuse(1, "global", "name", name) end
  local array = library:unit():variable(name)
  library.owned[array] = true
  return array
end

---@param self cudalua.Module
function module.free(self) library_of(self):free() end

module.__close = module.free

---@param self cudalua.Module
---@return string
function module.__tostring(self)
  local library = library_of(self)
  local name = library.program.options.name
  local title = name and string.format("module '%s'", name) or "module"
  if library.is_freed then return title .. " (freed)" end
  local unit = select(2, next(library.units))
  return string.format("%s with kernels {%s}", title, table.concat(unit:kernel_names(), ", "))
end

return module
