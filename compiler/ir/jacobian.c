// A sweep first writes an instruction itself, with what its derivative needs: the slopes of a layer
// of activations, or the states of a loop. It then carries a bundle through it, at once if it goes
// forward, and after all the others if it goes backward. A callee gets a derived function for each
// number of directions; going backward, that computes the callee's values again.
#include "ir/jacobian.h"

#include <math.h>

#include "ir/bundles.h"
#include "ir/tangents.h"
#include "support/error.h"

// A backward sweep keeps each state of a loop, so it is only for loops up to this long.
enum { MOST_KEPT_ITERATIONS = 256 };

typedef enum {
    DERIVED_FORWARD,  // (x, tangents) to (y, tangents)
    DERIVED_BACKWARD, // (x, adjoints) to adjoints
    DERIVED_PARTIALS, // x to (y, a row of derivatives for each input)
} DerivedKind;

typedef struct {
    IrBuilder *builder;
    IrBundleKit *kit;
    GHashTable *derived; // by function, kind and directions
} Deriver;

typedef struct {
    Deriver *deriver;
    const IrFunction *function;
    IrTerms *terms;
    IrTerm *values;
    IrBundle slopes; // the tangent or the adjoint of each value
} DerivativeSweep;

static const IrFunction *derive(Deriver *deriver, const IrFunction *function, DerivedKind kind,
                                size_t directions);

static void number_terms(IrTerm *terms, IrValue first, size_t count) {
    for (size_t i = 0; i < count; i++)
        terms[i] = ir_term_of(first + i);
}

static IrTerm *terms_from(IrValue first, size_t count) {
    IrTerm *terms = g_new(IrTerm, count + 1);
    number_terms(terms, first, count);
    return terms;
}

static IrTerm *operands_of(const DerivativeSweep *sweep, const IrInstruction *instruction) {
    IrTerm *v = g_new(IrTerm, instruction->operand_count + 1);
    ir_gather(v, sweep->values, sizeof *v, instruction->operands, instruction->operand_count);
    return v;
}

static IrValue append_call(const DerivativeSweep *sweep, const IrFunction *callee,
                           uint64_t iterations, const IrTerm *v) {
    IrInstruction call = {
        .op = IR_CALL, .operand_count = callee->input_count, .call = {callee, iterations}};
    return ir_terms_append(sweep->terms, call, v);
}

// A negative leak hides the sum's sign.
static IrTerm *write_gates(const DerivativeSweep *sweep, IrInstruction dense, const IrTerm *v,
                           IrValue y) {
    const fmpq *leaks = dense.dense.leaks;
    dense.rectified = false;
    dense.dense.leaks = NULL;
    bool hidden = false;
    for (size_t i = 0; leaks && i < dense.result_count; i++)
        hidden |= fmpq_sgn(leaks + i) < 0;
    IrTerm *gates =
        terms_from(hidden ? ir_terms_append(sweep->terms, dense, v) : y, dense.result_count);
    ir_bundle_gates(sweep->deriver->kit, sweep->terms, gates, dense.result_count, leaks);
    return gates;
}

// Gives the operands of each iteration, and then the results.
static IrTerm *write_iterations(const DerivativeSweep *sweep, const IrInstruction *call,
                                const IrTerm *v, IrValue *y) {
    const IrFunction *callee = derive(sweep->deriver, call->call.callee, DERIVED_FORWARD, 0);
    size_t width = call->operand_count;
    IrTerm *states = g_new(IrTerm, call->call.iterations * width + call->result_count + 1);
    memcpy(states, v, width * sizeof *v);
    for (uint64_t i = 0; i < call->call.iterations; i++) {
        *y = append_call(sweep, callee, 1, states + i * width);
        number_terms(states + (i + 1) * width, *y, call->result_count);
    }
    return states;
}

// Writes the instruction, and gives what to keep for its derivative, or NULL.
static IrTerm *write_value(const DerivativeSweep *sweep, const IrInstruction *instruction,
                           bool plain) {
    g_autofree IrTerm *v = operands_of(sweep, instruction);
    IrInstruction copy = *instruction;
    IrTerm *kept = NULL;
    IrValue y = 0;
    if (copy.op == IR_MAP)
        copy.call.callee =
            derive(sweep->deriver, copy.call.callee, plain ? DERIVED_FORWARD : DERIVED_PARTIALS, 0);
    if (copy.op == IR_CALL)
        kept = write_iterations(sweep, instruction, v, &y);
    else
        y = ir_terms_append(sweep->terms, copy, v);
    if (copy.op == IR_MAP && !plain)
        kept = terms_from(y + copy.result_count,
                          (size_t)copy.result_count * copy.call.callee->input_count);
    if (copy.op == IR_DENSE && copy.rectified && !plain)
        kept = write_gates(sweep, copy, v, y);
    number_terms(sweep->values + instruction->result, y, instruction->result_count);
    return kept;
}

