--- The operations on a thread's heap (kernels/heap.cuh), and the scopes that give its bytes back.
---
--- A turn of a loop, or a call, in which anything is made is a scope. It sets a mark at its start. At its end, it names
--- the addresses that live on, and all above the mark is given back if none of them is there.

local escapes = require "cudalua.compiler.infer.escapes"
local ir = require "cudalua.compiler.ir"
local store = require "cudalua.compiler.infer.store"
local unions = require "cudalua.compiler.infer.unions"

local heap = {
  --- The first address of what the host has packed.
  PACKED = -(1 << 31),
}

local HIGHEST = (1 << 31) - 1

--- The IR's type for one of those in `classes.scalars`.
---@param type any
---@return cudalua.Type
function heap.ir_type(type)
  return type == "short" and "int" or (type == "bool" or ir.rank[type]) and type or "pointer"
end

--- A node for a scalar of one of the types in `classes.scalars`. An address leaves room for the offsets added to it.
---@param b cudalua.Builder
---@param op string
---@param type any
---@param node table
---@return cudalua.Node
function heap.scalar(b, op, type, node)
  if type == "short" then
    node.low, node.high = -HIGHEST, ir.SMALL
  elseif type and heap.ir_type(type) == "pointer" then
    node.dtype = type
  end
  return b:add(op, type and heap.ir_type(type), node)
end

--- A call that only reads, and is dropped if its result is not used.
---@param b cudalua.Builder
---@param call string C++, with @ for the operands and $ for the type
---@param type any
---@param ... cudalua.Node
---@return cudalua.Node
function heap.consult(b, call, type, ...) return heap.scalar(b, "consult", type, { detail = call, ... }) end

--- A call that writes.
---@param b cudalua.Builder
---@param call string
---@param type any
---@param ... cudalua.Node
---@return cudalua.Node
function heap.alter(b, call, type, ...)
  return heap.scalar(b, "alter", type, { detail = call, allocates = true, ... })
end

---@param b cudalua.Builder
---@param at cudalua.Node
---@param offset integer
---@return cudalua.Node
local function displaced(b, at, offset) return offset == 0 and at or b:compute("add", "int", at, b:constant(offset)) end

---@param b cudalua.Builder
---@param type any
---@param space string as kernels/heap.cuh names it
---@param at cudalua.Node
---@param offset integer
---@return cudalua.Node
function heap.load(b, type, space, at, offset)
  local call = string.format("heap.fetch<$, cudalua::%s>(@)", space)
  return heap.consult(b, call, type, displaced(b, at, offset))
end

---@param b cudalua.Builder
---@param at cudalua.Node
---@param offset integer
---@param value cudalua.Node
function heap.store(b, at, offset, value) heap.alter(b, "heap.store(@)", nil, displaced(b, at, offset), value) end

--- The text of the fault for a full heap.
---@param b cudalua.Builder
---@param advice? string
---@return string
function heap.shortage(b, advice)
  local text = "the thread's heap of %d bytes is full\n  raise the option 'heap', or %s"
  return string.format(text, b.options.heap or ir.HEAP_BYTES, advice or "keep fewer tables and strings")
end

--- Has every call and loop around this step be a scope.
---@param b cudalua.Builder
function heap.expect_garbage(b)
  local function note(memory, key)
    if not memory.scopes[key] then b:learn() end
    memory.scopes[key] = true
  end
  for i = #b.frames, 1, -1 do
    local frame = b.frames[i] --[[@as cudalua.Activation]]
    if frame.own_memory then note(frame.own_memory, "call") end
    if frame.routine then break end
  end
  for _, loop in ipairs(escapes.loops(b)) do
    note(loop.memory, loop.block)
  end
end

--- A call that takes from the heap, and gives at most `failure` if it is full. It is dropped if its result is not used.
---@param b cudalua.Builder
---@param call string
---@param type "int"|"short"
---@param failure integer
---@param ... cudalua.Node
---@return cudalua.Node
function heap.make(b, call, type, failure, ...)
  heap.expect_garbage(b)
  local made = heap.scalar(b, "consult", type, { detail = call, allocates = true, ... })
  local has_room = b:compute("lt", "bool", b:constant(failure), made)
  return heap.scalar(b, "checked", type, b:with_fault({ has_room, made, made }, heap.shortage(b)))
end

--- The address of new words.
---@param b cudalua.Builder
---@param count integer
---@return cudalua.Node
function heap.allocate(b, count) return heap.make(b, "heap.allocate(@)", "short", 0, b:constant(count)) end

--- Starts a scope.
---@param b cudalua.Builder
---@return cudalua.Node
function heap.mark(b) return heap.scalar(b, "tidy", "short", { detail = "heap.mark()" }) end

--- Adds the marks of the scopes that this step is in to a call's operands.
---@param b cudalua.Builder
---@param node cudalua.Node
function heap.add_marks(b, node)
  for i = #b.frames, 1, -1 do
    local frame = b.frames[i] --[[@as cudalua.Activation]]
    node[#node + 1] = frame.mark
    if frame.routine then break end
  end
  for _, loop in ipairs(escapes.loops(b)) do
    node[#node + 1] = loop.mark
  end
end

--- Lists the addresses that a value leads to without going through the heap, if they were computed since a time.
---@param b cudalua.Builder
---@param value cudalua.Value
---@param found {since: integer, seen: table, [integer]: cudalua.Node}
---@param is_there? fun(): cudalua.Node the condition for the value to be the one that is meant
local function find_addresses(b, value, found, is_there)
  local function visit(part, test)
    local function are_both_there() return is_there and b:both(is_there(), test()) or test() end
    find_addresses(b, part, found, test and are_both_there or is_there)
  end
  local address = value.kind == "heaped" and value.at or value.kind == "chars" and value.word or value.owner
  if address and address.kind == "scalar" and address.op ~= "constant" and address.id > found.since then
    if value.kind == "chars" then address = heap.consult(b, "cudalua::strings::last_word(@)", "short", address) end
    table.insert(found, is_there and b:select(is_there(), address, b:constant(0)) or address)
  elseif value.kind == "optional" then
    visit(value.inner, function() return value.present end)
  elseif value.kind == "union" then
    for i, option in ipairs(value.options) do
      visit(option, function() return unions.is(b, value, i) end)
    end
  elseif value.kind == "function" then
    for _, upvalue in ipairs(value.upvalues or {}) do
      visit(upvalue)
    end
  elseif value.kind == "record" and not found.seen[value] then
    found.seen[value] = true
    for _, part in ipairs(store.parts(b, value)) do
      find_addresses(b, part, found)
    end
  end
end

--- For when a value has been stored in an object.
---@param b cudalua.Builder
---@param holder cudalua.Node
---@param value cudalua.Value
function heap.keep(b, holder, value)
  local found = { since = 0, seen = {} }
  find_addresses(b, value, found)
  for _, address in ipairs(found) do
    heap.add_marks(b, b:add("tidy", nil, { holder, address, detail = "heap.keep(@)" }))
  end
end

--- Ends a scope.
---@param b cudalua.Builder
---@param mark cudalua.Node
---@param living cudalua.Value[] what goes on from it, beside the tables that were there before
---@param before cudalua.Store as it was at its start
function heap.release(b, mark, living, before)
  local found = { since = mark.id, seen = {} }
  for _, value in ipairs(living) do
    find_addresses(b, value, found)
  end
  for _, record in ipairs(select(2, store.since_parting { before, b.store })) do
    if store.find(before, record) then find_addresses(b, record, found) end
  end
  b:add("tidy", nil, { mark, detail = "heap.release(@)", table.unpack(found) })
end

return heap
