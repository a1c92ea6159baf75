/* How the heap of include/cairn/heap/ hands pages and slots from thread to thread. An inline
 * stands for the function of the same name, and a step makes at most one access to the heap's
 * records, not counting assertions. model_test.sh checks it, on the cases in CMakeLists.txt.
 *
 * Checked: live blocks never overlap, threads never deadlock, and all that check_quiet says.
 * With MUST_SERVE, also that no request for a slot fails. Not checked: that a retry loop ends.
 *
 * Left out: growth, weak memory ordering and bad frees. A warp is one thread. There is one stripe,
 * one line for each class, and one word of `taken`, of `listed` and of a page's `freed`. Hints and
 * deadlines are free choices.
 *
 * A case gives each thread a script, whose digits are calls, from left to right:
 *
 *     1, 2  allocate a slot of the smaller, or of the larger class
 *     3     allocate a run of all the pages, which leads to a sweep if one is taken
 *     4     free any live block, if there is one
 *
 * SETUP runs alone, and then FIRST, SECOND and THIRD run together. Each BREAK_ macro takes away
 * something that the protocol needs. SCARCE makes a case smaller: no stripe is ever ample, the
 * heap never eases, and a refused refiller goes straight on to serve itself. */

#ifndef PAGES
#define PAGES 1 /* or 2 */
#endif
#ifndef SLOTS
#define SLOTS 2
#endif
#ifndef NOTICES
#define NOTICES 1 /* or 2 */
#endif
#ifndef SETUP
#define SETUP 0
#endif
#ifndef THIRD
#define THIRD 0
#endif

/* With 2 slots any available one is worth listing; with 3, one alone is not. */
#define WORTH_LISTING (SLOTS - 1)

#define CLASSES 2
#define RUN (CLASSES + 1) /* a kind; the others are 0, and a class plus one */
#define NO_PAGE PAGES
#define ROOMY 0
#define SWEEPING 1
#define TIGHT 2
#define EASING 3

#define BIT(n) (1 << (n))
#define HAS(word, n) ((word) >> (n) & 1)
#define BELOW(n) (BIT(n) - 1)
#define COUNT_BITS(word) (HAS(word, 0) + HAS(word, 1) + HAS(word, 2))
#define LEAST(a, b) ((a) < (b) -> (a) : (b))
#define AVAILABLE_FOR(p, c) (shape[p] == c + 1 -> available[p] : 0)
#define IS_STRAINED HAS(notices, _pid % NOTICES)

/* One word. */
typedef Batch {
    unsigned page : 2;
    unsigned count : 2;
    unsigned ticket : 3;
    bit untouched
}

#define SET(b, p, n, t, u) b.page = p; b.count = n; b.ticket = t; b.untouched = u
#define COPY(to, b) SET(to, b.page, b.count, b.ticket, b.untouched)
#define CLEAR(b) SET(b, 0, 0, 0, 0)

byte shape[PAGES]; /* this and the next are one word, the state */
short available[PAGES];
byte freed[PAGES];
byte kind[PAGES];
byte taken;
short taken_count;
byte listed[CLASSES];
short listed_count[CLASSES];
Batch line[CLASSES];
byte lines;
byte refills;
byte opening[CLASSES];
byte mode;
byte notices; /* each bit is a word of its own, `is_strained` */
short sweep_undrawn;
byte sweep_unfinished;

/* What the callers know, and the heap does not. */
byte live[PAGES];
byte live_kind[PAGES];
bool is_set_up;
byte finished;

/* Picks any set bit. */
inline pick(word, n) {
    if
    :: HAS(word, 0) -> n = 0
    :: HAS(word, 1) -> n = 1
    :: HAS(word, 2) -> n = 2
    fi
}

/* ---- pages.h ---- */

inline return_pages(bits) {
    d_step { assert((taken & bits) == bits); taken = taken & ~bits };
    taken_count = taken_count - COUNT_BITS(bits)
}

/* Leaves the earlier `taken` in `word`. */
inline try_pages(bits) {
    d_step { word = taken; taken = taken | bits };
    if
    :: (word & bits) == 0 -> taken_count = taken_count + COUNT_BITS(bits)
#ifdef BREAK_UNDO_ONLY_OWN_PAGES
    :: (word & bits) != 0 && (bits & ~word) != 0 -> taken = taken & ~bits
#else
    :: (word & bits) != 0 && (bits & ~word) != 0 -> taken = taken & (word | ~bits)
#endif
    :: else
    fi
}

