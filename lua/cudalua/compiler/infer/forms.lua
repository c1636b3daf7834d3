--- Writes a value as a fixed list of scalars, and reads it back: for the heap, and for a routine's calls.
---
--- A form (see infer/classes.lua) that has several options starts with a tag. What is known at compile time, such as a
--- captured function, needs no scalar of its own:
---
---     t[k] = k > 3 and x or math.sin      -- two scalars: the tag, and x

local arrays = require "cudalua.compiler.infer.arrays"
local check = require "cudalua.base.check"
local classes = require "cudalua.compiler.infer.classes"
local data = require "cudalua.compiler.infer.data"
local escapes = require "cudalua.compiler.infer.escapes"
local heap = require "cudalua.compiler.infer.heap"
local join = require "cudalua.compiler.infer.join"
local numbers = require "cudalua.compiler.infer.numbers"
local strings = require "cudalua.compiler.infer.strings"
local unions = require "cudalua.compiler.infer.unions"
local values = require "cudalua.compiler.infer.values"

local NIL, MOST_KNOWN_TABLES = values.NIL, 16
local NODE_LISTS = { "shape", "strides", "extra" }

local forms = {}

--- The kind and the key of the option that covers a value.
---@param value cudalua.Value neither an optional, a union nor a choice
---@return string kind
---@return any key
local function option_of(value)
  local kind, family = value.kind, unions.family(value)
  if kind == "nil" then return "known", NIL end
  if kind == "unusable" then return "known", value.problem or value end
  if kind == "host" or value.is_captured == value then return "known", value end
  if kind == "record" then
    local names = check.sorted_keys(value.fields or {})
    for i, name in ipairs(names) do
      names[i] = string.format("%q", name)
    end
    return "frozen", "frozen " .. table.concat(names, " ")
  end
  if kind == "function" and value.upvalues then return "closure", family end
  if kind == "array" or kind == "element" then return "array", family end
  local is_plain = family == "boolean" or family == "number" or family == "chars" or family == "heaped"
  return is_plain and family or "known", family
end

--- The values that a closure or a frozen table holds.
---@param value cudalua.Value
---@return cudalua.Value[]
local function parts_of(value)
  if value.upvalues then return value.upvalues end
  local parts = { value.meta or NIL }
  for _, name in ipairs(check.sorted_keys(value.fields)) do
    table.insert(parts, value.fields[name])
  end
  return parts
end

--- A local array that is made over and over must be a new one each time, if the heap keeps it.
---@param b cudalua.Builder
---@param array cudalua.Value
---@param is_kept boolean
---@return table
local function traits_of(b, array, is_kept)
  local traits = { is_large = not array.is_small, is_local = array.space == "local", read_only = array.read_only }
  for maker in pairs(array.makers or {}) do
    traits[maker] = true
    if is_kept and maker.repeats then escapes.promote(b, maker) end
  end
  return traits
end

--- The form of one value. Its dissolved tables are sent to the heap instead.
---@param b cudalua.Builder
---@param value cudalua.Value
---@param is_kept boolean
---@param around table<any, true> the functions that hold it
---@return cudalua.Form
local function form_of(b, value, is_kept, around)
  local form = classes.form()
  if value.inner or value.options then
    for _, option in ipairs(value.options or { NIL, value.inner }) do
      classes.widen(b, form, form_of(b, option, is_kept, around), true)
    end
    return form
  end
  if value.births then
    escapes.to_heap(b, value)
    return form
  end
  local kind, key = option_of(value)
  if kind == "closure" and around[key] then escapes.box(b, value) end
  local option = { kind = kind, key = key, value = value, class = value.class }
  if kind == "number" then
    local type = (value.real or value).type
    option.has_integer, option.float = type == "int" or value.mixed ~= nil, type ~= "int" and type or nil
    option.is_complex = value.kind == "complex"
  elseif kind == "array" then
    option.traits = traits_of(b, value, is_kept)
  elseif kind == "closure" or kind == "frozen" then
    option.parts, option.traits = {}, { repeats = value.identity and value.identity.repeats }
    for i, part in ipairs(parts_of(value)) do
      option.parts[i] = form_of(b, part, is_kept, setmetatable({ [key] = true }, { __index = around }))
    end
  end
  return classes.form(option)
