--- `==` and `rawequal`.

local cases = require "cudalua.compiler.infer.cases"
local classes = require "cudalua.compiler.infer.classes"
local data = require "cudalua.compiler.infer.data"
local escapes = require "cudalua.compiler.infer.escapes"
local hosts = require "cudalua.compiler.infer.hosts"
local identities = require "cudalua.compiler.infer.identities"
local numbers = require "cudalua.compiler.infer.numbers"
local strings = require "cudalua.compiler.infer.strings"
local tables = require "cudalua.compiler.infer.tables"
local unions = require "cudalua.compiler.infer.unions"
local values = require "cudalua.compiler.infer.values"

--- What the source calls the two values, and whether metamethods are left out.
---@alias cudalua.Comparands {[integer]: any, is_raw: boolean?}

local equality = {}

--- Captured tables are equal if they are the same table.
---@param b cudalua.Builder
---@param left cudalua.Value
---@param right cudalua.Value
---@return cudalua.Node
local function same_captured(b, left, right)
  local places, sources = {}, {}
  local function place_of(host)
    if not places[host] then
      sources[#sources + 1], places[host] = host.source, #sources + 1
    end
    return b:constant(places[host])
  end
  local first, second = hosts.across(b, left, place_of), hosts.across(b, right, place_of)
  table.insert(b.captures.distinct, sources)
  return b:compute("eq", "bool", first --[[@as cudalua.Node]], second --[[@as cudalua.Node]])
end

--- Is a table in the heap another? A dissolved one is never in the heap, unless it is a copy of a captured one.
---@param b cudalua.Builder
---@param object cudalua.Value
---@param other cudalua.Value
---@return cudalua.Node?
local function same_as_heaped(b, object, other)
  local has_packed = classes.root(object.class).has_packed
  if other.kind == "record" then return not (has_packed and other.is_frozen) and b:constant(false) or nil end
  if other.kind ~= "heaped" and not has_packed then return b:constant(false) end
  return b:compute("eq", "bool", object.at, (other.kind == "heaped" and other or data.table(b, other)).at)
end

--- nil if that cannot be known while they are dissolved.
---@param b cudalua.Builder
---@param left cudalua.Value
---@param right cudalua.Value
---@return cudalua.Node?
local function same_table(b, left, right)
  if left == right then return b:constant(true) end
  if left.kind == "heaped" then return same_as_heaped(b, left, right) end
  if right.kind == "heaped" then return same_as_heaped(b, right, left) end
  if left.kind == "record" or right.kind == "record" then return identities.compare(b, left, right) end
  return same_captured(b, left, right)
end

---@param b cudalua.Builder
---@param left cudalua.Value
---@param right cudalua.Value
---@param is_raw? boolean
---@return cudalua.Value
local function equal_tables(b, left, right, is_raw)
  local is_same = same_table(b, left, right)
  local method = not is_raw and left ~= right and tables.either_metamethod(b, left, right, "__eq") or nil
  local function ask()
    local function call(own) return unions.truth(b, b:call(own, { left, right }, "__eq")[1] or values.NIL) end
    return tables.with_method(b, method, call, function() return b:constant(false) end)
  end
  if is_same then return method and cases.branch(b, is_same, function() return b:constant(true) end, ask) or is_same end
  -- The same table is usually equal to itself by its metamethod too, which is no reason to send it to the heap.
  if method and method.kind ~= "optional" then return ask() end
  if not (left.births or right.births) then escapes.to_heap(b, left) end
  return escapes.give_up(
    b,
    left.births and (left.is_frozen or not right.is_frozen) and left or right.births and right or left
  )
end

---@param b cudalua.Builder
---@param left cudalua.Value
---@param right cudalua.Value
---@return cudalua.Node
local function equal_functions(b, left, right)
  if left ~= right and (left.upvalues or right.upvalues) then
    if left.proto ~= right.proto then return b:constant(false) end
    local is_same = identities.compare(b, left, right)
    if not is_same then escapes.box(b, left) end
    return is_same or b:constant(true)
  end
  if left ~= right and left.source and right.source then
    table.insert(b.captures.distinct, { left.source, right.source })
  end
  return b:constant(left == right or left.name ~= nil and left.name == right.name)
end

--- For values that are neither optionals nor unions.
---@param b cudalua.Builder
---@param left any
---@param right any
---@param names cudalua.Comparands
---@return cudalua.Node
local function equal_plain(b, left, right, names)
  local type, other = values.lua_type(left), values.lua_type(right)
  local kind = left.kind == right.kind and left.kind
  if type == other and type ~= "userdata" then
    if type == "nil" then return b:constant(true) end
    if type == "number" then return numbers.compare(b, "eq", left, right) end
    if type == "boolean" then return b:compute("eq", "bool", left, right) end
    if type == "string" then return strings.compare(b, "eq", left, right) end
    if type == "function" then return equal_functions(b, left, right) end
    return equal_tables(b, left, right, names.is_raw) --[[@as cudalua.Node]]
  end
  if kind == "dtype" then return b:constant(left.dtype == right.dtype) end
  if kind == "complex" then
    return b:both(numbers.compare(b, "eq", left.real, right.real), numbers.compare(b, "eq", left.imag, right.imag))
  end
  local function is_pair(a, c) return left.kind == a and right.kind == c or left.kind == c and right.kind == a end
  local advice = is_pair("complex", "scalar")
      and (type == "number" or other == "number")
      and ": Lua never finds them equal\n  compare with cuda.complex(x, 0), or compare its .real"
    or is_pair("dtype", "string") and ": Lua never finds them equal\n  compare with a dtype, such as cuda.float32"
    or kind and kind ~= "scalar" and " in a kernel"
  if not advice then return b:constant(false) end
  return b:fail(
    "'==' cannot compare %s with %s%s",
    values.mention(left, names[1]),
    values.mention(right, names[2]),
    advice
  ) --[[@as any]]
end

--- May all its options be compared whichever it is? One that reads memory or calls a function may not.
---@param value cudalua.Value
---@return boolean
local function is_harmless(value)
  for _, option in ipairs(unions.options(value.inner or value)) do
    if option.kind == "chars" or values.is_table(option) then return false end
  end
  return true
end

---@param b cudalua.Builder
---@param left cudalua.Value
---@param right cudalua.Value
---@param names cudalua.Comparands
---@return cudalua.Value
function equality.equal(b, left, right, names)
  left, right = values.usable(b, left, names[1]), values.usable(b, right, names[2])
  if left.kind == "nil" or right.kind == "nil" then
    return b:invert(values.is_present(b, left.kind == "nil" and right or left))
  end
  local constant, other = right.text and right or left, right.text and left or right
  if constant.text and other.type_of then
    return unions.test(
      b,
      other.type_of,
      function(option) return b:constant(values.lua_type(option) == constant.text) end
    )
  end
  local is_left_plain = left.kind ~= "optional" and left.kind ~= "union"
  local plain, varied = is_left_plain and left or right, is_left_plain and right or left
  local is_simple = plain.kind == "scalar" or plain.kind == "string" and is_harmless(varied)
  if is_simple then
    local function with(option)
      return equal_plain(b, plain, option, is_left_plain and names or { names[2], names[1] })
    end
    return unions.test(b, varied, with)
  end
  if values.is_number(left.inner or left) and values.is_number(right.inner or right) then
    local are_both_nil = b:both(b:invert(left.present), b:invert(right.present))
    return b:select(b:both(left.present, right.present), equal_plain(b, left.inner, right.inner, names), are_both_nil)
  end
  return cases.of(b, left, function(x)
    return cases.of(b, right, function(y) return { equal_plain(b, x, y, names) } end)
  end)[1]
end

return equality
