--- Strings as data. One that is not a constant is a word; see kernels/strings.cuh.
---
--- A string that has just been put together also remembers its pieces. `print` and `error` write those, so the string
--- itself is never made, and a message needs no heap:
---
---     assert(n < 9, "too large: " .. n)      -- the fault's text is "too large: %d"
---
--- A float cannot be written as data, so the word has "?" for it, and `is_flawed` says so. Such a string can still be a
--- message, and any other use is an error.

local classes = require "cudalua.compiler.infer.classes"
local data = require "cudalua.compiler.infer.data"
local heap = require "cudalua.compiler.infer.heap"
local numbers = require "cudalua.compiler.infer.numbers"
local unions = require "cudalua.compiler.infer.unions"
local values = require "cudalua.compiler.infer.values"

--- Text; or a number, with C's conversion or else as by tostring; or a string's word; or text that stands for what a
--- kernel cannot know, such as a table's address.
---@alias cudalua.Piece
---| string
---| {node: cudalua.Node, format: string?, is_signed: boolean?}
---| {word: cudalua.Node, is_flawed: cudalua.Node?}
---| {stand_in: string}

local strings = {}

local MOST_PIECES, MOST_OPENED = 100, 4
local NO_DATA = "%s can be written only by print and error\n"
  .. "  hand it straight to them; other strings can hold only integers, as from math.floor, in forms such as %%02x"

---@param word cudalua.Node
---@return cudalua.Value
function strings.chars(word) return { kind = "chars", word = word } end

--- A string's word, where it is sure to be used.
---@param b cudalua.Builder
---@param value cudalua.Value
---@return cudalua.Node
function strings.word(b, value)
  if value.problem then b:fail(NO_DATA, value.problem) end
  if value.is_flawed then b:insist(b:invert(value.is_flawed), string.format(NO_DATA, "a float")) end
  return value.word or data.string(b, value.text)
end

--- A value whose strings, if it has any, are data.
---@param b cudalua.Builder
---@param value cudalua.Value not an optional
---@return cudalua.Value
function strings.as_data(b, value)
  local function word_of(option)
    if option.kind == "string" then return data.string(b, option.text) end
    return option.word
  end
  local count = 0
  for _, option in ipairs(unions.options(value)) do
    count = count + (option.kind == "string" and 1 or 0)
  end
  if count == 0 then return value end
  if value.kind ~= "union" then return strings.chars(data.string(b, value.text)) end
  local chars = strings.chars(unions.choose(b, value, word_of))
  for _, option in ipairs(value.options) do
    if option.is_flawed then
      chars.is_flawed = unions.choose(b, value, function(own) return own.is_flawed or b:constant(false) end)
    end
  end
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

---@param b cudalua.Builder
---@param word cudalua.Node
---@param more cudalua.Node
---@return cudalua.Node
local function appended(b, word, more)
  return word.value == 0 and more or heap.make(b, "cudalua::strings::append(heap, @)", "int", -1, word, more)
end

--- Adds a number, or a stand-in, to a string that is being put together.
---@param b cudalua.Builder
---@param joined cudalua.Value
---@param piece table
local function add_number(b, joined, piece)
  local is_integer, integer = nil, nil
  if piece.node then
    is_integer, integer = numbers.integer_part(b, piece.node)
  end
  local flag, width, letter = string.match(piece.format or "%d", "^%%([0-]?)(%d*)([dioxX])$")
  local word
  if is_integer and integer and letter then
    local style = { string.byte(letter == "i" and "d" or letter), tonumber(width) or 0, string.byte(flag .. " ") }
    local call = "cudalua::strings::append_integer(heap, @)"
    word = heap.make(
      b,
      call,
      "int",
      -1,
      joined.word,
      integer,
      b:constant(style[1]),
      b:constant(style[2]),
      b:constant(style[3])
    )
  else
    is_integer = b:constant(false)
    joined.problem = joined.problem
      or piece.stand_in
      or piece.node.type == "int" and "the conversion " .. piece.format
      or "a float"
  end
  if not is_integer.value then
    local marked = appended(b, joined.word, data.string(b, "?"))
    word = word and b:select(is_integer, word, marked) or marked
    joined.is_flawed = b:either(joined.is_flawed or b:constant(false), b:invert(is_integer))
  end
  joined.word = word
end

--- The parts, with those after the first replaced by their own few pieces. In `s .. tostring(k)`, only `s` is then in
--- the heap, and can grow where it is.
---@param parts any[]
---@return any[]
local function opened(parts)
  local all = { parts[1] }
  for i = 2, #parts do
    local pieces = not parts[i].is_flawed and parts[i].pieces or {}
    for _, piece in ipairs(pieces) do
      if piece.node and piece.node.type ~= "int" then pieces = {} end
    end
    pieces = pieces[1] and #pieces <= MOST_OPENED and pieces or { parts[i] }
    table.move(pieces, 1, #pieces, #all + 1, all)
  end
  return all
end

--- Puts pieces and string values together.
---@param b cudalua.Builder
---@param parts any[]
---@return cudalua.Value
function strings.join(b, parts)
  local merged = {}
  for _, part in ipairs(opened(parts)) do
    local text, last = type(part) == "string" and part or part.text, merged[#merged]
    if text and type(last) == "string" then
      merged[#merged] = last .. text
    elseif text ~= "" then
      table.insert(merged, text or part)
    end
  end
  if #merged <= 1 and type(merged[1]) ~= "table" then return values.literal(b, merged[1] or "") end
  local joined = { kind = "chars", word = b:constant(0), pieces = {} }
  for _, part in ipairs(merged) do
    local own = part.kind and strings.pieces(part) or { part }
    table.move(own, 1, #own, #joined.pieces + 1, joined.pieces)
    if part.node or part.stand_in then
      add_number(b, joined, part)
    else
      joined.word, joined.problem =
        appended(b, joined.word, part.word or data.string(b, part)), joined.problem or part.problem
      joined.is_flawed = part.is_flawed and b:either(joined.is_flawed or part.is_flawed, part.is_flawed)
        or joined.is_flawed
    end
  end
  if #joined.pieces > MOST_PIECES and not joined.problem then joined.pieces = nil end
  return joined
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
function strings.pieces(value)
  return value.pieces or { value.text or { word = value.word, is_flawed = value.is_flawed } }
end

return strings
