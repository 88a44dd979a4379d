// One kink is a rectifier, two flat ends are a clamp, a symmetric wave is a function of a triangle
// wave, and tents that halve in period and quarter in height are the chords of a parabola. What
// is left becomes hinges, a table or a search.
#include "optimize/closed_forms.h"

#include "optimize/knot_tables.h"
#include "optimize/replay.h"

enum {
    UNROLLED_WAVE_KNOTS = 32,
    MOST_FOLDED_KNOTS = 96, // past this, an even function is a table or a search either way
    MOST_COARSE_CHORDS = 256,
    // Counting in steps of the grid saves two products, while the squares stay in range of f32.
    MOST_BITS_IN_GRID_UNITS = 40,
};

struct ClosedForms {
    Arena *program;
    KnotTables *tables;
};

// The curve being rewritten is a function of `z`, a bare node that stays within `bounds`.
typedef struct {
    ClosedForms *forms;
    Flow *flow;
    Arena *scratch;
    Form z;
    Interval bounds;
} CurveSite;

static Form unary(const CurveSite *site, IrInstruction instruction, Form operand) {
    Form result;
    instruction.operand_count = 1;
    flow_instruction(site->flow, instruction, &operand, &result);
    return result;
}

// (form - origin) / unit
static Form rescale(const CurveSite *site, Form form, const fmpq *origin, const fmpq *unit) {
    const fmpq *scale = exact_div(site->scratch, EXACT_ONE, unit);
    return flow_affine(site->flow, scale, form,
                       exact_neg(site->scratch, exact_mul(site->scratch, origin, scale)));
}

// The ends of `window` that z can pass.
static Interval passable(const CurveSite *site, Interval window) {
    Interval bounds = site->bounds;
    return interval_closed(bounds.low && fmpq_cmp(bounds.low, window.low) >= 0 ? NULL : window.low,
                           bounds.high && fmpq_cmp(bounds.high, window.high) <= 0 ? NULL
                                                                                  : window.high);
}

static Form clamped(const CurveSite *site, Interval ends) {
    if (!ends.low && !ends.high)
        return site->z;
    ends = interval_copy(site->forms->program, ends);
    return unary(site, (IrInstruction){.op = IR_CLAMP, .clamp = {ends.low, ends.high}}, site->z);
}

static Form rectifier_form(const CurveSite *site, const Polyline *line) {
    Arena *scratch = site->scratch;
    const fmpq *left = line->slopes, *right = line->slopes + 1;
    bool mirror = fmpq_cmp(exact_abs(scratch, left), exact_abs(scratch, right)) > 0;
    Form operand = rescale(site, site->z, line->knots, mirror ? EXACT_MINUS_ONE : EXACT_ONE);
    const fmpq *leak = mirror ? exact_div(scratch, right, left) : exact_div(scratch, left, right);
    return flow_affine(site->flow, mirror ? exact_neg(scratch, left) : right,
                       flow_rectifier(site->flow, leak, operand), line->values);
}

static Form table_form(const CurveSite *site, KnotTableUse use, Form operand) {
    Form value = unary(site, (IrInstruction){.op = IR_CURVE, .curve = use.curve}, operand);
    return flow_affine(site->flow, use.height, value, EXACT_ZERO);
}

