-- Text from users stays text, wherever it goes.

local t, cuda = require "support", require "cudalua"
local gnuplot = require "gnuplot"
local tests = {}

local ODD =
  { '"; oops(); "', "*/ oops /*", "%s%n%d%t%", "back\\", "a\nb\r#error", "'`$(touch made)`", '??/ R"( \xff é' }

tests["chunk names, variable names and messages reach a fault unchanged"] = function()
  for _, odd in ipairs(ODD) do
    local code = ("local a = ...; return function(p) if #p[%q] > 0 then error(%q) end; a[2] = 1 end"):format(odd, odd)
    local name, a = odd:gsub("[\r\n]", " "), cuda.zeros(1)
    local kernel = cuda.jit(load(code, "@" .. odd)(a), { name = name, lineinfo = true })[{ 1, 1 }]
    kernel { [odd] = a }
    t.contains(select(2, pcall(cuda.synchronize)), odd .. ":", ": " .. odd, "in kernel '" .. name .. "'")
    kernel { [odd] = a:slice(1, 0) }
    t.contains(select(2, pcall(cuda.synchronize)), "index 2 is out of range")
  end
end

tests["a file's name cannot alter the PTX that records it"] = function()
  t.need_nvrtc()
  local options = "output = 'cubin', arch = 'sm_80', lineinfo = true"
  for _, odd in ipairs(ODD) do
    for _, call in ipairs {
      "function(a) a[2] = 1 end, { signature = 'void(int32[:])', ",
      "'__global__ void k(int *a) { *a = 1; }', { ",
    } do
      local code = ("return (...).compile(%s%s })"):format(call, options)
      t.equal(load(code, "@" .. odd)(cuda):sub(1, 4), "\127ELF")
      t.equal(
        dofile(t.write(odd:gsub("/", "") .. ".lua", "return function(...) " .. code .. " end"))(cuda):sub(1, 4),
        "\127ELF"
      )
    end
  end
end

