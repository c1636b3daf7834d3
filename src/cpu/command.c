/* Finds and runs the C++ compiler. */
#include "cpu/command.h"

#include "core/file.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_program(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool cudalua_compiler_find(char path[PATH_MAX], cudalua_error *error) {
  const char *chosen = cudalua_setting("CUDALUA_CXX"), *name = chosen ? chosen : "c++";
  const char *folders = cudalua_setting("PATH") ? cudalua_setting("PATH") : "/usr/local/bin:/usr/bin:/bin";
  bool has_folder = strchr(name, '/') != NULL;
  if (has_folder && snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_program(path)) return true;
  for (const char *folder = folders; !has_folder && *folder; folder += strspn(folder, ":")) {
    int length = (int)strcspn(folder, ":");
    if (snprintf(path, PATH_MAX, "%.*s/%s", length, folder, name) < PATH_MAX && is_program(path)) return true;
    folder += length;
  }
  return cudalua_fail(error,
                      "the cpu device needs a C++17 compiler to run kernels, and '%s'%s was not found%s%.1000s\n"
                      "  install g++ or clang++, or set CUDALUA_CXX to one",
                      name, chosen ? " (from CUDALUA_CXX)" : "", has_folder ? "" : " in ", has_folder ? "" : folders);
}

static void add_pointer(cudalua_text *list, const char *pointer) { cudalua_text_add(list, &pointer, sizeof pointer); }

/* Messages must be in English to be read. Include paths would bring in headers that the cache does not
   know of, and what is preloaded into the host (a sanitizer, a profiler) is not meant for the compiler. */
static void list_environment(cudalua_text *list) {
  static const char *const dropped[] = {"LC_ALL=", "CPATH=", "CPLUS_INCLUDE_PATH=", "LD_PRELOAD="};
  for (char **variable = environ; variable && *variable; variable++) {
    bool kept = true;
    for (size_t i = 0; i < sizeof dropped / sizeof *dropped; i++)
      kept = kept && strncmp(*variable, dropped[i], strlen(dropped[i])) != 0;
    if (kept) add_pointer(list, *variable);
  }
  add_pointer(list, "LC_ALL=C");
  add_pointer(list, NULL);
}

static int spawn(const cudalua_text *words, int output, pid_t *child) {
  cudalua_text arguments = {0}, environment = {0};
  for (const char *word = words->data; word < words->data + words->size; word += strlen(word) + 1)
    add_pointer(&arguments, word);
  add_pointer(&arguments, NULL);
  list_environment(&environment);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  bool prepared = !words->failed && !arguments.failed && !environment.failed &&
                  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) == 0 &&
                  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO) == 0 &&
                  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) == 0;
  int result = prepared ? posix_spawn(child, words->data, &actions, NULL, (char *const *)arguments.data,
                                      (char *const *)environment.data)
                        : ENOMEM;
  posix_spawn_file_actions_destroy(&actions);
  cudalua_text_free(&arguments);
  cudalua_text_free(&environment);
  return result;
}

bool cudalua_command_run(const cudalua_text *words, cudalua_text *log, cudalua_error *error) {
  int ends[2], status = 0;
  pid_t child;
  if (pipe2(ends, O_CLOEXEC) != 0) return cudalua_fail(error, "cannot run the C++ compiler: %s", strerror(errno));
  int result = spawn(words, ends[1], &child);
  close(ends[1]);
  cudalua_read_all(ends[0], log);
  close(ends[0]);
  if (result != 0) return cudalua_fail(error, "cannot run the C++ compiler: %s", strerror(result));
  /* A host that ignores SIGCHLD leaves no status. A failure then shows as a missing output file. */
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (WIFSIGNALED(status)) return cudalua_fail(error, "the C++ compiler was killed by signal %d", WTERMSIG(status));
  return WEXITSTATUS(status) == 0 ||
         cudalua_fail_as(error, CUDALUA_ERROR_REJECTED, "%s ended with status %d", words->data, WEXITSTATUS(status));
}
