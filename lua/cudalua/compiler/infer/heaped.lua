--- The raw operations on a table that is in the heap, or that the host has packed. infer/classes.lua has their layout.
---
--- A constant string is a field, with a place of its own. Any other key is looked up by kernels/tables.cuh. A pass that
--- has learnt something will be dropped, so it writes no more stores.

local cases = require "cudalua.compiler.infer.cases"
local classes = require "cudalua.compiler.infer.classes"
local data = require "cudalua.compiler.infer.data"
local escapes = require "cudalua.compiler.infer.escapes"
local forms = require "cudalua.compiler.infer.forms"
local heap = require "cudalua.compiler.infer.heap"
local join = require "cudalua.compiler.infer.join"
local numbers = require "cudalua.compiler.infer.numbers"
local strings = require "cudalua.compiler.infer.strings"
local values = require "cudalua.compiler.infer.values"

local ABSENT = values.ABSENT

local heaped = {
  --- The kinds of key in kernels/maps.cuh.
  KINDS = { integer = 1, float = 2, boolean = 3, string = 4, table = 5 },
  CAPTURED = "cannot assign to %s, which is captured from the host\n"
    .. "  kernels write to arrays: store the result in one; "
    .. "or give each thread its own copy, with the option scratch = true",
}

local KINDS = heaped.KINDS
local NO_KEY = "%s cannot be a table's key in a kernel\n  use a number, a string or a table"
local NOTE = "a table is in the heap; one costs nothing if its keys are constants, or indices that are checked or "
  .. "clamped to its length, unless such a table or a recursion holds it"

---@param b cudalua.Builder
---@param class cudalua.Class
---@param at? cudalua.Node words of zero, if it has some already
---@return cudalua.Value
function heaped.new(b, class, at)
  classes.mark(b, class, "has_own")
  if not at then
    local plan = classes.plan(class)
    at = heap.allocate(b, plan.size)
    at.note = NOTE
    for offset = 0, plan.head - 1 do
      heap.store(b, at, offset, b:constant(0))
    end
  end
  return { kind = "heaped", class = class, at = at, is_own = true }
end

--- The value in the words at an address.
---@param b cudalua.Builder
---@param object cudalua.Value the table that they belong to
---@param form cudalua.Form
---@param at cudalua.Node
---@param offset integer
---@return cudalua.Value
local function read(b, object, form, at, offset)
  local space = classes.space(object.class)
  return forms.build(b, form, function(type)
    offset = offset + 1
    return heap.load(b, type, space, at, offset - 1)
  end)
end

---@param b cudalua.Builder
---@param form cudalua.Form
---@param at cudalua.Node
---@param offset integer
---@param value cudalua.Value
local function write(b, form, at, offset, value)
  for i, node in ipairs(forms.flatten(b, form, value, {})) do
    if node.op ~= "undefined" then heap.store(b, at, offset + i - 1, node) end
  end
end

--- A field, or the metatable.
---@param b cudalua.Builder
---@param object cudalua.Value
---@param form cudalua.Form
---@return cudalua.Value
local function read_slot(b, object, form)
  local slot = classes.plan(object.class).by_form[form]
  if not slot then return ABSENT end
  local flags = heap.load(b, "int", classes.space(object.class), object.at, slot.flags)
  local is_missing = b:compute("eq", "bool", b:compute("band", "int", flags, b:constant(slot.bit)), b:constant(0))
  return values.optional(b, b:invert(is_missing), read(b, object, form, object.at, slot.offset))
end

---@param b cudalua.Builder
---@param object cudalua.Value
---@param form cudalua.Form
---@param value cudalua.Value
local function write_slot(b, object, form, value)
  if value.kind ~= "nil" then forms.admit(b, form, value.inner or value, true) end
  local slot = not b.has_learnt and classes.plan(object.class).by_form[form]
  if not slot then return end
  local others = b:compute("band", "int", heap.load(b, "int", "OWN", object.at, slot.flags), b:constant(~slot.bit))
  local bit = b:select(values.is_present(b, value), b:constant(slot.bit), b:constant(0))
  heap.store(b, object.at, slot.flags, b:compute("bor", "int", others, bit))
  if value.kind == "nil" then return end
  write(b, form, object.at, slot.offset, value.inner or value)
  heap.keep(b, object.at, value)
end

