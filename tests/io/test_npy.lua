local t, cuda = require "support", require "cudalua"
local tests = {}

-- A file laid out as numpy.lib.format describes it.
local function npy(header, data, major)
  return t.write(
    "made.npy",
    "\147NUMPY" .. string.pack((major or 1) == 1 and "<BBs2" or "<BBs4", major or 1, 0, header) .. data
  )
end

local function header(descr, shape, is_fortran)
  return ("{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n"):format(descr, is_fortran and "True" or "False", shape)
end

tests["a saved file has the documented bytes"] = function()
  cuda.to_device({ { 1, 2 }, { 3, 4 } }, "int16"):transpose():save(t.path "a.npy")
  local text = "{'descr': '<i2', 'fortran_order': False, 'shape': (2, 2), }"
  t.equal(t.read(t.path "a.npy"), "\147NUMPY\1\0\118\0" .. text .. (" "):rep(117 - #text) .. "\n\1\0\3\0\2\0\4\0")
end

tests["every dtype but bfloat16 round-trips"] = function()
  for _, name in ipairs(t.DTYPES) do
    local array, path = cuda.range(0, 5):reshape({ 3, 2 }):astype(name), t.path "b.NPY"
    if name == "bfloat16" then
      t.refuses(function() array:save(path) end, "no bfloat16", 'astype("float32")')
    else
      array:save(path)
      local loaded = cuda.load(path)
      assert(loaded.dtype == array.dtype and loaded.device == cuda.device())
      t.same(loaded, array:to_table())
    end
  end
  cuda.zeros({ 2, 0 }):save(t.path "c.npy")
  t.equal(cuda.load(t.path "c.npy").shape, { 2, 0 })
end

tests["other writers' forms load"] = function()
  t.same(cuda.load(npy(header("'>i4'", "(2,)"), string.pack(">i4i4", 1, -2), 2)), { 1, -2 })
  t.same(cuda.load(npy(header("'>c8'", "()"), string.pack(">ff", 1, 2), 3)), { cuda.complex(1, 2) })
  t.same(cuda.load(npy(header("'|u1'", "(2L, 3L)", true), "\1\2\3\4\5\6")), { { 1, 3, 5 }, { 2, 4, 6 } })
  t.same(cuda.load(npy('{ "shape":(1,),"fortran_order":False,\r\n"descr":"|b1"}', "\2 and more")), { true })
end

tests["bad files are refused by name"] = function()
  local function refused(path, ...)
    t.refuses(function() cuda.load(path) end, "cannot load '" .. path .. "'", ...)
  end
  refused(t.path "absent.npy", "No such file")
  refused(t.path "", "it is a folder")
  refused("/dev/null", "not a regular file")
  refused(t.write("empty", ""), "it is empty")
  refused(t.write("text", "1,2,3"), "not a .npy, .npz, PNG or JPEG file")
  refused(t.write("zip", "PK\3\4"), "cut short")
  refused(t.write("short", "\147NUMPY\1"), "cut short")
  refused(t.write("short", "\147NUMPY\1\0\255\0{"), "cut short")
  refused(t.write("long", "\147NUMPY\2\0\255\255\255\255"), "the limit is")
  refused(npy("{}", "", 4), "version 4.0")
  refused(npy(header("'|O'", "(1,)"), "pickle"), "pickled")
  refused(npy(header("'<U3'", "(1,)"), ""), "'<U3' matches no dtype")
  refused(npy(header("'<f8'", "(1000000000000,)"), "x"), "cut short", "8000000000000 bytes")
  refused(npy(header("'<f8'", "(0, 4611686018427387904, 4611686018427387904)"), ""), "cut short")
  refused(npy(header("'|u1'", "(1,1,1,1,1,1,1,1,1)"), "x"), "9 axes")
  for _, text in ipairs {
    header("'<f8'", "(-1,)"),
    header("'<f8'", "3"),
    "{'descr': '<f8'",
    "os.exit()",
    ("("):rep(60000),
  } do
    refused(npy(text, ""), "malformed")
  end
  t.refuses(function() cuda.load "a\0b" end, "bad argument #1 to 'load'")
end

tests["a file is replaced whole or not at all"] = function()
  local path = t.write("keep/data.npy", "old")
  t.shell(("chmod 640 %s && ln -s data.npy %s"):format(t.quote(path), t.quote(t.path "keep/link.npy")))
  t.write("full.lua", [[print(pcall(function() require("cudalua").zeros(1 << 20):save "keep/data.npy" end))]])
  local output = t.shell(("cd %s && trap '' XFSZ && ulimit -f 1024 && %s full.lua"):format(t.quote(t.path ""), arg[-1]))
  t.contains(output, "cannot save 'keep/data.npy': File too large")
  t.equal(t.read(path), "old")
  cuda.ones(1):save(t.path "keep/link.npy")
  t.same(cuda.load(path), { 1 })
  t.equal(
    t.shell(("cd %s && ls -A && stat -c %%a data.npy"):format(t.quote(t.path "keep"))),
    "data.npy\nlink.npy\n640\n"
  )
  t.refuses(function() cuda.ones(1):save(t.path "no/such.npy") end, "cannot save", "No such file")
  t.refuses(function() cuda.ones(1):save(t.path "a.txt") end, "must end in .npy, .png, .jpg or .jpeg")
  t.refuses(function() cuda.ones(1):save(path, { min = 0 }) end, "takes no options")
  t.refuses(function() cuda.ones(1):save() end, "bad argument #1 to 'save'")
end

tests["saving through a link writes its target, even one that is not there yet"] = function()
  t.write("links/real/keep", "")
  local make =
    "cd %s && ln -s real/b.npy second.npy && ln -s second.npy a.npy && ln -s loop.npy loop.npy && ln -s no/x lost.npy"
  t.equal({ t.shell(make:format(t.quote(t.path "links"))) }, { "", 0 })
  for count = 1, 2 do
    cuda.range(1, count):save(t.path "links/a.npy")
    t.equal(#cuda.load(t.path "links/real/b.npy"), count)
  end
  t.refuses(function() cuda.zeros(1):save(t.path "links/loop.npy") end, "Too many levels of symbolic links")
  t.refuses(function() cuda.zeros(1):save(t.path "links/lost.npy") end, "No such file")
  t.equal(t.shell(("find %s -type l | wc -l"):format(t.quote(t.path "links"))), "4\n")
end

return tests
