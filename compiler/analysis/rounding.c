#include "analysis/rounding.h"

#include "analysis/limits.h"
#include "analysis/pieces.h"
#include "analysis/quadratic.h"
#include "analysis/quantized.h"
#include "analysis/real_map.h"
#include "analysis/relations.h"

// The pieces of an activation's range: for one neuron without a select and with one, and for a
// layer.
enum { PLAIN_PIECES = 8, JUMP_PIECES = 160, LAYER_PIECES = 1 << 15 };

// A function's latest call. The parts of a tree are mostly called with the same bounds.
typedef struct {
    bool valid;
    Bounds *inputs, *outputs;
} LastCall;

struct Analysis {
    const IrProgram *program;
    GHashTable *converted; // RealCurve by IrCurve; RealMap by Affine, for maps that are reused
    GHashTable *seen;      // the maps that this pass has met
    LastCall *last_calls;
    GArray *weights; // of the row at hand
    Arena *arena;
    const GArray **relations; // of each function

    Question question;
    Rounding rounding, floats; // the second for the f64 values of a wide plan
    uint64_t work;
    IrOp undefined; // the latest operation that may have been
    Bounds *outputs;
};

Analysis *analysis_new(const IrProgram *program) {
    Analysis *analysis = g_new0(Analysis, 1);
    analysis->program = program;
    analysis->converted = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    analysis->seen = g_hash_table_new(NULL, NULL);
    analysis->last_calls = g_new0(LastCall, program->function_count);
    analysis->weights = g_array_new(false, false, sizeof(Real));
    analysis->outputs = g_new0(Bounds, ir_entry(program)->output_count);
    analysis->arena = arena_new();
    analysis->relations = ARENA_NEW(analysis->arena, const GArray *, program->function_count);
    for (size_t i = 0; i < program->function_count; i++)
        analysis->relations[i] = relations_find(analysis->arena, program->functions[i]);
    return analysis;
}

void analysis_free(Analysis *analysis) {
    for (size_t i = 0; i < analysis->program->function_count; i++)
        g_free(analysis->last_calls[i].inputs);
    g_free(analysis->last_calls);
    g_hash_table_unref(analysis->converted);
    g_hash_table_unref(analysis->seen);
    g_array_unref(analysis->weights);
    g_free(analysis->outputs);
    arena_free(analysis->arena);
    g_free(analysis);
}

static bool stopped(const Analysis *analysis) {
    return analysis->work > LIMIT_ANALYSIS_WORK || analysis->rounding.peak > REAL_HUGE ||
           analysis->floats.peak > DBL_MAX;
}

// The rounding that suits value `index` of `formats`.
static Rounding *rounding_at(Analysis *analysis, const WideFormat *formats, size_t index) {
    if (formats && formats[index].floating)
        return &analysis->floats;
    if (formats && !analysis->question.exact)
        analysis->rounding.ulp = ldexpl(1, -formats[index].scale);
    return &analysis->rounding;
}

static inline Bounds record(WideFormat *formats, size_t index, Bounds value) {
    if (!formats)
        return value;
    Real magnitude = bounds_magnitude(value);
    if (magnitude > 0 && magnitude < REAL_HUGE)
        formats[index].top = MAX(formats[index].top, real_exponent(magnitude));
    return value;
}

static Real *scratch_weights(Analysis *analysis, size_t count) {
    if (analysis->weights->len < count)
        g_array_set_size(analysis->weights, count);
    return (Real *)analysis->weights->data;
}

// NULL for a map that a pass meets once: ten million weights are not worth a second copy.
static RealMap *reused_map(Analysis *analysis, const Affine *map) {
    RealMap *result = g_hash_table_lookup(analysis->converted, map);
    if (result || g_hash_table_add(analysis->seen, (void *)map))
        return result;
    result = real_map_new(map);
    g_hash_table_insert(analysis->converted, (void *)map, result);
    return result;
}

