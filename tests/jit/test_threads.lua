local t, cuda = require "support", require "cudalua"
local tests = {}

local function refused(fn, ...)
  t.refuses(function()
    t.launch(fn, cuda.zeros(2, "int32"), 1)
    cuda.synchronize()
  end, ...)
end

tests["positions count from 1"] = function()
  local out = cuda.zeros({ 4, 6, 40, 7 }, "int32")
  cuda
    .jit(function()
      local x, y, z = cuda.grid(3)
      local width, _, depth = cuda.gridsize(3)
      for k, value in ipairs {
        cuda.threadIdx.x,
        cuda.blockIdx.y,
        cuda.blockDim.z,
        cuda.gridDim.y,
        width + depth,
        cuda.laneid,
        cuda.warpsize,
      } do
        out[z][y][x][k] = value
      end
    end)
    [{ { 2, 3, 2 }, { 20, 2, 2 } }]()
  t.same(
    { out[1][1][1]:to_table(), out[4][6][40]:to_table() },
    { { 1, 1, 2, 3, 44, 1, 32 }, { 20, 3, 2, 3, 44, 16, 32 } }
  )
  t.refuses(function() cuda.grid(1) end, "cuda.grid works only inside a kernel")
  t.refuses(function() return cuda.threadIdx.x end, "cuda.threadIdx works only inside a kernel")
  refused(function() cuda.grid(4) end, "takes 1, 2 or 3, got 4")
end

tests["cuda.grid counts past 2^31"] = function()
  local blocks, out = t.on_gpu and 22121216 or (1 << 21) + 1, cuda.zeros(2, "int64")
  if t.under_sanitizer then t.skip "billions of threads are too slow under a sanitizer" end
  local side = t.on_gpu and 256 or 1024
  cuda
    .jit(function()
      if cuda.threadIdx.x == side and cuda.blockIdx.x == blocks then
        out[1], out[2] = cuda.grid(1), cuda.gridsize(1)
      end
    end)
    [{ blocks, side }]()
  t.same(out, { blocks * side, blocks * side })
end

