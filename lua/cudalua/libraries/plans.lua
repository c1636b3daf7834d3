--- Keeps the plans that were used last. The core empties the cache when memory is short, and at `device:trim()`. A
--- plan that leaves it lasts as long as a graph or pending work needs it.

local core = require "cudalua.core"

---@class cudalua.CachedPlan
---@field plan cudalua.LibraryPlan
---@field work integer the bytes of workspace that it needs
---@field used? integer when it last was

local plans = { MOST = 32 }

---@type table<string, cudalua.CachedPlan>
local cache = core.plans
local clock = 0

local function make_room()
  local count, oldest = 0, nil
  for key, entry in pairs(cache) do
    count = count + 1
    if not oldest or entry.used < cache[oldest].used then oldest = key end
  end
  if count < plans.MOST then return end
  local plan = cache[oldest].plan
  cache[oldest] = nil
  plan:free()
end

--- The plan with that key, or else the one that `make(...)` gives.
---@param key string it names the device too
---@param make fun(...: any): cudalua.CachedPlan
---@param ... any
---@return cudalua.CachedPlan
function plans.get(key, make, ...)
  local entry = cache[key]
  if not entry then
    make_room()
    entry = make(...)
  end
  clock = clock + 1
  entry.used, cache[key] = clock, entry
  return entry
end

return plans
