--- Finds the checks of an inner loop that can all be tested before it starts. The emitter writes such a loop twice:
--- without those checks for when that test passes, and as it is for when it does not.
---
---     for k = 1, n do s = s + a[base + k] end     -- the test: base + 1 >= 1 and base + n <= #a
---
--- An index that is linear in a `for` loop's counter is in range throughout if it is at both ends. The test is made
--- in 64 bits, and only where the operands' bounds show that it cannot overflow.

local expressions = require "cudalua.compiler.back.expressions"

local MOST_NODES, MOST_DEPTH, LARGEST = 400, 5, 2.0 ^ 62
local SYMBOLS = { add = "+", sub = "-", mul = "*" }

---@class cudalua.Version
---@field blocks cudalua.Block[] the loop's, in order, its header first
---@field has table<cudalua.Block|cudalua.Node, true> those blocks, and the nodes in them
---@field proven table<cudalua.Node, true> the checks
---@field test string C++

--- The blocks of the loop that starts at a header, if no other loop is within it and it has no other way in.
---@param header cudalua.Block
---@return cudalua.Block[]?
local function inner_loop(header)
  local blocks, seen = { header }, { [header] = true }
  for _, block in ipairs(blocks) do
    for _, from in ipairs(block.predecessors) do
      local is_back = from.position >= block.position
      if block ~= header and (is_back or from.position < header.position) then return nil end
      if (is_back or block ~= header) and not seen[from] then
        blocks[#blocks + 1], seen[from] = from, true
      end
      seen.loops = seen.loops or is_back
    end
  end
  table.sort(blocks, function(a, b) return a.position < b.position end)
  return seen.loops and blocks or nil
end

--- Threads could take different copies of a barrier or a warp operation, so a loop with effects is left alone.
---@param blocks cudalua.Block[]
---@return table<cudalua.Block|cudalua.Node, true>?
local function contents(blocks)
  local has, count = {}, 0
  for _, block in ipairs(blocks) do
    has[block], count = true, count + #block.code
    for _, list in ipairs { block.parameters, block.code } do
      for _, node in ipairs(list) do
        if node.op == "effect" or node.op == "invoke" or count > MOST_NODES then return nil end
        has[node] = true
      end
    end
  end
  return has
end

--- C++ for a node's value with the counter at one end, whether it has the counter in it, and a bound on its size.
---@param has table
---@param node cudalua.Node
---@param at integer the counter's operand to take: 2 for the start, and 3 for the limit
---@param depth integer
---@return string? text
---@return boolean? varies
---@return number? size
local function at_end(has, node, at, depth)
  if not has[node] then
    local low, high = node.value or node.low, node.value or node.high
    local size = low and math.max(math.abs(low + 0.0), math.abs(high + 0.0)) or math.huge
    return size < LARGEST and "(long long)" .. expressions.name(node) or nil, false, size
  end
  if node.op == "counter" then
    if has[node[2]] or has[node[3]] or (has.counter or node) ~= node then return nil end
    local text, _, size = at_end(has, node[at], at, depth)
    has.counter = node
    return text, true, size
  end
  if not SYMBOLS[node.op] or depth == MOST_DEPTH then return nil end
  local a, a_varies, a_size = at_end(has, node[1], at, depth + 1)
  local b, b_varies, b_size = at_end(has, node[2], at, depth + 1)
  if not (a and b) or node.op == "mul" and a_varies and b_varies then return nil end
  local size = node.op == "mul" and a_size * b_size or a_size + b_size
  return size < LARGEST and string.format("(%s %s %s)", a, SYMBOLS[node.op], b) or nil, a_varies or b_varies, size
end

---@param has table
---@param condition cudalua.Node
---@return string? test
local function test_of(has, condition)
  if not has[condition] then return expressions.name(condition) end
  if condition.op ~= "within" or has[condition[2]] then return nil end
  local first, varies = at_end(has, condition[1], 2, 0)
  local last = first and at_end(has, condition[1], 3, 0)
  local template = "(unsigned long long)%s - 1 < (unsigned long long)" .. expressions.name(condition[2])
  return last and string.format(template, first) .. (varies and " && " .. string.format(template, last) or "") or nil
end

---@param header cudalua.Block
---@return cudalua.Version?
return function(header)
  local blocks = inner_loop(header)
  local has, proven, tests = blocks and contents(blocks), {}, {}
  for _, block in ipairs(has and blocks or {}) do
    for _, node in ipairs(block.code) do
      local test = node.op == "check" and node[1].op ~= "constant" and test_of(has --[[@as table]], node[1])
      proven[node], tests[#tests + 1] = test and true or nil, test or nil
    end
  end
  return tests[1] and { blocks = blocks, has = has, proven = proven, test = table.concat(tests, " && ") } or nil
end
