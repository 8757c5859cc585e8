//! When kernels really run, for the timeline: a launch only queues one.

use std::ffi::CStr;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use terrace_timeline::{self as timeline, Track};

use crate::cuda::{Context, Event};
use crate::error::Result;

struct Laps {
    context: Context,
    /// One moment, on both clocks.
    origin: (Event, Instant),
    kernels: Vec<(String, [Event; 2])>,
}

static LAPS: Mutex<Option<Laps>> = Mutex::new(None);

/// Runs `launch`, between two events if a timeline is being recorded.
pub fn timed(context: Context, name: &CStr, launch: impl FnOnce() -> Result) -> Result {
    if !timeline::is_recording() {
        return launch();
    }
    let mut laps = LAPS.lock().unwrap_or_else(PoisonError::into_inner);
    let laps = match &mut *laps {
        Some(laps) => laps,
        None => {
            let origin = context.mark()?;
            context.synchronize()?;
            laps.insert(Laps { context, origin: (origin, Instant::now()), kernels: Vec::new() })
        }
    };
    let start = context.mark()?;
    timeline::timed(Track::Host, "launch", None, launch)?;
    laps.kernels.push((name.to_string_lossy().into(), [start, context.mark()?]));
    Ok(())
}

/// Adds the kernels that have been launched to the timeline.
pub fn record_kernels() -> Result {
    let Some(Laps { context, origin, kernels }) = LAPS.lock().unwrap_or_else(PoisonError::into_inner).take() else {
        return Ok(());
    };
    context.synchronize()?;
    for (name, [start, end]) in kernels {
        let start_time = origin.1 + context.elapsed(&origin.0, &start)?;
        timeline::record(Track::Kernels, &name, None, start_time..start_time + context.elapsed(&start, &end)?);
    }
    Ok(())
}
