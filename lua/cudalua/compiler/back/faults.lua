--- Writes the code that a failed check jumps to. It follows the function's end, so that the path that passes its checks
--- runs straight on. Each run of checks finds the first of them that failed, and all then leave through one call:
---
---     fault1:
---       if (v4 < 1 || v4 > v6) { fault_text = "1f.lua:3: index %d ..."; fault_words[0] = ...; goto fault; }
---
--- g++ compares each conversion of a value with all its earlier ones, and thousands of checks may show the same extent.
--- So on the CPU a 32-bit integer has variables of its own, and is widened once, in the call.

local format = require "cudalua.base.format"
local operands = require "cudalua.compiler.back.operands"

local name = operands.name

---@param emitter cudalua.Emitter
---@param position integer from 0
---@param value cudalua.Node
---@return string
local function keep_value(emitter, position, value)
  if emitter.is_for_cpu and value.type == "int" then
    local list = operands.c_type(value) == "int" and "fault_shorts" or "fault_words"
    return string.format("%s[%d] = %s; ", list, position, name(value))
  end
  return string.format("fault_words[%d] = cudalua::fault_word(%s); ", position, name(value))
end

--- An index is tested again, and in another way. The path that passes then need not keep each test's own result.
---@param condition cudalua.Node
---@return string
local function has_failed(condition)
  if condition.op ~= "within" or condition.known ~= nil then return "!" .. name(condition) end
  return string.format("%s < 1 || %s > %s", name(condition[1]), name(condition[1]), name(condition[2]))
end

---@param emitter cudalua.Emitter
---@param check cudalua.Node
---@param is_last boolean of its run, so that it must be the one that failed
---@return integer count of the values that it shows
local function write_check(emitter, check, is_last)
  local kept = {}
  for k = 2, check.op == "checked" and 2 or #check do
    kept[k - 1] = keep_value(emitter, k - 2, check[k])
  end
  if not check.has_place then emitter.needs.caller = true end
  local text = format.c_string((check.has_place and "1" or "0") .. check.detail)
  local test = is_last and "" or string.format("if (%s) ", has_failed(check[1]))
  emitter:write("  %s{ fault_text = %s; %sgoto fault; }", test, text, table.concat(kept))
  return #kept
end

---@param emitter cudalua.Emitter
---@param most integer values that any check shows
local function write_call(emitter, most)
  local declarations = string.format("  const char *fault_text; long long fault_words[%d] = {};", most + 1)
  local shorts = emitter.is_for_cpu and string.format(" int fault_shorts[%d] = {};", most + 1) or ""
  table.insert(emitter.lines, 1, declarations .. shorts)
  local words = {}
  for k = 0, most - 1 do
    -- A check sets one of the two, and the other stays 0.
    local short = emitter.is_for_cpu and string.format(" + fault_shorts[%d]", k) or ""
    words[k + 1] = string.format(", fault_words[%d]%s", k, short)
  end
  emitter:write(
    "fault:\n%s  cudalua::fault(info.status, %s, fault_text, ending%s);",
    emitter.needs.heap and "  claim.leave();\n" or "",
    emitter.needs.caller and "info.caller" or 0,
    table.concat(words)
  )
end

---@param emitter cudalua.Emitter
return function(emitter)
  local most = 0
  for number, run in ipairs(emitter.faults) do
    emitter:write("fault%d:\n  cudalua::stay_apart();", number)
    for i, check in ipairs(run) do
      most = math.max(most, write_check(emitter, check, i == #run))
    end
  end
  if emitter.faults[1] then write_call(emitter, most) end
end
