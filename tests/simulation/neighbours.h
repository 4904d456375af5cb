// Families in which healthy workloads look like trouble, with a leak beside them or without one.
#pragma once

#include "tests/simulation/trial.h"

namespace barostat::testing {

// Runs of `length` seconds, every `period`, until `until`. Each climbs to about the same size.
void add_cron_job(Trial& trial, double period, double length, double until);
void add_daily_peak(Trial& trial);

void leak_beside_a_warming_heap(Trial& trial);
void leak_beside_forks(Trial& trial);
void leak_beside_builds(Trial& trial);
void leak_beside_a_cron_job(Trial& trial);
void leak_beside_a_daily_peak(Trial& trial);
void leak_beside_a_refill(Trial& trial);
void leak_beside_a_pull(Trial& trial);
void important_leak_of_hours(Trial& trial);
void awkward_leak(Trial& trial);
void untouchable_growth(Trial& trial);
void first_fork(Trial& trial);
void job_dips(Trial& trial);
void harmless_arrival(Trial& trial);

}  // namespace barostat::testing