/* Leaves a page, or NO_PAGE, in `p`. A draw at the cursor that misses changes nothing. */
inline take_page() {
    if
    :: atomic { taken != BELOW(PAGES) -> pick((~taken & BELOW(PAGES)), p); taken = taken | BIT(p) };
       taken_count++
    :: taken_count >= PAGES -> p = NO_PAGE
    :: taken_count < PAGES ->
       word = taken;
       do
       :: word == BELOW(PAGES) -> p = NO_PAGE; break
       :: else ->
          pick((~word & BELOW(PAGES)), p);
          try_pages(BIT(p));
          if
          :: !HAS(word, p) -> break
          :: else
          fi
       od;
       word = 0
    fi
}

/* ---- slots.h; all of these work on page `p` ---- */

inline list(c) {
    if
    :: atomic { !HAS(listed[c], p) -> listed[c] = listed[c] | BIT(p) }; listed_count[c]++
    :: else
    fi
}

inline unlist(c) {
    if
    :: atomic { HAS(listed[c], p) -> listed[c] = listed[c] & ~BIT(p) }; listed_count[c]--
    :: else
    fi
}

#ifdef BREAK_RETIRE_BY_COMPARING
#define STATE_IS_UNCHANGED true
#else
#define STATE_IS_UNCHANGED (shape[p] == seen_shape && available[p] == after)
#endif

inline give_back(n) {
    d_step {
        before = available[p];
        after = before + n;
        available[p] = after;
        seen_shape = shape[p];
        assert(after <= SLOTS)
    };
    if
    :: seen_shape != 0 && after == SLOTS ->
       if
       :: atomic { STATE_IS_UNCHANGED -> shape[p] = 0; available[p] = 0 };
          kind[p] = 0;
          unlist(seen_shape - 1);
          return_pages(BIT(p))
       :: else -> list(seen_shape - 1)
       fi
    :: seen_shape != 0 && after > 0 && after != SLOTS &&
       (before <= 0 || (before < WORTH_LISTING && after >= WORTH_LISTING)) ->
       if
       :: after >= WORTH_LISTING || IS_STRAINED -> list(seen_shape - 1)
       :: else
       fi
    :: else
    fi;
    before = 0; after = 0; seen_shape = 0
}

inline open_page() {
    freed[p] = 0;
    kind[p] = class + 1;
    d_step {
        assert(shape[p] == 0);
        shape[p] = class + 1;
#ifdef BREAK_OPEN_BY_ADDING
        available[p] = 0;
#endif
        SET(batch, p, SLOTS, 0, 1)
    }
}

/* Closes `closing`. */
inline close_batch() {
    if
    :: closing.ticket < closing.count ->
       d_step {
           p = closing.page;
           if
           :: closing.untouched ->
              assert(freed[p] >> closing.ticket == 0);
              freed[p] = freed[p] | (BELOW(closing.count) & ~BELOW(closing.ticket))
           :: else
           fi
       };
       give_back(closing.count - closing.ticket)
    :: else
    fi;
    d_step { CLEAR(closing); p = 0 }
}

/* Leaves how many slots it got in `got`. */
inline reserve(most) {
    found = AVAILABLE_FOR(p, class);
    if
    :: found > 0 ->
       d_step {
           asked = LEAST(found, most);
#ifdef BREAK_RESERVE_CHECKS_CLASS
           found = available[p];
#else
           found = AVAILABLE_FOR(p, class);
#endif
           available[p] = available[p] - asked;
           got = (found > 0 -> LEAST(found, asked) : 0)
       };
       if
       :: got < asked -> give_back(asked - got)
       :: else
       fi
    :: else
    fi;
    if
    :: found <= got ->
       found = 0; asked = 0;
       unlist(class);
#ifndef BREAK_LOOK_AFTER_UNLISTING
       if
       :: AVAILABLE_FOR(p, class) > 0 -> list(class)
       :: else
       fi
#endif
    :: else -> found = 0; asked = 0
    fi
}

/* With one stripe, this is also cairn_reserve_listed behind its caller's look at the count. */
inline reserve_anywhere(most) {
    if
    :: listed_count[class] > 0 ->
       word = listed[class];
       if
       :: listed_count[class] <= 0 -> word = 0
       :: else
       fi;
       do
       :: word == 0 -> break
       :: else ->
          pick(word, p);
          word = word & ~BIT(p);
          reserve(most);
          if
          :: got > 0 -> SET(batch, p, got, 0, 0); got = 0; word = 0
          :: else
          fi;
          p = 0
       od
    :: else
    fi
}

