local t, cuda, samples = require "support", require "cudalua", require "samples"
local tests = {}

local SHAPES = {
  { 0 },
  { 1 },
  { 64 },
  { 65 },
  { 256 },
  { 257 },
  { 2048 },
  { 2049 },
  { 2, 4097 },
  { 6145 },
  { 2, 8193 },
  { 130, 3 },
  { 2, 0, 3 },
  { 3, 5, 7 },
}

tests["cumsum agrees with plain Lua along every axis"] = function()
  math.randomseed(3)
  for _, name in ipairs { "int8", "uint64", "float32", "complex128" } do
    for _, shape in ipairs(SHAPES) do
      local array, values = samples.array(name, shape, name:find "int")
      for axis = 1, #shape do
        local want, lanes, positions = {}, samples.lanes(values, shape, axis)
        for i, lane in ipairs(lanes) do
          for k, value in ipairs(lane) do
            want[positions[i][k]] = value + (want[positions[i][k - 1]] or 0)
          end
        end
        t.same(samples.flat(array:cumsum(axis < #shape and axis or nil)), want, nil, name)
      end
    end
  end
  t.equal(cuda.ones({ 4200, 2 }, "bool"):cumsum(1)[4200][2], 4200)
end

tests["cumsum carries across groups of tiles"] = function()
  local count = 257 * 4096 + 5
  local sums = cuda.ones({ 2, count }, "int8"):cumsum()
  t.equal(sums:eq(cuda.range(1, count)):all(), true)
end

tests["sorting is stable, with NaN last"] = function()
  math.randomseed(4)
  for _, name in ipairs { "bool", "int8", "int32", "uint64", "float16", "float32", "float64" } do
    for _, shape in ipairs(SHAPES) do
      local array, values = samples.array(name, shape, true)
      local places, sorted = {}, {}
      for _, lane in ipairs((samples.lanes(values, shape, #shape))) do
        local order = t.list(#lane, math.abs)
        table.sort(order, function(i, j)
          local a, b = lane[i], lane[j]
          if a ~= a or b ~= b then return a == a or b ~= b and i < j end
          return samples.less(name, a, b) or a == b and i < j
        end)
        for _, i in ipairs(order) do
          places[#places + 1], sorted[#places + 1] = i, lane[i]
        end
      end
      t.same({ samples.flat(array:argsort()), samples.flat(array:sorted()) }, { places, sorted }, nil, name)
    end
  end
  t.refuses(function() cuda.zeros(1, "complex64"):sorted() end, "cannot be sorted")
end

tests["take and filter choose rows"] = function()
  math.randomseed(5)
  for _, shape in ipairs { { 3000 }, { 40, 3, 2 } } do
    local array = samples.array("float32", shape, true)
    local mask, keeps = samples.array("bool", { #array })
    local rows, kept, indices = array:to_table(), {}, {}
    for i, keep in ipairs(keeps) do
      if keep then
        kept[#kept + 1], indices[#kept + 1] = rows[i], i
      end
    end
    t.same({ array:filter(mask):to_table(), array:take(indices):to_table() }, { kept, kept })
  end
  local a = cuda.range(10, 12)
  t.same(
    { a:take({ { 3 }, { 1 } }):to_table(), a:take({}):to_table(), a:filter(a:lt(0)):to_table() },
    { { { 12 }, { 10 } }, {}, {} }
  )
  t.refuses(function() return a:take { 4 }[1] end, "index 4 is out of range")
  t.refuses(function() cuda.zeros({ 2, 0 }):take({ 7 }):to_table() end, "index 7", "'take' has 2 rows")
  t.refuses(function() a:take { 1.5 } end, "array of integers expected")
  t.same(cuda.zeros({ 0, 2 }):filter({}).shape, { 0, 2 })
  t.refuses(function() a:filter {} end, "mask of shape {0}", "{3}")
  t.refuses(function() a:filter(a) end, "array of booleans expected")
  t.refuses(function() a:filter { true } end, "mask of shape {1}", "{3}")
end

tests["bincount and histogram count"] = function()
  math.randomseed(6)
  local array, values = samples.array("int32", { 70, 1001 }, true)
  for _, last in ipairs { 20, 4085, 4086 } do
    local want = t.list(last + 11, function() return 0 end)
    for _, value in ipairs(values) do
      want[value + 11] = want[value + 11] and want[value + 11] + 1
    end
    t.same(cuda.bincount(array, -10, last), want)
  end
  -- NumPy's edges for ten bins of [0, 1] are i * 0.1, so 0.3 lies below the fourth.
  t.same(cuda.histogram({ 0, 0.3, 0.5, 1, 1.01, -0.01, t.NAN }, 10, 0, 1), { 1, 0, 1, 0, 0, 1, 0, 0, 0, 1 })
  t.same(cuda.bincount(cuda.zeros(0, "int8"), 1, 2), { 0, 0 })
  t.same(cuda.bincount({}, 1, 2), { 0, 0 })
  t.refuses(function() cuda.bincount({ 1.5 }, 0, 1) end, "array of integers expected")
  t.refuses(function() cuda.bincount(array, 2, 1) end, "from one integer up to another")
  t.refuses(function() cuda.bincount(cuda.zeros(1, "uint64"), -1, 1) end, "cannot start at -1")
  t.refuses(function() cuda.histogram(array, 0, 0, 1) end, "count of bins")
  t.refuses(function() cuda.histogram(array, 2, 1, 1) end, "finite min below its max")
  t.refuses(function() cuda.histogram({ cuda.complex(1) }, 2, 0, 1) end, "real numbers")
end

tests["a float16 product keeps partial sums that float16 cannot"] = function()
  local a, b = cuda.full({ 8, 1 << 16 }, 256, "float16"), cuda.ones({ 1 << 16, 8 }, "float16")
  b:slice(1, 1 << 15):fill(-1)
  t.same(cuda.matmul(a, b):reshape(-1), t.list(64, function() return 0 end))
end

tests["matmul agrees with plain Lua"] = function()
  math.randomseed(7)
  for name, tolerance in pairs {
    int32 = 0,
    float16 = 2e-3,
    bfloat16 = 1e-2,
    float32 = 0,
    float64 = 0,
    complex64 = 0,
    complex128 = 0,
  } do
    for _, sizes in ipairs { { 1, 1, 1 }, { 5, 7, 3 }, { 4, 0, 2 }, { 1, 9, 8 }, { 17, 3, 1 } } do
      for _ = 1, 3 do
        local rows, depth, columns = table.unpack(sizes)
        local a, b = samples.array(name, { 2, rows, depth }), samples.array(name, { depth, columns })
        local x, y = a:to_table(), b:to_table()
        t.same(
          cuda.matmul(a, b),
          t.list(2, function(n)
            return t.list(rows, function(i)
              return t.list(columns, function(j)
                local sum = cuda[name](0)
                for k = 1, depth do
                  sum = sum + x[n][i][k] * y[k][j]
                end
                return sum
              end)
            end)
          end),
          tolerance,
          name
        )
      end
    end
  end
  t.same({ cuda.dot({ 1, 2.0 }, { 3, 4 }), cuda.matmul({ { 1, 2.0 } }, { 3, 4 }):to_table() }, { 11, { 11 } })
  t.refuses(function() cuda.matmul(cuda.ones { 2, 3 }, cuda.ones { 2, 3 }) end, "shapes {2, 3} and {2, 3}")
  t.refuses(function() cuda.dot(cuda.ones { 1, 1, 1 }, { 1 }) end, "for stacks, use cuda.matmul")
  t.refuses(function() cuda.dot(1, { 1 }) end, "array expected, got 1")
end

return tests
