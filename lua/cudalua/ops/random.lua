--- `cuda.random` on the host.

local core = require "cudalua.core"
local builtin = require "cudalua.toolchain.builtin"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"
local operands = require "cudalua.ops.operands"
local patterns = require "cudalua.base.patterns"

local DIGITS = patterns.DIGITS
--- The integers that a GPU's thread makes, and the values that are worth a block on the CPU.
local GPU_ITEMS, CPU_SHARE = 8, 1 << 14

local random = {}

--- How a kind of device fills a new array.
---@class cudalua.DrawMethod
---@field floats fun(out: cudalua.Array, digits: integer, is_normal: boolean)
---@field integers fun(out: cudalua.Array, is_narrow: boolean, low: integer, high: integer)

---@param name string
---@param out cudalua.Array
---@param each integer the values that a thread makes
---@param ... integer
local function launch(name, out, each, ...)
  builtin.launch("draw.cu", name, { out.dtype }, out.device, (out.size + each - 1) // each, out, out.size, ...)
end

---@param name string
---@param out cudalua.Array
---@param ... integer
local function loop(name, out, ...)
  local blocks = (out.size + CPU_SHARE - 1) // CPU_SHARE
  builtin.loop("cpu/draw.cu", name, { out.dtype }, out.device, blocks, out, out.size, ...)
end

---@type table<string, cudalua.DrawMethod>
random.methods = {
  cuda = {
    floats = function(out, digits, is_normal)
      launch(string.format("draw_floats<%%s, %d, %s>", digits, is_normal), out, out.dtype.size == 8 and 2 or 4)
    end,
    integers = function(out, is_narrow, low, high)
      launch(string.format("draw_integers<%%s, %d, %s>", GPU_ITEMS, is_narrow), out, GPU_ITEMS, low, high)
    end,
  },
  cpu = {
    floats = function(out, digits, is_normal)
      loop(string.format("draw_floats_in_loop<%%s, %d, %s>", digits, is_normal), out)
    end,
    integers = function(out, is_narrow, low, high)
      loop(string.format("draw_integers_in_loop<%%s, %s>", is_narrow), out, low, high)
    end,
  },
}

---@param seed integer
function random.seed(seed)
  core.seed(check.to_integer(seed) or check.refuse(1, "seed", "integer", seed) --[[@as integer]])
end

for _, name in ipairs { "uniform", "normal" } do
  random[name] = function(shape, given)
    local dtype = dtypes.after_shape(given)
    if not DIGITS[dtype.name] then check.fail("'%s' makes floats, not %s", name, dtype) end
    local out = core.empty(core.current(), shape, dtype)
    random.methods[out.device.kind].floats(out, DIGITS[dtype.name], name == "normal")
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
  random.methods[out.device.kind].integers(out, math.ult(high - low, 0xffffffff), low, high)
  return out
end

--- The order of random keys. They have 64 bits, so that ties, which would favour the ascending order, hardly occur.
---@param count integer
---@return cudalua.Array
function random.permutation(count)
  local length = check.to_integer(count)
  if not length or length < 0 then check.refuse(1, "permutation", "count", count) end
  local keys <close> = random.integers(math.mininteger, math.maxinteger, count)
  return keys:argsort()
end

return random
