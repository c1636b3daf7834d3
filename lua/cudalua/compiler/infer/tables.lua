--- Lua's operations on tables, with their metamethods. A table is dissolved (infer/records.lua), captured
--- (infer/hosts.lua) or in the heap (infer/heaped.lua), and those have the raw operations.

local arrays = require "cudalua.compiler.infer.arrays"
local bytecode = require "cudalua.compiler.front.bytecode"
local cases = require "cudalua.compiler.infer.cases"
local getters = require "cudalua.compiler.infer.getters"
local heaped = require "cudalua.compiler.infer.heaped"
local hosts = require "cudalua.compiler.infer.hosts"
local join = require "cudalua.compiler.infer.join"
local numbers = require "cudalua.compiler.infer.numbers"
local records = require "cudalua.compiler.infer.records"
local store = require "cudalua.compiler.infer.store"
local strings = require "cudalua.compiler.infer.strings"
local struct_fields = require "cudalua.compiler.infer.fields"
local values = require "cudalua.compiler.infer.values"

local NIL, LONGEST_CHAIN = values.NIL, 32
--- The chains of tables in the heap are not known, so each link costs code.
local HEAPED_LINK = 4
local LONG_CHAIN = "the chain of %s tables is too long, or is a loop"
local RAW = { record = records, host = hosts, choice = hosts, heaped = heaped }

local tables = {}

--- Does one of the raw operations.
---@param b cudalua.Builder
---@param operation string
---@param object cudalua.Value a table
---@param ... any
---@return any
local function raw(b, operation, object, ...)
  if RAW[object.kind] == hosts then object = hosts.resolve(b, object) end
  return RAW[object.kind][operation](b, object, ...)
end

---@param b cudalua.Builder
---@param value cudalua.Value
---@return cudalua.Value
function tables.metatable(b, value) return values.is_table(value) and raw(b, "metatable", value) or NIL end

--- With no __len.
---@param b cudalua.Builder
---@param object cudalua.Value
---@return cudalua.Node
function tables.raw_length(b, object) return raw(b, "length", object) end

--- A key that may be nil finds nothing then. Any integer is safe to look up, so that takes no branch.
---@param b cudalua.Builder
---@param key cudalua.Value
---@param find fun(key: cudalua.Value): cudalua.Value
---@return cudalua.Value
local function with_key(b, key, find)
  if key.kind == "optional" and values.is_number(key.inner) then
    local found = find(key.inner)
    local result = values.optional(b, key.present, found)
    if result ~= found and result.kind == "optional" then
      result.absence, result.cause = found.absence, found.absence and key
    end
    return result
  end
  return cases.of(b, key, function(own)
    local known = values.known(own)
    return { (own.kind == "nil" or known ~= known) and values.ABSENT or find(own) }
  end)[1]
end

--- With no __index.
---@param b cudalua.Builder
---@param object cudalua.Value a table
---@param key cudalua.Value
---@param name? any the table's
---@return cudalua.Value
function tables.raw_get(b, object, key, name)
  return with_key(b, key, function(own) return raw(b, "get", object, own, name) end)
end

--- nil if there is none on any path.
---@param b cudalua.Builder
---@param value cudalua.Value
---@param event string such as "__add"
---@return cudalua.Value?
function tables.metamethod(b, value, event)
  local meta, key = tables.metatable(b, value), values.literal(b, event)
  local function field_of(own) return { own.kind == "nil" and NIL or raw(b, "get", own, key) } end
  local is_known = meta.inner and RAW[meta.inner.kind] == hosts and hosts.resolve(b, meta.inner) == meta.inner
  local method = is_known and values.optional(b, meta.present, field_of(meta.inner)[1])
    or cases.of(b, meta, field_of)[1]
  return method.kind ~= "nil" and method or nil
end

--- That of the first value, or else that of the second.
---@param b cudalua.Builder
---@param first cudalua.Value
---@param second cudalua.Value
---@param event string
---@return cudalua.Value?
function tables.either_metamethod(b, first, second, event)
  local method = tables.metamethod(b, first, event)
  if method and method.kind ~= "optional" or first == second then return method end
  local other = tables.metamethod(b, second, event)
  return method and other and join.select(b, method.present, method.inner, other) or method or other
end

