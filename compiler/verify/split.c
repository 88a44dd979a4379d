#include "verify/split.h"

#include <stdatomic.h>

#include "analysis/limits.h"
#include "support/stop.h"

enum {
    TASK_STEPS = 4000000,
    TASK_DEPTH = 48,
    MOST_TASKS = 64,
    MOST_TOO_FINE = 1000,
    MOST_TIED = 20000
};
enum { MOST_WAITING_BYTES = 1 << 30 };

// One pass refines for at most this long, and then goes on with plain intervals.
#define PASS_STEPS ((uint64_t)1 << 33)

// A box that waits. Its sides are followed by the goals' bounds.
typedef struct {
    double urgency, volume;
    bool too_fine;
    Ends sides[];
} Waiting;

typedef struct {
    Waiting *box;
    uint64_t number, steps, boxes, tied;
    GPtrArray *left; // Waiting
    double *levels, *suspect, suspicion;
    size_t suspected_goal;
} SplitTask;

typedef struct SplitRun SplitRun;

// Each frame of the stack is a box's values, then its bounds, then its urgency.
typedef struct {
    SplitWorker worker;
    SplitRun *run;
    Ends *stack[TASK_DEPTH];
} SplitThread;

struct SplitRun {
    Splitter *splitter;
    const DecideOptions *options;
    Ends *whole;
    GPtrArray *heap, *too_fine; // Waiting
    SplitThread *threads[MOST_TASKS];
    SplitTask tasks[MOST_TASKS];
    size_t task_count;
    atomic_size_t next_task;
    uint64_t tied, tasks_done, task_steps, pass_steps;
    double volume;
};

static double urgency_at(const GPtrArray *heap, size_t i) {
    return ((const Waiting *)heap->pdata[i])->urgency;
}

static void heap_push(GPtrArray *heap, Waiting *box) {
    size_t i = heap->len;
    g_ptr_array_add(heap, box);
    for (; i > 0 && urgency_at(heap, (i - 1) / 2) < box->urgency; i = (i - 1) / 2)
        heap->pdata[i] = heap->pdata[(i - 1) / 2];
    heap->pdata[i] = box;
}

static Waiting *heap_pop(GPtrArray *heap) {
    Waiting *top = g_ptr_array_steal_index_fast(heap, 0);
    for (size_t i = 0, child; (child = 2 * i + 1) < heap->len; i = child) {
        child += child + 1 < heap->len && urgency_at(heap, child + 1) > urgency_at(heap, child);
        if (urgency_at(heap, child) <= urgency_at(heap, i))
            break;
        void *lower = heap->pdata[i];
        heap->pdata[i] = heap->pdata[child];
        heap->pdata[child] = lower;
    }
    return top;
}

static size_t waiting_bytes(const Splitter *splitter) {
    return sizeof(Waiting) + splitter->box->count * sizeof(Ends) +
           splitter->goal_count * sizeof(double);
}

static double *waiting_bounds(const Splitter *splitter, Waiting *box) {
    return (double *)(box->sides + splitter->box->count);
}

static double *frame_bounds(const Splitter *splitter, Ends *frame) {
    return (double *)(frame + splitter->program->value_count);
}

static size_t frame_bytes(const Splitter *splitter) {
    return splitter->program->value_count * sizeof(Ends) +
           (splitter->goal_count + 1) * sizeof(double);
}

static Ends *frame_at(SplitThread *thread, size_t depth) {
    if (!thread->stack[depth])
        thread->stack[depth] =
            arena_alloc(thread->worker.arena, 1, frame_bytes(thread->worker.splitter));
    return thread->stack[depth];
}

// The part of the whole box's width that a free input's side has.
static double part_of(const SplitRun *run, const Ends *sides, size_t axis) {
    uint32_t i = run->splitter->free[axis];
    return (sides[i].high - sides[i].low) / (run->whole[i].high - run->whole[i].low);
}

static Waiting *put_aside(const SplitRun *run, Ends *frame, bool too_fine) {
    const Splitter *splitter = run->splitter;
    const double *bounds = frame_bounds(splitter, frame);
    Waiting *box = g_malloc(waiting_bytes(splitter));
    *box = (Waiting){bounds[splitter->goal_count], 1, too_fine};
    memcpy(box->sides, frame, splitter->box->count * sizeof(Ends));
    memcpy(waiting_bounds(splitter, box), bounds, splitter->goal_count * sizeof(double));
    for (size_t i = 0; i < splitter->free_count; i++)
        box->volume *= part_of(run, frame, i);
    return box;
}

