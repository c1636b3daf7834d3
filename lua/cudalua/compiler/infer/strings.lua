--- Strings as data. One that is not a constant is a word; see kernels/strings.cuh.
---
--- A string that has just been put together also remembers its pieces. `print` and `error` write those, so the string
--- itself is never made, and a message needs no heap:
---
---     assert(n < 9, "too large: " .. n)      -- the fault's text is "too large: %d"

local classes = require "cudalua.compiler.infer.classes"
local data = require "cudalua.compiler.infer.data"
local heap = require "cudalua.compiler.infer.heap"
local numbers = require "cudalua.compiler.infer.numbers"
local unions = require "cudalua.compiler.infer.unions"
local values = require "cudalua.compiler.infer.values"

--- Text; or a number, with C's conversion or else as by tostring; or a string's word; or text that stands for what a
--- kernel cannot know, such as a table's address.
---@alias cudalua.Piece string|{node: cudalua.Node, format: string?, is_signed: boolean?}|{word: cudalua.Node}|{stand_in: string}

local strings = {}

local MOST_PIECES = 100
local NO_DATA = "%s can be written only by print and error\n  other strings can hold integers: round it with math.floor"

---@param word cudalua.Node
---@return cudalua.Value
function strings.chars(word) return { kind = "chars", word = word } end

--- A string's word, where it is sure to be used.
---@param b cudalua.Builder
---@param value cudalua.Value
---@return cudalua.Node
function strings.word(b, value)
  if value.problem then b:fail("%s", value.problem) end
  return value.word or data.string(b, value.text)
end

--- A value whose strings, if it has any, are data.
---@param b cudalua.Builder
---@param value cudalua.Value not an optional
---@return cudalua.Value
function strings.as_data(b, value)
  local function word_of(option) return option.word or option.kind == "string" and data.string(b, option.text) or nil end
  local count = 0
  for _, option in ipairs(unions.options(value)) do
    count = count + (option.kind == "string" and 1 or 0)
  end
  if count == 0 then return value end
  if value.kind ~= "union" then return strings.chars(word_of(value)) end
  local chars = strings.chars(unions.choose(b, value, word_of))
  return unions.map(value, function(option) return values.is_string(option) and chars or option end)
end

--- Must the strings among these values become data, to join?
---@param paths cudalua.Paths
---@return boolean
function strings.meet_as_data(paths)
  local seen, count, has_chars = {}, 0, false
  for _, value in ipairs(paths) do
    for _, option in ipairs(value and unions.options(value) or {}) do
      has_chars = has_chars or option.kind == "chars"
      if option.kind == "string" and not seen[option.text] then
        seen[option.text], count = true, count + 1
      end
    end
  end
  return count > (has_chars and 0 or classes.MOST_STRINGS)
end

