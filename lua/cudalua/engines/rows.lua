--- Writes the body of a kernel for a formula with folds (src/core/rows.h). Each fold is a pass over the row, which
--- computes just the steps that lead to it, and so is the final store. For `a / a:sum { 2, keepdims = true }`:
---
---   const held_row<...> row(walk);
---   const auto input1 = row.take(operand<const float, 'D', 1>());
---   const auto step1 = row.spread(row.fold(sum<float, float>(), [=](float leaf1) { return leaf1; }, input1));
---   row.store(operand<float, 'D', 0>(), [=](float leaf1) { ...; return step2; }, input1);

local Machine = require "cudalua.engines.machine"
local steps = require "cudalua.engines.steps"

--- By how the output lies.
local STORES = { D = "store", Z = "store_reduced" }

local rows = {}

---@class cudalua.RowWriter
---@field order cudalua.Order
---@field lines string[] a statement for each step that is no fold
---@field statements string[]
---@field is_taken table<integer, boolean> by leaf

---@param ordered cudalua.OrderedStep
---@return string?
local function fold_of(ordered) return (steps.folds[ordered.number] or {}).fold end

--- The terms that lead to one within a pass. Earlier folds are among them, but not what led to those.
---@param order cudalua.Order
---@param term string
---@return table<string, boolean>
local function needed_for(order, term)
  local is_needed = { [term] = true }
  for i = #order.steps, 1, -1 do
    local ordered = order.steps[i]
    for _, input in ipairs(is_needed["step" .. i] and not fold_of(ordered) and ordered or {}) do
      is_needed[input] = true
    end
  end
  return is_needed
end

--- A pass's last arguments: the function that gives `value`, and its inputs.
---@param self cudalua.RowWriter
---@param term string
---@param value string C++ that uses the term
---@param input_of fun(self: cudalua.RowWriter, leaf: integer): string
---@return string
local function pass_to(self, term, value, input_of)
  local order, is_needed = self.order, needed_for(self.order, term)
  local parameters, inputs, body = {}, {}, {}
  for leaf = 1, #order.operands - 1 do
    if is_needed["leaf" .. leaf] then
      table.insert(parameters, string.format("%s leaf%d", Machine.c_type(order.operands[leaf + 1]), leaf))
      table.insert(inputs, ", " .. input_of(self, leaf))
    end
  end
  for i, line in ipairs(self.lines) do
    table.insert(body, is_needed["step" .. i] and line or "")
  end
  local template = "[=](%s) {\n%s    return %s;\n  }%s"
  return string.format(template, table.concat(parameters, ", "), table.concat(body), value, table.concat(inputs))
end

---@param self cudalua.RowWriter
---@param leaf integer
---@return string
local function operand_of(self, leaf) return Machine.operand(self.order, leaf + 1) end

--- A leaf is taken just before the first pass that needs it.
---@param self cudalua.RowWriter
---@param leaf integer
---@return string
local function taken(self, leaf)
  if not self.is_taken[leaf] then
    table.insert(self.statements, string.format("const auto input%d = row.take(%s)", leaf, operand_of(self, leaf)))
    self.is_taken[leaf] = true
  end
  return "input" .. leaf
end

---@param order cudalua.Order
---@return string
local function row_type(order)
  local index = Machine.index_type(order)
  if order.held_runs == 0 then return string.format("streamed_row<%s, %d, decltype(walk)>", index, order.items) end
  return string.format("held_row<%s, %d, %d, decltype(walk)>", index, order.items, order.held_runs)
end

---@param order cudalua.Order
---@param lines string[] a statement for each step, which is empty for a fold
---@return string
function rows.body(order, lines)
  ---@type cudalua.RowWriter
  local self = { order = order, lines = lines, statements = {}, is_taken = {} }
  local output, last_fold = order.operands[1], 0
  local is_reduced = output.lie == "Z"
  for i, ordered in ipairs(order.steps) do
    last_fold = fold_of(ordered) and i or last_fold
  end

  table.insert(self.statements, string.format("const cudalua::%s row(walk)", row_type(order)))
  for i, ordered in ipairs(order.steps) do
    if fold_of(ordered) then
      local folded = string.format("row.fold(%s(), %s)", fold_of(ordered), pass_to(self, ordered[1], ordered[1], taken))
      if i < last_fold or not is_reduced then folded = string.format("row.spread(%s)", folded) end
      table.insert(self.statements, string.format("const auto step%d = %s", i, folded))
    end
  end
  local value = string.format("cudalua::convert<%s>(%s)", Machine.c_type(output), order.result)
  local store = STORES[output.lie] or "store_spread"
  local pass = pass_to(self, order.result, value, store == "store" and taken or operand_of)
  table.insert(self.statements, string.format("row.%s(%s, %s)", store, Machine.operand(order, 1), pass))
  return "  " .. table.concat(self.statements, ";\n  ") .. ";\n"
end

return rows
