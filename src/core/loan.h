/* Memory that crosses the library's edge: borrowed memory on its way back, and exports to outside code. */
#ifndef CUDALUA_LOAN_H
#define CUDALUA_LOAN_H

#include "core/storage.h"

typedef struct cudalua_export cudalua_export;

/* Keeps the storage's memory for outside code, even if its arrays are freed or its client closes. Memory that was
   itself lent to the client is the exception: it goes back when it is revoked, or when the client closes. */
cudalua_export *cudalua_export_open(cudalua_storage *storage, cudalua_error *error);
/* Any thread may call this, once. */
void cudalua_export_close(cudalua_export *self);

/* Gives back the borrowed memory whose work is done, and takes back closed exports. */
void cudalua_loans_sweep(cudalua_client *client);
/* Waits for the work on all borrowed memory that no array needs, and gives it back. */
void cudalua_loans_finish(cudalua_client *client);
/* For a client that is closing, once its buffers have gone. */
void cudalua_loans_close(cudalua_client *client);

#endif
