--- Writes the IR as the body of a C++ function. Variables are declared first, so that `goto` may pass them.
---
--- Each node becomes a variable and each block a label, so the text has the IR's shape, not the source's:
---
---     out[i] = x                    v9 = (unsigned int)v4 - 1 < (unsigned int)v6;
---                                   if (__builtin_expect(!(v9), 0)) goto fault1;
---                                   v5[v10] = v8;

local check = require "cudalua.base.check"
local deferrals = require "cudalua.compiler.back.deferrals"
local dtypes = require "cudalua.base.dtypes"
local escape = require("cudalua.compiler.builder").escape
local expressions = require "cudalua.compiler.back.expressions"
local is_risky_parity = require "cudalua.compiler.back.parity"
local frames = require "cudalua.compiler.back.frames"
local keeper_of = require "cudalua.compiler.back.endless"
local format = require "cudalua.base.format"
local graph = require "cudalua.compiler.back.graph"
local ir = require "cudalua.compiler.ir"
local operands = require "cudalua.compiler.back.operands"
local Races = require "cudalua.compiler.back.races"
local write_faults = require "cudalua.compiler.back.faults"

local name, variable, c_type = operands.name, operands.variable, operands.c_type

--- Beyond this many, the numbers of captured lists are passed in an array, since parameters are limited to 4 KiB.
local MOST_LISTED_PARAMETERS = 32

--- With more operations than this, a kernel asks the CPU's compiler for less; see src/cpu/compile.c.
local LARGE_KERNEL = 3000

--- The pure operations that must not run before the checks that precede them.
local MAY_TRAP = { idiv = true, mod = true, pick = true, call = true }

--- A function's body, and what the code around it must provide.
---@class cudalua.Body
---@field text string it expects `ending`, the text that follows each fault's
---@field title string such as "kernel 'step'"
---@field notes string[] see notes.lua
---@field captures cudalua.Captures what it has read of the host
---@field trackers? cudalua.Tracker[] it expects these variables too; see infer/moves.lua
---@field parameters cudalua.Node[] each is the variable that `operands.name` gives
---@field spilled cudalua.Node[] parameters that it reads from `const long long *spilled`, in this order
---@field needs table<string, true> among "info", "caller", "random", "atomic", "exact", "grid_barrier", "routines",
--- "races", "memory" (the variable `heap`) and "heap" (with words of its own)
---@field heap_bytes? integer
---@field depends_on_block? boolean
---@field packing? cudalua.Packing what it reads from `const long long *packed`
---@field foreign cudalua.Declaration[] the functions from cuda.declare_device that it calls
---@field storage {shared: integer, ["local"]: integer} bytes

---@class cudalua.Emitter: cudalua.Body
---@field lines string[]
---@field is_for_cpu boolean
---@field slots table<cudalua.Node, integer>
---@field results? string[] where the function's results go; with none, it returns its one result
---@field versions table<cudalua.Block, cudalua.Version> the loop that a block is in, if it is written twice
---@field fast? cudalua.Version the loop whose copy with fewer checks is being written
---@field unchecked cudalua.Node[] the run of checks that has not been tested yet
---@field faults cudalua.Node[][] the runs that have
---@field frames cudalua.Frames
---@field races? cudalua.Races
---@field path? string
---@field line? integer
local Emitter = {}
Emitter.__index = Emitter

