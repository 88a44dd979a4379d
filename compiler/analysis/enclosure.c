// Linear bounds, substituted backward, as in "An Abstract Domain for Certifying Neural Networks".
//
// A pass takes the levels in order. Interval arithmetic bounds each sum. Where a gate still bends
// over its operand's interval, that operand is written in terms of earlier values, and those in
// terms of still earlier ones, down to the inputs: a sum by its row, and a gate by whichever of its
// planes keeps the inequality. Eight such bounds are taken at once, one in each lane.
//
// Rounding. Each step keeps, in real numbers, for every point of the box,
//
//     combination >= constant + the sum of coefficient[v] * v - rounding * weighed - OUTWARD_TINY
//
// The coefficients are whatever doubles were computed: any will do, so long as the difference is
// paid for. Replacing v, of coefficient c, adds terms whose magnitudes total at most |c| * mass[v].
// A term's weight was rounded at most once, or its plane is off by at most 8 u; its product is
// rounded once; and it then passes through fewer additions than the program has values and
// operands. `rounding` is more than twice that many u, which also covers the rounding of the masses
// and of `weighed`, the sum of |c| * mass[v]. OUTWARD_TINY covers underflow, since no known value
// is past OUTWARD_HUGE. An unknown value has an infinite mass. That, or any overflow, leaves a
// bound that is not finite, and such a bound is never used.
#include "analysis/enclosure_state.h"

#include "analysis/limits.h"

// Rows this short are summed with directed rounding, so that an end such as 0 or 1 stays exact.
enum { SHORT_ROW = 8 };
enum { RELAX_STEPS = 10, SKETCH_STEPS = 250, SHORT_TERM_STEPS = 12 };

Enclosure *enclosure_new(Arena *arena, const UnrolledProgram *program, const uint32_t *watched,
                         size_t watched_count, const EnclosureNoise *noise) {
    size_t values = program->value_count;
    Enclosure *enclosure = ARENA_NEW(arena, Enclosure, 1);
    *enclosure = (Enclosure){
        .program = program,
        .noise = noise,
        .rounding = unroll_rounding(program),
        .mass = ARENA_NEW(arena, double, values),
        .noises = ARENA_NEW(arena, double, values),
        .gates = ARENA_NEW(arena, EnclosureGate, program->gate_count),
        .gates_end = ARENA_NEW(arena, uint32_t, program->level_count + 1) + 1,
        .columns = ARENA_NEW(arena, uint32_t, program->operand_count),
        .first_column = ARENA_NEW(arena, uint32_t, program->sum_count + 1),
        .coefficients = lanes_new(arena, values),
        .reached = lanes_new(arena, program->gate_count),
        .packed = lanes_new(arena, 2 * (size_t)program->widest + 3),
        .touched = ARENA_NEW(arena, bool, values),
        .rows = ARENA_NEW(arena, uint32_t, program->widest + 1),
        .pending = ARENA_NEW(arena, uint32_t, 3 * (size_t)program->gate_count),
        .watched = watched,
        .watched_count = watched_count,
        .shares = ARENA_NEW(arena, float, values *watched_count),
        .losses = lanes_new(arena, watched_count),
        .bound = (EnclosureBound *)lanes_new(arena, sizeof(EnclosureBound) / sizeof(Lanes))};
    enclosure->bound->slopes = lanes_new(arena, program->input_count);
    for (size_t i = 0; i < watched_count; i++)
        enclosure->shares[watched[i] * watched_count + i] = 1;
    return enclosure;
}

// By watched input, what the latest bound lost at the gates of its `levels`. A gate's gap is shared
// as its operand's width is.
LANES_KERNEL void share_losses(Enclosure *enclosure, uint32_t levels) {
    size_t count = enclosure->watched_count;
    memset(enclosure->losses, 0, count * sizeof(Lanes));
    for (uint32_t k = 0; k < (enclosure->gates_end - 1)[levels]; k++) {
        const EnclosureGate *gate = enclosure->gates + k;
        if (gate->planes.gap == 0)
            continue;
        Lanes lost = LANES_ABS(enclosure->reached[k]) * gate->planes.gap;
        const float *shares = enclosure->shares + gate->bent * count;
        for (size_t i = 0; i < count; i++)
            enclosure->losses[i] += lost * (double)shares[i];
        enclosure->steps += 1 + count / 4;
    }
}

