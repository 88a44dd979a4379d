// One walk over a formula that visits each shared part once.
#include "symbolic/rewrite.h"

typedef struct {
    Algebra *algebra;
    FormulaRule *rule;
    void *data;
    GHashTable *done;
} Rewriting;

static const Formula *rewrite(const Rewriting *rewriting, const Formula *x);

static const Formula *rewrite_inside(const Rewriting *rewriting, const Formula *x) {
    Algebra *algebra = rewriting->algebra;
    if (formula_binds(x)) {
        IndexRange range;
        const Formula *body = formula_open(algebra, x, &range);
        const Formula *rewritten = rewrite(rewriting, body);
        range.low = rewrite(rewriting, range.low);
        range.high = rewrite(rewriting, range.high);
        bool same = rewritten == body && range.low == x->args[1] && range.high == x->args[2];
        return same ? x : formula_over(algebra, x->kind, range, rewritten);
    }
    g_autofree const Formula **args = g_new(const Formula *, x->count);
    bool same = true;
    for (size_t i = 0; i < x->count; i++) {
        args[i] = rewrite(rewriting, x->args[i]);
        same &= args[i] == x->args[i];
    }
    return same ? x : formula_rebuild(algebra, x, args);
}

static const Formula *rewrite(const Rewriting *rewriting, const Formula *x) {
    const Formula *result = g_hash_table_lookup(rewriting->done, x);
    if (!result) {
        result = rewriting->rule(rewriting->data, x);
        result = result ? result : rewrite_inside(rewriting, x);
        g_hash_table_insert(rewriting->done, (gpointer)x, (gpointer)result);
    }
    return result;
}

const Formula *formula_rewrite(Algebra *algebra, const Formula *formula, FormulaRule *rule,
                               void *data) {
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    return rewrite(&(Rewriting){algebra, rule, data, done}, formula);
}
