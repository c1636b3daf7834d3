-- Single elementwise operations and copies, across dtypes and layouts.

local cuda, answers, inputs = require "cudalua", require "whole.answers", require "whole.inputs"

local noise = inputs.noise
local long, matrix = noise("float32", 1 << 25), noise("float32", { 8192, 4096 })
local doubles, halves, bytes = noise("float64", 1 << 24), noise("float16", 1 << 26), noise("uint8", 1 << 26, 0, 256)

local function add(a, b) return a + b end
local function plain_add(a, b, i) return a(i) + b(i) end
local function differences(a) return a:slice(2) - a:slice(1, -2) end
local function plain_difference(a, i) return a(i + 1) - a(i) end

return {
  {
    name = "operators",
    { "a + b", inputs = { long, long }, run = add, want = plain_add },
    {
      "a + b, bfloat16",
      inputs = { noise("bfloat16", 1 << 26), noise("bfloat16", 1 << 26) },
      run = add,
      want = plain_add,
    },
    {
      "a * 2, float16",
      inputs = { halves },
      run = function(a) return a * 2 end,
      want = function(a, i) return a(i) * 2 end,
      scale = 1e-3,
    },
    {
      "a / b, float64",
      inputs = { doubles, doubles },
      run = function(a, b) return a / b end,
      want = function(a, b, i) return a(i) / b(i) end,
    },
    {
      "a % 7, int32",
      inputs = { noise("int32", 1 << 25, -1000000, 1000000) },
      run = function(a) return a % 7 end,
      want = function(a, i) return a(i) % 7 end,
    },
    { "exp(a)", inputs = { long }, run = cuda.math.exp, want = function(a, i) return math.exp(a(i)) end },
    {
      "a > b",
      inputs = { long, long },
      run = function(a, b) return a:gt(b) end,
      want = function(a, b, i) return a(i) > b(i) and 1 or 0 end,
    },
    {
      "where(a > b, a, b)",
      inputs = { long, long },
      run = function(a, b) return cuda.where(a:gt(b), a, b) end,
      want = function(a, b, i) return math.max(a(i), b(i)) end,
    },
  },
  {
    name = "layouts",
    {
      "a + row",
      inputs = { matrix, noise("float32", 4096) },
      run = add,
      want = function(a, row, i, j) return a(i, j) + row(j) end,
    },
    {
      "column + row",
      inputs = { noise("float32", { 8192, 1 }), noise("float32", 4096) },
      run = add,
      want = function(column, row, i, j) return column(i, 1) + row(j) end,
    },
    {
      "a + bias, 4 axes, float16",
      inputs = { noise("float16", { 64, 64, 112, 112 }), noise("float16", { 64, 1, 1 }) },
      run = add,
      want = function(a, bias, n, c, y, x) return a(n, c, y, x) + bias(c, 1, 1) end,
    },
    {
      "a + row of 3",
      inputs = { noise("float32", { 1 << 23, 3 }), noise("float32", 3) },
      run = add,
      want = function(a, row, i, j) return a(i, j) + row(j) end,
    },
    {
      "crop * 2",
      inputs = { matrix },
      run = function(a) return a:view({ 6, -6 }, { 6, -6 }) * 2 end,
      want = function(a, i, j) return a(i + 5, j + 5) * 2 end,
    },
    {
      "crop of an image, uint8",
      inputs = { noise("uint8", { 4096, 6144, 3 }, 0, 256) },
      run = function(a) return a:view({ 6, -6 }, { 6, -6 }):copy() end,
      want = function(a, y, x, c) return a(y + 5, x + 5, c) end,
    },
    {
      "transposed copy",
      inputs = { matrix },
      run = function(a) return a:transpose():copy() end,
      want = function(a, i, j) return a(j, i) end,
    },
    {
      "channels first",
      inputs = { noise("float32", { 2048, 4096, 3 }) },
      run = function(a) return a:transpose(3, 1, 2):copy() end,
      want = function(a, c, y, x) return a(y, x, c) end,
    },
    {
      "middle axes swapped, float16",
      inputs = { noise("float16", { 32, 1024, 16, 64 }) },
      run = function(a) return a:transpose(1, 3, 2, 4):copy() end,
      want = function(a, i, j, k, l) return a(i, k, j, l) end,
      scale = 1e-3,
    },
    {
      "float32 to float16",
      inputs = { long },
      run = function(a) return a:astype "float16" end,
      want = answers.element,
      tolerance = 1e-3,
      scale = 1e-3,
    },
    { "uint8 to float32", inputs = { bytes }, run = function(a) return a:astype "float32" end, want = answers.element },
    {
      "fill",
      inputs = { long },
      run = function(a) return a:fill(3) end,
      writes = true,
      want = function() return 3 end,
    },
    {
      "fill a crop, int16",
      inputs = { noise("int16", { 8192, 8192 }) },
      run = function(a) return a:view({ 6, -6 }, { 6, -6 }):fill(3) end,
      writes = true,
      want = function() return 3 end,
    },
    {
      "take rows",
      inputs = { noise("float32", { 1 << 18, 128 }), inputs.indices(1 << 18) },
      run = function(a, rows) return a:take(rows) end,
      want = function(a, rows, i, j) return a(rows(i), j) end,
    },
  },
  {
    name = "slices",
    { "differences", inputs = { long }, run = differences, want = plain_difference },
    { "differences, float64", inputs = { doubles }, run = differences, want = plain_difference },
    {
      "differences, uint8",
      inputs = { bytes },
      run = differences,
      want = function(a, i) return plain_difference(a, i) % 256 end,
    },
    {
      "every other element * 2",
      inputs = { long },
      run = function(a) return a:slice(2, -1, 2) * 2 end,
      want = function(a, i) return a(2 * i) * 2 end,
    },
  },
}
