// The built-ins that hand over to other stages.
#pragma once

#include "elaborate/builtins.h"
#include "formats/model.h"

BuiltinRun run_load, run_approx, run_realize;

// A list of lengths for each input, or one such list.
bool as_model_shapes(Evaluator *ev, Operand operand, ModelShapes *shapes);
// The network of a model file, read once.
const Term *load_model(Evaluator *ev, const char *path, LoadOptions options, Span span);
// The graph of a closed term.
const Graph *instantiate_term(Evaluator *ev, const Term *term, Span span);
