-- The checks of loops, which are tested beforehand or put off, must fail exactly where Lua's would.
-- TEST_SEEDS="first last" runs a longer campaign.

local t, cuda = require "support", require "cudalua"
local tests = {}

local BATCH, CASES, UNTOUCHED, PADDING = 12, 128, -77, 64
local VALUES = { 3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3, 2, 3, 8, 4, 6, 2, 6, 4 }
local LINKS = { 2, 7, 1, 8, 2, 8, 1, 8, 24, 8, 4, 5, 9, 25, 4, 5, 0, 3, 5, 3, -(1 << 31), 6, (1 << 31) - 1, 2 }

-- In a template, X is an index, and S is one that the loop does not change. A word is expanded in parentheses.
local TEMPLATES = {
  X = {
    "k",
    "k",
    "k + S",
    "X + 1",
    "X - 1",
    "S - X",
    "X + X",
    "X * 2",
    "X * S",
    "X // 3",
    "X // 2",
    "X >> 1",
    "X % 5 + 1",
    "X % (math.abs( S ) + 1) + 1",
    "(X & 15) + 1",
    "math.min( X , S )",
    "math.max( X , S )",
    "math.min(math.max( X , 1), #a)",
    "links[ X ]",
    "links[k]",
    "last",
  },
  S = { "p", "q", "1", "3", "#a", "n", "wide" },
  HEAD = {
    "1, n",
    "p, n",
    "p, q",
    "0, n, 3",
    "p, n, 4",
    "n, 1, -1",
    "n, p, -2",
    "1, #a",
    "1, n, math.abs(q) + 1",
    "1, 4",
    "wide, wide + n",
    "wide - 2, wide + p",
  },
  BODY = {
    "sum = sum * 3 + a[ X ]",
    "sum = sum + a[ X ] * a[ X ]",
    "last = links[ X ] sum = sum + last",
    "sum = sum + grid[ X ][ X % 6 + 1]",
    "sum = sum + small[ X ]",
    "if k > 1 then sum = sum + a[k - 1] end",
    "if k < n then sum = sum + a[k + 1] end",
    "local j = X if j >= 1 and j <= n then sum = sum + a[j] end",
    "local j = X if j < q then sum = sum - a[j + 1] else sum = sum + 1 end",
    "if a[ X ] == 9 then break end",
    "small[ X % 8 + 1] = a[ X ]",
    "assert( X ~= 11)",
    "local i, j = 1, X while i <= j do local m = (i + j) // 2 if a[m] < q then "
      .. "i = m + 1 else j = m - 1 end end sum = sum + i",
    "local i, j = 1, #a + p % 3 while i < j do local m = i + (j - i) // 2 if a[m] < k then "
      .. "i = m + 1 else j = m end end sum = sum + j",
    "local j, fuel = #a, 30 while j > 1 and fuel > 0 do fuel, sum = fuel - 1, sum + a[j] "
      .. "j = j % 4 == 0 and j - 3 or j + p - 3 end",
    "local j = X while j >= 1 and j <= n and a[j] > 3 do j = j - 1 end sum = sum + j",
  },
}

local function expand(template, depth)
  return (
    template:gsub("%f[%w]%u+%f[%W]", function(word)
      local text = word == "X" and depth <= 0 and "k" or expand(t.pick(TEMPLATES[word]), depth - 1)
      return #word == 1 and "(" .. text .. ")" or text
    end)
  )
end

local function write_function()
  return expand([[function(a, links, grid, small, p, q, n, wide)
  local sum, last = 0, 1
  for k = HEAD do do BODY end do ]] .. t.pick { "", "BODY" } .. [[ end end
  return sum + last
end]], 3)
end

local function guarded(list)
  return setmetatable({ table.unpack(list) }, { __index = function() error "out of range" end })
end

