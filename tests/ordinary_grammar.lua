-- What the programs of ordinary_programs.lua are made of, feature by feature.
--
--   needs       the feature that this one builds on
--   captures    declarations before the program's function, and `locals` at its start: {name, text, fold}. A program
--               has those whose names it uses, and may end with the fold, which looks at what the variable holds
--   words       expressions, by kind. They change nothing. Some of each kind have no word inside them
--   statements  one with a `$block` holds further statements
--
-- In a template, `$int` is any expression of that kind, and `$list1` is the same one each time. `see(x)` folds an
-- integer into the result, and `@` makes a label unique. A template is used only if the features that own its words and
-- names are on, and also the one that it may name first, in brackets.
--
-- Whatever the order of the statements, these hold, so that Lua defines each result and only `errors` raises any:
--   - an `int` is from 0 to a few million, so nothing wraps;
--   - lists have no holes, and a chain of `rest` fields ends;
--   - no function can come to call itself through a variable;
--   - nothing depends on the order of `pairs`, or of equal items in a sort.
--
-- A boolean key is written `$test or false`, because Lua 5.4.4 miscompiles a bare comparison as an upvalue's key.

local grammar = {}

grammar.base = {
  words = {
    int = {
      "i",
      "k",
      "sum",
      "3",
      "(i >> 2)",
      "(($int + $int) % 97)",
      "($int * $int % 101)",
      "($test and $int or $int)",
    },
    test = { "i & 1 == 0", "i % 3 == 0", "i > 40", "sum & 2 == 0", "$int < $int", "($test or $test)", "not ($test)" },
  },
  statements = {
    "see($int)",
    "if $test then $block end",
    "if $test then $block else $block end",
    "for k = 1, 3 do $block end",
    "for k = 1, $int % 4 do $block end",
    "for k = 1, $int % 5 do $block if $test then break end $block end",
    "for k = $int % 4, 1, -1 do if $test then goto skip@ end do $block end ::skip@:: end",
    "do local turns = 0 repeat turns = turns + 1 $block until turns > 2 or $test end",
    "do local turns = $int % 8 while turns > 0 do $block turns = turns // 2 end end",
  },
}

grammar.aliases = {
  captures = {
    { "make", "local function make(v) return { v = v, w = 1 } end" },
    { "plus", "local function plus(x, y) return make((x.v + y.w) % 97) end" },
    { "bump", "local function bump(x, by) if by & 1 == 0 then x.v = (x.v + by) % 97 else x.w = by end return x end" },
  },
  locals = {
    { "a", "local a = make(i)", "see(a.v + 3 * a.w)" },
    { "b", "local b = { v = 5, w = i }", "see(b.v + 3 * b.w)" },
    { "box", "local box = { held = make(7) }", "see(box.held.v + 3 * box.held.w)" },
    { "maybe", "local maybe", "see(maybe and maybe.v or 1)" },
  },
  words = {
    holder = { "a", "b", "box.held" },
    object = { "a", "b", "box.held", "make($int)", "plus($object, $object)", "($test and a or b)", "(maybe or a)" },
    int = { "a.v", "b.w", "$object.v", "$object.w" },
    test = { "$object == $object", "rawequal($object, $object)", "maybe ~= nil" },
  },
  statements = {
    "$object.v = $int",
    "$holder1.w = ($holder1.w + $int) % 97",
    "$holder = $object",
    "$holder = bump($object, $int)",
    "bump($object, $int)",
    "a.v, b.w = b.w, a.v",
    "a, b = b, a",
    "maybe = $test and $object or nil",
    "if maybe then maybe.v = $int end",
    "do local a = $object $block see(a.v) end",
    "for k = 1, $int % 4 do local old = $holder1 $holder1 = make(k) $block old.w = k see(old.v) end",
  },
}

