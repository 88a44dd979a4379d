// Copies the live part of a finished flow into another, on given arguments.
#pragma once

#include "optimize/flow.h"

// The value of the curve node `source` in the new flow, where its root has the value `root`.
typedef Form CurveRule(void *data, Flow *flow, const FlowNode *source, Form root);

// Inlining: curves compose and merge with what the arguments are made of.
void replay_inline(Flow *flow, const Flow *source, const Form *arguments, Form *results);
// Rewriting: a new, finished flow in which `rule` has replaced each curve.
Flow *replay_rewrite(const Flow *source, CurveRule *rule, void *data);
