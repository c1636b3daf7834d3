--- Launches Lua functions as kernels, with the specialisation that fits each launch.

local core = require "cudalua.core"
local bits = require "cudalua.base.bits"
local check = require "cudalua.base.check"
local compiler = require "cudalua.compiler.init"
local Program = require "cudalua.toolchain.program"
local Specialisations = require "cudalua.kernels.specialisations"
local translations = require "cudalua.kernels.translations"

local LAUNCH = core.launch_bits

--- What a kernel is, apart from its function and its arguments.
---@class cudalua.Dispatcher
---@field name string
---@field options cudalua.Options
---@field key string as `Specialisations.of` takes it
---@field signature? cudalua.Signature
---@field loop? cudalua.Sweep set if the function is called for each index of a shape
---@field last? cudalua.Specialisation the one that was launched last
local Dispatcher = {}
Dispatcher.__index = Dispatcher

---@param name string
---@param options cudalua.Options
---@param signature? cudalua.Signature
---@return cudalua.Dispatcher
function Dispatcher.new(name, options, signature)
  local key = Specialisations.key("kernel " .. name, options)
  return setmetatable({ name = name, options = options, key = key, signature = signature }, Dispatcher)
end

--- Its launches take the count of indices, the extents, and then the loop's arrays.
---@param name string
---@param options cudalua.Options
---@param loop cudalua.Sweep
---@return cudalua.Dispatcher
function Dispatcher.of_loop(name, options, loop)
  local key = Specialisations.key(string.format("%s %d %d %s", loop.caller, loop.arrays, loop.inputs, name), options)
  return setmetatable({ name = name, options = options, key = key, loop = loop }, Dispatcher)
end

--- Missing arguments are nil, as in any Lua call, but one that would be dropped is a mistake.
---@param name string
---@param fn function
---@param arguments table with their count in `n`
local function refuse_surplus(name, fn, arguments)
  local proto = compiler.prototypes[fn] --[[@as cudalua.Prototype]]
  local parameters = proto.is_vararg and arguments.n or proto.parameters
  for i = arguments.n, parameters + 1, -1 do
    if arguments[i] ~= nil then
      check.fail("kernel '%s' takes %s, got %d", name, check.counted(parameters, "argument"), i)
    end
  end
end

--- The bounds on a block's sides, if the launch's traits have them.
---@param traits integer
---@return integer[]?
local function block_sides(traits)
  if traits & LAUNCH.x == 0 then return nil end
  return { bits.extract(traits, LAUNCH.x), bits.extract(traits, LAUNCH.y), bits.extract(traits, LAUNCH.z) }
end

--- The specialisation that fits, and its guard's results.
---@param device cudalua.Device
---@param traits integer the launch's
---@param fn function
---@param ... any
---@return cudalua.Specialisation
---@return any[] guarded
function Dispatcher:specialise(device, traits, fn, ...)
  local arguments = table.pack(...)
  if not self.loop then refuse_surplus(self.name, fn, arguments) end
  local function compile(knowledge)
    local request = {
      fn = fn,
      name = self.name,
      options = self.options,
      knowledge = knowledge,
      device_kind = device.kind,
      architecture = Program.goal_for(device).architecture,
      is_small_launch = traits & LAUNCH.is_small ~= 0,
      block_sides = block_sides(traits),
    }
    local translation = self.loop and compiler.loop(request, arguments, self.loop)
      or compiler.kernel(request, arguments, self.signature)
    local specialisation = translations.load(translation, request, device)
    specialisation.mask = translation.depends_on_block and -1 or LAUNCH.is_small
    specialisation.traits = traits & specialisation.mask
    return specialisation
  end
  return Specialisations.of(fn, self.key):fit(tostring(device), traits, compile, fn, ...)
end

--- The specialisation that was used last is tried first, with no search.
---@param device cudalua.Device
---@param traits integer the launch's
---@param launcher userdata
---@param fn function
---@param ... any
function Dispatcher:launch(device, traits, launcher, fn, ...)
  local last = self.last
  local suits = last and last.device == device and traits & last.mask == last.traits
  if last and suits and core.launch_if(last.entry, launcher, last.guard(fn, ...)) then return end
  local fitting, guarded = self:specialise(device, traits, fn, ...)
  self.last = fitting
  core.launch(fitting.entry, launcher, table.unpack(guarded, 2))
end

--- Launches at least one thread for each index of a shape of up to three axes.
---@param device cudalua.Device
---@param shape cudalua.Shape
---@param fn function
---@param ... any
function Dispatcher:cover(device, shape, fn, ...)
  local launcher, traits = core.cover(shape)
  self:launch(device, traits, launcher, fn, ...)
end

return Dispatcher
