-- Usage, from the root: lua5.4 scripts/lua_coverage.lua REACHED MISSED
-- Compares the lines that tests/native/lines.c noted with those that have code, and appends the rest to MISSED.

local reached, count, total = {}, 0, 0
for place in io.lines(arg[1]) do
  reached[place] = true
end

local missed <close> = assert(io.open(arg[2], "a"))
local listing <close> = assert(io.popen "find lua/cudalua -name '*.lua' | sort | xargs -n 1 luac5.4 -p -l")
local file, previous, seen = nil, nil, {}
for text in listing:lines() do
  file = text:match "^main <(.-):" or file
  local line, operation = text:match "^\t%d+\t%[(%d+)%]\t(%S+)"
  local place = line and ("%s:%s"):format(file, line)
  -- Every function ends with a return, which cannot be reached if it follows another.
  local is_code = place and operation ~= "VARARGPREP" and not (operation:find "^RETURN" and previous:find "^RETURN")
  if is_code and not seen[place] then
    seen[place], total, count = true, total + 1, count + (reached[place] and 1 or 0)
    if not reached[place] then missed:write(place, "\n") end
  end
  previous = operation or ""
end
print(("Lua: %.1f%% (%d out of %d)"):format(100 * count / total, count, total))
