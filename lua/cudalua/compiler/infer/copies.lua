--- Joins references to the kernel's own tables. One table stays itself, and different ones join as a copy; see
--- infer/store.lua.
---
--- At a loop's start, a copy stands for whichever table comes round. It is right only if it allows for all that this
--- may be, so the way back checks that, and otherwise has the loop compiled again.

local check = require "cudalua.base.check"
local data = require "cudalua.compiler.infer.data"
local store = require "cudalua.compiler.infer.store"

local MOST_CAPTURED_KEYS, MOST_LINKS = 256 + 64, 3

local copies = {}

--- A captured table can be copied if its keys are few and plain, and no thread changes it.
---@param b cudalua.Builder
---@param paths cudalua.Paths
---@return boolean
function copies.can_copy(b, paths)
  for _, value in ipairs(paths) do
    for _, host in ipairs(value and value.kind ~= "record" and (value.options or { value }) or {}) do
      if host.cells or data.is_copied(b, host) or check.count_keys(host.object) > MOST_CAPTURED_KEYS then
        return false
      end
      for key in next, host.object do
        if type(key) == "table" then return false end
      end
    end
  end
  return true
end

--- Does a loop link tables from one constructor in a chain, which would grow at every pass?
---@param site cudalua.Site
---@param paths cudalua.Paths
---@return boolean
function copies.is_chain(site, paths)
  local last = site.loop and paths[#paths]
  for birth in pairs(last and last.births or {}) do
    if birth.time >= site.loop.time and ((site.nesting or {})[birth.place] or 0) >= MOST_LINKS then return true end
  end
  return false
end

--- Joins the contents of some tables, and counts them meanwhile for `is_chain`.
---@param site cudalua.Site
---@param paths cudalua.Paths
---@param join_contents fun(): cudalua.Contents
---@return cudalua.Contents
function copies.within(site, paths, join_contents)
  local outer, nesting = site.nesting or {}, {}
  for birth in pairs(paths[#paths] and paths[#paths].births or {}) do
    nesting[birth.place] = (outer[birth.place] or 0) + 1
  end
  site.nesting = setmetatable(nesting, { __index = outer })
  local contents = join_contents()
  site.nesting = outer
  return contents
end

--- Gives a table its joined contents. On the way back to a loop's start, they must be those that it has there.
---@param site cudalua.Site
---@param reference cudalua.Value
---@param contents cudalua.Contents
function copies.conclude(site, reference, contents)
  if not site.given then return store.put(site.b, reference, contents) end
  local at_start = site.stores[1] --[[@as cudalua.Store]]
  if contents ~= store.find(at_start, reference) then site.has_misfit = true end
end

--- What any of the tables may be. At a loop's start, all that one place has made in the loop count as one.
---@param site cudalua.Site
---@param paths cudalua.Paths
---@return table<cudalua.Birth, true>
local function births_of(site, paths)
  local births, loop = {}, site.loop
  for _, value in ipairs(paths) do
    for birth in pairs(value and value.births or {}) do
      if loop and birth.time >= loop.time then
        loop.births[birth.place] = loop.births[birth.place] or { place = birth.place, time = loop.time, tables = {} }
        births[loop.births[birth.place]] = true
      else
        births[birth] = true
      end
    end
  end
  return births
end

---@param value cudalua.Value
---@return boolean
local function is_frozen(value) return value.is_frozen or not value.births end

--- Passes a table to a copy at a loop's start.
---@param site cudalua.Site
---@param copy cudalua.Value
---@param given cudalua.Value
---@param join_contents fun(): cudalua.Contents
function copies.give_back(site, copy, given, join_contents)
  if site.given[copy] == given then return end
  if site.given[copy] or is_frozen(given) and not copy.is_frozen then site.has_misfit = true end
  if site.has_misfit then return end
  site.given[copy] = given
  for birth in pairs(births_of(site, { given })) do
    if not copy.births[birth] then site.has_misfit = true end
  end
  copies.conclude(site, copy, join_contents())
end

---@param map table
---@param key any
---@return table
local function entry_of(map, key)
  map[key] = map[key] or {}
  return map[key]
end

--- Variables that hold the same tables, path for path, get the same copy. So do fields, which ends a cycle.
---@param site cudalua.Site
---@param paths cudalua.Paths
---@param join_contents fun(): cudalua.Contents
---@return cudalua.Value
function copies.of(site, paths, join_contents)
  local known, has_frozen = site.joined, false
  for _, value in ipairs(paths) do
    known = entry_of(entry_of(known, "next"), value)
    has_frozen = has_frozen or value and is_frozen(value)
  end
  if known.copy then return known.copy end
  known.copy = store.reference(site.b, births_of(site, paths))
  known.copy.is_frozen, known.copy.start = has_frozen, site.block
  store.put(site.b, known.copy, join_contents())
  return known.copy
end

--- Has it been made on a path that really leads here, and not only in a pass that was dropped?
---@param site cudalua.Site
---@param reference cudalua.Value
---@return boolean
function copies.is_present(site, reference)
  for path = 1, site.present do
    local on_path = site.stores[path] --[[@as cudalua.Store]]
    if store.find(on_path, reference) then return true end
  end
  return store.find(site.base or site.b.store, reference) ~= nil
end

return copies
