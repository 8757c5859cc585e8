//! Records launches, transfers and waits, from whichever thread makes them. The simulator and the run-time library
//! write here, and `terrace run --trace` reads.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// Who is busy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Track {
    Host,
    Kernels,
    ToDevice,
    ToHost,
}

#[derive(Debug)]
pub struct Event {
    pub track: Track,
    pub name: String,
    /// What a transfer moves.
    pub bytes: Option<u64>,
    pub time: Range<Instant>,
}

static RECORDING: AtomicBool = AtomicBool::new(false);

fn events() -> MutexGuard<'static, Vec<Event>> {
    static EVENTS: Mutex<Vec<Event>> = Mutex::new(Vec::new());
    EVENTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `action`, and returns all that is recorded meanwhile.
pub fn recording<T>(action: impl FnOnce() -> T) -> (T, Vec<Event>) {
    RECORDING.store(true, Ordering::Relaxed);
    let result = action();
    RECORDING.store(false, Ordering::Relaxed);
    (result, std::mem::take(&mut events()))
}

pub fn is_recording() -> bool {
    RECORDING.load(Ordering::Relaxed)
}

pub fn record(track: Track, name: &str, bytes: Option<u64>, time: Range<Instant>) {
    if is_recording() {
        events().push(Event { track, name: name.into(), bytes, time });
    }
}

/// Runs `action` as one event.
pub fn timed<T>(track: Track, name: &str, bytes: Option<u64>, action: impl FnOnce() -> T) -> T {
    let start = is_recording().then(Instant::now);
    let result = action();
    start.into_iter().for_each(|start| record(track, name, bytes, start..Instant::now()));
    result
}
