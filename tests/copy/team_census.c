#include "team_census.h"

#include "check.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void count_thread(team_census *census, const char *id) {
    char text[4096] = "";
    snprintf(text, sizeof text, "/proc/self/task/%s/status", id);
    FILE *file = fopen(text, "r");
    if (!file) {
        return;
    }
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    if (!strstr(text, "Name:\tcairn-team")) {
        return;
    }
    census->threads++;
    census->awake += !strstr(text, "State:\tS");
    const char *mask = strstr(text, "SigBlk:");
    const unsigned long long blocked = mask ? strtoull(strchr(mask, ':') + 1, NULL, 16) : 0;
    census->open_to_signals += !(blocked >> (SIGINT - 1) & blocked >> (SIGTERM - 1) & 1);
    for (const char *at = text; (at = strstr(at, "ctxt_switches:")); at++) {
        census->wakings += strtol(strchr(at, ':') + 1, NULL, 10);
    }
}

team_census count_team(void) {
    team_census census = {0};
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks != NULL);
    for (const struct dirent *task; (task = readdir(tasks));) {
        if (task->d_name[0] != '.') {
            count_thread(&census, task->d_name);
        }
    }
    closedir(tasks);
    return census;
}
