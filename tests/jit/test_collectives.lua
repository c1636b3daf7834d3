local t, cuda = require "support", require "cudalua"
local tests = {}

local function add(a, b) return a + b end

local function thread_number()
  local at, size = cuda.threadIdx, cuda.blockDim
  return at.x + size.x * (at.y - 1 + size.y * (at.z - 1))
end

-- What plain Lua makes of the live threads' values: for each, its warp's total, the block's, and the running one.
local function folded(count, is_live, value_of, fn)
  local warps, running, total = {}, {}, nil
  for i = 1, count do
    if is_live(i) then
      local warp = (i - 1) // 32
      warps[warp] = warps[warp] and fn(warps[warp], value_of(i)) or value_of(i)
      total = total and fn(total, value_of(i)) or value_of(i)
      running[i] = total
    end
  end
  return t.list(count, function(i) return running[i] and { warps[(i - 1) // 32], total, running[i] } or { 0, 0, 0 } end)
end

-- An integer holds the map x -> ax + b on 32 bits. Composing these is associative, and does not commute.
local function compose(f, g) return (f >> 32) * (g >> 32) << 32 | (f * (g >> 32) + g) & 0xffffffff end
local function map_of(i) return 2 * i + 1 << 32 | i * i end

tests["threads are combined in order, for any block and any live threads"] = function()
  local kernel = cuda.jit(function(out, live)
    local i = thread_number()
    if not live[i] then return end
    local row, map = out[cuda.blockIdx.x][i], map_of(i)
    row[1], row[2], row[3] =
      cuda.warp_reduce(map, compose), cuda.block_reduce(map, compose), cuda.block_scan(map, compose)
  end)
  local choices = {
    function() return true end,
    function(i) return i > 40 end,
    function(i) return i <= 33 end,
    function(i) return i % 97 == 5 end,
    function(i) return i * i % 11 < 4 and i // 64 % 3 ~= 1 end,
  }
  for _, block in ipairs { { 1 }, { 31 }, { 32 }, { 70 }, { 7, 9 }, { 5, 6, 7 }, { 1024 } } do
    local count = block[1] * (block[2] or 1) * (block[3] or 1)
    for _, is_live in ipairs(choices) do
      local out, want = cuda.zeros({ 3, count, 3 }, "int64"), folded(count, is_live, map_of, compose)
      kernel[{ 3, block }](out, cuda.to_device(t.list(count, is_live)))
      t.same(out, { want, want, want })
    end
  end
end

tests["calls can follow one another in a loop, while threads leave"] = function()
  local out = cuda.zeros({ 6, 200 }, "int64")
  local kernel = cuda.jit(function()
    local i = cuda.threadIdx.x
    for turn = 1, 6 do
      if i <= 35 * (turn - 1) then return end
      out[turn][i] = cuda.block_reduce(turn, add) * 1000 + cuda.block_reduce(cuda.block_scan(1, add), math.max)
    end
  end)
  kernel[{ 1, 200 }]()
  for turn = 1, 6 do
    local live = 200 - 35 * (turn - 1)
    t.same(out[turn], t.list(200, function(i) return i > 200 - live and live * (1000 * turn + 1) or 0 end))
  end
  assert(kernel:inspect().shared_bytes <= 32 * 8 + 16)
end

tests["tables keep their metatables, and the caller's are not changed"] = function()
  local Best = {}
  Best.__index = Best
  function Best:merge(other)
    if other.score > self.score then
      self.score, self.at[1] = other.score, other.at[1]
    end
    self.sum = self.sum + other.sum
    return self
  end
  function Best:place() return self.at[1] end
  local out, start = cuda.zeros { 70, 5 }, { 1, 0.5 }
  local kernel = cuda.jit(function()
    local i = cuda.threadIdx.x
    local own = setmetatable({ score = i % 50, at = { i }, sum = cuda.complex(0, i) }, Best)
    local best = cuda.block_reduce(own, Best.merge)
    local plain = cuda.block_scan(own, function(a, b) return { score = 0, at = a.at, sum = a.sum + b.sum } end)
    local pair = cuda.warp_reduce(start, function(a, b) return { a[1] + b[1], a[2] + b[2] } end)
    local row = out[i]
    row[1], row[2], row[3], row[4], row[5] = best:place(), best.sum.imag, own:place(), plain:place(), pair[1] + pair[2]
  end)
  kernel[{ 1, 70 }]()
  t.same(out, t.list(70, function(i) return { 49, 2485, i, 1, i <= 64 and 48 or 9 } end))
end

tests["the result may be of a wider type"] = function()
  local out = cuda.zeros { 40, 5 }
  local kernel = cuda.jit(function()
    local i = cuda.threadIdx.x
    local row = out[i]
    row[1] = cuda.block_scan(i, function(a, b) return a + b + 0.5 end)
    row[2] = cuda.block_reduce({ n = 1 }, function(a, b) return { n = a.n + b.n + 0.25 } end).n
    row[3] = cuda.block_reduce(i, function(a, b) return a + b + cuda.complex(0, 1) end).imag
    row[4] = cuda.block_reduce(cuda.float32(i), add) + 1e-9
    row[5] = cuda.block_scan(i == 35, function(a, b) return a or b end) and 1 or 0
  end)
  kernel[{ 1, 40 }]()
  t.same(out, t.list(40, function(i) return { i * (i + 1) / 2 + (i - 1) / 2, 49.75, 39, 820, i >= 35 and 1 or 0 } end))
end

tests["a thread that faults holds up no other"] = function()
  local out = cuda.zeros(100, "int64")
  local kernel = cuda.jit(function(first, last, trap)
    local i = cuda.threadIdx.x
    if i >= first and i <= last then error "planted" end
    out[i] = cuda.block_reduce(1, function(a, b)
      if i == trap then error "while combining" end
      return a + b
    end)
  end)
  local function fails(message, ...)
    kernel[{ 1, 100 }](...)
    t.refuses(function() cuda.synchronize() end, message)
  end
  fails("planted", 30, 70, 0)
  t.same(out, t.list(100, function(i) return (i < 30 or i > 70) and 59 or 0 end))
  fails("while combining", 0, 0, 64)
  t.same(out[1], 99)
end

local function match_and_sleep(out)
  local i = cuda.threadIdx.x
  cuda.nanosleep(i << 40 >> 36)
  local row, half = out[i], cuda.laneid <= 16 and 0xffff or 0xffff0000
  row[1], row[2] = cuda.match_all_sync(-1, i // 35 << 40), cuda.match_all_sync(half, cuda.float32(i <= 20 and 1 or 2))
  row[3], row[4] = cuda.match_all_sync(-1, 0.5), cuda.match_all_sync(-1, cuda.laneid)
end

tests["match_all_sync and nanosleep"] = function()
  local out = cuda.zeros({ 40, 4 }, "bool")
  cuda.jit(match_and_sleep)[{ 1, 40 }](out)
  t.same(out, t.list(40, function(i) return { i <= 32, i <= 16 or i > 32, true, false } end))
  t.launch(function(time) cuda.nanosleep(time) end, -1)
  t.refuses(function() cuda.synchronize() end, "cannot sleep for -1 nanoseconds")
end

tests["those two compile for GPUs that lack their instructions"] = function()
  local version = t.need_nvrtc()
  if tonumber(version:match "(%d+)%.%d") > 12 then t.skip "this NVRTC compiles for no GPU before sm_75" end
  local ptx = cuda.compile(match_and_sleep, { signature = "void(bool[:,:])", arch = "sm_61" })
  assert(ptx:find "vote.sync.all" and not ptx:find "match%.all" and not ptx:find "nanosleep%.")
end

tests["mistakes are refused"] = function()
  local function refused(fn, ...)
    t.refuses(function() t.launch(fn, cuda.zeros(1)) end, ...)
  end
  local loop = {}
  loop.next = loop
  refused(function() cuda.block_scan(1) end, "cuda.block_scan takes 2 arguments, got 1")
  refused(function() cuda.block_scan(1, 2) end, "bad argument #2 to cuda.block_scan (function expected")
  refused(function(a) cuda.warp_reduce(a, add) end, "argument #1 to cuda.warp_reduce must be a number", "array")
  refused(function() cuda.warp_reduce({ at = { x = "1" } }, add) end, "field 'at.x' of argument #1", "got a string")
  refused(function() cuda.warp_reduce(loop, add) end, "holds itself, or has tables nested over 8 deep")
  refused(function()
    cuda.block_reduce(1, function() end)
  end, "the result of the function given to cuda.block_reduce must be a number", "got nil")
  refused(function()
    cuda.block_reduce({ x = 1, y = 2 }, function(a) return { x = a.x } end)
  end, "must be a table with the keys {x, y}, as in the value given, got a table with the keys {x}")
  refused(function()
    cuda.block_reduce(1, function(a, b) return a < b end)
  end, "must be a number, as in the value given, got a boolean")
  refused(function()
    cuda.block_reduce(1, function(a) return cuda.shfl_sync(-1, a, 1) end)
  end, "cuda.shfl_sync cannot be used in the function given to cuda.block_reduce, which only some threads run")
  refused(function()
    cuda.block_reduce({ 1 }, function(a) return setmetatable(a, loop) end)
  end, "has a metatable that the value given lacks")
  local classes = { setmetatable({ 1 }, {}), setmetatable({ 2 }, {}) }
  refused(function() cuda.block_reduce(classes[cuda.laneid], add) end, "must have the same metatable in every thread")
  refused(function() cuda.match_all_sync(-1, true) end, "bad argument #2 to cuda.match_all_sync (number expected")
  refused(function() cuda.nanosleep(0.5) end, "argument #1 to cuda.nanosleep must be an integer")
  t.refuses(function()
    cuda.parallel_for(1, function(i) cuda.block_scan(i, add) end)
  end, "cannot be used in cuda.parallel_for")
  t.refuses(function() cuda.block_scan(1, add) end, "works only inside a kernel")
end

return tests
