-- The engines on many layouts. On the CPU device, a GPU's engines are tried too.

local t, cuda = require "support", require "cudalua"
local core = t.private "cudalua.core"
local tests = {}

-- Every index of a shape, in order.
local function each_index(shape, visit)
  local index, size = t.list(#shape, function() return 1 end), 1
  for _, extent in ipairs(shape) do
    size = size * extent
  end
  for flat = 1, size do
    visit(index, flat)
    for axis = #shape, 1, -1 do
      index[axis] = index[axis] % shape[axis] + 1
      if index[axis] > 1 then break end
    end
  end
end

-- A view, the array that it is of, and that array's values.
local function sample(dtype, shape, take_view)
  local size = 1
  for _, extent in ipairs(shape) do
    size = size * extent
  end
  local values = t.list(size, function() return math.random(0, 50) end)
  local whole = cuda.to_device(values, dtype)
  return take_view(whole:reshape(shape)), whole, values
end

-- For each element of the view, in order, its place in the whole. It is found from the strides alone.
local function places_of(view, whole)
  local places, strides = {}, view.strides
  local first = (core.address(view) - core.address(whole)) // whole.dtype.size + 1
  each_index(view.shape, function(index, flat)
    places[flat] = first
    for axis, at in ipairs(index) do
      places[flat] = places[flat] + (at - 1) * strides[axis]
    end
  end)
  return places
end

local function values_of(dtype, shape, take_view)
  local view, whole, values = sample(dtype, shape, take_view)
  local places = places_of(view, whole)
  return view, t.list(#places, function(i) return values[places[i]] end)
end

local function flat(array) return array:reshape(array.size) end

-- Each gives a view of 37 by 68, or one that broadcasts to that.
local LAYOUTS = {
  dense = { { 37, 68 }, function(a) return a end },
  shifted = { { 37 * 68 + 3 }, function(a) return a:slice(4):reshape { 37, 68 } end },
  rows = { { 37, 80 }, function(a) return a:view({}, { 1, 68 }) end },
  cropped = { { 39, 71 }, function(a) return a:view({ 2, -2 }, { 3, -2 }) end },
  spaced = { { 37, 136 }, function(a) return a:view({ -1, 1, -1 }, { 1, -1, 2 }) end },
  transposed = { { 68, 37 }, function(a) return a:transpose() end },
}

-- The dtype, and the layouts of the target and of two inputs.
local MAPS = {
  "float32 dense shifted rows",
  "uint8 shifted cropped dense",
  "int16 rows spaced cropped",
  "uint8 cropped dense spaced",
  "float64 dense transposed shifted",
  "float32 transposed dense cropped",
}

local function check_maps()
  for _, case in ipairs(MAPS) do
    local dtype, to, first, second = case:match "(%S+) (%S+) (%S+) (%S+)"
    local a, a_values = values_of(dtype, table.unpack(LAYOUTS[first]))
    local b, b_values = values_of(dtype, table.unpack(LAYOUTS[second]))
    local column, column_values = values_of(dtype, { 37, 1 }, LAYOUTS.dense[2])
    local target, whole, want = sample(dtype, table.unpack(LAYOUTS[to]))
    for i, place in ipairs(places_of(target, whole)) do
      want[place] = a_values[i] + b_values[i] + column_values[(i - 1) // 68 + 1]
    end
    -- A graph has its formulas fused at once.
    cuda.graph(function() target:assign(a + b + column) end):launch()
    t.same(whole, want, nil, case)
  end
end

local function check_permutations()
  for _, order in ipairs { { 3, 1, 2 }, { 2, 3, 1 }, { 2, 1, 3 } } do
    local view, want = values_of("int16", { 67, 3, 70 }, function(a) return a:transpose(order) end)
    t.same(flat(view:map(function(x) return x end, { dtype = "int16" })), want, nil, table.concat(order))
  end
end

-- The dtype, the shape of the whole, the view, and the axes to fold it along; 0 stands for all.
local FOLDS = {
  { "float32", { 39, 71 }, LAYOUTS.cropped[2], { 0, 1, 2 } },
  { "uint8", { 40003 }, function(a) return a:slice(4) end, { 0 } },
  { "float32", { 9001, 4 }, LAYOUTS.dense[2], { 1 } },
  { "int32", { 600, 2, 128 }, function(a) return a:transpose(3, 2, 1) end, { 1, 3 } },
}

local function check_folds()
  for _, case in ipairs(FOLDS) do
    local view, values = values_of(case[1], case[2], case[3])
    for _, axis in ipairs(case[4]) do
      local shape, sums, best, places = view.shape, {}, {}, {}
      each_index(shape, function(index, at)
        local result = 0
        for kept = 1, axis > 0 and #shape or 0 do
          result = kept == axis and result or result * shape[kept] + index[kept] - 1
        end
        result = result + 1
        sums[result] = (sums[result] or 0) + values[at]
        if values[at] > (best[result] or -1) then
          best[result], places[result] = values[at], index[axis] or at
        end
      end)
      local label = ("%s along %d"):format(case[1], axis)
      t.same(axis > 0 and flat(view:sum(axis)) or { view:sum() }, sums, nil, label)
      t.same(axis > 0 and flat(view:argmax(axis)) or { view:argmax() }, places, nil, label)
    end
  end
end

for name, check in pairs { maps = check_maps, permutations = check_permutations, folds = check_folds } do
  tests[name .. " agree with plain Lua on any layout"] = function()
    math.randomseed(#name)
    check()
    if t.on_gpu then return end
    core.imitate_gpu(cuda.device(), true)
    local ok, problem = pcall(check)
    core.imitate_gpu(cuda.device(), false)
    if not ok then error(problem, 0) end
  end
end

return tests
