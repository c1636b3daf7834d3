--- Copies, converts and fills arrays, within a device and between devices.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local devices = require "cudalua.runtime.devices"
local dtypes = require "cudalua.base.dtypes"
local moves = require "cudalua.arrays.moves"

local MOST_EMPTY_ROWS = 1 << 24

local copy = {}

--- Are they structs whose fields differ in nothing but their alignment?
---@param a cudalua.DType
---@param b cudalua.DType
---@return boolean
local function have_same_fields(a, b)
  local own, others = dtypes.facts[a].fields, dtypes.facts[b].fields
  if not (own and others and #own == #others) then return false end
  for i, field in ipairs(own) do
    local other = others[i]
    if field.name ~= other.name or field.count ~= other.count then return false end
    if field.dtype ~= other.dtype and not have_same_fields(field.dtype, other.dtype) then return false end
  end
  return true
end

---@param to cudalua.Array
---@param from cudalua.Array
---@param dtype cudalua.DType that of the field at the path
---@param path string[]
local function copy_fields(to, from, dtype, path)
  local fields = dtypes.facts[dtype].fields
  if not fields then return copy.assign(to:field(table.unpack(path)), from:field(table.unpack(path))) end
  for _, field in ipairs(fields) do
    path[#path + 1] = field.name
    copy_fields(to, from, field.dtype, path)
    path[#path] = nil
  end
end

--- As `dtypes.convertible`, but it copies structs that are padded differently, as one from a file may be.
---@param array cudalua.Array
---@param dtype cudalua.DType
---@return cudalua.Array
local function convertible(array, dtype)
  if dtypes.facts[array.dtype].layout == dtypes.facts[dtype].layout or not have_same_fields(array.dtype, dtype) then
    return dtypes.convertible(array, dtype)
  end
  local result = core.empty(array.device, nil, dtype, array)
  core.fill(core.recast(result:reshape(-1), dtypes.named.uint8, 0, dtype.size, 1), 0)
  copy_fields(result, array, dtype, {})
  return result
end

--- For arrays on one device that do not overlap. The source broadcasts to the target.
---@param to cudalua.Array
---@param from cudalua.Array
local function copy_within(to, from)
  if to.dtype ~= from.dtype then from = convertible(from, to.dtype) end
  if core.assign(to, from) then return end
  -- One of them is unusable, and these say why.
  core.check_writable(to)
  core.wait_for(from)
end

--- A contiguous copy on the same device.
---@param array cudalua.Array
---@param dtype cudalua.DType
---@return cudalua.Array
local function converted(array, dtype)
  local result = core.empty(array.device, nil, dtype, array)
  copy_within(result, array)
  return result
end

--- A contiguous view of the array, or else a copy. The caller closes it.
---@param array cudalua.Array
---@return cudalua.Array
function copy.packed(array) return array.is_contiguous and array:view() or converted(array, array.dtype) end

--- A contiguous copy on any device.
---@param array cudalua.Array
---@param device cudalua.Device
---@param dtype? cudalua.DType
---@return cudalua.Array
function copy.moved(array, device, dtype)
  dtype = dtype or array.dtype
  if device == array.device then return converted(array, dtype) end
  local packed <close> = (dtype ~= array.dtype or not array.is_contiguous) and converted(array, dtype) or nil
  local result = core.empty(device, array.shape, dtype)
  core.copy(result, packed or array)
  return result
end

--- Moves a contiguous host array that nothing else refers to.
---@param staged cudalua.Array
---@param device cudalua.Device
---@return cudalua.Array
function copy.deliver(staged, device)
  -- A graph makes its arrays afresh at each launch, so there even the CPU copies.
  if device == staged.device and not core.is_recording() then return staged end
  local _ <close> = staged
  return copy.moved(staged, device)
end

--- Waits for the device, and gives the array's elements as a contiguous host array. The caller closes it.
---@param array cudalua.Array
---@return cudalua.Array
function copy.on_host(array)
  core.wait_for(array)
  if array.device == core.cpu() and array.is_contiguous then return array:view() end
  return copy.moved(array, core.cpu())
end

---@param array cudalua.Array
---@return cudalua.Array
function copy.copy(array)
  check.receiver("copy", "array", array)
  return converted(array, array.dtype)
end

---@param array cudalua.Array
---@param dtype cudalua.DType|string
---@return cudalua.Array
function copy.astype(array, dtype)
  check.receiver("astype", "array", array)
  dtype = dtypes.check(dtype)
  if dtypes.facts[dtype].fields or dtypes.facts[array.dtype].fields then return converted(array, dtype) end
  return core.convert(array, dtype)
end

---@param array cudalua.Array
---@param device cudalua.Device|string
---@return cudalua.Array
function copy.to(array, device)
  check.receiver("to", "array", array)
  return copy.moved(array, devices.check(device))
end

---@param array cudalua.Array
---@return cudalua.Array
function copy.to_host(array)
  check.receiver("to_host", "array", array)
  if not core.is_recording() then core.wait_for(array) end
  return copy.moved(array, core.cpu())
end

---@param array cudalua.Array
---@param value any
---@return cudalua.Array
function copy.fill(array, value)
  if check.kind(value) == "element" then
    check.receiver("fill", "array", array)
    value = array.dtype(moves.settled(value))
  end
  if core.fill(array, value) then return array end
  local one <close> = core.empty(array.device, 1, array.dtype)
  one[1] = value
  copy_within(array, one)
  return array
end

---@param array cudalua.Array
---@param source cudalua.Array
local function assign_array(array, source)
  local spread = core.broadcast(convertible(source, array.dtype), array.shape)
  if not spread then check.fail("cannot assign shape %s to an array of shape %s", source.shape, array.shape) end
  ---@cast spread cudalua.Array
  if not core.overlaps(array, source) then
    if array.device == source.device then return copy_within(array, spread) end
    if core.copy(array, spread) then return end
  end
  local staged <close> = copy.moved(source, array.device)
  copy_within(array, staged)
end

---@param array cudalua.Array
---@param source cudalua.Array|table
---@return cudalua.Array
function copy.assign(array, source)
  if core.assign(array, source) then return array end
  check.receiver("assign", "array", array)
  core.check_writable(array)
  if type(source) ~= "table" and check.kind(source) ~= "array" then
    check.fail(
      "bad argument #1 to 'assign' (table or array expected, got %s)\n  set every element with :fill(value)",
      core.describe(source)
    )
  end
  local staged <close> = type(source) == "table" and core.from_table(source, array.dtype) or nil
  assign_array(array, staged or source)
  return array
end

---@param array cudalua.Array
---@return table
function copy.to_table(array)
  check.receiver("to_table", "array", array)
  -- An array with no elements takes no memory, however many rows it has.
  local shape, rows = array.shape, 1.0
  for axis = 1, array.size == 0 and #shape - 1 or 0 do
    rows = rows * shape[axis]
    if rows > MOST_EMPTY_ROWS then
      check.fail("the empty shape %s would make %.0f tables, and the limit is %d", shape, rows, MOST_EMPTY_ROWS)
    end
  end
  local host <close> = copy.on_host(array)
  return core.to_table(host)
end

---@param array cudalua.Array
---@return string
function copy.to_bytes(array)
  check.receiver("to_bytes", "array", array)
  local packed <close> = copy.packed(array)
  return core.read(packed)
end

return copy
