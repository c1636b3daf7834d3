-- Kernels large enough for the compiler to take its shortcuts.

local t, cuda = require "support", require "cudalua"
local tests = {}

local function compile(body)
  return assert(load(("return function(a, out, n)\n%s\nend"):format(body), "=test_generated.lua"))()
end

-- Runs a function on lists in the interpreter, and on arrays in a kernel.
local function agrees(fn, list, n)
  local expected, out = { 0, 0 }, cuda.zeros(2)
  fn(list, expected, n)
  t.launch(fn, cuda.to_device(list, "float64"), out, n)
  t.same(out, expected)
end

tests["among a thousand checks, the first to fail gives its line and its values"] = function()
  local lines = t.list(1000, function(k) return ("s = s + a[n ~ %d]"):format(k) end)
  local fn = compile(("local s = 0\n%s\nout[1] = s"):format(table.concat(lines, "\n")))
  agrees(fn, t.list(2048, function(i) return i / 4 end), 1024)
  local a, out = cuda.zeros(1500), cuda.zeros(2)
  t.launch(fn, a, out, 1024)
  t.refuses(cuda.synchronize, "generated.lua:479: index 1501 is out of range", "(float64[1500])")
  t.launch(fn, a, out, -1024)
  t.refuses(cuda.synchronize, "generated.lua:3: index -1023 is out of range", "(float64[1500])")
end

tests["sums that start at 0 become floats at every level of a deep nest"] = function()
  local text = "s12 = s12 + a[k12]"
  for level = 12, 1, -1 do
    local loop = ("local s@ = 0 for k@ = 1, n do\n" .. text .. "\nend"):gsub("@", level)
    text = loop .. (level > 1 and (" s%d = s%d + s%d"):format(level - 1, level - 1, level) or " out[1] = s1")
  end
  agrees(compile(text), { 0.25, 1.5 }, 2)
end

tests["a deep loop that never goes round again still settles the loop inside it"] = function()
  agrees(function(a, out, n)
    local last = { value = 0 }
    for _ = 1, n do
      for i = 1, n do
        for j = 1, n do -- luacheck: ignore 512
          local best
          for k = 1, n do
            if not best or a[k] * j > best then best = a[k] * j end
            last.value = last.value + a[i]
          end
          out[1] = out[1] + best
          break
        end
      end
    end
    out[2] = last.value
  end, { 0.25, 1.5, 0.5 }, 3)
end

return tests
