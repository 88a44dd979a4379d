// The threads start when they are first wanted, and again in a forked child, which has none.
#include "pool.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// How long to wait awake: to sleep and wake would often take longer than the wait.
static const double AWAKE_SECONDS = 100e-6;

struct nnrt_pool {
    atomic_bool in_use;
    pid_t process; // that has the threads; 0 at first
    sem_t tickets, done;
    PoolTask *task; // NULL ends the threads
    void *data;
    atomic_size_t seats; // taken
    size_t count;
    pthread_t threads[NNRT_MAX_THREADS];
};

double pool_seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void await(sem_t *semaphore) {
    double deadline = pool_seconds_now() + AWAKE_SECONDS;
    while (sem_trywait(semaphore) != 0)
        if (pool_seconds_now() > deadline && sem_wait(semaphore) == 0)
            break;
}

static void *help(void *data) {
    nnrt_pool *pool = data;
    for (await(&pool->tickets); pool->task; await(&pool->tickets)) {
        pool->task(pool->data, atomic_fetch_add(&pool->seats, 1));
        sem_post(&pool->done);
    }
    return NULL;
}

// As many as will start. None takes the program's signals.
static void start_threads(nnrt_pool *pool, size_t wanted) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    while (pool->count < wanted &&
           pthread_create(pool->threads + pool->count, NULL, help, pool) == 0)
        pool->count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void adopt(nnrt_pool *pool) {
    pid_t process = getpid();
    if (pool->process == process)
        return;
    pool->process = process;
    pool->count = 0;
    sem_init(&pool->tickets, 0, 0);
    sem_init(&pool->done, 0, 0);
}

bool pool_spread(nnrt_pool *pool, size_t helpers, PoolTask *task, void *data) {
    if (atomic_exchange(&pool->in_use, true))
        return false;
    adopt(pool);
    pool->task = task;
    pool->data = data;
    pool->seats = 1;
    for (size_t i = 0; i < helpers; i++)
        sem_post(&pool->tickets);
    if (pool->count < helpers)
        start_threads(pool, helpers);
    task(data, 0);
    while (sem_trywait(&pool->tickets) == 0)
        helpers--;
    for (; helpers > 0; helpers--)
        await(&pool->done);
    pool->in_use = false;
    return true;
}

nnrt_pool *nnrt_pool_new(void) {
    return calloc(1, sizeof(nnrt_pool));
}

void nnrt_pool_free(nnrt_pool *pool) {
    if (!pool)
        return;
    adopt(pool);
    pool->task = NULL;
    for (size_t i = 0; i < pool->count; i++)
        sem_post(&pool->tickets);
    double deadline = pool_seconds_now() + AWAKE_SECONDS;
    for (size_t i = 0; i < pool->count; i++)
        while (pthread_tryjoin_np(pool->threads[i], NULL) != 0)
            if (pool_seconds_now() > deadline && pthread_join(pool->threads[i], NULL) == 0)
                break;
    sem_destroy(&pool->tickets);
    sem_destroy(&pool->done);
    free(pool);
}
