#include "analysis/drift.h"

#include "analysis/quantized.h"
#include "analysis/rounding.h"

enum { MOST_LEMMA_OPERANDS = 256, TIGHTEN_STEPS = 10000000 };
enum { TIGHTEN_WEIGHTS = 600000, VALUE_WEIGHTS = 256 };

typedef struct {
    const Plan *plan;
    bool to_the_end;
    bool floating; // else only the plan's own bound is known, and it falls on the outputs
    double unit, tiny, largest;
    GHashTable *curves; // RealCurve by IrCurve
} NoiseModel;

static double double_from(Real error, const Rounding *rounding) {
    if (!(rounding->peak <= rounding->largest && error < OUTWARD_HUGE))
        return INFINITY;
    return error > 0 ? outward_next((double)error) : 0;
}

static double output_noise(const NoiseModel *model, double size) {
    const Plan *plan = model->plan;
    Rounding io = rounding_for_float(plan->io);
    double error = model->floating ? 0 : plan->rounding_bound;
    if (!model->to_the_end || (model->floating && model->unit >= io.unit))
        return error;
    io.peak = size + error;
    return double_from(real_above(error + (size + error) * 2 * io.unit + io.tiny), &io);
}

// The total magnitude of the partial sums, in any order of adding n terms. There are n - 1, and the
// j-th shortest has at most j + 1 terms, so the i-th largest term is counted at most n + 1 - i
// times. Cauchy-Schwarz then bounds the total by the means and the deviations of the terms and the
// counts.
static double partial_sums(const EnclosureTerms *terms) {
    double n = (double)terms->count + 1;
    double deviation = n * terms->squares * (1 + 0x1p-20) - terms->mass * terms->mass;
    double sorted = (n + 1) / 2 * terms->mass + n * sqrt(MAX(deviation, 0) / 12);
    return fmin((n - 1) * terms->partial, terms->mass > 0x1p-400 ? sorted : INFINITY);
}

static double quantized_norm(const void *data, const UnrolledSum *sum, const Ends *values) {
    const QuantizedMap *map = quantized_map(((const NoiseModel *)data)->plan, sum->dense);
    if (!map)
        return 0;
    g_autofree Bounds *operands = g_new(Bounds, map->columns);
    for (size_t j = 0; j < map->columns; j++) {
        Ends x = values[sum->operands[j]];
        if (!ends_known(x))
            return INFINITY;
        operands[j] = (Bounds){x.low, x.high, 0};
    }
    Rounding rounding = rounding_for_float(FLOAT_F32);
    return double_from(lemma_quantized_norm(&rounding, map, operands), &rounding);
}

// Each addition is off by a unit of its result, and each term by one for its product and one for
// its weight, unless that is a number of the type. Any of them may also underflow. A zero adds
// nothing.
static double row_noise(const void *data, const UnrolledSum *sum, const EnclosureTerms *terms) {
    const NoiseModel *model = data;
    if (sum->role == UNROLLED_OUTPUT)
        return output_noise(model, terms->mass);
    if (sum->role == UNROLLED_AUXILIARY || !model->floating)
        return 0;
    const QuantizedMap *map = quantized_map(model->plan, sum->dense);
    if (map) {
        Rounding rounding = rounding_for_float(FLOAT_F32);
        Bounds noise = lemma_quantized_row(&rounding, map, terms->row, terms->shared, (Bounds){0});
        return double_from(noise.error, &rounding);
    }
    bool single = plan_float_type(model->plan) == FLOAT_F32;
    double chain = ((double)terms->count + 2) * model->unit, tiny = model->tiny, units = 0;
    if (!(chain < 0.25 && 2 * terms->mass < model->largest &&
          sum->matrix->largest < model->largest))
        return INFINITY;
    if (sum->role == UNROLLED_COMPUTED)
        units = partial_sums(terms) +
                (2 - (single ? sum->matrix->single : sum->matrix->exact)) * terms->mass;
    else if (model->plan->io == FLOAT_F32)
        tiny = FLT_MIN;
    else
        units = single * terms->mass;
    double lost = tiny * (2 * (double)terms->count + 2 + terms->operands);
    return (model->unit * units + lost) / (1 - chain) * (1 + 0x1p-20);
}

