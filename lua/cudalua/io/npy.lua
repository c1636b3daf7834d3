--- NumPy's .npy format, versions 1 to 3.

local core = require "cudalua.core"
local copy = require "cudalua.arrays.copy"
local descr = require "cudalua.io.descr"
local dtypes = require "cudalua.base.dtypes"
local literal = require "cudalua.io.literal"

local npy = { MAGIC = "\147NUMPY" }

--- A file, or a member of an archive.
---@class cudalua.NpySource
---@field size integer
---@field read fun(offset: integer, size: integer): string?, string?
---@field read_into fun(offset: integer, array: cudalua.Array): true?, string?

---@class cudalua.NpyHeader
---@field item cudalua.Stored
---@field shape integer[] as it is stored, so reversed for Fortran's order
---@field is_fortran boolean
---@field offset integer of the data

local HEADER_LIMIT, ALIGNMENT, MOST_AXES = 1 << 20, 64, core.most_axes

--- The oldest version that can hold the header is used: 2 allows a long one, and 3 names that are not ASCII.
---@param array cudalua.Array
---@return string? header
---@return string? problem
function npy.header(array)
  local shape, type, problem = array.shape, descr.write(array.dtype)
  if not type then return nil, problem end
  local extents = table.concat(shape, ", ") .. (#shape == 1 and "," or "")
  local text = string.format("{'descr': %s, 'fortran_order': False, 'shape': (%s), }", type, extents)
  local version = string.find(text, "[\128-\255]") and 3 or #text + 2 * ALIGNMENT < 1 << 16 and 1 or 2
  if #text + ALIGNMENT > HEADER_LIMIT then
    return nil, string.format("its header would take over %d bytes", HEADER_LIMIT)
  end
  local padding = string.rep(" ", -(#npy.MAGIC + (version == 1 and 4 or 6) + #text + 1) % ALIGNMENT)
  return npy.MAGIC .. string.pack(version == 1 and "<BBs2" or "<BBs4", version, 0, text .. padding .. "\n")
end

---@param source cudalua.NpySource
---@return table? header
---@return integer|string offset_or_problem
local function parse_header(source)
  local start, problem = source.read(#npy.MAGIC, 6)
  if not start then
    return nil, problem --[[@as string]]
  end
  local major, minor = string.byte(start, 1, 2)
  if major < 1 or major > 3 then
    return nil, string.format("it has version %d.%d of the .npy format; 1 to 3 can be read", major, minor)
  end
  local length, after = string.unpack(major == 1 and "<I2" or "<I4", start, 3)
  local offset = #npy.MAGIC + after - 1
  if length > HEADER_LIMIT then
    return nil, string.format("its header takes %d bytes, and the limit is %d", length, HEADER_LIMIT)
  end
  if offset + length > source.size then return nil, "the file is cut short" end
  local text, cause = source.read(offset, length)
  if not text then
    return nil, cause --[[@as string]]
  end
  -- Before version 3, the text is Latin-1.
  if major < 3 then text = string.gsub(text, "[\128-\255]", function(byte) return utf8.char(string.byte(byte)) end) end
  local header = literal.parse(text)
  if
    type(header) ~= "table"
    or header.descr == nil
    or type(header.fortran_order) ~= "boolean"
    or type(header.shape) ~= "table"
  then
    return nil, "its header is malformed"
  end
  return header, offset + length
end

--- Checked before anything is allocated. Floats count, since they do not wrap.
---@param shape any[]
---@param element_size integer
---@param available integer
---@return string? problem
local function check_shape(shape, element_size, available)
  if #shape > MOST_AXES then return string.format("it has %d axes, and an array has at most %d", #shape, MOST_AXES) end
  local bytes, span = element_size + 0.0, element_size + 0.0
  for _, extent in ipairs(shape) do
    if math.type(extent) ~= "integer" or extent < 0 then return "its header is malformed" end
    bytes, span = bytes * extent, span * math.max(extent, 1)
  end
  if bytes > available or span >= 2 ^ 63 then
    return string.format(
      "the file is cut short: shape {%s} needs %.0f bytes, and it has %d",
      table.concat(shape, ", "),
      span,
      available
    )
  end
end

---@param source cudalua.NpySource
---@return cudalua.NpyHeader?
---@return string? problem
function npy.read_header(source)
  local header, offset = parse_header(source)
  if not header then
    return nil, offset --[[@as string]]
  end
  ---@cast offset integer
  local item, problem = descr.read(header.descr)
  if not item then return nil, problem end
  problem = check_shape(header.shape, item.size, source.size - offset)
  if problem then return nil, problem end
  local shape, rank = { 1 }, #header.shape
  for axis, extent in ipairs(header.shape) do
    shape[header.fortran_order and rank + 1 - axis or axis] = extent
  end
  return { item = item, shape = shape, is_fortran = header.fortran_order, offset = offset }
end

---@param source cudalua.NpySource
---@param header cudalua.NpyHeader
---@return cudalua.Array? on_host
---@return string? problem
function npy.read_data(source, header)
  local item = header.item
  local stored = core.empty(core.cpu(), header.shape, item.dtype)
  local raw <close> = item.fields and core.empty(core.cpu(), stored.size * item.size, dtypes.named.uint8) or nil
  local _, problem = source.read_into(header.offset, raw or stored)
  if problem then return nil, problem end
  if raw then
    require("cudalua.arrays.bytes").repack(stored, raw, item)
  else
    core.normalize(stored, item.is_swapped)
  end
  if not header.is_fortran then return stored end
  local reversed <close> = stored
  return copy.copy(reversed:transpose())
end

---@param path string
---@param size integer the file's
---@return cudalua.Array? on_host
---@return string? problem
function npy.read(path, size)
  local source = {
    size = size,
    read = function(offset, count) return core.read_file(path, offset, count) end,
    read_into = function(offset, array) return core.read_into(path, offset, array) end,
  }
  local header, problem = npy.read_header(source)
  if not header then return nil, problem end
  return npy.read_data(source, header)
end

return npy
