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
    { "local v = {1, 2}; v[i + 2] = 1", "index 3 is out of range for a list of 2", "cannot grow" },
    { "local best; if i > 1 then best = i end a[1] = best", "'best' is nil, where an integer is needed" },
    { "for _ = 1, 2, i - 1 do end", "'for' step is zero" },
    { "a[1] = 1 // (i - 1)", "attempt to perform 'n//0'" },
    { "a[1] = 1 % (i - 1)", "attempt to perform 'n%0'" },
    { "a[1] = i / 2 | 1", "number 0.5 has no integer representation" },
  }
end

tests["operators"] = function()
  cases {
    { "a[1] = a + 1", "attempt to apply '+' to 'a' (an int32[:] array) and an integer", "index the array" },
    { "a[1] = limt * 2", "'limt' (nil)", "check its spelling" },
    { "a[1] = -(i > 0)", "a boolean", "(x and 1 or 0)" },
    { "a[1] = '1' + i", "strings are not data" },
    { "a[1] = Class * 2", "'Class' (a table)", "give its metatable the method __mul" },
    { "a[1] = #i", "attempt to get the length of 'i' (an integer)" },
    { "print('i = ' .. i)", "'..' cannot join a string and 'i' (an integer)", "string.format" },
    {
      "local last = {}; for _ = 1, a[1] do local new = {}; if new == last then a[2] = 1 end; last = new end",
      "cannot tell whether these are the same table",
      "places in a list",
    },
    { "if (a[1] > 0 and list or {}) == list then end", "cannot tell whether these are the same table" },
    { "if cuda.complex(i, 0) == 1 then end", "Lua never finds them equal", "cuda.complex(x, 0)" },
    { "if a.dtype == 'int32' then end", "compare with a dtype" },
    { "if a == m then end", "'==' cannot compare 'a' (an int32[:] array) with 'm'" },
    { "for _ = 1, a do end", "'for' limit must be a number, got" },
  }
end

tests["mixtures"] = function()
  cases {
    { "local x = i > 0 and 5; a[1] = x", "'x' is an integer on one path and a boolean on another", "use nil" },
    { "local x = i > 0 and a or m; print(#x)", "'x' is an int32[:] array on one path", "give it one type" },
    { "local x = i > 0 and 'a' or 'b'; print(x == 'a')", "'x' is a string on one path", "integer codes" },
    { "local f = i > 0 and same or math.abs; f(1)", "'f' is a function on one path", "its own branch" },
    { "local r = {{n = 1}, {n = {}}} ;; a[1] = r[i].n", "is an integer in one item and a table in another" },
    { "local x = {}; if i > 0 then x = setmetatable({}, Class) end print(x.y)", "this table has different metatables" },
    { "local r = {setmetatable({}, Class), {}} ;; print(#r[i])", "do not all have a metatable" },
    { "local x; for _ = 1, i do x = {next = x} end while x do x = x.next end", "'x' is a table that grows" },
    {
      "local f = same; for _ = 1, i do local g = f; f = function() return g() end end f()",
      "'f' is a function on one path",
    },
  }
end

tests["reading tables"] = function()
  cases {
    { "a[1] = Class.missing.x", "attempt to index 'Class.missing' (nil)", "check its spelling" },
    { "a[1] = cuda.complex(i, 1).re", "the fields real and imag" },
    { "a[1] = list[i / 1]", "a table's variable index must be an integer, got a float" },
    { "for k = 1, 257 do list[k] = k end ;; a[1] = list[i]", "'list' has 257 items", "cuda.to_device" },
    { "for k = 1, 257 do list[k] = k end ;; for _ in ipairs(list) do end", "'list' has 257 items" },
    { "list[-1] = 0 ;; a[1] = list[i]", "'list' has the key -1" },
    { "setmetatable(list, {__index = same}) ;; a[1] = list[i]", "both items and an __index function" },
    { "setmetatable(Class, {__index = same}) ;; for _ in ipairs(Class) do end", "ipairs cannot tell" },
    { "setmetatable(Class, {__index = Class}) ;; a[1] = Class[i]", "the chain of __index tables" },
    { "local v = {} " .. ("v = setmetatable({}, {__index = v}) "):rep(33) .. "print(v.x)", "chain" },
    { "setmetatable(Class, {__index = function() error 'no' end}) ;; a[1] = Class.x", "field 'x' of 'Class' failed" },
    { "print(('x'):nothing())", "strings are not data in a kernel, so ':nothing' cannot be used" },
  }
end

