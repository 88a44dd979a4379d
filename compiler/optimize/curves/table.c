#include "optimize/curves/table.h"

struct CurveTable {
    Arena *arena;
    size_t most_waves;
    GHashTable *curves;
    GHashTable *totals; // by the address of their last weight
};

static guint hash_curve(const void *curve) {
    return ((const KeptCurve *)curve)->hash;
}

static gboolean equal_curves(const void *left, const void *right) {
    Curve a = ((const KeptCurve *)left)->curve, b = ((const KeptCurve *)right)->curve;
    bool equal = a.wave_count == b.wave_count && polyline_equal(a.base, b.base);
    for (size_t i = 0; equal && i < a.wave_count; i++)
        equal = wave_equal(a.waves[i].wave, b.waves[i].wave) &&
                (a.waves[i].weight == b.waves[i].weight ||
                 fmpq_equal(a.waves[i].weight, b.waves[i].weight));
    return equal;
}

CurveTable *curve_table_new(Arena *arena) {
    CurveTable *table = ARENA_NEW(arena, CurveTable, 1);
    *table = (CurveTable){arena, 0, arena_hash_table(arena, hash_curve, equal_curves),
                          arena_hash_table(arena, NULL, NULL)};
    return table;
}

const Arena *curve_table_arena(const CurveTable *table) {
    return table->arena;
}

size_t curve_table_most_waves(const CurveTable *table) {
    return table->most_waves;
}

static const fmpq *leading_factor(Curve curve) {
    for (size_t i = 0; i <= curve.base->count; i++)
        if (!fmpq_is_zero(curve.base->slopes + i))
            return curve.base->slopes + i;
    return curve.waves[0].weight;
}

// The totals of as many of the first waves as a kept curve has too; *count is how many.
static const WaveTotals *known_totals(const CurveTable *table, Curve curve, size_t *count) {
    for (*count = curve.wave_count; *count > 0; --*count) {
        const WaveTotals *known =
            g_hash_table_lookup(table->totals, curve.waves[*count - 1].weight);
        size_t left = *count;
        const WaveTotals *link = known;
        for (; link && left && link->last.weight == curve.waves[left - 1].weight &&
               link->last.wave == curve.waves[left - 1].wave;
             link = link->previous)
            left--;
        if (!link && !left)
            return known;
    }
    return NULL;
}

static guint hash_term(guint hash, WaveTerm term) {
    return hash_combine(hash_combine(hash, term.wave->hash), rational_hash(term.weight));
}

static const WaveTotals *keep_term(CurveTable *table, const WaveTotals *previous, WaveTerm term) {
    Arena *arena = table->arena;
    const Wave *wave = wave_keep(arena, term.wave);
    WaveTotals *totals = ARENA_NEW(arena, WaveTotals, 1);
    *totals = previous ? *previous
                       : (WaveTotals){.hull = wave->window,
                                      .range = {.low = EXACT_ZERO, .high = EXACT_ZERO},
                                      .steepest = EXACT_ZERO,
                                      .nested = true};
    if (previous) {
        const Wave *longer = previous->last.wave;
        totals->nested &= fmpq_equal(longer->window.low, wave->window.low) &&
                          fmpq_equal(longer->window.high, wave->window.high) &&
                          exact_is_integer(exact_div(arena, longer->period, wave->period));
    }
    totals->previous = previous;
    totals->last = (WaveTerm){exact_copy(arena, term.weight), wave};
    totals->hull = interval_join(totals->hull, wave->window);
    totals->range = interval_add_scaled(arena, totals->range, term.weight, wave->range);
    totals->steepest =
        exact_mul_add(arena, exact_abs(arena, term.weight), wave->steepest, totals->steepest);
    totals->hash = hash_term(totals->hash, term);
    g_hash_table_insert(table->totals, (void *)totals->last.weight, totals);
    return totals;
}

// The key's totals are those of its first `known` waves.
static const KeptCurve *keep(CurveTable *table, Arena *scratch, KeptCurve key, size_t known) {
    Arena *arena = table->arena;
    WaveTerm *waves = arena_copy(arena, key.curve.waves, key.curve.wave_count, sizeof(WaveTerm));
    for (size_t i = known; i < key.curve.wave_count; i++) {
        key.curve.totals = keep_term(table, key.curve.totals, waves[i]);
        waves[i] = key.curve.totals->last;
    }
    key.curve.base = polyline_scale(arena, key.curve.base, EXACT_ONE, EXACT_ZERO);
    key.curve.waves = waves;
    key.size = curve_size(key.curve);
    table->most_waves = MAX(table->most_waves, key.curve.wave_count);
    if (key.curve.wave_count)
        key.hull_range = interval_copy(arena, curve_hull_range(scratch, key.curve));
    KeptCurve *kept = arena_copy(arena, &key, 1, sizeof key);
    g_hash_table_add(table->curves, kept);
    return kept;
}

const KeptCurve *curve_table_keep(CurveTable *table, Curve curve, fmpq *factor, fmpq *offset) {
    g_autoptr(Arena) scratch = arena_new();
    fmpq_set(factor, leading_factor(curve));
    fmpq_set(offset, curve.base->count ? curve.base->values : curve.base->intercept);
    const fmpq *inverse = exact_div(scratch, EXACT_ONE, factor);
    KeptCurve key = {.curve = curve};
    key.curve.base = polyline_scale(scratch, curve.base, inverse,
                                    exact_neg(scratch, exact_mul(scratch, offset, inverse)));
    if (!fmpq_is_one(inverse)) {
        GArray *waves = arena_array(scratch, sizeof(WaveTerm));
        curve_append_waves(scratch, waves, curve, inverse);
        key.curve.waves = (const WaveTerm *)waves->data;
    }
    size_t known = 0;
    key.curve.totals = known_totals(table, key.curve, &known);
    key.hash = known ? key.curve.totals->hash : 0;
    for (size_t i = known; i < curve.wave_count; i++)
        key.hash = hash_term(key.hash, key.curve.waves[i]);
    key.hash = hash_combine(key.hash, polyline_hash(key.curve.base));
    const KeptCurve *kept = g_hash_table_lookup(table->curves, &key);
    return kept ? kept : keep(table, scratch, key, known);
}
