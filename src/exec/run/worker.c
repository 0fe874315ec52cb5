#include "exec/run/worker.h"

#include "exec/check/check.h"
#include "exec/run/block.h"
#include "exec/run/watch.h"

enum { KEPT_LIMIT = 48 << 20 }; /* bytes that all idle workers may hold */

static atomic_size_t kept_bytes;

Worker *worker_take(Launch *launch)
{
    Program *program = launch->program;
    pthread_mutex_lock(&launch->kernel->lock);
    Worker *worker = program->idle_workers;
    if (worker)
        program->idle_workers = worker->next;
    pthread_mutex_unlock(&launch->kernel->lock);
    if (worker) {
        kept_bytes -= worker->kept_bytes;
    } else {
        worker = alloc_aligned(sizeof *worker);
        worker->program = program;
        worker->routines = alloc_zeroed(launch->kernel->module->ptx->function_count, sizeof *worker->routines);
    }
    worker->launch = launch;
    worker->next_block = worker->end_block = worker->blocks_run = worker->blocks_reported = worker->weight_run = 0;
    worker->block_lengths = worker->longest_block = 0;
    worker->watch = launch->watched ? watch_create(launch) : NULL;
    worker->texture = NULL;
    memset(worker->ranges, 0, sizeof worker->ranges);
    return worker;
}

RoutineState *worker_routine(Worker *worker, const PtxFunction *function)
{
    RoutineState *state = worker->routines[function->index];
    if (state)
        return state;
    state = worker->routines[function->index] = alloc_zeroed(1, sizeof *state);
    state->routine = program_routine(worker->program, function);
    state->tallies = alloc_aligned(state->routine->tally_count * sizeof *state->tallies);
    state->sites = alloc_aligned(state->routine->site_count * sizeof *state->sites);
    VEC_PUSH(worker->known_routines, state);
    return state;
}

AddressRange worker_range_of(Worker *worker, uint64_t address)
{
    const Launch *launch = worker->launch;
    if (range_holds(launch->parameters, address, 1))
        return launch->parameters;
    for (size_t i = 0; i < COUNT_OF(worker->ranges); i++)
        if (range_holds(worker->ranges[i], address, 1))
            return worker->ranges[i];
    AddressRange *oldest = &worker->ranges[worker->oldest_range++ % COUNT_OF(worker->ranges)];
    return *oldest = memory_range_of(launch->kernel->module->memory, address);
}

static void routine_state_free(RoutineState *state)
{
    VEC_EACH (frame, state->frames) {
        check_frame_free(*frame);
        free((*frame)->registers);
        free(*frame);
    }
    VEC_FREE(state->frames);
    for (uint32_t i = 0; i < state->routine->site_count; i++) {
        free(state->sites[i].requests[IN_GLOBAL].sample);
        free(state->sites[i].requests[IN_SHARED].sample);
    }
    free(state->sites);
    free(state->tallies);
    free(state);
}

static void worker_free(Worker *worker)
{
    if (worker->spare_block)
        block_free(worker->spare_block);
    VEC_EACH (state, worker->known_routines)
        routine_state_free(*state);
    VEC_FREE(worker->known_routines);
    VEC_FREE(worker->waiting);
    VEC_FREE(worker->printed);
    for (size_t i = 0; i < PLAN_CACHE; i++)
        free(worker->plans[i]);
    free(worker->routines);
    free(worker);
}

static size_t worker_bytes(const Worker *worker)
{
    size_t bytes = sizeof *worker + (worker->spare_block ? block_bytes(worker->spare_block) : 0);
    for (size_t i = 0; i < PLAN_CACHE; i++)
        bytes += worker->plans[i] ? sizeof(Plan) : 0;
    VEC_EACH (state, worker->known_routines) {
        bytes += (*state)->routine->site_count * (sizeof(Site) + sizeof(AccessSample));
        bytes += (*state)->frames.count * (*state)->routine->register_bytes;
    }
    return bytes;
}

void worker_return(Worker *worker)
{
    Program *program = worker->program;
    worker->kept_bytes = worker_bytes(worker);
    if (kept_bytes + worker->kept_bytes > KEPT_LIMIT) {
        worker_free(worker);
        return;
    }
    kept_bytes += worker->kept_bytes;
    pthread_mutex_lock(&program->kernel->lock);
    worker->next = program->idle_workers;
    program->idle_workers = worker;
    pthread_mutex_unlock(&program->kernel->lock);
}

void workers_free(Program *program)
{
    while (program->idle_workers) {
        Worker *worker = program->idle_workers;
        program->idle_workers = worker->next;
        kept_bytes -= worker->kept_bytes;
        worker_free(worker);
    }
}
