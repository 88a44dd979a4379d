#include "cli/lsp_study.h"

#include "driver/check.h"
#include "report/cost_report.h"
#include "report/editor.h"

typedef struct {
    StudyDone *done;
    void *data;
} Study;

static void finish(GObject *process, GAsyncResult *result, void *data) {
    g_autofree Study *study = data;
    g_autoptr(GError) error = NULL;
    g_autofree char *printed = NULL;
    g_subprocess_communicate_utf8_finish(G_SUBPROCESS(process), result, &printed, NULL, &error);
    g_subprocess_force_exit(G_SUBPROCESS(process));
    if (!g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        study->done(study->data, printed ? json_loads(printed, 0, NULL) : NULL);
}

void study_start(const Target *file, json_t *position, GCancellable *cancellable, StudyDone *done,
                 void *data) {
    g_autoptr(GSubprocess) process =
        g_subprocess_new(G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE, NULL,
                         "/proc/self/exe", "lsp", "--study", NULL);
    json_auto_t *question =
        json_pack("{sssssO*}", "path", file->path, "text", file->text, "position", position);
    g_autofree char *text = json_dumps(question, 0);
    if (process && text)
        g_subprocess_communicate_utf8_async(process, text, cancellable, finish,
                                            g_memdup2(&(Study){done, data}, sizeof(Study)));
    else
        done(data, NULL);
}

static json_t *hover(Job *job, Target file, const json_t *position) {
    size_t offset = editor_offset(file.text, position);
    const GArray *names = visible_names(job->elaborator, &file, offset);
    const VisibleName *name = names ? editor_name_at(names, file.text, offset) : NULL;
    if (!name)
        return json_null();
    if (name->kind != VISIBLE_NETWORK)
        return editor_hover(name, NULL);
    // A library network has its costs whatever is wrong with the file.
    file.text = name->span.source->builtin ? "" : file.text;
    file.definition = name->name;
    g_autoptr(Job) costing = job_new();
    return editor_hover(name, cost_report(costing, &file, NULL, COST_TEXT));
}

Status study_answer(Job *job) {
    json_auto_t *question = json_loadf(stdin, 0, NULL);
    Target file = {.kind = TARGET_SOURCE};
    json_t *position = NULL;
    if (json_unpack(question, "{sssss?o}", "path", &file.path, "text", &file.text, "position",
                    &position))
        return STATUS_USAGE;
    json_auto_t *answer = position ? hover(job, file, position)
                                   : editor_diagnostics(job, &file, check_clauses(job, &file));
    json_dumpf(answer, stdout, JSON_ENCODE_ANY);
    return STATUS_OK;
}
