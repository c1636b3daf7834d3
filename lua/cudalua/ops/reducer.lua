--- `cuda.reduce`: a reduction by a function of the user's.

local core = require "cudalua.core"
local axis_sets = require "cudalua.ops.axis_sets"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"
local elementwise = require "cudalua.ops.elementwise"
local functors = require "cudalua.engines.functors"
local jit = require "cudalua.kernels.jit"
local kernel = require "cudalua.kernels.kernel"
local operands = require "cudalua.ops.operands"
local reduce = require "cudalua.ops.reduce"
local structs = require "cudalua.base.structs"

local reducer = {}

--- It serves for as long as both guards accept the function.
---@class cudalua.UserReduction: cudalua.Reduction
---@field sample cudalua.FunctorSpecialisation of the function on two inputs, whose result is what is accumulated in
---@field folder cudalua.FunctorSpecialisation of the function on two of those

---@param operation cudalua.Operation
---@param device cudalua.Device
---@param input cudalua.DType
---@param init any
---@param skips_nan boolean
---@return cudalua.UserReduction
---@return any[] guarded
local function specialise(operation, device, input, init, skips_nan)
  local none = core.empty(device, 0, input)
  local sample = elementwise.specialise(operation, device, table.pack(none, none), {})
  local dtype = operands.common { core.empty(device, 0, sample.results[1]), init }
  local call = { count = 2, stored = { dtype, dtype }, given = {}, store_in = { dtype }, is_fold = true }
  local fold = skips_nan and "folding_numbers_with<%s, function>{apply}" or "folding_with<%s, function>{{}, apply}"
  local functions = "cudalua::" .. fold .. ", [](auto value) { return value; }"
  local function use() return { functions = string.format(functions, dtypes.facts[dtype].c_element) } end
  local variant = string.format("reduce %s %s %s", device, dtype, skips_nan)
  local folder, guarded = functors.specialise(operation, device, variant, call, use)
  local self = {
    name = "reduce",
    device = device,
    first = folder.machine,
    later = folder.machine,
    item = skips_nan and structs.anonymous("Perhaps", { { "value", dtype }, { "is_there", "bool" } }) or dtype,
    result = dtype,
    identity = init,
    slots = {},
    sample = sample,
    folder = folder,
  }
  return self, guarded
end

---@param given_fn function
---@param given? cudalua.Options
---@return userdata
function reducer.reduce(given_fn, given)
  local fn, chosen = jit.check_operation("reduce", 2, given_fn), kernel.read_lua_options(given, "init")
  local init, target = chosen.init, kernel.target(chosen)
  -- The compiled code does not depend on it.
  chosen.init = nil
  if debug.getinfo(fn, "u").nparams ~= 2 then check.fail "the function for 'reduce' must take two parameters" end
  local operation = functors.operation(chosen.name or "reduce", fn, chosen)
  ---@type table<string, cudalua.UserReduction>
  local known = {}

  ---@return cudalua.UserReduction
  ---@return any[] guarded
  local function reduction_for(device, input, skips_nan)
    local key = tostring(device) .. input.name .. (skips_nan and " numbers" or "")
    local self = known[key]
    local guarded = self and self.sample.guard(fn) and { self.folder.guard(fn) } or {}
    if guarded[1] then return self, guarded end
    self, guarded = specialise(operation, device, input, init, skips_nan)
    known[key] = self
    return self, guarded
  end

  local function call(source, axes)
    local list = table.pack(source)
    local device, array = operands.gather("reduce", list, target), list[1]
    check.argument(1, "reduce", "array", array)
    local set, read = axis_sets.read("reduce", array.ndim, axes)
    local skips_nan = read.skip_nan == true and operands.may_be_nan(array.dtype)
    local self, guarded = reduction_for(device, array.dtype, skips_nan)
    if not set and init == nil then return reduce.to_value(self, array, table.unpack(guarded)) end
    local result = reduce.to_array(self, array, set or axis_sets.ALL, table.unpack(guarded))
    if init ~= nil and array.size > 0 then
      result = elementwise.run(operation, device, table.pack(self.result(init), result), { dtype = self.result })
      if skips_nan then result = require("cudalua.ops.skipping").or_else(result, array, set, self.result(init)) end
    end
    if not set then return result[1] end
    return result
  end
  return core.wrap("array function", { title = "reduction", call = call })
end

return reducer
