local t = require "support"
local tests = {}

-- Prints whether the kernel came from the cache, and its result.
local SCRIPT = [[
  local core = debug.getregistry()["cudalua.require"] "cudalua.core"
  local build, was_cached = core.build, true
  function core.build(...) local image = build(...); was_cached = was_cached and image.was_cached; return image end
  local out = cuda.zeros(1, "int32")
  cuda.kernel("__global__ void k(int *p) { *p = N; }", {defines = {N = os.getenv "N" or 1}})[{1, 1}](out)
  io.write(tostring(was_cached), " ", out[1])]]

local function run(folder, variables)
  variables = variables or {}
  variables.CUDALUA_CACHE = folder and t.path(folder)
  return (t.run(SCRIPT, variables))
end

tests["a cached kernel is not compiled again, and a changed one is"] = function()
  t.equal({ run "a/b", run "a/b", run("a/b", { N = "2" }) }, { "false 1", "true 1", "false 2" })
  t.equal(t.shell("stat -c %a " .. t.quote(t.path "a/b")), "700\n")
end

tests["a damaged entry only costs time"] = function()
  run "damaged"
  local name = "damaged/" .. t.shell("ls " .. t.quote(t.path "damaged")):match "[^\n]+"
  local whole = t.read(t.path(name))
  for _, damaged in ipairs { whole:sub(1, 100), "", whole:sub(1, 200) .. "junk" .. whole:sub(205) } do
    t.write(name, damaged)
    t.equal({ run "damaged", run "damaged" }, { "false 1", "true 1" })
  end
end

tests["a folder that others can write to is not used"] = function()
  run "open"
  t.shell("chmod 777 " .. t.quote(t.path "open"))
  t.equal(run "open", "false 1")
  t.contains(t.run("print(cuda.doctor())", { CUDALUA_CACHE = t.path "open" }), "other users can write to")
end

tests["the folder follows the environment, and may be missing"] = function()
  run(false, { XDG_CACHE_HOME = t.path "xdg" })
  run(false, { XDG_CACHE_HOME = false, HOME = t.path "home" })
  t.equal(
    select(2, t.shell(("cd %s && ls xdg/cudalua/*.code home/.cache/cudalua/*.code"):format(t.quote(t.path "")))),
    0
  )
  t.equal(run(false, { XDG_CACHE_HOME = false, HOME = false }), "false 1")
  t.write("file", "")
  t.equal(run "file/below", "false 1")
  for _ = 1, 2 do
    t.equal(t.run(SCRIPT, { CUDALUA_CACHE = "off" }), "false 1")
  end
end

tests["the oldest entries go when the cache is full, and other files stay"] = function()
  run "full"
  local old = ("0"):rep(32) .. ".code"
  t.shell(
    ("cd %s && truncate -s 300M %s notes && touch -d 2001-01-01 %s notes"):format(t.quote(t.path "full"), old, old)
  )
  run("full", { N = "2" })
  local listing = t.shell("ls " .. t.quote(t.path "full"))
  assert(not listing:find(old) and listing:find "notes")
  t.equal(run "full", "true 1")
end

local function shell(commands, folder)
  t.write("script.lua", 'local cuda = require "cudalua"; ' .. SCRIPT)
  local start = ("cd %s; export CUDALUA_CACHE=%s; lua=%s; "):format(t.quote(t.path ""), folder, t.quote(arg[-1]))
  return (t.shell(start .. commands))
end

tests["16 processes race for the same entries"] = function()
  local output =
    shell('for i in $(seq 16); do N=$((i % 2 + 1)) "$lua" script.lua >out$i & done; wait; cat out1 out2 out?*', "race")
  t.equal(
    { select(2, output:gsub("%a+ 1", "")), select(2, output:gsub("%a+ 2", "")), (output:gsub("%a+ %d", "")) },
    { 9, 9, "" }
  )
  t.equal({ run "race", run("race", { N = "2" }), shell("ls -A race | wc -l", "race") }, { "true 1", "true 2", "2\n" })
end

-- A cap on the size of files kills the writer in mid-write, or with its signal ignored, acts as a full disk.
tests["a kill in mid-write, or a full disk, leaves no entry"] = function()
  t.need_nvrtc()
  t.write(
    "ptx.lua",
    [[io.write(#require("cudalua").compile(("__device__ int v%d;"):rep(200):gsub("%%d", ]]
      .. [[function() n = (n or 0) + 1 return n end) .. "") > 4000 and "whole" or "cut")]]
  )
  local killed = 'exec 2>/dev/null; (ulimit -f 1; unset TEST_LINES; "$lua" ptx.lua); ls cut | wc -l; ls -A cut | wc -l'
  t.equal(shell(killed, "cut"), "0\n1\n")
  t.equal(shell([[(ulimit -f 1; trap '' XFSZ; "$lua" ptx.lua); ls -A disk | wc -l]], "disk"), "whole0\n")
  t.equal(
    shell('touch -d 2001-01-01 cut/.cudalua-*; "$lua" ptx.lua; "$lua" ptx.lua; ls -A cut | wc -l', "cut"),
    "wholewhole1\n"
  )
end

-- Even root cannot write there.
tests["a read-only folder only costs time"] = function()
  t.equal(t.run(SCRIPT, { CUDALUA_CACHE = "/proc/self/fdinfo" }), "false 1")
end

tests["another kernel's entry under this one's name is not loaded"] = function()
  run "swapped"
  local own = t.shell("ls " .. t.quote(t.path "swapped")):match "[^\n]+"
  run("other", { N = "2" })
  shell("cp other/*.code swapped/" .. own, "off")
  t.equal(run "swapped", "false 1")
end

return tests