end

--- Has a form cover a value.
---@param b cudalua.Builder
---@param form cudalua.Form
---@param value cudalua.Value
---@param is_kept boolean the value goes to the heap, and not to a call
function forms.admit(b, form, value, is_kept)
  classes.widen(b, form, form_of(b, value, is_kept, {}))
  -- Code that follows links finds more captured tables at each pass, until they are packed.
  local hosts = {}
  for _, option in ipairs(form) do
    hosts[#hosts + 1] = option.kind == "known" and option.value.kind == "host" and option.value or nil
  end
  if #hosts > MOST_KNOWN_TABLES and not form.holds_metatables then data.insist_on_packing(b, hosts) end
end

--- The option of a form that is a certain value, and so needs no scalars.
---@param form cudalua.Form
---@param value cudalua.Value
---@return cudalua.Option?
function forms.known_option(form, value)
  local option = form.by_key[select(2, option_of(value))]
  return option and option.kind == "known" and option or nil
end

--- Each adds the scalars of a value of its kind.
---@type table<string, fun(b: cudalua.Builder, option: cudalua.Option, value: any, nodes: cudalua.Node[])>
local writers = {}

function writers.known() end
function writers.boolean(_, _, value, nodes) table.insert(nodes, value) end
function writers.chars(_, _, value, nodes) table.insert(nodes, value.word) end
function writers.heaped(_, _, value, nodes) table.insert(nodes, value.at) end

function writers.number(b, option, value, nodes)
  if not classes.is_mixed(option) then
    local type = option.float or "int"
    table.insert(nodes, b:convert(value.real or value, type))
    nodes[#nodes + 1] = option.is_complex and b:convert(value.imag or b:constant(0), type) or nil
    return
  end
  local is_integer, integer = numbers.integer_part(b, value)
  local bits = heap.consult(b, "cudalua::to_word(@)", "int", b:convert(value, option.float))
  table.insert(nodes, is_integer or b:constant(false))
  table.insert(nodes, is_integer and b:select(is_integer, integer, bits) or bits)
end

function writers.array(b, _, value, nodes)
  table.move({ value.pointer, value.owner or b:constant(0), value.offset }, 1, 3, #nodes + 1, nodes)
  for _, list in ipairs(NODE_LISTS) do
    table.move(value[list] or {}, 1, #(value[list] or {}), #nodes + 1, nodes)
  end
end

function writers.frozen(b, option, value, nodes)
  for i, part in ipairs(parts_of(value)) do
    forms.flatten(b, option.parts[i], part, nodes)
  end
end

function writers.closure(b, option, value, nodes)
  table.insert(nodes, value.identity and value.identity.number or b:constant(0))
  writers.frozen(b, option, value, nodes)
end

--- The tag that a value has in a form. `held` is given what it may be, by option.
---@param b cudalua.Builder
---@param form cudalua.Form
---@param value cudalua.Value
---@param held table<cudalua.Option, cudalua.Value>
---@return cudalua.Node
local function tag_in(b, form, value, held)
  local function tag_of(option) return tag_in(b, form, option, held) end
  if value.kind == "optional" then return b:select(value.present, tag_of(value.inner), tag_of(NIL)) end
  if form.by_key.chars then value = strings.as_data(b, value) end
  if value.kind == "union" then return unions.choose(b, value, tag_of) end
  if value.kind == "choice" then
    local tags = {}
    for i, host in ipairs(value.options) do
      tags[i] = tag_of(host)
    end
    return b:pick(value.index, tags)
  end
  local option = form.by_key[select(2, option_of(value))]
  held[option] = value
  for tag = 1, #form - 1 do
    if form[tag] == option then return b:constant(tag) end
  end
  return b:constant(#form)
end

--- Adds the scalars of a value that the form covers.
---@param b cudalua.Builder
---@param form cudalua.Form
---@param value cudalua.Value
---@param nodes cudalua.Node[]
---@return cudalua.Node[] nodes
function forms.flatten(b, form, value, nodes)
  local held = {}
  local tag = tag_in(b, form, value, held)
  local chars = held[form.by_key.chars or form]
  if chars and chars.is_flawed then
    local is_it = unions.test(b, value, function(option) return option.is_flawed or b:constant(false) end)
    strings.word(b, { kind = "chars", word = chars.word, problem = value.problem, is_flawed = is_it })
  end
  if #form > 1 then table.insert(nodes, tag) end
  for _, option in ipairs(form) do
    if held[option] then writers[option.kind](b, option, held[option], nodes) end
    for _, type in ipairs(held[option] and {} or classes.option_scalars(option, {})) do
      table.insert(nodes, b:unique("undefined", heap.ir_type(type), true))
    end
  end
  return nodes
end

--- Each makes a value of its kind from the next scalars.
---@type table<string, fun(b: cudalua.Builder, option: cudalua.Option, take: fun(type: any): cudalua.Node): any>
local readers = {}

function readers.known(_, option)
  local known = option.value --[[@as cudalua.Value]]
  return known.kind == "pinned" and known.value or known.kind == "nil" and values.ABSENT or known
end

function readers.boolean(_, _, take) return take "bool" end
function readers.chars(_, _, take) return strings.chars(take "int") end
function readers.heaped(_, option, take) return { kind = "heaped", class = option.class, at = take "short" } end

function readers.number(b, option, take)
  local type = option.float or "int"
  if option.is_complex then return { kind = "complex", real = take(type), imag = take(type) } end
  if not classes.is_mixed(option) then return take(type) end
  local is_integer, bits = take "bool", take "int"
  local float = heap.consult(b, "cudalua::from_word<double>(@)", type, bits)
  return numbers.mixed(b, is_integer, bits, b:select(is_integer, b:convert(bits, type), float), true)
end

function readers.array(_, option, take)
  local sample = option.value --[[@as cudalua.Value]]
  local traits = option.traits or {}
  local array = { pointer = take(sample.dtype), owner = take "short", offset = take "int", whole = false, makers = {} }
  for _, list in ipairs(NODE_LISTS) do
    array[list] = sample[list] and {}
    for i, node in ipairs(sample[list] or {}) do
      array[list][i] = take(node.type == "pointer" and node.dtype or node.type)
    end
  end
  for trait in pairs(traits) do
    array.makers[trait] = type(trait) == "table" or nil
  end
  array.is_small, array.read_only = not traits.is_large, traits.read_only or false
  array.space = traits.is_local and "local" or sample.space
  return arrays.with(sample, array)
end

---@param b cudalua.Builder
---@param option cudalua.Option
---@param take fun(type: any): cudalua.Node
---@return cudalua.Value[]
local function read_parts(b, option, take)
  local parts = {}
  for i, form in ipairs(option.parts) do
    parts[i] = forms.build(b, form, take)
  end
  return parts
end

function readers.frozen(b, option, take)
  local parts, fields = read_parts(b, option, take), {}
  for i, name in ipairs(check.sorted_keys(option.value.fields)) do
    fields[name] = parts[i + 1]
  end
  return values.frozen(fields, parts[1].kind ~= "nil" and parts[1] or nil)
end

function readers.closure(b, option, take)
  local repeats = option.traits.repeats or false
  local identity = { number = take "int", repeats = repeats, is_carried = repeats }
  return { kind = "function", proto = option.value.proto, identity = identity, upvalues = read_parts(b, option, take) }
end

--- The value that the next scalars stand for.
---@param b cudalua.Builder
---@param form cudalua.Form
---@param take fun(type: any): cudalua.Node
---@return cudalua.Value
function forms.build(b, form, take)
  local tag, options = #form > 1 and take "short", {}
  for i, option in ipairs(form) do
    options[i] = readers[option.kind](b, option, take)
  end
  return tag and join.pick(b, tag, options, true) or options[1] or values.ABSENT
end

return forms
