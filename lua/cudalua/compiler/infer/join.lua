--- Joins the values that a variable has on several paths into one value, with a merging node for each
--- scalar that differs. Control flow, a variable index and a conditional store all join this way.
---
--- `{x = 1, y = a}` on one path and `{x = 2, y = a}` on another join as `{x = merge(1, 2), y = a}`. A number joins with
--- nil as an optional: a flag, and the number for when the flag is set.

local check = require "cudalua.base.check"
local arrays = require "cudalua.compiler.infer.arrays"
local copies = require "cudalua.compiler.infer.copies"
local ir = require "cudalua.compiler.ir"
local store = require "cudalua.compiler.infer.store"
local values = require "cudalua.compiler.infer.values"

local NIL, MOST_DEPTH = values.NIL, 12

--- Where values are joined.
---@class cudalua.Site
---@field b cudalua.Builder
---@field block? cudalua.Block where the paths meet
---@field loop? cudalua.LoopStart set if some of them come back to a loop's start
---@field stores (cudalua.Store|false)[] by path
---@field base? cudalua.Store the store before they parted
---@field present integer how many of the paths, from the first, are no samples
---@field joined table<any, any> the tables that have been joined, by themselves or by what each path has
---@field given? table<cudalua.Value, cudalua.Value> on the way back to a loop's start: what each copy there is given
---@field has_misfit? boolean and whether the contents of some table there fail to cover what comes back
---@field is_list? boolean the paths are the items of a list
---@field is_everywhere fun(value: cudalua.Value, paths: cudalua.Paths): boolean can it be used as it is after the join?
---@field at fun(path: integer, make: fun(): any): any runs `make` where that path ends
---@field merge fun(type: cudalua.Type, nodes: (cudalua.Node|false)[]): cudalua.Node false is a path with no value

--- Each list has an entry for every path: a value, or false where the path has none.
---@alias cudalua.Paths (cudalua.Value|false)[]

local join = {}

local join_values

---@param paths cudalua.Paths
---@param part fun(value: any, path: integer): any
---@return any[]
local function map(paths, part)
  local parts = {}
  for path, value in ipairs(paths) do
    parts[path] = value and part(value, path) or false
  end
  return parts
end

---@param paths cudalua.Paths
---@return cudalua.Value? first
---@return boolean all_same
local function survey(paths)
  local first, all_same = nil, true
  for _, value in ipairs(paths) do
    first = first or value or nil
    all_same = all_same and (not value or value == first)
  end
  return first, all_same
end

---@param site cudalua.Site
---@param a cudalua.Value
---@param b cudalua.Value
---@return cudalua.Value
local function conflict(site, a, b)
  local first, second = values.describe(a), values.describe(b)
  local advice = a.kind == "string" and b.kind == "string" and "strings are not data in a kernel: use integer codes"
    or (a.type == "bool" or b.type == "bool") and "use nil, not false, for a missing value"
    or first == second and first == "a function" and "calls are resolved when compiling: call each in its own branch"
    or "give it one type, or use two variables"
  return {
    kind = "unusable",
    problem = string.format(
      "is %s %s and %s %s another\n  %s",
      first,
      site.is_list and "in one item" or "on one path",
      first == second and "a different one" or second,
      site.is_list and "in" or "on",
      advice
    ),
  }
end

---@param site cudalua.Site
---@param paths (cudalua.Node|false)[]
---@param varies boolean make a merging node even if the paths agree
---@return cudalua.Node
local function join_scalars(site, paths, varies)
  local first, all_same = survey(paths)
  ---@cast first cudalua.Node
  local widest = first
  for _, node in ipairs(paths) do
    if node and node.type ~= widest.type and ir.rank[node.type] > ir.rank[widest.type] then widest = node end
  end
  local type = widest.type --[[@as cudalua.Type]]
  for _, node in ipairs(paths) do
    if node and node.type ~= type then site.b.mixed_joins = site.b.mixed_joins + 1 end
  end
  -- A node that only some paths have is not defined on the others.
  if all_same and not varies and site.is_everywhere(first, paths) then return first end
  return site.merge(
    type,
    map(paths, function(node, path)
      return node.type == type and node or site.at(path, function() return site.b:convert(node, type) end)
    end)
  )
end

--- Joins one field of each path's value.
---@param site cudalua.Site
---@param paths cudalua.Paths
---@param key string
---@param varies boolean
---@return cudalua.Node
local function join_field(site, paths, key, varies)
  return join_scalars(site, map(paths, function(value) return value[key] end), varies)
end

