-- Compares kernels with the interpreter. Compiling takes most of the time, so many functions share one kernel.

local t, cuda = require "support", require "cudalua"

local oracle = { THREADS = 8 }

-- Folds an integer into a digest that depends on the order.
function oracle.mix(digest, integer) return digest * 1000003 + integer end

function oracle.digest_list(list)
  local digest = #list
  for k = 1, #list do
    digest = digest * 1000003 + list[k]
  end
  return digest
end

function oracle.digest_text(text)
  local digest = #text
  for k = 1, #text do
    digest = digest * 257 + text:byte(k)
  end
  return digest
end

function oracle.bit(condition) return condition and 1 or 0 end

-- A kernel with one statement for each function, in which # stands for the function's number.
local function joined(functions, parameters, statement, options)
  local names = t.list(#functions, function(k) return "case" .. k end)
  local body = t.list(#functions, function(k) return (statement:gsub("#", k)) end)
  local source = "local cuda, %s = ... return function(%s) %s end"
  source = source:format(table.concat(names, ", "), parameters, table.concat(body, " "))
  return cuda.jit(assert(load(source, "@test_cases.lua"))(cuda, table.unpack(functions)), options)
end

local function label(fn) return "the function at line " .. debug.getinfo(fn, "S").linedefined end

-- Each function must give the interpreter's integer, for each argument from 1 to THREADS.
function oracle.agree(functions, options)
  local out = cuda.zeros({ #functions, oracle.THREADS }, "int64")
  joined(functions, "out", "out[#][cuda.grid(1)] = case#(cuda.grid(1))", options)[{ 1, oracle.THREADS }](out)
  for k, fn in ipairs(functions) do
    t.same(out[k], t.list(oracle.THREADS, fn), nil, label(fn))
  end
end

-- A case is a function that faults when given 1, then the parts of its message, which must name one of its lines.
-- With no parts, the line and the text must be the interpreter's. The kernel must work after each fault.
function oracle.faults(cases, options)
  local functions = t.list(#cases, function(k) return cases[k][1] end)
  local statement = "if chosen == # then out[1] = case#(one) or 0 end out[2] = chosen"
  local launch, out = joined(functions, "out, chosen, one", statement, options)[{ 1, 1 }], cuda.zeros(2, "int64")
  for k, case in ipairs(cases) do
    launch(out, k, 1)
    local message, info = t.refuses(cuda.synchronize, table.unpack(case, 2)), debug.getinfo(case[1], "S")
    local line = tonumber(message:match ":(%d+): ")
    assert(line >= info.linedefined and line <= info.lastlinedefined, label(case[1]) .. " gave " .. message)
    if not case[2] then t.equal(message:match ":%d+: [^\n]*", select(2, pcall(case[1], 1)):match ":%d+: .*") end
    launch(out, -k, 1)
    t.equal(out[2], -k)
  end
end

-- The line of the first note that holds the words.
function oracle.noted_line(words, fn, ...)
  for _, note in ipairs(cuda.jit(fn):inspect(...).notes) do
    local line, text = note:match "^.-:(%d+): (.*)"
    if text:find(words, 1, true) then return tonumber(line) end
  end
end

return oracle
