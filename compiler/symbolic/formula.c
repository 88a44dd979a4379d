// The table of formulas, and the constructors that pick each kind's normal form.
#include <string.h>

#include "symbolic/algebra.h"

static guint node_hash(gconstpointer node) {
    return ((const Formula *)node)->hash;
}

static gboolean nodes_equal(gconstpointer left, gconstpointer right) {
    const Formula *a = left, *b = right;
    if (a->kind != b->kind || a->count != b->count || a->sort != b->sort)
        return FALSE;
    if (a->kind == FORMULA_NUMBER)
        return fmpq_equal(a->number, b->number);
    if (a->kind == FORMULA_UNDEFINED || a->kind == FORMULA_SYMBOL)
        return g_str_equal(a->name, b->name);
    return a->count == 0 || memcmp(a->args, b->args, a->count * sizeof *a->args) == 0;
}

static guint query_hash(gconstpointer key) {
    const Query *query = key;
    return hash_combine(hash_combine(query->formula->hash, query->assumptions->hash),
                        query->effort);
}

static gboolean queries_equal(gconstpointer left, gconstpointer right) {
    const Query *a = left, *b = right;
    return a->formula == b->formula && a->assumptions == b->assumptions && a->effort == b->effort;
}

void *memo_find(GHashTable *memo, Query query) {
    return g_hash_table_lookup(memo, &query);
}

void memo_store(Algebra *algebra, GHashTable *memo, Query query, const void *answer) {
    g_hash_table_insert(memo, arena_copy(algebra->arena, &query, 1, sizeof query),
                        (gpointer)answer);
}

Algebra *algebra_new(Arena *arena) {
    Algebra *algebra = ARENA_NEW(arena, Algebra, 1);
    algebra->arena = arena;
    algebra->formulas = arena_hash_table(arena, node_hash, nodes_equal);
    algebra->simplified = arena_hash_table(arena, query_hash, queries_equal);
    algebra->intervals = arena_hash_table(arena, query_hash, queries_equal);
    algebra->sizes = arena_hash_table(arena, query_hash, queries_equal);
    algebra->verdicts = arena_hash_table(arena, query_hash, queries_equal);
    algebra->no_variables = ARENA_NEW(arena, Variables, 1);
    algebra->zero = formula_integer(algebra, 0);
    algebra->one = formula_integer(algebra, 1);
    algebra->minus_one = formula_integer(algebra, -1);
    algebra->two = formula_integer(algebra, 2);
    algebra->truth = algebra_intern(algebra, FORMULA_TRUE, NULL, 0);
    algebra->falsehood = algebra_intern(algebra, FORMULA_FALSE, NULL, 0);
    for (size_t i = 0; i < FORMULA_MAX_BINDERS; i++)
        algebra->bound_variables[i] = formula_variable(algebra, "i", SORT_INT);
    return algebra;
}

Arena *algebra_arena(Algebra *algebra) {
    return algebra->arena;
}

static Formula *store(Algebra *algebra, const Formula *node) {
    Formula *fresh = arena_copy(algebra->arena, node, 1, sizeof *node);
    fresh->id = algebra->next_id++;
    fresh->variables = algebra->no_variables;
    return fresh;
}

const Formula *formula_number(Algebra *algebra, const fmpq *value) {
    if (rational_bits(value) > NUMBER_MAX_BITS)
        return formula_undefined(algebra, "a number has more than %d bits", NUMBER_MAX_BITS);
    Formula node = {.kind = FORMULA_NUMBER, .hash = rational_hash(value), .number = value};
    node.sort = !fmpz_is_one(fmpq_denref(value)) ? SORT_REAL
                : fmpq_sgn(value) < 0            ? SORT_INT
                                                 : SORT_NAT;
    const Formula *known = g_hash_table_lookup(algebra->formulas, &node);
    if (known)
        return known;
    node.number = arena_copy_rationals(algebra->arena, value, 1);
    Formula *fresh = store(algebra, &node);
    g_hash_table_add(algebra->formulas, fresh);
    return fresh;
}

const Formula *formula_integer(Algebra *algebra, slong value) {
    g_auto(Rational) number = RATIONAL_ZERO;
    fmpz_set_si(fmpq_numref(number), value);
    return formula_number(algebra, number);
}

static const Formula *named_leaf(Algebra *algebra, FormulaKind kind, Sort sort, const char *name) {
    Formula node = {.kind = kind, .sort = sort, .hash = g_str_hash(name), .name = name};
    const Formula *known = g_hash_table_lookup(algebra->formulas, &node);
    if (known)
        return known;
    node.name = arena_printf(algebra->arena, "%s", name);
    node.opaque = sort == SORT_OBJECT;
    Formula *fresh = store(algebra, &node);
    g_hash_table_add(algebra->formulas, fresh);
    return fresh;
}

const Formula *formula_undefined(Algebra *algebra, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return named_leaf(algebra, FORMULA_UNDEFINED, SORT_REAL, message);
}

