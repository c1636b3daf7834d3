--- The functions that formulas are made of. Each is a Lua function of single values, translated for some dtypes.

local core = require "cudalua.core"

--- A function that captures only constants, and the dtypes that it is called with.
---@class cudalua.Step
---@field name string
---@field number integer by which C knows it
---@field takes cudalua.DType[]
---@field translation cudalua.Functor
---@field on_cpu? cudalua.Functor gives the same results, in a way that suits the CPU

local steps = {
  --- By number. That of a cast, 0, is not among them.
  ---@type table<integer, cudalua.Step>
  numbered = {},
  --- The steps that fold rows, by number. A `fold` is C++: one of kernels/folds.cuh.
  ---@type table<integer, { name: string, fold: string }>
  folds = {},
}

---@type table<function, table<string, cudalua.Step>>
local known = {}

---@param name string
---@param fn function
---@param takes cudalua.DType[]
---@param result cudalua.DType
---@return cudalua.Functor
local function translate(name, fn, takes, result)
  local call = { count = #takes, stored = takes, given = {}, cast_to = result }
  local functor = require("cudalua.compiler.init").functor({ fn = fn, name = name, options = {} }, call)
  functor.make_guard = nil
  return functor
end

---@param name string
---@param fn function
---@param takes cudalua.DType[]
---@param result cudalua.DType what its result is cast to
---@param on_cpu? function
---@return cudalua.Step
function steps.of(name, fn, takes, result, on_cpu)
  local words = { result.name }
  for i, dtype in ipairs(takes) do
    words[i + 1] = dtype.name
  end
  local key = table.concat(words, " ")
  known[fn] = known[fn] or {}
  if known[fn][key] then return known[fn][key] end

  local step = { name = name, takes = takes, number = core.serial(), translation = translate(name, fn, takes, result) }
  step.on_cpu = on_cpu and translate(name, on_cpu, takes, result)
  steps.numbered[step.number], known[fn][key] = step, step
  return step
end

---@param name string
---@param fold string C++: one of kernels/folds.cuh
---@return integer number
function steps.add_fold(name, fold)
  local number = core.serial()
  steps.folds[number] = { name = name, fold = fold }
  return number
end

return steps
