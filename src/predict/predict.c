#include "predict/predict.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "learn/learned.h"
#include "predict/fit.h"

/* The best on the programs that docs/prediction.md sets aside for choosing. */
static const Predictor BEST = PREDICTOR_CORRECTED;
/* Nine in ten of those kernels took 0.84 to 1.17 times the analytical time, but its constants were fitted to them. */
static const double ANALYTICAL_LOW = 0.8, ANALYTICAL_HIGH = 1.3;
/* No measurement is behind these: how much a ratio between two calibrated GPUs may be off, and a data sheet. */
static const double SCALING_SPREAD = 1.15, DATA_SHEET_SPREAD = 1.4;

static const Range NO_RANGE = {NAN, NAN, NAN};

const char *predictor_name(Predictor predictor)
{
    static const char *const names[] = {"default", "analytical", "learned", "corrected"};
    return names[predictor];
}

const char *basis_name(PredictionBasis basis)
{
    static const char *const names[] = {"modelled", "scaled", "rough", "measured", "unknown", "cannot-launch"};
    return names[basis];
}

bool destination_open(const Device *device, Predictor predictor, Destination *destination, Error *error)
{
    *destination = (Destination){.time = predictor ? predictor : BEST, .power = predictor ? predictor : BEST};
    if (model_target(device, &destination->target, error))
        destination->learned = learned_open(&destination->target, error);
    /* Nothing shows that one GPU's correction of time helps on another. */
    if (!destination->learned || (!predictor && !learned_corrects_time(destination->learned)))
        destination->time = PREDICTOR_ANALYTICAL;
    return destination->learned;
}

void destination_close(Destination *destination)
{
    learned_close(destination->learned);
    destination->learned = NULL;
}

static Range range_of(Guess guess)
{
    return (Range){guess.value, guess.low, guess.high};
}

/* Independent errors add in squares of their logarithms. */
static Range product(Range a, Range b)
{
    const double value = a.value * b.value;
    return (Range){value, value / exp(hypot(log(a.value / a.low), log(b.value / b.low))),
                   value * exp(hypot(log(a.high / a.value), log(b.high / b.value)))};
}

static Range widened(Range range, double spread)
{
    return product(range, (Range){1, 1 / spread, spread});
}

static Range modelled_time(const Destination *destination, const Work *work, const Estimate *estimate)
{
    const double ns = estimate->time_ns;
    if (destination->time == PREDICTOR_ANALYTICAL)
        return (Range){ns, ns * ANALYTICAL_LOW, ns * ANALYTICAL_HIGH};
    const LearnedTime time = learned_time(destination->learned, work, estimate);
    return range_of(destination->time == PREDICTOR_LEARNED ? time.portable : time.corrected);
}

static Range modelled_power(const Destination *destination, const Work *work, const Estimate *estimate, double time_ns)
{
    if (!destination->learned)
        return NO_RANGE;
    const LearnedPower power = learned_power(destination->learned, work, estimate, time_ns);
    return range_of(destination->power == PREDICTOR_ANALYTICAL ? power.analytical
                    : destination->power == PREDICTOR_LEARNED  ? power.portable
                                                               : power.corrected);
}

/* A kernel without counts may be bound by any ceiling, so the range is from the kindest ratio to the harshest. */
static Range rough_time(const ProfileEntry *entry, const ModelTarget *from, const ModelTarget *to, double measured_ns)
{
    const double blocks = (double)dim3_volume(entry->grid);
    const Ceilings *a = &from->ceilings, *b = &to->ceilings;
    const double latency = a->clock_mhz / b->clock_mhz;
    const double cores =
        latency * fmin(blocks, from->device.multiprocessors) / fmin(blocks, to->device.multiprocessors);
    const double arithmetic = cores * a->fp32_per_clock / b->fp32_per_clock;
    const double memory = blocks < from->device.multiprocessors ? cores : a->dram_copy_gbs / b->dram_copy_gbs;
    const double launch = fmin(measured_ns, a->kernel_ns), body = measured_ns - launch;
    const double start = launch * b->kernel_ns / a->kernel_ns;
    return widened((Range){start + body * sqrt(arithmetic * memory),
                           start + body * fmin(cores, fmin(arithmetic, memory)),
                           start + body * fmax(cores, fmax(arithmetic, memory))},
                   DATA_SHEET_SPREAD);
}

