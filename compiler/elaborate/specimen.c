// Each argument is written as .nn text and then evaluated, so that the witness which a user is
// shown is the very one that was tried.
#include "elaborate/specimen.h"

#include "elaborate/call.h"
#include "elaborate/evaluate.h"
#include "elaborate/limits.h"
#include "elaborate/subject.h"
#include "symbolic/print.h"

enum {
    POOL = 8,
    WRITTEN_ITEMS = 4, // a longer list is a generator
    WRITTEN_DEPTH = 4, // a deeper network is a `repeat`
    MOST_EXTENT = 1 << 30,
};

typedef enum { POOL_NAT, POOL_INT, POOL_REAL, POOL_EXTENT, POOL_WEIGHT } KnobPool;

typedef struct {
    Evaluator *ev;
    Specimen *specimen;
    const char *parameter;
} Writer;

static const Formula *find_knob(const Specimen *specimen, const char *name) {
    for (guint i = 0; i < specimen->knobs->len; i++)
        if (g_str_equal(g_array_index(specimen->knobs, Knob, i).name, name))
            return g_array_index(specimen->knobs, Knob, i).value;
    return NULL;
}

static const Formula *add_knob(Specimen *specimen, Knob knob) {
    g_array_append_val(specimen->knobs, knob);
    return knob.value;
}

static const Formula *knob(const Writer *writer, const char *name, KnobPool pool) {
    static const int fractions[][POOL][2] = {
        [POOL_NAT] = {{1, 1}, {0, 1}, {2, 1}, {3, 1}, {4, 1}, {5, 1}, {6, 1}, {9, 1}},
        [POOL_INT] = {{1, 1}, {0, 1}, {-1, 1}, {2, 1}, {3, 1}, {-2, 1}, {5, 1}, {8, 1}},
        [POOL_REAL] = {{1, 2}, {2, 1}, {1, 1}, {1, 10}, {0, 1}, {-1, 1}, {9, 2}, {1, 100}},
        [POOL_EXTENT] = {{1, 1}, {2, 1}, {3, 1}, {1, 1}, {2, 1}, {4, 1}, {5, 1}, {8, 1}},
        [POOL_WEIGHT] = {{1, 1}, {2, 1}, {0, 1}, {1, 2}, {-1, 1}, {1, 1}, {5, 1}, {-3, 1}},
    };
    Specimen *specimen = writer->specimen;
    Algebra *algebra = writer->ev->algebra;
    const Formula *value = find_knob(specimen, name);
    if (value)
        return value;
    const int *drawn =
        fractions[pool][g_rand_int_range(specimen->random, 0, MIN(specimen->spread, POOL))];
    value = formula_divide(algebra, formula_integer(algebra, drawn[0]),
                           formula_integer(algebra, drawn[1]));
    return add_knob(specimen, (Knob){name, value, true});
}

static const char *knob_name(const Writer *writer, const char *aspect) {
    return arena_printf(writer->ev->arena, "%s(%s)", aspect, writer->parameter);
}

static slong as_extent(const Formula *value) {
    slong extent = 1;
    return formula_get_integer(value, &extent) ? CLAMP(extent, 1, MOST_EXTENT) : 1;
}

static slong choose(const Writer *writer, const char *aspect, int choices) {
    const char *name = knob_name(writer, aspect);
    const Formula *value = find_knob(writer->specimen, name);
    if (!value) {
        int drawn = g_rand_int_range(writer->specimen->random, 0, choices);
        value = add_knob(writer->specimen,
                         (Knob){name, formula_integer(writer->ev->algebra, drawn + 1), false});
    }
    return as_extent(value) - 1;
}

// A `requires` often asks two depths or lengths to agree, so most parameters share theirs.
static const Formula *shared_knob(const Writer *writer, const char *aspect, KnobPool pool) {
    const char *own = knob_name(writer, aspect);
    bool shares = !find_knob(writer->specimen, own) && choose(writer, "sharing", 3) > 0;
    return knob(writer, shares ? arena_printf(writer->ev->arena, "%s()", aspect) : own, pool);
}

static const char *row_text(Arena *arena, const char *item, slong count, const char *index) {
    if (count > WRITTEN_ITEMS)
        return arena_printf(arena, "[%s for %s in 1..%ld]", item, index, count);
    const char *items = item;
    for (slong i = 1; i < count; i++)
        items = arena_printf(arena, "%s, %s", items, item);
    return count > 0 ? arena_printf(arena, "[%s]", items) : "[]";
}

static const char *map_text(const Writer *writer, slong rows, slong columns) {
    Arena *arena = writer->ev->arena;
    const char *weight =
        formula_text(writer->ev->algebra, knob(writer, knob_name(writer, "size"), POOL_WEIGHT));
    spend_steps(writer->ev, NO_SPAN, (size_t)MIN(rows * columns, 8 * BUDGET_WITNESS_STEPS) / 16);
    const char *weights = row_text(arena, row_text(arena, weight, columns, "j"), rows, "i");
    if (!find_knob(writer->specimen, knob_name(writer, "hidden")) && choose(writer, "bias", 2) == 0)
        return arena_printf(arena, "affine(%s)", weights);
    return arena_printf(arena, "affine(%s, %s)", weights, row_text(arena, weight, rows, "i"));
}