grammar.methods = {
  captures = {
    {
      "Base",
      [[
local Base = { bonus = 2, __len = function(x) return x.n % 5 end, __call = function(x, by) return x:score() + by end }
Base.__index, Base.__eq, Base.__lt = Base, function(x, y) return x.n == y.n end, function(x, y) return x.n < y.n end
function Base.__add(x, y) return setmetatable({ n = (x.n + y.n) % 97 }, getmetatable(x)) end
function Base:score() return self.n % 89 + self.bonus end
function Base:grow(by) self.n = (self:score() + by) % 97 return self end]],
    },
    {
      "Derived",
      [[
local Derived = setmetatable({ bonus = 7, __len = Base.__len, __call = Base.__call, __add = Base.__add }, Base)
Derived.__index, Derived.__lt = Derived, Base.__lt
function Derived:score() return 2 * Base.score(self) end]],
    },
    { "new", "local function new(class, n) local self = setmetatable({}, class) self.n = n return self end" },
    {
      "Lazy",
      [[
local Lazy = { __index = function(self, key) return rawget(self, "fallback") end }
function Lazy.__newindex(self, key, value) rawset(self, key, value % 13) end]],
    },
  },
  locals = {
    { "p", "local p = new(Base, i)", "see(p:score())" },
    { "q", "local q = new(Derived, 4)", "see(q:score())" },
    { "lazy", "local lazy = setmetatable({ fallback = i }, Lazy)", "see(lazy.slot)" },
  },
  words = {
    class = { "Base", "Derived", "($test and Base or Derived)", "getmetatable($instance)" },
    instance = { "p", "q", "new($class, $int)", "($instance + $instance)", "($test and p or q)" },
    int = { "p.n", "$instance:score()", "$instance.bonus", "(#$instance)", "$instance($int % 9)", "lazy.slot" },
    test = { "$instance == $instance", "$instance < $instance", "getmetatable($instance) == Base" },
  },
  statements = {
    "$instance:grow($int)",
    "$instance:grow($int):grow($int)",
    "p = $instance",
    "q = $instance:grow($int)",
    "p, q = q, p",
    "$instance.bonus = $test and $int % 9 or nil",
    "setmetatable($instance, $class)",
    "lazy.slot = $int",
    'rawset(lazy, "slot", nil)',
  },
}

grammar.closures = {
  captures = {
    { "counter", "local function counter(n) return function(by) n = (n + by) % 97 return n end end" },
    { "each", "local function each(n, visit) for j = 1, n do visit(j) end end" },
    { "account", "local function account(n) return function() return n end, function(to) n = to end end" },
  },
  locals = {
    { "level", "local level = i", "see(level)" },
    { "raise", "local function raise(by) level = (level * 3 + by) % 97 return level end" },
    { "tick", "local tick = counter(i)", "see(tick(1))" },
    { "hooks", "local hooks = { run = counter(2) }", "see(hooks.run(1))" },
  },
  words = { int = { "level" }, closure = { "raise", "tick", "hooks.run", "counter($int)" } },
  statements = {
    "see($closure($int))",
    "see(level + raise($int) + level)",
    "level = $int",
    "tick = counter($int)",
    "do local own = $int local function add(by) own = own + by end add($int) $block add(1) see(own) end",
    "do local get, set = account($int) if $test then set($int) end see(get()) end",
    "do local function step(k) $block end step($int) if $test then step(2) end end",
    "each($int % 4, function(k) $block end)",
    "for j = 1, $int % 4 do local own = j hooks.run = function(by) own = (own + by) % 97 return own end raise(j) end",
    "for j = 1, 3 do local own = j if $test then tick = function(by) own = own + by % 7 return own end end own = 9 end",
    "[lists] do local made = {}\n"
      .. "for j = 1, $int % 4 + 1 do made[j] = function() j = j + 1 level = (level + j) % 97 return j end end\n"
      .. "for j = 1, 4 do see(made[(i + j) % #made + 1]()) end end",
  },
}

grammar.choices = {
  captures = {
    { "double", "local function double(x) return 2 * x % 97 end" },
    { "STEPS", "local STEPS = { double, function(x) return x // 3 end, function(x) return x ~ 5 end }" },
    { "adder", "local function adder(n) return function(x) return (x + n) % 97 end end" },
    { "after", "local function after(inner, n) return function(x) return inner(x) * n % 89 end end" },
  },
  locals = {
    { "f", "local f = double", "see(f(i))" },
    { "plan", "local plan = { act = adder(i) }", "see(plan.act(5))" },
  },
  words = {
    fn = { "f", "double", "plan.act", "math.abs", "STEPS[$int % 3 + 1]", "adder($int)", "($test and $fn or $fn)" },
    int = { "f(i)", "$fn($int)" },
    test = { "$fn == $fn" },
  },
  statements = {
    "f = $fn",
    "plan.act = $fn",
    "f = after($fn, $int)",
    "f, plan.act = plan.act, f",
    "see($fn($int))",
    "for _, step in ipairs { $fn, $fn } do see(step($int)) end",
    "do local own = $int f = function(x) return (x + own) % 97 end end",
    "see(($test and $closure or $fn)($int))",
  },
}

