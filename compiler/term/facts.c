// What holds of any network. The goal's unknown measures become plain variables, and these facts
// become assumptions about them. That only forgets, so a proof stands and a refutation does not.
#include "term/facts.h"

#include "symbolic/algebra.h"
#include "symbolic/interval.h"
#include "symbolic/multiples.h"
#include "symbolic/rewrite.h"
#include "symbolic/stepwise.h"
#include "term/table.h"

typedef struct UnknownRewriting UnknownRewriting;
typedef const Formula *UnknownRewriter(UnknownRewriting *rewriting, const Formula *unknown);

struct UnknownRewriting {
    Terms *terms;
    const Formula *assumptions;
    UnknownRewriter *rewrite_unknown;
    GHashTable *done;
    guint reading;     // which one to take
    GPtrArray *bounds; // of the unknowns that became variables
};

// Sums are left as they are: an unknown in one may differ from term to term.
static const Formula *rewrite(UnknownRewriting *rewriting, const Formula *x) {
    if (x->count == 0 || formula_binds(x) || formula_is_closed(x) || x->kind == FORMULA_CALL)
        return x;
    const Formula *result = g_hash_table_lookup(rewriting->done, x);
    if (result)
        return result;
    if (x->kind == FORMULA_BOUNDED) {
        result = rewriting->rewrite_unknown(rewriting, x);
    } else {
        g_autofree const Formula **args = g_new(const Formula *, x->count);
        for (size_t i = 0; i < x->count; i++)
            args[i] = rewrite(rewriting, x->args[i]);
        result = formula_rebuild(rewriting->terms->algebra, x, args);
    }
    g_hash_table_insert(rewriting->done, (gpointer)x, (gpointer)result);
    return result;
}

static const Formula *other_reading(UnknownRewriting *rewriting, const Formula *unknown) {
    const GPtrArray *readings = g_hash_table_lookup(rewriting->terms->readings, unknown);
    return readings && rewriting->reading < readings->len ? readings->pdata[rewriting->reading]
                                                          : unknown;
}

// Adds a <= b, as one fact for each argument of a maximum in `a` or of a minimum in `b`.
static void state_order(Algebra *algebra, const Formula *a, const Formula *b, GPtrArray *facts) {
    Operands lows = operands_of(FORMULA_MAX, &a), highs = operands_of(FORMULA_MIN, &b);
    for (size_t i = 0; i < lows.count * highs.count; i++)
        formulas_add(facts, formula_at_most(algebra, lows.items[i % lows.count],
                                            highs.items[i / lows.count]));
}

static const Formula *as_variable(UnknownRewriting *rewriting, const Formula *unknown) {
    Algebra *algebra = rewriting->terms->algebra;
    const Formula *name = unknown->args[0];
    const Formula *variable = name->opaque ? g_hash_table_lookup(rewriting->done, name) : name;
    if (!variable) {
        variable = formula_variable(algebra, "measure", name->sort);
        g_hash_table_insert(rewriting->done, (gpointer)name, (gpointer)variable);
    }
    const Formula *low = unknown->args[1], *high = unknown->args[unknown->count - 1];
    if (!surely_defined(algebra, rewrite(rewriting, low), rewriting->assumptions))
        return variable;
    state_order(algebra, rewrite(rewriting, low), variable, rewriting->bounds);
    // In a branch that is not taken the bounds may cross, and must not contradict each other.
    if (unknown->count == 3)
        high = formula_simplify(algebra, formula_binary(algebra, FORMULA_MAX, low, high),
                                rewriting->assumptions);
    if (unknown->count == 3 &&
        surely_defined(algebra, rewrite(rewriting, high), rewriting->assumptions))
        state_order(algebra, variable, rewrite(rewriting, high), rewriting->bounds);
    return variable;
}

// The measures of one network.
typedef struct {
    Algebra *algebra;
    GPtrArray *facts;
    const Formula *inputs, *outputs, *depth, *width, *params, *neurons, *nonzeros, *size;
    const Formula *second, *before_last, *first_layer; // layers
    const Formula *first_map, *last_map;               // their parameters
    const Formula *portions[PORTION_COUNT];
} Anatomy;

