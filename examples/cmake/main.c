// Calls the compiled network, and holds it to the bounds in its header.
#include <stdio.h>

#include "volume.h"

int main(void) {
    double sides[NN_VOLUME_INPUTS], volume, truth = 1;
    for (int i = 0; i < NN_VOLUME_INPUTS; i++) {
        sides[i] = 1.9 - 0.17 * i;
        truth *= sides[i];
    }
    if (nn_volume(sides, &volume) != 0)
        return 1;

    double error = volume > truth ? volume - truth : truth - volume;
    double bound = NN_VOLUME_APPROXIMATION_BOUND + NN_VOLUME_ROUNDING_BOUND;
    printf("network %.12f\nproduct %.12f\n", volume, truth);
    printf("error   %.3g, where the proved bound is %.3g\n", error, bound);
    return error <= bound ? 0 : 1;
}
