--- Packs captured tables, at each launch, as infer/classes.lua lays them out and kernels/tables.cuh looks them up.
---
--- Only what the code reads is packed. While compiling, the same walk teaches the forms what the tables hold. At a
--- launch, a value that the forms do not cover means that the code does not fit.
---
--- Words get their addresses when something first points at them, and are written later, in the same order.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local classes = require "cudalua.compiler.infer.classes"
local data = require "cudalua.compiler.infer.data"
local forms = require "cudalua.compiler.infer.forms"
local heap = require "cudalua.compiler.infer.heap"
local heaped = require "cudalua.compiler.infer.heaped"

local KINDS, MOST_WORDS = heaped.KINDS, 1 << 27
local PLAIN = { number = true, string = true, boolean = true, table = true }
--- The kind of option for each kind of value that is packed. Any other value is a constant of the code.
local OPTIONS = { number = "number", complex = "number", string = "chars", boolean = "boolean", table = "heaped" }

--- What the code expects.
---@class cudalua.Packing
---@field packed cudalua.Segment
---@field own cudalua.Segment
---@field constants table<any, cudalua.Value> the functions, metatables and other objects that were met
---@field plans table<cudalua.Class, cudalua.Plan>
---@field sources cudalua.Source[] of the tables and strings that packing needs to know
---@field copied table<cudalua.Source, boolean> the others must not be among the tables that each thread copies

--- What is yet to be written to a segment, and what has been.
---@class cudalua.Queue
---@field [integer] fun(): string
---@field next integer
---@field bytes string[]

---@class cudalua.Packer
---@field packing cudalua.Packing
---@field b? cudalua.Builder set while compiling
---@field queues {packed: cudalua.Queue, own: cudalua.Queue}
---@field seen table<table, {class: cudalua.Class, address: integer}>
---@field strings table<string, integer>
---@field lists table<table, {bytes: string, address: integer}> those of plain numbers
---@field fits boolean
local Packer = {}
Packer.__index = Packer