/* Such a kernel can take as long as it likes, which only the engine that ran it has seen. */
static bool watches_clock(const Work *work)
{
    VEC_EACH (row, work->rows) {
        const PtxInsn *insn = &model_kernel_module(work->kernel)->insns[row->insn];
        const PtxOperand *source = insn->op == PTX_OP_MOV && insn->operand_count == 2 ? &insn->operands[1] : NULL;
        if (insn->op == PTX_OP_NANOSLEEP ||
            (source && source->kind == PTX_OPERAND_SPECIAL &&
             (string_starts_with(source->name, "%clock") || string_starts_with(source->name, "%globaltimer"))))
            return true;
    }
    return false;
}

static void predict_from_counts(Prediction *self, const EntryModel *model, const Destination *destination,
                                double measured_ns)
{
    const ModelTarget *target = &destination->target;
    const LaunchSum *sum = &model->entry->sum;
    Work work = work_of(model->work.kernel, &sum->counts, sum->counted, model->work.shape, &target->device);
    const Estimate estimate = model_estimate(&work, target);
    if (self->basis == BASIS_SCALED) {
        const double ns = measured_ns * estimate.time_ns / model->estimate.time_ns;
        /* A model that misses the measured time does not know what binds, and its ratio is less sure too. */
        const double miss = exp(fabs(log(measured_ns / model->estimate.time_ns)) / 2);
        self->time_ns = widened(widened((Range){ns, ns, ns}, SCALING_SPREAD), miss);
    } else if (self->basis == BASIS_MODELLED) {
        self->time_ns = modelled_time(destination, &work, &estimate);
        if (measured_ns > self->time_ns.high && watches_clock(&work))
            self->time_ns = widened((Range){measured_ns, measured_ns, measured_ns}, SCALING_SPREAD);
    }
    if (self->basis != BASIS_MEASURED && !target->ceilings.calibrated)
        self->time_ns = widened(self->time_ns, DATA_SHEET_SPREAD);
    if (isnan(self->time_ns.value)) {
        self->basis = BASIS_UNKNOWN;
        snprintf(self->reason, sizeof self->reason,
                 "this GPU has no %s model of time; `lanewise train` makes one on it",
                 predictor_name(destination->time));
    } else {
        self->power_w = modelled_power(destination, &work, &estimate, self->time_ns.value);
        self->energy_j = product(product(self->time_ns, self->power_w), (Range){1e-9, 1e-9, 1e-9});
        self->has_bound = true;
        self->bound = estimate_bound(&estimate, self->time_ns.value);
        self->unit = estimate.unit;
    }
    work_free(&work);
}

Prediction predict_entry(Analysis *analysis, const ProfileEntry *entry, const Destination *destination)
{
    Prediction self = {.basis = BASIS_MODELLED, .time_ns = NO_RANGE, .power_w = NO_RANGE, .energy_j = NO_RANGE};
    const Device *device = &destination->target.device;
    const EntryModel *model = analysis_entry(analysis, entry);
    const ModelTarget *origin = analysis_target(analysis, entry->device);
    const double measured_ns = entry_mean_time_ns(entry);
    if (origin && entry->device->engine == ENGINE_GPU && measured_ns > 0)
        self.basis = strcmp(origin->device.name, device->name) == 0 ? BASIS_MEASURED
                     : model                                        ? BASIS_SCALED
                                                                    : BASIS_ROUGH;

    if (self.basis == BASIS_MEASURED) {
        self.time_ns = (Range){measured_ns, measured_ns, measured_ns};
    } else if (!launch_fits(entry, model, device, self.reason, sizeof self.reason)) {
        self.basis = BASIS_CANNOT_LAUNCH;
        return self;
    } else if (self.basis == BASIS_ROUGH) {
        self.time_ns = rough_time(entry, origin, &destination->target, measured_ns);
    } else if (!model || entry->partial) {
        self.basis = BASIS_UNKNOWN;
        snprintf(self.reason, sizeof self.reason, "%s",
                 model ? "none of its launches finished" : "the profile has no counts for it");
        return self;
    }
    if (model)
        predict_from_counts(&self, model, destination, measured_ns);
    return self;
}
