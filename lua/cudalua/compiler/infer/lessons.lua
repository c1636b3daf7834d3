--- What a loop has learnt about its variables, kept for when an enclosing loop has it compiled again. Without that,
--- each loop would need several passes in every pass over the loop around it, which multiplies at each level.
---
--- The next pass makes all nodes and tables anew, so a lesson is only a sample to join with: it widens types and asks
--- for merges, and none of it reaches the code.
---
--- Types only widen from one pass over an outer loop to the next, unless the code asks for them. They may also narrow
--- when the whole kernel is compiled again. A lesson that is too wide gives slower code, so in those cases only a loop
--- that is costly to settle uses one.

local store = require "cudalua.compiler.infer.store"

--- What a loop does to the tables from one constructor before it.
---@class cudalua.Changes
---@field keys table<any, true> the fields that it changes, in the table or in a copy that may be it
---@field fields table<any, cudalua.Value> samples of those of the table itself

---@class cudalua.Lesson
---@field values table<integer, cudalua.Value> by register
---@field tables? {values: table<integer, cudalua.Value>} a second sample, for unions that may be a table of the store
---@field changes table<cudalua.Maker, cudalua.Changes>
---@field pass integer the builder's
---@field is_lasting boolean the loop is costly, and joining with the samples changes no value

local lessons = {}

--- A loop is costly if its dropped passes have made more nodes than this.
local COSTLY = 2000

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

--- A sketch cannot be in a union, so one that may be a table gives two samples: its plain options, and the table.
---@param loop cudalua.LoopStart
---@param union cudalua.Value
---@return cudalua.Value?
---@return cudalua.Value?
local function samples_of_union(loop, union)
  local plain, sketch = { kind = "union", tag = union.tag, tags = {}, options = {} }, nil
  for i, option in ipairs(union.options) do
    if is_plain(option) then
      table.insert(plain.options, option)
      table.insert(plain.tags, union.tags[i])
    else
      sketch = sample_of(loop, option, 1) or sketch
    end
  end
  return plain.options[2] and plain or plain.options[1], sketch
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

--- Would an integer that is joined with one of these stop being one?
---@param samples table<any, cudalua.Value>
---@return boolean
local function would_round(samples)
  for _, sample in pairs(samples) do
    local inner = sample.inner or sample
    if inner.type == "f32" or inner.kind == "complex" then return true end
    if would_round(inner.options or inner.sketch and inner.sketch.fields or {}) then return true end
  end
  return false
end

---@param b cudalua.Builder
---@param loop cudalua.LoopStart one that the current pass has reached
---@return cudalua.Lesson
function lessons.of(b, loop)
  local kept, sketches, changes = {}, {}, changes_of(loop)
  for register, value in pairs(loop.values) do
    if loop.written[register] and value.kind == "union" and not is_plain(value) then
      kept[register], sketches[register] = samples_of_union(loop, value)
    elseif loop.written[register] then
      kept[register] = sample_of(loop, value, 1)
    end
  end
  local is_costly = b.count - loop.time > COSTLY or loop.lesson ~= nil and loop.lesson.is_lasting
  local is_lasting = is_costly and not would_round(kept) and not would_round(sketches)
  for _, each in pairs(changes) do
    is_lasting = is_lasting and not would_round(each.fields)
  end
  local tables = next(sketches) and { values = sketches } or nil
  return { values = kept, tables = tables, changes = changes, pass = b.pass, is_lasting = is_lasting }
end

---@param b cudalua.Builder
---@param lesson cudalua.Lesson
---@return boolean
function lessons.applies(b, lesson) return lesson.is_lasting or lesson.pass == b.pass and not b.asks_number_types end

--- Adds the plain values that came back to a loop's start in its first pass, when it had only those that entered.
---@param lesson cudalua.Lesson
---@param loop cudalua.LoopStart
---@param given table<integer, cudalua.Value>
function lessons.amend(lesson, loop, given)
  for register, value in pairs(given) do
    if loop.written[register] and is_plain(value.inner or value) then lesson.values[register] = value end
  end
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
