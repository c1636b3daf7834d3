-- Joining, padding, and selecting by masks and indices.

local cuda, inputs = require "cudalua", require "whole.inputs"

local noise = inputs.noise
local matrix, long = noise("float32", { 4096, 4096 }), noise("float32", 1 << 24)
local channel, small = noise("float32", { 2048, 2048 }), noise("float64", { 64, 64 })

local function roll_rows(a) return a:roll(1, 2) end
local function rolled(a, i, j) return a(i, (j - 2) % a.shape[2] + 1) end

local function mirrored(index, extent) return index < 1 and 2 - index or math.min(index, 2 * extent - index) end

return {
  {
    name = "arranging",
    {
      "concatenate columns",
      inputs = { matrix, matrix },
      run = function(a, b) return cuda.concatenate({ a, b }, 2) end,
      want = function(a, b, i, j) return j <= a.shape[2] and a(i, j) or b(i, j - a.shape[2]) end,
    },
    {
      "stack channels",
      inputs = { channel, channel, channel },
      run = function(...) return cuda.stack({ ... }, -1) end,
      want = function(a, b, c, i, j, k) return select(k, a, b, c)(i, j) end,
    },
    { "roll", inputs = { matrix }, run = roll_rows, want = rolled },
    { "roll, small", inputs = { small }, run = roll_rows, want = rolled },
    {
      "repeated",
      inputs = { long },
      run = function(a) return a:repeated(3) end,
      want = function(a, i) return a((i + 2) // 3) end,
    },
    {
      "tril",
      inputs = { matrix },
      run = function(a) return a:tril() end,
      want = function(a, i, j) return j <= i and a(i, j) or 0 end,
    },
    {
      "pad, reflect",
      inputs = { matrix },
      run = function(a) return a:pad(3, { mode = "reflect" }) end,
      want = function(a, i, j) return a(mirrored(i - 3, a.shape[1]), mirrored(j - 3, a.shape[2])) end,
    },
  },
  {
    name = "indexing",
    {
      "take columns",
      inputs = { matrix, inputs.indices(4096) },
      run = function(a, columns) return a:take(columns, 2) end,
      want = function(a, columns, i, j) return a(i, columns(j)) end,
    },
    {
      "take_along",
      inputs = { matrix, inputs.indices(4096) },
      run = function(a, places) return a:take_along(places:broadcast_to(a.shape):copy()) end,
      want = function(a, places, i, j) return a(i, places(j)) end,
    },
    {
      "nonzero of a matrix",
      inputs = { matrix },
      run = function(a) return a:ge(0):nonzero() end,
      want = function(a, n, axis) return axis == 1 and (n - 1) // a.shape[2] + 1 or (n - 1) % a.shape[2] + 1 end,
      gives_indices = true,
    },
    {
      "assign through a mask",
      inputs = { long },
      run = function(a)
        a[a:lt(0.5)] = 0
        return a
      end,
      writes = true,
      want = function(a, i) return a(i) < 0.5 and 0 or a(i) end,
    },
    {
      "assign to rows",
      inputs = { noise("float32", { 1 << 18, 64 }), noise("float32", { 1 << 18, 64 }), inputs.indices(1 << 18) },
      run = function(a, b, rows)
        a[rows] = b
        return a
      end,
      writes = true,
      want = function(_, b, rows, i, j) return b(rows:index_of(i), j) end,
    },
  },
}
