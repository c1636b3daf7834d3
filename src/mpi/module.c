/* The module cudalua.mpi: MPI's calls on host memory. lua/cudalua/mpi builds the interface from them, so this
   file needs nothing else of cudalua, and nothing else needs MPI. */
#include <lauxlib.h>
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { NOTE_BYTES = 512, NOTE_TAG = 1, DATA_TAG };

/* A copy of the world's communicator, so that no message of the host's is taken for one of ours. */
static MPI_Comm world = MPI_COMM_NULL;
static MPI_Op least, greatest;
static int rank, size, local_rank, farewells;
static pid_t starter;
/* MPI counts in ints, so larger transfers go in pieces of this many bytes. */
static size_t piece = (size_t)1 << 30;

static void check(lua_State *L, int result) {
  char text[MPI_MAX_ERROR_STRING];
  int length;
  if (result == MPI_SUCCESS) return;
  MPI_Error_string(result, text, &length);
  luaL_error(L, "MPI failed: %s", text);
}

static void check_running(lua_State *L) {
  int is_finalized;
  MPI_Finalized(&is_finalized);
  if (is_finalized) luaL_error(L, "MPI has been finalized");
}

static void pause_briefly(void) { nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL); }

/* MPICH's launcher drops what it has not yet read of a rank's output. So this first waits for it to empty the pipe, for
   about a second at most. */
static void abort_job(int status) {
  enum { MOST_PAUSES = 5000 };
  int unread = 0;
  for (int pauses = 0; pauses < MOST_PAUSES && !isatty(STDERR_FILENO); pauses++) {
    if (ioctl(STDERR_FILENO, FIONREAD, &unread) != 0 || unread <= 0) break;
    pause_briefly();
  }
  MPI_Abort(MPI_COMM_WORLD, status);
}

/* Takes in a rank's farewell, if one has come. Any other message will never be received, so it ends the job. */
static void hear_farewell(void) {
  int has_come, bytes;
  MPI_Status from;
  MPI_Iprobe(MPI_ANY_SOURCE, NOTE_TAG, world, &has_come, &from);
  if (!has_come) {
    pause_briefly();
    return;
  }
  MPI_Get_count(&from, MPI_CHAR, &bytes);
  if (bytes > 0) {
    fprintf(stderr, "cudalua: rank %d has finished, and never received an array that rank %d sent to it\n", rank,
            from.MPI_SOURCE);
    abort_job(1);
  }
  MPI_Recv(NULL, 0, MPI_CHAR, from.MPI_SOURCE, NOTE_TAG, world, MPI_STATUS_IGNORE);
  farewells++;
}

/* Tells every rank that waits for this one that it has ended: an empty note answers a receive, and a gathered one
   answers a collective call, since each starts by gathering notes. */
static void await_others(void) {
  char own[NOTE_BYTES] = "!has finished", *all = malloc((size_t)size * NOTE_BYTES);
  MPI_Request request;
  if (!all) abort_job(1);
  /* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows of no way to end a request but waiting */
  for (int other = 0; other < size; other++)
    if (other != rank && MPI_Isend(NULL, 0, MPI_CHAR, other, NOTE_TAG, world, &request) == MPI_SUCCESS)
      MPI_Request_free(&request);
  for (int finished = 0, is_done; all && finished < size;) {
    if (MPI_Iallgather(own, NOTE_BYTES, MPI_CHAR, all, NOTE_BYTES, MPI_CHAR, world, &request) != MPI_SUCCESS) break;
    while (MPI_Test(&request, &is_done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !is_done) hear_farewell();
    for (finished = 0; finished < size && memcmp(all + (size_t)finished * NOTE_BYTES, own, NOTE_BYTES) == 0;)
      finished++;
  }
  while (farewells < size - 1) hear_farewell();
  /* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */
  free(all);
}

/* Finalizing waits for the other ranks, so a rank that fails ends them instead. */
static void finish(int status, void *unused) {
  (void)unused;
  int is_finalized;
  MPI_Finalized(&is_finalized);
  if (is_finalized || getpid() != starter) return;
  fflush(NULL);
  if (status != 0 && size > 1) abort_job(status);
  if (size > 1) await_others();
  MPI_Finalize();
}

/* MPI's own minimum and maximum keep or drop a NaN according to the order of the ranks, and MPICH 4.0's compare
   unsigned integers as signed. */
#define KEEP_BEST(T, BEATS)                                                                                            \
  for (int i = 0; i < *count; i++)                                                                                     \
    if (((T *)from)[i] BEATS((T *)to)[i] || ((T *)from)[i] != ((T *)from)[i]) ((T *)to)[i] = ((T *)from)[i];
#define EXTREME(name, BEATS)                                                                                           \
  static void name(void *from, void *to, int *count, MPI_Datatype *type) {                                             \
    if (*type == MPI_FLOAT) {                                                                                          \
      KEEP_BEST(float, BEATS)                                                                                          \
    } else if (*type == MPI_UINT32_T) {                                                                                \
      KEEP_BEST(uint32_t, BEATS)                                                                                       \
    } else if (*type == MPI_UINT64_T) {                                                                                \
      KEEP_BEST(uint64_t, BEATS)                                                                                       \
    } else {                                                                                                           \
      KEEP_BEST(double, BEATS)                                                                                         \
    }                                                                                                                  \
  }
EXTREME(keep_least, <)
EXTREME(keep_greatest, >)

static int join(void) {
  int is_initialized, provided, result = MPI_SUCCESS;
  MPI_Comm node;
  MPI_Initialized(&is_initialized);
  if (!is_initialized) {
    if ((result = MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided)) != MPI_SUCCESS) return result;
    starter = getpid();
    on_exit(finish, NULL);
  }
  if ((result = MPI_Comm_dup(MPI_COMM_WORLD, &world)) != MPI_SUCCESS) return result;
  MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &size);
  MPI_Op_create(keep_least, true, &least);
  MPI_Op_create(keep_greatest, true, &greatest);
  if ((result = MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node)) != MPI_SUCCESS)
    return result;
  MPI_Comm_rank(node, &local_rank);
  return MPI_Comm_free(&node);
}

