// Work for the language server that may take long. Each study is a process of its own, so that the
// server never waits for a proof, and can stop one that the next keystroke has made stale.
#pragma once

#include <gio/gio.h>
#include <jansson.h>

#include "cli/cli.h"

// Takes `answer`, which is NULL if the study failed. Not called for a study that was cancelled.
typedef void StudyDone(void *data, json_t *answer);

// Starts on the diagnostics of a file; or with a `position`, on the hover there.
void study_start(const Target *file, json_t *position, GCancellable *cancellable, StudyDone *done,
                 void *data);
// The other end: reads the question from standard input, and prints the answer.
Status study_answer(Job *job);
