--- Launches the kernels of kernels/. Each is compiled when it is first needed, and kept.

local core = require "cudalua.core"
local dtypes = require "cudalua.base.dtypes"
local Program = require "cudalua.toolchain.program"
local Module = require "cudalua.toolchain.module"

local builtin = {}

--- The files whose kernels take a cudalua_launch_info, and the method of an entry that fills in what they read of it.
local TRAITS = {
  ["draw.cu"] = "make_random",
  ["cpu/draw.cu"] = "make_random",
  ["take.cu"] = "fault_at_caller",
  ["cpu/take.cu"] = "fault_at_caller",
  ["gather.cu"] = "fault_at_caller",
  ["cpu/gather.cu"] = "fault_at_caller",
  ["linalg.cu"] = "fault_at_caller",
}

--- By device, then by pattern, and then by each dtype in turn. The last table has the `entry`.
---@type table<cudalua.Device, table>
local entries = {}

---@param parent table
---@param key any
---@return table
local function branch(parent, key)
  local child = parent[key]
  if not child then
    child = {}
    parent[key] = child
  end
  return child
end

---@param file string
---@param pattern string
---@param types cudalua.DType[]
---@param device cudalua.Device
---@return cudalua.Entry
local function compile(file, pattern, types, device)
  local names = {}
  for i, dtype in ipairs(types) do
    names[i] = dtypes.facts[dtype].c_element
  end
  local name = "cudalua::" .. string.format(pattern, table.unpack(names))
  local program = Program.generated(string.format('#include "%s"', file), {})
  program.title = string.match(pattern, "^[%w_]+")
  local entry = Module.open(program, device, { name }):entry(name, program.title)
  if TRAITS[file] then entry[TRAITS[file]](entry) end
  return entry
end

--- A kernel of kernels/, for `core.launch`.
---@param file string
---@param pattern string an instance of one of the file's templates, with %s for each dtype
---@param types cudalua.DType[]
---@param device cudalua.Device
---@return cudalua.Entry
function builtin.entry(file, pattern, types, device)
  local known = branch(branch(entries, device), pattern)
  for i = 1, #types do
    known = branch(known, types[i])
  end
  known.entry = known.entry or compile(file, pattern, types, device)
  return known.entry
end

--- Launches one on at least that many threads, in blocks of 256.
---@param file string
---@param name string with %s for each dtype
---@param types cudalua.DType[]
---@param device cudalua.Device
---@param threads integer
---@param ... any
function builtin.launch(file, name, types, device, threads, ...)
  core.launch(builtin.entry(file, name, types, device), { (threads + 255) // 256, 256 }, ...)
end

--- As `builtin.launch`, but in blocks of one thread.
---@param file string
---@param name string with %s for each dtype
---@param types cudalua.DType[]
---@param device cudalua.Device
---@param blocks integer
---@param ... any
function builtin.loop(file, name, types, device, blocks, ...)
  core.launch(builtin.entry(file, name, types, device), { blocks, 1 }, ...)
end

return builtin
