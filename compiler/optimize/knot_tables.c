#include "optimize/knot_tables.h"

enum {
    // A hinge is three vector operations; a table is two gathers, and a search one more a level.
    MOST_HINGES_BESIDE_TABLE = 12,
    MOST_HINGES_BESIDE_SEARCH = 48,
    MOST_CELLS_A_KNOT = 8,
    USUAL_EXPONENT = 16,
};

struct KnotTables {
    Arena *arena, *program;
    GHashTable *curves[2]; // from polylines: plain, and periodic
};

KnotTables *knot_tables_new(Arena *arena, Arena *program) {
    KnotTables *tables = ARENA_NEW(arena, KnotTables, 1);
    *tables = (KnotTables){.arena = arena, .program = program};
    for (int periodic = 0; periodic < 2; periodic++)
        tables->curves[periodic] = arena_hash_table(arena, polyline_hash, polyline_equal);
    return tables;
}

// How many equal cells of `span` have all the knots on their edges; 0 if a table doesn't pay.
static size_t table_cells(Arena *scratch, const Polyline *line, Interval span) {
    if (line->count <= MOST_HINGES_BESIDE_TABLE)
        return 0;
    const fmpq *length = exact_sub(scratch, span.high, span.low);
    g_auto(Integer) cells = INTEGER_ZERO;
    fmpz_one(cells);
    for (size_t i = 0; i < line->count; i++) {
        const fmpq *along = exact_sub(scratch, line->knots + i, span.low);
        fmpz_lcm(cells, cells, fmpq_denref(exact_div(scratch, along, length)));
        if (fmpz_cmp_ui(cells, MOST_CELLS_A_KNOT * line->count) > 0)
            return 0;
    }
    return fmpz_get_ui(cells);
}

static const IrCurve *make_curve(KnotTables *tables, Arena *scratch, const Polyline *line,
                                 Interval span, size_t cells, bool periodic) {
    Arena *program = tables->program;
    fmpq *knots = arena_rationals(scratch, cells ? cells + 1 : line->count + 2);
    size_t count = 0;
    if (cells) {
        for (; count <= cells; count++)
            fmpq_set_ui(knots + count, count, cells);
    } else {
        fmpq_set(knots + count++, span.low);
        size_t end = polyline_piece_before(line, span.high);
        for (size_t i = polyline_piece_after(line, span.low); i < end; i++)
            fmpq_set(knots + count++, line->knots + i);
        fmpq_set(knots + count++, span.high);
    }
    fmpq *values = arena_rationals(scratch, count);
    for (size_t i = 0; i < count; i++)
        polyline_piece_value(values + i, line, polyline_piece_after(line, knots + i), knots + i);
    IrCurveForm uneven = count <= MOST_HINGES_BESIDE_SEARCH ? IR_CURVE_HINGES : IR_CURVE_SEARCH;
    return ir_curve_new(
        program, cells ? IR_CURVE_TABLE : uneven, periodic,
        polyline_through(program, count, knots, values, line->slopes, line->slopes + line->count));
}

static const IrCurve *find_curve(KnotTables *tables, Arena *scratch, const Polyline *line,
                                 Interval span, size_t cells, bool periodic) {
    const IrCurve *curve = g_hash_table_lookup(tables->curves[periodic], line);
    if (!curve) {
        curve = make_curve(tables, scratch, line, span, cells, periodic);
        g_hash_table_insert(tables->curves[periodic],
                            (void *)polyline_scale(tables->arena, line, EXACT_ONE, EXACT_ZERO),
                            (void *)curve);
    }
    return curve;
}

// 1, or a power of two near a magnitude that is far from 1.
static const fmpq *usual_unit(Arena *scratch, Interval extent) {
    const fmpq *magnitude =
        exact_max(exact_abs(scratch, extent.low), exact_abs(scratch, extent.high));
    slong exponent = rational_floor_log2(magnitude);
    return exact_shift(scratch, EXACT_ONE, labs(exponent) > USUAL_EXPONENT ? exponent : 0);
}

static Interval knot_span(const Polyline *line) {
    return interval_closed(line->knots, line->knots + line->count - 1);
}

KnotTableUse knot_tables_for_line(KnotTables *tables, Arena *scratch, const Polyline *line) {
    Interval span = knot_span(line), range = polyline_range(scratch, line, span);
    size_t cells = table_cells(scratch, line, span);
    KnotTableUse use = {
        .origin = cells ? span.low : EXACT_ZERO,
        .unit = cells ? exact_sub(scratch, span.high, span.low) : usual_unit(scratch, span),
        .height = fmpq_equal(range.low, range.high) ? EXACT_ONE : usual_unit(scratch, range)};
    line = polyline_compose(scratch, line, polyline_affine(scratch, use.unit, use.origin));
    line = polyline_scale(scratch, line, exact_div(scratch, EXACT_ONE, use.height), EXACT_ZERO);
    use.curve = find_curve(tables, scratch, line, knot_span(line), cells, false);
    return use;
}

KnotTableUse knot_tables_for_cycle(KnotTables *tables, Arena *scratch, const Polyline *cycle) {
    Interval span = interval_closed(EXACT_ZERO, EXACT_ONE);
    size_t cells = table_cells(scratch, cycle, span);
    return (KnotTableUse){find_curve(tables, scratch, cycle, span, cells, true), EXACT_ZERO,
                          EXACT_ONE, EXACT_ONE};
}
