--- Keeps from a PNG the characters that no installed font has. Given one, gnuplot 5.4 draws the whole text hundreds of
--- times too large, over the plot. Only trying tells, so the doubtful characters are first drawn alone.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local gnuplot = require "cudalua.runtime.gnuplot"

local fonts = {}

local SIDE, WHITE = 200, 255
local TRIAL = [[
set encoding utf8; set terminal pngcairo size %d,%d noenhanced
set label %s at screen 0.1, 0.5
unset border; unset tics; unset key; plot [0:1] [0:1] 2
]]
-- Ever fewer scripts: all; none of East Asia's; Latin, Greek and Cyrillic.
local LIMITS, END_OF_ASCII = { math.huge, 0x2e80, 0x530 }, 0x80

--- Whether a line of the characters, across the middle of a picture, can be seen, and leaves the top of it blank.
---@param program string
---@param characters table<integer, true>
---@param limit number only the codes below it are tried
---@return boolean
local function can_draw(program, characters, limit)
  local line = { "W" }
  for _, code in ipairs(check.sorted_keys(characters)) do
    line[#line + 1] = code < limit and utf8.char(code) or nil
  end
  local script = string.format(TRIAL, SIDE, SIDE, gnuplot.quote(table.concat(line)))
  local pixels <close> = core.decode_png(gnuplot.run(program, script, gnuplot.PNG_ENDING))
  if not pixels then return false end
  local top <close> = pixels:slice(1, SIDE // 4)
  return core.finite_range(pixels) < WHITE and core.finite_range(top) == WHITE
end

--- Puts question marks in a figure's text, for the scripts that cannot be drawn.
---@param figure cudalua.Figure
function fonts.replace_missing(figure)
  local places, characters = { { figure, "title" }, { figure, "xlabel" }, { figure, "ylabel" } }, {}
  for _, one in ipairs(figure.series) do
    table.insert(places, { one, "label" })
  end
  for _, place in ipairs(places) do
    for _, code in utf8.codes(place[1][place[2]] or "") do
      characters[code] = code >= END_OF_ASCII or nil
    end
  end
  if not next(characters) then return end
  local limit = END_OF_ASCII + 0.0
  for _, tried in ipairs(LIMITS) do
    if can_draw(figure.gnuplot, characters, tried) then
      limit = tried
      break
    end
  end
  local function replace(character) return utf8.codepoint(character) >= limit and "?" or nil end
  for _, place in ipairs(places) do
    local owner, key = place[1], place[2]
    owner[key] = owner[key] and string.gsub(owner[key], utf8.charpattern, replace)
  end
end

return fonts