static const Formula *plus(const Anatomy *f, const Formula *a, const Formula *b) {
    return formula_add(f->algebra, a, b);
}

static const Formula *minus(const Anatomy *f, const Formula *a, const Formula *b) {
    return formula_subtract(f->algebra, a, b);
}

static const Formula *twice(const Anatomy *f, const Formula *a) {
    return plus(f, a, a);
}

// The parameters of a map.
static const Formula *map_of(const Anatomy *f, const Formula *rows, const Formula *columns) {
    return formula_multiply(f->algebra, rows, formula_offset(f->algebra, columns, 1));
}

static void at_most(const Anatomy *f, const Formula *a, const Formula *b) {
    formulas_add(f->facts, formula_at_most(f->algebra, a, b));
}

static void equal_at_depth(const Anatomy *f, slong depth, const Formula *a, const Formula *b) {
    const Formula *there = formula_equal(f->algebra, f->depth, formula_integer(f->algebra, depth));
    formulas_add(f->facts, formula_implies(f->algebra, there, formula_equal(f->algebra, a, b)));
}

// Every layer has a neuron, and a map between layers of a and b has a * b >= a + b - 1 weights.
static void state_shape(const Anatomy *f) {
    Algebra *algebra = f->algebra;
    const Formula *rows = plus(f, f->neurons, f->outputs), *all = plus(f, rows, f->inputs);
    const Formula *layers[] = {f->inputs, f->outputs, f->second, f->before_last, f->width};
    for (size_t i = 0; i < G_N_ELEMENTS(layers); i++) {
        at_most(f, layers[i], f->width);
        at_most(f, plus(f, layers[i], f->depth), all);
        at_most(f, plus(f, layers[i], f->depth), f->params);
    }
    at_most(f, formula_integer(algebra, 1), f->second);
    at_most(f, formula_integer(algebra, 1), f->before_last);
    at_most(f, algebra->one, f->width);
    at_most(f, algebra->two, f->params);
    at_most(f, twice(f, f->depth), f->params);
    at_most(f, twice(f, f->second), f->params);
    at_most(f, twice(f, rows), f->params);
    at_most(f, minus(f, plus(f, plus(f, all, rows), f->neurons), f->depth), f->params);
    at_most(f, plus(f, f->first_map, twice(f, minus(f, rows, f->second))), f->params);
    at_most(f, plus(f, f->last_map, twice(f, f->neurons)), f->params);
    at_most(f, f->neurons,
            formula_multiply(algebra, formula_offset(algebra, f->depth, -1), f->width));
    at_most(f, f->params, map_of(f, rows, f->width));
    at_most(f, f->params, formula_multiply(algebra, f->depth, map_of(f, f->width, f->width)));
}

static void state_shallow(const Anatomy *f) {
    formulas_add(f->facts, formula_equal(f->algebra, f->first_layer, f->inputs));
    equal_at_depth(f, 1, f->second, f->outputs);
    equal_at_depth(f, 1, f->before_last, f->inputs);
    equal_at_depth(f, 1, f->neurons, formula_integer(f->algebra, 0));
    equal_at_depth(f, 1, f->params, map_of(f, f->outputs, f->inputs));
    equal_at_depth(f, 2, f->second, f->neurons);
    equal_at_depth(f, 2, f->before_last, f->neurons);
    equal_at_depth(f, 2, f->params,
                   plus(f, map_of(f, f->neurons, f->inputs), map_of(f, f->outputs, f->neurons)));
    at_most(f, f->width,
            formula_apply(f->algebra, FORMULA_MAX,
                          (const Formula *[]){f->inputs, f->outputs, f->neurons}, 3));
    formulas_add(
        f->facts,
        formula_or(f->algebra, formula_equal(f->algebra, f->depth, formula_integer(f->algebra, 1)),
                   formula_at_most(f->algebra, plus(f, f->first_map, f->last_map), f->params)));
}

