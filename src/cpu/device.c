/* The CPU device's operations. */
#include "cpu/call.h"
#include "cpu/cooperative.h"
#include "cpu/cpu.h"
#include "cpu/event.h"
#include "cpu/object.h"
#include "cpu/queue.h"
#include "cpu/races/detector.h"
#include "cpu/references.h"
#include "cpu/rendezvous.h"
#include "cpu/team.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* As cuMemAlloc aligns. Large blocks are mapped, so that releasing one gives it back to the system. */
enum { ALIGNMENT = 256, MAPPED_FROM = 2 << 20 };

static bool cpu_check(const cudalua_device *device, cudalua_error *error) {
  (void)device, (void)error;
  return true;
}

static bool cpu_open(cudalua_device *device, cudalua_error *error) { return cpu_check(device, error); }

/* Copies what follows `label` and a colon in a file under /proc. */
static bool read_field(const char *path, const char *label, char *value, size_t size) {
  FILE *file = fopen(path, "re");
  char line[256], *colon = NULL;
  while (file && !colon && fgets(line, sizeof line, file))
    if (strncmp(line, label, strlen(label)) == 0) colon = strchr(line, ':');
  if (file) fclose(file);
  if (colon) snprintf(value, size, "%.*s", (int)strcspn(colon + 2, "\n"), colon + 2);
  return colon != NULL;
}

static size_t physical_memory(void) { return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE); }

static bool cpu_memory(cudalua_device *device, size_t *available, size_t *total, cudalua_error *error) {
  (void)device, (void)error;
  char kibibytes[64];
  *total = physical_memory();
  *available = read_field("/proc/meminfo", "MemAvailable", kibibytes, sizeof kibibytes)
                   ? strtoull(kibibytes, NULL, 10) << 10
                   : *total;
  return true;
}

static bool cpu_allocate(cudalua_device *device, size_t bytes, void **data, cudalua_error *error) {
  (void)device;
  if (bytes < MAPPED_FROM) return posix_memalign(data, ALIGNMENT, bytes) == 0 || cudalua_fail_memory(error);
  /* The system may promise more than it has, and kill the process when that is used. */
  void *memory = bytes > physical_memory()
                     ? MAP_FAILED
                     : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return cudalua_fail_memory(error);
  madvise(memory, bytes, MADV_HUGEPAGE);
  *data = memory;
  return true;
}

static void cpu_release(cudalua_device *device, void *data, size_t bytes) {
  (void)device;
  if (bytes < MAPPED_FROM) free(data);
  else munmap(data, bytes);
}

static bool cpu_reaches(cudalua_device *device, const void *data) {
  (void)device;
  return data != NULL;
}

static bool cpu_stream_create(cudalua_device *device, void **stream, cudalua_error *error) {
  (void)device;
  *stream = cudalua_queue_create();
  return *stream || cudalua_fail_memory(error);
}

static void cpu_stream_destroy(cudalua_device *device, void *stream) {
  (void)device;
  cudalua_queue_destroy(stream);
}

static bool cpu_stream_wait(cudalua_device *device, void *stream, int patience, bool *is_done, cudalua_error *error) {
  (void)device, (void)error;
  *is_done = cudalua_queue_wait(stream, patience);
  return true;
}

static bool cpu_stream_has_room(cudalua_device *device, void *stream, int patience) {
  (void)device;
  return cudalua_queue_has_room(stream, patience);
}

typedef struct copy_task {
  cudalua_task task;
  cudalua_strided to, from;
  cudalua_type type;
  char value[CUDALUA_LARGEST_SCALAR];
} copy_task;

static void run_copy(cudalua_task *task, cudalua_worker *worker) {
  (void)worker;
  cudalua_strided_copy(&((copy_task *)task)->to, &((copy_task *)task)->from);
}

static bool cpu_copy_strided(cudalua_device *device, void *stream, const cudalua_strided *to,
                             const cudalua_strided *from, const void *value, cudalua_error *error) {
  (void)device;
  if (cudalua_queue_is_idle(stream)) {
    cudalua_strided_copy(to, value ? &(cudalua_strided){(char *)value, from->type, from->layout} : from);
    return true;
  }
  copy_task *copy = malloc(sizeof *copy);
  if (!copy) return cudalua_fail_memory(error);
  *copy = (copy_task){.task.run = run_copy, .to = *to, .from = *from};
  cudalua_strided_keep_type(&copy->to, &copy->from, &copy->type);
  if (value) copy->from.base = memcpy(copy->value, value, from->type->size);
  return cudalua_queue_submit(stream, &copy->task, error);
}

