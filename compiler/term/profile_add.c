// Profiles side by side. Two are added by laying one over the other: each pair of pieces meets in
// max(0, min(ends) - max(starts)) layers. What can't be lined up becomes a chain of single layers
// whose width is a formula in the position, which is long but still exact.
#include "term/profile.h"
#include "term/table.h"

typedef struct {
    const Formula *times, *plus;
    GHashTable *done;
} Stretch;

static const Profile *stretch_tree(Scene scene, const Stretch *stretch, const Profile *profile) {
    Algebra *algebra = scene.algebra;
    const Profile *result = g_hash_table_lookup(stretch->done, profile);
    if (result)
        return result;
    if (profile->part_count == 0) {
        const Formula *width = formula_add(
            algebra, formula_multiply(algebra, stretch->times, profile->width), stretch->plus);
        scene = scene_where(scene, profile->assumptions);
        result =
            profile->kind == PROFILE_RUN
                ? profile_run(scene, width, profile->length)
                : profile_opaque(scene, profile->network,
                                 formula_multiply(algebra, stretch->times, profile->times), width);
    } else {
        g_autoptr(GPtrArray) parts = g_ptr_array_new();
        for (size_t i = 0; i < profile->part_count; i++)
            g_ptr_array_add(parts, (gpointer)stretch_tree(scene, stretch, profile->parts[i]));
        result = profile_with_parts(scene, profile, parts);
    }
    g_hash_table_insert(stretch->done, (gpointer)profile, (gpointer)result);
    return result;
}

const Profile *profile_stretch(Scene scene, const Profile *profile, const Formula *times,
                               const Formula *plus) {
    if (formula_is_one(times) && formula_is_zero(plus))
        return profile;
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    return stretch_tree(scene, &(Stretch){times, plus, done}, profile);
}

static const Formula *width_in_sequence(Terms *terms, const Profile *const *parts, size_t count,
                                        const Formula *position) {
    Algebra *algebra = terms->algebra;
    const Formula *inside = formula_less(algebra, position, parts[0]->length);
    if (count == 1 || inside->kind == FORMULA_TRUE)
        return profile_width_at(terms, parts[0], position);
    const Formula *later = width_in_sequence(terms, parts + 1, count - 1,
                                             formula_subtract(algebra, position, parts[0]->length));
    if (inside->kind == FORMULA_FALSE)
        return later;
    return formula_if(algebra, inside, profile_width_at(terms, parts[0], position), later);
}

static const Formula *width_in_chain(Terms *terms, const Profile *chain, const Formula *position) {
    Algebra *algebra = terms->algebra;
    const Profile *body = chain->parts[0];
    IndexRange range = chain->range;
    // The position may itself be written in the chain's index.
    const Formula *place = formula_variable(algebra, "place", SORT_NAT), *width = NULL;
    if (!formula_depends_on(body->length, range.index)) {
        const Formula *passed =
            formula_unary(algebra, FORMULA_FLOOR, formula_divide(algebra, place, body->length));
        width = profile_width_at(terms, body,
                                 formula_binary(algebra, FORMULA_MOD, place, body->length));
        width = formula_replace(algebra, width, range.index,
                                chain->descending ? formula_subtract(algebra, range.high, passed)
                                                  : formula_add(algebra, range.low, passed));
    } else {
        IndexRange earlier = {formula_variable(algebra, "j", SORT_INT), range.low, range.high};
        *(chain->descending ? &earlier.low : &earlier.high) =
            formula_offset(algebra, range.index, chain->descending ? 1 : -1);
        const Formula *start =
            formula_over(algebra, FORMULA_SUM_OVER, earlier,
                         formula_replace(algebra, body->length, range.index, earlier.index));
        const Formula *offset = formula_subtract(algebra, place, start);
        const Formula *zero = formula_integer(algebra, 0);
        const Formula *here =
            formula_between(algebra, zero, offset, formula_offset(algebra, body->length, -1));
        width =
            formula_over(algebra, FORMULA_SUM_OVER, range,
                         formula_if(algebra, here, profile_width_at(terms, body, offset), zero));
    }
    return formula_replace(algebra, width, place, position);
}