--- Uses a metamethod on the paths that have it.
---@param b cudalua.Builder
---@param method? cudalua.Value
---@param use fun(method: cudalua.Value): cudalua.Value?
---@param otherwise fun(): cudalua.Value?
---@return cudalua.Value
function tables.with_method(b, method, use, otherwise)
  if not method then return otherwise() or NIL end
  return cases.branch(b, values.is_present(b, method), function() return use(method.inner or method) end, otherwise)
end

---@param b cudalua.Builder
---@param value cudalua.Value
---@param name any
---@return cudalua.Value
function tables.length(b, value, name)
  return cases.result(b, values.present(b, value, name), nil, function(own)
    if own.kind == "array" then return own.shape[1] end
    if values.is_string(own) then return strings.length(b, own) end
    if not values.is_table(own) then b:fail("attempt to get the length of %s", values.mention(own, name)) end
    local function ask(method) return b:call(method, { own, own }, "__len")[1] end
    return tables.with_method(
      b,
      tables.metamethod(b, own, "__len"),
      ask,
      function() return tables.raw_length(b, own) end
    )
  end)
end

--- The host follows __index itself, unless a thread may have changed what that depends on.
---@param b cudalua.Builder
---@param host cudalua.Value
---@param key any
---@return boolean
local function host_can_index(b, host, key)
  if not b.options.scratch then return not host.is_packed end
  local meta = debug.getmetatable(host.object)
  local fallback = meta and bytecode.of[rawget(meta, "__index")]
  local is_cudaluas = fallback and fallback.is_library
  if meta and not is_cudaluas or host.cells and host.cells[key] then return false end
  return hosts.resolve(b, host) == host
end

local look_up

--- Follows __index in the thread.
---@param b cudalua.Builder
---@param object cudalua.Value a table
---@param key cudalua.Value no union
---@param name any the table's
---@param depth integer how many __index tables led here
---@return cudalua.Value
local function follow(b, object, key, name, depth)
  local found = tables.raw_get(b, object, key, name)
  local fallback = (found.kind == "nil" or found.kind == "optional") and tables.metamethod(b, object, "__index")
  if not fallback then return found end
  local function inherit()
    return cases.of(b, fallback, function(own)
      if own.kind == "nil" then return { found.kind == "nil" and found or NIL } end
      if not values.is_table(own) then return { b:call(own, { object, key }, "__index")[1] or NIL } end
      return { look_up(b, own, key, nil, depth + (own.kind == "heaped" and HEAPED_LINK or 1)) }
    end)[1]
  end
  local result = cases.branch(b, values.is_present(b, found), function() return found.inner end, inherit)
  return result.kind == "nil" and found.is_absent and found or result
end

---@param b cudalua.Builder
---@param object cudalua.Value a table
---@param key cudalua.Value no union
---@param name any the table's
---@param depth integer how many __index tables led here
---@return cudalua.Value
function look_up(b, object, key, name, depth)
  if depth > LONGEST_CHAIN then b:fail(LONG_CHAIN, "__index") end
  local known = values.known(key)
  local function in_thread() return follow(b, object, key, name, depth) end
  if known == nil or known ~= known or RAW[object.kind] ~= hosts then return in_thread() end
  local options, has_getter = object.options or { object }, false
  for _, host in ipairs(options) do
    if not host_can_index(b, host, known) then return in_thread() end
    has_getter = has_getter or getters.is_called(b, host, known)
  end
  if has_getter then return getters.compile(b, options, known, in_thread) end
  return hosts.across(b, object, function(host) return b.captures:field(host, known) end)
end

--- Strings find their methods through their metatable, which a program may have changed.
---@param b cudalua.Builder
---@param text cudalua.Value
---@param key cudalua.Value
---@return cudalua.Value
local function index_string(b, text, key)
  local meta = debug.getmetatable ""
  local methods = meta
    and raw(b, "get", b.captures:root("constant", meta, "string", meta), values.literal(b, "__index"))
  if not methods or methods.kind == "nil" then b:fail "attempt to index a string, and strings have no methods here" end
  if not values.is_table(methods) then return b:call(methods, { text, key }, "__index")[1] or NIL end
  return look_up(b, methods, key, "string", 1)
end

