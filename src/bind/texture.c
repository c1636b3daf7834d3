/* Textures as Lua sees them. lua/cudalua/arrays/texture.lua checks their shapes and options. */
#include "core/texture.h"

#include "bind/argument.h"
#include "bind/value.h"

/* Its user value is a table of facts, for Lua. */
typedef struct texture_object {
  cudalua_header header;
  cudalua_buffer *buffer; /* null once freed */
} texture_object;

static const cudalua_class texture_class;

/* Pending work and graphs still have the use of it. */
static int texture_free(lua_State *L) {
  texture_object *object = cudalua_check_owner(L, &texture_class);
  if (object->buffer && !object->header.state->closed) cudalua_buffer_release(object->buffer, false);
  object->buffer = NULL;
  return 0;
}

static const cudalua_class texture_class = {
    .name = "texture",
    .size = sizeof(texture_object),
    .user_values = 1,
    .metamethods = (const luaL_Reg[]){{"__gc", texture_free}, {"__close", texture_free}, {0}},
    .methods = (const luaL_Reg[]){{"free", texture_free}, {0}},
};

/* Takes the facts, an array, its rank as a texture, and the options: channels, address, linear, normalized, as_float.
 */
static int core_new_texture(lua_State *L) {
  static const char *const addressings[] = {"clamp", "wrap", "mirror", "border", NULL};
  const cudalua_view *view = cudalua_check_layout(L, 2);
  cudalua_texture form = {.type = view->type,
                          .rank = (int)luaL_checkinteger(L, 3),
                          .channels = (int)luaL_checkinteger(L, 4),
                          .sides = {1, 1, 1},
                          .addressing = (cudalua_addressing)luaL_checkoption(L, 5, "clamp", addressings),
                          .is_filtered = lua_toboolean(L, 6),
                          .is_normalized = lua_toboolean(L, 7),
                          .is_scaled = lua_toboolean(L, 8)};
  luaL_argcheck(L, form.rank >= 1 && form.rank <= 3 && form.rank <= view->layout.ndim, 3, "no such rank");
  for (int axis = 0; axis < form.rank; axis++) form.sides[axis] = (size_t)view->layout.shape[form.rank - 1 - axis];
  cudalua_device_object *device = cudalua_push_device(L, view->buffer->context->device);
  luaL_argcheck(L, device->device->ops->texture_create, 2, "its device has no textures");
  texture_object *object = cudalua_new(L, &texture_class);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  cudalua_anticipate(L, device, cudalua_texture_bytes(&form));
  cudalua_error error;
  CUDALUA_RETRY(L, object->buffer = cudalua_texture_open(cudalua_context_of(L, device), &form, &error), &error);
  return 1;
}

static bool fill(lua_State *L, const texture_object *object, cudalua_error *error) {
  const cudalua_view *view = cudalua_check_view(L, 2);
  if (!object->buffer) cudalua_raise(L, "attempt to use a texture that was freed");
  luaL_argcheck(L,
                view->buffer->context == object->buffer->context && cudalua_layout_is_contiguous(&view->layout) &&
                    cudalua_view_bytes(view) == cudalua_texture_bytes(cudalua_texture_of(object->buffer)),
                2, "it does not suit the texture");
  return cudalua_texture_fill(object->buffer, view, cudalua_stream_near(L, view), error);
}

static int core_fill_texture(lua_State *L) {
  const texture_object *object = cudalua_check(L, 1, &texture_class);
  cudalua_error error;
  CUDALUA_INSIST(L, fill(L, object, &error), &error);
  return 0;
}

/* Gives the facts, and whether it was freed. */
static int core_texture_facts(lua_State *L) {
  const texture_object *object = cudalua_check(L, 1, &texture_class);
  lua_getiuservalue(L, 1, 1);
  lua_pushboolean(L, !object->buffer);
  return 2;
}

static const struct cudalua_texture_copy *choose_copy(const cudalua_argument *self, const cudalua_texture *texture) {
  bool samples = self->entry->samples_lines, fetches = self->entry->fetches_lines;
  if (texture->rank > 1) return &texture->sampled;
  if (fetches && !samples && !texture->fetched.memory)
    cudalua_argument_fail(self, "tex1Dfetch cannot read a texture that has a 'filter', an 'address' or 'normalized'",
                          "\n  make it without those options, or read it with tex1D");
  if (samples && !fetches && !texture->sampled.memory)
    cudalua_argument_fail(self, "the texture is too long for tex1D", "\n  read it with tex1Dfetch");
  return (samples && !fetches) || !texture->fetched.memory ? &texture->sampled : &texture->fetched;
}

cudalua_mismatch cudalua_pack_texture(const cudalua_argument *self, void *slot) {
  lua_State *L = self->L;
  const texture_object *object = cudalua_test(L, self->index, &texture_class);
  const cudalua_parameter *parameter = self->parameter;
  if (!object || parameter->form != CUDALUA_FORM_VALUE || parameter->element != CUDALUA_ELEMENT_UINT64 ||
      parameter->lanes)
    return CUDALUA_WRONG_KIND;
  if (!object->buffer) cudalua_argument_fail(self, "the texture was freed", "");
  const cudalua_context *here = self->entry->module->context, *there = object->buffer->context;
  if (there != here)
    cudalua_argument_fail(self,
                          lua_pushfstring(L, "the texture is on %s, and the kernel runs on %s", there->device->label,
                                          here->device->label),
                          "");
  const struct cudalua_texture_copy *copy = choose_copy(self, cudalua_texture_of(object->buffer));
  memcpy(slot, &copy->handle, sizeof copy->handle);
  cudalua_error error;
  cudalua_succeed(L, cudalua_accesses_add(&self->entry->accesses, cudalua_whole_access(object->buffer, false), &error),
                  &error);
  return CUDALUA_MATCHES;
}

void cudalua_open_textures(lua_State *L) {
  static const luaL_Reg functions[] = {{"new_texture", core_new_texture},
                                       {"fill_texture", core_fill_texture},
                                       {"texture_facts", core_texture_facts},
                                       {0}};
  luaL_setfuncs(L, functions, 0);
  cudalua_define_class(L, &texture_class);
}
