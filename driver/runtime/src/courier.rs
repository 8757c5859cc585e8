//! The thread that makes transfers while the host computes. The driver copies pageable memory only while its caller
//! waits, so the caller has to be another thread.
//!
//! The copies go to the default stream, and so follow all kernels that were launched before they were issued.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use terrace_residency::Direction;
use terrace_timeline::{self as timeline, Track};

use crate::cuda::Context;
use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub struct Job {
    pub context: Context,
    pub direction: Direction,
    pub host: u64,
    pub device: u64,
    pub bytes: usize,
}

impl Job {
    /// # Safety
    /// The host's bytes are live, and nothing else writes them, or for a download reads them, meanwhile.
    pub unsafe fn run(self) -> Result {
        // SAFETY: the caller's promise.
        unsafe {
            match self.direction {
                Direction::ToDevice => self.context.upload(self.device, self.host, self.bytes),
                Direction::ToHost => self.context.download(self.host, self.device, self.bytes),
            }
        }
    }
}

/// Jobs are done in the order of their tickets, which count from 1.
struct Progress {
    jobs: Option<Sender<Job>>,
    issued: u64,
    done: u64,
    /// By ticket, until it is finished.
    failures: BTreeMap<u64, Error>,
}

static PROGRESS: Mutex<Progress> = Mutex::new(Progress { jobs: None, issued: 0, done: 0, failures: BTreeMap::new() });
static ADVANCED: Condvar = Condvar::new();

fn progress() -> MutexGuard<'static, Progress> {
    PROGRESS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn spawn() -> Option<Sender<Job>> {
    let (sender, jobs) = channel::<Job>();
    let serve = move || {
        for job in jobs {
            // SAFETY: the promise that `start` was given.
            let outcome = job.context.make_current().and_then(|()| unsafe { job.run() });
            let mut progress = progress();
            progress.done += 1;
            let ticket = progress.done;
            progress.failures.extend(outcome.err().map(|error| (ticket, error)));
            ADVANCED.notify_all();
        }
    };
    std::thread::Builder::new().name("terrace-courier".into()).spawn(serve).ok().map(|_| sender)
}

/// Issues a job, and returns its ticket. Where there can be no thread, the job is done at once.
///
/// # Safety
/// As for [`Job::run`], until the ticket is finished.
pub unsafe fn start(job: Job) -> Result<u64> {
    let mut progress = progress();
    progress.jobs = progress.jobs.take().or_else(spawn);
    if progress.jobs.as_ref().is_some_and(|jobs| jobs.send(job).is_ok()) {
        progress.issued += 1;
        return Ok(progress.issued);
    }
    // SAFETY: the caller's promise.
    unsafe { job.run() }.map(|()| DONE)
}

/// The ticket of a job that needs no wait.
pub const DONE: u64 = 0;

fn wait_for(ticket: u64) -> MutexGuard<'static, Progress> {
    ADVANCED.wait_while(progress(), |progress| progress.done < ticket).unwrap_or_else(PoisonError::into_inner)
}

/// Waits for a job. If it has failed, no other is still running either, so that their buffers may be freed.
pub fn finish(ticket: u64) -> Result {
    if ticket == DONE {
        return Ok(());
    }
    let failure = timeline::timed(Track::Host, "wait", None, || wait_for(ticket).failures.remove(&ticket));
    failure.inspect(|_| finish_all()).map_or(Ok(()), Err)
}

pub fn finish_all() {
    let last = progress().issued;
    drop(wait_for(last));
}
