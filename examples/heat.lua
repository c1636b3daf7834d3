-- Lets heat spread through a square plate whose rim is held at zero, and draws the result in the terminal.
-- Usage: scripts/run examples/heat.lua [out.png]

local cuda = require "cudalua"

local size, steps = 64, 400
local plate, spare = cuda.zeros { size, size }, cuda.zeros { size, size }
plate:view({ 13, 28 }, { 17, 48 }):fill(100)

-- The cells inside the rim, or their neighbours in one direction.
local function inside(a, down, right) return a:view({ 2 + down, size - 1 + down }, { 2 + right, size - 1 + right }) end

local diffuse = cuda.vectorize(
  function(here, north, south, west, east) return here + 0.2 * (north + south + west + east - 4 * here) end
)

for step = 1, steps do
  local north, south, west, east = inside(plate, -1, 0), inside(plate, 1, 0), inside(plate, 0, -1), inside(plate, 0, 1)
  diffuse:into(inside(spare, 0, 0), inside(plate, 0, 0), north, south, west, east)
  plate, spare = spare, plate
  if step % 100 == 0 then print(("step %d: hottest %.4f, mean %.4f"):format(step, plate:max(), plate:mean())) end
end

plate:show { colormap = "heat" }
if arg[1] then plate:save(arg[1], { colormap = "heat" }) end
