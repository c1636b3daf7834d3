/* Links a GPU's code with nvJitLink, which is loaded at the first link. */
#ifndef CUDALUA_LINK_H
#define CUDALUA_LINK_H

#include "core/toolchain.h"

/* Where nvJitLink is; null if there is none. */
const char *cudalua_linker_path(cudalua_error *error);
bool cudalua_link_has_ltoir(const cudalua_request *request);
/* Links `own` with the request's inputs, and replaces the image's code. A failure adds to the image's log. */
bool cudalua_link(const cudalua_request *request, cudalua_input own, int architecture, bool gives_ptx,
                  cudalua_image *image, cudalua_error *error);

#endif