--- A key's kind and bits, and the key as it is kept. Nothing if no table can have it.
---@param b cudalua.Builder
---@param key any
---@return cudalua.Node? kind
---@return cudalua.Node? bits
---@return cudalua.Value? kept
local function encode(b, key)
  if key.type == "bool" then return b:constant(KINDS.boolean), b:select(key, b:constant(1), b:constant(0)), key end
  if values.is_number(key) then
    local is_integer, integer = numbers.as_integer(b, key)
    if is_integer.value then return b:constant(KINDS.integer), integer, integer end
    local float = b:convert(key, "f64")
    local kind = b:select(is_integer, b:constant(KINDS.integer), b:constant(KINDS.float))
    local bits = b:select(is_integer, integer, heap.consult(b, "cudalua::to_word(@)", "int", float))
    return kind, bits, numbers.mixed(b, is_integer, integer, b:convert(key, key.type == "f64" and "f64" or "float"))
  end
  if values.is_string(key) then
    local word = strings.word(b, key)
    return b:constant(KINDS.string), word, strings.chars(word)
  end
  if key.kind == "record" then escapes.give_up(b, key, {}) end
  if not values.is_table(key) then return nil end
  local object = key.kind == "heaped" and key or data.table(b, key)
  return b:constant(KINDS.table), object.at, object
end

--- The form of the field that a key is, if it is one. Otherwise the class is made ready for such keys.
---@param b cudalua.Builder
---@param object cudalua.Value
---@param key cudalua.Value
---@param is_stored boolean
---@return cudalua.Form?
local function field_of(b, object, key, is_stored)
  local class = classes.root(object.class)
  if key.kind == "string" and not class.is_open then return classes.field(class, key.text) end
  if values.is_string(key) then classes.open(b, class) end
  if is_stored or class.has_packed then classes.mark(b, class, "is_keyed") end
  return nil
end

