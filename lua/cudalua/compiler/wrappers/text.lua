--- The pieces of C++ that every wrapper puts around a compiled body.

local format = require "cudalua.base.format"
local make_guard = require "cudalua.compiler.back.guard"
local moves = require "cudalua.compiler.infer.moves"
local operands = require "cudalua.compiler.back.operands"

local LONGEST_TITLE, LONGEST_SYMBOL = 120, 60

local text = {
  --- What places a thread of a kernel among the random streams.
  THREAD_POSITION = "(unsigned long long)blockIdx.x * blockDim.x + threadIdx.x, "
    .. "blockIdx.y * blockDim.y + threadIdx.y, blockIdx.z * blockDim.z + threadIdx.z",
}

--- Replaces each `${name}` in a template. What is put in is not looked at again.
---@param template string
---@param pieces table<string, string?>
---@return string
function text.fill(template, pieces) return (string.gsub(template, "%${([%w_]+)}", pieces)) end

--- The headers that the body needs, and the declarations of the foreign functions that it calls.
---@param body cudalua.Body
---@param ... string other files of kernels/
---@return string
function text.includes(body, ...)
  local files = { "lua.cuh", ... }
  for _, need in ipairs { "atomic", "exact", "random" } do
    if body.needs[need] then table.insert(files, need .. ".cuh") end
  end
  if body.needs.memory or body.needs.routines then table.insert(files, "tables.cuh") end
  if body.trackers then table.insert(files, "moves.cuh") end
  if body.needs.grid_barrier then table.insert(files, "grid.cuh") end
  if body.needs.races then table.insert(files, "cpu/races.cuh") end
  local lines = '#include "' .. table.concat(files, '"\n#include "') .. '"\n'
  for _, declared in ipairs(body.foreign) do
    if not string.find(lines, declared.wrapper, 1, true) then lines = lines .. declared.wrapper end
  end
  return lines
end

--- A list of C++ parameters.
---@class cudalua.Parameters
---@field declarations string[] such as "int v7"
---@field names string[] such as "v7"
local Parameters = {}
Parameters.__index = Parameters

---@return cudalua.Parameters
function text.parameters() return setmetatable({ declarations = {}, names = {} }, Parameters) end

---@param c_type string
---@param name string
function Parameters:add(c_type, name)
  table.insert(self.declarations, c_type .. " " .. name)
  table.insert(self.names, name)
end

--- Adds those that the guard's results fill.
---@param body cudalua.Body
function Parameters:add_guarded(body)
  for _, node in ipairs(body.parameters) do
    self:add(operands.c_type(node), operands.name(node))
  end
  if body.spilled[1] then self:add("const long long *", "spilled") end
  if body.packing then self:add("const long long *", "packed") end
end

--- The launch's own parameter, and then those that the guard's results fill.
---@param body cudalua.Body
---@return cudalua.Parameters
function text.kernel_parameters(body)
  local parameters = text.parameters()
  parameters:add("cudalua_launch_info", "info")
  parameters:add_guarded(body)
  return parameters
end

--- What a kernel starts with if its threads need heaps.
---@param body cudalua.Body
---@return string
function text.claim(body)
  if not body.heap_bytes then return "" end
  return string.format(
    "  const cudalua::heap_claim claim(info, %d);\n  const cudalua::heap_tenure tenure = {claim};\n",
    body.heap_bytes // 8
  )
end

--- The body between braces, after what it expects to find.
---@param body cudalua.Body
---@param position string the arguments that place a thread among the random streams
---@param opening? string
---@return string
function text.block(body, position, opening)
  local title = string.gsub(string.sub(body.title, 1, LONGEST_TITLE), "%%", "%%%%")
  return string.format(
    "{\n  [[maybe_unused]] const char *const ending = %s;\n%s%s%s%s%s\n}\n",
    format.c_string(string.format("\n  in %s, %%t", title)),
    opening or "",
    body.needs.memory
        and string.format(
          "  cudalua::heap heap(%s, %d, packed);\n",
          body.heap_bytes and "claim.memory" or "nullptr",
          (body.heap_bytes or 0) // 8
        )
      or "",
    body.needs.random and string.format("  cudalua::generator random(cudalua::key_of(info), %s);\n", position) or "",
    body.needs.grid_barrier and "  cudalua::grid_barrier grid_barrier(info.status);\n" or "",
    moves.declarations(body.trackers) .. body.text
  )
end

--- A name that profilers can show.
---@param name string
---@return string
function text.symbol(name) return "lua_" .. string.gsub(string.sub(name, 1, LONGEST_SYMBOL), "[^A-Za-z0-9_]", "_") end

--- Each completes "bad ... kernel 'name'", for the parameters that the guard's results fill.
---@param body cudalua.Body
---@return string[]
local function labels_of(body)
  local labels = {}
  for i, node in ipairs(body.parameters) do
    local source = node.source --[[@as cudalua.Source]]
    labels[i] = source.how == "argument" and string.format("argument #%d to", source.key)
      or string.format("value '%s' in", source.name)
  end
  if body.spilled[1] then table.insert(labels, "list in") end
  if body.packing then table.insert(labels, "table in") end
  return labels
end

---@param source string
---@param symbol string
---@param body cudalua.Body
---@return cudalua.Translation
function text.translation(source, symbol, body)
  return {
    source = source,
    symbol = symbol,
    labels = labels_of(body),
    needs = body.needs,
    heap_bytes = body.heap_bytes,
    depends_on_block = body.depends_on_block,
    notes = body.notes,
    foreign = body.foreign,
    make_guard = function(upload) return make_guard(body.captures, body, upload) end,
  }
end

--- A kernel that consists of the body.
---@param name string
---@param body cudalua.Body
---@return cudalua.Translation
function text.kernel(name, body)
  local symbol = text.symbol(name)
  local source = string.format(
    '%sextern "C" __global__ void %s(%s) %s',
    text.includes(body),
    symbol,
    table.concat(text.kernel_parameters(body).declarations, ", "),
    text.block(body, text.THREAD_POSITION, text.claim(body))
  )
  return text.translation(source, symbol, body)
end

return text
