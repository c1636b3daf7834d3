--- Joins the paths of control flow that meet at a block.

local ir = require "cudalua.compiler.ir"
local join = require "cudalua.compiler.infer.join"
local lessons = require "cudalua.compiler.infer.lessons"
local store = require "cudalua.compiler.infer.store"
local values = require "cudalua.compiler.infer.values"

--- A path that has reached the end of an IR block, and waits for its target to be compiled.
---@class cudalua.Edge
---@field block cudalua.Block
---@field length integer of the block's code, so that what a dropped pass added can be cut off
---@field values table<any, any> by register, or a list of results
---@field store cudalua.Store
---@field doubt? cudalua.Doubt

--- Why a path may never run. It lasts until the path meets one that does not have it.
---@class cudalua.Doubt
---@field depth integer
---@field earlier? cudalua.Doubt

--- What the passes over one loop have learnt.
---@class cudalua.LoopStart
---@field samples {values: table<integer, cudalua.Value>, store: cudalua.Store?}[] what earlier passes brought back
---@field lesson? cudalua.Lesson the first sample, if the loop has been compiled before
---@field written table<integer, true> the registers that the loop changes
---@field time integer the builder's count before the first pass
---@field births table<table, cudalua.Birth> by place: the tables that earlier turns have made
---@field outer_store cudalua.Store one that every path in the loop comes from
---@field block? cudalua.Block the rest are of the current pass, if anything has reached it
---@field values table<integer, cudalua.Value>
---@field store cudalua.Store
---@field base cudalua.Store the store before the paths parted

local PATIENT_PASSES = 8

local edges = {}

