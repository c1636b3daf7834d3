--- Finds the operations that take the lowest bit of a value which may grow quadratically in a loop:
---
---     for k = 1, n do s = s + k; if s % 2 == 0 then break end end
---
--- NVRTC tries to solve for the turn on which such a loop ends, in arithmetic of one bit, and divides by zero, which
--- kills the process. So the emitter hides these results from it.

local MOST_DEPTH = 6

--- The degree of the value as a polynomial in the loops' counters, or 2 if that is not known.
---@param node cudalua.Node
---@param depth integer
---@return integer
local function degree(node, depth)
  if node.op == "counter" then return 1 end
  if node.op == "merge" or depth > MOST_DEPTH and node[1] then return 2 end
  if node.op == "load" or node.type ~= "int" then return 0 end
  local most, total = 0, 0
  for _, operand in ipairs(node) do
    local own = degree(operand, depth + 1)
    most, total = math.max(most, own), total + own
  end
  return node.op == "mul" and total or most
end

---@param node cudalua.Node
---@return boolean
local function takes_lowest_bit(node)
  local left, right = (node[1] or {}).value, (node[2] or {}).value
  if node.op == "band" then return left == 1 or right == 1 end
  if node.op == "shl" then return right == 63 end
  return (node.op == "mod" or node.detail == "cudalua::lua::remainder") and (right == 2 or right == -2)
end

---@param node cudalua.Node
---@return boolean
return function(node) return node.type == "int" and takes_lowest_bit(node) and degree(node, 1) >= 2 end
