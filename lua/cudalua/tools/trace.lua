--- Writes a profile's spans in the JSON of the Trace Event Format, which Perfetto opens. The host and each stream are a
--- thread, named by a metadata event ("M"), and each span is a complete event ("X"), timed in microseconds:
---
---   {"ph":"X","pid":1,"tid":2,"ts":20.500,"dur":101.250,"cat":"kernel","name":"step","args":{"place":"heat.lua:9"}}

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local format = require "cudalua.base.format"

local trace = {}

--- A viewer shows a span's name alone, and adds up the spans that share one.
local PREFIXES = { compile = "compile ", wait = "wait for " }

--- JSON is UTF-8, and a file's name need not be.
---@param text string
---@return string
local function quote(text)
  local function escape(character) return string.format("\\u%04x", string.byte(character)) end
  return '"' .. string.gsub(format.utf8(text), '[\0-\31"\\]', escape) .. '"'
end

--- With a point, whatever the locale.
---@param nanoseconds integer
---@return string
local function microseconds(nanoseconds) return string.format("%d.%03d", nanoseconds // 1000, nanoseconds % 1000) end

---@param what "process_name"|"thread_name"
---@param track integer
---@param name string
---@return string
local function metadata(what, track, name)
  return string.format('{"ph":"M","pid":1,"tid":%d,"name":"%s","args":{"name":%s}}', track + 1, what, quote(name))
end

--- A device's clock drifts from the host's, so a span may seem to start before the reading that it follows.
---@param before cudalua.Reading
---@param after cudalua.Reading
---@return integer
local function earliest_time(before, after)
  local earliest = before.now
  for i = before.spans + 1, after.spans do
    local _, _, start = core.profile_span(i)
    earliest = math.min(earliest, start)
  end
  return earliest
end

--- The spans between two readings of the profile that is on, timed from the first.
---@param before cudalua.Reading
---@param after cudalua.Reading
---@return string
function trace.format(before, after)
  local left_out = after.spans_left_out - before.spans_left_out
  local title = left_out > 0 and string.format("cudalua (%s left out)", check.counted(left_out, "later span"))
  local events, labels, is_named = { metadata("process_name", 0, title or "cudalua") }, {}, {}
  for i, total in ipairs(after) do
    local name, place = quote((PREFIXES[total.kind] or "") .. total.name), quote(total.place)
    labels[i] = string.format('"cat":"%s","name":%s,"args":{"place":%s}', total.kind, name, place)
  end
  local zero = earliest_time(before, after)
  for i = before.spans + 1, after.spans do
    local row, track, start, duration = core.profile_span(i)
    if not is_named[track] then table.insert(events, metadata("thread_name", track, core.track_name(track))) end
    is_named[track] = true
    -- Spans may not overlap, so one that ends as the next starts leaves a nanosecond for the reader's rounding.
    local from, length = microseconds(start - zero), microseconds(math.max(duration - 1, 0))
    table.insert(
      events,
      string.format('{"ph":"X","pid":1,"tid":%d,"ts":%s,"dur":%s,%s}', track + 1, from, length, labels[row])
    )
  end
  return '{"traceEvents":[\n' .. table.concat(events, ",\n") .. "\n]}\n"
end

return trace
