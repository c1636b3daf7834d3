--- What the tables in the heap may hold, which fixes their layout.
---
--- Each constructor whose tables cannot be dissolved has a class, and classes merge wherever their tables meet. A class
--- has a form for each field, and one for all other keys' values. A form lists what a value may be:
---
---     node.left = insert(node.left, key)     -- the form of `left` has one option: a table of node's own class
---
--- Forms only widen. Each change has inference start again, so the last pass has seen every store before any load.
---
--- A table's words are: the header of kernels/tables.cuh, if it has keys other than fields; a bit for each field and
--- for the metatable, which says that it is there; and then their values.

--- One kind of value in a form. infer/forms.lua says how each is written as scalars.
---@class cudalua.Option
---@field kind "known"|"boolean"|"number"|"chars"|"heaped"|"closure"|"array"|"frozen"
---@field key any
---@field value? cudalua.Value the one that is known; or a sample of a closure, an array or a frozen table
---@field has_integer? boolean
---@field float? cudalua.Type
---@field is_complex? boolean
---@field class? cudalua.Class
---@field parts? cudalua.Form[] a closure's upvalues, or a frozen table's metatable and fields
---@field traits? table<any, any> of an array: what is true if it is of any

---@class cudalua.Form
---@field [integer] cudalua.Option
---@field by_key table<any, cudalua.Option>
---@field holds_metatables? boolean

---@class cudalua.Class
---@field fields table<string, cudalua.Form>
---@field meta cudalua.Form
---@field items cudalua.Form
---@field keys cudalua.Form
---@field merged? cudalua.Class the one that it has become
---@field is_keyed? boolean it has keys other than fields
---@field is_open? boolean and has no fields: all strings are such keys
---@field has_own? boolean a kernel makes some of its tables
---@field has_packed? boolean some are captured
---@field is_written? boolean and may be changed, so that each thread has a copy

local check = require "cudalua.base.check"

local classes = {
  --- More constant strings than this, where they meet, become data.
  MOST_STRINGS = 16,
}

--- Numbers that share a form need never have met in the program, so none is rounded for another's sake.
local WIDTHS = { f32 = 1, float = 2, f64 = 3 }

local FLAGS = { "is_keyed", "is_open", "has_own", "has_packed", "is_written" }

---@param option? cudalua.Option
---@return cudalua.Form
function classes.form(option) return { option, by_key = option and { [option.key] = option } or {} } end

---@return cudalua.Class
function classes.new()
  local class = { fields = {}, meta = classes.form(), items = classes.form(), keys = classes.form() }
  class.meta.holds_metatables = true
  return class
end

--- The class that it is now.
---@param class cudalua.Class
---@return cudalua.Class
function classes.root(class)
  while class.merged do
    class = class.merged --[[@as cudalua.Class]]
  end
  return class
end

---@param b cudalua.Builder
---@param holder table
---@param key any
---@param value any
local function raise(b, holder, key, value)
  if not value or holder[key] == value then return end
  holder[key] = value
  b:learn()
end

--- Sets one of a class's flags.
---@param b cudalua.Builder
---@param class cudalua.Class
---@param flag string
function classes.mark(b, class, flag) raise(b, classes.root(class), flag, true) end

---@param option cudalua.Option
---@return boolean
local function is_constant_string(option) return option.kind == "known" and option.value.kind == "string" end