grammar.lists = {
  captures = {
    { "digest", "local function digest(l) local h = #l for j = 1, #l do h = (h * 7 + l[j]) % 997 end return h end" },
    { "digits", "local function digits(n) local l = {} while n > 0 do l[#l + 1], n = n % 5, n // 5 end return l end" },
  },
  locals = {
    { "xs", "local xs = {}", "see(digest(xs))" },
    { "ys", "local ys = { i, 2, k }", "see(digest(ys))" },
    { "rows", "local rows = { { 4, i } }", "for _, row in ipairs(rows) do see(digest(row)) end" },
    { "things", "local things = { make(3) }", "for _, thing in ipairs(things) do see(thing.v + thing.w) end" },
  },
  words = {
    list = { "xs", "ys", "xs", "rows[i % #rows + 1]" },
    any_list = { "xs", "ys", "{}", "{ $int, $int }", "digits($int)", "$list" },
    int = { "(#xs)", "(#$list)", "($list[$int % 6] or 1)", "($list1[#$list1] or 0)", "digest($any_list)" },
    test = { "$list == $list", "#$list > 2", "$list[$int % 4 + 1] == nil" },
    object = { "[aliases] things[$int % #things + 1]" },
  },
  statements = {
    "$list1[#$list1 + 1] = $int",
    "for j = 1, $int % 7 do $list1[#$list1 + 1] = (j * $int) % 23 end",
    "$list1[#$list1] = nil",
    "$list1[$int % (#$list1 + 1) + 1] = $int",
    "xs = $any_list",
    "xs, ys = ys, xs",
    "rows[#rows + 1] = $any_list",
    "rows[$int % #rows + 1] = $any_list",
    "do local l = $list for j = 1, #l // 2 do l[j], l[#l + 1 - j] = l[#l + 1 - j], l[j] end end",
    "do local l = {} for j = 1, 4 do l[j] = j * $int % 11 end ys = l end",
    "for place, k in ipairs($list) do $block if place > 2 then break end end",
    "do local xs = $any_list $block see(digest(xs)) end",
    "things[#things + 1] = $object",
    "for _, thing in ipairs(things) do bump(thing, $int) end",
  },
}

grammar.library = {
  needs = "lists",
  words = {
    int = { '(#table.concat($list, ", "))', "(table.unpack($list, 2, 2) or 0)", "rawlen($list)" },
    text = { 'table.concat($list, "-")', "table.concat({ $text, $int, $text })" },
  },
  statements = {
    "table.insert($list, $int)",
    "table.insert($list1, $int % (#$list1 + 1) + 1, $int)",
    "see(table.remove($list) or 1)",
    "if #$list1 > 0 then see(table.remove($list1, $int % #$list1 + 1)) end",
    "table.sort($list)",
    "table.sort($list, function(x, y) return x > y end)",
    "do local m = $int % 5 + 2\n"
      .. "table.sort($list, function(x, y) return x % m < y % m or x % m == y % m and x < y end) end",
    "table.move($list1, 1, math.min(#$list1, 3), #$list2 + 1, $list2)",
    "if #$list1 > 1 then table.move($list1, 1, #$list1, 2) end",
    "table.move($list1, 2, #$list1, 1)",
    "ys = table.move($list1, 1, #$list1, 1, {})",
    "do local x, y, z = table.unpack($list, 1, 3) see((x or 1) + 2 * (y or 2) + 3 * (z or 3)) end",
    "do local packed = table.pack($int, nil, $int) see(packed.n + packed[3]) end",
    "do local ranked = {} for j, x in ipairs($list) do ranked[j] = { rank = x * 1000 + j, from = j } end\n"
      .. "table.sort(ranked, function(x, y) return x.rank < y.rank end) see(ranked[1] and ranked[1].from or 0) end",
    "do local texts = { $text, $text, $text } table.sort(texts) s = texts[2]:sub(1, 9) end",
  },
}

