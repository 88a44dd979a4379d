/* The optional runtime for networks that nnc compiled: it opens them, and runs them over threads.
 * It needs neither the compiler nor LLVM. */
#ifndef NN_RUNTIME_H
#define NN_RUNTIME_H

#include "nn_info.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define NNRT_MAX_THREADS 1024

/* Evaluates n rows, like info->batch, on at most `threads` threads; 0 is one for each processor.
 * The results do not depend on the number. Gives 0, unless it needed memory and got none. */
int nnrt_run(const struct nn_info *info, size_t n, const void *x, void *y, int threads);

/* Threads that are kept from one batch to the next, for any network. */
typedef struct nnrt_pool nnrt_pool;

/* NULL if there is no memory. It starts its threads when a batch first wants them. */
nnrt_pool *nnrt_pool_new(void);
void nnrt_pool_free(nnrt_pool *pool);
/* Like nnrt_run, which it falls back on if the pool is NULL or another call is using it. */
int nnrt_pool_run(nnrt_pool *pool, const struct nn_info *info, size_t n, const void *x, void *y,
                  int threads);

/* A shared object from `nnc build`. Opening one runs its code, so open only files you trust. */
typedef struct nnrt_library nnrt_library;

/* NULL on failure, with the reason in the `size` bytes at `message`. */
nnrt_library *nnrt_open(const char *path, char *message, size_t size);
void nnrt_close(nnrt_library *library);
/* The bytes of the file as it was when opened. */
const void *nnrt_image(const nnrt_library *library, size_t *size);

/* Its networks, ordered by name; each is valid until the library is closed. */
size_t nnrt_count(const nnrt_library *library);
const struct nn_info *nnrt_network(const nnrt_library *library, size_t index);
/* NULL if none has that name. */
const struct nn_info *nnrt_find(const nnrt_library *library, const char *name);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