tests["what a kernel prints is its text"] = function()
  local statements = t.list(#ODD, function(i) return ("print(%q, i)"):format(ODD[i]) end)
  local output =
    t.run(("cuda.parallel_for(1, function(i) %s end) cuda.synchronize()"):format(table.concat(statements, " ")))
  t.equal(output, table.concat(ODD, "\t1\n") .. "\t1\n")
end

tests["field names never become code"] = function()
  local Odd = cuda.struct("Odd", t.list(#ODD, function(i) return { ODD[i], "int32" } end))
  local a, names = cuda.zeros(1, Odd), ODD
  t.launch(function()
    a[1][names[1]], a[1][names[3]] = 5, 6
  end)
  t.same({ a:field(ODD[1])[1], a[1][ODD[3]] }, { 5, 6 })
  t.refuses(function() cuda.kernel "struct S { int a[7]; }; __global__ void k(S *s) {}"[{ 1, 1 }](a) end, ODD[1])
end

tests["names that are pasted into C++ are only names"] = function()
  local module = cuda.module "template <class T> __global__ void k() {} __device__ int g;"
  for _, name in ipairs { 'k<int>), oops("', "k<int> /*", "k<int>\n#error", "g; int h", "k<decltype([]{})>" } do
    t.refuses(function() module:kernel(name) end, "no kernel named")
    t.refuses(function() module:global(name) end, "no __device__")
    t.refuses(function() cuda.declare_device(name, "void()") end, "name expected")
    t.refuses(function() cuda.kernel("", { defines = { [name] = 1 } }) end, "option 'defines'")
  end
end

tests["paths are only paths"] = function()
  for _, odd in ipairs { "a b'`$(touch made)` %s */", '-o "x"\n\\' } do
    local folder = odd:gsub("/", "_")
    t.write(folder .. "/value.h", "#define VALUE 7")
    local script = [[
      local folder = os.getenv "TMPDIR"
      local out, link = cuda.zeros(1, "int32"), folder .. "/f.cu"
      io.open(link, "w"):write '#include "value.h"\nextern "C" __device__ int f() { return VALUE; }':close()
      local caller = 'extern "C" __device__ int f(); __global__ void k(int *p) { *p = f(); }'
      cuda.kernel(caller, { link = { file = link } })[{ 1, 1 }](out)
      out:save(folder .. "/a.npy")
      print(cuda.load(folder .. "/a.npy")[1], io.open "made" ~= nil)]]
    t.equal(t.run(script, { TMPDIR = t.path(folder), CUDALUA_CACHE = t.path(folder .. "/cache") }), "7\tfalse\n")
  end
end

tests["a plot's titles, labels and paths stay text"] = function()
  gnuplot.need()
  local texts = {
    "`touch made` @name $1 #2",
    "\"; system 'touch made'; \"",
    "'; !touch made",
    "back\\ \\n \\101 \\U+221E\\",
    "a_b^c {/Bold d} &{e} ~f",
    "%s%n%d 100%",
    "<b>&amp;</b> ]]> é 1 ",
  }
  local script = [[
    local text = os.getenv "TEXT"
    local series, options = { y = { 1, 2 }, label = text }, { title = text, xlabel = text, ylabel = text }
    cuda.plot(series, options)
    for _, path in ipairs { "|touch made.svg", "<touch made.svg", "-.svg", "`touch made`\n\"\255.png", "plot.svg" } do
      options.path = path
      cuda.plot(series, options)
      assert(io.open(path)):close()
    end
    assert(not io.open "made" and not io.open "made.svg")]]
  for _, text in ipairs(texts) do
    local output, status = t.run(script, { TEXT = text, CUDALUA_DEVICE = "cpu" })
    t.equal({ status, select(2, output:gsub(text:gsub("%p", "%%%0"), "")) }, { 0, 4 }, output)
    local found = 0
    for _, shown in ipairs(gnuplot.texts(t.read(t.path "plot.svg"))) do
      found = found + (shown == text and 1 or 0)
    end
    t.equal(found, 4, text)
  end
end

tests["a plot shows no control character or invalid byte"] = function()
  gnuplot.need()
  local text, path = "a\0\27[2J\xff\xed\xa0\x80\u{9b}\tb\nnext", t.path "plot.svg"
  local shown = "a" .. ("\u{fffd}"):rep(2) .. "[2J" .. ("\u{fffd}"):rep(5) .. " b"
  cuda.plot({ y = { 1, 2 }, label = text }, { title = text, path = path })
  t.contains(table.concat(gnuplot.texts(t.read(path)), "|"), shown .. "|next|", shown .. " next")
  t.contains(t.run(("cuda.plot({ 1, 2 }, { title = %q })"):format(text)), shown .. "\n", " next\n")
end

local function make_comma_locale()
  t.write("comma", 'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n')
  t.shell(("cd %s && mkdir -p locales && localedef -c -i ./comma locales/comma"):format(t.quote(t.path "")))
end

tests["a plot is the same under a decimal comma"] = function()
  gnuplot.need()
  make_comma_locale()
  local code = [[cuda.plot({ y = { 0.1, 0.25 }, style = "points" }, { path = "comma.svg" })
    print(io.open "comma.svg":read "a")]]
  local prefix = 'if not os.setlocale("comma", "numeric") then return print "no locale" end '
  local output = t.run(prefix .. code, { LOCPATH = t.path "locales", LC_NUMERIC = "comma" })
  if output == "no locale\n" then t.skip "localedef cannot make a locale here" end
  t.contains(output, ">0.20<")
  t.equal(output, t.run(code))
end

tests["numbers are written the same under a decimal comma"] = function()
  make_comma_locale()
  local output = t.run(
    [[if not os.setlocale("comma", "numeric") then return print "no locale" end
    local a, scale = cuda.zeros(3), 1.25e-7
    cuda.parallel_for(1, function() a[1], a[2] = 0.5 + scale, cuda.float32(a[1] + 2.5) end)
    cuda.kernel("__global__ void k(double *a) { a[2] = X + 0.25; }", { defines = { X = 1.5 } })[{ 1, 1 }](a)
    pcall(cuda.compile, "__device__ double x = 1.5;")
    a:save "a.npy"
    a = cuda.load "a.npy"
    print(0.5, a[1] == 0.5 + scale, a[2], a[3], tostring(cuda.full(1, 0.1, "float32")):match "{.*")]],
    { LOCPATH = t.path "locales", CUDALUA_CACHE = "off" }
  )
  if output == "no locale\n" then t.skip "localedef cannot make a locale here" end
  t.equal(output, "0,5\ttrue\t2,5\t1,75\t{0,1}\n")
end

return tests