tests["a check just before a barrier leaves the barrier working"] = function()
  local SIZE, a = 256, cuda.range(1, 1024)
  cuda
    .jit(function(values, order)
      local tile, i = cuda.shared_array(SIZE, "int64"), cuda.threadIdx.x
      if i % 3 == 0 then
        tile[order[i]] = values[cuda.grid(1)]
      else
        tile[order[i] // order[SIZE]] = values[cuda.grid(1)]
      end
      cuda.syncthreads()
      values[cuda.grid(1)] = tile[i]
    end)
    [{ 4, SIZE }](a, cuda.range(SIZE, 1, -1))
  t.same(a, t.list(1024, function(i) return (i - 1 ~ 255) + 1 end))
end

tests["barriers count, and threads that have returned hold none up"] = function()
  local out = cuda.zeros(3, "int32")
  cuda
    .jit(function()
      local i = cuda.grid(1)
      if i > 70 then return end
      cuda.threadfence()
      cuda.threadfence_block()
      cuda.threadfence_system()
      cuda.syncwarp()
      local count, all, any =
        cuda.syncthreads_count(i % 7 == 0), cuda.syncthreads_and(i > 0), cuda.syncthreads_or(i > 70)
      if i == 1 then
        out[1], out[2], out[3] = count, all and 1 or 0, any and 1 or 0
      end
    end)
    [{ 1, 128 }]()
  t.same(out, { 10, 1, 0 })
  refused(function(a) cuda.syncthreads_or(a[1]) end, "boolean expected", "0 is true in Lua")
end

tests["local and dynamic shared arrays"] = function()
  local out = cuda.zeros(3)
  local kernel = cuda.jit(function(rows)
    local own, all = cuda.local_array({ 2, 3 }, cuda.float64), cuda.dynamic_shared_array "int32"
    local tail = cuda.dynamic_shared_array("int32", { rows, 2 }, 8)
    own[2][rows] = 1.5
    tail[rows][2] = 7
    out[1], out[2], out[3] = own[2][3], #all, all[8]
  end)
  kernel[{ 1, 1, shared = 60000 }](3)
  t.same(out, { 1.5, 15000, 7 })
  t.refuses(function()
    kernel[{ 1, 1, shared = 16 }](3)
    cuda.synchronize()
  end, "needs 24 bytes from offset 8, and the launch gave 16", "shared = bytes")
  refused(function(_, n) cuda.dynamic_shared_array("int32", 1, n) end, "offset of a dynamic shared array is 1")
  refused(function(_, n) cuda.dynamic_shared_array("int32", -n) end, "negative extent -1")
  refused(function(_, n) cuda.shared_array(n, "int32") end, "must be known when the kernel is compiled")
  refused(function() cuda.shared_array(-1, "int32") end, "negative extent")
  refused(function() cuda.shared_array({}, "int32") end, "has 0 axes")
  refused(function() cuda.shared_array(4, "flaot32") end, "did you mean 'float32'")
  refused(
    function() cuda.shared_array(20000, "int32") end,
    "80000 bytes, and the limit is 49152",
    "dynamic_shared_array"
  )
  refused(function(a)
    local one, two = cuda.shared_array(10000, "int32"), cuda.shared_array(10000, "int32")
    a[1] = one[1] + two[1]
  end, "shared arrays take 80000 bytes together")
end

tests["warp operations"] = function()
  local out = cuda.zeros({ 64, 9 })
  cuda
    .jit(function()
      local i, lane, ALL = cuda.grid(1), cuda.laneid, 0xffffffff
      local r = out[i]
      r[1], r[2] = cuda.shfl_sync(ALL, i << 32, 1) >> 32, cuda.shfl_up_sync(ALL, i / 2, 1)
      r[3], r[4] = cuda.shfl_down_sync(ALL, cuda.complex(0, i), 2).imag, cuda.shfl_xor_sync(-1, lane == 1, 1) and 1 or 0
      r[5], r[6], r[7] =
        cuda.ballot_sync(ALL, lane > 30), cuda.all_sync(ALL, i <= 40) and 1 or 0, cuda.any_sync(ALL, i == 40) and 1 or 0
      r[8], r[9] = cuda.match_any_sync(ALL, (lane - 1) // 16), cuda.activemask() >> lane - 1 & 1
    end)
    [{ 1, 64 }]()
  t.same(
    out,
    t.list(64, function(i)
      local lane = (i - 1) % 32 + 1
      return {
        i - lane + 1,
        (lane > 1 and i - 1 or i) / 2,
        lane > 30 and i or i + 2,
        lane == 2 and 1 or 0,
        0xc0000000,
        i <= 32 and 1 or 0,
        i > 32 and 1 or 0,
        lane <= 16 and 0xffff or 0xffff0000,
        1,
      }
    end)
  )
  refused(function(a) a[1] = cuda.shfl_sync(1, 1, a[1]) end, "lane 0 is out of range: lanes count from 1")
end

tests["syncgrid orders a whole grid"] = function()
  local kernel = cuda.jit(function(a, b, live, bad)
    local i = cuda.grid(1)
    if i > live then return end
    for _ = 1, 5 do
      b[i] = a[(i + 999) % live + 1] + 1
      if i == bad then error "planted" end
      cuda.syncgrid()
      a, b = b, a
    end
  end)
  local a, b = cuda.range(1, 3000), cuda.zeros(3000, "int64")
  t.refuses(function()
    kernel[{ 32, 128 }](a:copy(), b, 3000, 5)
    cuda.synchronize()
  end, "planted")
  kernel[{ 32, 128 }](a, b:fill(0), 3000, 0)
  kernel[{ 32, 128 }](b, a, 3000, 0)
  t.same(a, t.list(3000, function(i) return (i + 9999) % 3000 + 11 end))
  t.refuses(function() kernel[{ 100000, 128 }](a, b, 1, 0) end, "all its blocks must run at once", "100000")
end

return tests
