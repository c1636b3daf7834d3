--- Streams, graphs and timing.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local options = require "cudalua.base.options"

local DEFAULT_RUNS, WARM_UP_RUNS = 20, 2

local streams = {}

local Timing = {
  __tostring = function(self)
    return string.format(
      "{median = %.4g, min = %.4g, max = %.4g, runs = %d}",
      self.median,
      self.min,
      self.max,
      self.runs
    )
  end,
}

---@return cudalua.Stream
function streams.stream() return core.stream() end

---@return cudalua.Stream
function streams.current_stream()
  local choice = core.choice()
  return check.kind(choice) == "stream" and choice or core.default_stream(core.current())
end

---@param fn fun()
---@return cudalua.Graph
function streams.graph(fn)
  check.argument(1, "graph", "function", fn)
  return core.record(fn)
end

--- Each run starts on an idle device, and ends when all the device's streams have done its work.
---@param fn fun()
---@param given? cudalua.Options
---@return cudalua.Timing
function streams.benchmark(fn, given)
  check.argument(1, "benchmark", "function", fn)
  local runs, times = options.read(given, "runs").runs or DEFAULT_RUNS, {}
  local device, stream = core.current(), streams.current_stream()
  for run = 1 - WARM_UP_RUNS, runs do
    core.synchronize(device)
    local start <close> = stream:record()
    fn()
    core.join(stream)
    local finish <close> = stream:record()
    times[math.max(run, 1)] = finish:since(start)
  end
  table.sort(times)
  local median = (times[(runs + 1) // 2] + times[runs // 2 + 1]) / 2
  return setmetatable({ median = median, min = times[1], max = times[runs], runs = runs }, Timing)
end

return streams
