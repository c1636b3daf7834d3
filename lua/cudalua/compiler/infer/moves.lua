--- Moving struct elements. A reference names a place, but assigning from one whose place the thread has since
--- overwritten from another element stores the value that it had before.
---
---     a[1], a[2] = a[2], a[1]          t1 = watch(a + 1); t2 = watch(a + 0)
---                                      fetch(a + 0, t2); overwrite(a + 1); copy       -- this saves a[2] for t1
---                                      fetch(a + 1, t1); overwrite(a + 0); copy
---
--- kernels/moves.cuh keeps the books, in one tracker for each dtype. A reference holds only its ticket, in `extra`, so
--- it can be joined or stored anywhere. No dtype has a tracker until a reference to it is found that may be held across
--- a move and then assigned from. The compile then starts again.

local accesses = require "cudalua.compiler.infer.accesses"
local dtypes = require "cudalua.base.dtypes"
local ir = require "cudalua.compiler.ir"

local facts = dtypes.facts

--- As in kernels/moves.cuh.
local USED, FORGOTTEN, NOT_KEPT = 2, 3, 4
local MOST_ENTRIES, LOG_BYTES, MOST_BYTES = 64, 4 << 10, 64 << 10

--- What acts, and yet cannot move an element.
local HARMLESS = { check = true, store = true, atomic = true, print = true, alter = true }

--- The compile-time side of one `cudalua::moves`.
---@class cudalua.Tracker
---@field name string its C++ variable
---@field dtype cudalua.DType
---@field watches cudalua.Block[] where each of its watches is set
---@field stores cudalua.Block[] where each of the moves that it is told of is made
---@field watch_of table<cudalua.Node, integer> the watch that gave a ticket
---@field has_log boolean some reference that is assigned from may have lost its watch

local moves = {}

--- The flag, in what is known of the function, that it holds references to the dtype across moves.
---@param dtype cudalua.DType
---@return string
local function flag_of(dtype) return "moves " .. facts[dtype].key end

