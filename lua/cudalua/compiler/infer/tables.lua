--- Tables inside kernels: those made there, which are in the store, and those captured, which are read at each launch.

local arrays = require "cudalua.compiler.infer.arrays"
local struct_fields = require "cudalua.compiler.infer.fields"
local branch = require "cudalua.compiler.infer.branch"
local identities = require "cudalua.compiler.infer.identities"
local join = require "cudalua.compiler.infer.join"
local store = require "cudalua.compiler.infer.store"
local values = require "cudalua.compiler.infer.values"

local NIL, LONGEST_LIST, LONGEST_CHAIN = values.NIL, 256, 32
local GROWING = "a table cannot grow inside a kernel\n  use cuda.local_array(size, dtype) and a count"
local LONG_CHAIN = "the chain of __index tables is too long, or is a loop"

local tables = {}

--- Does something to each table that a choice may be, and picks among the results.
---@param b cudalua.Builder
---@param choice cudalua.Value
---@param read fun(host: cudalua.Value): cudalua.Value
---@return cudalua.Value
local function across(b, choice, read)
  local items = {}
  for i, host in ipairs(choice.options) do
    items[i] = read(host)
  end
  return join.pick(b, choice.index, items)
end

---@param b cudalua.Builder
---@param value cudalua.Value
---@return cudalua.Value
function tables.metatable(b, value)
  if value.kind == "choice" then
    return across(b, value, function(host) return tables.metatable(b, host) end)
  end
  if value.kind == "host" then return b.captures:metatable(value) end
  return value.kind == "record" and store.read(b, value).meta or NIL
end

--- A field, with no __index.
---@param b cudalua.Builder
---@param value cudalua.Value
---@param key any
---@return cudalua.Value
function tables.raw(b, value, key)
  if value.kind == "choice" then
    return across(b, value, function(host) return tables.raw(b, host, key) end)
  end
  return value.kind == "record" and (store.read(b, value).fields[key] or NIL)
    or b.captures:read(value, "raw", key, rawget(value.object, key))
end

---@param b cudalua.Builder
---@param value cudalua.Value
---@param event string such as "__add"
---@return cudalua.Value?
function tables.metamethod(b, value, event)
  local meta = tables.metatable(b, value)
  if meta.kind == "nil" then return nil end
  if meta.kind == "optional" then b:fail "the tables that this value may be do not all have a metatable" end
  local method = tables.raw(b, meta, event)
  return method.kind ~= "nil" and method or nil
end

--- The length, with no __len.
---@param b cudalua.Builder
---@param value cudalua.Value
---@return cudalua.Node
function tables.raw_length(b, value)
  if value.kind == "choice" then
    return across(b, value, function(host) return tables.raw_length(b, host) end) --[[@as any]]
  end
  if value.kind == "host" then
    return b.captures:read(value, "length", "length", rawlen(value.object)) --[[@as any]]
  end
  local length, fields = 0, store.read(b, value).fields
  while fields[length + 1] do
    length = length + 1
  end
  if length > 0 and fields[length].kind == "optional" then b:fail(GROWING) end
  return b:constant(length)
end

