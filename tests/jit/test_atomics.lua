local t, cuda = require "support", require "cudalua"
local tests = {}

local THREADS = 200
local INTEGERS, FLOATS, HALVES = "int32 uint32 int64 uint64 ", "float32 float64 ", "float16 bfloat16 "

-- For each operation: the dtypes that take it, the start, what thread i does, and the end, in any order.
local OPERATIONS = {
  add = { INTEGERS .. FLOATS .. HALVES, 3, function(a) return cuda.atomic.add(a, 2, 1) end, 203 },
  sub = { INTEGERS .. FLOATS .. HALVES, 203, function(a) return cuda.atomic.sub(a, 2, 1) end, 3 },
  min = { INTEGERS .. FLOATS, 99, function(a, i) return cuda.atomic.min(a, 2, 300 - i * 7 % 290) end, 13 },
  max = { INTEGERS .. FLOATS, 9, function(a, i) return cuda.atomic.max(a, 2, i) end, 200 },
  nanmin = { INTEGERS .. FLOATS, 99, function(a, i) return cuda.atomic.nanmin(a, 2, i + 4) end, 5 },
  nanmax = { INTEGERS .. FLOATS, 9, function(a, i) return cuda.atomic.nanmax(a, 2, i) end, 200 },
  exch = { INTEGERS .. FLOATS, 9, function(a) return cuda.atomic.exch(a, 2, 5) end, 5 },
  store = { INTEGERS .. FLOATS, 9, function(a) return cuda.atomic.store(a, 2, 5) end, 5 },
  load = { INTEGERS .. FLOATS, 9, function(a) return cuda.atomic.load(a, 2) end, 9 },
  cas = {
    INTEGERS .. FLOATS,
    0,
    function(a)
      local old = 0
      while cuda.atomic.cas(a, 2, old, old + 1) ~= old do
        old = old + 1
      end
      return old
    end,
    200,
  },
  compare_and_swap = {
    INTEGERS .. FLOATS,
    9,
    function(a)
      local rest = a:slice(2)
      return cuda.atomic.compare_and_swap(rest, 9, 4)
    end,
    4,
  },
  band = { INTEGERS, 255, function(a, i) return cuda.atomic.band(a, 2, 255 ~ 1 << i % 4) end, 240 },
  bor = { INTEGERS, 64, function(a, i) return cuda.atomic.bor(a, 2, 1 << i % 4) end, 79 },
  bxor = { INTEGERS, 1, function(a, i) return cuda.atomic.bxor(a, 2, i) end, 201 },
  inc = { "uint32 uint64 ", 0, function(a) return cuda.atomic.inc(a, 2, 149) end, 50 },
  dec = { "uint32 uint64 ", 0, function(a) return cuda.atomic.dec(a, 2, 149) end, 100 },
}
OPERATIONS.min[4] = math.min(99, table.unpack(t.list(THREADS, function(i) return 300 - i * 7 % 290 end)))

