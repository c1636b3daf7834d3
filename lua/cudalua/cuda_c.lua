--- `cuda.kernel` and `cuda.module`: kernels from CUDA C++.

local core = require "cudalua.core"
local check = require "cudalua.check"
local kernel = require "cudalua.kernel"
local options = require "cudalua.options"
local Program = require "cudalua.source.program"
local scan = require "cudalua.source.scan"
local Unit = require "cudalua.source.unit"

--- A source, and its unit on each device that has run it.
---@class cudalua.Library
---@field program cudalua.Program
---@field target? cudalua.Device
---@field guesses string[]
---@field units table<cudalua.Device, cudalua.Unit>
---@field owned table<any, true> the kernels' backings and the globals, which are freed with it
---@field is_freed? boolean
local Library = {}
Library.__index = Library

---@param device? cudalua.Device the default is where a launch would run
---@return cudalua.Unit
function Library:unit(device)
  if self.is_freed then check.fail "attempt to use a module that was freed" end
  device = device or core.device_for(self.target)
  return self.units[device] or core.keep_first(self.units, device, Unit.open(self.program, device, self.guesses))
end

function Library:free()
  self.is_freed = true
  for owned in pairs(self.owned) do
    owned:free()
  end
  for _, unit in pairs(self.units) do
    unit:free()
  end
end

---@param caller string
---@param source any
---@param given any
---@return cudalua.Library
local function open_library(caller, source, given)
  if type(source) == "function" then
    check.fail(
      "bad argument #1 to '%s' (CUDA C source expected, got a function)\n  make a Lua function a kernel with cuda.jit",
      caller
    )
  end
  if not check.is_text(source) then check.refuse(1, caller, "CUDA C source", source) end
  if string.find(source, "^[^\n;{]+%.cuh?$") then
    check.fail("'%s' takes a file's contents, not its name ('%s')", caller, source)
  end
  local chosen = options.read(given, options.KERNEL, options.CUDA_C)
  return setmetatable({
    target = kernel.target(chosen),
    program = Program.new(source, chosen),
    guesses = scan.kernels(source),
    units = {},
    owned = setmetatable({}, { __mode = "k" }),
  }, Library)
end

---@class cudalua.SourceKernel: cudalua.Backing
---@field library cudalua.Library
---@field owns_library boolean
---@field entries table<cudalua.Device, cudalua.Entry>
---@field images table<cudalua.Device, cudalua.Image>
local SourceKernel = { language = "CUDA C" }
SourceKernel.__index = SourceKernel

---@param device cudalua.Device
---@return cudalua.Entry
function SourceKernel:entry(device)
  kernel.check_usable(self)
  if not self.entries[device] then
    local entry, image = self.library:unit(device):entry(self.name)
    self.images[device] = image
    core.keep_first(self.entries, device, entry)
  end
  return self.entries[device]
end

---@param device cudalua.Device
---@param ... any
---@return table
function SourceKernel:inspect(device, ...)
  local entry = self:entry(device)
  if select("#", ...) > 0 then entry:check(...) end
  local report, ptx = entry:report(), self.images[device].ptx
  report.source, report.ptx = self.library.program.source, ptx ~= "" and ptx or nil
  return report
end

function SourceKernel:free()
  self.is_freed = true
  for _, entry in pairs(self.entries) do
    entry:free()
  end
  if self.owns_library and not self.library.is_freed then self.library:free() end
end

---@param name string
---@param owns_library boolean
---@return cudalua.Kernel
function Library:kernel(name, owns_library)
  local backing = setmetatable(
    { name = name, target = self.target, library = self, owns_library = owns_library, entries = {}, images = {} },
    SourceKernel
  )
  backing:entry(self:unit().device)
  self.owned[backing] = true
  local object
  object = core.new_kernel(backing, function(device, _, launcher, ...)
    local entry = backing:entry(device)
    core.bind(object, entry)
    core.launch(entry, launcher, ...)
  end, self.target)
  return object
end

---@param library cudalua.Library
---@return string
local function only_kernel(library)
  local names = library:unit():kernel_names()
  -- Overloads of one name are refused when that name is looked up.
  if names[1] ~= names[#names] then
    check.fail(
      "the source has %d kernels: %s\n  choose one with the option 'name', or use cuda.module",
      #names,
      table.concat(names, ", ")
    )
  end
  local template = select(2, scan.kernels(library.program.source))[1]
  if not names[1] and template then
    check.fail("kernel '%s' is a template\n  name an instance, as in {name = \"%s<float>\"}", template, template)
  end
  if not names[1] then check.fail "the source has no __global__ function" end
  return names[1]
end

local cuda_c = {}

---@param source string
---@param given? cudalua.Options
---@return cudalua.Kernel
function cuda_c.kernel(source, given)
  local library = open_library("kernel", source, given)
  local name = library.program.options.name
  if name then library.guesses = { scan.is_name(name) and name or nil } end
  return library:kernel(name or only_kernel(library), true)
end

---@param source string
---@param given? cudalua.Options
---@return cudalua.Module
function cuda_c.module(source, given)
  local library = open_library("module", source, given)
  library:unit()
  return core.wrap("module", library)
end

return cuda_c