static const RealCurve *converted_curve(Analysis *analysis, const IrCurve *curve) {
    RealCurve *result = g_hash_table_lookup(analysis->converted, curve);
    if (!result) {
        result = curve_convert(curve);
        g_hash_table_insert(analysis->converted, (void *)curve, result);
    }
    return result;
}

Bounds dense_lemma(const LemmaSite *site) {
    Analysis *analysis = site->analysis;
    const fmpq *leaks = site->instruction->dense.leaks;
    const Affine *map = site->instruction->dense.map;
    RealMap *reused = reused_map(analysis, map);
    if (reused)
        real_map_load(reused, site->v);
    Real *storage = scratch_weights(analysis, map->columns);
    const QuantizedMap *quantized = quantized_map(analysis->question.plan, map);
    Real norm = quantized ? lemma_quantized_norm(site->rounding, quantized, site->v) : 0;
    bool plain = reused && !quantized && !leaks && !site->formats;
    for (size_t i = 0; i < map->rows; i++) {
        if (plain && real_map_plain_row(reused, site->rounding, i, site->instruction->rectified,
                                        site->results + i))
            continue;
        Rounding *rounding = rounding_at(analysis, site->formats, i), exact = {.fixed = true};
        Bounds sum;
        if (reused) {
            sum = real_map_row(reused, quantized ? &exact : rounding, i, site->v);
        } else {
            RealRow row = map_row_convert(storage, map, i);
            sum = lemma_linear(quantized ? &exact : rounding, &row, site->v);
        }
        sum = record(site->formats, i,
                     quantized ? lemma_quantized_row(rounding, quantized, i, norm, sum)
                               : lemma_positive_sum(rounding, affine_row(map, i), site->v, sum));
        if (site->instruction->rectified)
            sum = leaks ? lemma_leaky(rounding, sum, leaks + i) : lemma_relu(sum);
        site->results[i] = sum;
    }
    analysis->work += affine_nonzeros(map);
    return site->results[0];
}

static void analyze_function(Analysis *analysis, const IrFunction *function, const Bounds *inputs,
                             Bounds *outputs);

static bool all_within(const Bounds *inner, const Bounds *outer, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (inner[i].low < outer[i].low || inner[i].high > outer[i].high ||
            inner[i].error > outer[i].error)
            return false;
    return true;
}

// `inputs` and `outputs` may be the same array.
static void analyze_call(Analysis *analysis, const IrFunction *callee, const Bounds *inputs,
                         Bounds *outputs) {
    LastCall *last = &analysis->last_calls[callee->index];
    size_t count = callee->input_count;
    if (!last->inputs) {
        last->inputs = g_new0(Bounds, count + callee->output_count + 1);
        last->outputs = last->inputs + count;
    }
    if (!last->valid || !all_within(inputs, last->inputs, count) ||
        !all_within(last->inputs, inputs, count)) {
        memcpy(last->inputs, inputs, count * sizeof(Bounds));
        analyze_function(analysis, callee, last->inputs, last->outputs);
        last->valid = true;
    }
    memcpy(outputs, last->outputs, callee->output_count * sizeof(Bounds));
    analysis->work += count + 1;
}

// Whether the callee maps slightly wider bounds into themselves. They then hold for every later
// iteration, and replace `state`.
static bool settle(Analysis *analysis, const IrFunction *callee, Bounds *state) {
    size_t count = callee->input_count;
    g_autofree Bounds *wider = g_new(Bounds, 2 * count + 1);
    Bounds *image = wider + count;
    for (size_t i = 0; i < count; i++) {
        Real margin = bounds_magnitude(state[i]) / 1024;
        wider[i] = (Bounds){state[i].low - margin, state[i].high + margin, 2 * state[i].error};
    }
    analyze_call(analysis, callee, wider, image);
    if (!all_within(image, wider, count))
        return false;
    memcpy(state, image, count * sizeof(Bounds));
    return true;
}

