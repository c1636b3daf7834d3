--- The reduction engine, `cuda.reduce`, and the named reductions.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local elementwise = require "cudalua.ops.elementwise"
local functors = require "cudalua.ops.functors"
local jit = require "cudalua.kernels.jit"
local kernel = require "cudalua.kernels.kernel"
local operands = require "cudalua.ops.operands"
local options = require "cudalua.base.options"

local named, facts, ult = dtypes.named, dtypes.facts, math.ult
--- As in kernels/reduce.cuh.
local THREADS, ITEMS = 256, 32
--- Columns from which threads take several, and values from which there are threads enough to take ITEMS each.
local WIDE_FROM, BUSY_FROM = 128, 1 << 22
local ONE_ROW, ONE_BLOCK = { 1, -1, 1 }, { 1, THREADS }

local reduce = {}

--- A reduction of one dtype on one device.
---@class cudalua.Reduction
---@field name string
---@field operation cudalua.Operation
---@field device cudalua.Device
---@field dtype cudalua.DType what is accumulated in
---@field identity any the result for no values; nil makes that an error
---@field is_indexed boolean it gives places, not values
---@field last_used table<integer, cudalua.Specialisation> by the input's dtype and the width
---@field is_fixed? boolean its function captures nothing that can change
---@field single? cudalua.Specialisation which lets one block's worth skip the search, if so
---@field slots cudalua.Array[] idle places for a single result, which the host reads with no copy

