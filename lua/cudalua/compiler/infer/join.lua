--- Joins the values that a variable has on several paths into one value, with a merging node for each
--- scalar that differs. Control flow, a variable index and a conditional store all join this way.
---
--- `{x = 1, y = a}` on one path and `{x = 2, y = a}` on another join as `{x = merge(1, 2), y = a}`. A number joins with
--- nil as an optional: a flag, and the number for when the flag is set. With a string, it joins as a union.

local check = require "cudalua.base.check"
local copies = require "cudalua.compiler.infer.copies"
local data = require "cudalua.compiler.infer.data"
local escapes = require "cudalua.compiler.infer.escapes"
local merges = require "cudalua.compiler.infer.merges"
local store = require "cudalua.compiler.infer.store"
local strings = require "cudalua.compiler.infer.strings"
local unions = require "cudalua.compiler.infer.unions"
local values = require "cudalua.compiler.infer.values"

local map, survey, same_or = merges.map, merges.survey, merges.same_or
local NIL, MOST_DEPTH, MOST_FOLLOWED_LINKS = values.NIL, 12, 24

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
---@field nesting? table<cudalua.Maker, integer> how many of its tables hold the one that is being joined
---@field is_everywhere fun(value: cudalua.Value, paths: cudalua.Paths): boolean can it be used as it is after the join?
---@field at fun(path: integer, make: fun(): any): any runs `make` where that path ends
---@field merge fun(type: cudalua.Type, nodes: (cudalua.Node|false)[]): cudalua.Node false is a path with no value

--- Each list has an entry for every path: a value, or false where the path has none.
---@alias cudalua.Paths (cudalua.Value|false)[]

local join = {}

local join_values

---@type table<string, cudalua.Joiner>
local joiners = {}

joiners["function"] = function(site, paths, first, _, depth)
  if not first.upvalues then return first end
  if site.loop and depth > MOST_DEPTH // 2 then escapes.box(site.b, first) end
  local upvalues = {}
  for i = 1, #first.upvalues do
    upvalues[i] = join_values(site, map(paths, function(fn) return fn.upvalues[i] end), false, depth + 1)
  end
  return same_or(first, {
    kind = "function",
    proto = first.proto,
    upvalues = same_or(first.upvalues, upvalues),
    identity = first.identity and merges.identities(site, paths, first),
  })
end

