-- The time to turn a Lua kernel into CUDA C++, beside the time that NVRTC then takes, and at ten times the length.

local cuda, measure = require "cudalua", require "measure"
local private = debug.getregistry()["cudalua.require"]
local Program = private "cudalua.toolchain.program"

local TEN_LINES = [[
  do
    local s = 0
    for k = 1, #a do
      local d = a[k] - a[i] * @
      if d > 0 and k ~= i then s = s + math.sqrt(d) else s = s - d / 3 end
    end
    local j = (i * @ + n) % #b + 1
    while j > 1 and b[j] < s do j = j // 2 end
    b[j] = math.max(s, b[j]) + (n > @ and 1 or 0.5)
  end
]]

-- Each text is new, so that nothing is found in a cache.
local fresh = 0
local function translate(lines)
  local parts = {}
  for i = 1, lines // 10 do
    parts[i] = TEN_LINES:gsub("@", i + 1)
  end
  fresh = fresh + 1
  local text = ("local cuda = ...; return function(a, b, n) local i = cuda.grid(1)\n%s end"):format(table.concat(parts))
  local fn = load(text, ("=%s %d"):format(cuda.clock(), fresh))(cuda)
  return function() return cuda.compile(fn, { signature = "void(float32[:], float32[:], int32)", output = "cuda" }) end
end

local source
local short, nvrtc, long = measure.medians(
  5,
  function() source = translate(100)() end,
  function() Program.generated(source, {}):build({ kind = "cuda", architecture = 90 }, {}) end,
  function() translate(1000)() end
)
measure.row("100 lines of Lua to CUDA C++", short, "NVRTC", nvrtc)
measure.row("1000 lines of Lua to CUDA C++", long, "100 lines", short)
