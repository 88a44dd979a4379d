#include "optimize/curves/table.h"

struct CurveTable {
    Arena *arena;
    GHashTable *curves;
    GHashTable *weights; // a series shares all but one weight with the one it grew from
};

static guint hash_curve(const void *curve) {
    return ((const KeptCurve *)curve)->hash;
}

static gboolean equal_curves(const void *left, const void *right) {
    Curve a = ((const KeptCurve *)left)->curve, b = ((const KeptCurve *)right)->curve;
    bool equal = a.wave_count == b.wave_count && polyline_equal(a.base, b.base);
    for (size_t i = 0; equal && i < a.wave_count; i++)
        equal = wave_equal(a.waves[i].wave, b.waves[i].wave) &&
                fmpq_equal(a.waves[i].weight, b.waves[i].weight);
    return equal;
}

CurveTable *curve_table_new(Arena *arena) {
    CurveTable *table = ARENA_NEW(arena, CurveTable, 1);
    *table = (CurveTable){arena, arena_hash_table(arena, hash_curve, equal_curves),
                          arena_hash_table(arena, NULL, NULL)};
    return table;
}

static const fmpq *leading_factor(Curve curve) {
    for (size_t i = 0; i <= curve.base->count; i++)
        if (!fmpq_is_zero(curve.base->slopes + i))
            return curve.base->slopes + i;
    return curve.waves[0].weight;
}

static const KeptCurve *keep(CurveTable *table, Arena *scratch, KeptCurve key) {
    Arena *arena = table->arena;
    WaveTerm *waves = arena_copy(arena, key.curve.waves, key.curve.wave_count, sizeof(WaveTerm));
    for (size_t i = 0; i < key.curve.wave_count; i++) {
        waves[i].wave = wave_keep(arena, waves[i].wave);
        if (!g_hash_table_contains(table->weights, waves[i].weight)) {
            waves[i].weight = exact_copy(arena, waves[i].weight);
            g_hash_table_add(table->weights, (void *)waves[i].weight);
        }
    }
    key.curve.base = polyline_scale(arena, key.curve.base, EXACT_ONE, EXACT_ZERO);
    key.curve.waves = waves;
    key.size = curve_size(key.curve);
    if (key.curve.wave_count)
        key.hull_range = extent_copy(arena, curve_hull_range(scratch, key.curve));
    KeptCurve *kept = arena_copy(arena, &key, 1, sizeof key);
    g_hash_table_add(table->curves, kept);
    return kept;
}

const KeptCurve *curve_table_keep(CurveTable *table, Curve curve, fmpq *factor, fmpq *offset) {
    g_autoptr(Arena) scratch = arena_new();
    fmpq_set(factor, leading_factor(curve));
    fmpq_set(offset, curve.base->count ? curve.base->values : curve.base->intercept);
    const fmpq *inverse = exact_div(scratch, EXACT_ONE, factor);
    const Polyline *base = polyline_scale(scratch, curve.base, inverse,
                                          exact_neg(scratch, exact_mul(scratch, offset, inverse)));
    WaveTerm *waves = arena_copy(scratch, curve.waves, curve.wave_count, sizeof(WaveTerm));
    KeptCurve key = {.curve = {base, curve.wave_count, waves}, .hash = polyline_hash(base)};
    for (size_t i = 0; i < curve.wave_count; i++) {
        if (!fmpq_is_one(inverse))
            waves[i].weight = exact_mul(scratch, waves[i].weight, inverse);
        key.hash = hash_combine(hash_combine(key.hash, waves[i].wave->hash),
                                rational_hash(waves[i].weight));
    }
    const KeptCurve *kept = g_hash_table_lookup(table->curves, &key);
    return kept ? kept : keep(table, scratch, key);
}
