--- The contents of the tables that a kernel makes, at one point of the kernel.
---
--- Such a table's value is only a reference, so every name for it sees a change. Its fields are compile-time values in
--- the store, which each edge carries and which joins as variables do:
---
---     local p = { x = 1 }          p: {x = 1}
---     if c then bump(p) end        p: {x = merge(1, 2)}
---
--- Where different tables meet in one variable, they join as a new one with a copy of whichever came, which keeps
--- `v = v + w` in registers. The copy knows which tables it may be. A change through one name then outdates the other
--- copies, and reading one of those sends the tables to the heap; see infer/escapes.lua.

local check = require "cudalua.base.check"
local escapes = require "cudalua.compiler.infer.escapes"

--- A store is a list of changes, the latest first, so paths share all that came before they parted.
---@class cudalua.Store
---@field depth integer
---@field parent? cudalua.Store
---@field table? cudalua.Value
---@field contents? cudalua.Contents

---@class cudalua.Contents
---@field fields table<any, cudalua.Value>
---@field meta? cudalua.Value|false
---@field identity? cudalua.Identity|false
---@field is_sketch? boolean it says nothing of the fields that it lacks; see infer/lessons.lua
---@field outdated? cudalua.Loop[] set if they cannot be read: the loops in which another name changed them

--- A constructor, on one path of calls. It outlasts all passes.
---@class cudalua.Maker
---@field latest? cudalua.Birth
---@field class? cudalua.Class set if its tables are in the heap
---@field time? integer for a call of `cuda.local_array`: the builder's count at the latest
---@field repeats? boolean and whether that is in a loop
---@field carried? {block: cudalua.Block, owner: cudalua.Node}[] and its arrays at the starts of loops
---@field unrolled? cudalua.Loop[] those that were unrolled for its sake

--- What a table may be: one that a constructor has made, or any that it made in earlier turns of a loop.
---@class cudalua.Birth
---@field place cudalua.Maker
---@field time integer the builder's count
---@field tables cudalua.Value[] all that may be it

local store = { EMPTY = { depth = 0 } }

--- An order of references, so that the same kernel always gives the same code.
---@param first cudalua.Value
---@param second cudalua.Value
---@return boolean
function store.is_older(first, second) return first.id < second.id end

--- nil if the table has not been made on the way here.
---@param from cudalua.Store
---@param reference cudalua.Value
---@return cudalua.Contents?
function store.find(from, reference)
  local at = from
  while at.table ~= reference and at ~= reference.found_at and at.depth > reference.depth do
    at = at.parent --[[@as cudalua.Store]]
  end
  -- The answer is kept, so that the next search stops here.
  if at ~= reference.found_at then reference.found = at.table == reference and at.contents or nil end
  reference.found_at = from
  return reference.found
end

--- Sets a table's contents, and does nothing to others.
---@param b cudalua.Builder
---@param reference cudalua.Value
---@param contents cudalua.Contents
function store.put(b, reference, contents)
  -- No search need go below this. A join may put a table lower than where it was made.
  reference.depth = math.min(reference.depth, b.store.depth)
  b.store = { depth = b.store.depth + 1, parent = b.store, table = reference, contents = contents }
end

--- A reference whose contents are yet to be put.
---@param b cudalua.Builder
---@param births table<cudalua.Birth, true> what it may be
---@return cudalua.Value
function store.reference(b, births)
  b:spend()
  local reference = { kind = "record", births = births, depth = b.store.depth, id = b.count }
  for birth in pairs(births) do
    table.insert(birth.tables, reference)
  end
  return reference
end

--- The constructor that the current step is.
---@param b cudalua.Builder
---@param key? any tells apart several in one call, in place of the step
---@return cudalua.Maker
function store.maker(b, key)
  local frame = b.frames[#b.frames] --[[@as cudalua.Activation?]]
  local memory = frame and frame.memory or b.memory
  local step = key or frame and frame.step or memory
  memory.places[step] = memory.places[step] or {}
  return memory.places[step]
end

---@param b cudalua.Builder
---@param place cudalua.Maker
---@param contents cudalua.Contents
---@return cudalua.Value
function store.new(b, place, contents)
  place.latest = { place = place, time = b.count, tables = {} }
  local reference = store.reference(b, { [place.latest] = true })
  store.put(b, reference, contents)
  return reference
end

--- A record that cannot change holds its contents itself.
---@param b cudalua.Builder
---@param record cudalua.Value
---@return cudalua.Contents
function store.read(b, record)
  if record.fields then
    return record --[[@as cudalua.Contents]]
  end
  local contents = store.find(b.store, record) --[[@as cudalua.Contents]]
  if contents.outdated then escapes.give_up(b, record, contents.outdated) end
  return contents
end

--- A record's fields in order, and its metatable. Nothing if it is outdated.
---@param b cudalua.Builder
---@param record cudalua.Value
---@return cudalua.Value[]
function store.parts(b, record)
  local contents, parts = record.fields and record or store.find(b.store, record) or { fields = {} }, {}
  for i, key in ipairs(check.sorted_keys(contents.fields)) do
    parts[i] = contents.fields[key]
  end
  parts[#parts + 1] = contents.meta or nil
  return parts
end

--- Changes a table, which outdates the others that it may be.
---@param b cudalua.Builder
---@param reference cudalua.Value
---@param contents cudalua.Contents
function store.write(b, reference, contents)
  local others = {}
  for birth in pairs(reference.births) do
    table.move(birth.tables, 1, #birth.tables, #others + 1, others)
  end
  table.sort(others, store.is_older)
  for _, other in ipairs(others) do
    local held = other ~= reference and store.find(b.store, other)
    if held and not held.outdated then store.put(b, other, { fields = {}, outdated = escapes.loops(b) }) end
  end
  store.put(b, reference, contents)
end

--- The last store that all come from, and the tables that any has made or changed since, oldest first.
---@param stores cudalua.Store[]
---@return cudalua.Store
---@return cudalua.Value[]
function store.since_parting(stores)
  local common, changed, is_listed = stores[1], {}, {}
  ---@param at cudalua.Store
  ---@return cudalua.Store
  local function step_back(at)
    if not is_listed[at.table] then table.insert(changed, at.table) end
    is_listed[at.table] = true
    return at.parent
  end
  for _, other in ipairs(stores) do
    while other ~= common do
      if other.depth >= common.depth then
        other = step_back(other)
      else
        common = step_back(common)
      end
    end
  end
  table.sort(changed, store.is_older)
  return common, changed
end

return store
