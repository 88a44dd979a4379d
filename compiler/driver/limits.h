// Limits of the commands. docs/limits.md lists every stage's.
#pragma once

enum { LIMIT_THREADS = 1024 };
