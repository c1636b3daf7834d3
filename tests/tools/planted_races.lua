-- Races in shared memory, which compute-sanitizer's racecheck can see too. Each kernel runs as one block of 64 threads
-- with 256 bytes of dynamic shared memory. It takes an array of 64 integers, and whether to be its corrected twin.
-- The two lines that race, or the one, end with a comment of `!`.

local cuda = require "cudalua"

local Pair = cuda.struct("PlantedPair", { { "key", "int32" }, { "value", "int32" } })
local planted = { launch = { 1, 64, shared = 256 } }

local function plant(name, array, kernel) table.insert(planted, { name = name, array = array, kernel = kernel }) end

local function plant_in_warp(...)
  plant(...)
  planted[#planted].is_in_warp = true
end

plant("a read of what an earlier thread writes", "held", function(out, is_mended)
  local held, i = cuda.shared_array(64, "int32"), cuda.threadIdx.x
  held[i] = i --!
  if is_mended then cuda.syncthreads() end
  out[i] = held[(i + 1) // 2] --!
end)

plant("a read of what a later thread writes", "held", function(out, is_mended)
  local held, i = cuda.shared_array(64, "int32"), cuda.threadIdx.x
  held[i] = i --!
  if is_mended then cuda.syncthreads() end
  out[i] = held[65 - i] --!
end)

plant("a write over what an earlier thread reads", "held", function(out, is_mended)
  local held, i = cuda.shared_array(64, "int32"), cuda.threadIdx.x
  held[i] = i
  cuda.syncthreads()
  local next = held[math.min(i + 32, 64)] --!
  if is_mended then cuda.syncthreads() end
  held[i] = next + 100 --!
  cuda.syncthreads()
  out[i] = held[65 - i]
end)

plant("a write by the last of many readers", "level", function(out, is_mended)
  local level, i = cuda.shared_array(2, "int32"), cuda.threadIdx.x
  if i <= 2 then level[i] = i end
  cuda.syncthreads()
  local seen = level[1] --!
  if is_mended then cuda.syncthreads() end
  if i == 64 then level[1] = seen + 7 end --!
  cuda.syncthreads()
  out[i] = seen + level[i % 2 + 1]
end)

plant("two writes of different values", "held", function(out, is_mended)
  local held, i = cuda.shared_array(32, "int32"), cuda.threadIdx.x
  if i <= 32 then held[i] = i end --!
  if is_mended then cuda.syncthreads() end
  if i > 32 then held[i - 32] = 3 * i end --!
  cuda.syncthreads()
  out[i] = held[i % 32 + 1]
end)

plant("a count with no atomic", "counts", function(out, is_mended)
  local counts, i = cuda.shared_array(4, "int32"), cuda.threadIdx.x
  if i <= 4 then counts[i] = 0 end
  cuda.syncthreads()
  if is_mended then
    cuda.atomic.add(counts, i % 4 + 1, i)
  else
    counts[i % 4 + 1] = counts[i % 4 + 1] + i --!
  end
  cuda.syncthreads()
  out[i] = counts[(i + 1) % 4 + 1]
end)

plant("a tree sum with no barrier between its levels", "sums", function(out, is_mended)
  local sums, i = cuda.shared_array(64, "int32"), cuda.threadIdx.x
  sums[i] = i
  cuda.syncthreads()
  for power = 5, 0, -1 do
    if i <= 1 << power then sums[i] = sums[i] + sums[i + (1 << power)] end --!
    if is_mended then cuda.syncthreads() end
  end
  cuda.syncthreads()
  out[i] = sums[1]
end)

plant("a tile that is loaded again too soon", "tile", function(out, is_mended)
  local tile, i, sum = cuda.shared_array({ 8, 8 }, "int32"), cuda.threadIdx.x, 0
  local row, column = (i - 1) // 8 + 1, (i - 1) % 8 + 1
  for turn = 1, 3 do
    tile[row][column] = i * turn --!
    cuda.syncthreads()
    sum = sum + tile[column][row] --!
    if is_mended then cuda.syncthreads() end
  end
  out[i] = sum
end)

plant("two dynamic arrays that overlap", "second", function(out, is_mended)
  local first, i = cuda.dynamic_shared_array("int32", 32), cuda.threadIdx.x
  local second = cuda.dynamic_shared_array("uint8", 32, is_mended and 128 or 96)
  if i <= 32 then first[i] = i end --!
  if i > 32 then second[i - 32] = 100 + i end --!
  cuda.syncthreads()
  out[i] = first[i % 32 + 1] + second[i % 32 + 1]
end)

plant("one byte where each thread should have its own", "bytes", function(out, is_mended)
  local bytes, i = cuda.shared_array(64, "uint8"), cuda.threadIdx.x
  bytes[is_mended and i or (i - 1) % 32 + 1] = i --!
  cuda.syncthreads()
  out[i] = bytes[i % 32 + 1]
end)

plant("one field where each thread should have its own", "items", function(out, is_mended)
  local items, i = cuda.shared_array(32, Pair), cuda.threadIdx.x
  if i <= 32 then items[i].key = i end --!
  if i > 32 and is_mended then items[i - 32].value = -i end
  if i > 32 and not is_mended then items[i - 32].key = 3 * i end --!
  cuda.syncthreads()
  out[i] = items[i % 32 + 1].key + (is_mended and items[i % 32 + 1].value or 0)
end)

plant("a fill by one thread", "held", function(out, is_mended)
  local held, i = cuda.shared_array(64, "int32"), cuda.threadIdx.x
  if i == 64 then held:fill(#out) end --!
  if is_mended then cuda.syncthreads() end
  out[i] = held[i] --!
end)

plant_in_warp("lanes that count on running in step", "held", function(out, is_mended)
  local held, i = cuda.shared_array(64, "int32"), cuda.threadIdx.x
  held[i] = i --!
  if is_mended then cuda.syncwarp() end
  out[i] = held[((i - 1) ~ 1) + 1] --!
end)

plant_in_warp("a syncwarp between two warps", "held", function(out, is_mended)
  local held, i = cuda.shared_array(64, "int32"), cuda.threadIdx.x
  held[i] = i --!
  cuda.syncwarp()
  if is_mended then cuda.syncthreads() end
  out[i] = held[65 - i] --!
end)

return planted
