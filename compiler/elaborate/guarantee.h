// Checking a family for all its parameters at once.
#pragma once

#include "elaborate/module.h"

// Checks the body, and sets the standing of each `ensures`. False after an error.
bool check_family(Evaluator *ev, Definition *definition);
