--- Finds how a kernel reads textures of one axis, since tex1D and tex1Dfetch need different copies of them.

---@param text string PTX
---@return table<string, true> the types of the coordinates
local function coordinates(text)
  local found = {}
  for name in string.gmatch(text, "tex[%l.]*%.1d%.v%d%.%w+%.(%w+)") do
    found[name] = true
  end
  return found
end

--- A kernel that calls other functions is taken to do all that its module does.
---@param ptx string
---@param symbol string the kernel's
---@return boolean? samples whether it calls tex1D
---@return boolean? fetches whether it calls tex1Dfetch
return function(ptx, symbol)
  local start = string.find(ptx, ".entry " .. symbol .. "(", 1, true)
  local body = start and string.sub(ptx, start, (string.find(ptx, ".entry ", start + 1, true)))
  local found = coordinates(body and not string.find(body, "%scall[.%s]") and body or ptx)
  return found.f32, found.s32
end
