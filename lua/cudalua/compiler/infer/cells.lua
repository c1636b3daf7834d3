--- Variables that several functions share and assign. Each is a table with one field, so it dissolves as tables do.
---
--- A local of the kernel's gets its cell when a closure takes it; see front/sharing.lua. With the option `scratch`, so
--- does a captured variable, or a field of a captured table, once anything assigns it. Those cells are made at the
--- thread's start, from the host's values.

local classes = require "cudalua.compiler.infer.classes"
local data = require "cudalua.compiler.infer.data"
local escapes = require "cudalua.compiler.infer.escapes"
local cases = require "cudalua.compiler.infer.cases"
local heaped = require "cudalua.compiler.infer.heaped"
local records = require "cudalua.compiler.infer.records"
local store = require "cudalua.compiler.infer.store"
local values = require "cudalua.compiler.infer.values"

--- A thread's own copy of something captured.
---@class cudalua.Cell: cudalua.Maker
---@field initial cudalua.Value
---@field table? cudalua.Value in this pass

local FIELD, RAW = { kind = "string", text = "value" }, { record = records, heaped = heaped }

local cells = {}

--- Closures of one function that meet may hold different cells, or the upvalues of different captured functions.
---@param b cudalua.Builder
---@param held cudalua.Value
---@param use fun(one: cudalua.Value): cudalua.Value?
---@return cudalua.Value
function cells.across(b, held, use) return cases.result(b, values.present(b, held), nil, use) end

---@param b cudalua.Builder
---@param cell cudalua.Value
---@return cudalua.Value
function cells.get(b, cell)
  return cells.across(b, cell, function(own) return RAW[own.kind].get(b, own, FIELD) end)
end

---@param b cudalua.Builder
---@param cell cudalua.Value
---@param value cudalua.Value
function cells.set(b, cell, value)
  cells.across(b, cell, function(own) RAW[own.kind].set(b, own, FIELD, value) end)
end

---@param b cudalua.Builder
---@param maker cudalua.Maker
---@param value cudalua.Value
---@param at? cudalua.Node where it lies, if it is in the heap
---@return cudalua.Value
function cells.new(b, maker, value, at)
  local cell = maker.class and heaped.new(b, maker.class, at) or records.new(b, maker)
  cells.set(b, cell, value)
  return cell
end

--- Makes the cells for what is captured. Those in the heap have fixed addresses, which a routine can use too.
---@param b cudalua.Builder
function cells.start_pass(b)
  for _, cell in ipairs(b.cells) do
    cell.table = cells.new(b, cell, cell.initial, cell.class and data.words(b, classes.plan(cell.class).size))
  end
end

--- Gives something captured a cell from the next pass on.
---@param b cudalua.Builder
---@param initial cudalua.Value
---@return cudalua.Cell
function cells.add(b, initial)
  local cell = { initial = initial }
  table.insert(b.cells, cell)
  b:learn()
  return cell
end

--- The table of such a cell. A routine's store starts empty, so it can reach only those in the heap.
---@param b cudalua.Builder
---@param cell cudalua.Cell
---@return cudalua.Value
function cells.table_of(b, cell)
  local own = cell.table or b:stop()
  if own.kind == "record" and not store.find(b.store, own) then escapes.give_up(b, own, {}) end
  return own
end

--- An upvalue of a captured function.
---@param b cudalua.Builder
---@param fn cudalua.Value
---@param index integer from 0
---@return cudalua.Value
function cells.get_upvalue(b, fn, index)
  local cell = b.options.scratch and b.captures:variable(fn, index).cell
  return cell and cells.get(b, cells.table_of(b, cell)) or b.captures:upvalue(fn, index)
end

---@param b cudalua.Builder
---@param fn cudalua.Value
---@param index integer
---@param value cudalua.Value
---@param name any
function cells.set_upvalue(b, fn, index, value, name)
  if not b.options.scratch then b:refuse_assignment(heaped.CAPTURED, name and "'" .. name .. "'" or "an upvalue") end
  local variable = b.captures:variable(fn, index)
  variable.cell = variable.cell or cells.add(b, b.captures:upvalue(fn, index))
  if variable.cell.table then cells.set(b, cells.table_of(b, variable.cell), value) end
end

return cells