// A value is wide by its own slopes, and by what its bounds lost at earlier gates.
static void note_shares(Enclosure *enclosure, uint32_t value, int lane) {
    float *shares = enclosure->shares + value * enclosure->watched_count;
    double parts[LIMIT_SPLIT_INPUTS], total = 0;
    for (size_t i = 0; i < enclosure->watched_count; i++) {
        const Lanes *slopes = enclosure->bound->slopes + enclosure->watched[i];
        Ends side = enclosure->values[enclosure->watched[i]];
        parts[i] = (fabs((*slopes)[lane]) + fabs((*slopes)[lane + 1])) * (side.high - side.low) +
                   enclosure->losses[i][lane] + enclosure->losses[i][lane + 1];
        total += parts[i];
    }
    double scale = total > 0 && isfinite(total) ? 1 / total : 0;
    for (size_t i = 0; i < enclosure->watched_count; i++)
        shares[i] = scale > 0 ? (float)(parts[i] * scale) : 0;
}

static void narrow_values(Enclosure *enclosure, uint32_t level, const uint32_t *values,
                          size_t count) {
    for (size_t i = 0; i < count; i++) {
        enclosure_seed(enclosure, 2 * (int)i, values[i], 1);
        enclosure_seed(enclosure, 2 * (int)i + 1, values[i], -1);
    }
    enclosure_substitute(enclosure, level);
    share_losses(enclosure, level);
    for (size_t i = 0; i < count; i++) {
        Ends found = {enclosure->bound->least[2 * i], -enclosure->bound->least[2 * i + 1]};
        enclosure->values[values[i]] = ends_meet(enclosure->values[values[i]], found);
        note_shares(enclosure, values[i], 2 * (int)i);
    }
}

static void narrow_operands(Enclosure *enclosure, uint32_t level, uint64_t last_step) {
    const UnrolledProgram *program = enclosure->program;
    size_t count = 0;
    for (uint32_t i = program->levels[level].first_gate; i < program->levels[level + 1].first_gate;
         i++) {
        const uint32_t *operands = program->gates[i].operands;
        for (unsigned wanted = relax_wants(program->gates + i, enclosure->values); wanted;
             wanted >>= 1, operands++) {
            Ends known = enclosure->values[*operands];
            if (wanted & 1 && *operands >= program->input_count && known.low < known.high &&
                ends_known(known) && !enclosure->touched[*operands]) {
                enclosure->touched[*operands] = true;
                enclosure->pending[count++] = *operands;
            }
        }
    }
    for (size_t i = 0; i < count; i++)
        enclosure->touched[enclosure->pending[i]] = false;
    for (size_t i = 0; i < count && enclosure->steps < last_step; i += LANE_COUNT / 2)
        narrow_values(enclosure, level, enclosure->pending + i, MIN(LANE_COUNT / 2, count - i));
}

static Ends limit_of(const Enclosure *enclosure, uint32_t value) {
    if (value >= enclosure->program->limit_count)
        return ENDS_UNKNOWN;
    const UnrolledLimit *limit = enclosure->program->limits + value;
    const Ends *values = enclosure->values, share = values[limit->share];
    if (limit->blends && share.low >= 0 && share.high <= 1)
        return ends_join(values[limit->ends[0]], values[limit->ends[1]]);
    return limit->size > 0 ? (Ends){-limit->size, limit->size} : ENDS_UNKNOWN;
}

static void settle(Enclosure *enclosure, uint32_t value, Ends found, double mass, double noise) {
    if (noise != 0)
        found = ends_add(found, (Ends){-noise, noise});
    Ends *known = enclosure->values + value;
    if (ends_known(found))
        *known = ends_meet(ends_meet(*known, found), limit_of(enclosure, value));
    enclosure->mass[value] = mass + OUTWARD_TINY;
    enclosure->noises[value] = noise;
}

// An operand with no part in either plane is left out, since it may be unknown.
static void keep_gate(Enclosure *enclosure, const RelaxGate *gate, EnclosureGate *live) {
    RelaxPlanes *planes = &live->planes;
    live->source = gate;
    live->result = gate->result;
    live->bent = gate->operands[gate->kind == RELAX_SELECT ? 2 : 0];
    live->operands[0] = live->operands[1] = UINT32_MAX;
    for (int i = 0, kept = 0; i < 2; i++)
        if ((planes->low[i] != 0 || planes->high[i] != 0) &&
            !ends_are_zero(enclosure->values[gate->operands[i]])) {
            planes->low[kept] = planes->low[i];
            planes->high[kept] = planes->high[i];
            live->operands[kept++] = gate->operands[i];
        }
}

