/* Usage: faults SCRIPT [ARGUMENT...]
   Runs a script that can try code in a new Lua state while calls fail on cue. cudalua is linked in, with its calls
   to the C library wrapped; those to NVIDIA's libraries are wrapped as it looks them up, so the libraries behind
   may be real or fake. */
#include "cuda/api.h"
#include "cudalua.h"

#include <errno.h>
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

/* A shortage is the driver or one of NVIDIA's libraries having no memory for a call that allocates. */
enum kind { NONE, DRIVER, COMPILER, MALLOC, LUA, SHORTAGE };
static const char *const kinds[] = {"none", "driver", "compiler", "malloc", "lua", "shortage", NULL};

/* Calls of the armed kind fail from the one numbered `first` up to `last`. */
static atomic_int armed;
static atomic_long calls, first, last, blocks, handles;

static bool fails(enum kind kind) {
  if ((int)kind != armed) return false;
  long number = ++calls;
  return number >= first && number <= last;
}

#define REAL(name) extern __typeof__(name) __real_##name
REAL(malloc);
REAL(calloc);
REAL(realloc);
REAL(free);
REAL(posix_memalign);
REAL(mmap);
REAL(pthread_create);
void *__real_dlsym(void *library, const char *name);

static void *counted(void *block) {
  blocks += block != NULL;
  return block;
}

void *__wrap_malloc(size_t size) { return fails(MALLOC) ? NULL : counted(__real_malloc(size)); }
void *__wrap_calloc(size_t count, size_t size) { return fails(MALLOC) ? NULL : counted(__real_calloc(count, size)); }

void *__wrap_realloc(void *block, size_t size) {
  return fails(MALLOC) ? NULL : block ? __real_realloc(block, size) : counted(__real_malloc(size));
}

void __wrap_free(void *block) {
  blocks -= block != NULL;
  __real_free(block);
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t size) {
  int result = fails(MALLOC) ? ENOMEM : __real_posix_memalign(block, alignment, size);
  blocks += result == 0;
  return result;
}

void *__wrap_mmap(void *place, size_t size, int protection, int flags, int file, off_t offset) {
  return fails(MALLOC) ? (errno = ENOMEM, MAP_FAILED) : __real_mmap(place, size, protection, flags, file, offset);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument) {
  return fails(MALLOC) ? EAGAIN : __real_pthread_create(thread, attributes, run, argument);
}

/* All these functions take only integers and pointers, and at most this many. */
#define WORDS                                                                                                          \
  long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l, long m, long n,      \
      long o, long p, long q, long r, long s, long t, long u, long v, long w
#define PASSED a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w

static bool has_word(const char *name, const char *const *words) {
  while (*words && !strstr(name, *words)) words++;
  return *words != NULL;
}

/* Nothing could make up for a failure to undo something, so those calls are made even when they report one. */
static int intercept(const char *name, int (*real)(WORDS), WORDS) {
  static const char *const makers[] = {"Alloc", "Create", "ModuleLoad", "Instantiate", "Push", "BeginCapture", NULL};
  static const char *const undoers[] = {"Free", "Destroy", "Unload", "Pop", "EndCapture", NULL};
  static const char *const allocators[] = {"Alloc",    "Create",      "ModuleLoad", "ModuleGet", "Instantiate",
                                           "Launch",   "EventRecord", "Memset",     "Gemm",      "getr",
                                           "MakePlan", "cufftExec",   NULL};
  enum { INJECTED = 999, OUT_OF_MEMORY = 2 };
  if (strncmp(name, "cu", 2) == 0 && has_word(name, allocators) && fails(SHORTAGE)) return OUT_OF_MEMORY;
  bool undoes = has_word(name, undoers), fail = fails(strncmp(name, "cu", 2) == 0 ? DRIVER : COMPILER);
  if (strncmp(name, "cuGetError", strlen("cuGetError")) == 0) fail = false;
  int result = fail && !undoes ? INJECTED : real(PASSED);
  /* The handles of cuBLAS and cuSOLVER are kept for later Lua states. */
  if (strcmp(name, "cuGraphDestroy") != 0 && !strstr(name, "cublas") && !strstr(name, "cusolver"))
    handles += undoes ? -1 : result == 0 && has_word(name, makers);
  return fail ? INJECTED : result;
}

#define CUBLAS_FUNCTIONS(X)                                                                                            \
  X(cublasCreate_v2, ) X(cublasSetMathMode, ) X(cublasSetStream_v2, ) X(cublasGemmStridedBatchedEx, )
/* clang-format off */
#define SOLVER_FUNCTIONS(X)                                                                                            \
  X(cusolverDnCreate, ) X(cusolverDnSetStream, ) X(cusolverDnDgetrf_bufferSize, ) X(cusolverDnDgetrf, )                \
  X(cusolverDnDgetrs, ) X(cublasDgetrfBatched, ) X(cublasDgetrsBatched, ) X(cusolverDnDsyevd, )
#define FFT_FUNCTIONS(X)                                                                                               \
  X(cufftCreate, ) X(cufftDestroy, ) X(cufftMakePlanMany64, ) X(cufftSetStream, ) X(cufftExecZ2Z, ) X(cufftExecD2Z, )  \
  X(cufftExecZ2D, )
/* clang-format on */
#define FUNCTIONS(X)                                                                                                   \
  CUDALUA_DRIVER_FUNCTIONS(X)                                                                                          \
  CUDALUA_NVRTC_FUNCTIONS(X) CUDALUA_LINKER_FUNCTIONS(X) CUBLAS_FUNCTIONS(X) SOLVER_FUNCTIONS(X) FFT_FUNCTIONS(X)
