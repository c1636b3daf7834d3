-- Usage: lua5.4 fusion_programs.lua FIRST LAST [stepwise|fused] [gpu]
-- Runs seeded random programs of whole-array code, and prints all that each can see. That must not depend on
-- CUDALUA_FUSION. The third argument has every formula run in that way, whatever its size and however often it is seen.
-- With the fourth, the CPU device uses a GPU's engines, and so fuses through the reductions of rows.

local cuda, lend = require "cudalua", require "lend"
local Machine = debug.getregistry()["cudalua.require"] "cudalua.engines.machine"

if arg[4] then debug.getregistry()["cudalua.require"]("cudalua.core").imitate_gpu(cuda.device(), true) end

local provide, way = Machine.provide, arg[3]
function Machine:provide(key, order)
  if way == "stepwise" and order.may_decline then return false end
  order.may_decline = false
  return provide(self, key, order)
end

local SIDE, VARIABLES, STATEMENTS, FLOAT32 = 6, 6, 40, 11
local SHAPE, random = { SIDE, SIDE }, math.random

local bump = cuda.jit(function(a, row) a[row][cuda.grid(1)] = a[row][cuda.grid(1)] + 1 end)
local module = cuda.module [[
__device__ float *kept;
__global__ void keep(float *a) { kept = a; }
__global__ void bump_kept() { kept[threadIdx.x] += 1; }]]
local bump_at = cuda.kernel "__global__ void bump_at(unsigned long long at) { ((float *)at)[threadIdx.x] += 1; }"
local bump_first = cuda.kernel "__global__ void bump_first(float *a) { a[threadIdx.x] += 1; }"
local streams = { cuda.current_stream(), cuda.stream(), cuda.stream() }

-- The variables, and the ways to write to memory that a program has gathered.
local arrays, graphs, hidden_writes

