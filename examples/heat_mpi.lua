-- Lets heat spread through a plate whose rows are split among processes. Each trades its edge rows with its
-- neighbours at every step, and the result is the same to the bit for any number of them.
-- Usage: mpirun -n 4 scripts/run examples/heat_mpi.lua [out.npy]

local cuda, mpi = require "cudalua", require "cudalua.mpi"

local HEIGHT, WIDTH, STEPS = 96, 128, 200
assert(HEIGHT % mpi.size == 0, "the number of processes must divide " .. HEIGHT)
local rows = HEIGHT // mpi.size
local above, below = mpi.rank > 0 and mpi.rank - 1 or nil, mpi.rank < mpi.size - 1 and mpi.rank + 1 or nil

-- The outer rows and columns are a halo: copies of the neighbours' rows, or the cold rim.
local part, spare = cuda.zeros { rows + 2, WIDTH + 2 }, cuda.zeros { rows + 2, WIDTH + 2 }
local first_row = mpi.rank * rows
cuda.parallel_for({ rows, WIDTH }, function(y, x)
  if first_row + y > 20 and first_row + y <= 60 and x > 30 and x <= 70 then part[y + 1][x + 1] = 100 end
end)

local function diffuse(row, column)
  local y, x = row + 1, column + 1
  spare[y][x] = part[y][x] + 0.2 * (part[y - 1][x] + part[y + 1][x] + part[y][x - 1] + part[y][x + 1] - 4 * part[y][x])
end

for _ = 1, STEPS do
  mpi.sendrecv(part[2], above, part[rows + 2], below)
  mpi.sendrecv(part[rows + 1], below, part[1], above)
  cuda.parallel_for({ rows, WIDTH }, diffuse, { fma = false })
  part, spare = spare, part
end

local own = part:view({ 2, -2 }, { 2, -2 })
local hottest, plate = mpi.allreduce(own:max(), "max"), mpi.allgather(own):reshape { HEIGHT, WIDTH }
if mpi.rank == 0 then
  print(
    ("%d steps on %d x %s, through %s: hottest %.17g"):format(
      STEPS,
      mpi.size,
      cuda.device().kind,
      mpi.transport,
      hottest
    )
  )
  if arg[1] then plate:save(arg[1]) end
end