#define WRAP(name, parameters)                                                                                         \
  static void *real_##name;                                                                                            \
  static int wrap_##name(WORDS) { return intercept(#name, (int (*)(WORDS))real_##name, PASSED); }
FUNCTIONS(WRAP)

/* nvJitLink's names have two underscores before them, and a version after. */
static bool is_named(const char *symbol, const char *name) {
  size_t length = strlen(name);
  return strcmp(symbol, name) == 0 ||
         (symbol[0] == '_' && strncmp(symbol + 2, name, length) == 0 && symbol[2 + length] == '_');
}

static void *wrapped(const char *symbol, void *function) {
#define CHOOSE(name, parameters)                                                                                       \
  if (function && is_named(symbol, #name)) return real_##name = function, (void *)wrap_##name;
  FUNCTIONS(CHOOSE)
  return function;
}

static int (*real_find)(const char *, void **, int, unsigned long long, int *);

static int find(const char *name, void **function, int version, unsigned long long flags, int *status) {
  int result = real_find(name, function, version, flags, status);
  *function = wrapped(name, *function);
  return result;
}

void *__wrap_dlsym(void *library, const char *name) {
  void *function = __real_dlsym(library, name);
  if (!function || strcmp(name, "cuGetProcAddress_v2") != 0) return wrapped(name, function);
  *(void **)&real_find = function;
  return (void *)find;
}

static void *allocate(void *unused, void *block, size_t old_size, size_t size) {
  (void)unused;
  if (size == 0) return __real_free(block), NULL;
  return (!block || size > old_size) && fails(LUA) ? NULL : __real_realloc(block, size);
}

REAL(luaL_loadbufferx);

/* Parsing the library's modules for each new state would take half of a sweep's time, so a state on the side keeps
   their bytecode. Loading that allocates, and fails, as parsing does. */
int __wrap_luaL_loadbufferx(lua_State *L, const char *text, size_t size, const char *name, const char *mode) {
  static lua_State *keeper;
  if (!mode) return __real_luaL_loadbufferx(L, text, size, name, mode);
  if (!keeper) {
    keeper = luaL_newstate();
    luaL_openlibs(keeper);
  }
  lua_settop(keeper, 0);
  if (lua_getfield(keeper, LUA_REGISTRYINDEX, name) == LUA_TNIL) {
    lua_getglobal(keeper, "string");
    lua_getfield(keeper, -1, "dump");
    if (__real_luaL_loadbufferx(keeper, text, size, name, mode) != LUA_OK) abort();
    lua_call(keeper, 1, 1);
    lua_pushvalue(keeper, -1);
    lua_setfield(keeper, LUA_REGISTRYINDEX, name);
  }
  return __real_luaL_loadbufferx(L, lua_tostring(keeper, -1), lua_rawlen(keeper, -1), name, "b");
}

/* Runs the function at index 1, and leaves true or its error in `result`. */
static void attempt(lua_State *inner, lua_State *L, const char *result) {
  lua_pushvalue(inner, 1);
  if (lua_pcall(inner, 0, 0, 0) == LUA_OK) lua_pushboolean(L, true);
  else lua_pushstring(L, lua_type(inner, -1) == LUA_TSTRING ? lua_tostring(inner, -1) : "an error that is no string");
  lua_settop(inner, 1);
  lua_setfield(L, -2, result);
}

static void set(lua_State *L, const char *name, long value) {
  lua_pushinteger(L, value);
  lua_setfield(L, -2, name);
}

/* Takes code, a kind, the first and last call to fail, and whether to run the code again with no failures. If not,
   they go on while the state closes. Returns the outcomes, the count of calls, and what was left behind. */
static int trial(lua_State *L) {
  long blocks_before = blocks, handles_before = handles;
  int kind = luaL_checkoption(L, 2, NULL, kinds);
  bool again = lua_toboolean(L, 5);
  lua_State *inner = lua_newstate(allocate, NULL);
  luaL_openlibs(inner);
  luaL_getsubtable(inner, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  lua_pushcfunction(inner, luaopen_cudalua);
  lua_setfield(inner, -2, "cudalua");
  lua_settop(inner, 0);
  if (luaL_loadbuffer(inner, luaL_checkstring(L, 1), lua_rawlen(L, 1), "=scenario") != LUA_OK)
    return luaL_error(L, "%s", lua_tostring(inner, -1));
  calls = 0;
  first = luaL_checkinteger(L, 3);
  last = luaL_checkinteger(L, 4);
  lua_newtable(L);
  armed = kind;
  attempt(inner, L, "outcome");
  if (again) {
    armed = NONE;
    attempt(inner, L, "second");
  }
  lua_close(inner);
  armed = NONE;
  set(L, "calls", calls);
  set(L, "blocks", blocks - blocks_before);
  set(L, "handles", handles - handles_before);
  return 1;
}

/* Calls a function in a child process, and returns the status that it gives; -1 if the child was killed. */
static int in_child(lua_State *L) {
  int status = 0;
  fflush(NULL);
  if (fork() == 0) {
    lua_call(L, 0, 1);
    fflush(NULL);
    _exit((int)lua_tointeger(L, -1));
  }
  wait(&status);
  lua_pushinteger(L, WIFEXITED(status) ? WEXITSTATUS(status) : -1);
  return 1;
}

int main(int count, char **words) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  lua_register(L, "trial", trial);
  lua_register(L, "in_child", in_child);
  int status = count > 1 ? luaL_loadfile(L, words[1]) : LUA_ERRFILE;
  for (int i = 2; status == LUA_OK && i < count; i++) lua_pushstring(L, words[i]);
  if (status == LUA_OK) status = lua_pcall(L, count - 2, 0, 0);
  if (status != LUA_OK) fprintf(stderr, "%s\n", lua_tostring(L, -1));
  lua_close(L);
  return status != LUA_OK;
}
