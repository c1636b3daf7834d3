--- A family holds the compiled forms of one Lua function's code under one set of options. Closures of the
--- same code share it, so making a new one compiles nothing.

local bytecode = require "cudalua.compiler.front.bytecode"
local check = require "cudalua.check"
local driver = require "cudalua.compiler.driver"

local MOST_FORMS, MOST_KEPT = 32, 512

--- A function compiled for some types and captures.
---@class cudalua.Form
---@field guard fun(fn: function, ...: any): boolean, ...
---@field probe fun(fn: function, ...: any): boolean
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
    parts[i] = ("%s=%s"):format(name, options[name])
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

--- The form that fits the function's captures and these arguments now, compiled if there is none.
---@param variant string all else that the code depends on, such as the device
---@param compile fun(family: cudalua.Family): cudalua.Form
---@param fn function
---@param ... any
---@return cudalua.Form
function Family:find(variant, compile, fn, ...)
  local forms = self.forms[variant] or {}
  self.forms[variant] = forms
  for i, form in ipairs(forms) do
    if form.probe(fn, ...) then
      table.insert(forms, 1, table.remove(forms, i))
      return form
    end
  end
  local form = compile(self)
  table.insert(forms, 1, form)
  forms[MOST_FORMS + 1], compiles = nil, compiles + 1
  Family.kept[compiles % MOST_KEPT + 1] = self
  if not form.probe(fn, ...) then
    check.fail "a captured table gives another value each time it is read\n  read it once, and capture the result"
  end
  return form
end

--- How many forms have been compiled, for tests and benchmarks.
---@return integer
function Family.compiles() return compiles end

return Family
