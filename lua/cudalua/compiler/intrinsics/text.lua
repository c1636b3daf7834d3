--- The `string` library, and `tostring`. Positions count and clamp as in the interpreter.

local arguments = require "cudalua.compiler.intrinsics.arguments"
local cases = require "cudalua.compiler.infer.cases"
local check = require "cudalua.base.check"
local join = require "cudalua.compiler.infer.join"
local library = require "cudalua.compiler.library.strings"
local lists = require "cudalua.compiler.infer.lists"
local numbers = require "cudalua.compiler.infer.numbers"
local operators = require "cudalua.compiler.infer.operators"
local strings = require "cudalua.compiler.infer.strings"
local tables = require "cudalua.compiler.infer.tables"
local values = require "cudalua.compiler.infer.values"

local NIL, LONGEST_CONSTANT = values.NIL, 1 << 16

---@type table<string, cudalua.Intrinsic>
local functions = {}

local text = { functions = functions }

--- What `tostring` gives for a value that has no metamethod.
---@param b cudalua.Builder
---@param value any
---@return cudalua.Value
local function plain_text(b, value)
  if values.is_string(value) then return value end
  if value.kind == "nil" or value.kind == "dtype" or value.op == "constant" then
    return values.literal(b, tostring(value.dtype or value.value))
  end
  if value.type == "bool" then
    local word =
      strings.word(b, strings.as_data(b, join.select(b, value, values.literal(b, "true"), values.literal(b, "false"))))
    return { kind = "chars", word = word, pieces = { { node = value } } }
  end
  if value.kind == "scalar" then return strings.join(b, { { node = value } }) end
  if value.kind ~= "complex" then return strings.join(b, { { stand_in = values.describe(value) } }) end
  return strings.join(b, { { node = value.real }, { node = value.imag, is_signed = true }, "i" })
end

--- As `tostring`, for a value that is neither an optional nor a union.
---@param b cudalua.Builder
---@param value cudalua.Value
---@return cudalua.Value
function text.of(b, value)
  local function ask(method)
    return cases.result(b, values.present(b, b:call(method, { value }, "__tostring")[1] or NIL), nil, function(result)
      if not values.is_string(result) then b:fail "'__tostring' must return a string" end
      return result
    end)
  end
  return tables.with_method(
    b,
    tables.metamethod(b, value, "__tostring"),
    ask,
    function() return plain_text(b, value) end
  )
end

function functions.tostring(b, given, name)
  if not given[1] then b:fail("bad argument #1 to %s (value expected)", name) end
  return cases.of(b, values.usable(b, given[1], arguments.name(b, 1)), function(value) return { text.of(b, value) } end)
end

---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param position integer
---@param name string
---@return cudalua.Value
local function string_at(b, given, position, name)
  local function passes(value) return values.is_string(value) or values.is_number(value) end
  return plain_text(b, arguments.get(b, given, position, name, "string", passes))
end

---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param position integer
---@param name string
---@param default? cudalua.Node
---@return cudalua.Node
local function integer_at(b, given, position, name, default)
  local value = given[position] or NIL
  if default and value.kind == "nil" then return default end
  local is_given = default and value.present
  local number = arguments.number(b, is_given and { [position] = value.inner } or given, position, name)
  if not (is_given and default) then return numbers.to_integer(b, number) end
  local function converted() return numbers.to_integer(b, number) end
  return cases.branch(b, is_given, converted, function() return default end) --[[@as any]]
end

--- A position that may count from the end, as one that counts from the start.
---@param b cudalua.Builder
---@param position cudalua.Node
---@param length cudalua.Node
---@return cudalua.Node
local function absolute(b, position, length)
  local from_end = b:compute("add", "int", b:compute("add", "int", length, b:constant(1)), position)
  return b:select(b:compute("lt", "bool", position, b:constant(0)), from_end, position)
end

--- The first and the last position of a part. It is empty if the first is the greater.
---@param b cudalua.Builder
---@param subject cudalua.Value
---@param first cudalua.Node
---@param last cudalua.Node
---@return cudalua.Node
---@return cudalua.Node
local function clamped(b, subject, first, last)
  local length = strings.length(b, subject)
  return b:compute("max", "int", absolute(b, first, length), b:constant(1)),
    b:compute("min", "int", absolute(b, last, length), length)
end

functions["string.len"] = function(b, given, name) return { strings.length(b, string_at(b, given, 1, name)) } end

