-- The option `races`. Each kernel costs a compile, so cases share kernels, and an argument chooses among them.

local t, cuda = require "support", require "cudalua"
local planted, programs = require "tools.planted_races", require "tools.race_programs"
local chains = require "tools.race_chains"
local tests = {}

local RACES = { races = true }

local function on_cpu(name, test)
  tests[name] = function()
    if t.on_gpu then t.skip "the race detector runs on the CPU device" end
    t.is_cpu_only = true
    test()
  end
end

local function waiting(call, ...)
  local arguments = table.pack(...)
  return function()
    call(table.unpack(arguments, 1, arguments.n))
    cuda.synchronize()
  end
end

-- The lines of a function that end with a comment of `!`.
local function marked_lines(fn)
  local info, number, marked = debug.getinfo(fn, "S"), 0, {}
  for line in io.lines(info.source:sub(2)) do
    number = number + 1
    local is_inside = number >= info.linedefined and number <= info.lastlinedefined
    if is_inside and line:find "%-%-!$" then table.insert(marked, number) end
  end
  return marked
end

-- The call must fault with a message that holds the parts, and names just the marked lines of `fn`.
local function finds(fn, call, ...)
  local ok, message = pcall(call)
  local marked, named = marked_lines(fn), {}
  assert(not ok, "nothing was found at line " .. marked[1])
  for line in message:gmatch "%.lua:(%d+)" do
    named[tonumber(line)] = true
  end
  for _, line in ipairs(marked) do
    assert(named[line], ("line %d is not named in: %s"):format(line, message))
    named[line] = nil
  end
  assert(not next(named), "another line is named in: " .. message)
  t.contains(message, ...)
  return message
end

