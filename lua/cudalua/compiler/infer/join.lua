--- Joins the values that a variable has on several paths into one value, with a merging node for each
--- scalar that differs. Control flow, a variable index and a conditional store all join this way.
---
--- `{x = 1, y = a}` on one path and `{x = 2, y = a}` on another join as `{x = merge(1, 2), y = a}`. A number joins with
--- nil as an optional: a flag, and the number for when the flag is set. With a string, it joins as a union.

local check = require "cudalua.base.check"
local arrays = require "cudalua.compiler.infer.arrays"
local classes = require "cudalua.compiler.infer.classes"
local copies = require "cudalua.compiler.infer.copies"
local data = require "cudalua.compiler.infer.data"
local escapes = require "cudalua.compiler.infer.escapes"
local ir = require "cudalua.compiler.ir"
local numbers = require "cudalua.compiler.infer.numbers"
local store = require "cudalua.compiler.infer.store"
local strings = require "cudalua.compiler.infer.strings"
local unions = require "cudalua.compiler.infer.unions"
local values = require "cudalua.compiler.infer.values"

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
    -- A constant string might have ruled this path out, and the number would then keep its own width.
    if node and node.type ~= type and (node.type == "f32" or type == "f32") then site.b.captures:pin_strings() end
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
---@param first any
---@param joined table
---@return any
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
  local nodes = map(paths, function(value) return value.identity.number end)
  local _, all_same = survey(nodes)
  local number = join_scalars(site, nodes, false)
  if site.loop and repeats and not (all_same and number == first.identity.number) then is_carried = true end
  return same_or(first.identity, { number = number, repeats = repeats, is_carried = is_carried }) --[[@as any]]
end

--- Each joins values of one family. It is given the site, the paths, the first value, `varies` and the depth.
---@type table<string, fun(site: cudalua.Site, paths: cudalua.Paths, ...: any): cudalua.Value>
local joiners = {}

--- An integer that meets a Lua float or a float64 stays one; see infer/numbers.lua.
---@param site cudalua.Site
---@param paths (cudalua.Node|false)[]
---@param first cudalua.Node
---@param varies boolean
---@return cudalua.Node
local function join_reals(site, paths, first, varies)
  local b = site.b
  local float = join_scalars(site, map(paths, function(node) return node.mixed and node[1] or node end), varies)
  local integers = map(
    paths,
    function(node) return numbers.integer_part(b, node) and select(2, numbers.integer_part(b, node)) end
  )
  if float.type == "int" or float.type == "f32" or not survey(integers) then return float end
  local flags = map(paths, function(node) return numbers.integer_part(b, node) or b:constant(false) end)
  local mixed = { is_integer = join_scalars(site, flags, varies), integer = join_scalars(site, integers, varies) }
  mixed.wraps = survey(map(paths, function(node) return node.mixed and node.mixed.wraps end)) ~= nil
  if first.mixed and first[1] == float and same_or(first.mixed, mixed) == first.mixed then return first end
  return numbers.mixed(b, mixed.is_integer, mixed.integer, float, mixed.wraps)
end

function joiners.number(site, paths, first, varies)
  local is_complex, is_real = false, false
  for _, value in ipairs(paths) do
    is_complex, is_real = is_complex or value and value.kind == "complex", is_real or value and value.kind == "scalar"
  end
  if not is_complex then return join_reals(site, paths, first, varies) end
  if is_real then site.b.mixed_joins = site.b.mixed_joins + 1 end
  local reals = map(paths, function(value) return value.real or value.mixed and value[1] or value end)
  local real = join_scalars(site, reals, varies)
  local imag =
    join_scalars(site, map(paths, function(value) return value.imag or site.b:constant(0, real.type) end), varies)
  return same_or(first, { kind = "complex", real = real, imag = imag })
end

function joiners.boolean(site, paths, _, varies) return join_scalars(site, paths, varies) end

function joiners.chars(site, paths, first, varies)
  local joined = strings.chars(join_field(site, paths, "word", varies))
  if survey(map(paths, function(value) return value.is_flawed end)) then
    local flags = map(paths, function(value) return value.is_flawed or site.b:constant(false) end)
    joined.is_flawed = join_scalars(site, flags, varies)
  end
  return same_or(first, joined)
end

function joiners.heaped(site, paths, first, varies)
  for _, value in ipairs(paths) do
    if value then classes.merge(site.b, first.class, value.class) end
  end
  return same_or(first, { kind = "heaped", class = first.class, at = join_field(site, paths, "at", varies) })
end

--- The calls of `cuda.local_array` that an array may come from. Each is told if a loop's next turn can still see its
--- array; see intrinsics/memory.lua.
---@param site cudalua.Site
---@param paths cudalua.Paths
---@param first cudalua.Value
---@param owner? cudalua.Node the joined array's
---@return table<cudalua.Maker, true>?
local function join_makers(site, paths, first, owner)
  local makers = {}
  for _, array in ipairs(paths) do
    for maker in pairs(array and array.makers or {}) do
      local is_carried = site.loop and not site.given and maker.time > site.loop.time and not makers[maker]
      if is_carried then table.insert(maker.carried, { block = site.block, owner = owner }) end
      makers[maker] = true
    end
  end
  return next(makers) and same_or(first.makers or {}, makers) or nil
end

function joiners.array(site, paths, first)
  ---@type table<string, any>
  local joined = { is_small = first.is_small, whole = first.whole or nil, read_only = first.read_only }
  for _, array in ipairs(paths) do
    if array then
      joined.is_small, joined.read_only = joined.is_small and array.is_small, joined.read_only or array.read_only
      joined.space = array.space == "local" and "local" or joined.space
      if array.whole ~= first.whole and joined.whole then joined.whole = false end
    end
  end
  joined.pointer, joined.offset = join_field(site, paths, "pointer", false), join_field(site, paths, "offset", false)
  for _, list in ipairs { "shape", "strides", first.extra and "extra" or nil } do
    local nodes = {}
    for axis = 1, #first[list] do
      nodes[axis] = join_scalars(site, map(paths, function(array) return array[list][axis] end), false)
    end
    joined[list] = same_or(first[list], nodes)
  end
  local owners = map(paths, function(array) return array.owner end)
  if survey(owners) then
    joined.owner = join_scalars(site, map(paths, function(array) return array.owner or site.b:constant(0) end), false)
  end
  joined.makers = join_makers(site, paths, first, joined.owner)
  if joined.whole and joined.offset ~= first.offset then joined.whole = false end
  return same_or(first, joined) == first and first or arrays.with(first, joined)
end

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
  complex = joiners.number,
  chars = joiners.chars,
  heaped = joiners.heaped,
  array = joiners.array,
  element = joiners.array,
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
  local joiner = first.kind == "scalar" and (first.type == "bool" and joiners.boolean or joiners.number)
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
    local keeps_tags = #list == 0
    for i, option in ipairs(value and unions.options(value) or {}) do
      local key = unions.family(option)
      if not by_key[key] then
        by_key[key] = map(paths, function() return false end)
        by_key[key].tag = keeps_tags and value.tags and value.tags[i] or highest + 1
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
  local union = { kind = "union", tag = join_scalars(site, tags, varies), options = {}, tags = {} }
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
