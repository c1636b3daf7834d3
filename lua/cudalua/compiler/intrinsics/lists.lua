--- The `table` library. Most of it is Lua, in library/tables.lua.

local arguments = require "cudalua.compiler.intrinsics.arguments"
local cases = require "cudalua.compiler.infer.cases"
local library = require "cudalua.compiler.library.tables"
local lists = require "cudalua.compiler.infer.lists"
local numbers = require "cudalua.compiler.infer.numbers"
local operators = require "cudalua.compiler.infer.operators"
local tables = require "cudalua.compiler.infer.tables"
local values = require "cudalua.compiler.infer.values"

local NIL, MOST_UNPACKED = values.NIL, 250

---@type table<string, cudalua.Intrinsic>
local functions = {}

--- An argument that may be a union, with what passes a test.
---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param position integer
---@param name string
---@param expected string
---@param passes fun(value: cudalua.Value): any
---@return any
local function expect(b, given, position, name, expected, passes)
  local value = values.present(b, given[position] or NIL, arguments.name(b, position))
  return cases.result(
    b,
    value,
    nil,
    function(own) return arguments.get(b, { [position] = own }, position, name, expected, passes) end
  )
end

---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param position integer
---@param name string
---@return cudalua.Value
local function table_at(b, given, position, name) return expect(b, given, position, name, "table", values.is_table) end

---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param position integer
---@param name string
---@param default? fun(): cudalua.Value
---@return any
local function integer_at(b, given, position, name, default)
  local function read(value)
    return numbers.to_integer(b, expect(b, { [position] = value }, position, name, "number", values.is_number))
  end
  local value = given[position] or NIL
  if not default then return read(value) end
  return cases.branch(
    b,
    values.is_present(b, value),
    function() return read(value.inner or value) end,
    function() return read(default()) end
  )
end

functions["table.insert"] = function(b, given, name)
  local list, count = table_at(b, given, 1, name), lists.count(b, given)
  local function append() operators.call_library(b, library.append, { list, given[2] }) end
  local function insert()
    b:insist(b:compute("eq", "bool", count, b:constant(3)), "wrong number of arguments to 'insert'")
    operators.call_library(b, library.insert, { list, integer_at(b, given, 2, name), given[3] or NIL })
  end
  if #given < 2 or #given > 3 and not given.missing then b:fail "wrong number of arguments to 'insert'" end
  cases.branch(b, b:compute("eq", "bool", count, b:constant(2)), append, insert)
end

functions["table.remove"] = function(b, given, name)
  local list = table_at(b, given, 1, name)
  if arguments.is_absent(given, 2) then return operators.call_library(b, library.pop, { list }) end
  local position = integer_at(b, given, 2, name, function() return tables.length(b, list) end)
  return operators.call_library(b, library.remove, { list, position })
end

functions["table.move"] = function(b, given, name)
  local passed = { table_at(b, given, 1, name) }
  for position = 2, 4 do
    passed[position] = integer_at(b, given, position, name)
  end
  passed[5] = arguments.is_absent(given, 5) and passed[1] or table_at(b, given, 5, name)
  return operators.call_library(b, library.move, passed)
end

functions["table.concat"] = function(b, given, name)
  local list = table_at(b, given, 1, name)
  local first = integer_at(b, given, 3, name, function() return b:constant(1) end)
  local last = integer_at(b, given, 4, name, function() return tables.length(b, list) end)
  return operators.call_library(b, library.concat, { list, given[2] or NIL, first, last })
end

functions["table.sort"] = function(b, given, name)
  local list = table_at(b, given, 1, name)
  local is_plain = arguments.is_absent(given, 2) and list.kind == "heaped" and tables.metatable(b, list).kind == "nil"
  local item = is_plain and tables.raw_get(b, list, b:constant(1)).inner
  if item and values.is_number(item) and not item.mixed then
    operators.call_library(b, library.sort_numbers, { list, b:constant(item.type ~= "int") })
  else
    operators.call_library(b, library.sort, { list, given[2] or NIL })
  end
end

functions["table.pack"] = function(b, given)
  local packed = tables.new(b)
  tables.set_items(b, packed, given, 0)
  tables.raw_set(b, packed, values.literal(b, "n"), lists.count(b, given), {})
  return { packed }
end

functions["table.unpack"] = function(b, given, name)
  local list = table_at(b, given, 1, name)
  local first = integer_at(b, given, 2, name, function() return b:constant(1) end)
  local last = integer_at(b, given, 3, name, function() return tables.length(b, list) end)
  local function item(position, is_there)
    local index = b:compute("add", "int", first, b:constant(position - 1))
    return cases.branch(b, is_there, function() return tables.index(b, list, index, {}) end, function() end)
  end
  if first.value and last.value and last.value - first.value + 0.0 > MOST_UNPACKED then
    b:fail "table.unpack has too many results"
  end
  return lists.of_range(b, first, last, name, item)
end

local takes_unions = {}
for name in pairs(functions) do
  takes_unions[name] = true
end

return { functions = functions, takes_unions = takes_unions }
