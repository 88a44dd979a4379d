// Constructors of profiles, which keep them short, and the profile of each operator.
#include "term/profile.h"

#include "symbolic/prove.h"
#include "term/table.h"

// A longer sequence is a tree of sequences, so that a layer is found quickly.
enum { SEQUENCE_MAX_PARTS = 16 };

Scene scene_where(Scene scene, const Formula *condition) {
    scene.assumptions = formula_and(scene.algebra, scene.assumptions, condition);
    return scene;
}

const Formula *scene_simplify(Scene scene, const Formula *formula) {
    return formula_simplify(scene.algebra, formula, scene.assumptions);
}

static const Profile *store(Scene scene, Profile node) {
    Arena *arena = algebra_arena(scene.algebra);
    node.length = scene_simplify(scene, node.length);
    node.assumptions = scene.assumptions;
    node.run_count = node.part_count == 0;
    node.holds_opaque = node.kind == PROFILE_OPAQUE;
    for (size_t i = 0; i < node.part_count; i++) {
        node.holds_opaque |= node.parts[i]->holds_opaque;
        node.tabulated |= node.parts[i]->tabulated;
        node.run_count = MIN(node.run_count + node.parts[i]->run_count, PROFILE_MAX_STEPS);
    }
    node.parts = arena_copy(arena, node.parts, node.part_count, sizeof *node.parts);
    node.tallies = ARENA_NEW(arena, Tally *, 1);
    return arena_copy(arena, &node, 1, sizeof node);
}

const Profile *profile_run(Scene scene, const Formula *width, const Formula *length) {
    return store(scene, (Profile){PROFILE_RUN, length, .width = scene_simplify(scene, width)});
}

const Profile *profile_empty(Scene scene) {
    const Formula *zero = formula_integer(scene.algebra, 0);
    return profile_run(scene, zero, zero);
}

static void append_part(Scene scene, GPtrArray *list, const Profile *part) {
    const Profile *last = list->len ? list->pdata[list->len - 1] : NULL;
    if (last && last->kind == PROFILE_RUN && part->kind == PROFILE_RUN &&
        last->width == part->width)
        list->pdata[list->len - 1] = (gpointer)profile_run(
            scene, part->width, formula_add(scene.algebra, last->length, part->length));
    else if (!formula_is_zero(part->length))
        g_ptr_array_add(list, (gpointer)part);
}

static const Profile *group(Scene scene, const Profile *const *parts, size_t count) {
    if (count <= 1)
        return count ? parts[0] : profile_empty(scene);
    const Profile *groups[SEQUENCE_MAX_PARTS];
    const Formula *length = formula_integer(scene.algebra, 0);
    size_t group_count = MIN(count, SEQUENCE_MAX_PARTS);
    for (size_t i = 0; i < group_count; i++) {
        size_t start = count * i / group_count, end = count * (i + 1) / group_count;
        groups[i] = group(scene, parts + start, end - start);
        length = formula_add(scene.algebra, length, groups[i]->length);
    }
    return store(scene,
                 (Profile){PROFILE_SEQUENCE, length, .part_count = group_count, .parts = groups});
}

const Profile *profile_sequence(Scene scene, const GPtrArray *parts) {
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    for (guint i = 0; i < parts->len; i++) {
        const Profile *part = parts->pdata[i];
        bool spliced = part->kind == PROFILE_SEQUENCE && part->part_count < SEQUENCE_MAX_PARTS;
        for (size_t j = 0; j < (spliced ? part->part_count : 1); j++)
            append_part(scene, list, spliced ? part->parts[j] : part);
    }
    return group(scene, (const Profile *const *)list->pdata, list->len);
}

const Profile *profile_repeat(Scene scene, const Profile *part, const Formula *times) {
    times = scene_simplify(scene, times);
    if (formula_is_one(times))
        return part;
    if (formula_is_zero(times))
        return profile_empty(scene);
    const Formula *length = formula_multiply(scene.algebra, times, part->length);
    if (part->kind == PROFILE_RUN)
        return profile_run(scene, part->width, length);
    return store(
        scene, (Profile){PROFILE_REPEAT, length, .part_count = 1, .parts = &part, .times = times});
}