--- Captured tables join as a choice among them, so that only the fields that are used get read.
---@param site cudalua.Site
---@param paths cudalua.Paths
---@param first cudalua.Value
---@param varies boolean
---@return cudalua.Value
local function join_captured(site, paths, first, varies)
  local b, options, places = site.b, {}, {}
  local indices = map(paths, function(value, path)
    local renumbered, is_same = {}, true
    for i, host in ipairs(value.options or { value }) do
      if not places[host] then
        options[#options + 1], places[host] = host, #options + 1
      end
      renumbered[i], is_same = b:constant(places[host]), is_same and places[host] == i
    end
    if not value.index or is_same then return value.index or renumbered[1] end
    return site.at(path, function() return b:add("pick", "int", { value.index, table.unpack(renumbered) }) end)
  end)
  if #options == 1 then return options[1] end
  -- A loop that follows links finds one more table at each pass.
  if site.loop and #site.loop.samples > MOST_FOLLOWED_LINKS then data.insist_on_packing(b, options) end
  if first.options and #first.options == #options then options = first.options end
  return same_or(first, { kind = "choice", options = options, index = merges.scalars(site, indices, varies) })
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

---@param site cudalua.Site
---@param all (cudalua.Contents|false)[] by path
---@param varies boolean|table<any, true> all fields, or those
---@param depth integer
---@return cudalua.Contents
local function join_contents(site, all, varies, depth)
  local first, keys, fields = survey(all --[[@as cudalua.Paths]]), {}, {}
  ---@cast first cudalua.Value
  for _, contents in ipairs(all) do
    if contents and contents.outdated then return contents end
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
  return same_or(first, {
    fields = same_or(first.fields, fields),
    meta = meta.kind ~= "nil" and meta or nil,
    identity = first.identity and merges.identities(site, all, first),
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

--- Sends the kernel's own tables among some values to the heap, and leaves this path to the next pass.
---@param b cudalua.Builder
---@param paths cudalua.Paths
local function give_up_on(b, paths)
  for _, value in ipairs(paths) do
    if value and value.births then escapes.to_heap(b, value) end
  end
  if b.has_learnt then b:stop() end
end

function joiners.table(site, paths, first, varies, depth)
  local has_record, has_reference = false, false
  for _, value in ipairs(paths) do
    has_record = has_record or value and value.kind == "record"
    has_reference = has_reference or value and value.births ~= nil
  end
  if not has_record then return join_captured(site, paths, first, varies) end
  if not copies.can_copy(site.b, paths) or copies.is_chain(site, paths) then give_up_on(site.b, paths) end
  local function joined_contents()
    return copies.within(
      site,
      paths,
      function() return join_contents(site, contents_of(site, paths), varies, depth) end
    )
  end
  if not has_reference then
    local contents = joined_contents()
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

local JOINERS = {
  complex = merges.joiners.number,
  chars = merges.joiners.chars,
  heaped = merges.joiners.heaped,
  array = merges.joiners.array,
  element = merges.joiners.array,
  ["function"] = joiners["function"],
  record = joiners.table,
  host = joiners.table,
  choice = joiners.table,
}

--- For values of one family.
---@param site cudalua.Site
---@param paths cudalua.Paths
---@param varies boolean
---@param depth integer
---@return cudalua.Value
local function join_family(site, paths, varies, depth)
  local first = survey(paths) --[[@as cudalua.Value]]
  local joiner = first.kind == "scalar" and (first.type == "bool" and merges.joiners.boolean or merges.joiners.number)
    or JOINERS[first.kind]
  return joiner and joiner(site, paths, first, varies, depth) or first
end

--- The values of one family in a union that is being made.
---@class cudalua.Family
---@field [integer] cudalua.Value|false by path
---@field tag integer

--- Sorts the options of all paths by family. The first path keeps its tags.
---@param paths cudalua.Paths
---@return cudalua.Family[]
---@return table<any, cudalua.Family>
local function families_of(paths)
  local list, by_key, highest = {}, {}, 0
  for path, value in ipairs(paths) do
    local kept_tags = #list == 0 and value and value.tags or {}
    for i, option in ipairs(value and unions.options(value) or {}) do
      local key = unions.family(option)
      if not by_key[key] then
        by_key[key] = map(paths, function() return false end)
        by_key[key].tag = kept_tags[i] or highest + 1
        list[#list + 1], highest = by_key[key], math.max(highest, by_key[key].tag)
      end
      by_key[key][path] = option
    end
  end
  return list, by_key
end

--- For values that are neither nil nor optionals.
---@param site cudalua.Site
---@param paths cudalua.Paths
---@param varies boolean
---@param depth integer
---@return cudalua.Value
local function join_present(site, paths, varies, depth)
  local b = site.b
  local first = survey(paths) --[[@as cudalua.Value]]
  if strings.meet_as_data(paths) then
    paths = map(paths, function(value, path)
      return site.at(path, function() return strings.as_data(b, value) end)
    end)
  end
  local families, by_key = families_of(paths)
  if #families == 1 then return join_family(site, families[1], varies, depth) end
  local function tag_of(option) return b:constant(by_key[unions.family(option)].tag) end
  local tags = map(paths, function(value, path)
    return value.kind ~= "union" and tag_of(value)
      or site.at(path, function() return unions.choose(b, value, tag_of) end)
  end)
  local union = { kind = "union", tag = merges.scalars(site, tags, varies), options = {}, tags = {} }
  for i, family in ipairs(families) do
    -- A boolean that is only ever false must stay a constant, for a test to rule it out.
    local option = join_family(site, family, varies and family ~= by_key.boolean, depth)
    union.options[i], union.tags[i] = option, family.tag
  end
  local is_same = first.kind == "union"
    and first.tag == union.tag
    and same_or(first.options, union.options) == first.options
  return is_same and first or union
end

---@param site cudalua.Site
---@param paths cudalua.Paths
---@param first cudalua.Value
---@param varies boolean
---@param depth integer
---@return cudalua.Value
local function join_optional(site, paths, first, varies, depth)
  local inners = map(paths, function(value) return value.kind ~= "nil" and (value.inner or value) end)
  if not survey(inners) then return first end
  local inner = join_values(site, inners, varies, depth)
  if inner.kind == "unusable" then return inner end
  local present = merges.scalars(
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
    for _, option in ipairs(value and not value.sketch and unions.options(value.inner or value) or {}) do
      if unions.family(option) == "table" then return end
    end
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
  if depth > MOST_DEPTH then give_up_on(site.b, paths) end
  if may_be_nil then return join_optional(site, paths, first, varies, depth) end
  return join_present(site, paths, varies, depth)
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
---@return cudalua.Value
local function join_here(b, chooser, merge, paths)
  local mixed_before = b.mixed_joins
  local joined = join.values({
    b = b,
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

--- Such lists are often long, and need none of a join's work.
---@param items cudalua.Value[]
---@return boolean
local function are_integers_that_differ(items)
  for _, item in ipairs(items) do
    if item.type ~= "int" then return false end
  end
  return not select(2, survey(items))
end

--- The item at a variable index; any of them if the index is out of range.
---@param b cudalua.Builder
---@param index cudalua.Node
---@param items cudalua.Value[]
---@param is_tag? boolean the index is in range whenever the item is used
---@return cudalua.Value
function join.pick(b, index, items, is_tag)
  if index.op == "constant" then return items[index.value] or items[1] end
  local function pick(_, nodes)
    local is_index = is_tag
    for i, node in ipairs(nodes) do
      is_index = is_index and node.type == "int" and node.value == i
    end
    return is_index and index or b:pick(index, nodes)
  end
  return are_integers_that_differ(items) and pick("int", items) or join_here(b, index, pick, items)
end

---@param b cudalua.Builder
---@param condition cudalua.Node
---@param if_true cudalua.Value
---@param if_false cudalua.Value
---@return cudalua.Value
function join.select(b, condition, if_true, if_false)
  if condition.op == "constant" then return condition.value and if_true or if_false end
  return join_here(
    b,
    condition,
    function(_, nodes) return b:select(condition, nodes[1], nodes[2]) end,
    { if_true, if_false }
  )
end

return join
