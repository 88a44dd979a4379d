// The term constructors list what must hold; this file has it judged, and words the failures with
// both shapes and, where there is an obvious one, the mend.
#include "elaborate/networks.h"

#include "elaborate/coerce.h"
#include "elaborate/describe.h"
#include "elaborate/obligation.h"

// The two networks that an obligation is about.
typedef struct {
    Operand operand;
    const char *name;     // in a sentence
    const Formula *value; // its dimension or depth
} Side;

GArray *obligations_new(void) {
    return g_array_new(FALSE, FALSE, sizeof(Obligation));
}

static Side side_of(Evaluator *ev, const Operand *operands, size_t place, const Formula *value) {
    Operand operand = operands[place];
    const char *name = operand.node ? arena_printf(ev->arena, "'%s'", node_text(ev, operand.node))
                                    : arena_printf(ev->arena, "network %zu", place + 1);
    return (Side){operand, name, value};
}

static void note_shape(Evaluator *ev, Side side) {
    if (side.operand.value.kind == VALUE_NETWORK)
        add_note(ev, NO_SPAN, "%s is %s", side.name, shape_text(ev, side.operand.value.term));
}

static void note_composition_mend(Evaluator *ev, Side outer, Side inner) {
    if (!outer.operand.node || !inner.operand.node || outer.operand.value.kind != VALUE_NETWORK ||
        inner.operand.value.kind != VALUE_NETWORK)
        return;
    const char *outer_text = node_text(ev, outer.operand.node);
    const Formula *ratio = formula_divide(ev->algebra, inner.value, outer.value);
    slong copies = 0;
    if (inner.operand.value.term->inputs == outer.operand.value.term->outputs)
        add_note(ev, NO_SPAN, "the network on the right runs first; did you mean '%s @ %s'?",
                 node_text(ev, inner.operand.node), outer_text);
    else if (formula_get_integer(ratio, &copies) || formula_is_one(outer.value))
        add_note(ev, NO_SPAN, "to apply it to all those outputs, write 'copies(%s, %s)'",
                 outer_text, number_text(ev, ratio));
}

static void note_depth_mend(Evaluator *ev, Side first, Side second) {
    const Formula *order =
        guards_simplify(ev, formula_at_most(ev->algebra, first.value, second.value));
    Side shallow = order->kind == FORMULA_FALSE ? second : first;
    Side deep = order->kind == FORMULA_FALSE ? first : second;
    if (shallow.operand.node && deep.operand.node && formula_is_closed(order))
        add_note(ev, NO_SPAN, "pad the shallower one: 'extend(%s, %s)'",
                 node_text(ev, shallow.operand.node), number_text(ev, deep.value));
    else
        add_note(ev, NO_SPAN,
                 "pad the shallower ones with 'extend(f, depth)', or all with 'align(list)'");
}

static bool complain_of_pair(Evaluator *ev, Compliance compliance, ObligationKind kind, Side first,
                             Side second) {
    Span span = second.operand.span;
    if (kind == OBLIGATION_FITS)
        return complain_here(ev, compliance, first.operand.span, "%s takes %s, but %s gives %s",
                             first.name, count_text(ev, first.value, "input"), second.name,
                             count_text(ev, second.value, "output"));
    if (kind == OBLIGATION_SAME_DEPTH)
        return complain_here(ev, compliance, span,
                             "the depths must be equal, but %s has depth %s and %s has depth %s",
                             first.name, number_text(ev, first.value), second.name,
                             number_text(ev, second.value));
    const char *noun = kind == OBLIGATION_SAME_INPUTS ? "input" : "output";
    return complain_here(ev, compliance, span, "the %ss must agree, but %s has %s and %s has %s",
                         noun, first.name, count_text(ev, first.value, noun), second.name,
                         count_text(ev, second.value, noun));
}

static bool report_pair(Evaluator *ev, Compliance compliance, const Obligation *need,
                        const Operand *operands) {
    if (need->range.index) {
        Side first = {operand_inside(NO_VALUE, operands[0].span), "one item", need->left};
        Side second = {first.operand, "another", need->right};
        bool goes_on = complain_of_pair(ev, compliance, need->kind, first, second);
        if (need->kind == OBLIGATION_SAME_DEPTH)
            note_depth_mend(ev, first, second);
        return goes_on;
    }
    Side first =
        side_of(ev, operands, need->kind == OBLIGATION_FITS ? need->part - 1 : 0, need->left);
    Side second = side_of(ev, operands, need->part, need->right);
    bool goes_on = complain_of_pair(ev, compliance, need->kind, first, second);
    note_shape(ev, first);
    note_shape(ev, second);
    if (need->kind == OBLIGATION_FITS)
        note_composition_mend(ev, first, second);
    else if (need->kind == OBLIGATION_SAME_DEPTH)
        note_depth_mend(ev, first, second);
    return goes_on;
}

static bool meet(Evaluator *ev, const Obligation *need, const Formula *condition,
                 const Operand *operands, const char *what, Span span) {
    bool inherited = need->kind == OBLIGATION_AT_LEAST && need->left->kind == FORMULA_VARIABLE;
    Compliance compliance = guards_require(ev, condition, span, inherited);
    if (compliance.met)
        return true;
    switch (need->kind) {
    case OBLIGATION_AT_LEAST:
        return complain_here(ev, compliance, span, "%s must be at least %s, not %s", what,
                             number_text(ev, need->right), number_text(ev, need->left));
    case OBLIGATION_SQUARE:
        return complain_here(ev, compliance, operands[0].span,
                             "a repeated network feeds itself, but %s is %s -> %s",
                             side_of(ev, operands, 0, NULL).name, number_text(ev, need->left),
                             number_text(ev, need->right));
    case OBLIGATION_RELU:
        return complain_here(ev, compliance, operands[0].span,
                             "only a network of ReLUs can be damped, and this one "
                             "has smooth activations");
    default:
        return report_pair(ev, compliance, need, operands);
    }
}

const Term *network_checked(Evaluator *ev, const Term *term, const GArray *obligations,
                            const Operand *operands, const char *what, Span span) {
    for (guint i = 0; i < obligations->len; i++) {
        const Obligation *need = &g_array_index(obligations, Obligation, i);
        const Formula *condition = need->condition;
        // The generator's guard is still open, though its range may be wider than this one.
        if (need->range.index)
            condition =
                formula_implies(ev->algebra, formula_in_range(ev->algebra, need->range), condition);
        if (!meet(ev, need, condition, operands, what, span))
            return NULL;
    }
    return term;
}

const Term *network_combine(Evaluator *ev, GraphKind operation, const Operand *operands,
                            size_t count, Span span) {
    g_autofree const Term **parts = g_new(const Term *, count);
    for (size_t i = 0; i < count; i++) {
        parts[i] = as_network(ev, operands[i]);
        if (!parts[i])
            return NULL;
    }
    g_autoptr(GArray) obligations = obligations_new();
    const Term *term = term_combine(ev->terms, operation, parts, count, obligations);
    return network_checked(ev, term, obligations, operands, "the number of networks", span);
}

const Term *network_generate(Evaluator *ev, GraphKind operation, IndexRange range, Operand body) {
    const Term *item = as_network(ev, body);
    if (!item)
        return NULL;
    g_autoptr(GArray) obligations = obligations_new();
    const Term *term = term_generate(ev->terms, operation, range, item, obligations);
    return network_checked(ev, term, obligations, &body, "the number of networks", body.span);
}
