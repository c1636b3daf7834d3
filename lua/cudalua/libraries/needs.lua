--- The libraries that `cuda.linalg` and `cuda.fft` cannot do without.

local core = require "cudalua.core"
local check = require "cudalua.base.check"

--- One of them. `find` loads it, and returns whether it can be used; then its path, or else why not and what to do.
---@class cudalua.Needed
---@field name string
---@field find fun(): boolean, string

local needs = {}

---@type table<cudalua.Needed, boolean>
local is_found = {}

--- As the library's own `find`. The scripts of a source tree can fetch one that is missing.
---@param needed cudalua.Needed
---@return boolean, string
function needs.find(needed)
  local found, text = needed.find()
  local fetch = not found and string.find(text, "^not found") and core.setting "CUDALUA_FETCH"
  if not fetch then return found, text end
  return false, string.format("not found\n  fetch it with: %s %s", fetch, string.lower(needed.name))
end

--- Raises unless the library can be used.
---@param needed cudalua.Needed
---@param name string the function that needs it
---@param device cudalua.Device
function needs.check(needed, name, device)
  if is_found[needed] then return end
  local found, text = needs.find(needed)
  if not found then check.fail("'%s' on %s needs %s: %s", name, device, needed.name, text) end
  is_found[needed] = true
end

--- NVIDIA's libraries load their kernels as they go, and fail if the pool holds all the memory. A failure empties the
--- pool, but may have spoilt a plan or a copy of an input. So this calls a function that makes those, twice if need be.
---@param fn function
---@param ... any
---@return any ... up to three results
function needs.persist(fn, ...)
  local ok, first, second, third = check.attempt(fn, ...)
  if ok then return first, second, third end
  if type(first) == "string" and string.find(first, "cu%u+ failed: ") then return fn(...) end
  error(first, 0)
end

return needs