const Formula *formula_symbol(Algebra *algebra, const char *name) {
    return named_leaf(algebra, FORMULA_SYMBOL, SORT_OBJECT, name);
}

const Formula *formula_new_symbol(Algebra *algebra, const char *name) {
    return store(algebra, &(Formula){.kind = FORMULA_SYMBOL,
                                     .sort = SORT_OBJECT,
                                     .opaque = true,
                                     .hash = hash_combine(2, algebra->next_id),
                                     .name = arena_printf(algebra->arena, "%s", name)});
}

const Formula *formula_variable(Algebra *algebra, const char *name, Sort sort) {
    Formula *variable =
        store(algebra, &(Formula){.kind = FORMULA_VARIABLE,
                                  .sort = sort,
                                  .opaque = sort == SORT_OBJECT,
                                  .hash = hash_combine(1, algebra->next_id),
                                  .name = arena_printf(algebra->arena, "%s", name)});
    Variables *itself = arena_alloc(algebra->arena, 1, sizeof *itself + sizeof variable);
    itself->count = 1;
    itself->items[0] = variable;
    variable->variables = itself;
    return variable;
}

static Sort widest_sort(const Formula *const *args, size_t count) {
    Sort sort = SORT_NAT;
    for (size_t i = 0; i < count; i++)
        if (args[i]->kind != FORMULA_UNDEFINED)
            sort = MAX(sort, args[i]->sort);
    return sort;
}

static Sort sort_of(FormulaKind kind, const Formula *const *args, size_t count) {
    switch (kind) {
    case FORMULA_ADD:
    case FORMULA_MULTIPLY:
    case FORMULA_MIN:
    case FORMULA_MOD:
    case FORMULA_LIST:
        return widest_sort(args, count);
    case FORMULA_MAX:
        for (size_t i = 0; i < count; i++)
            if (args[i]->sort == SORT_NAT && widest_sort(args, count) == SORT_INT)
                return SORT_NAT;
        return widest_sort(args, count);
    case FORMULA_POWER:
        return args[1]->sort == SORT_NAT ? args[0]->sort : SORT_REAL;
    case FORMULA_ABS:
        return formula_has_integer_sort(args[0]) ? SORT_NAT : SORT_REAL;
    case FORMULA_FLOOR:
    case FORMULA_CEIL:
        return SORT_INT;
    case FORMULA_IF:
        return widest_sort(args + 1, 2);
    case FORMULA_INDEX:
    case FORMULA_BOUNDED:
        return args[0]->sort == SORT_OBJECT ? SORT_REAL : args[0]->sort;
    case FORMULA_SUM_OVER:
    case FORMULA_PRODUCT_OVER:
    case FORMULA_MAX_OVER:
    case FORMULA_ALL_OVER:
        return args[3]->sort;
    default:
        return kind >= FORMULA_TRUE && kind <= FORMULA_OR ? SORT_BOOL : SORT_REAL;
    }
}

static bool may_be_undefined(FormulaKind kind, const Formula *const *args) {
    if (kind == FORMULA_POWER)
        return args[1]->sort != SORT_NAT && !formula_is_positive_number(args[0]);
    if (kind == FORMULA_MOD)
        return !formula_is_number(args[1]);
    return kind == FORMULA_LN || kind == FORMULA_LOG2 || kind == FORMULA_ASIN ||
           kind == FORMULA_ACOS || kind == FORMULA_INDEX || kind == FORMULA_MAX_OVER;
}

static const Formula *intern(Algebra *algebra, FormulaKind kind, Sort sort,
                             const Formula *const *args, size_t count) {
    Formula node = {.kind = kind, .sort = sort, .hash = kind, .args = args, .count = count};
    for (size_t i = 0; i < count; i++)
        node.hash = hash_combine(node.hash, args[i]->hash);
    const Formula *known = g_hash_table_lookup(algebra->formulas, &node);
    if (known)
        return known;

    node.opaque = kind == FORMULA_CALL;
    node.random = kind == FORMULA_UNIFORM || kind == FORMULA_BROWNIAN;
    node.forked = kind == FORMULA_IF;
    const Variables *variables = algebra->no_variables;
    for (size_t i = 0; i < count; i++) {
        node.opaque |= args[i]->opaque;
        node.random |= args[i]->random;
        node.forked |= args[i]->forked;
        node.partial |= args[i]->partial || args[i]->kind == FORMULA_UNDEFINED;
        node.height = MAX(node.height, args[i]->height + 1);
        node.binders = MAX(node.binders, args[i]->binders);
        variables = variables_union(algebra, variables, args[i]->variables);
    }
    if (node.height > FORMULA_MAX_HEIGHT)
        return formula_undefined(algebra, "a formula nests more than %d deep", FORMULA_MAX_HEIGHT);
    node.partial |= variables->count > 0 && !node.opaque && may_be_undefined(kind, args);
    if (formula_binds(&node)) {
        node.binders = MAX(node.binders, args[3]->binders + 1);
        variables = variables_without(algebra, variables, args[0]);
    }
    node.args = arena_copy(algebra->arena, args, count, sizeof *args);
    Formula *fresh = store(algebra, &node);
    fresh->variables = variables;
    g_hash_table_add(algebra->formulas, fresh);
    return fresh;
}

