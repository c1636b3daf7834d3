-- The time to turn a Lua kernel into CUDA C++, beside the time that NVRTC then takes, and at ten times the length.
-- Then how our passes and the CPU's compiler each grow with ten times the code, for shapes that are hard on them.

local cuda, measure = require "cudalua", require "measure"
local private = debug.getregistry()["cudalua.require"]
local compiler, Program = private "cudalua.compiler.init", private "cudalua.toolchain.program"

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

-- Each shape gives the body of a function of `(a, b, n)` that leaves its result in `s`, after any helpers.

local function nested_sums(depth)
  local text = ("s%d = s%d + a[k%d]"):format(depth, depth, depth)
  for level = depth, 1, -1 do
    local sum = "local s@ = 0 for k@ = 1, n do\n" .. text .. "\nend"
    text = sum:gsub("@", level) .. (level > 1 and (" s%d = s%d + s%d"):format(level - 1, level - 1, level) or "")
  end
  return text .. "\nlocal s = s1"
end

-- The indices are unrelated, so that no check makes another needless.
local function reads(count)
  local lines = { "local s = 0" }
  for k = 1, count do
    lines[k + 1] = ("s = s + a[n ~ %d]"):format(k)
  end
  return table.concat(lines, "\n")
end

-- Helper k calls helpers 2k and 2k + 1, so each is called once.
local function tree_of_helpers(count)
  local lines = { "local h = {}" }
  for k = 1, count do
    local left = 2 * k <= count and ("h[%d](x + 1)"):format(2 * k) or "x"
    local right = 2 * k < count and ("h[%d](x * 0.5)"):format(2 * k + 1) or "1"
    lines[k + 1] = ("h[%d] = function(x) if x > %d then x = x - 3 end return %s + %s end"):format(k, k, left, right)
  end
  return "local s = h[1](a[n])", table.concat(lines, "\n")
end

-- Each helper calls the one below it twice, so inlining them all would double the code at each level.
local function shared_helpers(depth)
  local lines = { "local function h0(x) return x * x + 1 end" }
  for k = 1, depth do
    lines[k + 1] = ("local function h%d(x) return h%d(x + %d) - h%d(x * 0.5) end"):format(k, k - 1, k, k - 1)
  end
  return ("local s = h%d(a[n])"):format(depth), table.concat(lines, "\n")
end

-- The times of our passes and of the CPU's compiler.
local function compile_times(shape, size, options)
  local body, helpers = shape(size)
  local text = ("%s\nreturn function(a, b, n)\n%s\nb[1] = s end"):format(helpers or "", body)
  local cpu, translation = cuda.device "cpu", nil
  local floats <close> = cuda.zeros(1, "float32")
  local function run_passes()
    fresh = fresh + 1
    local fn = assert(load(text, ("=%s %d"):format(cuda.clock(), fresh)))()
    local request = { fn = fn, name = "shape", options = options, device_kind = cpu.kind, is_small_launch = true }
    translation = compiler.kernel(request, table.pack(floats, floats, 1))
  end
  -- The passes are quick enough to repeat, and the compiler is not.
  local passes = measure.medians(3, run_passes)
  local start = cuda.clock()
  Program.generated(translation.source, options):build({ kind = cpu.kind }, {})
  return passes, cuda.clock() - start
end

-- Prints the times at ten times a size beside those at that size, and returns the former.
local function scale(work, shape, size, options)
  local small_passes, small_compiler = compile_times(shape, size, options or {})
  local ok, passes, cpu_compiler = pcall(compile_times, shape, 10 * size, options or {})
  local large, small = work:format(10 * size), work:format(size)
  if not ok then return print(("%-38s refused: %s"):format(large, passes:match ": ([^\n]*)")) end
  measure.row(large .. ", our passes", passes, small, small_passes)
  measure.row(large .. ", C++", cpu_compiler, small, small_compiler)
  return passes, cpu_compiler
end

scale("%d nested sums", nested_sums, 3)
local checked = { scale("%d checked reads", reads, 200) }
local unchecked = { scale("%d unchecked reads", reads, 200, { checks = false }) }
measure.row("2000 checked reads, our passes", checked[1], "unchecked", unchecked[1])
measure.row("2000 checked reads, C++", checked[2], "unchecked", unchecked[2])
scale("a tree of %d helpers", tree_of_helpers, 100)
scale("%d levels of shared helpers", shared_helpers, 2)
