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

/* Collects at least `wanted` if there is that much. Takes half of a rich account, so that two
 * busy ones meet here seldom. */
static size_t collect(ledger *book, size_t wanted) {
    size_t collected = 0;
    gather(book);
    while (collected < wanted && book->listed) {
        account *acct = book->listed;
        spin_lock(&acct->lock);
        const size_t credit = acct->credit > 0 ? (size_t)acct->credit : 0;
        const size_t taken = size_min(credit, size_max(wanted - collected, credit / 2));
        acct->credit -= (int64_t)taken;
        collected += taken;
        if (taken == credit) {
            book->listed = acct->next;
            acct->listed = false;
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
    spin_unlock(&debtor->lock);

    const size_t collected = collect(book, debt);
    book->crest += size_excess(debt, collected);
    if (collected > debt) {
        spin_lock(&debtor->lock);
        debtor->credit += (int64_t)(collected - debt);
        if (!debtor->listed) {
            ledger_list(book, debtor);
        }
        spin_unlock(&debtor->lock);
    }
    spin_unlock(&book->lock);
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
    const ledger_totals totals = {.live = size_excess(book->crest, credit),
                                  .crest = book->crest,
                                  .peak = size_max(book->crest, book->earlier_peak)};
    spin_unlock(&book->lock);
    return totals;
}

void ledger_restart(ledger *book, bool forget_peak) {
    spin_lock(&book->lock);
    book->earlier_peak = forget_peak ? 0 : size_max(book->earlier_peak, book->crest);
    book->crest -= collect(book, SIZE_MAX);
    spin_unlock(&book->lock);
}
