-- Input that is far too large is refused quickly, in a process with caps on its memory and its time.

local t, cuda = require "support", require "cudalua"
local tests = {}

-- The sanitizers and the GPU's driver reserve more addresses than any cap would allow.
local CAP = (t.on_gpu or os.getenv "ASAN_OPTIONS") and "" or "ulimit -v 4000000; "

local function refused(code, ...)
  t.write("limit.lua", 'local cuda = require "cudalua"; ' .. code)
  local output, status =
    t.shell(("cd %s; %sulimit -t 60; exec %s limit.lua"):format(t.quote(t.path ""), CAP, t.quote(arg[-1])))
  t.equal(status, 1, output:sub(1, 500))
  t.contains(output, "limit.lua:", ...)
end

tests["sources and headers"] = function()
  refused([[cuda.kernel((" "):rep(17 << 20))]], "the source takes 17825792 bytes, and the limit is 16777216")
  refused([[cuda.kernel("", { headers = { h = (" "):rep(17 << 20) } })]], "'h' takes 17825792 bytes")
  t.shell("truncate -s 20G " .. t.quote(t.path "huge.h"))
  refused([[cuda.kernel '#include "huge.h"']], "'huge.h' takes 21474836480 bytes")
  for i = 1, 70 do
    t.write(("h%d.h"):format(i), ('#include "h%d.h"'):format(i + 1))
  end
  refused([[cuda.kernel '#include "h1.h"']], "includes are nested more than 50 deep")
  t.shell("truncate -s 2G " .. t.quote(t.path "huge.cubin"))
  refused([[cuda.kernel("", { link = { file = "huge.cubin" } })]], "it has over 1073741824 bytes")
end

tests["tables and shapes"] = function()
  refused("local a = {}; a[1] = a; cuda.to_device(a)", "nested more than 8 deep")
  local wide =
    "local a = 1; for _ = 1, %d do local b = {}; for i = 1, 1000 do b[i] = a end; a = b end; cuda.to_device(a)"
  refused(wide:format(8), "overflows")
  refused(wide:format(5), "out of memory", "asked for", "in use", "free")
  refused("cuda.zeros { 1 << 40, 1 << 40 }", "overflows")
  refused("cuda.range(1, 1 << 50)", "out of memory")
  refused("cuda.linspace(0, 1, math.maxinteger)", "overflows")
  refused("cuda.pinned(1 << 50)", "out of memory")
  refused("cuda.bincount({ 1 }, 1, 1 << 50)", "out of memory")
  refused("cuda.zeros { 1 << 30, 0 }:to_table()", "tables, and the limit is")
  refused("cuda.zeros { 1 << 40, 0 }:to_table()", "tables, and the limit is")
end

tests["files that claim more than they hold"] = function()
  local header = "{'descr': '<f8', 'fortran_order': False, 'shape': (400000000,), }"
  t.write("big.npy", "\147NUMPY" .. string.pack("<BBs2", 1, 0, header))
  refused('cuda.load "big.npy"', "cut short")
  t.write("long.npy", "\147NUMPY\2\0\255\255\255\255")
  refused('cuda.load "long.npy"', "the limit is 1048576")
  -- 60,000 x 60,000 pixels of one bit from a palette, which a megabyte could hold.
  local png = "\137PNG\r\n\26\n" .. "\0\0\0\13IHDR\0\0\xea\x60\0\0\xea\x60\1\3\0\0\0"
  t.write(
    "wide.png",
    png .. "\xba\x1c\xe7\x01" .. "\0\0\0\3PLTE\0\0\0\xa7\x7a\x3d\xda\0\16\0\0IDAT" .. ("\0"):rep(1 << 20)
  )
  refused('cuda.load "wide.png"', "pixels would take", "the limit is 4294967296")
  t.shell(("truncate -s 20G %s"):format(t.quote(t.path "wide.png")))
  refused('cuda.load "wide.png"', "the file takes 21474836480 bytes")
end