---@param b cudalua.Builder
---@param dtype cudalua.DType
---@return cudalua.Tracker?
local function tracker_of(b, dtype)
  if not b.captures.knowledge.pinned[flag_of(dtype)] then return nil end
  b.trackers = b.trackers or {}
  for _, tracker in ipairs(b.trackers) do
    if tracker.dtype == dtype then return tracker end
  end
  local name = "moves" .. #b.trackers + 1
  table.insert(b.trackers, { name = name, dtype = dtype, watches = {}, stores = {}, watch_of = {}, has_log = false })
  return b.trackers[#b.trackers]
end

--- A number, from 0, that no other site in the code has. Those of a loop's dropped passes are given out again; a
--- routine's body is never dropped.
---@param b cudalua.Builder
---@param sites cudalua.Block[]
---@return integer
local function new_site(b, sites)
  local number = 1
  while sites[number] and b.blocks[sites[number].position] == sites[number] do
    number = number + 1
  end
  sites[number] = b.routine and b.blocks[1] or b.block
  return number - 1
end

---@param b cudalua.Builder
---@param place cudalua.Value
---@return cudalua.Node
function moves.address(b, place)
  return b:add("member", "pointer", { place.pointer, place.offset, b:constant(0), dtype = place.dtype })
end

--- The `extra` of a new reference to the place.
---@param b cudalua.Builder
---@param place cudalua.Value
---@return cudalua.Node[]?
function moves.watch(b, place)
  local tracker = tracker_of(b, place.dtype)
  if not tracker then return nil end
  local watch = new_site(b, tracker.watches)
  local method = string.format("%s.watch<%d>", tracker.name, watch)
  local ticket = b:add("effect", "int", { moves.address(b, place), detail = method })
  -- In a recursion, an inner call may have set the same watch again.
  tracker.watch_of[ticket] = not b.routine and watch or nil
  return { ticket }
end

--- The `extra` of a reference that the host has made. It is older than any move, and can be made in no block.
---@param b cudalua.Builder
---@param dtype cudalua.DType
---@return cudalua.Node[]?
function moves.from_host(b, dtype) return tracker_of(b, dtype) and { b:constant(0) } end

--- Notes that a field is read or written through a reference.
---@param b cudalua.Builder
---@param place cudalua.Value
function moves.use(b, place)
  if not place.extra then return end
  local tracker = tracker_of(b, place.dtype) --[[@as cudalua.Tracker]]
  local ticket = place.extra[1]
  local method = string.format("%s.use<%d>", tracker.name, tracker.watch_of[ticket] or -1)
  b:add("effect", nil, { moves.address(b, place), ticket, detail = method })
end

--- Is it plain that nothing has been moved since the reference was made? It was made after its address was computed, so
--- this looks back as far as that, along code that has one way in.
---@param b cudalua.Builder
---@param reference cudalua.Value
---@return boolean
function moves.is_fresh(b, reference)
  local block = b.block
  while block do
    for i = #block.code, 1, -1 do
      local node = block.code[i]
      if node == reference.offset and node.op == "advance" then return true end
      if node == reference.pointer and node.op == "member" then return true end
      if ir.ops[node.op] == "acts" and not HARMLESS[node.op] then return false end
    end
    if block == b.blocks[1] then return true end
    block = block.branch
  end
  return false
end

---@param b cudalua.Builder
---@param outcome cudalua.Node what `fetch` gave
---@param dtype cudalua.DType
---@param name any the reference's
local function check_outcome(b, outcome, dtype, name)
  local mention = name and "'" .. b.escape(name) .. "'" or "this reference"
  local function refuse(code, problem)
    local text = "cannot assign from %s: %s\n  to keep an element's value, copy it with %s(a[i])"
    local is_refused = b:compute("eq", "bool", outcome, b:constant(code))
    b:insist(b:invert(is_refused), string.format(text, mention, problem, dtype))
  end
  refuse(USED, "its element was overwritten, and a field was then used through it")
  refuse(FORGOTTEN, "too many elements have been moved since it was made to tell what its own held")
  refuse(NOT_KEPT, "its element was overwritten, and is too large for a thread to have kept")
end

--- What an assignment from a reference copies.
---@class cudalua.Moved
---@field value cudalua.Node a pointer to the value
---@field place cudalua.Node a pointer to the reference's place
---@field outcome cudalua.Node 0 if the value is what that place holds

---@param b cudalua.Builder
---@param reference cudalua.Value
---@param name any
---@return cudalua.Moved
function moves.fetch(b, reference, name)
  local dtype, place = reference.dtype, moves.address(b, reference)
  if moves.is_fresh(b, reference) then return { value = place, place = place, outcome = b:constant(0) } end
  local tracker = tracker_of(b, dtype)
  if not tracker then
    b.captures.knowledge.pinned[flag_of(dtype)] = true
    error(b.captures.RETRY, 0)
  end
  local ticket = reference.extra[1]
  local watch = tracker.watch_of[ticket]
  tracker.has_log = tracker.has_log or not watch
  local method = string.format("%s.fetch<%d, %s>", tracker.name, watch or new_site(b, tracker.watches), watch ~= nil)
  local outcome = accesses.mark(b, b:add("effect", "int", { place, ticket, detail = method }), "copy from", reference)
  check_outcome(b, outcome, dtype, name)
  local value = b:add("effect", "pointer", { place, detail = tracker.name .. ".fetched", dtype = dtype })
  return { value = value, place = place, outcome = outcome }
end

--- The struct dtypes within one, itself first.
---@param dtype cudalua.DType
---@param found table its list, and each as a key
---@return cudalua.DType[]
local function structs_within(dtype, found)
  if not facts[dtype].fields or found[dtype] then return found end
  found[#found + 1], found[dtype] = dtype, true
  for _, field in ipairs(facts[dtype].fields) do
    structs_within(field.dtype, found)
  end
  return found
end

--- Comes just before a place is overwritten from another element. The structs nested in it are overwritten too.
---@param b cudalua.Builder
---@param to cudalua.Node a pointer
---@param moved cudalua.Moved
function moves.overwrite(b, to, moved)
  for _, dtype in ipairs(structs_within(to.dtype, {})) do
    local tracker = tracker_of(b, dtype)
    if tracker then
      local method = string.format("%s.overwrite<%d>", tracker.name, new_site(b, tracker.stores))
      b:add("effect", nil, { to, moved.outcome, moved.place, detail = method })
    end
  end
end

--- The C++ that declares a body's trackers.
---@param trackers? cudalua.Tracker[]
---@return string
function moves.declarations(trackers)
  local lines = {}
  for i, tracker in ipairs(trackers or {}) do
    local size, watches = tracker.dtype.size, math.max(#tracker.watches, 1)
    local entries = tracker.has_log and math.max(math.min(LOG_BYTES // size, MOST_ENTRIES), 2) or 0
    lines[i] = string.format(
      "  cudalua::moves<%s, %d, %d, %d, %s> %s;\n",
      facts[tracker.dtype].c_element,
      watches,
      math.max(#tracker.stores, 1),
      entries,
      (watches + entries + 1) * size <= MOST_BYTES,
      tracker.name
    )
  end
  return table.concat(lines)
end

return moves
