--- Compiles a call. A Lua function is inlined, by running it on compile-time values (infer/activation.lua).
---
--- What is known is worked out here and now, and what is not becomes IR. Tables, closures and metatables are usually
--- known, and then leave no trace:
---
---     local p = { x = a[i], y = 2 }            %1 = load(a, i)
---     out[i] = p.x * (p.y + 1)                 %2 = mul(%1, 3); store(out, i, %2)

local cases = require "cudalua.compiler.infer.cases"
local cuda_math = require "cudalua.compiler.intrinsics.cuda_math"
local inline = require "cudalua.compiler.infer.activation"
local lists = require "cudalua.compiler.infer.lists"
local memories = require "cudalua.compiler.infer.memories"
local outlines = require "cudalua.compiler.infer.outlines"
local routines = require "cudalua.compiler.infer.routines"
local tables = require "cudalua.compiler.infer.tables"
local values = require "cudalua.compiler.infer.values"

---@param b cudalua.Builder
---@param frame table as infer/activation.lua takes it
---@param arguments cudalua.List
---@return cudalua.List
local function call_lua(b, frame, arguments)
  frame.memory = memories.of_call(b, frame.callee.proto)
  local routine = routines.running(b, frame.callee) or frame.memory.routine
  if routine then return routines.call(b, routine, frame, arguments) end
  routine = outlines.find(b, frame.callee, arguments)
  if routine then return outlines.call(b, routine, frame, arguments) end
  routines.watch(b, frame, arguments)
  return outlines.measure(b, frame.callee, arguments, function() return inline(b, frame, arguments) end)
end

---@param b cudalua.Builder
---@param callee cudalua.Value
---@param arguments cudalua.List
---@param name any
---@param is_tail? boolean
---@return cudalua.List
local function call(b, callee, arguments, name, is_tail)
  callee = values.present(b, callee, name)
  if callee.kind == "function" then
    return call_lua(b, { callee = callee, name = name, is_tail = is_tail }, arguments)
  end
  if callee.kind == "union" then
    local function call_one(option) return call(b, option, lists.append({}, arguments), name, is_tail) end
    return routines.choose(b, callee.options, function() return cases.of(b, callee, call_one) end)
  end
  if callee.kind == "intrinsic" or callee.kind == "dtype" then
    return cases.over(
      b,
      arguments,
      callee.takes_unions and 0 or #arguments,
      function(given)
        return callee.dtype and { cuda_math.cast(b, callee.dtype, given) } or callee.apply(b, given, callee.name)
      end
    )
  end
  local method = tables.metamethod(b, callee, "__call")
  if not method or values.is_table(method.inner or method) then
    local advice = callee.kind == "nil" and values.advice_on_nil(name) or ""
    b:fail("attempt to call %s%s", values.mention(callee, name), advice)
  end
  return call(b, method --[[@as cudalua.Value]], lists.append({ callee }, arguments), name, is_tail)
end

return call
