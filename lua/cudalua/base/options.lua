--- The options that functions take, and the one reader of option tables.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"

---@class cudalua.Options
---@field target? "cuda"|"cpu"
---@field name? string
---@field fastmath? boolean
---@field lineinfo? boolean
---@field fma? boolean
---@field max_threads? integer
---@field max_registers? integer
---@field defines? table<string, string|number|boolean>
---@field include_dirs? string[]
---@field headers? table<string, string>
---@field flags? string[]
---@field signature? string
---@field float? "float32"|"float64"
---@field checks? boolean
---@field scratch? boolean
---@field races? boolean
---@field heap? integer
---@field dtype? cudalua.DType
---@field init? cudalua.Scalar
---@field arch? string
---@field output? string
---@field colormap? string
---@field min? number
---@field max? number
---@field quality? integer
---@field compress? boolean
---@field runs? integer
---@field trace? string
---@field abi? "c"|"numba"
---@field link? cudalua.Link[]

--- Returns the value to keep; or nil, what was expected, and the part of the value that is wrong.
---@alias cudalua.OptionReader fun(value: any, key: string): any, string?, any

---@type cudalua.OptionReader
local function boolean(value)
  if type(value) == "boolean" then return value end
  return nil, "a boolean", value
end

---@type cudalua.OptionReader
local function line(value)
  if check.is_text(value) and string.find(value, "^[^\r\n]+$") then return value end
  return nil, "a string of one line", value
end

---@type cudalua.OptionReader
local function finite(value)
  if math.type(value) and value - value == 0 then return value end
  return nil, "a finite number", value
end

---@param low integer
---@param high integer
---@return cudalua.OptionReader
local function integer(low, high)
  return function(value)
    local whole = check.to_integer(value)
    if whole and whole >= low and whole <= high then return whole end
    return nil, string.format("an integer from %d to %d", low, high), value
  end
end

---@param ... string
---@return cudalua.OptionReader
local function one_of(...)
  local choices = { ... }
  return function(value, key)
    for _, choice in ipairs(choices) do
      if value == choice then return value end
    end
    check.unknown(key, value, choices)
  end
end

--- Copies the table, so that the user's later changes to it do not reach code that is compiled later.
---@param expected string
---@param is_key fun(key: any, map: table): any
---@param is_value fun(value: any): any
---@return cudalua.OptionReader
local function map_of(expected, is_key, is_value)
  return function(map)
    if type(map) ~= "table" then return nil, expected, map end
    local copy = {}
    for key, value in pairs(map) do
      if not is_key(key, map) then return nil, expected, key end
      if not is_value(value) then return nil, expected, value end
      copy[key] = value
    end
    return copy
  end
end

---@param key any
---@param list table
---@return boolean
local function is_position(key, list) return math.type(key) == "integer" and key >= 1 and key <= #list end

---@param name any
---@return boolean
local function is_header_name(name)
  return line(name, "")
    and not (string.find("/" .. name, "/[./]") or string.find(name, '["\\]') or string.find(name, "^cudalua/"))
end

---@type table<string, cudalua.OptionReader>
local readers = {
  target = one_of("cuda", "cpu"),
  name = line,
  fastmath = boolean,
  lineinfo = boolean,
  fma = boolean,
  max_threads = integer(1, 1024),
  max_registers = integer(16, 255),
  defines = map_of(
    "a table from macro names to numbers, booleans or one-line strings",
    function(key) return type(key) == "string" and string.find(key, "^[A-Za-z_][A-Za-z0-9_]*$") end,
    function(value) return math.type(value) or type(value) == "boolean" or value == "" or line(value, "") end
  ),
  include_dirs = map_of("a list of folders", is_position, function(value) return line(value, "") end),
  headers = map_of("a table from relative file names to their text", is_header_name, check.is_text),
  flags = map_of("a list of strings", is_position, function(value) return line(value, "") end),
  signature = line,
  float = one_of("float32", "float64"),
  checks = boolean,
  scratch = boolean,
  races = boolean,
  heap = integer(256, 1 << 30),
  dtype = function(value) return dtypes.check(value) end,
  init = function(value)
    if dtypes.natural(value) then return value end
    return nil, "a number, a boolean or a complex value", value
  end,
  arch = line,
  output = one_of("ptx", "cubin", "ltoir", "cuda"),
  colormap = one_of("gray", "heat", "viridis", "diverging"),
  min = finite,
  max = finite,
  runs = integer(1, 1 << 24),
  trace = function(value)
    if check.is_text(value) and value ~= "" then return value end
    return nil, "a path", value
  end,
  abi = one_of("c", "numba"),
}

local options = {
  KERNEL = "target name fastmath lineinfo fma max_threads max_registers",
  LUA = "float checks scratch heap races",
  CUDA_C = "defines include_dirs headers flags",
  -- For options that have their readers elsewhere.
  boolean = boolean,
  one_of = one_of,
  integer = integer,
}

---@param groups (string|table<string, cudalua.OptionReader>)[]
---@return table<string, cudalua.OptionReader>
local function readers_of(groups)
  local allowed = {}
  for _, group in ipairs(groups) do
    if type(group) == "string" then
      for key in string.gmatch(group, "%S+") do
        allowed[key] = readers[key]
      end
    else
      for key, reader in pairs(group) do
        allowed[key] = reader
      end
    end
  end
  return allowed
end

--- Returns a checked copy.
---@param given any a table, or nil
---@param ... string|table<string, cudalua.OptionReader> the allowed keys, between spaces or with readers of their own
---@return cudalua.Options
function options.read(given, ...)
  local result = {}
  if given == nil then return result end
  if type(given) ~= "table" then check.fail("options are a table, got %s", core.describe(given)) end
  local allowed = readers_of { ... }
  for key, value in pairs(given) do
    if not allowed[key] then check.unknown("option", key, check.sorted_keys(allowed)) end
    local kept, expected, wrong = allowed[key](value, key)
    if expected then check.fail("option '%s' must be %s, got %s", key, expected, core.describe(wrong)) end
    result[key] = kept
  end
  return result
end

return options
