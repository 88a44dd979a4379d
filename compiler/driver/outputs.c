// Atomic output. The list of files changes only while signals are held, so a handler that calls
// outputs_abandon sees exactly the temporary files that exist.
#include "driver/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct Output Output;
struct Output {
    char *shown;       // the name in messages
    char *destination; // NULL for scratch files and direct writes
    char *temporary;   // NULL for direct writes, and once renamed
    FILE *stream;
    struct stat old; // of the file that it replaces or writes to; else all zeros
    Output *next;
};

struct Outputs {
    Output *first;
    char *scratch_folder;
    GPtrArray *inputs;
};

static sigset_t hold_signals(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    return before;
}

static void release_signals(const sigset_t *before) {
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

static bool cannot_write(const char *shown, GError **error) {
    return FAIL(error, ERROR_SYSTEM, "cannot write %s: %s", shown, g_strerror(errno));
}

Outputs *outputs_new(void) {
    Outputs *outputs = g_new0(Outputs, 1);
    outputs->inputs = g_ptr_array_new_with_free_func(g_free);
    return outputs;
}

void outputs_abandon(const Outputs *outputs) {
    for (const Output *output = outputs->first; output; output = output->next)
        if (output->temporary)
            unlink(output->temporary);
    if (outputs->scratch_folder)
        rmdir(outputs->scratch_folder);
}

void outputs_free(Outputs *outputs) {
    outputs_abandon(outputs);
    for (Output *output = outputs->first, *next; output; output = next) {
        next = output->next;
        if (output->stream && output->stream != stdout)
            fclose(output->stream);
        g_free(output->shown);
        g_free(output->temporary);
        g_free(output->destination);
        g_free(output);
    }
    g_free(outputs->scratch_folder);
    g_ptr_array_unref(outputs->inputs);
    g_free(outputs);
}

void outputs_protect(Outputs *outputs, const char *path) {
    g_ptr_array_add(outputs->inputs, g_strdup(path));
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return S_ISREG(a->st_mode) && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_input(const Outputs *outputs, const struct stat *file) {
    for (guint i = 0; i < outputs->inputs->len; i++) {
        const char *path = outputs->inputs->pdata[i];
        struct stat input;
        int failed = g_str_equal(path, "-") ? fstat(STDIN_FILENO, &input) : stat(path, &input);
        if (!failed && same_file(&input, file))
            return true;
    }
    return false;
}

static bool collide(const Output *a, const Output *b) {
    if (!a->destination && !b->destination)
        return false;
    return same_file(&a->old, &b->old) || g_strcmp0(a->destination, b->destination) == 0;
}

static bool check_distinct(const Outputs *outputs, const Output *output, GError **error) {
    if (is_input(outputs, &output->old))
        return FAIL(error, ERROR_INPUT, "%s is also an input; choose another name for the output",
                    output->shown);
    for (const Output *other = output->next; other; other = other->next)
        if (collide(output, other))
            return FAIL(error, ERROR_INPUT,
                        "the outputs %s and %s are the same file; choose another name for one",
                        other->shown, output->shown);
    return true;
}

// The one name of the file that writing to `path` would make or change. NULL sets errno.
static char *resolve(const char *path) {
    enum { MOST_LINKS = 40 };
    g_autofree char *current = g_strdup(path);
    for (int links = 0; links < MOST_LINKS; links++) {
        g_autofree char *folder = g_path_get_dirname(current);
        g_autofree char *link = g_file_read_link(current, NULL);
        if (!link) {
            g_autofree char *name = g_path_get_basename(current);
            g_autofree char *real_folder = *current ? realpath(folder, NULL) : NULL;
            return real_folder ? g_build_filename(real_folder, name, NULL) : NULL;
        }
        g_free(current);
        current = g_build_filename(g_path_is_absolute(link) ? "" : folder, link, NULL);
    }
    errno = ELOOP;
    return NULL;
}

static Output *add_output(Outputs *outputs, const char *shown) {
    Output *output = g_new0(Output, 1);
    output->shown = g_strdup(shown);
    sigset_t before = hold_signals();
    output->next = outputs->first;
    outputs->first = output;
    release_signals(&before);
    return output;
}

static bool open_temporary(Output *output, GError **error) {
    g_autofree char *folder = g_path_get_dirname(output->destination);
    g_autofree char *name = g_build_filename(folder, ".nnc-XXXXXX", NULL);
    sigset_t before = hold_signals();
    int descriptor = g_mkstemp_full(name, O_RDWR | O_CLOEXEC, 0666);
    if (descriptor >= 0)
        output->temporary = g_steal_pointer(&name);
    release_signals(&before);
    output->stream = descriptor < 0 ? NULL : fdopen(descriptor, "w+b");
    return output->stream || cannot_write(output->shown, error);
}

// Replacing a file keeps its permissions, and the symbolic links that lead to it.
static bool open_output(Outputs *outputs, Output *output, const char *path, GError **error) {
    bool exists = stat(path, &output->old) == 0;
    if (exists && !S_ISREG(output->old.st_mode)) {
        output->stream = fopen(path, "wbe");
        return output->stream || cannot_write(path, error);
    }
    output->destination = resolve(path);
    if (!output->destination || (exists && access(path, W_OK) != 0))
        return cannot_write(path, error);
    if (!check_distinct(outputs, output, error) || !open_temporary(output, error))
        return false;
    if (exists)
        fchmod(fileno(output->stream), output->old.st_mode & 0777);
    return true;
}

static bool open_standard(Outputs *outputs, Output *output, GError **error) {
    output->stream = stdout;
    return fstat(STDOUT_FILENO, &output->old) == 0 ? check_distinct(outputs, output, error)
                                                   : cannot_write(output->shown, error);
}

FILE *outputs_open(Outputs *outputs, const char *path, GError **error) {
    bool standard = g_str_equal(path, "-");
    Output *output = add_output(outputs, standard ? "standard output" : path);
    bool opened = standard ? open_standard(outputs, output, error)
                           : open_output(outputs, output, path, error);
    return opened ? output->stream : NULL;
}

bool outputs_write(Outputs *outputs, const char *path, const void *bytes, size_t size,
                   GError **error) {
    FILE *stream = outputs_open(outputs, path, error);
    return stream && (((size == 0 || fwrite(bytes, size, 1, stream) == 1) && fflush(stream) == 0) ||
                      cannot_write(outputs->first->shown, error));
}

const char *outputs_scratch(Outputs *outputs, const char *name, GError **error) {
    Output *output = add_output(outputs, name);
    sigset_t before = hold_signals();
    if (!outputs->scratch_folder)
        outputs->scratch_folder = g_dir_make_tmp("nnc-XXXXXX", error);
    if (outputs->scratch_folder)
        output->temporary = g_build_filename(outputs->scratch_folder, name, NULL);
    release_signals(&before);
    return output->temporary;
}

static bool close_output(Output *output, GError **error) {
    FILE *stream = g_steal_pointer(&output->stream);
    if (!stream)
        return true;
    bool written = fflush(stream) == 0 && !ferror(stream);
    bool closed = stream == stdout || fclose(stream) == 0;
    return (written && closed) || cannot_write(output->shown, error);
}

static bool move_into_place(Output *output, GError **error) {
    if (!output->destination || !output->temporary)
        return true;
    if (rename(output->temporary, output->destination) != 0)
        return cannot_write(output->shown, error);
    g_clear_pointer(&output->temporary, g_free);
    return true;
}

bool outputs_commit(Outputs *outputs, GError **error) {
    // A job may have read more files since it opened an output.
    for (Output *output = outputs->first; output; output = output->next)
        if (!check_distinct(outputs, output, error) || !close_output(output, error))
            return false;
    sigset_t before = hold_signals();
    bool moved = true;
    for (Output *output = outputs->first; output && moved; output = output->next)
        moved = move_into_place(output, error);
    release_signals(&before);
    return moved;
}