tests["changing tables"] = function()
  local outdated = "this table may have been changed through another variable"
  cases {
    { "limit = i", "cannot assign to 'limit', which is captured from the host", "store the result" },
    { "result = i", "cannot assign to 'result', which is captured from the host" },
    { "list[1] = i", "cannot assign to 'list', which is captured from the host" },
    { "i.x = 1", "attempt to index 'i' (an integer)" },
    { "local v = {}; v[key] = 1", "a table's index is 'key' (nil)" },
    { "local v = {}; for k = 1, i do v[k] = k end", "a table cannot grow", "cuda.local_array" },
    { "local v = {}; for k = 1, i do v[#v + 1] = k end", "cannot grow" },
    {
      "local v, w = {x = 1}, {x = 2}; local u = i > 0 and v or w; u.x = 3; a[1] = v.x",
      outdated,
      "a branch of its own",
    },
    { "local v, w = {x = 1}, {x = 2}; local u = i > 0 and v or w; w.x = 3; a[1] = u.x", outdated },
    { "local v = {{x = 1}, {x = 2}}; v[i].x = 3; a[1] = v[1].x", outdated },
    { "local v = i > 0 and list or {1}; v[1] = 2", "cannot change 'v', which may be captured", "make a new table" },
    { "a.shape[1] = 2", "cannot change 'a.shape'" },
    { "local v = {}; setmetatable(v, {__newindex = v}); v.x = 1", "the chain of __newindex tables is too long" },
    { "Class.__newindex = list ;; local v = setmetatable({}, Class); v.x = 2", "cannot assign to '__newindex'" },
  }
end

tests["functions"] = function()
  cases {
    { "math.sqr(i)", "attempt to call 'math.sqr' (nil)", "check its spelling" },
    { "local function f(n) return f(n) end ;; f(i)", "'f' is recursive", "write it as a loop" },
    { "local function f(n) return f(n) end f(i)", "is recursive" },
    { "local f; local function g() f() end function f() g() end ;; f()", "is recursive" },
    { "local s = 0; local function add() s = s + 1 end add()", "cannot assign to 's'", "return the new value" },
    { "local s = 0; local function get() return s end s = i; get()", "cannot use 's', which is assigned to again" },
    {
      "local function f(n) return n > 0 and f(n - 1) + f(n - 2) or 1 end ;; a[1] = f(a[2])",
      "only if constants end it",
    },
    { "local function f(n) return n > 0 and f(n - 1) end local g = f; f = same; g(1)", "'f' is assigned to again" },
    { "a[1] = select(a[2], 1, 2)", "bad argument #1 to 'select' (index out of range)" },
    { "a[1] = select(-3, 1, 2)", "bad argument #1 to 'select' (index out of range)" },
    { "a[1] = select(0.5, 1, 2)", "argument #1 to select must be an integer" },
    { "local x <close> = nil", "a <close> variable cannot be used" },
    { "local step = ipairs(list); step(list, 0)", "ipairs can be used only in a 'for' loop" },
    { "for _ in pairs(list) do end", "'pairs' cannot be used in a kernel\n  loop with ipairs" },
    { "local try = pcall ;; try(same)", "'try' (pcall) cannot be used in a kernel", "a fault stops its thread" },
    { "table.insert({}, 1)", "'table.insert' cannot be used", "cuda.local_array" },
    { "string.rep('x', i)", "'string.rep' cannot be used", "strings are not data" },
    { "cuda.zeros(1)", "'cuda.zeros' cannot be used", "call it on the host" },
    { "coroutine.wrap(same)", "'coroutine.wrap' is a C function" },
    { "local file = io.stdout ;; file:write()", "'file' is ", "which a kernel cannot use" },
  }
end

tests["arguments of built-in functions"] = function()
  cases {
    { "math.sqrt(a)", "bad argument #1 to math.sqrt (number expected, got 'a' (an int32[:] array))" },
    { "setmetatable({}, i)", "bad argument #2 to setmetatable (table or nil expected, got 'i' (an integer))" },
    { "cuda.syncthreads(1)", "cuda.syncthreads takes 0 arguments, got 1" },
    { "local x = i > 0 and 1 or nil; print(type(x))", "'x' (an integer or nil)", "test it for nil first" },
    { "Class.__metatable = 1 ;; local v = setmetatable({}, Class); setmetatable(v, nil)", "a protected metatable" },
    { "getmetatable ''", "strings are not data" },
    { "table.unpack(list, 1, 1000)", "table.unpack has too many results" },
    { "table.unpack(list, i)", "the start of table.unpack must be known" },
  }
end

tests["limits"] = function()
  local nested, doubling = "local f = same ", "local function f(x) return x * x + 1 end "
  for _ = 1, 70 do
    nested = nested .. "do local g = f; f = function() g() end end "
  end
  for _ = 1, 6 do
    doubling = doubling .. "do local g = f; f = function(x) return g(g(g(g(g(g(g(g(x)))))))) end end "
  end
  local names = t.list(30, function(k) return "v" .. k end)
  local all, rest = table.concat(names, ", "), table.concat(names, ", ", 2)
  cases {
    { ("local %s; for _ = 1, i do %s = %s, 1 end print(v1)"):format(all, all, rest), "never settle" },
    { nested .. " ;; f()", "calls are nested more than 64 deep" },
    { doubling:gsub("x %* x", ("x * "):rep(100) .. "x") .. " ;; a[1] = f(i)", "the kernel is too large" },
    {
      "for k = 1, 256 do list[k] = {}; for j = 1, 256 do list[k][j] = 0 end end ;; a[1] = list[i][i]",
      "the kernel captures over 50000 values",
    },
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

tests["a bug in the compiler says that it is one"] = function()
  local wrapping = { title = "test", enter = function(b) b:convert(nil) end }
  local function compile() t.private("cudalua.compiler.passes").run({ options = {} }, wrapping) end
  t.refuses(compile, "This is a bug in cudalua", "attempt to index", "stack traceback")
end

return tests
