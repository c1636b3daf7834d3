local t, cuda, numpy = require "support", require "cudalua", require "numpy"
local tests = {}

local PATH = t.path "made.npz"
local ODD_NAMES = { "", "first row", "a/b", "../up", "x.npy", "é漢字", "it's \"%s\"\n", ("n"):rep(300) }

local function keys(map) return t.private("cudalua.base.check").sorted_keys(map) end

-- Runs Python's statements, with `path` set.
local function python(code)
  local file = t.write("code.py", "import io, zipfile\n" .. code)
  assert(numpy.evaluate(("exec(open(%q, encoding='utf-8').read(), {'np': np, 'path': %q}) or 0"):format(file, PATH)))
end

-- An archive of Python's making, from pairs of a name and bytes. `npy` gives an array's.
local function zipped(members, method)
  python(([=[
def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()
with zipfile.ZipFile(path, "w", zipfile.ZIP_%s) as archive:
    for name, data in [%s]:
        archive.writestr(name, data)]=]):format(method or "STORED", members))
  return t.read(PATH)
end

local function refused(contents, ...)
  if contents then t.write("made.npz", contents) end
  t.refuses(function() cuda.load(PATH) end, "cannot load '" .. PATH .. "'", ...)
end

tests["what NumPy saves loads"] = function()
  for _, saver in ipairs { "savez", "savez_compressed" } do
    python(([[np.%s(path, np.arange(3), scalar=2.5, empty=np.zeros((2, 0), "f2"), long=np.arange(200000),
      fortran=np.arange(6, dtype=">i2").reshape(2, 3).T, record=np.array([(1, 2.5)], "i1, f8"))]]):format(saver))
    local got = cuda.load(PATH)
    t.equal(keys(got), { "arr_0", "empty", "fortran", "long", "record", "scalar" })
    assert(got.fortran.dtype == cuda.int16 and got.empty.dtype == cuda.float16 and got.long.device == cuda.device())
    t.same(got.arr_0, { 0, 1, 2 })
    t.same(got.scalar, { 2.5 })
    t.same(got.fortran, { { 0, 3 }, { 1, 4 }, { 2, 5 } })
    t.same(got.long, t.list(200000, function(i) return i - 1 end))
    t.equal({ got.empty.shape, got.record:to_table()[1].f1 }, { { 2, 0 }, 2.5 })
  end
end