const Formula *profile_width_at(Terms *terms, const Profile *profile, const Formula *position) {
    Algebra *algebra = terms->algebra;
    const Profile *const *parts = profile->parts;
    if (position->kind == FORMULA_UNDEFINED)
        return position;
    if (!formula_is_closed(position) && profile->run_count > PROFILE_MAX_UNROLLED)
        return formula_undefined(algebra, "the layers are too irregular to line up");
    switch (profile->kind) {
    case PROFILE_RUN:
        return profile->width;
    case PROFILE_SEQUENCE:
        return width_in_sequence(terms, parts, profile->part_count, position);
    case PROFILE_REPEAT:
        return profile_width_at(terms, parts[0],
                                formula_binary(algebra, FORMULA_MOD, position, parts[0]->length));
    case PROFILE_CHAIN:
        return width_in_chain(terms, profile, position);
    case PROFILE_IF:
        return formula_if(algebra, profile->condition, profile_width_at(terms, parts[0], position),
                          profile_width_at(terms, parts[1], position));
    default: {
        const Formula *own =
            opaque_layer(terms, profile->network, formula_offset(algebra, position, 2));
        return formula_add(algebra, formula_multiply(algebra, profile->times, own), profile->width);
    }
    }
}

// A profile with the position of its first layer.
typedef struct {
    const Profile *profile;
    const Formula *start;
} Placed;

// The positions from `from` up to, but without, `to`.
typedef struct {
    const Formula *from, *to;
} Window;

static const Profile *overlay(Scene scene, Placed a, Placed b, Window window);

static const Formula *end_of(Scene scene, Placed placed) {
    return formula_add(scene.algebra, placed.start, placed.profile->length);
}

static bool fills(Scene scene, Placed placed, Window window) {
    Algebra *algebra = scene.algebra;
    const Formula *same = formula_and(algebra, formula_equal(algebra, placed.start, window.from),
                                      formula_equal(algebra, end_of(scene, placed), window.to));
    return scene_simplify(scene, same)->kind == FORMULA_TRUE;
}

// Lays `b` over the part of the window that `piece` covers.
static const Profile *overlay_piece(Scene scene, Placed piece, Placed b, Window window) {
    window.from =
        scene_simplify(scene, formula_binary(scene.algebra, FORMULA_MAX, window.from, piece.start));
    window.to = scene_simplify(
        scene, formula_binary(scene.algebra, FORMULA_MIN, window.to, end_of(scene, piece)));
    return overlay(scene, piece, b, window);
}

static const Profile *overlay_sequence(Scene scene, Placed a, Placed b, Window window) {
    g_autoptr(GPtrArray) pieces = g_ptr_array_new();
    Placed piece = a;
    for (size_t i = 0; i < a.profile->part_count; i++) {
        piece.profile = a.profile->parts[i];
        const Formula *end = end_of(scene, piece);
        if (formula_less(scene.algebra, window.from, end)->kind != FORMULA_FALSE &&
            formula_less(scene.algebra, piece.start, window.to)->kind != FORMULA_FALSE)
            g_ptr_array_add(pieces, (gpointer)overlay_piece(scene, piece, b, window));
        piece.start = end;
    }
    return profile_sequence(scene, pieces);
}

static const Profile *overlay_choice(Scene scene, Placed a, Placed b, Window window) {
    const Formula *condition = scene_simplify(scene, a.profile->condition);
    const Profile *branches[2] = {NULL, NULL};
    for (size_t i = 0; i < 2; i++) {
        const Formula *taken = i ? formula_not(scene.algebra, condition) : condition;
        if (taken->kind != FORMULA_FALSE)
            branches[i] = overlay(scene_where(scene, taken), (Placed){a.profile->parts[i], a.start},
                                  b, window);
    }
    return branches[0] && branches[1] ? profile_if(scene, condition, branches[0], branches[1])
                                      : branches[branches[0] == NULL];
}

// After how many layers it repeats, if that is a number; else NULL.
static const Formula *period_of(Scene scene, const Profile *profile) {
    if (profile->kind == PROFILE_RUN)
        return formula_integer(scene.algebra, 1);
    const Formula *length = profile->kind == PROFILE_REPEAT ? profile->parts[0]->length : NULL;
    return length && length->kind == FORMULA_NUMBER ? length : NULL;
}

