// VNN-LIB files of either version, for a network of two inputs and two outputs.
#include "fuzz.h"

#include "formats/vnnlib.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    const Source *source = source_from_text(arena, "fuzz.vnnlib", (const char *)data, size);
    Vnnlib read;
    bool accepted = vnnlib_read(arena, source, 2, 2, NULL, &read, &error);
    g_assert_true(accepted == !error);
    for (size_t i = 0; accepted && i < read.property->count; i++)
        for (const Interval *side = read.property->hazards[i].box->sides, *end = side + 2;
             side < end; side++)
            g_assert_true(fmpq_cmp(side->low, side->high) <= 0);
    return 0;
}
