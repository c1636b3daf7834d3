local t, cuda = require "support", require "cudalua"
local tests = {}

local function launch(fn, ...)
  t.launch(fn, ...)
  cuda.synchronize()
end

local function matrix() return cuda.range(1, 12):reshape { 3, 4 } end

-- The function must do to an array in a kernel what it does on the host.
local function agrees(change, ...)
  local expected, got = matrix(), matrix()
  change(expected, ...)
  launch(change, got, ...)
  t.same(got, expected:to_table())
end

tests["fill and assign write views, and broadcast"] = function()
  agrees(function(m, row, column)
    m:view({}, 2):fill(-1)[3] = 0
    m:view({}, { 3, 4 }):assign(column)
    m[1]:assign(row)
    m:slice(3, 2):fill(9)
  end, cuda.to_device { 0.5, -2.5, 1e30, t.NAN }, cuda.to_device({ { 7 }, { 8 }, { 9 } }, "uint8"))
  local captured = { { 1 }, { 2 }, { 3 } }
  agrees(function(m, n)
    m:assign(captured)
    m:view({ 2, 3 }, { 1, 2 }):assign { n, n + 1 }
    m:view({ 1, 2 }, { 3, 4 }):assign { { n, 0 }, { 0, -n } }
    m[1]:slice(2, 1):assign {}
  end, 40)
end

tests["assign converts as astype does"] = function()
  local from, to = cuda.to_device({ -1, 1 << 63, 3, 0 }):astype "uint64", {}
  for i, dtype in ipairs { "float32", "float64", "bfloat16", "bool", "int8", "complex64" } do
    to[i] = cuda.zeros(4, dtype)
  end
  launch(function()
    to[2]:assign(to[1]:assign(from)):assign(from)
    to[3]:assign(from)
    to[4]:assign(to[6]:assign(from))
    to[5]:assign(from)
  end)
  for _, array in ipairs(to) do
    t.same(array, from:astype(array.dtype):to_table())
  end
end

tests["assign between views that overlap reads before it writes, or is a fault"] = function()
  for _, step in ipairs { 1, -1 } do
    for shift = -2, 2 do
      agrees(function(m, by, direction)
        local flat = m:reshape(-1):slice(nil, nil, direction)
        flat:slice(3, 10):assign(flat:slice(3 + by, 10 + by))
        m:view({ 2, 3 }, { 1, 3 }):assign(m:view({ 1, 2 }, { 2, 4 }))
        m:view({}, 1):assign(m:view({}, 3))
        m:transpose():assign(m:transpose())
      end, shift, step)
    end
  end
  t.refuses(function()
    launch(function(m) m[1]:assign(m[1]:slice(-1, 1, -1)) end, matrix())
  end, "may overlap the array", "cuda.local_array")
  local m = matrix()
  launch(function() m[1]:assign(cuda.local_array(4, "int64"):assign(m[1]):slice(-1, 1, -1)) end)
  t.same(m[1], { 4, 3, 2, 1 })
end

tests["struct arrays are filled and assigned"] = function()
  local Span = cuda.struct("Span", { { "low", "int8" }, { "high", "int32" } })
  local a = cuda.zeros(6, Span)
  launch(function()
    a:fill { low = 1, high = 2 }
    a:slice(1, 2):assign { { low = 3, high = 4 }, Span { low = 5, high = 6 } }
    a:slice(2):assign(a:slice(1, -2))
    a:slice(5):fill(a[3])
  end)
  t.same(a:field "high", { 4, 4, 6, 2, 6, 6 })
  t.refuses(function()
    launch(function() a:assign { a[1] } end)
  end, "cannot hold an array's element", "Span(a[i])")
  t.refuses(function()
    launch(function(m) m[1]:assign(a) end, matrix())
  end, "cannot convert Span to int64")
  t.refuses(function()
    launch(function() a:sum() end)
  end, "'sum' is not defined on Span")
end

tests["mistakes with fill and assign are named"] = function()
  local m, ragged = matrix(), { { 1 }, { 2, 3 }, { 4 } }
  for _, case in ipairs {
    { function() m:fill() end, "'fill' takes 1 argument, got 0" },
    { function() m:fill(0.5) end, "must be an integer" },
    { function() m.imag:fill(1) end, "cannot write to" },
    { function() m:assign(1) end, "table or array expected, got an integer", ":fill(value)" },
    { function() m:assign(m[1]:slice(2)) end, "cannot assign shape {3} to an array of shape {3, 4}" },
    { function() m[1]:assign(m) end, "cannot assign a source of 2 axes" },
    { function() m:assign(ragged) end, "not rectangular: a list of 2 is among lists of 1" },
  } do
    t.refuses(function() launch(case[1]) end, table.unpack(case, 2))
  end
end

return tests
