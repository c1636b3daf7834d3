-- Kernels on the CPU device with the option `races`, beside the same kernels without it. Usage: races.lua [NAME...]
-- The first are sized for the CPU. Then come all the pairs at their small sizes, where a launch's own cost shows.

local cuda, measure, common = require "cudalua", require "measure", require "pairs.common"

local _ <close> = cuda.use "cpu"
local floats, line = common.floats, common.line

local function zeros(shape, dtype) return cuda.zeros(shape, dtype or "float32") end

-- Each case gives a function that takes options, and returns the work to time.
local function launching(fn, launch, ...)
  local arguments = table.pack(...)
  return function(options)
    local launcher = cuda.jit(fn, options)[launch]
    return function() launcher(table.unpack(arguments, 1, arguments.n)) end
  end
end

local function paired(name, ...)
  local pair = require("pairs." .. name)
  local prepare = launching(pair.lua, ...)
  return function(options)
    for key, value in pairs(pair.options or {}) do
      options[key] = value
    end
    return prepare(options)
  end
end

local function relax_in_place(u, colour)
  local x, y = cuda.grid(2)
  if x > 1 and y > 1 and x < u.shape[2] and y < u.shape[1] and (x + y) % 2 == colour then
    u[y][x] = (u[y - 1][x] + u[y + 1][x] + u[y][x - 1] + u[y][x + 1]) / 4
  end
end

local function scale_bytes(bytes)
  for i = 64 * cuda.grid(1) - 63, 64 * cuda.grid(1) do
    bytes[i] = bytes[i] * 3
  end
end

local function attract_in_place(bodies)
  local own = bodies[cuda.grid(1)]
  for j = 1, #bodies do
    own[2] = own[2] + bodies[j][1]
  end
end

local function substitute(out)
  local box, x = cuda.shared_array(256, "int32"), 0
  box[cuda.threadIdx.x] = cuda.grid(1)
  cuda.syncthreads()
  for k = 1, 4096 do
    x = x + box[k * cuda.threadIdx.x % 256 + 1]
  end
  out[cuda.grid(1)] = x
end

local function sum_by_warps(totals, values)
  local held, t = cuda.shared_array(256, "float32"), cuda.threadIdx.x
  held[t] = values[cuda.grid(1)]
  for power = 4, 0, -1 do
    cuda.syncwarp()
    if cuda.laneid <= 1 << power then held[t] = held[t] + held[t + (1 << power)] end
  end
  if cuda.laneid == 1 then cuda.atomic.add(totals, 1, held[t]) end
end

local function sum_in_last_block(partial, arrived, values)
  local sum = cuda.block_reduce(values[cuda.grid(1)], function(a, b) return a + b end)
  if cuda.threadIdx.x > 1 then return end
  partial[cuda.blockIdx.x] = sum
  cuda.threadfence()
  if cuda.atomic.add(arrived, 1, 1) == #partial - 1 then
    partial[1], arrived[1] = partial:sum(), 0
  end
end

local function sum_in_last_thread(values, arrived)
  values[cuda.grid(1)] = 1
  cuda.threadfence()
  if cuda.atomic.add(arrived, 1, 1) == #values - 1 then
    values[1], arrived[1] = values:sum(), 0
  end
end

local function attract_and_publish(bodies, arrived)
  attract_in_place(bodies)
  cuda.threadfence()
  cuda.atomic.add(arrived, 1, 1)
end

local function attract_and_finish(bodies, arrived)
  attract_in_place(bodies)
  cuda.threadfence()
  if cuda.atomic.add(arrived, 1, 1) == #bodies - 1 then
    bodies[1][1], arrived[1] = 0, 0
  end
end

local function lock(locks, k)
  while cuda.atomic.cas(locks, k, 0, 1) ~= 0 do
    cuda.nanosleep(10)
  end
  cuda.threadfence()
end

local function count_under_locks(counts, locks)
  local k = cuda.grid(1) % #locks + 1
  lock(locks, k)
  counts[k] = counts[k] + 1
  cuda.atomic.store(locks, k, 0)
end

