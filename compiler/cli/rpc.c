// The library's streams are used, and not its client, which drops a call that has no parameters.
#include "cli/rpc.h"

#include <gio/gunixinputstream.h>
#include <gio/gunixoutputstream.h>
#include <jsonrpc-glib.h>
#include <unistd.h>

struct Rpc {
    JsonrpcOutputStream *output;
    RpcHandler *handle;
    void *data;
    bool serving;
};

void rpc_send(Rpc *rpc, const char *message) {
    g_autoptr(GVariant) value =
        g_variant_take_ref(json_gvariant_deserialize_data(message, -1, NULL, NULL));
    jsonrpc_output_stream_write_message_async(rpc->output, value, NULL, NULL, NULL);
}

static void receive(GObject *stream, GAsyncResult *result, void *data) {
    Rpc *rpc = data;
    JsonrpcInputStream *input = JSONRPC_INPUT_STREAM(stream);
    g_autoptr(GVariant) value = NULL;
    jsonrpc_input_stream_read_message_finish(input, result, &value, NULL);
    g_autofree char *message = value ? json_gvariant_serialize_data(value, NULL) : NULL;
    rpc->serving = message && rpc->handle(rpc->data, rpc, message);
    if (rpc->serving)
        jsonrpc_input_stream_read_message_async(input, NULL, receive, rpc);
}

void rpc_serve(RpcHandler *handle, void *data) {
    g_autoptr(GInputStream) from = g_unix_input_stream_new(STDIN_FILENO, FALSE);
    g_autoptr(GOutputStream) to = g_unix_output_stream_new(STDOUT_FILENO, FALSE);
    g_autoptr(JsonrpcInputStream) input = jsonrpc_input_stream_new(from);
    g_autoptr(JsonrpcOutputStream) output = jsonrpc_output_stream_new(to);
    Rpc rpc = {output, handle, data, true};
    jsonrpc_input_stream_read_message_async(input, NULL, receive, &rpc);
    while (rpc.serving)
        g_main_context_iteration(NULL, TRUE);
}