static bool is_settled(const Splitter *splitter, const double *bounds, const double *levels) {
    for (size_t i = 0; i < splitter->goal_count; i++)
        if (!(bounds[i] <= levels[i]))
            return false;
    return true;
}

// The input most to blame, or with nothing to blame the widest. UINT32_MAX if none can be halved.
static uint32_t choose_input(const SplitThread *thread) {
    const SplitWorker *worker = &thread->worker;
    uint32_t chosen = UINT32_MAX;
    double most = -1, widest = 0;
    for (size_t i = 0; i < worker->splitter->free_count; i++) {
        Ends side = worker->values[worker->splitter->free[i]];
        double blame = isfinite(worker->blame[i]) ? worker->blame[i] : 0;
        double width = part_of(thread->run, worker->values, i), middle = ends_middle(side);
        if (side.low < middle && middle < side.high && width > 0x1p-60 &&
            (blame > most || (blame == most && width > widest))) {
            chosen = worker->splitter->free[i];
            most = blame;
            widest = width;
        }
    }
    return chosen;
}

// Bounds the box on top of the stack, and gives the stack's new depth.
static size_t step(SplitThread *thread, SplitTask *task, size_t depth) {
    SplitWorker *worker = &thread->worker;
    const Splitter *splitter = worker->splitter;
    worker->values = thread->stack[depth - 1];
    worker->bounds = frame_bounds(splitter, worker->values);
    if (is_settled(splitter, worker->bounds, worker->levels))
        return depth - 1;
    if (task->boxes > 0 &&
        worker->bounds[splitter->goal_count] < task->box->urgency * splitter->patience &&
        splitter->patience > 0) {
        g_ptr_array_add(task->left, put_aside(thread->run, worker->values, false));
        return depth - 1;
    }
    memset(worker->blame, 0, splitter->free_count * sizeof(double));
    enclosure_narrow(worker->enclosure, worker->values, thread->run->pass_steps);
    splitter->visit(worker);
    worker->fresh = worker->whole = false;
    worker->bounds[splitter->goal_count] = isnan(worker->urgency) ? INFINITY : worker->urgency;
    for (size_t i = 0; task->number == 0 && i < splitter->goal_count; i++)
        splitter->first_bounds[i] =
            worker->bounds[i] > -INFINITY ? worker->bounds[i] : worker->levels[i];
    task->boxes++;
    task->steps += enclosure_take_steps(worker->enclosure) + worker->probe->steps + worker->steps +
                   splitter->program->value_count + splitter->goal_count + 100;
    worker->probe->steps = worker->steps = 0;
    if (is_settled(splitter, worker->bounds, worker->levels))
        return depth - 1;
    task->tied += worker->tied;
    uint32_t input = choose_input(thread);
    if (input == UINT32_MAX) {
        g_ptr_array_add(task->left, put_aside(thread->run, worker->values, true));
        return depth - 1;
    }
    Ends *other = memcpy(frame_at(thread, depth), worker->values, frame_bytes(splitter));
    bool upper_first = split_random(worker) < 0.5;
    (upper_first ? other : worker->values)[input].low =
        (upper_first ? worker->values : other)[input].high = ends_middle(other[input]);
    return depth + 1;
}

