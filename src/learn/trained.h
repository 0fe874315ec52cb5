/* All that was learned of one GPU, and the file that holds it. docs/learning.md has the layout. */
#pragma once

#include "base/text.h"
#include "learn/learner.h"

#define MODEL_EXTENSION "model"

typedef enum Subject { PORTABLE_TIME, CORRECTED_TIME, PORTABLE_POWER, CORRECTED_POWER, SUBJECT_COUNT } Subject;

typedef struct Trained {
    uint32_t model_revision;         /* of the analytical model that it corrects */
    double idle_w;                   /* of the card that its powers are for */
    Learner learners[SUBJECT_COUNT]; /* those of power are untrained if the card does not report it */
} Trained;

void trained_print(const Trained *trained, Text *bytes);
/* Free it even after a failure. */
bool trained_parse(const char *bytes, size_t length, Trained *trained, Error *error);
void trained_free(Trained *trained);
