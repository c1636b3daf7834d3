-- The command's help, its flags and its notices. tests/embedding/test_hosts.lua has the rest.

local t, cuda, terminal = require "support", require "cudalua", require "terminal"
local tests = {}

local function command(arguments, input)
  local start = ("cd %s && printf %%s %s | "):format(t.quote(t.path ""), t.quote(input or ""))
  return t.shell(("%s%s %s"):format(start, terminal.COMMAND, arguments))
end

tests["help prints what cuda.help gives"] = function()
  t.equal({ command "help a:sum" }, { cuda.help "a:sum" .. "\n", 0 })
  t.equal({ command "help array function" }, { cuda.help "array function" .. "\n", 0 })
  t.contains(command "help", cuda.help(), "cudalua --help")
  t.contains(command "help \"');os.exit(9)--\"", "Nothing is called")
  t.contains(command "--help", "cudalua help [NAME]", "cudalua --races")
end

local RACY = "local a = cuda.zeros(1); cuda.jit(function(x) x[1] = x[1] + 1 end)[{ 2, 2 }](a); print(a.device, ...)"

tests["--races reports a race that nothing waited for, with --profile too"] = function()
  t.write("racy.lua", RACY)
  for _, flags in ipairs { "--races", "--races --profile", "--profile --races" } do
    local output, status = command(flags .. " racy.lua --races")
    t.contains(output, "cpu\t--races\n")
    assert(output:find "racy%.lua:1:[^\n]*race", output)
    t.equal({ status, output:find "cudalua: profile\n" ~= nil }, { 1, flags ~= "--races" }, output)
  end
  t.equal(select(2, command("--races", RACY .. " os.exit()")), 1)
  t.equal(select(2, command("--races", RACY:gsub("x%[1%] = x%[1%] %+ 1", "cuda.atomic.add(x, 1, 1)") .. "")), 0)
end

tests["the flags go with the REPL too"] = function()
  local steps = { "> ", RACY .. " cuda.synchronize()\n", "> ", "os.exit(7, true)\n" }
  local shown, status = terminal.run(terminal.COMMAND .. " --profile --races", table.unpack(steps))
  t.contains(shown, "cuda.help()", "cudalua: profile")
  t.equal({ status, shown:find "stdin:1:[^\n]*race" ~= nil }, { 7, true }, shown)
end

tests["a flag that it does not know is refused"] = function()
  local output, status = command "--profile --race x.lua"
  t.equal({ output:match "[^\n]*", status }, { "cudalua: '--profile --race x.lua' is not a command", 2 })
  assert(not output:find "cudalua: profile", output)
end

tests["a script's flag is refused before a command"] = function()
  local output, status = command "--races doctor"
  t.equal({ output:match "[^\n]*", status }, { "cudalua: '--races doctor' is not a command", 2 })
end

-- Settings for a C++ compiler that runs a shell command before each compile, and a script that needs it once.
local function slowed(delay)
  local text = '#!/bin/sh\ncase "$*" in *" -o "*) %s ;; esac\nexec %s "$@"\n'
  local path = t.write("slow-c++", text:format(delay, os.getenv "CUDALUA_CXX" or "c++"))
  t.shell("chmod +x " .. t.quote(path))
  t.write("slow.lua", 'cuda = require "cudalua"\nlocal idle = cuda.jit(function() end)\nidle[{ 1, 1 }]() print "done"')
  return ("CUDALUA_DEVICE=cpu CUDALUA_CACHE=off CUDALUA_CXX=%s "):format(t.quote(path))
end

tests["a slow compile is named in a terminal, while it goes on"] = function()
  local seen = "grep -q compiling " .. t.quote(terminal.TRANSCRIPT)
  local settings = slowed(("for _ in $(seq 300); do %s && break; sleep 0.1; done; %s || exit 1"):format(seen, seen))
  t.equal(
    { terminal.run(settings .. terminal.COMMAND .. " slow.lua >out") },
    { "cudalua: compiling 'idle' for the CPU (slow.lua:3) ...\n", 0 }
  )
  t.equal(t.read(t.path "out"), "done\n")
end

-- Each has to outlast the two seconds, so they run side by side.
tests["but not under plain Lua, nor to a file, nor once it has ended"] = function()
  local settings = slowed "sleep 2.3"
  local ended = [[do local _ <close> = assert(debug.getregistry()["cudalua.require"]("cudalua.core").notice "slow") end
    os.execute "sleep 2.3"]]
  local commands = {
    ("%s%s slow.lua"):format(settings, t.quote(arg[-1])),
    ("%s%s slow.lua 2>log"):format(settings, terminal.COMMAND),
    ("%s -e %s"):format(terminal.COMMAND, t.quote(ended)),
  }
  local shown = terminal.run(("{ %s & wait; }"):format(table.concat(commands, " & ")))
  t.equal({ shown, t.read(t.path "log") }, { "done\ndone\n", "" })
end

return tests
