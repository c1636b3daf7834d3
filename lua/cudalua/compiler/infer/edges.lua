--- Joins the paths of control flow that meet at a block.

local ir = require "cudalua.compiler.ir"
local join = require "cudalua.compiler.infer.join"
local values = require "cudalua.compiler.infer.values"

--- A path that has reached the end of an IR block, and waits for its target to be compiled.
---@class cudalua.Edge
---@field block cudalua.Block
---@field length integer of the block's code, so that what a dropped pass added can be cut off
---@field values table<any, any> by register, or a list of results

local edges = {}

---@param b cudalua.Builder
---@param edge cudalua.Edge
function edges.resume(b, edge)
  b:enter(edge.block)
  for i = #edge.block.code, edge.length + 1, -1 do
    edge.block.code[i] = nil
  end
  edge.block.exit = nil
end

--- Starts a block where the edges meet, and returns the joined values.
---@param b cudalua.Builder
---@param incoming cudalua.Edge[]
---@param keys any[] the values that matter
---@param samples? table<integer, cudalua.Value>[] values that a loop brought back in earlier passes
---@param varies? table<integer, true> the values that the loop changes
---@return table<any, any>
function edges.meet(b, incoming, keys, samples, varies)
  local block, merged, scratch = b.new_block(), {}, b.new_block()
  for _, edge in ipairs(incoming) do
    edges.resume(b, edge)
    edge.block.exit = { target = block }
  end
  local site = { b = b, is_loop = samples ~= nil }
  function site.at(path, make)
    b.block = incoming[path] and incoming[path].block or scratch
    return make()
  end
  function site.is_everywhere(value, paths)
    if ir.ops[value.op] == "floating" then return true end
    for path = 1, math.max(#incoming, 1) do
      if not (paths[path] and incoming[path]) then return false end
    end
    return true
  end
  --- Outside a loop, equal merges are one, so that testing one result of a call for nil tells about all.
  function site.merge(type, nodes)
    local key, dtype = type, nil
    for _, node in ipairs(nodes) do
      key, dtype = key .. " " .. (node and node.id or 0), dtype or node and node.dtype
    end
    if merged[key] and not samples then return merged[key] end
    merged[key] = b:node("merge", type, { dtype = type == "pointer" and dtype or nil })
    table.insert(block.parameters, merged[key])
    for path, edge in ipairs(incoming) do
      table.insert(edge.block.exit, nodes[path] or b:unique("undefined", type, true))
    end
    return merged[key]
  end
  local joined = {}
  for _, key in ipairs(keys) do
    local paths = {}
    for path, edge in ipairs(incoming) do
      paths[path] = edge.values[key] or values.NIL
    end
    for _, sample in ipairs(samples or {}) do
      paths[#paths + 1] = sample[key] or false
    end
    joined[key] = join.values(site, paths, varies and varies[key])
  end
  b:enter(block)
  return joined
end

--- Jumps back from the current block to a loop's start. False if the start's values do not cover these.
---@param b cudalua.Builder
---@param header cudalua.Block
---@param expected table<integer, cudalua.Value> the values at the start
---@param given table<integer, cudalua.Value>
---@param keys integer[]
---@return boolean
function edges.go_back(b, header, expected, given, keys)
  local exit, positions = { target = header, table.unpack(header.parameters) }, {}
  for position, parameter in ipairs(header.parameters) do
    positions[parameter] = position
  end
  local site = {
    b = b,
    is_loop = true,
    at = function(_, make) return make() end,
    is_everywhere = function(_, paths) return paths[1] and true end,
  }
  function site.merge(type, nodes)
    local position = positions[nodes[1]]
    if not position then return b:node("merge", type) end
    exit[position] = nodes[2] or nodes[1]
    return nodes[1]
  end
  for _, key in ipairs(keys) do
    if join.values(site, { expected[key], given[key] or values.NIL }) ~= expected[key] then return false end
  end
  b.block.exit = exit
  return true
end

return edges
