// The nonzeros of a network, from both sides, without its weights. Only a network's first and last
// maps ever merge with others, so those are kept apart and the rest is one count.
#include "symbolic/interval.h"
#include "symbolic/prove.h"
#include "term/ends.h"
#include "term/map_count.h"
#include "term/table.h"

// Which of the maps a count leaves out. Keeping all three spares a case distinction on the depth,
// at 1 of which the first map is the last and all three are 0.
enum { BUT_FIRST, BUT_LAST, BUT_ENDS, REST_COUNT };

typedef struct {
    MapCount first, last;
    Bracket rest[REST_COUNT], total;
    const Formula *reached; // as in a MapCount, in the maps between the ends
} Sparsity;

static Sparsity sparsity_of(Setting setting, const Term *term);

static Sparsity single(Setting setting, MapCount map) {
    Bracket none = bracket_exactly(formula_integer(setting.algebra, 0));
    return (Sparsity){map, map, {none, none, none}, .total = map_count_total(setting, map)};
}

static Sparsity with_core(Setting setting, MapCount first, Bracket core, MapCount last) {
    Bracket head = map_count_total(setting, first);
    Bracket tail = bracket_add(setting, core, map_count_total(setting, last));
    return (Sparsity){first,
                      last,
                      {tail, bracket_add(setting, core, head), core},
                      .total = bracket_add(setting, head, tail)};
}

static Sparsity choose(Setting setting, const Formula *condition, Sparsity a, Sparsity b) {
    a.first = map_count_choose(setting, condition, a.first, b.first);
    a.last = map_count_choose(setting, condition, a.last, b.last);
    for (size_t i = 0; i < REST_COUNT; i++)
        a.rest[i] = bracket_choose(setting, condition, a.rest[i], b.rest[i]);
    a.total = bracket_choose(setting, condition, a.total, b.total);
    a.reached = reached_if(setting, condition, a.reached, b.reached);
    return a;
}

static MapCount identity(Setting setting, const Formula *dimension) {
    return map_count_of_pattern(setting, pattern_identity(setting), dimension);
}

// A weight that may be irrational is rounded, perhaps down.
static const Formula *size_reached(Setting setting, const Formula *weight) {
    Algebra *algebra = setting.algebra;
    if (weight->random || weight->opaque || weight->kind == FORMULA_UNDEFINED)
        return NULL;
    const Formula *size = formula_unary(algebra, FORMULA_ABS, weight);
    return size->kind == FORMULA_NUMBER || surely_whole(algebra, size, setting.assumptions)
               ? size
               : formula_divide(algebra, size, formula_integer(algebra, 2));
}

// By the weights in a table's corners, or by a matrix's first few.
static const Formula *map_reached(Setting setting, const Term *term) {
    enum { CORNERS = 4, MOST_WEIGHTS = 16 };
    const Formula *one = formula_integer(setting.algebra, 1), *reached = NULL;
    slong rows = 0;
    bool table = term->kind == TERM_TABLE;
    formula_get_integer(term->outputs, &rows);
    size_t count = table ? CORNERS : MIN(MOST_WEIGHTS, term->formula_count - (size_t)rows);
    for (size_t i = 0; i < count; i++) {
        const Formula *place[] = {i & 1 ? term->outputs : one, i & 2 ? term->inputs : one};
        const Formula *weight =
            table ? formula_substitute(setting.algebra, term->formulas[2], term->formulas, place, 2)
                  : term->formulas[i];
        reached = reached_by_either(setting, reached, size_reached(setting, weight));
    }
    return reached;
}

static MapCount count_map(Setting setting, const Term *term) {
    const MapPattern *pattern = pattern_of_term(setting, term);
    MapCount map =
        pattern
            ? map_count_of_pattern(setting, pattern, formula_integer(setting.algebra, 1))
            : (term->kind == TERM_MATRIX ? map_count_of_matrix : map_count_of_table)(setting, term);
    map.reached = reached_by_either(setting, map.reached, map_reached(setting, term));
    const Formula *weight = term->kind == TERM_TABLE ? term->formulas[2] : NULL;
    if (weight && weight->kind == FORMULA_IF && formula_is_zero(weight->args[2]))
        weight = weight->args[1];
    map.common = weight && weight->kind == FORMULA_NUMBER ? weight : NULL;
    return map;
}