static cudalua_strided run_of(const void *data, enum cudalua_element element, size_t count, int64_t stride) {
  return (cudalua_strided){(char *)data, &cudalua_types[element], {1, 0, {(int64_t)count}, {stride}}};
}

static bool cpu_copy(cudalua_device *device, void *stream, void *to, const void *from, size_t bytes,
                     cudalua_error *error) {
  cudalua_strided target = run_of(to, CUDALUA_ELEMENT_UINT8, bytes, 1);
  cudalua_strided source = run_of(from, CUDALUA_ELEMENT_UINT8, bytes, 1);
  return cpu_copy_strided(device, stream, &target, &source, NULL, error);
}

typedef struct write_task {
  cudalua_task task;
  void *to;
  size_t size;
  char bytes[];
} write_task;

static void run_write(cudalua_task *task, cudalua_worker *worker) {
  (void)worker;
  memcpy(((write_task *)task)->to, ((write_task *)task)->bytes, ((write_task *)task)->size);
}

static bool cpu_write(cudalua_device *device, void *stream, void *to, const void *from, size_t bytes,
                      cudalua_error *error) {
  if (cudalua_queue_is_idle(stream)) return cpu_copy(device, stream, to, from, bytes, error);
  write_task *task = malloc(sizeof *task + bytes);
  if (!task) return cudalua_fail_memory(error);
  *task = (write_task){{.run = run_write}, to, bytes};
  memcpy(task->bytes, from, bytes);
  return cudalua_queue_submit(stream, &task->task, error);
}

static bool cpu_fill(cudalua_device *device, void *stream, void *to, cudalua_span pattern, size_t count,
                     cudalua_error *error) {
  enum cudalua_element word = CUDALUA_ELEMENT_UINT8 + pattern.size / 2;
  cudalua_strided target = run_of(to, word, count, 1), source = run_of(NULL, word, count, 0);
  return cpu_copy_strided(device, stream, &target, &source, pattern.data, error);
}

static bool cpu_load(cudalua_device *device, cudalua_span code, void **loaded, cudalua_error *error) {
  (void)device;
  *loaded = cudalua_object_load(code, error);
  return *loaded != NULL;
}

static void cpu_unload(cudalua_device *device, void *loaded) {
  (void)device;
  cudalua_object_unload(loaded);
}

static bool cpu_find_variable(cudalua_device *device, const cudalua_lookup *lookup, void **data, cudalua_error *error) {
  (void)device;
  *data = cudalua_object_find(lookup->home, lookup->symbol);
  return *data || cudalua_fail(error, "the compiled code has no symbol '%s'", lookup->symbol);
}

enum { HANDLE_RUN, HANDLE_KERNEL, HANDLE_CALL };

static bool cpu_find_function(cudalua_device *device, const cudalua_lookup *lookup, cudalua_function *function,
                              cudalua_error *error) {
  const cudalua_cpu_symbol *symbol = &((cudalua_object *)lookup->describer)->requested[lookup->index];
  *function = (cudalua_function){.max_threads = CUDALUA_CPU_BLOCK_LIMIT, .registers = -1, .local_bytes = -1};
  function->shared_bytes = (int)cudalua_object_shared_bytes(lookup->home, lookup->symbol);
  function->handle[HANDLE_CALL] = (void *)symbol->call;
  function->handle[HANDLE_RUN] = lookup->home == lookup->describer
                                     ? (void *)symbol->run
                                     : cudalua_object_find(lookup->home, "cudalua_cpu_run_indirect");
  if (!cudalua_object_reaches(lookup->home, lookup->symbol, "_ZN7cudalua3cpu9sync_gridEv", &function->is_cooperative))
    return cudalua_fail_memory(error);
  return cpu_find_variable(device, lookup, &function->handle[HANDLE_KERNEL], error);
}

static bool cpu_max_blocks(cudalua_device *device, cudalua_function *function, const cudalua_geometry *geometry,
                           int *most, cudalua_error *error) {
  (void)device, (void)function, (void)error;
  *most = cudalua_cooperative_limit(geometry->block[0] * geometry->block[1] * geometry->block[2]);
  return true;
}

