// The engine's tuning constants, each with its reason. None affects a result. Those of the policies
// are in sched_policies/tuning.hpp.
#pragma once

#include <chrono>
#include <cstddef>

#include "drivers/device.hpp"

namespace yoke::runtime::tuning {

// ---- Pending tasks ----

/// The *window*: `submit` blocks while this many tasks are pending. Their slots take 16 MiB, and
/// they reach far enough ahead for the critical path of a large factorisation.
inline constexpr std::size_t kWindow = 32768;
/// The window starts to grow once no task has ended for this long.
inline constexpr std::chrono::milliseconds kWindowPatience{200};
/// The window has doubled this much later, and goes on growing with the square root of the time. A
/// stuck task cannot be told from a slow one, so this is a compromise: it lets in 400,000 tasks
/// within 3 s, yet a task of a minute costs under 1 GiB of slots.
inline constexpr std::chrono::duration<double> kWindowFirstDoubling{0.025};
/// After counting the tasks that have ended, a blocked submitter rests for this many times as long.
/// Counts then hold the submit lock for 5% of the time at most.
inline constexpr int kRestAfterCount = 20;
/// A commuting task that has missed this many turns takes its locks one by one, which bounds the
/// work for each task.
inline constexpr unsigned kMostMissedTurns = 16;

/// A child follows up to this many siblings by edges of its own, and more through a join that later
/// siblings can share.
inline constexpr std::size_t kFewSiblings = 8;

/// A parent on data that its own parent created may end early once so few of its children are left.
/// Each child's end then costs a look at the others.
inline constexpr std::size_t kMostChildrenOfAStep = 8;
/// The checking mode compares a detached task with this many earlier ones, and as many later ones.
inline constexpr std::size_t kTasksCheckedForChance = 4096;

/// Contributions to a reduction that take a GPU less than this get no lanes. Filling and combining
/// those would take about as long as two of them gain by overlapping.
inline constexpr double kLongestWithoutLaneUs = 50;

// ---- Waits ----

/// A wait warns of an event that the program has left unfinished for this long. Few reads take as
/// long, and a person who sees a program hang waits longer.
inline constexpr std::chrono::seconds kLongWaitForEvent{3};
/// A worker that waits in a body starts a task only if this share of its stack is left for it.
inline constexpr std::size_t kStackOverReserve = 8;
/// The most that a body is told of a failure in the group that it waits for. The text of a failure
/// that passes through many such bodies would otherwise grow with each.
inline constexpr std::size_t kLongestJoinedMessage = 2000;

/// A thread of the program's looks for this long before it sleeps in a wait. That covers a short
/// task and a copy, which take less time than waking the thread would.
inline constexpr std::chrono::microseconds kLookBeforeSleep{60};
/// A long wait looks for a deadlock this often. That is soon enough for a person, and costs nothing
/// to speak of.
inline constexpr std::chrono::milliseconds kCycleCheckPeriod{50};
/// A guard that was moved may be on its way to another thread, so a wait allows this long before it
/// reports a deadlock. That is enough for a thread to start, and short enough for a test.
inline constexpr std::chrono::seconds kDoubtAboutMovedGuards{2};
/// The nap of a thread that waits in a destructor and has no task to help with. It is about the
/// shortest sleep that the kernel gives.
inline constexpr std::chrono::microseconds kNapWhileHelping{50};

/// How deep the ends of tasks may nest on a thread of the program's, each inside the callbacks or
/// destructors of another. That takes some kilobytes a level, so it fits in a small stack.
inline constexpr unsigned kDeepestNestedRetiring = 16;
/// After a fatal fault, a GPU's worker waits this long to hear what the other GPUs had in flight.
/// There is a limit because another worker may be held up in a user's destructor.
inline constexpr std::chrono::seconds kPatienceAfterFault{2};
/// How many failures are kept for `Runtime::wait` after some other call has shown them. A program
/// that learns of its failures from tasks or callbacks may never call that wait.
inline constexpr std::size_t kMostShownFailuresKept = 1024;
/// Yoke warns of the cost of handing memory back only once it has taken this many waits, this much
/// time and this share of the run. Less is not worth a change to the program.
inline constexpr std::size_t kFewestCostlyWaits = 8;
inline constexpr double kLeastCostlyWaitsUs = 50000;
inline constexpr double kLeastCostlyWaitsShare = 0.2;

// ---- Parts ----

/// Each handle keeps this many dropped partitions for reuse, since a loop may well cut its data in
/// a few ways at each step, and drop the parts in between.
inline constexpr std::size_t kDroppedPartitionsKept = 4;
/// Each handle also keeps this many dropped regions, since a loop may well ask for each of its
/// tiles anew at each step.
inline constexpr std::size_t kDroppedRegionsKept = 256;
/// A dropped partition is removed even while it has tasks, once it overlaps this many newer dropped
/// ones. Whatever overlaps its outer handle then follows those tasks.
inline constexpr std::size_t kMostClosingPartitions = 32;
/// Once a whole has this many loans of dropped parts, one loan of all its elements replaces them.
/// Handing all of it back then costs less than keeping the list.
inline constexpr std::ptrdiff_t kMostLoansOfDroppedParts = 1024;

/// A handle's elements are in several pieces when overlapping handles have used some of them. Up to
/// this many, each task visits them all: that covers the 27 pieces of a block with halos. Beyond
/// it, pieces are joined where they can be, and readers keep one note for them all.
inline constexpr std::size_t kFewPieces = 32;
/// All of a whole's pieces are tidied once there is one reason, such as a dropped part, for this
/// many of them. Each reason then pays a constant share of the work.
inline constexpr std::size_t kPiecesTidiedForEach = 4;
/// Starting a copy takes about as long as sending this much over a GPU's link. So many pieces that
/// are smaller come from the home in one copy, and not from nearer buffers in one each.
inline constexpr std::size_t kBytesWorthACopy = 65536;

// ---- CPU workers ----

/// A core that has looked for a task for this long sleeps. Waking it takes about as long.
inline constexpr std::chrono::microseconds kSearchTime{50};
/// An idle core pauses between its looks for a task, since each look takes the queues' cache lines
/// from the cores that fill them.
inline constexpr int kPausesBetweenLooks = 8;
/// A core that waits in a drop searches the queues for the tasks that the drop needs. That disturbs
/// the queues, so between searches it naps for this long, and for so many times the last search.
inline constexpr std::chrono::microseconds kNapBetweenSearches{100};
inline constexpr int kNapOverSearch = 10;
/// A core that waits for a group and finds nothing naps longer each time, up to this. The group's
/// end wakes it at once, and idle cores take its ready tasks.
inline constexpr std::chrono::milliseconds kLongestNapInJoin{2};

// ---- The planner's thread ----

/// The planner naps this long between looks for a request. A GPU has far more launched ahead.
inline constexpr std::chrono::microseconds kPlannerNap{200};
/// The planner sleeps after so many naps without a request. Waking it costs a GPU's worker some
/// microseconds, which is then about a thousandth of that worker's time.
inline constexpr unsigned kPlannerNapsBeforeSleep = 16;

// ---- Feeding a GPU ----

/// A limit on queued work, so that decisions about later tasks are not made too early. There is
/// always room for `fewest` items, and for up to `most` while their predicted time is under `us`.
struct Budget {
  std::size_t fewest;
  std::size_t most;
  double us;