---@param template string
---@param ... any
function Emitter:write(template, ...) self.lines[#self.lines + 1] = string.format(template, ...) end

--- Each statement gets its Lua line, so that profilers and sanitizers point into the Lua file.
---@param node cudalua.Node
function Emitter:place(node)
  if not node.line then return end
  if node.path == self.path then return self:write("#line %d", node.line) end
  self.path = node.path
  self:write("%s", format.line_directive(node.line, node.path))
end

---@param node cudalua.Node
---@param word string a C++ expression for the index of its word
---@return string
local function unspilled(node, word)
  return string.format(string.find(node.type, "^f") and "__longlong_as_double(spilled[%s])" or "spilled[%s]", word)
end

--- An infinity or a NaN is written as a call, which cannot stand in a static table.
---@param node cudalua.Node
---@return boolean
local function is_literal(node) return node.op == "constant" and (node.type == "bool" or node.value * 0 == 0) end

--- Statements, for the operations that are not one expression.
local statements = {}

---@param self cudalua.Emitter
---@param node cudalua.Node
function statements.store(self, node) self:write("  %s = %s;", expressions.element(node), name(node[3])) end

--- A run of checks is one branch, taken when the run ends.
---@param self cudalua.Emitter
---@param node cudalua.Node
function statements.check(self, node) table.insert(self.unchecked, node) end

---@param self cudalua.Emitter
---@param node cudalua.Node
function statements.checked(self, node)
  statements.check(self, node)
  self:end_checks()
  self:write("  %s = %s;", variable(node), name(node[3]))
end

---@param self cudalua.Emitter
---@param node cudalua.Node
function statements.invoke(self, node) self.frames:invoke(self, node) end

---@param self cudalua.Emitter
---@param node cudalua.Node
function statements.leave(self, node) self.frames:leave(self, node) end

--- Leaves by a node's fault, which shows no values, unless a C++ condition holds.
---@param condition string
---@param node cudalua.Node
function Emitter:fault_unless(condition, node)
  table.insert(self.faults, { { detail = node.detail, has_place = node.has_place } })
  self.needs.info = true
  self:write("  if (__builtin_expect(!(%s), 0)) goto fault%d;", condition, #self.faults)
end

--- Faults are described after the function's end, so that the path that passes its checks runs straight on.
function Emitter:end_checks()
  local conditions = {}
  for i, node in ipairs(self.unchecked) do
    conditions[i] = name(node[1])
  end
  if not conditions[1] then return end
  table.insert(self.faults, self.unchecked)
  self.needs.info, self.unchecked = true, {}
  self:write("  if (__builtin_expect(!(%s), 0)) goto fault%d;", table.concat(conditions, " && "), #self.faults)
end

---@param self cudalua.Emitter
---@param node cudalua.Node
function statements.print(self, node)
  local text, shown, at = {}, {}, 0
  for i, piece in ipairs(node.detail) do
    if piece.word then
      at, self.needs.memory = at + 1, true
      text[i], shown[at] = "%s", string.format(", cudalua::strings::printable(heap, %s).text", name(node[at]))
    elseif piece.node then
      at = at + 1
      local type, value = node[at].type or "", name(node[at])
      local is_plain_float = string.find(type, "^f") and not piece.format
      text[i] = type == "int" and string.gsub(piece.format or "%d", ".$", "ll%0")
        or type == "bool" and "%s"
        or piece.format
        or piece.is_signed and "%+.14g%s"
        or "%.14g%s"
      shown[at] = string.format(
        type == "int" and ", (long long)%s" or type == "bool" and ', %s ? "true" : "false"' or ", (double)%s",
        value
      ) .. (is_plain_float and string.format(", cudalua::lua::point(%s)", value) or "")
    else
      text[i] = escape(piece.stand_in or piece)
    end
  end
  self:write("  printf(%s%s);", format.c_string(table.concat(text) .. "\n"), table.concat(shown))
end

--- Constants, and numbers that were spilled, are looked up in a table. Other items are tested for in turn.
---@param self cudalua.Emitter
---@param node cudalua.Node
function statements.pick(self, node)
  local index, count, are_constant, slots = name(node[1]), #node - 1, true, {}
  for i = 2, #node do
    are_constant, slots[#slots + 1] = are_constant and is_literal(node[i]), self.slots[node[i]]
  end
  local at = string.format(node.is_exact and "%s - 1" or "%s >= 1 && %s <= %d ? %s - 1 : 0", index, index, count, index)
  if are_constant and count > 2 then
    self:write(
      "  { static const %s items[] = {%s}; %s = items[%s]; }",
      c_type(node),
      operands.list(node, 2),
      variable(node),
      at
    )
  elseif #slots == count then
    self:write(
      "  { static const int slots[] = {%s}; %s = %s; }",
      table.concat(slots, ", "),
      variable(node),
      unspilled(node, "slots[" .. at .. "]")
    )
  else
    self:write("  %s = %s;", variable(node), name(node[2]))
    for i = 2, count do
      self:write("  if (%s == %d) %s = %s;", index, i, variable(node), name(node[i + 1]))
    end
  end
end

---@param node cudalua.Node
function Emitter:operation(node)
  if node.known ~= nil then return end
  local deferral = self.fast and self.fast.deferral
  if deferral and node.op == "check" then return self:write("  passed = passed && %s;", name(node[1])) end
  if node.op ~= "check" and (ir.ops[node.op] ~= "pure" or MAY_TRAP[node.op]) then self:end_checks() end
  self:place(node)
  if self.races and self.races:before(node) then return end
  if statements[node.op] then return statements[node.op](self, node) end
  local offset = deferral and deferral.clamped[node] and deferrals.offset(node) or nil
  local expression = expressions.rules[node.op](node, offset)
  if is_risky_parity(node) then
    expression = string.format("cudalua::lua::disguised((%s)(%s))", c_type(node), expression)
  end
  self:write("  %s%s;", node.uses and variable(node) .. " = " or "", expression)
  if node.op == "consult" or node.op == "alter" then self.needs.memory = true end
  if node.op == "pow" or node.op == "call" and expressions.EXACT[node.detail] then self.needs.exact = true end
  if node.op == "effect" then self.needs[string.match(node.detail, "^([%w_]+)%.") or ""] = true end
  if node.foreign and not check.contains(self.foreign, node.foreign) then table.insert(self.foreign, node.foreign) end
  if node.op ~= "atomic" then return end
  self.needs.atomic = true
  if self.races then self.races:after_atomic(node) end
  if node.uses and node.detail.in_loop then
    self.needs.info = true
    self:write("  cudalua::stop_after_fault(info.status%s);", self.needs.heap and ", [&] { claim.leave(); }" or "")
  end
end

--- A block's parameters all take their arguments at once, so that `a, b = b, a` swaps.
---@param exit cudalua.Exit
function Emitter:pass_arguments(exit)
  local parameters, changed = exit.target.parameters, {}
  for position, parameter in ipairs(parameters) do
    if exit[position] ~= parameter then table.insert(changed, position) end
  end
  if #changed == 0 then return end
  local function given(position) return operands.given(parameters[position], name(exit[position])) end
  if #changed == 1 then return self:write("  %s = %s;", variable(parameters[changed[1]]), given(changed[1])) end
  local copies, moves = {}, {}
  for i, position in ipairs(changed) do
    copies[i] = string.format("const auto t%d = %s;", position, given(position))
    moves[i] = string.format("%s = t%d;", variable(parameters[position]), position)
  end
  self:write("  { %s %s }", table.concat(copies, " "), table.concat(moves, " "))
end

--- A jump within a loop that is written twice stays in its copy, and does not make the loop's test again.
---@param target cudalua.Block
---@param from cudalua.Block
---@return string
function Emitter:label(target, from)
  local version, position = self.versions[from], target.position
  local is_inside = version and version.has[target]
  if self.fast and self.fast.deferral and not is_inside then return "verdict" .. self.fast.blocks[1].position end
  local copy = is_inside and (self.fast and "fast" or target.version and "slow") or "block"
  local is_hinted = target.unrolling and position <= from.position and copy ~= "slow"
  return copy .. position .. (is_hinted and "_again" or "")
end

---@param block cudalua.Block
function Emitter:exit(block)
  local exit = block.exit
  if not exit then return self:write "  cudalua::stop();" end
  if not exit.target then
    for i, result in ipairs(self.results or {}) do
      if self.races then self.races:result(result, name(exit[i])) end
      self:write("  %s = %s;", result, name(exit[i]))
    end
    return self:write("  return%s;", not self.results and exit[1] and " " .. name(exit[1]) or "")
  end
  local keeper = keeper_of(block)
  if keeper then self:write("  cudalua::lua::%s();", keeper) end
  if exit.otherwise then
    self:write("  if (!%s) goto %s;", name(exit[1]), self:label(exit.otherwise, block))
  else
    self:pass_arguments(exit)
  end
  local falls = exit.target.position == block.position + 1 and not self.fast
  if not falls then self:write("  goto %s;", self:label(exit.target, block)) end
end

---@param node cudalua.Node
function Emitter:declare_storage(node)
  local space, element = node.detail.space, dtypes.facts[node.dtype].c_element
  if space == "dynamic" then
    return self:write("  %s%s = (%s)cudalua::lua::dynamic_shared();", c_type(node), variable(node), c_type(node))
  end
  self.storage[space] = self.storage[space] + (node.detail.count * node.dtype.size + 15) // 16 * 16
  self:write(
    "  %s%s %s[%d];",
    space == "shared" and "__shared__ " or "",
    element,
    variable(node),
    math.max(node.detail.count, 1)
  )
end

---@param floating cudalua.Node[]
function Emitter:choose_parameters(floating)
  local listed = {}
  for _, node in ipairs(floating) do
    local is_listed = node.op == "parameter" and node.type ~= "descriptor" and node.source.pattern ~= node.source.path
    listed[#listed + 1] = is_listed and node or nil
  end
  self.spilled = #listed > MOST_LISTED_PARAMETERS and listed or {}
  for slot, node in ipairs(self.spilled) do
    self.slots[node] = slot - 1
  end
  for _, node in ipairs(floating) do
    self.parameters[#self.parameters + 1] = node.op == "parameter" and not self.slots[node] and node or nil
  end
end

---@param floating cudalua.Node[]
function Emitter:declare_floating(floating)
  for _, node in ipairs(floating) do
    local value = self.slots[node] and unspilled(node, tostring(self.slots[node]))
      or node.op == "input" and node.input
      or expressions.rules[node.op] and expressions.rules[node.op](node)
    if value then self:write("  %s const %s = %s;", c_type(node), variable(node), value) end
    if node.op == "storage" then self:declare_storage(node) end
    if node.op == "shared_bytes" then self.needs.info = true end
  end
end

---@param blocks cudalua.Block[]
function Emitter:declare_variables(blocks)
  for _, block in ipairs(blocks) do
    local declarations = {}
    for _, list in ipairs { block.parameters, block.code } do
      for _, node in ipairs(list) do
        declarations[#declarations + 1] = node.uses
            and node.known == nil
            and string.format("%s %s;", c_type(node), variable(node))
          or nil
      end
    end
    if declarations[1] then self:write("  %s", table.concat(declarations, " ")) end
  end
end

---@param block cudalua.Block
---@param skipped table<cudalua.Node, true>
function Emitter:block(block, skipped)
  for _, node in ipairs(block.code) do
    if not skipped[node] then self:operation(node) end
  end
  self:end_checks()
  self:exit(block)
end

--- A pragma needs a loop statement. This one is empty, but each turn of the real loop goes through its end.
---@param header cudalua.Block
---@param copy "block"|"fast"
function Emitter:ask_to_unroll(header, copy)
  local label = copy .. header.position
  self:write("#pragma unroll%s", header.unrolling == "part" and " 4" or "")
  self:write("  for (;;) { goto %s_turn; %s_again:; }\n%s_turn:;", label, label, label)
end

--- Goes on after a loop that has put off its checks, or else has it run again from its start.
---@param version cudalua.Version
function Emitter:verdict(version)
  local header = version.blocks[1]
  self:write("verdict%d:", header.position)
  self:write("  if (__builtin_expect(passed, 1)) goto block%d;", version.deferral.way_out.position)
  for _, parameter in ipairs(header.parameters) do
    self:write("  %s = first_%s;", variable(parameter), variable(parameter))
  end
end

--- Writes a loop's test and its copy with fewer checks. The loop as it is follows. They share their variables.
---@param version cudalua.Version
function Emitter:fast_loop(version)
  local header = version.blocks[1]
  self:write("  if (!(%s)) goto slow%d;\n  {", version.test, header.position)
  if version.deferral then self:write "  bool passed = true;" end
  for _, parameter in ipairs(version.deferral and header.parameters or {}) do
    self:write("  const auto first_%s = %s;", variable(parameter), variable(parameter))
  end
  self.fast = version
  for _, block in ipairs(version.blocks) do
    self.versions[block] = version
    self:write("fast%d:;", block.position)
    if block.unrolling then self:ask_to_unroll(block, "fast") end
    self:block(block, version.proven)
  end
  self.fast = nil
  if version.deferral then self:verdict(version) end
  self:write("  }\nslow%d:;", header.position)
end

---@param block cudalua.Block
---@return boolean
function Emitter:is_jumped_to(block)
  if block.is_root then return block.position > 1 end
  for _, from in ipairs(block.predecessors) do
    if from.position ~= block.position - 1 or from.exit.otherwise == block or self.versions[from] then return true end
  end
  return false
end

---@param blocks cudalua.Block[]
---@param floating cudalua.Node[]
---@param is_for_cpu boolean
---@param results? string[] where the function's results go; with none, it returns its one result
---@param race_setting? cudalua.RaceSetting given for the option `races`
---@return cudalua.Body
return function(blocks, floating, is_for_cpu, results, race_setting)
  local self = { lines = {}, parameters = {}, slots = {}, needs = {}, foreign = {}, versions = {}, results = results }
  self.storage, self.unchecked, self.faults, self.is_for_cpu = { shared = 0, ["local"] = 0 }, {}, {}, is_for_cpu
  setmetatable(self, Emitter):choose_parameters(floating)
  self:declare_floating(floating)
  self.races = race_setting and Races.new(self, race_setting, blocks, floating)
  self:declare_variables(blocks)
  self.frames = frames.of(self, blocks)
  for _, block in ipairs(blocks) do
    for _, node in ipairs(block.code) do
      if node.allocates then
        self.needs.heap, self.needs.memory = true, true
      end
    end
  end
  for _, block in ipairs(blocks) do
    if self:is_jumped_to(block) then self:write("block%d:;", block.position) end
    if block.version then
      self:fast_loop(block.version)
    elseif block.unrolling then
      self:ask_to_unroll(block, "block")
    end
    self:block(block, {})
  end
  if self.races then self.races:finish() end
  write_faults(self)
  local is_large = graph.count_operations(blocks) > LARGE_KERNEL
  if is_for_cpu and is_large then self:write "  typedef void cudalua_kernel_is_large;" end
  self.text = table.concat(self.lines, "\n")
  return self
end
