--- Compiles the kernels of kernels/ when they are first needed, and keeps them.

local Program = require "cudalua.source.program"
local Unit = require "cudalua.source.unit"

local builtin = {}

---@type table<string, cudalua.Entry>
local entries = {}

---@param device cudalua.Device
---@param file string
---@param name string an instance of one of the file's templates
---@return cudalua.Entry
function builtin.entry(device, file, name)
  local key = tostring(device) .. name
  if not entries[key] then
    local unit = Unit.open(Program.generated(('#include "%s"'):format(file), {}), device, { name })
    entries[key] = unit:entry(name, name:match "^cudalua::([%w_]+)")
  end
  return entries[key]
end

return builtin
