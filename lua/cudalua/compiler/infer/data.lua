--- What the host packs for a kernel to read at run time: constant strings, and captured tables that are too large to
--- compile in or that take a key of any type. Each that the code names gets a fixed address here. What those tables
--- lead to follows them; see back/pack.lua.

local classes = require "cudalua.compiler.infer.classes"
local heap = require "cudalua.compiler.infer.heap"

--- One of `text`, `host` and `size`, which is for words of zero.
---@class cudalua.Item
---@field text? string
---@field host? cudalua.Value
---@field class? cudalua.Class
---@field size? integer
---@field address integer

--- The words for all threads, or those that each thread copies to its heap.
---@class cudalua.Segment
---@field [integer] cudalua.Item
---@field next integer address

---@class cudalua.Data
---@field classes table<cudalua.Value, cudalua.Class> of the captured tables that have ever been packed
---@field constants table<any, cudalua.Value> see back/pack.lua
---@field has_copies? boolean an earlier pass put something in `own`
---@field packed cudalua.Segment
---@field own cudalua.Segment
---@field items table<any, cudalua.Item> by text or table

local data = {
  --- After one word that says where the own segment is, come the 256 strings of one byte.
  CHARACTERS = heap.PACKED + 8,
  --- And from this word on, one for each captured string that is data.
  STRINGS = 1 + 256 // 8,
}

--- Forgets the addresses, since the layouts may have changed.
---@param b cudalua.Builder
function data.start_pass(b)
  b.data = b.data or { classes = {}, constants = {} }
  b.data.packed, b.data.own, b.data.items =
    { next = heap.PACKED + data.STRINGS + #b.captures.strings }, { next = 1 }, {}
  if b.data.has_copies then
    b:insist(heap.alter(b, "heap.adopt()", "bool"), heap.shortage(b, "change less of what is captured"))
  end
end

---@param b cudalua.Builder
---@param is_own boolean|nil
---@param item table
---@param size integer
---@return cudalua.Item
local function reserve(b, is_own, item, size)
  local segment = is_own and b.data.own or b.data.packed
  item.address, segment.next = segment.next, segment.next + size
  table.insert(segment, item)
  if is_own then data.expect_copies(b) end
  return item
end

--- Has each thread start by copying the own segment.
---@param b cudalua.Builder
function data.expect_copies(b)
  if not b.data.has_copies then b:learn() end
  b.data.has_copies = true
end

--- The word of a string whose bytes start at a packed word; see kernels/strings.cuh.
---@param address integer
---@param length integer
---@return integer
function data.string_word(address, length)
  return length << 32 | (heap.PACKED + (address - heap.PACKED) * 8) & 0xffffffff
end

--- A constant string as data.
---@param b cudalua.Builder
---@param text string
---@return cudalua.Node
function data.string(b, text)
  local items = b.data.items
  items[text] = items[text] or reserve(b, false, { text = text }, (#text + 7) // 8)
  return b:constant(data.string_word(items[text].address, #text))
end

--- The address of words in each thread's heap that start as zeros, and are never given back.
---@param b cudalua.Builder
---@param size integer
---@return cudalua.Node
function data.words(b, size) return b:constant(reserve(b, true, { size = size }, size).address) end

--- The class that a captured table has when it is packed.
---@param b cudalua.Builder
---@param host cudalua.Value
---@return cudalua.Class
function data.class_of(b, host)
  if not b.data.classes[host] then
    b.data.classes[host] = classes.new()
    classes.mark(b, b.data.classes[host], "has_packed")
  end
  return classes.root(b.data.classes[host])
end

--- Does each thread have a copy of it? The code must then use nothing else.
---@param b cudalua.Builder
---@param host cudalua.Value
---@return boolean
function data.is_copied(b, host) return b.data.classes[host] and data.class_of(b, host).is_written or false end

--- Has the code read some captured tables only as they are packed, from the next pass on.
---@param b cudalua.Builder
---@param hosts cudalua.Value[]
function data.insist_on_packing(b, hosts)
  for _, host in ipairs(hosts) do
    if not host.is_packed then b:learn() end
    host.is_packed = true
  end
end

--- A captured table, or a choice of them, as it is packed.
---@param b cudalua.Builder
---@param captured cudalua.Value
---@return cudalua.Value
function data.table(b, captured)
  local hosts, items, addresses = captured.options or { captured }, b.data.items, {}
  for _, host in ipairs(hosts) do
    classes.merge(b, data.class_of(b, hosts[1]), data.class_of(b, host))
  end
  local class = data.class_of(b, hosts[1])
  local size = classes.plan(class).size
  for i, host in ipairs(hosts) do
    items[host] = items[host] or reserve(b, class.is_written, { host = host, class = class }, size)
    addresses[i] = b:constant(items[host].address)
  end
  return { kind = "heaped", class = class, at = captured.index and b:pick(captured.index, addresses) or addresses[1] }
end

return data