// The slopes of the values named, or if `names` is NULL, of those from `first` on.
static IrBundle bundle_of(IrBundle slopes, const IrValue *names, IrValue first, size_t count) {
    IrBundle part = ir_bundle_new(slopes.directions, count);
    for (size_t d = 0; d < slopes.directions; d++)
        for (size_t i = 0; i < count; i++)
            ir_bundle_row(part, d)[i] = ir_bundle_row(slopes, d)[names ? names[i] : first + i];
    return part;
}

static void put_bundle(IrBundle slopes, IrValue first, IrBundle part) {
    for (size_t d = 0; d < slopes.directions; d++)
        memcpy(ir_bundle_row(slopes, d) + first, ir_bundle_row(part, d),
               part.length * sizeof(IrTerm));
}

// Each block of the result is a sum, over the blocks of `x`, of products with partial derivatives.
static IrBundle through_map(const DerivativeSweep *sweep, const IrInstruction *map,
                            const IrTerm *partials, IrBundle x, bool backward) {
    size_t length = ir_map_length(map), outputs = map->call.callee->output_count;
    IrBundle y = ir_bundle_new(x.directions, backward ? map->operand_count : map->result_count);
    for (size_t to = 0; to < y.length / length; to++) {
        g_auto(IrBundle) sum = ir_bundle_new(x.directions, length);
        for (size_t from = 0; from < x.length / length; from++) {
            g_auto(IrBundle) part = bundle_of(x, NULL, from * length, length);
            size_t partial = backward ? to * outputs + from : from * outputs + to;
            ir_bundle_scale(sweep->deriver->kit, sweep->terms, part, partials + partial * length);
            ir_bundle_add(sweep->deriver->kit, sweep->terms, sum, part);
        }
        put_bundle(y, to * length, sum);
    }
    return y;
}

// Calls a derived function on `v` and the directions of `x` that are not zero. Going forward, it
// sets the call's values too.
static IrBundle through_call(const DerivativeSweep *sweep, const IrInstruction *call,
                             const IrTerm *v, IrBundle x, bool backward) {
    g_autoptr(GArray) operands = g_array_new(FALSE, FALSE, sizeof(IrTerm));
    g_autoptr(GArray) moving = g_array_new(FALSE, FALSE, sizeof(size_t));
    g_array_append_vals(operands, v, call->operand_count);
    for (size_t d = 0; d < x.directions; d++) {
        if (!ir_terms_are_zero(ir_bundle_row(x, d), x.length)) {
            g_array_append_vals(operands, ir_bundle_row(x, d), x.length);
            g_array_append_val(moving, d);
        }
    }
    const IrFunction *callee = derive(sweep->deriver, call->call.callee,
                                      backward ? DERIVED_BACKWARD : DERIVED_FORWARD, moving->len);
    IrValue next = append_call(sweep, callee, backward ? 1 : call->call.iterations,
                               (const IrTerm *)operands->data);
    if (!backward) {
        number_terms(sweep->values + call->result, next, call->result_count);
        next += call->result_count;
    }
    IrBundle y = ir_bundle_new(x.directions, backward ? call->operand_count : call->result_count);
    for (guint i = 0; i < moving->len; i++, next += y.length)
        number_terms(ir_bundle_row(y, g_array_index(moving, size_t, i)), next, y.length);
    return y;
}

static IrBundle back_through_loop(const DerivativeSweep *sweep, const IrInstruction *call,
                                  const IrTerm *states, IrBundle x) {
    IrBundle y = bundle_of(x, NULL, 0, x.length);
    for (uint64_t i = call->call.iterations; i-- > 0;) {
        g_auto(IrBundle) later = y;
        y = through_call(sweep, call, states + i * call->operand_count, later, true);
    }
    return y;
}

