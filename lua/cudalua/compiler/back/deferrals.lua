--- Lets a loop that only reads put off its checks until its end. With no branch in it, the C++ compiler unrolls it, and
--- the loads of several turns are in flight at once.
---
---     for k = 1, n do s = s + x[columns[k]] end        passed = passed && 1 <= column <= #x;
---                                                      s += x[the offset, clamped to x's memory];
---
--- If a check has failed, the loop's variables are put back, and it runs again with its checks, which gives the fault.
--- The turns after a failure may break what range analysis has proved, so each load that could rest on that is clamped.

local ir = require "cudalua.compiler.ir"
local loops = require "cudalua.compiler.back.loops"
local operands = require "cudalua.compiler.back.operands"
local widths = require "cudalua.compiler.back.widths"

--- A fault comes no later than this many turns after its check.
local MOST_TURNS = 1 << 20

---@class cudalua.Deferral
---@field clamped table<cudalua.Node, true> the loads
---@field way_out cudalua.Block
---@field tests string[] C++ conditions that must hold before the loop

local deferrals = {}

--- C++ for the highest offset in a pointer's memory, which is negative unless all from 0 to that may be read.
---@param pointer cudalua.Node
---@return string?
local function last_offset(pointer)
  if pointer.op == "data" then return string.format("cudalua::lua::last_offset(%s)", operands.name(pointer[1])) end
  return pointer.op == "storage" and pointer.detail.count and string.format("%d", pointer.detail.count - 1) or nil
end

--- C++ for a load's offset, clamped. It may have overflowed, so the C++ compiler must assume nothing of it.
---@param load cudalua.Node
---@return string
function deferrals.offset(load)
  local is_short = load[2].op == "advance" and load[2].detail
  local type, offset = is_short and "unsigned" or "unsigned long long", operands.name(load[2])
  return string.format("cudalua::lua::lesser<%s>(cudalua::lua::disguised(%s), %s)", type, offset, last_offset(load[1]))
end

--- Can it run on any values, with no harm and no effect?
---@param node cudalua.Node
---@return boolean
local function is_harmless(node)
  if node.op == "load" then return last_offset(node[1]) ~= nil end
  if node.op == "idiv" or node.op == "mod" or node.detail == "cudalua::lua::remainder" then
    return node.type ~= "int" or (node[2].value or 0) > 0
  end
  return node.op == "check" or node.op ~= "pick" and ir.ops[node.op] == "pure"
end

--- The loads that come before any unproved check, and use nothing that an earlier turn has left but the counter.
---@param loop cudalua.Cycle
---@param proven table<cudalua.Node, true>
---@return table<cudalua.Node, true>
local function find_safe(loop, proven)
  local safe = {}
  for _, node in ipairs(loop.blocks[1].code) do
    if node.op == "check" and not proven[node] then break end
    safe[node] = true
    for _, operand in ipairs(node.op ~= "counter" and node or {}) do
      if loop.has[operand] and not safe[operand] then safe[node] = nil end
    end
  end
  return safe
end

--- Adds the tests that some values lie within bounds, on each side where a node's own do not already.
---@param tests string[]
---@param values cudalua.Node[]
---@param node cudalua.Node
---@param low integer
---@param high integer
local function confine(tests, values, node, low, high)
  for _, value in ipairs(values) do
    local text = operands.name(value)
    if not widths.lies_in(node, low, math.maxinteger) and low > math.mininteger then
      table.insert(tests, string.format("(%s >= %dLL)", text, low))
    end
    if not widths.lies_in(node, math.mininteger, high) and high < math.maxinteger then
      table.insert(tests, string.format("(%s <= %dLL)", text, high))
    end
  end
end

--- The loop must be short, and must count rightly even after a check has failed. So what range analysis has learnt of
--- its counter from the checks is tested here.
---@param continues cudalua.Node
---@return string[]
local function counting_tests(continues)
  local counter, assumed = continues[1], continues.assumed --[[@as integer[][] ]]
  local merge, start, limit = counter[1], counter[2], counter[3]
  local ends = string.format("<long long>(%s, %s)", operands.name(start), operands.name(limit))
  local template = "((unsigned long long)cudalua::lua::greater%s - cudalua::lua::lesser%s < %d)"
  local tests = { string.format(template, ends, ends, MOST_TURNS) }
  local low, high =
    math.max(assumed[1][1], merge.low or math.mininteger), math.min(assumed[1][2], merge.high or math.maxinteger)
  confine(tests, { start, limit }, counter, low, high)
  confine(tests, { limit }, limit, table.unpack(assumed[2]))
  confine(tests, { counter[4] }, counter[4], table.unpack(assumed[3]))
  return tests
end

--- Nothing if the loop has no check left, or cannot put them off.
---@param loop cudalua.Cycle an innermost one
---@param proven table<cudalua.Node, true> the checks that are tested before it
---@return cudalua.Deferral?
function deferrals.find(loop, proven)
  local way_out = loops.counter(loop) and loops.only_way_out(loop)
  if not way_out then return nil end
  local tests = counting_tests(loops.counting_test(loop.latches[1]) --[[@as cudalua.Node]])
  local safe, clamped, has_check = find_safe(loop, proven), {}, false
  for _, block in ipairs(loop.blocks) do
    for _, node in ipairs(block.code) do
      if not is_harmless(node) then return nil end
      has_check = has_check or node.op == "check" and not proven[node]
      if node.op == "load" and not safe[node] then
        clamped[node], tests[#tests + 1] = true, string.format("(%s >= 0)", last_offset(node[1]))
      end
    end
  end
  return has_check and { clamped = clamped, tests = tests, way_out = way_out } or nil
end

return deferrals
