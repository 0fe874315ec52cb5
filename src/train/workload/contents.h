/* What the workload's kernels and their host code agree on. */
#pragma once

/* What an input array holds. A GPU draws more power the more bits change, so values come in several grains. */
typedef enum Content { FLOATS, DOUBLES, INTEGERS, KEYS /* random bits, of any grain */ } Content;
typedef enum Grain { NOISY, SMOOTH, COARSE } Grain;

enum { TABLE_ITEMS = 4096, FIXED_BLOCK = 256, TILE = 16 };
