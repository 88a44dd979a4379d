#include "graph/box.h"

const Box *box_between(Arena *arena, size_t count, const fmpq *low, const fmpq *high) {
    Interval *sides = ARENA_NEW(arena, Interval, count);
    for (size_t i = 0; i < count; i++)
        sides[i] = interval_closed(&low[i], &high[i]);
    return arena_copy(arena, &(Box){count, sides}, 1, sizeof(Box));
}

const Box *box_uniform(Arena *arena, size_t count, Interval side) {
    Interval *sides = ARENA_NEW(arena, Interval, count);
    for (size_t i = 0; i < count; i++)
        sides[i] = side;
    return arena_copy(arena, &(Box){count, sides}, 1, sizeof(Box));
}

bool box_holds(const Box *box, const fmpq *x) {
    for (size_t i = 0; i < box->count; i++)
        if (!fmpq_equal(interval_clamp(box->sides[i], &x[i]), &x[i]))
            return false;
    return true;
}

bool box_within(const Box *inner, const Box *outer) {
    for (size_t i = 0; i < outer->count; i++)
        if (fmpq_cmp(inner->sides[i].low, outer->sides[i].low) < 0 ||
            fmpq_cmp(inner->sides[i].high, outer->sides[i].high) > 0)
            return false;
    return true;
}

void box_clamp(const Box *box, fmpq *x) {
    for (size_t i = 0; i < box->count; i++)
        fmpq_set(&x[i], interval_clamp(box->sides[i], &x[i]));
}
