--- Keeps a deep tree of helpers from multiplying. Once a kernel is large, a large function that is called again with
--- arguments of the same types becomes a routine (infer/routines.lua), which all such calls share.
---
--- That is done only where it changes no type and sends no table to the heap. A constant may decide either. So if
--- any branch in the function was decided while compiling, calls share a routine only if they have the same constants,
--- which are compiled into it.

local ir = require "cudalua.compiler.ir"
local routines = require "cudalua.compiler.infer.routines"

local LARGE_KERNEL, LARGE_FUNCTION, MOST_DEPTH = 10000, 150, 4

local outlines = {}

local signature_of

--- Is it a constant, a parameter or the like, which a routine can use as it is?
---@param value cudalua.Value
---@return boolean
local function is_fixed(value) return ir.ops[value.op] == "floating" end

--- The value with its fixed scalars wrapped, so that a form takes each for known; see infer/forms.lua.
---@param value cudalua.Value
---@return cudalua.Value
local function pinned(value)
  if is_fixed(value) then
    value.pinned = value.pinned or { kind = "pinned", value = value }
    return value.pinned
  end
  if not value.upvalues then return value end
  local closure = { kind = "function", proto = value.proto, identity = value.identity, upvalues = {} }
  for i, upvalue in ipairs(value.upvalues) do
    closure.upvalues[i] = pinned(upvalue)
  end
  return closure
end

---@param value cudalua.Value
---@param depth integer
---@param is_exact? boolean constants count by their values, and not only by their types
---@return string?
local function type_of(value, depth, is_exact)
  if is_fixed(value) then return "#" .. (is_exact and value.id or value.type) end
  if value.is_varied then return nil end
  if value.kind == "scalar" then return value.mixed and value.type .. "?" or value.whole and "whole" or value.type end
  if value.kind == "complex" then return "complex " .. value.real.type end
  if value.kind == "string" then return string.format("%q", value.text) end
  if value.kind == "nil" or value.kind == "chars" or value.kind == "heaped" then return value.kind end
  if value.kind == "array" and value.is_captured ~= value then
    return not value.makers and string.format("%s %d %s %s", value.dtype, #value.shape, value.space, value.read_only)
      or nil
  end
  if value.kind == "record" or value.kind == "element" or value.kind == "intrinsic" or depth == MOST_DEPTH then
    return nil
  end
  local parts = value.upvalues or value.options or value.inner and { value.inner }
  if not parts then return string.format("%p", value) end
  local inner = signature_of(parts, depth + 1, is_exact)
  return inner and string.format("%s %p(%s)", value.kind, value.proto, inner)
end

--- nil if a routine could not take these values as they are.
---@param list cudalua.List
---@param depth integer
---@param is_exact? boolean constants count by their values, and not only by their types
---@return string?
function signature_of(list, depth, is_exact)
  local words = {}
  for i, value in ipairs(list) do
    words[i] = type_of(value, depth, is_exact)
    if not words[i] then return nil end
  end
  return not list.missing and table.concat(words, ", ") or nil
end

--- Calls what `find` has given.
---@param b cudalua.Builder
---@param routine cudalua.Routine
---@param frame table as infer/activation.lua takes it
---@param arguments cudalua.List
---@return cudalua.List
function outlines.call(b, routine, frame, arguments)
  if not routine.has_constants then return routines.call(b, routine, frame, arguments) end
  local passed = {}
  b.decided = b.decided + 1
  for i, value in ipairs(arguments) do
    passed[i] = pinned(value)
  end
  return routines.call(b, routine, { callee = pinned(frame.callee), name = frame.name }, passed)
end

--- The routine for a call, if it is to be one.
---@param b cudalua.Builder
---@param callee cudalua.Value
---@param arguments cudalua.List
---@return cudalua.Routine?
function outlines.find(b, callee, arguments)
  local known = b.outlines[callee.proto]
  for _, is_exact in ipairs(known and not arguments.missing and { false, true } or {}) do
    local signature = signature_of({ callee, table.unpack(arguments) }, 1, is_exact)
    if signature and known[signature] ~= nil then
      known[signature] = known[signature] or routines.new(b, callee, true)
      known[signature].has_constants = is_exact
      return known[signature] or nil
    end
  end
end

--- Inlines a call, and notes whether the next like it should be a routine.
---@param b cudalua.Builder
---@param callee cudalua.Value
---@param arguments cudalua.List
---@param inline fun(): cudalua.List
---@return cudalua.List
function outlines.measure(b, callee, arguments, inline)
  local start, fixtures, decided, passed = b.count, b.fixtures, b.decided, { callee, table.unpack(arguments) }
  local results = inline()
  local is_large = b.count - b.pass_start > LARGE_KERNEL and b.count - start > LARGE_FUNCTION
  if not is_large or b.is_exported or b.fixtures > fixtures then return results end
  for _, result in ipairs(results) do
    if is_fixed(result) then return results end
  end
  local signature = signature_of(results, 1) and signature_of(passed, 1, b.decided > decided)
  if signature then
    b.outlines[callee.proto] = b.outlines[callee.proto] or {}
    b.outlines[callee.proto][signature] = b.outlines[callee.proto][signature] or false
  end
  return results
end

return outlines