// From the widths alone.
static Sparsity count_densely(Setting setting, const Term *term) {
    Terms *terms = setting.terms;
    const Formula *second =
        term_layer(terms, term, formula_integer(setting.algebra, 2), setting.assumptions);
    const Formula *before_last = term_layer(terms, term, term->depth, setting.assumptions);
    MapCount first = map_count_unknown(setting, second, term->inputs);
    MapCount last = map_count_unknown(setting, term->outputs, before_last);
    const Formula *core = formula_subtract(
        setting.algebra, term_measure_bound(terms, term, MEASURE_PARAMS, setting.assumptions),
        bracket_add(setting, map_count_total(setting, first), map_count_total(setting, last)).high);
    return choose(setting, setting_is_deep(setting, term),
                  with_core(setting, first, bracket_up_to(setting, core), last),
                  single(setting, last));
}

static Sparsity count_graph(Setting setting, const Term *term) {
    const Layers *layers = term_graph_layers(setting.terms, term);
    if (!layers)
        return count_densely(setting, term);
    MapCount first = map_count_of_affine(setting, layers->layers[0].map), last = first;
    Bracket core = bracket_exactly(formula_integer(setting.algebra, 0));
    for (size_t i = 1; i < layers->count; i++) {
        core = i > 1 ? bracket_add(setting, core, map_count_total(setting, last)) : core;
        last = map_count_of_affine(setting, layers->layers[i].map);
    }
    return layers->count > 1 ? with_core(setting, first, core, last) : single(setting, first);
}

static MapCount count_opaque_end(Setting setting, const Term *term, bool last) {
    Terms *terms = setting.terms;
    const Formula *inner =
        opaque_layer(terms, term, last ? term->depth : formula_integer(setting.algebra, 2));
    MapCount map =
        map_count_unknown(setting, last ? term->outputs : inner, last ? inner : term->inputs);
    const Formula *biases =
        opaque_portion(terms, term, last ? PORTION_LAST_BIASES : PORTION_FIRST_BIASES);
    const Formula *all = opaque_portion(terms, term, last ? PORTION_LAST : PORTION_FIRST);
    map.of[COUNT_WEIGHTS] = bracket_exactly(formula_subtract(setting.algebra, all, biases));
    map.of[COUNT_BIASES] = bracket_exactly(biases);
    for (int i = COUNT_IN_ROW; i <= COUNT_IN_COLUMN; i++) {
        map.of[i].high = formula_binary(setting.algebra, FORMULA_MIN, map.of[i].high, all);
        map.of[i] = end_given(term, end_trait(last, END_COUNTS + i), map.of[i]);
    }
    return map;
}

static Sparsity count_opaque(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    const Formula *all = opaque_measure(setting.terms, term, MEASURE_NONZEROS);
    const Formula *last = opaque_portion(setting.terms, term, PORTION_LAST);
    const Formula *but_first =
        formula_subtract(algebra, all, opaque_portion(setting.terms, term, PORTION_FIRST));
    return (Sparsity){count_opaque_end(setting, term, false),
                      count_opaque_end(setting, term, true),
                      {bracket_exactly(but_first),
                       bracket_exactly(formula_subtract(algebra, all, last)),
                       bracket_if(setting, setting_is_deep(setting, term),
                                  bracket_exactly(formula_subtract(algebra, but_first, last)))},
                      .total = bracket_exactly(all)};
}

