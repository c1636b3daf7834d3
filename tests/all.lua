-- Usage, from the build folder: lua5.4 tests/all.lua ["PATTERN..."]
-- Runs each test file whose name matches a pattern, in a process of its own: on the CPU, and on a GPU if there is one.
-- TEST_DEVICES ("cpu", "cuda" or both) chooses the devices; TEST_WRAPPER goes before each command, and TEST_LUA
-- replaces the interpreter. TEST_CACHE names a code cache to use in place of an empty one.

local folder = arg[0]:match "^(.*)/" or "."
local function quote(text) return "'" .. text:gsub("'", "'\\''") .. "'" end
local function output_of(command)
  local pipe <close> = assert(io.popen(command))
  return (pipe:read "a":gsub("\n$", ""))
end

local build, scratch = output_of "pwd", output_of "mktemp -d"
local environment = ("TEST_BUILD=%s CUDALUA_CACHE=%s LUA_CPATH_5_4=%s"):format(
  quote(build),
  quote(os.getenv "TEST_CACHE" or scratch .. "/cache"),
  quote(("%s/.libs/?.so;%s/tests/native/.libs/?.so"):format(build, build))
)

local function why_no_gpu()
  local probe = [[local ok, why = pcall(require("cudalua").device, "cuda"); print(ok and "" or why:match ": (.*)")]]
  local reason = output_of(("%s %s -e %s"):format(environment, quote(arg[-1]), quote(probe)))
  return reason ~= "" and reason
end

local function is_chosen(file)
  for pattern in (arg[1] or ""):gmatch "%S+" do
    if file:find(pattern) then return true end
  end
  return not (arg[1] or ""):find "%S"
end

-- The slowest files start first, so that the cores all finish together. These lead on one device or the other; on a
-- GPU, so do all that start many processes. The rest follow by size.
local SLOWEST = [[failures_driver factors systems reductions failures_lua failures_malloc process mpi failures_shortage
  fusion_programs sorting cache complex large hosts elementwise products docs order limits examples aliases ordinary
  hardening/test_calls hooks jit/test_edges atomics differential heap statistics devices libraries history]]

local function cost_of(file)
  local place = 0
  for name in SLOWEST:gmatch "%S+" do
    place = place + 1
    if file:find(name:find "/" and name or "test_" .. name .. ".lua", 1, true) then return 1e9 - place end
  end
  local source <close> = assert(io.open(folder .. "/" .. file))
  return source:seek "end"
end

local counts, jobs, totals = {}, {}, { passed = 0, failed = 0, skipped = 0 }
for device in (os.getenv "TEST_DEVICES" or "cpu cuda"):gmatch "%S+" do
  local reason = device == "cuda" and why_no_gpu()
  if reason then
    print("skipped: the whole suite on a GPU, because " .. reason)
    totals.skipped = totals.skipped + 1
  else
    for file in output_of(("cd %s && find . -name 'test_*.lua' | sort"):format(quote(folder))):gmatch "%./([^\n]+)" do
      if is_chosen(file) then jobs[#jobs + 1] = { name = device .. " " .. file, cost = cost_of(file) } end
    end
  end
end
table.sort(jobs, function(a, b) return a.cost > b.cost or a.cost == b.cost and a.name < b.name end)
local job_lines = {}
for number, job in ipairs(jobs) do
  job_lines[number] = job.name .. " " .. number
end

-- Each job prints its number and its seconds when it ends, so that a run that is cut short has shown which finished.
local run_one = [[start=$(date +%s)
{
  CUDALUA_DEVICE=$3 timeout $((800 * ${TEST_EFFORT:-1})) $TEST_WRAPPER "$0" "$1/one.lua" "$4" || echo "exit $?"
} >"$2/$5" 2>&1
echo "$5 $(($(date +%s) - start))"]]
local runner = assert(
  io.popen(
    ("echo %s | %s xargs -r -L 1 -P $(nproc) sh -c %s %s %s %s"):format(
      quote(table.concat(job_lines, "\n")),
      environment,
      quote(run_one),
      quote(os.getenv "TEST_LUA" or arg[-1]),
      quote(output_of("realpath " .. quote(folder))),
      quote(scratch)
    )
  )
)

io.stdout:setvbuf "line"
for line in runner:lines() do
  local number, seconds = line:match "(%d+) (%S+)"
  local job = jobs[tonumber(number)]
  local log = output_of("cat " .. quote(scratch .. "/" .. number))
  local passed, failed, skipped = log:match "totals: (%d+) (%d+) (%d+)"
  local broke = log:find "exit %d+$" ~= nil or not passed
  failed = math.max(tonumber(failed) or 0, broke and 1 or 0)
  local trouble = failed > 0 and ", FAILED:\n" .. log or ""
  print(("%-44s %4s s %3d ok%s"):format(job.name, seconds, passed or 0, trouble))
  for reason in log:gmatch "skipped: [^\n]+" do
    print("  " .. reason)
  end
  for amount, what in log:gmatch "counted: (%d+) ([^\n]+)" do
    counts[what] = (counts[what] or 0) + amount
  end
  totals.passed, totals.failed = totals.passed + (passed or 0), totals.failed + failed
  totals.skipped = totals.skipped + (skipped or 0)
end
if not runner:close() then
  print "FAILED: not every test file was run"
  totals.failed = totals.failed + 1
end
for what, amount in pairs(counts) do
  print(("%.0f %s"):format(amount, what))
end
os.execute("rm -rf " .. quote(scratch))
print(("%d passed, %d failed, %d skipped"):format(totals.passed, totals.failed, totals.skipped))
os.exit(totals.failed == 0 and totals.passed > 0)
