--- A machine keeps the kernels that do one thing, such as summing floats, for each way that the arrays can lie.
--- src/bind/engine.c plans a walk, looks for its kernel in `kernels`, and calls `provide` if it is not there.

local dtypes = require "cudalua.base.dtypes"

local MOST_KEYS = 4096

--- What a kernel is wanted for. See `cudalua_walk_class` and `cudalua_job`.
---@class cudalua.Order
---@field device cudalua.Device
---@field engine string
---@field is_wide boolean
---@field rank integer
---@field outer_rank integer
---@field items integer
---@field held_runs integer
---@field operands cudalua.WalkedArray[] the outputs, and then the inputs
---@field size integer
---@field may_decline boolean
---@field is_cut boolean
---@field is_recorded boolean
---@field literals cudalua.DType[] a formula's, as are the next two
---@field steps cudalua.OrderedStep[]
---@field result string

---@class cudalua.WalkedArray
---@field lie string
---@field writes boolean
---@field dtype? cudalua.DType absent for a struct
---@field size integer 0 for a fold's output
---@field alignment integer

--- Its list part names its inputs, such as "leaf1", "literal2" or "step3".
---@class cudalua.OrderedStep
---@field number integer in engines/steps.lua
---@field dtype cudalua.DType
---@field [integer] string

---@class cudalua.Machine
---@field kernels table<integer, cudalua.Entry|integer> or how often one has been declined
---@field key_count integer
---@field compile fun(order: cudalua.Order, sightings: integer): cudalua.Entry? nil declines
---@field counts? boolean a map's function also takes its element's number
---@field step? integer the number of a step that folds rows as this machine does
---@field keeps_order? boolean a fold's values are numbered in the order of their shape
local Machine = {}
Machine.__index = Machine

---@param compile fun(order: cudalua.Order, sightings: integer): cudalua.Entry?
---@return cudalua.Machine
function Machine.new(compile) return setmetatable({ kernels = {}, key_count = 0, compile = compile }, Machine) end

--- Returns whether there is now a kernel. A program that keeps needing new ones starts afresh now and then.
---@param key integer
---@param order cudalua.Order
---@return boolean
function Machine:provide(key, order)
  local sightings = (math.tointeger(self.kernels[key] or 0) or 0) + 1
  local entry = self.compile(order, sightings)
  self.key_count = self.key_count + (sightings == 1 and 1 or 0)
  if self.key_count > MOST_KEYS then
    self.kernels, self.key_count = {}, 1
  end
  self.kernels[key] = entry or sightings
  return entry ~= nil
end

---@param operand cudalua.WalkedArray
---@return string
function Machine.c_type(operand)
  if operand.dtype then return dtypes.facts[operand.dtype].c_element end
  return string.format("cudalua::record<%d, %d>", operand.size, operand.alignment)
end

---@param order cudalua.Order
---@return string
function Machine.index_type(order) return order.is_wide and "long long" or "int" end

--- C++ that names one of the order's arrays.
---@param order cudalua.Order
---@param number integer
---@param input_type? string replaces that of an input
---@return string
function Machine.operand(order, number, input_type)
  local operand = order.operands[number]
  local c_type = operand.writes and Machine.c_type(operand) or "const " .. (input_type or Machine.c_type(operand))
  return string.format("cudalua::operand<%s, '%s', %d>()", c_type, operand.lie, number - 1)
end

--- A kernel's last parameter.
---@param order cudalua.Order
---@return string
function Machine.walk_parameter(order)
  return string.format("cudalua::walk<%d, %d> walk", order.rank, #order.operands)
end

--- Each engine's header, and the arguments of its template.
local ENGINES = {
  map_runs = { "elementwise.cuh", "<${index}, ${items}>" },
  map_spread = { "elementwise.cuh", "<${index}, ${items}>" },
  map_tiles = { "elementwise.cuh", "<${index}, ${items}>" },
  map_loops = { "cpu/elementwise.cuh", "<${is_pure}>" },
  reduce_along = { "reduce.cuh", "<${index}, ${items}, ${outer_rank}>" },
  reduce_across = { "reduce.cuh", "<${index}, ${items}, ${outer_rank}>" },
  loop_along = { "cpu/reduce.cuh", "" },
  loop_across = { "cpu/reduce.cuh", "" },
}

--- How a kernel calls its engine.
---@class cudalua.EngineCall
---@field header string
---@field parameter string the kernel's last
---@field statement string

--- What an engine is called with.
---@class cudalua.EngineUse
---@field functions string C++: what a map applies; or a fold, and what loads its values
---@field is_pure? boolean no call of what is applied can affect another
---@field input_type? string replaces that of the inputs

---@param order cudalua.Order
---@param use cudalua.EngineUse
---@return cudalua.EngineCall
function Machine.engine_call(order, use)
  local arguments, engine = { use.functions, "walk" }, ENGINES[order.engine]
  for i, operand in ipairs(order.operands) do
    local is_fold_output = operand.writes and operand.size == 0
    if not is_fold_output then table.insert(arguments, Machine.operand(order, i, use.input_type)) end
  end
  local template = string.gsub(engine[2], "%${([%w_]+)}", {
    index = Machine.index_type(order),
    items = order.items,
    outer_rank = order.outer_rank,
    is_pure = tostring(use.is_pure == true),
  })
  return {
    header = engine[1],
    parameter = Machine.walk_parameter(order),
    statement = string.format("cudalua::%s%s(%s)", order.engine, template, table.concat(arguments, ",\n    ")),
  }
end

return Machine