static void relax_level(Enclosure *enclosure, uint32_t level) {
    const UnrolledProgram *program = enclosure->program;
    const EnclosureNoise *noise = enclosure->noise;
    EnclosureGate *live = enclosure->gates + (enclosure->gates_end - 1)[level];
    for (uint32_t i = program->levels[level].first_gate; i < program->levels[level + 1].first_gate;
         i++) {
        const RelaxGate *gate = program->gates + i;
        Ends found = relax_gate(gate, enclosure->values, &live->planes);
        settle(enclosure, gate->result, found, live->planes.mass,
               noise ? noise->of_gate(noise->data, gate, enclosure->values) : 0);
        if (!ends_are_zero(enclosure->values[gate->result]))
            keep_gate(enclosure, gate, live++);
        enclosure->steps += gate->kind == RELAX_SKETCHED ? SKETCH_STEPS : RELAX_STEPS;
    }
    enclosure->gates_end[level] = live - enclosure->gates;
}

// Over the terms of a row: weight * middle, |weight| * radius and |weight| * magnitude.
typedef struct {
    double center, radius, mass;
    size_t terms;
    // For noise: as in EnclosureTerms; and the positive terms total at most even + odd, and the
    // negative at least odd - even.
    double operands, squares, even, odd;
} RowTotals;

static inline void settle_row(Enclosure *enclosure, const UnrolledSum *sum, uint32_t row,
                              RowTotals totals, Ends directed) {
    const EnclosureNoise *noise = enclosure->noise;
    double bias = sum->matrix->bias[row], mass = totals.mass + fabs(bias);
    double radius = totals.radius + mass * ((double)totals.terms + 8) * 0x1p-51 + OUTWARD_TINY;
    Ends found = {totals.center + bias - radius, totals.center + bias + radius};
    double error = 0;
    if (noise) {
        EnclosureTerms terms = {totals.terms,
                                mass,
                                totals.squares + bias * bias,
                                totals.even + fabs(bias) / 2 + fabs(totals.odd + bias / 2),
                                totals.operands,
                                row,
                                enclosure->shared_noise};
        error = noise->of_row(noise->data, sum, &terms);
    }
    settle(enclosure, sum->result + row, ends_meet(found, directed), mass, error);
}

static Ends with_zero(Ends x) {
    return ends_join(x, (Ends){0, 0});
}

static Ends constant_ends(const UnrolledMatrix *matrix, double constant) {
    return matrix->exact ? (Ends){constant, constant} : ends_around(constant);
}

static void bound_sparse_row(Enclosure *enclosure, const UnrolledSum *sum, uint32_t row) {
    const UnrolledMatrix *matrix = sum->matrix;
    size_t first = matrix->row_start[row], end = matrix->row_start[row + 1];
    bool is_short = end - first <= SHORT_ROW;
    Ends directed = constant_ends(matrix, matrix->bias[row]);
    RowTotals totals = {0};
    for (size_t k = first; k < end; k++) {
        Ends x = enclosure->values[sum->operands[matrix->column[k]]];
        double weight = matrix->weight[k];
        totals.center += weight * ends_middle(x);
        totals.radius += fabs(weight) * ends_radius(x);
        totals.mass += fabs(weight) * ends_magnitude(x);
        totals.terms += !ends_are_zero(x);
        totals.operands += ends_magnitude(x);
        totals.squares += (weight * ends_magnitude(x)) * (weight * ends_magnitude(x));
        totals.even += fabs(weight) * ends_radius(with_zero(x));
        totals.odd += weight * ends_middle(with_zero(x));
        if (is_short)
            directed = ends_add(directed, ends_multiply(constant_ends(matrix, weight), x));
    }
    enclosure->steps += (end - first + 1) * (is_short ? SHORT_TERM_STEPS : 2);
    settle_row(enclosure, sum, row, totals,
               is_short && totals.mass < OUTWARD_HUGE ? directed : ENDS_UNKNOWN);
}