/* Attempts that miss change nothing, so only the last is a step. It must have a bit to find. */
inline claim() {
    atomic {
        p = batch.page;
        if
        :: batch.untouched -> slot = batch.ticket
        :: else -> assert(freed[p] != 0); pick(freed[p], slot); freed[p] = freed[p] & ~BIT(slot)
        fi;
        assert(kind[p] == class + 1);
        hand_out(p, BIT(slot), class + 1);
        CLEAR(batch); p = 0; slot = 0
    }
}

/* No two live blocks overlap. */
inline hand_out(at, slots, as_kind) {
    assert((live[at] & slots) == 0 && (live[at] == 0 || live_kind[at] == as_kind));
    live[at] = live[at] | slots;
    live_kind[at] = as_kind
}

/* ---- shortage.h ---- */

inline publish_strain(is_strained) {
    notices = notices & ~1 | is_strained;
#if NOTICES == 2
    notices = notices & ~2 | is_strained << 1
#endif
}

inline ease() {
    if
    :: atomic { mode == TIGHT -> mode = EASING };
#ifdef BREAK_EASE_NOTICES_FIRST
       mode = ROOMY; publish_strain(0)
#else
       publish_strain(0); mode = ROOMY
#endif
    :: else
    fi
}

/* A swap that fails changes nothing, so only the last attempt is a step. */
inline close_line(c) {
    if
    :: atomic {
           line[c].count > 0 && line[c].ticket <= line[c].count ->
           COPY(closing, line[c]); CLEAR(line[c]); lines--
       };
       close_batch()
    :: else
    fi
}

/* For a sweep there are two groups, each with one line and up to one page, so that threads can
 * share the work. */
inline sweep_group() {
    close_line(group);
#ifndef BREAK_SWEEP_LISTS
    if
    :: atomic {
           group < PAGES && shape[group] != 0 && available[group] > 0 ->
           p = group; seen_shape = shape[p]
       };
       list(seen_shape - 1);
       p = 0; seen_shape = 0
    :: else
    fi
#endif
}

/* Waiting is blocking here, so a wait that nothing ends is reported as a deadlock. */
inline sweep() {
    if
    :: atomic { mode == ROOMY -> mode = SWEEPING };
       publish_strain(1); sweep_unfinished = 2; sweep_undrawn = 2
    :: else
    fi;
    do
    :: mode != SWEEPING -> break
    :: mode == SWEEPING && sweep_undrawn > 0 ->
       if
       :: atomic { sweep_undrawn > 0 -> sweep_undrawn--; group = sweep_undrawn };
          sweep_group();
          group = 0;
          if
          :: atomic { sweep_unfinished == 1 -> sweep_unfinished-- }; mode = TIGHT
          :: atomic { sweep_unfinished != 1 -> assert(sweep_unfinished > 1); sweep_unfinished-- }
          fi
       :: atomic { sweep_undrawn <= 0 -> sweep_undrawn-- }
       fi
    od
}

/* ---- lines.h; these leave their result in `batch`. Only the refusal of rows other than the first
 * reads `lines`, so that count changes within other steps. ---- */

inline refill_slowly() {
    do
    :: IS_STRAINED -> break
    :: else ->
       if
       :: reserve_anywhere(SLOTS)
#ifndef SCARCE
       :: true /* the stripe is ample */
#endif
       fi;
       if
       :: batch.count > 0 -> break
       :: else
       fi;
       take_page();
       if
       :: p != NO_PAGE -> open_page(); p = 0; break
       :: else -> p = 0
       fi;
       refills--; sweep(); refills++
    od
}

/* The refiller keeps the first ticket, which uses up a batch of one. */
inline end_refill() {
    d_step {
        assert(line[class].ticket > line[class].count);
        SET(line[class], batch.page, batch.count, LEAST(1, batch.count), batch.untouched);
        lines = lines - (batch.count == 0)
    };
#ifndef BREAK_REFILL_READS_STRAIN
    if
    :: batch.count > 1 && IS_STRAINED -> close_line(class)
    :: else
    fi;
#endif
    skip
}

/* The quick refill is refused, or draws a page, or misses for any reason. */
inline refill() {
    if
    :: !IS_STRAINED ->
       refills++;
       if
       :: atomic {
              taken != BELOW(PAGES) -> pick((~taken & BELOW(PAGES)), p); taken = taken | BIT(p)
          };
          taken_count++; open_page(); p = 0
       :: refill_slowly()
       fi;
       end_refill();
       refills--
    :: else -> end_refill()
    fi
}