// For a repeat `a` whose period is the longer, where all positions are numbers.
static const Profile *overlay_periodic(Scene scene, Placed a, Placed b, Window window) {
    Algebra *algebra = scene.algebra;
    const Formula *period = period_of(scene, a.profile), *other = period_of(scene, b.profile);
    g_auto(Rational) multiple = RATIONAL_ZERO;
    fmpz_lcm(fmpq_numref(multiple), fmpq_numref(period->number), fmpq_numref(other->number));
    const Formula *common = formula_number(algebra, multiple);
    const Formula *span = formula_subtract(algebra, window.to, window.from);
    const Formula *times =
        formula_unary(algebra, FORMULA_FLOOR, formula_divide(algebra, span, common));
    g_autoptr(GPtrArray) pieces = g_ptr_array_new();
    if (fmpq_cmp_ui(times->number, 2) >= 0) {
        Window first = {window.from, formula_add(algebra, window.from, common)};
        g_ptr_array_add(pieces,
                        (gpointer)profile_repeat(scene, overlay(scene, a, b, first), times));
        window.from = formula_add(algebra, window.from, formula_multiply(algebra, times, common));
    }
    while (fmpq_cmp(window.from->number, window.to->number) < 0) {
        if (*scene.steps > PROFILE_MAX_STEPS) {
            g_ptr_array_add(pieces, (gpointer)overlay(scene, a, b, window));
            break;
        }
        const Formula *phase = formula_binary(
            algebra, FORMULA_MOD, formula_subtract(algebra, window.from, a.start), period);
        Placed piece = {a.profile->parts[0], formula_subtract(algebra, window.from, phase)};
        g_ptr_array_add(pieces, (gpointer)overlay_piece(scene, piece, b, window));
        window.from = end_of(scene, piece);
    }
    return profile_sequence(scene, pieces);
}

static const Formula *placed_width(Scene scene, Placed placed, const Formula *position) {
    return profile_width_at(scene.terms, placed.profile,
                            formula_subtract(scene.algebra, position, placed.start));
}

// One layer at each position of the window, of a width that depends on `position`.
static const Profile *tabulate(Scene scene, Window window, const Formula *position,
                               const Formula *width) {
    IndexRange range = {position, window.from, formula_offset(scene.algebra, window.to, -1)};
    return profile_table(scene, range, width);
}

// The sum of two profiles that both fill the window, where their trees match; else NULL.
static const Profile *add_alike(Scene scene, const Profile *a, const Profile *b) {
    Algebra *algebra = scene.algebra;
    if (a == b)
        return profile_stretch(scene, a, formula_integer(algebra, 2), formula_integer(algebra, 0));
    if (a->kind == PROFILE_OPAQUE && b->kind == PROFILE_OPAQUE && a->network == b->network)
        return profile_opaque(scene, a->network, formula_add(algebra, a->times, b->times),
                              formula_add(algebra, a->width, b->width));
    if (a->kind == PROFILE_REPEAT && b->kind == PROFILE_REPEAT &&
        a->parts[0]->length == b->parts[0]->length)
        return profile_repeat(scene, profile_add(scene, a->parts[0], b->parts[0]), a->times);
    return NULL;
}

// NULL if neither profile can be taken apart.
static const Profile *overlay_by_parts(Scene scene, Placed a, Placed b, Window window) {
    const Profile *alike = fills(scene, a, window) && fills(scene, b, window)
                               ? add_alike(scene, a.profile, b.profile)
                               : NULL;
    if (alike || ++*scene.steps > PROFILE_MAX_STEPS)
        return alike;
    if (a.profile->kind == PROFILE_IF || b.profile->kind == PROFILE_IF)
        return a.profile->kind == PROFILE_IF ? overlay_choice(scene, a, b, window)
                                             : overlay_choice(scene, b, a, window);
    if (a.profile->kind == PROFILE_SEQUENCE || b.profile->kind == PROFILE_SEQUENCE)
        return a.profile->kind == PROFILE_SEQUENCE ? overlay_sequence(scene, a, b, window)
                                                   : overlay_sequence(scene, b, a, window);
    const Formula *numbers[] = {period_of(scene, a.profile),
                                period_of(scene, b.profile),
                                a.start,
                                b.start,
                                window.from,
                                window.to};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (!numbers[i] || numbers[i]->kind != FORMULA_NUMBER)
            return NULL;
    bool a_leads =
        a.profile->kind == PROFILE_REPEAT && fmpq_cmp(numbers[0]->number, numbers[1]->number) >= 0;
    return a_leads ? overlay_periodic(scene, a, b, window) : overlay_periodic(scene, b, a, window);
}

