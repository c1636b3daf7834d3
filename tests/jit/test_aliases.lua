-- Random programs that make, alias, link, swap and change tables. Each gives the interpreter's answer, or is refused
-- for reading a table through an outdated name.

local t, cuda = require "support", require "cudalua"
local tests = {}

-- T is a table's variable, N a number, C a condition, and S some statements.
local SIMPLE = {
  "T.v = N",
  "T.v = T.v + N",
  "bump( T , N )",
  "sum = sum * 3 + N",
  "T = make( N )",
  "T = {v = N , w = N }",
  "T = T",
  "T = plus( T , T )",
  "box.held = T",
  "T = box.held",
  "box.held.v = N",
  "T.v, T.w = T.w, T.v",
  "a, b = b, a",
  "sum = sum + count()",
  "if maybe then sum = sum + maybe.v end",
  "maybe = T",
  "maybe = nil",
}
local NESTING = {
  "if C then S end",
  "if C then S else S end",
  "for _ = 1, N & 3 do S end",
  "for _ = 1, N & 3 do S if C then break end S end",
  "do local a = make( N ) S sum = sum + a.v end",
  "do local n = 0 repeat n = n + 1 S until n > 2 or C end",
  "do local n = 0 if C then goto @b end ::@a:: S ::@b:: S n = n + 1 if n < 3 and C then goto @a end end",
  "each( N & 3, function() box.held.w = box.held.w + 1 end)",
}
local WORDS = {
  T = { "a", "b", "c" },
  N = { "i", "(i >> 1)", "3", "sum", "T.v", "T.w", "box.held.v" },
  C = { "i & 1 == 0", "i & 4 == 0", "T.v & 1 == 0", "sum & 2 == 0" },
}

local labels = 0

local function expand(template, nesting)
  labels = labels + 1
  return (
    template:gsub("@", "label" .. labels):gsub("%f[%w]%u%f[%W]", function(word)
      if word ~= "S" then return expand(t.pick(WORDS[word]), nesting) end
      local statements = t.list(
        math.random(3),
        function() return expand(t.pick(nesting > 0 and math.random(2) == 1 and NESTING or SIMPLE), nesting - 1) end
      )
      return table.concat(statements, "; ") .. ";"
    end)
  )
end

local PROGRAM = [[
local function make(v) return {v = v, w = 1} end
local function plus(x, y) return make(x.v + y.w) end
local function bump(x, by) if by & 1 == 0 then x.v = x.v + by else x.w = by end end
local function each(n, fn) for _ = 1, n do fn() end end
return function(i)
  local a, b, c, sum, maybe = make(i), make(2), {v = 5, w = i}, 0, nil
  local box, counter = {held = make(7)}, {n = 0}
  local function count() counter.n = counter.n + 1 return counter.n end
  %s
  return sum + 5 * %s + 11 * %s + 17 * counter.n
end]]

tests["tables behave as the interpreter's do"] = function()
  local first, last = (os.getenv "TEST_SEEDS" or "80 81"):match "(%d+) (%d+)"
  for seed = tonumber(first), tonumber(last) do
    math.randomseed(seed)
    local sources = t.list(25, function() return PROGRAM:format(expand("S S", 3), expand("N", 0), expand("T.v", 0)) end)
    local programs = t.list(#sources, function(k) return assert(load(sources[k], "=aliases"))() end)
    local calls = t.list(#programs, function(k) return ("out[%d][i] = programs[%d](i)"):format(k, k) end)
    local text = "local programs, out = ... return function(i) " .. table.concat(calls, " ") .. " end"
    local out = cuda.zeros({ #programs, 16 }, "int64")
    cuda.parallel_for(16, load(text)(programs, out))
    for k, got in ipairs(out:to_table()) do
      t.equal({ sources[k], got }, { sources[k], t.list(16, programs[k]) })
    end
    t.count("inputs tried", #programs)
  end
end

return tests
