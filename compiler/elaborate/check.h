// Checking whole files.
#pragma once

#include "elaborate/module.h"

// Checks the names, definitions and assertions of a module and of all that it imports.
bool check_module(Evaluator *ev, Module *module);
// Builds the term of each export that has all its defaults.
void check_exports(Evaluator *ev, const Module *module);