--- `first` if the joined parts are its own, so that the caller can tell that nothing changed.
---@param first cudalua.Value
---@param joined table
---@return cudalua.Value
local function same_or(first, joined)
  for key, part in pairs(joined) do
    if first[key] ~= part then return joined end
  end
  return first
end

--- See infer/identities.lua. The result has none if some path has none.
---@param site cudalua.Site
---@param paths cudalua.Paths
---@param first cudalua.Value
---@return cudalua.Identity|false
local function join_identities(site, paths, first)
  local repeats, is_carried = false, false
  for _, value in ipairs(paths) do
    if value and not value.identity then return false end
    if value then
      repeats, is_carried = repeats or value.identity.repeats, is_carried or value.identity.is_carried
    end
  end
  local numbers = map(paths, function(value) return value.identity.number end)
  local _, all_same = survey(numbers)
  local number = join_scalars(site, numbers, false)
  if site.loop and repeats and not (all_same and number == first.identity.number) then is_carried = true end
  return same_or(first.identity, { number = number, repeats = repeats, is_carried = is_carried }) --[[@as any]]
end

--- Each joins values of one family. It is given the site, the paths, the first value, `varies` and the depth.
---@type table<string, fun(site: cudalua.Site, paths: cudalua.Paths, ...: any): cudalua.Value>
local joiners = {}

function joiners.number(site, paths, first, varies)
  local is_complex, is_real = false, false
  for _, value in ipairs(paths) do
    is_complex, is_real = is_complex or value and value.kind == "complex", is_real or value and value.kind == "scalar"
  end
  if not is_complex then return join_scalars(site, paths, varies) end
  if is_real then site.b.mixed_joins = site.b.mixed_joins + 1 end
  local reals = map(paths, function(value) return value.real or value end)
  local real = join_scalars(site, reals, varies)
  local imag =
    join_scalars(site, map(paths, function(value) return value.imag or site.b:constant(0, real.type) end), varies)
  return same_or(first, { kind = "complex", real = real, imag = imag })
end

function joiners.boolean(site, paths, _, varies) return join_scalars(site, paths, varies) end

function joiners.array(site, paths, first)
  ---@type table<string, any>
  local joined = { is_small = first.is_small, whole = first.whole or nil, read_only = first.read_only }
  for _, array in ipairs(paths) do
    if array then
      if array.dtype ~= first.dtype or #array.shape ~= #first.shape then return conflict(site, first, array) end
      joined.is_small, joined.read_only = joined.is_small and array.is_small, joined.read_only or array.read_only
      joined.space = array.space == "local" and "local" or joined.space
      if array.whole ~= first.whole and joined.whole then joined.whole = false end
    end
  end
  joined.pointer, joined.offset = join_field(site, paths, "pointer", false), join_field(site, paths, "offset", false)
  for _, list in ipairs { "shape", "strides" } do
    local nodes = {}
    for axis = 1, #first.shape do
      nodes[axis] = join_scalars(site, map(paths, function(array) return array[list][axis] end), false)
    end
    joined[list] = same_or(first[list], nodes)
  end
  if joined.whole and joined.offset ~= first.offset then joined.whole = false end
  return same_or(first, joined) == first and first or arrays.with(first, joined)
end

joiners["function"] = function(site, paths, first, _, depth)
  for _, fn in ipairs(paths) do
    if fn and fn ~= first and (fn.proto ~= first.proto or not (fn.upvalues and first.upvalues)) then
      return conflict(site, first, fn)
    end
  end
  if not first.upvalues then return first end
  local upvalues = {}
  for i = 1, #first.upvalues do
    upvalues[i] = join_values(site, map(paths, function(fn) return fn.upvalues[i] end), false, depth + 1)
  end
  return same_or(first, {
    kind = "function",
    proto = first.proto,
    upvalues = same_or(first.upvalues, upvalues),
    identity = first.identity and join_identities(site, paths, first),
  })
end

