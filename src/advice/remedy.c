#include "advice/rule.h"

enum { MOST_SITES = 32 };

static const double LIGHT_SHARE = 0.1; /* of the worst site's waste */

Remedy *remedy_start(Remedies *remedies, const Subject *subject)
{
    Remedy *remedy = alloc_zeroed(1, sizeof *remedy);
    remedy->after = work_copy(&subject->model->work);
    VEC_PUSH(*remedies, remedy);
    return remedy;
}

Remedy *remedy_with(Remedies *remedies, const Subject *subject, const char *fix)
{
    VEC_EACH (known, *remedies)
        if (strcmp(text_string(&(*known)->fix), fix) == 0)
            return *known;
    Remedy *remedy = remedy_start(remedies, subject);
    text_add(&remedy->fix, fix);
    return remedy;
}

static Site *site_at(Remedy *remedy, Place place)
{
    VEC_EACH (site, remedy->sites)
        if (place_compare(site->place, place) == 0)
            return site;
    VEC_PUSH(remedy->sites, (Site){.place = place});
    return &remedy->sites.items[remedy->sites.count - 1];
}

Site *remedy_blame(Remedy *remedy, const Step *step, double waste)
{
    Site *site = site_at(remedy, step->place);
    site->waste += waste;
    if (!site->step || waste > site->step_waste) {
        site->step = step;
        site->step_waste = waste;
    }
    return site;
}

Site *remedy_blame_line(Remedy *remedy, Place place)
{
    Site *site = site_at(remedy, place);
    site->waste++;
    return site;
}

void remedy_prune(Remedy *remedy, double least_waste)
{
    double all = 0, most = 0;
    VEC_EACH (site, remedy->sites) {
        all += site->waste;
        most = MAX_OF(most, site->waste);
    }
    size_t kept = 0;
    VEC_EACH (site, remedy->sites) {
        if (all >= least_waste && site->waste > LIGHT_SHARE * most && kept < MOST_SITES)
            remedy->sites.items[kept++] = *site;
        else
            text_free(&site->evidence);
    }
    remedy->sites.count = kept;
}

void remedy_set_work(Remedy *remedy, Work after)
{
    work_free(&remedy->after);
    remedy->after = after;
}

void remedies_free(Remedies *remedies)
{
    VEC_EACH (remedy, *remedies) {
        VEC_EACH (site, (*remedy)->sites)
            text_free(&site->evidence);
        VEC_FREE((*remedy)->sites);
        text_free(&(*remedy)->fix);
        work_free(&(*remedy)->after);
        free(*remedy);
    }
    VEC_FREE(*remedies);
}
