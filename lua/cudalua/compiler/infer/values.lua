--- What a Lua value is at compile time. Only scalars reach the IR; all else is structure around them.

--- Values never change once made. The kinds, and their fields:
---   scalar     an IR node
---   nil
---   string     text
---   text       pieces: what string.format gives, for print and error
---   complex    real, imag
---   optional   present, inner, and perhaps absence: why it may be nil, as a check's text and values
---   record     a table: a reference into infer/store.lua, or with fields and meta, one that cannot change
---   host       object, source: a table that was captured
---   choice     options, index: one of several captured tables, chosen at run time
---   function   proto, and upvalues and identity, or (if it was captured) object and source
---   upvalue    owner, number: in a closure, an upvalue of a captured function that has not been read yet
---   intrinsic  name, apply
---   dtype      dtype
---   array      see infer/arrays.lua
---   element    an array with no axes: a reference to a struct in memory
---   unusable   problem: why using it is an error; perhaps name: the function that it is
---@class cudalua.Value
---@field kind string
---@field [string] any

local values = { NIL = { kind = "nil" } }

local TYPE_NAMES = { bool = "a boolean", int = "an integer", float = "a float", f32 = "a float32", f64 = "a float64" }
local KIND_NAMES = {
  ["nil"] = "nil",
  string = "a string",
  text = "a string",
  complex = "a complex value",
  record = "a table",
  host = "a table",
  choice = "a table",
  ["function"] = "a function",
  intrinsic = "a function",
  dtype = "a dtype",
  unusable = "a value of no one type",
}

--- What Lua's `type` gives.
values.LUA_TYPES = {
  ["nil"] = "nil",
  string = "string",
  text = "string",
  complex = "userdata",
  record = "table",
  host = "table",
  choice = "table",
  ["function"] = "function",
  intrinsic = "function",
  dtype = "userdata",
  array = "userdata",
  element = "userdata",
}

---@param array cudalua.Value
---@return string
function values.array_type(array) return string.format("%s[%s]", array.dtype, string.rep(":", #array.shape, ",")) end

--- Such as "a float32", or "an int32[:] array".
---@param value cudalua.Value
---@return string
function values.describe(value)
  if value.kind == "scalar" then return TYPE_NAMES[value.type] end
  if value.kind == "optional" then return values.describe(value.inner) .. " or nil" end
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

---@param value cudalua.Value
---@return boolean
function values.is_number(value) return value.kind == "scalar" and value.type ~= "bool" end

---@param value cudalua.Value
---@return boolean
function values.is_table(value) return values.LUA_TYPES[value.kind] == "table" end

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

---@param present cudalua.Node
---@param inner cudalua.Value
---@param absence? any[]
---@return cudalua.Value
function values.optional(present, inner, absence)
  if present.op == "constant" or inner.kind == "nil" then return present.value and inner or values.NIL end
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
  if value.kind ~= "optional" then return values.usable(b, value, name) end
  local text = string.format(
    "%s is nil, where %s is needed",
    name and "'" .. b.escape(name) .. "'" or "a value",
    values.describe(value.inner)
  )
  b:check(value.present, table.unpack(value.absence or { text }))
  return value.inner
end

--- Only false and nil are false.
---@param b cudalua.Builder
---@param value cudalua.Value
---@param name any
---@return cudalua.Node
function values.truth(b, value, name)
  if value.kind == "optional" then return b:both(value.present, values.truth(b, value.inner, name)) end
  if values.usable(b, value, name).type == "bool" then
    return value --[[@as cudalua.Node]]
  end
  return b:constant(value.kind ~= "nil")
end

--- The value on a path where a condition is known to be true, or known to be false.
---@param b cudalua.Builder
---@param value cudalua.Value
---@param condition cudalua.Node
---@param holds? boolean
---@return cudalua.Value
function values.narrow(b, value, condition, holds)
  if value == condition then return b:constant(holds == true) end
  if condition.op == "invert" then return values.narrow(b, value, condition[1], not holds) end
  if condition.op == "both" and holds then
    return values.narrow(b, values.narrow(b, value, condition[1], true), condition[2], true)
  end
  if value.present == condition then return holds and value.inner or values.NIL end
  return value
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
  local advice = not values.is_number(value) and ""
    or value.op == "div" and "\n  divide integers with //, or use math.floor(x)"
    or value.op == "idiv" and "\n  // gives a float if either side is one: use math.floor(x)"
    or "\n  use math.floor(x), or a cast such as cuda.int32(x)"
  return b:fail("%s must be an integer, got %s%s", role, values.mention(value, name), advice) --[[@as any]]
end

return values