--- Captured tables join as a choice among them, so that only the fields that are used get read.
---@param site cudalua.Site
---@param paths cudalua.Paths
---@param first cudalua.Value
---@param varies boolean
---@return cudalua.Value
local function join_captured(site, paths, first, varies)
  local b, options, numbers = site.b, {}, {}
  local indices = map(paths, function(value, path)
    local renumbered, is_same = {}, true
    for i, host in ipairs(value.options or { value }) do
      if not numbers[host] then
        options[#options + 1], numbers[host] = host, #options + 1
      end
      renumbered[i], is_same = b:constant(numbers[host]), is_same and numbers[host] == i
    end
    if not value.index or is_same then return value.index or renumbered[1] end
    return site.at(path, function() return b:add("pick", "int", { value.index, table.unpack(renumbered) }) end)
  end)
  if #options == 1 then return options[1] end
  if first.options and #first.options == #options then options = first.options end
  return same_or(first, { kind = "choice", options = options, index = join_scalars(site, indices, varies) })
end

--- A captured table, or a choice of them, as a value with all its fields read.
---@param b cudalua.Builder
---@param captured cudalua.Value
---@return cudalua.Value
local function to_record(b, captured)
  if captured.kind ~= "choice" then return b.captures:record(captured) end
  local records = {}
  for i, option in ipairs(captured.options) do
    records[i] = to_record(b, option)
  end
  return join.pick(b, captured.index, records)
end

local MIXED_CLASSES = { fields = {}, problem = "has different metatables on different paths\n  give it one class" }

---@param site cudalua.Site
---@param all (cudalua.Contents|false)[] by path
---@param varies boolean|table<any, true> all fields, or those
---@param depth integer
---@return cudalua.Contents
local function join_contents(site, all, varies, depth)
  local first, keys, fields = survey(all --[[@as cudalua.Paths]]), {}, {}
  ---@cast first cudalua.Value
  for _, contents in ipairs(all) do
    if contents and contents.problem then return contents end
    for key in pairs(contents and contents.fields or {}) do
      keys[key] = true
    end
  end
  ---@cast all cudalua.Paths
  for _, key in ipairs(check.sorted_keys(keys)) do
    local parts = map(all, function(each) return each.fields[key] or not each.is_sketch and NIL end)
    fields[key] = join_values(site, parts, varies == true or varies and varies[key] or false, depth + 1)
  end
  local metas = map(all, function(each) return each.meta or not each.is_sketch and NIL end)
  local meta = join_values(site, metas, false, depth + 1)
  if meta.kind ~= "nil" and meta.kind ~= "host" and meta.kind ~= "record" then return MIXED_CLASSES end
  return same_or(first, {
    fields = same_or(first.fields, fields),
    meta = meta ~= NIL and meta or nil,
    identity = first.identity and join_identities(site, all, first),
  }) --[[@as cudalua.Contents]]
end

--- Joins what one table holds on each path that has it.
---@param site cudalua.Site
---@param reference cudalua.Value
---@param varies boolean|table<any, true>
---@param samples? table<any, cudalua.Value> what a loop's lesson has of its fields
function join.contents(site, reference, varies, samples)
  if site.joined[reference] then return end
  site.joined[reference] = true
  local all = {}
  for path, each in ipairs(site.stores) do
    all[path] = each and store.find(each, reference) or false
  end
  if samples then all[site.present + 1] = { fields = samples, identity = survey(all).identity, is_sketch = true } end
  copies.conclude(site, reference, join_contents(site, all, varies, 1))
end

---@param site cudalua.Site
---@param paths cudalua.Paths
---@return (cudalua.Contents|false)[]
local function contents_of(site, paths)
  return map(paths, function(value, path)
    if value.sketch then return value.sketch end
    if value.births then return store.find(site.stores[path] or site.b.store, value) end
    return value.fields and value or site.at(path, function() return to_record(site.b, value) end)
  end)
end

function joiners.table(site, paths, first, varies, depth)
  local has_record, has_reference = false, false
  for _, value in ipairs(paths) do
    has_record = has_record or value and value.kind == "record"
    has_reference = has_reference or value and value.births ~= nil
  end
  if not has_record then return join_captured(site, paths, first, varies) end
  local function joined_contents() return join_contents(site, contents_of(site, paths), varies, depth) end
  if not has_reference then
    local contents = joined_contents()
    if contents.problem then return { kind = "unusable", problem = "is a table that " .. contents.problem } end
    return contents == first and first or values.frozen(contents.fields, contents.meta or nil)
  end
  if site.given and paths[1] and first.start == site.block then
    if paths[2] then copies.give_back(site, first, paths[2], joined_contents) end
    return first
  end
  local _, all_same = survey(paths)
  if not (all_same and copies.is_present(site, first)) then return copies.of(site, paths, joined_contents) end
  -- A table from before the paths parted is joined, if it has changed, whether or not any variable holds it.
  if site.base and not store.find(site.base, first) then join.contents(site, first, false) end
  return first
end

--- For strings, dtypes and intrinsics.
function joiners.constant(site, paths, first)
  for _, value in ipairs(paths) do
    if
      value
      and value ~= first
      and (value.kind == "text" or value.text ~= first.text or value.dtype ~= first.dtype or value.name ~= first.name)
    then
      return conflict(site, first, value)
    end
  end
  return first
end

local FAMILIES = {
  complex = "number",
  array = "array",
  element = "array",
  ["function"] = "function",
  record = "table",
  host = "table",
  choice = "table",
}

---@param value cudalua.Value
---@return string
local function family(value)
  return value.kind == "scalar" and (value.type == "bool" and "boolean" or "number")
    or FAMILIES[value.kind]
    or "constant"
end

---@param site cudalua.Site
---@param paths cudalua.Paths
---@param first cudalua.Value
---@param varies boolean
---@param depth integer
---@return cudalua.Value
local function join_optional(site, paths, first, varies, depth)
  local inner = join_values(
    site,
    map(paths, function(value) return value.kind ~= "nil" and (value.inner or value) end),
    varies,
    depth
  )
  if inner.kind == "unusable" then return inner end
  local present = join_scalars(
    site,
    map(paths, function(value) return value.present or site.b:constant(value.kind ~= "nil") end),
    varies
  )
  return same_or(first, { kind = "optional", present = present, inner = inner })
end

--- A sketch (see infer/lessons.lua) only adds to what is known of a real table.
---@param paths cudalua.Paths
local function drop_lone_sketches(paths)
  for _, value in ipairs(paths) do
    if value and not value.sketch and values.is_table(value.inner or value) then return end
  end
  for path, value in ipairs(paths) do
    if value and value.sketch then paths[path] = false end
  end
end

---@param site cudalua.Site
---@param paths cudalua.Paths
---@param varies boolean
---@param depth integer
---@return cudalua.Value
function join_values(site, paths, varies, depth)
  if site.loop then drop_lone_sketches(paths) end
  local first, all_same = survey(paths)
  ---@cast first cudalua.Value
  if all_same and (first.kind == "nil" or first.kind == "host" or not varies and site.is_everywhere(first, paths)) then
    return first
  end
  local may_be_nil = false
  for _, value in ipairs(paths) do
    if value and value.kind == "unusable" then return value end
    may_be_nil = may_be_nil or value and (value.kind == "nil" or value.kind == "optional")
  end
  if depth > MOST_DEPTH then
    local problem = "is a table that grows, or is nested over %d deep\n  use cuda.local_array"
    return { kind = "unusable", problem = string.format(problem, MOST_DEPTH) }
  end
  if may_be_nil then return join_optional(site, paths, first, varies, depth) end
  for _, value in ipairs(paths) do
    if value and family(value) ~= family(first) then return conflict(site, first, value) end
  end
  return joiners[family(first)](site, paths, first, varies, depth)
end

--- Returns the first path's value itself if that already covers the others.
---@param site cudalua.Site
---@param paths cudalua.Paths
---@param varies? boolean make a merging node for each number even where the paths agree
---@return cudalua.Value
function join.values(site, paths, varies) return join_values(site, paths, varies or false, 1) end

---@param b cudalua.Builder
---@param chooser cudalua.Node
---@param merge fun(type: cudalua.Type, nodes: cudalua.Node[]): cudalua.Node
---@param paths cudalua.Value[] all of them defined here
---@param is_list? boolean
---@return cudalua.Value
local function join_here(b, chooser, merge, paths, is_list)
  local mixed_before = b.mixed_joins
  local joined = join.values({
    b = b,
    is_list = is_list,
    stores = {},
    present = 0,
    joined = {},
    at = function(_, make) return make() end,
    is_everywhere = function() return true end,
    merge = function(type, nodes)
      local filler = survey(nodes) --[[@as cudalua.Node]]
      for i, node in ipairs(nodes) do
        nodes[i] = node or filler
      end
      return merge(type, nodes)
    end,
  }, paths)
  -- While the chooser was a constant, the chosen value kept its own type.
  if chooser.is_varied and b.mixed_joins > mixed_before then b.captures:pin(chooser) end
  return joined
end

--- The item at a variable index; any of them if the index is out of range.
---@param b cudalua.Builder
---@param index cudalua.Node
---@param items cudalua.Value[]
---@return cudalua.Value
function join.pick(b, index, items)
  local function pick(type, nodes)
    return b:add("pick", type, table.move(nodes, 1, #nodes, 2, { index, dtype = nodes[1].dtype }))
  end
  return join_here(b, index, pick, items, true)
end

---@param b cudalua.Builder
---@param condition cudalua.Node
---@param if_true cudalua.Value
---@param if_false cudalua.Value
---@return cudalua.Value
function join.select(b, condition, if_true, if_false)
  return join_here(
    b,
    condition,
    function(_, nodes) return b:select(condition, nodes[1], nodes[2]) end,
    { if_true, if_false }
  )
end

return join
