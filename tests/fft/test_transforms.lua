-- cuda.fft, against NumPy.

local t, cuda, numerics, numpy = require "support", require "cudalua", require "numerics", require "numpy"
local samples = require "samples"
local fft, random = cuda.fft, numerics.random
local tests = {}

-- Compares a transform with NumPy's, and sees that its input is left as it was.
local function agrees(name, a, axes)
  local before, got, list = a:to_bytes(), fft[name](a, axes), {}
  axes = type(axes) == "table" and axes or { axes }
  for i = 1, math.max(#axes, 1) do
    list[i] = axes[i] and axes[i] > 0 and axes[i] - 1 or axes[i] or -1
  end
  local numbers = "(" .. table.concat(list, ", ") .. ",)"
  local lengths = axes.n and ("[a.shape[i] for i in %s[:-1]] + [%d]"):format(numbers, axes.n) or "None"
  local form = "np.fft.%sn(a.astype(np.result_type(a, 'd')), %s, %s, '%s')"
  local want = form:format(name, lengths, numbers, axes.norm or "backward")
  local is_single = numerics.is_single(a.dtype) or a.dtype.name:find "float16"
  local dtypes = name == "irfft" and { "float32", "float64" } or { "complex64", "complex128" }
  t.equal({ got.dtype.name, got.is_contiguous }, { dtypes[is_single and 1 or 2], true })
  numerics.near("got", want, { got = got, a = a }, is_single and 1e-5 or 1e-13)
  assert(a:to_bytes() == before, name .. " changed its input")
end

local function random_call(dtypes)
  local name, shape, axes = t.pick { "fft", "ifft", "rfft", "irfft" }, {}, {}
  for axis = 1, math.random(5) do
    shape[axis] = t.pick { 1, 2, 3, 4, 5, 6, 7, 8 }
    if math.random(3) > 1 then table.insert(axes, math.random(#axes + 1), axis) end
  end
  if axes[1] and math.random(2) == 1 then axes[1] = axes[1] - #shape - 1 end
  axes.norm = ({ "backward", "ortho", "forward" })[math.random(5)]
  if name == "irfft" and (math.random(2) == 1 or shape[((axes[#axes] or -1) % (#shape + 1))] == 1) then
    axes.n = math.random(16)
  end
  agrees(name, random(dtypes[name == "rfft" and 1 or 2], shape), axes)
end

tests["any axes, in any order, with each scaling"] = function()
  for _ = 1, 40 * t.effort do
    random_call { "float64", "complex128" }
    if t.on_gpu or t.effort > 1 then random_call { "float32", "complex64" } end
  end
end

tests["the CPU can take the steps that cuFFT needs"] = function()
  if t.on_gpu then t.skip "a GPU takes them in the other tests" end
  local fftw, cufft = t.private "cudalua.libraries.fftw", t.private "cudalua.libraries.cufft"
  local forget = t.private("cudalua.fft.recipes").forget
  local _ <close> = numerics.patched(fftw, { suits = cufft.suits, most_axes = cufft.most_axes, needs_symmetry = true })
  local _ <close> = setmetatable({}, { __close = forget })
  forget()
  for _ = 1, 25 * t.effort do
    random_call { "float64", "complex128" }
  end
end

tests["lengths that are prime or long"] = function()
  for _, length in ipairs { 127, 1000, 4096, 10007 } do
    agrees("fft", random("complex64", { 3, length }))
    agrees("rfft", random("float32", { 3, length }))
    agrees("rfft", random("float64", { length, 3 }), 1)
    -- No real values have these spectra.
    agrees("irfft", random("complex64", { 3, length // 2 + 1 }), { n = length })
    agrees("irfft", random("complex128", { 6, length // 2 + 1 }), { 1, 2, n = length })
  end
  agrees("fft", random("complex64", { 2, 256, 257 }), 2)
  agrees("ifft", random("complex128", { 130, 128 }), { 1, 2 })
  agrees("rfft", random("float32", { 600, 1024 }), { 1, 2 })
end

tests["views, and dtypes that are converted"] = function()
  local dtypes = t.effort > 1 and t.DTYPES or { "bool", "int32", "float16", "float32", "complex128" }
  for _, dtype in ipairs(dtypes) do
    for _, name in ipairs { "fft", not dtype:find "complex" and "rfft" or "ifft", t.effort > 1 and "irfft" or nil } do
      agrees(name, (samples.array(dtype, { 3, 5 })), t.pick { 1, 2, { 1, 2 } })
    end
  end
  local line = random("float32", { 67 })
  for first = 1, 4 do
    agrees("rfft", line:slice(first, first + 63))
  end
  agrees("fft", random("complex64", { 65 }):slice(2))
  agrees("irfft", random("float64", { 9 }))
  agrees("fft", random("complex128", { 4 }):broadcast_to { 3, 4 }, 1)
  t.same(fft.fft({ 1, 0, 0, 1 }).real, { 2, 1, 0, 1 }, 1e-15)
end

tests["empty arrays, and values that are not finite"] = function()
  agrees("fft", cuda.zeros { 0, 4 })
  agrees("rfft", cuda.zeros({ 4, 0 }, "float32"), 1)
  agrees("irfft", cuda.zeros({ 0, 4 }, "complex128"))
  t.same(fft.irfft(cuda.zeros(0, "complex128"), { n = 3 }), { 0, 0, 0 })
  local spectra = fft.rfft(cuda.to_device { { 1, t.NAN, 2, 3 }, { 1, math.huge, 2, 3 }, { 1, 1, 1, 1 } }).real
  t.same({ spectra[1][1], spectra[2][1], spectra[3]:to_table() }, { t.NAN, math.huge, { 4, 0, 0 } })
end

tests["frequencies and shifts"] = function()
  for _, count in ipairs { 1, 2, 7, 8 } do
    numpy.agrees(fft.fftfreq(count), ("np.fft.fftfreq(%d)"):format(count))
    numpy.agrees(fft.fftfreq(count, -0.3), ("np.fft.fftfreq(%d, -0.3)"):format(count))
    numpy.agrees(fft.rfftfreq(count, 3), ("np.fft.rfftfreq(%d, 3)"):format(count))
  end
  for _, shape in ipairs { { 5 }, { 4, 7 }, { 3, 1, 6 }, { 0, 3 } } do
    local a = samples.array("int32", shape)
    for _, name in ipairs { "fftshift", "ifftshift" } do
      numpy.agrees(fft[name](a), ("np.fft.%s(a)"):format(name), { a = a })
      numpy.agrees(fft[name](a, -1), ("np.fft.%s(a, -1)"):format(name), { a = a })
    end
  end
  t.same(fft.fftshift { 1, 2, 3 }, { 3, 1, 2 })
end

local function cached() return t.private("cudalua.base.check").count_keys(t.private("cudalua.core").plans) end

tests["a graph keeps its plans when the cache does not"] = function()
  local a, back = random("float64", { 6, 10007 }), nil
  local graph <close> = cuda.graph(function() back = fft.irfft(fft.rfft(a, { 1, 2 }) * 2, { 1, 2, n = 10007 }) end)
  for length = 1, 40 do
    fft.fft(cuda.zeros(length, "complex128"))
  end
  t.equal(cached(), t.private("cudalua.libraries.plans").MOST)
  cuda.device():trim()
  t.equal(cached(), 0)
  for _ = 1, 2 do
    a:assign(random("float64", a.shape))
    graph:launch()
    numerics.near("back", "2 * a", { a = a, back = back }, 1e-13)
  end
end

tests["streams share a plan, and follow each other's results"] = function()
  local a, streams, results = random("complex128", { 4, 10007 }), { cuda.stream(), cuda.stream() }, {}
  for turn = 1, 8 do
    local _ <close> = cuda.use(streams[turn % 2 + 1])
    results[turn] = fft.fft(results[turn - 3] or a)
  end
  cuda.device():trim()
  for turn = 7, 8 do
    numerics.near("got", "np.fft.fft(np.fft.fft(np.fft.fft(a)))", { a = a, got = results[turn] }, 1e-13)
  end
end

tests["mistakes are refused"] = function()
  local a = cuda.zeros { 2, 1 }
  t.refuses(function() fft.fft(3) end, "bad argument #1 to 'fft' (array expected, got 3)")
  t.refuses(function() fft.fftshift() end, "bad argument #1 to 'fftshift' (array expected, got nil)")
  t.refuses(function() fft.fft(cuda.zeros(2, cuda.struct("One", { { "x", "int8" } }))) end, "which is a struct")
  t.refuses(function() fft.ifft(a, 3) end, "the axis for 'ifft' must be from 1 to 2, got 3")
  t.refuses(function() fft.fft(a, { t.NAN }) end, "the axis for 'fft' must be from 1 to 2, got")
  t.refuses(function() fft.fft(a, { 2, -1 }) end, "name axis 2 twice")
  t.refuses(function() fft.fft(a, { n = 4 }) end, "unknown option 'n'")
  t.refuses(function() fft.fft(a, { norm = "orth" }) end, "did you mean 'ortho'?")
  t.refuses(function() fft.irfft(a, { n = 0 }) end, "option 'n' must be a positive integer, got 0")
  t.refuses(function() fft.irfft(a) end, "'irfft' would have no points along axis 2 of the shape {2, 1}", "option 'n'")
  t.refuses(function() fft.irfft(a, { n = 1 << 50 }) end, "out of memory")
  t.refuses(function() fft.fft(cuda.zeros(0)) end, "'fft' would have no points along axis 1")
  t.refuses(function() fft.rfft(cuda.zeros(2, "complex64")) end, "'rfft' takes real values, got complex64", ".real")
  t.refuses(function() fft.fftfreq(0) end, "bad argument #1 to 'fftfreq' (positive integer expected, got 0)")
  t.refuses(function() fft.rfftfreq(4, 0) end, "#2 to 'rfftfreq' (finite number other than 0 expected, got 0)")
  t.refuses(function() t.launch(function(x) fft.fft(x) end, a) end, "cuda.fft.fft")
end

return numerics.needing("fft", tests)
