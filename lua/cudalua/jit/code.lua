--- Puts the C++ around a compiled body, and loads it on a device.

local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local expressions = require "cudalua.compiler.back.expressions"
local format = require "cudalua.format"
local make_guard = require "cudalua.compiler.back.guard"
local Program = require "cudalua.source.program"
local Unit = require "cudalua.source.unit"

local LONGEST_TITLE = 120

local code = {}

---@param body cudalua.Body
---@param ... string other files of kernels/
---@return string
function code.includes(body, ...)
  local files = { "lua.cuh", ... }
  for _, need in ipairs { "atomic", "exact", "random" } do
    files[#files + 1] = body.needs[need] and need .. ".cuh" or nil
  end
  files[#files + 1] = body.needs.grid_barrier and "grid.cuh" or nil
  local text = '#include "' .. table.concat(files, '"\n#include "') .. '"\n'
  for _, declared in ipairs(body.foreign) do
    text = text .. (string.find(text, declared.wrapper, 1, true) and "" or declared.wrapper)
  end
  return text
end

--- The parameters that the guard's results fill.
---@param body cudalua.Body
---@return string[] declarations
---@return string[] names
---@return string[] labels for messages
function code.parameters(body)
  local declarations, names, labels = {}, {}, {}
  local function add(c_type, name, label)
    declarations[#names + 1], labels[#names + 1], names[#names + 1] = c_type .. " " .. name, label, name
  end
  for _, node in ipairs(body.parameters) do
    local source = node.source --[[@as cudalua.Source]]
    local label = source.how == "argument" and string.format("argument #%d to", source.key)
      or string.format("value '%s' in", source.name)
    add(expressions.c_type(node), expressions.name(node), label)
  end
  if body.spilled[1] then add("const long long *", "spilled", "list in") end
  return declarations, names, labels
end

--- The body between braces, after what it expects to find.
---@param body cudalua.Body
---@param title string such as "kernel 'step'"
---@param position string the arguments that place a thread among the random streams
---@return string
function code.block(body, title, position)
  local ending =
    format.c_string(string.format("\n  in %s, %%t", (string.gsub(string.sub(title, 1, LONGEST_TITLE), "%%", "%%%%"))))
  return string.format(
    "{\n  [[maybe_unused]] const char *const ending = %s;\n%s%s%s\n}\n",
    ending,
    body.needs.random and string.format("  cudalua::generator random(cudalua::key_of(info), %s);\n", position) or "",
    body.needs.grid_barrier and "  cudalua::grid_barrier grid_barrier(info.status);\n" or "",
    body.text
  )
end

code.THREAD_POSITION = "(unsigned long long)blockIdx.x * blockDim.x + threadIdx.x, "
  .. "blockIdx.y * blockDim.y + threadIdx.y, blockIdx.z * blockDim.z + threadIdx.z"

--- A name that profilers can show.
---@param name string
---@return string
function code.symbol(name) return "lua_" .. string.gsub(string.sub(name, 1, 60), "[^A-Za-z0-9_]", "_") end

--- Keeps the numbers of captured lists in an array, which serves until one of them changes or it is collected.
---@param device cudalua.Device
---@return fun(numbers: any[]): cudalua.Array
local function spiller(device)
  local uploaded = setmetatable({}, { __mode = "v" })
  return function(numbers)
    for i, value in ipairs(numbers) do
      numbers[i] = string.pack(math.type(value) == "float" and "d" or "i8", value == true and 1 or value or 0)
    end
    local bytes = table.concat(numbers)
    local array = uploaded[bytes]
    if not array then
      array = core.empty(device, #numbers, dtypes.named.int64)
      core.write(array, bytes)
      uploaded[bytes] = array
    end
    return array
  end
end

---@param device cudalua.Device
---@param body cudalua.Body
---@param captures cudalua.Captures
---@return cudalua.Form
function code.form(device, body, captures)
  return { guard = make_guard(captures, body, spiller(device)), device = device }
end

--- The source's program, with what the body's foreign functions need linked.
---@param source string
---@param body cudalua.Body
---@param options cudalua.Options
---@return cudalua.Program
function code.program(source, body, options)
  local program = Program.generated(source, options)
  for _, declared in ipairs(body.foreign) do
    program:link_with(declared)
  end
  return program
end

--- Compiles a generated program for a device, and returns its one kernel.
---@param device cudalua.Device
---@param program cudalua.Program
---@param body cudalua.Body
---@param name string the kernel's name in messages
---@param labels string[]
---@return cudalua.Entry entry
---@return cudalua.Image
function code.load(device, program, body, name, labels)
  local unit = Unit.open(program, device, { code.symbol(name) })
  local entry = unit:entry(code.symbol(name), name, labels)
  unit:free()
  if body.needs.grid_barrier then entry:make_cooperative() end
  if body.needs.random then entry:make_random() end
  if body.needs.caller then entry:fault_at_caller() end
  return entry, unit.image
end

return code
