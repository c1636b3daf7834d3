local t, cuda = require "support", require "cudalua"
local tests = {}

local function faults(fn, ...)
  local a = cuda.zeros(2, "int64")
  t.launch(fn, a, 0, t.NAN)
  t.refuses(function() return a[1] end, ...)
  t.same(a, { 0, 0 })
end

tests["a fault names its place, once, and writes nothing out of bounds"] = function()
  local line = t.line()
  local function put(u, x) u[2][x] = 1 end
  local step = cuda.jit(function(field) put(field, cuda.grid(1)) end)
  local whole = cuda.zeros({ 3, 64 }, "float32")
  step[{ 3, 32 }](whole:view({}, { 1, 64 }):view({ 1, 2 }))
  t.contains(tostring(whole), "float32[3,64]")
  cuda.zeros(1):free()
  collectgarbage()
  local message = t.refuses(
    cuda.synchronize,
    (":%d: index "):format(line + 1),
    "is out of range for axis 2 of 'u' (float32[2,64])",
    "\n  in 'put', called at ",
    "\n  in kernel 'step', block (3, 1, 1), thread ("
  )
  t.equal(message:match "index (%d+)" - 64, message:match "thread %((%d+)" + 0)
  t.same(whole[3], t.list(64, function() return 0 end))
  step[{ 2, 32 }](whole)
  t.equal(whole[2][64], 1)
end

