/*
 * The thresholds of the verdict, each with its reason. `make score` shows what one is worth: a new
 * one needs a recording in tests/corpus that scores worse without it, or else its comment names the
 * test (of tests/e2e/view_*) that fails without it.
 */
#pragma once

#include "common/units.h"

/*
 * Unless --slow says otherwise, the slowest 1% are slow, within these multiples of the median. The
 * slowest of an even service are like the rest, and a stall that hits a tenth must count in full.
 */
#define SLOW_LEAST_MEDIANS 2
#define SLOW_MOST_MEDIANS 10

/*
 * A route is told as slow by design from that many times the quickest one's normal, and from this.
 * Its test is "a health check does not make every other route slow by design".
 */
#define LONG_BY_DESIGN (20 * MILLISECOND)

/*
 * A heap is full if no collection brings it under this share. The old generation of Serial and
 * Parallel has two thirds. It grows if the least that is kept rises by the other share.
 */
#define FULL_HEAP_SHARE 0.6
#define GROWING_HEAP_SHARE 0.1

/*
 * Without source `allocs`, each collection samples the allocation that began it. With fewer, or a
 * smaller share, a method is only where one happened to begin.
 */
#define LEAST_ALLOCATION_SAMPLES 10
#define TOP_ALLOCATOR_SHARE 0.5

/* A JVM is warming up while its compilers take this share of a CPU. */
#define WARMING_SHARE 0.25

/* Slow requests differ in size if most are this many times what nine in ten normal ones reach. */
#define EVIDENT_SIZES 4

/*
 * Attribution. A request is *delayed* if it is slow, or took twice the median and at least this
 * much more. Less is within the noise of scheduling. Only a delayed request is worth an inference.
 */
#define LEAST_DELAY (2 * MILLISECOND)

/*
 * A topic is unusual if its rate while requests are delayed is this many times that at other times.
 * Work that goes on all the time overlaps every delay, and must not be blamed for that.
 */
#define LIFT_ALONE 8
#define LIFT_WITH_MOST_TIME 2 /* This is enough where most of its time lies in the delays. */

/* A method with few CPU samples can have them all in delays by chance. */
#define LEAST_SAMPLES 3
#define SAMPLE_DEVIATIONS 3

/* One stall is unusual by itself if it is this many times the mean of its topic. */
#define UNUSUAL_MEANS 4

/*
 * A wait is routine if it comes this often, and once in so many requests. A delayed request has it
 * as any other does, so only its length can be unusual.
 */
#define LEAST_ROUTINE_WAITS 20
#define REQUESTS_PER_ROUTINE_WAIT 4

/* An inferred thread must explain this part of what a request took beyond the median. */
#define LEAST_EXPLAINED_PART 3

/*
 * These weigh the threads that could have held a request up, against the time that each fills. What
 * went on after the request had ended did not hold it. Of equals, one that began with the request
 * is more likely its own.
 */
#define GOING_ON_PENALTY 0.5
#define OVERHANG_PENALTY 0.2
#define ROUTINE_FACTOR 0.4 /* A wait that all requests have is long whatever delays them. */
#define WAITER_BONUS 1.1   /* A lock's holder stalls as long, but the request is with the waiter. */

/* A queue that outlives its stall by this many of the stall's lengths is overload. */
#define BACKLOG_LENGTHS 10

/* After a pause or a starvation, a virtual thread that it held back may take this long to mount. */
#define CARRIER_DELAY (3 * MILLISECOND)

/* A thread that ran but has few samples, as under a hypervisor, gets this much for each. */
#define PERIODS_PER_SAMPLE 2

/* Findings of stalls. A cause without a `least_ms` of its own needs one stall of this length, */
#define NOTICEABLE_STALL MILLISECOND
/* or many that add up to that, and to one part in so many of their peers and of the recording. */
#define LEAST_PART_OF_PEERS 100
#define LEAST_PART_OF_RECORDING 10000

/*
 * The JVM pauses briefly for housekeeping every second, and no setting is at fault. The test of
 * this and of the parts above is "scattered short waits, and those of the compiler, are no
 * findings".
 */
#define LONG_CLEANUP (50 * MILLISECOND)

/* What held up a finding's pauses is told if it is this part of them. */
#define LEAST_PART_OF_PAUSES 20

/*
 * A pool with less of the time on a CPU cannot make a finding of counters by itself. Its test is
 * "one busy pool is a finding".
 */
