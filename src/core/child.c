/* Finds and runs other programs. Only the output is a pipe. The input and the log are files in memory, so neither side
   can wait for the other, and a program that ends early raises no SIGPIPE. */
#include "core/child.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Each is -1 if it is not open. */
typedef struct streams {
  int input, output, log, reader;
} streams;

static bool is_program(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

const char *cudalua_program_folders(void) {
  const char *folders = cudalua_setting("PATH");
  return folders ? folders : "/usr/local/bin:/usr/bin:/bin";
}

bool cudalua_program_find(const char *name, char path[PATH_MAX]) {
  if (strchr(name, '/')) return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_program(path);
  for (const char *folder = cudalua_program_folders(); *folder; folder += strspn(folder, ":")) {
    int length = (int)strcspn(folder, ":");
    if (snprintf(path, PATH_MAX, "%.*s/%s", length, folder, name) < PATH_MAX && is_program(path)) return true;
    folder += length;
  }
  return false;
}

static void add_pointer(cudalua_text *list, const char *pointer) { cudalua_text_add(list, &pointer, sizeof pointer); }

static bool starts_with_any(const char *text, const char *const *starts) {
  for (; *starts; starts++)
    if (strncmp(text, *starts, strlen(*starts)) == 0) return true;
  return false;
}

/* Messages must be in English to be read, and what is preloaded into the host (a sanitizer, a profiler) is not meant
   for the child. */
static void list_environment(const cudalua_child *child, cudalua_text *list) {
  static const char *const always_dropped[] = {"LC_ALL=", "LD_PRELOAD=", NULL};
  for (char **variable = environ; variable && *variable; variable++)
    if (!starts_with_any(*variable, always_dropped) && !starts_with_any(*variable, child->dropped))
      add_pointer(list, *variable);
  add_pointer(list, "LC_ALL=C");
  add_pointer(list, NULL);
}

/* If the host has closed a standard stream, a new descriptor takes its number, and the child's would overwrite it. */
static int above_standard(int descriptor) {
  if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
  int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), cause = errno;
  close(descriptor);
  errno = cause;
  return moved;
}

/* Returns false with the cause in errno. */
static bool open_streams(const cudalua_child *child, streams *opened) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return false;
  opened->reader = ends[0];
  opened->output = above_standard(ends[1]);
  if (opened->output < 0) return false;
  if (child->log) {
    opened->log = above_standard(memfd_create("log", MFD_CLOEXEC));
    if (opened->log < 0) return false;
  }
  opened->input = above_standard(memfd_create("input", MFD_CLOEXEC));
  return opened->input >= 0 && cudalua_write_all(opened->input, child->input.data, child->input.size) &&
         lseek(opened->input, 0, SEEK_SET) == 0;
}

static void close_stream(int descriptor) {
  if (descriptor >= 0) close(descriptor);
}

/* Returns the cause of a failure, or 0. */
static int spawn(const cudalua_child *child, const streams *opened, pid_t *process) {
  const cudalua_text *words = child->words;
  cudalua_text arguments = {0}, environment = {0};
  for (size_t at = 0; !words->failed && at < words->size; at += strlen(words->data + at) + 1)
    add_pointer(&arguments, words->data + at);
  add_pointer(&arguments, NULL);
  list_environment(child, &environment);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  bool prepared =
      !words->failed && !arguments.failed && !environment.failed &&
      posix_spawn_file_actions_adddup2(&actions, opened->input, STDIN_FILENO) == 0 &&
      posix_spawn_file_actions_adddup2(&actions, opened->output, STDOUT_FILENO) == 0 &&
      posix_spawn_file_actions_adddup2(&actions, child->log ? opened->log : opened->output, STDERR_FILENO) == 0;
  int result = prepared ? posix_spawn(process, words->data, &actions, NULL, (char *const *)arguments.data,
                                      (char *const *)environment.data)
                        : ENOMEM;
  posix_spawn_file_actions_destroy(&actions);
  cudalua_text_free(&arguments);
  cudalua_text_free(&environment);
  return result;
}

bool cudalua_child_run(const cudalua_child *child, cudalua_error *error) {
  streams opened = {-1, -1, -1, -1};
  pid_t process = 0;
  int cause = open_streams(child, &opened) ? spawn(child, &opened, &process) : errno, status = 0;
  close_stream(opened.input);
  close_stream(opened.output);
  if (process > 0 && !cudalua_read_all(opened.reader, child->output)) cause = errno;
  close_stream(opened.reader);
  while (process > 0 && waitpid(process, &status, 0) < 0 && errno == EINTR) continue;
  if (child->log && cause == 0 && lseek(opened.log, 0, SEEK_SET) == 0) cudalua_read_all(opened.log, child->log);
  close_stream(opened.log);
  if (cause != 0) return cudalua_fail(error, "cannot run %s: %s", child->title, strerror(cause));
  if (WIFSIGNALED(status)) return cudalua_fail(error, "%s was killed by signal %d", child->title, WTERMSIG(status));
  return WEXITSTATUS(status) == 0 || cudalua_fail_as(error, CUDALUA_ERROR_REJECTED, "%s ended with status %d",
                                                     child->words->data, WEXITSTATUS(status));
}
