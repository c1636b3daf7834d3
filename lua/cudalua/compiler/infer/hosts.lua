--- The raw operations on a captured table, or on a choice of them.
---
--- What constant keys read is compiled in, or passed as a parameter; see infer/captures.lua. So is a short list with a
--- computed index. Anything more is read from the table as the host packs it at each launch.

local core = require "cudalua.core"
local cells = require "cudalua.compiler.infer.cells"
local check = require "cudalua.base.check"
local classes = require "cudalua.compiler.infer.classes"
local data = require "cudalua.compiler.infer.data"
local entries = require "cudalua.compiler.infer.entries"
local heaped = require "cudalua.compiler.infer.heaped"
local join = require "cudalua.compiler.infer.join"
local values = require "cudalua.compiler.infer.values"

local hosts = {
  --- A table with more keys is not gone through at compile time.
  MOST_KEYS = 32,
}

--- The guard tests a longer list of numbers as a whole. The lists of a choice are packed if they have more items.
local MOST_READ_NUMBERS, MOST_PICKED = 32, 512

--- Does something to each table that a choice may be, and picks among the results.
---@param b cudalua.Builder
---@param captured cudalua.Value
---@param read fun(host: cudalua.Value): cudalua.Value
---@return cudalua.Value
function hosts.across(b, captured, read)
  if captured.kind == "host" then return read(captured) end
  local items = {}
  for i, host in ipairs(captured.options) do
    items[i] = read(host)
  end
  return join.pick(b, captured.index, items)
end

--- The table as it must be used: packed, if that has been found necessary, or if each thread has a copy.
---@param b cudalua.Builder
---@param captured cudalua.Value
---@return cudalua.Value
function hosts.resolve(b, captured)
  for _, host in ipairs(captured.options or { captured }) do
    if host.is_packed or data.is_copied(b, host) then return data.table(b, captured) end
  end
  return captured
end

--- Has each thread copy the table from the next pass on.
---@param b cudalua.Builder
---@param captured cudalua.Value
local function copy(b, captured)
  classes.mark(b, data.table(b, captured).class, "is_written")
  b:stop()
end

--- For an operation that depends on all of the keys, some of which may have cells.
---@param b cudalua.Builder
---@param captured cudalua.Value
local function need_all_keys(b, captured)
  for _, host in ipairs(captured.options or { captured }) do
    if host.cells then copy(b, captured) end
  end
end

---@param b cudalua.Builder
---@param host cudalua.Value
---@param key any
---@return cudalua.Value
local function constant_field(b, host, key)
  local cell = host.cells and host.cells[key]
  if cell then return cells.get(b, cells.table_of(b, cell)) end
  return b.captures:read(host, "raw", key, rawget(host.object, key))
end

--- What gives the items of a list that is compiled in. nil if it is better packed.
---@param b cudalua.Builder
---@param host cudalua.Value
---@param keys cudalua.Candidates
---@return (fun(key: any): cudalua.Value)?
local function reader_of(b, host, keys)
  local bytes = #keys > MOST_READ_NUMBERS and not b.is_exported and core.pack_numbers(host.object)
  if not bytes then
    b.captures:watch_keys(host, keys)
    local has_metatable = b.captures:metatable(host).kind ~= "nil"
    return function(key) return has_metatable and constant_field(b, host, key) or b.captures:field(host, key) end
  end
  return b.captures:is_steady(host, bytes) and function(key) return b:constant(rawget(host.object, key)) end or nil
end