tests["each kind of check"] = function()
  faults(function(a, zero) a[zero] = 1 end, "index 0 is out of range for axis 1 of 'a' (int64[2])")
  faults(function(a) a[0] = 1 end, "indices start at 1")
  faults(function(a, zero) a[1] = 1 // zero end, "'n//0'", "division by zero")
  faults(function(a, zero) a[1] = 1 % zero end, "'n%0'")
  faults(function(a, zero) a[1] = math.fmod(1, zero) end, "'fmod' (zero)")
  faults(function(a, zero) a[1] = math.floor(2 ^ 63 + zero) end, "math.floor of 9.2233720368548e+18 has no integer")
  faults(function(a, _, nan) a[1] = math.ceil(nan) end, "math.ceil of ", "nan")
  faults(function(a, _, nan) a[1] = math.floor((math.modf(nan))) end, "has no integer representation")
  faults(function(a, zero) a[1] = (zero + 0.5) | 1 end, "number 0.5 has no integer representation")
  faults(function(a, zero)
    for i = 1, 2, zero do
      a[i] = 1
    end
  end, "'for' step is zero")
  faults(function(a, zero) a[1] = #a:slice(1, 2, zero) end, "step in 'slice' is zero")
  faults(function(a, zero)
    assert(zero > 0)
    a[1] = 1
  end, "assertion failed!")
  faults(
    function(a, zero) a[1] = assert(zero > 0 and 1 or nil, '100% "odd" */ \\ text\n') end,
    '100% "odd" */ \\ text\n'
  )
  faults(function(_, zero) error(("got %d, %g and %s"):format(zero, zero + 2.0, zero == 0)) end, "got 0, 2.0 and true")
end

tests["checks = false drops the checks, but not error"] = function()
  local a = cuda.zeros(4, "int64")
  local kernel = cuda.jit(function(part, i)
    part[i] = 8 // i
    if i == 1 then error "kept" end
  end, { checks = false })
  kernel[{ 1, 1 }](a:slice(1, 2), 4)
  t.same(a, { 0, 0, 0, 2 })
  t.refuses(function()
    kernel[{ 1, 1 }](a, 1)
    cuda.synchronize()
  end, "kept")
end

tests["a fault never becomes a hang"] = function()
  local flag = cuda.zeros(1, "int32")
  local kernel = cuda.jit(function(at)
    if cuda.grid(1) == 40 then cuda.atomic.store(flag, at, 1) end
    while cuda.atomic.load(flag, 1) == 0 do
      cuda.threadfence()
    end
    cuda.syncthreads()
  end)
  t.refuses(function()
    kernel[{ 4, 64 }](2)
    cuda.synchronize()
  end, "index 2 is out of range")
  kernel[{ 4, 64 }](1)
  t.equal(flag[1], 1)
end

tests["a fault that is pending at the end goes to stderr"] = function()
  t.contains(t.run "cuda.jit(function() error 'unseen' end)[{1, 1}]()", "cudalua: script.lua:1: unseen")
end

tests["print writes as Lua does"] = function()
  local body = [[local function show(i, x, yes)
      print(i, x, x * 4, x * 1e20, -x * 0, 1 - x / 1e17, yes, nil, "50%", cuda.complex(x, -x))
      print(yes and i or nil, not yes and i or nil, cuda.int8)
      print(string.format("%5d|%-6.2f|%x|%e|%s|%3s|%%", i, x, 255 + i, x, x * 8, "a"))
    end ]]
  t.equal(t.run(body .. "cuda.jit(show)[{1, 1}](-7, 0.25, true)"), (t.run(body .. "show(-7, 0.25, true)")))
  local function refused(fn, ...)
    t.refuses(function() t.launch(fn, cuda.zeros(1), 1) end, ...)
  end
  refused(function(a) print(a) end, "'a' (a float64[:] array) cannot be printed")
  refused(function(_, i) print(("%q"):format(i)) end, "conversion '%q'")
  refused(function(_, i) print(("%5s"):format(i)) end, "only constant strings")
  refused(function() print(("%d"):format()) end, "(no value)")
  refused(
    load("return function(a) local x = a[1]; print(x" .. (", x"):rep(16) .. ") end", "@test_long.lua")(),
    "at most 32 integers or 16 floats"
  )
  refused(function(_, i)
    local x = i > 0 and i or nil
    print(x, x, x, x, x)
  end, "at most 4 values that may be nil")
end

-- Checks are moved ahead of loads, and out of loops. Neither may change what is stored, or which fault is first.
tests["loops fault at the interpreter's turn, with its stores done"] = function()
  local loops = {
    function(a, b, first, last, k)
      for i = first, last do
        a[i] = a[i] + b[i + k]
      end
    end,
    function(a, b, first, last, k)
      for i = last, first, -2 do
        a[(i - 1) * k + 1] = b[9 - i] + b[k]
      end
    end,
    function(a, b, first, last, k)
      for i = first, last do
        if i > k then a[i - k] = b[b[i] % 11] + a[i * i % 9] end
      end
    end,
    function(a, b, first, last, k)
      for i = first, last, k > 0 and k or -1 do
        a[1] = a[1] + b[i] + b[2 * i]
        if a[1] > 150 then break end
      end
    end,
  }
  local function guarded(list)
    local function at(i) return list[i] and i or error(("index %d is"):format(i), 0) end
    return setmetatable({}, {
      __index = function(_, i) return list[at(i)] end,
      __newindex = function(_, i, value) list[at(i)] = value end,
    })
  end
  math.randomseed(8)
  for _, loop in ipairs(loops) do
    local kernel = cuda.jit(loop)[{ 1, 1 }]
    for _ = 1, 150 do
      local a, b = t.list(8, function(i) return i end), t.list(9, function(i) return 10 * i end)
      local on_device, first, last, k = cuda.to_device(a), math.random(0, 4), math.random(0, 10), math.random(-1, 4)
      kernel(on_device, cuda.to_device(b), first, last, k)
      local ok, fault = pcall(loop, guarded(a), guarded(b), first, last, k)
      local device_ok, device_fault = pcall(cuda.synchronize)
      t.equal({ device_ok, not device_ok and device_fault:match "index %S+ is" or nil }, { ok, fault })
      t.same(on_device, a)
    end
  end
  t.contains(cuda.jit(loops[1]):inspect(cuda.zeros(1), cuda.zeros(1), 1, 1, 1).source, "goto slow")
end

return tests
