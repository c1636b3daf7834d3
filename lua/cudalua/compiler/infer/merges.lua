--- Joins the values that are made of scalars alone, with a merging node for each that differs: numbers, booleans,
--- strings that are data, arrays, and the addresses of tables in the heap. infer/join.lua joins what holds these.

local arrays = require "cudalua.compiler.infer.arrays"
local classes = require "cudalua.compiler.infer.classes"
local ir = require "cudalua.compiler.ir"
local numbers = require "cudalua.compiler.infer.numbers"
local strings = require "cudalua.compiler.infer.strings"

--- Each joins values of one family. It is given the site, the paths, the first value, `varies` and the depth.
---@alias cudalua.Joiner fun(site: cudalua.Site, paths: cudalua.Paths, ...: any): cudalua.Value

---@type table<string, cudalua.Joiner>
local joiners = {}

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

return {
  joiners = joiners,
  map = map,
  survey = survey,
  same_or = same_or,
  scalars = join_scalars,
  identities = join_identities,
}
