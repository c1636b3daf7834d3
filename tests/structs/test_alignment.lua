local t, cuda = require "support", require "cudalua"
local tests = {}

local FIELDS = { { "id", "int8" }, { "x", "float32", 2 } }
local Plain, Line = cuda.struct("Line", FIELDS), cuda.struct("Line", FIELDS, { align = 64 })
local Outer = cuda.struct("Outer", { { "flag", "bool" }, { "line", Line } })
local function line(i) return { id = i, x = { i / 2, -i } } end

tests["an alignment pads a struct, and those that hold it"] = function()
  t.equal({ Plain.size, Line.size, Outer.size }, { 12, 64, 128 })
  assert(Line ~= Plain and Line == cuda.struct("Line", FIELDS, { align = 64.0 }))
  assert(Plain == cuda.struct("Line", FIELDS, { align = 4 }))
  cuda.struct("Dropped", FIELDS, { align = 32 })
  collectgarbage()
  t.equal(cuda.empty(1, "Dropped").nbytes, 32)
end

tests["wrong alignments are refused"] = function()
  for _, wrong in ipairs { 0, 24, 512, "16" } do
    t.refuses(function() cuda.struct("S", FIELDS, { align = wrong }) end, "a power of two up to 256")
  end
  t.refuses(function() cuda.struct("S", FIELDS, { align = 2 }) end, "alignment of 4", "cannot lower that to 2")
  t.refuses(function() cuda.struct("S", FIELDS, { aligned = 8 }) end, "did you mean 'align'")
end

tests["aligned structs work in kernels and whole-array operations"] = function()
  local a = cuda.to_device(t.list(3, line), Line)
  cuda.kernel [[
    struct alignas(64) Line { signed char id; float x[2]; };
    struct Outer { bool flag; Line line; };
    __global__ void k(char c, Outer by, const Line *more, Line *a) { a[1].id = c + by.line.id + more->id; }]][{ 1, 1 }](
    10,
    Outer { flag = true, line = line(20) },
    Line(line(40)),
    a
  )
  t.launch(function(by)
    local held = cuda.shared_array(1, Line)
    held[1] = by
    a[1], a[3] = a[3], held[1]
  end, Line(line(9)))
  t.equal(a:take({ 3, 1 }):to_table(), { line(9), line(3) })
  t.same(a:field "id", { 3, 70, 9 })
  t.refuses(function()
    t.launch(function() cuda.dynamic_shared_array(Line, 1)[1].id = 0 end)
  end, "aligned to 16 bytes", "Line needs 64")
end

tests["records from a file convert to an aligned struct"] = function()
  local items = t.list(2, function(i) return { flag = i == 1, line = line(i) } end)
  local a = cuda.to_device(items, Outer)
  a:save(t.path "aligned.npy")
  local loaded = cuda.load(t.path "aligned.npy")
  t.equal({ loaded.dtype.size, loaded:to_table(), loaded:astype(Outer):to_bytes() }, { 16, items, a:to_bytes() })
  t.equal(cuda.zeros({ 1, 2 }, Outer):assign(loaded):to_table(), { items })
  t.refuses(function() loaded:astype(Line) end, "their fields differ")
end

return tests
