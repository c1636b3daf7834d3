-- What the tests share.

local lu, cuda, watch = require "luaunit", require "cudalua", require "watch"

local t = { private = debug.getregistry()["cudalua.require"], equal = lu.assertEquals }
t.root = debug.getinfo(1, "S").source:match "^@(.*)/support.lua$" .. "/.."
t.build = os.getenv "TEST_BUILD" or t.root .. "/build"
t.on_gpu = cuda.device().kind == "cuda"
t.under_sanitizer = (os.getenv "TEST_WRAPPER" or "") ~= ""
-- scripts/test-races runs tests as `cudalua --races` would.
t.under_races = os.getenv "TEST_RACES" ~= nil
if t.under_races then t.private("cudalua.tools.races").start() end
-- Options for a kernel whose generated code is read, since the race detector would add to it.
t.AS_GENERATED = { races = false }
t.NAN = 0 / 0
-- The LD_PRELOAD that gives a process the fake driver.
t.fake_preload = (os.getenv "LD_PRELOAD" or "") .. " " .. t.build .. "/tests/native/.libs/fake_cuda.so"
-- How many times their usual work the fuzzers and the sweeps of failures do.
t.effort = tonumber(os.getenv "TEST_EFFORT" or "1")

-- Adds to a figure that the run reports at its end.
function t.count(what, amount) print(("\ncounted: %d %s"):format(amount, what)) end

