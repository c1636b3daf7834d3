--- Makes the guard of a compiled function. It reads every argument and capture again, and returns false if the compiled
--- code no longer fits them, or else true and the kernel's parameters. It is a list of steps for src/bind/guard.c.
---
--- For `function(a) a[1] = rate end`, where `rate` has been seen to change:
---
---     1  argument 1                  its prototype is the one that was compiled
---     2  argument 2                  it has these traits
---     3  upvalue 1 of step 1         it is a float
---     results: 2, 3

local core = require "cudalua.core"
local arrays = require "cudalua.compiler.infer.arrays"
local bytecode = require "cudalua.compiler.front.bytecode"
local check = require "cudalua.base.check"
local host_elements = require "cudalua.compiler.infer.host_elements"
local stand_ins = require "cudalua.base.stand_ins"
local uploads = require "cudalua.compiler.back.uploads"

---@class cudalua.GuardStep
---@field read "argument"|"constant"|"upvalue"|"field"|"raw"|"metatable"|"length"|"call"|"gather"
---@field parent? integer the step whose value is read from
---@field key? any for `gather`, the steps whose values are listed
---@field position? integer of an argument or an upvalue
---@field reader? function `call` gives it the parent and the key, and `gather` the list
---@field test "any"|"truthy"|"equal"|"alias"|"boolean"|"float"|"span"|"string"|"table"|"traits"|"looks_up"|"gives"
---@field expected? any
---@field tester? table|function what `looks_up` indexes with the value, or `gives` calls with it
---@field low? integer a span's; or the traits; or the step that an alias equals
---@field high? integer a span's; or the mask of the traits

--- The reads that are calls.
---@type table<string, function>
local READERS = {
  count = check.count_keys,
  census = check.census,
  numbers = core.pack_numbers,
  variable = debug.upvalueid,
  stand_in = function(object) return stand_ins[object] end,
  fields = function(value) return select(2, core.struct_of(value)) end,
  bytes = host_elements.bytes_of,
}

---@param value any
---@return boolean
local function is_stand_in(value) return stand_ins[value] ~= nil end

--- Each makes a step's test, from what its source expects.
---@type table<string, fun(expected: any): table>
local TESTS = {
  none = function() return { test = "any" } end,
  string = function() return { test = "string" } end,
  table = function() return { test = "table" } end,
  equal = function(value) return { test = "equal", expected = value } end,
  alias = function(source) return { test = "alias", low = source.number } end,
  span = function(span) return { test = "span", low = span[1], high = span[2] } end,
  rows = function(traits) return { test = "traits", low = traits, high = -1 } end,
  array = function(traits) return { test = "traits", low = traits, high = ~arrays.WIDTH_BITS } end,
  code = function(proto) return { test = "looks_up", tester = bytecode.of, expected = proto } end,
  complex = function() return { test = "gives", tester = getmetatable, expected = "cudalua.complex" } end,
  struct = function(dtype) return { test = "gives", tester = core.struct_of, expected = dtype } end,
  element = function(dtype) return { test = "gives", tester = host_elements.dtype_of, expected = dtype } end,
  stand_in = function() return { test = "gives", tester = is_stand_in, expected = true } end,
  type = function(kind)
    return { test = kind == "integer" and "span" or kind, low = math.mininteger, high = math.maxinteger }
  end,
}

---@param source cudalua.Source
---@param arguments integer how many sources up to this one are arguments of the guard
---@return cudalua.GuardStep
local function step_of(source, arguments)
  local step, how = TESTS[source.test or "none"](source.expected), source.how
  step.parent, step.reader = source.parent and source.parent.number, READERS[how]
  step.read = step.reader and "call" or how == "function" and "argument" or how
  step.position = step.read == "argument" and arguments or how == "upvalue" and source.key or nil
  -- Given the bytes that it expects, `pack_numbers` makes no new string.
  step.key = source[how == "numbers" and "expected" or "key"]
  return step
end

---@param objects any[]
---@return boolean
local function are_distinct(objects)
  local seen = {}
  for _, object in ipairs(objects) do
    if seen[object] then return false end
    seen[object] = true
  end
  return true
end

---@param sources {source: cudalua.Source}[]|cudalua.Source[]
---@return integer[]
local function numbers_of(sources)
  local numbers = {}
  for i, item in ipairs(sources) do
    numbers[i] = (item.source or item).number
  end
  return numbers
end

--- The guard takes the function and the arguments that were imported, in their order.
---@param captures cudalua.Captures
---@param body cudalua.Body
---@param upload fun(bytes: string): cudalua.Array
---@return function
return function(captures, body, upload)
  local steps, results, arguments = {}, numbers_of(body.parameters), 0
  for number, source in ipairs(captures.sources) do
    if not source.parent and source.how ~= "constant" then arguments = arguments + 1 end
    steps[number] = step_of(source, arguments)
  end
  local function gather(sources, reader)
    table.insert(steps, { read = "gather", key = numbers_of(sources), reader = reader, test = "truthy" })
    return #steps
  end
  for _, group in ipairs(captures.distinct) do
    gather(group, are_distinct)
  end
  for _, decision in ipairs(captures.decisions) do
    gather(decision.sources, decision.holds)
  end
  if body.spilled[1] then table.insert(results, gather(body.spilled, uploads.spiller(upload))) end
  if body.packing then table.insert(results, gather(body.packing.sources, uploads.packer(body.packing, upload))) end
  local exact_count = captures.argument_count
  return core.guard(steps, results, exact_count and exact_count + 1 or arguments, exact_count ~= nil)
end
