-- Random programs must give the interpreter's answers, and must fault exactly where it raises an error.
-- TEST_SEEDS="first last" runs a longer campaign.

local t, cuda, programs = require "support", require "cudalua", require "programs"
local tests = {}

local BATCH, CASES, UNTOUCHED = 8, 96, 123456789
local INTEGERS = {
  0,
  1,
  -1,
  2,
  3,
  4,
  5,
  -7,
  9,
  10,
  63,
  64,
  -64,
  1 << 31,
  -(1 << 31),
  (1 << 53) + 1,
  math.maxinteger,
  math.mininteger,
  math.mininteger,
  math.mininteger,
  math.mininteger + 1,
  1 << 62,
  (1 << 32) - 1,
}
local FLOATS =
  { 0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 7.0, 1e-310, 2.0 ^ 53, 2.0 ^ 63, -2.0 ^ 63, 1e300, math.huge, -math.huge, t.NAN }
local WORDS = { 0, 1, -1, 2, 6, 9, 10, 46341, (1 << 31) - 1, -(1 << 31) }
local DATA, LIST = { 3, -1, 4, 1, -5, 9, 2, 6, 5 }, { 7, -2, 1 << 40, 0, 3 }

local function column(values)
  return t.list(CASES, function() return t.pick(values) end)
end

-- The interpreter's table raises where an array faults.
local checked_data = setmetatable({ table.unpack(DATA) }, { __index = function() error("out of range", 2) end })
local function plain_ipairs(list) return ipairs(list == checked_data and DATA or list) end

-- What a fault may say, by what the interpreter's error says.
local CAUSES = {
  ["out of range"] = "is out of range",
  ["'n//0'"] = "'n//0'",
  ["divide by zero"] = "'n//0'",
  ["'n%0'"] = "'n%0'",
  ["'fmod' (zero)"] = "'fmod' (zero)",
  ["assertion failed"] = "assertion failed",
  ["has no integer representation"] = "has no integer representation",
  ["'for' step is zero"] = "'for' step is zero",
}

-- The device reports one fault, which must be that thread's error in the interpreter, at the same line.
local function check_fault(fault, errors, has_lines, label)
  if not fault then return t.equal(next(errors), nil, label .. ": a fault was expected") end
  local p, n = fault:match "block %(1, (%d+), 1%), thread %((%d+),"
  local wanted = errors[("%s %s"):format(p, n)]
  assert(wanted, ("%s: the interpreter has no error for this fault: %s"):format(label, fault))
  local agrees = false
  for sign, cause in pairs(CAUSES) do
    agrees = agrees or wanted:find(sign, 1, true) and fault:find(cause, 1, true)
  end
  -- Lua 5.4.4 gives an earlier line for a division by zero.
  local line = has_lines and not fault:find "attempt to perform" and wanted:match "^random:%d+:" or ""
  assert(
    agrees and fault:find(line, 1, true) == 1,
    ("%s: the fault is\n%s\nand the error is\n%s"):format(label, fault, wanted)
  )
end

local function run_batch(seed)
  math.randomseed(seed)
  local texts = t.list(BATCH, function(p) return programs.write(p % 2 == 0) end)
  local calls = t.list(
    BATCH,
    function(p) return ("if p == %d then return programs[%d](data, n, a, b, c, d, e, f) end"):format(p, p) end
  )
  local source = ("%s local programs = {%s}\nreturn function(p, data, n, a, b, c, d, e, f) %s error 'none' end"):format(
    programs.HELPERS,
    table.concat(texts, ",\n"),
    table.concat(calls, "\n")
  )
  local chunk = assert(load(source, "=random"))
  local on_device = (seed % 2 == 0 and load(string.dump(chunk, true)) or chunk)(cuda, LIST)
  local on_host =
    assert(load(source, "=random", "t", setmetatable({ ipairs = plain_ipairs }, { __index = _G })))(cuda, LIST)

  local inputs = {
    column { 0, 1, -1, 2, 5, 8, 127, -128 },
    column(WORDS),
    column(INTEGERS),
    column(INTEGERS),
    column(FLOATS),
    column(FLOATS),
  }
  local given = t.list(6, function(i) return cuda.to_device(inputs[i], ({ "int8", "int32" })[i]) end)
  local integers, floats = cuda.full({ BATCH, CASES, 3 }, UNTOUCHED), cuda.zeros { BATCH, CASES }
  cuda
    .jit(function(data, a, b, c, d, e, f)
      local n, p = cuda.grid(2)
      local first, second, real, flag = on_device(p, data, n, a[n], b[n], c[n], d[n], e[n], f[n])
      integers[p][n][1], integers[p][n][2], integers[p][n][3], floats[p][n] = first, second, flag and 1 or 0, real
    end, { fma = false })
    [{ { 1, BATCH }, CASES }](cuda.to_device { 0, 0, table.unpack(DATA) }:slice(3), table.unpack(given))
  local fault, errors = select(2, pcall(cuda.synchronize)), {}

  local got_integers, got_floats, finished = integers:to_table(), floats:to_table(), 0
  for p = 1, BATCH do
    for n = 1, CASES do
      local case = t.list(6, function(i) return inputs[i][n] end)
      local ok, first, second, real, flag = pcall(on_host, p, checked_data, n, table.unpack(case))
      local want = ok and { { first, second, flag and 1 or 0 }, real, 1 / real }
        or { { UNTOUCHED, UNTOUCHED, UNTOUCHED }, 0, math.huge }
      local got = { got_integers[p][n], got_floats[p][n], 1 / got_floats[p][n] }
      if not pcall(t.same, got, want) then
        t.same(
          got,
          want,
          nil,
          ("seed %d, thread %d, inputs %s, %s:\n%s\n"):format(seed, n, table.concat(case, " "), ok or first, texts[p])
        )
      end
      finished, errors[p .. " " .. n] = finished + (ok and 1 or 0), not ok and first or nil
    end
  end
  check_fault(fault, errors, seed % 2 == 1, "seed " .. seed)
  return finished
end

tests["random programs give the interpreter's answers"] = function()
  local first, last = (os.getenv "TEST_SEEDS" or "1 6"):match "(%d+) (%d+)"
  local finished, seeds, differing = 0, last - first + 1, {}
  for seed = tonumber(first), tonumber(last) do
    local ok, result = pcall(run_batch, seed)
    finished, differing[#differing + 1] = finished + (ok and result or 0), not ok and seed or nil
    if not ok then print(type(result) == "table" and result.msg or result) end
  end
  t.equal(differing, {}, "these seeds differ from the interpreter")
  print(("\n%d programs, %d runs, %d with no fault"):format(seeds * BATCH, seeds * BATCH * CASES, finished))
  assert(finished > seeds * BATCH * CASES // 4, "too many runs ended in a fault to mean much")
end

return tests
