// A frame's box is cut into simplices, and a simplex on which the difference is not shown to be
// small is cut in two across one edge: at a kink, else at the top of a parabola, else in the
// middle. The first two make every extreme a vertex, where the bounds are exact. After one dive,
// which finds a fault that is everywhere but fine, large cells go first.
#include "claims/frame.h"

#include "support/stop.h"

enum { DIVE = 128, MOST_DEPTH = 256, CELL_WORK = 32 };

typedef struct {
    const fmpq *vertices;
    unsigned depth;
} SimplexCell;

typedef struct {
    const GapFrame *frame;
    Arena *arena, *scratch; // the second is for one cell
    GArray *cells;
    size_t splits;
    bool refuted, hopeless;
} CellSearch;

// The box is the union of one simplex for each order in which the coordinates can rise.
static void add_first_cells(CellSearch *search, fmpq *vertices, size_t risen, unsigned used) {
    size_t count = search->frame->count;
    if (risen == count) {
        SimplexCell cell = {arena_copy_rationals(search->arena, vertices, (count + 1) * count), 0};
        g_array_append_val(search->cells, cell);
    }
    for (size_t axis = 0; axis < count; axis++) {
        if (used >> axis & 1)
            continue;
        for (size_t i = 0; i < count; i++)
            fmpq_set(vertices + (risen + 1) * count + i,
                     i == axis ? search->frame->sides[i].high : vertices + risen * count + i);
        add_first_cells(search, vertices, risen + 1, used | 1U << axis);
    }
}

static fmpq *point_of_cut(Arena *arena, size_t count, const fmpq *vertices, QuantityCut cut) {
    fmpq *point = arena_copy_rationals(arena, vertices + cut.from * count, count);
    for (size_t i = 0; i < count; i++)
        fmpq_addmul(point + i, cut.share,
                    exact_sub(arena, vertices + cut.to * count + i, point + i));
    return point;
}

static void split(CellSearch *search, SimplexCell cell, QuantityCut cut) {
    size_t count = search->frame->count;
    const fmpq *point = point_of_cut(search->scratch, count, cell.vertices, cut);
    for (int half = 0; half < 2; half++) {
        fmpq *vertices = arena_copy_rationals(search->arena, cell.vertices, (count + 1) * count);
        for (size_t i = 0; i < count; i++)
            fmpq_set(vertices + (half ? cut.from : cut.to) * count + i, point + i);
        g_array_append_vals(search->cells, &(SimplexCell){vertices, cell.depth + 1}, 1);
    }
}

static QuantityCut halve_longest_edge(const CellSearch *search, const fmpq *vertices) {
    static const fmpq half = {1, 2};
    const GapFrame *frame = search->frame;
    Arena *arena = search->scratch;
    QuantityCut cut = {0, 1, &half};
    const fmpq *longest = EXACT_ZERO;
    for (size_t to = 1; frame->count > 1 && to <= frame->count; to++)
        for (size_t from = 0; from < to; from++) {
            fmpq *length = arena_rationals(arena, 1);
            for (size_t i = 0; i < frame->count; i++) {
                const fmpq *step =
                    exact_div(arena,
                              exact_sub(arena, vertices + to * frame->count + i,
                                        vertices + from * frame->count + i),
                              exact_sub(arena, frame->sides[i].high, frame->sides[i].low));
                fmpq_addmul(length, step, step);
            }
            if (fmpq_cmp(length, longest) > 0)
                cut = (QuantityCut){from, to, &half};
            longest = exact_max(longest, length);
        }
    return cut;
}

static const fmpq *estimate_at(QuantitySpace *space, QuantityForm difference, QuantityCut place) {
    fmpq *point = arena_rationals(space->arena, space->variable_count + 1);
    fmpq_sub(point + place.from, EXACT_ONE, place.share);
    fmpq_add(point + place.to, point + place.to, place.share);
    return quantity_estimate(space, difference, point + 1);
}

// Along an edge an exact quadratic has the Bernstein coefficients a, c and b, and its top lies
// (a - c) / (a - 2c + b) of the way. That is inside if c is past the bound while a and b are not.
static QuantityCut cut_at_top(const ClaimGap *gap, QuantitySpace *space, QuantityForm difference) {
    static const fmpq half = {1, 2};
    Arena *arena = space->arena;
    for (uint32_t i = 0; i < difference.terms.count; i++) {
        const QuantityMonomial *monomial = quantity_monomial(space, difference.terms.indices[i]);
        if (!monomial->plain || monomial->degree > 2)
            return (QuantityCut){0};
    }
    for (size_t to = 1; to <= space->variable_count; to++)
        for (size_t from = 0; from < to; from++) {
            const fmpq *a = estimate_at(space, difference, (QuantityCut){from, to, EXACT_ZERO});
            const fmpq *b = estimate_at(space, difference, (QuantityCut){from, to, EXACT_ONE});
            const fmpq *middle = estimate_at(space, difference, (QuantityCut){from, to, &half});
            const fmpq *c = exact_sub(arena, exact_shift(arena, middle, 1),
                                      exact_shift(arena, exact_add(arena, a, b), -1));
            const fmpq *left = exact_sub(arena, a, c), *right = exact_sub(arena, b, c);
            if (fmpq_cmp(exact_abs(arena, c), gap->within) > 0 &&
                fmpq_sgn(left) * fmpq_sgn(right) > 0)
                return (QuantityCut){from, to,
                                     exact_div(arena, left, exact_add(arena, left, right))};
        }
    return (QuantityCut){0};
}

