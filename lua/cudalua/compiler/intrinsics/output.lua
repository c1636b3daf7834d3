--- `print`, `error` and `assert`. They write a string's pieces; see infer/strings.lua.

local arguments = require "cudalua.compiler.intrinsics.arguments"
local cases = require "cudalua.compiler.infer.cases"
local heap = require "cudalua.compiler.infer.heap"
local lists = require "cudalua.compiler.infer.lists"
local strings = require "cudalua.compiler.infer.strings"
local tables = require "cudalua.compiler.infer.tables"
local text = require "cudalua.compiler.intrinsics.text"
local unions = require "cudalua.compiler.infer.unions"
local values = require "cudalua.compiler.infer.values"

--- A GPU's printf takes 32 arguments, and a float needs two. A fault has 12 words.
local MOST_PRINTED, MOST_FORKS, MOST_WORDS, STRING_WORDS = 32, 4, 12, 4

---@type table<string, cudalua.Intrinsic>
local functions = {}

--- The pieces that tostring would write.
---@param b cudalua.Builder
---@param value cudalua.Value neither an optional nor a union
---@return cudalua.Piece[]
local function pieces_of(b, value)
  if value.type == "bool" and value.op ~= "constant" then return { { node = value } } end
  local written = text.of(b, value)
  return strings.pieces(written.kind == "union" and strings.as_data(b, written) or written)
end

--- A line is one printf, so that threads do not mix their words. A mixed number needs one for each of its types.
---@param b cudalua.Builder
---@param pieces any[]
---@param forks integer how many more of those there may be
local function print_pieces(b, pieces, forks)
  local node, count = { detail = pieces }, 0
  for at, piece in ipairs(pieces) do
    local number = piece.node
    if number and number.mixed and forks > 0 then
      local function as(form)
        local copy = table.move(pieces, 1, #pieces, 1, {})
        copy[at] = { node = form }
        print_pieces(b, copy, forks - 1)
      end
      return cases.branch(
        b,
        number.mixed.is_integer,
        function() as(number.mixed.integer) end,
        function() as(number[1]) end
      )
    end
    node[#node + 1] = number or piece.word and strings.word(b, piece)
    count = count
      + (number and string.find(number.type, "^f") and not piece.format and 2 or (number or piece.word) and 1 or 0)
  end
  if count > MOST_PRINTED then
    b:fail("print can write at most %d integers or %d floats at once", MOST_PRINTED, MOST_PRINTED // 2)
  end
  b:add("print", nil, node)
end

---@param b cudalua.Builder
---@param given cudalua.Value[] neither optionals nor unions
local function print_line(b, given)
  local pieces = {}
  for at, value in ipairs(given) do
    local own = pieces_of(b, values.usable(b, value, arguments.name(b, at)))
    if own[1].stand_in and not tables.metamethod(b, value, "__tostring") and not values.is_string(value) then
      b:fail(
        "%s cannot be printed from a kernel\n  print its numbers one by one",
        values.mention(value, arguments.name(b, at))
      )
    end
    pieces[#pieces + 1] = at > 1 and "\t" or ""
    table.move(own, 1, #own, #pieces + 1, pieces)
  end
  print_pieces(b, pieces, MOST_FORKS)
end

--- So does a value that may be nil, or of several types.
function functions.print(b, given, name)
  if given.missing then
    local shorter, whole = { table.unpack(given, 1, #given - 1) }, { table.unpack(given) }
    shorter.missing = #given > 1 and b:compute("sub", "int", given.missing, b:constant(1)) or nil
    cases.branch(
      b,
      lists.has(b, given, #given),
      function() functions.print(b, whole, name) end,
      function() functions.print(b, shorter, name) end
    )
    return
  end
  local varied = {}
  for at, value in ipairs(given) do
    varied[#varied + 1] = (value.inner or value.kind == "union") and at or nil
  end
  if #varied == 0 then return print_line(b, given) end
  if #varied > MOST_FORKS then
    b:fail("print can write at most %d values that may be nil, or of several types", MOST_FORKS)
  end
  cases.of(b, given[varied[1]], function(option)
    local copy = { table.unpack(given) }
    copy[varied[1]] = option
    functions.print(b, copy, name)
  end)
end

--- A piece's part of a fault's text. It adds the words that go with that.
---@param b cudalua.Builder
---@param piece any
---@param words cudalua.Node[]
---@return string
local function fault_text(b, piece, words)
  if type(piece) == "string" or piece.stand_in then return b.escape(piece.stand_in or piece) end
  if piece.word and #words + STRING_WORDS > MOST_WORDS then return "..." end
  for i = 1, piece.word and STRING_WORDS or 0 do
    table.insert(words, heap.consult(b, "cudalua::strings::excerpt(heap, @)", "int", piece.word, b:constant(8 * i - 8)))
  end
  local node = piece.node
  if not node then return "%s" end
  if node.mixed and #words + 2 <= MOST_WORDS // 2 then
    local bits = b:add("call", "int", { node, detail = "__double_as_longlong" })
    table.insert(words, node.mixed.is_integer)
    table.insert(words, b:select(node.mixed.is_integer, node.mixed.integer, bits))
    return "%n"
  end
  table.insert(words, node)
  return node.type == "int" and "%d" or node.type == "bool" and "%b" or "%g"
end

--- Stops the thread with a message unless the condition holds.
---@param b cudalua.Builder
---@param condition cudalua.Node
---@param message cudalua.Value
local function insist(b, condition, message)
  if condition.value == true then return end
  local parts, words = {}, {}
  for i, piece in ipairs(pieces_of(b, values.usable(b, message))) do
    parts[i] = fault_text(b, piece, words)
  end
  b:insist(condition, table.concat(parts), table.unpack(words))
  if condition.value == false then b:stop() end
end

function functions.error(b, given)
  cases.of(b, given[1] or values.NIL, function(message) insist(b, b:constant(false), message) end)
end

function functions.assert(b, given, name)
  arguments.count(b, given, name, 1, math.max(#given, 1))
  local holds, frame = unions.truth(b, given[1], arguments.name(b, 1)), b.frames[#b.frames] --[[@as cudalua.Activation]]
  local message, default = given[2] or values.NIL, values.literal(b, "assertion failed!")
  if message.kind == "string" or message.kind == "nil" then
    insist(b, holds, message.text and message or default)
  else
    local function fail(own) insist(b, b:constant(false), own.kind == "nil" and default or own) end
    cases.branch(b, holds, function() end, function() cases.of(b, message, fail) end)
  end
  -- In one case of several, what is learnt here does not hold for the rest of the function.
  for register, value in pairs(frame.doubt == b.doubt and frame.registers or {}) do
    frame.registers[register] = unions.narrow(b, value, holds, true)
  end
  given[1] = unions.narrow(b, given[1], holds, true)
  return given
end

return { functions = functions, takes_unions = { print = true, error = true, assert = true } }
