-- cuda.profile, its trace, and the command's --profile.

local t, cuda, watch = require "support", require "cudalua", require "watch"
local tests = {}

local bump = cuda.kernel "__global__ void bump(int *p) { ++*p; }"

-- The one row of a kind at a line of this file.
local function row_at(rows, kind, line)
  local found
  for _, row in ipairs(rows) do
    if row.kind == kind and row.place:match "test_profile%.lua:(%d+)$" == tostring(line) then
      assert(not found, tostring(rows))
      found = row
    end
  end
  return assert(found, ("no %s at line %d in\n%s"):format(kind, line, rows))
end

local function count_of(rows, kind)
  local count = 0
  for _, row in ipairs(rows) do
    count = count + (row.kind == kind and row.count or 0)
  end
  return count
end

local function counter()
  local a = cuda.zeros(1, "int32")
  bump[{ 1, 1 }](a)
  return a
end

local function pause(seconds)
  local start = cuda.clock()
  repeat
  until cuda.clock() > start + seconds
end

local METADATA = '^{"ph":"M","pid":1,"tid":(%d+),"name":"(%l+)_name","args":{"name":"([^"]*)"}}$'
local SPAN = '^{"ph":"X","pid":1,"tid":(%d+),"ts":([%d.]+),"dur":([%d.]+),'
  .. '"cat":"(%l+)","name":"([^"]*)","args":{"place":"([^"]*)"}}$'

-- A trace's spans and the names of its tracks. Each line must be one of the two forms of event.
local function read_trace(path)
  local text, spans, names = t.read(path), {}, {}
  assert(utf8.len(text) and not text:find "[\0-\9\11-\31]")
  for line in (text:match '^{"traceEvents":%[\n(.*)\n%]}\n$' .. ",\n"):gmatch "([^\n]*),\n" do
    local track, what, title = line:match(METADATA)
    if track then
      names[what == "process" and what or track] = title
    else
      local id, start, length, kind, name, place = line:match(SPAN)
      local span = { track = assert(names[id], line), kind = kind, name = name, place = place }
      span.start, span.finish = start / 1e6, (start + length) / 1e6
      table.insert(spans, span)
    end
  end
  return spans, names
end

tests["rows give each line's kernels, copies, compiles and waits, slowest first"] = function()
  local a, line = counter(), t.line()
  local rows = cuda.profile(function()
    local twice = cuda.jit(function(x) x[1] = 2 * x[1] end, { name = "twice" })
    a:fill(1)
    for _ = 1, 3 do
      twice[{ 1, 1 }](a)
    end
    bump[{ 1, 1 }](a)
    t.equal(a[1], 9)
    cuda.kernel("__global__ void bump(int *p) { ++*p; }"):inspect()
  end)
  local function facts(kind, offset)
    local row = row_at(rows, kind, line + offset)
    return { row.name, row.count }
  end
  t.equal(facts("copy", 3), { "fill", 1 })
  t.equal(facts("kernel", 5), { "twice", 3 })
  t.equal(facts("compile", 5), { "twice", 1 })
  t.equal(facts("kernel", 7), { "bump", 1 })
  t.equal(facts("wait", 8), { tostring(cuda.device()), 1 })
  t.equal(facts("compile", 9), { "bump", 1 })
  t.equal({ count_of(rows, "wait"), count_of(rows, "compile") }, { 1, 2 })
  for i = 2, #rows do
    assert(rows[i - 1].seconds >= rows[i].seconds and rows[i].seconds >= 0)
  end
  assert(tostring(rows):find "^ *time +count +each +kind +name +place\n.* 3 +[%d.]+ .s +kernel +twice +%S*test_profile")
  t.contains(tostring(rows[1]), "kind = ", "seconds = ")
  t.equal(tostring(cuda.profile(function() end)), "no work was done")
end

tests["a stream's time leaves out waiting for another"] = function()
  local gate, a, path = require "gate", counter(), t.path "streams.json"
  local stalled, ordered, told = cuda.stream(), cuda.stream(), cuda.stream()
  gate(stalled).open()
  stalled:synchronize()
  local b, line = counter(), t.line()
  local rows = cuda.profile(function()
    local _ <close> = gate(stalled)
    bump[{ 1, 1, stream = stalled }](a)
    bump[{ 1, 1, stream = ordered }](a)
    bump[{ 1, 1, stream = told }](b)
    told:wait(stalled:record())
    bump[{ 1, 1, stream = told }](b)
    pause(0.25)
  end, { trace = path })
  local spans, held = read_trace(path), nil
  for _, span in ipairs(spans) do
    if span.kind == "kernel" and span.name == "wait_at_gate" then held = span end
  end
  assert(held.finish - held.start > 0.2)
  local tracks = {}
  for _, offset in ipairs { 3, 4, 7 } do
    local row = row_at(rows, "kernel", line + offset)
    assert(row.seconds < (held.finish - held.start) / 2, tostring(rows))
    for _, span in ipairs(spans) do
      if span.place == row.place then
        assert(span.start > held.finish - 0.1 and not tracks[span.track])
        tracks[span.track] = true
      end
    end
  end
  t.equal({ a[1], b[1] }, { 3, 3 })
