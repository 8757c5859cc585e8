//! Bounds isl's work: by a count of operations, which is repeatable, and by the clock, as one operation on a large
//! tableau of big numbers can take any time.

use std::cell::Cell;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use isl_rs::Context;

use super::{Result, with_context};

/// Several times what an operation takes, in all but degenerate cases.
const TIME_FOR_AN_OPERATION: Duration = Duration::from_nanos(500);
const LEAST_TIME: Duration = Duration::from_secs(3);
const EASY_OPERATIONS: u64 = 500_000;
const EASY_TIME: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Alarm {
    deadline: Mutex<Option<Instant>>,
    changed: Condvar,
}

thread_local! {
    static LIMITS: Cell<(u64, Option<Instant>)> = const { Cell::new((0, None)) };
    static ALARM: Arc<Alarm> = {
        let (alarm, ptr) = (Arc::<Alarm>::default(), with_context(|context| context.ptr));
        let watched = Arc::clone(&alarm);
        // Without the thread, the count of operations still holds.
        _ = std::thread::Builder::new().spawn(move || watched.watch(&Context { ptr, should_free_on_drop: false }));
        alarm
    };
}

/// Allows isl `operations` more allocations and pivots, or any number if that is zero. After that, everything fails
/// until the next call.
pub fn budget(operations: u64) {
    let time = u32::try_from(operations).ok().filter(|&count| count > 0).map(|count| TIME_FOR_AN_OPERATION * count);
    limit(operations, time.map(|time| Instant::now() + time.max(LEAST_TIME)));
}

/// The operations that [`budget`] last allowed.
pub fn last_budget() -> u64 {
    LIMITS.get().0
}

/// Does work whose result is only an improvement, unless it is hard. The budget then goes on, with its count renewed.
pub fn if_easy<T>(work: impl FnOnce() -> Result<T>) -> Option<T> {
    let (operations, deadline) = LIMITS.get();
    let soon = Instant::now() + EASY_TIME;
    let own = if operations == 0 { EASY_OPERATIONS } else { operations.min(EASY_OPERATIONS) };
    limit(own, Some(deadline.map_or(soon, |deadline| deadline.min(soon))));
    let outcome = work().ok();
    limit(operations, deadline);
    outcome
}

fn limit(operations: u64, deadline: Option<Instant>) {
    LIMITS.set((operations, deadline));
    ALARM.with(|alarm| {
        let mut watched = alarm.deadline.lock().unwrap_or_else(PoisonError::into_inner);
        with_context(|context| {
            context.reset_error();
            context.reset_operations();
            context.set_max_operations(operations);
        });
        *watched = deadline;
        alarm.changed.notify_one();
    });
}

impl Alarm {
    /// Spends the budget of `context`, which is never freed, whenever the deadline passes. That is a store of one word,
    /// as `isl_ctx_abort` is; but an abort leaves no message, and isl-rs crashes on that.
    fn watch(&self, context: &Context) {
        let mut deadline = self.deadline.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            if deadline.take_if(|deadline| *deadline <= Instant::now()).is_some() {
                context.set_max_operations(1);
            }
            let wait = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
            deadline = self.changed.wait_timeout(deadline, wait).unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}