Bounds call_lemma(const LemmaSite *site) {
    Analysis *analysis = site->analysis;
    const IrFunction *callee = site->instruction->call.callee;
    uint64_t total = site->instruction->call.iterations, work_before = analysis->work;
    analyze_call(analysis, callee, site->v, site->results);
    for (uint64_t done = 1; done < total && !stopped(analysis); done++) {
        if (done >= 256 && (done & (done - 1)) == 0) {
            if (settle(analysis, callee, site->results))
                break;
            // Give up early on a loop that shows no sign of settling and would not finish.
            uint64_t spent = analysis->work - work_before;
            if (spent > LIMIT_ANALYSIS_WORK / 256 && total / done > LIMIT_ANALYSIS_WORK / spent)
                analysis->work += LIMIT_ANALYSIS_WORK;
        }
        analyze_call(analysis, callee, site->results, site->results);
    }
    return site->results[0];
}

static Bounds activation_on(void *site, Bounds operand) {
    const LemmaSite *map = site;
    analyze_call(map->analysis, map->instruction->call.callee, &operand, &operand);
    return operand;
}

static size_t pieces_wanted(const IrFunction *callee) {
    if (callee->input_count != 1 || callee->output_count != 1 || callee->instruction_count <= 1)
        return 1;
    for (size_t i = 0; i < callee->instruction_count; i++)
        if (callee->instructions[i].op == IR_SELECT)
            return JUMP_PIECES;
    return PLAIN_PIECES;
}

Bounds map_lemma(const LemmaSite *site) {
    const IrFunction *callee = site->instruction->call.callee;
    size_t length = ir_map_length(site->instruction);
    size_t pieces = MIN(pieces_wanted(callee), LAYER_PIECES / length);
    g_autofree Bounds *row = g_new(Bounds, MAX(callee->input_count, callee->output_count));
    for (size_t i = 0; i < length; i++) {
        ir_map_load(row, site->v, sizeof *row, callee->input_count, length, i);
        if (pieces > 1 && !bounds_are_undefined(*row))
            *row = pieces_bound(activation_on, (void *)site, *row, pieces);
        else
            analyze_call(site->analysis, callee, row, row);
        ir_map_store(site->results, row, sizeof *row, callee->output_count, length, i);
    }
    return site->results[0];
}

Bounds lemma_undefined(const LemmaSite *site) {
    if (site->analysis)
        site->analysis->undefined = site->instruction->op;
    return BOUNDS_UNDEFINED;
}

Bounds linear_lemma(const LemmaSite *site) {
    const IrInstruction *sum = site->instruction;
    LinearForm form = {
        .count = sum->operand_count, .weights = sum->linear.weights, .bias = sum->linear.bias};
    if (real_row_plain(site->rounding, form, site->v, site->results))
        return site->results[0];
    RealRow row = row_convert(scratch_weights(site->analysis, sum->operand_count),
                              sum->linear.weights, NULL, sum->operand_count, sum->linear.bias);
    return lemma_positive_sum(site->rounding, form, site->v,
                              lemma_linear(site->rounding, &row, site->v));
}

Bounds curve_lemma(const LemmaSite *site) {
    const IrCurve *curve = site->instruction->curve;
    site->analysis->work += 4 * curve->line->count;
    return lemma_curve(site->rounding, site->v[0], converted_curve(site->analysis, curve));
}

Bounds softmax_lemma(const LemmaSite *site) {
    for (size_t i = 0, count = site->instruction->result_count; i < count; i++)
        site->results[i] =
            i > 0 && !site->formats
                ? site->results[0]
                : lemma_softmax(rounding_at(site->analysis, site->formats, i), site->v, count);
    return site->results[0];
}

Lemma *const ROUNDING_LEMMAS[IR_OP_COUNT] = {
#define LEMMA_OF(NAME, name) name##_lemma,
    IR_OPERATIONS(LEMMA_OF)
#undef LEMMA_OF
};

