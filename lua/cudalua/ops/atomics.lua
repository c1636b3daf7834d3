--- `cuda.atomic` on the host, where each operation runs a small Lua kernel on its array's device.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local intrinsic = require("cudalua.base.public_names").intrinsic
local is_integer = require("cudalua.ops.operands").is_integer
local Dispatcher = require "cudalua.kernels.dispatcher"
local rules = require "cudalua.base.atomic_rules"

local grid, type = intrinsic "cuda.grid", type

local host = {}

local function apply(operation, array, index, first, second)
  if second ~= nil then return operation(array, index, first, second) end
  if first ~= nil then return operation(array, index, first) end
  return operation(array, index)
end

local function once(operation, array, index, x, y, old) old[1] = apply(operation, array, index, x, y) end

local function item(operand, i) return type(operand) == "userdata" and operand[i] or operand end

local function scatter(operation, array, indices, first, second)
  local i, axes = grid(1), array.ndim
  if i > #indices then return end
  local row = indices[i]
  local index = { row[1] }
  if axes > 1 then index[2] = row[2] end
  if axes > 2 then index[3] = row[3] end
  if axes > 3 then index[4] = row[4] end
  if axes > 4 then index[5] = row[5] end
  if axes > 5 then index[6] = row[6] end
  if axes > 6 then index[7] = row[7] end
  if axes > 7 then index[8] = row[8] end
  apply(operation, array, index, item(first, i), item(second, i))
end

---@param array cudalua.Array
---@return boolean
local function holds_integers(array) return is_integer(array.dtype) end

---@param title string
---@param array cudalua.Array
---@param index any
---@return integer[]
local function check_index(title, array, index)
  local entries, shape = {}, array.shape
  for axis, extent in ipairs(shape) do
    local entry = type(index) == "table" and index[axis] or index
    entries[axis] = math.type(entry) == "integer" and entry
      or check.fail("the index for %s must be an integer, got %s", title, core.describe(entry))
    if entry < 1 or entry > extent then
      check.fail("index %d is out of range for axis %d of %s[%s]", entry, axis, array.dtype, table.concat(shape, ","))
    end
  end
  return entries
end

---@param title string
---@param array cudalua.Array
---@param value any
---@param count? integer how many values an array of them must have; nil if there can be only one
---@return any
local function check_operand(title, array, value, count)
  local is_array, expected = check.kind(value) == "array", holds_integers(array) and "an integer" or "a number"
  local is_right = is_array
      and count
      and (holds_integers(value) or expected == "a number" and dtypes.facts[value.dtype].kind == "float")
    or math.type(value) == "integer"
    or math.type(value) and expected == "a number"
  if not is_right then
    check.fail(
      "the value for %s on %s must be %s, got %s",
      title,
      string.match(core.describe(array), "%S+"),
      expected,
      core.describe(value)
    )
  end
  if not is_array then
    if not core.fits(array.dtype, value) then
      check.fail("the value for %s, %s, does not fit in %s", title, value, array.dtype)
    end
    return value
  end
  if value.size ~= count then check.fail("%s has %d indices and %d values", title, count, value.size) end
  -- A kernel would read a large uint64 as a negative integer.
  return copy.moved(value, value.device, value.dtype == dtypes.named.uint64 and array.dtype or nil):reshape(-1)
end

---@param name string
---@return fun(...: any): any
local function define(name)
  local rule, title = rules.of[name], "cuda.atomic." .. name
  local operation, is_indexed = intrinsic("cuda.atomic." .. (rule.kernel or name)), rule.operands[1] == "index"
  local single, many = Dispatcher.new(title, {}), Dispatcher.new(title, {})
  return function(...)
    local array, index = ...
    local is_array, is_scatter = check.kind(array) == "array", is_indexed and check.kind(index) == "array"
    local entries = is_scatter and is_array and (array.ndim == 1 and 1 or index.shape[index.ndim])
      or type(index) == "table" and #index
      or 1
    local problem = rules.problem(
      name,
      select("#", ...),
      is_array and array or nil,
      "the first argument is " .. string.gsub(core.describe(array), " array$", ""),
      is_indexed and entries or nil
    )
    if problem then check.fail("%s", problem) end
    local operands, count = { select(is_indexed and 3 or 2, ...) }, is_scatter and index.size // array.ndim or nil
    for i = 1, #rule.operands - (is_indexed and 1 or 0) do
      operands[i] = check_operand(title, array, operands[i], count)
    end
    if not is_scatter then
      local old <close> = core.empty(array.device, 1, array.dtype)
      single:cover(
        array.device,
        1,
        once,
        operation,
        array,
        check_index(title, array, is_indexed and index or not is_indexed and 1),
        operands[1],
        operands[2],
        old
      )
      return old[1]
    end
    if name == "load" then check.fail "cuda.atomic.load takes one index\n  gather with array:take(indices)" end
    if not holds_integers(index) then
      check.fail("the indices for %s must be integers, got %s", title, core.describe(index))
    end
    -- Threads would read indices that others have changed. The values have been copied already.
    local rows <close> = core.overlaps(array, index) and copy.copy(index) or copy.packed(index)
    many:cover(
      array.device,
      count or 0,
      scatter,
      operation,
      array,
      rows:reshape { count, array.ndim },
      operands[1],
      operands[2]
    )
  end
end

for name in pairs(rules.of) do
  host[name] = define(name)
end

return host
