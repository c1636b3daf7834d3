local t, cuda = require "support", require "cudalua"
local tests = {}

local HOST = [[
local cuda = ...
local list, Class, limit = {1, 2, 3}, {}, 5
local function same(x) return x end
]]

-- A case is a kernel's body, then the parts of its message. `a` is an int32[4], `m` a float32[2,2] and `i` is 1.
-- What stands before " ;; " runs on the host. All of it is on line 4.
local function cases(list)
  for _, case in ipairs(list) do
    local host, body = case[1]:match "^(.*) ;; (.*)$"
    local source = ("%s%s return function(a, m, i) %s end"):format(HOST, host or "", body or case[1])
    local kernel = cuda.jit(assert(load(source, "=user.lua"))(cuda), { name = "k" })
    local ok, message = pcall(function()
      kernel[{ 1, 1 }](cuda.zeros(4, "int32"), cuda.zeros({ 2, 2 }, "float32"), 1)
      cuda.synchronize()
    end)
    local is_right = not ok and message:find "^user%.lua:4: " and message:find "in kernel 'k'"
    for part = 2, #case do
      is_right = is_right and message:find(case[part], 1, true)
    end
    assert(is_right, ("%s\ngave: %s"):format(case[1], message))
  end
end

tests["arrays"] = function()
  cases {
    { "local x = i / 2; a[x] = 1", "an array's index must be an integer, got 'x' (a float)", "//", "math.floor" },
    { "a[1] = m[1][1]", "a value stored in 'a' (int32[:]) must be an integer, got", "float32" },
    { "m[1][1] = i > 0", "'m' (float32[:,:]) must be a number, got a boolean", "cuda.float32(x)" },
    { "m[1][1] = cuda.complex(i, 1)", "got a complex value", "store its .real" },
    { "a.size = 1", "cannot assign to field 'size' of 'a' (int32[:])" },
    { "m[1] = 1", "cannot assign to a row of 'm'", "a[i][j]" },
    { "a[1] = a:sorted()", "'a' (int32[:]) has no 'sorted' inside a kernel" },
    { "a:slice()", "slice is called as" },
    { "a:slice(0.5)", "the start of a slice must be an integer" },
    { "local gone = cuda.zeros(1); gone:free() ;; a[1] = #gone", "'gone' is an array that was freed" },
    { "cuda.local_array(i, 'int32')", "must be known when the kernel is compiled", "capture a variable" },
  }
end

tests["faults"] = function()
  cases {
    { "m[1][i + 2] = 1", "index 3 is out of range for axis 2 of 'm' (float32[2,2])" },
    { "a[1] = #a:slice(1, 2, i - 1)", "the step in 'slice' is zero" },
    { "a[1] = list[i + 3]", "index 4 is out of range for 'list' (a list of 3)" },
    { "local best; if i > 1 then best = i end a[1] = best", "'best' is nil, where an integer is needed" },
    { "for _ = 1, 2, i - 1 do end", "'for' step is zero" },
    { "a[1] = 1 // (i - 1)", "attempt to perform 'n//0'" },
    { "a[1] = 1 % (i - 1)", "attempt to perform 'n%0'" },
    { "a[1] = i / 2 | 1", "number 0.5 has no integer representation" },
  }
end

tests["a kernel that is called, and not launched, is named by its variable"] = function()
  local idle = cuda.jit(function() end)
  t.refuses(function() idle() end, "kernel 'idle' was called with no launch configuration")
end

tests["operators"] = function()
  cases {
    { "a[1] = a + 1", "attempt to apply '+' to 'a' (an int32[:] array) and an integer", "index the array" },
    { "a[1] = limt * 2", "'limt' (nil)", "check its spelling" },
    { "a[1] = -(i > 0)", "a boolean", "(x and 1 or 0)" },
    { "a[1] = '1' + i", "a kernel does not read numbers from strings" },
    { "a[1] = Class * 2", "'Class' (a table)", "give its metatable the method __mul" },
    { "a[1] = #i", "attempt to get the length of 'i' (an integer)" },
    { "if cuda.complex(i, 0) == 1 then end", "Lua never finds them equal", "cuda.complex(x, 0)" },
    { "if a.dtype == 'int32' then end", "compare with a dtype" },
    { "if a == m then end", "'==' cannot compare 'a' (an int32[:] array) with 'm'" },
    { "for _ = 1, a do end", "'for' limit must be a number, got" },
  }
end

