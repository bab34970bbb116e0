/* What `fedcomm plan` found, and the two ways to print it. */
#ifndef CLI_PLAN_REPORT_H
#define CLI_PLAN_REPORT_H

#include "algos/select.h"

typedef enum {
    CHOSEN_BY_NAME,
    CHOSEN_WITHOUT_SEARCH,
    CHOSEN_AMONG_ALL,
} choice_reason;

typedef struct {
    const network *net;
    const selector *selector;
    const plan *chosen;
    choice_reason reason;
    uint64_t bytes;
    plan_limit limit;
    const char *why_no_limit; /* or NULL */
} plan_report;

fc_status plan_report_print(const plan_report *report, fc_error *error);
fc_status plan_report_print_json(const plan_report *report, fc_error *error);

#endif