---@param b cudalua.Builder
---@param value cudalua.Value
---@return cudalua.Node
function strings.length(b, value)
  if value.text then return b:constant(#value.text) end
  local length = heap.consult(b, "cudalua::strings::length(@)", "short", strings.word(b, value))
  length.low = 0
  return length
end

--- The byte at a position from 0, which must be in range.
---@param b cudalua.Builder
---@param value cudalua.Value
---@param position cudalua.Node
---@return cudalua.Node
function strings.byte(b, value, position)
  if value.text and position.value then return b:constant(string.byte(value.text, position.value + 1) or 0) end
  local byte = heap.consult(b, "cudalua::strings::byte(heap, @)", "int", strings.word(b, value), position)
  byte.low, byte.high = 0, 255
  return byte
end

---@param b cudalua.Builder
---@param word cudalua.Node
---@param position cudalua.Node from 0
---@param count cudalua.Node
---@return cudalua.Value
function strings.part(b, word, position, count)
  return strings.chars(heap.consult(b, "cudalua::strings::part(@)", "int", word, position, count))
end

--- The string of one byte.
---@param b cudalua.Builder
---@param byte cudalua.Node
---@return cudalua.Value
function strings.character(b, byte)
  if byte.value then return values.literal(b, string.char(byte.value & 255)) end
  return strings.part(b, b:constant(data.CHARACTERS), b:compute("band", "int", byte, b:constant(255)), b:constant(1))
end

---@param b cudalua.Builder
---@param op "eq"|"lt"|"le"
---@param left cudalua.Value
---@param right cudalua.Value
---@return cudalua.Node
function strings.compare(b, op, left, right)
  if left.text and right.text then return b:constant(b.folds[op](left.text, right.text)) end
  local x, y = strings.word(b, left), strings.word(b, right)
  if op == "eq" then return heap.consult(b, "cudalua::strings::equal(heap, @)", "bool", x, y) end
  return b:compute(op, "bool", heap.consult(b, "cudalua::strings::compare(heap, @)", "int", x, y), b:constant(0))
end

--- A value that faults if it is used while a condition is false.
---@param b cudalua.Builder
---@param condition cudalua.Node
---@param value cudalua.Node
---@param what string that could not be written
---@return cudalua.Node
local function guarded(b, condition, value, what)
  if condition.value then return value end
  return b:add("checked", "int", b:with_fault({ condition, value, value }, b.escape(string.format(NO_DATA, what))))
end

--- The word with a piece added, and what is wrong if that can never be done.
---@param b cudalua.Builder
---@param word cudalua.Node
---@param piece any
---@return cudalua.Node
---@return string? problem
local function append(b, word, piece)
  if type(piece) == "string" or piece.word then
    local more = piece.word or data.string(b, piece)
    return word.value == 0 and more or heap.make(b, "cudalua::strings::append(heap, @)", "int", -1, word, more)
  end
  local is_integer, integer = nil, nil
  if piece.node then
    is_integer, integer = numbers.integer_part(b, piece.node)
  end
  local flag, width, letter = string.match(piece.format or "%d", "^%%([0-]?)(%d*)([dioxX])$")
  if not (is_integer and integer and letter) then
    local what = piece.stand_in or is_integer and "the conversion " .. piece.format or "a float"
    return guarded(b, b:constant(false), word, what), string.format(NO_DATA, what)
  end
  local style = {
    b:constant(string.byte(letter == "i" and "d" or letter)),
    b:constant(tonumber(width) or 0),
    b:constant(string.byte(flag .. " ")),
  }
  local call = "cudalua::strings::append_integer(heap, @)"
  return heap.make(b, call, "int", -1, word, guarded(b, is_integer, integer, "a float"), table.unpack(style))
end

--- Puts pieces and string values together.
---@param b cudalua.Builder
---@param parts any[]
---@return cudalua.Value
function strings.join(b, parts)
  local merged = {}
  for _, part in ipairs(parts) do
    local text, last = type(part) == "string" and part or part.text, merged[#merged]
    if text and type(last) == "string" then
      merged[#merged] = last .. text
    elseif text ~= "" then
      table.insert(merged, text or part)
    end
  end
  if #merged <= 1 and type(merged[1]) ~= "table" then return values.literal(b, merged[1] or "") end
  local word, pieces, problem = b:constant(0), {}, nil
  for _, part in ipairs(merged) do
    local own = part.pieces or { part.word and { word = part.word } or part }
    table.move(own, 1, #own, #pieces + 1, pieces)
    local own_problem
    word, own_problem = append(b, word, part)
    problem = problem or own_problem or part.problem
  end
  return {
    kind = "chars",
    word = word,
    pieces = (problem or #pieces <= MOST_PIECES) and pieces or nil,
    problem = problem,
  }
end

--- What `..` makes of a string or a number.
---@param value cudalua.Value
---@return any part
function strings.part_of(value)
  if values.is_string(value) then return value end
  return value.op == "constant" and tostring(value.value) or { node = value }
end

--- What `print` and `error` write.
---@param value cudalua.Value a string
---@return cudalua.Piece[]
function strings.pieces(value) return value.pieces or { value.text or { word = value.word } } end

return strings
