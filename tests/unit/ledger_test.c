/* The ledger, against a plain counter. */
#include "base/size.h"
#include "check.h"
#include "trace/ledger.h"

#include <pthread.h>

enum { ACCOUNTS = 8, SLOTS = 64, STEPS = 100000, LARGEST = 1000 };

static ledger book;
static account accounts[ACCOUNTS];

/* Allocates if the slot is empty, and frees if not. */
static void toggle(size_t *slot, account *acct, size_t size) {
    spin_lock(&acct->lock);
    bool owes = false;
    if (*slot) {
        account_free(&book, acct, *slot);
    } else {
        owes = account_allocate(acct, size);
    }
    spin_unlock(&acct->lock);
    *slot = *slot ? 0 : size;
    if (owes) {
        ledger_settle(&book, acct);
    }
}

static void totals_are_exact_after_every_step(void) {
    size_t slots[SLOTS] = {0};
    ledger_totals model = {0};
    call_counts calls = {0};
    uint64_t seed = 1;
    for (int step = 0; step < STEPS; step++) {
        size_t *slot = &slots[next_random(&seed) % SLOTS];
        ++*(*slot ? &calls.frees : &calls.allocations);
        model.live -= *slot;
        account *acct = &accounts[next_random(&seed) % ACCOUNTS];
        toggle(slot, acct, 1 + (next_random(&seed) % LARGEST));
        model.live += *slot;
        model.crest = size_max(model.crest, model.live);
        model.peak = size_max(model.peak, model.live);
        if (step % 1000 == 0) {
            const bool forget_peak = step % 3000 == 0;
            ledger_restart(&book, forget_peak);
            model.crest = model.live;
            model.peak = forget_peak ? model.live : model.peak;
        }
        call_counts counts = calls;
        const ledger_totals totals =
            next_random(&seed) % 8 == 0 ? ledger_audit(&book, &counts) : ledger_read(&book);
        CHECK_EQ(counts.allocations, calls.allocations);
        CHECK_EQ(counts.frees, calls.frees);
        CHECK_EQ(totals.live, model.live);
        CHECK_EQ(totals.crest, model.crest);
        CHECK_EQ(totals.peak, model.peak);
    }
}

static void *churn(void *user) {
    account *acct = user;
    size_t slots[SLOTS] = {0};
    uint64_t seed = (uint64_t)(acct - accounts);
    for (int step = 0; step < STEPS; step++) {
        toggle(&slots[next_random(&seed) % SLOTS], acct, LARGEST);
        if (step % 64 == 0) {
            call_counts counts;
            ledger_audit(&book, &counts);
            CHECK_LE(counts.frees, counts.allocations);
        }
    }
    for (size_t i = 0; i < SLOTS; i++) {
        if (!slots[i]) {
            toggle(&slots[i], acct, LARGEST);
        }
    }
    return NULL;
}

/* Every thread ends with all of its slots taken, so the last state is also the peak. */
static void threads_lose_no_credit_and_invent_no_peak(void) {
    pthread_t threads[ACCOUNTS];
    for (size_t i = 0; i < ACCOUNTS; i++) {
        CHECK_EQ(pthread_create(&threads[i], NULL, churn, &accounts[i]), 0);
    }
    for (size_t i = 0; i < ACCOUNTS; i++) {
        CHECK_EQ(pthread_join(threads[i], NULL), 0);
    }
    CHECK_EQ(ledger_read(&book).live, ACCOUNTS * SLOTS * LARGEST);
    call_counts counts;
    CHECK_EQ(ledger_audit(&book, &counts).peak, ACCOUNTS * SLOTS * LARGEST);
    CHECK_EQ(counts.allocations - counts.frees, ACCOUNTS * SLOTS);
}

RUN_TESTS(TEST(totals_are_exact_after_every_step), TEST(threads_lose_no_credit_and_invent_no_peak))