local function pick(list) return list[random(#list)] end

local function fresh()
  local values = {}
  for i = 1, SIDE * SIDE do
    values[i] = random(-16, 16) / 7
  end
  return cuda.to_device(values, "float32"):reshape(SHAPE)
end

local VIEWS = {
  function(a) return a:transpose() end,
  function(a) return a:slice(-1, 1, -1) end,
  function(a) return a:reshape { 2, 3, SIDE }:reshape(SHAPE) end,
}

local function variable()
  local a = pick(arrays)
  return random(4) == 1 and a.is_contiguous and pick(VIEWS)(a) or a
end

local OPERATIONS

local function expression(depth) return depth == 0 and variable() or pick(OPERATIONS)(random(0, depth - 1)) end

OPERATIONS = {
  function(depth) return expression(depth) + expression(depth) end,
  function(depth) return expression(depth) * expression(depth) end,
  function(depth) return expression(depth) * (random(-4, 4) / 9) end,
  function(depth) return expression(depth) + expression(depth)[random(SIDE)] end,
  function(depth) return expression(depth):astype("float16"):astype "float32" end,
  function(depth) return cuda.where(expression(depth):gt(0.5), -0.25, expression(depth)) end,
  function(depth)
    local twice_used = expression(depth) * 0.25
    return twice_used * twice_used + twice_used
  end,
  function(depth)
    local a = expression(depth) * 0.25
    return a + (a:sum(2):reshape { SIDE, 1 } * 0.125)
  end,
  function(depth) return expression(depth) - expression(depth):max { 2, keepdims = true } end,
  function(depth) return expression(depth) + expression(depth):sum(2) * 0.125 end,
}

-- Which NaN an operation gives is the compiler's choice.
local function exactly(x) return x ~= x and "nan" or ("%a"):format(x) end

local function show(a)
  local words = {}
  for _, row in ipairs(a:to_table()) do
    for _, x in ipairs(row) do
      words[#words + 1] = exactly(x)
    end
  end
  print(table.concat(words, " "))
end

-- These can be recorded in a graph.
local WORK = {
  function() arrays[random(VARIABLES)] = expression(3) * 0.5 end,
  function()
    -- Both stay in reach, though the second has taken the first in.
    local first = expression(2) * 0.5
    arrays[random(VARIABLES)], arrays[random(VARIABLES)] = first, first + variable()
  end,
  function() variable():assign(expression(3)) end,
  function()
    local a = pick(arrays)
    local sum = a * 0.5 + expression(1)
    a:assign(sum)
    arrays[random(VARIABLES)] = sum
  end,
  function()
    local a = pick(arrays)
    a:slice(2, -2):assign(a:slice(1, -3) * 0.5 + a:slice(3) * 0.25)
  end,
  function() pick(arrays)[random(SIDE)]:assign(expression(2)[random(SIDE)] * 0.5) end,
  function() variable():view({}, random(SIDE)):assign(expression(1):sum(2) * 0.125) end,
  function() variable()[random(SIDE)][random(SIDE)] = random(9) end,
  function() variable():slice(random(SIDE)):fill(random(9) / 4) end,
  function() bump[{ 1, SIDE }](variable(), random(SIDE)) end,
  function() bump_first[{ 1, SIDE }](pick(arrays)) end,
  function()
    local temporary <close> = expression(2) * 0.5
    arrays[random(VARIABLES)] = temporary + variable()
  end,
  function() arrays[random(VARIABLES)] = expression(2):copy() end,
  function() collectgarbage(pick { "collect", "step" }) end,
}

-- A write that no command shows must be kept apart from all other work.
local function hide(write)
  table.insert(hidden_writes, function()
    cuda.synchronize()
    write()
    cuda.synchronize()
  end)
end

local OTHERS = {
  function() show(expression(2)) end,
  function() print(exactly(expression(2):sum())) end,
  function() cuda.synchronize() end,
  function() cuda.use(pick(streams)) end,
  function() pick(streams):wait(pick(streams):record()) end,
  function()
    local at, freed = random(VARIABLES), expression(1) * 0.5
    local kept = freed + variable()
    arrays[at] = kept * 0.5
    freed:free()
  end,
  function()
    local at, owner = random(VARIABLES), fresh():copy()
    local kept = owner * 0.5
    arrays[at], arrays[random(VARIABLES)] = kept + variable(), kept
    owner:free()
  end,
  function()
    local a = pick(arrays)
    local address = a.ptr
    hide(function() bump_at[{ 1, SIDE }](a.ndim and address) end)
  end,
  function()
    local a = pick(arrays)
    local address = lend.check(a).data
    hide(function() bump_at[{ 1, SIDE }](a.ndim and address) end)
  end,
  function()
    local a = pick(arrays)
    hide(function()
      module:kernel "keep"[{ 1, 1 }](a)
      local before = a * 0.5
      arrays[random(VARIABLES)], arrays[random(VARIABLES)] = before, before * 0.5
      cuda.synchronize()
      module:kernel "bump_kept"[{ 1, SIDE }]()
    end)
  end,
  function()
    local owner = fresh()
    cuda.synchronize()
    local described = lend.check(owner)
    assert(described.dtype == FLOAT32)
    arrays[random(VARIABLES)] = lend.push(described)
    hide(function() owner:fill(0.75) end)
  end,
  function()
    if hidden_writes[1] then pick(hidden_writes)() end
  end,
  function()
    local graph = cuda.graph(function()
      for _ = 1, random(4) do
        pick(WORK)()
      end
    end)
    graph:launch()
    table.insert(graphs, graph)
  end,
  function()
    if graphs[1] then pick(graphs):launch() end
  end,
}

local function run(seed)
  math.randomseed(seed)
  collectgarbage(seed % 3 == 0 and "incremental" or "generational")
  arrays, graphs, hidden_writes = {}, {}, {}
  for i = 1, VARIABLES do
    arrays[i] = fresh()
  end
  for _ = 1, STATEMENTS do
    pick(random(5) <= 3 and WORK or OTHERS)()
  end
  for _, a in ipairs(arrays) do
    show(a)
  end
  -- Lent memory must outlast its work.
  cuda.synchronize()
end

for seed = tonumber(arg[1]), tonumber(arg[2]) do
  print("seed " .. seed)
  run(seed)
end
print "done"