static void state_weights(const Anatomy *f) {
    Algebra *algebra = f->algebra;
    const Formula *const *portions = f->portions, *zero = formula_integer(algebra, 0);
    at_most(f, f->nonzeros, f->params);
    formulas_add(f->facts, formula_equal(algebra, formula_equal(algebra, f->nonzeros, zero),
                                         formula_equal(algebra, f->size, zero)));
    at_most(f, portions[PORTION_FIRST_BIASES], portions[PORTION_FIRST]);
    at_most(f, portions[PORTION_LAST_BIASES], portions[PORTION_LAST]);
    at_most(f, portions[PORTION_FIRST], f->nonzeros);
    at_most(f, portions[PORTION_LAST], f->nonzeros);
    at_most(f, portions[PORTION_FIRST], f->first_map);
    at_most(f, portions[PORTION_LAST], f->last_map);
    equal_at_depth(f, 1, portions[PORTION_FIRST], f->nonzeros);
    equal_at_depth(f, 1, portions[PORTION_LAST], f->nonzeros);
    const Formula *ends = plus(f, portions[PORTION_FIRST], portions[PORTION_LAST]);
    formulas_add(f->facts,
                 formula_or(algebra, formula_equal(algebra, f->depth, formula_integer(algebra, 1)),
                            formula_at_most(algebra, ends, f->nonzeros)));
}

void facts_of_network(Terms *terms, const Term *network, GPtrArray *facts) {
    Algebra *algebra = terms->algebra;
    Anatomy f = {algebra,
                 facts,
                 network->inputs,
                 network->outputs,
                 network->depth,
                 opaque_measure(terms, network, MEASURE_WIDTH),
                 opaque_measure(terms, network, MEASURE_PARAMS),
                 opaque_measure(terms, network, MEASURE_NEURONS),
                 opaque_measure(terms, network, MEASURE_NONZEROS),
                 opaque_measure(terms, network, MEASURE_SIZE),
                 opaque_layer(terms, network, formula_integer(algebra, 2)),
                 .before_last = opaque_layer(terms, network, network->depth)};
    f.first_layer = opaque_layer(terms, network, algebra->one);
    f.first_map = map_of(&f, f.second, f.inputs);
    f.last_map = map_of(&f, f.outputs, f.before_last);
    for (Portion i = 0; i < PORTION_COUNT; i++)
        f.portions[i] = opaque_portion(terms, network, i);
    state_shape(&f);
    state_shallow(&f);
    state_weights(&f);
}

typedef struct {
    Terms *terms;
    const Formula *parameter;  // a network, or a list or function of them
    const Term *network;       // the one in hand
    bool named[MEASURE_COUNT]; // by the larger side, or by what is known
} RateMeasures;

static const Formula *bare(const Formula *x) {
    return x->kind == FORMULA_BOUNDED ? x->args[0] : x;
}

static const Formula *measure_of(const RateMeasures *rate, Measure measure) {
    const Term *network = rate->network;
    return measure > MEASURE_DEPTH
               ? object_measure(rate->terms, network->formulas[0], measure)
               : (const Formula *[]){network->inputs, network->outputs, network->depth}[measure];
}

// Which measure of the parameter, or of one of its items, the part is; else MEASURE_COUNT. That
// network is then the one in hand.
static Measure read_measure(RateMeasures *rate, const Formula *part) {
    const Formula *unknown = bare(part);
    rate->network = g_hash_table_lookup(rate->terms->parameters, rate->parameter);
    const Formula *item =
        unknown->kind == FORMULA_CALL && unknown->count == 2 ? unknown->args[1] : NULL;
    if (item && (item->kind == FORMULA_INDEX || item->kind == FORMULA_CALL) &&
        item->args[0] == rate->parameter)
        rate->network = term_opaque(rate->terms, item, NULL, NULL, NULL);
    // A dimension that is a formula may be named by its parts.
    bool plain = unknown->kind == FORMULA_VARIABLE || unknown->kind == FORMULA_CALL;
    for (Measure i = 0; plain && rate->network && i < MEASURE_COUNT; i++)
        if (unknown == bare(measure_of(rate, i)))
            return i;
    return MEASURE_COUNT;
}

static const Formula *notice_measure(void *data, const Formula *part) {
    RateMeasures *rate = data;
    Measure measure = read_measure(rate, part);
    for (Measure i = measure; i < MEASURE_COUNT; i++) // one variable may be both dimensions
        rate->named[i] |= bare(part) == bare(measure_of(rate, i));
    return part->kind == FORMULA_BOUNDED ? part : NULL;
}

