-- NumPy as an oracle. One Python process evaluates expressions, and arrays pass both ways as .npy files.

local t, cuda, lu = require "support", require "cudalua", require "luaunit"
local numpy = {}

local requests, replies

local function start()
  -- A sanitizer's library is not for Python.
  local probe = "LD_PRELOAD= python3 -c 'import numpy; assert int(numpy.__version__.split(\".\")[0]) >= 2'"
  if select(2, t.shell(probe)) ~= 0 then
    assert(not os.getenv "CI", "CI needs NumPy 2")
    t.skip "there is no NumPy 2"
  end
  local fifo, server = t.quote(t.path "replies"), t.quote(t.root .. "/tests/numpy_server.py")
  t.shell("mkfifo " .. fifo)
  requests = io.popen(("LD_PRELOAD= exec python3 %s %s >%s"):format(server, t.quote(t.path ""), fifo), "w")
  replies = assert(io.open(t.path "replies"))
end

-- Returns a CPU array for the expression, or for each item if it is a tuple; a single value has the shape {1}. If NumPy
-- raises, it returns nil and the exception. NumPy has no bfloat16, so such an array arrives as float32.
function numpy.evaluate(expression, arrays)
  if not requests then start() end
  local names = {}
  for name, array in pairs(arrays or {}) do
    names[#names + 1] = name
    local saved = array.dtype == cuda.bfloat16 and array:astype "float32" or array
    saved:save(t.path(name .. ".npy"))
  end
  requests:write(table.concat(names, " "), ";", expression, "\n"):flush()
  local word, rest = assert(replies:read "l", "Python has ended"):match "(%a+) (.*)"
  if word ~= "ok" then return nil, rest end
  local _ <close> = cuda.use "cpu"
  return table.unpack(t.list(tonumber(rest), function(i) return cuda.load(t.path(i .. ".npy")) end))
end

-- The array must have the dtype, the shape and the values that NumPy gives. A Lua value must have its one value.
function numpy.agrees(got, expression, arrays, tolerance)
  local want, problem = numpy.evaluate(expression, arrays)
  if not want then lu.fail(expression .. ": " .. problem) end
  local label = expression
  for name, array in pairs(arrays or {}) do
    label = ("%s, %s = %s%s"):format(label, name, array.dtype, array.shape)
  end
  if getmetatable(got) ~= "cudalua.array" then return t.same({ got }, want:to_table(), tolerance, label) end
  local dtype = got.dtype == cuda.bfloat16 and cuda.float32 or got.dtype
  t.equal(("%s%s"):format(dtype, got.shape), ("%s%s"):format(want.dtype, want.shape), label)
  t.same(got, want:to_table(), tolerance, label)
end

return numpy
