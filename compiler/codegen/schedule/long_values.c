// Long steps with their tables, and functions of long values.
#include <string.h>

#include "codegen/schedule/long_values.h"

static guint key_hash(gconstpointer data) {
    const LongKey *key = data;
    guint hash = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(key->parts); i++)
        hash = hash_combine(hash, key->parts[i]);
    return hash;
}

static gboolean key_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(LongKey)) == 0;
}

LongLowering *long_lowering_new(Arena *arena) {
    LongLowering longs = {.subroutines = arena_hash_table(arena, key_hash, key_equal)};
    return arena_copy(arena, &longs, 1, sizeof longs);
}

LongValue long_value(WideFormat format) {
    return (LongValue){.limbs = format.floating ? 1 : wide_limbs(format), .format = format};
}

LongValue long_float(uint32_t value) {
    return (LongValue){value, 1, {.floating = true}};
}

GArray *long_table_new(void) {
    return g_array_new(FALSE, FALSE, sizeof(int32_t));
}

void long_table_add(GArray *table, int32_t entry) {
    g_array_append_val(table, entry);
}

void long_table_add_number(GArray *table, const fmpz_t number, int limbs) {
    g_auto(Integer) rest = INTEGER_ZERO;
    fmpz_abs(rest, number);
    for (int i = 0; i < limbs; i++) {
        long_table_add(table, fmpz_sgn(number) * (int32_t)fmpz_fdiv_ui(rest, 1 << WIDE_LIMB_BITS));
        fmpz_fdiv_q_2exp(rest, rest, WIDE_LIMB_BITS);
    }
}

static uint32_t slots_of(const ShapeLowering *lowering, LongValue value) {
    return long_slots(value.limbs, lowering->schedule->frugal);
}

LongValue long_step(Draft *draft, StepKind kind, LongValue result, const LongValue *operands,
                    size_t count, const GArray *table) {
    g_autofree uint32_t *firsts = g_new(uint32_t, count + 1);
    for (size_t i = 0; i < count; i++)
        firsts[i] = operands[i].first;
    kind.flags |= STEP_BLOCK;
    kind.result_count = slots_of(draft->lowering, result);
    kind.lengths.operand = (int16_t)(count > 0 ? operands->limbs : 1);
    kind.lengths.result = (int16_t)result.limbs;
    pool_open(draft->pool, false);
    pool_add_indexes(draft->pool, (const uint32_t *)table->data, table->len);
    draft_constant(draft, pool_close(draft->pool));
    result.first = draft_step(draft, kind, firsts, count);
    return result;
}

// Numbers them from `first` on, and gives the number that is next.
static uint32_t place_values(const ShapeLowering *lowering, LongValue *values, size_t count,
                             uint32_t first) {
    for (size_t i = 0; i < count; i++) {
        values[i].first = first;
        first += slots_of(lowering, values[i]);
    }
    return first;
}

static void list_parts(const Draft *draft, GArray *parts, LongValue value) {
    for (uint32_t part = value.first; part < value.first + slots_of(draft->lowering, value); part++)
        g_array_append_val(parts, part);
}

Draft long_function_open(ShapeLowering *lowering, LongValue *inputs, size_t count) {
    return draft_open(lowering, place_values(lowering, inputs, count, 0));
}

const LongFunction *long_function_close(Draft *draft, const LongValue *inputs, size_t input_count,
                                        const LongValue *outputs, size_t output_count) {
    Arena *arena = draft->lowering->arena;
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (size_t i = 0; i < output_count; i++)
        list_parts(draft, parts, outputs[i]);
    LongFunction function = {draft_close(draft, (const uint32_t *)parts->data, parts->len),
                             input_count, output_count,
                             arena_copy(arena, inputs, input_count, sizeof *inputs),
                             arena_copy(arena, outputs, output_count, sizeof *outputs)};
    return arena_copy(arena, &function, 1, sizeof function);
}

void long_call(Draft *draft, const LongFunction *function, uint64_t iterations,
               const LongValue *operands, LongValue *results) {
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (size_t i = 0; i < function->input_count; i++)
        list_parts(draft, parts, long_convert(draft, operands[i], function->inputs[i]));
    memcpy(results, function->outputs, function->output_count * sizeof *results);
    place_values(draft->lowering, results, function->output_count,
                 draft_call(draft, function->callee, iterations, (const uint32_t *)parts->data));
}

const LongFunction *long_subroutine(const Draft *draft, LongKey key) {
    return g_hash_table_lookup(draft->lowering->longs->subroutines, &key);
}

const LongFunction *long_subroutine_keep(const Draft *draft, LongKey key,
                                         const LongFunction *function) {
    g_hash_table_insert(draft->lowering->longs->subroutines,
                        arena_copy(draft->lowering->arena, &key, 1, sizeof key), (void *)function);
    return function;
}