static Sparsity compose_two(Setting setting, Sparsity outer, const Formula *outer_deep,
                            Sparsity inner, const Formula *inner_deep) {
    MapCount seam = map_count_compose(setting, outer.first, inner.last);
    Bracket merged = map_count_total(setting, seam);
    Bracket added[] = {
        bracket_if(setting, inner_deep, bracket_add(setting, inner.rest[BUT_ENDS], merged)),
        bracket_if(setting, outer_deep, bracket_add(setting, outer.rest[BUT_ENDS], merged)),
        bracket_if(setting, formula_and(setting.algebra, outer_deep, inner_deep), merged)};
    Bracket kept[] = {outer.rest[BUT_FIRST], inner.rest[BUT_LAST],
                      bracket_add(setting, outer.rest[BUT_ENDS], inner.rest[BUT_ENDS])};
    Sparsity whole = {map_count_choose(setting, inner_deep, inner.first, seam),
                      .last = map_count_choose(setting, outer_deep, outer.last, seam)};
    for (size_t i = 0; i < REST_COUNT; i++)
        whole.rest[i] = bracket_add(setting, kept[i], added[i]);
    whole.total =
        bracket_add(setting, bracket_add(setting, kept[BUT_FIRST], kept[BUT_LAST]), merged);
    whole.reached =
        reached_by_either(setting, reached_by_either(setting, outer.reached, inner.reached),
                          reached_if(setting, formula_and(setting.algebra, outer_deep, inner_deep),
                                     seam.reached, NULL));
    return whole;
}

static Sparsity count_composition(Setting setting, const Term *term) {
    Sparsity outer = sparsity_of(setting, term->parts[0]);
    const Formula *outer_deep = setting_is_deep(setting, term->parts[0]);
    for (size_t i = 1; i < term->part_count; i++) {
        const Formula *inner_deep = setting_is_deep(setting, term->parts[i]);
        outer = compose_two(setting, outer, outer_deep, sparsity_of(setting, term->parts[i]),
                            inner_deep);
        outer_deep = formula_or(setting.algebra, outer_deep, inner_deep);
    }
    return outer;
}

// After a change to the last map, and to the first where that is the same one.
static Sparsity recount_last(Setting setting, const Formula *deep, Sparsity whole) {
    Bracket last = map_count_total(setting, whole.last);
    whole.rest[BUT_FIRST] =
        bracket_if(setting, deep, bracket_add(setting, whole.rest[BUT_ENDS], last));
    whole.total = bracket_add(setting, whole.rest[BUT_LAST], last);
    return whole;
}

// What the first maps of operands side by side share, what the last do, and what the only ones do.
static const MapSharing SHARED[][3] = {
    [GRAPH_PARALLEL] = {SHARE_NOTHING, SHARE_NOTHING, SHARE_NOTHING},
    [GRAPH_MERGE] = {SHARE_COLUMNS, SHARE_NOTHING, SHARE_COLUMNS},
    [GRAPH_SUM] = {SHARE_COLUMNS, SHARE_ROWS, SHARE_BOTH},
};

// Two operands, or else `a` at each index of the range.
typedef struct {
    Sparsity a, b;
    IndexRange range;
} Abreast;

static MapCount join_end(Setting setting, const Abreast *operands, bool last, MapSharing sharing) {
    MapCount a = last ? operands->a.last : operands->a.first;
    return operands->range.index
               ? map_count_join_over(setting, operands->range, a, sharing)
               : map_count_join(setting, a, last ? operands->b.last : operands->b.first, sharing);
}

static Bracket add_counts(Setting setting, IndexRange range, Bracket a, Bracket b) {
    return range.index ? bracket_sum(setting, range, a) : bracket_add(setting, a, b);
}

static Sparsity side_by_side(Setting setting, GraphKind operation, const Formula *deep,
                             const Abreast *operands) {
    const MapSharing *shared = SHARED[operation];
    Sparsity whole;
    for (int last = 0; last < 2; last++) {
        MapSharing usual = shared[deep->kind == FORMULA_FALSE ? 2 : last];
        MapCount map = join_end(setting, operands, last, usual);
        if (deep->kind != FORMULA_TRUE && usual != shared[2])
            map =
                map_count_choose(setting, deep, map, join_end(setting, operands, last, shared[2]));
        *(last ? &whole.last : &whole.first) = map;
    }
    for (size_t i = 0; i < REST_COUNT; i++)
        whole.rest[i] =
            add_counts(setting, operands->range, operands->a.rest[i], operands->b.rest[i]);
    whole.total = add_counts(setting, operands->range, operands->a.total, operands->b.total);
    whole.reached = operands->range.index
                        ? reached_over(setting, operands->range, operands->a.reached)
                        : reached_by_either(setting, operands->a.reached, operands->b.reached);
    if (operation != GRAPH_SUM)
        return whole;
    // Entries that fall on each other are never more than they were.
    const Formula *most = whole.total.high;
    whole = recount_last(setting, deep, whole);
    whole.total.high = most->opaque ? most : whole.total.high;
    return whole;
}

