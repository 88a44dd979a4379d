// nnc lsp: a language server. What needs only the syntax tree is answered at once, and the rest by
// a study.
#include <signal.h>
#include <sys/prctl.h>

#include "cli/lsp_study.h"
#include "cli/rpc.h"
#include "report/editor.h"

typedef struct {
    Rpc *rpc;
    GHashTable *documents; // by URI
    char *library_folder;  // where the library's files are put, for the editor to open
    bool shut_down;
} LanguageServer;

typedef struct {
    LanguageServer *server;
    char *uri, *path, *text;
    char *parsed; // the latest text without a syntax error, which still gives names
    GCancellable *stale;
} Document;

static Target target_of(const Document *document, const char *text) {
    return (Target){.kind = TARGET_SOURCE, .text = text, .path = document->path};
}

static void cancel_study(Document *document) {
    g_cancellable_cancel(document->stale);
    g_clear_object(&document->stale);
}

static void document_free(void *data) {
    Document *document = data;
    cancel_study(document);
    g_free(document->uri);
    g_free(document->path);
    g_free(document->text);
    g_free(document->parsed);
    g_free(document);
}

// Takes `message`.
static void send_message(const LanguageServer *server, json_t *message) {
    json_object_set_new(message, "jsonrpc", json_string("2.0"));
    g_autofree char *text = json_dumps(message, 0);
    json_decref(message);
    rpc_send(server->rpc, text);
}

static void publish(void *data, json_t *diagnostics) {
    const Document *document = data;
    send_message(document->server,
                 json_pack("{sss{ssso}}", "method", "textDocument/publishDiagnostics", "params",
                           "uri", document->uri, "diagnostics",
                           diagnostics ? diagnostics : json_array()));
}

static void examine(Document *document) {
    cancel_study(document);
    g_autoptr(Job) job = job_new();
    Target file = target_of(document, document->text);
    if (!visible_names(job->elaborator, &file, 0)) {
        publish(document, editor_diagnostics(job, &file, NULL));
        return;
    }
    g_free(document->parsed);
    document->parsed = g_strdup(document->text);
    document->stale = g_cancellable_new();
    if (!g_str_has_prefix(document->path, document->server->library_folder))
        study_start(&file, NULL, document->stale, publish, document);
}

static Document *document_open(LanguageServer *server, const char *uri) {
    char *path = g_filename_from_uri(uri, NULL, NULL);
    Document *document = g_new(Document, 1);
    *document = (Document){server,       g_strdup(uri), path ? path : g_strdup("<source>"),
                           g_strdup(""), g_strdup(""),  NULL};
    g_hash_table_replace(server->documents, document->uri, document);
    return document;
}

static const char *uri_in(const json_t *parameters) {
    const char *uri =
        json_string_value(json_object_get(json_object_get(parameters, "textDocument"), "uri"));
    return uri ? uri : "";
}

static void on_notification(LanguageServer *server, const char *method, const json_t *parameters) {
    Document *document = g_hash_table_lookup(server->documents, uri_in(parameters));
    const json_t *changes = json_object_get(parameters, "contentChanges");
    const json_t *latest = changes ? json_array_get(changes, json_array_size(changes) - 1)
                                   : json_object_get(parameters, "textDocument");
    const char *text = json_string_value(json_object_get(latest, "text"));
    if (text) {
        document = document ? document : document_open(server, uri_in(parameters));
        g_free(document->text);
        document->text = g_strdup(text);
        examine(document);
    } else if (g_str_equal(method, "textDocument/didSave")) { // any file may import it
        g_autoptr(GList) all = g_hash_table_get_values(server->documents);
        for (const GList *each = all; each; each = each->next)
            examine(each->data);
    } else if (document && g_str_equal(method, "textDocument/didClose")) {
        publish(document, NULL);
        g_hash_table_remove(server->documents, document->uri);
    }
}