-- A read just outside it finds a value, and no error but the check's.
local function padded(list, dtype)
  local whole = cuda.ones(#list + 2 * PADDING, dtype)
  local view = whole:slice(PADDING + 1, PADDING + #list)
  view:assign(cuda.to_device(list, dtype))
  return view
end

local function run_batch(seed)
  math.randomseed(seed)
  local texts = t.list(BATCH, write_function)
  local calls = t.list(BATCH, function(f) return ("if f == %d then return fns[%d](...) end"):format(f, f) end)
  local source = "local fns = {%s}\nreturn function(f, ...) %s error 'none' end"
  local run = assert(load(source:format(table.concat(texts, ",\n"), table.concat(calls, "\n")), "=random"))()
  local cases = t.list(
    CASES,
    function()
      return {
        math.random(-1, 6),
        math.random(-2, 26),
        math.random(0, 26),
        t.pick { 1, 2, 5, 1 << 40, math.mininteger },
      }
    end
  )
  local out, a = cuda.full({ BATCH, CASES }, UNTOUCHED), padded(VALUES, "int32")
  local kernel = cuda.jit(function(links, grid, narrow, wide)
    local case, f = cuda.grid(2)
    local small = cuda.local_array(8, "int64")
    small:fill(2)
    out[f][case] = run(f, a, links, grid, small, narrow[case][1], narrow[case][2], narrow[case][3], wide[case][4])
  end)
  local wide = cuda.to_device(cases)
  kernel[{ { 1, BATCH }, CASES }](
    padded(LINKS, "int32"),
    a:reshape { 4, 6 },
    wide:astype(t.pick { "int8", "int32" }),
    wide
  )
  pcall(cuda.synchronize)

  local rows, finished = t.list(4, function(y) return guarded { table.unpack(VALUES, 6 * y - 5, 6 * y) } end), 0
  for f, got in ipairs(out:to_table()) do
    for case, given in ipairs(cases) do
      local small = guarded { 2, 2, 2, 2, 2, 2, 2, 2 }
      local ok, want = pcall(run, f, guarded(VALUES), guarded(LINKS), guarded(rows), small, table.unpack(given))
      local label = ("seed %d, p, q, n, wide = %s\n%s"):format(seed, table.concat(given, ", "), texts[f])
      t.equal(got[case], ok and want or UNTOUCHED, label)
      finished = finished + (ok and 1 or 0)
    end
  end
  return finished
end

tests["random loops fault where the interpreter does"] = function()
  local first, last = (os.getenv "TEST_SEEDS" or "1 3"):match "(%d+) (%d+)"
  local finished, runs = 0, (last - first + 1) * BATCH * CASES
  for seed = tonumber(first), tonumber(last) do
    finished = finished + run_batch(seed)
  end
  assert(finished > runs // 5 and finished < runs * 0.9, "the runs must both finish and fault")
end

local function gather(out, values, columns, count)
  local sum = 0
  for k = 1, count do
    sum = sum + values[columns[k]]
  end
  out[1] = sum
end

tests["a check that is put off gives the first fault"] = function()
  local kernel, out, values = cuda.jit(gather, t.AS_GENERATED), cuda.zeros(1, "int64"), cuda.to_device { 10, 20, 30 }
  local columns = cuda.to_device({ 1, 3, 1 << 30, 0, 2 }, "int32")
  t.contains(kernel:inspect(out, values, columns, 5).source, "passed = passed &&")
  for _, view in ipairs { values, values:slice(3, 1, -1) } do
    kernel[{ 1, 1 }](out, view, columns, 2)
    t.equal(out[1], 40)
    kernel[{ 1, 1 }](out, view, columns, 5)
    t.refuses(cuda.synchronize, "index 1073741824 is out of range for axis 1 of 'values'")
  end
  kernel[{ 1, 1 }](out, values:slice(2, 1), columns, 5)
  t.refuses(cuda.synchronize, "index 1 is out of range for axis 1 of 'values' (int64[0])")
end

tests["a fault in a very long loop comes at once"] = function()
  local kernel = cuda.jit(function(a, count)
    local at = 1
    for _ = 1, count do
      at = a[at]
    end
    a[1] = at
  end)
  kernel[{ 1, 1 }](cuda.to_device { 2, 3, 9 }, 1 << 60)
  t.refuses(cuda.synchronize, "index 9 is out of range")
end

tests["a loop whose ends are far out of range faults at its first turn"] = function()
  local kernel = cuda.jit(function(a, ends)
    local sum = 0
    for k = ends[1], ends[2] do
      sum = sum + a[k]
    end
    a[1] = sum
  end)
  for _, ends in ipairs {
    { 1 << 32, (1 << 32) + 3 },
    { math.mininteger, math.maxinteger },
    { -(1 << 32) + 1, -(1 << 32) + 2 },
  } do
    kernel[{ 1, 1 }](cuda.zeros(4), cuda.to_device(ends))
    t.refuses(cuda.synchronize, ("index %d is out of range"):format(ends[1]))
  end
end

tests["an index that is clamped, masked or divided is tested before its loop"] = function()
  local function sums(out, a, n)
    for k = 1, n do
      out[k] = a[math.max(k - 2, 1)] + a[k // 2 + 1] + a[(k & 3) + 1] + (k < n and a[k + 1] or 0)
    end
  end
  t.equal(cuda.jit(sums):inspect(cuda.zeros(8), cuda.zeros(8), 8).notes, {})
end

tests["an index that only falls needs no check"] = function()
  local function search(out, keys)
    local low, high, j = 1, #keys, #keys
    while low <= high do
      local middle = (low + high) // 2
      if keys[middle] < 7 then
        low = middle + 1
      else
        high = middle - 1
      end
    end
    while j > 1 and keys[j - 1] > 7 do
      keys[j], j = keys[j - 1], j - 1
    end
    out[1] = low
  end
  t.equal(cuda.jit(search, t.AS_GENERATED):inspect(cuda.zeros(1), cuda.zeros(8)).source:find "'keys'", nil)
end

return tests