static Sparsity count_side_by_side(Setting setting, const Term *term) {
    const Formula *deep = setting_is_deep(setting, term);
    Sparsity whole = sparsity_of(setting, term->parts[0]);
    for (size_t i = 1; i < term->part_count; i++)
        whole = side_by_side(setting, term->operation, deep,
                             &(Abreast){whole, .b = sparsity_of(setting, term->parts[i])});
    return whole;
}

// Of networks with hidden layers, at each index of a range that is not empty.
static Sparsity chain_deep(Setting setting, IndexRange range, Sparsity each) {
    Algebra *algebra = setting.algebra;
    IndexRange later = {range.index, formula_offset(algebra, range.low, 1), range.high};
    MapCount outer = map_count_replace(setting, each.first, range.index,
                                       formula_offset(algebra, range.index, -1));
    Setting between = setting_where(setting, formula_in_range(algebra, later));
    MapCount seam = map_count_compose(between, outer, each.last);
    Sparsity chain =
        with_core(setting, map_count_replace(setting, each.first, range.index, range.high),
                  bracket_add(setting, bracket_sum(setting, range, each.rest[BUT_ENDS]),
                              bracket_sum(setting, later, map_count_total(setting, seam))),
                  map_count_replace(setting, each.last, range.index, range.low));
    chain.reached =
        reached_by_either(setting, reached_over(setting, range, each.reached),
                          reached_if(setting, formula_at_most(algebra, later.low, later.high),
                                     reached_over(setting, later, seam.reached), NULL));
    return chain;
}

static Sparsity count_chain(Setting setting, const Term *term, IndexRange range) {
    Algebra *algebra = setting.algebra;
    const Formula *some = formula_simplify(algebra, formula_at_most(algebra, range.low, range.high),
                                           setting.assumptions);
    Sparsity empty = single(setting, identity(setting, term->outputs));
    if (some->kind == FORMULA_FALSE)
        return empty;
    Setting nonempty = setting_where(setting, some);
    Setting inside = setting_within(setting, range, term->parts[0]);
    const Formula *deep = setting_is_deep(inside, term->parts[0]);
    if (formula_depends_on(deep, range.index))
        return count_densely(setting, term);
    Sparsity each = sparsity_of(inside, term->parts[0]), chain = each;
    if (deep->kind != FORMULA_FALSE)
        chain = chain_deep(setting_where(nonempty, deep), range, each);
    if (deep->kind != FORMULA_TRUE)
        chain = choose(setting, deep, chain,
                       single(setting, map_count_compose_over(nonempty, range, each.last)));
    return choose(setting, some, chain, empty);
}

// Of a generator, a repeat or copies.
static Sparsity count_many(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    IndexRange range = term_range(setting.terms, term);
    GraphKind operation = term_operation(term);
    if (operation == GRAPH_COMPOSE)
        return count_chain(setting, term, range);
    Setting nonempty = setting_where(setting, formula_at_most(algebra, range.low, range.high));
    Setting inside = setting_within(setting, range, term->parts[0]);
    return side_by_side(nonempty, operation, setting_is_deep(nonempty, term),
                        &(Abreast){sparsity_of(inside, term->parts[0]), .range = range});
}

static Sparsity count_choice(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    const Formula *condition = formula_simplify(algebra, term->formulas[0], setting.assumptions);
    if (condition->kind == FORMULA_TRUE || condition->kind == FORMULA_FALSE)
        return sparsity_of(setting, term->parts[condition->kind == FORMULA_FALSE]);
    Sparsity then = sparsity_of(setting_where(setting, condition), term->parts[0]);
    Setting otherwise = setting_where(setting, formula_not(algebra, condition));
    return choose(setting, condition, then, sparsity_of(otherwise, term->parts[1]));
}

