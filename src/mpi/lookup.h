/* Finds the program's own MPI, behind this library. */
#pragma once

/* The definition that the program would have reached without us, or NULL. */
void *lookup_behind(const char *symbol);
