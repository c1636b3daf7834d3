-- Each program runs on a Lua list of tables, where a reference is a value, and must move struct elements the same way.

local t, cuda = require "support", require "cudalua"
local tests = {}

local shared = require "structs.bodies"
local Vec, Body, body, bodies = shared.Vec, shared.Body, shared.body, shared.bodies
local Item = cuda.struct("Item", { { "key", "int32" }, { "tag", "int16" } })

local function item(i) return { key = i * 37 % 101, tag = i } end
local function items(count) return cuda.to_device(t.list(count, item), Item) end

local function on_host(program, ...) program(...) end
local function in_kernel(program, ...)
  t.launch(program, ...)
  cuda.synchronize()
end

local function agrees(program, ...)
  for _, count in ipairs { ... } do
    local expected = t.list(count, item)
    program(expected)
    for _, run in ipairs { on_host, in_kernel } do
      local a = items(count)
      run(program, a)
      t.equal(a:to_table(), expected)
    end
  end
end

local function swap(a, i, j)
  a[i], a[j] = a[j], a[i]
end

tests["elements swap and rotate"] = function()
  agrees(function(a)
    a[1], a[2] = a[2], a[1]
    a[2], a[3], a[4], a[5] = a[3], a[4], a[5], a[2]
    swap(a, 3, #a - 2)
    for i = 1, #a // 2 do
      swap(a, i, #a + 1 - i)
    end
  end, 5, 150)
end

tests["a reference keeps its value across any number of moves"] = function()
  agrees(function(a)
    local held = { first = a[1] }
    held.first.tag = -1
    for i = 2, #a do
      a[i - 1] = a[i]
    end
    a[#a] = held.first
  end, 1, 150)
end

tests["references that are chosen at run time sort"] = function()
  agrees(function(a)
    for i = 1, #a do
      local least, at = a[i], i
      for j = i + 1, #a do
        local other = a[j]
        if other.key < least.key then
          least, at = other, j
        end
      end
      least.tag = least.tag + 100
      a[i], a[at] = least, a[i]
    end
  end, 2, 70)
  agrees(function(a)
    local three = { a[1], a[2], a[3] }
    for i = 1, 3 do
      a[i] = three[i % 3 + 1]
    end
  end, 3)
end

tests["a reference whose place was not overwritten can be assigned from at will"] = function()
  agrees(function(a)
    local most
    for i = 1, #a do
      local each = a[i]
      if not most or each.key > most.key then most = each end
    end
    for i = 1, #a do
      if most.key > 0 then a[i] = most end
    end
  end, 150)
end

tests["an insertion sort is refused until it copies its key"] = function()
  local function sorter(keep)
    return function(a)
      for i = 2, #a do
        local key, j = keep(a[i]), i - 1
        while j >= 1 and a[j].key > key.key do
          a[j + 1], j = a[j], j - 1
        end
        a[j + 1] = key
      end
    end
  end
  local expected = t.list(9, item)
  table.sort(expected, function(x, y) return x.key < y.key end)
  local function itself(x) return x end
  for _, run in ipairs { on_host, in_kernel } do
    t.refuses(function() run(sorter(itself), items(9)) end, "a field was then used through it", "Item(a[i])")
    local a = items(9)
    run(sorter(Item), a)
    t.equal(a:to_table(), expected)
  end
  t.refuses(function()
    cuda.jit(sorter(itself), { checks = false })[{ 1, 1 }](items(9))
    cuda.synchronize()
  end, "cannot assign from 'key'")
end

tests["a reference still names its place"] = function()
  for _, run in ipairs { on_host, in_kernel } do
    local a = items(5)
    run(function()
      local first, second, third = a[1], a[2], a[3]
      a[1], a[2], a[3] = a[5], { key = 0, tag = 0 }, a[3]
      first.key, third.tag = first.tag, 9
      a[4], a[5] = second, third
    end)
    t.same(a:field "tag", { 5, 0, 9, 0, 9 })
    t.equal(a[1].key, 5)
  end
end

tests["nested structs move, alone and with their element"] = function()
  local Pair = cuda.struct("Pair", { { "ends", Vec, 2 } })
  for _, run in ipairs { on_host, in_kernel } do
    local a, pair = bodies(4), cuda.to_device({ { ends = { body(7).at, body(8).at } } }, Pair)
    run(function()
      local first, at = a[1], a[3].at
      first.at, a[2].at = a[2].at, first.at
      a[3] = first
      a[4].at = at
      local ends = pair[1].ends
      for _ = 1, 3 do
        ends[1], ends[2] = ends[2], ends[1]
      end
    end)
    t.same({ a:field("id"):to_table(), a:field("at", "x"):to_table() }, { { 1, 2, 1, 4 }, { 2, 1, 2, 3 } })
    t.same(pair:field("ends", "x"), { { 8, 7 } })
    t.refuses(function() Pair { ends = pair[1].ends } end, "a list of 2 values expected")
  end
end

tests["threads swap between arrays, through views and in shared memory"] = function()
  local a, b = bodies(64), bodies(64)
  cuda.jit(function(own, reversed)
    local i, tile = cuda.threadIdx.x, cuda.shared_array(64, Body)
    tile[i] = own[i]
    tile[i], reversed[i] = reversed[i], tile[i]
    cuda.syncthreads()
    if i % 2 == 1 then swap(tile, i, i + 1) end
    cuda.syncthreads()
    own[i] = tile[i]
  end)[{ 1, 64 }](a, b:slice(-1, 1, -1))
  t.equal(a:to_table(), t.list(64, function(i) return body(i % 2 == 1 and 64 - i or 66 - i) end))
  t.equal(b:to_table(), t.list(64, function(i) return body(65 - i) end))
end

tests["a kernel says when it cannot know what a place held"] = function()
  t.refuses(function()
    in_kernel(function(a)
      local kept = a[1]
      for i = 1, #a do
        local each = a[i]
        if each.tag == 2 then kept = each end
      end
      for i = 2, #a do
        a[i - 1] = a[i]
      end
      a[#a] = kept
    end, items(150))
  end, "cannot assign from 'kept': too many elements have been moved", "Item(a[i])")
  local Huge = cuda.struct("Huge", { { "bytes", "int64", 1 << 12 } })
  t.refuses(function() in_kernel(swap, cuda.zeros(2, Huge), 1, 2) end, "too large for a thread to have kept")
end

tests["the host swaps structs that differ only in name"] = function()
  local a, b = items(1), items(2):astype(cuda.struct("Other", { { "key", "int32" }, { "tag", "int16" } }))
  a[1], b[2] = b[2], a[1]
  t.equal({ a[1].tag, b[2].tag }, { 2, 1 })
end

tests["the host fills from an old value, and swaps in a graph"] = function()
  local a, b = items(3), items(2)
  local first, third = a[1], a[3]
  a[1] = a[2]
  t.same(b:fill(first):field "tag", { 1, 1 })
  local graph <close> = cuda.graph(function() swap(a, 1, 3) end)
  graph:launch()
  t.same(a:field "tag", { 3, 2, 2 })
  t.refuses(function() b[1] = third end, "a graph overwrites its element", "Item(a[i])")
  a:free()
  t.refuses(function() b[1] = first end, "freed")
end

tests["kernels that hold no reference across a move keep no books"] = function()
  local source = cuda
    .jit(function(a, out)
      local own = a[cuda.grid(1)]
      own.tag = own.key
      if own.key > 0 then out[own.tag] = own end
    end)
    :inspect(items(1), items(1)).source
  assert(not source:find "cudalua::moves")
end

return tests
