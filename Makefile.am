ACLOCAL_AMFLAGS = -I build-aux/m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src -iquote $(srcdir)/kernels $(LUA_CFLAGS) $(PNG_CFLAGS) $(XXHASH_CFLAGS) \
  $(FFI_CFLAGS) $(JPEG_CFLAGS) $(ZIP_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -fvisibility=hidden -fno-plt -Wall -Wextra -Wshadow -Wmissing-prototypes

core_sources = \
  src/bind/apply.c src/bind/archive.c src/bind/argument.h src/bind/arguments.c src/bind/array.c src/bind/array.h \
  src/bind/assign.c src/bind/code.c src/bind/code.h src/bind/compute.c src/bind/compute.h src/bind/conflict.c \
  src/bind/conflict.h src/bind/device.c src/bind/device.h src/bind/dlpack.c src/bind/dlpack.h src/bind/embed.c \
  src/bind/embed.h src/bind/embedded.h src/bind/engine.c src/bind/engine.h src/bind/file.c src/bind/file.h \
  src/bind/graph.c src/bind/guard.c src/bind/guard.h src/bind/insist.c src/bind/insist.h src/bind/launch.c \
  src/bind/libm.c src/bind/nccl.c src/bind/notice.c src/bind/numbers.c src/bind/object.c src/bind/object.h \
  src/bind/open.c src/bind/operation.c src/bind/operation.h src/bind/passes.c src/bind/plan.c src/bind/plan.h \
  src/bind/plot.c src/bind/pointers.c src/bind/pressure.c src/bind/profile.c src/bind/prompt.c src/bind/prompt.h \
  src/bind/raise.c src/bind/readline.c src/bind/routine.c src/bind/stream.c src/bind/struct.c src/bind/struct.h \
  src/bind/table.c src/bind/texture.c src/bind/transfer.c src/bind/value.c src/bind/value.h src/bind/vectors.c \
  src/bind/views.c \
  src/core/access.c src/core/access.h src/core/axes.c src/core/axes.h src/core/buffer.c src/core/buffer.h \
  src/core/cache.c src/core/cache.h src/core/child.c src/core/child.h src/core/command.c src/core/command.h \
  src/core/context.c src/core/context.h src/core/device.h src/core/entry.c src/core/entry.h src/core/error.c \
  src/core/error.h src/core/event.c src/core/event.h src/core/fault.c src/core/fault.h src/core/file.c src/core/file.h \
  src/core/folding.c src/core/formula.c src/core/formula.h src/core/graph.c src/core/graph.h src/core/handle.c \
  src/core/handle.h src/core/heaps.c src/core/heaps.h src/core/layout.c src/core/layout.h src/core/library.c \
  src/core/library.h src/core/loan.c src/core/loan.h src/core/module.c src/core/module.h src/core/parameter.c \
  src/core/parameter.h src/core/pending.c src/core/pending.h src/core/places.c src/core/places.h src/core/process.c \
  src/core/process.h src/core/profile.c src/core/profile.h src/core/readers.c src/core/readers.h src/core/residence.c \
  src/core/residence.h src/core/routine.c src/core/routine.h src/core/rows.c src/core/rows.h src/core/stall.c \
  src/core/stall.h src/core/storage.c src/core/storage.h src/core/stream.c src/core/stream.h src/core/strided.c \
  src/core/strided.h src/core/tally.c src/core/tally.h src/core/text.c src/core/text.h src/core/texture.c \
  src/core/texture.h src/core/thread.c src/core/thread.h src/core/toolchain.c src/core/toolchain.h src/core/track.c \
  src/core/track.h src/core/type.c src/core/type.h src/core/usage.c src/core/view.c src/core/view.h src/core/walk.c \
  src/core/walk.h \
  src/cpu/call.c src/cpu/call.h src/cpu/compile.c src/cpu/cooperative.c src/cpu/cooperative.h src/cpu/cpu.h \
  src/cpu/crash.c src/cpu/crash.h src/cpu/device.c src/cpu/event.c src/cpu/event.h src/cpu/fiber.c src/cpu/fiber.h \
  src/cpu/meeting.c src/cpu/meeting.h src/cpu/object.c src/cpu/object.h src/cpu/prune.c src/cpu/prune.h \
  src/cpu/queue.c src/cpu/queue.h src/cpu/references.c src/cpu/references.h src/cpu/rendezvous.c src/cpu/rendezvous.h \
  src/cpu/rewrite.c src/cpu/rewrite.h src/cpu/team.c src/cpu/team.h src/cpu/tokens.h src/cpu/worker.c src/cpu/worker.h \
  src/cpu/races/accesses.c src/cpu/races/arena.c src/cpu/races/arena.h src/cpu/races/channels.c \
  src/cpu/races/channels.h src/cpu/races/clock.c src/cpu/races/clock.h src/cpu/races/crowd.c src/cpu/races/crowd.h \
  src/cpu/races/detector.c src/cpu/races/detector.h src/cpu/races/history.c src/cpu/races/history.h \
  src/cpu/races/lock.h src/cpu/races/order.c src/cpu/races/order.h src/cpu/races/past.c src/cpu/races/past.h \
  src/cpu/races/report.c src/cpu/races/report.h src/cpu/races/search.c src/cpu/races/search.h src/cpu/races/shadow.c \
  src/cpu/races/shadow.h src/cpu/races/stamp.h src/cpu/races/watcher.h \
  src/cuda/api.h src/cuda/compile.c src/cuda/device.c src/cuda/device.h src/cuda/driver.c src/cuda/driver.h \
  src/cuda/gpu.c src/cuda/gpu.h src/cuda/headers.c src/cuda/headers.h src/cuda/launch.c src/cuda/launch.h \
  src/cuda/link.c src/cuda/link.h src/cuda/nccl.c src/cuda/nccl.h src/cuda/nvrtc.c src/cuda/nvrtc.h src/cuda/streams.c \
  src/cuda/streams.h src/cuda/textures.c src/cuda/textures.h src/cuda/visit.h \
  src/io/archive.c src/io/archive.h src/io/jpeg.c src/io/jpeg.h src/io/picture.h src/io/png.c src/io/png.h \
  src/io/shade.c src/io/shade.h src/io/thin.c src/io/thin.h src/io/values.c src/io/values.h

embedded_files = \
  kernels/abi.h kernels/atomic.cuh kernels/bins.cuh kernels/bits.cuh kernels/cast.cuh kernels/count.cu \
  kernels/describe.cuh kernels/draw.cu kernels/draw.cuh kernels/elementwise.cuh kernels/exact.cuh kernels/fault.cuh \
  kernels/fft.cu kernels/filter.cu kernels/folds.cuh kernels/gather.cu kernels/grid.cuh kernels/half.h \
  kernels/heap.cuh kernels/keys.cuh kernels/layout.cuh kernels/linalg.cu kernels/lua.cuh kernels/maps.cuh \
  kernels/matmul.cu kernels/mend.cu kernels/moves.cuh kernels/pack.cuh kernels/prefix.cuh kernels/prelude.cuh \
  kernels/products.cuh kernels/random.cuh kernels/reduce.cuh kernels/rows.cuh kernels/running.cuh kernels/runs.cuh \
  kernels/scan.cu kernels/search.cu kernels/search.cuh kernels/select.cuh kernels/sort.cu kernels/sort_short.cu \
  kernels/special.h kernels/stretches.cuh kernels/strings.cuh kernels/tables.cuh kernels/take.cu kernels/team.cuh \
  kernels/types.cuh kernels/walk.cuh kernels/walk_abi.h kernels/weigh.cu \
  kernels/cpu/atomics.cuh kernels/cpu/count.cu kernels/cpu/cuda.cuh kernels/cpu/draw.cu kernels/cpu/elementwise.cuh \
  kernels/cpu/filter.cu kernels/cpu/gather.cu kernels/cpu/intrinsics.cuh kernels/cpu/loops.cuh kernels/cpu/math.cuh \
  kernels/cpu/matmul.cu kernels/cpu/races.cuh kernels/cpu/races.h kernels/cpu/radix.cuh \
  kernels/cpu/rare_intrinsics.cuh kernels/cpu/reduce.cuh kernels/cpu/rows.cuh kernels/cpu/runtime.h \
  kernels/cpu/scan.cu kernels/cpu/search.cu kernels/cpu/sort.cu kernels/cpu/sort_short.cu kernels/cpu/take.cu \
  kernels/cpu/tally.cuh kernels/cpu/threads.cuh kernels/cpu/vectors.cuh kernels/cpu/warp.cuh \
  kernels/cpu/toolkit/collectives.h kernels/cpu/toolkit/cooperative_groups.h kernels/cpu/toolkit/cuComplex.h \
  kernels/cpu/toolkit/cuda_bf16.h kernels/cpu/toolkit/cuda_fp16.h kernels/cpu/toolkit/cuda_std.h \
  kernels/cpu/toolkit/halves.h kernels/cpu/toolkit/math_constants.h kernels/cpu/toolkit/mma.h \
  kernels/shims/cuda_runtime.h kernels/shims/float.h kernels/shims/limits.h kernels/shims/math.h \
  kernels/shims/numeric_limits.h kernels/shims/stddef.h kernels/shims/stdint.h kernels/shims/type_traits.h \
  kernels/shims/utility.h \
  lua/cudalua/init.lua \
  lua/cudalua/arrays/bytes.lua lua/cudalua/arrays/copy.lua lua/cudalua/arrays/create.lua \
  lua/cudalua/arrays/element.lua lua/cudalua/arrays/listing.lua lua/cudalua/arrays/moves.lua \
  lua/cudalua/arrays/struct_value.lua lua/cudalua/arrays/texture.lua lua/cudalua/arrays/views.lua \
  lua/cudalua/base/atomic_rules.lua lua/cudalua/base/axes.lua lua/cudalua/base/bits.lua lua/cudalua/base/check.lua \
  lua/cudalua/base/complex.lua lua/cudalua/base/complex_math.lua lua/cudalua/base/dtypes.lua \
  lua/cudalua/base/format.lua lua/cudalua/base/math_rules.lua lua/cudalua/base/options.lua \
  lua/cudalua/base/patterns.lua lua/cudalua/base/public_names.lua lua/cudalua/base/stand_ins.lua \
  lua/cudalua/base/structs.lua \
  lua/cudalua/compiler/builder.lua lua/cudalua/compiler/init.lua lua/cudalua/compiler/ir.lua \
  lua/cudalua/compiler/passes.lua \
  lua/cudalua/compiler/back/arithmetic.lua lua/cudalua/compiler/back/blends.lua \
  lua/cudalua/compiler/back/block_shapes.lua lua/cudalua/compiler/back/deferrals.lua \
  lua/cudalua/compiler/back/emit.lua lua/cudalua/compiler/back/endless.lua lua/cudalua/compiler/back/expressions.lua \
  lua/cudalua/compiler/back/facts.lua lua/cudalua/compiler/back/faults.lua lua/cudalua/compiler/back/frames.lua \
  lua/cudalua/compiler/back/graph.lua lua/cudalua/compiler/back/guard.lua lua/cudalua/compiler/back/guesses.lua \
  lua/cudalua/compiler/back/intervals.lua lua/cudalua/compiler/back/loops.lua lua/cudalua/compiler/back/notes.lua \
  lua/cudalua/compiler/back/operands.lua lua/cudalua/compiler/back/pack.lua lua/cudalua/compiler/back/parity.lua \
  lua/cudalua/compiler/back/races.lua lua/cudalua/compiler/back/ranges.lua lua/cudalua/compiler/back/readers.lua \
  lua/cudalua/compiler/back/regions.lua lua/cudalua/compiler/back/roundings.lua lua/cudalua/compiler/back/schedule.lua \
  lua/cudalua/compiler/back/simplify.lua lua/cudalua/compiler/back/spans.lua lua/cudalua/compiler/back/unrolling.lua \
  lua/cudalua/compiler/back/uploads.lua lua/cudalua/compiler/back/versions.lua lua/cudalua/compiler/back/widths.lua \
  lua/cudalua/compiler/front/bytecode.lua lua/cudalua/compiler/front/flow.lua lua/cudalua/compiler/front/lower.lua \
  lua/cudalua/compiler/front/sharing.lua \
  lua/cudalua/compiler/infer/accesses.lua lua/cudalua/compiler/infer/activation.lua \
  lua/cudalua/compiler/infer/array_copies.lua lua/cudalua/compiler/infer/array_methods.lua \
  lua/cudalua/compiler/infer/array_overlap.lua lua/cudalua/compiler/infer/array_reductions.lua \
  lua/cudalua/compiler/infer/array_views.lua lua/cudalua/compiler/infer/array_walks.lua \
  lua/cudalua/compiler/infer/arrays.lua lua/cudalua/compiler/infer/calls.lua lua/cudalua/compiler/infer/captures.lua \
  lua/cudalua/compiler/infer/cases.lua lua/cudalua/compiler/infer/casts.lua lua/cudalua/compiler/infer/cells.lua \
  lua/cudalua/compiler/infer/classes.lua lua/cudalua/compiler/infer/copies.lua lua/cudalua/compiler/infer/data.lua \
  lua/cudalua/compiler/infer/decisions.lua lua/cudalua/compiler/infer/edges.lua lua/cudalua/compiler/infer/entries.lua \
  lua/cudalua/compiler/infer/equality.lua lua/cudalua/compiler/infer/escapes.lua lua/cudalua/compiler/infer/fields.lua \
  lua/cudalua/compiler/infer/forms.lua lua/cudalua/compiler/infer/getters.lua lua/cudalua/compiler/infer/heap.lua \
  lua/cudalua/compiler/infer/heaped.lua lua/cudalua/compiler/infer/host_elements.lua \
  lua/cudalua/compiler/infer/hosts.lua lua/cudalua/compiler/infer/identities.lua \
  lua/cudalua/compiler/infer/integers.lua lua/cudalua/compiler/infer/join.lua lua/cudalua/compiler/infer/lessons.lua \
  lua/cudalua/compiler/infer/lists.lua lua/cudalua/compiler/infer/loops.lua lua/cudalua/compiler/infer/memories.lua \
  lua/cudalua/compiler/infer/merges.lua lua/cudalua/compiler/infer/moves.lua lua/cudalua/compiler/infer/numbers.lua \
  lua/cudalua/compiler/infer/operators.lua lua/cudalua/compiler/infer/outlines.lua \
  lua/cudalua/compiler/infer/records.lua lua/cudalua/compiler/infer/routines.lua lua/cudalua/compiler/infer/steps.lua \
  lua/cudalua/compiler/infer/store.lua lua/cudalua/compiler/infer/strings.lua \
  lua/cudalua/compiler/infer/struct_results.lua lua/cudalua/compiler/infer/structs.lua \
  lua/cudalua/compiler/infer/tables.lua lua/cudalua/compiler/infer/unions.lua lua/cudalua/compiler/infer/values.lua \
  lua/cudalua/compiler/infer/variables.lua lua/cudalua/compiler/infer/wholes.lua \
  lua/cudalua/compiler/intrinsics/arguments.lua lua/cudalua/compiler/intrinsics/atomics.lua \
  lua/cudalua/compiler/intrinsics/base.lua lua/cudalua/compiler/intrinsics/bitcast.lua \
  lua/cudalua/compiler/intrinsics/collectives.lua lua/cudalua/compiler/intrinsics/cuda_math.lua \
  lua/cudalua/compiler/intrinsics/foreign.lua lua/cudalua/compiler/intrinsics/init.lua \
  lua/cudalua/compiler/intrinsics/lists.lua lua/cudalua/compiler/intrinsics/memory.lua \
  lua/cudalua/compiler/intrinsics/numeric.lua lua/cudalua/compiler/intrinsics/output.lua \
  lua/cudalua/compiler/intrinsics/parcels.lua lua/cudalua/compiler/intrinsics/random.lua \
  lua/cudalua/compiler/intrinsics/text.lua lua/cudalua/compiler/intrinsics/threads.lua \
  lua/cudalua/compiler/library/strings.lua lua/cudalua/compiler/library/tables.lua \
  lua/cudalua/compiler/wrappers/export.lua lua/cudalua/compiler/wrappers/functor.lua \
  lua/cudalua/compiler/wrappers/inputs.lua lua/cudalua/compiler/wrappers/kernel.lua \
  lua/cudalua/compiler/wrappers/loop.lua lua/cudalua/compiler/wrappers/text.lua \
  lua/cudalua/engines/formulas.lua lua/cudalua/engines/functors.lua lua/cudalua/engines/machine.lua \
  lua/cudalua/engines/rows.lua lua/cudalua/engines/steps.lua \
  lua/cudalua/fft/frequencies.lua lua/cudalua/fft/recipes.lua lua/cudalua/fft/steps.lua lua/cudalua/fft/transforms.lua \
  lua/cudalua/io/colormaps.lua lua/cudalua/io/descr.lua lua/cudalua/io/files.lua lua/cudalua/io/image.lua \
  lua/cudalua/io/literal.lua lua/cudalua/io/npy.lua lua/cudalua/io/npz.lua lua/cudalua/io/terminal.lua \
  lua/cudalua/kernels/compile.lua lua/cudalua/kernels/compiled.lua lua/cudalua/kernels/cuda_c.lua \
  lua/cudalua/kernels/dispatcher.lua lua/cudalua/kernels/foreign.lua lua/cudalua/kernels/jit.lua \
  lua/cudalua/kernels/kernel.lua lua/cudalua/kernels/module.lua lua/cudalua/kernels/signature.lua \
  lua/cudalua/kernels/specialisations.lua lua/cudalua/kernels/translations.lua \
  lua/cudalua/libraries/cublas.lua lua/cudalua/libraries/cufft.lua lua/cudalua/libraries/cusolver.lua \
  lua/cudalua/libraries/fftw.lua lua/cudalua/libraries/lapack.lua lua/cudalua/libraries/library.lua \
  lua/cudalua/libraries/matrices.lua lua/cudalua/libraries/needs.lua lua/cudalua/libraries/nvidia.lua \
  lua/cudalua/libraries/openblas.lua lua/cudalua/libraries/plans.lua \
  lua/cudalua/linalg/cpu.lua lua/cudalua/linalg/factors.lua lua/cudalua/linalg/gpu.lua \
  lua/cudalua/linalg/least_squares.lua lua/cudalua/linalg/norms.lua lua/cudalua/linalg/solvers.lua \
  lua/cudalua/linalg/stacks.lua lua/cudalua/linalg/systems.lua \
  lua/cudalua/mpi/calls.lua lua/cudalua/mpi/init.lua lua/cudalua/mpi/transports.lua lua/cudalua/mpi/world.lua \
  lua/cudalua/ops/arrange.lua lua/cudalua/ops/atomics.lua lua/cudalua/ops/axis_sets.lua lua/cudalua/ops/counts.lua \
  lua/cudalua/ops/differences.lua lua/cudalua/ops/elementwise.lua lua/cudalua/ops/gather.lua \
  lua/cudalua/ops/indexing.lua lua/cudalua/ops/layouts.lua lua/cudalua/ops/loops.lua lua/cudalua/ops/masks.lua \
  lua/cudalua/ops/math.lua lua/cudalua/ops/operands.lua lua/cudalua/ops/operators.lua lua/cudalua/ops/order.lua \
  lua/cudalua/ops/order_cpu.lua lua/cudalua/ops/order_gpu.lua lua/cudalua/ops/pad.lua \
  lua/cudalua/ops/product_kernels.lua lua/cudalua/ops/products.lua lua/cudalua/ops/random.lua \
  lua/cudalua/ops/ranking.lua lua/cudalua/ops/reduce.lua lua/cudalua/ops/reducer.lua lua/cudalua/ops/rules.lua \
  lua/cudalua/ops/search.lua lua/cudalua/ops/select.lua lua/cudalua/ops/skipping.lua lua/cudalua/ops/statistics.lua \
  lua/cudalua/ops/vectorize.lua lua/cudalua/ops/weights.lua \
  lua/cudalua/runtime/devices.lua lua/cudalua/runtime/doctor.lua lua/cudalua/runtime/gnuplot.lua \
  lua/cudalua/runtime/streams.lua \
  lua/cudalua/toolchain/advice.lua lua/cudalua/toolchain/builtin.lua lua/cudalua/toolchain/codes.lua \
  lua/cudalua/toolchain/cubin.lua lua/cudalua/toolchain/diagnostics.lua lua/cudalua/toolchain/flags.lua \
  lua/cudalua/toolchain/headers.lua lua/cudalua/toolchain/links.lua lua/cudalua/toolchain/module.lua \
  lua/cudalua/toolchain/program.lua lua/cudalua/toolchain/ptx.lua lua/cudalua/toolchain/scan.lua \
  lua/cudalua/toolchain/stand_ins.lua lua/cudalua/toolchain/texture_reads.lua lua/cudalua/toolchain/verify.lua \
  lua/cudalua/tools/command.lua lua/cudalua/tools/completion.lua lua/cudalua/tools/mistakes.lua \
  lua/cudalua/tools/plot.lua lua/cudalua/tools/profile.lua lua/cudalua/tools/races.lua lua/cudalua/tools/report.lua \
  lua/cudalua/tools/tokens.lua lua/cudalua/tools/trace.lua \
  lua/cudalua/tools/help/catalogue.lua lua/cudalua/tools/help/counterparts.lua lua/cudalua/tools/help/definitions.lua \
  lua/cudalua/tools/help/init.lua lua/cudalua/tools/help/layout.lua lua/cudalua/tools/help/misses.lua \
  lua/cudalua/tools/help/pages.lua \
  lua/cudalua/tools/plotting/axis.lua lua/cudalua/tools/plotting/fonts.lua lua/cudalua/tools/plotting/picture.lua \
  lua/cudalua/tools/plotting/scene.lua lua/cudalua/tools/plotting/series.lua lua/cudalua/tools/plotting/terminal.lua \
  lua/cudalua/tools/plotting/text.lua

# What cuda.help reads, and so is embedded too.
type_files = lua/types/arrays.lua lua/types/cudalua.lua lua/types/devices.lua lua/types/kernels.lua lua/types/mpi.lua \
  lua/types/numerics.lua
help_files = $(type_files) docs/from-numba.md docs/from-numpy.md

EXTRA_LTLIBRARIES = bench/bare.la
noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES = $(core_sources)
nodist_libcore_la_SOURCES = embedded.c
libcore_la_LIBADD = $(PNG_LIBS) $(JPEG_LIBS) $(ZIP_LIBS) $(XXHASH_LIBS) $(FFI_LIBS)

include_HEADERS = src/cudalua.h src/cudalua_dlpack.h

# The library for hosts and the module for scripts each hold the whole core, so either works alone. Lua is never
# linked in: they use their host's. They are never unloaded, because their threads outlive any one Lua state.
lib_LTLIBRARIES = libcudalua.la
libcudalua_la_SOURCES =
libcudalua_la_LIBADD = libcore.la
libcudalua_la_LDFLAGS = -version-info 0:0:0 -Wl,-z,nodelete

luaexecdir = $(libdir)/lua/5.4
luaexec_LTLIBRARIES = cudalua.la
cudalua_la_SOURCES =
cudalua_la_LIBADD = libcore.la
cudalua_la_LDFLAGS = -module -avoid-version -Wl,-z,nodelete

# Lua looks for cudalua.mpi as cudalua/mpi.so. With no MPI, that file only says what to install.
luampiexecdir = $(luaexecdir)/cudalua
luampiexec_LTLIBRARIES = mpi.la
mpi_la_LDFLAGS = -module -avoid-version -Wl,-z,nodelete
mpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
if HAVE_MPI
mpi_la_SOURCES = src/mpi/module.c
mpi_la_LIBADD = $(MPI_LIBS)
EXTRA_LTLIBRARIES += bench/bare_mpi.la
else
mpi_la_SOURCES = src/mpi/absent.c
endif

noinst_DATA = mpi.stamp
mpi.stamp: mpi.la
	$(AM_V_at)$(MKDIR_P) .libs/cudalua && ln -sf ../mpi.so .libs/cudalua/mpi.so && touch $@

bin_SCRIPTS = cudalua
dist_man_MANS = docs/cudalua.1
pkgconfigdir = $(libdir)/pkgconfig
nodist_pkgconfig_DATA = cudalua.pc
luatypesdir = $(pkgdatadir)/types
dist_luatypes_DATA = $(type_files)

fill_in = sed -e 's|@LUA[@]|$(LUA)|; s|@luaexecdir[@]|$(luaexecdir)|; s|@prefix[@]|$(prefix)|; s|@libdir[@]|$(libdir)|' \
  -e 's|@includedir[@]|$(includedir)|; s|@VERSION[@]|$(VERSION)|; s|@lua_package[@]|$(lua_package)|'
cudalua: src/cli/cudalua.in Makefile
	$(AM_V_GEN)$(fill_in) $(srcdir)/src/cli/cudalua.in >$@.new && chmod +x $@.new && mv $@.new $@
cudalua.pc: src/cudalua.pc.in Makefile
	$(AM_V_GEN)$(fill_in) $(srcdir)/src/cudalua.pc.in >$@.new && mv $@.new $@

install-exec-hook:
	rm -f "$(DESTDIR)$(luaexecdir)/cudalua.la" "$(DESTDIR)$(luampiexecdir)/mpi.la"
uninstall-hook:
	rm -f "$(DESTDIR)$(luaexecdir)/cudalua.so" "$(DESTDIR)$(luampiexecdir)/mpi.so"

embedded.c: $(embedded_files) $(help_files) build-aux/embed Makefile
	$(AM_V_GEN)$(srcdir)/build-aux/embed $(srcdir) $(embedded_files) $(help_files) >$@.new && mv $@.new $@
CLEANFILES = embedded.c mpi.stamp .libs/cudalua/mpi.so cudalua cudalua.pc $(EXTRA_LTLIBRARIES)

# What the tests load: a driver and an NVRTC that only inject faults, C hosts, and a few system calls.
check_LTLIBRARIES = tests/native/fake_cuda.la tests/native/lend.la tests/native/lines.la tests/native/system.la
test_module_flags = -module -avoid-version -rpath /nowhere
tests_native_fake_cuda_la_LDFLAGS = $(test_module_flags)
tests_native_lines_la_LDFLAGS = $(test_module_flags)
tests_native_system_la_LDFLAGS = $(test_module_flags)
tests_native_lend_la_LDFLAGS = $(test_module_flags)
tests_native_lend_la_LIBADD = libcudalua.la
check_PROGRAMS = tests/native/host tests/native/faults
tests_native_faults_LDADD = libcore.la $(LUA_LIBS)
tests_native_faults_LDFLAGS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free,--wrap=posix_memalign \
  -Wl,--wrap=mmap,--wrap=pthread_create,--wrap=dlsym,--wrap=luaL_loadbufferx
tests_native_host_LDADD = $(LUA_LIBS)

# The benchmarks' baselines, which bench/run builds.
bench_bare_mpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
bench_bare_mpi_la_LDFLAGS = $(test_module_flags)
bench_bare_mpi_la_LIBADD = $(MPI_LIBS)
bench_bare_la_LDFLAGS = $(test_module_flags)
bench_bare_la_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS) -ffp-contract=off

check-local:
	$(LUA) $(srcdir)/tests/all.lua '$(PATTERN)'

EXTRA_DIST = $(embedded_files) build-aux/embed src/cli/cudalua.in src/cudalua.pc.in cudalua-dev-1.rockspec \
  LICENSE README.md bench docs examples lua/meta scripts tests
# A folder in EXTRA_DIST brings along what has been built under the same name.
dist-hook:
	cd $(distdir) && rm -f $(check_PROGRAMS) && find bench tests \( -name '.?*' -o -name '*.o' -o -name '*.l[ao]' \) \
	  -prune -exec rm -rf {} +
