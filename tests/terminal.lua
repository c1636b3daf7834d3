-- Runs commands in a real terminal, through terminal.py.

local t = require "support"
local terminal = { COMMAND = t.quote(t.build .. "/cudalua"), TRANSCRIPT = t.path "transcript" }

-- A sanitizer's library is for the command, and not for Python.
local PYTHON, PRELOAD = "env -u LD_PRELOAD python3 ", os.getenv "LD_PRELOAD" or ""
local SETTINGS = "TERM=vt100 INPUTRC=/dev/null EDITRC=/dev/null LC_ALL=C.UTF-8"

-- Runs a shell command in the scratch folder. Each awaited text is followed by the keys to type once it has been shown.
-- Returns all that was shown, less the switching of bracketed paste, and the exit status.
function terminal.run(command, ...)
  local why, status = t.shell(PYTHON .. "-c 'import fcntl, pty, termios; pty.openpty()'")
  if status ~= 0 then t.skip("Python cannot open a terminal: " .. why:match "([^\n]*)\n?$") end
  local start = ("cd %s && export %s LD_PRELOAD=%s && "):format(t.quote(t.path ""), SETTINGS, t.quote(PRELOAD))
  local words = { t.root .. "/tests/terminal.py", terminal.TRANSCRIPT, start .. command, ... }
  for i, word in ipairs(words) do
    words[i] = t.quote(word)
  end
  why, status = t.shell(PYTHON .. table.concat(words, " "))
  local shown = t.read(terminal.TRANSCRIPT):gsub("\r", ""):gsub("\27%[%?2004[hl]", "")
  assert(why == "", why .. shown)
  return shown, status
end

return terminal