// The window lies within both profiles, unless it is empty.
static const Profile *overlay(Scene scene, Placed a, Placed b, Window window) {
    Algebra *algebra = scene.algebra;
    const Formula *one = formula_integer(algebra, 1);
    const Formula *span = formula_subtract(algebra, window.to, window.from);
    const Formula *length = scene_simplify(
        scene, formula_binary(algebra, FORMULA_MAX, formula_integer(algebra, 0), span));
    if (formula_is_zero(length))
        return profile_empty(scene);
    if (a.profile->kind == PROFILE_RUN && b.profile->kind == PROFILE_RUN)
        return profile_run(scene, formula_add(algebra, a.profile->width, b.profile->width), length);
    if (a.profile->kind == PROFILE_RUN && fills(scene, b, window))
        return profile_stretch(scene, b.profile, one, a.profile->width);
    if (b.profile->kind == PROFILE_RUN && fills(scene, a, window))
        return profile_stretch(scene, a.profile, one, b.profile->width);
    const Profile *result = overlay_by_parts(scene, a, b, window);
    if (result)
        return result;
    const Formula *position = formula_variable(algebra, "k", SORT_INT);
    return tabulate(
        scene, window, position,
        formula_add(algebra, placed_width(scene, a, position), placed_width(scene, b, position)));
}

const Profile *profile_add(Scene scene, const Profile *a, const Profile *b) {
    Algebra *algebra = scene.algebra;
    const Formula *zero = formula_integer(algebra, 0);
    if (a->kind == PROFILE_RUN || b->kind == PROFILE_RUN)
        return profile_stretch(scene, a->kind == PROFILE_RUN ? b : a, formula_integer(algebra, 1),
                               (a->kind == PROFILE_RUN ? a : b)->width);
    scene = scene_where(scene, formula_equal(algebra, a->length, b->length));
    return overlay(scene, (Placed){a, zero}, (Placed){b, zero}, (Window){zero, a->length});
}

// The sum where only the widths depend on the index; else NULL.
static const Profile *add_widths_over(Scene scene, IndexRange range, const Profile *body) {
    Algebra *algebra = scene.algebra;
    const Formula *structure[] = {
        body->length,    body->times,      body->condition,
        body->range.low, body->range.high, body->network ? body->network->formulas[0] : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(structure); i++)
        if (structure[i] && formula_depends_on(structure[i], range.index))
            return NULL;
    if (++*scene.steps > PROFILE_MAX_STEPS)
        return NULL;
    scene = scene_where(scene, body->assumptions);
    if (body->part_count == 0) {
        const Formula *width = formula_over(algebra, FORMULA_SUM_OVER, range, body->width);
        return body->kind == PROFILE_RUN
                   ? profile_run(scene, width, body->length)
                   : profile_opaque(scene, body->network,
                                    formula_over(algebra, FORMULA_SUM_OVER, range, body->times),
                                    width);
    }
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    for (size_t i = 0; i < body->part_count; i++) {
        const Profile *part = add_widths_over(scene, range, body->parts[i]);
        if (!part)
            return NULL;
        g_ptr_array_add(parts, (gpointer)part);
    }
    return profile_with_parts(scene, body, parts);
}

const Profile *profile_add_over(Scene scene, IndexRange range, const Profile *body) {
    Algebra *algebra = scene.algebra;
    const Profile *result = add_widths_over(scene, range, body);
    if (result)
        return result;
    const Formula *position = formula_variable(algebra, "k", SORT_INT);
    Window all = {formula_integer(algebra, 0),
                  formula_replace(algebra, body->length, range.index, range.low)};
    return tabulate(scene, all, position,
                    formula_over(algebra, FORMULA_SUM_OVER, range,
                                 profile_width_at(scene.terms, body, position)));
}