grammar.maps = {
  captures = {
    {
      "tally",
      "local function tally(m) local h = 0 for _, v in pairs(m) do h = h + v * v % 89 + 1 end return h end",
    },
  },
  locals = {
    { "counts", "local counts = {}", "for key, v in pairs(counts) do sum = sum + key * v % 89 end" },
    { "bag", "local bag = { [true] = 1, north = i }", "see(tally(bag))" },
    { "token", "local token = {}" },
  },
  words = {
    integer_key = { "k", "i % 5", "$int % 7", "$int % 5 - 2", "$int % 4 * 1000003", "$int % 4 + 0.0" },
    key = {
      "token",
      '"north"',
      "$integer_key",
      "$int % 6 / 2",
      "$test or false",
      '$test and "north" or "south"',
      "$text",
      "$object",
      "$number",
    },
    int = { "(counts[k] or 2)", "(counts[$integer_key] or 0)", "(bag[$key] or 0)", "(rawget(bag, $key) or 1)" },
    test = { "next(counts) == nil", "bag[$key] ~= nil" },
  },
  statements = {
    "counts[$integer_key] = $int",
    "counts[$integer_key1] = (counts[$integer_key1] or 0) + 1",
    "counts[$integer_key] = nil",
    "for j = 1, $int % 20 do counts[j * $int % 31] = j end",
    "for j = 1, $int % 20 do counts[j * 3 % 31] = nil end",
    "bag[$key] = $int",
    "bag[$key] = $int",
    "bag[$key] = nil",
    "rawset(bag, $key, $int)",
    "token = {}",
    "for key, v in pairs(bag) do bag[key] = v % 3 > 0 and v // 2 or nil end",
    "for key, v in pairs(counts) do if (key + v) % 2 == 0 then counts[key] = nil end end",
    "for key, v in pairs(counts) do bag[key] = v end",
    'for key in next, bag do sum = sum + (math.type(key) == "float" and 5 or type(key) == "table" and 3 or 1) end',
    "do local key, v = next(counts) while key do sum = sum + v % 7 key, v = next(counts, key) end end",
    "do local copy = {} for key, v in pairs(bag) do copy[key] = v + 1 end bag = copy end",
    "see(tally { x = $int, y = $int })",
    "do local counts = {} $block see(tally(counts)) end",
  },
}

-- What is kept is made among garbage, so that memory that is given back too early is soon written over.
grammar.links = {
  captures = {
    { "walk", "local function walk(n) local h = 0 while n do h, n = (h * 7 + n.v) % 997, n.rest end return h end" },
    { "run_of", "local function run_of(n, v) local l for j = 1, n do l = { v = v + j, rest = l } end return l end" },
    { "push", "local function push(to, v) to.rest = { v = v, rest = to.rest } end" },
  },
  locals = {
    { "chain", "local chain", "see(walk(chain))" },
    { "anchor", "local anchor = { v = i }", "see(walk(anchor))" },
    {
      "ring",
      "local ring = { v = i } ring.left, ring.right = ring, ring",
      "see(ring.left.v + 2 * ring.right.right.v)",
    },
  },
  words = {
    node = { "chain", "anchor.rest", "run_of($int % 4, $int % 50)", "{ v = $int, rest = $node }" },
    int = { "walk(chain)", "walk($node)", "walk(run_of($int % 5, 1))", "ring.right.v" },
    test = { "chain == nil", "chain == anchor.rest", "ring.left == ring.right" },
  },
  statements = {
    "chain = { v = $int, rest = chain }",
    "chain = $node",
    "chain = chain and chain.rest",
    "push(anchor, $int)",
    "if chain then push(chain, $int) end",
    "if chain then chain.v = $int end",
    "anchor.rest = $node",
    "do local last = anchor while last.rest do last = last.rest end last.rest = run_of($int % 3, 5) end",
    "do local done while chain do chain.rest, done, chain = done, chain, chain.rest end chain = done end",
    "do local n = { v = $int, left = ring, right = ring.right } ring.right.left = n ring.right = n end",
    "ring.left.right, ring.right.left, ring = ring.right, ring.left, ring.right",
    "for j = 1, $int % 4 do ring = ring.left end",
    "for j = 1, 6 do local junk = run_of($int % 3 + 1, j) if (i + j) % 4 == 0 then chain = junk end\n"
      .. "see(walk(junk)) end",
    "for j = 1, 6 do see(walk(run_of(i % 4, j))) if (i + j) % 3 == 0 then push(anchor, j) end end",
    "for k = 1, $int % 4 do local junk = run_of(i % 3 + 1, k) $block see(walk(junk)) end",
    "for k = 1, $int % 4 do $block see(walk(run_of(i % 5 + 2, 900))) end",
    "do local kept for j = 1, 5 do local n = run_of(j, i) if j == i % 4 then kept = n break end end\n"
      .. "see(walk(run_of(6, 0)) + walk(kept)) end",
    "for j = 1, 5 do see(walk(run_of(j, i))) $list1[#$list1 + 1] = j end",
    "for j = 1, 5 do see(walk(run_of(j, i))) counts[j * i % 37] = j end",
    "for j = 1, 4 do if (i + j) % 3 == 0 then s = j .. s:sub(1, 6) end see(walk(run_of(j, i))) end",
  },
}

