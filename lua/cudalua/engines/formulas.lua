--- Writes the kernels of formulas (src/core/formula.h), and decides which are worth compiling.
---
--- Every step stores its result in its own dtype, and no product is fused with a sum. So a formula gives the same bits
--- as its steps do one by one. For `(a + b) * 2`, the kernel is in outline:
---
---   const auto value = [=](float leaf1, float leaf2) {
---     float step1; function1{info}(0, leaf1, leaf2, step1);
---     float step2; function2{info}(0, step1, literal1, step2);
---     return step2;
---   };
---   map_runs([=](float &out, auto... leaves) { out = value(leaves...); }, walk, ...);

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"
local Machine = require "cudalua.engines.machine"
local Module = require "cudalua.toolchain.module"
local Program = require "cudalua.toolchain.program"
local rows = require "cudalua.engines.rows"
local steps = require "cudalua.engines.steps"

local facts = dtypes.facts

local SYMBOL, CAST = "cudalua_formula", 0
local SOURCE = [[
${includes}#include "cast.cuh"
#include "${header}"
${definitions}extern "C" __global__ void ${symbol}(${parameters}) {
${body}}
]]

local formulas = {}

--- What the C++ of a formula's steps needs.
---@class cudalua.FormulaText
---@field lines string[] a statement for each step
---@field names string[] the steps', without repeats
---@field includes string[]
---@field definitions string[]
---@field structs table<cudalua.Step, string> named in order of use, so that the text does not depend on history
---@field is_for_cpu boolean

---@param list string[]
---@param item string
local function add_once(list, item)
  if not check.contains(list, item) then table.insert(list, item) end
end

---@param dtype cudalua.DType
---@param term string
---@return string
local function converted(dtype, term) return string.format("cudalua::convert<%s>(%s)", facts[dtype].c_element, term) end

---@param text cudalua.FormulaText
---@param step cudalua.Step
---@return string
local function struct_of(text, step)
  if not text.structs[step] then
    local translation = text.is_for_cpu and step.on_cpu or step.translation
    text.structs[step] = "function" .. #text.definitions + 1
    table.insert(text.definitions, translation.definition(text.structs[step]))
    add_once(text.includes, translation.includes)
  end
  return text.structs[step]
end

---@param text cudalua.FormulaText
---@param ordered cudalua.OrderedStep
local function write_step(text, ordered)
  local name, c_type, step = "step" .. #text.lines + 1, facts[ordered.dtype].c_element, steps.numbered[ordered.number]
  local fold = steps.folds[ordered.number]
  local line
  if fold then
    line = ""
  elseif step then
    local arguments = {}
    for i, term in ipairs(ordered) do
      arguments[i] = converted(step.takes[i], term)
    end
    local call = string.format("%s{info}(0, %s, %s)", struct_of(text, step), table.concat(arguments, ", "), name)
    line = string.format("    %s %s = {};\n    %s;\n", c_type, name, call)
  else
    line = string.format("    const %s %s = %s;\n", c_type, name, converted(ordered.dtype, ordered[1]))
  end
  table.insert(text.lines, line)
  add_once(text.names, fold and fold.name or step and step.name or "astype")
end

--- For profiles: "operator +", or else such as "fused * + sqrt sum".
---@param names string[]
---@return string
local function title_of(names)
  if #names == 1 then return names[1] end
  return "fused " .. string.gsub(string.gsub(table.concat(names, " "), "operator ", ""), "cuda%.math%.", "")
end

--- For the engines that take a function of the leaves.
---@param order cudalua.Order
---@param lines string[]
---@param use cudalua.EngineUse
---@return string body
---@return string header
local function body_with_value(order, lines, use)
  local call, leaves = Machine.engine_call(order, use), {}
  for i = 2, #order.operands do
    table.insert(leaves, string.format("%s leaf%d", use.input_type or Machine.c_type(order.operands[i]), i - 1))
  end
  local template = "  const auto value = [=](%s) {\n%s    return %s;\n  };\n  %s;\n"
  return string.format(template, table.concat(leaves, ", "), table.concat(lines), order.result, call.statement),
    call.header
