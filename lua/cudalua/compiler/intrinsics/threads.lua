--- A thread's position, barriers and warp operations.

local arguments = require "cudalua.compiler.intrinsics.arguments"
local arrays = require "cudalua.compiler.infer.arrays"
local casts = require "cudalua.compiler.infer.casts"
local dtypes = require "cudalua.base.dtypes"
local ir = require "cudalua.compiler.ir"
local unions = require "cudalua.compiler.infer.unions"
local values = require "cudalua.compiler.infer.values"

local AXES = { "x", "y", "z" }
local BLOCK_LIMITS, GRID_LIMITS = ir.BLOCK_LIMITS, { (1 << 31) - 1, 65535, 65535 }
--- In nanoseconds. A GPU sleeps no longer, whatever is asked.
local LONGEST_SLEEP = 1000000

---@type table<string, cudalua.Intrinsic>
local functions = {}

---@type table<string, fun(b: cudalua.Builder): cudalua.Value>
local positions = {}

---@param b cudalua.Builder
---@param what string
---@param axis integer
---@return cudalua.Node
local function position(b, what, axis)
  local high = string.find(what, "^grid_") and BLOCK_LIMITS[axis] * GRID_LIMITS[axis]
    or what == "laneid" and 32
    or (what == "threadIdx" or what == "blockDim") and BLOCK_LIMITS[axis]
    or GRID_LIMITS[axis]
  high = b.is_small_launch and math.min(high, ir.SMALL - 1) or high
  local node = { detail = { what, AXES[axis], axis }, low = 1, high = high, is_small = b.is_small_launch }
  return b:unique("position", "int", what .. axis, node)
end

for _, what in ipairs { "threadIdx", "blockIdx", "blockDim", "gridDim" } do
  positions["cuda." .. what] = function(b)
    arguments.need_threads(b, "cuda." .. what)
    return values.frozen { x = position(b, what, 1), y = position(b, what, 2), z = position(b, what, 3) }
  end
end

positions["cuda.laneid"] = function(b)
  arguments.need_threads(b, "cuda.laneid")
  return position(b, "laneid", 1)
end

local define = arguments.definer(functions)

--- Defines a barrier or a warp operation.
---@param name string
---@param least integer
---@param most integer
---@param apply cudalua.Intrinsic
local function define_waiting(name, least, most, apply)
  define(name, least, most, function(b, given, title)
    arguments.need_waiting(b, title)
    return apply(b, given, title)
  end)
end

for name, what in pairs { grid = "grid_index", gridsize = "grid_size" } do
  define(name, 1, 1, function(b, given, title)
    local count, results = b.captures:fixed_integer(given[1], "the argument of " .. title), {}
    if count < 1 or count > 3 then b:fail("%s takes 1, 2 or 3, got %d", title, count) end
    for axis = 1, count do
      results[axis] = position(b, what, axis)
    end
    return results
  end)
end

--- A number is always true in Lua, so one given as a condition is a mistake brought over from C.
---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param at integer
---@param name string
---@return cudalua.Node
local function condition(b, given, at, name)
  if values.is_number(given[at]) then
    b:fail(
      "bad argument #%d to %s (boolean expected, got %s)\n  0 is true in Lua: write x ~= 0",
      at,
      name,
      values.describe(given[at])
    )
  end
  return unions.truth(b, given[at], arguments.name(b, at))
end

---@param b cudalua.Builder
---@param name string a C++ function
---@param type? cudalua.Type
---@param ... cudalua.Node
---@return cudalua.Node
local function effect(b, name, type, ...) return b:add("effect", type, { detail = name, ... }) end

---@param node cudalua.Node
---@return cudalua.Value[]
local function lanes(node) return { arrays.bounded(node, dtypes.named.uint32) } end

for _, name in ipairs { "threadfence", "threadfence_block", "threadfence_system" } do
  define(name, 0, 0, function(b) effect(b, "__" .. name) end)
end

define_waiting("syncthreads", 0, 0, function(b) effect(b, "__syncthreads") end)

define_waiting("syncgrid", 0, 0, function(b) effect(b, "grid_barrier.wait") end)

for name, type in pairs { syncthreads_count = "int", syncthreads_and = "bool", syncthreads_or = "bool" } do
  define_waiting(name, 1, 1, function(b, given, title)
    local result = effect(b, "__" .. name, type, condition(b, given, 1, title))
    if type == "int" then
      result.low, result.high = 0, BLOCK_LIMITS[1]
    end
    return { result }
  end)
end

---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param name string
---@return cudalua.Node
local function mask(b, given, name)
  local bits = given[1] and arguments.integer(b, given, 1, name) or b:constant(-1)
  return casts.to(b, dtypes.named.uint32, bits) --[[@as any]]
end

define_waiting("syncwarp", 0, 1, function(b, given, name) effect(b, "__syncwarp", nil, mask(b, given, name)) end)
define("activemask", 0, 0, function(b) return lanes(effect(b, "__activemask", "int")) end)

for name, type in pairs { ballot_sync = "int", all_sync = "bool", any_sync = "bool" } do
  define_waiting(
    name,
    2,
    2,
    function(b, given, title)
      return lanes(effect(b, "__" .. name, type, mask(b, given, title), condition(b, given, 2, title)))
    end
  )
end

define_waiting("match_any_sync", 2, 2, function(b, given, name)
  if b.architecture and b.architecture < 70 then
    b:fail(
      "%s needs compute capability 7.0, and this GPU has %d.%d\n  compare the lanes with cuda.shfl_sync instead",
      name,
      b.architecture // 10,
      b.architecture % 10
    )
  end
  return lanes(effect(b, "__match_any_sync", "int", mask(b, given, name), arguments.number(b, given, 2, name)))
end)

define_waiting("match_all_sync", 2, 2, function(b, given, name)
  local members, number = mask(b, given, name), arguments.number(b, given, 2, name)
  return { effect(b, "cudalua::team::match_all", "bool", members, number) }
end)

for _, name in ipairs { "shfl_sync", "shfl_up_sync", "shfl_down_sync", "shfl_xor_sync" } do
  define_waiting(name, 3, 3, function(b, given, title)
    local value = arguments.element(b, given, 2, title)
    local members, lane, one = mask(b, given, title), arguments.integer(b, given, 3, title), b:constant(1)
    if name == "shfl_sync" then
      b:check(
        b:compute("within", "bool", lane, b:constant(32)),
        "lane %d is out of range: lanes count from 1 to 32",
        lane
      )
      lane = b:compute("sub", "int", lane, one)
    end
    local function shuffled(node) return effect(b, "__" .. name, node.type, members, node, lane) end
    return {
      value.kind == "complex" and { kind = "complex", real = shuffled(value.real), imag = shuffled(value.imag) }
        or shuffled(value),
    }
  end)
end

functions["cuda.nanosleep"] = function(b, given, name)
  arguments.count(b, given, name, 1)
  local time = arguments.integer(b, given, 1, name)
  b:check(b:compute("le", "bool", b:constant(0), time), "cuda.nanosleep cannot sleep for %d nanoseconds", time)
  effect(b, "cudalua::team::pause", nil, b:compute("min", "int", time, b:constant(LONGEST_SLEEP)))
end

return { functions = functions, positions = positions }