---@param b cudalua.Builder
---@param value cudalua.Value
---@param name any
---@return cudalua.Value
function tables.length(b, value, name)
  value = values.present(b, value, name)
  if value.kind == "array" then return value.shape[1] end
  if value.kind == "string" then return b:constant(#value.text) end
  if not values.is_table(value) then b:fail("attempt to get the length of %s", values.mention(value, name)) end
  local method = tables.metamethod(b, value, "__len")
  return method and (b:call(method, { value, value }, "__len")[1] or NIL) or tables.raw_length(b, value)
end

--- The items that a variable index can reach, and the index of the first: 1, or 0.
---@param b cudalua.Builder
---@param list cudalua.Value a record or a host table
---@param name any
---@return cudalua.Value[] items
---@return integer first
local function items_of(b, list, name)
  local fields = list.kind == "record" and store.read(b, list).fields
  local function item(i) return fields and (fields[i] or NIL) or b.captures:field(list, i) end
  local first, last, items =
    tables.raw(b, list, 0) == NIL and 1 or 0, fields and #fields or tables.raw_length(b, list).value, {}
  local mention = name and "'" .. name .. "'" or "this table"
  if last > LONGEST_LIST then
    b:fail(
      "%s has %d items, and a list with a variable index has at most %d\n  make it an array with cuda.to_device",
      mention,
      last,
      LONGEST_LIST
    )
  end
  for key in next, fields or list.object do
    if math.type(key) and (math.type(key) == "float" or key < first or key > last) then
      b:fail("%s has the key %s, so it is not a list, and cannot take a variable index", mention, key)
    end
  end
  if list.object then b.captures:watch_keys(list) end
  for i = first, last do
    items[#items + 1] = item(i)
  end
  return items, first
end

---@param b cudalua.Builder
---@param list cudalua.Value
---@param index cudalua.Node
---@param name any
---@param depth integer how many __index tables led here
---@return cudalua.Value
local function variable_item(b, list, index, name, depth)
  if depth > LONGEST_CHAIN then b:fail(LONG_CHAIN) end
  if list.kind == "choice" then
    return across(b, list, function(host) return variable_item(b, host, index, name, depth) end)
  end
  name = name or list.source and list.source.name
  local items, first = items_of(b, list, name)
  local fallback = tables.metamethod(b, list, "__index")
  if fallback and not values.is_table(fallback) then
    if #items == 0 then return b:call(fallback, { list, index }, "__index")[1] or NIL end
    b:fail("%s has both items and an __index function, so its index must be a constant", values.mention(list, name))
  end
  local inherited = fallback and variable_item(b, fallback, index, name, depth + 1) or NIL
  if #items == 0 then return inherited.absence and values.optional(inherited.present, inherited.inner) or inherited end
  local position = first == 1 and index or b:compute("add", "int", index, b:constant(1))
  local item, is_within = join.pick(b, position, items), b:compute("within", "bool", position, b:constant(#items))
  local is_present = item.present and b:both(is_within, item.present) or is_within
  if inherited ~= NIL then return join.select(b, is_present, item.inner or item, inherited) end
  if item.kind == "optional" then return values.optional(is_present, item.inner) end
  local text = string.format(
    "index %%d is out of range for %s (a list of %d)",
    name and "'" .. b.escape(name) .. "'" or "a table",
    #items
  )
  return values.optional(is_within, item, { text, index })
end

---@param b cudalua.Builder
---@param object cudalua.Value a table
---@param key cudalua.Value a constant
---@return cudalua.Value
local function constant_field(b, object, key)
  for _ = 1, LONGEST_CHAIN do
    if object.kind == "choice" then
      return across(b, object, function(host) return constant_field(b, host, key) end)
    end
    local field = object.kind == "host" and b.captures:field(object, values.known(key))
      or object.kind == "record" and store.read(b, object).fields[values.known(key)]
    local fallback = (not field or field.kind == "optional" and object.kind == "record")
      and tables.metamethod(b, object, "__index")
    if not fallback then return field or NIL end
    if field or not values.is_table(fallback) then
      local function inherit()
        if values.is_table(fallback) then return constant_field(b, fallback, key) end
        return b:call(fallback, { object, key }, "__index")[1] or NIL
      end
      return field and branch(b, field.present, function() return field.inner end, inherit) or inherit()
    end
    object = fallback
  end
  return b:fail(LONG_CHAIN) --[[@as any]]
end

---@param b cudalua.Builder
---@param object cudalua.Value
---@param key cudalua.Value
---@param names any[] the object's and the key's
---@return cudalua.Value
function tables.index(b, object, key, names)
  object, key = values.present(b, object, names[1]), values.usable(b, key, names[2])
  local known = values.known(key)
  if object.kind == "array" then
    return key.kind == "string" and arrays.member(b, object, known, names[1]) or arrays.element(b, object, key, names)
  end
  if object.kind == "element" then return struct_fields.index(b, object, key) end
  if values.is_table(object) then
    if key.kind == "nil" or known ~= known then return NIL end
    if known ~= nil then return constant_field(b, object, key) end
    return variable_item(b, object, values.integer(b, key, names[2], "a table's variable index"), names[1], 1)
  end
  if object.kind == "complex" and (known == "real" or known == "imag") then return object[known] end
  if object.kind == "dtype" and (known == "name" or known == "size") then
    return values.literal(b, object.dtype[known])
  end
  if object.kind == "string" and type(known) == "string" then
    return b.captures.recognise(b, string[known])
      or b:fail("strings are not data in a kernel, so ':%s' cannot be used", known) --[[@as any]]
  end
  local advice = object.kind == "nil" and "\n  check its spelling, and that it is set before the launch"
    or object.kind == "complex" and "\n  a complex value has the fields real and imag"
    or ""
  return b:fail("attempt to index %s%s", values.mention(object, names[1]), advice) --[[@as any]]
end

--- Refuses to change a table that is not the kernel's own.
---@param b cudalua.Builder
---@param object cudalua.Value
---@param name any
function tables.check_assignable(b, object, name)
  local mention = name and "'" .. name .. "'" or "a table"
  if object.source and object.source.how == "argument" then
    b:fail("cannot assign to %s, which is a Lua table\n  kernels write to arrays: pass cuda.to_device(table)", mention)
  end
  if object.kind ~= "record" then
    b:fail(
      "cannot assign to %s, which is captured from the host\n  kernels write to arrays: store the result in one",
      mention
    )
  end
  if object.fields or object.is_frozen then
    b:fail(
      "cannot change %s, which may be captured, a struct value, or one of cudalua's own\n"
        .. "  make a new table, with all its fields and its metatable",
      mention
    )
  end
end

---@param b cudalua.Builder
---@return cudalua.Value
function tables.new(b) return store.new(b, { fields = {}, identity = identities.new(b) }) end

--- Sets some fields, with no __newindex.
---@param b cudalua.Builder
---@param record cudalua.Value
---@param changes table<any, cudalua.Value>
function tables.set(b, record, changes)
  local contents, fields = store.read(b, record), {}
  for key, value in pairs(contents.fields) do
    fields[key] = value
  end
  for key, value in pairs(changes) do
    fields[key] = value.kind ~= "nil" and value or nil
  end
  store.write(b, record, { fields = fields, meta = contents.meta, identity = contents.identity })
end

---@param b cudalua.Builder
---@param record cudalua.Value
---@param meta cudalua.Value a table, or nil
function tables.set_metatable(b, record, meta)
  local contents = store.read(b, record)
  store.write(b, record, { fields = contents.fields, meta = meta ~= NIL and meta, identity = contents.identity })
end

---@param b cudalua.Builder
---@param record cudalua.Value
---@param index cudalua.Node
---@param value cudalua.Value
local function assign_variable(b, record, index, value)
  local length, changes = tables.raw_length(b, record), {}
  if length.value == 0 then b:fail(GROWING) end
  b:check(
    b:compute("within", "bool", index, length),
    "index %d is out of range for a list of %d: " .. GROWING,
    index,
    length
  )
  for i = 1, length.value do
    changes[i] = join.select(b, b:compute("eq", "bool", index, b:constant(i)), value, tables.raw(b, record, i))
  end
  tables.set(b, record, changes)
end

--- With no __newindex.
---@param b cudalua.Builder
---@param target cudalua.Value
---@param key cudalua.Value
---@param value cudalua.Value
---@param names any[]
local function assign_raw(b, target, key, value, names)
  local known = values.known(key)
  tables.check_assignable(b, target, names[1] == "_ENV" and known or names[1])
  -- An item that moves within a list is taken to be there, so that the list keeps its length.
  if value.absence and (known == nil or math.type(known) and tables.raw(b, target, known) ~= NIL) then
    value = values.present(b, value, names[3])
  end
  if known ~= nil and known == known then return tables.set(b, target, { [known] = value }) end
  assign_variable(b, target, values.integer(b, key, names[2], "a table's variable index"), value)
end

--- For anything but an array or its element.
---@param b cudalua.Builder
---@param object cudalua.Value
---@param key cudalua.Value
---@param value cudalua.Value
---@param names any[] the object's, the key's and the value's
---@param depth? integer how many __newindex tables led here
function tables.assign(b, object, key, value, names, depth)
  local target, known = values.present(b, object, names[1]), values.known(values.usable(b, key, names[2]))
  if not values.is_table(target) then b:fail("attempt to index %s", values.mention(target, names[1])) end
  if key.kind == "nil" then b:fail("a table's index is %s", values.mention(key, names[2])) end
  local function assign() assign_raw(b, target, key, value, names) end
  local method = tables.metamethod(b, target, "__newindex")
  if not method then return assign() end
  local function defer()
    if depth == LONGEST_CHAIN then b:fail "the chain of __newindex tables is too long, or is a loop" end
    if values.is_table(method) then
      tables.assign(b, method, key, value, { "__newindex", names[2], names[3] }, (depth or 0) + 1)
    else
      b:call(method, { target, key, value }, "__newindex")
    end
  end
  if known == nil then return (tables.raw_length(b, target).value == 0 and defer or assign)() end
  local field = tables.raw(b, target, known)
  if field.present then return branch(b, field.present, assign, defer) end
  if field == NIL then return defer() end
  assign()
end

return tables
