#include "formats/model.h"

#include <string.h>

#include "formats/model_limits.h"
#include "formats/nnet/nnet.h"
#include "formats/onnx/onnx.h"

bool path_has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && g_ascii_strcasecmp(dot, extension) == 0;
}

bool model_is_file_name(const char *path) {
    return path_has_extension(path, ".onnx") || path_has_extension(path, ".nnet");
}

static const char *stem_of(Arena *arena, const char *path) {
    g_autofree char *name = g_path_get_basename(path);
    return arena_printf(arena, "%.*s", (int)(strrchr(name, '.') - name), name);
}

static const char *misuse(const char *path, LoadOptions options) {
    if (!model_is_file_name(path))
        return "a model's name must end in .onnx or .nnet";
    if (path_has_extension(path, ".onnx"))
        return options.raw ? "'raw' is for .nnet files only" : NULL;
    if (options.shapes.count)
        return "'shapes' is for .onnx files only";
    return options.output ? "'output' is for .onnx files only" : NULL;
}

const Graph *model_load(Graphs *graphs, const char *path, LoadOptions options, GPtrArray *files,
                        GError **error) {
    const char *mistake = misuse(path, options);
    if (mistake) {
        g_set_error(error, NNC_ERROR, ERROR_INPUT, "%s: %s", path, mistake);
        return NULL;
    }
    Arena *arena = graphs_arena(graphs);
    g_autoptr(Arena) scratch = arena_new();
    const Source *source = source_read(scratch, path, MODEL_MAX_BYTES, error);
    if (!source)
        return NULL;
    if (files)
        g_ptr_array_add(files, arena_printf(arena, "%s", path));
    Label *label = ARENA_NEW(arena, Label, 1);
    *label = (Label){.name = stem_of(arena, path), .loaded = true};
    const Graph *graph = NULL;
    if (path_has_extension(path, ".nnet")) {
        graph = nnet_read(graphs, source, options.raw, label, error);
    } else {
        g_autofree char *folder = g_path_get_dirname(path);
        g_autoptr(GBytes) bytes = g_bytes_new_static(source->text, source->length);
        graph = onnx_read(graphs, bytes, folder, options, files, label, error);
        if (!graph)
            g_prefix_error(error, "%s: ", path);
    }
    return graph ? graph_label(graphs, graph, label) : NULL;
}
