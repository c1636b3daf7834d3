-- Errors at the REPL: their tracebacks, and the advice that Lua's own messages get.

local t, cuda, terminal = require "support", require "cudalua", require "terminal"
local mistakes = t.private "cudalua.tools.mistakes"
local tests = {}

-- What is shown for the last of some lines, which run as the interpreter would run them.
local function shown_for(...)
  local history, globals = { ... }, setmetatable({ cuda = cuda, a = cuda.zeros { 2, 3 }, mine = {} }, { __index = _G })
  local text
  for _, line in ipairs(history) do
    local chunk = load("return " .. line, "=stdin", "t", globals) or assert(load(line, "=stdin", "t", globals))
    local thread = coroutine.create(chunk)
    local ok, message = coroutine.resume(thread)
    text = not ok and debug.traceback(thread, message)
  end
  return mistakes.explain(globals, assert(text, "the line did not fail"), history)
end

local function advice_for(...) return shown_for(...):match "^[^\n]*\n  (.*)" end

tests["a traceback has only the user's functions"] = function()
  t.equal(shown_for "cuda.zeros(3, 'float')", "stdin:1: unknown dtype 'float'; did you mean 'float32'?")
  t.equal(shown_for("function f() return nothing + 1 end", "f()"):find "traceback", nil)
  local lines = { "function make()\n cuda.zeros(3, 'float') end", "x = 1\n\nmake()" }
  local frames = shown_for(table.unpack(lines)):match "\nstack traceback:(.*)"
  t.equal(frames:gsub("in %a+ 'make'", "in make"), "\n\tstdin:2: in make\n\tstdin:3: in main chunk")
  t.contains(shown_for("function f(n) return 1 + (n > 0 and f(n - 1) or a:sum(0)) end", "f(99)"), "...\t(skipping")
end

tests["the library's own bugs, and text with no traceback, are shown whole"] = function()
  for _, text in ipairs { "[cudalua]/lua/x.lua:1: oops\nstack traceback:\n\t[cudalua]/lua/x.lua:1: in ?", "thrown" } do
    t.equal(mistakes.explain(_G, text, {}), text)
  end
end

tests["a function or a method that does not exist gets the one that does"] = function()
  for line, advice in pairs {
    ["cuda.arange(5)"] = "In NumPy:    np.arange(5)\n  In cudalua:  cuda.range(0, 4)",
    ["cuda.zeroes(3)"] = "did you mean cuda.zeros?",
    ["x = 1 + cuda.sum(a)"] = "did you mean a:sum?",
    ["cuda.linalg.lstq(a, a)"] = "did you mean cuda.linalg.lstsq?",
    ["cuda.fft(a)"] = "did you mean cuda.fft.fft?",
    ["a:sqrt()"] = "did you mean cuda.math.sqrt?",
    ["a.T:copy():summ()"] = "did you mean a:sum?",
    ["a.shpe[1]"] = "did you mean a.shape?",
    ["a:shape()"] = "a.shape is not a function",
    ["a:xyzzy()"] = 'cuda.help "array" lists what there is',
    ["np.zeros_like(a)"] = "did you mean cuda.zeros_like?",
    ["math.sqrt(a)"] = "for a whole array, use cuda.math.sqrt",
    ["a[0][0]"] = "indices count from 1, and the last is a[#a]",
  } do
    t.equal(advice_for(line), advice, line)
  end
  t.contains(advice_for "cuda.array { 1 }", "np.array(", "cuda.to_device")
  t.contains(advice_for "cuda.device_array(1)", "In Numba", "cuda.empty")
  t.contains(advice_for "a:tolist()", "a:to_table()")
  t.contains(advice_for "np.random.randn(3)", "cuda.random.normal(n)")
end

tests["a local of an earlier line is explained"] = function()
  local advice = "a local lasts only for the line that declares it: set 'b' without `local`"
  t.equal(advice_for("local c, b = 1, 2", "x = 1", "b + 1"), advice)
  t.equal(advice_for("local function b()\nend", "b()"), advice)
  t.equal({ advice_for("local bb, c = b, 2", "b + 1"), advice_for("function f() local b end", "b + 1") }, {})
end

tests["other mistakes get no advice"] = function()
  for _, line in ipairs { "mine.arange(5)", "mine:summ()", "nothing.x", "mine[7][1]", "string.rep(a)", "error 'no'" } do
    t.equal(advice_for(line), nil, line)
  end
end

tests["the REPL shows them so, and a script's errors, hooks and handlers are as they were"] = function()
  local loaded = t.shell(terminal.COMMAND .. [[ -e 'io.write(io.open("/proc/self/maps"):read "a")']])
  if not loaded:find "/libreadline" then t.skip "the interpreter's readline is not GNU's" end
  local steps = {}
  for _, line in ipairs {
    "debug.sethook()", -- Measuring coverage sets one.
    "cuda.zeros(3, 'float')",
    "cuda.arange(5)",
    "local b = 1",
    "b + 1",
    "error(setmetatable({}, { __tostring = function() return 'an ' .. 'object' end }))",
    "function deep() return 1 + deep() end deep()",
    "'hook: ' .. tostring(debug.gethook())",
    "'caught: ' .. select(2, pcall(cuda.arange)) .. '.'",
    "debug.getregistry()['cudalua.require']('cudalua.tools.mistakes').explain = error",
    "error('un' .. 'explained')",
    "function mine() end debug.sethook(mine, 'r')",
    "'kept: ' .. tostring(debug.gethook() == mine)",
    "os.exit(7, true)",
  } do
    table.move({ "\n> ", line .. "\n" }, 1, 2, #steps + 1, steps)
  end
  local shown, status = terminal.run("INPUTRC=" .. t.quote(t.write("inputrc", "set enable-bracketed-paste off\n"))
    .. " " .. terminal.COMMAND, table.unpack(steps))
  t.equal(status, 7, shown)
  t.contains(shown, "did you mean 'float32'?\n> ", "cuda.range(0, 4)\n> ", "without `local`\n> ", "an object\n> ")
  t.contains(shown, "stack overflow", "hook: nil", "caught: attempt to call a nil value.", "kept: true")
  t.contains(shown, "unexplained\nstack traceback:\n\t[C]: in function 'error'")
end

return tests
