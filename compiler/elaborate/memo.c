// A table keyed by identity: numbers and networks are hash-consed, so equal ones meet.
#include "elaborate/memo.h"

static guint memo_hash(gconstpointer key) {
    const Memo *memo = key;
    guint hash = hash_combine(g_direct_hash(memo->owner), g_direct_hash(memo->assumptions));
    for (size_t i = 0; i < memo->count; i++)
        hash = hash_combine(hash, value_hash(memo->arguments[i]));
    return hash;
}

static gboolean memo_equal(gconstpointer left, gconstpointer right) {
    const Memo *a = left;
    const Memo *b = right;
    if (a->owner != b->owner || a->assumptions != b->assumptions || a->sample != b->sample)
        return FALSE;
    for (size_t i = 0; i < a->count; i++)
        if (!value_same(a->arguments[i], b->arguments[i]))
            return FALSE;
    return TRUE;
}

GHashTable *memo_table_new(Arena *arena) {
    return arena_hash_table(arena, memo_hash, memo_equal);
}

Memo *memo_entry(Evaluator *ev, const void *owner, const Operand *arguments, size_t count,
                 bool closed) {
    g_autofree Value *values = g_new(Value, count + 1);
    for (size_t i = 0; i < count; i++)
        values[i] = arguments[i].value;
    Memo key = {.owner = owner, .count = count, .arguments = values};
    key.assumptions = closed ? NULL : ev->context.assumptions;
    key.sample = ev->context.sample && count > 0;
    Memo *memo = g_hash_table_lookup(ev->memo, &key);
    if (!memo) {
        key.arguments = arena_copy(ev->arena, values, count, sizeof *values);
        memo = arena_copy(ev->arena, &key, 1, sizeof key);
        g_hash_table_add(ev->memo, memo);
    }
    return memo;
}
