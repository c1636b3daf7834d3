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
    rest[i] = values.optional(item.present and b:both(is_there, item.present) or is_there, item.inner or item)
  end
  local skipped = b:compute("sub", "int", first, b:constant(1))
  rest.missing = b:compute("min", "int", b:compute("add", "int", skipped, list.missing or b:constant(0)), length)
  return rest
end

--- Joins the results of a function's several returns.
---@param b cudalua.Builder
---@param returns cudalua.Edge[] whose values are lists
---@return cudalua.List
function lists.meet(b, returns)
  local keys, is_exact = {}, true
  for _, edge in ipairs(returns) do
    is_exact = is_exact and #edge.values == #returns[1].values and not edge.values.missing
    for i = #keys + 1, #edge.values do
      keys[i] = i
    end
  end
  if is_exact then return edges.meet(b, returns, keys) end
  for _, edge in ipairs(returns) do
    edge.values.missing = edge.values.missing or b:constant(0)
    edge.values.padding = b:constant(#keys - #edge.values)
  end
  local joined = edges.meet(b, returns, table.move({ "missing", "padding" }, 1, 2, #keys + 1, keys))
  joined.missing, joined.padding = b:compute("add", "int", joined.missing, joined.padding), nil
  return joined
end

return lists
