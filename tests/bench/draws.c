// The language's random draws, so that NumPy can run on the samples that a network holds.
#include "bench.h"

#include "numeric/rational.h"
#include "symbolic/random.h"

enum { PATH_ARGUMENTS = 2 }; // a time and a coordinate, which come before the key

static double draw(FormulaKind kind, const fmpq *first, size_t first_count, const long *key,
                   size_t count) {
    g_autofree const fmpq **arguments = g_new(const fmpq *, first_count + count);
    fmpq *words = _fmpq_vec_init(count);
    for (size_t i = 0; i < first_count; i++)
        arguments[i] = first + i;
    for (size_t i = 0; i < count; i++) {
        fmpq_set_si(words + i, key[i], 1);
        arguments[first_count + i] = words + i;
    }
    g_auto(Rational) value = RATIONAL_ZERO;
    random_draw(value, kind, arguments, first_count + count);
    _fmpq_vec_clear(words, count);
    return rational_to_float(value, FLOAT_F64, MPFR_RNDN);
}

double bench_uniform(const long *key, size_t count) {
    return draw(FORMULA_UNIFORM, NULL, 0, key, count);
}

void bench_brownian(const long *key, size_t count, long step, long steps, size_t dimension,
                    double *path) {
    fmpq *first = _fmpq_vec_init(PATH_ARGUMENTS);
    fmpq_set_si(first, step, steps);
    for (size_t i = 0; i < dimension; i++) {
        fmpq_set_ui(first + 1, i + 1, 1);
        path[i] = draw(FORMULA_BROWNIAN, first, PATH_ARGUMENTS, key, count);
    }
    _fmpq_vec_clear(first, PATH_ARGUMENTS);
}