static void run_task(SplitThread *thread, SplitTask *task) {
    SplitWorker *worker = &thread->worker;
    const Splitter *splitter = worker->splitter;
    Ends *frame = frame_at(thread, 0);
    for (size_t i = 0; i < splitter->program->value_count; i++)
        frame[i] = i < splitter->box->count ? task->box->sides[i] : ENDS_UNKNOWN;
    memcpy(frame_bounds(splitter, frame), waiting_bounds(splitter, task->box),
           splitter->goal_count * sizeof(double));
    memcpy(task->levels, splitter->levels, splitter->level_count * sizeof(double));
    worker->domain = thread->run->whole;
    worker->levels = task->levels;
    worker->suspect = task->suspect;
    worker->suspicion = -INFINITY;
    worker->random = (task->number << 32 | thread->run->options->seed) * 0x9E3779B97F4A7C15U;
    worker->fresh = true;
    worker->whole = task->number == 0;
    task->steps = task->boxes = task->tied = 0;
    size_t depth = 1;
    do
        depth = step(thread, task, depth);
    while (depth > 0 && depth < TASK_DEPTH && task->steps < thread->run->task_steps &&
           task->number > 0);
    for (size_t i = 0; i < depth; i++)
        g_ptr_array_add(task->left, put_aside(thread->run, thread->stack[i], false));
    task->suspicion = worker->suspicion;
    task->suspected_goal = worker->suspected_goal;
}

static void *run_tasks(void *data) {
    SplitThread *thread = data;
    SplitRun *run = thread->run;
    for (size_t i; (i = atomic_fetch_add(&run->next_task, 1)) < run->task_count;)
        run_task(thread, run->tasks + i);
    return NULL;
}

static SplitThread *thread_at(Arena *arena, SplitRun *run, size_t index) {
    const Splitter *splitter = run->splitter;
    if (run->threads[index])
        return run->threads[index];
    Arena *own = arena_new();
    arena_defer(arena, (GDestroyNotify)arena_free, own);
    SplitThread *thread = run->threads[index] = ARENA_NEW(own, SplitThread, 1);
    thread->run = run;
    thread->worker = (SplitWorker){
        splitter, own,
        .enclosure = enclosure_new(own, splitter->program, splitter->free, splitter->free_count,
                                   splitter->noise),
        probe_new(own, splitter->program), .blame = ARENA_NEW(own, double, splitter->free_count)};
    return thread;
}

static void run_round(Arena *arena, SplitRun *run) {
    const Splitter *splitter = run->splitter;
    for (size_t i = 0; i < run->task_count; i++) {
        SplitTask *task = run->tasks + i;
        if (!task->left)
            *task = (SplitTask){.left = arena_pointer_array(arena),
                                ARENA_NEW(arena, double, splitter->level_count),
                                ARENA_NEW(arena, double, splitter->box->count)};
        task->box = heap_pop(run->heap);
        task->number = run->tasks_done++;
    }
    atomic_store(&run->next_task, 0);
    GThread *helpers[MOST_TASKS] = {0};
    size_t threads = CLAMP((size_t)run->options->threads, 1, run->task_count);
    for (size_t i = 1; i < threads; i++)
        helpers[i] = g_thread_try_new("split", run_tasks, thread_at(arena, run, i), NULL);
    run_tasks(thread_at(arena, run, 0));
    for (size_t i = 1; i < threads; i++)
        if (helpers[i])
            g_thread_join(helpers[i]);
}

// Gives the task with the strongest suspicion.
static const SplitTask *gather_round(SplitRun *run) {
    Splitter *splitter = run->splitter;
    const SplitTask *strongest = run->tasks;
    for (SplitTask *task = run->tasks; task < run->tasks + run->task_count; task++) {
        splitter->steps += task->steps;
        splitter->boxes += task->boxes;
        run->tied += task->tied;
        run->volume -= task->box->volume;
        g_free(task->box);
        for (size_t i = 0; i < splitter->level_count; i++)
            splitter->levels[i] = MAX(splitter->levels[i], task->levels[i]);
        for (guint i = 0; i < task->left->len; i++) {
            Waiting *box = task->left->pdata[i];
            run->volume += box->volume;
            heap_push(box->too_fine ? run->too_fine : run->heap, box);
        }
        g_ptr_array_set_size(task->left, 0);
        strongest = task->suspicion > strongest->suspicion ? task : strongest;
    }
    return strongest;
}

