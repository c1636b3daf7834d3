--- Lists of arguments and of results, which exist only at compile time.
---
--- A function that returns two values on one path and none on another gives a list of two that may be nil. That serves
--- every use but a count, so such a list also says how many of its last values are not really there:
---
---     local function find(x) if x > 0 then return x, 1 end end     -- missing is 0 or 2
---     select("#", find(a[i]))                                      -- 2 - missing

local edges = require "cudalua.compiler.infer.edges"
local join = require "cudalua.compiler.infer.join"
local values = require "cudalua.compiler.infer.values"

---@class cudalua.List
---@field [integer] cudalua.Value
---@field missing? cudalua.Node at most the list's length

local MOST_COUNTED = 32

local lists = {}

--- Adds a list to the end of one that has no missing values.
---@param list cudalua.List
---@param rest cudalua.List
---@return cudalua.List
function lists.append(list, rest)
  list.missing = rest.missing
  return table.move(rest, 1, #rest, #list + 1, list)
end

---@param b cudalua.Builder
---@param list cudalua.List
---@return cudalua.Node
function lists.count(b, list)
  return list.missing and b:compute("sub", "int", b:constant(#list), list.missing) or b:constant(#list)
end

--- The values from a position on.
---@param b cudalua.Builder
---@param list cudalua.List
---@param first integer
---@return cudalua.List
function lists.from(b, list, first)
  local rest = {}
  for i = first, #list do
    rest[#rest + 1] = list[i]
  end
  rest.missing = list.missing and b:compute("min", "int", list.missing, b:constant(#rest))
  return rest
end

--- The same, for a position that is known only at run time. It is from 1 to one past the list's length.
---@param b cudalua.Builder
---@param list cudalua.List
---@param first cudalua.Node
---@return cudalua.List
function lists.from_variable(b, list, first)
  local rest, length = {}, b:constant(#list)
  for i = 1, #list do
    -- The i-th value is one of those from the list's i-th on.
    local candidates = { table.unpack(list, i) }
    local item, is_there = join.pick(b, first, candidates), b:compute("within", "bool", first, b:constant(#candidates))
    rest[i] = values.optional(b, is_there, item)
  end
  local skipped = b:compute("sub", "int", first, b:constant(1))
  rest.missing = b:compute("min", "int", b:compute("add", "int", skipped, list.missing or b:constant(0)), length)
  return rest
end

--- How many integers lie from one to another, if that is a constant.
---@param first cudalua.Node
---@param last cudalua.Node
---@return integer?
function lists.span(first, last)
  if first.value and last.value then return first.value > last.value and 0 or last.value - first.value + 1 end
  if first == last then return 1 end
  local more = last.op == "add" and last[1] == first and last[2].value
  return more and more >= 0 and more < MOST_COUNTED and more + 1 or nil
end

--- A function's results, one for each integer of a range. If their count is known only at run time, there is room for
--- as many as the call keeps, or else for a fixed number.
---@param b cudalua.Builder
---@param first cudalua.Node
---@param last cudalua.Node
---@param name string the function's
---@param item fun(position: integer, is_there: cudalua.Node): cudalua.Value
---@param bound? integer the most that there can be
---@return cudalua.List
function lists.of_range(b, first, last, name, item, bound)
  if (first.is_varied or first.value) and (last.is_varied or last.value) and not bound then
    b.captures:pin(b:compute("sub", "int", last, first))
  end
  local list, span, step = {}, lists.span(first, last), b.frames[#b.frames].step or {}
  local kept = step.kind == "call" and step.last >= step.first and step.last - step.first + 1
  local most = span or math.min(kept or MOST_COUNTED, bound or MOST_COUNTED)
  local count = b:constant(most)
  if not span then
    local distance = b:compute("sub", "int", last, first)
    local is_empty = b:compute("lt", "bool", last, first)
    local fits =
      b:either(is_empty, b:compute("within", "bool", b:compute("add", "int", distance, b:constant(1)), count))
    local text = "%s can give at most %d values when their count is not a constant\n  go through them in a loop"
    if not kept then b:insist(fits, string.format(text, name, most)) end
    count = b:select(is_empty, b:constant(0), b:select(fits, b:compute("add", "int", distance, b:constant(1)), count))
    list.missing = b:compute("sub", "int", b:constant(most), count)
  end
  for i = 1, most do
    local is_there = b:compute("le", "bool", b:constant(i), count)
    list[i] = item(i, is_there)
  end
  return list
end

--- Is a value really in the list, even if it is nil?
---@param b cudalua.Builder
---@param list cudalua.List
---@param position integer
---@return cudalua.Node
function lists.has(b, list, position) return b:compute("le", "bool", b:constant(position), lists.count(b, list)) end

--- Joins the results of a function's several returns. With none, the path stops.
---@param b cudalua.Builder
---@param returns cudalua.Edge[] whose values are lists
---@return cudalua.List
function lists.meet(b, returns)
  if #returns == 0 then b:stop() end
  if #returns == 1 then
    edges.resume(b, returns[1])
    return returns[1].values
  end
  local keys, is_exact = {}, true
  for _, edge in ipairs(returns) do
    is_exact = is_exact and #edge.values == #returns[1].values and not edge.values.missing
    for i = #keys + 1, #edge.values do
      keys[i] = i
    end
  end
  if is_exact then return edges.meet(b, returns, keys) end
  for _, edge in ipairs(returns) do
    edge.values = lists.append({}, edge.values)
    edge.values.missing = edge.values.missing or b:constant(0)
    edge.values.padding = b:constant(#keys - #edge.values)
  end
  local joined = edges.meet(b, returns, table.move({ "missing", "padding" }, 1, 2, #keys + 1, keys))
  joined.missing, joined.padding = b:compute("add", "int", joined.missing, joined.padding), nil
  return joined
end

return lists