tests["NumPy loads what is saved"] = function()
  local Pair = cuda.struct("Pair", { { "a", "int8" }, { "b", "float64" } })
  local arrays = {
    view = cuda.range(1, 6):reshape({ 2, 3 }):transpose(),
    pending = cuda.range(1.0, 3) * 2,
    on_host = cuda.range(1, 100000):to_host(),
    empty = cuda.zeros { 0, 2 },
    pairs = cuda.to_device({ { a = 1, b = 2.5 } }, Pair),
  }
  for _, name in ipairs(t.DTYPES) do
    arrays[name] = name ~= "bfloat16" and cuda.ones(2, name) or nil
  end
  for _, compress in ipairs { false, true } do
    cuda.save(PATH, arrays, { compress = compress })
    python(([=[
got = np.load(path)
assert len(got) == %d and {member.compress_type for member in got.zip.infolist()} == {%d}
assert got["view"].tolist() == [[1, 4], [2, 5], [3, 6]] and got["pending"].tolist() == [2, 4, 6]
assert np.array_equal(got["on_host"], np.arange(1, 100001)) and got["empty"].shape == (0, 2)
assert got["pairs"]["b"].tolist() == [2.5]
for name in set(got) - {"view", "pending", "on_host", "empty", "pairs"}:
    assert got[name].dtype == name and got[name].tolist() == [1, 1], name
assert {member.date_time for member in got.zip.infolist()} == {(1980, 1, 1, 0, 0, 0)}
]=]):format(#keys(arrays), compress and 8 or 0))
    t.equal(keys(cuda.load(PATH)), keys(arrays))
  end
end

tests["odd names pass both ways"] = function()
  local arrays = {}
  for i, name in ipairs(ODD_NAMES) do
    arrays[name] = cuda.full(1, i)
  end
  cuda.save(PATH, arrays)
  python [[
arrays = dict(np.load(path))
assert arrays["é漢字"] == 6 and arrays[""] == 1
np.savez(path, **arrays, **{"bell\7": 0})]]
  local got = cuda.load(PATH)
  for i, name in ipairs(ODD_NAMES) do
    t.same(got[name], { i })
  end
  t.same(got["bell\7"], { 0 })
  t.equal(keys(cuda.load(t.write("dos.npz", (zipped('("caf?.npy", npy(1))'):gsub("caf%?", "caf\130"))))), { "café" })
end

tests["an archive may have no arrays"] = function()
  python "np.savez(path)"
  t.equal(cuda.load(PATH), {})
  cuda.save(t.write("made.npz", "old"), {})
  python "assert len(np.load(path)) == 0"
end

tests["an archiver's folders and attributes are passed over"] = function()
  zipped '("run/", b""), ("run/a.npy", npy([1, 2]) + b"more"), ("__MACOSX/run/._a.npy", b"x"), ("b", npy(3))'
  local got = cuda.load(PATH)
  t.equal({ keys(got), got["run/a"]:to_table(), got.b:to_table() }, { { "b", "run/a" }, { 1, 2 }, { 3 } })
end

tests["a member that shrinks very far loads"] = function()
  python "np.savez_compressed(path, mask=np.append(np.zeros(65 << 20, 'u1'), np.uint8(7)))"
  local mask <close> = cuda.load(PATH).mask
  t.equal({ #mask, mask[1], mask[#mask] }, { (65 << 20) + 1, 0, 7 })
end

tests["members that are no arrays are refused by name"] = function()
  python "np.savez(path, good=1, settings={'rate': 0.1})"
  refused(nil, "member 'settings.npy': it holds pickled Python objects")
  python "np.savez(path, labels=['cat'])"
  refused(nil, "member 'labels.npy': its type '<U3' matches no dtype")
  refused(zipped '("notes.txt", b"hi")', "member 'notes.txt': it is not a .npy file")
  refused(zipped '("a.npy", npy(1)), ("a", npy(2))', "it has two arrays named 'a'")
  refused(zipped '("a.npy", npy([1, 2])[:-1])', "member 'a.npy': the file is cut short: shape {2} needs 16 bytes")
  refused(zipped '("a.npy", npy(1)[:8])', "member 'a.npy': the file is cut short")
end

tests["damaged archives are refused by cause"] = function()
  local members = '("a.npy", npy(np.arange(99)) + b"tail")'
  local stored, deflated = zipped(members), zipped(members, "DEFLATED")
  local function changed(file, at, bytes) return file:sub(1, at - 1) .. bytes .. file:sub(at + #bytes) end
  -- Changes the member's own header, at an offset, and its record in the list.
  local function claiming(file, offset, format, value)
    local bytes = string.pack(format, value)
    return changed(changed(file, 1 + offset, bytes), file:find "PK\1\2" + 2 + offset, bytes)
  end
  local FLAGS, METHOD, CHECKSUM, STORED_SIZE, SIZE, BYTES = 6, 8, 14, 18, 22, 128 + 8 * 99 + #"tail"
  for _, file in ipairs { stored, deflated } do
    for size = #file - 1, 2, -37 do
      refused(file:sub(1, size), "the file is cut short")
    end
    refused(claiming(file, CHECKSUM, "<I4", 1), "member 'a.npy': its checksum is wrong")
    refused(claiming(file, SIZE, "<I4", 1 << 31), "it claims 2147483648 bytes, which is more than the file can hold")
    refused(claiming(file, STORED_SIZE, "<I4", 1 << 31), "it claims 2147483648 bytes")
    refused(claiming(file, SIZE, "<I4", BYTES - 1), "member 'a.npy': it holds more data than it claims")
  end
  refused(changed(stored, 500, "x"), "its checksum is wrong")
  refused(changed(deflated, 36, "\255"), "member 'a.npy': its compressed data is damaged")
  refused(claiming(deflated, SIZE, "<I4", BYTES + 1), "member 'a.npy': it holds less data than it claims")
  refused(claiming(stored, FLAGS, "<I2", 1), "member 'a.npy': it is encrypted")
  refused(claiming(stored, METHOD, "<I2", 14), "compressed by method 14")
  refused(changed(stored, #stored - 9, "\255\255"), "the archive's records disagree with one another")
end

tests["what cannot be saved is refused, and the old file stays"] = function()
  local path, a, freed = t.write("keep/data.npz", "old"), cuda.ones(1), cuda.ones(1)
  freed:free()
  local function unsaved(arrays, options, ...)
    t.refuses(function() cuda.save(path, arrays, options) end, ...)
  end
  unsaved(a, nil, "bad argument #2 to 'save' (table of arrays expected", "array:save(path)")
  unsaved({ a }, nil, "an array's name is a string, got 1", "{ x = x }")
  unsaved({ a = a, step = 5 }, nil, "member 'step': array expected, got 5", "cuda.full(1, number)")
  unsaved({ a = a, b = cuda.ones(1, "bfloat16") }, nil, "member 'b': the format has no bfloat16")
  unsaved({ a = a, b = freed }, nil, "freed")
  unsaved({ ["a\0b"] = a }, nil, "a name is UTF-8 text, with no control characters")
  unsaved({ ["\255"] = a }, nil, "a name is UTF-8 text")
  unsaved({ [("n"):rep(65532)] = a }, nil, "a name takes 65532 bytes, and the limit is 65531")
  unsaved({ a = a }, { compress = 1 }, "option 'compress' must be a boolean")
  unsaved({ a = a }, { compressed = true }, "did you mean 'compress'")
  t.refuses(function() cuda.save({ a = a }, path) end, "bad argument #1 to 'save' (path expected")
  t.refuses(function() cuda.save(t.path "a.npy", { a = a }) end, "the name must end in .npz")
  t.refuses(function() cuda.save(t.path "no/such.npz", { a = a }) end, "cannot save", "No such file")
  t.refuses(function() a:save(path) end, "holds arrays by name", "cuda.save(path, { name = array })")
  t.write("full.lua", [[local cuda = require "cudalua"; cuda.save("keep/data.npz", { a = cuda.zeros(1 << 20) })]])
  local output = t.shell(("cd %s && trap '' XFSZ && ulimit -f 1024 && %s full.lua"):format(t.quote(t.path ""), arg[-1]))
  t.contains(output, "cannot save 'keep/data.npz': File too large")
  t.equal({ t.read(path), (t.shell("ls -A " .. t.quote(t.path "keep"))) }, { "old", "data.npz\n" })
end

tests["saving keeps links and permissions, and leaves no file open"] = function()
  local path = t.write("links/data.npz", "old")
  t.shell(("chmod 640 %s && ln -s data.npz %s"):format(t.quote(path), t.quote(t.path "links/link.NPZ")))
  cuda.save(t.path "links/link.NPZ", { a = cuda.ones(1) })
  t.same(cuda.load(path).a, { 1 })
  t.contains(tostring(cuda.load(path)), "a = float64[1]")
  t.equal(t.shell("stat -c %a " .. t.quote(path)), "640\n")
  t.equal(t.shell "ls -l /proc/$PPID/fd | grep -c 'npz\\|[.]cudalua-'", "0\n")
end

return tests
