local t, cuda = require "support", require "cudalua"
local tests = {}

local shared = require "structs.bodies"
local Vec, Body, body, bodies = shared.Vec, shared.Body, shared.body, shared.bodies

tests["the deepest struct is saved and loaded"] = function()
  local dtype, value = "float32", 1.5
  for i = 1, 16 do
    dtype, value = cuda.struct("Deep" .. i, { { "a", dtype, 1 } }), { a = { value } }
  end
  cuda.to_device({ value }, dtype):save(t.path "deep.npy")
  t.equal(cuda.load(t.path "deep.npy"):to_table(), { value })
end

tests["a struct has C's layout, with zeros for padding"] = function()
  t.equal({ Vec.size, Body.size, Body.name, tostring(cuda.pointer(Vec)) }, { 12, 32, "Body", "Vec*" })
  t.equal(bodies(1):to_bytes(), string.pack("<!8 b fff d HHH Xd", 1, 1, 2, 0.5, 0.25, 1, 0, 7))
  assert(cuda.struct("Vec", { { "x", "float32" }, { "y", cuda.float32 }, { "z", "float32" } }) == Vec)
  assert(cuda.zeros(1, "Body").dtype == Body)
end

tests["struct arrays are made, copied and read like others"] = function()
  local a = bodies(6):reshape { 2, 3 }
  t.equal(a:transpose():copy():to_table()[3], { body(3), body(6) })
  t.equal(cuda.from_bytes(a:to_bytes(), Body):to_host():to_table(), t.list(6, body))
  t.equal(cuda.full(3, body(2), Body):to_table(), { body(2), body(2), body(2) })
  t.equal(cuda.to_device { Body(body(4)) }:to_table(), { body(4) })
  t.equal(cuda.zeros_like(a):to_bytes(), ("\0"):rep(6 * 32))
  t.equal(bodies(3):take({ 3, 1 }):to_table(), { body(3), body(1) })
  t.equal(bodies(3):filter({ false, true, false }):to_table(), { body(2) })
  a:view({}, 2):fill(a[1][1])
  t.refuses(function() a.fill(true, a[1][1]) end, "array expected, got true")
  a[2]:slice(1, 1):assign { body(9) }
  t.equal(a:field("id"):to_table(), { { 1, 1, 3 }, { 9, 1, 6 } })
  t.equal(cuda.to_device({}, Body).shape, { 0 })
  local Flag = cuda.struct("Flag", { { "n", "uint8" }, { "set", "bool" } })
  t.equal(cuda.from_bytes("\9\9", Flag):to_bytes(), "\9\1")
end

tests["fields are views"] = function()
  local a = bodies(3)
  t.same(a:field "mass" * 4, { 1, 2, 3 })
  t.same(a:slice(-1, 1, -1):field("at", "y"), { 6, 4, 2 })
  a:field("tags"):view({}, 2):fill(5)
  t.same(a:field "tags", { { 1, 5, 7 }, { 2, 5, 7 }, { 3, 5, 7 } })
  t.refuses(function() a:field "at" end, "no strides step through the Vec in each Body", 'a:field("at", "x")')
  t.refuses(function() a:field "mas" end, "Body has no field 'mas'; did you mean 'mass'?", "id, at, mass, tags")
  t.refuses(function() a:field("id", "x") end, "int8 is not a struct")
  t.refuses(function() a:reshape({ 3, 1, 1, 1, 1, 1, 1, 1 }):field "tags" end, "more than 8 axes")
end