// Going backward, the adjoint takes the place of each operand's tangent in turn.
static IrBundle through_scalar(const DerivativeSweep *sweep, const IrInstruction *instruction,
                               IrBundle x, bool backward) {
    g_autofree IrTerm *v = operands_of(sweep, instruction);
    IrTangentSite site = {sweep->terms, instruction, v, NULL, sweep->values[instruction->result],
                          &(IrTerm){0}};
    IrBundle y = ir_bundle_new(x.directions, backward ? instruction->operand_count : 1);
    g_auto(IrBundle) alone = ir_bundle_new(1, y.length);
    for (size_t d = 0; d < x.directions; d++) {
        site.dv = backward ? alone.terms : ir_bundle_row(x, d);
        for (size_t i = 0; i < y.length; i++) {
            alone.terms[i] = backward ? x.terms[d] : alone.terms[i];
            ir_bundle_row(y, d)[i] =
                backward && instruction->op == IR_LINEAR
                    ? ir_term_scale(sweep->terms, instruction->linear.weights + i, x.terms[d])
                    : ir_tangent(&site);
            alone.terms[i] = ir_term_constant(EXACT_ZERO);
        }
    }
    return y;
}

// From the tangents of the operands to those of the results, or backward. It may change `x`.
static IrBundle carry(const DerivativeSweep *sweep, const IrInstruction *instruction,
                      const IrTerm *kept, IrBundle x, bool backward) {
    IrBundleKit *kit = sweep->deriver->kit;
    if (ir_has_tangent(instruction->op))
        return through_scalar(sweep, instruction, x, backward);
    if (instruction->op == IR_MAP)
        return through_map(sweep, instruction, kept, x, backward);
    if (instruction->op == IR_CALL)
        return back_through_loop(sweep, instruction, kept, x);
    if (instruction->op == IR_SOFTMAX) {
        ir_bundle_softmax(kit, sweep->terms, x, sweep->values + instruction->result);
        return bundle_of(x, NULL, 0, x.length);
    }
    if (kept && backward)
        ir_bundle_scale(kit, sweep->terms, x, kept);
    IrBundle y = ir_bundle_apply(kit, sweep->terms, instruction->dense.map, backward, x);
    if (kept && !backward)
        ir_bundle_scale(kit, sweep->terms, y, kept);
    return y;
}

static bool is_zero(IrBundle bundle) {
    return ir_terms_are_zero(bundle.terms, bundle.directions * bundle.length);
}

static void step_forward(const DerivativeSweep *sweep, const IrInstruction *instruction) {
    g_auto(IrBundle) x =
        bundle_of(sweep->slopes, instruction->operands, 0, instruction->operand_count);
    g_auto(IrBundle) y = {0};
    if (instruction->op == IR_CALL) {
        g_autofree IrTerm *v = operands_of(sweep, instruction);
        y = through_call(sweep, instruction, v, x, false);
    } else {
        g_autofree IrTerm *kept = write_value(sweep, instruction, is_zero(x));
        if (is_zero(x))
            return;
        y = carry(sweep, instruction, kept, x, false);
    }
    put_bundle(sweep->slopes, instruction->result, y);
}

static bool are_distinct(const IrValue *names, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (names[i] <= names[i - 1])
            return false;
    return true;
}

// Adds to the adjoints of the values named.
static void accumulate(const DerivativeSweep *sweep, const IrValue *names, IrBundle addend) {
    bool at_once = are_distinct(names, addend.length);
    g_auto(IrBundle) sums = bundle_of(sweep->slopes, names, 0, at_once ? addend.length : 0);
    if (at_once)
        ir_bundle_add(sweep->deriver->kit, sweep->terms, sums, addend);
    for (size_t d = 0; d < addend.directions; d++) {
        for (size_t i = 0; i < addend.length; i++) {
            IrTerm *sum = ir_bundle_row(sweep->slopes, d) + names[i];
            *sum = at_once ? ir_bundle_row(sums, d)[i]
                           : ir_term_add(sweep->terms, *sum, ir_bundle_row(addend, d)[i]);
        }
    }
}

// `seeds` are the tangents of the inputs, or the adjoints of the outputs. Gives the other end's.
static IrBundle run_sweep(const DerivativeSweep *sweep, IrBundle seeds, bool backward) {
    const IrFunction *function = sweep->function;
    if (!backward) {
        put_bundle(sweep->slopes, 0, seeds);
        for (size_t i = 0; i < function->instruction_count; i++)
            step_forward(sweep, function->instructions + i);
        return bundle_of(sweep->slopes, function->outputs, 0, function->output_count);
    }
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < function->instruction_count; i++)
        g_ptr_array_add(kept, write_value(sweep, function->instructions + i, false));
    accumulate(sweep, function->outputs, seeds);
    for (size_t i = function->instruction_count; i-- > 0;) {
        const IrInstruction *instruction = function->instructions + i;
        g_auto(IrBundle) x =
            bundle_of(sweep->slopes, NULL, instruction->result, instruction->result_count);
        if (is_zero(x))
            continue;
        g_auto(IrBundle) y = carry(sweep, instruction, kept->pdata[i], x, true);
        accumulate(sweep, instruction->operands, y);
    }
    return bundle_of(sweep->slopes, NULL, 0, function->input_count);
}

