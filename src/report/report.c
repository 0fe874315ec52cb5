#include "report/report.h"

#include <errno.h>
#include <string.h>

#include "report/formats.h"

bool report_print(const Profile *profile, const ReportOptions *options, FILE *out, Error *error)
{
    Digest digest = digest_of(profile, options->kernels);
    digest.sweep = options->sweep;
    switch (options->format) {
    case REPORT_TEXT: print_text(&digest, options, out); break;
    case REPORT_JSON: print_json(&digest, out); break;
    case REPORT_CSV: print_csv(&digest, out); break;
    case REPORT_HTML:
    case REPORT_TRACE:
    case REPORT_SARIF: options->print(&digest, out); break;
    }
    const bool ok =
        (fflush(out) == 0 && !ferror(out)) || error_set(error, "cannot write the report: %s", strerror(errno));
    digest_free(&digest);
    return ok;
}
