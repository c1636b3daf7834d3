--- Brings the host's values into a kernel, and records where each came from, so that a guard can read
--- them again at every launch.
---
--- With `local rate = 0.5` outside the kernel, the first compile has the constant 0.5, and its guard tests for that.
--- Once `rate` has been seen to change, it is a parameter, and the guard tests only that it is still a float.

local core = require "cudalua.core"
local arrays = require "cudalua.compiler.infer.arrays"
local bytecode = require "cudalua.compiler.front.bytecode"
local check = require "cudalua.base.check"
local data = require "cudalua.compiler.infer.data"
local dtypes = require "cudalua.base.dtypes"
local host_elements = require "cudalua.compiler.infer.host_elements"
local ir = require "cudalua.compiler.ir"
local stand_ins = require "cudalua.base.stand_ins"
local values = require "cudalua.compiler.infer.values"

local MOST_READS, MOST_CONSTANT_STRINGS, LONGEST_LIST = 50000, 8, 256
--- An integer parameter is taken to lie in the first of these that has held all its values so far, if any has.
local SPANS = { { 0, ir.SMALL - 1 }, { 1 - ir.SMALL, ir.SMALL - 1 }, { 0, 0xffffffff } }

--- One read of a host value, and what the compiled code assumes of the result.
---@class cudalua.Source
---@field number integer
---@field parent? cudalua.Source
---@field how "function"|"argument"|"upvalue"|"field"|"raw"|"metatable"|"length"|"count"|"stand_in"|"fields"|"bytes"
---| "constant" an object that packed tables hold
---| "census" how many of a table's keys have each type
---| "numbers" a list's bytes
---| "variable" which variable an upvalue is
---@field key any
---@field path string names the read in every compile of this code
---@field pattern string the path with every list's index the same
---@field name string for messages
---@field always_varies boolean it is an argument, or lies within one
---@field test? "equal"|"type"|"span"|"table"|"complex"|"code"|"array"|"rows"|"alias"|"stand_in"|"struct"|"element"
---| "string"
---| "none"
---@field expected? any
---@field value? number|boolean what a parameter holds now
---@field pin? string the key in `pinned` that would have it, or its width, compiled in
---@field host? cudalua.Value the table that it is the first to read
---@field children table<string, table<any, cudalua.Value>>

--- What the compiles of one function have learnt about its captures. Each table is keyed by path or pattern.
---@class cudalua.Knowledge
---@field seen table<string, any> the values that were compiled in
---@field varies table<string, true> they have changed, so they are passed at each launch
---@field pinned table<string, true> they decide a size, so they are compiled in all the same
---@field spans table<string, integer[]> the least and the greatest value of each integer parameter
---@field boxed table<cudalua.Prototype, true> see `escapes.box`

---@class cudalua.Captures
---@field b cudalua.Builder
---@field knowledge cudalua.Knowledge
---@field recognise fun(b: cudalua.Builder, object: any): cudalua.Value?
---@field sources cudalua.Source[]
---@field objects table<any, cudalua.Value> the tables and functions that have been met
---@field distinct cudalua.Source[][] tables that were compared, and so must stay different from one another
---@field decisions cudalua.Decision[]
---@field strings cudalua.Source[] those that are data, and not constants
---@field roots table<any, cudalua.Value> the function, the arguments and the constants, by position or by themselves
---@field variables table<any, {source: cudalua.Source, cell: cudalua.Cell?}> the upvalues that may be scratch, by id
---@field argument_count? integer set if even a trailing nil would make a difference
---@field has_variables boolean some capture is passed at each launch
local Captures = {
  --- Thrown when the knowledge has changed, so that the compile must start again.
  RETRY = {},
}
Captures.__index = Captures

---@return cudalua.Knowledge
function Captures.new_knowledge() return { seen = {}, varies = {}, pinned = {}, spans = {}, boxed = {} } end

---@param b cudalua.Builder
---@param knowledge cudalua.Knowledge
---@param recognise fun(b: cudalua.Builder, object: any): cudalua.Value? finds the intrinsics
---@return cudalua.Captures
function Captures.new(b, knowledge, recognise)
  return setmetatable({
    b = b,
    knowledge = knowledge,
    recognise = recognise,
    sources = {},
    objects = {},
    roots = {},
    strings = {},
    variables = {},
    distinct = {},
    decisions = {},
    has_variables = false,
  }, Captures)
end

