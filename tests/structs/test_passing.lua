local t, cuda = require "support", require "cudalua"
local tests = {}

local shared = require "structs.bodies"
local Vec, Body, body, bodies = shared.Vec, shared.Body, shared.body, shared.bodies

tests["an element is an argument, by reference"] = function()
  local a, compiles = bodies(3), t.private("cudalua.kernels.specialisations").compiles
  local stretch = cuda.jit(function(at, by) at.x = at.x * by end)
  local alone = cuda.to_device({ body(4).at }, Vec)
  stretch[{ 1, 1 }](a[2].at, 10)
  local before = compiles()
  stretch[{ 1, 1 }](a[3].at, 100)
  stretch[{ 1, 1, stream = cuda.stream() }](alone[1], 2)
  t.equal({ a:field("at", "x"):to_table(), alone[1].x, compiles() }, { { 1, 20, 300 }, 8, before })
  t.refuses(function() stretch[{ 1, 1 }](a[1], 2) end, "Body has no field 'x'")
  local declared = cuda.jit(function(own) a[1].id = own.id + 6 end, { signature = "void(Body)" })
  declared[{ 1, 1 }](a[1])
  t.equal(a[1].id, 7)
  t.refuses(function() declared[{ 1, 1 }](alone[1]) end, "Body expected")
  local at = alone[1]
  alone:free()
  t.refuses(function() stretch[{ 1, 1 }](at, 2) end, "'at' is an array that was freed")
end

tests["elements that are passed or captured are moved like others"] = function()
  local a = bodies(3)
  local captured = a[3]
  local rotate = cuda.jit(function(first)
    a[1], a[2], a[3] = captured, first, a[2]
  end)
  rotate[{ 1, 1 }](a[1])
  t.same(a:field "id", { 3, 1, 2 })
  captured = a[2]
  t.same(cuda.vectorize(function(x, own) return x + captured.id + own.mass end)({ 10, 20 }, a[1]), { 11.75, 21.75 })
  local key = a[1]
  a[1] = a[2]
  t.launch(function(own) own.id = 0 end, key)
  t.refuses(function() a[3] = key end, "a field was then used through it")
end

tests["vectorize returns struct values"] = function()
  local function make(i)
    return Body { id = i, at = Vec { x = i, y = 2 * i, z = 0.5 }, mass = i / 4, tags = { i, 0, 7 } }, -i
  end
  local made, negated = cuda.vectorize(make)(cuda.range(1, 100))
  t.equal({ made.dtype, made:to_bytes(), negated[100] }, { Body, bodies(100):to_bytes(), -100 })
  assert(cuda.vectorize(make)(3) == Body(body(3)))
  local origin = Vec { x = 0, y = 0, z = 0 }
  local chosen = bodies(4):reshape({ 2, 2 }):transpose():map(function(own)
    if own.id > 2 then return origin end
    return Vec(own.at)
  end)
  t.equal({ chosen.dtype, chosen:field("y"):to_table() }, { Vec, { { 2, 0 }, { 4, 0 } } })
  local heavier = cuda.vectorize(function(p, q) return p.mass > q.mass and p or q end)
  t.equal(heavier(bodies(3), bodies(3):slice(-1, 1, -1)):to_table(), { body(3), body(2), body(3) })
end

tests["a table is a result where its struct is named"] = function()
  local function turned(v) return { x = v.y, y = v.z, z = v.x } end
  local a = cuda.to_device({ { x = 1, y = 2, z = 3 } }, Vec)
  t.equal(a:map(turned, { dtype = Vec }):to_table(), { { x = 2, y = 3, z = 1 } })
  cuda.vectorize(turned):into(a, a)
  t.equal(a:to_table(), { { x = 2, y = 3, z = 1 } })
  t.refuses(function() a:map(turned) end, "got a table", "their 'dtype'")
end

tests["struct results that cannot be stored are refused"] = function()
  local Wide = cuda.struct("Wide", { { "x", "float64" }, { "y", "float64" }, { "z", "float64" } })
  local Holder = cuda.struct("Holder", { { "p", cuda.pointer "int64" } })
  local a = cuda.range(1, 2)
  local function either(x) return (x > 1 and Vec { x = x, y = 0, z = 0 } or Wide { x = 0, y = x, z = 0 }) end
  t.refuses(function() a:map(either) end, "the result could be Vec or Wide", "'dtype'")
  t.refuses(function()
    a:map(function(_) return Holder { p = a } end)
  end, "Holder holds a pointer")
  t.refuses(function()
    cuda.reduce(function(x, y) return Vec { x = x, y = y, z = 0 } end)(a)
  end, "must return numbers or booleans")
end

return tests