end

---@param order cudalua.Order
---@param use? cudalua.EngineUse none for a formula with folds
---@param ending? string the name of what is done with the formula's values
---@return cudalua.Entry
local function compile(order, use, ending)
  local is_for_cpu = order.device.kind == "cpu"
  ---@type cudalua.FormulaText
  local text = { lines = {}, names = {}, includes = {}, definitions = {}, structs = {}, is_for_cpu = is_for_cpu }
  for _, ordered in ipairs(order.steps) do
    write_step(text, ordered)
  end
  table.insert(text.names, ending or not text.names[1] and (order.literals[1] and "fill" or "copy") or nil)

  local parameters, body, header = { "cudalua_launch_info info" }, nil, "rows.cuh"
  for i, dtype in ipairs(order.literals) do
    table.insert(parameters, string.format("%s literal%d", facts[dtype].c_element, i))
  end
  table.insert(parameters, Machine.walk_parameter(order))
  if use then
    body, header = body_with_value(order, text.lines, use)
  end
  local source = string.gsub(SOURCE, "%${([%w_]+)}", {
    includes = table.concat(text.includes),
    header = header,
    definitions = table.concat(text.definitions),
    symbol = SYMBOL,
    parameters = table.concat(parameters, ", "),
    body = body or rows.body(order, text.lines),
  })

  local title = title_of(text.names)
  local module = Module.open(Program.generated(source, { name = title, fma = false }), order.device, { SYMBOL })
  local entry = module:entry(SYMBOL, title)
  module:free()
  return entry
end

--- Roughly how long one step takes by itself, in seconds.
---@param order cudalua.Order
---@return number
local function step_seconds(order) return 3e-6 + order.size / (order.device.kind == "cpu" and 1e9 or 1e11) end

--- The other way is to run the steps one by one, whose kernels serve many formulas.
---@param order cudalua.Order
---@param sightings integer
---@return boolean
local function is_worth_fusing(order, sightings)
  local LARGE, COMPILE_SECONDS = 1 << 20, 0.05
  -- A loop that outgrows one formula is cut in many different places, so each piece has to pay for itself.
  if order.is_cut then return sightings * #order.steps * step_seconds(order) >= COMPILE_SECONDS end
  return order.size >= LARGE or sightings > 1
end

--- The other way is the CPU's own loop, which needs no compiler.
---@param order cudalua.Order
---@param sightings integer
---@return boolean
local function is_worth_moving(order, sightings)
  local MANY = 1 << 21
  return sightings * order.size >= MANY
end

---@param order cudalua.Order
---@param is_worth_it boolean
---@return boolean
local function declines(order, is_worth_it)
  return order.may_decline and not ((is_worth_it or order.is_recorded) and core.toolchain(order.device.kind))
end

--- The machine that writes formulas to arrays.
---@return cudalua.Machine
function formulas.store_machine()
  return Machine.new(function(order, sightings)
    local first = order.steps[1]
    local only_moves = order.device.kind == "cpu" and #order.steps <= 1 and not (first and first.number ~= CAST)
    local is_worth_it = only_moves and is_worth_moving(order, sightings)
      or not only_moves and (#order.steps <= 1 or is_worth_fusing(order, sightings))
    if declines(order, is_worth_it) then return nil end
    if order.engine == "fold_rows" then return compile(order) end
    local output = Machine.c_type(order.operands[1])
    local apply = "[=](%s &out, auto... leaves) { out = cudalua::convert<%s>(value(leaves...)); }"
    return compile(order, { functions = string.format(apply, output, output), is_pure = true })
  end)
end

--- A machine that folds formulas.
---@param name string
---@param fold string C++: one of kernels/folds.cuh
---@param input_type? string replaces that of the one leaf
---@return cudalua.Machine
function formulas.fold_machine(name, fold, input_type)
  return Machine.new(function(order, sightings)
    if declines(order, is_worth_fusing(order, sightings)) then return nil end
    return compile(order, { functions = fold .. "(), value", input_type = input_type }, name)
  end)
end

return formulas
