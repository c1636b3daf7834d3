-- What the tests of plots share.

local t = require "support"

local gnuplot = {}

function gnuplot.need()
  if select(2, t.shell "command -v gnuplot") == 0 then return end
  assert(not os.getenv "CI", "CI needs gnuplot")
  t.skip "there is no gnuplot"
end

local ENTITIES = { lt = "<", gt = ">", amp = "&", quot = '"', apos = "'" }

-- The texts that an SVG shows, in order, with no invisible word joiners.
function gnuplot.texts(svg)
  local texts = {}
  for element in svg:gmatch "<text.-</text>" do
    texts[#texts + 1] = element:gsub("<[^>]*>", ""):gsub("&(%a+);", ENTITIES):gsub("\u{2060}", "")
  end
  return texts
end

return gnuplot
