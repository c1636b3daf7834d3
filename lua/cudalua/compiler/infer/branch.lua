--- Compiles an `if` that the source does not have: for a metamethod that Lua would call on some paths only.

local bytecode = require "cudalua.compiler.front.bytecode"
local values = require "cudalua.compiler.infer.values"

local function either(condition, if_true, if_false)
  if condition then return (if_true()) end
  return (if_false())
end

---@param make fun(): cudalua.Value?
---@return cudalua.Value
local function as_intrinsic(make)
  return { kind = "intrinsic", apply = function() return { (make()) } end }
end

--- Returns the join of what the two sides give.
---@param b cudalua.Builder
---@param condition cudalua.Node
---@param if_true fun(): cudalua.Value?
---@param if_false fun(): cudalua.Value?
---@return cudalua.Value
return function(b, condition, if_true, if_false)
  local callee = { kind = "function", proto = bytecode.of[either], upvalues = {} }
  return b:call(callee, { condition, as_intrinsic(if_true), as_intrinsic(if_false) }, false)[1] or values.NIL
end
