--- Wraps a function as a kernel that calls it once for each index of a shape, as if it were written
---
---     function(size, rows, columns)
---       local n = cuda.grid(1)
---       if n <= size then fn((n - 1) // columns + 1, (n - 1) % columns + 1) end
---     end
---
--- If arrays follow the extents, the function is given `a[i][j]` of each, in place of `i, j`.

local arrays = require "cudalua.compiler.infer.arrays"
local inputs = require "cudalua.compiler.wrappers.inputs"
local operators = require "cudalua.compiler.infer.operators"
local passes = require "cudalua.compiler.passes"
local public_names = require "cudalua.base.public_names"
local text = require "cudalua.compiler.wrappers.text"

---@class cudalua.Sweep
---@field caller string such as "cuda.parallel_for"
---@field arrays integer how many follow the extents
---@field inputs integer how many of those, from the first, are read-only

local grid = public_names.intrinsic "cuda.grid"

-- The next two are compiled into the kernel.

local function visit_own_index(visit, size)
  local n = grid(1)
  if n <= size then visit(n) end
end

local function split_last_axis(n, extent) return (n - 1) % extent + 1, (n - 1) // extent + 1 end

--- The index, with an entry for each axis, that comes n-th.
---@param b cudalua.Builder
---@param n cudalua.Value
---@param extents cudalua.Value[]
---@return cudalua.Value[]
local function unravel(b, n, extents)
  local index = { n }
  for axis = #extents, 2, -1 do
    index[axis], index[1] = table.unpack(operators.call_library(b, split_last_axis, { index[1], extents[axis] }))
  end
  return index
end

--- What lies at the index: an element, or an array that messages describe as a whole one.
---@param b cudalua.Builder
---@param array cudalua.Value
---@param index cudalua.Value[]
---@return cudalua.Value
local function block_at(b, array, index)
  for _, entry in ipairs(index) do
    array = arrays.with(arrays.row(b, array, entry --[[@as cudalua.Node]]), { whole = false })
  end
  return #array.shape > 0 and array or arrays.load(b, array)
end

--- The guard takes the function, the count of indices, the extents, and then the arrays.
---@param request cudalua.Request
---@param arguments any[] all of those but the function
---@param loop cudalua.Sweep
---@return cudalua.Translation
return function(request, arguments, loop)
  local rank = #arguments - 1 - loop.arrays
  local function enter(b)
    local callee, imported = inputs.callee(b, request), {}
    for i, argument in ipairs(arguments) do
      imported[i] = inputs.argument(b, i, argument)
    end
    local function visit(_, given)
      local index, blocks = unravel(b, given[1], { table.unpack(imported, 2, 1 + rank) }), {}
      for i = 1, loop.arrays do
        local read_only = i <= loop.inputs and string.format("the inputs of %s are read-only", loop.caller) or nil
        blocks[i] = block_at(b, arrays.with(imported[1 + rank + i], { read_only = read_only }), index)
      end
      b:call(callee, loop.arrays > 0 and blocks or index, false)
    end
    operators.call_library(b, visit_own_index, { { kind = "intrinsic", name = "visit", apply = visit }, imported[1] })
    return {}
  end
  local title = string.format("kernel '%s'", request.name)
  local wrapping = { title = title, enter = enter, forbids_threads = loop.caller, actors = "LOOP" }
  return text.kernel(request.name, passes.run(request, wrapping))
end
