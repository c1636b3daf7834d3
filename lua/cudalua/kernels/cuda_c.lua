--- `cuda.kernel` and `cuda.module`: kernels from CUDA C++.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local kernel = require "cudalua.kernels.kernel"
local options = require "cudalua.base.options"
local Program = require "cudalua.toolchain.program"
local scan = require "cudalua.toolchain.scan"
local Module = require "cudalua.toolchain.module"

--- What a module object holds: a program, which is loaded on each device that runs it.
---@class cudalua.ModuleState
---@field program cudalua.Program
---@field target? cudalua.Device
---@field guesses string[]
---@field loaded table<cudalua.Device, cudalua.LoadedModule>
---@field owned table<any, true> the kernels' states and the globals, which are freed with it
---@field is_freed? boolean
local ModuleState = {}
ModuleState.__index = ModuleState

---@param device? cudalua.Device the default is where a launch would run
---@return cudalua.LoadedModule
function ModuleState:on(device)
  if self.is_freed then check.fail "attempt to use a module that was freed" end
  device = device or core.device_for(self.target)
  return self.loaded[device] or core.keep_first(self.loaded, device, Module.open(self.program, device, self.guesses))
end

function ModuleState:free()
  self.is_freed = true
  for owned in pairs(self.owned) do
    owned:free()
  end
  for _, loaded in pairs(self.loaded) do
    loaded:free()
  end
end

---@param caller string
---@param source any
---@param given any
---@return cudalua.ModuleState
local function open_module(caller, source, given)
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
  local chosen = kernel.read_options(given, options.CUDA_C)
  return setmetatable({
    target = kernel.target(chosen),
    program = Program.new(source, chosen),
    guesses = scan.kernels(source),
    loaded = {},
    owned = setmetatable({}, { __mode = "k" }),
  }, ModuleState)
end

---@class cudalua.SourceKernel: cudalua.KernelState
---@field module cudalua.ModuleState
---@field owns_module boolean
---@field entries table<cudalua.Device, cudalua.Entry>
---@field images table<cudalua.Device, cudalua.Image>
local SourceKernel = { language = "CUDA C" }
SourceKernel.__index = SourceKernel

---@param device cudalua.Device
---@return cudalua.Entry
function SourceKernel:entry(device)
  kernel.check_usable(self)
  if not self.entries[device] then
    local entry, image = self.module:on(device):entry(self.name)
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
  report.source, report.ptx, report.notes = self.module.program.source, ptx ~= "" and ptx or nil, {}
  return report
end

function SourceKernel:free()
  self.is_freed = true
  for _, entry in pairs(self.entries) do
    entry:free()
  end
  if self.owns_module and not self.module.is_freed then self.module:free() end
end

---@param name string
---@param owns_module boolean
---@return cudalua.Kernel
function ModuleState:kernel(name, owns_module)
  local state = setmetatable(
    { name = name, target = self.target, module = self, owns_module = owns_module, entries = {}, images = {} },
    SourceKernel
  )
  state:entry(self:on().device)
  self.owned[state] = true
  local object
  object = core.new_kernel(state, function(device, _, launcher, ...)
    local entry = state:entry(device)
    core.bind(object, entry)
    core.launch(entry, launcher, ...)
  end, self.target)
  return object
end

---@param module cudalua.ModuleState
---@return string
local function only_kernel(module)
  local names = module:on():kernel_names()
  -- Overloads of one name are refused when that name is looked up.
  if names[1] ~= names[#names] then
    check.fail(
      "the source has %d kernels: %s\n  choose one with the option 'name', or use cuda.module",
      #names,
      table.concat(names, ", ")
    )
  end
  local template = select(2, scan.kernels(module.program.source))[1]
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
  local module = open_module("kernel", source, given)
  local name = module.program.options.name
  if name then module.guesses = { scan.is_name(name) and name or nil } end
  return module:kernel(name or only_kernel(module), true)
end

---@param source string
---@param given? cudalua.Options
---@return cudalua.Module
function cuda_c.module(source, given)
  local module = open_module("module", source, given)
  module:on()
  return core.wrap("module", module)
end

return cuda_c
