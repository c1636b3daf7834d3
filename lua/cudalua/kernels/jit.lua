--- `cuda.jit`: kernels from Lua functions.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local compiler = require "cudalua.compiler.init"
local kernel = require "cudalua.kernels.kernel"
local Dispatcher = require "cudalua.kernels.dispatcher"
local signature = require "cudalua.kernels.signature"
local stand_ins = require "cudalua.base.stand_ins"
local translations = require "cudalua.kernels.translations"

local jit = {}

--- The Lua function that an argument is, or stands for.
---@param position integer
---@param caller string
---@param value any
---@return function
function jit.check_function(position, caller, value)
  local fn = stand_ins[value] or value
  if compiler.prototypes[fn] then return fn end
  local is_callable = type(fn) == "function" or check.kind(fn) == "device function"
  local advice = type(fn) == "string" and "\n  make a kernel from CUDA C with cuda.kernel"
    or is_callable and "\n  wrap it, as in function(x) return f(x) end"
    or ""
  return check.fail(
    "bad argument #%d to '%s' (Lua function expected, got %s)%s",
    position,
    caller,
    type(fn) == "function" and "a C function" or core.describe(fn),
    advice
  ) --[[@as any]]
end

--- The same, but a built-in function such as `math.sin` is wrapped in a Lua one, which the compiler can read.
---@param caller string
---@param arity 1|2
---@param value any
---@return function
function jit.check_operation(caller, arity, value)
  if not core.c_code(value) then return jit.check_function(1, caller, value) end
  if arity == 1 then
    return function(x) return value(x) end
  end
  return function(x, y) return (value(x, y)) end
end

---@class cudalua.LuaKernel: cudalua.KernelState
---@field fn? function
---@field options cudalua.Options
---@field signature? cudalua.Signature
---@field dispatcher? cudalua.Dispatcher
---@field object cudalua.Kernel
local LuaKernel = { language = "Lua" }
LuaKernel.__index = LuaKernel

--- A kernel with no name takes that of the variable that holds it when it is first used.
--- A finalizer may free the kernel at any moment, so callers keep the function that this returns.
---@return cudalua.Dispatcher
---@return function
function LuaKernel:prepare()
  local dispatcher, fn = self.dispatcher, self.fn
  kernel.check_usable(self)
  if not dispatcher then
    self.name = self.name == "anonymous" and core.name_of(self.object) or self.name
    dispatcher = Dispatcher.new(self.name, self.options, self.signature)
    self.dispatcher = self.fn and dispatcher
  end
  return dispatcher, fn --[[@as function]]
end

---@param ... any
---@return string
local function describe_arguments(...)
  local types = table.pack(...)
  for i = 1, types.n do
    local value = types[i]
    types[i] = check.kind(value) == "array" and string.match(core.describe(value), "%S+")
      or math.type(value)
      or check.kind(value)
  end
  return string.format("void(%s)", table.concat(types, ", ", 1, types.n))
end

--- With a signature, the arguments may be left out.
---@param device cudalua.Device
---@param traits integer
---@param ... any
---@return cudalua.Specialisation
function LuaKernel:specialise(device, traits, ...)
  local dispatcher, fn = self:prepare()
  local declared, arguments = self.signature, table.pack(...)
  if declared then
    arguments = arguments.n == 0 and signature.samples(declared) or { signature.conform(declared, self.name, ...) }
  end
  return (dispatcher:specialise(device, traits, fn, table.unpack(arguments, 1, arguments.n)))
end

---@param device cudalua.Device
---@param traits integer
---@param ... any
---@return cudalua.Entry
function LuaKernel:entry_for(device, traits, ...) return self:specialise(device, traits, ...).entry end

---@param device cudalua.Device
---@param ... any
---@return table
function LuaKernel:inspect(device, ...)
  local last = self:prepare().last
  local fitting = self:specialise(device, (last and last.traits or 0) | core.launch_bits.is_small, ...)
  local report = fitting.entry:report()
  report.source, report.ptx = fitting.source, fitting.ptx
  report.notes = table.move(fitting.notes, 1, #fitting.notes, 1, {})
  report.signature = self.options.signature or describe_arguments(...)
  return report
end

function LuaKernel:free()
  self.fn, self.dispatcher, stand_ins[self.object] = nil, nil, nil
  core.bind(self.object, nil)
end

--- What C calls for a launch that the bound specialisation does not fit. The one that does is bound for the next.
---@param self cudalua.LuaKernel
---@return function
local function launch_function(self)
  local function dispatch(device, traits, launcher, ...)
    local dispatcher, fn = self:prepare()
    dispatcher:launch(device, traits, launcher, fn, ...)
  end
  return function(device, traits, launcher, ...)
    if self.signature then
      return dispatch(device, traits, launcher, signature.conform(self.signature, self.name, ...))
    end
    dispatch(device, traits, launcher, ...)
    local last = self.dispatcher and self.dispatcher.last
    if last then core.bind(self.object, last.entry, last.guard, self.fn, last.traits, last.mask) end
  end
end

---@param given_fn function
---@param given? cudalua.Options
---@return cudalua.Kernel
function jit.jit(given_fn, given)
  local fn, chosen = jit.check_function(1, "jit", given_fn), kernel.read_lua_options(given, "signature")
  local name = chosen.name or core.name_of(fn) or "anonymous"
  local self = setmetatable({ fn = fn, options = chosen, name = name, target = kernel.target(chosen) }, LuaKernel)
  self.signature = chosen.signature
    and signature.parse(chosen.signature, compiler.prototypes[fn] --[[@as cudalua.Prototype]])
  self.object = core.new_kernel(self, launch_function(self), self.target)
  stand_ins[self.object] = fn
  if self.signature and self.signature.result then
    -- It can only be called from other kernels, so compiling it now serves just to find its mistakes.
    translations.export(fn, chosen)
  elseif self.signature then
    self:inspect(core.device_for(self.target))
  end
  return self.object
end

return jit
