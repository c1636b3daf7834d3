local t, cuda, samples = require "support", require "cudalua", require "samples"
local with_each_method = require "ops.methods"
local tests = {}

local function takes(array, count, label)
  local rows = array:to_table()
  local chosen = t.list(2 * count, function() return math.random(#rows) end)
  local want = t.list(count, function(i) return rows[chosen[2 * i]] end)
  t.same(array:take(cuda.to_device(chosen):slice(2, -1, 2)), want, nil, label)
end

local function numbered(shape, dtype)
  local values = t.list(shape[1] * shape[2], function(i) return i % 251 end)
  return cuda.to_device(values, dtype):reshape(shape)
end

tests["take moves rows of any width and layout"] = with_each_method("cudalua.ops.select", function()
  math.randomseed(1)
  for dtype, widths in pairs { uint8 = { 1, 3, 48, 257 }, float32 = { 4, 6, 100, 1028 } } do
    for _, width in ipairs(widths) do
      local label, count = dtype .. " " .. width, 9000 // width + 3
      takes(numbered({ 37, width }, dtype), count, label)
      takes(numbered({ 37, width + 16 }, dtype):view({ -1, 1, -1 }, { 2, width + 1 }), count, label .. " cropped")
    end
  end
  takes(numbered({ 48, 37 }, "uint8"):transpose(), 100, "many transposed rows")
  takes(numbered({ 48, 37 }, "uint8"):transpose(), 10, "a few transposed rows")
  takes(numbered({ 37, 48 }, "uint8"):reshape({ 37, 6, 8 }):view({}, { 2, 4 }, { 2, 2 }), 100, "three axes")
  takes(numbered({ 2, 40001 }, "uint8"), 3, "rows that blocks share")
  takes(numbered({ 1, 999 }, "uint8")[1]:slice(-1, 1, -3), 70001, "elements")
end)

tests["take reaches past 2^31 elements"] = with_each_method("cudalua.ops.select", function()
  local large <close> = cuda.empty({ 3, 1 << 30 }, "uint8")
  local corner = large:view({}, { 1, 3 }):assign { { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } }
  t.same(corner:take { 3, 1, 2 }, { { 7, 8, 9 }, { 1, 2, 3 }, { 4, 5, 6 } })
end)

tests["a bad index is a fault at the line that called take"] = with_each_method("cudalua.ops.select", function()
  for _, array in ipairs { cuda.zeros(5, "uint8"), cuda.zeros({ 5, 8 }, "float32") } do
    for _, bad in ipairs { 0, 6, math.mininteger, (1 << 32) + 1 } do
      local indices = cuda.to_device(t.list(3001, function(i) return i == 2999 and bad or 5 end))
      local _, line = array:take(indices), t.line()
      t.refuses(cuda.synchronize, (":%d: index %d is out of range: 'take' has 5 rows"):format(line, bad))
    end
  end
  t.refuses(function() cuda.zeros(0):take({ 1 }):to_table() end, "index 1", "'take' has 0 rows")
end)

tests["take moves structs, and reads narrow indices"] = function()
  local Odd = cuda.struct("Odd", { { "bytes", "uint8", 3 } })
  local values = t.list(9, function(i) return { bytes = { i, 2 * i, 3 * i } } end)
  local taken = cuda.to_device(values, Odd):slice(-1, 1, -2):take(cuda.to_device({ { 5, 1 }, { 2, 2 } }, "int8"))
  t.equal(taken:to_table(), { { values[1], values[9] }, { values[7], values[7] } })
end

local function filters(array, mask, label)
  local rows, want = array:to_table(), {}
  for i, is_kept in ipairs(mask:to_table()) do
    want[#want + 1] = is_kept and rows[i] or nil
  end
  t.same(array:filter(mask), want, nil, label)
end

local function random_mask(count, density)
  return cuda.to_device(t.list(count, function() return math.random() < density end), "bool")
end

tests["filter keeps the order, at any density"] = with_each_method("cudalua.ops.masks", function()
  math.randomseed(2)
  for _, count in ipairs { 1, 15, 64, 4096, 4097, 70001 } do
    local array = cuda.to_device(t.list(count, math.abs), "int32")
    for _, density in ipairs { 0, 0.01, 0.5, 1 } do
      filters(array, random_mask(count, density), count .. " at " .. density)
    end
  end
  local array, mask = samples.array("int32", { 9001 }), random_mask(18002, 0.5)
  filters(array, mask:slice(4, 9004), "a misaligned mask")
  filters(array, mask:slice(-1, 1, -2), "a strided mask")
  filters(numbered({ 5000, 3 }, "uint8"), mask:slice(1, 5000), "rows")
end)

tests["filter gives a block several tiles"] = function()
  local count = t.on_gpu and not t.under_sanitizer and 100000000 or 1000000
  local mask <close>, places = cuda.zeros(count, "bool"), cuda.range(1, count, 1, "int32")
  mask:slice(7, -1, 7):fill(true)
  local kept = places:filter(mask)
  t.equal(#kept, count // 7)
  t.equal(kept:eq(places:slice(7, -1, 7)):all(), true)
end

return tests
