--- The base library, `table.pack` and `table.unpack`.

local arguments = require "cudalua.compiler.intrinsics.arguments"
local lists = require "cudalua.compiler.infer.lists"
local loops = require "cudalua.compiler.infer.loops"
local tables = require "cudalua.compiler.infer.tables"
local values = require "cudalua.compiler.infer.values"

local NIL = values.NIL

---@type table<string, cudalua.Intrinsic>
local functions = {}

--- An argument whose type is asked for. A list's item is taken to be there; other nils cannot be told apart yet.
---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param name string
---@return cudalua.Value
local function definite(b, given, name)
  local value, called = given[1] or NIL, arguments.name(b, 1)
  if value.kind == "optional" and not value.absence then
    b:fail(
      "%s must resolve when the kernel is compiled, but its argument is %s\n  test it for nil first",
      name,
      values.mention(value, called)
    )
  end
  return values.present(b, value, called)
end

function functions.type(b, given, name)
  local value = definite(b, given, name)
  return { values.literal(b, values.LUA_TYPES[value.kind] or value.type == "bool" and "boolean" or "number") }
end

functions["math.type"] = function(b, given, name)
  local value = definite(b, given, name)
  b.asks_number_types = true
  return { values.literal(b, values.is_number(value) and (value.type == "int" and "integer" or "float") or nil) }
end

function functions.getmetatable(b, given, name)
  local value = definite(b, given, name)
  if values.LUA_TYPES[value.kind] == "string" then b:fail "strings are not data in a kernel, and have no metatable" end
  if value.kind == "array" or value.kind == "complex" then return { values.literal(b, "cudalua." .. value.kind) } end
  return { tables.metamethod(b, value, "__metatable") or tables.metatable(b, value) }
end

function functions.setmetatable(b, given, name)
  local record = arguments.get(b, given, 1, name, "table", values.is_table)
  local meta = arguments.get(
    b,
    given,
    2,
    name,
    "table or nil",
    function(value) return value.kind == "nil" or values.is_table(value) end
  )
  if tables.metamethod(b, record, "__metatable") then b:fail "cannot change a protected metatable" end
  tables.check_assignable(b, record, arguments.name(b, 1))
  tables.set_metatable(b, record, meta)
  return { record }
end

function functions.ipairs(b, given, name)
  local list = arguments.get(
    b,
    given,
    1,
    name,
    "array or table",
    function(value) return value.kind == "array" or values.is_table(value) end
  )
  local fallback = tables.metamethod(b, list, "__index")
  if fallback and not values.is_table(fallback) and tables.raw_length(b, list).value == 0 then
    b:fail "ipairs cannot tell where a table with an __index function ends\n  count with a numeric 'for'"
  end
  return { loops.IPAIRS, list, b:constant(0) }
end

function functions.rawget(b, given, name)
  local key = arguments.get(b, given, 2, name, "constant", function(value) return values.known(value) ~= nil end)
  return { tables.raw(b, arguments.get(b, given, 1, name, "table", values.is_table), values.known(key)) }
end

function functions.rawlen(b, given, name)
  return { tables.raw_length(b, arguments.get(b, given, 1, name, "table", values.is_table)) }
end

function functions.select(b, given, name)
  local rest, zero = lists.from(b, given, 2), b:constant(0)
  local count = lists.count(b, rest)
  if given[1] and given[1].text == "#" then return { count } end
  local n = arguments.integer(b, given, 1, name)
  local from_end = b:compute("add", "int", b:compute("add", "int", count, n), b:constant(1))
  local first = b:select(b:compute("lt", "bool", n, zero), from_end, b:compute("min", "int", n, b:constant(#rest + 1)))
  b:insist(b:compute("lt", "bool", zero, first), "bad argument #1 to 'select' (index out of range)")
  if first.op == "constant" then return lists.from(b, rest, math.max(first.value, 1)) end
  return lists.from_variable(b, rest, first)
end

functions["table.pack"] = function(b, given)
  local packed = tables.new(b)
  tables.set(b, packed, table.move(given, 1, #given, 1, { n = lists.count(b, given) }))
  return { packed }
end

functions["table.unpack"] = function(b, given, name)
  local list, items = arguments.get(b, given, 1, name, "table", values.is_table), {}
  local first = arguments.is_absent(given, 2) and 1 or b.captures:fixed_integer(given[2], "the start of table.unpack")
  local last = b.captures:fixed_integer(
    arguments.is_absent(given, 3) and tables.length(b, list) or given[3],
    "the end of table.unpack"
  )
  if last - first + 0.0 > 250 then b:fail "table.unpack has too many results" end
  for i = first, last do
    items[#items + 1] = tables.index(b, list, b:constant(i), {})
  end
  return items
end

return { functions = functions }
