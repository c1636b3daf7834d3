-- Runs the peers, in processes of peer.py. Each reads its cases from a file, compiles them, prints "ready", and waits
-- until the file is removed. It then times them, and prints a line for each form of each case.

local measure, verify = require "measure", require "whole.verify"

local peers = {}

local NOT_INSTALLED = 127

-- Compiling takes most of the peers' time, so it is shared among processes. Each of these names the process for a
-- case, or gives nothing if the peer has no part in it.
local PROCESS_OF = {
  PyTorch = function() return "all" end,
  NumPy = function() return "all" end,
  CuPy = function(case) return case.file end,
  ["torch.compile"] = function(case) return case.group.is_compiled and case.name end,
}

local function to_json(value)
  if type(value) == "string" then return ("%q"):format(value) end
  if math.type(value) == "float" then return ("%.17e"):format(value) end
  if type(value) ~= "table" then return tostring(value) end
  local parts, is_list = {}, #value > 0 or not next(value)
  for key, item in (is_list and ipairs or pairs)(value) do
    parts[#parts + 1] = is_list and to_json(item) or to_json(key) .. ":" .. to_json(item)
  end
  return (is_list and "[%s]" or "{%s}"):format(table.concat(parts, ","))
end

local function start_process(peer, device, cases)
  local process, requests = { peer = peer, cases = {}, path = os.tmpname() }, {}
  for i, case in ipairs(cases) do
    process.cases[case.name] = case
    requests[i] = { name = case.name, file = case.file, models = case.models, samples = verify.sample_count(case) }
  end
  assert(assert(io.open(process.path, "w")):write(to_json(requests))):close()
  local script, path = measure.quote(measure.folder .. "/whole/peer.py"), measure.quote(process.path)
  process.pipe = assert(io.popen(("exec %s -B %s %s %s %s"):format(measure.python, script, peer, device, path)))
  return process
end

-- Starts the named peers compiling. Returns their processes, which are let go if the list is closed early.
function peers.start(names, device, cases)
  local processes = {}
  for _, peer in ipairs(names) do
    local shares = {}
    for _, case in ipairs(cases) do
      local key = PROCESS_OF[peer](case)
      if key then
        shares[key] = shares[key] or {}
        table.insert(shares[key], case)
      end
    end
    for _, share in pairs(shares) do
      table.insert(processes, start_process(peer, device, share))
    end
  end
  return setmetatable(processes, {
    __close = function()
      for _, process in ipairs(processes) do
        os.remove(process.path)
      end
    end,
  })
end

function peers.await(processes)
  for _, process in ipairs(processes) do
    repeat
      local line = process.pipe:read "l"
    until line == nil or line == "ready"
  end
end

-- Checks what follows "time" in a line: the seconds, the shape and the samples.
local function read_time(case, text)
  local seconds, extents, elements = text:match "^(.-)\t(.-)\t(.*)$"
  local shape, samples = {}, {}
  for extent in extents:gmatch "%d+" do
    shape[#shape + 1] = tonumber(extent)
  end
  for position, value in elements:gmatch "(%d+)=(%S+)" do
    samples[tonumber(position)] = tonumber(value) or 0 / 0
  end
  assert(next(samples), "no sample")
  verify.check(case, shape, samples, true)
  return tonumber(seconds)
end

-- Keeps the peer's quickest form that is right, or notes a failure.
local function record(case, peer, form, kind, text)
  local is_right, outcome = false, text
  if kind == "time" then
    is_right, outcome = pcall(read_time, case, text)
  end
  if not is_right then
    table.insert(case.notes, ("%s FAILED: %s"):format(form, outcome))
  elseif not case.peers[peer] or outcome < case.peers[peer].seconds then
    case.peers[peer] = { form = form, seconds = outcome }
  end
end

-- Returns whether the peer is installed.
local function time_process(process)
  local is_reported = {}
  os.remove(process.path)
  for line in process.pipe:lines() do
    local name, form, kind, text = line:match "^(.-)\t(.-)\t(.-)\t(.*)$"
    if process.cases[name] then
      record(process.cases[name], process.peer, form, kind, text)
      is_reported[name] = true
    end
  end
  local is_done, how, code = process.pipe:close()
  if how == "exit" and code == NOT_INSTALLED then return false end
  for name, case in pairs(is_done and {} or process.cases) do
    if not is_reported[name] then
      record(case, process.peer, process.peer, "failure", ("its process ended early (%s %d)"):format(how, code))
    end
  end
  return true
end

-- Lets each process in turn time its cases, and adds to each case's `peers` or `notes`.
function peers.time(processes)
  local is_missing = {}
  for _, process in ipairs(processes) do
    if not time_process(process) and not is_missing[process.peer] then
      is_missing[process.peer] = true
      print(process.peer .. " is left out, because it is not installed")
    end
  end
end

return peers