const Profile *profile_chain(Scene scene, IndexRange range, bool descending, const Profile *body) {
    const Formula *length = formula_over(scene.algebra, FORMULA_SUM_OVER, range, body->length);
    if (body->kind == PROFILE_RUN && !formula_depends_on(body->width, range.index))
        return profile_run(scene, body->width, length);
    return store(scene, (Profile){PROFILE_CHAIN, length, .part_count = 1, .parts = &body,
                                  .range = range, .descending = descending});
}

const Profile *profile_table(Scene scene, IndexRange range, const Formula *width) {
    Scene inside = scene_where(scene, formula_in_range(scene.algebra, range));
    Profile layer = *profile_run(inside, width, formula_integer(scene.algebra, 1));
    layer.tabulated = true;
    return profile_chain(scene, range, false, store(inside, layer));
}

const Profile *profile_if(Scene scene, const Formula *condition, const Profile *then,
                          const Profile *otherwise) {
    const Formula *length = formula_if(scene.algebra, condition, then->length, otherwise->length);
    if (then == otherwise || condition->kind == FORMULA_TRUE)
        return then;
    if (then->kind == PROFILE_RUN && otherwise->kind == PROFILE_RUN) {
        const Formula *width =
            formula_is_zero(then->length) ? otherwise->width
            : formula_is_zero(otherwise->length)
                ? then->width
                : formula_if(scene.algebra, condition, then->width, otherwise->width);
        return profile_run(scene, width, length);
    }
    return store(scene,
                 (Profile){PROFILE_IF, length, .part_count = 2,
                           .parts = (const Profile *[]){then, otherwise}, .condition = condition});
}

const Profile *profile_opaque(Scene scene, const Term *network, const Formula *times,
                              const Formula *plus) {
    return store(scene, (Profile){PROFILE_OPAQUE, formula_offset(scene.algebra, network->depth, -1),
                                  .width = plus, .times = times, .network = network});
}

const Profile *profile_with_parts(Scene scene, const Profile *profile, const GPtrArray *parts) {
    Profile node = *profile;
    node.parts = (const Profile *const *)parts->pdata;
    return store(scene_where(scene, profile->assumptions), node);
}

// The indices of the generators being written out, with their values.
typedef struct {
    GPtrArray *indices, *values;
} Unrolled;

static const Profile *profile_of(Scene scene, Unrolled *unrolled, const Term *term);

static const Formula *at_indices(Scene scene, const Unrolled *unrolled, const Formula *formula) {
    return formula_substitute(
        scene.algebra, formula, (const Formula *const *)unrolled->indices->pdata,
        (const Formula *const *)unrolled->values->pdata, unrolled->indices->len);
}

static const Formula *bind(Scene scene, const Unrolled *unrolled, const Formula *formula) {
    return scene_simplify(scene, at_indices(scene, unrolled, formula));
}

// `parts` are the profiles of the operands as written.
static const Profile *join(Scene scene, GraphKind operation, const GPtrArray *parts) {
    g_autoptr(GPtrArray) list = g_ptr_array_sized_new(parts->len);
    for (guint i = parts->len; i-- > 0;)
        g_ptr_array_add(list, parts->pdata[i]);
    if (operation == GRAPH_COMPOSE || parts->len == 0)
        return profile_sequence(scene, list);
    for (guint count = list->len; count > 1; count = (count + 1) / 2)
        for (guint i = 0; i < count; i += 2)
            list->pdata[i / 2] =
                i + 1 < count ? (gpointer)profile_add(scene, list->pdata[i], list->pdata[i + 1])
                              : list->pdata[i];
    return list->pdata[0];
}

static const Profile *profile_at_index(Scene scene, Unrolled *unrolled, const Term *generator,
                                       const Formula *value) {
    formulas_add(unrolled->indices, generator->formulas[0]);
    formulas_add(unrolled->values, value);
    const Profile *profile = profile_of(scene, unrolled, generator->parts[0]);
    g_ptr_array_set_size(unrolled->indices, (gint)unrolled->indices->len - 1);
    g_ptr_array_set_size(unrolled->values, (gint)unrolled->values->len - 1);
    return profile;
}