--- Replaces a form's constant strings with data, if it has data too or too many of them.
---@param form cudalua.Form
local function gather_strings(form)
  local others = {}
  for _, option in ipairs(form) do
    others[#others + 1] = not is_constant_string(option) and option or nil
  end
  if not form.by_key.chars and #form - #others <= classes.MOST_STRINGS then return end
  if not form.by_key.chars then table.insert(others, { kind = "chars", key = "chars" }) end
  form.by_key = {}
  for i = 1, math.max(#form, #others) do
    form[i] = others[i]
    if others[i] then form.by_key[others[i].key] = others[i] end
  end
end

--- Widens a form, and lists the pairs of classes that must then merge.
---@param b cudalua.Builder
---@param into cudalua.Form
---@param from cudalua.Form
---@param pending cudalua.Class[][]
local function widen(b, into, from, pending)
  for _, option in ipairs(from) do
    local own = into.by_key[option.key]
    if not own and not (is_constant_string(option) and into.by_key.chars) then
      own = { kind = option.kind, key = option.key, value = option.value, class = option.class }
      own.parts, own.traits = option.parts and {}, option.traits and {}
      into[#into + 1], into.by_key[own.key] = own, own
      gather_strings(into)
      b:learn()
    end
    own = own or {}
    raise(b, own, "has_integer", option.has_integer)
    raise(b, own, "is_complex", option.is_complex)
    if option.float and WIDTHS[option.float] > (WIDTHS[own.float] or 0) then raise(b, own, "float", option.float) end
    if own.has_integer and own.float == "f32" then raise(b, own, "float", "float") end
    if option.class then table.insert(pending, { own.class, option.class }) end
    for trait, value in pairs(option.traits or {}) do
      raise(b, own.traits, trait, own.traits[trait] or value)
    end
    for i, part in ipairs(option.parts or {}) do
      own.parts[i] = own.parts[i] or classes.form()
      widen(b, own.parts[i], part, pending)
    end
  end
end

--- Makes the fields of an open class keys like any other.
---@param b cudalua.Builder
---@param class cudalua.Class
---@param pending cudalua.Class[][]
local function dissolve_fields(b, class, pending)
  for _, name in ipairs(check.sorted_keys(class.fields)) do
    widen(b, class.items, class.fields[name], pending)
    widen(b, class.keys, classes.form { kind = "chars", key = "chars" }, pending)
  end
  class.fields = {}
end

---@param b cudalua.Builder
---@param pending cudalua.Class[][]
local function merge_all(b, pending)
  for _, pair in ipairs(pending) do
    local into, from = classes.root(pair[1]), classes.root(pair[2])
    if into ~= from then
      raise(b, from, "merged", into)
      for _, flag in ipairs(FLAGS) do
        into[flag] = into[flag] or from[flag]
      end
      for _, name in ipairs(check.sorted_keys(from.fields)) do
        into.fields[name] = into.fields[name] or classes.form()
        widen(b, into.fields[name], from.fields[name], pending)
      end
      for _, part in ipairs { "meta", "items", "keys" } do
        widen(b, into[part], from[part], pending)
      end
      if into.is_open then dissolve_fields(b, into, pending) end
    end
  end
end

--- Has one form cover another. The form's class may merge, so ask for it again afterwards.
---@param b cudalua.Builder
---@param into cudalua.Form
---@param from cudalua.Form
---@param is_draft? boolean no code relies on the form, so its change teaches nothing
function classes.widen(b, into, from, is_draft)
  local pending, has_learnt = {}, b.has_learnt
  widen(b, into, from, pending)
  if is_draft then b.has_learnt = has_learnt end
  merge_all(b, pending)
end

---@param b cudalua.Builder
---@param first cudalua.Class
---@param second cudalua.Class
function classes.merge(b, first, second) merge_all(b, { { first, second } }) end

--- For a class that is given strings at run time, or whose keys are gone through.
---@param b cudalua.Builder
---@param class cudalua.Class
function classes.open(b, class)
  local pending = {}
  classes.mark(b, class, "is_keyed")
  classes.mark(b, class, "is_open")
  dissolve_fields(b, classes.root(class), pending)
  merge_all(b, pending)
end

--- The form of a field of a class that is not open. Only the fields that have been asked for are packed.
---@param class cudalua.Class
---@param name string
---@return cudalua.Form
function classes.field(class, name)
  local fields = classes.root(class).fields
  fields[name] = fields[name] or classes.form()
  return fields[name]
end

--- Where its tables may be, as kernels/heap.cuh names that.
---@param class cudalua.Class
---@return "OWN"|"PACKED"|"EITHER"
function classes.space(class)
  class = classes.root(class)
  if class.is_written or not class.has_packed then return "OWN" end
  return class.has_own and "EITHER" or "PACKED"
end

--- Is a number of this option written with a flag, which says whether it is an integer?
---@param option cudalua.Option
---@return boolean
function classes.is_mixed(option)
  if option.is_complex or not option.has_integer then return false end
  return option.float ~= nil
end

--- The types of the scalars that a value is written as. "short" is an integer of 32 bits, and a dtype stands for a
--- pointer to it.
---@param form cudalua.Form
---@param types? any[] added to
---@return any[]
function classes.scalars(form, types)
  types = types or {}
  if #form > 1 then table.insert(types, "short") end
  for _, option in ipairs(form) do
    classes.option_scalars(option, types)
  end
  return types
end

---@param option cudalua.Option
---@param types any[] added to
---@return any[]
function classes.option_scalars(option, types)
  local kind, sample = option.kind, option.value
  local own
  if kind == "number" then
    own = classes.is_mixed(option) and { "bool", "int" }
      or { option.float or "int", option.is_complex and option.float }
  elseif kind == "array" and sample then
    own = { sample.dtype, "short", "int" }
    for _, list in ipairs { sample.shape, sample.strides, sample.extra } do
      for _, node in ipairs(list) do
        table.insert(own, node.type == "pointer" and node.dtype or node.type)
      end
    end
  else
    own = { ({ boolean = "bool", chars = "int", heaped = "short", closure = "int" })[kind] }
  end
  table.move(own, 1, #own, #types + 1, types)
  for _, part in ipairs(option.parts or {}) do
    classes.scalars(part, types)
  end
  return types
end

--- Where a field or the metatable lies.
---@class cudalua.Slot
---@field name? string nil for the metatable
---@field form cudalua.Form
---@field offset integer
---@field flags integer the offset of the word that has its bit
---@field bit integer

---@class cudalua.Plan
---@field [integer] cudalua.Slot those that ever hold anything
---@field by_form table<cudalua.Form, cudalua.Slot>
---@field empty string[] the fields that are read, and never hold anything
---@field head integer the words before the first slot
---@field size integer in words
---@field width integer of an item

--- The layout of a class's tables, as far as it is known.
---@param class cudalua.Class
---@return cudalua.Plan
function classes.plan(class)
  class = classes.root(class)
  local plan, header = { by_form = {}, empty = {}, width = #classes.scalars(class.items) }, class.is_keyed and 3 or 0
  if class.meta[1] then plan[1] = { form = class.meta } end
  for _, name in ipairs(check.sorted_keys(class.fields)) do
    table.insert(
      class.fields[name][1] and plan or plan.empty,
      class.fields[name][1] and { name = name, form = class.fields[name] } or name
    )
  end
  plan.head = math.max(header + (#plan + 63) // 64, 1)
  plan.size = plan.head
  for i, slot in ipairs(plan) do
    slot.offset, slot.flags, slot.bit = plan.size, header + (i - 1) // 64, 1 << (i - 1) % 64
    plan.size, plan.by_form[slot.form] = plan.size + #classes.scalars(slot.form), slot
  end
  return plan
end

return classes
