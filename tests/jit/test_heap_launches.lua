-- Every way of running a Lua function gives each thread a heap that no other is using.

local t, cuda = require "support", require "cudalua"
local tests = {}

-- Adds up count * value through a list, so that a heap shared by two threads gives a wrong sum.
local function product(value, count)
  local list, sum = {}, 0
  for k = 1, count do
    list[k] = value
  end
  for _, item in ipairs(list) do
    sum = sum + item
  end
  return sum
end

local function expected(i) return i * (i % 5 + 1) end

tests["blocks take turns at the heaps, through barriers, early returns and faults"] = function()
  local blocks, threads = 2000, 64
  local kernel = cuda.jit(function(out, every)
    local block, thread = cuda.blockIdx.x + cuda.gridDim.x * (cuda.blockIdx.y - 1), cuda.threadIdx.x
    if block % 7 == 0 or thread == block % 64 then return end
    local list, own = {}, block * 100 + thread
    for k = 1, thread % 3 + 1 do
      list[k] = own
    end
    if every > 0 and (block % every == 0 or thread == 1) then error "unlucky" end
    cuda.syncthreads()
    out[block][thread] = list[#list] + #list
  end, { heap = 1 << 20 })
  local function row(block)
    return t.list(threads, function(thread)
      if block % 7 == 0 or thread == block % 64 then return 0 end
      return block * 100 + thread + thread % 3 + 1
    end)
  end
  local out, want = cuda.zeros({ blocks, threads }, "int64"), t.list(blocks, row)
  kernel[{ blocks, threads }](out, 0)
  t.same(out, want)
  kernel[{ blocks, threads }](out, 3)
  t.refuses(cuda.synchronize, "unlucky")
  kernel[{ { blocks // 40, 40 }, threads }](out:fill(0), 0)
  t.same(out, want)
end

tests["launches on two streams and in a graph have their own heaps"] = function()
  local count, weights = 3000, t.list(300, function(k) return k end)
  local kernel = cuda.jit(function(out, scale)
    local i = cuda.grid(1)
    if i <= #out then out[i] = out[i] + product(i * scale, weights[i % 5 + 1]) end
  end, { heap = 1 << 20 })
  local function times(scale)
    return t.list(count, function(i) return scale * expected(i) end)
  end
  local first, second = cuda.zeros(count, "int64"), cuda.zeros(count, "int64")
  local one, other = cuda.stream(), cuda.stream()
  for _ = 1, 3 do
    kernel[{ 300, 10, stream = one }](first, 1)
    kernel[{ 31, 97, stream = other }](second, 2)
  end
  t.same(first, times(3))
  t.same(second, times(6))
  local graph = cuda.graph(function() kernel[{ 300, 10 }](first, 10) end)
  weights[1] = 9
  kernel[{ 300, 10 }](second, 1)
  collectgarbage()
  graph:launch()
  graph:launch()
  t.same(first, times(23))
end

-- With these sizes, a thread that kept each call's bytes would run out.
local COUNT, SMALL = 20000, { heap = 1024 }

tests["vectorize has a heap"] = function()
  local apply = cuda.vectorize(function(i) return product(i, i % 5 + 1) end, SMALL)
  t.same(apply(cuda.range(1, COUNT)), t.list(COUNT, expected))
  t.refuses(function()
    return cuda.range(1, 3):map(function(i) return product(i, i * 500) end, SMALL)[1]
  end, "'heap'")
end

tests["reduce has a heap"] = function()
  local sum = cuda.reduce(function(a, b) return a + product(b, b % 3 + 1) // (b % 3 + 1) end, SMALL)
  t.equal(sum(cuda.range(1, COUNT)), COUNT * (COUNT + 1) // 2)
end

tests["guvectorize has a heap"] = function()
  local apply = cuda.guvectorize(function(row, out) out[1] = product(row[1], row[1] % 5 + 1) end, "(n) -> ()", SMALL)
  t.same(apply(cuda.range(1, COUNT):reshape { COUNT, 1 }), t.list(COUNT, expected))
end

tests["parallel_for has a heap"] = function()
  local out = cuda.zeros(COUNT, "int64")
  cuda.parallel_for(COUNT, function(i) out[i] = product(i, i % 5 + 1) end, SMALL)
  t.same(out, t.list(COUNT, expected))
end

tests["a GPU that is short of memory runs fewer blocks at once, or says what to change"] = function()
  local output = t.run_faked_with_nvrtc(
    [[local function count(out, n) local list = {} for k = 1, n do list[k] = k end out[1] = #list end
    local kernel, out = cuda.jit(count, { heap = 1 << 18 }), cuda.zeros(1, "int64")
    local ballast = cuda.empty((1 << 30) - (20 << 20), "uint8")
    kernel[{ 100, 32 }](out, 3)
    print(pcall(function() kernel[{ 100, 128 }](out, 3) end))
    ballast:free()
    kernel[{ 100, 128 }](out, 3)
    cuda.synchronize()
    print "done"]],
    { FAKE_LOG = "1" }
  )
  t.contains(output, "launch on 0\nfalse\tscript.lua:5: ", "out of", "launch on 0\ndone\n")
  t.contains(output, "for the heaps of kernel 'count': use smaller blocks, or a smaller option 'heap'")
end

return tests