---@param b cudalua.Builder
---@param object cudalua.Value
---@param key cudalua.Value
---@param names any[]
---@return cudalua.Value
local function index(b, object, key, names)
  local known = values.known(key)
  if object.kind == "array" then
    return key.kind == "string" and arrays.member(b, object, known, names[1]) or arrays.element(b, object, key, names)
  end
  if object.kind == "element" then return struct_fields.index(b, object, key) end
  if values.is_table(object) then return look_up(b, object, key, names[1], 1) end
  if object.kind == "complex" and (known == "real" or known == "imag") then return object[known] end
  if object.kind == "dtype" and (known == "name" or known == "size") then
    return values.literal(b, object.dtype[known])
  end
  if values.is_string(object) then return index_string(b, object, key) end
  local advice = object.kind == "nil" and values.advice_on_nil(names[1])
    or object.kind == "complex" and "\n  a complex value has the fields real and imag"
    or ""
  return b:fail("attempt to index %s%s", values.mention(object, names[1]), advice) --[[@as any]]
end

---@param b cudalua.Builder
---@param object cudalua.Value
---@param key cudalua.Value
---@param names any[] the object's and the key's
---@return cudalua.Value
function tables.index(b, object, key, names)
  object, key = values.present(b, object, names[1]), values.usable(b, key, names[2])
  return cases.result(b, object, key, function(own, own_key) return index(b, own, own_key, names) end)
end

--- The table that the current step makes.
---@param b cudalua.Builder
---@return cudalua.Value
function tables.new(b)
  local maker = store.maker(b)
  return maker.class and heaped.new(b, maker.class) or records.new(b, maker)
end

--- With no __newindex.
---@param b cudalua.Builder
---@param object cudalua.Value a table
---@param key cudalua.Value no union
---@param value cudalua.Value
---@param names any[] the table's and the key's
function tables.raw_set(b, object, key, value, names)
  key = values.present(b, key, names[2])
  if key.kind == "nil" then b:fail("a table's index is %s", values.mention(key, names[2])) end
  if values.is_number(key) and key.type ~= "int" then
    b:insist(numbers.compare(b, "eq", key --[[@as any]], key --[[@as any]]), "a table's index is NaN")
    if key.value ~= key.value then b:stop() end
  end
  raw(b, "set", object, key, value, names[1])
end

--- Gives a new table some items, as a constructor does.
---@param b cudalua.Builder
---@param object cudalua.Value
---@param items cudalua.List
---@param before integer how many it has been given already
function tables.set_items(b, object, items, before)
  if object.kind == "record" then return records.change(b, object, table.move(items, 1, #items, before + 1, {})) end
  if before == 0 and #items > 0 then heaped.reserve(b, object, #items) end
  for i, item in ipairs(items) do
    heaped.set(b, object, b:constant(before + i), item)
  end
end

---@param b cudalua.Builder
---@param object cudalua.Value
---@param meta cudalua.Value a table, or nil
---@param name? any the table's
function tables.set_metatable(b, object, meta, name) raw(b, "set_metatable", object, meta, name) end

--- As the function `next`.
---@param b cudalua.Builder
---@param object cudalua.Value a table
---@param key cudalua.Value
---@return cudalua.List
function tables.next(b, object, key)
  return cases.of(b, key, function(own) return raw(b, "next", object, own) end)
end

--- For anything but an array or its element.
---@param b cudalua.Builder
---@param object cudalua.Value neither an optional nor a union
---@param key cudalua.Value no union
---@param value cudalua.Value
---@param names any[] the object's, the key's and the value's
---@param depth? integer how many __newindex tables led here
function tables.assign(b, object, key, value, names, depth)
  if not values.is_table(object) then b:fail("attempt to index %s", values.mention(object, names[1])) end
  local function assign() tables.raw_set(b, object, values.usable(b, key, names[2]), value, names) end
  local method = tables.metamethod(b, object, "__newindex")
  if not method then return assign() end
  local function defer(own)
    local deeper = (depth or 0) + (own.kind == "heaped" and HEAPED_LINK or 1)
    if deeper > LONGEST_CHAIN then b:fail(LONG_CHAIN, "__newindex") end
    if values.is_table(own) then
      return tables.assign(b, own, key, value, { "__newindex", names[2], names[3] }, deeper)
    end
    b:call(own, { object, key, value }, "__newindex")
  end
  local is_raw = b:either(b:invert(values.is_present(b, method)), values.is_present(b, tables.raw_get(b, object, key)))
  cases.branch(b, is_raw, assign, function() cases.of(b, method.inner or method, defer) end)
end

return tables