// Its first hidden layer has one width, and the later ones another, unless one is given for all.
static const char *network_text(const Writer *writer, slong inputs, slong outputs) {
    Arena *arena = writer->ev->arena;
    slong depth = as_extent(shared_knob(writer, "depth", POOL_EXTENT)), before = inputs;
    const char *text = "";
    for (slong layer = 1; layer < depth; layer++) {
        const char *aspect = find_knob(writer->specimen, knob_name(writer, "hidden")) ? "hidden"
                             : layer > 1                                              ? "later"
                                                                                      : "first";
        slong width = as_extent(knob(writer, knob_name(writer, aspect), POOL_EXTENT));
        const char *step =
            arena_printf(arena, "relu(%ld) @ %s", width, map_text(writer, width, before));
        if (layer > 2 && depth > WRITTEN_DEPTH) {
            step = arena_printf(arena, "repeat(%s, %ld)", step, depth - layer);
            layer = depth;
        }
        text = arena_printf(arena, " @ %s%s", step, text);
        before = width;
    }
    return arena_printf(arena, "%s%s", map_text(writer, outputs, before), text);
}

static const char *shaped_text(const Writer *writer, const Node *type, const Scope *scope,
                               const Scope *outside) {
    Evaluator *ev = writer->ev;
    bool shaped = type && type->kind == NODE_SHAPE;
    for (size_t i = 0; shaped && i < 2; i++) {
        const Node *side = type->children[i];
        if (binds_dimension(side, scope, outside))
            scope = scope_bind(ev->arena, scope, side->name,
                               value_of(VALUE_NUMBER, knob(writer, side->name, POOL_EXTENT)));
    }
    slong ends[2];
    for (size_t i = 0; i < 2; i++) {
        Value end = shaped ? evaluate_node(ev, type->children[i], scope)
                           : value_of(VALUE_NUMBER,
                                      shared_knob(writer, i ? "outputs" : "inputs", POOL_EXTENT));
        ends[i] = end.kind == VALUE_NUMBER ? as_extent(end.formula) : 1;
    }
    return network_text(writer, ends[0], ends[1]);
}

static const char *list_text(const Writer *writer) {
    Arena *arena = writer->ev->arena;
    const Formula *length = shared_knob(writer, "length", POOL_NAT);
    slong count = formula_is_zero(length) ? 0 : as_extent(length);
    slong kind = choose(writer, "kind", 5);
    if (kind == 0)
        return arena_printf(arena, "1..%ld", count);
    if (kind == 1)
        return row_text(arena, shaped_text(writer, NULL, NULL, NULL), count, "k");
    const char *item =
        formula_text(writer->ev->algebra, knob(writer, knob_name(writer, "size"), POOL_WEIGHT));
    if (kind == 2)
        item = row_text(arena, item, as_extent(shared_knob(writer, "inputs", POOL_EXTENT)), "j");
    return row_text(arena, item, count, "k");
}

static const char *function_text(const Writer *writer) {
    static const char *const functions[] = {
        "x => x",          "x => 1",       "x => 3*x",           "(x, y) => 1",
        "(x, y) => x + y", "x => relu(1)", "(x, y, z) => x + 1", "x => 3*x[1]"};
    return functions[choose(writer, "kind", G_N_ELEMENTS(functions))];
}

static const char *argument_text(const Writer *writer, const Node *type, const Scope *scope,
                                 const Scope *outside) {
    static const Type guesses[] = {TYPE_REAL, TYPE_NET, TYPE_LIST, TYPE_NAT, TYPE_FN};
    Type kind = type_of(type);
    if (kind == TYPE_ANY)
        kind = guesses[choose(writer, "type", G_N_ELEMENTS(guesses))];
    const Formula *given = find_knob(writer->specimen, writer->parameter);
    switch (kind) {
    case TYPE_NET:
        return shaped_text(writer, type, scope, outside);
    case TYPE_LIST:
        return list_text(writer);
    case TYPE_FN:
        return function_text(writer);
    case TYPE_BOOL:
        return (given ? given->kind == FORMULA_TRUE : choose(writer, "kind", 2)) ? "true" : "false";
    default:
        return formula_text(writer->ev->algebra, knob(writer, writer->parameter,
                                                      kind == TYPE_NAT   ? POOL_NAT
                                                      : kind == TYPE_INT ? POOL_INT
                                                                         : POOL_REAL));
    }
}

const Scope *specimen_bind(Evaluator *ev, const Definition *definition, Specimen *specimen,
                           GString *text) {
    Call call = call_of_definition(definition, NULL);
    const Scope *outside = call.function->scope, *scope = outside;
    for (size_t i = 0; scope && i < call.count; i++) {
        const Node *parameter = call.function->parameters->children[i];
        Writer writer = {ev, specimen, parameter->name};
        const char *written = argument_text(&writer, parameter->children[0], scope, outside);
        g_string_append_printf(text, "%s%s = %s", i ? ", " : "", parameter->name, written);
        Operand argument = evaluate_text(ev, "<witness>", written, outside);
        scope = argument.value.kind ? bind_parameter(ev, &call, parameter, argument, scope) : NULL;
    }
    return scope;
}
