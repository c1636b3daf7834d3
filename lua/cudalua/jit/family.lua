--- A family holds the compiled forms of one Lua function's code under one set of options. Closures of the
--- same code share it, so making a new one compiles nothing.

local bytecode = require "cudalua.compiler.front.bytecode"
local check = require "cudalua.check"
local driver = require "cudalua.compiler.driver"

local MOST_FORMS, MOST_KEPT, MOST_TRIES = 32, 512, 4

--- A function compiled for some types and captures.
---@class cudalua.Form
---@field guard fun(fn: function, ...: any): boolean, ...
---@field [string] any

---@class cudalua.Family
---@field proto cudalua.Prototype
---@field knowledge cudalua.Knowledge
---@field forms table<string, cudalua.Form[]> by variant, the last used first
local Family = {}
Family.__index = Family

--- The families that compiled last outlive their closures, which a loop may make and drop at every turn.
Family.kept = {}
local compiles = 0

--- Options as text, to tell families apart.
---@param options cudalua.Options
---@return string
function Family.key(options)
  local parts = {}
  for i, name in ipairs(check.sorted_keys(options)) do
    parts[i] = string.format("%s=%s", name, options[name])
  end
  return table.concat(parts, "\n")
end

---@param fn function
---@param key string tells apart the uses of the code, and their options
---@return cudalua.Family
function Family.of(fn, key)
  local proto = bytecode.of[fn] --[[@as any]]
  proto.families = proto.families or {}
  if not proto.families[key] then
    proto.families[key] = setmetatable({ proto = proto, knowledge = driver.new_knowledge(), forms = {} }, Family)
  end
  return proto.families[key]
end

--- Puts a form first. The list is replaced, never changed, since another coroutine may be going through it.
---@param variant string
---@param first cudalua.Form
function Family:promote(variant, first)
  local forms = { first }
  for _, form in ipairs(self.forms[variant] or {}) do
    if form ~= first and #forms < MOST_FORMS then forms[#forms + 1] = form end
  end
  self.forms[variant] = forms
end

--- The form that fits the function's captures and these arguments now, compiled if there is none, and its guard's
--- results. Other code may change a capture during a compilation, and another is then needed.
---@param variant string all else that the code depends on, such as the device
---@param compile fun(family: cudalua.Family): cudalua.Form
---@param fn function
---@param ... any
---@return cudalua.Form
---@return any[] guarded
function Family:fit(variant, compile, fn, ...)
  for tries = 0, MOST_TRIES do
    for i, form in ipairs(self.forms[variant] or {}) do
      local guarded = { form.guard(fn, ...) }
      if guarded[1] then
        if i > 1 then self:promote(variant, form) end
        return form, guarded
      end
    end
    if tries == MOST_TRIES then break end
    self:promote(variant, compile(self))
    compiles = compiles + 1
    Family.kept[compiles % MOST_KEPT + 1] = self
  end
  local problem = "a captured table gives another value each time it is read\n  read it once, and capture the result"
  return check.fail(problem), --[[@as any]]
    {}
end

--- How many forms have been compiled, for tests and benchmarks.
---@return integer
function Family.compiles() return compiles end

return Family
