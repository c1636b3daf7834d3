-- Finds three clusters among points in a plane, by k-means.
-- Usage: scripts/run examples/kmeans.lua [points.npy]   (saves the points, if given a path)

local cuda = require "cudalua"

local count, sources = 30000, cuda.to_device { { -2.0, 0.0 }, { 2.0, -1.0 }, { 1.0, 3.0 } }
cuda.random.seed(1)
local points = sources:take(cuda.random.integers(1, #sources, count)) + 0.7 * cuda.random.normal { count, 2 }
if arg[1] then points:save(arg[1]) end

local centres = cuda.to_device { { -1.0, -1.0 }, { 0.0, -1.0 }, { 0.0, 0.0 } }
local clusters, sizes = cuda.range(1, #centres):reshape { -1, 1 }, nil
for round = 1, 100 do
  local offsets = points - centres:reshape { -1, 1, 2 } -- {cluster, point, coordinate}
  local members = clusters:eq((offsets * offsets):sum(3):argmin(1)) -- {cluster, point}
  sizes = members:sum(2)
  local before = centres
  centres = cuda.matmul(members, points) / sizes:reshape { -1, 1 }
  if cuda.math.abs(centres - before):max() < 1e-9 then
    print(("settled after %d rounds"):format(round))
    break
  end
end

for i, centre in ipairs(centres:to_table()) do
  print(("%d points around (%.6f, %.6f)"):format(sizes[i], centre[1], centre[2]))
end
