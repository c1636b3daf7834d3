--- What a loop has learnt about its variables, kept for when an enclosing loop has it compiled again. Without that,
--- each loop would need several passes in every pass over the loop around it, which multiplies at each level.
---
--- The next pass makes all nodes and tables anew, so a lesson is only a sample to join with: it widens types and asks
--- for merges, and none of it reaches the code.

local store = require "cudalua.compiler.infer.store"

--- What a loop does to the tables from one constructor before it.
---@class cudalua.Changes
---@field keys table<any, true> the fields that it changes, in the table or in a copy that may be it
---@field fields table<any, cudalua.Value> samples of those of the table itself

---@class cudalua.Lesson
---@field values table<integer, cudalua.Value> by register
---@field changes table<cudalua.Maker, cudalua.Changes>
---@field pass integer the builder's; it means nothing in another

local lessons = {}

local PLAIN = { scalar = true, complex = true, string = true, chars = true, heaped = true }

--- Does it lead to no table in the store?
---@param value cudalua.Value
---@return boolean
local function is_plain(value)
  for _, option in ipairs(value.kind == "union" and value.options or { value }) do
    if not PLAIN[option.kind] then return false end
  end
  return true
end

--- A plain value as it is; for a table that the loop replaces, a sketch with only such fields; else nothing.
---@param loop cudalua.LoopStart
---@param value cudalua.Value
---@param depth integer
---@return cudalua.Value?
local function sample_of(loop, value, depth)
  local inner = value.inner or value
  if is_plain(inner) then return value end
  local contents = not value.inner and value.start == loop.block and depth < 4 and store.find(loop.store, inner)
  if not contents or contents.outdated or inner.is_frozen then return nil end
  local sketch =
    { kind = "record", births = {}, sketch = { fields = {}, identity = contents.identity, is_sketch = true } }
  for birth in pairs(inner.births) do
    if birth.time == loop.time then sketch.births[{ place = birth.place, time = math.maxinteger }] = true end
  end
  for key, field in pairs(contents.fields) do
    sketch.sketch.fields[key] = sample_of(loop, field, depth + 1)
  end
  return sketch
end

---@param loop cudalua.LoopStart
---@return table<cudalua.Maker, cudalua.Changes>
local function changes_of(loop)
  local changes = {}
  local _, changed = store.since_parting { loop.base, loop.store }
  for _, reference in ipairs(changed) do
    local before, after = store.find(loop.base, reference), store.find(loop.store, reference)
    for key, field in pairs(before and after and after.fields or {}) do
      if before and is_plain(field) and field.kind ~= "string" and field ~= before.fields[key] then
        for birth in pairs(reference.births) do
          local known = changes[birth.place] or { keys = {}, fields = {} }
          changes[birth.place], known.keys[key] = known, true
          if birth.place.latest.tables[1] == reference then known.fields[key] = field end
        end
      end
    end
  end
  return changes
end

---@param loop cudalua.LoopStart one that the current pass has reached
---@param pass integer the builder's
---@return cudalua.Lesson
function lessons.of(loop, pass)
  local kept = {}
  for register, value in pairs(loop.values) do
    if loop.written[register] then kept[register] = sample_of(loop, value, 1) end
  end
  return { values = kept, changes = changes_of(loop), pass = pass }
end

--- The tables that now stand where those did that the loop changed, oldest first, and what it will do to each.
---@param lesson cudalua.Lesson
---@return cudalua.Value[]
---@return table<cudalua.Value, cudalua.Changes>
function lessons.changing(lesson)
  local references, expected = {}, {}
  for place, changes in pairs(lesson.changes) do
    for i, reference in ipairs(place.latest.tables) do
      if not expected[reference] then table.insert(references, reference) end
      expected[reference] = expected[reference] or { keys = {}, fields = i == 1 and changes.fields or {} }
      for key in pairs(changes.keys) do
        expected[reference].keys[key] = true
      end
    end
  end
  table.sort(references, store.is_older)
  return references, expected
end

return lessons