  [[nodiscard]] bool has_room(std::size_t count, double used_us) const {
    return count < fewest || (count < most && used_us < us);
  }
};

/// The kernels launched ahead of the GPU, on the side streams and again on the others. This covers
/// the worker's naps, and no more, since an urgent task cannot overtake them.
inline constexpr Budget kLaunchBudget{std::size_t{2} * drivers::kOrdinaryStreams, 128, 1200};
/// When every core is busy, the worker may have to wait a few milliseconds for one.
inline constexpr Budget kCrowdedLaunchBudget{kLaunchBudget.fewest, kLaunchBudget.most, 16000};
/// All the tasks that a GPU's worker holds, launched or not. What this allows beyond the launch
/// budget is how far copies run ahead of kernels.
inline constexpr Budget kHoldBudget{drivers::kOrdinaryStreams, 256, 12000};
/// Uploads cannot overtake each other, so a long queue of them would hold up urgent tasks.
inline constexpr Budget kUploadBudget{kHoldBudget.fewest, kHoldBudget.most, 3000};

/// After a kernel this short, any further call to the device costs a good part of its launch.
inline constexpr double kVeryShortUs = 15;
/// Where that call is dear, a kernel counts as very short unless it takes this many of them.
inline constexpr double kTimeOverDearWatch = 4;
/// A kernel's timing includes its call. So one that takes less than this many calls is over before
/// the next call is.
inline constexpr double kTimeOverCallOfTinyKernel = 2.4;
/// A kernel whose copies will end within this time waits for them on its stream. Otherwise it waits
/// on the host, and leaves the stream to kernels that have their data.
inline constexpr double kShortCopyUs = 100;
/// A kernel also waits on the host behind more than this much work on another stream.
inline constexpr double kLongStreamWaitUs = 200;
/// Asking the device takes longer than a launch, so a busy worker asks only this often.
inline constexpr unsigned kStepsBetweenPolls = 16;
inline constexpr unsigned kStepsBetweenPollsInABatch = 48;
/// While every stream has work queued, the worker polls this many times before one runs dry.
inline constexpr int kLooksWhileQueued = 8;
/// At other times the worker's nap is the time since anything happened, divided by this. So it sees
/// the end of a kernel of unknown length 6% late at most.
inline constexpr int kIdleTimeOverNap = 16;
/// The bounds of that nap. Linux gives no shorter sleep, and a longer one would outlast the kernels
/// that are launched ahead.
inline constexpr std::chrono::microseconds kShortestGpuNap{50};
inline constexpr std::chrono::microseconds kLongestGpuNap{1000};
/// Between looks while the launching threads start, which the runtime's constructor may wait for.
inline constexpr std::chrono::microseconds kNapWhileStarting{20};
/// A pure body that takes the host this long would hold up a dozen launches, so another thread
/// calls it.
inline constexpr double kLengthyCallUs = 50;
/// A call this long is a library's, and not a bare launch, so several threads can make more of
/// them.
inline constexpr double kLibraryCallUs = 8;
/// Such a body is *host-bound* if its call takes this share of its time. Two of its kernels that
/// overlap then end as fast as one thread can launch them.
inline constexpr double kCallShareOfHostBound = 0.5;
/// A GPU's pace follows about its latest 64 kernels, which is several rounds of its streams.
inline constexpr double kPaceMemory = 1 - 1.0 / 64;
/// A batch counts as this many of them at most, since the ends of two are often seen at once.
inline constexpr double kWeightOfABatch = 16;
/// This many threads that copy pageable memory fill a PCIe 5 link.
inline constexpr unsigned kMostStagingThreads = 12;

// ---- Batches ----

/// Tasks go in batches while a GPU ends one in this time, on average. A launch takes about 4 us, so
/// longer ones gain little, and lose the order of their critical path.
inline constexpr double kLaunchBoundUs = 20;
/// The same for bodies in Python, where a launch takes 30 to 50 us.
inline constexpr double kInterpretedLaunchBoundUs = 200;
/// They also do while kernels are so narrow that those on all four streams overlap almost fully,
/// since a batch can overlap many more.
inline constexpr double kPaceOfNarrowKernels = 0.4;
/// Or while so many are waiting for their launch, since their order then matters little.
inline constexpr std::size_t kWideBacklog = 64;
/// A longer task among them goes alone, since a batch ends only when all its tasks have.
inline constexpr double kLongestBatchedUs = 500;
/// Batches stop once this share of the tasks are calls to libraries that repeat no earlier call.
inline constexpr double kMostOneOffShare = 0.4;
/// Batches begin once the host is this many suitable tasks ahead of the GPU. They stop after a few
/// in a row that were shorter than that.
inline constexpr std::size_t kShortestBatch = 4;
inline constexpr unsigned kMostTinyBatches = 4;
/// They also stop after this many tasks in a row that could not join one, since the loop is over.
inline constexpr std::size_t kMostUnsuitedInARow = 8;
/// A batch is cut somewhere within this many tasks. Its launch then costs little for each, and the
/// GPU does not wait long for the first.
inline constexpr std::size_t kUsualBatch = 128;
/// Batches of longer kernels are longer too, since the GPU is half empty at the end of each.
inline constexpr double kMeanUsForLongBatches = 20;
/// One batch runs while the next is being launched and a third is gathered.
inline constexpr std::size_t kBatchesAhead = 4;
/// What a GPU's worker holds while it makes batches, and how far its uploads run ahead then.
inline constexpr Budget kBatchHoldBudget{kHoldBudget.fewest, 2048, 2 * kHoldBudget.us};
inline constexpr Budget kBatchUploadBudget{kHoldBudget.fewest, kBatchHoldBudget.most,
                                           kHoldBudget.us};
/// The worker admits so many tasks at a step then, so that it can launch the oldest first.
inline constexpr unsigned kAdmissionsInAStep = 32;
/// A task's successors in a loop are among the next few dozen tasks, so their slots are fetched
/// early.
inline constexpr std::size_t kSlotsFetchedAhead = 32;
/// A batch that has not grown for this long is sent. A loop's submits come sooner than that.
inline constexpr std::chrono::microseconds kQuietBeforeFlush{12};
/// An interpreter pauses for longer. A batch that is cut short then matches no graph, and its calls
/// take milliseconds. So this holds until so many batches have followed a full one.
inline constexpr std::chrono::microseconds kQuietInAnInterpretedLoop{400};
inline constexpr unsigned kShortBatchesInALoop = 2;
/// Tasks that repeat after more than this many others are in no loop worth finding.
inline constexpr std::size_t kLongestLoop = 2048;
/// A timing drains the GPU and cuts a batch short, so only one in so many tasks is timed then.
inline constexpr unsigned kBatchTimingPeriod = 65521;

// ---- Memory ----

/// A GPU's chunks double between these sizes. Small programs then take little of the card, and
/// large ones seldom call its slow allocator.
inline constexpr std::size_t kSmallestChunk = std::size_t{8} << 20U;
inline constexpr std::size_t kLargestChunk = std::size_t{512} << 20U;
/// After a GPU has refused memory, Yoke evicts for this long before it asks again, since asking is
/// slow.
inline constexpr std::chrono::milliseconds kPatienceAfterRefusal{100};
/// So many of the next buffers to be evicted are written back early, so that no upload waits for
/// them.
inline constexpr std::size_t kVictimsCleanedAhead = 8;
/// They are at most one in this many of the buffers, since the others may be written again first.
inline constexpr std::size_t kBuffersForEachCleanedAhead = 16;
/// Under a plan, the buffers are sorted by their next use again once one in this many has been
/// evicted. Each eviction then pays a constant share of a sort.
inline constexpr std::size_t kBuffersForEachEvictionBetweenSorts = 32;
/// One write-back behind the running one keeps the link busy, and delays a real fetch very little.
inline constexpr std::size_t kMostWriteBacksQueued = 2;
/// Smaller data costs no more to fetch on demand, unless there is much of it to pack together. So
/// it is sent home unasked only in a program that has had this many such results.
inline constexpr std::size_t kSmallestLoneWriteBack = 65536;
inline constexpr std::size_t kFewestSmallWriteBacks = 32;
/// Small results go home in packets, so many more of those may be queued.
inline constexpr std::size_t kMostSmallWriteBacksQueued = 1024;
inline constexpr double kMostSmallWriteBacksUs = 6000;
/// A result that tasks still read is not written back during uploads, since the two directions slow
/// each other. Only this many are put off, or they would be left to go home after the last task.
inline constexpr std::size_t kMostWriteBacksPutOff = 12;
/// A copy's cost is shared among the tasks in a row that did without it. Beyond this many, that
/// share is as good as nothing.
inline constexpr unsigned kLongestStreak = 1000;
/// Pinning is slow and commits all of a buffer's memory. So Yoke pins only its larger host buffers,
/// and only once evictions have filled this fraction (one in 16) of the buffer.
inline constexpr std::size_t kSmallestPinned = std::size_t{1} << 20U;
inline constexpr std::size_t kSpilledShareThatPaysForPinning = 16;

// ---- The host's memory ----

/// Without a budget, Yoke takes this much before it first asks the system what is left, so that a
/// small program reads no files for that.
inline constexpr std::size_t kHostBytesTakenOnTrust = std::size_t{32} << 20U;
/// It leaves this much of what the system has, so that the program can go on to report the error.
inline constexpr std::size_t kHostBytesLeftFree = std::size_t{16} << 20U;
/// A whole of this size takes memory page by page, if a part is used first. Counting the pages
/// costs a little, so without a budget it is done only where a machine could fill up.
inline constexpr std::size_t kSmallestSparse = std::size_t{256} << 20U;
inline constexpr std::size_t kSmallestSparseInABudget = std::size_t{64} << 10U;
/// With a folder to spill into and no budget, data takes this share of what is left at the start.
/// The rest is for the program, and for the writes that the system has yet to pass to the disk.
inline constexpr double kHostShareBeforeSpilling = 0.75;
inline constexpr std::size_t kHostBudgetOverBookkeeping = 32;
/// A smaller buffer is never spilled. It would take a page, and is less than its own handle.
inline constexpr std::size_t kSmallestSpilled = 512;
inline constexpr std::size_t kMostResidentsBeyondPages = 16384;
/// Memory that a guard holds often comes free in a moment. After this long, a task that needs it
/// goes beyond the budget, since the program may be waiting for that task.
inline constexpr std::chrono::milliseconds kPatienceWithProgramsPins{50};
/// The same for memory that running bodies hold, which may wait in ways that Yoke cannot see.
inline constexpr std::chrono::seconds kPatienceWithBodiesPins{20};
/// Each GPU's copies may hold this share of the budget, and so may data that has been read ahead.
inline constexpr double kHostShareOfCopies = 0.0625;
inline constexpr double kHostShareReadAhead = 0.25;
/// Enough to keep a fast disk busy, while some are reading and others writing.
inline constexpr std::size_t kReadAheadThreads = 4;
inline constexpr std::size_t kTasksReadAheadForEachWorker = 8;
/// If no task has ended for this long, one more is admitted.
inline constexpr std::chrono::seconds kReadAheadPatience{1};
/// A task for which there is no room waits this long for older data to be freed, while nothing
/// runs.
inline constexpr std::chrono::seconds kHostQuotaPatience{10};
/// How often the gates look for such stalls.
inline constexpr std::chrono::milliseconds kHostGateTick{10};
/// Plans take a disk to move 1 GB a second. They only weigh its time against that of the tasks.
inline constexpr double kDiskBytesPerUs = 1000;

// ---- Timing ----

/// The pauses between saves of the models grow from the first of these to the second. Most is
/// learnt early, and later saves must not keep a shared file system busy.
inline constexpr std::chrono::seconds kFirstPauseBeforeSaving{2};
inline constexpr std::chrono::seconds kLongestPauseBeforeSaving{30};
/// A core times every task this long, since reading the clock costs only a thousandth of it.
inline constexpr double kAlwaysTimedUs = 50;
/// A timed kernel runs alone on its GPU. So a settled model is checked only after this much work,
/// and at least so many tasks.
inline constexpr double kLongestUntimedUs = 1e6;
inline constexpr double kFewestUntimedTasks = 100;
/// A GPU times this many of a codelet's short tasks as soon as their models want that, which is
/// enough for a fit. After that, new shapes get about this share of the kernels' time. It is small,
/// since a timing also stops dozens of kernels from overlapping.
inline constexpr unsigned kFreeTimings = 96;
inline constexpr double kShareForTimings = 0.002;
/// After so many timings, their mean stands in for the time of a shape that has none.
inline constexpr unsigned kTimingsForAUsualTime = 16;
/// One copy in so many is timed once the bus model has settled. It is prime, so that it keeps step
/// with no loop.
inline constexpr unsigned kCopyTimingPeriod = 61;
/// A calibration spends about this long on one size and variant, but takes at least so many
/// timings, for a median that means something.
inline constexpr double kCalibrationUs = 2e6;
inline constexpr std::size_t kFewestCalibrationTimings = 5;
/// While energy is measured, tasks are queued in batches this long, so that the device never rests.
inline constexpr double kEnergyBatchUs = 10000;

}  // namespace yoke::runtime::tuning
