--- The reduction engine, `cuda.reduce`, and the named reductions.

local core = require "cudalua.core"
local check = require "cudalua.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.dtypes"
local elementwise = require "cudalua.ops.elementwise"
local Family = require "cudalua.jit.family"
local functor = require "cudalua.ops.functor"
local jit = require "cudalua.jit.init"
local operands = require "cudalua.ops.operands"
local options = require "cudalua.options"

local named, facts, ult = dtypes.named, dtypes.facts, math.ult
--- As in kernels/reduce.cuh.
local THREADS, ITEMS = 256, 32

local reduce = {}

---@param operation cudalua.Operation
---@param input cudalua.Array
---@param dtype cudalua.DType what is accumulated in
---@param is_indexed boolean
---@return cudalua.Form
local function form_for(operation, input, dtype, is_indexed)
  local stored = is_indexed and { dtype, named.int64, dtype, named.int64 } or { dtype, dtype }
  local call = {
    count = #stored,
    stored = stored,
    read_as = {},
    given = {},
    store_in = { dtype, is_indexed and named.int64 or nil },
  }
  local variant = ("reduce %s %s %s"):format(input.device, input.dtype, dtype)
  return Family.of(operation.fn, operation.key):find(variant, function(family)
    return functor.compile(
      operation,
      family,
      input.device,
      call,
      function()
        return "reduce.cuh",
          {
            ("cudalua::array<const %s, 3> in"):format(facts[input.dtype].c_name),
            "const long long *indices",
            facts[dtype].c_name .. " *out",
            "long long *out_indices, int team, bool across",
          },
          ("cudalua::reduce<%s>(apply, in, indices, out, out_indices, team, across)"):format(is_indexed)
      end
    )
  end, operation.fn)
end

--- Folds the middle axis of {outer, count, inner}, which is not empty. Returns the values, or else their indices.
---@param operation cudalua.Operation
---@param input cudalua.Array
---@param dtype cudalua.DType
---@param is_indexed boolean
---@param indices? cudalua.Array the last pass's
---@return cudalua.Array
local function fold(operation, input, dtype, is_indexed, indices)
  local outer, count, inner = table.unpack(input.shape)
  local across, team = inner > 1, 1
  while team * (across and ITEMS or 4) < count and 2 * team * math.min(inner, 32) <= THREADS do
    team = 2 * team
  end
  local shape = { outer, (count + team * ITEMS - 1) // (team * ITEMS), inner }
  local form, out = form_for(operation, input, dtype, is_indexed), core.empty(input.device, shape, dtype)
  local places = is_indexed and core.empty(input.device, shape, named.int64) or nil
  core.launch(
    form.entry,
    { (out.size * team + THREADS - 1) // THREADS, THREADS },
    functor.arguments(form, operation.fn, {}, { input, indices or core.null, out, places or core.null, team, across })
  )
  if shape[2] == 1 then return places or out end
  local _ <close> = out
  return fold(operation, out, dtype, is_indexed, places)
end

--- Returns an array, with one element if there is no axis, and how many values went into each element.
---@param name string
---@param operation cudalua.Operation
---@param array cudalua.Array
---@param axis any
---@param dtype cudalua.DType
---@param identity any the result for no values; nil makes that an error
---@param is_indexed? boolean
---@return cudalua.Array
---@return integer
local function run(name, operation, array, axis, dtype, identity, is_indexed)
  local folded, rest = { 1, array.size, 1 }, { 1 }
  if axis ~= nil then
    folded, rest = operands.fold(name, array, axis)
  end
  if folded[2] > 0 then
    return fold(operation, operands.reshaped(array, folded), dtype, is_indexed or false):reshape(rest), folded[2]
  end
  if identity == nil then check.fail("'%s' of no values has no result: the shape is %s", name, array.shape) end
  return copy.fill(core.empty(array.device, rest, dtype), dtype(identity)), 0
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
  reduce[name] = function(array, axis)
    check.receiver(name, "array", array)
    local fn, dtype, identity, is_indexed = plan(dtypes.numeric(("'%s'"):format(name), array.dtype))
    local result, count = run(name, elementwise.operation(name, fn), array, axis, dtype, identity, is_indexed)
    if axis == nil then return name == "mean" and result[1] / count or result[1] end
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
  local fn, init = jit.check_function(1, "reduce", given_fn), options.read(given, "init").init
  if debug.getinfo(fn, "u").nparams ~= 2 then check.fail "the function for 'reduce' must take two parameters" end
  local operation = elementwise.operation("reduce", fn)
  local function call(source, axis)
    local list = table.pack(source)
    local device, array = operands.gather("reduce", list), list[1]
    check.argument(1, "reduce", "array", array)
    -- What the function gives for this dtype is what is accumulated in.
    local none = core.empty(device, 0, array.dtype)
    local dtype = elementwise.run(operation, device, table.pack(none, none), {}).dtype
    dtype = operands.common { core.empty(device, 0, dtype), init }
    local result, count = run("reduce", operation, array, axis, dtype, init)
    if init ~= nil and count > 0 then
      result = elementwise.run(operation, device, table.pack(dtype(init), result), { dtype = dtype })
    end
    if axis == nil then return result[1] end
    return result
  end
  return core.wrap("array function", { title = "reduction", call = call })
end

return reduce
