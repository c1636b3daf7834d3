--- Compiles loops over the elements of arrays, in the calling thread and in row-major order.

local arrays = require "cudalua.compiler.infer.arrays"
local casts = require "cudalua.compiler.infer.casts"
local dtypes = require "cudalua.base.dtypes"
local integers = require "cudalua.compiler.infer.integers"
local operators = require "cudalua.compiler.infer.operators"

local walks = {}

--- Compiled into the kernel.
local function loop(count, turn, first, second, third)
  for index = 1, count do
    first, second, third = turn(index, first, second, third)
  end
  return first, second, third
end

--- A loop from 1 to the count. Each turn is given the state that the last one returned.
---@param b cudalua.Builder
---@param count cudalua.Node
---@param state cudalua.Value[] at most three
---@param turn fun(index: cudalua.Node, state: cudalua.Value[]): cudalua.Value[]?
---@return cudalua.Value[]
function walks.count(b, count, state, turn)
  local function apply(_, given) return turn(given[1], { table.unpack(given, 2, #state + 1) }) end
  local callee = { kind = "intrinsic", name = "turn", apply = apply }
  return { table.unpack(operators.call_library(b, loop, { count, callee, table.unpack(state) }), 1, #state) }
end

--- The same for each index of a shape. A turn is given that element's place in each of the arrays.
---@param b cudalua.Builder
---@param views cudalua.Value[] of one shape
---@param state cudalua.Value[]
---@param turn fun(places: cudalua.Value[], state: cudalua.Value[]): cudalua.Value[]?
---@return cudalua.Value[]
function walks.elements(b, views, state, turn)
  if #views[1].shape == 0 then return turn(views, state) or {} end
  return walks.count(b, views[1].shape[1], state, function(index, carried)
    local rows = {}
    for i, view in ipairs(views) do
      rows[i] = arrays.drop(b, view, 1, index)
    end
    return walks.elements(b, rows, carried, turn)
  end)
end

--- A uint64 of 2^63 or more is a negative integer. It is halved, keeping its last bit so that it is rounded only once.
---@param b cudalua.Builder
---@param bits cudalua.Node
---@param type cudalua.Type
---@return cudalua.Node
local function unsigned_to_float(b, bits, type)
  local int = integers.of(b)
  local half = b:convert(int.bor(int.shr(bits, 1), int.band(bits, 1)), type)
  return b:select(int.lt(bits, 0), b:compute("add", type, half, half), b:convert(bits, type))
end

--- The element at a place, converted as by `astype`.
---@param b cudalua.Builder
---@param place cudalua.Value of no struct
---@param dtype cudalua.DType
---@return cudalua.Value
function walks.load_as(b, place, dtype)
  local value, type = arrays.load(b, place), arrays.element_type(dtype)
  if place.dtype == dtype then return value end
  if place.dtype == dtypes.named.uint64 and (type == "f32" or type == "f64") then
    value = unsigned_to_float(b, value --[[@as cudalua.Node]], dtype.size == 2 and "f64" or type)
  end
  return casts.to(b, dtype, value)
end

return walks