---@param words integer[]
---@return string
local function bytes_of(words)
  local runs = {}
  for first = 1, #words, 128 do
    local last = math.min(first + 127, #words)
    table.insert(runs, string.pack(string.rep("j", last - first + 1), table.unpack(words, first, last)))
  end
  return table.concat(runs)
end

---@param text string
---@return string
local function padded(text) return text .. string.rep("\0", -#text % 8) end

---@param low integer
---@param high integer
---@return integer
local function pair_of(low, high) return high << 32 | low & 0xffffffff end

---@param number number
---@param type? cudalua.Type
---@return integer
local function bits_of(number, type)
  if type == "f32" then return (string.unpack("i4", string.pack("f", number))) end
  return (string.unpack("j", string.pack("d", number)))
end

--- Gives words an address.
---@param class? cudalua.Class what they belong to
---@param size integer
---@param write fun(): string
---@return integer
function Packer:reserve(class, size, write)
  local queue = class and classes.root(class).is_written and self.queues.own or self.queues.packed
  queue[#queue + 1], queue.next = write, queue.next + size
  return queue.next - size
end

---@param class cudalua.Class
---@return cudalua.Plan
function Packer:plan_of(class)
  local plans = self.packing.plans
  plans[class] = plans[class] or classes.plan(class)
  return plans[class]
end

---@param text string
---@return integer word
function Packer:string(text)
  local address = self.strings[text] or self:reserve(nil, (#text + 7) // 8, function() return padded(text) end)
  self.strings[text] = address
  return data.string_word(address, #text)
end

--- One table has one class, or its address would not tell it apart.
---@param object table
---@param class cudalua.Class
---@param address? integer if it has one already
---@return integer address
function Packer:table(object, class, address)
  local seen = self.seen[object]
  if not seen then
    address = address
      or self:reserve(class, self:plan_of(class).size, function() return self:contents(object, class) end)
    self.seen[object] = { class = class, address = address }
    return address
  end
  if self.b then classes.merge(self.b, seen.class, class) end
  if classes.root(seen.class) ~= classes.root(class) or address and address ~= seen.address then self.fits = false end
  return seen.address
end

--- Has a form cover a value.
---@param form cudalua.Form
---@param value any
---@param is_constant boolean it is neither packed nor a plain value
function Packer:teach(form, value, is_constant)
  local b = self.b --[[@as cudalua.Builder]]
  if is_constant then
    self.packing.constants[value] = b.captures:root("constant", value, "a value in a captured table", value)
    forms.admit(b, form, self.packing.constants[value], true)
    if forms.known_option(form, self.packing.constants[value]) then return end
    b:give_up(
      "a captured table that is large, or takes any key, cannot hold %s\n  put those in an array",
      core.describe(value)
    )
  end
  local kind, is_complex = OPTIONS[check.kind(value)], check.kind(value) == "complex"
  local option = { kind = kind, key = kind, has_integer = math.type(value) == "integer", is_complex = is_complex }
  option.float = (is_complex or math.type(value) == "float") and b.float or nil
  option.class = kind == "heaped" and (form.by_key.heaped or { class = classes.new() }).class or nil
  classes.widen(b, form, classes.form(option))
  if option.class then classes.mark(b, option.class, "has_packed") end
end

--- The option of a form that covers a value.
---@param form cudalua.Form
---@param value any
---@param is_constant boolean
---@return cudalua.Option?
function Packer:option_for(form, value, is_constant)
  if is_constant then
    return self.packing.constants[value] and forms.known_option(form, self.packing.constants[value])
  end
  local kind = check.kind(value)
  local option = form.by_key[OPTIONS[kind]]
  if kind == "complex" then return option and option.is_complex and option or nil end
  if kind == "table" then return option and classes.root(option.class).has_packed and option or nil end
  if kind ~= "number" or not option then return option end
  return (math.type(value) == "integer" and option.has_integer or math.type(value) == "float" and option.float)
      and option
    or nil
end

--- Adds the words of a value that an option covers.
---@param option cudalua.Option
---@param value any
---@param words integer[]
function Packer:add_scalars(option, value, words)
  local kind, at = option.kind, #words + 1
  if kind == "number" and classes.is_mixed(option) then
    local is_integer = math.type(value) == "integer"
    words[at], words[at + 1] = is_integer and 1 or 0, is_integer and value or bits_of(value)
  elseif type(value) == "userdata" and kind == "number" then
    words[at], words[at + 1] = bits_of(value.real, option.float), bits_of(value.imag, option.float)
  elseif kind == "number" then
    words[at], words[at + 1] = option.float and bits_of(value, option.float) or value, option.is_complex and 0 or nil
  elseif kind ~= "known" then
    words[at] = kind == "heaped" and self:table(value, option.class)
      or kind == "chars" and self:string(value)
      or value and 1
      or 0
  end
end

--- Adds the words of a value, or zeros for nil.
---@param form cudalua.Form
---@param value any
---@param words integer[]
---@param is_metatable? boolean
function Packer:add(form, value, words, is_metatable)
  local is_constant = is_metatable or not OPTIONS[check.kind(value)]
  local chosen = value ~= nil and self:option_for(form, value, is_constant)
  if value ~= nil and not chosen then
    self.fits = false
    if not self.b then return end
    self:teach(form, value, is_constant)
    chosen = self:option_for(form, value, is_constant)
  end
  local tag_at = #form > 1 and #words + 1
  if tag_at then words[tag_at] = 0 end
  for tag, option in ipairs(form) do
    if option == chosen and tag_at then words[tag_at] = tag end
    if option == chosen then self:add_scalars(option, value, words) end
    for _ = 1, option == chosen and 0 or #classes.option_scalars(option, {}) do
      table.insert(words, 0)
    end
  end
end

--- The words of a list of plain numbers, if it is one and the form has nothing else.
---@param object table
---@param form cudalua.Form
---@return string?
local function plain_numbers(object, form)
  local option = #form == 1 and form.by_key.number
  if not option or option.is_complex or option.float == "f32" or option.has_integer and option.float then return nil end
  local bytes, are_integers = core.pack_numbers(object)
  return are_integers == (option.has_integer or false) and bytes or nil
end

--- A key's kind, its bits and its hash, as in kernels/maps.cuh.
---@param key any
---@param class cudalua.Class
---@return integer
---@return integer
---@return integer
function Packer:key(key, class)
  local kind, words = math.type(key) or type(key), {}
  self:add(class.keys, key, words)
  local bits = kind == "integer" and key
    or kind == "float" and bits_of(key)
    or kind == "string" and self:string(key)
    or key == true and 1
    or 0
  if kind == "table" and class.keys.by_key.heaped then bits = self:table(key, class.keys.by_key.heaped.class) end
  local sum = kind == "string" and 0 or bits
  for i = 1, kind == "string" and #key or 0 do
    sum = sum * 31 + string.byte(key, i)
  end
  return KINDS[kind], bits, (sum ~ sum >> 32) * 0x9e3779b97f4a7c15 >> 32
end

--- The words of a map.
---@param object table
---@param class cudalua.Class
---@param keys any[]
---@param capacity integer
---@return string
function Packer:map(object, class, keys, capacity)
  local slots, kinds, words = {}, {}, {}
  for _, key in ipairs(keys) do
    local kind, bits, hash = self:key(key, class)
    local slot = hash % capacity + 1
    while slots[slot] do
      slot = slot % capacity + 1
    end
    slots[slot] = { kind = kind, bits = bits, value = rawget(object, key) }
  end
  for slot = 1, capacity do
    local entry = slots[slot] or { kind = 0, bits = 0 }
    kinds[slot], words[#words + 1] = string.char(entry.kind), entry.bits
    self:add(class.items, entry.value, words)
  end
  return bytes_of { pair_of(capacity, #keys) } .. padded(table.concat(kinds)) .. bytes_of(words)
end

--- The length of a table's list, and its other keys that are not fields.
---@param object table
---@param class cudalua.Class
---@return integer
---@return any[]
function Packer:keys_of(object, class)
  local length, others = 0, {}
  while rawget(object, length + 1) ~= nil do
    length = length + 1
  end
  for key in next, object do
    local is_listed = math.type(key) == "integer" and key >= 1 and key <= length
    if not is_listed and (class.is_open or type(key) ~= "string") then others[key] = PLAIN[type(key)] end
    if class.is_open and not PLAIN[type(key)] and self.b then
      self.b:give_up("a captured table has a %s for a key, which a kernel cannot use", type(key))
    end
  end
  return length, check.sorted_keys(others)
end

--- The three words that a table with keys starts with.
---@param object table
---@param class cudalua.Class
---@return integer[]
function Packer:header(object, class)
  local width, bytes = self:plan_of(class).width, plain_numbers(object, class.items)
  local length, keys, capacity = bytes and #bytes // 8, {}, 4
  if not length then
    length, keys = self:keys_of(object, class)
  end
  if length > 0 then self:add(class.keys, 1, {}) end
  local items = self:reserve(class, length * width + (length + 63) // 64, function()
    local words = {}
    for i = 1, bytes and 0 or length do
      self:add(classes.root(class).items, rawget(object, i), words)
    end
    return (bytes or bytes_of(words)) .. string.rep("\0", (length + 63) // 64 * 8)
  end)
  self.lists[object] = bytes and not classes.root(class).is_written and { bytes = bytes, address = items } or nil
  while #keys > capacity // 2 do
    capacity = capacity * 2
  end
  local size = 1 + (capacity + 7) // 8 + capacity * (1 + width)
  local map = #keys > 0
    and self:reserve(class, size, function() return self:map(object, classes.root(class), keys, capacity) end)
  return { pair_of(length, items), map and 0 or length, pair_of(map or 0, length) }
end

---@param object table
---@param class cudalua.Class
---@return string
function Packer:contents(object, class)
  class = classes.root(class)
  local plan, words, meta =
    self:plan_of(class), class.is_keyed and self:header(object, class) or {}, debug.getmetatable(object)
  for i = #words + 1, plan.head do
    words[i] = 0
  end
  for _, slot in ipairs(plan) do
    local value = meta
    if slot.name then value = rawget(object, slot.name) end
    if value ~= nil then words[slot.flags + 1] = words[slot.flags + 1] | slot.bit end
    self:add(slot.form, value, words, not slot.name)
  end
  -- What has no slot must be absent.
  if not class.meta[1] then self:add(class.meta, meta, {}, true) end
  for _, name in ipairs(plan.empty) do
    self:add(classes.root(class).fields[name] or classes.form(), rawget(object, name), {})
  end
  return bytes_of(words)
end

--- Starts a queue with what the code has by address.
---@param segment cudalua.Segment
---@param objects table<cudalua.Source, table>
---@return cudalua.Queue
function Packer:queue_of(segment, objects)
  local queue = { next = segment.next, bytes = {} }
  for i, item in ipairs(segment) do
    local object = item.host and objects[item.host.source]
    if object then self:table(object, item.class, item.address) end
    queue[i] = function()
      return object and self:contents(object, item.class) or padded(item.text or string.rep("\0", 8 * item.size))
    end
  end
  return queue
end

local CHARACTERS = ""
for byte = 0, 255 do
  CHARACTERS = CHARACTERS .. string.char(byte)
end

--- All the bytes, or nil if the code does not fit.
---@param objects table<cudalua.Source, table> what the sources hold now
---@return string?
function Packer:run(objects)
  self.seen, self.strings, self.lists, self.fits = {}, {}, {}, true
  local packed, own = self:queue_of(self.packing.packed, objects), self:queue_of(self.packing.own, objects)
  self.queues = { packed = packed, own = own }
  local strings = {}
  for _, source in ipairs(self.b and {} or self.packing.sources) do
    strings[#strings + 1] = source.test == "string" and self:string(objects[source] --[[@as string]]) or nil
  end
  while (self.fits or self.b) and #packed + #own > #packed.bytes + #own.bytes do
    local queue = #packed > #packed.bytes and packed or own
    table.insert(queue.bytes, queue[#queue.bytes + 1]())
  end
  local start = packed.next - heap.PACKED
  if start + own.next > MOST_WORDS then
    check.fail "the captured tables take over 1 GiB\n  put their numbers in arrays"
  end
  -- A key that is not found reads the words at address 0, so there must be an item's worth.
  local widest = 0
  for _, plan in pairs(self.packing.plans) do
    widest = math.max(widest, plan.width)
  end
  local slack = string.rep("\0", 8 * widest)
  local parts = {
    bytes_of { pair_of(start, own.next - 1) },
    CHARACTERS,
    bytes_of(strings),
    table.concat(packed.bytes),
    table.concat(own.bytes),
    slack,
  }
  return self.fits and table.concat(parts) or nil
end

--- What the current pass expects.
---@param b cudalua.Builder
---@return cudalua.Packing
function Packer.plan(b)
  local packing =
    { packed = b.data.packed, own = b.data.own, constants = b.data.constants, plans = {}, sources = {}, copied = {} }
  for _, source in ipairs(b.captures.sources) do
    local host = source.host
    packing.copied[source] = host and data.is_copied(b, host)
    if source.test == "string" or host and (b.data.items[host] or b.data.has_copies or host.cells) then
      table.insert(packing.sources, source)
    end
  end
  return packing
end

--- Teaches the classes what the captured tables hold now.
---@param b cudalua.Builder
function Packer.learn(b)
  local self, objects = setmetatable({ packing = Packer.plan(b), b = b }, Packer), {}
  if not next(b.data.classes) then return end
  for _, source in ipairs(b.captures.sources) do
    objects[source] = source.host and source.host.object
  end
  self:run(objects)
  for _, source in ipairs(b.captures.sources) do
    local seen, host = self.seen[objects[source]], source.host
    if host and seen and (host.cells or classes.root(seen.class).is_written) then
      classes.merge(b, seen.class, data.class_of(b, host))
      classes.mark(b, seen.class, "is_written")
    end
  end
  if self.queues.own.next > 1 then data.expect_copies(b) end
end

--- The bytes for a launch, or nil if the code does not fit. If they hold nothing but plain lists of numbers, one for
--- each source, then also where those lie.
---@param packing cudalua.Packing
---@param tables table[] what its sources hold now
---@return string?
---@return cudalua.PackedList[]?
function Packer.pack(packing, tables)
  local self, objects, lists = setmetatable({ packing = packing }, Packer), {}, {}
  for i, source in ipairs(packing.sources) do
    objects[source] = tables[i]
  end
  local bytes = self:run(objects)
  for i, source in ipairs(packing.sources) do
    local seen, list = self.seen[tables[i]], self.lists[tables[i]]
    local is_changed = seen and (classes.root(seen.class).is_written or source.host.cells)
    if is_changed and not packing.copied[source] then return nil end
    if list and not debug.getmetatable(tables[i]) then
      local are_integers = math.type(rawget(tables[i], 1)) == "integer"
      table.insert(lists, { bytes = list.bytes, start = (list.address - heap.PACKED) * 8, are_integers = are_integers })
    end
  end
  return bytes, #lists == #packing.sources and lists or nil
end

return Packer
