--- Runs a Lua function of single values inside an engine: the elementwise one, or the one for reductions.

local core = require "cudalua.core"
local compiler = require "cudalua.compiler.init"
local Specialisations = require "cudalua.kernels.specialisations"
local translations = require "cudalua.kernels.translations"

--- A function to run on elements.
---@class cudalua.Operation
---@field name string
---@field fn function
---@field options cudalua.Options
---@field key string as `Specialisations.of` takes it

local functors = {}

---@param name string
---@param fn function
---@param options? cudalua.Options
---@return cudalua.Operation
function functors.operation(name, fn, options)
  options = options or {}
  return { name = name, fn = fn, options = options, key = Specialisations.key("elements " .. name, options) }
end

--- The specialisation that fits, and its guard's results.
---@param operation cudalua.Operation
---@param device cudalua.Device
---@param variant string differs wherever the device, the call's dtypes or the engine do
---@param call cudalua.Call
---@param engine cudalua.Engine
---@param ... any the operands that are Lua values
---@return cudalua.Specialisation
---@return any[] guarded
function functors.specialise(operation, device, variant, call, engine, ...)
  local function compile(knowledge)
    local request = {
      fn = operation.fn,
      name = operation.name,
      options = operation.options,
      knowledge = knowledge,
      device_kind = device.kind,
    }
    return translations.load(compiler.functor(request, call, engine), request, device)
  end
  return Specialisations.of(operation.fn, operation.key):fit(variant, 0, compile, operation.fn, ...)
end

--- Launches with the guard's results, and then the engine's arguments.
---@param specialisation cudalua.Specialisation
---@param blocks integer
---@param threads integer
---@param guarded any[]
---@param ... any
function functors.launch(specialisation, blocks, threads, guarded, ...)
  local all = table.move({ ... }, 1, select("#", ...), #guarded + 1, guarded)
  core.launch(specialisation.entry, { blocks, threads }, table.unpack(all, 2))
end

return functors