/* An MPI that does not understand its launcher makes each process a world of one, and says nothing. The launchers
   tell their processes the true count. mpirun's comes first, since it may itself run as a step of Slurm's. */
static void check_launcher(lua_State *L) {
  static const char *const variables[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE",
                                          "SLURM_STEP_NUM_TASKS", NULL};
  const char *const *variable = variables;
  while (*variable && !getenv(*variable)) variable++;
  const char *count = *variable ? getenv(*variable) : NULL;
  if (size > 1 || !count || strtol(count, NULL, 10) <= 1) return;
  char library[MPI_MAX_LIBRARY_VERSION_STRING];
  int length;
  MPI_Get_library_version(library, &length);
  library[strcspn(library, ",\n")] = '\0';
  luaL_error(L,
             "the launcher started %s processes (%s), but MPI finds this one alone: cudalua.mpi was built with "
             "another MPI (%s)\n  use that MPI's own mpirun, or the --mpi option of srun that it needs, or build "
             "cudalua with the launcher's MPI",
             count, *variable, library);
}

/* Returns the rank, the size and the rank on this node. */
static int native_join(lua_State *L) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  check_running(L);
  pthread_mutex_lock(&lock);
  int result = world == MPI_COMM_NULL ? join() : MPI_SUCCESS;
  pthread_mutex_unlock(&lock);
  check(L, result);
  check_launcher(L);
  lua_pushinteger(L, rank);
  lua_pushinteger(L, size);
  lua_pushinteger(L, local_rank);
  return 3;
}

/* A note is text, cut or padded with zeros to a fixed size. */
static void read_note(lua_State *L, int index, char note[NOTE_BYTES]) {
  check_running(L);
  memset(note, 0, NOTE_BYTES);
  snprintf(note, NOTE_BYTES, "%s", luaL_optstring(L, index, ""));
}

