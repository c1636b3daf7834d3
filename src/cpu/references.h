/* Follows the calls and other references in a compiled module. */
#ifndef CUDALUA_REFERENCES_H
#define CUDALUA_REFERENCES_H

#include "cpu/object.h"

/* Does the symbol `from` lead to the symbol `to`, directly or through others? False if there is no memory. */
bool cudalua_object_reaches(const cudalua_object *object, const char *from, const char *to, bool *reaches);

#endif
