// Linear maps on the tangents, or the adjoints, of a whole layer in several directions. They stay
// instructions on blocks, so that they get dense kernels and vector loops, and skip the directions
// that are zero.
#pragma once

#include "ir/terms.h"

typedef struct {
    IrTerm *terms; // direction by direction
    size_t directions, length;
} IrBundle;

static inline IrTerm *ir_bundle_row(IrBundle bundle, size_t direction) {
    return bundle.terms + direction * bundle.length;
}

// Of zeros. Free its terms with ir_bundle_clear.
IrBundle ir_bundle_new(size_t directions, size_t length);
void ir_bundle_clear(IrBundle *bundle);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(IrBundle, ir_bundle_clear)

// The maps and small functions that the bundles of one program share.
typedef struct IrBundleKit IrBundleKit;
IrBundleKit *ir_bundle_kit_new(IrBuilder *builder);

// The weights of `map`, or their transpose, times each direction. Gives a new bundle.
IrBundle ir_bundle_apply(IrBundleKit *kit, IrTerms *terms, const Affine *map, bool transposed,
                         IrBundle x);
// Each of these works in place. `factors` and `y` have a term for each place.
void ir_bundle_scale(IrBundleKit *kit, IrTerms *terms, IrBundle x, const IrTerm *factors);
void ir_bundle_add(IrBundleKit *kit, IrTerms *terms, IrBundle x, IrBundle addend);
// The Jacobian of the softmax with results `y`, which is symmetric.
void ir_bundle_softmax(IrBundleKit *kit, IrTerms *terms, IrBundle x, const IrTerm *y);
// The slope of each rectified sum with these leaks, which may be NULL.
void ir_bundle_gates(IrBundleKit *kit, IrTerms *terms, IrTerm *sums, size_t count,
                     const fmpq *leaks);
