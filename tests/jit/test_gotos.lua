-- Random webs of `goto`, whose loops overlap and have many ways in. TEST_SEEDS="first last" runs a longer campaign.

local t, oracle = require "support", require "oracle"
local tests = {}

local BATCH, LABELS = 12, 6
local STATEMENTS = {
  "",
  "",
  "n = n * 3 + 1",
  "n = n ~ fuel",
  "half = half + 0.5",
  "point.x = point.x + n % 5",
  "point = { x = n & 7 }",
  "found = n % 2 == 0 and n or nil",
  "for k = 1, i % 3 do n = n + k end",
  "list[#list + 1] = n & 15",
}

local function write_function()
  local parts = {}
  for label = 1, LABELS do
    local target = math.random(LABELS)
    local jump = target > label and math.random(3) == 1 and "goto l%d"
      or "if fuel > 0 and (fuel + i) %% 3 > 0 then goto l%d end"
    local spends = target <= label and "fuel = fuel - 1" or ""
    parts[label] = ("::l%d:: %s %s do %s end"):format(label, t.pick(STATEMENTS), spends, jump:format(target))
  end
  return ([[return function(i)
    local n, fuel, half, point, list, found = i, 25, 0, { x = 1 }, {}, nil
    if i %% 2 == 0 then goto l%d end
    %s
    return n + fuel + math.floor(2 * half) + point.x + #list + (found or 3)
  end]]):format(math.random(LABELS), table.concat(parts, "\n"))
end

tests["overlapping loops keep all their turns"] = function()
  oracle.agree {
    function(i)
      local fuel, total = 40, 0
      goto outer_test
      ::inner::
      total = total + 8
      ::inner_test::
      fuel = fuel - 1
      if fuel > 0 and 5 * i > fuel then goto inner end
      total = total + 1
      ::outer_test::
      fuel = fuel - 1
      if fuel > 0 and i > 3 then goto inner_test end
      return total
    end,
  }
end

tests["random jumps give the interpreter's answers"] = function()
  local first, last = (os.getenv "TEST_SEEDS" or "1 2"):match "(%d+) (%d+)"
  for seed = tonumber(first), tonumber(last) do
    math.randomseed(seed)
    local texts = t.list(BATCH, write_function)
    local ok, problem =
      pcall(oracle.agree, t.list(BATCH, function(k) return assert(load(("\n"):rep(100 * k - 1) .. texts[k]))() end))
    assert(ok, ("seed %d: %s"):format(seed, type(problem) == "table" and problem.msg or problem))
  end
end

return tests
