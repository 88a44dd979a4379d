// ONNX files. Their folder does not exist, so no external data is ever read.
#include "fuzz.h"

#include "formats/onnx/onnx.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    g_autoptr(GError) error = NULL;
    const Graph *graph = onnx_read(graphs_new(arena), bytes, "/dev/null/none", (LoadOptions){0},
                                   NULL, &(Label){0}, &error);
    g_assert_true(!graph != !error);
    g_assert_true(!graph || (graph->inputs > 0 && graph->outputs > 0));
    return 0;
}