/* The launch's arguments follow it. */
typedef struct launch_task {
  cudalua_task task;
  cudalua_grid grid;
} launch_task;

static void run_launch(cudalua_task *task, cudalua_worker *worker) {
  cudalua_grid *grid = &((launch_task *)task)->grid;
  cudalua_team_run(worker, grid);
  if (grid->races) cudalua_races_close(grid);
}

static void run_cooperative_launch(cudalua_task *task, cudalua_worker *worker) {
  cudalua_grid *grid = &((launch_task *)task)->grid;
  cudalua_cooperative_run(worker, grid);
  if (grid->races) cudalua_races_close(grid);
}

static void describe_grid(const cudalua_launch *launch, cudalua_grid *grid) {
  const cudalua_geometry *geometry = &launch->geometry;
  void *const *handle = launch->function->handle;
  *grid = (cudalua_grid){.run = (cudalua_cpu_run *)handle[HANDLE_RUN], .status = launch->status, .name = launch->name};
  grid->block.kernel = (void (*)(void))handle[HANDLE_KERNEL];
  grid->block.call = (cudalua_cpu_call *)handle[HANDLE_CALL];
  memcpy(grid->block.grid, geometry->grid, sizeof geometry->grid);
  memcpy(grid->block.size, geometry->block, sizeof geometry->block);
  grid->block.count = geometry->block[0] * geometry->block[1] * geometry->block[2];
  grid->block_count = (uint64_t)geometry->grid[0] * geometry->grid[1] * geometry->grid[2];
}

static bool cpu_launch(cudalua_device *device, void *stream, const cudalua_launch *launch, cudalua_error *error) {
  (void)device;
  launch_task *task = malloc(sizeof *task + cudalua_launch_copy_size(launch));
  if (!task) return cudalua_fail_memory(error);
  cudalua_launch own = *launch;
  cudalua_launch_copy(&own, task + 1);
  task->task = (cudalua_task){.run = launch->geometry.is_cooperative ? run_cooperative_launch : run_launch};
  describe_grid(launch, &task->grid);
  task->grid.block.arguments = own.arguments;
  return cudalua_queue_submit(stream, &task->task, error);
}

static const cudalua_device_ops ops = {
    .check = cpu_check,
    .open = cpu_open,
    .memory = cpu_memory,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .allocate_mapped = cpu_allocate,
    .release_mapped = cpu_release,
    .reaches = cpu_reaches,
    .stream_create = cpu_stream_create,
    .stream_destroy = cpu_stream_destroy,
    .stream_wait = cpu_stream_wait,
    .stream_has_room = cpu_stream_has_room,
    .stream_follow = cudalua_cpu_stream_follow,
    .event_create = cudalua_cpu_event_create,
    .event_destroy = cudalua_cpu_event_destroy,
    .event_record = cudalua_cpu_event_record,
    .event_wait = cudalua_cpu_event_wait,
    .event_interval = cudalua_cpu_event_interval,
    .copy = cpu_copy,
    .write = cpu_write,
    .fill = cpu_fill,
    .copy_strided = cpu_copy_strided,
    .load = cpu_load,
    .unload = cpu_unload,
    .find_function = cpu_find_function,
    .find_variable = cpu_find_variable,
    .max_blocks = cpu_max_blocks,
    .launch = cpu_launch,
    .call = cudalua_cpu_queue_call,
    .call_now = cudalua_cpu_call_now,
};

/* It has an H100's launch limits, so that a launch that works here works there. */
static cudalua_device cpu = {
    .ops = &ops,
    .toolchain = &cudalua_cxx_toolchain,
    .kind = "cpu",
    .label = "cpu",
    .name = "CPU",
    .is_host = true,
    .ordinal = -1,
    .limits = {.max_threads_per_block = CUDALUA_CPU_BLOCK_LIMIT,
               .max_block = {1024, 1024, 64},
               .max_grid = {INT_MAX, 65535, 65535},
               .max_shared_bytes = CUDALUA_CPU_SHARED_BYTES},
};

static void describe_machine(void) {
  read_field("/proc/cpuinfo", "model name", cpu.name, sizeof cpu.name);
  cpu.limits.multiprocessors = cudalua_core_count();
}

cudalua_device *cudalua_cpu(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, describe_machine);
  return &cpu;
}