functions["string.sub"] = function(b, given, name)
  local subject, one = string_at(b, given, 1, name), b:constant(1)
  local first, last = clamped(b, subject, integer_at(b, given, 2, name), integer_at(b, given, 3, name, b:constant(-1)))
  if subject.text and first.value and last.value then
    return { values.literal(b, first.value <= last.value and string.sub(subject.text, first.value, last.value) or "") }
  end
  local is_empty, offset = b:compute("lt", "bool", last, first), b:compute("sub", "int", first, one)
  local count = b:select(is_empty, b:constant(0), b:compute("sub", "int", last, offset))
  return { strings.part(b, strings.word(b, subject), b:select(is_empty, b:constant(0), offset), count) }
end

functions["string.byte"] = function(b, given, name)
  local subject, start = string_at(b, given, 1, name), integer_at(b, given, 2, name, b:constant(1))
  local finish = integer_at(b, given, 3, name, start)
  local first, last = clamped(b, subject, start, finish)
  local function item(position, is_there)
    local at = b:compute("add", "int", first, b:constant(position - 2))
    return cases.branch(b, is_there, function() return strings.byte(b, subject, at) end, function() end)
  end
  return lists.of_range(
    b,
    first,
    last,
    name,
    item,
    not (start.value and finish.value and start ~= finish) and lists.span(start, finish) or nil
  )
end

functions["string.char"] = function(b, given, name)
  local parts = {}
  for i, value in ipairs(given) do
    parts[i] = cases.branch(b, lists.has(b, given, i), function()
      local code = integer_at(b, { [i] = given.missing and value.inner or value }, i, name)
      local is_byte = b:compute("within", "bool", b:compute("add", "int", code, b:constant(1)), b:constant(256))
      b:insist(is_byte, string.format("bad argument #%d to 'char' (value out of range)", i))
      return strings.character(b, code)
    end, function() return values.literal(b, "") end)
    parts[i] = parts[i].kind == "union" and strings.as_data(b, parts[i]) or parts[i]
  end
  return { strings.join(b, parts) }
end

functions["string.rep"] = function(b, given, name)
  local subject, count = string_at(b, given, 1, name), integer_at(b, given, 2, name)
  local separator = arguments.is_absent(given, 3) and values.literal(b, "") or string_at(b, given, 3, name)
  local is_constant = subject.text and separator.text and count.value
  if is_constant and (#subject.text + #separator.text + 1.0) * count.value < LONGEST_CONSTANT then
    return { values.literal(b, string.rep(subject.text, count.value, separator.text)) }
  end
  return operators.call_library(b, library.rep, { subject, count, separator })
end

for _, method in ipairs { "reverse", "lower", "upper" } do
  functions["string." .. method] = function(b, given, name)
    local subject = string_at(b, given, 1, name)
    if subject.text then return { values.literal(b, string[method](subject.text)) } end
    strings.word(b, subject)
    return operators.call_library(b, library[method], { subject })
  end
end

--- What one conversion of a format makes of its argument.
---@param b cudalua.Builder
---@param conversion string
---@param given cudalua.Value[]
---@param at integer
---@return any part
local function converted(b, conversion, given, at)
  local letter, name = string.sub(conversion, -1), "string.format"
  local is_valid = string.find(letter, "[cdiuoxXeEfgGaAs]") and check.attempt(string.format, conversion, 0)
  if not is_valid then b:fail("string.format cannot use the conversion '%s' in a kernel", conversion) end
  if not given[at] then b:fail("bad argument #%d to string.format (no value)", at) end
  if conversion == "%c" then return functions["string.char"](b, { given[at] }, name)[1] end
  if letter == "s" or letter == "c" then
    local value = given[at].absence and values.present(b, given[at]) or given[at]
    if values.known(value) ~= nil then return string.format(conversion, values.known(value)) end
    if conversion ~= "%s" then
      b:fail "string.format can pad only constant strings in a kernel\n  use string.rep; or for a number, %%d or %%g"
    end
    local written = functions.tostring(b, { value }, name)[1]
    return written.kind == "union" and strings.as_data(b, written) or written
  end
  local node = string.find(letter, "[diuoxX]") and integer_at(b, given, at, name)
    or operators.as_floats(b, arguments.number(b, given, at, name))
  return node.op == "constant" and string.format(conversion, node.value) or { node = node, format = conversion }
end

functions["string.format"] = function(b, given, name)
  local format = arguments.get(b, given, 1, name, "constant string", function(value) return value.text end).text
  local parts, at, done = {}, 1, 1
  for start, conversion, after in string.gmatch(format, "()(%%[-+ #%d.]*.?)()") do
    parts[#parts + 1], done = string.sub(format, done, start - 1) .. (conversion == "%%" and "%" or ""), after
    if conversion ~= "%%" then
      at = at + 1
      table.insert(parts, converted(b, conversion, given, at))
    end
  end
  parts[#parts + 1] = string.sub(format, done)
  return { strings.join(b, parts) }
end

return text