static double gate_noise(const void *data, const RelaxGate *gate, const Ends *values) {
    const NoiseModel *model = data;
    const IrInstruction *source = gate->source;
    if (!source || !model->floating || (source->op == IR_DENSE && gate->leak == 0))
        return 0;
    bool leaky = source->op == IR_DENSE;
    uint32_t count = leaky ? 1 : source->operand_count;
    if (count == 0 || count > MOST_LEMMA_OPERANDS)
        return INFINITY;
    Bounds v[MOST_LEMMA_OPERANDS], result;
    for (uint32_t i = 0; i < count; i++) {
        Ends x = values[leaky ? gate->operands[0] : gate->source_operands[i]];
        if (!ends_known(x))
            return INFINITY;
        v[i] = (Bounds){x.low, x.high, 0};
    }
    Rounding rounding = rounding_for_float(plan_float_type(model->plan));
    if (leaky) {

        Real depth = MAX(-v[0].low, 0);
        rounding_note_peak(&rounding, 2 * fabs(gate->leak) * (1 + depth));
        result.error = real_above(rounding_chain(&rounding, 3) * fabs(gate->leak) * depth +
                                  rounding.tiny * (1 + 2 * depth));
    } else if (source->op == IR_CURVE) {
        result = lemma_curve(&rounding, v[0], g_hash_table_lookup(model->curves, source->curve));
    } else if (source->op == IR_SOFTMAX) {
        result = lemma_softmax(&rounding, v, count);
    } else {
        result = ROUNDING_LEMMAS[source->op](
            &(LemmaSite){.instruction = source, .v = v, .rounding = &rounding, .results = &result});
    }
    return double_from(result.error, &rounding);
}

const EnclosureNoise *drift_noise(Arena *arena, const UnrolledProgram *program, const Plan *plan,
                                  bool to_the_end) {
    Rounding rounding = rounding_for_float(plan_float_type(plan));
    NoiseModel model = {plan,
                        to_the_end,
                        plan->arithmetic != ARITHMETIC_WIDE,
                        (double)rounding.unit,
                        (double)rounding.tiny,
                        (double)rounding.largest,
                        arena_hash_table(arena, NULL, NULL)};
    for (uint32_t i = 0; i < program->gate_count; i++) {
        const IrInstruction *source = program->gates[i].source;
        if (!source || source->op != IR_CURVE || g_hash_table_contains(model.curves, source->curve))
            continue;
        RealCurve *curve = curve_convert(source->curve);
        arena_defer(arena, g_free, curve);
        g_hash_table_insert(model.curves, (void *)source->curve, curve);
    }
    EnclosureNoise noise = {quantized_norm, row_noise, gate_noise,
                            arena_copy(arena, &model, 1, sizeof model)};
    return arena_copy(arena, &noise, 1, sizeof noise);
}

// By value, the slope of one form in each lane lies within `radii` of `middles`. Before a slope is
// carried on, its radius grows by enough to cover the rounding of all that is computed from it.
struct Drift {
    const UnrolledProgram *program;
    Lanes *middles, *radii, *packed;
    uint32_t *every, *rows;
    bool *reached;
    double rounding;
};

Drift *drift_new(Arena *arena, const UnrolledProgram *program) {
    Drift drift = {program,
                   lanes_new(arena, program->value_count),
                   lanes_new(arena, program->value_count),
                   lanes_new(arena, 3 * (size_t)program->widest),
                   ARENA_NEW(arena, uint32_t, program->widest),
                   ARENA_NEW(arena, uint32_t, program->widest),
                   ARENA_NEW(arena, bool, program->value_count),
                   unroll_rounding(program)};
    for (uint32_t i = 0; i < program->widest; i++)
        drift.every[i] = i;
    return arena_copy(arena, &drift, 1, sizeof drift);
}

LANES_INLINE void widen(Drift *drift, uint32_t value) {
    drift->radii[value] +=
        (LANES_ABS(drift->middles[value]) + drift->radii[value]) * drift->rounding + 0x1p-900;
}

