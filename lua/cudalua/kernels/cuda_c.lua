--- `cuda.kernel` and `cuda.module`: kernels from CUDA C++, or from code that is already compiled.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local kernel = require "cudalua.kernels.kernel"
local options = require "cudalua.base.options"
local Program = require "cudalua.toolchain.program"
local scan = require "cudalua.toolchain.scan"
local Module = require "cudalua.toolchain.module"

--- What a module object holds: a program, which is loaded on each device that runs it.
---@class cudalua.ModuleState
---@field program? cudalua.Program
---@field compiled? cudalua.Link PTX or a CUBIN, in place of a program
---@field options cudalua.Options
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
  if self.loaded[device] then return self.loaded[device] end
  local loaded = self.program and Module.open(self.program, device, self.guesses)
    or require("cudalua.kernels.compiled").open(self.compiled, self.options, device)
  return core.keep_first(self.loaded, device, loaded)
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
local function check_source(caller, source)
  if type(source) == "function" then
    check.fail(
      "bad argument #1 to '%s' (CUDA C source expected, got a function)\n  make a Lua function a kernel with cuda.jit",
      caller
    )
  end
  if not check.is_text(source) then check.refuse(1, caller, "CUDA C source", source) end
  if string.find(source, "^[^\n;{]+%.cuh?$") then
    check.fail(
      "'%s' takes a file's contents, not its name ('%s')\n  name a file as {file = path}",
      caller,
      source
    )
  end
end

---@param caller string
---@param item table
---@return cudalua.Link
local function read_item(caller, item)
  local code = require("cudalua.toolchain.links").read_item(item, "load")
  if not code then
    check.refuse(1, caller, "CUDA C source, or one of {source =}, {file =}, {ptx =} and {cubin =} with a string,", item)
  end
  ---@cast code cudalua.Link
  if not check.contains({ "source", "ptx", "cubin" }, code.kind) then
    check.fail(
      "'%s' takes source, PTX or a CUBIN, got %s\n  give that in the option 'link'",
      caller,
      string.upper(code.kind)
    )
  end
  return code
end

local has_warned_of_races = false

---@param caller string
---@param source any
---@param given any
---@return cudalua.ModuleState
local function open_module(caller, source, given)
  local self = setmetatable({ loaded = {}, owned = setmetatable({}, { __mode = "k" }) }, ModuleState)
  local code = type(source) == "table" and read_item(caller, source)
  if code and code.kind ~= "source" then
    self.compiled = code
    self.options = options.read(given, "target name max_threads", caller == "kernel" and "signature" or "")
  else
    if not code then check_source(caller, source) end
    self.options = kernel.read_options(given, options.CUDA_C)
    self.program = code and require("cudalua.toolchain.links").program(code, self.options)
      or Program.new(source, self.options)
    self.guesses = scan.kernels(self.program.source)
  end
  self.target = kernel.target(self.options)
  if kernel.finds_races and not has_warned_of_races then
    has_warned_of_races = true
    core.warn "CUDA C kernels are not checked for races; only Lua kernels are"
  end
  return self
end

---@class cudalua.SourceKernel: cudalua.KernelState
---@field module cudalua.ModuleState
---@field owns_module boolean
---@field signature? string for compiled code
---@field entries table<cudalua.Device, cudalua.Entry>
---@field images table<cudalua.Device, cudalua.Image>
local SourceKernel = { language = "CUDA C" }
SourceKernel.__index = SourceKernel

---@param device cudalua.Device
---@return cudalua.Entry
function SourceKernel:entry(device)
  kernel.check_usable(self)
  if not self.entries[device] then
    local entry, image = self.module:on(device):kernel(self.name, self.signature)
    self.images[device] = image
    core.keep_first(self.entries, device, entry)
  end
  return self.entries[device]
end

---@param device cudalua.Device
---@param ... any arguments, which are checked if there are any
---@return cudalua.Entry
function SourceKernel:entry_for(device, _, ...)
  local entry = self:entry(device)
  if select("#", ...) > 0 then entry:check(...) end
  return entry
end

---@param device cudalua.Device
---@param ... any
---@return table
function SourceKernel:inspect(device, ...)
  local report, program = self:entry_for(device, 0, ...):report(), self.module.program
  local ptx = self.images[device].ptx
  report.source, report.ptx, report.notes = program and program.source, ptx ~= "" and ptx or nil, {}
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
---@param signature? string
---@return cudalua.Kernel
function ModuleState:kernel(name, owns_module, signature)
  local state = setmetatable(
    { name = name, target = self.target, module = self, owns_module = owns_module, entries = {}, images = {} },
    SourceKernel
  )
  state.signature = signature
  if self.compiled then state.language = string.upper(self.compiled.kind) end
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

---@param source string|cudalua.Code
---@param given? cudalua.Options
---@return cudalua.Kernel
function cuda_c.kernel(source, given)
  local module = open_module("kernel", source, given)
  local name = module.options.name
  if module.compiled and not name then
    check.fail(
      "compiled code needs the options 'name' and 'signature'\n  its kernels are: %s",
      table.concat(module:on():kernel_names(), ", ")
    )
  end
  if name then module.guesses = { scan.is_name(name) and name or nil } end
  return module:kernel(name or only_kernel(module), true, module.options.signature)
end

---@param source string|cudalua.Code
---@param given? cudalua.Options
---@return cudalua.Module
function cuda_c.module(source, given)
  local module = open_module("module", source, given)
  module:on()
  return core.wrap("module", module)
end

return cuda_c
