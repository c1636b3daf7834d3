--- Takes the compiler's translations on: to programs, and to specialisations that are loaded on a device.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local compiler = require "cudalua.compiler.init"
local dtypes = require "cudalua.base.dtypes"
local Module = require "cudalua.toolchain.module"
local Program = require "cudalua.toolchain.program"
local signature = require "cudalua.kernels.signature"

local translations = {}

--- Translates a function for the types in its option `signature`, as code for other programs.
---@param fn function
---@param options cudalua.Options
---@param architecture? integer
---@return cudalua.Translation
---@return boolean is_kernel
function translations.export(fn, options, architecture)
  if not options.signature then
    check.fail "compiling a Lua function needs the option 'signature', such as \"void(float32[:], int64)\""
  end
  local declared = signature.parse(options.signature, compiler.prototypes[fn] --[[@as cudalua.Prototype]])
  local name = options.name or core.name_of(fn) or "anonymous"
  local request = { fn = fn, name = name, options = options, architecture = architecture }
  return compiler.export(request, declared), not declared.result
end

--- The source's program, with what its foreign functions need linked.
---@param translation cudalua.Translation
---@param options cudalua.Options
---@return cudalua.Program
function translations.program(translation, options)
  local program = Program.generated(translation.source, options)
  for _, declared in ipairs(translation.foreign) do
    program:link_with(declared)
  end
  return program
end

--- Keeps what is captured in an array, which serves until that changes or the array is collected.
---@param device cudalua.Device
---@return fun(bytes: string): cudalua.Array
local function uploader(device)
  local uploaded = setmetatable({}, { __mode = "v" })
  return function(bytes)
    local array = uploaded[bytes]
    if not array then
      array = core.empty(device, #bytes // 8, dtypes.named.int64)
      core.write(array, bytes)
      uploaded[bytes] = array
    end
    return array
  end
end

---@param translation cudalua.Translation
---@param device cudalua.Device
---@return function
function translations.guard(translation, device) return translation.make_guard(uploader(device)) end

--- Compiles a translation's program for a device, and loads it.
---@param translation cudalua.Translation
---@param name string
---@param program cudalua.Program
---@param device cudalua.Device
---@return cudalua.Entry
---@return string ptx
function translations.entry(translation, name, program, device)
  local module = Module.open(program, device, { translation.symbol })
  local entry, ptx = module:entry(translation.symbol, name, translation.labels), module.image.ptx
  module:free()
  if translation.needs.grid_barrier then entry:make_cooperative() end
  if translation.needs.random then entry:make_random() end
  if translation.heap_bytes then entry:give_heaps(translation.heap_bytes) end
  if translation.needs.caller then entry:fault_at_caller() end
  if translation.notes[1] then entry:set_notes(table.concat(translation.notes, "\n")) end
  return entry, ptx
end

--- The same, with its guard.
---@param translation cudalua.Translation
---@param request cudalua.Request what it was made for
---@param device cudalua.Device
---@return cudalua.Specialisation
function translations.load(translation, request, device)
  local program = translations.program(translation, request.options)
  program.is_specialisation = true
  local entry, ptx = translations.entry(translation, request.name, program, device)
  return {
    name = request.name,
    guard = translations.guard(translation, device),
    entry = entry,
    device = device,
    traits = 0,
    mask = 0,
    source = translation.source,
    notes = translation.notes,
    ptx = ptx ~= "" and ptx or nil,
  }
end

return translations
