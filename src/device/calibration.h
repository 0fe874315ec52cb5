/* A calibration: the ceilings that were measured on a card, as a table of figures and values. */
#pragma once

#include "base/text.h"
#include "device/ceilings.h"

#define CALIBRATION_EXTENSION "calibration"

/* Overlays the figures that it has. A failure names the row and the cause, and leaves `ceilings` as they were. */
bool calibration_parse(const char *bytes, size_t length, Ceilings *ceilings, Error *error);
/* Leaves out the figures that are 0, which stands for not measured. */
void calibration_print(const Device *device, const Ceilings *ceilings, Text *text);
