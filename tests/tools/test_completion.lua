local t, cuda, terminal = require "support", require "cudalua", require "terminal"
local complete = t.private("cudalua.tools.completion").complete
local tests = {}

local function expect(globals, cases)
  for line, wanted in pairs(cases) do
    local words = complete(globals, line)
    t.equal(words and table.concat(words, " ") or "FILES", wanted, line)
  end
end

tests["globals, keywords and fields"] = function()
  local Shape = { area = print, kind = "shape" }
  local shape = setmetatable({ angle = 1, _private = 2, ["an odd key"] = 3, ["and"] = 4, 5 }, { __index = Shape })
  expect({ cuda = cuda, shape = shape, t = { x = { yes = 1, yet = 2 }, { first = shape } }, whole = "", io = io }, {
    ["cu"] = "cuda",
    ["wh"] = "while whole",
    ["x = 1+sh"] = "shape",
    ["'a'..sh"] = "shape",
    ["cuda.ze"] = "zeros zeros_like",
    ["print(cuda . linalg.s"] = "slogdet solve svd",
    ["cuda.threadIdx."] = "x y z",
    ["t.x.y"] = "yes yet",
    ["t['x'].y"] = "yes yet",
    ["t[1].first."] = "angle area kind",
    ["shape:"] = "area",
    ["shape._"] = "_private",
    ["whole:up"] = "upper",
    ["io.stdout:wr"] = "write",
    ["missing.x."] = "",
    ["t[i]."] = "",
    ["x = 1."] = "",
    ["-- cu"] = "",
    ["  "] = "  ",
  })
end

tests["objects, and what their functions give"] = function()
  local Point = cuda.struct("Point", { { "x", "int8" }, { "y", "int8" } })
  local Line = cuda.struct("Line", { { "from", Point }, { "to", Point } })
  local globals = { cuda = cuda, a = cuda.zeros(2), k = cuda.jit(function() end), zeros = cuda.zeros }
  globals.p, globals.line = Point { x = 1, y = 2 }, cuda.zeros(1, Line)[1]
  expect(globals, {
    ["a:su"] = "sum",
    ["a.s"] = "shape size strides",
    ["a:sh"] = "show",
    ["cuda.help(a.argm"] = "argmax argmin",
    ["k:"] = "forall free inspect max_blocks",
    ["a.T.device:"] = "memory trim",
    ["a.device.attributes.w"] = "warp_size",
    ["cuda.zeros({ 2, (3) }, ')'):resh"] = "reshape",
    ["zeros { 2 }:copy().nd"] = "ndim",
    ["cuda.device 'cpu'.k"] = "kind",
    ["k:inspect(a).no"] = "notes",
    ["a:sum():"] = "",
    ["p."] = "x y",
    ["line.to."] = "x y",
  })
end

tests["a string is left to readline"] = function()
  expect({ cuda = cuda }, {
    ['cuda.load "cu'] = "FILES",
    ["f('it\\'s cu"] = "FILES",
    ["x = [==[ ]] cu"] = "FILES",
    ["f('\\\\', \"'\", [[']], cu"] = "cuda",
  })
end

tests["nothing is run, and no pending array is computed"] = function()
  local runs, a = 0, cuda.ones(1 << 16)
  local function run()
    runs = runs + 1
    return { inner = 1 }
  end
  local traps = { __index = run, __pairs = run, __call = run, __len = run, __eq = run, __tostring = run }
  local globals = setmetatable({ f = run, trap = setmetatable({}, traps), cuda = cuda, pending = a * 2 + 1 }, traps)
  local before = cuda.device():memory().in_use
  local lines = "f(). f{}: trap. trap.x. trap[1]. trap(). other. other pending: pending.T. pending.ptr. pending[1]."
  for line in (lines .. " pending:sum(). pending:free(). cuda.zeros(9999)."):gmatch "%S+" do
    complete(globals, line)
  end
  t.equal({ runs, cuda.device():memory().in_use, globals.pending[1] }, { 0, before, 3 })
  assert(os.getenv "CUDALUA_FUSION" == "off" or cuda.device():memory().in_use > before, "it was not pending")
end