static Form line_form(const CurveSite *site, const Polyline *line) {
    line = polyline_trim(site->scratch, line, site->bounds);
    if (line->count == 0)
        return flow_affine(site->flow, line->slopes, site->z, line->intercept);
    if (line->count == 1)
        return rectifier_form(site, line);
    if (line->count == 2 && fmpq_is_zero(line->slopes) && fmpq_is_zero(line->slopes + 2)) {
        const fmpq *rise = exact_mul(site->scratch, line->slopes + 1, line->knots);
        return flow_affine(site->flow, line->slopes + 1,
                           clamped(site, interval_closed(line->knots, line->knots + 1)),
                           exact_sub(site->scratch, line->values, rise));
    }
    const fmpq *axis = line->count <= MOST_FOLDED_KNOTS ? polyline_axis(site->scratch, line) : NULL;
    if (axis) {
        CurveSite folded = *site;
        folded.z =
            flow_rectifier(site->flow, EXACT_MINUS_ONE, rescale(site, site->z, axis, EXACT_ONE));
        folded.bounds = interval_closed(EXACT_ZERO, NULL);
        return line_form(
            &folded,
            polyline_compose(site->scratch, line, polyline_affine(site->scratch, EXACT_ONE, axis)));
    }
    KnotTableUse use = knot_tables_for_line(site->forms->tables, site->scratch, line);
    return table_form(site, use, rescale(site, site->z, use.origin, use.unit));
}

// The periods from `origin` to z, less a whole number that keeps the offset small.
static Form turns(const CurveSite *site, const Wave *wave, const fmpq *origin) {
    Arena *scratch = site->scratch;
    const fmpq *shift = exact_fraction(scratch, exact_div(scratch, origin, wave->period));
    return rescale(site, clamped(site, passable(site, wave->window)),
                   exact_mul(scratch, shift, wave->period), wave->period);
}

static Form wave_form(const CurveSite *site, const Wave *wave) {
    Arena *scratch = site->scratch;
    const fmpq *axis = wave_axis(scratch, wave);
    if (!axis) {
        const Polyline *stretch = polyline_affine(scratch, wave->period, EXACT_ZERO);
        KnotTableUse use = knot_tables_for_cycle(site->forms->tables, scratch,
                                                 polyline_compose(scratch, wave->cycle, stretch));
        return table_form(site, use, turns(site, wave, wave->window.low));
    }
    CurveSite folded = *site;
    folded.z = unary(site, (IrInstruction){.op = IR_TRIANGLE}, turns(site, wave, axis));
    folded.bounds = interval_closed(EXACT_ZERO, exact_shift(scratch, EXACT_ONE, -1));
    const Polyline *cycle =
        wave_unroll(scratch, wave, interval_closed(axis, exact_add(scratch, axis, wave->period)));
    return line_form(
        &folded, polyline_compose(scratch, cycle, polyline_affine(scratch, wave->period, axis)));
}

// The tents, ending with the last of the waves, that share a window and are each half as long and
// a quarter as high as the one before. Gives how many there are, and the first of them; if they
// are enough for a chord instruction, takes them out, and else gives 0.
static size_t take_parabolic_waves(Arena *scratch, GArray *waves, WaveTerm *coarsest) {
    g_autoptr(GArray) rest = g_array_new(FALSE, FALSE, sizeof(WaveTerm));
    *coarsest = g_array_index(waves, WaveTerm, waves->len - 1);
    size_t run = wave_is_tents(scratch, coarsest->wave);
    for (size_t i = waves->len - 1; run && i-- > 0;) {
        WaveTerm term = g_array_index(waves, WaveTerm, i);
        if (fmpq_equal(term.wave->window.low, coarsest->wave->window.low) &&
            fmpq_equal(term.wave->window.high, coarsest->wave->window.high) &&
            fmpq_equal(term.weight, exact_shift(scratch, coarsest->weight, 2)) &&
            fmpq_equal(term.wave->period, exact_shift(scratch, coarsest->wave->period, 1)) &&
            wave_is_tents(scratch, term.wave)) {
            *coarsest = term;
            run++;
        } else {
            g_array_prepend_val(rest, term);
        }
    }
    if (run < 2 ||
        !wave_fits(scratch, coarsest->wave, coarsest->wave->window, (size_t)2 * MOST_COARSE_CHORDS))
        return 0;
    g_array_append_vals(g_array_set_size(waves, 0), rest->data, rest->len);
    return run;
}