grammar.varargs = {
  captures = {
    { "count", 'local function count(...) return select("#", ...) end' },
    {
      "weighted",
      "local function weighted(...)\n"
        .. '  local h = 0 for j = 1, select("#", ...) do h = h + j * (select(j, ...) or 1) end return h % 997\n'
        .. "end",
    },
    { "rotate", "local function rotate(first, ...) return select(-1, 0, ...), first, ... end" },
    {
      "some",
      "local function some(n, ...) if n % 3 == 0 then return elseif n % 3 == 1 then return n end return ... end",
    },
    { "final", "local function final(...) local all = { ... } return all[#all] or 0 end" },
  },
  words = {
    ints = { "i, k", "$int", "$int, $ints", "rotate($int, $int)", "some($int, $int, $int)", "select(2, $int, $ints)" },
    int = { "count()", "count($ints)", "count(nil, $ints)", "weighted($ints)", "final($ints)", "(($ints_call) or 2)" },
    ints_call = { "rotate(i)", "some($int, $ints)" },
  },
  statements = {
    "see(weighted($ints))",
    "see(weighted($int, nil, $ints))",
    "see(count($int, nil, nil) + count($ints))",
    "see((select($int % 3 + 1, $int, $int, $int)))",
    "do local x, y, z = $ints see((x or 1) + 2 * (y or 2) + 3 * (z or 3)) end",
    "for _, x in ipairs { $ints } do see(x) end",
    "xs = { $ints }",
    "see(select(2, $object, $object).v)",
  },
}

-- Argument lists whose length only the running program knows.
grammar.spreads = {
  needs = "lists",
  statements = {
    "xs = { table.unpack($list) }",
    "ys = { $int, table.unpack($list, 2) }",
    "do local x, y = table.unpack($list) see((x or 1) + 2 * (y or 2)) end",
    'see(select("#", table.unpack($list)))',
    "see(math.max(0, table.unpack($list)))",
    "see(weighted(table.unpack($list)))",
    "[varargs] see(weighted(select($int % 3 + 1, $int, $int, $int)))",
    "xs = { $text:byte(1, $int % 4) }",
  },
}

