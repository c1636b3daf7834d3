--- `cuda.random` on the host.

local core = require "cudalua.core"
local builtin = require "cudalua.toolchain.builtin"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"
local operands = require "cudalua.ops.operands"
local patterns = require "cudalua.base.patterns"

local DIGITS = patterns.DIGITS

local random = {}

---@param seed integer
function random.seed(seed)
  core.seed(check.to_integer(seed) or check.refuse(1, "seed", "integer", seed) --[[@as integer]])
end

for _, name in ipairs { "uniform", "normal" } do
  random[name] = function(shape, given)
    local dtype = dtypes.check(given, dtypes.named.float64)
    if not DIGITS[dtype.name] then check.fail("'%s' makes floats, not %s", name, dtype) end
    local out, each = core.empty(core.current(), shape, dtype), dtype.size == 8 and 2 or 4
    local kernel = string.format("draw_floats<%%s, %d, %s>", DIGITS[dtype.name], name == "normal")
    builtin.launch("draw.cu", kernel, { dtype }, out.device, (out.size + each - 1) // each, out, out.size)
    return out
  end
end

--- Both ends are included, as in math.random.
---@param low integer
---@param high integer
---@param shape cudalua.Shape
---@param given? cudalua.DType|string
---@return cudalua.Array
function random.integers(low, high, shape, given)
  local dtype = dtypes.check(given, dtypes.named.int64)
  if not operands.is_integer(dtype) then check.fail("'integers' makes integers, not %s", dtype) end
  for position = 1, 2 do
    local bound = select(position, low, high)
    if not (check.to_integer(bound) and core.fits(dtype, bound)) then
      check.refuse(position, "integers", dtype.name, bound)
    end
  end
  if dtype == dtypes.named.uint64 and math.ult(high, low) or dtype ~= dtypes.named.uint64 and high < low then
    check.fail("the interval from %d to %d is empty", low, high)
  end
  local out = core.empty(core.current(), shape, dtype)
  builtin.launch("draw.cu", "draw_integers<%s>", { dtype }, out.device, out.size, out, out.size, low, high)
  return out
end

return random