// The first of these bounds that is in named measures, or NULL. Each follows from state_shape.
static const Formula *covered_bound(const RateMeasures *rate, Measure measure) {
    Algebra *algebra = rate->terms->algebra;
    const bool *named = rate->named;
    const Formula *width = measure_of(rate, MEASURE_WIDTH), *depth = rate->network->depth;
    const Formula *rows =
        formula_add(algebra, measure_of(rate, MEASURE_NEURONS), rate->network->outputs);
    if (measure == MEASURE_SIZE)
        return NULL;
    if (measure < MEASURE_DEPTH && named[MEASURE_WIDTH])
        return width;
    if (measure == MEASURE_DEPTH && named[MEASURE_NEURONS])
        return formula_offset(algebra, measure_of(rate, MEASURE_NEURONS), 1);
    if (named[MEASURE_PARAMS])
        return formula_divide(
            algebra, measure_of(rate, MEASURE_PARAMS),
            measure == MEASURE_DEPTH || measure == MEASURE_NEURONS ? algebra->two : algebra->one);
    if (measure <= MEASURE_DEPTH || !(named[MEASURE_WIDTH] || named[MEASURE_NEURONS]))
        return NULL;
    if (measure == MEASURE_WIDTH)
        return formula_add(algebra, rows, rate->network->inputs);
    if (measure == MEASURE_NEURONS)
        return formula_multiply(algebra, depth, width);
    return formula_multiply(algebra,
                            named[MEASURE_NEURONS] ? rows : formula_multiply(algebra, depth, width),
                            formula_offset(algebra, width, 1));
}

// In one form, whatever lower bound it had.
static const Formula *plain_measure(void *data, const Formula *part) {
    RateMeasures *rate = data;
    Measure measure = read_measure(rate, part);
    return measure < MEASURE_COUNT && part->count < 3 ? measure_of(rate, measure) : NULL;
}

static const Formula *bound_measure(void *data, const Formula *part) {
    RateMeasures *rate = data;
    Measure measure = read_measure(rate, part);
    if (measure == MEASURE_COUNT || part->count == 3)
        return NULL;
    const Formula *most = rate->named[measure] ? NULL : covered_bound(rate, measure);
    if (!most)
        return measure_of(rate, measure);
    Algebra *algebra = rate->terms->algebra;
    const Formula *bounded[] = {bare(part), formula_integer(algebra, measure <= MEASURE_PARAMS),
                                formula_rewrite(algebra, most, bound_measure, data)};
    return formula_apply(algebra, FORMULA_BOUNDED, bounded, G_N_ELEMENTS(bounded));
}

// The terms that may cover the others: those with the constant, or else the positive ones.
static const Formula *larger_side(Algebra *algebra, const Formula *goal, const Formula *constant) {
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    Operands terms =
        formula_is_inequality(goal) ? operands_of(FORMULA_ADD, goal->args) : (Operands){0};
    for (size_t i = 0; i < terms.count; i++)
        if (constant ? formula_depends_on(terms.items[i], constant)
                     : fmpq_sgn(coefficient_part(algebra, terms.items[i])->number) > 0)
            formulas_add(kept, terms.items[i]);
    return formula_apply_list(algebra, FORMULA_ADD, kept);
}

// Notices the measures that a known condition bounds from above.
static void notice_bounded(RateMeasures *rate, const Formula *known) {
    Algebra *algebra = rate->terms->algebra;
    for (size_t i = 0; known->kind == FORMULA_AND && i < known->count; i++)
        notice_bounded(rate, known->args[i]);
    if (known->kind == FORMULA_ALL_OVER)
        notice_bounded(rate, known->args[3]);
    if (formula_is_inequality(known))
        formula_rewrite(algebra, larger_side(algebra, formula_not(algebra, known), NULL),
                        notice_measure, rate);
    if (known->kind == FORMULA_IS_ZERO && known->opaque)
        formula_rewrite(algebra, known, notice_measure, rate);
}