// curvature * (z - vertex)^2, by its chords.
typedef struct {
    const fmpq *curvature, *vertex;
    const fmpq *limit; // of the chord instruction: past it the graph is a line through the vertex
    slong limit_bits;  // log2(limit / coarse period)
} Parabola;

static Parabola fit_parabola(Arena *scratch, const Polyline *base, WaveTerm coarse) {
    const fmpq *period = coarse.wave->period;
    Interval window = coarse.wave->window;
    Parabola parabola = {.vertex = window.low};
    parabola.curvature =
        exact_div(scratch, exact_shift(scratch, exact_neg(scratch, coarse.weight), 2),
                  exact_mul(scratch, period, period));
    // Any point of the grid will do; the true vertex leaves no linear term over.
    const fmpq *slope = base->slopes + polyline_piece_after(base, window.low);
    const fmpq *offset = exact_shift(
        scratch, exact_sub(scratch, period, exact_div(scratch, slope, parabola.curvature)), -1);
    const fmpq *steps = exact_div(scratch, offset, period);
    if (exact_is_integer(steps) && fmpq_cmp_ui(exact_abs(scratch, steps), MOST_COARSE_CHORDS) <= 0)
        parabola.vertex = exact_add(scratch, window.low, offset);
    const fmpq *reach = exact_max(exact_sub(scratch, parabola.vertex, window.low),
                                  exact_sub(scratch, window.high, parabola.vertex));
    parabola.limit_bits = fmpz_clog_ui(fmpq_numref(exact_div(scratch, reach, period)), 2);
    parabola.limit = exact_shift(scratch, period, parabola.limit_bits);
    return parabola;
}

// Whether, past this end of the window, the base goes on as the chord instruction does, or steeper.
static bool tail_matches(Arena *scratch, const Polyline *base, Parabola parabola, const fmpq *end,
                         bool right) {
    const fmpq *reach = right ? parabola.limit : exact_neg(scratch, parabola.limit);
    size_t piece = (right ? polyline_piece_after : polyline_piece_before)(base, end);
    return fmpq_equal(exact_sub(scratch, end, parabola.vertex), reach) &&
           fmpq_cmp(exact_div(scratch, base->slopes + piece,
                              exact_mul(scratch, parabola.curvature, reach)),
                    EXACT_ONE) >= 0;
}

// The chords of (z - vertex)^2 on the wave's grid, with z held at the ends in `held`.
static const Polyline *coarse_chords(Arena *scratch, const Wave *wave, Parabola parabola,
                                     Interval held) {
    Polyline *line = polyline_begin(scratch, MOST_COARSE_CHORDS + 1,
                                    held.low ? EXACT_ZERO : exact_neg(scratch, parabola.limit));
    for (const fmpq *x = wave->window.low; !fmpq_equal(x, wave->window.high);
         x = exact_add(scratch, x, wave->period)) {
        const fmpq *twice = exact_shift(scratch, exact_sub(scratch, x, parabola.vertex), 1);
        polyline_turn(line, x, exact_add(scratch, twice, wave->period));
    }
    polyline_turn(line, wave->window.high, held.high ? EXACT_ZERO : parabola.limit);
    const fmpq *start = exact_sub(scratch, wave->window.low, parabola.vertex);
    return polyline_end(scratch, line, wave->window.low, exact_mul(scratch, start, start));
}