const Formula *algebra_intern(Algebra *algebra, FormulaKind kind, const Formula *const *args,
                              size_t count) {
    return intern(algebra, kind, sort_of(kind, args, count), args, count);
}

static const Formula *first_undefined(const Formula *const *args, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (args[i]->kind == FORMULA_UNDEFINED)
            return args[i];
    return NULL;
}

const Formula *formula_call(Algebra *algebra, Sort sort, const Formula *head,
                            const Formula *const *args, size_t count) {
    const Formula *undefined = first_undefined(args, count);
    if (undefined)
        return undefined;
    g_autofree const Formula **all = g_new(const Formula *, count + 1);
    all[0] = head;
    for (size_t i = 0; i < count; i++)
        all[i + 1] = args[i];
    return intern(algebra, FORMULA_CALL, sort, all, count + 1);
}

const Formula *formula_apply(Algebra *algebra, FormulaKind kind, const Formula *const *args,
                             size_t count) {
    if (kind == FORMULA_IF && count == 3)
        return formula_if(algebra, args[0], args[1], args[2]);
    if (kind == FORMULA_AND || kind == FORMULA_OR)
        return normal_connective(algebra, kind, args, count);
    if (kind >= FORMULA_SUM_OVER && count == 4)
        return formula_over(algebra, kind, (IndexRange){args[0], args[1], args[2]}, args[3]);
    const Formula *undefined = first_undefined(args, count);
    if (undefined)
        return undefined;
    switch (kind) {
    case FORMULA_ADD:
        return normal_add(algebra, args, count);
    case FORMULA_MULTIPLY:
        return normal_multiply(algebra, args, count);
    case FORMULA_POWER:
        return normal_power(algebra, args[0], args[count - 1]);
    case FORMULA_LN:
    case FORMULA_LOG2:
        return normal_logarithm(algebra, kind, args[0]);
    case FORMULA_UNIFORM:
    case FORMULA_BROWNIAN:
        return normal_draw(algebra, kind, args, count);
    case FORMULA_IS_ZERO:
    case FORMULA_IS_POSITIVE:
    case FORMULA_IS_NONNEGATIVE:
        return normal_comparison(algebra, kind, args[0]);
    case FORMULA_NOT:
        return normal_not(algebra, args[0]);
    default:
        return normal_function(algebra, kind, args, count);
    }
}

const Formula *formula_rebuild(Algebra *algebra, const Formula *formula,
                               const Formula *const *args) {
    if (formula->count == 0 || memcmp(args, formula->args, formula->count * sizeof *args) == 0)
        return formula;
    if (formula->kind == FORMULA_CALL)
        return formula_call(algebra, formula->sort, args[0], args + 1, formula->count - 1);
    return formula_apply(algebra, formula->kind, args, formula->count);
}

const Formula *formula_unary(Algebra *algebra, FormulaKind kind, const Formula *x) {
    return formula_apply(algebra, kind, &x, 1);
}

const Formula *formula_binary(Algebra *algebra, FormulaKind kind, const Formula *x,
                              const Formula *y) {
    return formula_apply(algebra, kind, (const Formula *[]){x, y}, 2);
}

const Formula *formula_bool(Algebra *algebra, bool value) {
    return value ? algebra->truth : algebra->falsehood;
}

const Formula *formula_pi(Algebra *algebra) {
    return algebra_intern(algebra, FORMULA_PI, NULL, 0);
}

bool formula_get_integer(const Formula *formula, slong *value) {
    if (!formula_is_whole_number(formula) || !fmpz_fits_si(fmpq_numref(formula->number)))
        return false;
    *value = fmpz_get_si(fmpq_numref(formula->number));
    return true;
}

static gint compare_ages(gconstpointer left, gconstpointer right) {
    const Formula *a = *(const Formula *const *)left, *b = *(const Formula *const *)right;
    return (a->id > b->id) - (a->id < b->id);
}

void formulas_sort_unique(GPtrArray *list) {
    g_ptr_array_sort(list, compare_ages);
    guint kept = 0;
    for (guint i = 0; i < list->len; i++)
        if (kept == 0 || list->pdata[kept - 1] != list->pdata[i])
            list->pdata[kept++] = list->pdata[i];
    g_ptr_array_set_size(list, kept);
}

void formulas_add_flat(GPtrArray *list, FormulaKind kind, const Formula *formula) {
    Operands operands = operands_of(kind, &formula);
    for (size_t i = 0; i < operands.count; i++)
        formulas_add(list, operands.items[i]);
}