ProofQuestion facts_bound_measures(Terms *terms, ProofQuestion question, const Formula *constant) {
    Algebra *algebra = terms->algebra;
    const Formula *larger = larger_side(algebra, question.goal, constant), *known = question.known;
    if (!formula_is_inequality(question.goal) || !question.goal->opaque)
        return question;
    const Formula *smaller = formula_subtract(algebra, larger, question.goal->args[0]);
    const Variables *variables = question.goal->variables;
    for (size_t i = 0; i < variables->count; i++) {
        if (variables->items[i]->sort != SORT_OBJECT)
            continue;
        RateMeasures rate = {terms, .parameter = variables->items[i]};
        notice_bounded(&rate, known);
        Operands facts = operands_of(FORMULA_AND, &known);
        for (size_t j = 0; !constant && j < facts.count; j++) // as d is in params(f) <= d^c
            if (formula_depends_on(facts.items[j], rate.parameter))
                formula_rewrite(algebra, facts.items[j], notice_measure, &rate);
        // Without a constant to mark the side, its terms may be left from an exact formula.
        if (constant || !(rate.named[MEASURE_PARAMS] || rate.named[MEASURE_WIDTH]))
            formula_rewrite(algebra, larger, notice_measure, &rate);
        smaller = formula_rewrite(algebra, smaller, bound_measure, &rate);
        larger = formula_rewrite(
            algebra, larger, constant || larger->binders ? plain_measure : bound_measure, &rate);
        question.known = formula_rewrite(algebra, question.known, plain_measure, &rate);
    }
    if (smaller->binders) // so that sums on the two sides come out alike
        smaller = formula_majorant(algebra, smaller, question.known);
    question.goal =
        formula_unary(algebra, question.goal->kind, formula_subtract(algebra, larger, smaller));
    return question;
}

// An inequality with the bound of each inexact measure that is a term of it, which implies it.
static const Formula *at_worst(Algebra *algebra, const Formula *goal) {
    if (!formula_is_inequality(goal))
        return goal;
    g_autoptr(GPtrArray) terms = g_ptr_array_new();
    formulas_add_flat(terms, FORMULA_ADD, goal->args[0]);
    for (guint i = 0; i < terms->len; i++) {
        const Formula *atom = monomial_part(algebra, terms->pdata[i]);
        const Formula *factor = coefficient_part(algebra, terms->pdata[i]);
        if (atom->kind == FORMULA_BOUNDED && atom->count == 3 &&
            atom->args[0]->kind == FORMULA_CALL && atom->args[0]->args[1]->kind == FORMULA_CALL)
            terms->pdata[i] = (gpointer)formula_multiply(
                algebra, factor, atom->args[fmpq_sgn(factor->number) < 0 ? 2 : 1]);
    }
    return formula_unary(algebra, goal->kind, formula_apply_list(algebra, FORMULA_ADD, terms));
}

// A goal in plain variables.
typedef struct {
    const Formula *goal, *given, *facts;
} PlainGoal;

static PlainGoal question_where(Algebra *algebra, PlainGoal question, const Formula *condition) {
    question.given = formula_and(algebra, question.given, condition);
    return question;
}

// Puts in the value of each variable that an equation among the facts gives.
static PlainGoal solve_equations(Algebra *algebra, PlainGoal question) {
    Operands facts = operands_of(FORMULA_AND, &question.facts);
    for (size_t i = 0; i < facts.count; i++) {
        const Formula *fact = facts.items[i], *slope = NULL, *rest = NULL;
        for (size_t j = fact->variables->count; fact->kind == FORMULA_IS_ZERO && j-- > 0;) {
            const Formula *variable = fact->variables->items[j];
            if (formula_depends_on(question.given, variable) ||
                !split_linear(algebra, fact->args[0], variable, &slope, &rest) ||
                !formula_is_number(slope) || !fmpq_is_pm1(slope->number))
                continue;
            const Formula *value = formula_negate(algebra, formula_multiply(algebra, slope, rest));
            question.goal = formula_replace(algebra, question.goal, variable, value);
            question.facts = formula_replace(algebra, question.facts, variable, value);
            return solve_equations(algebra, question);
        }
    }
    return question;
}

