-- Blurs a picture and finds its edges, by arithmetic on shifted views. Writes blurred.png and edges.png.
-- Usage: scripts/run examples/filters.lua [in.png]

local cuda = require "cudalua"

-- Gray levels from 0 to 1.
local function load_gray(path)
  local picture = cuda.load(path)
  local levels = picture / (picture.dtype == cuda.uint16 and 65535 or 255)
  if levels.ndim == 2 then return levels end
  return levels:view({}, {}, { 1, levels.shape[3] < 3 and 1 or 3 }):mean(3)
end

local function draw_disc()
  local x, y = cuda.range(-159, 160), cuda.range(-119, 120):reshape { -1, 1 }
  return cuda.where((x * x + y * y):lt(80 * 80), 0.8, 0.2)
end

-- Applies three weights down the columns, and three along the rows. The result loses a pixel on each side.
local function filter(image, down, along)
  for _, weights in ipairs { down, along } do
    image = weights[1] * image:slice(1, -3) + weights[2] * image:slice(2, -2) + weights[3] * image:slice(3, -1)
    image = image:transpose()
  end
  return image
end

local smooth, slope = { 0.25, 0.5, 0.25 }, { -1, 0, 1 }
local blurred = filter(arg[1] and load_gray(arg[1]) or draw_disc(), smooth, smooth)
local edges = cuda.math.hypot(filter(blurred, smooth, slope), filter(blurred, slope, smooth)) -- Sobel's operator

blurred:save("blurred.png", { min = 0, max = 1 })
edges:save("edges.png", { min = 0 })
print(("wrote blurred.png and edges.png; the strongest edge is %.4f"):format(edges:max()))
