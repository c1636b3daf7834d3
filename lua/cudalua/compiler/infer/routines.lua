--- Recursion that constants do not end.
---
--- A recursive call is first inlined like any other. If that goes on too long, the function becomes a routine, for this
--- outermost call and all within it: its body is compiled once, and `invoke` jumps there (see back/frames.lua).
---
--- Its arguments and results have forms, as the heap's values do, so each pass widens them until they cover all calls:
---
---     local function depth(n) return n == 0 and 0 or 1 + depth(n - 1) end
---
--- The first pass finds that it can give an integer, and only the second gets past the inner call.

local classes = require "cudalua.compiler.infer.classes"
local forms = require "cudalua.compiler.infer.forms"
local heap = require "cudalua.compiler.infer.heap"
local inline = require "cudalua.compiler.infer.activation"
local lists = require "cudalua.compiler.infer.lists"
local memories = require "cudalua.compiler.infer.memories"
local store = require "cudalua.compiler.infer.store"
local values = require "cudalua.compiler.infer.values"

local NIL = values.NIL
local MOST_FRAMES, MOST_TRIES, MOST_INLINED_NODES, MOST_VALUES = 64, 120, 20000, 32
local MANY_OPTIONS = 4

--- The forms of a list of values.
---@class cudalua.Forms
---@field [integer] cudalua.Form
---@field least? integer how few values it has had; nil if it has had no list at all
---@field name string that of its C++ variables, with a number after it

--- Routines that make tail calls of one another return to the same places.
---@class cudalua.Group
---@field results cudalua.Forms
---@field name string

---@class cudalua.Routine
---@field key any the captured function, or the prototype
---@field arguments cudalua.Forms the first is the function itself
---@field memory cudalua.Memory
---@field is_outline? boolean it is not recursive; see infer/outlines.lua
---@field has_constants? boolean and it serves only calls with the same constants
---@field cycle table<any, cudalua.Routine|false> the functions that it calls and that call it, and their routines
---@field group? cudalua.Group
---@field pass? integer in which its body was compiled last
---@field entry? cudalua.Block

local routines = {}

--- Captured closures of one code are different functions.
---@param callee cudalua.Value
---@return any
local function key_of(callee) return callee.object or callee.proto end

---@param b cudalua.Builder
---@param callee cudalua.Value
---@param is_outline? boolean
---@return cudalua.Routine
function routines.new(b, callee, is_outline)
  b:spend()
  local arguments = { name = "a" .. b.count .. "_" }
  return { key = key_of(callee), arguments = arguments, memory = memories.new(), cycle = {}, is_outline = is_outline }
end

--- The routine of this function, if the call is inside it, or inside a choice that has made it one.
---@param b cudalua.Builder
---@param callee cudalua.Value
---@return cudalua.Routine?
function routines.running(b, callee)
  local key = key_of(callee)
  for i = #b.frames, 1, -1 do
    local routine, choice = b.frames[i].routine, b.frames[i].choice
    local found = routine and not routine.is_outline and (routine.key == key and routine or routine.cycle[key])
    if routine and found then
      for j = i + 1, #b.frames do
        local caller = key_of(b.frames[j].callee)
        routine.cycle[caller] = routine.cycle[caller] or false
      end
      return found
    end
    if choice and choice.routines[key] then return choice.routines[key] end
  end
end

--- Has all of a mutual recursion share a new routine. Otherwise each order of its calls would have one of its own.
---@param b cudalua.Builder
---@param new cudalua.Routine
local function share(b, new)
  for _, frame in ipairs(b.frames) do
    if frame.routine and frame.routine.cycle[new.key] == false then frame.routine.cycle[new.key] = new end
  end
end

