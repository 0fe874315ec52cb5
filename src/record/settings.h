/* The environment through which `lanewise run` instructs the libraries that it loads into a program. */
#pragma once

#define ENV_LOG_FOLDER "LANEWISE_LOG_FOLDER" /* where each process writes its log */
#define ENV_GPU "LANEWISE_GPU"               /* --gpu */
#define ENV_GPUS "LANEWISE_GPUS"             /* --gpus */
#define ENV_KERNEL "LANEWISE_KERNEL"         /* --kernel */
#define ENV_QUIET "LANEWISE_QUIET"           /* --quiet: show no progress */
#define ENV_SAMPLE "LANEWISE_SAMPLE"         /* --sample: grid, block or warp */
#define ENV_RANGE "LANEWISE_RANGE"           /* --range: count only inside NVTX ranges whose name matches */

#define ENV_TIMELINE_ONLY "LANEWISE_TIMELINE_ONLY" /* --timeline-only */
#define ENV_START_PAUSED "LANEWISE_START_PAUSED"   /* --start-paused: record nothing before cudaProfilerStart */
#define ENV_SOURCE_FOLDER "LANEWISE_SOURCE_FOLDER" /* keeps the sources that NVRTC is given as text */
#define ENV_CHECK "LANEWISE_CHECK"                 /* lanewise check: its tools, between commas */

/* Users may set these two. */
#define ENV_THREADS "LANEWISE_THREADS" /* host threads of the cpu engine */
#define ENV_SIMD "LANEWISE_SIMD"       /* avx512, avx2 or portable */

enum { EXIT_OWN_FAILURE = 125 };
