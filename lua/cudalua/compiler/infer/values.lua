--- What a Lua value is at compile time. Only scalars reach the IR; all else is structure around them.

--- Values never change once made. The kinds, and their fields:
---   scalar     an IR node
---   nil
---   string     text
---   chars      word: a string that is known only at run time; see infer/strings.lua
---   complex    real, imag
---   optional   present, inner, and perhaps absence: why it may be nil, as a check's text and values; and cause: an
---              optional that must be there first; and is_listed: it is nil only beyond the ends of a list
---   union      tag, options, tags: one of several values; see infer/unions.lua
---   record     a table: a reference into infer/store.lua, or with fields and meta, one that cannot change
---   host       object, source, and perhaps is_packed and cells: a table that was captured
---   choice     options, index: one of several captured tables, chosen at run time
---   heaped     class, at: a table in the heap, or one that the host has packed; see infer/classes.lua
---   function   proto, and upvalues and identity, or (if it was captured) object and source
---   upvalue    owner, number: in a closure, an upvalue of a captured function that has not been read yet
---   intrinsic  name, apply
---   dtype      dtype
---   array      see infer/arrays.lua
---   element    an array with no axes: a reference to a struct in memory
---   pinned     value: a scalar on its way into a routine, as it is; see infer/outlines.lua
---   unusable   problem: why using it is an error; perhaps name: the function that it is
---@class cudalua.Value
---@field kind string
---@field [string] any

local check = require "cudalua.base.check"
local math_rules = require "cudalua.base.math_rules"
local numbers = require "cudalua.compiler.infer.numbers"
local public_names = require "cudalua.base.public_names"

local values = {
  NIL = { kind = "nil" },
  --- A nil on a path that may never run, such as from a field that nothing stores. Using it is a fault, not a mistake.
  ABSENT = { kind = "nil", is_absent = true },
}

local TYPE_NAMES = { bool = "a boolean", int = "an integer", float = "a float", f32 = "a float32", f64 = "a float64" }
local KIND_NAMES = {
  ["nil"] = "nil",
  string = "a string",
  chars = "a string",
  complex = "a complex value",
  record = "a table",
  host = "a table",
  choice = "a table",
  heaped = "a table",
  ["function"] = "a function",
  intrinsic = "a function",
  dtype = "a dtype",
  unusable = "a value of no one type",
}

local LUA_TYPES = {
  ["nil"] = "nil",
  string = "string",
  chars = "string",
  complex = "userdata",
  record = "table",
  host = "table",
  choice = "table",
  heaped = "table",
  ["function"] = "function",
  intrinsic = "function",
  dtype = "userdata",
  array = "userdata",
  element = "userdata",
}

--- What Lua's `type` gives, for any but an optional or a union.
---@param value cudalua.Value
---@return string
function values.lua_type(value)
  return value.kind == "scalar" and (value.type == "bool" and "boolean" or "number") or LUA_TYPES[value.kind]
end

