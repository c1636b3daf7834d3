--- Compiles branches that the source does not have: one for each type that a value may have, or for a metamethod that
--- Lua would call on some paths only.
---
---     local n = #x      -- if x is a string or a table: n = merge(the string's length, the table's)
---
--- The compiler may allow for a case that never happens. So a mistake in one case is a fault of the threads that get
--- there, and only a mistake in every case refuses the kernel. The same goes for a branch that has tested a union.

local decisions = require "cudalua.compiler.infer.decisions"
local edges = require "cudalua.compiler.infer.edges"
local lists = require "cudalua.compiler.infer.lists"
local unions = require "cudalua.compiler.infer.unions"
local values = require "cudalua.compiler.infer.values"

local cases = {}

--- Runs the first case whose test holds, or else the last, and joins their results.
---@param b cudalua.Builder
---@param count integer
---@param test fun(case: integer): cudalua.Node
---@param run fun(case: integer): cudalua.List?
---@return cudalua.List
local function fork(b, count, test, run)
  local ends, mistakes, before, doubt, tried = {}, {}, b.store, b.doubt, 0
  for case = 1, count do
    local condition = case < count and decisions.decide(b, test(case)) or b:constant(true)
    if condition.value == true and tried == 0 then return run(case) or {} end
    local rest
    if condition.op ~= "constant" then
      local taken
      taken, rest = b:branch(condition)
      b:enter(taken)
    end
    if condition.value ~= false then
      b.doubt, tried = edges.doubt(doubt), tried + 1
      local ok, result = b:try(run, case)
      b.doubt = doubt
      if ok then
        table.insert(ends, edges.leaving(b, result or {}))
      elseif result then
        table.insert(mistakes, result)
        if not b:defer(result) then error(result, 0) end
      end
      if not rest then break end
      b:enter(rest)
      b.store = before
    end
  end
  if #mistakes == tried then error(mistakes[1], 0) end
  return lists.meet(b, ends)
end

--- Gives the join of what the two sides give.
---@param b cudalua.Builder
---@param condition cudalua.Node
---@param if_true fun(): cudalua.Value?
---@param if_false fun(): cudalua.Value?
---@return cudalua.Value
function cases.branch(b, condition, if_true, if_false)
  local function run(case) return { (case == 1 and if_true or if_false)() or values.NIL } end
  return fork(b, 2, function() return condition end, run)[1]
end

--- Calls `run` with each value that this one may be, nil included.
---@param b cudalua.Builder
---@param value cudalua.Value
---@param run fun(option: cudalua.Value): cudalua.List?
---@return cudalua.List
function cases.of(b, value, run)
  if value.kind == "optional" then
    local function side(case) return cases.of(b, case == 1 and value.inner or values.ABSENT, run) end
    return fork(b, 2, function() return value.present end, side)
  end
  if value.kind ~= "union" then return run(value) or {} end
  local function test(case) return unions.is(b, value, case) end
  return fork(b, #value.options, test, function(case) return run(value.options[case]) end)
end

--- Calls `run` with a list in which none of the first `count` values is a union.
---@param b cudalua.Builder
---@param list cudalua.List
---@param count integer
---@param run fun(list: cudalua.List): cudalua.List?
---@return cudalua.List
function cases.over(b, list, count, run)
  for i = 1, math.min(count, #list) do
    if (list[i].inner or list[i]).kind == "union" then
      return cases.of(b, list[i], function(option)
        local copy = lists.append({}, list)
        copy[i] = option
        return cases.over(b, copy, count, run)
      end)
    end
  end
  return run(list) or {}
end

--- The same for one result, from a function of up to two values.
---@param b cudalua.Builder
---@param first cudalua.Value
---@param second? cudalua.Value
---@param run fun(first: cudalua.Value, second: cudalua.Value): cudalua.Value?
---@return cudalua.Value
function cases.result(b, first, second, run)
  return cases.over(b, { first, second }, 2, function(pair) return { run(pair[1], pair[2]) or values.NIL } end)[1]
end

return cases