/* Returns a list of every rank's note. */
static int native_gather_notes(lua_State *L) {
  char own[NOTE_BYTES], *all = lua_newuserdatauv(L, (size_t)size * NOTE_BYTES, 0);
  read_note(L, 1, own);
  MPI_Request request = MPI_REQUEST_NULL;
  int result = MPI_Iallgather(own, NOTE_BYTES, MPI_CHAR, all, NOTE_BYTES, MPI_CHAR, world, &request);
  int waited = MPI_Wait(&request, MPI_STATUS_IGNORE);
  check(L, result != MPI_SUCCESS ? result : waited);
  lua_createtable(L, size, 0);
  for (int i = 0; i < size; i++) {
    lua_pushstring(L, all + (size_t)i * NOTE_BYTES);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

static int peer(lua_State *L, int index) { return (int)luaL_optinteger(L, index, MPI_PROC_NULL); }

/* Takes a rank. Returns its next note, which is empty if it has finished. */
static int native_receive_note(lua_State *L) {
  char note[NOTE_BYTES] = "";
  check_running(L);
  check(L, MPI_Recv(note, NOTE_BYTES, MPI_CHAR, peer(L, 1), NOTE_TAG, world, MPI_STATUS_IGNORE));
  farewells += !note[0];
  lua_pushstring(L, note);
  return 1;
}

typedef struct span {
  char *data;
  size_t size;
} span;

/* Reads an address and a count of bytes. */
static span read_span(lua_State *L, int index) {
  char *data = (char *)(intptr_t)luaL_optinteger(L, index, 0); /* NOLINT(performance-no-int-to-ptr) */
  return (span){data, (size_t)luaL_optinteger(L, index + 1, 0)};
}

/* Takes the next piece off the front. */
static span next(span *rest) {
  span first = {rest->data, rest->size < piece ? rest->size : piece};
  if (first.size > 0) *rest = (span){rest->data + first.size, rest->size - first.size};
  return first;
}

static void broadcast(lua_State *L, span rest, int root) {
  for (span part; (part = next(&rest)).size > 0;) check(L, MPI_Bcast(part.data, (int)part.size, MPI_BYTE, root, world));
}

static int native_broadcast(lua_State *L) {
  broadcast(L, read_span(L, 1), peer(L, 3));
  return 0;
}

/* Takes the span for all ranks, with this one's part in its place. */
static int native_allgather(lua_State *L) {
  span all = read_span(L, 1);
  size_t each = all.size / (size_t)size;
  if (all.size <= piece) check(L, MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, all.data, (int)each, MPI_BYTE, world));
  else
    for (int root = 0; root < size; root++) broadcast(L, (span){all.data + (size_t)root * each, each}, root);
  return 0;
}

/* Takes a span, its dtype's name and the operation's. */
static int native_allreduce(lua_State *L) {
  static const char *const names[] = {"int32",   "uint32",    "int64",      "uint64", "float32",
                                      "float64", "complex64", "complex128", NULL};
  static const char *const operations[] = {"sum", "prod", "min", "max", NULL};
  const MPI_Datatype types[] = {MPI_INT32_T, MPI_UINT32_T, MPI_INT64_T,         MPI_UINT64_T,
                                MPI_FLOAT,   MPI_DOUBLE,   MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX};
  MPI_Datatype type = types[luaL_checkoption(L, 3, NULL, names)];
  bool is_signed = type == MPI_INT32_T || type == MPI_INT64_T;
  const MPI_Op ops[] = {MPI_SUM, MPI_PROD, is_signed ? MPI_MIN : least, is_signed ? MPI_MAX : greatest};
  MPI_Op op = ops[luaL_checkoption(L, 4, NULL, operations)];
  int bytes;
  MPI_Type_size(type, &bytes);
  for (span rest = read_span(L, 1), part; (part = next(&rest)).size > 0;)
    check(L, MPI_Allreduce(MPI_IN_PLACE, part.data, (int)part.size / bytes, type, op, world));
  return 0;
}

/* Takes a span, and the rank that it comes from. */
static int native_receive(lua_State *L) {
  for (span rest = read_span(L, 1), part; (part = next(&rest)).size > 0;)
    check(L, MPI_Recv(part.data, (int)part.size, MPI_BYTE, peer(L, 3), DATA_TAG, world, MPI_STATUS_IGNORE));
  return 0;
}

/* Takes a note, a span, their rank and a function. Calls that while they are sent, and waits even if it raises. */
static int native_while_sending(lua_State *L) {
  char note[NOTE_BYTES];
  span rest = read_span(L, 2);
  int to = peer(L, 4), count = 0;
  read_note(L, 1, note);
  MPI_Request *requests = lua_newuserdatauv(L, (rest.size / piece + 2) * sizeof(MPI_Request), 0);
  int result = MPI_Isend(note, NOTE_BYTES, MPI_CHAR, to, NOTE_TAG, world, &requests[count++]);
  for (span part; result == MPI_SUCCESS && (part = next(&rest)).size > 0;)
    result = MPI_Isend(part.data, (int)part.size, MPI_BYTE, to, DATA_TAG, world, &requests[count++]);
  lua_pushvalue(L, 5);
  bool has_raised = result == MPI_SUCCESS && lua_pcall(L, 0, 0, 0) != LUA_OK;
  int waited = MPI_SUCCESS;
  for (int i = 0; i < count - (result != MPI_SUCCESS); i++) {
    int outcome = MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    if (waited == MPI_SUCCESS) waited = outcome;
  }
  if (has_raised) return lua_error(L);
  check(L, result != MPI_SUCCESS ? result : waited);
  return 0;
}

/* For tests: a multiple of 16. */
static int native_set_piece(lua_State *L) {
  piece = (size_t)luaL_checkinteger(L, 1);
  return 0;
}

__attribute__((visibility("default"))) int luaopen_cudalua_mpi(lua_State *L);
int luaopen_cudalua_mpi(lua_State *L) {
  static const luaL_Reg functions[] = {{"join", native_join},
                                       {"gather_notes", native_gather_notes},
                                       {"receive_note", native_receive_note},
                                       {"broadcast", native_broadcast},
                                       {"allgather", native_allgather},
                                       {"allreduce", native_allreduce},
                                       {"receive", native_receive},
                                       {"while_sending", native_while_sending},
                                       {"set_piece", native_set_piece},
                                       {0}};
  if (lua_getfield(L, LUA_REGISTRYINDEX, "cudalua.require") == LUA_TNIL) {
    lua_getglobal(L, "require");
    lua_pushliteral(L, "cudalua");
    lua_call(L, 1, 0);
    lua_getfield(L, LUA_REGISTRYINDEX, "cudalua.require");
  }
  lua_pushliteral(L, "cudalua.mpi.init");
  lua_call(L, 1, 1);
  luaL_newlib(L, functions);
  lua_call(L, 1, 1);
  return 1;
}