static Sparsity count_scaled(Setting setting, const Term *term) {
    Sparsity whole = sparsity_of(setting, term->parts[0]);
    bool damped = term->kind == TERM_DAMP;
    PatternEntry factor =
        damped ? (PatternEntry){SIGN_POSITIVE, NULL} : pattern_entry(setting, term->formulas[0]);
    const Formula *deep = setting_is_deep(setting, term), *most = whole.total.high;
    MapCount first = map_count_scale(setting, whole.first, factor);
    whole.first = damped ? first : map_count_choose(setting, deep, whole.first, first);
    whole.last = map_count_scale(setting, whole.last, factor);
    whole.reached = damped ? NULL : whole.reached;
    if (!(factor.signs & SIGN_ZERO))
        return whole;
    whole = recount_last(setting, deep, whole);
    whole.total.high = factor.signs == SIGN_ZERO ? whole.total.high : most;
    return whole;
}

static Sparsity count_anew(Setting setting, const Term *term) {
    switch (term->kind) {
    case TERM_MATRIX:
    case TERM_TABLE:
        return single(setting, count_map(setting, term));
    case TERM_EYE:
        return single(setting, identity(setting, term->inputs));
    case TERM_ACTIVATION: {
        Sparsity eye = single(setting, identity(setting, term->inputs));
        return with_core(setting, eye.first, eye.rest[BUT_ENDS], eye.last);
    }
    case TERM_COMBINE:
        return (term->operation == GRAPH_COMPOSE ? count_composition : count_side_by_side)(setting,
                                                                                           term);
    case TERM_GENERATE:
    case TERM_REPEAT:
    case TERM_COPIES:
        return count_many(setting, term);
    case TERM_SCALE:
    case TERM_DAMP:
        return count_scaled(setting, term);
    case TERM_IF:
        return count_choice(setting, term);
    case TERM_OPAQUE:
        return count_opaque(setting, term);
    case TERM_GRAPH:
        return count_graph(setting, term);
    default:
        return sparsity_of(setting, term->parts[0]);
    }
}

static Sparsity sparsity_of(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    const Formula *key = setting_key(&setting, term);
    const Sparsity *known = g_hash_table_lookup(setting.terms->sparsities, key);
    if (known)
        return *known;
    Sparsity sparsity = count_anew(setting, term);
    if (key->kind == FORMULA_LIST)
        g_hash_table_insert(setting.terms->sparsities, (gpointer)key,
                            arena_copy(algebra_arena(algebra), &sparsity, 1, sizeof sparsity));
    return sparsity;
}

Bracket term_nonzeros(Terms *terms, const Term *term, const Formula *assumptions) {
    const Formula *too_high = term_check_height(terms, term);
    if (too_high)
        return bracket_exactly(too_high);
    Setting setting = {terms, terms->algebra, assumptions};
    return bracket_simplify(setting, sparsity_of(setting, term).total);
}

const Formula *term_size_reached(Terms *terms, const Term *term, const Formula *assumptions) {
    Setting setting = {terms, terms->algebra, assumptions};
    const Formula *reached = NULL;
    if (!term_check_height(terms, term)) {
        Sparsity whole = sparsity_of(setting, term);
        reached =
            reached_by_either(setting, whole.reached,
                              reached_by_either(setting, whole.first.reached, whole.last.reached));
    }
    reached = reached ? formula_simplify(terms->algebra, reached, assumptions) : NULL;
    return reached && surely_defined(terms->algebra, reached, assumptions)
               ? reached
               : formula_integer(terms->algebra, 0);
}

Bracket term_end_count(Terms *terms, const Term *term, int trait, const Formula *assumptions) {
    Setting setting = {terms, terms->algebra, assumptions};
    Sparsity whole = sparsity_of(setting, term);
    MapCount map = trait < END_FIELDS ? whole.first : whole.last;
    int field = trait % END_FIELDS - END_COUNTS;
    return bracket_simplify(setting,
                            field == COUNT_WEIGHTS ? map_count_total(setting, map) : map.of[field]);
}