t.INTEGERS = { "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64" }
t.FLOATS = { "float16", "bfloat16", "float32", "float64" }
t.DTYPES = { "bool", "complex64", "complex128", table.unpack(t.INTEGERS) }
table.move(t.FLOATS, 1, #t.FLOATS, #t.DTYPES + 1, t.DTYPES)

local function compare(got, want, tolerance, path)
  if getmetatable(want) == "cudalua.complex" then
    return compare({ got.real, got.imag }, { want.real, want.imag }, tolerance, path)
  elseif type(want) == "table" then
    if type(got) ~= "table" or #got ~= #want then
      lu.fail(("%s: a list of %d expected, got %s"):format(path, #want, type(got) == "table" and #got or got))
    end
    for i, item in ipairs(want) do
      if got[i] ~= item then compare(got[i], item, tolerance, path .. "[" .. i .. "]") end
    end
  elseif got ~= want and (got == got or want == want) then
    local is_close = tolerance and math.type(got) and math.abs(got - want) <= tolerance * math.max(1, math.abs(want))
    if not is_close or math.abs(want) == math.huge then
      local function exact(x) return math.type(x) == "float" and ("%.17g"):format(x) or tostring(x) end
      lu.fail(("%s: %s expected, got %s"):format(path, exact(want), exact(got)))
    end
  end
end

-- Compares a value, a nested list or an array. NaN equals NaN.
function t.same(got, want, tolerance, label)
  compare(getmetatable(got) == "cudalua.array" and got:to_table() or got, want, tolerance, label or "value")
end

function t.contains(text, ...)
  for _, part in ipairs { ... } do
    lu.assertStrContains(text, part)
  end
end

-- The call must raise a message that starts with a line of a test file and holds each of the parts.
function t.refuses(call, ...)
  local ok, message = pcall(call)
  lu.assertFalse(ok, "an error was expected: " .. table.concat({ ... }, ", "))
  if not tostring(message):find "^[^\n:]*test_[%w_]+%.lua:%d+: " then lu.fail("no place in: " .. tostring(message)) end
  t.contains(message, ...)
  return message
end

-- Is this an error that cudalua meant to raise, and not one of its own code failing?
function t.is_own_error(message)
  return type(message) == "string" and not (message:find "^%[cudalua%]" or message:find "internal error")
end

-- Launches a function on one thread, with as many of the arguments as it takes.
function t.launch(fn, ...) cuda.jit(fn)[{ 1, 1 }](table.unpack({ ... }, 1, debug.getinfo(fn, "u").nparams)) end

-- The number of the caller's line.
function t.line() return debug.getinfo(2, "l").currentline end

function t.list(count, item)
  local list = {}
  for i = 1, count do
    list[i] = item(i)
  end
  return list
end

function t.pick(list) return list[math.random(#list)] end

function t.skip(reason)
  print("\nskipped: " .. reason)
  lu.skip(reason)
end

function t.need_nvrtc()
  local found, identity = t.private("cudalua.core").toolchain "cuda"
  if found then return identity end
  if os.getenv "CI" then lu.fail("CI needs NVRTC: " .. identity) end
  t.skip "there is no NVRTC"
end

-- The folder of the toolkit's headers.
function t.need_toolkit()
  return t.need_nvrtc():match "with toolkit headers in (.*)" or t.skip "there are no toolkit headers beside NVRTC"
end

function t.quote(text) return "'" .. text:gsub("'", "'\\''") .. "'" end

-- Returns what the command printed, on either stream, and its exit status.
function t.shell(command)
  local pipe = assert(io.popen("exec 2>&1; " .. watch.preamble .. command))
  local output = pipe:read "a"
  return output, select(3, pipe:close())
end

local scratch
function t.path(name)
  scratch = scratch or t.shell("mktemp -d"):match "[^\n]+"
  return scratch .. "/" .. name
end

function t.remove_scratch()
  if scratch then t.shell("rm -rf " .. t.quote(scratch)) end
end

function t.need_rounded_buffers()
  if t.read(t.build .. "/Makefile"):find "CUDALUA_EXACT_BUFFERS" then t.skip "a sanitizer's build rounds no size up" end
end

function t.need_mpi()
  local is_built = t.read(t.build .. "/Makefile"):find "\nMPI_LIBS = *%S"
  if is_built and select(2, t.shell "command -v mpirun") == 0 then return end
  assert(not os.getenv "CI", "CI needs MPI")
  t.skip "cudalua was built with no MPI"
end

function t.write(name, contents)
  local path = t.path(name)
  if name:find "/" then t.shell("mkdir -p " .. t.quote(path:match "^(.*)/")) end
  local file <close> = assert(io.open(path, "wb"))
  file:write(contents)
  return path
end

function t.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

-- Runs a Lua file in a new process, in the scratch folder. A variable that is false is unset.
-- `TEST_WRAPPER = false` keeps compute-sanitizer out, as from a deliberate fault.
function t.run_file(path, variables, ...)
  variables = variables or {}
  local unset, set = {}, {}
  local is_watched = variables.TEST_WRAPPER ~= false and not variables.FAKE_DRIVER and variables.CUDALUA_DEVICE ~= "cpu"
  for name, value in pairs(variables) do
    if value then
      set[#set + 1] = t.quote(name .. "=" .. value)
    else
      unset[#unset + 1] = "-u " .. name
    end
  end
  return t.shell(
    ("cd %s && exec env %s %s %s %s %s"):format(
      t.quote(t.path ""),
      table.concat(unset, " "),
      table.concat(set, " "),
      (is_watched and watch.prefix or "") .. t.quote(arg[-1]),
      t.quote(path),
      table.concat({ ... }, " ")
    )
  )
end

-- The same for code, with `cuda` set.
function t.run(code, variables)
  t.write("script.lua", 'local cuda = require "cudalua"; ' .. code)
  return t.run_file("script.lua", variables)
end

-- The same with the fake driver; see native/fake_cuda.c.
function t.run_faked(code, variables)
  local all = { FAKE_DRIVER = "13000", FAKE_NVRTC = "13", CUDALUA_DEVICE = false, CUDALUA_NVRTC = false }
  all.LD_PRELOAD, all.FAKE_CUBLAS, all.FAKE_NCCL = t.fake_preload, "fake", "fake"
  for name, value in pairs(variables) do
    all[name] = value
  end
  return t.run(code, all)
end

-- The same with the real NVRTC, for code that compiles kernels.
function t.run_faked_with_nvrtc(code, variables)
  t.need_nvrtc()
  variables.FAKE_NVRTC, variables.CUDALUA_NVRTC = false, os.getenv "CUDALUA_NVRTC" or false
  return t.run_faked(code, variables)
end

return t