local function count_and_finish(counts, locks, arrived)
  count_under_locks(counts, locks)
  if cuda.atomic.add(arrived, 1, 1) == cuda.gridsize(1) - 1 then
    counts[1], arrived[1] = counts:sum(), 0
  end
end

local function count_between_barriers(counts, locks)
  for _ = 1, 2 do
    count_under_locks(counts, locks)
    cuda.syncthreads()
  end
end

local function chain_in_buckets(heads, links, locks, buckets)
  for i = cuda.grid(1), #buckets, cuda.gridsize(1) do
    local k = buckets[i]
    lock(locks, k)
    links[i], heads[k] = heads[k], i
    cuda.atomic.store(locks, k, 0)
  end
end

local function transfer(balances, locks, from, to)
  local a, b = from[cuda.grid(1)], to[cuda.grid(1)]
  if a == b then return end
  lock(locks, math.min(a, b))
  lock(locks, math.max(a, b))
  balances[a], balances[b] = balances[a] - 1, balances[b] + 1
  cuda.atomic.store(locks, a, 0)
  cuda.atomic.store(locks, b, 0)
end

-- Of the two threads that reach a node, the second goes on.
local function sum_up_a_tree(sums, visits)
  local node = cuda.gridsize(1) + cuda.grid(1) - 1
  sums[node] = 1
  while node > 1 do
    node = node // 2
    cuda.threadfence()
    if cuda.atomic.add(visits, node, 1) % 2 == 0 then return end
    sums[node] = sums[2 * node] + sums[2 * node + 1]
  end
end

local function cluster_and_finish(centres, sums, counts, arrived, points)
  local x, best = points[cuda.grid(1)], 1
  for k = 2, #centres do
    if math.abs(x - centres[k]) < math.abs(x - centres[best]) then best = k end
  end
  cuda.atomic.add(sums, best, x)
  cuda.atomic.add(counts, best, 1)
  cuda.syncthreads()
  if cuda.threadIdx.x > 1 then return end
  cuda.threadfence()
  if cuda.atomic.add(arrived, 1, 1) < cuda.gridDim.x - 1 then return end
  for k = 1, #centres do
    centres[k], sums[k], counts[k], arrived[1] = sums[k] / math.max(counts[k], 1), 0, 0, 0
  end
end

local function sum_earlier_rows(rows, flags)
  local block, t, sum = cuda.blockIdx.x, cuda.threadIdx.x, 0
  while t == 1 and block > 1 and cuda.atomic.load(flags, block - 1) == 0 do
    cuda.nanosleep(10)
  end
  cuda.syncthreads()
  for row = 1, block - 1 do
    sum = sum + rows[row][t]
  end
  rows[block][t] = sum
  cuda.syncthreads()
  if t > 1 then return end
  cuda.atomic.store(flags, block, 1)
  if block > 1 then cuda.atomic.store(flags, block - 1, 0) end
end

local function read_and_then_lock(total, locks, seen)
  seen[cuda.grid(1)] = total[1]
  cuda.syncgrid()
  for _ = 1, 8 do
    lock(locks, 1)
    total[1] = total[1] + 1
    cuda.atomic.store(locks, 1, 0)
  end
end

local function look_up(options)
  local levels, indices = floats(256), common.integers(1 << 22, 1, 256)
  local apply = cuda.vectorize(function(i) return levels[i] end, options)
  return function() apply(indices):free() end
end

local N, SIDE = 1 << 22, 2048
local PLANE = { SIDE, SIDE }

