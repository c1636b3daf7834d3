-- `kernel:inspect(...).notes`: the lines that cost time, and no others.

local t, cuda = require "support", require "cudalua"
local tests = {}

local WIDE, CHECK = "float64 arithmetic", "a check stays in an inner loop"

local function compiled(source) return assert(load("local cuda = ... return " .. source, "@k.lua"))(cuda) end

-- Each note up to its advice.
local function notes_of(source, options, ...)
  local notes = cuda.jit(compiled(source), options):inspect(...).notes
  return t.list(#notes, function(i) return notes[i]:match "^[^;,]*" end)
end

local function at(line, kind) return ("k.lua:%d: %s"):format(line, kind) end

local SINE = [[function(a, b)
  local i = cuda.grid(1)
  a[i] = math.sin(i * 0.1) + i / 3
  b[i] = 1
end]]

tests["float64 arithmetic is noted where every float array is narrower"] = function()
  for _, dtype in ipairs { "float16", "bfloat16", "float32", "complex64" } do
    t.equal(notes_of(SINE, {}, cuda.zeros(4, dtype), cuda.zeros(4, "int64")), { at(3, WIDE) }, dtype)
  end
  local Point = cuda.struct("Point", { { "x", "float32" }, { "y", "float64" } })
  t.equal(notes_of("function(a, n) a[1].x = n / 3 end", {}, cuda.zeros(4, Point), 1), { at(1, WIDE) })
  t.equal(notes_of("function(a, n) a[1].y = n / 3 end", {}, cuda.zeros(4, Point), 1), {})
end

tests["it is not noted beside a float64 array, with no float array, or when it is dead"] = function()
  local singles, integers = cuda.zeros(4, "float32"), cuda.zeros(4, "int32")
  t.equal(notes_of(SINE, {}, singles, cuda.zeros(4)), {})
  t.equal(notes_of("function(a) a[1] = math.floor(a[2] / 3) end", {}, integers), {})
  t.equal(notes_of("function(a, n) local _ = n / 3; a[1] = a[2] * (1 / 3) end", {}, singles, 1), {})
end

tests["notes print as their lines"] = function()
  local sine, singles, doubles = cuda.jit(compiled(SINE)), cuda.zeros(4, "float32"), cuda.zeros(4)
  local notes = sine:inspect(singles, singles).notes
  t.equal({ tostring(notes), tostring(sine:inspect(doubles, doubles).notes) }, { notes[1], "no notes" })
end

tests["following the advice on float64 ends the note"] = function()
  local singles = cuda.zeros(4, "float32")
  t.contains(cuda.jit(compiled(SINE)):inspect(singles, singles).notes[1], "cuda.float32", 'float = "float32"')
  t.equal(notes_of(SINE, { float = "float32" }, singles, singles), {})
  t.equal(notes_of("function(a) a[1] = math.sin(cuda.float32(cuda.grid(1)) * 0.1) end", {}, singles), {})
end

local GATHER = [[function(a, order, n)
  for row = 1, n do
    local sum = a[order[row] ]
    for k = 1, n do
      local from = order[row + k]
      sum = sum + a[from] + a[from + 1]
    end
    a[1] = sum
  end
end]]

tests["a check is noted in an inner loop, unless it is tested beforehand"] = function()
  local a, order = cuda.zeros(4), cuda.zeros(4, "int32")
  t.equal(notes_of(GATHER, {}, a, order, 2), { at(6, CHECK) })
  t.contains(cuda.jit(compiled(GATHER)):inspect(a, order, 2).notes[1], "checks = false")
  t.equal(notes_of(GATHER, { checks = false }, a, order, 2), {})
  t.equal(notes_of("function(a) for k = 1, #a do a[k] = k end end", {}, a), {})
end

tests["loops that are not written twice keep their checks"] = function()
  local a = cuda.zeros(4, "int64")
  t.equal(notes_of("function(a, n) for k = 1, n do a[k] = k end end", {}, a, 2), {})
  t.equal(notes_of("function(a, n) for k = 1, n do a[k] = k cuda.syncthreads() end end", {}, a, 2), { at(1, CHECK) })
  t.equal(notes_of("function(a, n) while n ~= 0 do\n n = a[n] end end", {}, a, 2), { at(2, CHECK) })
  local tangle = "function(a, n) if n > 1 then goto b end ::a:: n = a[n] ::b:: n = n - 1 if n > 0 then goto a end end"
  t.equal(notes_of(tangle, {}, a, 2), { at(1, CHECK) })
end

tests["notes come once for each line and kind, in the order of the lines"] = function()
  local source = ([[function(a, n)
    local function late(k) return k / 7 + k / 9 end@
    for k = 1, n do
      a[k * k] = k / 3 + k / 5
      a[1] = late(k) + late(k + 1)
    end
  end]]):gsub("@", ("\n"):rep(7))
  t.equal(notes_of(source, {}, cuda.zeros(4, "float32"), 2), { at(2, WIDE), at(11, CHECK), at(11, WIDE), at(12, WIDE) })
end

tests["a node's own note is given if the node is alive"] = function()
  local fn = compiled "function(a, n)\n a[1] = n * n * n\n local _ = n * 5\n end"
  local function observe(pass, blocks)
    for _, block in ipairs(pass == "infer" and blocks or {}) do
      for _, node in ipairs(block.code) do
        if node.op == "mul" then node.note = "a product" end
      end
    end
  end
  local request = { fn = fn, name = "cube", options = {}, observe = observe }
  t.equal(
    t.private("cudalua.compiler.init").kernel(request, { cuda.zeros(1), 3, n = 2 }).notes,
    { "k.lua:2: a product" }
  )
end

tests["stripped code has notes with no place"] = function()
  local fn = load(string.dump(function(a, n) a[1] = n / 3 end, true))
  t.contains(cuda.jit(fn):inspect(cuda.zeros(1, "float32"), 1).notes[1], "?: " .. WIDE)
end

tests["each inspection has its own list"] = function()
  local kernel, singles = cuda.jit(compiled(SINE)), cuda.zeros(4, "float32")
  table.remove(kernel:inspect(singles, singles).notes)
  t.equal(#kernel:inspect(singles, singles).notes, 1)
end

tests["a CUDA C kernel has none"] = function()
  t.equal(cuda.kernel("__global__ void third(float *a) { a[0] = a[0] / 3.0; }"):inspect().notes, {})
end

return tests
