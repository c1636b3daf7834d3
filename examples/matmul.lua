-- Multiplies two matrices, a tile at a time, through shared memory.
-- Usage: scripts/run examples/matmul.lua [out.npy]

local cuda = require "cudalua"

local TILE = 16

-- Tiles hang over the edges of a matrix, where they hold zeros.
local function element(matrix, row, column)
  return row <= matrix.shape[1] and column <= matrix.shape[2] and matrix[row][column] or 0
end

local multiply = cuda.jit(function(a, b, product)
  local a_tile, b_tile = cuda.shared_array({ TILE, TILE }, a.dtype), cuda.shared_array({ TILE, TILE }, b.dtype)
  local column, row = cuda.grid(2)
  local x, y = cuda.threadIdx.x, cuda.threadIdx.y
  local sum = 0
  for offset = 0, a.shape[2] - 1, TILE do
    a_tile[y][x], b_tile[y][x] = element(a, row, offset + x), element(b, offset + y, column)
    cuda.syncthreads()
    for k = 1, TILE do
      sum = sum + a_tile[y][k] * b_tile[k][x]
    end
    cuda.syncthreads()
  end
  if row <= product.shape[1] and column <= product.shape[2] then product[row][column] = sum end
end)

local function tiles(extent) return (extent + TILE - 1) // TILE end

local path, rows, inner, columns = arg[1] or "product.npy", 70, 50, 90
local a = cuda.linspace(-1, 1, rows * inner, "float32"):reshape { rows, inner }
local b = cuda.linspace(0, 2, inner * columns, "float32"):reshape { inner, columns }
local product = cuda.empty({ rows, columns }, "float32")
multiply[{ { tiles(columns), tiles(rows) }, { TILE, TILE } }](a, b, product)
product:save(path)
print(("wrote %s (%d x %d) on %s"):format(path, rows, columns, cuda.device().name))