---@param b cudalua.Builder
---@param captured cudalua.Value
---@param key cudalua.Value
---@param name any the table's
---@return cudalua.Value
function hosts.get(b, captured, key, name)
  local known = values.known(key)
  if known ~= nil then
    return hosts.across(b, captured, function(host) return constant_field(b, host, known) end)
  end
  need_all_keys(b, captured)
  local keys, readers, count = {}, {}, 0
  for _, host in ipairs(captured.options or { captured }) do
    keys[host] = entries.candidates(host.object, key)
    count = count + (keys[host] and #keys[host] or math.huge)
  end
  for _, host in ipairs(captured.options or { captured }) do
    local is_few = count <= MOST_PICKED or b.is_exported and keys[host]
    readers[host] = is_few and reader_of(b, host, keys[host])
    if not readers[host] then return heaped.get(b, data.table(b, captured), key, name or host.source.name) end
  end
  return hosts.across(
    b,
    captured,
    function(host) return entries.look_up(b, keys[host], key, readers[host], name or host.source.name) end
  )
end

---@param b cudalua.Builder
---@param captured cudalua.Value
---@param name any
---@param key any
local function check_scratch(b, captured, name, key)
  if b.options.scratch then return end
  local mention = name and "'" .. name .. "'" or "a table"
  if name == "_ENV" then
    b:refuse_assignment(
      "cannot assign to '%s', which is a global\n  declare it with 'local'; or use the option scratch = true",
      key
    )
  elseif captured.source and captured.source.how == "argument" then
    local problem = "cannot assign to %s, which is a Lua table\n  kernels write to arrays: pass cuda.to_device(table); "
    b:refuse_assignment(problem .. "or give each thread its own copy, with the option scratch = true", mention)
  end
  b:refuse_assignment(heaped.CAPTURED, mention)
end

---@param b cudalua.Builder
---@param captured cudalua.Value
---@param key cudalua.Value
---@param value cudalua.Value
---@param name any the table's
function hosts.set(b, captured, key, value, name)
  local known = values.known(key)
  check_scratch(b, captured, name, known)
  if known == nil or captured.kind == "choice" then copy(b, captured) end
  captured.cells = captured.cells or {}
  captured.cells[known] = captured.cells[known] or cells.add(b, constant_field(b, captured, known))
  -- A new cell has no table until the next pass. This one goes on, to find the others.
  if captured.cells[known].table then cells.set(b, cells.table_of(b, captured.cells[known]), value) end
end

---@param b cudalua.Builder
---@param captured cudalua.Value
---@return cudalua.Value
function hosts.length(b, captured)
  need_all_keys(b, captured)
  if captured.kind == "host" and b.captures:keeps_growing(captured) then
    return heaped.length(b, data.table(b, captured))
  end
  return hosts.across(b, captured, function(host) return b.captures:length(host) end)
end

---@param b cudalua.Builder
---@param captured cudalua.Value
---@return cudalua.Value
function hosts.metatable(b, captured)
  return hosts.across(b, captured, function(host) return b.captures:metatable(host) end)
end

---@param b cudalua.Builder
---@param captured cudalua.Value
---@param _ cudalua.Value
---@param name any the table's
function hosts.set_metatable(b, captured, _, name)
  check_scratch(b, captured, name)
  copy(b, captured)
end

--- Are its keys few and plain enough to go through at compile time?
---@param captured cudalua.Value
---@return boolean
function hosts.is_plain(captured)
  if captured.kind ~= "host" or check.count_keys(captured.object) > hosts.MOST_KEYS then return false end
  for key in next, captured.object do
    if type(key) ~= "string" and type(key) ~= "number" and type(key) ~= "boolean" then return false end
  end
  return true
end

--- All the steps of one traversal must agree on its order, so a table that one of them packs is packed for all.
---@param b cudalua.Builder
---@param captured cudalua.Value
---@param key cudalua.Value
---@return cudalua.List
function hosts.next(b, captured, key)
  need_all_keys(b, captured)
  local known = values.known(key)
  if hosts.is_plain(captured) and (known ~= nil or key.kind == "nil") then
    b.captures:watch_keys(captured)
    local following = entries.following(captured.object, known)
    if following == nil then return { values.NIL } end
    return { values.literal(b, following), constant_field(b, captured, following) }
  end
  data.insist_on_packing(b, captured.options or { captured })
  return heaped.next(b, data.table(b, captured), key)
end

return hosts