static PlainGoal simplified(Algebra *algebra, PlainGoal question) {
    g_autoptr(GPtrArray) facts = g_ptr_array_new();
    formulas_add_flat(facts, FORMULA_AND, question.facts);
    for (guint i = 0; i < facts->len; i++)
        facts->pdata[i] = (gpointer)formula_simplify(algebra, facts->pdata[i], question.given);
    question.facts = formula_apply_list(algebra, FORMULA_AND, facts);
    question = solve_equations(algebra, question);
    question.goal = formula_simplify(algebra, question.goal, question.given);
    return question;
}

// The conditions in `cases` are split on if the goal has none of its own.
static bool holds_by_cases(Algebra *algebra, PlainGoal question, const GPtrArray *cases,
                           int *steps) {
    if (--*steps < 0)
        return false;
    question = simplified(algebra, question);
    const Formula *goal = question.goal, *split = find_case(algebra, goal, true);
    const Formula *known = formula_and(algebra, question.given, question.facts);
    if (goal->kind == FORMULA_IS_ZERO)
        goal = formula_between(algebra, algebra->zero, goal->args[0], algebra->zero);
    Operands parts = operands_of(FORMULA_AND, &goal);
    bool proved = !split && known->kind != FORMULA_UNDEFINED;
    for (size_t i = 0; proved && i < parts.count; i++)
        proved = multiples_prove(algebra, parts.items[i], known);
    if (proved || known->kind == FORMULA_FALSE)
        return true;
    if (!split && goal->kind == FORMULA_OR)
        split = goal->args[0]->variables->count < goal->args[1]->variables->count ? goal->args[0]
                                                                                  : goal->args[1];
    for (guint i = 0; !split && i < cases->len; i++) {
        split = formula_simplify(algebra, cases->pdata[i], question.given);
        split = formula_is_closed(split) ? NULL : split;
    }
    return split &&
           holds_by_cases(algebra, question_where(algebra, question, formula_not(algebra, split)),
                          cases, steps) &&
           holds_by_cases(algebra, question_where(algebra, question, split), cases, steps);
}

static bool follows_from_facts(Terms *terms, const Formula *goal, const Formula *assumptions) {
    Algebra *algebra = terms->algebra;
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) facts = g_ptr_array_new();
    g_autoptr(GPtrArray) general = g_ptr_array_new();
    g_autoptr(GPtrArray) cases = g_ptr_array_new();
    UnknownRewriting rewriting = {terms, assumptions, as_variable, done, 0, facts};
    const Variables *named = variables_union(algebra, goal->variables, assumptions->variables);
    for (size_t i = 0; i < named->count; i++) {
        const Term *network = g_hash_table_lookup(terms->parameters, named->items[i]);
        if (!network)
            continue;
        facts_of_network(terms, network, general);
        formulas_add(cases,
                     rewrite(&rewriting, formula_at_most(algebra, network->depth, algebra->one)));
    }
    if (general->len == 0)
        return false;
    PlainGoal question = {rewrite(&rewriting, at_worst(algebra, goal)),
                          .given = rewrite(&rewriting, assumptions)};
    for (guint i = 0; i < general->len; i++)
        formulas_add(facts, rewrite(&rewriting, general->pdata[i]));
    question.facts = formula_apply_list(algebra, FORMULA_AND, facts);
    int steps = FACTS_MAX_CASES;
    return holds_by_cases(algebra, question, cases, &steps);
}

bool facts_prove(Terms *terms, const Formula *goal, const Formula *assumptions) {
    if (!goal->opaque)
        return false;
    bool proved = goal->kind == FORMULA_AND;
    for (size_t i = 0; proved && i < goal->count; i++)
        proved =
            formula_prove(terms->algebra, goal->args[i], assumptions, NULL) == VERDICT_PROVED ||
            facts_prove(terms, goal->args[i], assumptions);
    if (goal->kind == FORMULA_AND)
        return proved;
    proved = follows_from_facts(terms, goal, assumptions);
    for (guint reading = 0; !proved; reading++) {
        g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
        const Formula *other = rewrite(
            &(UnknownRewriting){terms, assumptions, other_reading, done, reading, NULL}, goal);
        if (other == goal)
            return false;
        proved = follows_from_facts(terms, other, assumptions) ||
                 formula_decide_briefly(terms->algebra, other, assumptions, NULL, NULL) ==
                     VERDICT_PROVED;
    }
    return true;
}