/* Leaves the loop in `draw` if the thread must do without the line. */
inline await_refill() {
    if
    :: line[class].count > 0 && line[class].ticket <= line[class].count
    :: line[class].ticket == 0 && line[class].count == 0 || IS_STRAINED -> break
#ifdef IMPATIENT
    :: true -> break
#endif
    fi
}

/* With cairn_draw_again. The deadline makes cases much larger, so it passes only in those that
 * define IMPATIENT. */
inline draw() {
    do
    :: atomic {
           line[class].ticket < line[class].count -> COPY(batch, line[class]); line[class].ticket++
       };
       break
    :: atomic {
           line[class].ticket == line[class].count ->
           lines = lines + (line[class].count == 0); line[class].ticket++
       };
       refill();
       if
#ifndef SCARCE
       :: batch.count == 0 -> await_refill() /* after a refusal */
#endif
       :: true -> break
       fi
    :: atomic {
           line[class].ticket > line[class].count ->
           assert(line[class].ticket < 7); line[class].ticket++
       };
       await_refill()
    od
}

/* ---- direct.h; these leave their result in `batch` ---- */

/* The caller has taken the lock. */
inline open_for_all() {
    reserve_anywhere(1);
    if
    :: batch.count == 0 ->
       take_page();
       if
       :: p != NO_PAGE ->
          open_page();
          SET(closing, p, SLOTS, 1, 1);
          close_batch();
          batch.count = 1
       :: else -> p = 0
       fi
    :: else
    fi;
#ifndef BREAK_UNLOCK
    opening[class] = false
#endif
}

inline page_may_come() {
    if
    :: taken_count < PAGES -> may_come = true; saw_free = true
    :: else ->
       saw_free = false;
       may_come = opening[class];
#ifndef BREAK_AWAIT_REFILLS
       may_come = (may_come || refills > 0)
#endif
    fi
}

/* Any free page may count as the quarter that makes the heap roomy again. The pause lasts until
 * another look could end differently, so that a wait which nothing ends is a deadlock. */
inline serve_directly() {
    do
    :: d_step { was_tight = (mode == TIGHT); has_looked = (has_looked && was_tight) };
       page_may_come();
       if
#ifndef SCARCE
       :: saw_free && was_tight -> ease()
#endif
       :: true
       fi;
       reserve_anywhere(1);
       if
       :: atomic { batch.count == 0 && saw_free && !opening[class] -> opening[class] = true };
          open_for_all()
       :: else
       fi;
       if
       :: atomic {
              batch.count > 0 || (!may_come && has_looked) ->
              was_tight = false; may_come = false; saw_free = false; has_looked = false
          };
          break
       :: atomic { batch.count == 0 && may_come -> was_tight = false; may_come = false; saw_free = false };
          (listed[class] != 0 || (!opening[class] && (taken_count < PAGES || refills == 0)))
       :: atomic {
              batch.count == 0 && !may_come && !has_looked && was_tight ->
              was_tight = false; has_looked = true
          }
       :: else -> sweep()
       fi
    od;
    do
    :: batch.count > 0 || class == CLASSES -> break
    :: else ->
       reserve_anywhere(1);
       class = (batch.count > 0 -> class : class + 1)
    od
}

/* ---- alloc.h and runs.h ---- */

inline alloc_small() {
    draw();
    if
    :: batch.count == 0 -> serve_directly()
    :: else
    fi;
#ifdef MUST_SERVE
    assert(batch.count > 0);
#endif
    if
    :: batch.count > 0 -> claim()
    :: else
    fi;
    class = 0
}

/* It sweeps once at most. */
inline take_run() {
    was_tight = (mode == TIGHT);
    do
    :: do
       :: taken != 0 -> word = BELOW(PAGES); break
       :: else ->
          try_pages(BELOW(PAGES));
          if
          :: word == 0 -> break
          :: else -> word = 0
          fi
       od;
       if
       :: word == 0 ->
          atomic {
              kind[0] = RUN;
              for (p : 0 .. PAGES - 1) { hand_out(p, BELOW(SLOTS), RUN) };
              p = 0
          };
          break
       :: word != 0 && was_tight -> word = 0; break
       :: else -> word = 0; sweep(); was_tight = true
       fi
    od;
    was_tight = false
}