---@param parent? cudalua.Source
---@param how string
---@param key any
---@param name string
---@return cudalua.Source
function Captures:source(parent, how, key, name)
  if #self.sources == MOST_READS then
    self.b:give_up("the kernel captures over %d values\n  put them in an array", MOST_READS)
  end
  local step, is_listed =
    string.format(how == "constant" and "/%s:%p" or "/%s:%s", how, key), how == "field" and math.type(key)
  local source = { number = #self.sources + 1, parent = parent, how = how, key = key, name = name, children = {} }
  source.path = (parent and parent.path or "") .. step
  source.pattern = (parent and parent.pattern or "") .. (is_listed and "/*" or step)
  source.always_varies = how == "argument"
    or string.find(how, "^field") ~= nil and parent ~= nil and parent.always_varies
  self.sources[source.number] = source
  return source
end

---@param source cudalua.Source
---@param value number|boolean
---@return boolean
function Captures:is_variable(source, value)
  local knowledge = self.knowledge
  if source.always_varies or value ~= value then return true end
  if source.how == "length" or source.how == "count" or knowledge.pinned[source.path] then return false end
  local seen = knowledge.seen[source.path]
  knowledge.seen[source.path] = value
  if seen ~= nil and seen ~= value and not knowledge.varies[source.pattern] then
    knowledge.varies[source.pattern] = true
    -- Earlier items of the list have been compiled in.
    if source.pattern ~= source.path then error(Captures.RETRY, 0) end
  end
  self.has_variables = self.has_variables or knowledge.varies[source.pattern] ~= nil
  return knowledge.varies[source.pattern] ~= nil
end

---@param source cudalua.Source
---@param value number|boolean
---@return cudalua.Node
function Captures:scalar(source, value)
  local b, kind = self.b, math.type(value)
  if not self:is_variable(source, value) then
    source.test, source.expected = "equal", value
    return b:constant(value)
  end
  source.test, source.expected = "type", kind or "boolean"
  local node = b:node("parameter", kind == "integer" and "int" or kind and b.float or "bool", { source = source })
  source.value, node.is_varied = value, not source.always_varies or nil
  source.pin = node.is_varied and value == value and source.path or nil
  if kind ~= "integer" then return node end
  ---@cast value integer
  local seen = self.knowledge.spans[source.pattern] or { value, value }
  seen = { math.min(seen[1], value), math.max(seen[2], value) }
  self.knowledge.spans[source.pattern] = seen
  for _, span in ipairs(SPANS) do
    if seen[1] >= span[1] and seen[2] <= span[2] then
      source.test, source.expected, node.low, node.high = "span", span, span[1], span[2]
      break
    end
  end
  return node
end

--- A string is compiled in, since it often names a mode, until it has been seen to have many values.
---@param source cudalua.Source
---@param value string
---@return boolean
function Captures:is_data(source, value)
  local knowledge, path = self.knowledge, source.path .. "/string"
  if source.how == "numbers" or source.how == "census" or knowledge.pinned.strings then return false end
  local seen = knowledge.seen[path] or {}
  knowledge.seen[path] = seen
  if #seen <= MOST_CONSTANT_STRINGS and not check.contains(seen, value) then table.insert(seen, value) end
  return #seen > MOST_CONSTANT_STRINGS
end

--- The host packs its word at a fixed place; see infer/data.lua.
---@param source cudalua.Source
---@return cudalua.Value
function Captures:string(source)
  source.test, self.has_variables = "string", true
  table.insert(self.strings, source)
  self.b:learn()
  local input = string.format("packed[%d]", data.STRINGS + #self.strings - 1)
  return { kind = "chars", word = self.b:node("input", "int", { input = input, is_packed = true }) }
end

--- Has all strings compiled in again, and starts again, if any is data.
function Captures:pin_strings()
  if not self.strings[1] then return end
  self.knowledge.pinned.strings = true
  error(Captures.RETRY, 0)
end

---@param source cudalua.Source
---@param object any a table or a Lua function
---@return cudalua.Value
function Captures:object(source, object)
  local known = self.objects[object]
  if known then
    source.test, source.expected = "alias", known.source
    return known
  end
  local proto = bytecode.of[object]
  source.test, source.expected = proto and "code" or "table", proto
  self.objects[object] = { kind = proto and "function" or "host", proto = proto, object = object, source = source }
  source.host = not proto and self.objects[object] or nil
  return self.objects[object]
end

---@param source cudalua.Source
---@param array cudalua.Array
---@return cudalua.Value
function Captures:array(source, array)
  local traits = core.traits(array)
  if not traits then self.b:give_up("'%s' is an array that was freed", source.name) end
  ---@cast traits integer
  -- A short row's width is compiled in until another is seen.
  local knowledge, key = self.knowledge, source.pattern .. "/width"
  local width = traits & arrays.WIDTH_BITS
  if (knowledge.seen[key] or width) ~= width then knowledge.varies[key] = true end
  knowledge.seen[key] = width
  local has_width = knowledge.pinned[key] or width ~= 0 and not knowledge.varies[key]
  source.test = has_width and "rows" or "array"
  source.expected = has_width and traits or traits - width
  local descriptor = self.b:node("parameter", "descriptor", { source = source })
  local described = arrays.described(self.b, descriptor, arrays.read_traits(source.expected, array.dtype))
  described.is_captured = described
  if not has_width and #described.shape > 1 then
    source.pin, described.shape[#described.shape].is_varied = key, true
  end
  return described
end

--- One field of a struct value, or one item of that field. A float there is no longer a Lua float.
---@param owner {source: cudalua.Source}
---@param key any
---@param value any
---@param dtype cudalua.DType
---@return cudalua.Value
function Captures:member(owner, key, value, dtype)
  local read, type = self:read(owner, "field", key, value), arrays.element_type(dtype)
  local function typed(node)
    if node.op == "constant" then return self.b:constant(node.value, type) end
    node.type = type
    return node
  end
  if read.kind == "complex" then return { kind = "complex", real = typed(read.real), imag = typed(read.imag) } end
  return value == core.null and values.NIL or read.kind == "scalar" and typed(read) or read
end

---@param source cudalua.Source
---@param value userdata
---@return cudalua.Value
function Captures:struct(source, value)
  local dtype, given = core.struct_of(value)
  local owner, fields = { source = self:source(source, "fields", "", source.name) }, {}
  source.test, source.expected, owner.source.test = "struct", dtype, "table"
  for _, field in ipairs(dtypes.facts[dtype].fields) do
    if field.count then
      local list, items = { source = self:source(owner.source, "field", field.name, source.name) }, {}
      list.source.test = "table"
      for i = 1, field.count do
        items[i] = self:member(list, i, given[field.name][i], field.dtype)
      end
      fields[field.name] = values.frozen(items)
    else
      fields[field.name] = self:member(owner, field.name, given[field.name], field.dtype)
    end
  end
  return values.frozen(fields)
end

---@param source cudalua.Source
---@param value any
---@return cudalua.Value
function Captures:import(source, value)
  local kind = check.kind(value)
  if kind == "number" or kind == "boolean" then return self:scalar(source, value) end
  if kind == "string" and self:is_data(source, value) then return self:string(source) end
  if kind == "array" then return self:array(source, value) end
  if kind == "element" then return host_elements.import(self, source, value) end
  if kind == "struct" then return self:struct(source, value) end
  if kind == "complex" then
    source.test = "complex"
    local parent = { source = source }
    return {
      kind = "complex",
      real = self:read(parent, "field", "real", value.real),
      imag = self:read(parent, "field", "imag", value.imag),
    }
  end
  if stand_ins[value] then
    source.test = "stand_in"
    return self:import(self:source(source, "stand_in", "", source.name), stand_ins[value])
  end
  local recognised = self.recognise(self.b, value)
  if not recognised and (kind == "table" or bytecode.of[value]) then return self:object(source, value) end
  source.test, source.expected = "equal", value
  if recognised or value == nil or kind == "string" then return recognised or values.literal(self.b, value) end
  if kind == "dtype" then return { kind = "dtype", dtype = value } end
  local what = kind == "function" and "a C function" or core.describe(value)
  return {
    kind = "unusable",
    problem = string.format("is %s, which a kernel cannot use\n  use it on the host, and pass the result in", what),
  }
end

--- What the guard is given, or holds itself. Each is imported once.
---@param how "function"|"argument"|"constant"
---@param key any its position, or the constant
---@param name string
---@param value any
---@return cudalua.Value
function Captures:root(how, key, name, value)
  self.roots[key] = self.roots[key] or self:import(self:source(nil, how, key, name), value)
  return self.roots[key]
end

--- The value of one read from a captured table or function. Each read is made once.
---@param owner {source: cudalua.Source}
---@param how string
---@param key any
---@param value any what the read gives now
---@param name? string
---@return cudalua.Value
function Captures:read(owner, how, key, value, name)
  local parent = owner.source
  local known = parent.children[how] or {}
  parent.children[how] = known
  if not known[key] then
    name = name
      or math.type(key) and string.format("%s[%s]", parent.name, key)
      or parent.name == "_ENV" and tostring(key)
      or string.format("%s.%s", parent.name, key)
    known[key] = self:import(self:source(parent, how, key, name), value)
  end
  return known[key]
end

--- Reads `table[key]` as the host would, through any __index.
---@param host cudalua.Value
---@param key any
---@return cudalua.Value
function Captures:field(host, key)
  local known = host.source.children.field
  if known and known[key] then return known[key] end
  local ok, value = true, rawget(host.object, key)
  if value == nil and debug.getmetatable(host.object) then
    ok, value = check.attempt(function() return host.object[key] end)
  end
  if not ok then self.b:fail("reading field '%s' of '%s' failed: %s", key, host.source.name, value) end
  return self:read(host, "field", key, value)
end

---@param host cudalua.Value
---@return cudalua.Value
function Captures:metatable(host) return self:read(host, "metatable", "metatable", debug.getmetatable(host.object)) end

---@param host cudalua.Value
---@return cudalua.Value
function Captures:length(host) return self:read(host, "length", "length", rawlen(host.object)) end

--- Has a list that is too long to compile in been seen with another length?
---@param host cudalua.Value
---@return boolean
function Captures:keeps_growing(host)
  local knowledge, path, length = self.knowledge, host.source.path .. "/long", rawlen(host.object)
  if length <= LONGEST_LIST or self.b.is_exported then return false end
  if (knowledge.seen[path] or length) ~= length then knowledge.varies[path] = true end
  knowledge.seen[path], self.has_variables = length, self.has_variables or knowledge.varies[path] ~= nil
  return knowledge.varies[path] ~= nil
end

--- Makes the guard notice when a captured table's keys change. Those that it has are watched by whatever reads them.
---@param host cudalua.Value
---@param read? any[] the keys that will be read; the others are watched here
function Captures:watch_keys(host, read)
  self:read(host, "count", "count", check.count_keys(host.object))
  if not read or #read == check.count_keys(host.object) then return end
  self:read(host, "census", "census", check.census(host.object))
end

--- Has a list of numbers never been seen to change? If so, the guard tests that it still has not.
---@param host cudalua.Value
---@param bytes string as it is packed
---@return boolean
function Captures:is_steady(host, bytes)
  local knowledge, path = self.knowledge, host.source.path .. "/numbers"
  if host.source.always_varies or (knowledge.seen[path] or bytes) ~= bytes then knowledge.varies[path] = true end
  knowledge.seen[path] = bytes
  if knowledge.varies[path] then return false end
  self:read(host, "numbers", "numbers", bytes)
  self:read(host, "raw", 1, rawget(host.object, 1))
  return true
end

--- What is known of the variable that an upvalue is. The guard tests that the same upvalues still share it.
---@param fn cudalua.Value
---@param index integer from 0
---@return {cell: cudalua.Cell?}
function Captures:variable(fn, index)
  local id, known = debug.upvalueid(fn.object, index + 1), fn.source.children.variable or {}
  fn.source.children.variable = known
  if not known[index] then
    local source, first = self:source(fn.source, "variable", index + 1, fn.source.name), self.variables[id]
    source.test, source.expected = first and "alias" or "none", first and first.source
    self.variables[id] = first or { source = source }
    known[index] = values.NIL
  end
  return self.variables[id]
end

--- Has the guard test that tables and variables which are different now still are, since a thread changes some.
function Captures:keep_apart()
  local sources = {}
  for _, source in ipairs(self.sources) do
    sources[#sources + 1] = (source.test == "table" and source.how ~= "fields" or source.test == "none") and source
      or nil
  end
  table.insert(self.distinct, sources)
end

--- A captured table as a value, with all its fields read.
---@param host cudalua.Value
---@return cudalua.Value
function Captures:record(host)
  local fields, keys = {}, {}
  for key in next, host.object do
    if type(key) == "string" or type(key) == "boolean" or math.type(key) then keys[key] = true end
  end
  for _, key in ipairs(check.sorted_keys(keys)) do
    fields[key] = self:field(host, key)
  end
  self:watch_keys(host)
  local meta = self:metatable(host)
  return values.frozen(fields, meta ~= values.NIL and meta or nil)
end

---@param fn cudalua.Value
---@param index integer from 0
---@return cudalua.Value
function Captures:upvalue(fn, index)
  local name = fn.proto.upvalues[index].name or string.format("upvalue %d", index + 1)
  return self:read(fn, "upvalue", index + 1, select(2, debug.getupvalue(fn.object, index + 1)), name)
end

--- Has the captures that a value was computed from compiled in, and starts again, if there are any.
---@param node cudalua.Node
function Captures:pin(node)
  local pending, seen, has_pinned = { node }, {}, false
  while pending[1] do
    local next_node = table.remove(pending)
    local source = next_node.is_varied and (next_node.op == "extent" and next_node[1] or next_node).source
    if source and source.pin then
      self.knowledge.pinned[source.pin], has_pinned = true, true
    end
    for _, operand in ipairs(next_node) do
      if not seen[operand] then
        seen[operand], pending[#pending + 1] = true, operand
      end
    end
  end
  if has_pinned then error(Captures.RETRY, 0) end
end

--- An integer that must be known at compile time.
---@param value cudalua.Value
---@param role string
---@return integer
function Captures:fixed_integer(value, role)
  local node = values.integer(self.b, value, nil, role)
  self.b.fixtures = self.b.fixtures + 1
  if node.op == "constant" then return node.value end
  self:pin(node)
  return self.b:fail(
    "%s must be known when the kernel is compiled\n  write a literal, or capture a variable instead of passing it",
    role
  ) --[[@as any]]
end

return Captures
