--- `cuda.profile`, and the command's `--profile`. C keeps running totals (src/core/profile.h), and a profile is the
--- difference between two readings of them.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local options = require "cudalua.base.options"
local report = require "cudalua.tools.report"
local trace = require "cudalua.tools.trace"

local profile = {}

--- Lets all the work so far finish, deferred work included, and raises its faults.
local function synchronize()
  core.ignoring_waits(function()
    for _, device in ipairs(core.open_devices()) do
      core.synchronize(device)
    end
  end)
end

--- C keeps a place as it starts an error, with a colon and a space after it.
---@return cudalua.Reading
local function read()
  local reading = core.read_profile()
  for _, total in ipairs(reading) do
    total.place = string.match(total.place, "^(.*): $") or "?"
  end
  return reading
end

--- What was added between two readings, slowest first.
---@param before cudalua.Total[]
---@param after cudalua.Total[]
---@return cudalua.Profile
---@return table<cudalua.ProfileRow, string> notes
local function difference(before, after)
  local rows, notes, positions = {}, {}, {}
  for i, total in ipairs(after) do
    local former = before[i] or { count = 0, time = 0 }
    if total.count > former.count then
      local row = { kind = total.kind, name = total.name, place = total.place }
      row.count, row.seconds = total.count - former.count, (total.time - former.time) / 1e9
      table.insert(rows, setmetatable(row, core.report_metatable))
      notes[row], positions[row] = total.notes, i
    end
  end
  table.sort(rows, function(a, b)
    if a.seconds ~= b.seconds then return a.seconds > b.seconds end
    return positions[a] < positions[b]
  end)
  return setmetatable(rows, { __tostring = report.table }), notes
end

---@param path string
---@param problem string?
local function refuse_trace(path, problem) check.fail("cannot write the trace '%s': %s", path, problem) end

local IS_FOLDER = "it is a folder"

--- A mistyped folder should not cost a whole run.
---@param path string
local function check_folder(path)
  local size, problem = core.file_size((string.match(path, "^.*/") or "") .. ".")
  if not size and problem ~= IS_FOLDER then refuse_trace(path, problem) end
  if select(2, core.file_size(path)) == IS_FOLDER then refuse_trace(path, IS_FOLDER) end
end

---@param fn function
---@param given? cudalua.Options
---@return cudalua.Profile
function profile.profile(fn, given)
  check.argument(1, "profile", "function", fn)
  local path = options.read(given, "trace").trace
  if core.is_recording() then
    check.fail "cannot profile inside cuda.graph, which records work without running it\n  profile graph:launch()"
  end
  if path then check_folder(path) end
  synchronize()
  return core.profiled(function()
    local before = read()
    fn()
    synchronize()
    local after = read()
    if path then
      local ok, problem = core.write_file(path, trace.format(before, after))
      if not ok then refuse_trace(path, problem) end
    end
    return (difference(before, after))
  end, path ~= nil)
end

--- Profiles the rest of the state's life.
---@return fun(): string describe gives the table of the work that has finished, and the notes
function profile.start()
  core.start_profile()
  return function()
    local rows, notes = difference({}, read())
    return report.table(rows) .. report.notes(rows, notes)
  end
end

return profile
