--- NumPy's descriptions of dtypes, as .npy headers hold them.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"

local descr = {}

local HOST_ORDER = string.byte(string.pack("=i2", 1)) == 1 and "<" or ">"
local MOST_BYTES, MALFORMED = 1 << 20, "its header is malformed"

--- NumPy's code for each dtype, such as "f4", and the reverse. It has no bfloat16.
local codes, by_code = {}, { ["?"] = dtypes.named.bool }
for _, dtype in pairs(dtypes.named) do
  local letter = ({ bool = "b", signed = "i", unsigned = "u", float = "f", complex = "c" })[dtypes.facts[dtype].kind]
  if dtype.name ~= "bfloat16" then
    codes[dtype], by_code[letter .. dtype.size] = letter .. dtype.size, dtype
  end
end

---@param name string
---@return string
local function quote(name)
  return "'"
    .. string.gsub(name, "[%c'\\]", function(byte) return string.format("\\x%02x", string.byte(byte)) end)
    .. "'"
end

--- A struct's padding is written as fields with no name, as NumPy writes it.
---@param dtype cudalua.DType
---@return string? text
---@return string? problem
function descr.write(dtype)
  local fields, parts, size = dtypes.facts[dtype].fields, {}, 0
  if codes[dtype] then return string.format("'%s%s'", dtype.size == 1 and "|" or HOST_ORDER, codes[dtype]) end
  if not fields then return nil, string.format('the format has no %s\n  save its :astype("float32")', dtype) end
  local function pad(offset)
    parts[#parts + 1] = offset > size and string.format("('', '|V%d')", offset - size) or nil
  end
  for _, field in ipairs(fields) do
    local text, problem = descr.write(field.dtype)
    if not text then return nil, problem end
    if not utf8.len(field.name) then return nil, string.format("the name of a field of %s is not UTF-8", dtype) end
    pad(field.offset)
    parts[#parts + 1] =
      string.format("(%s, %s%s)", quote(field.name), text, field.count and ", (" .. field.count .. ",)" or "")
    size = field.offset + field.dtype.size * (field.count or 1)
  end
  pad(dtype.size)
  return "[" .. table.concat(parts, ", ") .. "]"
end

--- A field with several axes becomes one run of values.
---@param shape any
---@return integer|false|nil count nil for a single value, and false if there is no such count
local function read_count(shape)
  local count = 1
  for _, extent in ipairs(type(shape) == "table" and shape or { shape }) do
    if math.type(extent) ~= "integer" or extent < 1 or extent > MOST_BYTES // count then return false end
    count = count * extent
  end
  if shape == nil or type(shape) == "table" and #shape == 0 then return nil end
  return count
end

---@param list any[]
---@return cudalua.Stored?
---@return string? problem
local function read_record(list)
  local stored, fields = { offset = 0, size = 0, fields = {} }, {}
  for _, item in ipairs(list) do
    if type(item) ~= "table" then return nil, MALFORMED end
    local name, count = type(item[1]) == "table" and item[1][2] or item[1], read_count(item[3])
    local padding = name == "" and type(item[2]) == "string" and string.match(item[2], "^|?V(%d%d?%d?%d?%d?%d?)$")
    ---@type table?, string?
    local field, problem = { size = tonumber(padding or "0") }, nil
    if not padding then
      field, problem = descr.read(item[2])
    end
    if not field then return nil, problem end
    if not check.is_text(name) or count == false then return nil, MALFORMED end
    field.offset, field.count, stored.size = stored.size, count, stored.size + field.size * (count or 1)
    if stored.size > MOST_BYTES then return nil, string.format("its records take over %d bytes each", MOST_BYTES) end
    if not padding then
      stored.fields[#fields + 1], fields[#fields + 1] = field, { name, field.dtype, count }
    end
  end
  local ok, dtype = check.attempt(require("cudalua.base.structs").anonymous, "record", fields)
  if not ok then return nil, (string.gsub(tostring(dtype), "^.-:%d+: ", "")) end
  stored.dtype = dtype
  return stored
end

---@param value any a header's 'descr'
---@return cudalua.Stored?
---@return string? problem
function descr.read(value)
  if type(value) == "table" then return read_record(value) end
  if type(value) ~= "string" then return nil, MALFORMED end
  local order, code = string.match(value, "^([<>|=]?)(.*)$")
  local dtype = by_code[code]
  if string.find(code, "^O") then return nil, "it holds pickled Python objects, which are never loaded" end
  if not dtype then return nil, string.format("its type %s matches no dtype", core.describe(value)) end
  return {
    dtype = dtype,
    offset = 0,
    size = dtype.size,
    is_swapped = string.find(order, "[<>]") ~= nil and order ~= HOST_ORDER,
  }
end

return descr