---@param b cudalua.Builder
---@param object cudalua.Value
---@return cudalua.Node
local function width_of(b, object) return b:constant(#classes.scalars(classes.root(object.class).items)) end

---@param b cudalua.Builder
---@param at cudalua.Node
---@return cudalua.Node
local function is_found(b, at) return b:invert(b:compute("eq", "bool", at, b:constant(0))) end

---@param b cudalua.Builder
---@param object cudalua.Value
---@param key cudalua.Value
---@param name any the table's
---@return cudalua.Value
function heaped.get(b, object, key, name)
  local field = field_of(b, object, key, false)
  if field then return read_slot(b, object, field) end
  local kind, bits = encode(b, key)
  local items = classes.root(object.class).items
  if not kind and classes.root(object.class).has_packed then b:fail(NO_KEY, values.describe(key)) end
  if not (kind and bits and items[1]) then return ABSENT end
  local call = string.format("cudalua::tables::find<cudalua::%s>(heap, @)", classes.space(object.class))
  local at = heap.consult(b, call, "short", object.at, width_of(b, object), kind, bits)
  local text = string.format("%s has no item %%d", name and "'" .. b.escape(name) .. "'" or "a table")
  return values.optional(b, is_found(b, at), read(b, object, items, at, 0), key.type == "int" and { text, key } or nil)
end

--- A captured table may be changed only as scratch. Where it has met the kernel's own, that is checked at run time.
---@param b cudalua.Builder
---@param object cudalua.Value
---@param name any
local function check_writable(b, object, name)
  local class = classes.root(object.class)
  if object.is_own or not class.has_packed then return end
  if b.options.scratch then return classes.mark(b, class, "is_written") end
  local problem = string.format(heaped.CAPTURED, name and "'" .. name .. "'" or "a table")
  if not class.has_own then b:fail("%s", problem) end
  b:insist(b:compute("lt", "bool", b:constant(0), object.at), b.escape(problem))
end

---@param b cudalua.Builder
---@param object cudalua.Value
---@param key cudalua.Value
---@param value cudalua.Value
---@param name any the table's
function heaped.set(b, object, key, value, name)
  check_writable(b, object, name)
  local field = field_of(b, object, key, true)
  if field then return write_slot(b, object, field, value) end
  local kind, bits, kept = encode(b, key)
  if not (kind and bits and kept) then return b:fail(NO_KEY, values.describe(key)) end
  if value.kind ~= "nil" then
    forms.admit(b, classes.root(object.class).keys, kept, true)
    forms.admit(b, classes.root(object.class).items, value.inner or value, true)
  end
  if b.has_learnt then return end
  local function put()
    local at = heap.alter(b, "cudalua::tables::place(heap, @)", "short", object.at, width_of(b, object), kind, bits)
    heap.add_marks(b, at)
    b:insist(is_found(b, at), heap.shortage(b))
    write(b, classes.root(object.class).items, at, 0, value.inner or value)
    heap.keep(b, object.at, kept)
    heap.keep(b, object.at, value.inner or value)
  end
  local function remove()
    heap.alter(b, "cudalua::tables::remove(heap, @)", nil, object.at, width_of(b, object), kind, bits)
  end
  cases.branch(b, values.is_present(b, value), put, remove)
end

--- Gives a new table's list room for a constructor's items.
---@param b cudalua.Builder
---@param object cudalua.Value
---@param count integer
function heaped.reserve(b, object, count)
  local items = heap.allocate(b, count * width_of(b, object).value + (count + 63) // 64)
  classes.mark(b, object.class, "is_keyed")
  heap.alter(b, "cudalua::tables::give_list(heap, @)", nil, object.at, items, b:constant(count))
  heap.keep(b, object.at, { kind = "heaped", at = items })
end

---@param b cudalua.Builder
---@param object cudalua.Value
---@return cudalua.Node
function heaped.length(b, object)
  classes.mark(b, object.class, "is_keyed")
  local call = string.format("cudalua::tables::length<cudalua::%s>(heap, @)", classes.space(object.class))
  local length = heap.consult(b, call, "short", object.at)
  length.low = 0
  return length
end

---@param b cudalua.Builder
---@param object cudalua.Value
---@return cudalua.Value
function heaped.metatable(b, object) return read_slot(b, object, classes.root(object.class).meta) end

---@param b cudalua.Builder
---@param object cudalua.Value
---@param meta cudalua.Value
---@param name any the table's
function heaped.set_metatable(b, object, meta, name)
  check_writable(b, object, name)
  write_slot(b, object, classes.root(object.class).meta, meta)
end

--- The key that has a kind and these bits.
---@param b cudalua.Builder
---@param keys cudalua.Form
---@param kind cudalua.Node
---@param bits cudalua.Node
---@return cudalua.Value
local function decode(b, keys, kind, bits)
  local function is(name) return b:compute("eq", "bool", kind, b:constant(KINDS[name])) end
  local tag, options = b:constant(1), {}
  for i, option in ipairs(keys) do
    local is_it = option.kind == "number" and b:either(is "integer", is "float")
      or is(({ boolean = "boolean", chars = "string", heaped = "table" })[option.kind])
    tag = i > 1 and b:select(is_it, b:constant(i), tag) or tag
    options[i] = forms.build(b, classes.form(option), function(type)
      if type == "bool" then return option.kind == "number" and is "integer" or is_found(b, bits) end
      if type == "f32" then return b:convert(heap.consult(b, "cudalua::from_word<$>(@)", "float", bits), type) end
      return type == "int" and bits or heap.consult(b, "cudalua::from_word<$>(@)", type, bits)
    end)
  end
  return join.pick(b, tag, options, true)
end

---@param b cudalua.Builder
---@param object cudalua.Value
---@param key cudalua.Value
---@return cudalua.List
function heaped.next(b, object, key)
  classes.open(b, object.class)
  local kind, bits = b:constant(0), b:constant(0)
  if key.kind ~= "nil" then
    kind, bits = encode(b, key) --[[@as any]]
  end
  if not kind then b:fail("bad argument #2 to 'next' (%s is not a key)", values.describe(key)) end
  local class, width = classes.root(object.class), width_of(b, object)
  if not (class.keys[1] and class.items[1]) then return { ABSENT } end
  local position = heap.consult(b, "cudalua::tables::next(heap, @)", "int", object.at, width, kind, bits)
  b:insist(b:compute("lt", "bool", position, b:constant((1 << 31) - 1)), "invalid key to 'next'")
  local function ask(what, type)
    return heap.consult(b, "cudalua::tables::" .. what .. "_at(heap, @)", type, object.at, width, position)
  end
  local following, goes_on = decode(b, class.keys, ask("kind", "short"), ask("bits", "int")), is_found(b, position)
  local value = read(b, object, class.items, ask("value", "short"), 0)
  return { values.optional(b, goes_on, following), values.optional(b, goes_on, value) }
end

return heaped
