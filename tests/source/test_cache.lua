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

return tests
