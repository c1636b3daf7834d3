-- The order of lua/cudalua's folders, as docs/architecture.md gives it.

local t = require "support"

local tests = {}

local LAYERS = {
  "base", "libraries", "runtime", "toolchain", "compiler", "kernels", "engines",
  "arrays", "io", "ops", "linalg", "fft", "tools", "mpi", "init",
}

local rank = { core = 0 }
for i, layer in ipairs(LAYERS) do
  rank[layer] = i
end

local function modules()
  local texts, folder = {}, t.root .. "/lua/cudalua"
  for name in t.shell(("cd %s && find . -name '*.lua'"):format(t.quote(folder))):gmatch "%./([^\n]+)%.lua" do
    texts[name:gsub("/", ".")] = t.read(("%s/%s.lua"):format(folder, name))
  end
  return texts
end

-- Any string that starts as a module's name does counts, so lazy and computed requires are seen too.
local function offences(name, text)
  local found, layer = {}, name:match "^%w+"
  if not rank[layer] then return { name .. " is in no layer" } end
  for required, other in text:gmatch "[\"']cudalua%.((%w+)[%w_.]*)[\"']" do
    local is_module = required:find(".", 1, true) or other == "init"
    if is_module and (rank[other] or math.huge) > rank[layer] then
      table.insert(found, ("%s requires %s, from a later layer"):format(name, required))
    elseif other == "compiler" and layer ~= "compiler" and required ~= "compiler.init" then
      table.insert(found, ("%s reaches into %s"):format(name, required))
    end
  end
  return found
end

tests["no module requires a later layer, or the compiler's insides"] = function()
  local count = 0
  for name, text in pairs(modules()) do
    t.equal(offences(name, text), {})
    count = count + 1
  end
  assert(count > 50, count)
end

tests["each kind of offence is noticed"] = function()
  t.equal(offences("ops.x", 'require "cudalua.compiler.init"; require "cudalua.core"'), {})
  t.equal(offences("loose", ""), { "loose is in no layer" })
  t.contains(offences("base.x", 'local function f() return require("cudalua.ops." .. name) end')[1], "later layer")
  t.contains(offences("mpi.x", 'require "cudalua.init"')[1], "later layer")
  t.contains(offences("ops.x", 'require "cudalua.compiler.ir"')[1], "reaches into")
end

tests["the architecture page lists the same layers"] = function()
  local listed = {}
  for layer in t.read(t.root .. "/docs/architecture.md"):match("## Layers(.-)\n## "):gmatch "\n| `(%w+)" do
    table.insert(listed, layer)
  end
  t.equal(listed, LAYERS)
end

return tests