/* ---- free.h ---- */

#define LIVE_PAGES ((live[0] != 0) | (live[PAGES - 1] != 0) << (PAGES - 1))

inline free_any() {
    if
    :: atomic {
           live_kind[0] == RUN ->
           assert(kind[0] == RUN);
           kind[0] = 0;
           live[0] = 0; live_kind[0] = 0; live[PAGES - 1] = 0; live_kind[PAGES - 1] = 0
       };
       return_pages(BELOW(PAGES))
    :: atomic {
           live_kind[0] != RUN && LIVE_PAGES != 0 ->
           pick(LIVE_PAGES, p);
           pick(live[p], slot);
           assert(kind[p] == live_kind[p] && !HAS(freed[p], slot));
           live[p] = live[p] & ~BIT(slot);
           live_kind[p] = (live[p] != 0 -> live_kind[p] : 0);
           freed[p] = freed[p] | BIT(slot);
           slot = 0
       };
       give_back(1);
       p = 0
    :: else
    fi
}

/* ---- What holds whenever no call is under way ---- */

inline check_page() {
    if
    :: shape[p] == 0 ->
       assert(available[p] == 0 && (live[p] == 0 || live_kind[p] == RUN));
       assert(HAS(taken, p) == (live[p] != 0));
       assert(kind[p] == (p == 0 -> live_kind[p] : 0))
    :: else ->
       class = shape[p] - 1;
       assert(HAS(taken, p) && kind[p] == shape[p] && (live[p] == 0 || live_kind[p] == kind[p]));
       /* The line holds the untouched slots in `word`, or the right to `got` freed ones. */
       if
       :: line[class].page == p && line[class].untouched ->
          word = BELOW(line[class].count) & ~BELOW(line[class].ticket)
       :: line[class].page == p && !line[class].untouched ->
          got = line[class].count - line[class].ticket
       :: else
       fi;
       /* Each slot is in exactly one place, and an empty page has been retired. */
       assert((live[p] | freed[p] | word) == BELOW(SLOTS));
       assert(live[p] + freed[p] + word == BELOW(SLOTS));
       assert(available[p] >= 0 && available[p] + got == COUNT_BITS(freed[p]));
       assert(available[p] < SLOTS);
       assert(HAS(listed[class], p) || available[p] < (mode == TIGHT -> 1 : WORTH_LISTING));
       word = 0; got = 0
    fi
}

inline check_class() {
    assert(!opening[class] && listed_count[class] == COUNT_BITS(listed[class]));
    assert(line[class].ticket <= line[class].count);
    assert(line[class].ticket == line[class].count ||
           (mode == ROOMY && shape[line[class].page] == class + 1))
}

inline check_quiet() {
    assert((mode == ROOMY && notices == 0) || (mode == TIGHT && notices == BELOW(NOTICES)));
    assert(taken_count == COUNT_BITS(taken) && refills == 0);
    assert(lines == (line[0].count > 0) + (line[1].count > 0));
    for (class : 0 .. CLASSES - 1) { check_class() };
    for (p : 0 .. PAGES - 1) { check_page() };
    class = 0; p = 0
}

/* ---- The threads. The first runs SETUP, and the last to finish makes the checks. ---- */

#define FIRST_PLACE(n) (n > 9999 -> 10000 : (n > 999 -> 1000 : (n > 99 -> 100 : (n > 9 -> 10 : 1))))

#if THIRD == 0
#define THREADS 3
#else
#define THREADS 4
#endif

active [THREADS] proctype thread() {
    int script = (_pid == 0 -> SETUP : (_pid == 1 -> FIRST : (_pid == 2 -> SECOND : THIRD)));
    Batch batch, closing;
    byte class, p, slot, word, group, seen_shape, asked, got;
    short found, before, after;
    bool was_tight, saw_free, may_come, has_looked;

    (_pid == 0 || is_set_up);
    do
    :: script == 0 -> break
    :: else ->
       d_step { word = script / FIRST_PLACE(script); script = script % FIRST_PLACE(script) };
       if
       :: word == 1 || word == 2 -> class = word - 1; word = 0; alloc_small()
       :: word == 3 -> word = 0; take_run()
       :: word == 4 -> word = 0; free_any()
       fi
    od;
    atomic {
        finished++;
        if
        :: _pid == 0 || finished == THREADS -> check_quiet()
        :: else
        fi;
        is_set_up = true
    };
end:
    false
}
