--- Launches the kernels of kernels/. Each is compiled when it is first needed, and kept.

local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local Program = require "cudalua.source.program"
local Unit = require "cudalua.source.unit"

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
    local unit = Unit.open(Program.generated(('#include "%s"'):format(file), {}), device, { name })
    entries[key] = unit:entry(name, name:match "^cudalua::([%w_]+)")
    if file == "draw.cu" then entries[key]:make_random() end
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
    names[i] = dtypes.facts[dtype].c_name
  end
  local entry = entry_of(device, file, "cudalua::" .. name:format(table.unpack(names)))
  core.launch(entry, { (threads + 255) // 256, 256 }, ...)
end

return builtin
