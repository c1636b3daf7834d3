/* ZIP archives, for lua/cudalua/io/npz.lua. Members are numbered from 1. */
#include "io/archive.h"
#include "bind/array.h"
#include "bind/file.h"

typedef struct archive_object {
  cudalua_header header;
  cudalua_archive *archive;
} archive_object;

static int archive_close(lua_State *L);

static const cudalua_class archive_class = {
    .name = "archive",
    .size = sizeof(archive_object),
    .metamethods = (const luaL_Reg[]){{"__close", archive_close}, {"__gc", archive_close}, {0}}};

static int archive_close(lua_State *L) {
  archive_object *object = cudalua_check_owner(L, &archive_class);
  if (object->archive) cudalua_archive_close(object->archive);
  object->archive = NULL;
  return 0;
}

static cudalua_archive *check_archive(lua_State *L) {
  archive_object *object = cudalua_check(L, 1, &archive_class);
  luaL_argcheck(L, object->archive, 1, "the archive is closed");
  return object->archive;
}

static size_t check_member(lua_State *L) { return (size_t)luaL_checkinteger(L, 2) - 1; }

/* Returns the archive and the count of its members. */
static int core_open_archive(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  archive_object *object = cudalua_new(L, &archive_class);
  cudalua_error error;
  object->archive = cudalua_archive_open(path, &error);
  if (!object->archive) return cudalua_file_result(L, error.message);
  lua_pushinteger(L, (lua_Integer)cudalua_archive_count(object->archive));
  return 2;
}

static void set_size(lua_State *L, const char *field, uint64_t size) {
  lua_pushinteger(L, size > LUA_MAXINTEGER ? LUA_MAXINTEGER : (lua_Integer)size);
  lua_setfield(L, -2, field);
}

static int core_describe_member(lua_State *L) {
  cudalua_member member;
  cudalua_error error;
  if (!cudalua_archive_describe(check_archive(L), check_member(L), &member, &error))
    return cudalua_file_result(L, error.message);
  lua_newtable(L);
  lua_pushstring(L, member.name);
  lua_setfield(L, -2, "name");
  lua_pushstring(L, member.utf8_name);
  lua_setfield(L, -2, "utf8_name");
  set_size(L, "size", member.size);
  set_size(L, "stored_size", member.stored_size);
  lua_pushinteger(L, member.method);
  lua_setfield(L, -2, "method");
  lua_pushboolean(L, member.is_encrypted);
  lua_setfield(L, -2, "is_encrypted");
  return 1;
}

/* Takes the archive, the member, an offset and a size. */
static int core_read_member(lua_State *L) {
  uint64_t offset = (uint64_t)luaL_checkinteger(L, 3);
  size_t size = (size_t)luaL_checkinteger(L, 4);
  luaL_Buffer buffer;
  char *to = luaL_buffinitsize(L, &buffer, size);
  cudalua_error error;
  bool ok = cudalua_archive_read(check_archive(L), check_member(L), offset, to, size, false, &error);
  luaL_pushresultsize(&buffer, ok ? size : 0);
  return ok ? 1 : cudalua_file_result(L, error.message);
}

/* Takes the archive, the member, an offset, and a host array to fill from there. Verifies the whole member. */
static int core_read_member_into(lua_State *L) {
  uint64_t offset = (uint64_t)luaL_checkinteger(L, 3);
  char *to = cudalua_check_host_data(L, 4);
  size_t size = cudalua_view_bytes(cudalua_check_view(L, 4));
  cudalua_error error;
  bool ok = cudalua_archive_read(check_archive(L), check_member(L), offset, to, size, true, &error);
  return cudalua_file_result(L, ok ? NULL : error.message);
}

/* Pushes the name, the header and the array of an item of the list at index 2. */
static void push_new_member(lua_State *L, size_t index) {
  lua_rawgeti(L, 2, (lua_Integer)index + 1);
  luaL_checktype(L, -1, LUA_TTABLE);
  for (int i = 1; i <= 3; i++) lua_rawgeti(L, -i, i);
}

/* Takes the path, a list of {name, header, host array}, and whether to compress. */
static int core_write_archive(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  size_t count = lua_rawlen(L, 2);
  bool compresses = lua_toboolean(L, 3);
  cudalua_new_member *members = lua_newuserdatauv(L, count * sizeof *members, 0);
  int top = lua_gettop(L);
  /* A wait may run a hook that frees any of the arrays, so no address is taken until all the waits are over. */
  for (size_t i = 0; i < count; i++, lua_settop(L, top)) {
    push_new_member(L, i);
    cudalua_check_host_data(L, lua_gettop(L));
  }
  for (size_t i = 0; i < count; i++, lua_settop(L, top)) {
    push_new_member(L, i);
    const cudalua_view *view = cudalua_check_layout(L, lua_gettop(L));
    members[i].name = luaL_checkstring(L, -3);
    members[i].header.data = luaL_checklstring(L, -2, &members[i].header.size);
    members[i].data = (cudalua_span){cudalua_view_data(view), cudalua_view_bytes(view)};
  }
  char target[PATH_MAX];
  cudalua_error error;
  const char *cause = cudalua_find_replaceable(path, target);
  if (!cause && !cudalua_archive_write(target, members, count, compresses, &error)) cause = error.message;
  return cudalua_file_result(L, cause);
}

void cudalua_open_archives(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"open_archive", core_open_archive},   {"describe_member", core_describe_member},
      {"read_member", core_read_member},     {"read_member_into", core_read_member_into},
      {"write_archive", core_write_archive}, {0}};
  luaL_setfuncs(L, functions, 0);
  cudalua_define_class(L, &archive_class);
}