static json_t *location_of(const LanguageServer *server, const Document *document, Span span) {
    const Source *source = span.source;
    g_autofree char *base = g_path_get_basename(source->name);
    g_autofree char *path = g_canonicalize_filename(
        source->builtin ? base : source->name, source->builtin ? server->library_folder : NULL);
    if (source->builtin && (g_mkdir_with_parents(server->library_folder, 0700) != 0 ||
                            !g_file_set_contents(path, source->text, (gssize)source->length, NULL)))
        return NULL;
    g_autofree char *uri = g_str_equal(source->name, document->path)
                               ? g_strdup(document->uri)
                               : g_filename_to_uri(path, NULL, NULL);
    return json_pack("{ssso}", "uri", uri, "range", editor_range(span));
}

static json_t *look_up(const Document *document, const json_t *position, bool completing) {
    g_autoptr(Job) job = job_new();
    Target file = target_of(document, document->parsed);
    const GArray *names = visible_names(job->elaborator, &file, editor_offset(file.text, position));
    if (!names || completing)
        return names ? editor_completions(names) : NULL;
    const VisibleName *name =
        editor_name_at(names, document->text, editor_offset(document->text, position));
    return name && name->span.source ? location_of(document->server, document, name->span) : NULL;
}

typedef struct {
    const LanguageServer *server;
    json_t *id;
} PendingHover;

static void send_result(const LanguageServer *server, json_t *id, json_t *result) {
    send_message(server, json_pack("{sOso?}", "id", id, "result", result));
}

static void send_hover(void *data, json_t *result) {
    g_autofree PendingHover *pending = data;
    send_result(pending->server, pending->id, result);
    json_decref(pending->id);
}

static void on_call(LanguageServer *server, json_t *id, const char *method,
                    const json_t *parameters) {
    enum { WHOLE_TEXT = 1, NO_SUCH_METHOD = -32601 };
    const Document *document = g_hash_table_lookup(server->documents, uri_in(parameters));
    json_t *position = json_object_get(parameters, "position");
    bool completing = g_str_equal(method, "textDocument/completion");
    bool hovering = g_str_equal(method, "textDocument/hover");
    if (g_str_equal(method, "initialize")) {
        send_result(server, id,
                    json_pack("{s{s{sbsisb}sbsbs{}}s{ssss}}", "capabilities", "textDocumentSync",
                              "openClose", true, "change", WHOLE_TEXT, "save", true,
                              "hoverProvider", true, "definitionProvider", true,
                              "completionProvider", "serverInfo", "name", "nnc", "version",
                              NNC_VERSION));
    } else if (g_str_equal(method, "shutdown")) {
        server->shut_down = true;
        send_result(server, id, NULL);
    } else if (!hovering && !completing && !g_str_equal(method, "textDocument/definition")) {
        send_message(server, json_pack("{sOs{siss}}", "id", id, "error", "code", NO_SUCH_METHOD,
                                       "message", "no such method"));
    } else if (!document || !position) {
        send_result(server, id, NULL);
    } else if (hovering) {
        Target file = target_of(document, document->text);
        study_start(&file, position, NULL, send_hover,
                    g_memdup2(&(PendingHover){server, json_incref(id)}, sizeof(PendingHover)));
    } else {
        send_result(server, id, look_up(document, position, completing));
    }
}

static bool handle(void *data, Rpc *rpc, const char *text) {
    LanguageServer *server = data;
    json_auto_t *message = json_loads(text, 0, NULL);
    json_t *id = json_object_get(message, "id"), *parameters = json_object_get(message, "params");
    const char *method = json_string_value(json_object_get(message, "method"));
    server->rpc = rpc;
    if (method && id)
        on_call(server, id, method, parameters);
    else if (method)
        on_notification(server, method, parameters);
    return g_strcmp0(method, "exit") != 0;
}

Status command_lsp(Cli *cli) {
    gboolean study = FALSE, stdio = FALSE;
    const GOptionEntry options[] = {
        {"study", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &study, NULL, NULL},
        // Many clients pass this.
        {"stdio", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &stdio, NULL, NULL},
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(cli, 0, options))
        return STATUS_USAGE;
    if (study) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        g_autoptr(Job) job = job_new();
        return study_answer(job);
    }
    signal(SIGPIPE, SIG_IGN); // a study may be stopped before it has read its question
    g_autoptr(GHashTable) documents =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, document_free);
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "nnc", NNC_VERSION, NULL);
    LanguageServer server = {NULL, documents, folder, false};
    rpc_serve(handle, &server);
    return server.shut_down ? STATUS_OK : STATUS_FAULT;
}
