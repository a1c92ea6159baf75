#include "trace/ledger.h"

#include "base/size.h"

void ledger_list(ledger *book, account *acct) {
    acct->listed = true;
    acct->next = LOAD_RELAXED(book->newly_listed);
    while (!atomic_compare_exchange_weak(&book->newly_listed, &acct->next, acct)) {
    }
}

/* Brings the accounts that listed themselves under the ledger's lock. */
static void gather(ledger *book) {
    account *acct =
        LOAD_RELAXED(book->newly_listed) ? atomic_exchange(&book->newly_listed, NULL) : NULL;
    while (acct) {
        account *next = acct->next;
        acct->next = book->listed;
        book->listed = acct;
        acct = next;
    }
}

/* With both locked. */
static void take_counts(ledger *book, account *acct) {
    book->counts.allocations += acct->allocations - acct->reported.allocations;
    book->counts.frees += acct->frees - acct->reported.frees;
    acct->reported = (call_counts){acct->allocations, acct->frees};
}

/* Half of much, so that two busy accounts meet at the ledger seldom. */
static size_t share_of(size_t credit, size_t wanted) {
    return size_min(credit, size_max(wanted, credit / 2));
}

/* Collects at least `wanted` if there is that much. */
static size_t collect(ledger *book, size_t wanted) {
    size_t collected = wanted > 0 ? share_of(book->credit, wanted) : 0;
    book->credit -= collected;
    gather(book);
    while (collected < wanted && book->listed) {
        account *acct = book->listed;
        spin_lock(&acct->lock);
        const size_t credit = acct->credit > 0 ? (size_t)acct->credit : 0;
        const size_t taken = share_of(credit, wanted - collected);
        acct->credit -= (int64_t)taken;
        collected += taken;
        if (taken == credit) {
            book->listed = acct->next;
            acct->listed = false;
            take_counts(book, acct);
        }
        spin_unlock(&acct->lock);
    }
    return collected;
}

void ledger_settle(ledger *book, account *debtor) {
    spin_lock(&book->lock);
    spin_lock(&debtor->lock);
    const size_t debt = debtor->credit < 0 ? (size_t)-debtor->credit : 0;
    debtor->credit += (int64_t)debt;
    take_counts(book, debtor);
    spin_unlock(&debtor->lock);

    const size_t collected = collect(book, debt);
    book->crest += size_excess(debt, collected);
    if (collected > debt) {
        spin_lock(&debtor->lock);
        debtor->credit += (int64_t)(collected - debt);
        account_note_change(book, debtor);
        spin_unlock(&debtor->lock);
    }
    spin_unlock(&book->lock);
}

static ledger_totals totals_of(const ledger *book, size_t credit_of_accounts) {
    return (ledger_totals){.live = size_excess(book->crest, book->credit + credit_of_accounts),
                           .crest = book->crest,
                           .peak = size_max(book->crest, book->earlier_peak)};
}

ledger_totals ledger_read(ledger *book) {
    size_t credit = 0;
    spin_lock(&book->lock);
    gather(book);
    for (account *acct = book->listed; acct; acct = acct->next) {
        spin_lock(&acct->lock);
        credit += acct->credit > 0 ? (size_t)acct->credit : 0;
        spin_unlock(&acct->lock);
    }
    const ledger_totals totals = totals_of(book, credit);
    spin_unlock(&book->lock);
    return totals;
}

ledger_totals ledger_audit(ledger *book, call_counts *counts) {
    spin_lock(&book->lock);
    book->credit = collect(book, SIZE_MAX);
    const ledger_totals totals = totals_of(book, 0);
    *counts = book->counts;
    spin_unlock(&book->lock);
    return totals;
}

void ledger_restart(ledger *book, bool forget_peak) {
    spin_lock(&book->lock);
    book->earlier_peak = forget_peak ? 0 : size_max(book->earlier_peak, book->crest);
    book->crest -= collect(book, SIZE_MAX);
    spin_unlock(&book->lock);
}

void ledger_reset(ledger *book) {
    ledger_restart(book, true);
    spin_lock(&book->lock);
    book->counts = (call_counts){0};
    spin_unlock(&book->lock);
}
