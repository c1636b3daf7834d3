--- Keeps the specialisations of one Lua function's code under one set of options. Closures of the same code share
--- them, so making a new closure compiles nothing.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local compiler = require "cudalua.compiler.init"

local MOST_IN_VARIANT, MOST_KEPT, MOST_TRIES = 32, 512, 4

--- A function compiled for some types and captures, and loaded on a device.
---@class cudalua.Specialisation
---@field guard fun(fn: function, ...: any): boolean, ... whether it fits, and then the entry's arguments
---@field name string
---@field entry cudalua.Entry
---@field device cudalua.Device
---@field traits integer it suits the launches whose traits have these values under `mask`
---@field mask integer
---@field source string
---@field notes string[]
---@field ptx? string

---@class cudalua.Specialisations
---@field knowledge cudalua.Knowledge
---@field by_variant table<string, cudalua.Specialisation[]> the last used first
local Specialisations = {}
Specialisations.__index = Specialisations

--- By prototype, and then by key.
---@type table<cudalua.Prototype, table<string, cudalua.Specialisations>>
local known = setmetatable({}, { __mode = "k" })

--- The prototypes that were compiled last outlive their closures, which a loop may make and drop at every turn.
Specialisations.kept = {}
local compiles = 0

--- Tells apart the uses of one function's code.
---@param use string
---@param options cudalua.Options
---@return string
function Specialisations.key(use, options)
  local parts = { use }
  for _, name in ipairs(check.sorted_keys(options)) do
    table.insert(parts, string.format("%s=%s", name, options[name]))
  end
  return table.concat(parts, "\n")
end

---@param fn function
---@param key string
---@return cudalua.Specialisations
function Specialisations.of(fn, key)
  local proto = compiler.prototypes[fn] --[[@as cudalua.Prototype]]
  local by_key = known[proto] or {}
  known[proto] = by_key
  by_key[key] = by_key[key] or setmetatable({ knowledge = compiler.new_knowledge(), by_variant = {} }, Specialisations)
  return by_key[key]
end

--- Puts one first. The list is replaced, never changed, since another coroutine may be going through it.
---@param variant string
---@param first cudalua.Specialisation
function Specialisations:promote(variant, first)
  local list = { first }
  for _, other in ipairs(self.by_variant[variant] or {}) do
    if other ~= first and #list < MOST_IN_VARIANT then table.insert(list, other) end
  end
  self.by_variant[variant] = list
end

--- The one that fits the function's captures and these arguments now, compiled if there is none, and its guard's
--- results. Other code may change a capture during a compilation, and another is then needed.
---@param variant string all else that the code depends on, such as the device
---@param traits integer the launch's
---@param compile fun(knowledge: cudalua.Knowledge): cudalua.Specialisation
---@param fn function
---@param ... any
---@return cudalua.Specialisation
---@return any[] guarded
function Specialisations:fit(variant, traits, compile, fn, ...)
  for tries = 0, MOST_TRIES do
    for i, specialisation in ipairs(self.by_variant[variant] or {}) do
      local guarded = traits & specialisation.mask == specialisation.traits and { specialisation.guard(fn, ...) } or {}
      if guarded[1] then
        if i > 1 then self:promote(variant, specialisation) end
        return specialisation, guarded
      end
    end
    if tries == MOST_TRIES then break end
    local start = core.clock()
    local compiled = compile(self.knowledge)
    core.note_compile(compiled.name, start)
    self:promote(variant, compiled)
    compiles = compiles + 1
    Specialisations.kept[compiles % MOST_KEPT + 1] = compiler.prototypes[fn]
  end
  local problem = "a captured table gives another value each time it is read\n  read it once, and capture the result"
  local never = check.fail(problem) --[[@as any]]
  return never, never
end

--- How many have been compiled, for tests and benchmarks.
---@return integer
function Specialisations.compiles() return compiles end

return Specialisations