tests["strings"] = function()
  cases {
    { "a[1] = #(i / 2 .. '')", "a float can be written only by print and error", "math.floor" },
    { "a[1] = #string.format('%.2f', i)", "a float can be written only by print and error" },
    { "a[1] = #('x' .. (i > 0 and 0.5 or i))", "a float can be written only by print and error" },
    { "a[1] = #('x' .. {})", "'..'", "a table" },
    { "a[1] = tonumber('1' .. i)", "only from a constant string", "string.byte" },
    { "a[1] = tonumber('11', i + 1)", "only from a constant string" },
    { "tostring()", "bad argument #1 to tostring (value expected)" },
    { "Class.__tostring = same ;; print(setmetatable({}, Class))", "'__tostring' must return a string" },
    { "print(('x'):nothing())", "attempt to call", "nothing" },
    { "string.find('x' .. i, 'x')", "'string.find' cannot be used" },
    { "print(('x' .. i):gsub('x', 'y'))", "gsub", "cannot be used" },
  }
end

tests["tables in the heap"] = function()
  local grown, point = "local v = {}; for k = 1, i do v[k] = k end ", "local P = cuda.struct('P', {{'x', 'int32'}}) "
  cases {
    { grown .. "v[a] = 1", "an int32[:] array cannot be a table's key", "use a number, a string or a table" },
    { grown .. "v[same] = 1", "a function cannot be a table's key" },
    { grown .. "next(v, a)", "bad argument #2 to 'next' (an int32[:] array is not a key)" },
    { grown .. "v[a.shape] = 1", "a struct value or one of cudalua's own", "copy its fields" },
    { point .. "local p = cuda.zeros(1, P) ;; p.shape[1] = 2", "cannot change", "make a new table with its fields" },
    {
      "for k = 1, 300 do list[k] = k end list[same] = 1 ;; a[1] = list[i] + list[same]",
      "a function cannot be a table's key",
    },
    { "table.insert({})", "wrong number of arguments to 'insert'" },
    { "table.insert({}, 1, 2, 3)", "wrong number of arguments to 'insert'" },
    { "table.sort(a)", "bad argument #1 to table.sort (table expected" },
    { "for _ in pairs(a) do end", "pairs cannot go through an array", "use ipairs" },
    { "local step = ipairs(a); step(a, 0)", "ipairs can go through an array only in a 'for' loop" },
    {
      "local v = {}; for k = 1, i do v[k] = cuda.local_array(2, 'complex128') end print(v[1][1])",
      "a local array of complex128 cannot be made in a recursion, or kept in the heap",
      "make it once, outside",
    },
  }
end

tests["reading tables"] = function()
  cases {
    { "a[1] = Class.missing.x", "attempt to index 'Class.missing' (nil)", "check its spelling" },
    { "a[1] = cuda.complex(i, 1).re", "the fields real and imag" },
    { "setmetatable(Class, {__index = Class}) ;; a[1] = Class[i]", "the chain of __index tables" },
    { "local v = {} " .. ("v = setmetatable({}, {__index = v}) "):rep(33) .. "print(v.x)", "chain" },
    { "setmetatable(Class, {__index = function() error 'no' end}) ;; a[1] = Class.x", "field 'x' of 'Class' failed" },
  }
end

tests["changing tables"] = function()
  cases {
    { "limit = i", "cannot assign to 'limit', which is captured from the host", "store the result" },
    { "result = i", "cannot assign to 'result', which is a global" },
    { "list[1] = i", "cannot assign to 'list', which is captured from the host" },
    { "i.x = 1", "attempt to index 'i' (an integer)" },
    { "local v = {}; v[key] = 1", "a table's index is 'key' (nil)" },
    { "local v = i > 0 and list or {1}; v[1] = 2", "cannot assign to 'v', which is captured from the host" },
    { "a.shape[1] = 2", "cannot change 'a.shape'" },
    { "local v = {}; setmetatable(v, {__newindex = v}); v.x = 1", "the chain of __newindex tables is too long" },
    { "Class.__newindex = list ;; local v = setmetatable({}, Class); v.x = 2", "cannot assign to '__newindex'" },
  }
end

tests["functions"] = function()
  cases {
    { "cuda.gird(1)", "attempt to call 'cuda.gird' (nil)", "did you mean 'cuda.grid'?" },
    { "cuda.shared.array(1, 'int8')", "attempt to index 'cuda.shared' (nil)", "did you mean 'cuda.shared_array'?" },
    { "a[1] = sqrt(i)", "it is passed, or set before the launch; did you mean 'cuda.math.sqrt'?" },
    { "math.sqr(i)", "attempt to call 'math.sqr' (nil)", "check its spelling" },
    { "a[1] = select(a[2], 1, 2)", "bad argument #1 to 'select' (index out of range)" },
    { "a[1] = select(-3, 1, 2)", "bad argument #1 to 'select' (index out of range)" },
    { "a[1] = select(0.5, 1, 2)", "argument #1 to select must be an integer" },
    { "Class.__close = same ;; local x <close> = setmetatable({}, Class)", "a <close> variable cannot be used" },
    { "Class.__close = same ;; local x <close> = i > 0 and setmetatable({}, Class)", "a <close> variable cannot" },
    { "require 'no.such.module'", "module 'no.such.module' not found" },
    { "require('m' .. i)", "constant string expected" },
    { "local try = pcall ;; try(same)", "'try' (pcall) cannot be used in a kernel", "a fault stops its thread" },
    { "cuda.zeros(1)", "'cuda.zeros' cannot be used", "call it on the host" },
    { "coroutine.wrap(same)", "'coroutine.wrap' is a C function" },
    { "local file = io.stdout ;; file:write()", "'file' is ", "which a kernel cannot use" },
  }
