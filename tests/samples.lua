-- Seeded random arrays for property tests, with their values as flat Lua lists.

local t, cuda = require "support", require "cudalua"
local samples = {}

local EDGES = { 0, 1, -1, 127, -128, 255, math.maxinteger, math.mininteger }

function samples.value(name, is_wild)
  if name == "bool" then return math.random(2) == 1 end
  if name:find "complex" then return cuda.complex(math.random(-9, 9), math.random(-9, 9)) end
  local is_float = name:find "float"
  if is_wild and math.random(6) == 1 then
    return cuda[name](t.pick(is_float and { t.NAN, math.huge, -math.huge, -0.0 } or EDGES))
  end
  return cuda[name](math.random(-40, 40) / (is_float and 4 or 1) + (name:find "uint" and 40 or 0))
end

function samples.flat(array) return array:to_host():reshape(array.size):to_table() end

-- An array of the shape, which at random is contiguous, offset, strided and reversed, or transposed.
function samples.array(name, shape, is_wild)
  local form, whole, ranges, size = math.random(4), {}, {}, 1
  for axis, extent in ipairs(shape) do
    whole[axis] = form == 4 and shape[#shape + 1 - axis]
      or form == 3 and 2 * extent
      or extent + (form == 2 and axis == 1 and 1 or 0)
    ranges[axis], size = form == 3 and { -1, 1, -2 } or form == 2 and axis == 1 and { 2 } or {}, size * whole[axis]
  end
  local array = cuda.to_device(t.list(size, function() return samples.value(name, is_wild) end), name):reshape(whole)
  array = form == 4 and array:transpose() or array:view(table.unpack(ranges))
  return array, samples.flat(array)
end

-- The runs of a flat list along an axis, in the order of the other axes, and each item's position in the list.
function samples.lanes(values, shape, axis)
  local outer, inner, lanes, positions = 1, 1, {}, {}
  for i, extent in ipairs(shape) do
    outer, inner = outer * (i < axis and extent or 1), inner * (i > axis and extent or 1)
  end
  for lane = 0, outer * inner - 1 do
    positions[lane + 1] = t.list(
      shape[axis],
      function(k) return (lane // inner * shape[axis] + k - 1) * inner + lane % inner + 1 end
    )
    lanes[lane + 1] = t.list(shape[axis], function(k) return values[positions[lane + 1][k]] end)
  end
  return lanes, positions
end

-- Lua's `<`, with a uint64 as unsigned and false before true.
function samples.less(name, a, b)
  if name == "bool" then return b and not a end
  if name == "uint64" then return math.ult(a, b) end
  return a < b
end

return samples
