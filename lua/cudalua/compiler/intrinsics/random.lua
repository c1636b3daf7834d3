--- Random numbers inside kernels.

local arguments = require "cudalua.compiler.intrinsics.arguments"
local arrays = require "cudalua.compiler.infer.arrays"
local casts = require "cudalua.compiler.infer.casts"
local patterns = require "cudalua.base.patterns"
local values = require "cudalua.compiler.infer.values"

---@type table<string, cudalua.Intrinsic>
local functions = {}

---@param b cudalua.Builder
---@param distribution string
---@return cudalua.Node
local function draw_float(b, distribution)
  local name = string.format("random.%s<%s>", distribution, b.float == "f32" and "float" or "double")
  return b:add("effect", b.float, { detail = name, is_below_one = distribution == "uniform" or nil })
end

functions["math.random"] = function(b, given, name)
  arguments.count(b, given, name, 0, 2)
  if #given == 0 then return { draw_float(b, "uniform") } end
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

for _, distribution in ipairs { "uniform", "normal" } do
  functions["cuda.random." .. distribution] = function(b, given, name)
    if given[1] and (values.is_number(given[1]) or values.is_table(given[1])) then
      b:fail("in a kernel, %s draws one number, and takes only a dtype\n  make arrays on the host", name)
    end
    arguments.count(b, given, name, 0, 1)
    if arguments.is_absent(given, 1) then return { draw_float(b, distribution) } end
    local dtype = arguments.dtype(b, given, 1, name)
    local digits = patterns.DIGITS[dtype.name] or b:fail("%s makes floats, not %s", name, dtype)
    local node = { detail = string.format("random.sparing_%s<%d>", distribution, digits) }
    local drawn = b:add("effect", arrays.element_type(dtype), node)
    if distribution == "normal" then return { casts.to(b, dtype, drawn) } end
    drawn.is_below_one = true
    return { drawn }
  end
end

return { functions = functions }
