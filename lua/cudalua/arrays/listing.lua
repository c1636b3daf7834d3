--- An array as text: its dtype, shape and device, and the values at its edges.

local core = require "cudalua.core"
local dtypes = require "cudalua.base.dtypes"

local listing = {}

local WHOLE_UP_TO, MOST_VALUES = 100, 400
--- A whole number that was rounded would read as another whole number: 16777216 as 16777220.0.
local EXACT_BELOW = 1e10
local DIGITS = { float16 = 4, bfloat16 = 3, float32 = 7, complex64 = 7 }

local MOST_IN_FIELD = 8

local element

---@param value any
---@param fields cudalua.Field[]
---@return string
local function struct(value, fields)
  local parts = {}
  for i, field in ipairs(fields) do
    local items = {}
    for k = 1, math.min(field.count or 0, MOST_IN_FIELD + 1) do
      items[k] = k > MOST_IN_FIELD and "..." or element(value[field.name][k], field.dtype)
    end
    local text = field.count and "{" .. table.concat(items, ", ") .. "}" or element(value[field.name], field.dtype)
    parts[i] = string.format(
      "%s = %s",
      string.find(field.name, "^[%a_][%w_]*$") and field.name or string.format("[%q]", field.name),
      text
    )
  end
  return "{" .. table.concat(parts, ", ") .. "}"
end

---@param value any
---@param dtype cudalua.DType
---@return string
function element(value, dtype)
  local digits, facts = DIGITS[dtype.name], dtypes.facts[dtype]
  if facts.fields then return struct(value, facts.fields) end
  if facts.target then return core.is_usable(value) and core.describe(value) or tostring(value) end
  local function rounded(x)
    if x - x ~= 0 or x % 1 == 0 and math.abs(x) < EXACT_BELOW then return x end
    return tonumber(string.format("%." .. digits .. "g", x)) + 0.0
  end
  if dtype.name == "uint64" and value < 0 then return string.format("%u", value) end
  if not digits then return tostring(value) end
  if facts.kind == "complex" then return tostring(core.complex(rounded(value.real), rounded(value.imag))) end
  return tostring(rounded(value))
end

listing.element = element

--- How many items are shown at each end of a long axis.
---@param array cudalua.Array
---@return integer
local function choose_edge(array)
  if array.size > 0 and array.size <= WHOLE_UP_TO then return WHOLE_UP_TO end
  for edge = 3, 2, -1 do
    local count = 1
    for _, extent in ipairs(array.shape) do
      count = count * math.min(extent, 2 * edge)
    end
    if count <= MOST_VALUES then return edge end
  end
  return 1
end

---@param array cudalua.Array
---@param edge integer
---@param index integer[] the position on the axes before this one
---@return string
local function list(array, edge, index)
  local axis, parts, i = #index + 1, {}, 1
  local extent, is_last = array.shape[axis], axis == array.ndim
  while i <= extent do
    if i == edge + 1 and extent > 2 * edge then
      parts[#parts + 1], i = "...", extent - edge + 1
    end
    index[axis] = i
    parts[#parts + 1] = is_last and element(core.peek(array, table.unpack(index)), array.dtype)
      or list(array, edge, index)
    i = i + 1
  end
  index[axis] = nil
  local is_one_line = is_last and not dtypes.facts[array.dtype].fields
  return "{" .. table.concat(parts, is_one_line and ", " or ",\n" .. string.rep(" ", axis)) .. "}"
end

--- What is shown in place of values that a kernel may have failed to write.
---@param array cudalua.Array
---@return string?
function listing.pending_fault(array)
  local fault = core.pending_fault(array)
  return fault
    and string.format("(not shown, since a fault is pending, which cuda.synchronize() will raise)\n%s", fault)
end

---@param array cudalua.Array
---@return string
function listing.__tostring(array)
  if not core.is_usable(array) then return "array (freed)" end
  local title = string.format("%s[%s] on %s", array.dtype, table.concat(array.shape, ","), array.device)
  local fault = listing.pending_fault(array)
  if fault then return title .. " " .. fault end
  local values = list(array, choose_edge(array), {})
  return title .. ((array.ndim > 1 or dtypes.facts[array.dtype].fields) and "\n" or " ") .. values
end

return listing
