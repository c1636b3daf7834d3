--- `print`, `string.format`, `error` and `assert`. Text is a list of pieces, each a string or a value to write.

local arguments = require "cudalua.compiler.intrinsics.arguments"
local edges = require "cudalua.compiler.infer.edges"
local check = require "cudalua.base.check"
local operators = require "cudalua.compiler.infer.operators"
local tables = require "cudalua.compiler.infer.tables"
local values = require "cudalua.compiler.infer.values"

--- A GPU's printf takes 32 arguments, and a float needs two.
local MOST_PRINTED, MOST_OPTIONALS = 32, 4

--- `format` is C's conversion with no length, such as "%5d"; with none, the node is written as by tostring.
---@alias cudalua.Piece string|{node: cudalua.Value, format: string?}

---@type table<string, cudalua.Intrinsic>
local functions = {}

--- Adds a value as tostring would write it.
---@param b cudalua.Builder
---@param pieces cudalua.Piece[]
---@param value cudalua.Value
---@param name any
local function add_value(b, pieces, value, name)
  value = values.present(b, value, name)
  local method, known = tables.metamethod(b, value, "__tostring"), values.known(value)
  if method then return add_value(b, pieces, b:call(method, { value }, "__tostring")[1] or values.NIL) end
  if value.kind == "text" then
    table.move(value.pieces, 1, #value.pieces, #pieces + 1, pieces)
  elseif known ~= nil or value.kind == "nil" or value.kind == "dtype" then
    pieces[#pieces + 1] = tostring(value.dtype or known)
  elseif value.kind == "scalar" then
    pieces[#pieces + 1] = { node = value }
  elseif value.kind == "complex" then
    table.move({ { node = value.real }, { node = value.imag, is_signed = true }, "i" }, 1, 3, #pieces + 1, pieces)
  else
    b:fail("%s cannot be printed from a kernel\n  print its numbers one by one", values.mention(value, name))
  end
end

---@param b cudalua.Builder
---@param pieces cudalua.Piece[]
---@param conversion string
---@param given cudalua.Value[]
---@param at integer
local function add_converted(b, pieces, conversion, given, at)
  local letter, name = string.sub(conversion, -1), "string.format"
  local is_valid = string.find(letter, "[diuoxXeEfgGaAs]") and check.attempt(string.format, conversion, 0)
  if not is_valid then b:fail("string.format cannot use the conversion '%s' in a kernel", conversion) end
  if not given[at] then b:fail("bad argument #%d to string.format (no value)", at) end
  local known = values.known(given[at])
  if letter == "s" and known ~= nil then
    pieces[#pieces + 1] = string.format(conversion, known)
  elseif conversion == "%s" then
    add_value(b, pieces, given[at], arguments.name(b, at))
  elseif letter == "s" then
    b:fail("string.format can pad only constant strings in a kernel\n  write a number with %%d, %%g or %%f")
  else
    local node = string.find(letter, "[diuoxX]") and arguments.integer(b, given, at, name)
      or operators.as_floats(b, arguments.number(b, given, at, name))
    pieces[#pieces + 1] = node.op == "constant" and string.format(conversion, node.value)
      or { node = node, format = conversion }
  end
end

functions["string.format"] = function(b, given, name)
  local format =
    arguments.get(b, given, 1, name, "constant string", function(value) return value.kind == "string" end).text
  local pieces, at, done = {}, 1, 1
  for start, conversion, after in string.gmatch(format, "()(%%[-+ #%d.]*.?)()") do
    pieces[#pieces + 1], done = string.sub(format, done, start - 1) .. (conversion == "%%" and "%" or ""), after
    if conversion ~= "%%" then
      at = at + 1
      add_converted(b, pieces, conversion, given, at)
    end
  end
  pieces[#pieces + 1] = string.sub(format, done)
  return { { kind = "text", pieces = pieces } }
end

---@param b cudalua.Builder
---@param given cudalua.Value[]
local function print_line(b, given)
  local pieces, node, count = {}, {}, 0
  for at, value in ipairs(given) do
    pieces[#pieces + 1] = at > 1 and "\t" or ""
    add_value(b, pieces, value, arguments.name(b, at))
  end
  for _, piece in ipairs(pieces) do
    if piece.node then
      node[#node + 1], count = piece.node, count + (string.find(piece.node.type, "^f") and not piece.format and 2 or 1)
    end
  end
  if count > MOST_PRINTED then
    b:fail("print can write at most %d integers or %d floats at once", MOST_PRINTED, MOST_PRINTED // 2)
  end
  node.detail = pieces
  b:add("print", nil, node)
end

--- A line is one printf, so that threads do not mix their words. A value that may be nil needs one for each case.
function functions.print(b, given, name)
  local optionals = {}
  for at, value in ipairs(given) do
    optionals[#optionals + 1] = value.kind == "optional" and at or nil
  end
  if #optionals == 0 then return print_line(b, given) end
  if #optionals > MOST_OPTIONALS then b:fail("print can write at most %d values that may be nil", MOST_OPTIONALS) end
  local optional, ends = given[optionals[1]], {}
  for case, block in ipairs { b:branch(optional.present) } do
    b:enter(block)
    given[optionals[1]] = case == 1 and optional.inner or values.NIL
    functions.print(b, { table.unpack(given) }, name)
    ends[case] = edges.leaving(b, {})
  end
  edges.meet(b, ends, {})
end

--- Stops the thread with a message unless the condition holds.
---@param b cudalua.Builder
---@param condition cudalua.Node
---@param message cudalua.Value
local function insist(b, condition, message)
  local pieces, text, nodes = {}, {}, {}
  add_value(b, pieces, message.inner or message)
  for i, piece in ipairs(pieces) do
    nodes[#nodes + 1] = piece.node
    text[i] = not piece.node and b.escape(piece --[[@as string]])
      or piece.node.type == "int" and "%d"
      or piece.node.type == "bool" and "%b"
      or "%g"
  end
  b:insist(condition, table.concat(text), table.unpack(nodes))
  if condition.value == false then error(b.STOPPED, 0) end
end

function functions.error(b, given) insist(b, b:constant(false), given[1] or values.NIL) end

function functions.assert(b, given, name)
  arguments.count(b, given, name, 1, math.max(#given, 1))
  local holds, registers = values.truth(b, given[1], arguments.name(b, 1)), b.frames[#b.frames].registers
  insist(b, holds, given[2] or values.literal(b, "assertion failed!"))
  for register, value in pairs(registers) do
    registers[register] = values.narrow(b, value, holds, true)
  end
  given[1] = values.narrow(b, given[1], holds, true)
  return given
end

return { functions = functions }