typedef struct {
    Analysis *analysis;
    AnalysisFrame frame;
    WideFormat *formats;
    Bounds *values;
    bool has_chords;
    guint next_relation;
} AnalyzedCall;

static void apply_relations(AnalyzedCall *call, const IrInstruction *instruction) {
    const GArray *relations = call->analysis->relations[call->frame.function->index];
    RelationMemo memo = {0};
    for (; !call->formats && call->next_relation < relations->len; call->next_relation++) {
        const Relation *relation = &g_array_index(relations, Relation, call->next_relation);
        if (relation->result >= instruction->result + instruction->result_count)
            break;
        if (!relation->map || !quantized_map(call->analysis->question.plan, relation->map))
            lemma_related(&call->analysis->rounding, relation, call->values, &memo);
    }
}

// Selects and callees decide for themselves what an undefined operand means.
static bool passes_undefined_on(const IrInstruction *instruction, const Bounds *v,
                                Bounds *results) {
    bool undefined = false;
    for (size_t i = 0; i < instruction->operand_count; i++)
        undefined |= bounds_are_undefined(v[i]);
    if (!undefined || instruction->op == IR_SELECT || ir_callee(instruction))
        return false;
    for (size_t i = 0; i < instruction->result_count; i++)
        results[i] = BOUNDS_UNDEFINED;
    return true;
}

// An operand of the other kind is converted first. Fixed point has no number for what is undefined.
// A periodic instruction moves the exact operand by the same whole periods as the computed one.
static void convert_operands(const AnalyzedCall *call, const IrInstruction *instruction,
                             Bounds *v) {
    Analysis *analysis = call->analysis;
    bool floating = call->formats[instruction->result].floating;
    for (size_t i = 0; i < instruction->operand_count; i++) {
        IrValue value = instruction->operands[i];
        WideFormat format = call->formats[value];
        if (format.floating == floating)
            continue;
        if (floating && wide_takes_fraction(instruction))
            v[i] = (Bounds){-v[i].error, real_above(1 + v[i].error), v[i].error};
        format.floating = floating;
        v[i] = lemma_conversion(rounding_at(analysis, &format, 0), v[i]);
        if (!floating)
            record(call->formats, value, v[i]);
    }
}

static bool analyze_instruction(void *data, const IrInstruction *instruction, void *operands,
                                void *results) {
    AnalyzedCall *call = data;
    Analysis *analysis = call->analysis;
    if (call->formats && !ir_callee(instruction))
        convert_operands(call, instruction, operands);
    if (passes_undefined_on(instruction, operands, results))
        return !stopped(analysis);
    WideFormat *formats = call->formats ? call->formats + instruction->result : NULL;
    LemmaSite site = {instruction, operands, rounding_at(analysis, formats, 0),
                      analysis,    formats,  results};
    Lemma *const *lemmas = analysis->question.lemmas ? analysis->question.lemmas : ROUNDING_LEMMAS;
    Bounds first = lemmas[instruction->op](&site);
    analysis->work += 4 * (instruction->operand_count + instruction->result_count);
    call->has_chords |= instruction->op == IR_CHORD;
    call->frame.rounding = site.rounding;
    if (call->has_chords && instruction->op == IR_LINEAR && !stopped(analysis))
        first = lemma_quadratic(&call->frame, instruction, first);
    site.results[0] = first;
    apply_relations(call, instruction);
    for (size_t i = 0; formats && i < instruction->result_count; i++)
        record(formats, i, site.results[i]);
    return !stopped(analysis);
}