// A generator's operands one by one, if they are at most `most`; else NULL.
static const Profile *write_out(Scene scene, Unrolled *unrolled, const Term *term, IndexRange range,
                                slong most) {
    slong operands = 0;
    if (!formula_get_integer(scene_simplify(scene, range_count(scene.algebra, range)), &operands) ||
        operands > most || *scene.steps >= PROFILE_MAX_STEPS)
        return NULL;
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    for (slong i = 0; i < operands; i++) {
        const Formula *value = formula_offset(scene.algebra, range.low, i);
        g_ptr_array_add(parts, (gpointer)profile_at_index(scene, unrolled, term, value));
    }
    return join(scene, term->operation, parts);
}

// A chain is much easier to count if its body is never empty, and often only one end's is.
static const Profile *profile_of_chain(Scene scene, Unrolled *unrolled, const Term *term,
                                       IndexRange range, const Profile *body) {
    Algebra *algebra = scene.algebra;
    const Formula *has_layers = formula_less(algebra, formula_integer(algebra, 0), body->length);
    bool never_empty =
        scene_simplify(scene_where(scene, formula_in_range(algebra, range)), has_layers)->kind ==
        FORMULA_TRUE;
    for (int at_high = 0; !never_empty && at_high < 2; at_high++) {
        IndexRange rest = {range.index, formula_offset(algebra, range.low, !at_high),
                           formula_offset(algebra, range.high, -at_high)};
        Scene inside = scene_where(scene, formula_in_range(algebra, rest));
        if (scene_simplify(inside, has_layers)->kind != FORMULA_TRUE)
            continue;
        const Formula *nonempty = formula_at_most(algebra, range.low, range.high);
        const Profile *end = profile_at_index(scene_where(scene, nonempty), unrolled, term,
                                              at_high ? range.high : range.low);
        g_autoptr(GPtrArray) parts = g_ptr_array_new();
        g_ptr_array_add(parts,
                        (gpointer)profile_chain(scene, rest, true,
                                                profile_of(inside, unrolled, term->parts[0])));
        g_ptr_array_insert(parts, !at_high,
                           (gpointer)profile_if(scene, nonempty, end, profile_empty(scene)));
        return profile_sequence(scene, parts);
    }
    const Profile *written =
        never_empty ? NULL : write_out(scene, unrolled, term, range, PROFILE_MAX_STEPS / 4);
    return written ? written : profile_chain(scene, range, true, body);
}

static const Profile *profile_of_generator(Scene scene, Unrolled *unrolled, const Term *term) {
    Algebra *algebra = scene.algebra;
    IndexRange range = {term->formulas[0], bind(scene, unrolled, term->formulas[1]),
                        bind(scene, unrolled, term->formulas[2])};
    const Formula *count = scene_simplify(scene, range_count(algebra, range));
    bool chained = term->operation == GRAPH_COMPOSE;
    if (formula_is_zero(count))
        return profile_empty(scene);
    if (!variables_contain(term->parts[0]->shape_variables, range.index)) {
        Scene inside = scene_where(scene, formula_at_most(algebra, range.low, range.high));
        const Profile *body = profile_of(inside, unrolled, term->parts[0]);
        return chained ? profile_repeat(scene, body, count)
                       : profile_stretch(scene, body, count, formula_integer(algebra, 0));
    }

    bool numeric = term->shape_variables->count <= unrolled->indices->len;
    const Profile *written = write_out(scene, unrolled, term, range,
                                       numeric ? PROFILE_MAX_UNROLLED : 4 * SEQUENCE_MAX_PARTS);
    if (written)
        return written;
    const Profile *body =
        profile_of(scene_where(scene, formula_in_range(algebra, range)), unrolled, term->parts[0]);
    return chained ? profile_of_chain(scene, unrolled, term, range, body)
                   : profile_add_over(scene, range, body);
}

static const Profile *profile_of_graph(Scene scene, const Term *term) {
    Algebra *algebra = scene.algebra;
    const Layers *layers = term_graph_layers(scene.terms, term);
    if (!layers)
        return profile_run(scene, formula_undefined(algebra, "the model is too large to measure"),
                           formula_offset(algebra, term->depth, -1));
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    for (size_t i = 0; i + 1 < layers->count; i++) {
        const Formula *width = formula_integer(algebra, (slong)layers->layers[i].map->rows);
        g_ptr_array_add(runs, (gpointer)profile_run(scene, width, formula_integer(algebra, 1)));
    }
    return profile_sequence(scene, runs);
}