--- The path that is at the end of the current block.
---@param b cudalua.Builder
---@param carried table
---@return cudalua.Edge
function edges.leaving(b, carried)
  return { block = b.block, length = #b.block.code, values = carried, store = b.store, doubt = b.doubt }
end

---@param b cudalua.Builder
---@param edge cudalua.Edge
function edges.resume(b, edge)
  b:enter(edge.block)
  for i = #edge.block.code, edge.length + 1, -1 do
    edge.block.code[i] = nil
  end
  edge.block.exit, b.store, b.doubt = nil, edge.store, edge.doubt
end

--- One more doubt.
---@param earlier? cudalua.Doubt
---@return cudalua.Doubt
function edges.doubt(earlier) return { depth = earlier and earlier.depth + 1 or 1, earlier = earlier } end

--- The doubts that all edges have.
---@param incoming cudalua.Edge[]
---@return cudalua.Doubt?
local function common_doubt(incoming)
  local common = incoming[1] and incoming[1].doubt
  for _, edge in ipairs(incoming) do
    local own = edge.doubt
    while common ~= own do
      if own and (not common or own.depth >= common.depth) then
        own = own.earlier
      else
        common = common and common.earlier
      end
    end
  end
  return common
end

--- Joins the tables that every path has, and some have changed. The others matter only if a value leads to them.
---@param site cudalua.Site
---@param incoming cudalua.Edge[]
---@param loop? cudalua.LoopStart
local function join_stores(site, incoming, loop)
  local stores = { not incoming[1] and loop and loop.outer_store or nil }
  for path = 1, #incoming + (loop and #loop.samples or 0) do
    site.stores[path] = (incoming[path] or loop and loop.samples[path - #incoming]).store or false
    stores[#stores + 1] = site.stores[path] or nil
  end
  local base, changed = store.since_parting(stores)
  site.b.store, site.base = base, base
  local function is_everywhere(reference)
    for _, edge in ipairs(incoming) do
      if not store.find(edge.store, reference) then return false end
    end
    return incoming[1] or store.find(base, reference)
  end
  -- Learning the fields that change one by one could take a pass for each.
  local all_vary = loop ~= nil and #loop.samples > PATIENT_PASSES
  if loop and loop.lesson then
    local references, expected = lessons.changing(loop.lesson)
    for _, reference in ipairs(references) do
      local changes = expected[reference]
      if is_everywhere(reference) then join.contents(site, reference, all_vary or changes.keys, changes.fields) end
    end
  end
  for _, reference in ipairs(changed) do
    if is_everywhere(reference) then join.contents(site, reference, all_vary) end
  end
end

--- A variable's value, if every path has the same. Most do, and a join would be slow to find that out.
---@param incoming cudalua.Edge[]
---@param samples {values: table}[]
---@param key any
---@return cudalua.Value?
local function agreed_value(incoming, samples, key)
  local value = incoming[1] and incoming[1].values[key]
  for path = 2, #incoming do
    if incoming[path].values[key] ~= value then return nil end
  end
  for path = 1, #samples do
    if (samples[path].values[key] or value) ~= value then return nil end
  end
  return value
end

--- What each path has of a variable.
---@param incoming cudalua.Edge[]
---@param samples {values: table}[]
---@param key any
---@return cudalua.Paths
local function paths_of(incoming, samples, key)
  local paths = {}
  for path, edge in ipairs(incoming) do
    paths[path] = edge.values[key] or values.NIL
  end
  for _, sample in ipairs(samples) do
    paths[#paths + 1] = sample.values[key] or false
  end
  return paths
end

--- Starts a block where the edges meet, and returns the joined values.
---@param b cudalua.Builder
---@param incoming cudalua.Edge[]
---@param keys any[] the values that matter
---@param loop? cudalua.LoopStart if this is one
---@return table<any, any>
function edges.meet(b, incoming, keys, loop)
  local block, merged, scratch = b.new_block(), {}, b.new_block()
  for _, edge in ipairs(incoming) do
    edges.resume(b, edge)
    edge.block.exit = { target = block }
  end
  local site = { b = b, loop = loop, block = block, stores = {}, present = #incoming, joined = {} }
  function site.at(path, make)
    b.block = incoming[path] and incoming[path].block or scratch
    return make()
  end
  function site.is_everywhere(value, paths)
    if ir.ops[value.op] == "floating" then return true end
    for path = 1, math.max(#incoming, 1) do
      if not (paths[path] and incoming[path]) then return false end
    end
    return true
  end
  --- Outside a loop, equal merges are one, so that testing one result of a call for nil tells about all.
  function site.merge(type, nodes)
    local key, dtype = type, nil
    for _, node in ipairs(nodes) do
      key, dtype = key .. " " .. (node and node.id or 0), dtype or node and node.dtype
    end
    if merged[key] and not loop then return merged[key] end
    merged[key] = b:node("merge", type, { dtype = type == "pointer" and dtype or nil })
    table.insert(block.parameters, merged[key])
    for path, edge in ipairs(incoming) do
      table.insert(edge.block.exit, nodes[path] or b:unique("undefined", type, true))
    end
    return merged[key]
  end
  b.is_joining = true
  join_stores(site, incoming, loop)
  local joined, samples = {}, loop and loop.samples or {}
  for _, key in ipairs(keys) do
    local varies = loop and loop.written[key]
    joined[key] = not varies and agreed_value(incoming, samples, key)
      or join.values(site, paths_of(incoming, samples, key), varies)
  end
  b:enter(block)
  b.doubt, b.is_joining = common_doubt(incoming), false
  if loop then
    loop.block, loop.values, loop.store, loop.base = block, joined, b.store, site.base
  end
  return joined
end

--- These may lead to tables, whose contents can have changed although the value has not.
local LEADS_TO_TABLES = { record = true, optional = true, union = true, ["function"] = true }

--- Is it a scalar, or a record of them that cannot change, such as a `for` loop's bounds?
---@param value cudalua.Value
---@return boolean
local function is_flat(value)
  if value.kind ~= "record" or not value.fields then return value.kind == "scalar" end
  for _, field in pairs(value.fields) do
    if field.kind ~= "scalar" then return false end
  end
  return not value.meta
end

--- Is all that comes back to a loop's start covered by what is there?
---@param site cudalua.Site
---@param loop cudalua.LoopStart
---@param given table<integer, cudalua.Value>
---@param keys integer[]
---@return boolean
local function is_covered(site, loop, given, keys)
  for _, key in ipairs(keys) do
    local held, value = loop.values[key], given[key] or values.NIL
    if not (value == held and is_flat(held)) and join.values(site, { held, value }) ~= held then return false end
  end
  local _, changed = store.since_parting {
    loop.base,
    loop.store,
    site.stores[2] --[[@as cudalua.Store]],
  }
  for _, reference in ipairs(changed) do
    if reference.start ~= loop.block and store.find(loop.store, reference) then
      join.contents(site, reference, false)
    end
  end
  return not site.has_misfit
end

--- Jumps back from the current block to a loop's start. False if the start's values do not cover these.
---@param b cudalua.Builder
---@param loop cudalua.LoopStart
---@param given table<integer, cudalua.Value>
---@param keys integer[]
---@return boolean
function edges.go_back(b, loop, given, keys)
  local header, here = loop.block, b.store
  if not header then return false end
  local exit, positions = { target = header, table.unpack(header.parameters) }, {}
  for position, parameter in ipairs(header.parameters) do
    positions[parameter] = position
  end
  local site =
    { b = b, loop = loop, block = header, stores = { loop.store, here }, present = 1, joined = {}, given = {} }
  function site.at(_, make) return make() end
  function site.is_everywhere(value, paths) return paths[1] and not LEADS_TO_TABLES[value.kind] end
  function site.merge(type, nodes)
    local position = positions[nodes[1]]
    if not position then return b:node("merge", type) end
    exit[position] = nodes[2] or nodes[1]
    return nodes[1]
  end
  local fits = is_covered(site, loop, given, keys)
  b.store = here
  if fits then b.block.exit = exit end
  return fits
end

return edges
