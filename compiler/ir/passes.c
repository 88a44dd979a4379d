#include "ir/passes.h"

#include "support/error.h"

static const char *const pass_names[PASS_COUNT + 1] = {
#define NAME_OF(NAME, name) #name,
    PASSES(NAME_OF)
#undef NAME_OF
};

typedef struct {
    const char *name;
    gint64 microseconds;
} PassTime;

bool pass_find(const char *name, PassId *pass, GError **error) {
    for (*pass = 0; *pass < PASS_COUNT; ++*pass)
        if (g_str_equal(name, pass_names[*pass]))
            return true;
    g_autofree char *names = g_strjoinv(", ", (char **)pass_names);
    return FAIL(error, ERROR_INPUT, "no pass is named '%s'; the passes are %s", name, names);
}

static void free_dump(void *text) {
    g_string_free(text, TRUE);
}

PassLog *pass_log_new(Arena *arena) {
    PassLog log = {PASS_COUNT, g_string_new(NULL), arena_array(arena, sizeof(PassTime)),
                   g_get_monotonic_time()};
    arena_defer(arena, free_dump, log.dump);
    return arena_copy(arena, &log, 1, sizeof log);
}

void pass_log_time(PassLog *log, const char *name) {
    guint i = 0;
    while (i < log->times->len && !g_str_equal(g_array_index(log->times, PassTime, i).name, name))
        i++;
    if (i == log->times->len)
        g_array_append_vals(log->times, &(PassTime){name, 0}, 1);
    gint64 now = g_get_monotonic_time();
    g_array_index(log->times, PassTime, i).microseconds += now - log->last_end;
    log->last_end = now;
}

const char *pass_log_times(Arena *arena, const PassLog *log) {
    const char *text = "";
    for (guint i = 0; i < log->times->len; i++) {
        PassTime time = g_array_index(log->times, PassTime, i);
        text = arena_printf(arena, "%s%-12s %9.1f ms\n", text, time.name,
                            (double)time.microseconds / 1000);
    }
    return text;
}

GString *pass_end(PassLog *log, PassId pass) {
    if (log)
        pass_log_time(log, pass_names[pass]);
    return log && log->dumped == pass ? log->dump : NULL;
}

bool pass_end_with_ir(PassLog *log, PassId pass, const IrProgram *program, GError **error) {
    const char *fault = ir_verify(program);
    if (fault)
        return FAIL(error, ERROR_SYSTEM, "internal error in the pass '%s': %s", pass_names[pass],
                    fault);
    GString *dump = pass_end(log, pass);
    if (dump)
        ir_print(program, dump);
    return true;
}
