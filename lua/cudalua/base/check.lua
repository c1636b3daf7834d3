--- Raises errors at the user's line, and checks the arguments of public functions.

local core = require "cudalua.core"

local check = {}

--- Raises an error that starts with the user's file and line.
---@param format string
---@param ... any
function check.fail(format, ...) core.raise(string.format(format, ...)) end

--- Is the error that is being raised a hook's? Only the calls since the last `xpcall` are looked at.
---@return boolean
local function is_from_hook()
  for level = 2, math.maxinteger do
    local frame = debug.getinfo(level, "nf")
    if not frame or frame.func == xpcall or frame.namewhat == "hook" then return frame and frame.func ~= xpcall end
  end
  return false
end

--- As pcall, but an error that a hook raises meanwhile goes on its way.
---@param fn function
---@param ... any
---@return boolean ok
---@return any ...
function check.attempt(fn, ...)
  local is_foreign = false
  local function handle(thrown)
    is_foreign = is_from_hook()
    return thrown
  end
  local results = table.pack(xpcall(fn, handle, ...))
  if is_foreign then error(results[2], 0) end
  return table.unpack(results, 1, results.n)
end

--- The name of a value's class ("array", "kernel", ...) if it is one of cudalua's objects, else its Lua type.
---@param value any
---@return string
function check.kind(value)
  local kind = type(value)
  local class = kind == "userdata" and getmetatable(value)
  return type(class) == "string" and string.match(class, "^cudalua%.(.*)") or kind
end

---@param position integer
---@param name string the function's
---@param expected string
---@param value any
function check.refuse(position, name, expected, value)
  check.fail("bad argument #%d to '%s' (%s expected, got %s)", position, name, expected, core.describe(value))
end

---@param position integer
---@param name string the function's
---@param kind string as `check.kind` gives it
---@param value any
function check.argument(position, name, kind, value)
  if check.kind(value) ~= kind then check.refuse(position, name, kind, value) end
end

--- For the object that a method is called on.
---@param name string the method's
---@param kind string
---@param value any
function check.receiver(name, kind, value)
  if check.kind(value) == kind then return end
  check.fail("%s expected, got %s\n  call a method with a colon, as in object:%s()", kind, core.describe(value), name)
end

--- "1 argument" or "2 arguments", for messages.
---@param count integer
---@param noun string
---@return string
function check.counted(count, noun) return string.format("%d %s%s", count, noun, count == 1 and "" or "s") end

---@param list any[]
---@param wanted any
---@return boolean
function check.contains(list, wanted)
  for _, item in ipairs(list) do
    if item == wanted then return true end
  end
  return false
end

--- With no __pairs.
---@param map table
---@return integer
function check.count_keys(map)
  local count = 0
  for _ in next, map do
    count = count + 1
  end
  return count
end

--- How many of a table's keys are numbers, strings, booleans and tables, as text.
---@param map table
---@return string
function check.census(map)
  local counts = { number = 0, string = 0, boolean = 0, table = 0 }
  for key in next, map do
    counts[type(key)] = (counts[type(key)] or 0) + 1
  end
  return table.concat({ counts.number, counts.string, counts.boolean, counts.table }, " ")
end

--- The value as an integer, if it is a number with an integer's value.
---@param value any
---@return integer?
function check.to_integer(value) return math.type(value) and math.tointeger(value) end

--- For text that C will read, and so would cut short at a zero byte.
---@param value any
---@return boolean
function check.is_text(value) return type(value) == "string" and not string.find(value, "\0", 1, true) end

---@generic K
---@param map table<K, any>
---@return K[]
function check.sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b)
    if math.type(a) and math.type(b) then return a < b end
    if type(a) == "string" and type(b) == "string" then return a < b end
    return type(a) .. tostring(a) < type(b) .. tostring(b)
  end)
  return keys
end

--- How many edits turn one word into the other, a swap of neighbours counting as one.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
  local above, row = {}, {}
  for j = 0, #b do
    row[j] = j
  end
  for i = 1, #a do
    local older = above
    above, row = row, { [0] = i }
    for j = 1, #b do
      row[j] =
        math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + (string.byte(a, i) == string.byte(b, j) and 0 or 1))
      if
        i > 1
        and j > 1
        and string.byte(a, i) == string.byte(b, j - 1)
        and string.byte(a, i - 1) == string.byte(b, j)
      then
        row[j] = math.min(row[j], older[j - 2] + 1)
      end
    end
  end
  return row[#b]
end

--- Does the word start as the other does, and leave some of its letters out, as "cmap" does of "colormap"?
---@param word string
---@param other string
---@return boolean
local function abbreviates(word, other)
  local at = 0
  for i = 1, #word do
    at = string.find(other, string.sub(word, i, i), at + 1, true) or -1
    if at < 0 or i == 1 and at > 1 then return false end
  end
  return true
end

--- The choice that is nearest to the word, if any is near.
---@param word any
---@param choices string[]
---@return string?
function check.nearest(word, choices)
  if type(word) ~= "string" or #word > 64 then return nil end
  local best, least = nil, #word // 3 + 1.5
  for _, choice in ipairs(choices) do
    local edits = distance(string.lower(word), string.lower(choice)) + 0.0
    if #word > 2 and #choice > 2 and (string.find(word, choice, 1, true) or string.find(choice, word, 1, true)) then
      edits = math.min(edits, 1.25)
    end
    if #word > 3 and abbreviates(word, choice) then edits = math.min(edits, 1.4) end
    if edits < least then
      best, least = choice, edits
    end
  end
  return best
end

--- "; did you mean 'x'?" if one of the choices is near the word, else "".
---@param word any
---@param choices string[]
---@return string
function check.suggestion(word, choices)
  local best = check.nearest(word, choices)
  return best and string.format("; did you mean '%s'?", best) or ""
end

--- Raises for a word that is not among the valid ones.
---@param what string such as "dtype"
---@param word any
---@param choices string[]
function check.unknown(what, word, choices)
  check.fail(
    "unknown %s %s%s\n  valid here: %s",
    what,
    core.describe(word),
    check.suggestion(word, choices),
    table.concat(choices, ", ")
  )
end

return check