static SplitEnd run_rounds(Arena *arena, SplitRun *run) {
    Splitter *splitter = run->splitter;
    const DecideOptions *options = run->options;
    uint64_t most_steps = options->most_steps ? options->most_steps : UINT64_MAX;
    for (size_t round = 0; run->heap->len > 0 && run->too_fine->len < MOST_TOO_FINE; round++) {
        if (run->tied > MOST_TIED && run->tied > splitter->boxes / 4)
            return SPLIT_TOO_FINE;
        bool hopeless =
            options->gives_up && splitter->steps >= most_steps / 8 && urgency_at(run->heap, 0) > 1;
        if (round > 0 && (splitter->steps >= most_steps || hopeless))
            return SPLIT_OUT_OF_STEPS;
        if (round > 0 && options->deadline && g_get_monotonic_time() >= options->deadline)
            return SPLIT_OUT_OF_TIME;
        if (stop_is_asked(arena))
            return SPLIT_OUT_OF_TIME;
        if (run->heap->len * waiting_bytes(splitter) > MOST_WAITING_BYTES)
            return SPLIT_OUT_OF_MEMORY;
        uint64_t each = MAX(run->task_steps, splitter->steps / (splitter->boxes + 1));
        uint64_t affordable = MIN(most_steps - splitter->steps, (uint64_t)MOST_TASKS * TASK_STEPS);
        run->task_count =
            MIN(MIN(run->heap->len, MOST_TASKS), MAX(1, MIN(1 + round / 2, affordable / each)));
        run_round(arena, run);
        const SplitTask *task = gather_round(run);
        if (task->suspicion > -INFINITY &&
            splitter->confirm(splitter, task->suspect, task->suspected_goal))
            return SPLIT_CONFIRMED;
        if (options->progress)
            options->progress(options->data, CLAMP(1 - run->volume, 0, 1), splitter->boxes);
    }
    return run->too_fine->len > 0 ? SPLIT_TOO_FINE : SPLIT_SETTLED;
}

// Frees the boxes.
static void count_left(Splitter *splitter, GPtrArray *boxes) {
    for (guint k = 0; k < boxes->len; k++) {
        Waiting *box = boxes->pdata[k];
        const double *bounds = waiting_bounds(splitter, box);
        for (size_t i = 0; i < splitter->goal_count; i++)
            splitter->bounds[i] = MAX(splitter->bounds[i], bounds[i]);
        splitter->boxes_left++;
        splitter->volume_left += box->volume;
        g_free(box);
    }
}

SplitEnd split_run(Arena *arena, Splitter *splitter, const DecideOptions *options) {
    g_autoptr(Arena) scratch = stop_arena_new(arena);
    size_t inputs = splitter->box->count, varying = 0;
    uint64_t most_steps = options->most_steps ? options->most_steps : UINT64_MAX;
    SplitRun run = {splitter,
                    options,
                    ARENA_NEW(scratch, Ends, inputs),
                    arena_pointer_array(scratch),
                    arena_pointer_array(scratch),
                    .task_steps = MIN(TASK_STEPS, most_steps / 8),
                    .pass_steps = MIN(PASS_STEPS, most_steps),
                    .volume = 1};
    if (options->deadline)
        run.pass_steps =
            MIN(run.pass_steps, (uint64_t)MAX(options->deadline - g_get_monotonic_time(), 0) * 500);
    run.task_steps = MAX(run.task_steps, 1);
    uint32_t *free = ARENA_NEW(arena, uint32_t, inputs);
    Waiting *first = g_malloc0(waiting_bytes(splitter));
    first->volume = 1;
    for (size_t i = 0; i < inputs; i++) {
        Interval side = splitter->box->sides[i];
        first->sides[i] = run.whole[i] = ends_of_rationals(side.low, side.high);
        if (!interval_is_point(side))
            free[varying++] = i;
    }
    splitter->free = free;
    splitter->free_count = varying <= LIMIT_SPLIT_INPUTS ? varying : 0;
    splitter->first_bounds = ARENA_NEW(arena, double, splitter->goal_count);
    splitter->bounds = ARENA_NEW(arena, double, splitter->goal_count);
    for (size_t i = 0; i < splitter->goal_count; i++) {
        waiting_bounds(splitter, first)[i] = splitter->first_bounds[i] = INFINITY;
        splitter->bounds[i] = -INFINITY;
    }
    heap_push(run.heap, first);
    SplitEnd end = run_rounds(scratch, &run);
    count_left(splitter, run.heap);
    count_left(splitter, run.too_fine);
    return end == SPLIT_TOO_FINE && varying > LIMIT_SPLIT_INPUTS ? SPLIT_TOO_MANY_INPUTS : end;
}