// The series is the fine chords less the coarse ones, which go into the base and cancel there.
static Form chord_form(const CurveSite *site, const Polyline **base, WaveTerm coarse,
                       size_t levels) {
    Arena *scratch = site->scratch;
    Parabola parabola = fit_parabola(scratch, *base, coarse);
    Interval held = passable(site, coarse.wave->window);
    if (held.low && tail_matches(scratch, *base, parabola, held.low, false))
        held.low = NULL;
    if (held.high && tail_matches(scratch, *base, parabola, held.high, true))
        held.high = NULL;
    *base = polyline_add(scratch, *base, exact_neg(scratch, parabola.curvature),
                         coarse_chords(scratch, coarse.wave, parabola, held));

    Form operand = clamped(site, held);
    const FlowNode *node = form_node(site->flow, operand, 0);
    if (node->kind == FLOW_RECTIFIER && fmpq_equal(node->leak, EXACT_MINUS_ONE) &&
        fmpq_is_zero(parabola.vertex))
        operand = node->operands[0]; // the instruction is even
    slong bits = parabola.limit_bits + (slong)levels;
    slong unit_bits = bits <= MOST_BITS_IN_GRID_UNITS ? bits : 0;
    const fmpq *unit = exact_shift(scratch, parabola.limit, -unit_bits);
    IrInstruction chord = {
        .op = IR_CHORD,
        .chord = {unit_bits - bits, exact_shift(site->forms->program, EXACT_ONE, unit_bits)}};
    return flow_affine(
        site->flow, exact_mul(scratch, parabola.curvature, exact_mul(scratch, unit, unit)),
        unary(site, chord, rescale(site, operand, parabola.vertex, unit)), EXACT_ZERO);
}

// The first terms of a series, however they were found, must cancel against its coarse chords.
static const Polyline *unroll_short_waves(Arena *scratch, const Polyline *base, GArray *waves) {
    for (size_t i = waves->len; i-- > 0;) {
        WaveTerm term = g_array_index(waves, WaveTerm, i);
        if (wave_fits(scratch, term.wave, term.wave->window, UNROLLED_WAVE_KNOTS)) {
            base = polyline_add(scratch, base, term.weight,
                                wave_unroll(scratch, term.wave, term.wave->window));
            g_array_remove_index(waves, i);
        }
    }
    return base;
}

static Form curve_form(void *data, Flow *flow, const FlowNode *source, Form root) {
    g_autoptr(Arena) scratch = arena_new();
    root = flow_seal(flow, root);
    if (root.count == 0)
        return flow_constant(flow, curve_value(scratch, source->curve->curve, root.bias));
    const fmpq *inverse = exact_div(scratch, EXACT_ONE, root.weights);
    const fmpq *origin = exact_neg(scratch, exact_mul(scratch, inverse, root.bias));
    CurveSite site = {data, flow, scratch, linear_form_unit(root.indices),
                      interval_add_scaled(scratch, interval_closed(origin, origin), inverse,
                                          node_root(source)->bounds)};
    Curve curve = curve_substitute(scratch, source->curve->curve, root.weights, root.bias);

    GArray *waves = arena_array(scratch, sizeof(WaveTerm));
    curve_append_waves(scratch, waves, curve, EXACT_ONE);
    Form *parts = ARENA_NEW(scratch, Form, curve.wave_count + 1);
    size_t count = 0;
    while (waves->len) {
        WaveTerm term;
        size_t levels = take_parabolic_waves(scratch, waves, &term);
        if (levels) {
            curve.base = unroll_short_waves(scratch, curve.base, waves);
            parts[count++] = chord_form(&site, &curve.base, term, levels);
        } else {
            term = g_array_index(waves, WaveTerm, waves->len - 1);
            g_array_set_size(waves, waves->len - 1);
            parts[count++] =
                flow_affine(flow, term.weight, wave_form(&site, term.wave), EXACT_ZERO);
        }
    }
    parts[count++] = line_form(&site, curve.base);
    for (size_t i = 0; i < count; i++)
        flow_add(flow, EXACT_ONE, parts[i]);
    return flow_take_sum(flow);
}

ClosedForms *closed_forms_new(Arena *arena, Arena *program) {
    ClosedForms *forms = ARENA_NEW(arena, ClosedForms, 1);
    *forms = (ClosedForms){program, knot_tables_new(arena, program)};
    return forms;
}

Flow *closed_forms_apply(ClosedForms *forms, const Flow *source) {
    return replay_rewrite(source, curve_form, forms);
}