#define BUSY_POOL_SHARE 0.1

/*
 * The verdict. Fewer requests do not show what is normal. Its test is "a stall that touched no slow
 * request is no finding".
 */
#define FEW_REQUESTS 20

/*
 * A topic *matters* in a slow request if its excess is this part of what the request took beyond
 * the normal, so that one request can have several causes. It is a *main* cause from the second
 * part on. Findings *explain* a request from the third.
 */
#define MATTERING_PART 4
#define MAIN_PART 3
#define EXPLAINING_PART 2

/* A request with this part of its time only inferred was handed to a thread that is not known. */
#define UNFOLLOWED_PART 4

/*
 * Between the holders of a lock, and at each hand-off, a little of a followed wait is left. That is
 * no finding where it is under this part of what such waits were followed for, in sum and on
 * average.
 */
#define LEFT_OVER_PART 4

/* A finding tells the waits that lead to it if they have this part of its time. */
#define TOLD_WAY_PART 4

/* A queue with this part of a normal request's time is a finding, though it makes no tail. */
#define ROUTINE_QUEUE_PART 3

/* Advice is about the rival that had the CPU for longest, if it has this share of the waiting. */
#define LEADING_RIVAL_SHARE 0.25

/* A finding names a route that has this share of its requests. */
#define ROUTE_SHARE 0.9

/* A finding is marked as inferred only if hardly any request was seen to wait for it. */
#define INFERRED_SHARE 0.9

/* Slow requests must have a topic this many times more than normal ones do, or it is their lot. */
#define LIFT_OVER_NORMAL 2

/*
 * One hit of this length is a finding even in a single request, as no scheduling explains it. Its
 * test is "one brief hit is no finding".
 */
#define HARD_HIT (2 * MILLISECOND)

/* Else it needs this share of the tail. Its test is "many brief hits are a finding". */
#define REAL_SHARE 0.05

/* CPU samples fall by chance, so a method needs this many deviations more than is normal. */
#define VERDICT_SAMPLE_DEVIATIONS 4

/*
 * A sleep that most requests have can end this late because its timer does. With this part of the
 * tail it is a finding all the same, as in the test "a sleep of every request".
 */
#define LATE_SLEEP (100 * MILLISECOND)
#define LATE_PART_OF_TAIL 3

/* A typical request's time outside the server is a finding past what a local network adds. */
#define LONG_OUTSIDE (10 * MILLISECOND)

/*
 * A method in which normal requests spend this part of their time meets every pause by chance. Its
 * test is "a pause is not laid to ordinary work".
 */
#define ORDINARY_PART 10

/* Work is heavy enough to be called innocent from this part of the load. */
#define HEAVY_PART 50

/* Work is the requests' own if they have this part of it. */
#define IN_REQUESTS_PART 10

/* Running code with under this part of its normal time in slow requests is there by chance. */
#define BY_CHANCE_PART 4

/* With this part of the slow requests unfollowed, it is not known which threads they waited for. */
#define UNKNOWN_THREADS_PART 10

/* From this share of the tail on, what no finding explains is worth a hint. */
#define MUCH_UNEXPLAINED 0.25

/* The quality of data. From these shares on, a finding's method or thread may well be wrong. */
#define WORRYING_INCOMPLETE_STACKS 0.2
#define WORRYING_UNKNOWN_VTHREADS 0.01

/* With fewer of a log's requests matched, many are counted twice. */
#define WORRYING_MATCHED_SHARE 0.9

/* The clocks of two hosts may differ by this much, and the ends of a connection still be paired. */
#define MAX_CLOCK_DIFFERENCE 60000000000

/*
 * A caller of a shared helper is set apart if this many times less of its time delays slow requests
 * than that of the worst caller, and if like callers would differ so with at most this chance.
 */
#define LIFT_BETWEEN_CALLERS 8
#define CHANCE_OF_LIKE_CALLERS 0.05

/* A method gathers the CPU time below it only with this many samples in slow requests. */
#define LEAST_GATHERED_SAMPLES 5
/* It does not if one callee holds this share of their excess, which is then the deeper caller, */
#define MOST_OF_CPU 0.8
/* nor if one leaf has this share, or two have half of it each and MOST_OF_CPU together. */
#define HOT_LEAF_SHARE 0.6

/* A dispatcher has this share of normal requests' time below it, or the second in other work. */
#define DISPATCHER_SHARE 0.9
#define DISPATCHER_OTHER_SHARE 0.25