// Asks the judge about the vertex that looks worst, if it looks past the bound.
static void look_for_witness(CellSearch *search, SimplexCell cell, QuantitySpace *space,
                             QuantityForm difference) {
    const GapFrame *frame = search->frame;
    const fmpq *worst = frame->gap->within, *vertex = NULL;
    for (size_t i = 0; i <= frame->count; i++) {
        const fmpq *size = exact_abs(
            space->arena, estimate_at(space, difference, (QuantityCut){i, i, EXACT_ZERO}));
        vertex = fmpq_cmp(size, worst) > 0 ? cell.vertices + i * frame->count : vertex;
        worst = exact_max(worst, size);
    }
    const fmpq *point = vertex ? frame_point(frame, space->arena, vertex) : NULL;
    search->refuted |= point && frame->gap->judge(frame->gap->data, point);
}

// If not, `cut` is where to split it.
static bool is_settled(CellSearch *search, SimplexCell cell, QuantityCut *cut) {
    const ClaimGap *gap = search->frame->gap;
    for (unsigned sides = 0, forks = 0; sides < 1U << forks; sides++) {
        arena_reset(search->scratch);
        QuantitySpace *space =
            quantity_space_new(search->scratch, gap->space->work, gap->space->bits);
        space->sides = sides;
        space->work->spent += CELL_WORK;
        QuantityForm difference = frame_difference(search->frame, space, cell.vertices);
        forks = MAX(forks, space->forks);
        if (!space->doubted && gap_admits(gap, quantity_bounds(space, difference)))
            continue;
        look_for_witness(search, cell, space, difference);
        *cut = space->cut.share ? space->cut : cut_at_top(gap, space, difference);
        return false;
    }
    return true;
}

// No split can help if the bounds fail on a single point. This one is far from round.
static bool settles_a_point(CellSearch *search, SimplexCell cell) {
    static const fmpq share = {379, 1009};
    size_t count = search->frame->count, size = (count + 1) * count;
    fmpq *vertices = arena_copy_rationals(search->arena, cell.vertices, size);
    for (size_t to = 1; to <= count; to++) {
        const fmpq *point =
            point_of_cut(search->arena, count, vertices, (QuantityCut){0, to, &share});
        for (size_t i = 0; i < count; i++)
            fmpq_set(vertices + i, point + i);
    }
    for (size_t i = count; i < size; i++)
        fmpq_set(vertices + i, vertices + i % count);
    return is_settled(search, (SimplexCell){vertices, 0}, &(QuantityCut){0});
}

static void examine(CellSearch *search, SimplexCell cell) {
    QuantityCut cut;
    if (is_settled(search, cell, &cut) || search->refuted)
        return;
    search->hopeless = cell.depth == MOST_DEPTH || search->frame->count == 0;
    if (search->hopeless)
        return;
    split(search, cell, cut.share ? cut : halve_longest_edge(search, cell.vertices));
    search->splits++;
    if ((search->splits & (search->splits - 1)) == 0)
        search->hopeless = !settles_a_point(search, cell);
}

// It takes at most half of the work that is left.
static Verdict search_frame(const GapFrame *frame) {
    QuantityWork *work = frame->gap->space->work;
    uint64_t most = quantity_work_share(work, 2);
    g_autoptr(Arena) arena = stop_arena_new(frame->gap->space->arena),
                     scratch = stop_arena_new(arena);
    CellSearch search = {frame, arena, scratch, .cells = arena_array(arena, sizeof(SimplexCell))};
    fmpq *vertices = arena_rationals(arena, (frame->count + 1) * frame->count);
    for (size_t i = 0; i < frame->count; i++)
        fmpq_set(vertices + i, frame->sides[i].low);
    add_first_cells(&search, vertices, 0, 0);
    for (guint next = 0; next < search.cells->len && !search.refuted && !search.hopeless; next++) {
        SimplexCell *cells = &g_array_index(search.cells, SimplexCell, 0), cell = cells[next];
        if (next < DIVE) {
            cell = cells[search.cells->len - 1];
            cells[search.cells->len - 1] = cells[next];
        }
        examine(&search, cell);
        search.hopeless |= quantity_exhausted(frame->gap->space);
    }
    work->most = most;
    return search.refuted ? VERDICT_REFUTED : search.hopeless ? VERDICT_UNKNOWN : VERDICT_PROVED;
}

static Verdict search_periods_first(Arena *arena, const GapFrame *frame) {
    GapFrame period;
    Verdict verdict =
        frame_of_period(arena, frame, &period) ? search_frame(&period) : VERDICT_UNKNOWN;
    return verdict == VERDICT_UNKNOWN ? search_frame(frame) : verdict;
}

Verdict gap_decide_by_cells(const ClaimGap *gap, bool on_lines) {
    g_autoptr(Arena) arena = stop_arena_new(gap->space->arena);
    GapFrame inputs, phase;
    bool few = frame_of_inputs(arena, gap, &inputs) && (!on_lines || inputs.count <= 1);
    Verdict verdict = VERDICT_UNKNOWN;
    if (!(few && inputs.count <= 1) && frame_of_phase(arena, gap, &phase))
        verdict = search_periods_first(arena, &phase);
    return verdict == VERDICT_UNKNOWN && few ? search_periods_first(arena, &inputs) : verdict;
}
