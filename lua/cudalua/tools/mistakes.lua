--- Rewords an error at the REPL. Its traceback keeps only the user's functions. Lua's own messages, which say no more
--- than that something is nil, get advice, from the text that was typed: like completion, this runs none of it.

local math_rules = require "cudalua.base.math_rules"
local completion = require "cudalua.tools.completion"
local counterparts = require "cudalua.tools.help.counterparts"
local misses = require "cudalua.tools.help.misses"
local tokens = require "cudalua.tools.tokens"

local TRACEBACK = "\nstack traceback:"

---@class cudalua.Session
---@field globals table
---@field history string[] the chunks that were typed
---@field list cudalua.Token[] those of the last, which has failed

local mistakes = {}

--- Nothing, if only one frame is the user's: the message has its place.
---@param frames string the lines of a traceback
---@return string
local function users_traceback(frames)
  local kept, is_kept = {}, false
  for line in string.gmatch(frames, "\n\t([^\n]*)") do
    -- A note of levels that are skipped goes with the frame before it.
    if not string.find(line, "^%.%.%.\t") then
      is_kept = not (string.find(line, "^%[C%]") or string.find(line, "^%[cudalua%]"))
    end
    if is_kept and line ~= "(...tail calls...)" then table.insert(kept, "\n\t" .. line) end
  end
  return kept[2] and TRACEBACK .. table.concat(kept) or ""
end

---@param session cudalua.Session
---@param name string
---@return string?
local function missing_member(session, name)
  for i, token in ipairs(session.list) do
    local mark = i > 1 and session.list[i - 1].text
    local owner = token.text == name
      and (mark == "." or mark == ":")
      and completion.owner_of(session.globals, session.list, i - 2)
    local advice = owner and misses.member(owner, name)
    if advice then return advice end
  end
end

--- Does the chunk start by declaring that local?
---@param chunk string
---@param name string
---@return boolean
local function declares(chunk, name)
  local names = string.match(chunk, "^%s*local%s+function%s+([%w_]+)") or string.match(chunk, "^%s*local%s([%w_%s,]*)")
  return names ~= nil and string.find(names, "%f[%w_]" .. name .. "%f[^%w_]") ~= nil
end

---@param session cudalua.Session
---@param name string
---@return string?
local function missing_global(session, name)
  for i = 1, #session.history - 1 do
    if declares(session.history[i], name) then
      return string.format("a local lasts only for the line that declares it: set '%s' without `local`", name)
    end
  end
  local path = string.match(session.history[#session.history] or "", "%f[%w_]" .. name .. "%.[%w_.]+")
  local rest, library = counterparts.unprefixed(path or "")
  return library and misses.foreign(rest, library)
end

---@param session cudalua.Session
---@return string?
local function missing_row(session)
  for i, token in ipairs(session.list) do
    local key = token.text == "[" and session.list[i + 1]
    if key and (key.value == 0 or key.text == "-") then return "indices count from 1, and the last is a[#a]" end
  end
end

---@param _ cudalua.Session
---@param name string
---@return string?
local function scalar_function(_, name)
  return math_rules[name] and string.format("for a whole array, use cuda.math.%s", name)
end

--- Each has a pattern for a message of Lua's, and what gives the advice for its capture.
---@type [string, fun(session: cudalua.Session, capture: string): string?][]
local ADVISERS = {
  { "nil value %(field 'integer index'%)$", missing_row },
  { "nil value %(field '%?'%)$", missing_row },
  { "nil value %(global '([%w_]+)'%)$", missing_global },
  { "attempt to call a %S+ value %(method '([%w_]+)'%)$", missing_member },
  { "attempt to call a %S+ value %(field '([%w_]+)'%)$", missing_member },
  { "nil value %(field '([%w_]+)'%)$", missing_member },
  { "to '([%w_]+)' %(number expected, got cudalua%.array%)$", scalar_function },
}

---@param globals table
---@param text string a message and its traceback, as the interpreter would show them
---@param history string[]
---@return string
function mistakes.explain(globals, text, history)
  local message, frames = string.match(text, "^(.*)" .. TRACEBACK .. "(.*)")
  -- An error at one of the library's own lines is its bug, and a report of that needs all the frames.
  if not message or string.find(message, "^%[cudalua%]") then return text end
  local session = { globals = globals, history = history, list = tokens.read(history[#history] or "") }
  local advice
  for _, adviser in ipairs(ADVISERS) do
    local name = not advice and string.match(message, adviser[1])
    if name then advice = adviser[2](session, name) end
  end
  return message .. (advice and string.gsub("\n" .. advice, "\n", "\n  ") or "") .. users_traceback(frames)
end

return mistakes
