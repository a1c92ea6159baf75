/* The library's helper threads, as the system sees them. */
#ifndef CAIRN_TESTS_TEAM_CENSUS_H
#define CAIRN_TESTS_TEAM_CENSUS_H

typedef struct team_census {
    int threads;
    int awake;
    int open_to_signals; /* to SIGINT or SIGTERM */
    long wakings; /* how often they have gone to sleep or been put off a core, all together */
} team_census;

team_census count_team(void);

#endif
