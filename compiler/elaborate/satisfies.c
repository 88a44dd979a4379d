// The function is applied once, to variables. Its result is a condition in normal form, whose sums
// become linear forms; whatever in them is not linear becomes a term.
#include "elaborate/satisfies.h"

#include "elaborate/call.h"
#include "elaborate/coerce.h"
#include "elaborate/describe.h"
#include "elaborate/evaluate.h"
#include "elaborate/external.h"
#include "elaborate/limits.h"
#include "elaborate/lists.h"
#include "elaborate/subject.h"
#include "elaborate/verdict.h"
#include "symbolic/print.h"
#include "symbolic/valuation.h"

enum { MOST_PORTS = 1 << 16, MOST_PARTS = 1 << 18 };

typedef struct {
    Evaluator *ev;
    GHashTable *ports;       // by variable or term: its index, plus one
    GHashTable *expressions; // by formula
    GPtrArray *terms;
    size_t variable_count, parts;
    const char *obstacle;
} Linearizer;

static void refuse(Linearizer *linearizer, const Formula *formula) {
    if (!linearizer->obstacle)
        linearizer->obstacle = arena_printf(linearizer->ev->arena, "%s can't be bounded",
                                            formula_brief(linearizer->ev->algebra, formula));
}

// The arguments; or for a formula over a range, its body at each index. Free the array.
static GPtrArray *parts_of(Linearizer *linearizer, const Formula *formula) {
    Algebra *algebra = linearizer->ev->algebra;
    GPtrArray *parts = g_ptr_array_new();
    slong low = 0, high = (slong)formula->count - 1;
    IndexRange range;
    const Formula *body = formula_binds(formula) ? formula_open(algebra, formula, &range) : NULL;
    if (body && !(formula_get_integer(range.low, &low) && formula_get_integer(range.high, &high)))
        refuse(linearizer, formula);
    for (slong i = low; i <= high && !linearizer->obstacle; i++) {
        formulas_add(parts,
                     body ? formula_replace(algebra, body, range.index, formula_integer(algebra, i))
                          : formula->args[i]);
        if (++linearizer->parts > MOST_PARTS)
            linearizer->obstacle =
                arena_printf(linearizer->ev->arena, "it is past the limit of %d parts", MOST_PARTS);
    }
    return parts;
}

static const Expression *expression_of(Linearizer *linearizer, const Formula *formula);

// condition ? a : b
static const Expression *choice_of(Linearizer *linearizer, const Formula *condition,
                                   const Expression *a, const Expression *b) {
    Expressions *table = linearizer->ev->expressions;
    bool all = condition->kind == FORMULA_AND || condition->kind == FORMULA_ALL_OVER;
    if (condition->kind == FORMULA_NOT)
        return choice_of(linearizer, condition->args[0], b, a);
    if (all || condition->kind == FORMULA_OR) {
        g_autoptr(GPtrArray) parts = parts_of(linearizer, condition);
        for (guint i = 0; i < parts->len; i++)
            *(all ? &a : &b) = choice_of(linearizer, parts->pdata[i], a, b);
        return all ? a : b;
    }
    if (condition->kind < FORMULA_IS_ZERO || condition->kind > FORMULA_IS_NONNEGATIVE) {
        refuse(linearizer, condition);
        return a;
    }
    const Expression *x = expression_of(linearizer, condition->args[0]);
    if (condition->kind == FORMULA_IS_POSITIVE)
        return expression_select(table, x, a, b);
    ScalarOp fails = condition->kind == FORMULA_IS_ZERO ? SCALAR_ABS : SCALAR_NEGATE;
    return expression_select(table, expression_apply(table, fails, x, NULL, NULL), b, a);
}

static const Expression *constant_of(Linearizer *linearizer, const Formula *formula) {
    Evaluator *ev = linearizer->ev;
    g_autoptr(Valuation) valuation = valuation_new(ev->algebra);
    g_auto(Ball) ball = BALL_ZERO;
    if (formula->kind == FORMULA_NUMBER)
        return expression_rational(ev->expressions, formula->number);
    bool enclosed = valuation_ball(valuation, ball, formula, EXPRESSION_CONSTANT_BITS, NULL);
    return enclosed && arb_is_finite(ball) ? expression_ball(ev->expressions, ball) : NULL;
}

static const Expression *build_expression(Linearizer *linearizer, const Formula *formula) {
    Expressions *table = linearizer->ev->expressions;
    size_t port = GPOINTER_TO_SIZE(g_hash_table_lookup(linearizer->ports, formula));
    if (formula->kind == FORMULA_VARIABLE)
        return port ? expression_input(table, port - 1) : NULL;
    if (formula_is_closed(formula))
        return constant_of(linearizer, formula);
    if (formula->kind == FORMULA_IF)
        return choice_of(linearizer, formula->args[0], expression_of(linearizer, formula->args[1]),
                         expression_of(linearizer, formula->args[2]));
    ScalarOp op = formula->kind == FORMULA_SUM_OVER       ? SCALAR_ADD
                  : formula->kind == FORMULA_PRODUCT_OVER ? SCALAR_MULTIPLY
                  : formula->kind == FORMULA_MAX_OVER     ? SCALAR_MAX
                                                          : formula_operation(formula->kind);
    if (op == SCALAR_INPUT)
        return NULL;
    g_autoptr(GPtrArray) parts = parts_of(linearizer, formula);
    const Expression *result = NULL;
    for (guint i = 0; i < parts->len; i++) {
        const Expression *next = expression_of(linearizer, parts->pdata[i]);
        result = result ? expression_apply(table, op, result, next, NULL) : next;
    }
    return result && scalar_arity(op) == 1 ? expression_apply(table, op, result, NULL, NULL)
                                           : result;
}

