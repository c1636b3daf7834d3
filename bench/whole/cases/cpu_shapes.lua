-- The CPU device on the cases of shapes.lua, with inputs of a quarter the size.

local cases = {}

local function smaller(input)
  local shape, copy = { table.unpack(input.shape) }, {}
  for key, value in pairs(input) do
    copy[key] = value
  end
  if shape[1] > 4096 then
    shape[1] = shape[1] // 4
  elseif shape[1] > 64 then
    shape[1], shape[2] = shape[1] // 2, shape[2] and shape[2] // 2
  end
  copy.shape = shape
  return copy
end

for i, group in ipairs(require "whole.cases.shapes") do
  cases[i] = { name = "cpu " .. group.name }
  for j, case in ipairs(group) do
    local inputs = {}
    for k, input in ipairs(case.inputs) do
      inputs[k] = smaller(input)
    end
    cases[i][j] = {
      "cpu " .. case[1],
      inputs = inputs,
      run = case.run,
      want = case.want,
      writes = case.writes,
      gives_indices = case.gives_indices,
    }
  end
end

return cases
