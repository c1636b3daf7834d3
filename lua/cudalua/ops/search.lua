--- `cuda.searchsorted`.

local core = require "cudalua.core"
local builtin = require "cudalua.toolchain.builtin"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local operands = require "cudalua.ops.operands"
local options = require "cudalua.base.options"

local named = dtypes.named
local OPTIONS = { side = options.one_of("left", "right") }
--- The values that are worth a block on the CPU.
local CPU_SHARE = 1 << 12

local search = {}

--- The dtype that both are compared in.
---@param sorted cudalua.Array
---@param values cudalua.Array
---@return cudalua.DType
local function key_dtype(sorted, values)
  local common = operands.promote(sorted.dtype, values.dtype)
  if dtypes.facts[common].kind == "complex" then
    check.fail("%s values have no order, so they cannot be searched", common)
  end
  if common == named.bool then return named.uint8 end
  return operands.may_be_nan(common) and operands.summing(common) or common
end

---@param sorted cudalua.Array
---@param values cudalua.Array
---@param is_right boolean
---@return cudalua.Array
local function places_of(sorted, values, is_right)
  local device, types = sorted.device, { key_dtype(sorted, values), sorted.dtype, values.dtype }
  local out = core.empty(device, values.shape, named.int64)
  if out.size == 0 or #sorted == 0 then return copy.fill(out, 1) end
  local flat, instance = operands.reshaped(values, -1), string.format("<%s, %%s, %%s, %%s>", is_right)
  if device.kind == "cpu" then
    local blocks = (out.size + CPU_SHARE - 1) // CPU_SHARE
    builtin.loop("cpu/search.cu", "search_in_loop" .. instance, types, device, blocks, out, sorted, flat)
  else
    builtin.launch("search.cu", "search_sorted" .. instance, types, device, out.size, out, sorted, flat)
  end
  return out
end

---@param source cudalua.Array|table
---@param sought cudalua.Array|table|number|boolean
---@param given? table
---@return cudalua.Array|integer
function search.searchsorted(source, sought, given)
  local list = table.pack(source, sought)
  local device = operands.gather("searchsorted", list)
  local sorted, values, read = list[1], list[2], options.read(given, OPTIONS) --[[@as table]]
  if not (operands.is_array(sorted) and sorted.ndim == 1) then check.refuse(1, "searchsorted", "vector", sorted) end
  if operands.is_array(values) then return places_of(sorted, values, read.side == "right") end
  -- Beside a uint64, an int64 would be compared as a float.
  local is_unsigned = sorted.dtype == named.uint64 and math.type(values) == "integer" and values >= 0
  local dtype = is_unsigned and named.uint64 or dtypes.natural(values) --[[@as cudalua.DType]]
  local one <close> = copy.fill(core.empty(device, 1, dtype), values)
  local place <close> = places_of(sorted, one, read.side == "right")
  return place[1]
end

return search
