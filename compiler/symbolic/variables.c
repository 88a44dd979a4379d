// Sets of variables, as sorted arrays that are shared wherever one set holds the other.
#include "symbolic/algebra.h"

const Variables *variables_none(Algebra *algebra) {
    return algebra->no_variables;
}

bool variables_contain(const Variables *set, const Formula *variable) {
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (set->items[middle]->id < variable->id)
            low = middle + 1;
        else
            high = middle;
    }
    return low < set->count && set->items[low] == variable;
}

static bool is_subset(const Variables *part, const Variables *whole) {
    for (size_t i = 0; i < part->count; i++)
        if (!variables_contain(whole, part->items[i]))
            return false;
    return true;
}

static Variables *with_room(Algebra *algebra, size_t count) {
    return arena_alloc(algebra->arena, 1, sizeof(Variables) + count * sizeof(const Formula *));
}

const Variables *variables_union(Algebra *algebra, const Variables *a, const Variables *b) {
    if (a == b || is_subset(b, a))
        return a;
    if (is_subset(a, b))
        return b;
    Variables *both = with_room(algebra, a->count + b->count);
    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        bool from_a = j == b->count || (i < a->count && a->items[i]->id <= b->items[j]->id);
        const Formula *next = from_a ? a->items[i++] : b->items[j++];
        if (both->count == 0 || both->items[both->count - 1] != next)
            both->items[both->count++] = next;
    }
    return both;
}

const Variables *variables_without(Algebra *algebra, const Variables *set,
                                   const Formula *variable) {
    if (!variables_contain(set, variable))
        return set;
    Variables *rest = with_room(algebra, set->count - 1);
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i] != variable)
            rest->items[rest->count++] = set->items[i];
    return rest;
}
