"""Usage: dlpack_peer.py LIBLUA LIBCUDALUA. Passes tensors between cudalua and PyTorch or CuPy, on a GPU."""
import ctypes as c
import sys

try:
    import torch as peer

    make, address, wait = lambda: peer.arange(6.0, device="cuda").reshape(2, 3), peer.Tensor.data_ptr, peer.cuda.synchronize
except ImportError:
    import cupy as peer

    make, address, wait = lambda: peer.arange(6.0).reshape(2, 3), lambda a: a.data.ptr, peer.cuda.runtime.deviceSynchronize

lua, cudalua, python = c.CDLL(sys.argv[1], c.RTLD_GLOBAL), c.CDLL(sys.argv[2]), c.pythonapi
lua.luaL_newstate.restype = cudalua.cudalua_to_dlpack.restype = python.PyCapsule_GetPointer.restype = c.c_void_p
python.PyCapsule_New.restype = c.py_object
NAME, USED = c.c_char_p(b"dltensor"), c.c_char_p(b"used_dltensor")


def run(code):
    assert lua.luaL_loadstring(L, code.encode()) == 0 and lua.lua_pcallk(L, 0, 1, 0, None, None) == 0, code


class Exported:
    def __dlpack__(self, **_):
        return python.PyCapsule_New(c.c_void_p(cudalua.cudalua_to_dlpack(L, -1)), NAME, None)

    def __dlpack_device__(self):
        return 2, 0


L = c.c_void_p(lua.luaL_newstate())
lua.luaL_openlibs(L)
lua.luaL_requiref(L, b"cuda", cudalua.luaopen_cudalua, 1)
theirs = make().T
wait()
capsule = c.py_object(theirs.__dlpack__())
cudalua.cudalua_push_dlpack(L, c.c_void_p(python.PyCapsule_GetPointer(capsule, NAME)))
python.PyCapsule_SetName(capsule, USED)
lua.lua_setglobal(L, b"a")
run("assert(a.ptr == %d and a[3][2] == 5); a[1]:fill(-1); b = a * 2; return b" % address(theirs))
ours = peer.from_dlpack(Exported())
run("assert(b.ptr == %d)" % address(ours))
lua.lua_close(L)
print(theirs.tolist(), ours.tolist())
