local t, cuda = require "support", require "cudalua"
local tests = {}

local NAMESPACES = { "math", "random", "linalg", "fft", "atomic" }
-- For each class with members, what help calls such an object.
local VARIABLES = { array = "a", ["array function"] = "f", complex = "z" }
local IS_PRIVATE = { code = true, entry = true, plan = true }

local function squeeze(text) return (text:gsub("%s+", " ")) end

-- A page starts with the name, and has a description on its second line.
local function expect_page(text, start)
  local first, second = text:match "^([^\n]*)\n([^\n]*)"
  assert(first and (first .. " "):find("^" .. start:gsub("%p", "%%%0") .. "[ (]"), start .. " got:\n" .. text)
  assert(second:find "^  %S.*%a%a", start .. " has no description")
  assert(not text:find "cudalua%.%u", start .. " shows an annotation:\n" .. text)
  for line in text:gsub("\nExample:.*", ""):gmatch "[^\n]+" do
    assert(#line < 80, "too wide: " .. line)
  end
end

local function expect_member(label, value)
  local found = "\n\n" .. cuda.help(label)
  expect_page(found:sub((found:find("\n\n" .. label, 1, true) or 1) + 2), label)
  if type(value) == "function" then expect_page(cuda.help(value), label) end
end

tests["every public name has help, by its name and by its value"] = function()
  for name, value in pairs(cuda) do
    expect_member("cuda." .. name, value)
  end
  for _, namespace in ipairs(NAMESPACES) do
    for name, value in pairs(cuda[namespace]) do
      expect_member(("cuda.%s.%s"):format(namespace, name), value)
      t.contains(cuda.help(cuda[namespace]), ("cuda.%s.%s "):format(namespace, name))
    end
  end
  for title, class in pairs(t.private("cudalua.core").classes) do
    for name, value in pairs(IS_PRIVATE[title] and {} or class.methods) do
      expect_member((VARIABLES[title] or title) .. (type(value) == "function" and ":" or ".") .. name, value)
      assert(cuda.help(title):find("[ .:]" .. name .. "%f[^%w_]"), title .. " does not list " .. name)
    end
  end
end

tests["so has every name of cudalua.mpi"] = function()
  expect_page(cuda.help "cudalua.mpi.allreduce", "mpi.allreduce")
  t.need_mpi()
  local output = t.run [[
    local mpi = require "cudalua.mpi"
    for name, value in pairs(mpi) do
      local subject = type(value) == "function" and value or "mpi." .. name
      assert(cuda.help(subject):find("^mpi%." .. name .. ".-\n  %S"), name)
      assert(cuda.help(mpi):find("mpi." .. name, 1, true), name)
    end
    print "all found"]]
  t.contains(output, "all found")
end

tests["a function's help gives its call form"] = function()
  for subject, form in pairs {
    [cuda.zeros] = "cuda.zeros(shape [, dtype]) -> array",
    [cuda.range] = "cuda.range(first, last [, step [, dtype]]) -> array",
    [cuda.synchronize] = "cuda.synchronize()",
    [cuda.linalg.svd] = "cuda.linalg.svd(a) -> u, s, vh",
    [cuda.math.atan2] = "cuda.math.atan2(y, x)",
    [cuda.shfl_sync] = "cuda.shfl_sync(mask, value, lane)",
    ["a:sum"] = "a:sum([axes])",
    ["a.shape"] = "a.shape -> list of integers",
  } do
    t.equal(cuda.help(subject):match "[^\n]*", form)
  end
end

-- The library's own refusal of an unknown option lists those that it takes.
tests["the options in a function's help are those that it takes"] = function()
  local a, fn, wrong = cuda.zeros { 2, 2 }, function() end, { unknown = true }
  local calls = {
    ["a:top_k"] = { a.top_k, a, 1 },
    ["a:quantile"] = { a.quantile, a, 0.5 },
    ["a:pad"] = { a.pad, a, 1 },
    ["a:map"] = { a.map, a, fn },
    ["a:save"] = { a.save, a, t.path "a.jpg" },
    ["cuda.save"] = { cuda.save, t.path "a.npz", {} },
    ["cuda.guvectorize"] = { cuda.guvectorize, function(_, _) end, "()->()" },
    ["cuda.parallel_for"] = { cuda.parallel_for, 1, fn },
    ["cuda.module"] = { cuda.module, "" },
    ["cuda.declare_device"] = { cuda.declare_device, "f", "void()" },
    ["cuda.struct"] = { cuda.struct, "S", { { "x", "int8" } } },
    ["cuda.allclose"] = { cuda.allclose, a, a },
    ["cuda.searchsorted"] = { cuda.searchsorted, a[1], 1 },
    ["cuda.meshgrid"] = { cuda.meshgrid, a[1] },
    ["cuda.linalg.norm"] = { cuda.linalg.norm, a },
    ["cuda.plot"] = { cuda.plot, a[1] },
  }
  for name in ("sum prod mean min max argmin argmax any all var std median sorted argsort unique show"):gmatch "%S+" do
    calls["a:" .. name] = { a[name], a }
  end
  for name in ("jit vectorize reduce benchmark profile"):gmatch "%S+" do
    calls["cuda." .. name] = { cuda[name], name == "reduce" and math.max or fn }
  end
  for name in ("fft ifft rfft irfft"):gmatch "%S+" do
    calls["cuda.fft." .. name] = { cuda.fft[name], a }
  end
  local differences = {}
  for name, call in pairs(calls) do
    table.insert(call, wrong)
    local message, listed = select(2, pcall(table.unpack(call))), {}
    for option in (cuda.help(call[1]) .. "\n\n"):match("\nOptions:(.-)\n\n"):gmatch "\n  ([%w_]+)" do
      table.insert(listed, option)
      t.contains(squeeze(cuda.help(option)), ("The option `%s`"):format(option))
    end
    table.sort(listed)
    if message:match "valid here: (.*)" ~= table.concat(listed, ", ") then differences[name] = message end
  end
  t.equal(differences, {})
end

tests["an option names the functions that take it"] = function()
  t.contains(squeeze(cuda.help "races"), "The option `races`", "CPU device", "cuda.jit", "cuda.parallel_for")
  t.contains(squeeze(cuda.help "colormap"), '"gray", "heat", "viridis" or "diverging"', "For a:save, a:show.")
  t.contains(cuda.help "cooperative", "For kernel[{...}].")
  t.contains(cuda.help "shared", "The option `shared`", "See also:", "cuda.shared_array", "cuda.dynamic_shared_array")
  t.contains(cuda.help "notes", "The field `notes`", "From kernel:inspect.")
end

tests["a name may be spelt in any natural way"] = function()
  for _, name in ipairs { "sum", "a:sum", "a.sum", "values:sum", ":sum", "array.sum", " a:sum(2) ", "cuda.sum" } do
    t.equal(cuda.help(name), cuda.help(cuda.zeros(1).sum), name)
  end
  for _, name in ipairs { "solve", "linalg.solve", "cudalua.linalg.solve", "np.linalg.solve", "numpy.linalg.solve" } do
    t.equal(cuda.help(name), cuda.help(cuda.linalg.solve), name)
  end
  t.equal(cuda.help "cuda.fft.fft", cuda.help(cuda.fft.fft))
  t.equal(cuda.help "cuda.fft", cuda.help(cuda.fft))
  t.contains(cuda.help "max", "a:max(", "cuda.math.max(", "cuda.atomic.max(", "The option `max`")
  t.equal({ cuda.help "+", cuda.help "<=" }, { cuda.help "operators", cuda.help "elementwise" })
  t.equal({ cuda.help "fusion", cuda.help "#" }, { cuda.help "elementwise", cuda.help "array" })
  t.equal(cuda.help "a[mask]", cuda.help "selecting")
  assert(not cuda.help("x:max"):find "cuda%.")
end

tests["an object gives its fields and methods"] = function()
  local a, kernel, Point = cuda.zeros(1), cuda.jit(function() end), cuda.struct("Point", { { "x", "int8" } })
  local freed = cuda.zeros(1)
  freed:free()
  for value, part in pairs {
    [a] = "a.shape",
    [freed] = "argsort",
    [kernel] = "kernel:forall",
    [kernel:forall(1)] = "cooperative",
    [cuda.stream()] = "stream:record",
    [cuda.stream():record()] = "event:since",
    [cuda.graph(function() end)] = "graph:launch",
    [cuda.device()] = "device:memory",
    [cuda.bfloat16] = "float32's range",
    [Point] = "dtype.size",
    [Point { x = 1 }] = "cuda.struct(",
    [cuda.zeros(1, Point)[1]] = "cuda.struct(",
    [cuda.complex(1, 2)] = "z.imag",
    [cuda.vectorize(function(x) return x end)] = "f:into",
    [cuda.declare_device("f", "void()")] = "C function",
    [cuda.opaque(a)] = "cuda.opaque(",
    [cuda.null] = "null pointer",
    [cuda.threadIdx] = "place in its block",
    [cuda] = "zeros_like",
  } do
    t.contains(cuda.help(value), part)
  end
end

tests["each topic is a subject, and between them they list every function"] = function()
  local index, all = cuda.help(), ""
  t.equal({ cuda.help "", cuda.help(nil) }, { index, index })
  for topic in index:match("Topics:(.-)\n\n"):gmatch "\n  (%l+)" do
    assert(cuda.help(topic):find("^[%l.]*" .. topic .. "\n  %S"), topic)
    all = all .. cuda.help(topic)
  end
  for object in index:match("Objects:(.*)"):gmatch "%l+" do
    expect_page(cuda.help(object), object)
  end
  for name in pairs(cuda) do
    assert(all:find("cuda%." .. name .. "%s"), name .. " is in no topic")
  end
end

tests["a name of NumPy's or Numba's gives cudalua's"] = function()
  for name, form in pairs {
    arange = "cuda.range(first",
    ["np.arange"] = "cuda.range(first",
    ["numpy.random.randn"] = "cuda.random.normal([",
    ["np.array"] = "cuda.to_device(source",
    ["np.round"] = "cuda.math.rint(x",
    ["np.sort"] = "a:sorted([",
    ["cp.asnumpy"] = "a:to_host() ->",
    vstack = "cuda.concatenate(list",
    clip = "cuda.math.clamp(x",
    copy_to_host = "a:to_table() ->",
    ["d.copy_to_host()"] = "a:to_table() ->",
    ["cuda.shared.array"] = "cuda.shared_array(shape",
    ["numba.cuda.device_array"] = "cuda.empty(shape",
    ["cuda.atomic.xor"] = "cuda.atomic.bxor(array",
    ["@cuda.jit"] = "cuda.jit(fn",
    einsum = "none",
    loadtxt = "cuda.to_device(source",
    polyfit = "cuda.linalg.lstsq(a",
  } do
    t.contains(cuda.help(name), form)
  end
  t.contains(cuda.help "arange", "np.arange(5)", "cuda.range(0, 4)")
  t.equal({ cuda.help "round", cuda.arange }, { cuda.help(cuda.math.round) })
end

tests["every function in the tables for NumPy and Numba is found, and what they lead to exists"] = function()
  local count = 0
  for page, prefix in pairs { numpy = "np", numba = "cuda" } do
    local text = t.read(("%s/docs/from-%s.md"):format(t.root, page)):gsub("\n| Habit .-\n\n", "")
    for theirs, ours in text:gmatch "\n| (`[^\n]-) | ([^\n]*)" do
      for name in theirs:gmatch("`(" .. prefix .. "%.[%w_.]+)[(`]") do
        local shown = cuda.help(page == "numba" and "numba." .. name or name)
        assert(shown:find "^In Num" and not shown:find "%]%(%l[%w-]*%.md", shown)
        count = count + 1
      end
      for path in ours:gmatch "cuda%.([%w_.]+)" do
        local value = cuda
        for key in path:gsub("%.[xyz]$", ""):gmatch "[^.]+" do
          value = assert(value[key], path)
        end
      end
    end
  end
  assert(count > 100, count)
end

tests["any other name gives the nearest, or what mentions it"] = function()
  t.contains(cuda.help "zeroes", "Nothing is called 'zeroes'", "cuda.zeros(shape")
  t.contains(cuda.help "cuda.linalg.slove", "cuda.linalg.solve(a, b)")
  t.contains(cuda.help "threadidx", "cuda.threadIdx")
  t.contains(cuda.help "arrange", "cuda.range(")
  t.contains(cuda.help "eigenvalues", "These mention it", "cuda.linalg.eigh")
  t.equal(cuda.help "xyzzyxyzzy", "Nothing is called 'xyzzyxyzzy'. cuda.help() lists the topics.")
end

tests["any text will do, and other values are refused"] = function()
  local pieces = { "%", "[", "(", ".", ":", "\0", "\27", "\255", "`", " ", "a", "np", "cuda", "sum", "-", "@" }
  math.randomseed(1)
  for _ = 1, 100 do
    local text = cuda.help(table.concat(t.list(math.random(6), function() return t.pick(pieces) end)))
    assert(#text > 0 and not text:find "[\0\27]", text)
  end
  for _, long in ipairs { ("x"):rep(1 << 20), ("a."):rep(1 << 20) .. "b", (" "):rep(1 << 20) } do
    assert(#cuda.help(long) < 5000)
  end
  local trap = setmetatable({}, { __index = error, __eq = error, __tostring = error })
  for _, value in ipairs { 32, true, print, trap, io.stdout } do
    t.refuses(function() cuda.help(value) end, "help takes a name, or one of cudalua's functions", "in quotes")
  end
end

tests["the examples print what they say"] = function()
  local script, wanted = {}, {}
  local types = t.shell(("cat %s/lua/types/*"):format(t.quote(t.root)))
  for example in types:gmatch "```lua(.-)%-%-%- ```" do
    table.insert(script, "do" .. example:gsub("\n%-%-%- ", "\n") .. "end")
    table.insert(wanted, example:match "%-%-> ([^\n]*)" .. " ")
  end
  assert(#script > 5)
  t.equal(squeeze(t.run(table.concat(script, "\n"))), table.concat(wanted))
end

tests["help needs only the module's file, and is not loaded until it is asked"] = function()
  t.shell(("cp %s %s"):format(t.quote(t.build .. "/.libs/cudalua.so"), t.quote(t.path "")))
  local code = [[
    local _, loaded = debug.getupvalue(debug.getregistry()["cudalua.require"], 1)
    assert(loaded["cudalua.init"] and not loaded["cudalua.tools.help.definitions"])
    io, os = nil, nil
    print(cuda.help "arange")]]
  t.contains(t.run(code, { LUA_CPATH_5_4 = t.path "?.so" }), "cuda.range(first")
end

return tests
