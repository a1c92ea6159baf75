/* How much may be idle, and giving the rest back. The allowance follows the memory that is left, so
 * that allocations which we cannot see find room. Giving back waits for the block's context, as
 * the free that it completes would have. None of this may be called from inside the gate. */
#ifndef CAIRN_PRELOAD_BUDGET_H
#define CAIRN_PRELOAD_BUDGET_H

#include "preload/stock.h"

/* Whether the item, in hand, is worth keeping at all. */
bool budget_admits(const item *it);

#define BUDGET_UNKNOWN_SIZE SIZE_MAX

/* Gives back what is over the allowance, after `taken` bytes were allocated. The context is one on
 * that device. */
void budget_enforce(int which_depot, context *ctx, size_t taken);

/* Idle blocks slow the driver's own calls down. So once a program only frees sizes that are new,
 * each such free gives one back, until none is left. */
void budget_note_reuse(int which_depot);
void budget_note_new_size(int which_depot);

/* Gives back all that the program has freed there, and keeps nothing until the claim ends. A call
 * that lacked room is repeated between the two, even if nothing was idle: another thread may just
 * have given it back. */
void budget_claim_room(int which_depot);
void budget_end_claim(int which_depot);
bool budget_is_claimed(int which_depot);

/* Items are shelved only between these two, for which a claim waits. The first gives false during
 * a claim, and the second is then not due. */
bool budget_begin_shelving(int which_depot);
void budget_end_shelving(int which_depot);

/* If the address is in a block that the program has freed, frees it in fact. The call that named it
 * then gets the driver's own answer. */
void budget_complete_free(uintptr_t address);

/* The same, and no block with a byte in the range will be reused. */
void budget_spoil(uintptr_t address, size_t size);

/* Corrects the driver's figures for what is idle, and for the limit. */
void budget_correct(int device, size_t *free_bytes, size_t *total_bytes);

#endif