// Never NULL, even after an obstacle.
static const Expression *expression_of(Linearizer *linearizer, const Formula *formula) {
    const Expression *result = g_hash_table_lookup(linearizer->expressions, formula);
    result = result ? result : build_expression(linearizer, formula);
    if (!result) {
        refuse(linearizer, formula);
        result = expression_input(linearizer->ev->expressions, 0);
    }
    g_hash_table_insert(linearizer->expressions, (void *)formula, (void *)result);
    return result;
}

static void add_formula(Linearizer *linearizer, LinearSum *sum, const fmpq *weight,
                        const Formula *formula) {
    if (formula->kind == FORMULA_NUMBER) {
        fmpq_addmul(&sum->bias, weight, formula->number);
    } else if (formula->kind == FORMULA_ADD || formula->kind == FORMULA_SUM_OVER) {
        g_autoptr(GPtrArray) parts = parts_of(linearizer, formula);
        for (guint i = 0; i < parts->len; i++)
            add_formula(linearizer, sum, weight, parts->pdata[i]);
    } else if (formula->kind == FORMULA_MULTIPLY && formula->count == 2 &&
               formula->args[0]->kind == FORMULA_NUMBER) {
        add_formula(linearizer, sum,
                    exact_mul(linearizer->ev->arena, weight, formula->args[0]->number),
                    formula->args[1]);
    } else {
        size_t port = GPOINTER_TO_SIZE(g_hash_table_lookup(linearizer->ports, formula));
        if (!port) {
            g_ptr_array_add(linearizer->terms, (void *)expression_of(linearizer, formula));
            port = linearizer->variable_count + linearizer->terms->len;
            g_hash_table_insert(linearizer->ports, (void *)formula, GSIZE_TO_POINTER(port));
        }
        linear_sum_append(sum, port - 1, weight);
    }
}

static PropertyCondition comparison_of(Linearizer *linearizer, const Formula *formula) {
    Arena *arena = linearizer->ev->arena;
    g_auto(LinearSum) sum = LINEAR_SUM_ZERO;
    add_formula(linearizer, &sum, EXACT_ONE, formula->args[0]);
    LinearForm form = linear_sum_normalize(&sum), zero = linear_form_constant(EXACT_ZERO);
    PropertyCondition sides[] = {
        property_compare(arena, form, zero, formula->kind == FORMULA_IS_POSITIVE),
        property_compare(arena, zero, form, false)};
    return property_join(arena, PROPERTY_ALL, sides, formula->kind == FORMULA_IS_ZERO ? 2 : 1);
}

// Where the formula has the truth value `wanted`.
static PropertyCondition condition_of(Linearizer *linearizer, const Formula *formula, bool wanted) {
    Arena *arena = linearizer->ev->arena;
    Algebra *algebra = linearizer->ev->algebra;
    FormulaKind kind = formula->kind;
    if (kind == FORMULA_NOT)
        return condition_of(linearizer, formula->args[0], !wanted);
    if (kind == FORMULA_IF) {
        const Formula *const *args = formula->args;
        const Formula *otherwise = formula_and(algebra, formula_not(algebra, args[0]), args[2]);
        return condition_of(linearizer,
                            formula_or(algebra, formula_and(algebra, args[0], args[1]), otherwise),
                            wanted);
    }
    if (kind >= FORMULA_IS_ZERO && kind <= FORMULA_IS_NONNEGATIVE) {
        PropertyCondition holds = comparison_of(linearizer, formula);
        return wanted ? holds : property_negate(arena, holds);
    }
    bool all = kind == FORMULA_AND || kind == FORMULA_ALL_OVER || kind == FORMULA_TRUE;
    if (!all && kind != FORMULA_OR && kind != FORMULA_FALSE)
        refuse(linearizer, formula);
    g_autoptr(GPtrArray) parts = parts_of(linearizer, formula);
    PropertyCondition *conditions = ARENA_NEW(arena, PropertyCondition, parts->len);
    for (guint i = 0; i < parts->len; i++)
        conditions[i] = condition_of(linearizer, parts->pdata[i], wanted);
    return property_join(arena, all == wanted ? PROPERTY_ALL : PROPERTY_ANY, conditions,
                         parts->len);
}

