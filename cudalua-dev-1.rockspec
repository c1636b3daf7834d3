rockspec_format = "3.0"
package = "cudalua"
version = "dev-1"
-- For `luarocks make`, in a checkout or an unpacked release.
source = { url = "file://." }
description = {
  summary = "GPU programming for Lua 5.4",
  detailed = [[
Typed arrays on the GPU, and kernels written as plain Lua functions or in CUDA C++.
With no NVIDIA GPU, the same code runs on the CPU.]],
  license = "MIT",
}
supported_platforms = { "linux" }
dependencies = { "lua >= 5.4, < 5.5" }
build = {
  type = "command",
  build_command = [[
    { test -f configure || autoreconf --install; } && mkdir -p build/rock && cd build/rock &&
    ../../configure --prefix="$(PREFIX)" --libdir="$(PREFIX)/host/lib" --includedir="$(PREFIX)/host/include" \
      LUA="$(LUA)" LUA_CFLAGS="-I$(LUA_INCDIR)" LUA_LIBS=" " &&
    make clean && make -j"`nproc`" luaexecdir="$(LIBDIR)"]],
  install_command = 'make -C build/rock install luaexecdir="$(LIBDIR)"',
  copy_directories = { "docs", "examples" },
}