tests["any line will do"] = function()
  local loop, freed = {}, cuda.zeros(1)
  freed:free()
  setmetatable(loop, { __index = loop, __metatable = "cudalua.struct" })
  local globals = { cuda = cuda, loop = loop, freed = freed, no = false, [{}] = 1, [0.5] = 2 }
  local pieces = { " ", "\0", "\255", "\\", "cuda", "loop", "freed", "no", "zeros", "end", "1", "--" }
  for symbol in (".:()[]{}'\"=%"):gmatch "." do
    table.insert(pieces, symbol)
  end
  math.randomseed(1)
  for _ = 1, 3000 do
    local line = table.concat(t.list(math.random(7), function() return t.pick(pieces) end))
    local words, typed = complete(globals, line)
    for _, word in ipairs(words or {}) do
      t.equal(word:sub(1, typed), line:sub(#line - typed + 1))
    end
  end
  expect(globals, { ["loop.x"] = "", ["freed:su"] = "sum", [("cuda."):rep(5000)] = "" })
end

-- Tells whether it is GNU's.
local function need_readline()
  local loaded = t.shell(terminal.COMMAND .. [[ -e 'io.write(io.open("/proc/self/maps"):read "a")']])
  return loaded:find "/libreadline" or not loaded:find "/libedit" and t.skip "the interpreter has no readline"
end

local NUMBERED_PROMPTS = [[local count = 0
  _PROMPT = setmetatable({}, { __tostring = function() count = count + 1; return count .. "> " end })]]

-- Types each line at a prompt of its own, and then ends the session.
local function type_lines(prefix, lines)
  local steps = {}
  for i = 1, #lines + 1 do
    table.insert(steps, i .. "> ")
    table.insert(steps, (lines[i] or "os.exit(7, true)") .. "\n")
  end
  local command = ("%sLUA_INIT_5_4=%s %s"):format(prefix, t.quote(NUMBERED_PROMPTS), terminal.COMMAND)
  local shown, status = terminal.run(command, table.unpack(steps))
  t.equal(status, 7, shown)
  return shown
end

local function expect_tab(prefix)
  t.write("data.file.lua", "return 'from' .. 'file'")
  local shown = type_lines(prefix, {
    "a, t = cuda.zeros { 2, 3 }, { x = { yonder = 40 } }",
    "a.sh\t",
    "2+t.x.yo\t",
    "#'é' * 0 + 70 + a:resh\t(6).nd\t",
    "fun\t f() return 'key' .. 'word' end; return f()",
    "cuda.linalg.s\t\tolve == nil",
    "x = './data.f\t\1--", -- Only GNU's closes the quote, so the line becomes a comment.
    "a.nd + 100\1\6\6\6\6\t",
    "nothing.her\t\t = 1",
    "collectgarbage 'isrunning' and 'still' .. 'collects'",
  })
  t.contains(shown, "{2, 3}\n", "42\n", "71\n", "keyword\n", "slogdet", "svd", "false\n", "102\n", "stillcollects")
  t.contains(shown, "ile.lua")
end

tests["Tab completes in a real terminal"] = function()
  need_readline()
  expect_tab ""
end

tests["and with libedit in place of readline"] = function()
  need_readline()
  if t.shell "LD_PRELOAD=libedit.so.2 sh -c :" ~= "" then t.skip "there is no libedit" end
  expect_tab 'LSAN_OPTIONS=detect_leaks=0 LD_PRELOAD="$LD_PRELOAD libedit.so.2" '
end

tests["Tab runs no finalizer or hook, and outlives its own errors"] = function()
  need_readline()
  local shown = type_lines("", {
    "ran = 0; function note() ran = ran + (debug.traceback():find 'cudalua' and 1 or 0) end",
    "function litter() setmetatable({}, { __gc = function() note(); litter() end }) end",
    "collectgarbage 'generational'; litter(); debug.sethook(note, '', 100)",
    "cuda.vers\t",
    "debug.sethook(); litter = os.clock; return 'ran ' .. ran",
    "debug.getregistry()['cudalua.require']('cudalua.tools.completion').complete = error",
    "'out' .. 'li\t' .. 'ved'",
  })
  t.contains(shown, "\n" .. cuda.version .. "\n", "ran 0\n", "outlived\n")
end

tests["Ctrl-C at the prompt clears the line, and still interrupts one that runs"] = function()
  if not need_readline() then t.skip "the interpreter's readline is not GNU's" end
  local steps = {
    "> ", "kept = 40 + 2; print('rea' .. 'dy')\n",
    "ready", "",
    "> ", "kept = nil\3\3",
    "Ctrl-D ends", "print('busy' .. '!'); while true do end\n",
    "busy!", "\3",
    "interrupted!", "",
    "> ", "kept\n",
    "42", "",
    "> ", "\4",
  }
  t.equal(select(2, terminal.run("exec " .. terminal.COMMAND, table.unpack(steps))), 0)
end

tests["an interpreter with no readline has no completion, and no trouble"] = function()
  local code = [[require "cudalua"
    debug.getregistry()["cudalua.require"]("cudalua.tools.command").start(_G)
    print(require("cudalua").zeros(2).size)]]
  t.equal({ t.shell(("%s 1 1 %s"):format(t.quote(t.build .. "/tests/native/host"), t.quote(code))) }, { "2\n", 0 })
end

return tests
