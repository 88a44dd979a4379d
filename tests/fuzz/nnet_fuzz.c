// .nnet files, with and without their clipping and scaling.
#include "fuzz.h"

#include "formats/nnet/nnet.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(Arena) arena = arena_new();
    const Source *source = source_from_text(arena, "fuzz.nnet", (const char *)data, size);
    for (int raw = 0; raw < 2; raw++) {
        g_autoptr(GError) error = NULL;
        const Graph *graph = nnet_read(graphs_new(arena), source, raw, &(Label){0}, &error);
        g_assert_true(!graph != !error);
    }
    return 0;
}
