--- The base library, apart from what writes text.

local core = require "cudalua.core"
local arguments = require "cudalua.compiler.intrinsics.arguments"
local cases = require "cudalua.compiler.infer.cases"
local check = require "cudalua.base.check"
local equality = require "cudalua.compiler.infer.equality"
local join = require "cudalua.compiler.infer.join"
local lists = require "cudalua.compiler.infer.lists"
local loops = require "cudalua.compiler.infer.loops"
local numbers = require "cudalua.compiler.infer.numbers"
local strings = require "cudalua.compiler.infer.strings"
local tables = require "cudalua.compiler.infer.tables"
local unions = require "cudalua.compiler.infer.unions"
local values = require "cudalua.compiler.infer.values"

local NIL = values.NIL

--- The program's own `require`, which is not the one that the library is loaded with.
local loaded = debug.getregistry()._LOADED
local host_require = loaded._G and core.c_code(rawget(loaded._G, "require")) and loaded._G.require

---@type table<string, cudalua.Intrinsic>
local functions = {}

--- A function's first argument, which may be anything, even nil.
---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param name string
---@return cudalua.Value
local function anything(b, given, name)
  if not given[1] then b:fail("bad argument #1 to %s (value expected)", name) end
  return values.usable(b, given[1], arguments.name(b, 1))
end

--- A comparison of the result with a constant is a test of the value itself, which tells each branch what that is.
function functions.type(b, given, name)
  local value = anything(b, given, name)
  local function name_of(option) return values.literal(b, values.lua_type(option)) end
  local inner = value.inner or value
  local result = inner.kind == "union" and unions.map(inner, name_of) or name_of(inner)
  if value.inner then result = join.select(b, value.present, result, name_of(NIL)) end
  if result.kind == "union" then result.type_of = value end
  return { result }
end

functions["math.type"] = function(b, given, name)
  local value = anything(b, given, name)
  local number = value.inner or value
  b.asks_number_types = true
  if not values.is_number(number) then return { NIL } end
  local is_integer = numbers.integer_part(b, number --[[@as cudalua.Node]]) or b:constant(false)
  local word = join.select(b, is_integer, values.literal(b, "integer"), values.literal(b, "float"))
  return { values.optional(b, values.is_present(b, value), word) }
end

function functions.getmetatable(b, given, name)
  return cases.of(b, anything(b, given, name), function(value)
    if values.is_string(value) then
      return { b.captures:root("constant", getmetatable "", "the metatable of strings", getmetatable "") }
    end
    if value.kind == "array" or value.kind == "complex" then return { values.literal(b, "cudalua." .. value.kind) } end
    local function use(own) return own end
    return {
      tables.with_method(
        b,
        tables.metamethod(b, value, "__metatable"),
        use,
        function() return tables.metatable(b, value) end
      ),
    }
  end)
end

function functions.setmetatable(b, given, name)
  local object = arguments.get(b, given, 1, name, "table", values.is_table)
  local meta = values.usable(b, given[2] or NIL, arguments.name(b, 2))
  if meta.kind ~= "nil" and not values.is_table(meta.inner or meta) or not given[2] then
    b:fail("bad argument #2 to %s (table or nil expected, got %s)", name, values.mention(meta, arguments.name(b, 2)))
  end
  tables.with_method(
    b,
    tables.metamethod(b, object, "__metatable"),
    function() b:fail "cannot change a protected metatable" end,
    function() tables.set_metatable(b, object, meta, arguments.name(b, 1)) end
  )
  return { object }
end

function functions.ipairs(b, given, name)
  local function is_list(value) return value.kind == "array" or values.is_table(value) end
  return { loops.IPAIRS, arguments.get(b, given, 1, name, "array or table", is_list), b:constant(0) }
end

functions[loops.IPAIRS.name] = loops.IPAIRS.apply

--- The host loads the module while compiling, and it is then a captured table.
function functions.require(b, given, name)
  local module = arguments.get(b, given, 1, name, "constant string", function(value) return value.text end).text
  local ok, problem = check.attempt(host_require --[[@as function]], module)
  if not ok then b:fail("%s", problem) end
  return { b.captures:field(b.captures:root("constant", loaded, "package.loaded", loaded), module) }
end

function functions.next(b, given, name)
  return cases.of(
    b,
    values.present(b, given[1] or NIL, arguments.name(b, 1)),
    function(own)
      return tables.next(
        b,
        arguments.get(b, { own }, 1, name, "table", values.is_table),
        values.usable(b, given[2] or NIL)
      )
    end
  )
end

function functions.pairs(b, given, name)
  if (given[1] or NIL).kind == "array" then b:fail "pairs cannot go through an array\n  use ipairs" end
  local object = arguments.get(b, given, 1, name, "table", values.is_table)
  return cases.of(b, tables.metamethod(b, object, "__pairs") or NIL, function(method)
    if method.kind == "nil" then return { b.captures.recognise(b, next), object, NIL } end
    local results = b:call(method, { object }, "__pairs")
    return { results[1] or NIL, results[2] or NIL, results[3] or NIL }
  end)
end

function functions.rawget(b, given, name)
  local object = arguments.get(b, given, 1, name, "table", values.is_table)
  return { tables.raw_get(b, object, values.usable(b, given[2] or NIL), arguments.name(b, 1)) }
end

function functions.rawset(b, given, name)
  arguments.count(b, given, name, 3)
  local object = arguments.get(b, given, 1, name, "table", values.is_table)
  tables.raw_set(b, object, given[2], given[3], { arguments.name(b, 1), arguments.name(b, 2) })
  return { object }
end

function functions.rawlen(b, given, name)
  local value = arguments.get(
    b,
    given,
    1,
    name,
    "table or string",
    function(own) return values.is_table(own) or values.is_string(own) end
  )
  return { values.is_string(value) and strings.length(b, value) or tables.raw_length(b, value) }
end

function functions.rawequal(b, given, name)
  arguments.count(b, given, name, 2)
  return { equality.equal(b, given[1], given[2], { arguments.name(b, 1), arguments.name(b, 2), is_raw = true }) }
end

function functions.select(b, given, name)
  local rest, zero = lists.from(b, given, 2), b:constant(0)
  local count = lists.count(b, rest)
  if given[1] and given[1].text == "#" then return { count } end
  local function position(own) return arguments.integer(b, { own }, 1, name) end
  local n = cases.result(b, given[1] or NIL, nil, position) --[[@as cudalua.Node]]
  local from_end = b:compute("add", "int", b:compute("add", "int", count, n), b:constant(1))
  local first = b:select(b:compute("lt", "bool", n, zero), from_end, b:compute("min", "int", n, b:constant(#rest + 1)))
  b:insist(b:compute("lt", "bool", zero, first), "bad argument #1 to 'select' (index out of range)")
  if first.op == "constant" then return lists.from(b, rest, math.max(first.value, 1)) end
  return lists.from_variable(b, rest, first)
end

function functions.tonumber(b, given, name)
  local value, base = anything(b, given, name), given[2] or NIL
  local inner = value.inner or value
  if inner.kind == "chars" or base.kind ~= "nil" and not (base.value and inner.text) then
    b:fail "a kernel can read a number only from a constant string\n  work it out from string.byte"
  end
  local function read()
    return values.literal(
      b,
      base.value and tonumber(inner.text, base.value) or not base.value and tonumber(inner.text) or nil
    )
  end
  local result = inner.text and read() or values.is_number(inner) and inner or NIL
  return { values.optional(b, values.is_present(b, value), result) }
end

return {
  functions = functions,
  host_require = host_require,
  takes_unions = { type = true, select = true, next = true, rawequal = true },
}
