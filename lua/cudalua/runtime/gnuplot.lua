--- Finds and runs gnuplot.

local core = require "cudalua.core"
local check = require "cudalua.base.check"

local gnuplot = { name = "gnuplot", PNG_ENDING = "IEND....$" }

--- Whether it is there; then its path, or else what to do.
---@return boolean, string
function gnuplot.find()
  local path = core.find_gnuplot()
  if path then return true, path end
  return false, "not found in PATH\n  install gnuplot 5 or newer, which Debian and Ubuntu call gnuplot-nox"
end

---@param byte string
---@return string
local function octal(byte) return string.format("\\%o", string.byte(byte)) end

--- One line as a string of gnuplot's. Its reader acts on backquotes and `@` before it reads escapes, so those are given
--- in octal. Versions 5 and 6 agree only on codes from 64 up, which is why control characters become spaces.
---@param line string
---@return string
function gnuplot.quote(line)
  -- Version 6 expands "\U+221E" even in plain text, unless something invisible breaks it up.
  line = string.gsub(line, "\\U%+", "\\\u{2060}U+")
  local escaped = string.gsub(string.gsub(line, "[\0-\31]", " "), "[`@\\\127-\255]", octal)
  return '"' .. string.gsub(escaped, '"', '\\"') .. '"'
end

--- Gives what a script draws.
---@param path string gnuplot's
---@param script string
---@param ending string a pattern for the end of a whole drawing
---@return string
function gnuplot.run(path, script, ending)
  local drawing, log, problem = core.run_gnuplot(path, script)
  if not problem and string.find(string.sub(drawing, -64), ending) then return drawing end
  local last_words = string.match(string.sub(log, -300), "([^\n]*%S)%s*$")
  local remark = last_words and "\n  it said: " .. string.match(last_words, "%S.*") or ""
  check.fail("cannot plot: %s%s", problem or path .. " did not finish the drawing", remark)
  return ""
end

return gnuplot
