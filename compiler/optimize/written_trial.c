// A construction that was exported and loaded again is far faster and more accurate in closed form,
// but a curve with one far knot rounds worse than the neurons that it replaces. So a chain is
// compiled both ways, and the rounding analysis compares the two at points of many sizes.
#include <math.h>

#include "analysis/rounding.h"
#include "graph/sample.h"
#include "optimize/closed_forms.h"
#include "optimize/emit.h"
#include "optimize/written.h"

enum { POINTS_A_SIZE = 4, ALLOWED_FACTOR = 4, HASHED_TERMS = 4 };

static const int SIZE_EXPONENTS[] = {0, -2, 2, -6, 6, -12, 12, 24};

// The same for rows that are proportional.
static guint direction_hash(const Affine *map, size_t row) {
    g_auto(Rational) ratio = RATIONAL_ZERO;
    size_t start = map->row_start[row], end = map->row_start[row + 1];
    guint hash = end - start;
    for (size_t k = start; k < MIN(end, start + HASHED_TERMS); k++) {
        fmpq_div(ratio, map->weight + k, map->weight + start);
        hash = hash_combine(hash_combine(hash, map->column[k]), rational_hash(ratio));
    }
    return hash;
}

// Curves grow only from neurons that read one neuron, or the same sum, which trained layers lack.
static bool has_neurons_to_merge(WrittenChain chain) {
    for (size_t i = 0; i + 1 < chain.count; i += 2) {
        const Affine *map = chain.parts[i]->affine;
        g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
        for (size_t row = 0; row < map->rows; row++) {
            size_t terms = map->row_start[row + 1] - map->row_start[row];
            if ((terms == 1 && i > 0) ||
                (terms && !g_hash_table_add(seen, GUINT_TO_POINTER(direction_hash(map, row)))))
                return true;
        }
    }
    return false;
}

static const IrProgram *compile(Arena *arena, WrittenChain chain, bool rewrite) {
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(Flow) flow = flow_new(curve_table_new(scratch), chain.parts[0]->inputs);
    size_t count = chain.parts[chain.count - 1]->outputs;
    Form *outputs = ARENA_NEW(scratch, Form, count);
    written_trace_chain(flow, chain, rewrite, flow->inputs, outputs);
    flow_finish(flow, outputs, count);
    g_autoptr(Flow) closed = closed_forms_apply(closed_forms_new(scratch, arena), flow);
    IrBuilder *builder = ir_builder_new(arena);
    emit_function(builder, arena, closed);
    return ir_finish(builder);
}

// The largest bound on the error at some points of about 2^exponent, which come in opposite pairs.
static Real error_at_size(Analysis *analysis, size_t inputs, FloatType type, int exponent) {
    g_autoptr(Arena) arena = arena_new();
    const fmpq *reach = exact_shift(arena, EXACT_ONE, exponent);
    const Box *box = box_uniform(arena, inputs, interval_closed(exact_neg(arena, reach), reach));
    Sampler *sampler = sampler_new(arena, box, FLOAT_F32, exponent);
    double *x = ARENA_NEW(arena, double, inputs);
    Plan plan = {.io = type,
                 .arithmetic = type == FLOAT_F32 ? ARITHMETIC_F32 : ARITHMETIC_F64,
                 .low = x,
                 .high = x};
    Real worst = 0;
    for (int point = 0; point < POINTS_A_SIZE; point++) {
        if (point % 2 == 0)
            sampler_draw(sampler, SAMPLE_RANDOM, x);
        for (size_t i = 0; i < inputs; i++)
            x[i] = -x[i];
        Finding finding = analysis_run(analysis, (Question){.plan = &plan});
        if (finding.peak > rounding_for_float(type).largest)
            return INFINITY;
        worst = MAX(worst, finding.error);
    }
    return worst;
}

bool written_may_rewrite(WrittenChain chain, FloatType type) {
    if (!has_neurons_to_merge(chain))
        return false;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Analysis) written = analysis_new(compile(arena, chain, false));
    g_autoptr(Analysis) rewritten = analysis_new(compile(arena, chain, true));
    size_t inputs = chain.parts[0]->inputs;
    for (size_t i = 0; i < G_N_ELEMENTS(SIZE_EXPONENTS); i++)
        if (error_at_size(rewritten, inputs, type, SIZE_EXPONENTS[i]) >
            ALLOWED_FACTOR * error_at_size(written, inputs, type, SIZE_EXPONENTS[i]))
            return false;
    return true;
}