static void analyze_function(Analysis *analysis, const IrFunction *function, const Bounds *inputs,
                             Bounds *outputs) {
    const Question *question = &analysis->question;
    WideFormat *formats = question->formats ? question->formats[function->index] : NULL;
    g_autofree Bounds *values = g_new0(Bounds, function->value_count + 1);
    bool entry = function == ir_entry(analysis->program);
    for (size_t i = 0; i < function->input_count; i++) {
        Rounding *rounding = rounding_at(analysis, formats, i);
        Bounds input = formats && !entry ? lemma_conversion(rounding, inputs[i]) : inputs[i];
        values[i] =
            record(formats, i, entry ? lemma_input(rounding, input, question->plan->io) : input);
    }
    AnalysisFrame frame = {function, values, question->exact ? NULL : formats, &analysis->rounding};
    if (!stopped(analysis))
        ir_walk(function, values, sizeof *values, analyze_instruction,
                &(AnalyzedCall){analysis, frame, formats, values, false, 0});
    ir_gather(outputs, values, sizeof *values, function->outputs, function->output_count);
}

static void begin_pass(Analysis *analysis, Question question) {
    analysis->question = question;
    analysis->work = 0;
    analysis->rounding = question.formats ? (Rounding){.fixed = true}
                                          : rounding_for_float(plan_float_type(question.plan));
    analysis->floats = rounding_for_float(FLOAT_F64);
    g_hash_table_remove_all(analysis->seen);
    for (size_t i = 0; i < analysis->program->function_count; i++) {
        analysis->last_calls[i].valid = false;
        for (size_t j = 0; question.formats && j < analysis->program->functions[i]->value_count;
             j++)
            question.formats[i][j].top = real_exponent(REAL_TINY);
    }
}

Finding analysis_run(Analysis *analysis, Question question) {
    begin_pass(analysis, question);
    const IrFunction *entry = ir_entry(analysis->program);
    g_autofree Bounds *inputs = g_new0(Bounds, entry->input_count + 1);
    for (size_t i = 0; i < entry->input_count; i++)
        inputs[i] = question.radius > 0
                        ? (Bounds){-question.radius, question.radius, 0}
                        : (Bounds){question.plan->low[i], question.plan->high[i], 0};
    analyze_function(analysis, entry, inputs, analysis->outputs);
    if (stopped(analysis))
        return (Finding){INFINITY, INFINITY, analysis->work, NULL};

    Finding finding = {.peak = analysis->rounding.peak, .work = analysis->work};
    for (size_t i = 0; i < entry->output_count; i++) {
        finding.error = MAX(finding.error, analysis->outputs[i].error);
        if (bounds_are_undefined(analysis->outputs[i]))
            finding.undefined = ir_op_name(analysis->undefined);
    }
    return finding;
}

Real analysis_domain_radius(const IrProgram *program, const Plan *plan) {
    double radius = 0;
    for (size_t i = 0; i < ir_entry(program)->input_count; i++)
        radius = MAX(radius, MAX(-plan->low[i], plan->high[i]));
    return radius;
}

static double double_above(Real value) {
    if (fabsl(value) > DBL_MAX)
        return value > 0 ? INFINITY : -DBL_MAX;
    return (double)value < value ? nextafter((double)value, INFINITY) : (double)value;
}

// The last rounding, to the I/O type, is the guarantee's ulp(y) / 2, unless it flushes to zero.
void analysis_conclude(const Analysis *analysis, Finding finding, Plan *plan) {
    Rounding io = rounding_for_float(plan->io);
    plan->rounding_bound = double_above(real_above(finding.error + io.tiny));
    plan->undefined = finding.undefined;
    plan->output_may_overflow = false;
    for (size_t i = 0; i < ir_entry(analysis->program)->output_count; i++) {
        Bounds y = stopped(analysis) ? (Bounds){-INFINITY, INFINITY, 0} : analysis->outputs[i];
        plan->output_low[i] = -double_above(-y.low);
        plan->output_high[i] = double_above(y.high);
        plan->output_may_overflow |= !finding.undefined && bounds_magnitude(y) > io.largest;
    }
}