---@param array cudalua.Value
---@return string
function values.array_type(array) return string.format("%s[%s]", array.dtype, string.rep(":", #array.shape, ",")) end

--- Such as "a float32", or "an int32[:] array".
---@param value cudalua.Value
---@return string
function values.describe(value)
  if value.kind == "scalar" then return TYPE_NAMES[value.type] end
  if value.kind == "optional" then return values.describe(value.inner) .. " or nil" end
  if value.kind == "union" then
    local words, seen = {}, {}
    for _, option in ipairs(value.options) do
      local word = values.describe(option)
      words[#words + 1], seen[word] = not seen[word] and word or nil, true
    end
    return table.concat(words, " or ")
  end
  if value.kind == "element" then return string.format("an element of %s", value.dtype) end
  if value.kind ~= "array" then return KIND_NAMES[value.kind] end
  return string.format("%s %s array", string.find(value.dtype.name, "^i") and "an" or "a", values.array_type(value))
end

--- Such as "'x' (a float32)".
---@param value cudalua.Value
---@param name any
---@return string
function values.mention(value, name)
  return name and string.format("'%s' (%s)", name, values.describe(value)) or values.describe(value)
end

--- The last line of an error about a value that is nil.
---@param name any what the source calls it, if anything
---@return string
function values.advice_on_nil(name)
  local title, key = string.match(tostring(name), "^(.*)%.([%w_]+)$")
  local choices = check.sorted_keys(public_names.namespaces[title] or {})
  -- Of those that are as near, the first is taken.
  table.sort(choices, function(a, b) return #a < #b or #a == #b and a < b end)
  local nearest = check.nearest(key, choices)
  local meant = nearest and title .. "." .. nearest or math_rules[name] and "cuda.math." .. name
  local suggestion = meant and string.format("; did you mean '%s'?", meant) or ""
  return "\n  check its spelling, and that it is passed, or set before the launch" .. suggestion
end

---@param value cudalua.Value
---@return boolean
function values.is_number(value) return value.kind == "scalar" and value.type ~= "bool" end

---@param value cudalua.Value
---@return boolean
function values.is_table(value) return LUA_TYPES[value.kind] == "table" end

---@param value cudalua.Value
---@return boolean
function values.is_string(value) return LUA_TYPES[value.kind] == "string" end

---@param b cudalua.Builder
---@param value cudalua.Value
---@return cudalua.Node
function values.is_present(b, value) return value.present or b:constant(value.kind ~= "nil") end

---@param b cudalua.Builder
---@param constant nil|boolean|number|string
---@return cudalua.Value
function values.literal(b, constant)
  if constant == nil then return values.NIL end
  if type(constant) == "string" then return { kind = "string", text = constant } end
  return b:constant(constant)
end

--- The Lua value of a constant number, boolean or string; otherwise nil.
---@param value cudalua.Value
---@return any
function values.known(value)
  if value.kind == "string" then return value.text end
  return value.value
end

--- A table whose fields cannot be assigned.
---@param fields table<any, cudalua.Value>
---@param meta? cudalua.Value
---@return cudalua.Value
function values.frozen(fields, meta) return { kind = "record", fields = fields, meta = meta } end

--- The value if a condition holds, and otherwise nil.
---@param b cudalua.Builder
---@param present cudalua.Node
---@param inner cudalua.Value
---@param absence? any[]
---@return cudalua.Value
function values.optional(b, present, inner, absence)
  if inner.kind == "nil" or present.value == true then return inner end
  if present.op == "constant" then return values.NIL end
  if inner.kind == "optional" then
    return { kind = "optional", present = b:both(present, inner.present), inner = inner.inner }
  end
  return inner.kind == "unusable" and inner
    or { kind = "optional", present = present, inner = inner, absence = absence }
end

--- Refuses a value that cannot be used at all.
---@param b cudalua.Builder
---@param value cudalua.Value
---@param name any
---@return cudalua.Value
function values.usable(b, value, name)
  if value.kind ~= "unusable" then return value end
  name = name or value.name
  local alias = value.name and value.name ~= name and string.format(" (%s)", value.name) or ""
  return b:fail("%s%s %s", name and "'" .. name .. "'" or "this value", alias, value.problem) --[[@as any]]
end

--- The value for an operation that cannot take nil: one that may be nil is checked at run time.
---@param b cudalua.Builder
---@param value cudalua.Value
---@param name any
---@return cudalua.Value
function values.present(b, value, name)
  if value.is_absent then
    b:insist(b:constant(false), string.format("%s is nil", name and "'" .. b.escape(name) .. "'" or "a value"))
    b:stop()
  end
  if value.kind ~= "optional" then return values.usable(b, value, name) end
  if value.cause then values.present(b, value.cause) end
  local text = string.format(
    "%s is nil, where %s is needed",
    name and "'" .. b.escape(name) .. "'" or "a value",
    values.describe(value.inner)
  )
  b:check(value.present, table.unpack(value.absence or { text }))
  if value.absence and b.options.checks == false then b:add("assume", nil, { value.present }) end
  return value.inner
end

--- The value for an index, a count or an integer store.
---@param b cudalua.Builder
---@param value cudalua.Value
---@param name any
---@param role string such as "an index"
---@return cudalua.Node
function values.integer(b, value, name, role)
  value = values.present(b, value, name)
  if value.type == "int" then
    return value --[[@as cudalua.Node]]
  end
  ---@cast value cudalua.Node
  if values.is_number(value) and numbers.may_be_integer(value) then return numbers.to_integer(b, value) end
  local advice = not values.is_number(value) and ""
    or value.op == "div" and "\n  divide integers with //, or use math.floor(x)"
    or "\n  use math.floor(x), or a cast such as cuda.int32(x)"
  return b:fail("%s must be an integer, got %s%s", role, values.mention(value, name), advice) --[[@as any]]
end

return values
