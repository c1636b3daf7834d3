--- The properties and methods that an array has in a kernel.

local core = require "cudalua.core"
local arrays = require "cudalua.compiler.infer.arrays"
local check = require "cudalua.base.check"
local copies = require "cudalua.compiler.infer.array_copies"
local dtypes = require "cudalua.base.dtypes"
local reductions = require "cudalua.compiler.infer.array_reductions"
local values = require "cudalua.compiler.infer.values"
local views = require "cudalua.compiler.infer.array_views"

---@param b cudalua.Builder
---@param array cudalua.Value
---@param name string what is asked of it
---@return cudalua.Value
local function numeric(b, array, name)
  if dtypes.facts[array.dtype].fields then
    b:fail("'%s' is not defined on %s, which is a struct\n  pass one :field(name) of its array", name, array.dtype)
  end
  return array
end

---@type table<string, fun(b: cudalua.Builder, array: cudalua.Value): cudalua.Value>
local members = {
  shape = function(_, array) return values.frozen(array.shape) end,
  ndim = function(b, array) return b:constant(#array.shape) end,
  dtype = function(_, array) return { kind = "dtype", dtype = array.dtype } end,
  size = arrays.size,
  T = views.reversed,
  real = function(b, array) return views.part(b, numeric(b, array, "real"), "real") end,
  imag = function(b, array) return views.part(b, numeric(b, array, "imag"), "imag") end,
}

---@param name string
---@param method fun(b: cudalua.Builder, array: cudalua.Value, given: cudalua.Value[]): cudalua.Value
local function define(name, method)
  local function apply(b, given)
    local array = values.present(b, given[1] or values.NIL)
    if array.kind ~= "array" then
      b:fail("array expected, got %s\n  call a method with a colon, as in a:%s(...)", values.describe(array), name)
    end
    return { method(b, array, { table.unpack(given, 2) }) }
  end
  local intrinsic = { kind = "intrinsic", name = "array:" .. name, apply = apply }
  members[name] = function() return intrinsic end
end

define("slice", views.slice)
define("view", views.view)
define("reshape", views.reshape)
define("transpose", views.transpose)
define("fill", copies.fill)
define("assign", copies.assign)

for name, reduce in pairs(reductions) do
  define(name, function(b, array, given)
    if #given > 1 or given[1] and given[1].kind ~= "nil" then
      b:fail(
        "'%s' takes no axis or options in a kernel\n  reduce a row or a view, as in a:view({}, j):%s()",
        name,
        name
      )
    end
    return reduce(b, numeric(b, array, name))
  end)
end

local NAMES = table.concat(check.sorted_keys(members), ", ")

--- `array[key]`, for a string.
---@param b cudalua.Builder
---@param array cudalua.Value
---@param key string
---@param name any the array's
---@return cudalua.Value
return function(b, array, key, name)
  if not members[key] then
    local advice = core.classes.array.methods[key] and "\n  use it on the host, and pass or capture the result" or ""
    b:fail("%s has no '%s' inside a kernel\n  here an array has: %s%s", arrays.mention(array, name), key, NAMES, advice)
  end
  return members[key](b, array)
end
