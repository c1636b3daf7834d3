--- Guesses the kernels' names from CUDA C++ source. Macros and #if can defeat it, so what the compiler
--- reports has the last word; a right guess only saves a second compile.

local scan = {}

local ATTRIBUTES = { __launch_bounds__ = true, __attribute__ = true, __maxnreg__ = true, __cluster_dims__ = true }
local BEFORE_NAME = { void = true, static = true, extern = true, inline = true, __inline__ = true }
BEFORE_NAME.__forceinline__, BEFORE_NAME.__noinline__ = true, true

--- The position after a comment, a literal or a directive that starts at `at`, or nil.
---@param source string
---@param at integer
---@return integer?
local function skip(source, at)
  local first, pair = string.sub(source, at, at), string.sub(source, at, at + 1)
  if pair == "/*" then return (select(2, string.find(source, "*/", at + 2, true)) or #source) + 1 end
  local stop = (pair == "//" or first == "#") and "\n" or (first == '"' or first == "'") and first
  if not stop then return nil end
  repeat
    at = string.find(source, "[\\\n" .. stop .. "]", at + 1) or #source
    local is_escape = string.sub(source, at, at) == "\\"
    if is_escape then at = string.match(source, "^\r?()", at + 1) or at end
  until not is_escape or at >= #source
  return at + 1
end

---@param source string
---@return string[]
local function tokenize(source)
  local tokens, at = {}, string.find(source, "%S")
  while at do
    local after = skip(source, at)
    if not after then
      local token = string.match(source, "^%d[%w_']*", at)
        or string.match(source, "^[%w_]+", at)
        or string.sub(source, at, at)
      tokens[#tokens + 1], after = token, at + #token
    end
    at = string.find(source, "%S", after)
  end
  return tokens
end

--- Reads from `__global__` to the parameters.
---@param tokens string[]
---@param at integer
---@return string? name with its template arguments, if it has any
---@return integer after
local function read_name(tokens, at)
  local words, depth = {}, 0
  for i = at + 1, #tokens do
    local token = tokens[i]
    if token == ";" or token == "{" or token == "}" then return nil, i end
    if token == "(" and depth == 0 and not ATTRIBUTES[tokens[i - 1]] then
      return string.match(string.gsub(table.concat(words, " "), " ?([^%w_ ]) ?", "%1"), "^[%a_].*"), i
    end
    if depth == 0 and token ~= "(" and not ATTRIBUTES[token] and (not BEFORE_NAME[token] or #words > 0) then
      words[#words + 1] = token
    end
    depth = depth + (token == "(" and 1 or token == ")" and -1 or 0)
  end
  return nil, #tokens + 1
end

--- Returns the kernels that can be named as they stand, and the templates, which need arguments.
---@param source string
---@return string[] kernels
---@return string[] templates
function scan.kernels(source)
  local tokens, kernels, templates, seen = tokenize(source), {}, {}, {}
  local scopes, statement, at = { "" }, 1, 1
  while at <= #tokens do
    local token, after = tokens[at], at + 1
    if token == "__global__" then
      local name
      name, after = read_name(tokens, at)
      local list = tokens[statement] == "template" and not string.find(name or "", "<") and templates or kernels
      name = name and scopes[#scopes] .. name
      if name and not seen[name] then
        seen[name], list[#list + 1] = true, name
      end
    elseif token == "{" then
      local is_named = tokens[statement] == "namespace" and at > statement + 1
      scopes[#scopes + 1] = scopes[#scopes]
        .. (is_named and table.concat(tokens, "", statement + 1, at - 1) .. "::" or "")
    elseif token == "}" and #scopes > 1 then
      scopes[#scopes] = nil
    end
    if token == "{" or token == "}" or token == ";" then statement = after end
    at = after
  end
  return kernels, templates
end

--- The qualified name in a kernel's symbol, with no template arguments.
---@param symbol string
---@return string
function scan.demangle(symbol)
  local is_nested, at = string.match(symbol, "^_Z(N?)L?()")
  local parts = {}
  while at do
    local length, start = string.match(symbol, "^L?(%d%d?%d?%d?)()", at)
    if not length then break end
    local part = string.sub(symbol, start, start + tonumber(length) - 1)
    if not (string.find(part, "^_GLOBAL__N") or string.find(part, "^_INTERNAL_")) then parts[#parts + 1] = part end
    at = is_nested == "N" and start + #part or nil
  end
  return #parts > 0 and table.concat(parts, "::") or symbol
end

--- Could this be pasted into C++ as a name, and as nothing more?
---@param name string
---@return boolean
function scan.is_name(name)
  local outside = string.gsub(name, "%b<>", "")
  return not string.find(name, "[^%w_:<>, *&+-]") and string.find(outside, "^[%a_:][%w_:]* *$") ~= nil
end

return scan
