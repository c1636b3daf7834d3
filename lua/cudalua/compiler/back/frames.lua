--- Writes the calls of routines (see infer/routines.lua). All are in one C++ function, since a GPU whose own stack
--- overflows loses its context. A call saves the variables that are still needed in a frame in the heap, and jumps:
---
---     n * f(n - 1)      if (!heap.push_frame(2)) goto fault1;
---                       heap.frame(0) = site; heap.frame(1) = v4;
---                       a1 = v7; site = 2; goto block3;
---                     back2:
---                       site = heap.frame(0); v4 = heap.frame(1); heap.pop_frame(2);
---
--- A tail call only jumps. Nor does a call need a frame if it cannot come round to its caller, since nothing then
--- overwrites that one's variables.

local ir = require "cudalua.compiler.ir"
local operands = require "cudalua.compiler.back.operands"

local name = operands.name

---@class cudalua.Frames
---@field saved table<cudalua.Node, cudalua.Node[]> by call, if it needs a frame
---@field sites table<cudalua.Group, cudalua.Node[]> the calls that it may return to
local Frames = {}
Frames.__index = Frames

--- Can one routine lead to another?
---@param callees table<cudalua.Routine, cudalua.Routine[]>
---@param from cudalua.Routine
---@param to cudalua.Routine
---@return boolean
local function reaches(callees, from, to)
  local found, seen = { from }, { [from] = true }
  for _, routine in ipairs(found) do
    if routine.group == to.group then return true end
    for _, callee in ipairs(callees[routine] or {}) do
      found[#found + 1], seen[callee] = not seen[callee] and callee or nil, true
    end
  end
  return false
end

--- Marks the calls that need a frame.
---@param blocks cudalua.Block[]
function Frames.mark_reentries(blocks)
  local calls, callees = {}, {}
  for _, block in ipairs(blocks) do
    for _, node in ipairs(block.code) do
      if node.caller then
        calls[#calls + 1], callees[node.caller] = node, callees[node.caller] or {}
        table.insert(callees[node.caller], node.routine)
      end
    end
  end
  for _, call in ipairs(calls) do
    call.needs_frame = not call.is_tail and reaches(callees, call.routine, call.caller)
  end
end

---@param live table<cudalua.Node, true>
---@param user cudalua.Node|cudalua.Exit
local function add_uses(live, user)
  for _, operand in ipairs(user.known == nil and user or {}) do
    if ir.ops[operand.op] ~= "floating" and operand.known == nil then live[operand] = true end
  end
end

--- Goes through a block backwards, and notes what is live across its calls. False if no more is live at its start.
---@param block cudalua.Block
---@param live_at table<cudalua.Block, table<cudalua.Node, true>>
---@return boolean
function Frames:update_liveness(block, live_at)
  local live, has_grown = {}, false
  for _, successor in ipairs { ir.successors(block) } do
    for node in pairs(live_at[successor] or {}) do
      live[node] = true
    end
  end
  add_uses(live, block.exit or {})
  for i = #block.code, 1, -1 do
    local node = block.code[i]
    live[node] = nil
    if node.op == "invoke" and node.needs_frame then
      self.saved[node] = {}
      for other in pairs(live) do
        table.insert(self.saved[node], other)
      end
    end
    add_uses(live, node)
  end
  for _, parameter in ipairs(block.parameters) do
    live[parameter] = nil
  end
  for node in pairs(live) do
    has_grown = has_grown or not (live_at[block] or {})[node]
  end
  live_at[block] = live
  return has_grown
end

--- Declares the variables in which values pass.
---@param emitter cudalua.Emitter
---@param blocks cudalua.Block[]
function Frames:declare(emitter, blocks)
  local is_declared = {}
  local function declare(type, variable)
    if not is_declared[variable] then emitter:write("  %s %s = 0;", type, variable) end
    is_declared[variable], emitter.needs.routines = true, true
  end
  for _, block in ipairs(blocks) do
    for _, node in ipairs(block.code) do
      local routine = node.routine --[[@as any]]
      for i = 1, routine and #node or 0 do
        declare("cudalua::word", (node.op == "invoke" and routine.arguments or routine.group.results).name .. i)
      end
      if node.needs_frame then
        emitter.needs.heap, emitter.needs.memory = true, true
      end
      if node.op == "argument" then declare("cudalua::word", node.detail) end
      if routine then declare("int", routine.group.name) end
      if node.op == "invoke" and not node.is_tail then
        self.sites[routine.group] = self.sites[routine.group] or {}
        table.insert(self.sites[routine.group], node)
      end
    end
  end
end

---@param emitter cudalua.Emitter
---@param blocks cudalua.Block[] the kernel's, and then the routines'
---@return cudalua.Frames
function Frames.of(emitter, blocks)
  local self, first, live_at = setmetatable({ saved = {}, sites = {} }, Frames), 2, {}
  while blocks[first] and not blocks[first].is_root do
    first = first + 1
  end
  repeat
    local has_grown = false
    for position = #blocks, first, -1 do
      has_grown = self:update_liveness(blocks[position], live_at) or has_grown
    end
  until not has_grown
  self:declare(emitter, blocks)
  return self
end

---@param emitter cudalua.Emitter
---@param node cudalua.Node
---@param prefix string
local function pass(emitter, node, prefix)
  for i, operand in ipairs(node) do
    if operand.op ~= "undefined" then emitter:write("  %s%d = cudalua::to_word(%s);", prefix, i, name(operand)) end
  end
end

---@param emitter cudalua.Emitter
---@param node cudalua.Node
function Frames:invoke(emitter, node)
  local routine, saved = node.routine, self.saved[node]
  ---@cast routine cudalua.Routine
  local site = routine.group.name
  pass(emitter, node, routine.arguments.name)
  if node.is_tail then return emitter:write("  cudalua::lua::go_round();\n  goto block%d;", routine.entry.position) end
  if saved then
    table.sort(saved, function(a, b) return a.id < b.id end)
    emitter:fault_unless(string.format("heap.push_frame(%d)", #saved + 1), node)
    emitter:write("  heap.frame(0) = %s;", site)
  end
  for i, variable in ipairs(saved or {}) do
    emitter:write("  heap.frame(%d) = cudalua::to_word(%s);", i, name(variable))
  end
  emitter:write("  %s = %d;\n  goto block%d;\nback%d:;", site, node.id, routine.entry.position, node.id)
  for i, variable in ipairs(saved or {}) do
    local value = string.format("cudalua::from_word<%s>(heap.frame(%d))", operands.c_type(variable), i)
    emitter:write("  %s = %s;", operands.variable(variable), operands.given(variable, value))
  end
  if saved then emitter:write("  %s = (int)heap.frame(0);\n  heap.pop_frame(%d);", site, #saved + 1) end
end

---@param emitter cudalua.Emitter
---@param node cudalua.Node
function Frames:leave(emitter, node)
  local group = node.routine.group --[[@as cudalua.Group]]
  local sites = self.sites[group]
  pass(emitter, node, group.results.name)
  for i = #sites, 2, -1 do
    emitter:write("  if (%s == %d) goto back%d;", group.name, sites[i].id, sites[i].id)
  end
  emitter:write("  goto back%d;", sites[1].id)
end

return Frames