-- Each case is a kernel, and then what its fault says; one with nothing more is correct. A kernel is given its twin's
-- flag, and then what `arguments` makes afresh.
local function run_cases(cases, launch, arguments)
  local kernels = t.list(#cases, function(i) return cases[i][1] end)
  local kernel = cuda.jit(function(which, ...) kernels[which](...) end, { races = true, name = "cases" .. #cases })
  for which, case in ipairs(cases) do
    if case[2] then finds(case[1], waiting(kernel[launch], which, false, arguments()), table.unpack(case, 2)) end
    waiting(kernel[launch], which, true, arguments())()
  end
end

on_cpu("each planted race is found on its two lines, and its twin passes", function()
  for _, is_in_warp in ipairs { false, true } do
    local cases = {}
    for _, case in ipairs(planted) do
      if (case.is_in_warp or false) == is_in_warp then table.insert(cases, case) end
    end
    local kernels, out = t.list(#cases, function(i) return cases[i].kernel end), cuda.zeros(64, "int64")
    local options = { races = true, name = is_in_warp and "warps" or "blocks" }
    local kernel = cuda.jit(function(which, ...) kernels[which](...) end, options)[planted.launch]
    for which, case in ipairs(cases) do
      finds(case.kernel, waiting(kernel, which, out, false), "data race on", "'" .. case.array .. "'")
      waiting(kernel, which, out, true)()
    end
  end
end)

on_cpu("a fault names both threads, both lines and the array, and later launches work", function()
  local line = t.line()
  local kernel = cuda.jit(function(cells, k)
    local x, y = cuda.grid(2)
    if x == 1 and y == 2 then cells[1] = 5 end
    if x == 3 and y == 6 then cells[3] = cells[k] end
  end, { races = true, name = "100% racy" })[{ { 1, 2 }, { 4, 3 } }]
  local cells = cuda.to_device { 0, 7, 0 }
  local message = t.refuses(waiting(kernel, cells, 1), "data race on 'cells'", "kernel '100% racy'")
  assert(message:find("block %(1, 1, 1%), thread %(1, 2, 1%) writes 'cells' at [^\n]*:" .. line + 3 .. "\n"), message)
  assert(message:find("block %(1, 2, 1%), thread %(3, 3, 1%) reads 'cells' at [^\n]*:" .. line + 4 .. "\n"), message)
  kernel(cells, 2)
  t.same(cells, { 5, 7, 7 })

  local stream = cuda.stream()
  local function replay(k)
    local _ <close> = cuda.use(stream)
    local graph <close> = cuda.graph(function()
      kernel(cells, 2)
      kernel(cells, k)
    end)
    graph:launch()
    graph:launch()
  end
  waiting(replay, 2)()
  t.refuses(waiting(replay, 1), "data race on 'cells'")
end)

on_cpu("it is bytes that count, in global memory", function()
  local Item = cuda.struct("RacedItem", { { "tag", "uint8" }, { "weight", "float64" }, { "parts", "int16", 3 } })
  local captured = cuda.zeros(8, "int32")
  local cases = {
    { function(is_mended, a)
      if is_mended then cuda.atomic.add(a, 1, 1) else a[1] = a[1] + 1 end --!
    end, "'a'" },
    { function(is_mended, a)
      cuda.atomic.add(a, 1, 1) --!
      if cuda.grid(1) == 8 then a[is_mended and 2 or 1] = 0 end --!
    end, "atomically updates" },
    { function(is_mended, a)
      if cuda.grid(1) == 1 then a[is_mended and 2 or 1] = 0 end --!
      a[cuda.grid(1) + 2] = cuda.atomic.max(a, 1, 0) * 0 --!
    end, "atomically updates" },
    { function(is_mended, a)
      if cuda.grid(1) == 1 then a[1] = is_mended and 2 or 1 end --!
      if cuda.grid(1) == 1 then a[1] = 2 end
      if cuda.grid(1) == 2 then a[1] = 2 end --!
    end, "put cuda.syncthreads() between" },
    { function(is_mended, a, tail)
      local i = cuda.grid(1)
      a[i] = tail[is_mended and i + 7 or i] + 1 --!
    end, "reads 'tail'", "writes 'a'" },
    { function(is_mended, a, _, bytes)
      if cuda.grid(1) == 1 then a[2] = 1 << 30 end --!
      if cuda.grid(1) == 8 then bytes[is_mended and 9 or 8] = 1 end --!
    end, "'bytes'", "'a'" },
    { function(_, _, _, bytes) bytes[cuda.grid(1)] = cuda.grid(1) end },
    { function(is_mended, a)
      local columns, i = a:reshape { 2, 8 }.T, cuda.grid(1)
      columns[i]:fill(i) --!
      if not is_mended then a[17 - i] = 0 end --!
    end, "data race" },
    { function(is_mended, a)
      local i = cuda.grid(1)
      if i == 1 then a:slice(1, 4):assign(a:slice(5, 8)) end --!
      if i == 8 then captured[1] = a:slice(is_mended and 5 or 4, 9):sum() end --!
    end, "'a'" },
    { function(is_mended)
      local i = cuda.grid(1)
      captured[is_mended and i or (i + 1) // 2] = i --!
    end, "'captured'", "they write different values: give each thread an element of its own" },
    { function(is_mended, a)
      local i = cuda.grid(1)
      local either = i % 2 == 0 and a or captured
      either[is_mended and i or 1] = i --!
    end, "'either'" },
    { function(is_mended, _, _, _, z)
      local i = cuda.grid(1)
      if i == 1 then z.real[1] = 1 end --!
      if i == 2 then z.imag[1] = 2 end
      if i == 8 then z[2] = z.real[is_mended and 3 or 1] end --!
    end, "'z.real'" },
    { function(is_mended, _, _, _, _, items)
      local i = cuda.grid(1)
      if i == 1 then items[1].tag = 1 end
      if i == 2 then items[1].parts[2] = 2 end
      if i == 3 then items[1].weight = 3 end
      if i == 4 then items[2].parts[3] = 4 end --!
      if i == 8 then items[4] = items[is_mended and 3 or 2] end --!
    end, "'items'" },
    { function(is_mended, _, _, _, _, items)
      local i = cuda.grid(1)
      if i == 1 then items[1].weight = 1 end
      cuda.syncthreads()
      if i == 2 then items[1], items[2] = items[2], items[1] end --!
      if i == 3 then captured[1] = items[is_mended and 3 or 2].tag end --!
    end, "'items'" },
    -- A first look before an atomic, and a plain read beside atomics, are left alone.
    { function(_, a)
      if a[1] < cuda.grid(1) then cuda.atomic.max(a, 1, cuda.grid(1)) end
      captured[cuda.grid(1)] = a[1]
    end },
  }
  run_cases(cases, { 2, 4 }, function()
    local a = cuda.zeros(16, "int32")
    return a, a:slice(2, 16), a:reinterpret "uint8", cuda.zeros(3, "complex64"), cuda.zeros(4, Item)
  end)
end)

on_cpu("an element of a shared or local array must be written before it is read", function()
  local Padded = cuda.struct("RacedPadded", { { "tag", "uint8" }, { "weight", "float64" } })
  local function nested(depth, k)
    local own = cuda.local_array(2, "uint8")
    own[1] = depth
    return depth > 0 and nested(depth - 1, k) + own[k] or 0 --!
  end
  local cases = {
    { function(is_mended, out)
      local held = cuda.shared_array(4, "int32")
      if is_mended or cuda.blockIdx.x < 40 then held[cuda.threadIdx.x] = 1 end
      cuda.syncthreads()
      out[cuda.grid(1)] = held[1] --!
    end, "block (40, 1, 1), thread (1, 1, 1) reads an element of 'held' that was never written" },
    { function(is_mended, out)
      local counts = cuda.dynamic_shared_array "int32"
      if is_mended then cuda.atomic.exch(counts, 1, 0) end
      cuda.syncthreads()
      out[cuda.grid(1)] = cuda.atomic.add(counts, 1, 1) --!
    end, "atomically updates an element of 'counts' that was never written" },
    { function(is_mended, out)
      local counts = cuda.shared_array(1, "int32")
      counts[1] = 0
      cuda.syncthreads()
      cuda.atomic.add(counts, 1, 1) --!
      if is_mended then cuda.syncthreads() end
      out[cuda.grid(1)] = counts[1] --!
    end, "data race on 'counts'" },
    { function(_, out)
      local best = cuda.shared_array(1, "int32")
      best[1] = 0
      cuda.syncthreads()
      if best[1] < cuda.grid(1) then cuda.atomic.max(best, 1, cuda.grid(1)) end
      cuda.syncthreads()
      out[cuda.grid(1)] = best[1]
    end },
    -- The next turn's atomic does not make a guess of a read whose value is only stored.
    { function(is_mended, out)
      local total = cuda.shared_array(1, "int32")
      total[1] = 0
      cuda.syncthreads()
      for turn = 1, #out // 80 do
        cuda.atomic.add(total, 1, turn) --!
        cuda.syncthreads()
        out[cuda.grid(1)] = out[cuda.grid(1)] + total[1] --!
        if is_mended then cuda.syncthreads() end
      end
    end, "data race on 'total'" },
    { function(_, out)
      local product = cuda.shared_array(1, "int32")
      product[1] = 1
      cuda.syncthreads()
      local seen = product[1]
      for _ = 1, #out do
        seen = cuda.atomic.cas(product, 1, seen, seen * 3)
      end
    end },
    { function(is_mended, out)
      for turn = 1, 2 do
        local own = cuda.local_array(70, "float32")
        if is_mended or turn == 1 then own:fill(turn) end
        out[cuda.grid(1)] = own[#out % 70 + 1] --!
      end
    end, "'own' that was never written" },
    { function(is_mended, out)
      local first, second = cuda.local_array(2, "int32"), cuda.local_array(2, "int32")
      first[1], second[2] = 1, 2
      out[cuda.grid(1)] = (is_mended and first or second)[1] --!
    end, "never written" },
    { function(is_mended, out)
      local own = cuda.local_array(2, Padded)
      own[1].tag = 1
      if is_mended then own[1].weight = 2 end
      own[2] = own[1] --!
      out[cuda.grid(1)] = own[2].weight
    end, "'own' that was never written" },
  }
  run_cases(cases, { 40, 4, shared = 16 }, function() return cuda.zeros(160) end)
  local out = cuda.zeros(2, "int64")
  local recursive = cuda.jit(function(depth, k) out[cuda.grid(1)] = nested(depth, k) end, RACES)[{ 1, 2 }]
  finds(nested, waiting(recursive, 3, 2), "'own' that was never written")
  recursive(3, 1)
  t.same(out, { 6, 6 })
end)

on_cpu("fences order what atomics publish, and of the warp operations only syncwarp orders", function()
  local function add(a, b) return a + b end
  local cases = {
    { function(is_mended, data, flags)
      local sum, block = cuda.block_reduce(cuda.block_scan(cuda.warp_reduce(1, add), add), add), cuda.blockIdx.x
      if cuda.threadIdx.x == 2 then data[block] = sum end --!
      cuda.syncthreads()
      if is_mended and cuda.threadIdx.x == 1 then cuda.threadfence() end
      local is_last = cuda.syncthreads_or(cuda.threadIdx.x == 1 and cuda.atomic.add(flags, 1, 1) == cuda.gridDim.x - 1)
      if is_last and cuda.threadIdx.x == 3 then data[9] = data:slice(1, 8):sum() end --!
      if is_last and is_mended then flags[1] = 0 end
    end, "does not order blocks" },
    { function(is_mended, data, flags)
      repeat until cuda.atomic.cas(flags, 1, 0, 1) == 0
      cuda.threadfence()
      data[1] = data[1] + 1 --!
      if is_mended then cuda.threadfence() end
      cuda.atomic.exch(flags, 1, 0)
    end, "'data'", "only with cuda.threadfence() before the atomic" },
    { function(is_mended, data, flags)
      cuda.threadfence()
      local ticket = cuda.atomic.add(flags, 1, 1)
      if ticket == 0 then data[1] = flags[is_mended and 2 or 1] end --!
      if ticket == 319 then flags[1] = 0 end --!
    end, "reads 'flags'", "writes 'flags'" },
    { function(is_mended, data, flags)
      local k = is_mended and cuda.blockIdx.x or 1
      repeat until cuda.atomic.exch(flags, k, 1) == 0
      data[k] = data[k] + 1 --!
      cuda.threadfence_block()
      cuda.atomic.exch(flags, k, 0)
    end, "does not order blocks" },
    { function(is_mended, data, flags)
      local i = cuda.grid(1)
      if i == 40 and not is_mended then cuda.atomic.store(flags, 1, 1) end
      if i == 40 then data[1] = 7 end --!
      if i == 40 then cuda.atomic.store(flags, 1, 1) end
      if i == 1 and is_mended then repeat until cuda.atomic.load(flags, 1) == 1 end
      if i == 1 then data[2] = data[1] end --!
    end, "'data'" },
    { function(is_mended, data)
      local i = cuda.grid(1)
      data[i] = i --!
      local vote = cuda.shfl_xor_sync(-1, i, 1) + cuda.ballot_sync(-1, true) + cuda.warp_reduce(1, add)
      if is_mended then cuda.syncwarp(3 << (cuda.laneid - 1) // 2 * 2) end
      data[320 + i] = data[((i - 1) ~ 1) + 1] + vote --!
    end, "'data'" },
    { function(is_mended, data)
      local i = cuda.grid(1)
      data[i] = i --!
      if cuda.threadIdx.x % 2 == 0 then return end
      if is_mended then cuda.syncthreads_count(true) end
      data[i] = data[i + 1] --!
    end, "'data'" },
  }
  run_cases(cases, { 8, 40 }, function() return cuda.zeros(640, "int64"), cuda.zeros(8, "int32") end)
end)

on_cpu("with fences, no reader is forgotten, whether the write comes before the atomics or after", function()
  local function early(cells, arrived, out, k)
    local i = cuda.grid(1)
    if i == 12 then cells[k] = 1 end --!
    out[i] = i < 12 and cells[1] or 0 --!
    cuda.threadfence()
    if cuda.atomic.add(arrived, 1, 1) == 11 then out[1] = out:sum() end
  end
  -- All the readers but one hand over to the writer.
  local function late(cells, arrived, out, silent)
    local i = cuda.grid(1)
    out[i] = cells[1] --!
    cuda.threadfence()
    if i ~= silent and cuda.atomic.add(arrived, 1, 1) == (silent > 0 and 10 or 11) then cells[1] = 1 end --!
  end
  local function run(kernel, k) return waiting(kernel, cuda.zeros(2), cuda.zeros(1, "int32"), cuda.zeros(12), k) end
  local before, after = cuda.jit(early, RACES)[{ 4, 3 }], cuda.jit(late, RACES)[{ 4, 3 }]
  finds(early, run(before, 1), "data race on 'cells'")
  run(before, 2)()
  run(after, 0)()
  for silent = 1, 12 do
    local reader = ("block (%d, 1, 1), thread (%d, 1, 1) reads"):format((silent + 2) // 3, (silent - 1) % 3 + 1)
    finds(late, run(after, silent), reader)
  end
end)

on_cpu("clocks pass among the workers of a wide launch", function()
  local counts, locks, arrived = cuda.zeros(16, "int64"), cuda.zeros(16, "int32"), cuda.zeros(1, "int32")
  local total = cuda.zeros(1, "int64")
  cuda.jit(function()
    local k = cuda.grid(1) % #locks + 1
    repeat until cuda.atomic.cas(locks, k, 0, 1) == 0
    counts[k] = counts[k] + 1
    cuda.atomic.store(locks, k, 0)
    if cuda.blockIdx.x % 2 == 0 then cuda.syncthreads() end
    if cuda.atomic.add(arrived, 1, 1) == cuda.gridsize(1) - 1 then total[1] = counts:sum() end
  end, RACES)[{ 500, 24 }]()
  t.same(total, { 12000 })
end)

on_cpu("with no checks, an index beyond a view does what it does without the detector", function()
  local whole = cuda.zeros(1 << 19, "int32")
  local kernel = cuda.jit(function(view, step)
    local i = cuda.grid(1)
    view[i * step] = view[i * step + 1] + i
  end, { races = true, checks = false })[{ 1, 4 }]
  kernel(whole:slice(1, 4), 100000)
  t.same({ whole[100000], whole[400000] }, { 1, 4 })
  kernel(whole:slice(1, 4), 3)
  t.same({ whole[3], whole[6], whole[12] }, { 1, 2, 4 })
  t.refuses(waiting(kernel, whole:slice(1, 8), 1), "data race on 'view'")
end)

on_cpu("random programs race just when full vector clocks say so", function()
  local racy = 0
  for _, kind in ipairs(programs.kinds) do
    local run = programs.interpreter(kind)
    for seed = 1, 100 * t.effort do
      math.randomseed(seed)
      local program = programs.new(kind)
      local ok, message = pcall(run, program.code)
      assert(ok, ("%s, seed %d: %s"):format(kind.name, seed, message))
      if program:spoil() then
        ok, message = pcall(run, program.code)
        assert(not ok and message:find "data race", ("%s, seed %d: %s"):format(kind.name, seed, message or "missed"))
        racy = racy + 1
      end
    end
  end
  assert(racy > 250 * t.effort)
  t.count("random programs with one race, each found", racy)
end)

on_cpu("long chains of atomics order just what full vector clocks say", function()
  for seed = 1, 3 * t.effort do
    for _, counter_count in ipairs { 1, 4, 30, 200 } do
      math.randomseed(seed)
      local chain, label = chains.new(counter_count), ("%d counters, seed %d"):format(counter_count, seed)
      t.equal(chain:run(), chain.out, label)
      for _ = 1, 20 do
        local race, reader, writer = chain:find_race()
        local ok, message = pcall(chain.run, chain, race)
        t.contains(ok and "missed: " .. label or message, "data race on 'cells'", reader, writer)
      end
    end
  end
end)

on_cpu("many threads may each take several locks, and the one that takes a wrong lock is found", function()
  local function transfer(balances, locks, accounts, careless)
    local i = cuda.grid(1)
    local a, b = accounts[i][1], accounts[i][2]
    repeat until cuda.atomic.cas(locks, a, 0, 1) == 0
    if i ~= careless then repeat until cuda.atomic.cas(locks, b, 0, 1) == 0 end
    balances[a] = balances[a] - 1
    balances[b] = balances[b] + 1 --!
    cuda.atomic.store(locks, a, 0)
    if i ~= careless then cuda.atomic.store(locks, b, 0) end
    cuda.syncthreads()
  end
  local accounts, expected = {}, {}
  for k = 1, 1024 do
    expected[k] = 0
  end
  math.randomseed(1)
  for i = 1, 1 << 16 do
    local a, b = math.random(1, 512), math.random(513, 1024)
    -- The last thread's first lock is its own, so that nothing orders it after any other.
    if i == 1 << 16 then a = 1025 end
    accounts[i], expected[a], expected[b] = { a, b }, (expected[a] or 0) - 1, expected[b] + 1
  end
  local kernel, balances = cuda.jit(transfer, RACES)[{ 1 << 10, 64 }], cuda.zeros(1025, "int64")
  kernel(balances, cuda.zeros(1025, "int32"), cuda.to_device(accounts), 0)
  t.same(balances, expected)
  finds(transfer, waiting(kernel, balances, cuda.zeros(1025, "int32"), cuda.to_device(accounts), 1 << 16), "'balances'")
end)

on_cpu("of thousands that read one element, none is forgotten", function()
  local function finish(cells, arrived, out, silent, early)
    local i = cuda.grid(1)
    if i == early then cells[1] = -i end
    out[i] = cells[1]
    cuda.threadfence()
    if i ~= silent and cuda.atomic.add(arrived, 1, 1) == #out - (silent > 0 and 2 or 1) then
      for k = 1, 3 do cells[1] = cells[1] + k end
    end
  end
  local kernel, cells = cuda.jit(finish, RACES)[{ 64, 64 }], cuda.zeros(1)
  local function run(...) return waiting(kernel, cells, cuda.zeros(1, "int32"), cuda.zeros(4096), ...) end
  run(0, 0)()
  t.same(cells, { 6 })
  for _, thread in ipairs { 1, 130, 700, 2049, 4000, 4096 } do
    local name = ("block (%d, 1, 1), thread (%d, 1, 1)"):format((thread + 63) // 64, (thread - 1) % 64 + 1)
    t.refuses(run(thread, 0), "data race on 'cells'", name .. " reads")
    t.refuses(run(0, thread), "data race on 'cells'", name .. " ")
  end
end)

on_cpu("a value's readers race with a second write of the next value, however often it has changed", function()
  -- In each round, the last of the readers writes. The thread after them waits for that write, but not for the readers.
  local function take_turns(cells, counters, out, rounds, is_careless)
    local i = cuda.grid(1)
    for round = 1, rounds do
      if i <= #out then
        out[i] = out[i] + cells[1] --!
        cuda.threadfence()
        if cuda.atomic.add(counters, 1, 1) == round * #out - 1 then
          cells[1] = round
          if round < rounds or not is_careless then cuda.threadfence() end
          cuda.atomic.exch(counters, 2, round)
        end
      end
      repeat until cuda.atomic.load(counters, 2) >= round
    end
    if i > #out then cells[1] = rounds end --!
  end
  local kernel = cuda.jit(take_turns, RACES)
  for _, readers in ipairs { 6, 500 } do
    for rounds = 1, 4 do
      local out = cuda.zeros(readers, "int64")
      local function run(is_careless)
        local cells, counters = cuda.zeros(1, "int64"), cuda.zeros(2, "int32")
        return waiting(kernel[{ 1, readers + 1 }], cells, counters, out, rounds, is_careless)
      end
      run(false)()
      t.same(out:sum(), readers * rounds * (rounds - 1) // 2)
      finds(take_turns, run(true), "data race on 'cells'")
    end
  end
end)

on_cpu("the calls of parallel_for, guvectorize, vectorize and reduce race with one another", function()
  local a, seen = cuda.range(1, 600), cuda.zeros(600, "int64")
  local function shift(k)
    cuda.parallel_for(599, function(i)
      local list = {}
      for j = 1, i % 5 + 1 do
        list[j] = a[i + k] --!
      end
      a[i] = list[#list] + 1 --!
    end, RACES)
  end
  finds(shift, waiting(shift, 1), "data race on 'a'", "the calls run at once", "call ")
  a:fill(1)
  shift(0)
  t.same({ a[1], a[600] }, { 2, 1 })

  local function note(row, out)
    seen[row[1]], out[1] = row[2], 1 --!
  end
  local rows = cuda.guvectorize(note, "(n)->()", RACES)
  rows(cuda.to_device { { 1, 5 }, { 1, 5 }, { 2, 6 } })
  finds(note, waiting(rows, cuda.to_device { { 1, 5 }, { 2, 5 }, { 1, 6 } }), "call 1 writes", "call 3 writes")

  local function gather(i) --!
    return seen[i] + 1 --!
  end
  local gathered = cuda.vectorize(gather, RACES)
  gathered:into(seen, cuda.range(1, 600))
  t.same({ seen[2], seen[600] }, { 6, 1 })
  local indices = cuda.range(1, 600)
  indices[500] = 7
  finds(gather, waiting(gathered.into, gathered, seen, indices), "call 7 writes the output", "call 500 reads 'seen'")

  local function sum(x, y)
    if x < 0 or y < 0 then seen[1] = x + y end --!
    return x + y
  end
  local total = cuda.reduce(sum, RACES)
  t.same(total(cuda.range(1, 600)), 180300)
  finds(sum, waiting(total, cuda.range(-600, -1)), "one call writes 'seen'", "another call writes 'seen'")
end)

on_cpu("linked code may fill the arrays that it is given", function()
  local source = 'extern "C" __device__ void count(int *a, int n) { for (int i = 0; i < n; i++) a[i] = i; }'
  local count, out = cuda.declare_device("count", "void(int32*, int32)", { link = { source = source } }), cuda.zeros(1)
  cuda.jit(function()
    local own, held = cuda.local_array(3, "int32"), cuda.shared_array(4, "int32")
    count(own, 3)
    count(held, 4)
    out[1] = own:sum() + held:sum()
  end, RACES)[{ 1, 1 }]()
  t.same(out, { 9 })
end)

on_cpu("running out of numbers, time or memory is a fault that says so", function()
  local kernel = cuda.jit(function(a, barriers)
    if cuda.grid(1) > 1 then return end
    for i = 1, barriers do
      cuda.syncthreads()
      a[i % 2 + 1] = i
    end
  end, RACES)
  t.refuses(waiting(kernel[{ { 1 << 30, 65535, 65535 }, 1 }], cuda.zeros(2), 1), "more threads than the race detector")
  t.refuses(waiting(kernel[{ { 1 << 30, 65535, 32 }, 1 }], cuda.zeros(2), 2000), "more barriers and fences than")
  if t.under_sanitizer then return end
  -- The array fits in what is left of the address space, and its cells do not.
  local output = t.run(
    [[local a = cuda.empty(1 << 27, "uint8")
      local kernel = cuda.jit(function(n) for i = 1, n do a[i << 16] = 1 end end, { races = true })[{ 1, 1 }]
      kernel(1)
      cuda.synchronize()
      local pages, process = io.open "/proc/self/statm":read "n", io.open "/proc/self/stat":read "n"
      if not os.execute(("prlimit --pid %d --as=%d"):format(process, pages * 4096 + (64 << 20))) then os.exit() end
      kernel(1 << 11)
      print(pcall(cuda.synchronize))
      kernel(1)
      print(a[1 << 16])]],
    { CUDALUA_DEVICE = "cpu" }
  )
  if output:find "prlimit" then t.skip "prlimit cannot limit a process here" end
  t.contains(output, "the race detector ran out of memory", "races = false", "\n1\n")
end)

on_cpu("the command's start turns it on, chooses the CPU, and says once that CUDA C is not checked", function()
  local output, status = t.run(
    [[debug.getregistry()["cudalua.require"]("cudalua.tools.races").start()
      local a = cuda.zeros(1, "int64")
      local function note(i) a[1] = i end
      print(cuda.device(), pcall(function() cuda.parallel_for(2, note); cuda.synchronize() end))
      cuda.parallel_for(2, note, { races = false })
      cuda.synchronize()
      print "before CUDA C"
      io.stdout:flush()
      for _ = 1, 2 do cuda.kernel "__global__ void nothing() {}" end
      print(cuda.compile(function(b) b[1] = 1 end, { signature = "void(int32[:])", output = "cuda" }):find "race")]],
    { CUDALUA_DEVICE = "cuda" }
  )
  t.equal(status, 0, output)
  assert(output:find "^cpu\tfalse\t[^\n]*data race on 'a'", output)
  assert(output:find "'\nbefore CUDA C\ncudalua: CUDA C kernels are not checked[^\n]*\nnil\n$", output)
end)

tests["on a GPU, and for cuda.compile, the option is an error"] = function()
  local function set(a) a[1] = 1 end
  t.refuses(function() cuda.jit(set, { races = 1 }) end, "option 'races' must be a boolean")
  t.refuses(function() cuda.kernel("__global__ void k() {}", RACES) end, "unknown option 'races'")
  t.refuses(function() cuda.compile(set, { signature = "void(int32[:])", races = true }) end, "only on the CPU device")
  local code = [[local a, options = cuda.empty(1), { races = true }
    print(pcall(function() cuda.jit(function() a[1] = 1 end, options)[{ 1, 1 }]() end))
    print(pcall(function() a:map(function(x) return x end, options) end))]]
  local output = t.on_gpu and t.run(code) or t.run_faked(code, {})
  local _, count = output:gsub("false\tscript.lua:%d: [^\n]*'races', which works only on the CPU device", "")
  t.equal(count, 2, output)
end

return tests
