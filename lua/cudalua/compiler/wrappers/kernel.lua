--- Wraps a function as a kernel, which every thread calls with the launch's arguments.

local arrays = require "cudalua.compiler.infer.arrays"
local inputs = require "cudalua.compiler.wrappers.inputs"
local passes = require "cudalua.compiler.passes"
local text = require "cudalua.compiler.wrappers.text"

--- Each may become one of the kernel's parameters, which are limited.
local MOST_VARARGS = 90

--- A declared float is a float32 or a float64, and no longer a Lua float.
---@param value cudalua.Value
---@param declared cudalua.Declared
local function apply_declaration(value, declared)
  local type = arrays.element_type(declared.dtype)
  if value.kind == "scalar" then
    value.type = type
  elseif value.kind == "complex" then
    value.real.type, value.imag.type = type, type
  end
end

--- The guard takes the function and its arguments.
---@param request cudalua.Request
---@param arguments table with their count in `n`
---@param signature? cudalua.Signature
---@return cudalua.Translation
return function(request, arguments, signature)
  local function enter(b)
    local callee, imported = inputs.callee(b, request), {}
    local proto = callee.proto
    local count = proto.parameters
    if proto.is_vararg then
      count, b.captures.argument_count = math.max(arguments.n, count), arguments.n
      if count > MOST_VARARGS then b:give_up("a kernel with '...' takes at most %d arguments", MOST_VARARGS) end
    end
    for i = 1, count do
      local variable = i <= proto.parameters and proto.locals[i] or nil
      imported[i] = inputs.argument(b, i, arguments[i], variable and variable.name)
      if signature then apply_declaration(imported[i], signature[i]) end
    end
    inputs.expect_no_results(b, callee, b:call(callee, imported, request.name))
    return {}
  end
  local body = passes.run(request, { title = string.format("kernel '%s'", request.name), enter = enter })
  return text.kernel(request.name, body)
end
