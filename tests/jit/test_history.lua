-- A launch gives what a kernel that has never run would give, whatever its captures were before.

local t, cuda = require "support", require "cudalua"
local compiles = t.private("cudalua.kernels.specialisations").compiles
local tests = {}

local count = 0

-- A new chunk name makes new code, which has no history.
local function make(body, settings)
  count = count + 1
  local source = "local cuda, s = ... return function(out, narrow, grid) %s end"
  return cuda.jit(assert(load(source:format(body), "=history" .. count))(cuda, settings))[{ 1, 1 }]
end

local function forgets(body, modes, most_compiles)
  local settings, narrow, got, results = {}, cuda.ones(4, "float32"), cuda.zeros(1), {}
  local function run(launch, mode)
    settings.mode = mode
    launch(got, narrow, cuda.zeros { 2, math.type(mode) == "integer" and math.max(mode, 1) or 1 })
    return got[1]
  end
  for _, mode in ipairs(modes) do
    results[mode] = results[mode] or run(make(body, settings), mode)
  end
  local launch, before = make(body, settings), compiles()
  for turn, mode in ipairs(modes) do
    t.same(run(launch, mode), results[mode], nil, ("%s\nturn %d"):format(body, turn))
  end
  assert(compiles() - before <= (most_compiles or #modes), body)
  return results
end

tests["a branch that a capture rules out changes no type"] = function()
  local branch = "local x = 1e8 if %s then x = narrow[1] end out[1] = x + 1"
  t.equal(
    forgets(branch:format "s.mode == 0", { 1, 2, 1, 0, 3, 4, 0 }, 3),
    { [0] = 2, 100000001, 100000001, 100000001, 100000001 }
  )
  forgets(branch:format "math.floor(s.mode * 2) % 4 == 3", { 1.0, 2.25, 1.5, 2.5 }, 3)
  forgets(branch:format "s.mode and out[1] == out[1]", { false, true, false })
  forgets(branch:format "({ true, false, false })[s.mode]", { 2, 3, 1, 7 })
  forgets(branch:format "grid.shape[2] == 1", { 2, 3, 1, 20, 3 })
end

tests["nor does a loop that it skips, a flag that it sets, or a result that it chooses"] = function()
  forgets("local x = 1e8 for i = 1, s.mode do x = narrow[i] end out[1] = x + 1", { 1, 2, 0, 3, 4 }, 3)
  forgets(
    "local on, x = false, 1e8 if s.mode == 0 then on = true end x = on and narrow[1] or x out[1] = x + 1",
    { 1, 2 }
  )
  forgets(
    "local function f() if s.mode > 2 then return 0.5 end return 1 << 60 end out[1] = f() + 1 - (1 << 60)",
    { 1, 2, 3 }
  )
  forgets("out[1] = ({ 1 << 60, 0.5 })[s.mode] + 1 - (1 << 60)", { 2, 1, 2, 1 })
end

tests["a kernel that mixes no types decides nothing"] = function()
  forgets("local x = 1 if s.mode % 2 == 0 then x = 2 end out[1] = x", { 1, 2, 3, 4, 5 }, 2)
end

tests["a result's dtype does not change either"] = function()
  local mode, values = 1, cuda.to_device { 1 }
  local choose = cuda.vectorize(function(x) return mode == 0 and 0.5 or x end)
  for _, next_mode in ipairs { 1, 2, 0, 1 } do
    mode = next_mode
    t.equal(choose(values).dtype.name, mode == 0 and "float64" or "int64")
  end
end

return tests
