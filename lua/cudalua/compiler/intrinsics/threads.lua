--- A thread's position, shared and local memory, barriers and warp operations.

local core = require "cudalua.core"
local arguments = require "cudalua.compiler.intrinsics.arguments"
local arrays = require "cudalua.compiler.infer.arrays"
local check = require "cudalua.base.check"
local casts = require "cudalua.compiler.infer.casts"
local dtypes = require "cudalua.base.dtypes"
local ir = require "cudalua.compiler.ir"
local tables = require "cudalua.compiler.infer.tables"
local values = require "cudalua.compiler.infer.values"

local AXES, MOST_AXES, DYNAMIC_SHARED_BOUND = { "x", "y", "z" }, core.most_axes, 1 << 20
local BLOCK_LIMITS, GRID_LIMITS = { 1024, 1024, 64 }, { (1 << 31) - 1, 65535, 65535 }

---@type table<string, cudalua.Intrinsic>
local functions = {}

---@type table<string, fun(b: cudalua.Builder): cudalua.Value>
local positions = {}

--- Some callers run a function for elements and not for threads, and so have no use for these.
---@param b cudalua.Builder
---@param name string
local function need_threads(b, name)
  if b.forbids_threads then
    b:fail("%s cannot be used in %s\n  write a kernel with cuda.jit", name, b.forbids_threads)
  end
end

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
  return b:unique("position", "int", what .. axis, { detail = { what, AXES[axis] }, low = 1, high = high })
end

for _, what in ipairs { "threadIdx", "blockIdx", "blockDim", "gridDim" } do
  positions["cuda." .. what] = function(b)
    need_threads(b, "cuda." .. what)
    return values.frozen { x = position(b, what, 1), y = position(b, what, 2), z = position(b, what, 3) }
  end
end

positions["cuda.laneid"] = function(b)
  need_threads(b, "cuda.laneid")
  return position(b, "laneid", 1)
end

--- Adds a function that only a kernel's own threads can call. A local array serves any function.
---@param name string
---@param least integer arguments
---@param most integer
---@param apply cudalua.Intrinsic
local function define(name, least, most, apply)
  functions["cuda." .. name] = function(b, given, title)
    if name ~= "local_array" and b:user_frames()[1] then need_threads(b, title) end
    arguments.count(b, given, title, least, most)
    return apply(b, given, title)
  end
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

---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param at integer
---@param name string
---@return cudalua.DType
local function dtype_argument(b, given, at, name)
  local value = arguments.get(
    b,
    given,
    at,
    name,
    "dtype",
    function(x) return x.kind == "dtype" or x.kind == "string" end
  )
  local dtype = value.dtype or dtypes.named[value.text]
  if dtypes.definitions[value.text] then
    b:fail("inside a kernel, give the struct '%s' itself, not its name", value.text)
  end
  if not dtype then b:fail("unknown dtype '%s'%s", value.text, check.suggestion(value.text, dtypes.names)) end
  if dtypes.facts[dtype].has_pointers then b:fail("%s holds a pointer, so it cannot be an array's element", dtype) end
  return dtype
end

---@param b cudalua.Builder
---@param shape cudalua.Value
---@param name string
---@return cudalua.Value[]
local function extents_of(b, shape, name)
  if not values.is_table(shape) then return { shape } end
  local count, extents = b.captures:fixed_integer(tables.length(b, shape), "the length of a shape"), {}
  if count < 1 or count > MOST_AXES then
    b:fail("the shape for %s has %d axes, and an array has 1 to %d", name, count, MOST_AXES)
  end
  for axis = 1, count do
    extents[axis] = tables.index(b, shape, b:constant(axis), {})
  end
  return extents
end