// The operand's slope gains that of `value` times a number within `radius` of `middle`.
LANES_INLINE void carry(Drift *drift, uint32_t value, uint32_t operand, double middle,
                        double radius) {
    drift->middles[operand] += drift->middles[value] * middle;
    drift->radii[operand] +=
        drift->radii[value] * (fabs(middle) + radius) + LANES_ABS(drift->middles[value]) * radius;
    drift->reached[operand] = true;
}

LANES_INLINE uint64_t carry_sum(Drift *drift, const UnrolledSum *sum) {
    const UnrolledMatrix *matrix = sum->matrix;
    Lanes *middles = drift->packed, *radii = middles + matrix->rows, *terms = radii + matrix->rows;
    size_t count = 0;
    for (uint32_t row = 0, value = sum->result; row < matrix->rows; row++, value++) {
        if (!drift->reached[value])
            continue;
        widen(drift, value);
        middles[count] = drift->middles[value];
        radii[count] = drift->radii[value];
        drift->rows[count++] = row;
        for (size_t k = matrix->row_start[row]; !matrix->stride && k < matrix->row_start[row + 1];
             k++)
            carry(drift, value, sum->operands[matrix->column[k]], matrix->weight[k], 0x1p-1022);
    }
    LanesAxis columns = {matrix->columns, matrix->stride, drift->every},
              rows = {count, 1, drift->rows};
    if (!matrix->stride || count == 0)
        return 4 * (count ? matrix->row_start[matrix->rows] : 1);
    lanes_multiply(terms, matrix->weight, false, columns, rows, middles);
    for (uint32_t i = 0; i < matrix->columns; i++)
        drift->middles[sum->operands[i]] += terms[i];
    lanes_multiply(terms, matrix->weight, true, columns, rows, radii);
    for (uint32_t i = 0; i < matrix->columns; i++) {
        drift->radii[sum->operands[i]] += terms[i];
        drift->reached[sum->operands[i]] = true;
    }
    return count * matrix->columns;
}

LANES_KERNEL uint64_t carry_back(Drift *drift, const Ends *values) {
    const UnrolledProgram *program = drift->program;
    uint64_t steps = 20 * (uint64_t)program->value_count;
    for (uint32_t level = program->level_count; level-- > 0;) {
        const UnrolledLevel *ends = program->levels + level;
        for (uint32_t i = ends[1].first_sum; i-- > ends->first_sum;)
            steps += carry_sum(drift, program->sums + i);
        for (const RelaxGate *gate = program->gates + ends->first_gate;
             gate < program->gates + ends[1].first_gate; gate++) {
            Ends slopes[2];
            relax_slopes(gate, values, slopes);
            widen(drift, gate->result);
            for (int k = 0; k < 2 && drift->reached[gate->result]; k++)
                if (slopes[k].low != 0 || slopes[k].high != 0)
                    carry(drift, gate->result, gate->operands[k], ends_middle(slopes[k]),
                          (slopes[k].high - slopes[k].low) / 2 + 0x1p-1022);
        }
    }
    return steps;
}

// A gate is to blame by the width of its operand, times the slope of the first form in it.
static void add_blame(const Drift *drift, const Enclosure *enclosure, const Ends *values,
                      double *blame) {
    for (uint32_t i = 0; i < drift->program->gate_count; i++) {
        const RelaxGate *gate = drift->program->gates + i;
        double slope = fabs(drift->middles[gate->result][0]) + drift->radii[gate->result][0];
        if (relax_wants(gate, values))
            enclosure_share(
                enclosure, gate->operands[0],
                slope * (values[gate->operands[0]].high - values[gate->operands[0]].low), blame);
    }
}

