--- Finds the inner loops that are worth writing twice: without checks for when a test passes before the loop starts,
--- and as they are for when it does not.
---
---     for k = 1, n do s = s + a[base + k] end     -- the test: base + 1 >= 1 and base + n <= #a
---
--- spans.lua writes such tests. A check that has none may still be put off until the loop's end; see deferrals.lua.

local deferrals = require "cudalua.compiler.back.deferrals"
local loops = require "cudalua.compiler.back.loops"
local spans = require "cudalua.compiler.back.spans"

local MOST_NODES = 400

---@class cudalua.Version: cudalua.Cycle
---@field proven table<cudalua.Node, true> the checks that the test stands for
---@field is_in_routine boolean
---@field test string C++
---@field deferral? cudalua.Deferral set if all other checks are put off

--- Threads could take different copies of a barrier or a warp operation, so a loop with one is left alone.
---@param loop cudalua.Cycle
---@return boolean
local function can_be_copied(loop)
  if not loop.has_one_way_in or loop.size > MOST_NODES then return false end
  for _, block in ipairs(loop.blocks) do
    for _, node in ipairs(block.code) do
      if node.op == "invoke" or node.op == "effect" and not string.find(node.detail, "^random%.") then return false end
    end
  end
  return true
end

---@param header cudalua.Block
---@param has_checks boolean
---@param is_in_routine boolean
---@return cudalua.Version?
local function find_version(header, has_checks, is_in_routine)
  local loop = loops.at(header, MOST_NODES, true) --[[@as cudalua.Version?]]
  if not (loop and can_be_copied(loop)) then return nil end
  local tests, is_listed = { "true" }, {}
  local function add(list)
    for _, test in ipairs(list or {}) do
      tests[#tests + 1], is_listed[test] = not is_listed[test] and test or nil, true
    end
  end
  loop.proven, loop.is_in_routine = {}, is_in_routine
  for _, block in ipairs(loop.blocks) do
    for _, node in ipairs(block.code) do
      local own = node.op == "check" and node[1].op ~= "constant" and spans.tests(loop, node[1]) or nil
      loop.proven[node] = own and true
      add(own)
    end
  end
  -- With no checks, an `assert` may be all that keeps the next turn's loads in range.
  loop.deferral = has_checks and deferrals.find(loop, loop.proven) or nil
  add(loop.deferral and loop.deferral.tests)
  -- With `&`, the C++ compiler can move the parts that an outer loop does not change out of it.
  loop.test = table.concat(tests, " & ")
  return (next(loop.proven) or loop.deferral) and loop or nil
end

--- Sets `version` on the header of each such loop.
---@param blocks cudalua.Block[]
---@param has_checks boolean
return function(blocks, has_checks)
  local is_in_routine = false
  for position, block in ipairs(blocks) do
    is_in_routine = is_in_routine or block.is_root == true and position > 1
    block.version = find_version(block, has_checks, is_in_routine)
  end
end
