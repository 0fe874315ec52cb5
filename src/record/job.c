#include "record/job.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/hash.h"

typedef struct Launcher {
    const char *rank, *ranks;
} Launcher;

/* An mpirun inside a Slurm allocation passes on Slurm's variables, which then describe its daemons. So Slurm is last.
 */
static const Launcher launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"}, /* MPICH and Intel MPI */
    {"PALS_RANKID", "PMI_SIZE"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
};

static const char *const job_variables[] = {"SLURM_JOB_ID", "PBS_JOBID",      "LSB_JOBID",
                                            "FLUX_JOB_ID",  "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"};

static uint32_t number_in(const char *variable)
{
    const char *text = getenv(variable);
    if (!text || !isdigit((unsigned char)*text))
        return LOG_UNKNOWN;
    char *end;
    const unsigned long long number = strtoull(text, &end, 10);
    return !*end && number < LOG_UNKNOWN ? (uint32_t)number : LOG_UNKNOWN;
}

static void find_rank(LogProcess *process)
{
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        process->rank = number_in(launchers[i].rank);
        process->ranks = number_in(launchers[i].ranks);
        if (process->rank != LOG_UNKNOWN)
            return;
    }
    /* A batch script has SLURM_PROCID too, which is 0, but only srun starts a step. */
    const uint32_t task = number_in("SLURM_PROCID"), step_tasks = number_in("SLURM_STEP_NUM_TASKS");
    const bool is_step = task != LOG_UNKNOWN && (task || step_tasks != LOG_UNKNOWN || getenv("SLURM_STEP_ID"));
    process->rank = is_step ? task : LOG_UNKNOWN;
    process->ranks = is_step && step_tasks == LOG_UNKNOWN ? number_in("SLURM_NTASKS") : step_tasks;
}

LogProcess job_this_process(void)
{
    LogProcess process = {.pid = (uint32_t)getpid(), .parent = (uint32_t)getppid()};
    enum { RANDOM_BYTES = 16 }; /* which the kernel draws at each exec */
    process.image = hash_bytes((const void *)getauxval(AT_RANDOM), RANDOM_BYTES, process.pid);
    find_rank(&process);
    gethostname(process.host, sizeof process.host - 1);
    snprintf(process.program, sizeof process.program, "%s", program_invocation_short_name);
    for (size_t i = 0; i < COUNT_OF(job_variables) && !*process.job; i++) {
        const char *job = getenv(job_variables[i]);
        snprintf(process.job, sizeof process.job, "%s", job ? job : "");
    }
    return process;
}