LANES_KERNEL void bound_full_sum(Enclosure *enclosure, const UnrolledSum *sum, LanesAxis columns) {
    const UnrolledMatrix *matrix = sum->matrix;
    double(*sides)[5] = (double(*)[5])enclosure->packed, operands = 0;
    for (size_t i = 0; i < columns.count; i++) {
        Ends x = enclosure->values[sum->operands[columns.picked[i]]];
        sides[i][0] = ends_middle(x);
        sides[i][1] = ends_radius(x);
        sides[i][2] = ends_magnitude(x);
        sides[i][3] = ends_radius(with_zero(x));
        sides[i][4] = ends_middle(with_zero(x));
        operands += sides[i][2];
    }
    enclosure->steps += matrix->rows * (4 + columns.count / 8);
    for (uint32_t first = 0; first < matrix->rows; first += LANE_COUNT) {
        Lanes center = LANES_ZERO, radius = LANES_ZERO, mass = LANES_ZERO;
        Lanes squares = LANES_ZERO, even = LANES_ZERO, odd = LANES_ZERO;
        for (size_t i = 0; i < columns.count; i++) {
            Lanes weights =
                *(const Lanes *)(matrix->weight + columns.picked[i] * columns.stride + first);
            center += weights * sides[i][0];
            radius += LANES_ABS(weights) * sides[i][1];
            mass += LANES_ABS(weights) * sides[i][2];
            if (!enclosure->noise)
                continue;
            squares += (weights * sides[i][2]) * (weights * sides[i][2]);
            even += LANES_ABS(weights) * sides[i][3];
            odd += weights * sides[i][4];
        }
        for (uint32_t i = 0; i < MIN(LANE_COUNT, matrix->rows - first); i++) {
            size_t terms = matrix->row_start[first + i + 1] - matrix->row_start[first + i];
            RowTotals totals = {center[i], radius[i],  mass[i], MIN(terms, columns.count),
                                operands,  squares[i], even[i], odd[i]};
            settle_row(enclosure, sum, first + i, totals, ENDS_UNKNOWN);
        }
    }
}

static void bound_sum(Enclosure *enclosure, uint32_t index) {
    const UnrolledSum *sum = enclosure->program->sums + index;
    const UnrolledMatrix *matrix = sum->matrix;
    uint32_t *columns = enclosure->columns + enclosure->first_column[index], count = 0;
    for (uint32_t i = 0; matrix->stride && i < matrix->columns; i++) {
        columns[count] = i;
        count += !ends_are_zero(enclosure->values[sum->operands[i]]);
    }
    const EnclosureNoise *noise = enclosure->noise;
    enclosure->shared_noise = noise ? noise->of_sum(noise->data, sum, enclosure->values) : 0;
    enclosure->first_column[index + 1] = enclosure->first_column[index] + count;
    if (matrix->stride)
        bound_full_sum(enclosure, sum, (LanesAxis){count, matrix->stride, columns});
    for (uint32_t row = 0; !matrix->stride && row < matrix->rows; row++)
        bound_sparse_row(enclosure, sum, row);
}

void enclosure_narrow(Enclosure *enclosure, Ends *values, uint64_t most_steps) {
    const UnrolledProgram *program = enclosure->program;
    uint64_t last_step = enclosure->steps + MIN(most_steps, INT64_MAX);
    enclosure->values = values;
    for (uint32_t i = 0; i < program->input_count; i++) {
        values[i] = ends_known(values[i]) ? values[i] : ENDS_UNKNOWN;
        enclosure->mass[i] = ends_magnitude(values[i]);
    }
    memset(enclosure->shares + program->input_count * enclosure->watched_count, 0,
           (program->value_count - program->input_count) * enclosure->watched_count *
               sizeof(float));
    for (uint32_t level = 0; level < program->level_count; level++) {
        narrow_operands(enclosure, level, last_step);
        relax_level(enclosure, level);
        for (uint32_t i = program->levels[level].first_sum;
             i < program->levels[level + 1].first_sum; i++)
            bound_sum(enclosure, i);
    }
}

void enclosure_narrow_values(Enclosure *enclosure, const uint32_t *values, size_t count) {
    for (size_t i = 0; i < count; i += LANE_COUNT / 2)
        narrow_values(enclosure, enclosure->program->level_count, values + i,
                      MIN(LANE_COUNT / 2, count - i));
}

void enclosure_share(const Enclosure *enclosure, uint32_t value, double amount, double *blame) {
    const float *shares = enclosure->shares + value * enclosure->watched_count;
    for (size_t i = 0; i < enclosure->watched_count; i++)
        blame[i] += amount * shares[i];
}

void enclosure_blame(Enclosure *enclosure, const Lanes *weights, double *blame) {
    share_losses(enclosure, enclosure->program->level_count);
    for (size_t i = 0; i < enclosure->watched_count; i++)
        for (int lane = 0; lane < LANE_COUNT; lane++)
            blame[i] += (*weights)[lane] * enclosure->losses[i][lane];
}

const double *enclosure_noises(const Enclosure *enclosure) {
    return enclosure->noises;
}

uint64_t enclosure_take_steps(Enclosure *enclosure) {
    uint64_t steps = enclosure->steps;
    enclosure->steps = 0;
    return steps;
}