// A parameter that is declared a number takes the only one.
static Operand variables_for(Linearizer *linearizer, Operand function, int side, size_t count) {
    Evaluator *ev = linearizer->ev;
    const Node *parameter = function.value.function->parameters->children[side];
    Value *items = ARENA_NEW(ev->arena, Value, count);
    for (size_t i = 0; i < count; i++) {
        const char *name = arena_printf(ev->arena, "%s[%zu]", parameter->name, i + 1);
        items[i] = value_of(VALUE_NUMBER, formula_variable(ev->algebra, name, SORT_REAL));
        g_hash_table_insert(linearizer->ports, (void *)items[i].formula,
                            GSIZE_TO_POINTER(++linearizer->variable_count));
    }
    bool alone = count == 1 && type_of(parameter->children[0]) != TYPE_LIST;
    return operand_inside(alone ? items[0] : value_of(VALUE_LIST, list_of(ev, items, count)),
                          parameter->span);
}

// NULL on failure. The condition says too that each part has a value, since a part may cancel.
static const Formula *apply_clause(Linearizer *linearizer, const Node *clause, const Scope *scope,
                                   const Graph *graph) {
    Evaluator *ev = linearizer->ev;
    Operand function = evaluate_operand(ev, clause->children[0], scope);
    if (!function.value.kind)
        return NULL;
    if (function.value.kind != VALUE_FUNCTION || parameter_count(function.value.function) != 2) {
        fail_here(ev, function.span,
                  "'satisfies' takes a function of the inputs and the outputs, "
                  "'(x: list, y: list) => CONDITION'");
        return NULL;
    }
    Context outer = context_enter(ev);
    ev->context.family = true;
    Attempt attempt = attempt_begin(ev, BUDGET_FAMILY_STEPS, false);
    const GPtrArray *needs = ev->context.needs = arena_pointer_array(ev->arena);
    ev->context.closes_needs = true;
    Operand arguments[2];
    arguments[0] = variables_for(linearizer, function, 0, graph->inputs);
    arguments[1] = variables_for(linearizer, function, 1, graph->outputs);
    Value result = call_value(ev, function, arguments, 2, function.node);
    const Formula *condition = as_condition(ev, operand_inside(result, function.span));
    attempt_end(ev, attempt);
    ev->context = outer;
    for (guint i = 0; condition && i < needs->len; i++)
        condition = formula_and(ev->algebra, condition, needs->pdata[i]);
    return condition;
}

static const Satisfaction *read_clause(Evaluator *ev, ClauseReport report, const Operand *bound,
                                       const Graph *graph) {
    Satisfaction *clause = ARENA_NEW(ev->arena, Satisfaction, 1);
    clause->report = report;
    clause->report.standing = CLAUSE_OPEN;
    if (graph->inputs + graph->outputs > MOST_PORTS) {
        clause->report.reason = arena_printf(
            ev->arena, "the network is past the limit of %d inputs and outputs", MOST_PORTS);
        return clause;
    }
    start_run(ev);
    size_t count = parameter_count(&report.owner->function);
    Call call =
        call_of_definition(report.owner, bound ? bound : ARENA_NEW(ev->arena, Operand, count));
    const Scope *scope = bind_parameters(ev, &call);
    Linearizer linearizer = {ev, arena_hash_table(ev->arena, NULL, NULL),
                             arena_hash_table(ev->arena, NULL, NULL),
                             .terms = arena_pointer_array(ev->arena)};
    const Formula *condition = scope ? apply_clause(&linearizer, report.node, scope, graph) : NULL;
    if (!condition && failure_take(ev).kind == FAILURE_REPORTED)
        return NULL;
    if (condition)
        clause->unsafe = condition_of(&linearizer, condition, false);
    clause->report.reason =
        condition ? linearizer.obstacle : "it has no formula in the inputs and outputs";
    clause->term_count = linearizer.terms->len;
    clause->terms = (const Expression *const *)linearizer.terms->pdata;
    return clause;
}

const Satisfaction *satisfies_of_report(Elaborator *ev, const ClauseReport *report,
                                        const Graph *graph) {
    return read_clause(ev, *report, NULL, graph);
}

const GPtrArray *satisfies_of_target(Elaborator *ev, const Target *target, size_t index,
                                     const Graph *graph) {
    GPtrArray *clauses = arena_pointer_array(ev->arena);
    if (target->kind == TARGET_EXPRESSION ||
        (target->kind == TARGET_FILE && model_is_file_name(target->text)))
        return clauses;
    start_run(ev);
    const GArray *subjects = subjects_of(ev, target);
    const Subject *subject = subjects ? &g_array_index(subjects, Subject, index) : NULL;
    if (!subject || !subject->definition)
        return subject ? clauses : NULL;
    const GArray *reports = verdict_reports(ev, subject->definition->function.scope->module);
    for (guint i = 0; i < reports->len; i++) {
        ClauseReport report = g_array_index(reports, ClauseReport, i);
        if (report.owner != subject->definition || report.kind != CLAUSE_SATISFIES)
            continue;
        const Satisfaction *clause = read_clause(ev, report, subject->bound, graph);
        if (!clause)
            return NULL;
        g_ptr_array_add(clauses, (void *)clause);
    }
    return clauses;
}
