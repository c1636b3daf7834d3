--- Decides where a captured table's `__index` function runs, for a constant key.
---
---     local view = setmetatable({}, { __index = function(_, key) return a[columns[key]] end })
---
--- It is compiled like any other call, so each thread runs it each time. But one that a kernel cannot run, such as a
--- lazy loader or a cache, is run by the host at each launch, and its result is a capture.

local bytecode = require "cudalua.compiler.front.bytecode"
local Captures = require "cudalua.compiler.infer.captures"
local check = require "cudalua.base.check"

local LONGEST_CHAIN = 32

local getters = {}

--- Its key in the knowledge of what the host must run.
---@param host cudalua.Value
---@param key any
---@return string
local function path_of(host, key) return string.format("%s/getter:%s", host.source.path, key) end

--- Does reading the key call a function of the user's, which has not been found to need the host?
---@param b cudalua.Builder
---@param host cudalua.Value
---@param key any
---@return boolean
function getters.is_called(b, host, key)
  local object = host.object
  for _ = 1, LONGEST_CHAIN do
    if type(object) ~= "table" then break end
    local meta = rawget(object, key) == nil and debug.getmetatable(object)
    object = meta and rawget(meta, "__index")
  end
  local proto = type(object) == "function" and bytecode.of[object]
  return proto and not proto.is_library and not b.captures.knowledge.pinned[path_of(host, key)] or false
end

--- The host cannot stand in for a function that counts its calls.
---@param b cudalua.Builder
---@param host cudalua.Value
---@param key any
local function check_steady(b, host, key)
  local function read()
    return select(2, check.attempt(function() return host.object[key] end))
  end
  local first, second = read(), read()
  if rawequal(first, second) or first ~= first then return end
  b:give_up(
    "field '%s' of '%s' gives another value each time it is read\n"
      .. "  read it once, and capture the result; or use the option scratch = true",
    key,
    host.source.name
  )
end

--- Compiles a read that calls such a function. If anything in it is refused, the compile starts again without it.
---@param b cudalua.Builder
---@param hosts cudalua.Value[] the tables that it may be of
---@param key any
---@param read fun(): cudalua.Value
---@return cudalua.Value
function getters.compile(b, hosts, key, read)
  local failures, assignments = b.failures, b.refused_assignments
  local ok, value = b:try(read)
  if ok and b.failures == failures then return value end
  if b.has_learnt then b:stop() end
  for _, host in ipairs(hosts) do
    if b.refused_assignments > assignments then check_steady(b, host, key) end
    b.captures.knowledge.pinned[path_of(host, key)] = true
  end
  error(Captures.RETRY, 0)
end

return getters
