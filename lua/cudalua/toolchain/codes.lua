--- Reads the codes by which the compiler reports types. kernels/abi.h has their layout.

local core = require "cudalua.core"
local bits = require "cudalua.base.bits"
local dtypes = require "cudalua.base.dtypes"

local BITS, KNOWN = core.code_bits, core.code_values
local POINTER_BYTES = 8

--- A C++ type. All but `is_pointer` describe what a pointer points to.
---@class cudalua.CType
---@field dtype? cudalua.DType of the type, or of a vector's lanes
---@field is_void boolean
---@field is_struct boolean or anything else that has no dtype
---@field is_pointer boolean
---@field is_const boolean
---@field any_sign boolean
---@field lanes integer
---@field alignment integer
---@field size integer

local codes = {}

---@param code integer
---@return cudalua.CType
function codes.decode(code)
  local element, form = bits.extract(code, BITS.element), bits.extract(code, BITS.form)
  -- Outside a kernel's parameters, a pointer to a pointer is only one to something that has no dtype.
  local is_rows = form == KNOWN.rows
  if is_rows then
    element, form, code = KNOWN.other, KNOWN.pointer, 0
  end
  local facts = form ~= KNOWN.array and core.dtypes[element + 1]
  return {
    dtype = facts and facts.dtype or nil,
    is_void = element == KNOWN.void,
    is_struct = element == KNOWN.other and form ~= KNOWN.array,
    is_pointer = form == KNOWN.pointer,
    is_const = code & BITS.is_const ~= 0,
    any_sign = code & BITS.any_sign ~= 0,
    lanes = bits.extract(code, BITS.lanes),
    alignment = bits.extract(code, BITS.alignment),
    size = is_rows and POINTER_BYTES or bits.extract(code, BITS.size),
  }
end

--- The code that the compiler would give a value of a dtype, or a pointer to one.
---@param dtype? cudalua.DType nil for void
---@param is_pointer boolean
---@param is_const boolean
---@return integer
function codes.encode(dtype, is_pointer, is_const)
  local function field(name, value) return value * (BITS[name] & -BITS[name]) end
  local element = dtype and KNOWN.other or KNOWN.void
  for i, facts in ipairs(core.dtypes) do
    if facts.dtype == dtype then element = i - 1 end
  end
  return field("element", element)
    | field("form", is_pointer and KNOWN.pointer or 0)
    | (is_const and BITS.is_const or 0)
    | (dtype and field("size", dtype.size) | field("alignment", dtypes.facts[dtype].alignment) or 0)
end

--- How many values of a built-in dtype the type is; nil if it is not made of them.
---@param c cudalua.CType
---@param dtype cudalua.DType
---@return integer?
function codes.count_of(c, dtype)
  if not c.dtype then return nil end
  local kind, other = dtypes.facts[dtype].kind, dtypes.facts[c.dtype].kind
  if kind == "complex" and other == "float" and c.lanes == 2 and c.size == dtype.size then return 1 end
  local is_alike = c.any_sign and string.find(kind, "signed") and c.dtype.size == dtype.size
  return (c.dtype == dtype or is_alike) and math.max(c.lanes, 1) or nil
end

--- Such as "int32*", or "3 x float32".
---@param c cudalua.CType
---@param count? integer
---@return string
function codes.show(c, count)
  local items = (count or 1) * (c.is_pointer and 1 or math.max(c.lanes, 1))
  local element = c.dtype and c.dtype.name or c.is_void and "void" or string.format("a type of %d bytes", c.size)
  return (items > 1 and items .. " x " or "") .. element .. (c.is_pointer and "*" or "")
end

return codes