tests["archives that claim more than they hold"] = function()
  -- A member says, in its header and in the archive's records, that it has 4 GB, which 4 MB could deflate to.
  local header = "{'descr': '|u1', 'fortran_order': False, 'shape': (4200000000,), }"
  local start = "\147NUMPY" .. string.pack("<BBs2", 1, 0, header)
  local function write_claim(blocks)
    local function block(data) return string.pack("<BI2I2", 0, #data, #data ~ 0xffff) .. data end
    local stream = block(start) .. block(("x"):rep(0xffff)):rep(blocks) .. "\3\0"
    local fields = string.pack("<I2I2I2I4I4I4I4I2I2", 20, 0, 8, 0, 0, #stream, #start + 4200000000, #"a.npy", 0)
    local member = "PK\3\4" .. fields .. "a.npy" .. stream
    local record = "PK\1\2\20\0" .. fields .. ("\0"):rep(14) .. "a.npy"
    t.write("claim.npz", member .. record .. "PK\5\6" .. string.pack("<I4I2I2I4I4I2", 0, 1, 1, #record, #member, 0))
  end
  write_claim(1)
  refused('cuda.load "claim.npz"', "member 'a.npy': it claims 4200000076 bytes, which is more than the file can hold")
  write_claim(64)
  refused('cuda.load "claim.npz"', "member 'a.npy': its checksum is wrong")
end

tests["photographs that claim more than they hold"] = function()
  local function write_claim(name, side, padding)
    local file = t.read(("%s/tests/io/jpeg/%s.jpg"):format(t.root, name))
    local at = file:match "\255[\192\194\201]\0\17\8()"
    local start = file:sub(1, at - 1) .. string.pack(">I2I2", side, side)
    t.write("claim.jpg", start .. file:sub(at + 4) .. ("\0"):rep(padding))
  end
  for _, name in ipairs { "baseline", "progressive", "arithmetic" } do
    write_claim(name, 37000, 0)
    refused('cuda.load "claim.jpg"', "claims more pixels than the file can hold")
  end
  write_claim("baseline", 40000, 10 << 20)
  refused('cuda.load "claim.jpg"', "pixels would take 4800000000 bytes, and the limit is 4294967296")
end

tests["Lua kernels"] = function()
  -- Calls that double at each level would run for hours, as in Lua, but they must compile quickly.
  local chain = "local a = cuda.zeros(1); local f = function(x) return x + a[1] end; "
    .. "for _ = 1, %d do local g = f; f = function(x) return %s end end; "
    .. "cuda.jit(function() a[1] = f(1) end):inspect(); error 'it compiled'"
  refused(chain:format(70, "g(x) + 1"), "nested more than 64 deep")
  refused(chain:format(40, "g(x) + g(x + 1)"), "it compiled")
  -- These are all on constants, so the compiler itself would have to make every call.
  refused(chain:format(40, "g(g(x))"):gsub("x %+ a%[1%]", "x"), "the kernel is too large")
  refused("cuda.jit(function() cuda.local_array(1 << 40, 'int8') end)[{ 1, 1 }]()", "the limit is 262144")
  refused(
    "local l = {}; for i = 1, 1e6 do l[i] = i end; "
      .. "cuda.parallel_for(1, function(i) error('got ' .. l[i * 1000000]) end); cuda.synchronize()",
    "got 1000000"
  )
  refused(
    "local l, text = {}, ('x'):rep(1 << 20); for i = 1, 1030 do l[i] = text:sub(i) end; "
      .. "cuda.parallel_for(1, function(i) error(l[i] or 'none') end)",
    "the captured tables take over 1 GiB"
  )
end

tests["structs"] = function()
  local wide = 'local l = {}; for i = 1, %d do l[i] = { "f" .. i, "int8" } end; local S = cuda.struct("S", l); '
  refused(wide:format(1025), "a list of 1 to 1024")
  refused(wide:format(1000) .. 'for i = 1, 1000 do l[i][2] = S end; cuda.struct("T", l)', "over 4096 fields")
  refused('cuda.struct(("S"):rep(65), { { "a", "int8" } })', "64")
end

tests["parameters"] = function()
  local Big = cuda.struct("Big", { { "a", "int8", 33000 } })
  t.is_cpu_only = true
  t.refuses(
    function()
      cuda.kernel("struct Big { char a[33000]; }; __global__ void k(Big b) {}")[{ 1, 1 }](Big(cuda.zeros(1, Big)[1]))
    end,
    t.on_gpu and "parameter" or "take 33000 bytes, and the limit is 32764"
  )
end

return tests
