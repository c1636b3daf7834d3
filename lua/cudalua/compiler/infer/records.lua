--- The raw operations on a table that is dissolved: one whose fields are compile-time values, in infer/store.lua.
--- Where its keys cannot stay known, infer/escapes.lua takes over.

local entries = require "cudalua.compiler.infer.entries"
local escapes = require "cudalua.compiler.infer.escapes"
local identities = require "cudalua.compiler.infer.identities"
local join = require "cudalua.compiler.infer.join"
local store = require "cudalua.compiler.infer.store"
local values = require "cudalua.compiler.infer.values"

local NIL = values.NIL
--- A computed index tests for each item in turn, so a longer list that a loop has filled is better off in the heap.
local MOST_TESTED_ITEMS = 16

local records = {}

---@param b cudalua.Builder
---@param maker cudalua.Maker
---@return cudalua.Value
function records.new(b, maker) return store.new(b, maker, { fields = {}, identity = identities.new(b) }) end

--- The keys that a run-time key may be.
---@param b cudalua.Builder
---@param record cudalua.Value
---@param key cudalua.Value
---@return cudalua.Candidates
local function candidates(b, record, key)
  local keys = entries.candidates(store.read(b, record).fields, key)
  for birth in pairs(keys and #keys > MOST_TESTED_ITEMS and record.births or {}) do
    if birth.place.unrolled then keys = nil end
  end
  return keys or escapes.give_up(b, record)
end

---@param b cudalua.Builder
---@param record cudalua.Value
---@param key cudalua.Value
---@param name any the table's
---@return cudalua.Value
function records.get(b, record, key, name)
  local fields, known = store.read(b, record).fields, values.known(key)
  if known ~= nil then return fields[known] or NIL end
  return entries.look_up(b, candidates(b, record, key), key, function(own) return fields[own] end, name)
end

---@param b cudalua.Builder
---@param record cudalua.Value
---@return cudalua.Node
function records.length(b, record)
  local length, fields = 0, store.read(b, record).fields
  while fields[length + 1] do
    length = length + 1
  end
  if length > 0 and fields[length].kind == "optional" then escapes.give_up(b, record) end
  return b:constant(length)
end

---@param b cudalua.Builder
---@param record cudalua.Value
---@return cudalua.Value
function records.metatable(b, record) return store.read(b, record).meta or NIL end

--- A copy that may be a captured table cannot stand for it once it changes.
---@param b cudalua.Builder
---@param record cudalua.Value
---@param name any
---@return cudalua.Contents
local function contents_to_change(b, record, name)
  if record.fields then
    local problem =
      "cannot change %s, which is a struct value or one of cudalua's own\n  make a new table with its fields"
    b:fail(problem, name and "'" .. name .. "'" or "a table")
  end
  if record.is_frozen then escapes.give_up(b, record, {}) end
  return store.read(b, record)
end

--- Sets several fields.
---@param b cudalua.Builder
---@param record cudalua.Value
---@param changes table<any, cudalua.Value>
---@param name? any
function records.change(b, record, changes, name)
  local contents, fields = contents_to_change(b, record, name), {}
  for key, value in pairs(contents.fields) do
    fields[key] = value
  end
  for key, value in pairs(changes) do
    fields[key] = value.kind ~= "nil" and value or nil
  end
  store.write(b, record, { fields = fields, meta = contents.meta, identity = contents.identity })
end

--- The table stays dissolved only if range analysis proves the condition. Code for other programs checks it instead.
---@param b cudalua.Builder
---@param record cudalua.Value
---@param condition cudalua.Node
---@param text string
---@param ... cudalua.Node
local function rely_on(b, record, condition, text, ...)
  if b.is_exported then return b:check(condition, text, ...) end
  local check = b:insist(condition, text, ...)
  if not check then return end
  check.escape, b.relies_on_ranges = { table = record, loops = escapes.loops(b) }, true
end

---@param b cudalua.Builder
---@param record cudalua.Value
---@param key cudalua.Value not a constant
---@param value cudalua.Value
local function set_variable(b, record, key, value)
  local fields, keys, changes = store.read(b, record).fields, candidates(b, record, key), {}
  if #keys == 0 or not keys.first then escapes.give_up(b, record) end
  local position, is_found = entries.position(b, keys, key)
  local text = "index %d is out of range for a list of %d: code for other programs has no heap for a table to grow in"
  rely_on(b, record, is_found, text, position, b:constant(#keys))
  for i, own in ipairs(keys) do
    changes[own] = join.select(b, b:compute("eq", "bool", position, b:constant(i)), value, fields[own])
  end
  records.change(b, record, changes)
end

---@param b cudalua.Builder
---@param record cudalua.Value
---@param key cudalua.Value
---@param value cudalua.Value
---@param name any the table's
function records.set(b, record, key, value, name)
  local fields, known = contents_to_change(b, record, name).fields, values.known(key)
  -- An item that moves within a list is taken to be there, so that the list keeps its length.
  if value.absence and not value.cause and (known == nil or math.type(known) and fields[known]) then
    rely_on(b, record, value.present, table.unpack(value.absence))
    value = value.inner
  end
  if known == nil then return set_variable(b, record, key, value) end
  records.change(b, record, { [known] = value })
end

---@param b cudalua.Builder
---@param record cudalua.Value
---@param meta cudalua.Value
---@param name any the table's
function records.set_metatable(b, record, meta, name)
  local contents = contents_to_change(b, record, name)
  store.write(b, record, { fields = contents.fields, meta = meta.kind ~= "nil" and meta, identity = contents.identity })
end

---@param b cudalua.Builder
---@param record cudalua.Value
---@param key cudalua.Value
---@return cudalua.List
function records.next(b, record, key)
  local fields, known = store.read(b, record).fields, values.known(key)
  if known == nil and key.kind ~= "nil" then escapes.give_up(b, record) end
  local following = entries.following(fields, known)
  if following == nil then return { NIL } end
  if fields[following].kind == "optional" then escapes.give_up(b, record, {}) end
  return { values.literal(b, following), fields[following] }
end

return records
