-- With no GPU, the fake driver shows what is asked of it.

local t, cuda = require "support", require "cudalua"
local tests = {}

local SOURCE = [[
template <class T> __global__ void fetch(cudaTextureObject_t t, const float *at, T *out) {
  out[threadIdx.x] = tex1Dfetch<T>(t, (int)at[threadIdx.x]);
}
__global__ void line(cudaTextureObject_t t, const float *at, float *out) {
  out[threadIdx.x] = tex1D<float>(t, at[threadIdx.x]);
}
template <class T> __global__ void plane(cudaTextureObject_t t, const float2 *at, T *out) {
  out[threadIdx.x] = tex2D<T>(t, at[threadIdx.x].x, at[threadIdx.x].y);
}
__global__ void volume(cudaTextureObject_t t, const float3 *at, float *out) {
  out[threadIdx.x] = tex3D<float>(t, at[threadIdx.x].x, at[threadIdx.x].y, at[threadIdx.x].z);
}]]

local function floats(list) return cuda.to_device(list, "float32") end

local module
local function kernel(name)
  if not t.on_gpu then t.skip "textures need a GPU" end
  module = module or cuda.module(SOURCE)
  return module:kernel(name)
end

-- Gives a function that reads a texture at some places.
local function reader(name, dtype, channels)
  local found = kernel(name)
  return function(texture, places)
    local out = cuda.zeros(channels and { #places, channels } or #places, dtype or "float32")
    found[{ 1, #places }](texture, floats(places), out)
    return out
  end
end

tests["a plain texture of one axis suits tex1D and tex1Dfetch"] = function()
  local line, fetch = reader "line", reader "fetch<float>"
  local a = floats { 10, 20, 40 }
  local texture <close> = cuda.texture(a)
  a:fill(0)
  t.same(fetch(texture, { 2, 0 }), { 40, 10 })
  t.same(line(texture, { -3, 1.25, 2.5, 9 }), { 10, 20, 40, 40 })
end

tests["a long texture is fetched"] = function()
  local fetch = reader("fetch<int>", "int32")
  t.same(fetch(cuda.texture(cuda.range(1, 1 << 20, 1, "int32")), { 0, (1 << 20) - 1 }), { 1, 1 << 20 })
end

tests["filters and addresses"] = function()
  local line = reader "line"
  local a = floats { 10, 20, 40, 80 }
  t.same(line(cuda.texture(a, { filter = "linear" }), { 1, 1.75 }), { 15, 25 })
  t.same(line(cuda.texture(a, { address = "border" }), { -2, 0.5, 6 }), { 0, 10, 0 })
  t.same(line(cuda.texture(a, { address = "wrap", normalized = true }), { 0.375, 1.125 }), { 20, 10 })
  t.same(line(cuda.texture(a, { address = "mirror", normalized = true }), { 1.125 }), { 80 })
end

tests["the last axis is x, in any view"] = function()
  local plane, volume = reader "plane<float>", reader "volume"
  local a = cuda.range(1, 30, 1, "float32"):reshape { 2, 3, 5 }
  t.same(volume(cuda.texture(a), { { 4.5, 0.5, 0.5 }, { 0.5, 2.5, 0.5 }, { 1.5, 1.5, 1.5 } }), { 5, 11, 22 })
  t.same(plane(cuda.texture(a[2]), { { 4.5, 0.5 }, { 1.5, 2.5 } }), { 20, 27 })
  t.same(plane(cuda.texture(a[1].T:astype "float16"), { { 2.5, 0.5 }, { 1.5, 4.5 } }), { 11, 10 })
end

tests["channels, as integers or as floats"] = function()
  local whole, scaled = reader("plane<uchar4>", "uint8", 4), reader("plane<float4>", "float32", 4)
  local pixels = cuda.to_device({ { { 1, 2, 3, 4 }, { 0, 51, 102, 255 } } }, "uint8")
  t.same(whole(cuda.texture(pixels, { channels = 4 }), { { 0.5, 0.5 } }), { { 1, 2, 3, 4 } })
  local fractions = cuda.texture(pixels, { channels = 4, as_float = true })
  t.same(scaled(fractions, { { 1.5, 0.5 } }), { { 0, 0.2, 0.4, 1 } }, 1e-4)
end

tests["a texture is refilled in order, and its graphs keep it"] = function()
  local plane = kernel "plane<float>"
  local a, at, out = floats { { 1, 2 }, { 3, 4 } }, floats { 1.5, 0.5 }, floats { 0 }
  local texture = cuda.texture(a * 3)
  plane[{ 1, 1, stream = cuda.stream() }](texture, at, out)
  texture:assign(a)
  local first = out[1]
  local graph = cuda.graph(function() plane[{ 1, 1 }](texture:assign(a), at, out) end)
  texture:free()
  a:fill(7)
  graph:launch()
  graph:free()
  t.same({ first, out[1] }, { 6, 7 })
end

tests["wrong arrays and options are refused"] = function()
  local function refuses(shape, dtype, options, ...)
    t.refuses(function() cuda.texture(cuda.zeros(shape, dtype), options) end, ...)
  end
  t.refuses(function() cuda.texture { 1 } end, "array expected, got a table")
  t.refuses(function() cuda.texture(floats({ 1 }):to "cpu") end, "needs a GPU, and the array is on cpu")
  refuses(2, "float64", nil, "cannot hold float64", "float32")
  refuses(0, "float32", nil, "cannot be empty")
  refuses({ 1, 1, 1, 1 }, "float32", nil, "1 to 3 axes, got shape {1, 1, 1, 1}")
  refuses(4, "float32", { channels = 4 }, "1 to 3 axes before its channels")
  refuses({ 2, 3 }, "float32", { channels = 4 }, "needs a last axis of 4")
  refuses({ 2, 3 }, "float32", { channels = 3 }, "must be 1, 2 or 4")
  refuses(2, "int32", { as_float = true }, "integers of 8 or 16 bits")
  refuses(2, "uint8", { filter = "linear" }, "set 'as_float'")
  refuses(2, "uint8", { address = "wrap" }, "set 'normalized'")
  refuses(2, "uint8", { filter = "cubic" }, "unknown filter")
end

local function run_faked(code, variables)
  local start = [[local module = cuda.module(%q)
    local function floats(shape) return cuda.empty(shape, "float32") end
    local function run(name, texture) module:kernel(name)[{ 1, 1 }](texture, floats(2), floats(1)) end
    local function try(...) print(select(2, pcall(...))) end ]]
  local output, status = t.run_faked_with_nvrtc(start:format(SOURCE) .. code, variables)
  t.equal(status, 0, output)
  return output
end

tests["the driver is told of shapes and options, and a graph keeps a texture"] = function()
  local output = run_faked(
    [[local texture = cuda.texture(cuda.empty({ 2, 3, 5, 4 }, "uint16"), { channels = 4, address = "border" })
    print(texture)
    local graph = cuda.graph(function() run("line", texture) end)
    texture:free()
    print(texture)
    graph:launch()
    graph:free()
    cuda.texture(cuda.empty(7, "int8"), { as_float = true, filter = "linear", normalized = true, address = "wrap" })]],
    { FAKE_LOG = "1" }
  )
  t.equal(
    output,
    [[
array 5 3 2 of 4 x format 2
texture of kind 0, address 3, filter 0, flags 1
copy 40 3 2
uint16 texture of shape {2, 3, 5, 4} on cuda:0
launch on 0
uint16 texture of shape {2, 3, 5, 4} on cuda:0 (freed)
array destroyed
array 7 0 0 of 1 x format 8
texture of kind 0, address 0, filter 1, flags 2
copy 7 1 1
array destroyed
]]
  )
end

tests["a texture that does not suit its use is refused"] = function()
  local output = run_faked(
    [[local plain, long = cuda.texture(floats(2)), cuda.texture(floats(2000))
    for _, name in ipairs { "line", "fetch<float>", "plane<float>" } do run(name, plain) end
    run("fetch<float>", long)
    try(run, "line", long)
    try(run, "fetch<float>", cuda.texture(floats(2), { filter = "linear" }))
    try(run, "line", cuda.texture(floats(2):to "cuda:1"))
    try(function() module:kernel "line"[{ 1, 1 }](0, plain, plain) end)
    try(cuda.texture, floats(5000))
    try(cuda.texture, floats { 1025, 1 })
    try(plain.assign, plain, floats(3))
    try(plain.assign, plain, cuda.empty(2, "int32"))
    try(plain.assign, plain, floats(2):to "cpu")
    do local _ <close> = plain end
    try(run, "line", plain)
    try(plain.assign, plain, floats(2))
    for _ = 1, 200 do cuda.texture(floats { 512, 512 }) end]],
    { FAKE_GPUS = "2", FAKE_MEMORY = tostring(16 << 20) }
  )
  t.contains(
    output,
    "too long for tex1D",
    "tex1Dfetch cannot read a texture that has a 'filter'",
    "the texture is on cuda:1, and the kernel runs on cuda:0",
    "const float * expected, got a texture",
    "x extent is 5000, and the limit on cuda:0 is 4096",
    "y extent is 1025, and the limit on cuda:0 is 1024",
    "cannot assign shape {3} to a texture of shape {2}",
    "cannot assign int32 to a texture of float32",
    "the array is on cpu, and the texture on cuda:0",
    "(the texture was freed)",
    "attempt to use a texture that was freed"
  )
end

return tests
