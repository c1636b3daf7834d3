-- Draws the Mandelbrot set with a kernel that is a plain Lua function.
-- Usage: scripts/run examples/mandelbrot.lua [out.png]

local cuda = require "cudalua"

local function mandel(x, y, limit)
  local c, z = cuda.complex(x, y), cuda.complex(0, 0)
  for i = 0, limit - 1 do
    z = z * z + c
    if z.real * z.real + z.imag * z.imag >= 4 then return i end
  end
  return limit
end

local draw = cuda.jit(function(image, left, top, pixel, limit)
  local x, y = cuda.grid(2)
  if y <= image.shape[1] and x <= image.shape[2] then
    image[y][x] = mandel(left + (x - 1) * pixel, top + (y - 1) * pixel, limit)
  end
end)

local path, width, height, limit = arg[1] or "mandelbrot.png", 1536, 1024, 64
local image = cuda.empty({ height, width }, "uint8")
draw[{ { width // 32, height // 8 }, { 32, 8 } }](image, -2.0, -1.0, 3.0 / width, limit)
image:save(path, { colormap = "heat", min = 0, max = limit })
print(("wrote %s (%d x %d) on %s"):format(path, width, height, cuda.device().name))

-- `mandel` is still an ordinary Lua function.
print(
  ("0.5-0.5i escapes at step %d on the device, and at step %d on the host"):format(
    image[257][1281],
    mandel(0.5, -0.5, limit)
  )
)