typedef struct {
    bool backward;
    bool unit_seeds, with_values;
    bool transposed; // the results go place by place, and not direction by direction
} SweepLayout;

static const IrFunction *write_function(Deriver *deriver, const IrFunction *function,
                                        SweepLayout layout, size_t directions) {
    size_t inputs = function->input_count,
           length = layout.backward ? function->output_count : inputs;
    g_auto(IrBundle) seeds = ir_bundle_new(layout.unit_seeds ? length : directions, length);
    for (size_t d = 0; layout.unit_seeds && d < length; d++)
        ir_bundle_row(seeds, d)[d] = ir_term_constant(EXACT_ONE);
    number_terms(seeds.terms, inputs, directions * length);
    g_autofree IrTerm *values = terms_from(0, function->value_count);
    g_auto(IrBundle) slopes = ir_bundle_new(seeds.directions, function->value_count);
    DerivativeSweep sweep = {deriver, function,
                             ir_terms_open(deriver->builder, inputs + directions * length), values,
                             slopes};
    g_auto(IrBundle) results = run_sweep(&sweep, seeds, layout.backward);

    size_t first = layout.with_values ? function->output_count : 0,
           count = results.directions * results.length;
    g_autofree IrTerm *outputs = g_new(IrTerm, first + count + 1);
    ir_gather(outputs, values, sizeof *values, function->outputs, first);
    for (size_t i = 0; i < count; i++)
        outputs[first + i] =
            layout.transposed
                ? ir_bundle_row(results, i % results.directions)[i / results.directions]
                : results.terms[i];
    return ir_terms_close(sweep.terms, outputs, first + count);
}

static const IrFunction *derive(Deriver *deriver, const IrFunction *function, DerivedKind kind,
                                size_t directions) {
    static const SweepLayout layouts[] = {
        [DERIVED_FORWARD] = {.with_values = true},
        [DERIVED_BACKWARD] = {.backward = true},
        [DERIVED_PARTIALS] = {.unit_seeds = true, .with_values = true}};
    void *key = GSIZE_TO_POINTER((size_t)function->index << 32 | directions << 2 | kind);
    const IrFunction *derived = g_hash_table_lookup(deriver->derived, key);
    if (!derived) {
        derived = write_function(deriver, function, layouts[kind], directions);
        g_hash_table_insert(deriver->derived, key, (void *)derived);
    }
    return derived;
}

// Of a forward sweep in one direction, and of a backward one.
static void measure(const IrProgram *program, double sizes[2]) {
    sizes[0] = sizes[1] = 0;
    for (size_t f = 0; f < program->function_count; f++) {
        const IrFunction *function = program->functions[f];
        sizes[0] += function->input_count + function->output_count;
        for (size_t i = 0; i < function->instruction_count; i++) {
            const IrInstruction *instruction = function->instructions + i;
            double size = instruction->operand_count + instruction->result_count;
            uint64_t iterations = instruction->op == IR_CALL ? instruction->call.iterations : 1;
            sizes[0] += size;
            sizes[1] +=
                iterations > MOST_KEPT_ITERATIONS ? INFINITY : size * (double)(iterations - 1);
        }
    }
    sizes[1] += sizes[0];
}

const IrProgram *ir_jacobian(Arena *arena, const IrProgram *program, GError **error) {
    const IrFunction *entry = ir_entry(program);
    double sizes[2];
    measure(program, sizes);
    sizes[0] *= entry->input_count;
    sizes[1] *= entry->output_count;
    bool backward = entry->output_count < entry->input_count && sizes[1] <= JACOBIAN_MAX_SIZE;
    if (sizes[backward] > JACOBIAN_MAX_SIZE) {
        g_set_error(error, NNC_ERROR, ERROR_LIMIT,
                    "the Jacobian would carry %.3g derivatives of the network's values, past the "
                    "limit of %d",
                    MIN(sizes[0], sizes[1]), JACOBIAN_MAX_SIZE);
        return NULL;
    }
    IrBuilder *builder = ir_builder_new(arena);
    Deriver deriver = {builder, ir_bundle_kit_new(builder), arena_hash_table(arena, NULL, NULL)};
    write_function(&deriver, entry, (SweepLayout){backward, true, true, !backward}, 0);
    ir_drop_uncalled(builder);
    return ir_finish(builder);
}
