--- The one table of what a kernel can call, beside Lua functions. Each is recognised by identity.

local core = require "cudalua.core"
local base = require "cudalua.compiler.intrinsics.base"
local public_names = require "cudalua.base.public_names"

--- Takes a call's arguments, and returns its results. It is called for each option of a union among them, unless its
--- group has it in `takes_unions`.
---@alias cudalua.Intrinsic fun(b: cudalua.Builder, arguments: cudalua.List, name: string): cudalua.Value[]?

local intrinsics = {}

--- By the name that users know each by.
---@type table<string, cudalua.Value>
local functions = {}

--- For `cuda.threadIdx` and its kin, which are values.
---@type table<string, fun(b: cudalua.Builder): cudalua.Value>
local positions = require("cudalua.compiler.intrinsics.threads").positions

local GROUPS = "base lists text numeric cuda_math bitcast threads collectives memory atomics output random"
for group in string.gmatch(GROUPS, "%S+") do
  local members = require("cudalua.compiler.intrinsics." .. group)
  local takes_unions = members.takes_unions or {}
  for name, apply in pairs(members.functions) do
    functions[name] = { kind = "intrinsic", name = name, apply = apply, takes_unions = takes_unions[name] }
  end
end

--- A standard function is known by its C code, since each opening of a library may make a new closure of it.
---@type table<any, string>
local standard = {}
for prefix, library in pairs { [""] = _ENV, ["math."] = math, ["string."] = string, ["table."] = table } do
  for name, value in pairs(library) do
    if core.c_code(value) and name ~= "require" then standard[core.c_code(value)] = prefix .. name end
  end
end
if base.host_require then standard[core.c_code(base.host_require)] = "require" end
standard[core.c_code((ipairs {}))] = "the iterator of ipairs"
for name, value in pairs(core.libm) do
  standard[value] = "cuda.math." .. name
end

local ADVICE = {
  pcall = "a fault stops its thread, and is raised on the host",
  xpcall = "a fault stops its thread, and is raised on the host",
  ["math.randomseed"] = "call cuda.random.seed on the host",
}

--- The compile-time value of a host value that the compiler knows.
---@param b cudalua.Builder
---@param object any
---@return cudalua.Value?
function intrinsics.recognise(b, object)
  if getmetatable(object) == "cudalua.device function" then
    return require "cudalua.compiler.intrinsics.foreign"(core.unwrap("device function", object))
  end
  local name = public_names.of[object] or standard[object] or standard[core.c_code(object)]
  if not name then return nil end
  if positions[name] then return positions[name](b) end
  local advice = ADVICE[name]
    or string.find(name, "^string") and "take the string apart with string.byte and string.sub"
    or "call it on the host, and pass the result in"
  return functions[name] or { kind = "unusable", name = name, problem = "cannot be used in a kernel\n  " .. advice }
end

return intrinsics
