#pragma once

/* Visits the items of a tsearch tree, in order. It stands in for twalk_r, which glibc 2.28 lacks. */
void tree_visit(const void *root, void (*visit)(void *item, void *closure), void *closure);
