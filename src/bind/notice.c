/* Tells a terminal what a long call is doing. Lua's thread is inside that call, so another thread does the telling. */
#include "bind/object.h"
#include "core/thread.h"

#include <errno.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 2 };

typedef struct notice {
  cudalua_header header;
  const char *text; /* that of the user value */
  sem_t has_ended;
  pthread_t thread;
  bool has_thread;
} notice;

static void *tell_if_slow(void *argument) {
  notice *self = argument;
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += PATIENCE_SECONDS;
  while (sem_timedwait(&self->has_ended, &deadline) != 0)
    if (errno != EINTR) {
      fprintf(stderr, "cudalua: %s\n", self->text);
      break;
    }
  return NULL;
}

static const cudalua_class notice_class;

static int notice_close(lua_State *L) {
  notice *self = cudalua_check_owner(L, &notice_class);
  if (!self->has_thread) return 0;
  self->has_thread = false;
  sem_post(&self->has_ended);
  pthread_join(self->thread, NULL);
  sem_destroy(&self->has_ended);
  return 0;
}

static const cudalua_class notice_class = {
    .name = "notice",
    .size = sizeof(notice),
    .user_values = 1,
    .metamethods = (const luaL_Reg[]){{"__close", notice_close}, {"__gc", notice_close}, {0}},
};

/* Takes the text, which is printed unless the result is closed in time. Only the cudalua command tells. */
static int core_notice(lua_State *L) {
  const char *text = luaL_checkstring(L, 1);
  if (!cudalua_state_of(L)->is_command || !isatty(STDERR_FILENO)) return 0;
  notice *self = cudalua_new(L, &notice_class);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  self->text = text;
  sem_init(&self->has_ended, 0, 0);
  self->has_thread = cudalua_thread_start(&self->thread, tell_if_slow, self) == 0;
  return 1;
}

void cudalua_open_notices(lua_State *L) {
  lua_pushcfunction(L, core_notice);
  lua_setfield(L, -2, "notice");
  cudalua_define_class(L, &notice_class);
}
