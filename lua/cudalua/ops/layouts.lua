--- Reads the layouts of `cuda.guvectorize`, such as "(m,n),(n)->(m)".

local core = require "cudalua.core"
local check = require "cudalua.base.check"

---@class cudalua.Layout
---@field blocks string[][] the names of the core dimensions of each input, and then of each output
---@field inputs integer

--- The names in "m,n", or nil if it is malformed.
---@param text string
---@return string[]?
local function read_names(text)
  local names = {}
  for name in string.gmatch(text, "[%w_]+") do
    table.insert(names, name)
  end
  return table.concat(names, ",") == text and names or nil
end

--- The blocks in "(m,n),(n)", or nil if it is malformed.
---@param text string
---@return string[][]?
local function read_blocks(text)
  local blocks, rest = {}, text .. ","
  while rest ~= "" do
    local inside, after = string.match(rest, "^%(([^()]*)%),(.*)")
    local names = inside and read_names(inside)
    if not names then return nil end
    table.insert(blocks, names)
    rest = after
  end
  return blocks
end

---@param inputs string[][]
---@param outputs string[][]
local function check_outputs(inputs, outputs)
  local is_known = {}
  for _, names in ipairs(inputs) do
    for _, name in ipairs(names) do
      is_known[name] = true
    end
  end
  for _, names in ipairs(outputs) do
    for _, name in ipairs(names) do
      if not is_known[name] then check.fail("the layout's output has the dimension '%s', which no input has", name) end
    end
  end
end

---@param given any
---@return cudalua.Layout
return function(given)
  local text = type(given) == "string" and string.gsub(given, "%s", "") or ""
  local left, right = string.match(text, "^(.+)%->(.+)$")
  local inputs, outputs = left and read_blocks(left), right and read_blocks(right)
  if not (inputs and outputs) then
    check.fail('the layout %s is malformed\n  write it like "(m,n),(n)->(m)"', core.describe(given))
  end
  ---@cast inputs string[][]
  ---@cast outputs string[][]
  check_outputs(inputs, outputs)
  local count = #inputs
  return { blocks = table.move(outputs, 1, #outputs, count + 1, inputs), inputs = count }
end
