--- `cuda.vectorize` and `a:map`, and the object that vectorize, guvectorize and reduce return.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local elementwise = require "cudalua.ops.elementwise"
local functors = require "cudalua.engines.functors"
local jit = require "cudalua.kernels.jit"
local kernel = require "cudalua.kernels.kernel"
local operands = require "cudalua.ops.operands"
local stand_ins = require "cudalua.base.stand_ins"

--- What such an object holds.
---@class cudalua.ArrayFunction
---@field title string
---@field call? fun(...: any): any nil once freed
---@field into? fun(...: any): any

local vectorize = {}

---@param self userdata
---@return cudalua.ArrayFunction
local function usable(self)
  local contents = core.unwrap("array function", self)
  if not contents.call then check.fail("attempt to use %s, which was freed", contents.title) end
  return contents
end

---@param self userdata
---@param ... any
---@return any ...
function vectorize.__call(self, ...) return usable(self).call(...) end

---@param self userdata
---@param ... any the outputs, and then the arguments
---@return cudalua.Array ...
function vectorize.into(self, ...) return (usable(self).into or check.fail("%s has no 'into'", self))(...) end

function vectorize.__tostring(self) return core.unwrap("array function", self).title end

function vectorize.free(self)
  local contents = core.unwrap("array function", self)
  contents.call, contents.into, stand_ins[self] = nil, nil, nil
end
vectorize.__close = vectorize.free

---@param given_fn function
---@param given? cudalua.Options
---@return userdata
function vectorize.vectorize(given_fn, given)
  local fn, chosen = jit.check_function(1, "vectorize", given_fn), kernel.read_lua_options(given, "dtype")
  local name, target, arity =
    chosen.name or core.name_of(fn) or "vectorized function", kernel.target(chosen), debug.getinfo(fn, "u").nparams
  local operation = functors.operation(name, fn, chosen)
  local takes = check.counted(arity, "argument")
  local contents = { title = "vectorized function of " .. takes }

  function contents.call(...)
    local list = table.pack(...)
    if list.n ~= arity then check.fail("'%s' takes %s, got %d", name, takes, list.n) end
    local device = operands.gather(name, list, target, true)
    return elementwise.run(operation, device, list, { dtype = chosen.dtype, gives_structs = true })
  end

  function contents.into(...)
    local list, count = table.pack(...), select("#", ...) - arity
    if count < 1 then check.fail("'into' takes the outputs and then %s, got %d in all", takes, list.n) end
    local outputs = { table.unpack(list, 1, count) }
    for i = 1, count do
      check.argument(i, "into", "array", outputs[i])
      if not operands.are_equal(outputs[i].shape, outputs[1].shape) then
        check.fail("the outputs have different shapes, %s and %s", outputs[1].shape, outputs[i].shape)
      end
    end
    local device = operands.gather(name, list, target, true)
    return elementwise.run(
      operation,
      device,
      table.pack(table.unpack(list, count + 1, list.n)),
      { dtype = chosen.dtype, outputs = outputs }
    )
  end

  local object = core.wrap("array function", contents)
  stand_ins[object] = fn
  return object
end

---@param array cudalua.Array
---@param fn function
---@param given? cudalua.Options
---@return cudalua.Array ...
function vectorize.map(array, fn, given)
  check.receiver("map", "array", array)
  return usable(vectorize.vectorize(jit.check_operation("map", 1, fn), given)).call(array)
end

return vectorize
