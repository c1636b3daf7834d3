--- Launches the kernels of kernels/. Each is compiled when it is first needed, and kept.

local core = require "cudalua.core"
local dtypes = require "cudalua.base.dtypes"
local Program = require "cudalua.toolchain.program"
local Module = require "cudalua.toolchain.module"

local builtin = {}

---@type table<string, cudalua.Entry>
local entries = {}

---@param device cudalua.Device
---@param file string
---@param name string an instance of one of the file's templates
---@return cudalua.Entry
local function entry_of(device, file, name)
  local key = tostring(device) .. name
  if not entries[key] then
    local module = Module.open(Program.generated(string.format('#include "%s"', file), {}), device, { name })
    local entry = module:entry(name, string.match(name, "^cudalua::([%w_]+)"))
    if file == "draw.cu" then entry:make_random() end
    entries[key] = entry
  end
  return entries[key]
end

--- Launches a kernel of kernels/ on at least that many threads, in blocks of 256.
---@param file string
---@param name string with %s for each dtype
---@param types cudalua.DType[]
---@param device cudalua.Device
---@param threads integer
---@param ... any
function builtin.launch(file, name, types, device, threads, ...)
  local names = {}
  for i, dtype in ipairs(types) do
    names[i] = dtypes.facts[dtype].c_element
  end
  local entry = entry_of(device, file, "cudalua::" .. string.format(name, table.unpack(names)))
  core.launch(entry, { (threads + 255) // 256, 256 }, ...)
end

return builtin
