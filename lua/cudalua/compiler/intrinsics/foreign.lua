--- Calls of the functions that `cuda.declare_device` declares.

local arguments = require "cudalua.compiler.intrinsics.arguments"
local arrays = require "cudalua.compiler.infer.arrays"
local dtypes = require "cudalua.base.dtypes"
local structs = require "cudalua.compiler.infer.structs"
local values = require "cudalua.compiler.infer.values"

--- A place in the thread's own memory.
---@param b cudalua.Builder
---@param dtype cudalua.DType
---@return cudalua.Value
local function scratch(b, dtype)
  local pointer = b:node("storage", "pointer", { dtype = dtype, detail = { space = "local", count = 1 } })
  return arrays.with(arrays.packed(b, pointer, { b:constant(1) }, "local"), { shape = {}, strides = {} })
end

---@param b cudalua.Builder
---@param array cudalua.Value
---@param role string
local function check_contiguous(b, array, role)
  if array.is_spaced then
    b:fail("%s is a local array in the heap, which is not contiguous\n  make it once, outside", role)
  end
  local expected, text = b:constant(1), role .. " is not contiguous\n  pass its :copy()"
  for axis = #array.shape, 1, -1 do
    local extent, stride = array.shape[axis], array.strides[axis]
    local strays =
      b:both(b:invert(b:compute("eq", "bool", stride, expected)), b:compute("lt", "bool", b:constant(1), extent))
    b:insist(b:invert(strays), b.escape(text))
    expected = b:compute("mul", "int", expected, extent)
  end
end

--- The wrapper takes every argument through a pointer, which inlining removes.
---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param position integer
---@param declared cudalua.Declaration
---@return cudalua.Node
local function pass(b, given, position, declared)
  local parameter, role = declared.signature[position], string.format("argument #%d to %s", position, declared.name)
  if not parameter.is_pointer then
    local place = scratch(b, parameter.dtype)
    structs.store_at(b, place, given[position] or values.NIL, arguments.name(b, position), role)
    return place.pointer
  end
  local function suits(value)
    return (value.kind == "array" or value.kind == "element") and value.dtype == (parameter.dtype or value.dtype)
  end
  local expected = parameter.dtype and "array of " .. parameter.dtype.name or "array"
  local array = arguments.get(b, given, position, declared.name, expected, suits)
  if array.read_only and not parameter.is_const then
    b:fail("%s is read-only: %s\n  declare the parameter as const %s", role, array.read_only, parameter.text)
  end
  check_contiguous(b, array, role)
  return structs.address(b, array)
end

---@param declared cudalua.Declaration
---@return cudalua.Value
return function(declared)
  local function apply(b, given)
    local result = scratch(b, declared.signature.result or dtypes.named.int64)
    local call = { result.pointer, detail = declared.symbol, foreign = declared }
    arguments.count(b, given, declared.name, #declared.signature)
    for position = 1, #declared.signature do
      call[position + 1] = pass(b, given, position, declared)
    end
    local status = arrays.bounded(b:add("effect", "int", call), dtypes.named.int32)
    if declared.abi == "numba" then
      b:insist(b:compute("eq", "bool", status, b:constant(0)), declared.name .. " failed with status %d", status)
    end
    return { declared.signature.result and arrays.load(b, result) }
  end
  return { kind = "intrinsic", name = declared.name, apply = apply }
end