--- A call of one of many functions, as of a method of a tree's nodes. One that may come back to itself by such a call
--- becomes a routine at once, which serves the outermost call that may choose it and all within that.
---@param b cudalua.Builder
---@param options cudalua.Value[]
---@param call fun(): cudalua.List
---@return cudalua.List
function routines.choose(b, options, call)
  local frame = b.frames[#b.frames] --[[@as cudalua.Activation]]
  local keys, choosers = {}, {}
  if #options < MANY_OPTIONS or not (frame and frame.memory) then return call() end
  for _, option in ipairs(options) do
    if option.kind == "function" then keys[key_of(option)] = true end
  end
  for _, outer in ipairs(b.frames) do
    local key = key_of(outer.callee)
    if keys[key] and choosers[key] and not outer.routine then
      choosers[key].routines[key] = choosers[key].routines[key] or routines.new(b, outer.callee)
      b:learn()
      b:stop()
    end
    for own in pairs(outer.choice and outer.choice.keys or {}) do
      choosers[own] = choosers[own] or outer.choice
    end
  end
  local before = frame.choice
  frame.choice = { keys = keys, routines = memories.of_choice(frame) }
  local _ <close> = setmetatable({}, { __close = function() frame.choice = before end })
  return call()
end

--- Is this inside an inlined call that the next pass will replace with a routine?
---@param b cudalua.Builder
---@return boolean
local function is_outdated(b)
  for _, frame in ipairs(b.has_learnt and b.frames or {}) do
    ---@cast frame cudalua.Activation
    if frame.own_memory and frame.own_memory.routine then return true end
  end
  return false
end

--- What is known of the arguments, as text. Tables that the recursion has made all count as one.
---@param arguments cudalua.List
---@param since integer
---@return string
local function signature_of(arguments, since)
  local words = {}
  for i, value in ipairs(arguments) do
    local is_named = value.object or value.births and value.id < since
    words[i] = is_named and string.format("%p", value) or string.format("%s %p", values.known(value), value.proto)
  end
  return table.concat(words, ", ")
end

--- The calls of one function that are being inlined, outermost first.
---@param b cudalua.Builder
---@param key any
---@return cudalua.Activation[]
local function activations_of(b, key)
  local found = {}
  for _, frame in ipairs(b.frames) do
    if frame.routine and not frame.routine.is_outline then
      found = {}
    elseif key_of(frame.callee) == key and not frame.proto.is_library then
      table.insert(found, frame)
    end
  end
  return found
end

--- Makes a routine from the next pass on, if a call that is about to be inlined shows that its recursion will not end.
---@param b cudalua.Builder
---@param frame cudalua.Activation
---@param arguments cudalua.List
function routines.watch(b, frame, arguments)
  if is_outdated(b) then b:stop() end
  local is_deep = #b.frames > MOST_FRAMES or b.depth > MOST_TRIES
  local earlier = activations_of(b, key_of(frame.callee))
  local first, repeats = earlier[1], 0
  if not first then
    if
      #b.frames > MOST_FRAMES + MOST_FRAMES // 4
      or b.depth > MOST_TRIES + MOST_TRIES // 4
      or is_deep and not b.has_recursed
    then
      b:give_up("calls are nested more than %d deep", MOST_FRAMES)
    end
    return
  end
  b.has_recursed, frame.signature = true, signature_of(arguments, first.time)
  for _, other in ipairs(earlier) do
    repeats = repeats + (other.signature == frame.signature and 1 or 0)
  end
  local is_long = is_deep or #earlier > 1 and b.count - first.time > MOST_INLINED_NODES
  if not (first.own_memory.routine or is_long or repeats > 0) then return end
  first.own_memory.routine = first.own_memory.routine or routines.new(b, frame.callee)
  share(b, first.own_memory.routine)
  b:learn()
  b:stop()
end

--- A list that grows with each call has a limit, as any has whose length is not a constant.
---@param b cudalua.Builder
---@param list cudalua.List
---@param most integer
---@return cudalua.List
local function shortened(b, list, most)
  local count, kept = lists.count(b, list), { table.unpack(list, 1, most) }
  local text = string.format("a recursive function can take or give at most %d values\n  pass a table", MOST_VALUES)
  b:insist(b:compute("le", "bool", count, b:constant(most)), text)
  if not list.missing then b:stop() end
  kept.missing = b:compute("sub", "int", b:constant(most), count)
  return kept
end

--- Has some forms cover a list, and gives its scalars. The last of them may say how many values are missing.
---@param b cudalua.Builder
---@param known cudalua.Forms
---@param list cudalua.List
---@param sure integer how many of its values are never missing
---@return table operands
local function pass_on(b, known, list, sure)
  if #list > MOST_VALUES + sure then list = shortened(b, list, MOST_VALUES + sure) end
  for i = 1, math.max(#known, #list) do
    known[i] = known[i] or classes.form()
    if known.least and i > known.least then forms.admit(b, known[i], NIL, false) end
    forms.admit(b, known[i], list[i] or NIL, false)
  end
  local least = list.missing and sure or #list
  if least < (known.least or math.huge) then
    known.least = least
    b:learn()
  end
  local nodes = {}
  for i, form in ipairs(b.has_learnt and {} or known) do
    forms.flatten(b, form, list[i] or NIL, nodes)
  end
  if known.least < #known then
    table.insert(nodes, b:compute("sub", "int", b:constant(#known), lists.count(b, list)))
  end
  return nodes
end

--- The list that has been passed on.
---@param b cudalua.Builder
---@param known cudalua.Forms
---@return cudalua.List
local function receive(b, known)
  local list, count = {}, 0
  local function take(type)
    count = count + 1
    return heap.scalar(b, "argument", type, { detail = known.name .. count })
  end
  for i, form in ipairs(known) do
    list[i] = forms.build(b, form, take)
  end
  list.missing = known.least < #known and take "short" or nil
  return list
end

--- Compiles the body, apart from the code that calls it.
---@param b cudalua.Builder
---@param routine cudalua.Routine
---@param frame table
local function compile(b, routine, frame)
  local block, tables, outer, doubt = b.block, b.store, b.routine, b.doubt
  routine.pass, routine.entry = b.pass, b.new_block()
  b.block, b.store, b.routine = routine.entry, store.EMPTY, routine
  local _, mistake = b:try(function()
    local arguments = receive(b, routine.arguments)
    local body = { callee = arguments[1], name = frame.name, memory = routine.memory, routine = routine }
    local results = inline(b, body, lists.from(b, arguments, 2))
    b:add("leave", nil, pass_on(b, routine.group.results, results, 0)).routine = routine
  end)
  b.block, b.store, b.routine, b.doubt = block, tables, outer, doubt
  b.late_mistake = b.late_mistake or mistake
end

--- The body of the routine that this step is in, if the step's call gives that body's results.
---@param b cudalua.Builder
---@param frame table
---@return cudalua.Activation?
local function tail_of(b, frame)
  for i = #b.frames, 1, -1 do
    if not frame.is_tail then return nil end
    frame = b.frames[i] --[[@as cudalua.Activation]]
    if frame.routine then return not frame.routine.is_outline and frame or nil end
  end
end

---@param b cudalua.Builder
---@param routine cudalua.Routine
---@param frame table as infer/activation.lua takes it
---@param arguments cudalua.List
---@return cudalua.List
function routines.call(b, routine, frame, arguments)
  local proto, body, list = frame.callee.proto, not routine.is_outline and tail_of(b, frame) or nil, { frame.callee }
  for i = 1, proto.is_vararg and 0 or proto.parameters do
    list[i + 1] = arguments[i] or NIL
  end
  local invoke = pass_on(b, routine.arguments, proto.is_vararg and lists.append(list, arguments) or list, 1)
  local name = routine.arguments.name
  routine.group = routine.group
    or body and body.routine.group
    or { results = { name = "r" .. name }, name = "site_" .. name }
  if routine.pass ~= b.pass then compile(b, routine, frame) end
  invoke.routine, invoke.is_tail = routine, body and body.routine.group == routine.group
  invoke.caller = b.routine
  if invoke.is_tail then
    if body and body.mark then heap.release(b, body.mark, list, store.EMPTY) end
    b:add("invoke", nil, invoke)
    b:stop()
  end
  heap.expect_garbage(b)
  local oldest = heap.scalar(b, "tidy", "int", { detail = "heap.forget()" })
  b:add("invoke", nil, b:with_fault(invoke, heap.shortage(b, "make the recursion less deep")))
  if not routine.group.results.least then b:stop() end
  local results = receive(b, routine.group.results)
  heap.add_marks(b, b:add("tidy", nil, { oldest, detail = "heap.recall(@)" }))
  return results
end

return routines