---@param self cudalua.Reduction
---@param input cudalua.DType
---@param width integer
---@return cudalua.Specialisation
---@return any[] guarded
local function specialise(self, input, width)
  local dtype, operation, is_indexed = self.dtype, self.operation, self.is_indexed
  local stored = is_indexed and { dtype, named.int64, dtype, named.int64 } or { dtype, dtype }
  local call = { count = #stored, stored = stored, read_as = {}, given = {} }
  call.store_in = { dtype, is_indexed and named.int64 or nil }
  local function engine()
    local parameters = {
      string.format("cudalua::array<const %s, 3> in", facts[input].c_element),
      "const long long *indices",
      facts[dtype].c_element .. " *out",
      "long long *out_indices, int team, bool across",
    }
    local statement = "cudalua::reduce<%s, %d>(apply, in, indices, out, out_indices, team, across)"
    return "reduce.cuh", parameters, string.format(statement, is_indexed, width)
  end
  local variant = string.format("reduce %s %s %s %d", self.device, input, dtype, width)
  return functors.specialise(operation, self.device, variant, call, engine)
end

--- Later passes read the accumulated dtype.
---@param self cudalua.Reduction
---@param input cudalua.Array
---@param width integer
---@return integer
local function key_of(self, input, width) return input.dtype == self.dtype and width or -width end

--- How many neighbouring columns each thread can load at once.
---@param input cudalua.Array
---@param inner integer
---@return integer
local function width_for(input, inner)
  local size = input.dtype.size
  local width, strides = math.min(16 // size, 4), input.strides
  local is_aligned = (strides[1] | strides[2] | inner) % width == 0 and input.ptr % (width * size) == 0
  return inner >= WIDE_FROM and strides[3] == 1 and is_aligned and width or 1
end

--- Folds the middle axis of {outer, count, inner}, which is not empty. Returns the values, or else their indices.
---@param self cudalua.Reduction
---@param input cudalua.Array
---@param shape integer[] which this changes
---@param result? cudalua.Array where they go, if they are to be read at once
---@param indices? cudalua.Array the last pass's
---@return cudalua.Array
local function fold(self, input, shape, result, indices)
  local count, inner, fn = shape[2], shape[3], self.operation.fn
  local across, team, width = inner > 1, 1, inner > 1 and width_for(input, inner) or 1
  local each = across and shape[1] * inner * count >= BUSY_FROM and ITEMS or 4
  while team * each < count and 2 * team * (inner < 32 and inner or 32) <= THREADS do
    team = 2 * team
  end
  shape[2] = (count + team * ITEMS - 1) // (team * ITEMS)
  local key, last = key_of(self, input, width), shape[2] == 1 and result
  local specialisation = self.last_used[key]
  local guarded = specialisation and { specialisation.guard(fn) } or {}
  if not guarded[1] then
    specialisation, guarded = specialise(self, input.dtype, width)
    self.last_used[key] = specialisation
  end
  local out = not self.is_indexed and last or core.empty(self.device, shape, self.dtype)
  local places = self.is_indexed and (last or core.empty(self.device, shape, named.int64)) or nil
  local blocks = (shape[1] * shape[2] * inner // width * team + THREADS - 1) // THREADS
  functors.launch(
    specialisation,
    blocks,
    THREADS,
    guarded,
    input,
    indices or core.null,
    out,
    places or core.null,
    team,
    across
  )
  if shape[2] == 1 then return places or out end
  local _ <close> = out
  return fold(self, out, shape, result, places)
end

--- Returns an array, with one element if there is no axis, and how many values went into each element.
---@param self cudalua.Reduction
---@param array cudalua.Array
---@param axis any
---@return cudalua.Array
---@return integer
local function to_array(self, array, axis)
  local folded, rest = { 1, array.size, 1 }, { 1 }
  if axis ~= nil then
    folded, rest = operands.fold(self.name, array, axis)
  end
  local count = folded[2]
  if count > 0 then return fold(self, operands.reshaped(array, folded), folded):reshape(rest), count end
  if self.identity == nil then
    check.fail("'%s' of no values has no result: the shape is %s", self.name, array.shape)
  end
  return copy.fill(core.empty(self.device, rest, self.dtype), self.dtype(self.identity)), 0
end

--- As `fold` chooses it for one row.
---@param count integer
---@return integer
local function team_for(count)
  local team = THREADS
  while team > 1 and 2 * team >= count do
    team = team // 2
  end
  return team
end

--- A slot is taken, in one step, while it is in use, since a finalizer or another coroutine may reduce too.
---@param self cudalua.Reduction
---@param array cudalua.Array
---@return any
local function to_value(self, array)
  local count = array.size
  if count == 0 then return to_array(self, array, nil)[1] end
  local slot = table.remove(self.slots) or core.slot(self.device, self.is_indexed and named.int64 or self.dtype)
  local row = array.is_contiguous and array:reshape(ONE_ROW) or operands.reshaped(array, ONE_ROW)
  local specialisation = self.single
  if specialisation and count <= THREADS * ITEMS then
    core.launch(specialisation.entry, ONE_BLOCK, row, core.null, slot, core.null, team_for(count), false)
  else
    fold(self, row, { 1, count, 1 }, slot)
    self.single = self.is_fixed and not self.is_indexed and self.last_used[key_of(self, array, 1)] or nil
  end
  local value = slot[1]
  table.insert(self.slots, slot)
  return value
end

---@generic K, V
---@param make fun(key: K): V
---@return table<K, V>
local function memo(make)
  return setmetatable({}, {
    __index = function(known, key)
      known[key] = make(key)
      return known[key]
    end,
  })
end

local function add(a, b) return a + b end
local function any(a, b) return a or b end
local function all(a, b) return a and b end

--- Each says whether a value beats another. A NaN beats every number.
local BEATS = {
  min = { function(a, b) return a < b or a ~= a and b == b end, ult, bool = all },
  max = { function(a, b) return a > b or a ~= a and b == b end, function(a, b) return ult(b, a) end, bool = any },
}

--- Adds a method. `plan` gives the function, the dtype to accumulate in, the identity, and whether indices are kept.
---@param name string
---@param plan fun(dtype: cudalua.DType): function, cudalua.DType, any, boolean?
local function define(name, plan)
  local reductions = memo(function(device)
    return memo(function(input)
      local fn, dtype, identity, is_indexed = plan(dtypes.numeric(string.format("'%s'", name), input))
      local self =
        { name = name, operation = functors.operation(name, fn), device = device, last_used = {}, slots = {} }
      self.dtype, self.identity, self.is_indexed, self.is_fixed = dtype, identity, is_indexed or false, true
      return self
    end)
  end)
  reduce[name] = function(array, axis)
    if not operands.is_array(array) then check.receiver(name, "array", array) end
    local self = reductions[array.device][array.dtype]
    if axis == nil then return name == "mean" and to_value(self, array) / array.size or to_value(self, array) end
    local result, count = to_array(self, array, axis)
    return operands.narrowed(name == "mean" and result / count or result, array)
  end
end

local function multiply(a, b) return a * b end

define("sum", function(dtype) return add, operands.summing(dtype), 0 end)
define("prod", function(dtype) return multiply, operands.summing(dtype), 1 end)
define(
  "mean",
  function(dtype)
    return add, operands.is_integer(operands.summing(dtype)) and named.float64 or operands.summing(dtype), 0
  end
)
define("any", function() return any, named.bool, false end)
define("all", function() return all, named.bool, true end)

for name, tests in pairs(BEATS) do
  local values, places = {}, {}
  for i, beats in ipairs { tests[1], function(a, b) return tests[2](a, b) end } do
    values[i] = function(a, b) return beats(b, a) and b or a end
    places[i] = function(a, at, b, other)
      if beats(b, a) or other < at and not beats(a, b) then return b, other end
      return a, at
    end
  end
  local function variant(dtype)
    if facts[dtype].kind == "complex" then check.fail("%s values have no order, so they have no %s", dtype, name) end
    return dtype == named.uint64 and 2 or 1
  end
  define(name, function(dtype) return dtype == named.bool and tests.bool or values[variant(dtype)], dtype end)
  define(
    "arg" .. name,
    function(dtype) return places[variant(dtype)], dtype == named.bool and named.int8 or dtype, nil, true end
  )
end

---@param given_fn function
---@param given? cudalua.Options
---@return userdata
function reduce.reduce(given_fn, given)
  local fn, chosen = jit.check_operation("reduce", 2, given_fn), kernel.read_options(given, options.LUA, "init")
  local init, target = chosen.init, kernel.target(chosen)
  -- The compiled code does not depend on it.
  chosen.init = nil
  if debug.getinfo(fn, "u").nparams ~= 2 then check.fail "the function for 'reduce' must take two parameters" end
  local operation = functors.operation(chosen.name or "reduce", fn, chosen)
  local known = memo(function() return {} end)

  --- What the function gives for the dtype is what is accumulated in, and its captures may change that.
  local function reduction_for(device, input)
    local self = known[device][input]
    if self and self.sample.guard(fn) then return self end
    local none, sample = core.empty(device, 0, input), {}
    local dtype = operands.common { elementwise.run(operation, device, table.pack(none, none), sample), init }
    self = { name = "reduce", operation = operation, device = device, dtype = dtype, identity = init, last_used = {} }
    self.is_indexed, self.sample, self.slots = false, sample.specialisation, {}
    known[device][input] = self
    return self
  end

  local function call(source, axis)
    local list = table.pack(source)
    local device, array = operands.gather("reduce", list, target), list[1]
    check.argument(1, "reduce", "array", array)
    local self = reduction_for(device, array.dtype)
    if axis == nil and init == nil then return to_value(self, array) end
    local result, count = to_array(self, array, axis)
    if init ~= nil and count > 0 then
      result = elementwise.run(operation, device, table.pack(self.dtype(init), result), { dtype = self.dtype })
    end
    if axis == nil then return result[1] end
    return result
  end
  return core.wrap("array function", { title = "reduction", call = call })
end

return reduce