static const Profile *profile_of_choice(Scene scene, Unrolled *unrolled, const Term *term) {
    const Formula *condition = bind(scene, unrolled, term->formulas[0]);
    if (condition->kind == FORMULA_TRUE || condition->kind == FORMULA_FALSE)
        return profile_of(scene, unrolled, term->parts[condition->kind == FORMULA_FALSE]);
    Scene otherwise = scene_where(scene, formula_not(scene.algebra, condition));
    const Profile *then = profile_of(scene_where(scene, condition), unrolled, term->parts[0]);
    return profile_if(scene, condition, then, profile_of(otherwise, unrolled, term->parts[1]));
}

static const Profile *profile_anew(Scene scene, Unrolled *unrolled, const Term *term) {
    const Formula *zero = formula_integer(scene.algebra, 0),
                  *one = formula_integer(scene.algebra, 1);
    switch (term->kind) {
    case TERM_ACTIVATION:
        return profile_run(scene, bind(scene, unrolled, term->inputs), one);
    case TERM_COMBINE: {
        g_autoptr(GPtrArray) parts = g_ptr_array_new();
        for (size_t i = 0; i < term->part_count; i++)
            g_ptr_array_add(parts, (gpointer)profile_of(scene, unrolled, term->parts[i]));
        return join(scene, term->operation, parts);
    }
    case TERM_GENERATE:
        return profile_of_generator(scene, unrolled, term);
    case TERM_REPEAT:
        return profile_repeat(scene, profile_of(scene, unrolled, term->parts[0]),
                              bind(scene, unrolled, term->formulas[0]));
    case TERM_COPIES:
        return profile_stretch(scene, profile_of(scene, unrolled, term->parts[0]),
                               bind(scene, unrolled, term->formulas[0]), zero);
    case TERM_IF:
        return profile_of_choice(scene, unrolled, term);
    case TERM_OPAQUE:
        return profile_opaque(scene,
                              term_opaque(scene.terms,
                                          at_indices(scene, unrolled, term->formulas[0]),
                                          at_indices(scene, unrolled, term->inputs),
                                          at_indices(scene, unrolled, term->outputs),
                                          at_indices(scene, unrolled, term->depth)),
                              one, zero);
    case TERM_GRAPH:
        return profile_of_graph(scene, term);
    default:
        return term->part_count ? profile_of(scene, unrolled, term->parts[0])
                                : profile_empty(scene);
    }
}

static const Profile *profile_of(Scene scene, Unrolled *unrolled, const Term *term) {
    Algebra *algebra = scene.algebra;
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    bool numeric = true;
    for (size_t i = 0; i < term->shape_variables->count; i++) {
        const Formula *value = term->shape_variables->items[i];
        guint place = 0;
        if (g_ptr_array_find(unrolled->indices, value, &place))
            value = unrolled->values->pdata[place];
        numeric &= formula_is_closed(value);
        formulas_add(items, value);
    }
    if (numeric)
        scene.assumptions = formula_bool(algebra, true);
    formulas_add(items, formula_integer(algebra, term->id));
    formulas_add(items, scene.assumptions);
    const Formula *key = formula_apply_list(algebra, FORMULA_LIST, items);
    const Profile *profile = g_hash_table_lookup(scene.terms->profiles, key);
    if (!profile) {
        *scene.steps += unrolled->indices->len > 0;
        profile = profile_anew(scene, unrolled, term);
        if (key->kind == FORMULA_LIST)
            g_hash_table_insert(scene.terms->profiles, (gpointer)key, (gpointer)profile);
    }
    return profile;
}

const Profile *term_profile(Terms *terms, const Term *term, const Formula *assumptions) {
    size_t steps = 0;
    Scene scene = {terms, terms->algebra, assumptions, &steps};
    const Formula *too_high = term_check_height(terms, term);
    if (too_high)
        return profile_run(scene, too_high, too_high);
    g_autoptr(GPtrArray) indices = g_ptr_array_new();
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    return profile_of(scene, &(Unrolled){indices, values}, term);
}
