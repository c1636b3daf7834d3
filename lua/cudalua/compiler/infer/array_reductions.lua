--- The reductions with no axis in kernels, as loops in the calling thread. Each accumulates in the dtype that the
--- host's does.

local arrays = require "cudalua.compiler.infer.arrays"
local casts = require "cudalua.compiler.infer.casts"
local dtypes = require "cudalua.base.dtypes"
local integers = require "cudalua.compiler.infer.integers"
local operators = require "cudalua.compiler.infer.operators"
local walks = require "cudalua.compiler.infer.array_walks"

local named, facts, sqrt = dtypes.named, dtypes.facts, math.sqrt

--- Each is given an array of no struct.
---@type table<string, fun(b: cudalua.Builder, array: cudalua.Value): cudalua.Value>
local reductions = {}

-- These are compiled into the kernel.

local function add(total, x) return total + x end
local function multiply(total, x) return total * x end
local function divide(total, count) return total / count end
local function any(found, x) return found or x end
local function all(found, x) return found and x end
local function root(x) return sqrt(x) end

local function add_square(total, x, mean)
  local distance = x - mean
  return total + distance * distance
end

local function add_complex_square(total, z, mean)
  local distance = z - mean
  return total + (distance.real * distance.real + distance.imag * distance.imag)
end

---@param b cudalua.Builder
---@param fn function
---@param ... cudalua.Value
---@return cudalua.Value
local function apply(b, fn, ...) return operators.call_library(b, fn, { ... })[1] end

--- Folds the elements, each converted to the dtype, with `fn(total, element, extra)`.
---@param b cudalua.Builder
---@param array cudalua.Value
---@param dtype cudalua.DType
---@param fn function
---@param start cudalua.Value
---@param extra? cudalua.Value
---@return cudalua.Value
local function fold(b, array, dtype, fn, start, extra)
  return walks.elements(
    b,
    { array },
    { start },
    function(places, state) return { apply(b, fn, state[1], walks.load_as(b, places[1], dtype), extra) } end
  )[1]
end

--- The dtype for totals: at least 32 bits for floats, and `whole` for integers and booleans.
---@param dtype cudalua.DType
---@param whole cudalua.DType
---@return cudalua.DType
local function widened(dtype, whole)
  local kind = facts[dtype].kind
  if kind ~= "float" and kind ~= "complex" then return whole end
  return dtype.size == 2 and named.float32 or dtype
end

---@param b cudalua.Builder
---@param array cudalua.Value
---@param dtype cudalua.DType
---@return cudalua.Value
local function sum_as(b, array, dtype) return fold(b, array, dtype, add, casts.to(b, dtype, b:constant(0))) end

function reductions.sum(b, array) return sum_as(b, array, widened(array.dtype, named.int64)) end

function reductions.prod(b, array)
  local dtype = widened(array.dtype, named.int64)
  return fold(b, array, dtype, multiply, casts.to(b, dtype, b:constant(1)))
end

function reductions.mean(b, array)
  return apply(b, divide, sum_as(b, array, widened(array.dtype, named.float64)), arrays.size(b, array))
end

--- The mean is found first, so that data far from zero loses nothing.
function reductions.var(b, array)
  local dtype, mean = widened(array.dtype, named.float64), reductions.mean(b, array)
  local step = mean.kind == "complex" and add_complex_square or add_square
  local squares = fold(b, array, dtype, step, b:constant(0, arrays.element_type(dtype)), mean)
  return apply(b, divide, squares, arrays.size(b, array))
end

function reductions.std(b, array) return apply(b, root, reductions.var(b, array)) end

function reductions.any(b, array) return fold(b, array, named.bool, any, b:constant(false)) end

function reductions.all(b, array) return fold(b, array, named.bool, all, b:constant(true)) end

--- Is one element less than another?
---@param b cudalua.Builder
---@param dtype cudalua.DType
---@param x cudalua.Node
---@param y cudalua.Node
---@return cudalua.Node
local function is_less(b, dtype, x, y)
  if dtype == named.bool then return b:both(b:invert(x), y) end
  if dtype == named.uint64 then
    return b:add("call", "bool", { x, y, detail = "cudalua::lua::ult", fold = math.ult })
  end
  return b:compute("lt", "bool", x, y)
end

--- A NaN beats every number.
---@param b cudalua.Builder
---@param dtype cudalua.DType
---@param goal "min"|"max"
---@param x cudalua.Node
---@param best cudalua.Node
---@return cudalua.Node
local function beats(b, dtype, goal, x, best)
  local is_better = goal == "min" and is_less(b, dtype, x, best) or is_less(b, dtype, best, x)
  if facts[dtype].kind ~= "float" then return is_better end
  local is_first_nan = b:both(b:invert(b:compute("eq", "bool", x, x)), b:compute("eq", "bool", best, best))
  return integers.of(b).either(is_better, is_first_nan)
end

--- The first element that no other beats, and its place in row-major order.
---@param b cudalua.Builder
---@param array cudalua.Value
---@param goal "min"|"max"
---@param name string the method's
---@return cudalua.Value best
---@return cudalua.Value place
local function extreme(b, array, goal, name)
  local int, dtype = integers.of(b), array.dtype
  if facts[dtype].kind == "complex" then b:fail("%s values have no order, so they have no %s", dtype, goal) end
  local problem = string.format("'%s' of no values has no result: the shape is %%s", name)
  arrays.check_shapes(b, int.lt(0, arrays.size(b, array)), problem, array.shape)
  local first = arrays.load(b, arrays.with(array, { shape = {}, strides = {} }))
  local found = walks.elements(b, { array }, { first, b:constant(1), b:constant(1) }, function(places, state)
    local x = arrays.load(b, places[1]) --[[@as cudalua.Node]]
    local best, best_place, place = table.unpack(state --[[@as cudalua.Node[] ]])
    local is_better = beats(b, dtype, goal, x, best)
    return { b:select(is_better, x, best), b:select(is_better, place, best_place), int.add(place, 1) }
  end)
  return found[1], found[2]
end

for _, goal in ipairs { "min", "max" } do
  reductions[goal] = function(b, array) return (extreme(b, array, goal, goal)) end
  reductions["arg" .. goal] = function(b, array) return (select(2, extreme(b, array, goal, "arg" .. goal))) end
end

return reductions