end

tests["a wait that is long enough to pause counts once"] = function()
  local gate, stream = require "gate", cuda.stream()
  gate(stream).open()
  stream:synchronize()
  local line = t.line()
  local rows = cuda.profile(function()
    local closed <close> = gate(stream)
    local start = cuda.clock()
    local function open_late()
      if cuda.clock() < start + 0.25 then return end
      debug.sethook()
      closed.open()
    end
    debug.sethook(open_late, "", 1)
    stream:synchronize()
  end)
  local row = row_at(rows, "wait", line + 10)
  assert(row.seconds > 0.1 and row.count == 1, tostring(rows))
end

tests["a graph is no work as it is recorded, and one row as it is launched"] = function()
  local a, graph = counter(), nil
  local function record()
    bump[{ 1, 1 }](a)
    bump[{ 1, 1 }](a)
  end
  t.equal(#cuda.profile(function() graph = cuda.graph(record) end), 0)
  local line = t.line()
  local rows = cuda.profile(function()
    for _ = 1, 3 do
      graph:launch()
    end
    cuda.graph(function() graph:launch() end):free()
  end)
  t.equal({ #rows, row_at(rows, "graph", line + 3).count, a[1] }, { 1, 3, 7 })
  t.refuses(function() cuda.graph(function() cuda.profile(record) end) end, "cannot profile inside cuda.graph")
end

tests["a GPU's product is a library call, and reading from it is a copy"] = function()
  local code = [[local a = cuda.empty({ 64, 64 }, "float32"); cuda.matmul(a, a)
    for _, row in ipairs(cuda.profile(function() cuda.matmul(a, a):to_bytes() end)) do print(row.kind, row.place) end]]
  local output = t.run_faked(code, {})
  t.contains(output, "library\tscript.lua:2", "copy\tscript.lua:2", "wait\tscript.lua:2")
end

tests["each device has its own tracks and waits"] = function()
  local output = t.run_faked(
    [[cuda.devices()
    local rows = cuda.profile(function()
      for _, name in ipairs { "cuda:0", "cuda:1", "cpu" } do
        local _ <close> = cuda.use(name)
        local a = cuda.zeros(8, "int32")
        local _ <close> = cuda.use(cuda.stream())
        print(a:fill(7)[8])
      end
    end, { trace = "devices.json" })
    for _, row in ipairs(rows) do print(row.kind, row.name, row.place, row.count) end
    print(io.open("devices.json"):read "a")]],
    { FAKE_GPUS = "2" }
  )
  t.contains(output, "7\n7\n7\n", "copy\tfill\tscript.lua:5\t3", "copy\tfill\tscript.lua:7\t3")
  for i, name in ipairs { "cuda:0", "cuda:1", "cpu" } do
    t.contains(output, ("wait\t%s\tscript.lua:7\t1"):format(name), ("default stream (%s)"):format(name))
    t.contains(output, ("stream %d (%s)"):format(2 * i, name), ('"name":"wait for %s"'):format(name))
  end
end

tests["times that the driver cannot give are an error"] = function()
  local code = [[local a = cuda.empty(8, "int32")
    print(pcall(cuda.profile, function() a:fill(1) end))]]
  t.contains(t.run_faked(code, { FAKE_FAIL = "cuEventElapsedTime=999" }), "false", "timing events failed")
end

tests["os.exit in the function ends the process, and leaves no trace"] = function()
  for _, closes in ipairs { "true", "false" } do
    local code = [[cuda.profile(function() cuda.zeros(8); os.exit(3, %s) end, { trace = %q })]]
    t.equal({ t.run(code:format(closes, t.path "exit.json")) }, { "", 3 })
    assert(not io.open(t.path "exit.json"))
  end
end

tests["profiles nest, and one that fails leaves its work to the outer"] = function()
  local a, thrown, inner, path = counter(), {}, nil, t.path "inner.json"
  local function launch() bump[{ 1, 1 }](a) end
  local function fail()
    launch()
    error(thrown)
  end
  local outer = cuda.profile(function()
    launch()
    inner = cuda.profile(launch, { trace = path })
    assert(select(2, pcall(cuda.profile, fail)) == thrown)
  end)
  t.equal({ #inner, inner[1].count, #outer, outer[1].count, #read_trace(path) }, { 1, 1, 1, 3, 1 })
  assert(select(2, pcall(cuda.profile, fail, { trace = t.path "never.json" })) == thrown)
  assert(not io.open(t.path "never.json"))
  t.equal(cuda.profile(launch)[1].count, 1)
end

tests["a fault that the function left pending is raised"] = function()
  local a, stray = counter(), cuda.jit(function(x, i) x[i] = 1 end)
  t.refuses(function() cuda.profile(function() stray[{ 1, 1 }](a, 5) end) end, "index 5 is out of range")
  t.equal(#cuda.profile(function() end), 0)
end

tests["coroutines' work has their lines, and the function cannot yield"] = function()
  local a, line = counter(), t.line()
  local worker = coroutine.wrap(function()
    while true do
      coroutine.yield(bump[{ 1, 1 }](a))
    end
  end)
  local rows = coroutine.wrap(cuda.profile)(function() return worker(), worker() end)
  t.equal(row_at(rows, "kernel", line + 3).count, 2)
  t.contains(select(2, coroutine.resume(coroutine.create(cuda.profile), coroutine.yield)), "attempt to yield")
  t.equal(#cuda.profile(worker), 1)
end

tests["names and paths stay text"] = function()
  local a, path = counter(), t.path "it's \"a\" $(trace)\n.json"
  local odd = cuda.jit(function(x) x[1] = 0 end, { name = 'a"},\\\t\27é' })
  local run = load("local kernel, a = ...; kernel[{ 1, 1 }](a)", '@"\n\255.lua')
  run(odd, a)
  local rows = cuda.profile(function() run(odd, a) end, { trace = path })
  t.equal({ rows[1].name, rows[1].place }, { 'a"},\\\t\27é', '"\n\255.lua:1' })
  t.contains(tostring(rows), 'a"},\\??é  "?\255.lua:1')
  local span = read_trace(path)[1]
  t.equal({ span.name, span.place }, { [[a\u0022},\u005c\u0009\u001bé]], "\\u0022\\u000a\u{fffd}.lua:1" })
end

tests["a long run takes bounded memory, and its trace is cut short"] = function()
  if watch.is_on then t.skip "it is too slow under compute-sanitizer" end
  local a, path = counter(), t.path "long.json"
  local function resident() return tonumber(t.read("/proc/self/status"):match "VmRSS:%s*(%d+)") * 1024 end
  local function fill(count)
    for _ = 1, count do
      a:fill(0)
    end
  end
  local growth
  local rows = cuda.profile(function()
    fill(10000)
    local before = resident()
    fill(200000)
    growth = resident() - before
  end)
  t.equal(rows[1].count, 210000)
  assert(growth < 4e6 or os.getenv "ASAN_OPTIONS" or os.getenv "TSAN_OPTIONS" or t.on_gpu, growth)
  t.equal(cuda.profile(function() fill(200007) end, { trace = path })[1].count, 200007)
  local text = t.read(path)
  t.equal(select(2, text:gsub('"ph":"X"', "")), 200000)
  t.contains(text:sub(1, 200), "7 later spans left out")
end

tests["a long table is abridged"] = function()
  local rows = cuda.profile(load("local cuda = require 'cudalua'" .. ("\ncuda.synchronize()"):rep(45)))
  t.equal({ #rows, tostring(rows):match "[^\n]*$" }, { 45, "and 5 more" })
end

tests["mistakes are refused before the function runs"] = function()
  t.refuses(function() cuda.profile(1) end, "bad argument #1 to 'profile'", "function expected")
  t.refuses(function() cuda.profile(error, { trase = "x" }) end, "did you mean 'trace'")
  t.refuses(function() cuda.profile(error, { trace = true }) end, "option 'trace' must be a path")
  t.refuses(function() cuda.profile(error, { trace = t.path "none/x" }) end, "cannot write the trace", "No such file")
  t.refuses(function() cuda.profile(error, { trace = t.path "" }) end, "cannot write the trace", "it is a folder")
  t.refuses(function() cuda.profile(cuda.clock, { trace = "/dev/null" }) end, "cannot write the trace", "not a regular")
end

tests["the command prints the table and notes on stderr, however the script ends"] = function()
  t.write(
    "slow.lua",
    [[local a = cuda.ones(4, "float32")
    local listed = cuda.jit(function(x, i) local list = {}; for j = 1, i do list[j] = j end; x[i] = list[i] end)
    listed[{ 1, 1 }](a, arg[1] == "fault" and 5 or 4)
    if arg[1] == "exit" then os.exit(3, true) elseif arg[1] == "error" then error "boom" end
    print "done"]]
  )
  local command = ("cd %s && %s --profile"):format(t.quote(t.path ""), watch.prefix .. t.quote(t.build .. "/cudalua"))
  for ending, wanted in pairs { plain = 0, exit = 3, error = 1, fault = 1 } do
    local output, status = t.shell(("%s slow.lua %s >out"):format(command, ending))
    t.equal({ status, select(2, output:gsub("cudalua: profile\n", "")) }, { wanted, 1 })
    -- The last wait is the command's own, and would have a row with no place.
    assert(output:find "kernel +listed +slow.lua:3" and not output:find " wait +%S+ +%?", output)
    t.contains(output, "kernel 'listed':\n  slow.lua:2:", ending == "fault" and "index 5" or "compile")
    assert(not t.read(t.path "out"):find "listed")
  end
end

return tests
