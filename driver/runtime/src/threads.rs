//! The threads behind `omp.wsloop`.
//!
//! The caller works too, and takes whatever the others have not started on. So a loop never waits for a thread that
//! is slow to wake, or that a `fork` has left behind.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicPtr, AtomicU64, AtomicUsize};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::error::Error;
use crate::recovery::{self, Ledger};
use crate::stream;

const MOST_THREADS: usize = 1024;
/// As much as a main thread usually has, since an iteration may keep arrays on the stack.
const STACK_BYTES: usize = 8 << 20;
/// Parallel loops tend to come in quick succession, and waking a thread costs as much as a small one.
const WATCH_TIME: Duration = Duration::from_micros(200);

type Body = unsafe extern "C-unwind" fn(captures: *const c_void, iteration: i64);

/// The iterations that one thread starts on. Neighbours tend to share data, and so do the same ones of the next loop.
#[repr(align(128))]
struct Share {
    next: AtomicI64,
    end: i64,
}

struct Job {
    body: Body,
    captures: *const c_void,
    shares: Vec<Share>,
    /// Null unless the call can return a failure.
    ledger: *const Ledger,
    failure: OnceLock<Error>,
}

impl Job {
    /// # Safety
    /// `body` may be called with `captures`, from any thread.
    unsafe fn work(&self, thread: usize) {
        // SAFETY: the caller's promise, and the ledger outlives the job.
        let outcome = unsafe {
            let Some(ledger) = self.ledger.as_ref() else { return self.iterate(thread) };
            recovery::catch(ledger, || self.iterate(thread))
        };
        if let Err(error) = outcome {
            _ = self.failure.set(error);
            self.shares.iter().for_each(|share| share.next.store(share.end, Relaxed));
        }
    }

    /// # Safety
    /// As for [`Job::work`].
    unsafe fn iterate(&self, thread: usize) {
        let (before, from_own) = self.shares.split_at(thread % self.shares.len());
        for share in from_own.iter().chain(before) {
            while let Some(iteration) = Some(share.next.fetch_add(1, Relaxed)).filter(|&next| next < share.end) {
                // SAFETY: the caller's promise.
                unsafe { (self.body)(self.captures, iteration) }
            }
        }
    }
}

/// Whether some caller has the workers.
static TAKEN: AtomicBool = AtomicBool::new(false);
static JOB: AtomicPtr<Job> = AtomicPtr::new(null_mut());
static JOBS_POSTED: AtomicU64 = AtomicU64::new(0);
/// How many workers may be looking at the job.
static VISITORS: AtomicUsize = AtomicUsize::new(0);

/// `OMP_NUM_THREADS` is a list, with a number for each level of nesting.
fn requested(setting: &str) -> Option<usize> {
    setting.split(',').next()?.trim().parse().ok().filter(|&count| count > 0)
}

fn thread_count() -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    *COUNT.get_or_init(|| {
        let requested = std::env::var("OMP_NUM_THREADS").ok().and_then(|setting| requested(&setting));
        requested.or_else(|| Some(thread::available_parallelism().ok()?.get())).unwrap_or(1).min(MOST_THREADS)
    })
}

fn workers() -> &'static [Thread] {
    static WORKERS: OnceLock<Vec<Thread>> = OnceLock::new();
    let spawn = |number| thread::Builder::new().stack_size(STACK_BYTES).spawn(move || serve(number)).ok();
    WORKERS.get_or_init(|| (1..thread_count()).map_while(spawn).map(|handle| handle.thread().clone()).collect())
}

/// Spins until `is_over`, with a `rest` between looks once that has taken long.
fn wait(is_over: impl Fn() -> bool, rest: fn()) {
    let start = Instant::now();
    while !is_over() {
        if start.elapsed() < WATCH_TIME { std::hint::spin_loop() } else { rest() }
    }
}

fn serve(number: usize) {
    let mut seen = 0;
    loop {
        wait(|| JOBS_POSTED.load(Acquire) != seen, thread::park);
        seen = JOBS_POSTED.load(Acquire);
        VISITORS.fetch_add(1, SeqCst);
        // SAFETY: the job's owner withdraws it, and then keeps it alive until there are no visitors.
        unsafe { JOB.load(SeqCst).as_ref().into_iter().for_each(|job| job.work(number)) };
        VISITORS.fetch_sub(1, SeqCst);
    }
}

/// Calls `body` for each iteration in `0..count`, and returns when all are done. While the workers are busy, with a
/// loop around this one or with another caller's, the caller runs them alone.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn terrace_parallel_for(body: Body, captures: *const c_void, count: i64) {
    // The workers know nothing of the caller's stream.
    recovery::or_fail(stream::leave());
    if count < 2 || thread_count() == 1 || TAKEN.swap(true, Acquire) {
        // SAFETY: compiled code passes a body together with its captures.
        return (0..count).for_each(|iteration| unsafe { body(captures, iteration) });
    }
    let threads = count.min(workers().len() as i64 + 1);
    let start = |thread: i64| (i128::from(count) * i128::from(thread) / i128::from(threads)) as i64;
    let shares = (0..threads).map(|thread| Share { next: start(thread).into(), end: start(thread + 1) }).collect();
    let ledger = recovery::with_ledger(|ledger| ledger.map_or(std::ptr::null(), std::ptr::from_ref));
    let job = Job { body, captures, shares, ledger, failure: OnceLock::new() };
    JOB.store((&raw const job).cast_mut(), SeqCst);
    JOBS_POSTED.fetch_add(1, Release);
    workers()[..threads as usize - 1].iter().for_each(Thread::unpark);
    // SAFETY: as above, and the iterations of a worksharing loop may run on any thread.
    unsafe { job.work(0) };
    JOB.store(null_mut(), SeqCst);
    wait(|| VISITORS.load(SeqCst) == 0, thread::yield_now);
    TAKEN.store(false, Release);
    recovery::or_fail(job.failure.into_inner().map_or(Ok(()), Err))
}

#[unsafe(no_mangle)]
pub extern "C" fn omp_get_max_threads() -> i32 {
    thread_count() as i32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_setting_is_a_list_of_positive_numbers() {
        assert_eq!(["3", " 4 ,2", "0", "many", ""].map(requested), [Some(3), Some(4), None, None, None]);
    }

    #[test]
    fn each_iteration_runs_once_with_nested_loops_and_several_callers() {
        const SIDE: usize = 37;
        unsafe extern "C-unwind" fn cell(row: *const c_void, column: i64) {
            // SAFETY: `row` below passes the start of a row.
            unsafe { &*row.cast::<AtomicUsize>().add(column as usize) }.fetch_add(1, Relaxed);
        }
        unsafe extern "C-unwind" fn row(table: *const c_void, row: i64) {
            // SAFETY: the table is square.
            unsafe {
                terrace_parallel_for(cell, table.cast::<AtomicUsize>().add(row as usize * SIDE).cast(), SIDE as i64)
            }
        }
        let table: Vec<_> = (0..SIDE * SIDE).map(|_| AtomicUsize::new(0)).collect();
        // SAFETY: the table outlives the loops.
        let sweep = || (0..50).for_each(|_| unsafe { terrace_parallel_for(row, table.as_ptr().cast(), SIDE as i64) });
        thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(sweep)));
        assert!(table.iter().all(|count| count.load(Relaxed) == 150));
    }
}
