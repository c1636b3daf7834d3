--- Runs a user's Lua function of single values inside an engine: the elementwise one, or the one for reductions.

local compiler = require "cudalua.compiler.init"
local Machine = require "cudalua.engines.machine"
local Specialisations = require "cudalua.kernels.specialisations"
local translations = require "cudalua.kernels.translations"

--- A function to run on elements.
---@class cudalua.Operation
---@field name string
---@field fn function
---@field options cudalua.Options
---@field key string as `Specialisations.of` takes it

--- In place of one entry, it has a machine. That compiles nothing until it is used.
---@class cudalua.FunctorSpecialisation: cudalua.Specialisation
---@field results cudalua.DType[]
---@field machine cudalua.Machine

local functors = {}

---@param name string
---@param fn function
---@param options cudalua.Options
---@return cudalua.Operation
function functors.operation(name, fn, options)
  return { name = name, fn = fn, options = options, key = Specialisations.key("elements " .. name, options) }
end

--- The specialisation that fits, and its guard's results.
---@param operation cudalua.Operation
---@param device cudalua.Device
---@param variant string differs wherever the device, the call's dtypes or the use do
---@param call cudalua.Call
---@param use fun(functor: cudalua.Functor): cudalua.EngineUse in which the functor is called `apply`
---@param ... any the operands that are Lua values
---@return cudalua.FunctorSpecialisation
---@return any[] guarded
function functors.specialise(operation, device, variant, call, use, ...)
  local name, options = operation.name, operation.options
  local function translate(knowledge)
    local request =
      { fn = operation.fn, name = name, options = options, knowledge = knowledge, device_kind = device.kind }
    local functor = compiler.functor(request, call)
    local used = use(functor)
    local machine = Machine.new(function(order)
      local translation = functor.in_kernel(Machine.engine_call(order, used))
      local program = translations.program(translation, options)
      program.title = name
      return (translations.entry(translation, name, program, device))
    end)
    machine.counts = functor.is_numbered
    local guard = translations.guard(functor, device)
    -- It would keep what the function has captured alive.
    functor.make_guard = nil
    return { name = name, guard = guard, traits = 0, mask = 0, results = functor.results, machine = machine }
  end
  local fitting, guarded = Specialisations.of(operation.fn, operation.key):fit(variant, 0, translate, operation.fn, ...)
  return fitting --[[@as cudalua.FunctorSpecialisation]], guarded
end

return functors
