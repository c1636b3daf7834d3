/* The folders where outside libraries may lie: NVIDIA's toolkits and wheels, conda environments, the loader's path. */
#ifndef CUDALUA_PLACES_H
#define CUDALUA_PLACES_H

#include "core/error.h"

/* Returns true to end the search. `folder` ends with a slash, or is empty, which stands for the loader's path. */
typedef bool cudalua_place_visitor(const char *folder, void *state);

/* Visits the folders, best first. If `beside` is a library's path, those installed with it come before all others. */
bool cudalua_places_search(const char *beside, cudalua_place_visitor *visit, void *state);
/* Adds the places to an error's message, for people. */
void cudalua_places_describe(cudalua_error *error);

#endif
