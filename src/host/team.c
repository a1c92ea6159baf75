#include "host/team.h"

#include "base/patience.h"
#include "base/size.h"
#include "base/thread.h"
#include "driver/driver.h"

#include <semaphore.h>

enum {
    MOST_BY_DEFAULT = 16, /* more only contend for memory */
    FEW_CPUS = 8,         /* of more, one is left to the rest of the program */
    WAKES_AT_ONCE = 3,    /* a wake costs microseconds, so those woken wake the rest */
    MICROSECONDS_AWAKE = 200
};

/* Each started helper is in a job, looking for one, or asleep. */
static spinlock lock;
static team_job *inviting; /* oldest first */
static atomic_uint invitations;
static unsigned started;
static unsigned looking;
static unsigned asleep;
static sem_t alarms;

static void *be_helper(void *unused);

unsigned team_size(void) {
    const unsigned chosen = driver.settings.copy_threads;
    const unsigned cpus = cpus_count();
    return chosen > 0 ? chosen : (unsigned)size_min(cpus - (cpus > FEW_CPUS), MOST_BY_DEFAULT);
}

static void start_helper(void) {
    pthread_t thread;
    if (thread_start(&thread, be_helper) == 0) {
        pthread_setname_np(thread, "cairn-team");
        pthread_detach(thread);
        return;
    }
    spin_lock(&lock);
    started--;
    looking--;
    spin_unlock(&lock);
}

/* Gets more helpers looking if there are invitations for them. */
static void rouse_and_unlock(unsigned most_helpers) {
    const unsigned wanted = (unsigned)size_min(size_excess(invitations, looking), WAKES_AT_ONCE);
    const unsigned wakes = (unsigned)size_min(wanted, asleep);
    const unsigned starts = (unsigned)size_min(wanted - wakes, most_helpers - started);
    asleep -= wakes;
    started += starts;
    looking += wakes + starts;
    spin_unlock(&lock);
    for (unsigned i = 0; i < wakes; i++) {
        sem_post(&alarms);
    }
    for (unsigned i = 0; i < starts; i++) {
        start_helper();
    }
}

/* With the lock. */
static void withdraw_invitations(team_job *job, unsigned count) {
    job->invited -= count;
    invitations -= count;
    if (count > 0 && job->invited == 0) {
        team_job **link = &inviting;
        while (*link != job) {
            link = &(*link)->next;
        }
        *link = job->next;
    }
}

static team_job *wait_for_job(void) {
    const unsigned most_helpers = team_size() - 1;
    for (patience wait = {0};;) {
        const bool is_tired = patience_wait(&wait) > MICROSECONDS_AWAKE;
        if (!is_tired && LOAD_RELAXED(invitations) == 0) {
            continue;
        }
        spin_lock(&lock);
        team_job *job = inviting;
        if (job) {
            looking--;
            withdraw_invitations(job, 1);
            rouse_and_unlock(most_helpers);
            return job;
        }
        looking -= is_tired;
        asleep += is_tired;
        spin_unlock(&lock);
        if (is_tired) {
            while (sem_wait(&alarms) != 0) {
            }
            wait = (patience){0};
        }
    }
}

static void *be_helper(void *unused) {
    int node = ANY_NODE;
    cpus_move_to(node, 1);
    for (;;) {
        team_job *job = wait_for_job();
        if (job->node != node && job->node != ANY_NODE) {
            node = job->node;
            cpus_move_to(node, team_size());
        }
        job->help(job);
        spin_lock(&lock);
        looking++;
        spin_unlock(&lock);
        job->engaged--; /* the job may end at once */
    }
    return unused;
}

static void prepare_alarms(void) {
    sem_init(&alarms, 0, 0);
}

void team_invite(team_job *job, unsigned count) {
    const unsigned most_helpers = team_size() - 1;
    const unsigned more =
        (unsigned)size_excess(size_min(count, most_helpers), LOAD_RELAXED(job->engaged));
    if (more == 0) {
        return;
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_alarms);
    spin_lock(&lock);
    if (job->invited == 0) {
        team_job **link = &inviting;
        while (*link) {
            link = &(*link)->next;
        }
        job->next = NULL;
        *link = job;
    }
    job->invited += more;
    job->engaged += more;
    invitations += more;
    rouse_and_unlock(most_helpers);
}

void team_dismiss(team_job *job) {
    if (job->engaged > 0) {
        spin_lock(&lock);
        job->engaged -= job->invited;
        withdraw_invitations(job, job->invited);
        spin_unlock(&lock);
    }
    for (patience wait = {0}; job->engaged > 0;) {
        patience_wait(&wait);
    }
}

typedef struct division {
    team_job job; /* first, so that a job is its division */
    size_t pieces;
    void (*work)(void *user, size_t piece);
    void *user;
    atomic_size_t next;
} division;

static void work_on_pieces(team_job *job) {
    division *d = (division *)job;
    for (size_t piece = d->next++; piece < d->pieces; piece = d->next++) {
        d->work(d->user, piece);
    }
}

void team_run(size_t pieces, int node, void (*work)(void *user, size_t piece), void *user) {
    division d = {.job = {.help = work_on_pieces, .node = node},
                  .pieces = pieces,
                  .work = work,
                  .user = user};
    if (pieces > 1) {
        team_invite(&d.job, (unsigned)size_min(pieces - 1, TEAM_LARGEST));
    }
    work_on_pieces(&d.job);
    team_dismiss(&d.job);
}
