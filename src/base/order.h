#pragma once

/* What a comparison for qsort returns for two numbers. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