tests["an element is a reference"] = function()
  local a = bodies(3)
  local second, kept = a[2], Body(a[2])
  second.mass, second.at.z, second.tags[2] = 9, -1, 4
  a[1], a[3].at, a[3].tags = a[2], a[1].at, { 3, 2, 1 }
  t.equal(a:to_table()[1], { id = 2, at = { x = 2, y = 4, z = -1 }, mass = 9, tags = { 2, 4, 7 } })
  t.equal({ kept.mass, a[3].tags[1], a[4], second == a[2], second == a[1] }, { 0.5, 3, nil, true, false })
  local Pair = cuda.struct("Pair", { { "ends", Vec, 2 } })
  local pairs = cuda.zeros(1, Pair)
  pairs[1].ends[2].y, pairs[1].ends[1] = 3, { x = 1, y = 1, z = 1 }
  t.same(pairs:field("ends", "y"), { { 1, 3 } })
  pairs[1].ends = { pairs[1].ends[2], pairs[1].ends[1] }
  t.same({ #pairs[1].ends, pairs[1].ends[1].y, pairs[1].ends[2].y }, { 2, 3, 1 })
  t.refuses(function() pairs[1].ends[3] = {} end, "index 3 is out of range for 'ends'")
  t.refuses(function() second.id = 300 end, "300 does not fit in int8")
  t.refuses(function() second.tags = { 1 } end, "field 'tags' takes a list of 3")
  t.refuses(function() return second.size end, "Body has no field 'size'")
  a:free()
  t.refuses(function() return second.id end, "freed")
  t.equal(tostring(second), "Body (freed)")
end

tests["structs print as their constructors"] = function()
  local text = "{id = 1, at = {x = 1.0, y = 2.0, z = 0.5}, mass = 0.25, tags = {1, 0, 7}}"
  t.equal({ tostring(bodies(1)[1]), tostring(Body(body(1))) }, { "Body " .. text, "Body " .. text })
  t.equal(tostring(bodies(1)), ("Body[1] on %s\n{%s}"):format(cuda.device(), text))
  local Job = cuda.struct("Job", { { "in put", cuda.pointer "int32" }, { "out", cuda.pointer "int32" } })
  t.equal(
    tostring(Job { ["in put"] = cuda.zeros(1, "int32"), out = cuda.null }),
    'Job {["in put"] = int32[:] array, out = cuda.null}'
  )
end

tests["a struct value keeps a checked copy"] = function()
  local given = body(1)
  local value = Body(given)
  given.tags[1], value.at, value.mass = 50, { x = 0.1, y = 0, z = 0 }, 2
  t.same({ value.tags[1], value.at.x, value.mass }, { 1, cuda.float32(0.1), 2.0 })
  value.tags[2] = 6
  t.refuses(function() value.tags[1] = "oops" end, "field 'tags' of Body: item 1: uint16 expected")
  local other, names = Body(body(1)), {}
  t.equal({ other == Body(other), other == value }, { true, false })
  other.at, other.mass, other.tags = value.at, 2, value.tags
  for name, field in pairs(value) do
    names[#names + 1] = name .. "=" .. tostring(field)
  end
  t.equal({ other == value, names[1], names[4], (pairs(bodies(1)[1])()) }, { true, "id=1", "tags={1, 6, 7}", "id" })
  t.refuses(function() cuda.to_device { body(1) } end, "for structs, give their dtype")
  t.refuses(function() value.id = 1.5 end, "field 'id' of Body: int8 expected, got 1.5")
  t.refuses(function() Vec(1, 2, 3) end, "Vec takes one table of fields, as in Vec {x = ...}")
  t.refuses(function() Vec(value) end, "table with the fields of Vec expected, got Body value")
  t.refuses(function() cuda.pointer(Vec)(1) end, "is a field's dtype")
end

tests["bad elements are refused by field and position"] = function()
  for _, case in ipairs {
    { { mass = "x" }, "bad struct at [2] (field 'mass' of Body: float64 expected, got 'x')" },
    { { at = { x = 1, y = 2 } }, "field 'at' of Body: field 'z' of Vec is missing" },
    { { tags = { 1, 2 } }, "a list of 3 expected, got a list of 2" },
    { { tags = { 1, -2, 3 } }, "item 2: uint16 expected, got -2" },
    { { colour = 1 }, "Body has no field 'colour'" },
  } do
    local wrong, key, value = body(2), next(case[1])
    wrong[key] = value
    t.refuses(function() cuda.to_device({ body(1), wrong }, Body) end, case[2])
  end
end

tests["bad definitions are refused"] = function()
  local function refused(fields, ...)
    t.refuses(function() cuda.struct("S", fields) end, ...)
  end
  refused({}, "a list of 1 to 1024")
  refused({ x = "float32" }, "in order")
  refused({ { "x" } }, "field #1 of S must be {name, dtype}")
  refused({ { "x", "flaot32" } }, "did you mean 'float32'")
  refused({ { "x", "int8" }, { "x", "int8" } }, "two fields named 'x'")
  refused({ { "x", "int8", 0 } }, "the count of field 'x'")
  refused({ { "x", "int64", 1 << 20 } }, "S takes 8388608 bytes")
  local function grow(width)
    local inner = "int8"
    for _ = 1, 17 do
      inner = cuda.struct("S", t.list(width, function(i) return { "f" .. i, inner } end))
    end
  end
  t.refuses(function() grow(1) end, "nested more than 16 deep")
  t.refuses(function() grow(2) end, "over 4096 fields")
  t.refuses(function() cuda.struct("a b", {}) end, "letters, digits and underscores")
  t.refuses(function() cuda.struct("int8", {}) end, "built in")
  local Holder = cuda.struct("Holder", { { "p", cuda.pointer(Vec) } })
  t.refuses(function() cuda.zeros(1, Holder) end, "Holder holds a pointer")
end

tests["arithmetic on structs is refused, and suggests a field"] = function()
  local a = bodies(2)
  for _, use in ipairs {
    function() return a + a end,
    function() return a:eq(a) end,
    function() return a:sum() end,
    function() return a:cumsum() end,
    function() return a:sorted() end,
    function() return cuda.math.sin(a) end,
    function() return cuda.matmul(a, a) end,
    function() return cuda.ones(1, Body) end,
    function() return cuda.range(1, 2, 1, Body) end,
    function() a:reshape({ 1, 2 }):save(t.path "a.png") end,
  } do
    t.refuses(use, "not defined on Body, which is a struct", ":field(name)")
  end
  t.refuses(function() a:astype "float32" end, "cannot convert Body to float32")
  t.refuses(function() cuda.zeros(2):assign(a) end, "cannot convert Body to float64")
  t.refuses(function() cuda.atomic.add(a, 1, 1) end, "needs an array of")
end

local function npy(descr, shape, data, version)
  local header = ("{'descr': %s, 'fortran_order': False, 'shape': %s, }\n"):format(descr, shape)
  return t.write("r.npy", "\147NUMPY" .. string.pack(version and "<BBs4" or "<BBs2", version or 1, 0, header) .. data)
end

tests["records are saved as NumPy describes them, and load again"] = function()
  bodies(2):save(t.path "b.npy")
  t.contains(
    t.read(t.path "b.npy"),
    "[('id', '|i1'), ('', '|V3'), ('at', [('x', '<f4'), ('y', '<f4'), ('z', '<f4')]), ('mass', '<f8'), "
      .. "('tags', '<u2', (3,)), ('', '|V2')]"
  )
  local loaded = cuda.load(t.path "b.npy")
  t.equal(loaded:to_table(), t.list(2, body))
  t.equal(cuda.zeros(2, Body):assign(loaded):to_bytes(), loaded:astype(Body):to_bytes())
  for _, name in ipairs { "it's \\ a\nname", "größe", "名前" } do
    cuda.to_device({ { [name] = 3 } }, cuda.struct("Odd", { { name, "int8" } })):save(t.path "o.npy")
    t.equal(cuda.load(t.path "o.npy"):to_table(), { { [name] = 3 } })
  end
  t.refuses(function() cuda.zeros(1, cuda.struct("Odd", { { "\255", "int8" } })):save(t.path "o.npy") end, "not UTF-8")
end

tests["packed and big-endian records are repacked"] = function()
  local descr =
    "[('ok', '|b1'), (('title', 'n'), '>i4'), ('m', '>c8'), ('g', [('v', '<i2', (2, 2))], 2), ('\233', '|u1')]"
  local function record(i)
    return string.pack(">Bi4ff<i2i2i2i2i2i2i2i2B", 2 * i, -i, i, 0.5, 1, 2, 3, 4, 5, 6, 7, i, 9)
  end
  local got = cuda.load(npy(descr, "(2,)", record(0) .. record(1)))
  local g = { { v = { 1, 2, 3, 4 } }, { v = { 5, 6, 7, 1 } } }
  t.equal(got:to_table()[2], { ok = true, n = -1, m = cuda.complex(1, 0.5), g = g, ["é"] = 9 })
  t.equal({ got.dtype.size, got[1].ok, got:to_bytes():byte(41) }, { 40, false, 1 })
  t.equal(cuda.load(npy("[('x', '<i2')]", "(0,)", "")).shape, { 0 })
  for _, case in ipairs {
    { "[('s', '|S4')]", "matches no dtype" },
    { "[('o', '|O')]", "pickled" },
    { "[('a', '<i4'), ('a', '<i4')]", "two fields named 'a'" },
    { "[('a', '<i4', (0,))]", "malformed" },
    { "[('a', '<f8', (1000, 1000))]", "over 1048576 bytes each" },
    { "[('a', '<f8', 99)]", "cut short" },
    { "[]", "a list of 1 to 1024" },
    { "[3]", "malformed" },
  } do
    t.refuses(function() cuda.load(npy(case[1], "(1,)", ("\0"):rep(8))) end, "cannot load", case[2])
  end
end

return tests
