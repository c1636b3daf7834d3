-- Seeded fuzzing of all that cudalua parses. Each input gives a result or an error of cudalua's own.

local t, cuda = require "support", require "cudalua"
local tests = {}

local function mutated(text, words)
  for _ = 1, math.random(3) do
    local at, choice = math.random(#text + 1), math.random(5)
    local piece = choice == 1 and ""
      or choice == 2 and string.char(math.random(0, 255))
      or choice == 3 and text:sub(math.random(#text + 1)):sub(1, 12):rep(math.random(40))
      or t.pick(words)
    text = text:sub(1, at - 1) .. piece .. text:sub(at + math.random(0, 3))
  end
  return text
end

local function fuzz(rounds, seeds, words, try)
  local accepted = 0
  math.randomseed(rounds)
  for _ = 1, rounds * t.effort do
    local input = mutated(t.pick(seeds), words)
    local ok, problem = pcall(try, input)
    assert(ok or t.is_own_error(problem), ("%q gave: %s"):format(input, problem))
    accepted = accepted + (ok and 1 or 0)
  end
  assert(accepted > 0, "no input was valid, so the fuzzer reaches little")
  t.count("inputs tried", rounds * t.effort)
end

tests[".npy headers"] = function()
  local seeds = {
    "{'descr': '<i2', 'fortran_order': True, 'shape': (2, 3), }",
    "{'descr': [('a', '>c8', (2,)), ('', '|V3'), (('t', 'b\\x41'), [('c', '|b1')], 2)], "
      .. "'fortran_order': False, 'shape': ()}",
  }
  local words =
    { "(", "[", "{", ")", "]", ",", "'", "\\", "\\U", "0", "-1", "1, ", "99999999999999999999", "True", "'<f8'", "()" }
  fuzz(3000, seeds, words, function(header)
    local version = math.random(3)
    local file = "\147NUMPY" .. string.pack(version == 1 and "<BBs2" or "<BBs4", version, 0, header) .. ("\1"):rep(200)
    if math.random(20) == 1 then file = mutated(file:sub(1, 12), words) .. file:sub(13, math.random(#file)) end
    local array <close> = cuda.load(t.write("fuzz.npy", file))
    return tostring(array)
  end)
end

tests["PNG files"] = function()
  local function checksum(bytes)
    local crc = 0xffffffff
    for i = 1, #bytes do
      crc = crc ~ bytes:byte(i)
      for _ = 1, 8 do
        crc = crc >> 1 ~ (crc & 1) * 0xedb88320
      end
    end
    return string.pack(">I4", crc ~ 0xffffffff)
  end
  cuda.range(1, 48, 1, "uint8"):reshape({ 4, 4, 3 }):save(t.path "seed.png")
  local file = t.read(t.path "seed.png")
  fuzz(1000, { file:sub(17, 29) }, { "\0", "\1", "\2", "\3", "\4", "\6", "\16", "\127\255" }, function(fields)
    local header = "IHDR" .. (fields .. ("\0"):rep(13)):sub(1, 13)
    local rest = math.random(4) == 1 and mutated(file:sub(34), { "IDAT", "\255" }) or file:sub(34)
    cuda.load(t.write("fuzz.png", file:sub(1, 12) .. header .. checksum(header) .. rest)):free()
  end)
end

-- Formats with offsets are mostly changed in place, since an insertion would spoil them all.
local function fuzz_file(rounds, seeds, words, check_loaded)
  fuzz(rounds, seeds, words, function(shifted)
    local file = math.random(4) == 1 and shifted or t.pick(seeds)
    for _ = 1, math.random(2) do
      local at, piece = math.random(#file), math.random(2) == 1 and t.pick(words) or string.char(math.random(0, 255))
      file = file:sub(1, at - 1) .. piece .. file:sub(at + #piece)
    end
    check_loaded(cuda.load(t.write("fuzz.bin", file)))
  end)
end

tests[".npz files"] = function()
  local seeds = t.list(2, function(i)
    cuda.save(t.path "seed.npz", { a = cuda.range(1, 9), b = cuda.range(1, 9) }, { compress = i == 1 })
    return t.read(t.path "seed.npz")
  end)
  local words = { "\0", "\1", "\8", "\0\0\0\0", "\255\255", "\255\255\255\255", "PK\1\2", "PK\5\6", "PK\6\7", "/" }
  local wrong = 0
  fuzz_file(1000, seeds, words, function(arrays)
    for _, array in pairs(arrays) do
      if table.concat(array:to_table()) ~= "123456789" then wrong = wrong + 1 end
    end
  end)
  t.equal(wrong, 0, "the checksum lets no changed array through")
end

tests["JPEG files"] = function()
  local names = { "baseline", "progressive", "gray", "cmyk", "restarts", "arithmetic" }
  local seeds = t.list(#names, function(i) return t.read(("%s/tests/io/jpeg/%s.jpg"):format(t.root, names[i])) end)
  local words = { "\0", "\1", "\4", "\17", "\68", "\255\192", "\255\194", "\255\208", "\255\217", "\255\218" }
  fuzz_file(1000, seeds, words, function(picture) picture:free() end)
end

tests["signatures"] = function()
  local seeds = { "float32(const int8*, complex64)", "void(uint8[:,:], bool)", "int64(void*, float16[:])" }
  local words = { "[", "]", ":", ",", "(", ")", "*", " ", "const ", "void", "%", "&", "\0" }
  local parse = t.private("cudalua.kernels.signature").parse
  fuzz(4000, seeds, words, function(text)
    if math.random(2) == 1 then return cuda.declare_device("f", text) end
    return parse(text, { parameters = 2 })
  end)
end

tests["guvectorize layouts"] = function()
  local words = { "(", ")", ",", "->", "n", " ", "()", "%", "1", "(n,n,n,n,n,n,n,n,n)" }
  fuzz(4000, { "(m,n),(n)->(m)", "(),()->()", "(n)->(),(n)" }, words, function(layout)
    return cuda.guvectorize(function(_, _, _) end, layout)
  end)
end

tests["CUDA source"] = function()
  local scan, Program = t.private "cudalua.toolchain.scan", t.private "cudalua.toolchain.program"
  local diagnostics = t.private "cudalua.toolchain.diagnostics"
  local source = [[#include <math.h>
#include "a.h" // "b
namespace n { template <class T> __global__ void __launch_bounds__(32) k(T *p) { /* ' */ char c = '"'; } }
extern "C" __global__ void j(int a) { printf("\"}"); }]]
  local log =
    'kernel.cu(2): error: identifier "x" is undefined\nkernel.cu:3:1: error: a.h: No such file\n_ZN1n1kIfEEvPT_'
  local words = {
    "__global__",
    "{",
    "}",
    "(",
    ")",
    '"',
    "'",
    "\\",
    "/*",
    "//",
    "#",
    "\n",
    "<",
    "namespace ",
    "#include ",
    "%",
    "9",
  }
  fuzz(3000, { source, log }, words, function(text)
    scan.kernels(text)
    scan.is_name(text)
    scan.demangle(text:match "_Z.*" or text)
    local program = Program.new(text, { headers = { ["a.h"] = text } })
    return diagnostics.describe(program, t.pick { "cpu", "cuda" }, { log = text, failure = "rejected" })
  end)
end

local function split(text)
  local list = {}
  for item in text:gmatch "[^;%s][^;\n]*" do
    list[#list + 1] = item
  end
  return list
end

-- Each @ stands for an expression.
local PIECES = {
  values = split "a;m;n;x;u;v;1;0;-3;2.5;nil;true;'s';cuda;math;cuda.float32;cuda.threadIdx;m[1];a[n];v[1];math.abs",
  operations = split [[(@ + @);(@ // @)
    (@ == @);(@ < @);(@ and @);(@ or @);(not @);(- @);(# @);(@ .. @);(@ << @);(@ ^ @)
    (@)[@];(@)(@);(@)(@, @);(@).x;(@).shape;{@, @};{x = @};{[@] = @};(@):slice(@, @);function(p) return @, p end
    cuda.complex(@, @);math.max(@, @);math.floor(@);cuda.grid(@);cuda.local_array(@, @);cuda.atomic.add(@, @, @)
    setmetatable({}, {__index = @});cuda.shfl_sync(@, @, @);math.random(@);('%d'):format(@);type(@);table.unpack(@)
    cuda.math.clamp(@, @, @);cuda.int8(@);ipairs(@);cuda.dynamic_shared_array(@, @);rawget(@, @);assert(@, @)]],
  statements = split [[u = @;v = @;u, v = @;a[@] = @;m[@][@] = @;v[@] = @;if @ then u = @ else v = @ end;print(@, @)
    while @ do u = @ end;repeat local w = @ until w;for i = @, @ do v = @ end;for i = 1, n, @ do a[i] = @ end
    for k, w in ipairs(@) do u = w end;for k in @ do end;do goto e end ::e::;if @ then return end;error(@)
    local c <close> = @;local function f(...) return @ end u = f(@);for i = 1, 3 do if @ then break end u = {u} end]],
}

-- Every function of the library is read, stripped or not: between them they use all that the language has.
tests["bytecode"] = function()
  local bytecode, flow = t.private "cudalua.compiler.front.bytecode", t.private "cudalua.compiler.front.flow"
  local export, count = t.private("cudalua.kernels.translations").export, 0
  local function walk(proto)
    count = count + 1
    local ok, problem = pcall(flow.of, proto)
    assert(ok, problem)
    for i = 0, #proto.children do
      if proto.children[i] then walk(proto.children[i]) end
    end
  end
  local function try(text)
    local chunk = load(text, "=fuzz", "t", { cuda = cuda, math = math })
    local fn = chunk and load(string.dump(chunk, math.random(2) == 1), "=fuzz", "b", { cuda = cuda, math = math })
    return fn, fn and walk(bytecode.of[fn])
  end
  for path in t.shell(("find %s/lua/cudalua -name '*.lua'"):format(t.quote(t.root))):gmatch "[^\n]+" do
    assert(try(t.read(path)))
  end
  local many = table.concat(t.list(70000, function(i) return i + 0.5 end), ",")
  try("local a = {" .. many .. "}; return a.x + 0.25, " .. ("\n"):rep(300) .. ("%q"):format(many))

  -- Kernels made of random statements must compile or be refused, and never fail inside the compiler.
  local compiled = 0
  math.randomseed(9)
  for _ = 1, 1500 * t.effort do
    local statements = t.list(math.random(4), function()
      local text = t.pick(PIECES.statements)
      for _ = 1, 3 do
        text = text:gsub("@", function() return t.pick(math.random(3) == 1 and PIECES.operations or PIECES.values) end)
      end
      return (text:gsub("@", "n"))
    end)
    local text = "return function(a, m, n, x) local u, v = 1, {1, 2} " .. table.concat(statements, "; ") .. " end"
    local chunk = try(text)
    local ok, problem =
      pcall(export, chunk and chunk() or print, { signature = "void(int32[:], float32[:,:], int64, float64)" })
    assert(
      ok or not chunk or not problem:find "internal error" and not problem:find "^%[cudalua%]",
      text .. "\n" .. tostring(problem)
    )
    compiled = compiled + (ok and 1 or 0)
  end
  assert(compiled > 30 * t.effort, compiled)
  t.count("inputs tried", count + 1500 * t.effort)
end

return tests