for space, limit in pairs(ir.STORAGE_LIMITS) do
  define(space .. "_array", 2, 2, function(b, given, name)
    local shape, dtype, count = extents_of(b, given[1], name), dtype_argument(b, given, 2, name), 1.0
    for axis, extent in ipairs(shape) do
      shape[axis] = b:constant(b.captures:fixed_integer(extent, "the shape of " .. name))
      if shape[axis].value < 0 then b:fail("the shape of %s has a negative extent, %d", name, shape[axis].value) end
      count = count * shape[axis].value
    end
    if count * dtype.size > limit then
      b:fail(
        "this %s takes %.0f bytes, and the limit is %d%s",
        name,
        count * dtype.size,
        limit,
        space == "shared" and "\n  for more, use cuda.dynamic_shared_array" or ""
      )
    end
    local storage =
      b:node("storage", "pointer", { dtype = dtype, detail = { space = space, count = math.tointeger(count) } })
    return { arrays.packed(b, storage, shape, space) }
  end)
end

define("dynamic_shared_array", 1, 3, function(b, given, name)
  local dtype, zero = dtype_argument(b, given, 1, name), b:constant(0)
  local function int(op, x, y) return b:compute(op, "int", x, y) end
  local total, size =
    b:unique("shared_bytes", "int", true, { low = 0, high = DYNAMIC_SHARED_BOUND }), b:constant(dtype.size)
  local offset = arguments.is_absent(given, 3) and zero or arguments.integer(b, given, 3, name)
  b:check(
    b:both(b:compute("le", "bool", zero, offset), b:compute("eq", "bool", int("mod", offset, size), zero)),
    string.format(
      "the byte offset of a dynamic shared array is %%d, which is not a multiple of %d from 0 up",
      dtype.size
    ),
    offset
  )
  local shape = arguments.is_absent(given, 2) and { int("idiv", int("sub", total, offset), size) }
    or extents_of(b, given[2], name)
  ---@cast shape any[]
  local bytes, bound = size, b:constant(DYNAMIC_SHARED_BOUND)
  for axis, extent in ipairs(shape) do
    shape[axis] = values.integer(b, extent, nil, "the shape of " .. name)
    b:check(
      b:compute("le", "bool", zero, shape[axis]),
      "a dynamic shared array has the negative extent %d",
      shape[axis]
    )
    bytes = int("mul", int("min", bytes, bound), int("min", shape[axis], bound))
  end
  b:check(
    b:compute("le", "bool", bytes, int("sub", total, offset)),
    "a dynamic shared array needs %d bytes from offset %d, and the "
      .. "launch gave %d\n  ask for them with kernel[{grid, block, shared = bytes}]",
    bytes,
    offset,
    total
  )
  local storage = b:node("storage", "pointer", { dtype = dtype, detail = { space = "dynamic" } })
  return { arrays.packed(b, b:add("displace", "pointer", { storage, offset, dtype = dtype }), shape, "shared") }
end)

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
  return values.truth(b, given[at], arguments.name(b, at))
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

for _, name in ipairs { "syncthreads", "threadfence", "threadfence_block", "threadfence_system" } do
  define(name, 0, 0, function(b) effect(b, "__" .. name) end)
end

define("syncgrid", 0, 0, function(b, _, name)
  if b.device_kind == "cpu" then
    b:fail("%s needs a GPU: the cpu device does not run all blocks at once\n  split the kernel in two launches", name)
  end
  effect(b, "grid_barrier.wait")
end)

for name, type in pairs { syncthreads_count = "int", syncthreads_and = "bool", syncthreads_or = "bool" } do
  define(name, 1, 1, function(b, given, title)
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

define("syncwarp", 0, 1, function(b, given, name) effect(b, "__syncwarp", nil, mask(b, given, name)) end)
define("activemask", 0, 0, function(b) return lanes(effect(b, "__activemask", "int")) end)

for name, type in pairs { ballot_sync = "int", all_sync = "bool", any_sync = "bool" } do
  define(
    name,
    2,
    2,
    function(b, given, title)
      return lanes(effect(b, "__" .. name, type, mask(b, given, title), condition(b, given, 2, title)))
    end
  )
end

define("match_any_sync", 2, 2, function(b, given, name)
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

for _, name in ipairs { "shfl_sync", "shfl_up_sync", "shfl_down_sync", "shfl_xor_sync" } do
  define(name, 3, 3, function(b, given, title)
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

return { functions = functions, positions = positions }