local cases = {
  { "saxpy", function() return paired("saxpy", line(N), zeros(N), floats(N), 2.0, N) end },
  { "stencil", function() return paired("stencil", common.plane(SIDE, SIDE), zeros(PLANE), floats(PLANE), SIDE) end },
  { "product", function()
    return paired("product", { { 24, 24 }, { 16, 16 } }, zeros { 384, 384 }, floats { 384, 384 }, 384)
  end },
  { "sgemm", function()
    local launch = require("pairs.sgemm").prepare(true).launch
    return paired("sgemm", launch, zeros { 256, 256 }, floats { 256, 2048 }, floats { 2048, 256 })
  end },
  { "nbody", function() return paired("nbody", line(4096, 128), zeros { 4096, 4 }, floats { 4096, 4 }, 4096) end },
  { "reduction", function()
    return paired("reduction", { 1024, 256, shared = 2048 }, zeros { 1024, 2 }, floats(1 << 18))
  end },
  { "histogram", function()
    return paired("histogram", { 64, 256 }, zeros(256, "uint32"), cuda.random.integers(0, 255, N, "uint8"))
  end },
  { "relaxation in place", function()
    return launching(relax_in_place, common.plane(SIDE, SIDE), floats(PLANE), 0)
  end },
  { "bytes in place", function() return launching(scale_bytes, line(N // 64), cuda.ones(N, "uint8")) end },
  { "all pairs in place", function() return launching(attract_in_place, line(2048), floats { 2048, 2 }) end },
  { "shared table", function() return launching(substitute, line(2048), zeros(2048, "int32")) end },
  { "syncwarp", function() return launching(sum_by_warps, line(1 << 18), zeros(1), floats(1 << 18)) end },
  { "last block", function()
    return launching(sum_in_last_block, line(1 << 17), zeros(512), zeros(1, "int32"), floats(1 << 17))
  end },
  { "last thread", function()
    return launching(sum_in_last_thread, line(1 << 17), zeros(1 << 17), zeros(1, "int32"))
  end },
  { "all pairs, with a fence", function()
    return launching(attract_and_publish, line(2048), floats { 2048, 2 }, zeros(1, "int32"))
  end },
  { "all pairs, then last thread", function()
    return launching(attract_and_finish, line(2048), floats { 2048, 2 }, zeros(1, "int32"))
  end },
  { "spin locks", function() return launching(count_under_locks, line(1 << 17), zeros(64), zeros(64, "int32")) end },
  { "spin locks, then last thread", function()
    return launching(count_and_finish, line(1 << 15), zeros(64), zeros(64, "int32"), zeros(1, "int32"))
  end },
  { "readers, then one lock", function()
    return launching(read_and_then_lock, { 2, 1024 }, zeros(1), zeros(1, "int32"), zeros(2048))
  end },
  { "locks and barriers", function()
    return launching(count_between_barriers, line(1 << 15), zeros(64), zeros(64, "int32"))
  end },
  { "hash table", function()
    local heads, buckets = zeros(4096, "int32"), common.integers(1 << 16, 1, 4096)
    return launching(chain_in_buckets, line(4096), heads, zeros(#buckets, "int32"), zeros(#heads, "int32"), buckets)
  end },
  { "transfers", function()
    local from, to = common.integers(1 << 15, 1, 1024), common.integers(1 << 15, 1, 1024)
    return launching(transfer, line(#from), zeros(1024), zeros(1024, "int32"), from, to)
  end },
  { "tree", function() return launching(sum_up_a_tree, line(1 << 17), zeros(1 << 18), zeros(1 << 17, "int32")) end },
  { "k-means", function()
    local points = floats(1 << 17)
    return launching(cluster_and_finish, line(#points), floats(64), zeros(64), zeros(64), zeros(1, "int32"), points)
  end },
  { "chain of blocks", function()
    return launching(sum_earlier_rows, { 512, 32 }, zeros({ 512, 32 }, "int32"), zeros(512, "int32"))
  end },
  { "vectorize", function() return look_up end },
}

for _, name in ipairs(require "pairs.init") do
  local function small()
    local work = require("pairs." .. name).prepare(true)
    local arguments = work.outputs()
    return paired(name, work.launch, table.unpack(table.move(work.lua, 1, #work.lua, #arguments + 1, arguments)))
  end
  table.insert(cases, { "small " .. name, small })
end

local function is_chosen(name)
  for _, wanted in ipairs(arg) do
    if name:find(wanted, 1, true) == 1 then return true end
  end
  return #arg == 0
end

for _, case in ipairs(cases) do
  if is_chosen(case[1]) then
    collectgarbage()
    local prepare = case[2]()
    local checked, plain = measure.medians(7, prepare { races = true }, prepare { races = false })
    measure.row("races: " .. case[1], checked, "unchecked", plain)
  end
end
