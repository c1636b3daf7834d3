--- Shared and local arrays.

local core = require "cudalua.core"
local accesses = require "cudalua.compiler.infer.accesses"
local arguments = require "cudalua.compiler.intrinsics.arguments"
local arrays = require "cudalua.compiler.infer.arrays"
local dtypes = require "cudalua.base.dtypes"
local heap = require "cudalua.compiler.infer.heap"
local ir = require "cudalua.compiler.ir"
local store = require "cudalua.compiler.infer.store"
local tables = require "cudalua.compiler.infer.tables"
local values = require "cudalua.compiler.infer.values"

local MOST_AXES, DYNAMIC_SHARED_BOUND, DYNAMIC_SHARED_ALIGNMENT = core.most_axes, 1 << 20, 16

---@type table<string, cudalua.Intrinsic>
local functions = {}

local define = arguments.definer(functions)

---@param b cudalua.Builder
---@param dtype cudalua.DType
---@param space "shared"|"local"|"dynamic"
---@param count? integer
---@return cudalua.Node
local function new_storage(b, dtype, space, count)
  return b:node("storage", "pointer", { dtype = dtype, detail = { space = space, count = count, is_users = true } })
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

--- The shape and the dtype that are asked for, and the count of elements.
---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param name string
---@param space "shared"|"local"
---@return cudalua.Node[]
---@return cudalua.DType
---@return integer
local function read_request(b, given, name, space)
  local shape, dtype, count = {}, arguments.dtype(b, given, 2, name), 1.0
  for axis, extent in ipairs(extents_of(b, given[1], name)) do
    shape[axis] = b:constant(b.captures:fixed_integer(extent, "the shape of " .. name))
    if shape[axis].value < 0 then b:fail("the shape of %s has a negative extent, %d", name, shape[axis].value) end
    count = count * shape[axis].value
  end
  if count * dtype.size > ir.STORAGE_LIMITS[space] then
    local advice = space == "shared" and "\n  for more, use cuda.dynamic_shared_array" or ""
    b:fail(
      "this %s takes %.0f bytes, and the limit is %d%s",
      name,
      count * dtype.size,
      ir.STORAGE_LIMITS[space],
      advice
    )
  end
  return shape, dtype, math.floor(count)
end

define("shared_array", 2, 2, function(b, given, name)
  local shape, dtype, count = read_request(b, given, name, "shared")
  return { arrays.packed(b, new_storage(b, dtype, "shared", count), shape, "shared") }
end)

--- An array in the heap. The words of neighbouring threads alternate there, so each element has one to itself.
--- The race detector adds a second, for what has been written of it.
---@param b cudalua.Builder
---@param shape cudalua.Node[]
---@param dtype cudalua.DType
---@param count integer
---@return cudalua.Value
local function heap_array(b, shape, dtype, count)
  if 8 % dtype.size ~= 0 then
    local problem = "a local array of %s cannot be made in a recursion, or kept in the heap: its elements must "
    b:fail(problem .. "take 1, 2, 4 or 8 bytes\n  make it once, outside", dtype)
  end
  local words = b.finds_races and 2 or 1
  local owner = heap.allocate(b, math.max(words * count, 1))
  local array = arrays.packed(b, heap.consult(b, "heap.elements<$>(@)", dtype, owner), shape, "local")
  local spacing = heap.consult(b, string.format("cudalua::HEAP_LANES * %d", words * 8 // dtype.size), "short")
  for axis, stride in ipairs(array.strides) do
    array.strides[axis] = b:compute("mul", "int", stride, spacing)
  end
  array.owner, array.is_spaced, b.spare_bytes = owner, true, b.spare_bytes + 8 * words * count
  accesses.renew(b, array, 8 * words * count)
  return array
end

--- Which of its places in memory an evaluation takes, and how many it needs: one more than the arrays of its own that
--- earlier turns of the loops around it have left. The place numbered n has the owner -1 - n.
---@param b cudalua.Builder
---@param maker cudalua.Maker
---@return cudalua.Node
---@return integer
local function free_place(b, maker)
  local carried = {}
  for _, entry in ipairs(maker.carried or {}) do
    carried[#carried + 1] = b.blocks[entry.block.position] == entry.block and entry or nil
  end
  maker.carried = carried
  local place = b:constant(#carried)
  for number = #carried - 1, 0, -1 do
    local is_taken = b:constant(false)
    for _, entry in ipairs(carried) do
      is_taken = b:either(is_taken, b:compute("eq", "bool", entry.owner, b:constant(-1 - number)))
    end
    place = b:select(is_taken, place, b:constant(number))
  end
  return place, #carried + 1
end

functions["cuda.local_array"] = function(b, given, name)
  arguments.count(b, given, name, 2)
  local shape, dtype, count = read_request(b, given, name, "local")
  local maker = store.maker(b)
  if maker.class or b.routine then return { heap_array(b, shape, dtype, count) } end
  local place, places = free_place(b, maker)
  local array = arrays.packed(b, new_storage(b, dtype, "local", count * places), shape, "local")
  array.offset, array.owner =
    b:compute("mul", "int", place, b:constant(count)), b:compute("sub", "int", b:constant(-1), place)
  maker.time, maker.repeats, array.makers = b.count, b:is_in_loop(), { [maker] = true }
  accesses.renew(b, array, count * dtype.size)
  return { array }
end

define("dynamic_shared_array", 1, 3, function(b, given, name)
  local dtype, zero = arguments.dtype(b, given, 1, name), b:constant(0)
  local alignment = dtypes.facts[dtype].alignment
  if alignment > DYNAMIC_SHARED_ALIGNMENT then
    local text = "dynamic shared memory is aligned to %d bytes, and %s needs %d\n  use cuda.shared_array"
    b:fail(text, DYNAMIC_SHARED_ALIGNMENT, dtype, alignment)
  end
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
  local storage = new_storage(b, dtype, "dynamic")
  return { arrays.packed(b, b:add("displace", "pointer", { storage, offset, dtype = dtype }), shape, "shared") }
end)

return { functions = functions }
