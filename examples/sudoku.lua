-- Solves one sudoku in each thread, with a class, growing lists, strings and recursion.
-- Usage: scripts/run examples/sudoku.lua [count]

local cuda = require "cudalua"

local Board = {}
Board.__index = Board

-- A puzzle is 81 characters, row by row, with "." for a blank.
function Board.new(puzzle)
  local board = setmetatable({ cells = {}, blanks = {}, used = {} }, Board)
  for group = 1, 27 do
    board.used[group] = 0
  end
  for cell = 1, #puzzle do
    board.cells[cell] = 0
    if puzzle:sub(cell, cell) == "." then
      table.insert(board.blanks, cell)
    else
      board:toggle(cell, puzzle:byte(cell) - string.byte "0")
    end
  end
  return board
end

-- The row, the column and the box of a cell, numbered together from 1 to 27.
local function groups_of(cell)
  local row, column = (cell - 1) // 9, (cell - 1) % 9
  return 1 + row, 10 + column, 19 + row // 3 * 3 + column // 3
end

-- Writes a digit in a blank, or takes it out again. Each group has a bit for each digit that it holds.
function Board:toggle(cell, digit)
  self.cells[cell] = self.cells[cell] ~ digit
  for _, group in ipairs { groups_of(cell) } do
    self.used[group] = self.used[group] ~ (1 << digit)
  end
end

function Board:candidates(cell)
  local row, column, box = groups_of(cell)
  local taken, digits = self.used[row] | self.used[column] | self.used[box], {}
  for digit = 1, 9 do
    if taken & (1 << digit) == 0 then digits[#digits + 1] = digit end
  end
  return digits
end

-- The place in `blanks` of the cell with the fewest candidates.
function Board:tightest()
  local best, fewest = 1, 10
  for place, cell in ipairs(self.blanks) do
    local count = #self:candidates(cell)
    if count < fewest then
      best, fewest = place, count
    end
  end
  return best
end

function Board:solve()
  if #self.blanks == 0 then return true end
  local cell = table.remove(self.blanks, self:tightest())
  for _, digit in ipairs(self:candidates(cell)) do
    self:toggle(cell, digit)
    if self:solve() then return true end
    self:toggle(cell, digit)
  end
  table.insert(self.blanks, cell)
  return false
end

-- A solved grid with its digits renamed, and about half of them blanked.
local function make_puzzle()
  local digits, characters = {}, {}
  for digit = 1, 9 do
    table.insert(digits, math.random(digit), digit)
  end
  for cell = 0, 80 do
    local row, column = cell // 9, cell % 9
    characters[cell + 1] = math.random() < 0.55 and "." or digits[(3 * row + row // 3 + column) % 9 + 1]
  end
  return table.concat(characters)
end

local function check(puzzle, answer)
  assert(table.concat(answer):find("^" .. puzzle .. "$"), "an answer does not keep its clues")
  local seen = {}
  for cell, digit in ipairs(answer) do
    for _, group in ipairs { groups_of(cell) } do
      assert(digit >= 1 and digit <= 9 and not seen[10 * group + digit], "an answer breaks the rules")
      seen[10 * group + digit] = true
    end
  end
end

math.randomseed(1)
local puzzles = {}
for i = 1, tonumber(arg[1] or 1000) do
  puzzles[i] = make_puzzle()
end

local answers = cuda.zeros({ #puzzles, 81 }, "uint8")
cuda.parallel_for(#puzzles, function(i)
  local board = Board.new(puzzles[i])
  assert(board:solve(), "a puzzle has no solution")
  for cell, digit in ipairs(board.cells) do
    answers[i][cell] = digit
  end
end, { heap = 64 * 1024 })

local solved = answers:to_table()
for i, answer in ipairs(solved) do
  check(puzzles[i], answer)
end
for first = 1, 81, 9 do
  print(puzzles[1]:sub(first, first + 8) .. "   " .. table.concat(solved[1], "", first, first + 8))
end
print(("solved %d puzzles on %s"):format(#puzzles, cuda.device().name))
