--- Reads what a launch must know from PTX.

local NAME = "[%a_$][%w_$]*"

local ptx = {}

---@param text string
---@return string
local function without_comments(text)
  local kept, at = {}, 1
  while true do
    local start, _, kind = string.find(text, '([/"])', at)
    if not start then return table.concat(kept) .. string.sub(text, at) end
    local opener = string.sub(text, start, start + 1)
    local closer = kind == '"' and '"' or opener == "//" and "\n" or opener == "/*" and "*/"
    local stop = closer and (select(2, string.find(text, closer, start + (kind == '"' and 1 or 2), true)) or #text)
    kept[#kept + 1] = string.sub(text, at, start - 1) .. "\n"
    at = (stop or start) + 1
  end
end

---@class cudalua.PtxFunction
---@field is_kernel boolean
---@field parameters string
---@field body string

--- Those that have bodies, by their symbols. Linked texts may each have a private function of one name.
---@param text string
---@return table<string, cudalua.PtxFunction>
local function functions(text)
  text = without_comments(text)
  local found = {}
  for kind, after in string.gmatch(text, "%.([ef][nu][tn][rc]y?)%f[^%w_]()") do
    after = string.match(text, "^%s*%b()()", after) or after
    local name, rest = string.match(text, "^%s*(" .. NAME .. ")%s*()", after)
    -- A directive before the body may end with a semicolon too, as a declaration does.
    while name and string.find(text, "^[^{;]*%.pragma%s*;", rest) do
      rest = string.match(text, "^[^;]*;()", rest)
    end
    local body = name and string.match(text, "^[^{;]*(%b{})", rest)
    if body then
      local parameters = string.match(text, "^%s*" .. NAME .. "%s*(%b())", after) or ""
      local earlier = found[name] and found[name].body or ""
      found[name] = { is_kernel = kind == "entry", parameters = parameters, body = earlier .. body }
    end
  end
  return found
end

--- Can the function reach a grid barrier? That is an atomic on memory whose address the driver puts in two environment
--- registers, for cooperative launches only. Code for a debugger reads them even for a thread's rank, so there the
--- barrier is told by its trap for a launch of another kind.
---@param all table<string, cudalua.PtxFunction>
---@param symbol string
---@param is_for_debugger boolean
---@return boolean
local function reaches_barrier(all, symbol, is_for_debugger)
  local queue, seen, reads_address, has_atomic = { all[symbol] }, { [symbol] = true }, false, false
  local has_trap = false
  for _, reached in ipairs(queue) do
    reads_address = reads_address or string.find(reached.body, "%%envreg[12]%f[%D]") ~= nil
    has_atomic = has_atomic or string.find(reached.body, "%f[%w_]atom%.") ~= nil
    has_trap = has_trap or string.find(reached.body, "%f[%w_]trap;") ~= nil
    for name in string.gmatch(reached.body, NAME) do
      if all[name] and not all[name].is_kernel and not seen[name] then
        seen[name], queue[#queue + 1] = true, all[name]
      end
    end
  end
  return reads_address and has_atomic and (has_trap or not is_for_debugger)
end

---@param text string
---@return boolean
local function is_for_debugger(text) return string.find(text, "\n%.target [%w_, ]*debug") ~= nil end

---@param text string
---@param symbol string a kernel's
---@return boolean
function ptx.syncs_grid(text, symbol)
  if not string.find(text, "%envreg", 1, true) then return false end
  return reaches_barrier(functions(text), symbol, is_for_debugger(text))
end

---@param text string
---@return cudalua.CompiledContents
function ptx.read(text)
  local kernels, all, is_debug = {}, functions(text), is_for_debugger(text)
  for symbol, found in pairs(all) do
    if found.is_kernel then
      local kernel = { syncs_grid = reaches_barrier(all, symbol, is_debug) }
      for declaration in string.gmatch(found.parameters, "%.param[^,]*") do
        local letter, width = string.match(declaration, "%.([bsuf])(%d%d?%d?)%f[%D]")
        local count = tonumber(string.match(declaration, "%[%s*(%d%d?%d?%d?%d?)%s*%]") or "1")
        kernel[#kernel + 1] = { size = tonumber(width or "64") // 8 * count, is_float = letter == "f" }
      end
      kernels[symbol] = kernel
    end
  end
  local has_variables = string.find(text, "%s%.global%s") or string.find(text, "%s%.const%s")
  return { kernels = kernels, has_variables = has_variables ~= nil }
end

return ptx