end

tests["arguments of built-in functions"] = function()
  cases {
    { "math.sqrt(a)", "bad argument #1 to math.sqrt (number expected, got 'a' (an int32[:] array))" },
    { "setmetatable({}, i)", "bad argument #2 to setmetatable (table or nil expected, got 'i' (an integer))" },
    { "type()", "bad argument #1 to type (value expected)" },
    { "cuda.syncthreads(1)", "cuda.syncthreads takes 0 arguments, got 1" },
    { "Class.__metatable = 1 ;; local v = setmetatable({}, Class); setmetatable(v, nil)", "a protected metatable" },
    { "table.unpack(list, 1, 1000)", "table.unpack has too many results" },
  }
end

tests["limits"] = function()
  local nested = "local f = same "
  for _ = 1, 70 do
    nested = nested .. "do local g = f; f = function() g() end end "
  end
  local all, ones = table.concat(t.list(40, function(k) return "v" .. k end), ", "), (", i"):rep(40)
  local names = t.list(60, function(k) return "v" .. k end)
  local each, rest = table.concat(names, ", "), table.concat(names, ", ", 2)
  local reads = table.concat(t.list(50001, function(k) return "i = Class.k" .. k end), " ")
  cases {
    { ("local %s; for _ = 1, i do %s = %s, 1 end print(v1)"):format(each, each, rest), "never settle" },
    { reads, "the kernel captures over 50000 values" },
    {
      ("local function f(n, %s) return n > 0 and f(n - 1, %s) + 1 or 0 end a[1] = f(i%s)"):format(all, all, ones),
      "a recursive function can take or give at most 32 values",
      "pass a table",
    },
    { nested .. " ;; f()", "calls are nested more than 64 deep" },
    { ("i = " .. ("i * "):rep(100) .. "i "):rep(2100) .. "a[1] = i", "the kernel is too large" },
    { "error(string.format('" .. ("%d"):rep(13) .. "'" .. (", i"):rep(13) .. "))", "at most 12 values" },
  }
  local arrays = t.list(101, function() return cuda.zeros(1, "int32") end)
  local many = cuda.jit(function(list, i) list[i][1] = 1 end)
  t.refuses(function() many[{ 1, 1 }](arrays, 1) end, "too many arguments and changing captures", "stack the arrays")
  local large = cuda.jit(function(i)
    local first, second = cuda.shared_array(8000, "int32"), cuda.shared_array(8000, "int32")
    first[i] = second[i]
  end)
  t.refuses(function() large[{ 1, 1 }](1) end, "the shared arrays take 64000 bytes together")
end

tests["a message has the chain of calls"] = function()
  local line = t.line()
  local function inner(a, x) a[x] = 1 end
  local function outer(a) inner(a, 0.5) end
  local kernel = cuda.jit(function(a) outer(a) end, { name = "k" })
  local message = t.refuses(function() kernel[{ 1, 1 }](cuda.zeros(1)) end, ("lua:%d: an array's"):format(line + 1))
  local chain = "in 'inner', called at [^\n]*:%d\n  in 'outer', called at [^\n]*:%d\n  in kernel 'k'$"
  assert(message:find(chain:format(line + 2, line + 3)), message)
end

tests["a mistake in a stripped function is placed at the launch"] = function()
  local kernel = cuda.jit(load(string.dump(function(a) a[0.5] = 1 end, true)))
  t.refuses(function() kernel[{ 1, 1 }](cuda.zeros(1)) end, "an array's index must be an integer")
end

tests["types that take too much work to settle are refused"] = function()
  local steps = t.list(40, function(k) return ("if last.f%d then last.f%d = true end"):format(k + 1, k) end)
  local source = "return function(n) local list = {}; for i = 1, n do list[i] = {} end; local last = list[n]; %s %s end"
  local kernel = cuda.jit(load(source:format(table.concat(steps, " "), "last.f41 = true"))())
  local passes = t.private "cudalua.compiler.passes"
  local limit = passes.most_work
  passes.most_work = 2000
  local _, message = pcall(kernel.inspect, kernel, 3)
  passes.most_work = limit
  t.contains(message, "the types in this kernel's tables never settle", "its final type")
end

tests["a bug in the compiler says that it is one"] = function()
  local wrapping = { title = "test", enter = function(b) b:convert(nil) end }
  local function compile() t.private("cudalua.compiler.passes").run({ options = {} }, wrapping) end
  t.refuses(compile, "This is a bug in cudalua", "attempt to index", "stack traceback")
end

return tests
