-- Random uses of three references, against the rule written out in plain Lua.

local t, cuda = require "support", require "cudalua"
local tests = {}

local Cell = cuda.struct("Cell", { { "value", "int32" } })
local COUNT, STEPS = 5, 24
local TAKE, ASSIGN, MOVE, WRITE, REPLACE = 1, 2, 3, 4, 5

local function perform(a, steps)
  local held = { a[1], a[2], a[3] }
  for number = 1, #steps do
    local kind, slot, index = steps[number][1], steps[number][2], steps[number][3]
    if kind == TAKE then
      held[slot] = a[index]
    elseif kind == ASSIGN then
      a[index] = held[slot]
    elseif kind == MOVE then
      a[index] = a[slot]
    elseif kind == WRITE then
      held[slot].value = 100 + number
    else
      a[index] = { value = 200 + number }
    end
  end
end

-- The final values, or nil if an assignment must be refused.
local function model(steps)
  local values, held = t.list(COUNT, function(i) return i end), t.list(3, function(i) return { index = i } end)
  local function move(index, source)
    if source.index == index and not source.before then return end
    local value = source.before or values[source.index]
    for _, reference in ipairs(held) do
      if reference.index == index then reference.before = reference.before or values[index] end
    end
    values[index] = value
  end
  for number, step in ipairs(steps) do
    local kind, slot, index = table.unpack(step)
    if kind == TAKE then
      held[slot] = { index = index }
    elseif kind == ASSIGN and held[slot].is_used then
      return nil
    elseif kind == ASSIGN or kind == MOVE then
      move(index, kind == ASSIGN and held[slot] or { index = slot })
    elseif kind == WRITE then
      values[held[slot].index], held[slot].is_used = 100 + number, held[slot].before ~= nil
    else
      values[index] = 200 + number
    end
  end
  return values
end

local function in_kernel(a, steps)
  t.launch(perform, a, cuda.to_device(steps))
  cuda.synchronize()
end

tests["the host and kernels follow the rule"] = function()
  math.randomseed(7)
  local kinds = { TAKE, TAKE, TAKE, ASSIGN, ASSIGN, MOVE, WRITE, REPLACE }
  for _ = 1, 300 * t.effort do
    local steps = t.list(STEPS, function() return { t.pick(kinds), math.random(3), math.random(COUNT) } end)
    local expected = model(steps)
    for _, run in ipairs { perform, in_kernel } do
      local a = cuda.to_device(t.list(COUNT, function(i) return { value = i } end), Cell)
      if expected then
        run(a, steps)
        t.same(a:field "value", expected)
      else
        t.refuses(function() run(a, steps) end, "a field was then used through it")
      end
    end
  end
end

return tests
