--- NumPy's .npy format, versions 1 to 3.

local core = require "cudalua.core"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.dtypes"
local literal = require "cudalua.io.literal"

local npy = { MAGIC = "\147NUMPY" }

local HEADER_LIMIT, ALIGNMENT, MOST_AXES = 1 << 20, 64, 8
local HOST_ORDER = string.pack("=i2", 1):byte() == 1 and "<" or ">"

--- NumPy's code for each dtype, such as "f4", and the reverse. It has no bfloat16.
local codes, by_code = {}, {}
for dtype, facts in pairs(dtypes.facts) do
  local letter = ({ bool = "b", signed = "i", unsigned = "u", float = "f", complex = "c" })[facts.kind]
  if dtype.name ~= "bfloat16" then
    codes[dtype], by_code[letter .. dtype.size] = letter .. dtype.size, dtype
  end
end
by_code["?"] = dtypes.named.bool

---@param array cudalua.Array
---@return string? header
---@return string? problem
function npy.header(array)
  local dtype, shape = array.dtype, array.shape
  if not codes[dtype] then return nil, ('the format has no %s\n  save its :astype("float32")'):format(dtype) end
  local text = ("{'descr': '%s%s', 'fortran_order': False, 'shape': (%s%s), }"):format(
    dtype.size == 1 and "|" or HOST_ORDER,
    codes[dtype],
    table.concat(shape, ", "),
    #shape == 1 and "," or ""
  )
  local padding = (" "):rep(-(#npy.MAGIC + 4 + #text + 1) % ALIGNMENT)
  return npy.MAGIC .. string.pack("<BBs2", 1, 0, text .. padding .. "\n")
end

---@param path string
---@param size integer
---@return table? header
---@return integer|string offset_or_problem
local function read_header(path, size)
  local start, problem = core.read_file(path, #npy.MAGIC, 6)
  if not start then
    return nil, problem --[[@as string]]
  end
  local major, minor = start:byte(1, 2)
  if major < 1 or major > 3 then
    return nil, ("it has version %d.%d of the .npy format; 1 to 3 can be read"):format(major, minor)
  end
  local length, after = string.unpack(major == 1 and "<I2" or "<I4", start, 3)
  local offset = #npy.MAGIC + after - 1
  if length > HEADER_LIMIT then
    return nil, ("its header takes %d bytes, and the limit is %d"):format(length, HEADER_LIMIT)
  end
  if offset + length > size then return nil, "the file is cut short" end
  local header = literal.parse(core.read_file(path, offset, length) or "")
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

---@param descr any
---@return cudalua.DType? dtype
---@return string order_or_problem
local function read_descr(descr)
  if type(descr) ~= "string" then return nil, "it holds records, which have no dtype here" end
  local order, code = descr:match "^([<>|=]?)(.*)$"
  if code:find "^O" then return nil, "it holds pickled Python objects, which are never loaded" end
  if not by_code[code] then return nil, ("its type %s matches no dtype"):format(core.describe(descr)) end
  return by_code[code], order
end

--- Checked before anything is allocated. Floats count, since they do not wrap.
---@param shape any[]
---@param element_size integer
---@param available integer
---@return string? problem
local function check_shape(shape, element_size, available)
  if #shape > MOST_AXES then return ("it has %d axes, and an array has at most %d"):format(#shape, MOST_AXES) end
  local bytes, span = element_size + 0.0, element_size + 0.0
  for _, extent in ipairs(shape) do
    if math.type(extent) ~= "integer" or extent < 0 then return "its header is malformed" end
    bytes, span = bytes * extent, span * math.max(extent, 1)
  end
  if bytes > available or span >= 2 ^ 63 then
    return ("the file is cut short: shape {%s} needs %.0f bytes, and it has %d"):format(
      table.concat(shape, ", "),
      span,
      available
    )
  end
end

---@param path string
---@param size integer the file's
---@return cudalua.Array? on_host
---@return string? problem
function npy.read(path, size)
  local header, offset = read_header(path, size)
  if not header then
    return nil, offset --[[@as string]]
  end
  ---@cast offset integer
  local dtype, order = read_descr(header.descr)
  if not dtype then return nil, order end
  local problem = check_shape(header.shape, dtype.size, size - offset)
  if problem then return nil, problem end
  local shape, rank = { 1 }, #header.shape
  for axis, extent in ipairs(header.shape) do
    shape[header.fortran_order and rank + 1 - axis or axis] = extent
  end
  local stored = core.empty(core.cpu(), shape, dtype)
  problem = select(2, core.read_into(path, offset, stored))
  if problem then return nil, problem end
  core.normalize(stored, order:find "[<>]" ~= nil and order ~= HOST_ORDER)
  if not header.fortran_order then return stored end
  local _ <close> = stored
  return copy.copy(stored:transpose())
end

return npy
