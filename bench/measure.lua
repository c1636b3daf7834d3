-- Timing and printing, for all the benchmarks.

local cuda = require "cudalua"

local measure = { folder = debug.getinfo(1, "S").source:match "^@(.*)/" }

-- Times each function in turn, round after round, so that drift touches all alike. Returns their medians.
function measure.medians(rounds, ...)
  local contenders, times, medians = { ... }, {}, {}
  for i, run in ipairs(contenders) do
    run()
    times[i] = {}
  end
  for round = 1, rounds do
    for i, run in ipairs(contenders) do
      cuda.synchronize()
      local start = cuda.clock()
      run()
      cuda.synchronize()
      times[i][round] = cuda.clock() - start
    end
  end
  for i, list in ipairs(times) do
    table.sort(list)
    medians[i] = list[(rounds + 1) // 2]
  end
  return table.unpack(medians)
end

-- The seconds that peers.py reports for a group of measurements, by name. A peer that is missing has none.
function measure.peers(group)
  local pipe <close> = assert(io.popen(("python3 '%s/peers.py' %s"):format(measure.folder:gsub("'", "'\\''"), group)))
  local seconds = {}
  for name, value in pipe:read "a":gmatch "([^\n\t]+)\t(%S+)" do
    seconds[name] = tonumber(value)
  end
  return seconds
end

local function duration(seconds)
  if seconds < 1e-4 then return ("%.2f us"):format(seconds * 1e6) end
  return seconds < 1 and ("%.3f ms"):format(seconds * 1e3) or ("%.3f s"):format(seconds)
end

function measure.row(work, seconds, baseline_name, baseline)
  if not (seconds and baseline) then return print(("%-46s not measured"):format(work)) end
  print(
    ("%-46s %11s %6.2f x %s (%s)"):format(
      work,
      duration(seconds),
      seconds / baseline,
      baseline_name,
      duration(baseline)
    )
  )
end

-- Ends a benchmark that means nothing on the CPU device.
function measure.need_gpu(what)
  if cuda.device().kind == "cuda" then return end
  print(what .. ": skipped, because it needs a GPU")
  os.exit(0)
end

return measure
