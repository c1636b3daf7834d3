--- Checks the arguments of intrinsics.

local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"
local values = require "cudalua.compiler.infer.values"

local arguments = {}

---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param name string
---@param least integer
---@param most? integer the default is `least`
function arguments.count(b, given, name, least, most)
  most = most or least
  if #given >= least and #given <= most then return end
  b:fail(
    "%s takes %s argument%s, got %d",
    name,
    least == most and least or string.format("%d to %d", least, most),
    most == 1 and "" or "s",
    #given
  )
end

--- What the source calls an argument of the call being compiled.
---@param b cudalua.Builder
---@param position integer
---@return any
function arguments.name(b, position)
  local frame = b.frames[#b.frames]
  return frame
    and not frame.proto.is_library
    and frame.step
    and frame.step.kind == "call"
    and frame.step.names[position + 1]
end

--- An argument that must not be nil, and must pass a test.
---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param position integer
---@param name string the function's
---@param expected string
---@param passes fun(value: cudalua.Value): any
---@return any
function arguments.get(b, given, position, name, expected, passes)
  local value = values.present(b, given[position] or values.NIL, arguments.name(b, position))
  if passes(value) then return value end
  b:fail(
    "bad argument #%d to %s (%s expected, got %s)",
    position,
    name,
    expected,
    values.mention(value, arguments.name(b, position))
  )
end

---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param position integer
---@param name string
---@return cudalua.Node
function arguments.number(b, given, position, name)
  return arguments.get(b, given, position, name, "number", values.is_number)
end

---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param position integer
---@param name string
---@return cudalua.Node
function arguments.integer(b, given, position, name)
  return values.integer(
    b,
    given[position] or values.NIL,
    arguments.name(b, position),
    string.format("argument #%d to %s", position, name)
  )
end

---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param name string
---@param count integer
---@return cudalua.Node ...
function arguments.numbers(b, given, name, count)
  local nodes = {}
  for i = 1, count do
    nodes[i] = arguments.number(b, given, i, name)
  end
  return table.unpack(nodes)
end

--- A number or a complex value.
---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param position integer
---@param name string
---@return cudalua.Value
function arguments.numeric(b, given, position, name)
  local function passes(value) return value.kind == "complex" or values.is_number(value) end
  return arguments.get(b, given, position, name, "number or complex value", passes)
end

--- What an array's element can be.
---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param position integer
---@param name string
---@return any
function arguments.element(b, given, position, name)
  local function passes(value) return value.kind == "scalar" or value.kind == "complex" end
  return arguments.get(b, given, position, name, "number, boolean or complex value", passes)
end

--- Is the argument left out?
---@param given cudalua.Value[]
---@param position integer
---@return boolean
function arguments.is_absent(given, position) return (given[position] or values.NIL).kind == "nil" end

---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param at integer
---@param name string
---@return cudalua.DType
function arguments.dtype(b, given, at, name)
  local value = arguments.get(
    b,
    given,
    at,
    name,
    "dtype",
    function(x) return x.kind == "dtype" or x.kind == "string" end
  )
  local dtype = value.dtype or dtypes.named[value.text]
  if dtypes.definitions[value.text] then
    b:fail("inside a kernel, give the struct '%s' itself, not its name", value.text)
  end
  if not dtype then b:fail("unknown dtype '%s'%s", value.text, check.suggestion(value.text, dtypes.names)) end
  if dtypes.facts[dtype].has_pointers then b:fail("%s holds a pointer, so it cannot be an array's element", dtype) end
  return dtype
end

--- Some callers run a function for elements and not for threads, and so have no use for these.
---@param b cudalua.Builder
---@param name string
function arguments.need_threads(b, name)
  if b.forbids_threads then
    b:fail("%s cannot be used in %s\n  write a kernel with cuda.jit", name, b.forbids_threads)
  end
end

--- For each builder that is compiling code which only some threads run: what that code is.
---@type table<cudalua.Builder, string>
local partial_code = setmetatable({}, { __mode = "k" })

--- Refuses barriers and warp operations until the result is closed.
---@param b cudalua.Builder
---@param what string
---@return table
function arguments.forbid_waiting(b, what)
  partial_code[b] = what
  return setmetatable({}, { __close = function() partial_code[b] = nil end })
end

--- For what waits for other threads.
---@param b cudalua.Builder
---@param name string
function arguments.need_waiting(b, name)
  b.fixtures = b.fixtures + 1
  if b.routine then b:fail("%s cannot be used in a recursive function\n  call it before or after", name) end
  if partial_code[b] then
    b:fail("%s cannot be used in %s, which only some threads run\n  call it before or after", name, partial_code[b])
  end
end

--- Gives what adds to `functions` one that only a kernel's own threads can call, with its least and most arguments.
---@param functions table<string, cudalua.Intrinsic>
---@return fun(name: string, least: integer, most: integer, apply: cudalua.Intrinsic)
function arguments.definer(functions)
  return function(name, least, most, apply)
    functions["cuda." .. name] = function(b, given, title)
      if b:user_frames()[1] then arguments.need_threads(b, title) end
      arguments.count(b, given, title, least, most)
      return apply(b, given, title)
    end
  end
end

return arguments
