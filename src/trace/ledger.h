/* Live bytes and their exact peak, without a counter that every thread writes.
 *
 * The distance from the live bytes up to their peak is spread over accounts as credit:
 *
 *     live = crest - the sum of all credit, the ledger's own included
 *
 * A free adds to an account's credit and an allocation spends it. Only an account that runs into
 * debt turns to the ledger, which collects from the others, and raises the crest by what is still
 * missing. An account is listed if it has credit, or counts that the ledger lacks and no debt. The
 * ledger's lock comes before an account's. */
#ifndef CAIRN_TRACE_LEDGER_H
#define CAIRN_TRACE_LEDGER_H

#include "base/spinlock.h"

#include <stddef.h>
#include <stdint.h>

typedef struct call_counts {
    uint64_t allocations;
    uint64_t frees;
} call_counts;

typedef struct account {
    spinlock lock; /* its owner may guard more with it */
    bool listed;
    int64_t credit;
    uint64_t allocations;
    uint64_t frees;
    struct account *next;
    call_counts reported; /* to the ledger */
} account;

/* All zeros is empty. */
typedef struct ledger {
    spinlock lock;
    _Atomic(account *) newly_listed;
    account *listed;
    size_t crest;        /* the peak since ledger_restart */
    size_t earlier_peak; /* and before it */
    size_t credit;
    call_counts counts;
} ledger;

typedef struct ledger_totals {
    size_t live;
    size_t crest;
    size_t peak;
} ledger_totals;

void ledger_list(ledger *book, account *acct);

/* With the account locked, after a change that no account_allocate or account_free follows. */
ALWAYS_INLINE void account_note_change(ledger *book, account *acct) {
    if (UNLIKELY(!acct->listed)) {
        ledger_list(book, acct);
    }
}

/* With the account locked. If it returns true, call ledger_settle once no lock is held. */
ALWAYS_INLINE bool account_allocate(account *acct, size_t size) {
    acct->allocations++;
    acct->credit -= (int64_t)size;
    return acct->credit < 0;
}

/* With the account locked. */
ALWAYS_INLINE void account_free(ledger *book, account *acct, size_t size) {
    acct->frees++;
    acct->credit += (int64_t)size;
    account_note_change(book, acct);
}

void ledger_settle(ledger *book, account *debtor);

ledger_totals ledger_read(ledger *book);

/* The same, with the counts. It takes all credit in, so the next audit visits only the accounts
 * that have been used since; each of those pays for that once, in ledger_settle. */
ledger_totals ledger_audit(ledger *book, call_counts *counts);

/* Lowers the crest to the live bytes; with `forget_peak`, the peak as well. */
void ledger_restart(ledger *book, bool forget_peak);

/* For a ledger with nothing live: forgets its peak and its counts. */
void ledger_reset(ledger *book);

#endif