double drift_bound(Drift *drift, const Enclosure *enclosure, const Ends *values, double *blame,
                   uint64_t *steps) {
    const UnrolledProgram *program = drift->program;
    const double *noises = enclosure_noises(enclosure);
    double worst = 0;
    for (uint32_t first = 0; first < program->form_count; first += LANE_COUNT) {
        int lanes = (int)MIN(LANE_COUNT, program->form_count - first);
        memset(drift->middles, 0, program->value_count * sizeof(Lanes));
        memset(drift->radii, 0, program->value_count * sizeof(Lanes));
        memset(drift->reached, 0, program->value_count);
        for (int lane = 0; lane < lanes; lane++) {
            if (!ends_known(values[program->forms[first + lane]]))
                return INFINITY;
            drift->middles[program->forms[first + lane]][lane] = 1;
            drift->reached[program->forms[first + lane]] = true;
        }
        *steps += carry_back(drift, values);
        Lanes total = LANES_ZERO;
        for (uint32_t i = 0; i < program->value_count; i++)
            if (drift->reached[i])
                total += (LANES_ABS(drift->middles[i]) + drift->radii[i]) * noises[i];
        for (int lane = 0; lane < lanes; lane++)
            worst = isnan(total[lane]) ? INFINITY : MAX(worst, total[lane]);
        if (blame)
            add_blame(drift, enclosure, values, blame);
    }
    return worst * (1 + 2 * drift->rounding) + OUTWARD_TINY;
}

const UnrolledProgram *drift_unroll_outputs(Arena *arena, const IrProgram *program, bool both_signs,
                                            bool as_compiled) {
    const IrFunction *entry = ir_entry(program);
    size_t count = (size_t)entry->output_count << both_signs;
    LinearForm *forms = ARENA_NEW(arena, LinearForm, count);
    uint32_t *ports = ARENA_NEW(arena, uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        ports[i] = entry->input_count + (i >> both_signs);
        forms[i] = (LinearForm){1, ports + i, both_signs && i % 2 ? EXACT_MINUS_ONE : EXACT_ONE,
                                EXACT_ZERO};
    }
    return unroll_program(arena, program, forms, count, as_compiled);
}

// Constructions, which call their parts, gain nothing: their own lemmas are tight.
static bool is_a_small_model(const IrProgram *program) {
    const IrFunction *entry = ir_entry(program);
    size_t size = 0, layers = 0;
    for (size_t i = 0; i < entry->instruction_count; i++) {
        const IrInstruction *instruction = entry->instructions + i;
        if (instruction->op == IR_CALL)
            return false;
        layers += instruction->op == IR_DENSE;
        size += instruction->op == IR_DENSE ? affine_nonzeros(instruction->dense.map)
                                            : VALUE_WEIGHTS * (size_t)instruction->result_count;
    }
    return layers > 1 && size * (1 + entry->output_count / LANE_COUNT) <= TIGHTEN_WEIGHTS;
}

const Plan *drift_tighten(Arena *arena, const IrProgram *program, const Plan *plan) {
    g_autoptr(Arena) scratch = arena_new();
    const UnrolledProgram *unrolled = isfinite(plan->rounding_bound) && is_a_small_model(program)
                                          ? drift_unroll_outputs(scratch, program, false, true)
                                          : NULL;
    if (!unrolled)
        return plan;
    Enclosure *enclosure =
        enclosure_new(scratch, unrolled, NULL, 0, drift_noise(scratch, unrolled, plan, false));
    Ends *values = ARENA_NEW(scratch, Ends, unrolled->value_count);
    for (size_t i = 0; i < unrolled->value_count; i++)
        values[i] = i < unrolled->input_count ? (Ends){plan->low[i], plan->high[i]} : ENDS_UNKNOWN;
    enclosure_narrow(enclosure, values, TIGHTEN_STEPS);
    double bound =
        drift_bound(drift_new(scratch, unrolled), enclosure, values, NULL, &(uint64_t){0});

    Plan *better = arena_copy(arena, plan, 1, sizeof *plan);
    better->rounding_bound = drift_conclude(plan, bound);
    better->output_low = arena_copy(arena, plan->output_low, unrolled->form_count, sizeof(double));
    better->output_high =
        arena_copy(arena, plan->output_high, unrolled->form_count, sizeof(double));
    enclosure_narrow_values(enclosure, unrolled->forms, unrolled->form_count);
    for (size_t i = 0; i < unrolled->form_count; i++) {
        better->output_low[i] = MAX(plan->output_low[i], values[unrolled->forms[i]].low);
        better->output_high[i] = MIN(plan->output_high[i], values[unrolled->forms[i]].high);
    }
    return better;
}

// The last rounding is the guarantee's ulp(y) / 2, unless it flushes to zero.
double drift_conclude(const Plan *plan, double bound) {
    return MIN(plan->rounding_bound, outward_sum(bound, (double)rounding_for_float(plan->io).tiny));
}
