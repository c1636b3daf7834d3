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

-- The same for one call each, timed in batches.
function measure.each(rounds, repeats, ...)
  local batches = { ... }
  for i, run in ipairs(batches) do
    batches[i] = function()
      for _ = 1, repeats do
        run()
      end
    end
  end
  local times = { measure.medians(rounds, table.unpack(batches)) }
  for i, seconds in ipairs(times) do
    times[i] = seconds / repeats
  end
  return table.unpack(times)
end

-- Checks a case of work.lua, and returns its time. Each result is freed at once, as the peers' are.
function measure.case(case, rounds, repeats)
  local function run(is_right)
    local result = case[2]()
    assert(not is_right or is_right(result), case[1])
    if not math.type(result) then result:free() end
  end
  run(case[3])
  return (measure.each(rounds, repeats, run))
end

-- The seconds until a new process prints its result, or nothing unless that is 42.
function measure.process(command)
  local start = cuda.clock()
  local pipe <close> = assert(io.popen(command))
  return tonumber(pipe:read "l" or "") == 42 and cuda.clock() - start or nil
end

function measure.quote(text) return "'" .. text:gsub("'", "'\\''") .. "'" end

measure.python = measure.quote(os.getenv "BENCH_PYTHON" or "python3")

-- The seconds that peers.py reports for a group, by work and then by peer. A peer that is missing has none, and
-- one that has several ways to do the work has the time of its quickest.
function measure.peers(group)
  local seconds = setmetatable({}, { __index = function() return {} end })
  if os.getenv "BENCH_PEERS" == "off" then return seconds end
  cuda.device():trim()
  local script = measure.quote(measure.folder .. "/peers.py")
  local pipe <close> = assert(io.popen(("%s %s %s"):format(measure.python, script, group)))
  for work, peer, value in pipe:read "a":gmatch "([^\n\t]+)\t([^\t]+)\t(%S+)" do
    seconds[work] = seconds[work]
    seconds[work][peer] = math.min(tonumber(value), seconds[work][peer] or math.huge)
  end
  return seconds
end

function measure.duration(seconds)
  if seconds < 1e-4 then return ("%.2f us"):format(seconds * 1e6) end
  return seconds < 1 and ("%.3f ms"):format(seconds * 1e3) or ("%.3f s"):format(seconds)
end

-- Prints a time as a ratio to its baseline, and the peers' times.
function measure.row(work, seconds, baseline_name, baseline, peers)
  local others = {}
  for peer, time in pairs(peers or {}) do
    others[#others + 1] = peer ~= baseline_name and peer .. " " .. measure.duration(time) or nil
  end
  table.sort(others)
  local ratio = baseline and ("%5.2f x %s (%s)"):format(seconds / baseline, baseline_name, measure.duration(baseline))
  local line = ("%-38s %10s  %-38s %s"):format(
    work,
    measure.duration(seconds),
    ratio or "no " .. baseline_name,
    table.concat(others, ", ")
  )
  print((line:gsub(" +$", "")))
end

-- The same, with the quickest peer as the baseline.
function measure.row_beside_peers(work, seconds, peers)
  local quickest = "peer"
  for peer, time in pairs(peers) do
    if time < (peers[quickest] or math.huge) then quickest = peer end
  end
  measure.row(work, seconds, quickest, peers[quickest], peers)
end

-- Ends a benchmark that means nothing on the CPU device.
function measure.need_gpu(what)
  if cuda.device().kind == "cuda" then return end
  print(what .. ": skipped, because it needs a GPU")
  os.exit(0)
end

return measure
