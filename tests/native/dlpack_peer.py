"""Usage: dlpack_peer.py LIBLUA LIBCUDALUA PEER DEVICE. Passes tensors between cudalua and numpy, torch or cupy, on
the device cpu or cuda."""
import ctypes as c
import importlib
import sys

name, device = sys.argv[3:]
peer = importlib.import_module(name)
lua, cudalua, python = c.CDLL(sys.argv[1], c.RTLD_GLOBAL), c.CDLL(sys.argv[2]), c.pythonapi
lua.luaL_newstate.restype = python.PyCapsule_GetPointer.restype = c.c_void_p
cudalua.cudalua_to_dlpack.restype = cudalua.cudalua_to_dlpack_versioned.restype = c.c_void_p
lua.lua_tolstring.restype, python.PyCapsule_New.restype = c.c_char_p, c.py_object
# A capsule keeps a pointer to its name.
NAMES = {"": (b"dltensor", b"used_dltensor"), "_versioned": (b"dltensor_versioned", b"used_dltensor_versioned")}


def address(array):
    return array.data_ptr() if name == "torch" else array.data.ptr if name == "cupy" else array.ctypes.data


class State:
    """A Lua state that uses the functions whose names have this suffix."""

    def __init__(self, suffix):
        self.suffix, self.L = suffix, c.c_void_p(lua.luaL_newstate())
        lua.luaL_openlibs(self.L)
        lua.luaL_requiref(self.L, b"cuda", cudalua.luaopen_cudalua, 1)
        self.run("cuda.use '%s'" % device)

    def run(self, code):
        lua.lua_settop(self.L, 0)
        failed = lua.luaL_loadstring(self.L, code.encode()) or lua.lua_pcallk(self.L, 0, 1, 0, None, None)
        assert not failed, lua.lua_tolstring(self.L, -1, None)

    def give(self, array):
        """Sets the global a."""
        if device == "cuda":
            (peer.cuda.synchronize if name == "torch" else peer.cuda.runtime.deviceSynchronize)()
        fresh, used = NAMES[self.suffix]
        capsule = c.py_object(array.__dlpack__(max_version=(1, 0)) if self.suffix else array.__dlpack__())
        tensor = c.c_void_p(python.PyCapsule_GetPointer(capsule, fresh))
        python.PyCapsule_SetName(capsule, used)
        getattr(cudalua, "cudalua_push_dlpack" + self.suffix)(self.L, tensor)
        lua.lua_setglobal(self.L, b"a")

    def take(self, expression):
        self.run("return " + expression)
        return peer.from_dlpack(self)

    def __dlpack__(self, **_):
        tensor = getattr(cudalua, "cudalua_to_dlpack" + self.suffix)(self.L, -1)
        return python.PyCapsule_New(c.c_void_p(tensor), NAMES[self.suffix][0], None)

    def __dlpack_device__(self):
        return (2 if device == "cuda" else 1), 0


def share(label, suffix):
    state = State(suffix)
    theirs = (peer.arange(6.0, device=device) if name == "torch" else peer.arange(6.0)).reshape(2, 3).T
    state.give(theirs)
    state.run("assert(a.ptr == %d and a[3][2] == 5); a[1]:fill(-1); b = a * 2" % address(theirs))
    ours = state.take("b")
    state.run("assert(b.ptr == %d)" % address(ours))
    lua.lua_close(state.L)
    print(label, theirs.tolist(), ours.tolist())


def keep_read_only():
    """Of the peers, only NumPy has read-only arrays."""
    state = State("_versioned")
    frozen = peer.arange(6, dtype="int16")[::-2]
    frozen.flags.writeable = False
    for theirs in frozen, peer.broadcast_to(frozen, (2, 3)), peer.broadcast_to(frozen[0], (2, 2)):
        references = sys.getrefcount(theirs)
        state.give(theirs)
        state.run("assert(select(2, pcall(a.fill, a, 0)):find 'read%-only')")
        ours = state.take("a")
        assert not ours.flags.writeable and address(ours) == address(theirs) and ours.tolist() == theirs.tolist()
        copied = state.take("a:copy()")
        assert copied.flags.writeable and copied.tolist() == theirs.tolist()
        del ours
        state.run("a = nil; collectgarbage(); cuda.synchronize()")
        assert sys.getrefcount(theirs) == references, "the deleter is called once"
    spread = state.take("cuda.range(1, 2):broadcast_to { 2, 2 }")
    assert not spread.flags.writeable and spread.tolist() == [[1, 2], [1, 2]]
    lua.lua_close(state.L)


share("0.x", "")
share("1.x", "_versioned")
if name == "numpy":
    keep_read_only()
print("done")
