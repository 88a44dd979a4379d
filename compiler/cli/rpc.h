// JSON-RPC messages on standard input and output. They are passed as JSON text, since the library's
// headers cannot meet Jansson's.
#pragma once

#include <stdbool.h>

typedef struct Rpc Rpc;

// False ends the service.
typedef bool RpcHandler(void *data, Rpc *rpc, const char *message);

// Runs GLib's main loop until the handler says so, or the input ends or breaks.
void rpc_serve(RpcHandler *handle, void *data);
void rpc_send(Rpc *rpc, const char *message);
