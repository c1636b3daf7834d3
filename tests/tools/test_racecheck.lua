-- Checks the planted races, which test_races.lua gives to the race detector, with NVIDIA's own tool.

local t, planted = require "support", require "tools.planted_races"
local tests = {}

-- A report names its kernel, so each has a name of its own. The script prints none of them.
local SCRIPT = [[
local cuda, planted = require "cudalua", dofile(%q)
local out = cuda.zeros(64, "int64")
for i, case in ipairs(planted) do
  local kernel = case.kernel
  cuda.jit(function(a) kernel(a, false) end, { name = ("racy%%02d"):format(i) })[planted.launch](out)
  cuda.synchronize()
  cuda.jit(function(a) kernel(a, true) end, { name = ("mended%%02d"):format(i) })[planted.launch](out)
  cuda.synchronize()
end
print "every kernel has run"]]

local REFUSALS = {
  "not supported",
  "Failed to initialize",
  "Unable to find injection",
  "No attachable process",
  "before first instrumented API call",
  "initialized before the Sanitizer",
  "Internal Sanitizer Error",
}

local function write_script()
  local folder = t.shell(("cd %s/tests/tools && pwd"):format(t.quote(t.root))):match "[^\n]+"
  return t.write("planted.lua", SCRIPT:format(folder .. "/planted_races.lua"))
end

tests["racecheck reports each planted race, and none of their twins"] = function()
  if not t.on_gpu then t.skip "racecheck needs a GPU" end
  local tool, status = t.shell "PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin; command -v compute-sanitizer"
  if status ~= 0 then t.skip "there is no compute-sanitizer" end
  local command = "CUDALUA_DEVICE=cuda timeout 300 %s --tool racecheck --print-limit 0 --report-api-errors no %s %s"
  local output = t.shell(command:format(t.quote(tool:match "[^\n]+"), t.quote(arg[-1]), t.quote(write_script())))
  for _, refusal in ipairs(output:find "Race reported" and {} or REFUSALS) do
    local line = output:match("=+ ([^\n]*" .. refusal .. "[^\n]*)")
    if line then t.skip("compute-sanitizer cannot attach: " .. line) end
  end
  local problems = { not output:find "every kernel has run" and "the script did not finish" or nil }
  for i, case in ipairs(planted) do
    local number = ("%02d"):format(i)
    local title = number .. ", " .. case.name
    if not output:find("racy" .. number) then table.insert(problems, "it missed " .. title) end
    if output:find("mended" .. number) then table.insert(problems, "it blamed the twin of " .. title) end
  end
  assert(#problems == 0, table.concat(problems, "\n") .. "\nracecheck printed:\n" .. output)
  t.count("planted races, and as many twins, on which racecheck agrees", #planted)
end

return tests
