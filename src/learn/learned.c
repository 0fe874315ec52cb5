#include "learn/learned.h"

#include <math.h>

#include "device/files.h"
#include "learn/trained.h"

/* How much further off than on its own GPU a borrowed model is taken to be. No measurement is behind it. */
static const double BORROWED_SPREAD = 1.25;
/* For a row with no rated power. */
static const double RATED_OVER_IDLE = 3;

extern const EmbeddedFile shipped_models[];

struct Learned {
    ModelTarget target;
    Trained own, borrowed; /* the second only for what the first lacks */
    Device lender;
};

static const Guess NO_GUESS = {NAN, NAN, NAN};

static bool knows(const Trained *trained, Subject subject)
{
    return trained->learners[subject].terms.count > 0;
}

static bool load(const Device *device, Trained *trained, Error *error)
{
    DeviceFile file;
    const bool ok = device_file_open(device, MODEL_EXTENSION, shipped_models, &file, error) &&
                    (!file.bytes || trained_parse(file.bytes, file.length, trained, error) ||
                     error_prefix(error, "%s", file.origin));
    device_file_close(&file);
    return ok;
}

Learned *learned_open(const ModelTarget *target, Error *error)
{
    Learned *self = alloc_zeroed(1, sizeof *self);
    self->target = *target;
    if (load(&target->device, &self->own, error) &&
        (knows(&self->own, CORRECTED_POWER) ||
         (device_find(DEVICE_DEFAULT, &self->lender, error) && load(&self->lender, &self->borrowed, error))))
        return self;
    learned_close(self);
    return NULL;
}

void learned_close(Learned *learned)
{
    if (!learned)
        return;
    trained_free(&learned->own);
    trained_free(&learned->borrowed);
    free(learned);
}

bool learned_is_own(const Learned *learned)
{
    return knows(&learned->own, PORTABLE_TIME);
}

bool learned_corrects_time(const Learned *learned)
{
    return knows(&learned->own, CORRECTED_TIME) && learned->own.model_revision == MODEL_REVISION;
}

static Guess guess_around(double value, Accuracy accuracy)
{
    return (Guess){value, value * accuracy.low, value * accuracy.high};
}

static Guess ask(const Trained *trained, Subject subject, const Facts *facts)
{
    const Learner *learner = &trained->learners[subject];
    if (!knows(trained, subject))
        return NO_GUESS;
    return guess_around(learner_sum(learner, facts) * learner_factor(learner, facts), learner->accuracy);
}

static Guess widened(Guess guess)
{
    return (Guess){guess.value, guess.low / BORROWED_SPREAD, guess.high * BORROWED_SPREAD};
}

LearnedTime learned_time(const Learned *learned, const Work *work, const Estimate *estimate)
{
    const Facts facts = facts_of(work, &learned->target, estimate, estimate->time_ns);
    const Trained *trained = learned_is_own(learned) ? &learned->own : &learned->borrowed;
    const Guess corrected = trained->model_revision == MODEL_REVISION ? ask(trained, CORRECTED_TIME, &facts) : NO_GUESS;
    return (LearnedTime){ask(&learned->own, PORTABLE_TIME, &facts),
                         learned_is_own(learned) ? corrected : widened(corrected)};
}

static double rated_w(const Device *device, double idle_w)
{
    return device->tdp_w > idle_w ? device->tdp_w : RATED_OVER_IDLE * idle_w;
}

/* Cards of one kind differ mostly in their idle power. Another kind is taken to go as far from idle towards its rated
 * power as the lender does. */
static double carried_over(const Learned *learned, double watts)
{
    const double idle_w = learned->target.ceilings.idle_w, lent_idle_w = learned->borrowed.idle_w;
    if (knows(&learned->own, CORRECTED_POWER))
        return fmax(idle_w, watts + idle_w - learned->own.idle_w);
    const double share = fmax(0, watts - lent_idle_w) / (rated_w(&learned->lender, lent_idle_w) - lent_idle_w);
    return idle_w + share * (rated_w(&learned->target.device, idle_w) - idle_w);
}

/* A card lowers its clock rather than pass its rated power. */
static Guess finished(const Learned *learned, Guess guess)
{
    if (isnan(guess.value))
        return guess;
    guess = (Guess){carried_over(learned, guess.value), carried_over(learned, guess.low),
                    carried_over(learned, guess.high)};
    if (!knows(&learned->own, CORRECTED_POWER))
        guess = widened(guess);
    const double most = learned->target.device.tdp_w ? (double)learned->target.device.tdp_w : INFINITY;
    return (Guess){fmin(guess.value, most), fmin(guess.low, most), fmin(guess.high, most)};
}

/* Repeats find L2 as the last one left it. They take as much longer than their estimate as the launch does. */
static Facts facts_of_repeats(const Work *work, const ModelTarget *target, double over_estimate)
{
    Work repeat = work_copy(work);
    work_repeat(&repeat, &target->device);
    const Estimate estimate = model_estimate(&repeat, target);
    const Facts facts = facts_of(&repeat, target, &estimate, over_estimate * estimate.time_ns);
    work_free(&repeat);
    return facts;
}

LearnedPower learned_power(const Learned *learned, const Work *work, const Estimate *estimate, double time_ns)
{
    const Facts facts = facts_of_repeats(work, &learned->target, time_ns / estimate->time_ns);
    const Trained *trained = knows(&learned->own, CORRECTED_POWER) ? &learned->own : &learned->borrowed;
    const Learner *learner = &trained->learners[CORRECTED_POWER];
    const Guess analytical =
        knows(trained, CORRECTED_POWER) ? guess_around(learner_sum(learner, &facts), learner->sum_accuracy) : NO_GUESS;
    return (LearnedPower){finished(learned, analytical), finished(learned, ask(&learned->own, PORTABLE_POWER, &facts)),
                          finished(learned, ask(trained, CORRECTED_POWER, &facts))};
}