for name, case in pairs(OPERATIONS) do
  local allowed, start, act, final = table.unpack(case)
  tests[name .. " is right under contention, or refused, for every dtype"] = function()
    local arrays, olds = {}, {}
    local each = cuda.jit(function(a, old) old[cuda.grid(1)] = act(a, cuda.grid(1)) end)
    for _, dtype in ipairs(t.DTYPES) do
      local a = cuda.full(3, cuda[dtype](start), dtype)
      if (" " .. allowed):find(" " .. dtype .. " ") then
        arrays[dtype], olds[dtype] = a, cuda.zeros(THREADS)
        each[{ 4, THREADS // 4 }](a, olds[dtype])
      else
        t.refuses(
          function() each[{ 1, 1 }](a, cuda.zeros(1)) end,
          "cuda.atomic." .. name .. " needs an array of",
          "is " .. dtype .. "[:]",
          "cuda.zeros(n"
        )
        t.refuses(function() act(a, 1) end, "cuda.atomic." .. name .. " needs an array of", "is " .. dtype .. "[:]")
      end
    end
    for dtype, a in pairs(arrays) do
      t.same(a, { start, final, start }, nil, dtype)
      local seen, distinct = {}, 0
      for _, old in ipairs(olds[dtype]:to_table()) do
        distinct, seen[old] = distinct + (seen[old] and 0 or 1), true
      end
      assert(seen[start] and (math.abs(final - start) ~= THREADS or name == "bxor" or distinct == THREADS), dtype)
    end
    t.equal(act(cuda.full(3, start, "uint32"), 1), start)
  end
end

tests["NaNs, signs and bit patterns"] = function()
  local a, wide = cuda.to_device { 1, 1, t.NAN, 1, 0.0 }, cuda.to_device({ 1, 1 }, "uint64")
  cuda
    .jit(function(nan)
      cuda.atomic.min(a, 1, nan)
      cuda.atomic.min(a, 1, 0)
      cuda.atomic.nanmax(a, 2, nan)
      cuda.atomic.nanmin(a, 3, 5)
      cuda.atomic.max(a, 4, nan)
      cuda.atomic.cas(a, 5, -0.0, 7)
      cuda.atomic.max(wide, 1, -1)
      cuda.atomic.min(wide, 2, -1)
    end)
    [{ 1, 1 }](t.NAN)
  t.same({ a:to_table(), wide:to_table() }, { { t.NAN, 1, 5, t.NAN, 0 }, { -1, 1 } })
end

tests["shared arrays and lists of indices"] = function()
  local total = cuda.zeros({ 2, 2 }, "int64")
  cuda
    .jit(function()
      local counts, i = cuda.shared_array({ 2, 2 }, "int64"), cuda.threadIdx.x
      if i <= 2 then counts[i][2] = 0 end
      cuda.syncthreads()
      cuda.atomic.add(counts, { i % 2 + 1, 2 }, 1)
      cuda.syncthreads()
      if i <= 2 then cuda.atomic.add(total[i], 1, counts[i][2]) end
    end)
    [{ 3, 1024 }]()
  t.same(total, { { 1536, 0 }, { 1536, 0 } })
end

tests["mistakes are refused before the launch"] = function()
  local a = cuda.zeros(2, "int32")
  local function refused(act, ...)
    t.refuses(function()
      cuda
        .jit(function()
          a[2] = 1
          act()
        end)
        [{ 1, 1 }]()
    end, ...)
    t.refuses(act, ...)
  end
  refused(function() cuda.atomic.add(a, 1, 0.5) end, "the value for cuda.atomic.add", "int32[:]", "must be an integer")
  refused(function() cuda.atomic.add(a, 1.0, 1) end, "the index for cuda.atomic.add must be an integer")
  refused(function() cuda.atomic.add(a, { 1, 1 }, 1) end, "one entry for each axis, got 2")
  refused(function() cuda.atomic.cas(a, 1, 1) end, "takes 4 arguments, got 3", "(array, index, expected, new)")
  refused(function() cuda.atomic.add(a[1], 1, 1) end, "needs an array, but")
  t.refuses(function()
    cuda.jit(function() cuda.atomic.add(cuda.local_array(1, "int32"), 1, 1) end)[{ 1, 1 }]()
  end, "global or shared")
  t.refuses(function() cuda.atomic.add(a, 3, 1) end, "index 3 is out of range")
  t.refuses(function() cuda.atomic.add(a, 1, 1 << 40) end, "does not fit in int32")
  t.refuses(function() cuda.atomic.add(a, cuda.ones(2), 1) end, "indices for cuda.atomic.add must be integers")
  t.refuses(function() cuda.atomic.add(a, cuda.ones(2, "int8"), cuda.ones(3, "int8")) end, "2 indices and 3 values")
  t.refuses(function() cuda.atomic.load(a, cuda.ones(2, "int8")) end, "takes one index")
  t.same(a, { 0, 0 })
end

tests["on the host, an array of indices scatters"] = function()
  local bins, grid = cuda.zeros(3, "float32"), cuda.zeros({ 2, 2 }, "int32")
  t.equal(
    select(
      "#",
      cuda.atomic.add(bins, cuda.to_device { { 3, 1 }, { 3, 3 } }:transpose(), cuda.to_device { 1, 2, 4, 8.5 })
    ),
    0
  )
  cuda.atomic.max(grid, cuda.to_device { { 1, 2 }, { 2, 1 } }, 7)
  cuda.atomic.add(bins, cuda.zeros(0, "int32"), 1)
  t.same(
    { bins:to_table(), grid:to_table(), cuda.atomic.exch(grid, { 1, 2 }, 0) },
    { { 4, 0, 11.5 }, { { 0, 7 }, { 7, 0 } }, 7 }
  )
  t.refuses(function()
    cuda.atomic.add(bins, cuda.to_device { 4 }, 1)
    cuda.synchronize()
  end, "index 4 is out of range")
end

return tests
