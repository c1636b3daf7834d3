--- Random numbers inside kernels.

local arguments = require "cudalua.compiler.intrinsics.arguments"

---@type table<string, cudalua.Intrinsic>
local functions = {}

---@param b cudalua.Builder
---@param distribution string
---@return cudalua.Node
local function draw_float(b, distribution)
  return b:add(
    "effect",
    b.float,
    { detail = string.format("random.%s<%s>", distribution, b.float == "f32" and "float" or "double") }
  )
end

functions["math.random"] = function(b, given, name)
  arguments.count(b, given, name, 0, 2)
  if #given == 0 then
    local unit = draw_float(b, "uniform")
    unit.is_below_one = true
    return { unit }
  end
  local low, high =
    #given == 2 and arguments.integer(b, given, 1, name) or b:constant(1), arguments.integer(b, given, #given, name)
  if #given == 1 then
    local wants_bits = b:compute("eq", "bool", high, b:constant(0))
    low, high =
      b:select(wants_bits, b:constant(math.mininteger), low), b:select(wants_bits, b:constant(math.maxinteger), high)
  end
  b:check(
    b:compute("le", "bool", low, high),
    "bad argument to math.random (the interval from %d to %d is empty)",
    low,
    high
  )
  return {
    b:add(
      "effect",
      "int",
      { low, high, detail = "random.between", low = low.value or math.mininteger, high = high.value or math.maxinteger }
    ),
  }
end

functions["cuda.random.normal"] = function(b, given, name)
  arguments.count(b, given, name, 0)
  return { draw_float(b, "normal") }
end

return { functions = functions }
