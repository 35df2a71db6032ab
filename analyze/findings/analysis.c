#include "analyze/findings/analysis.h"

#include "common/background.h"

struct appraisal {
    struct db *db;
    struct analysis *analysis;
};

static int appraise_data(void *context)
{
    const struct appraisal *job = context;
    struct data_quality *quality = &job->analysis->quality;
    TRY(data_quality_compute(job->db, quality));
    return quality->input.kind == INPUT_CAPTURE
               ? 0
               : requests_find_unseen(job->db, &job->analysis->unseen, &quality->texts);
}

int analysis_compute(struct db *db, const struct request_options *options,
                     struct analysis *analysis)
{
    *analysis = (struct analysis){0};
    struct input_form input;
    TRY(input_form_load(db, &input));
    struct appraisal job = {db->spare ? db->spare : db, analysis};
    struct errand appraisal;
    errand_start(&appraisal, db->spare, appraise_data, &job);
    if (input.kind == INPUT_CAPTURE)
        return errand_end(&appraisal, 0);
    TRY(errand_end(&appraisal, requests_load(db, options, &analysis->requests)));
    TRY(verdict_compute(db, &analysis->requests, &analysis->verdict));
    return hosts_compare(db, &analysis->requests, &analysis->verdict, &analysis->hosts);
}

void analysis_free(struct analysis *analysis)
{
    hosts_free(&analysis->hosts);
    verdict_free(&analysis->verdict);
    requests_free(&analysis->requests);
    data_quality_free(&analysis->quality);
}