grammar.recursion = {
  captures = {
    { "fib", "local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end" },
    { "gcd", "local function gcd(x, y) if y == 0 then return x end return gcd(y, x % y) end" },
    {
      "ping",
      [[
local pong
local function ping(n, h) if n == 0 then return h end return pong(n - 1, (h * 3 + n) % 97) end
function pong(n, h) if n == 0 then return h + 1 end return n % 4 == 0 and 1 + ping(n - 1, h) or ping(n // 2, h) end]],
    },
    {
      "split",
      "local function split(n) if n == 0 then return 0, 1 end\n"
        .. "  local x, y = split(n // 2) return y, (x + y + n) % 97 end",
    },
    {
      "plant",
      [[
local function plant(node, key)
  if not node then return { key = key } end
  if key < node.key then node.low = plant(node.low, key) else node.high = plant(node.high, key) end
  return node
end]],
    },
    {
      "survey",
      "local function survey(n) return n and (survey(n.low) * 3 + n.key + survey(n.high) * 5) % 997 or 0 end",
    },
    { "deepen", "local function deepen(x, n) if n > 0 then deepen(bump(x, n), n - 1) x.w = (x.w + x.v) % 97 end end" },
    { "fill", "local function fill(l, n) if n == 0 then return l end l[#l + 1] = n return fill(l, n // 2) end" },
    { "spell", 'local function spell(n, x) if n == 0 then return x end return spell(n // 3, x) .. n % 3 .. "." end' },
    { "apply", "local function apply(step, n, x) if n == 0 then return x end return step(apply(step, n - 1, x)) end" },
    {
      "later",
      "local function later(n, go) if n == 0 then return go(1) end\n"
        .. "  return later(n - 1, function(x) return go((x * 2 + n) % 97) end) end",
    },
  },
  locals = { { "tree", "local tree", "see(survey(tree))" } },
  words = {
    int = { "fib(i % 7)", "fib($int % 8)", "gcd($int, $int)", "ping($int % 30, k)", "(split($int))", "survey(tree)" },
    text = { "spell($int % 30, $text)" },
  },
  statements = {
    "tree = plant(tree, $int)",
    "for j = 1, $int % 6 do tree = plant(tree, j * $int % 17) end",
    "tree = tree and tree.high",
    "do local x, y = split($int) see(x + 2 * y) end",
    "see(ping($int % 30, $int))",
    "deepen($object, $int % 4)",
    "xs = fill($any_list, $int % 20)",
    "see(apply($fn, $int % 4, $int))",
    "see(apply($closure, $int % 4, $int))",
    "see(later($int % 4, $fn))",
    "see(later($int % 4, $closure))",
    "[closures] do local function again(k) if k == 0 then return end $block again(k - 1) $block end\n"
      .. "again($int % 3) end",
  },
}

grammar.strings = {
  captures = {
    {
      "hash",
      "local function hash(x) local h = #x for j = 1, #x do h = (h * 31 + x:byte(j)) % 997 end return h end",
    },
    { "WORDS", 'local WORDS = { "pear", "", "Fig", "pea", "a\\0b", "\\200z" }' },
  },
  locals = {
    { "s", 'local s = "Lua"', "see(hash(s))" },
    { "label", "local label = { text = tostring(i) }", "see(hash(label.text))" },
  },
  words = {
    place = { "1", "-2", "$int % 9 - 4" },
    text = {
      "s",
      "s",
      "label.text",
      '("pea")',
      "WORDS[$int % 6 + 1]",
      "($text .. $text)",
      "($text .. $int)",
      "tostring($int - 20)",
      "string.char($int % 256, 65)",
      "$text:sub($place)",
      "string.sub($text, $place, $place)",
      "$text:rep($int % 4 - 1)",
      '$text:rep($int % 3, ", ")',
      "$text:reverse()",
      "$text:lower()",
      "$text:upper()",
      "($test and $text or $text)",
    },
    int = { "(#s)", "$text:len()", "($text:byte($place) or 0)", "hash($text)" },
    test = { "$text == $text", "$text < $text", "$text >= $text", 's ~= "Lua"' },
  },
  statements = {
    "s = $text:sub(1, 12)",
    "s = s:sub(-8) .. $int % 100",
    "label.text = $text:sub(-12)",
    "s, label.text = label.text, s",
    "see(hash($text))",
    'do local built = "" for j = 1, $int % 5 do built = built .. string.char(96 + j) end s = built end',
    "do local x, y = $text:byte(1, 2) see((x or 1) + 2 * (y or 2)) end",
    "do local s = $text $block see(hash(s)) end",
  },
}

grammar.unions = {
  captures = {
    {
      "weigh",
      [[
local function weigh(x)
  if type(x) == "number" then return math.floor(x) % 97 + (math.type(x) == "float" and 100 or 0) end
  if type(x) == "table" then return x.v elseif type(x) == "string" then return x == "left" and 3 or #x end
  return type(x) == "function" and x(4) or x == nil and 5 or x and 6 or 7
end]],
    },
    { "classify", 'local function classify(n) if n % 4 == 0 then return "left" end return n % 4 > 1 and n end' },
  },
  locals = {
    { "any", "local any = false", "see(weigh(any))" },
    { "cell", "local cell = { value = i }", "see(weigh(cell.value))" },
    { "mixture", 'local mixture = { 1, "left" }', "for _, x in ipairs(mixture) do see(weigh(x)) end" },
  },
  words = {
    value = {
      "any",
      "cell.value",
      "nil",
      "true",
      '"right"',
      "($test)",
      "$int",
      "{ v = $int }",
      "classify($int)",
      "($test and $value or $value)",
      "($value or $value)",
      "$text:sub(1, 9)",
      "$object",
      "$fn",
      "$number",
      "[lists] mixture[$int % 4]",
    },
    int = { "weigh(any)", "weigh($value)", '(math.type(any) == "integer" and any % 97 or 0)' },
    test = { "not any", "any == cell.value", "any == $value", 'type($value) == "string"', "type(any) == type($value)" },
    -- A kernel refuses a function as a key.
    key = { '(function(v) return type(v) ~= "function" and v or 0 end)($value)' },
  },
  statements = {
    "any = $value",
    "if $test then any = $value end",
    "cell.value = $value",
    "any, cell.value = cell.value, any",
    'if type(any) == "table" then any.v = $int elseif type(any) == "number" then any = any % 50 + 1 end',
    "see(weigh($value))",
    "[lists] mixture[$int % (#mixture + 1) + 1] = $value or false",
    "do local any = $value $block see(weigh(any)) end",
  },
}

-- Each variable is kept below 64, so a product of four stays far from wrapping.
grammar.numbers = {
  locals = {
    { "num", "local num = i % 5" },
    { "gauge", "local gauge = { x = 0 }", "num = num + gauge.x" },
    { "series", "local series = { 1, 0.5 }", "for _, x in ipairs(series) do num = num + x end" },
  },
  words = {
    number = {
      "num",
      "num",
      "gauge.x",
      "0.5",
      "2",
      "(i / 4)",
      "($int % 9)",
      "($test and $number or $number)",
      "($number + $number)",
      "($number - $number)",
      "($number * $number)",
      "($number // 2)",
      "($number % 3)",
      "($number / 3)",
      "(-$number)",
      "math.abs($number)",
      "math.max($number, $number)",
      "math.min($number, $number)",
      "[lists] (series[$int % 4] or 1)",
    },
    int = { "(math.floor($number) % 97)", "((math.tointeger($number) or 1) % 97)" },
    test = {
      'math.type(num) == "integer"',
      'math.type($number) == "float"',
      "$number < $number",
      "$number == $int % 4",
    },
  },
  statements = {
    "num = $number % 64",
    "if $test then num = $number % 64 end",
    "gauge.x = $number % 64",
    "num, gauge.x = gauge.x, num",
    'see(math.type($number) == "integer" and 1 or 2)',
    "do local total = 0 for j = 1, $int % 3 do total = total + $number end num = total % 64 end",
    "for x = $number % 2, 3 do num = (num + x) % 64 end",
    "do local least = math.huge for j = 1, i % 3 do least = math.min(least, (1 << 60) + j * $int) end\n"
      .. "if least < math.huge then see(least & 255) end end",
    "[lists] series[#series + 1] = $number % 64",
    "see($list[$int % 4 + 1.0] or 0)",
  },
}

grammar.captures = {
  captures = {
    { "LONG", "local LONG = {} for j = 0, 299 do LONG[j] = j * 167 % 256 end" },
    { "RAGGED", "local RAGGED = { { 3, 1, 4 }, {}, { 1, 5 }, { 9, 2, 6, 5, 3 } }" },
    {
      "SPARSE",
      "local SPARSE = { [-1] = 4, [2] = 8, [1000] = 6, [0.5] = 7, [true] = 9, [false] = 1, up = 2, down = 3 }",
    },
    {
      "ROOMS",
      [[
local ROOMS = { { size = 4, doors = { 2, 3 } }, { size = 7, doors = { 1 }, gold = 5 }, { size = 1, doors = {} } }
ROOMS[1].exit, ROOMS[2].exit, ROOMS[3].exit = ROOMS[3], ROOMS[2], ROOMS[1] ]],
    },
  },
  locals = { { "here", "local here = ROOMS[1]", "see(here.size)" } },
  words = {
    room = { "here", "ROOMS[$int % 3 + 1]", "$room.exit" },
    int = {
      "LONG[i]",
      "LONG[LONG[$int % 300] + k % 9]",
      "(#RAGGED[$int % 4 + 1])",
      "(RAGGED[$int % 4 + 1][$int % 5] or 0)",
      "(SPARSE[$int % 4 - 1] or 0)",
      "(SPARSE[$int % 5 / 2] or 0)",
      "SPARSE[$test or false]",
      'SPARSE[$test and "up" or "down"]',
      "(SPARSE[$key] or 0)",
      "$room.size",
      "($room.gold or 0)",
    },
    test = { "$room == $room" },
    key = { "$room" },
  },
  statements = {
    "here = $room",
    "here = ROOMS[here.doors[$int % 2 + 1] or 2]",
    "here = $test and { size = $int, doors = { 3 }, exit = here } or $room",
    "for _, x in ipairs(RAGGED[$int % 4 + 1]) do see(x) end",
    "for _, door in ipairs($room.doors) do see(ROOMS[door].size) end",
    "[maps] for _, x in pairs(SPARSE) do sum = sum + x * k end",
    "see(digest(RAGGED[$int % 4 + 1]))",
  },
}

grammar.scratch = {
  captures = {
    { "calls", "local calls = 2", "see(calls)" },
    { "called", "local function called(by) calls = (calls * 3 + by) % 97 return calls end" },
    { "state", "local state = { n = 1, inner = { v = 2, w = 3 } }", "see(state.n + state.inner.v)" },
    { "shortcut", "local shortcut = state.inner", "see(shortcut.v + shortcut.w)" },
    { "slots", "local slots = { 5, 6, 7 }", "see(slots[1] + 2 * slots[2] + 3 * slots[3])" },
    { "history", "local history = { 8, 9 }", "see(digest(history))" },
    { "memo", "local memo = { [3] = 1 }", "see(tally(memo))" },
  },
  words = {
    int = { "calls", "state.n", "state.inner.v", "shortcut.v", "slots[$int % 3 + 1]", "[maps] (memo[$int % 7] or 0)" },
    object = { "[aliases] state.inner", "[aliases] shortcut" },
    list = { "[lists] history" },
  },
  statements = {
    "calls = $int",
    "see(called($int))",
    "state.n = $int",
    "state.inner.v = $int",
    "shortcut.v = $int",
    "state.inner = { v = $int, w = 0 }",
    "state.inner = $object",
    "state.extra = (state.extra or 0) + 1 see(state.extra)",
    "slots[$int % 3 + 1] = $int",
    "[lists] history[#history + 1] = $int",
    "[maps] memo[$int % 7] = $test and $int or nil",
  },
}

-- Each bad value stands beside a good one, since code that fails for every input may be refused instead.
grammar.errors = {
  captures = {
    { "field_of", "local function field_of(x) return x.v end" },
    { "insist", 'local function insist(is_bad, x) if is_bad then error("went wrong") end return x end' },
    { "dive", "local function dive(n, x) if n == 0 then return x.v end return 1 + dive(n - 1, x) end" },
  },
  words = { rarely = { "i % 7 == 3", "i > 58", "(i & 9 == 9 and $test)", "(i % 4 == 3 and $test)" } },
  statements = {
    'if $rarely then error("went wrong") end',
    "assert(not ($rarely))",
    'assert(not ($rarely), "went wrong")',
    "see(insist($rarely, $int))",
    "do local x = $int if $rarely then x = nil end see(x + 1) end",
    "[unions] do local x = $int if $rarely then x = $test end see(x * 2) end",
    "do local x = { v = $int } if $rarely then x = nil end see(x.v) end",
    "see(field_of(not ($rarely) and { v = $int } or nil))",
    "[unions] see(field_of(not ($rarely) and { v = $int }))",
    "do local x = $object if $rarely then x = maybe end x.w = 2 end",
    "do local x = $instance if $rarely then x = nil end x:grow(1) end",
    "do local x = $fn if $rarely then x = nil end see(x(1)) end",
    "do local x = 1 if $rarely then x = $list[$int % 6] end see(x - 1 & 7) end",
    "do local x = 1 if $rarely then x = counts[$integer_key] end see(x // 2) end",
    "do local x = anchor if $rarely then x = $node end see(x.v) end",
    "do local x = $text if $rarely then x = nil end see(#(x .. k)) end",
    "[recursion] see(dive($int % 4, not ($rarely) and { v = 1 } or nil))",
  },
}

return grammar
