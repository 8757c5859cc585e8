//! What compiled code does to this process: it writes to standard output, and it can crash.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::{AsFd, AsRawFd};

/// Writes out what compiled code has printed through C's `stdout`.
pub fn flush_output() {
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// Has a write to a closed pipe end the process in silence, as it does in C. Rust turns that off.
pub fn end_on_closed_pipe() {
    // SAFETY: the default action runs none of our code.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
}

fn redirect_output(to: &impl AsRawFd) -> io::Result<()> {
    flush_output();
    // SAFETY: both descriptors are open.
    if unsafe { libc::dup2(to.as_raw_fd(), libc::STDOUT_FILENO) } < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

/// Runs `action`, and returns what it printed in place of showing it. The driver's output for kernels is included.
pub fn capture_output<T>(action: impl FnOnce() -> T) -> io::Result<(T, Vec<u8>)> {
    let (original, mut file): (_, File) = (io::stdout().as_fd().try_clone_to_owned()?, tempfile::tempfile()?);
    redirect_output(&file)?;
    let outcome = action();
    redirect_output(&original)?;
    let mut printed = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut printed)?;
    Ok((outcome, printed))
}

/// Runs `action` so that a crash in it is one line of advice and exit status 1.
pub fn report_crashes<T>(action: impl FnOnce() -> T) -> T {
    extern "C" fn report(signal: libc::c_int) {
        let what: &[u8] = match signal {
            libc::SIGFPE => b"divided by zero, or overflowed in a division",
            libc::SIGSEGV | libc::SIGBUS => b"touched memory that is not its own",
            _ => b"aborted",
        };
        // The process is about to end, and the output so far is worth the risk of an unsafe call in a handler.
        flush_output();
        // SAFETY: each slice has the stated length, and both calls are safe in a signal handler.
        unsafe {
            for text in [b"terrace: error: the program ", what, b"; `--target interp` shows where\n"] {
                libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len());
            }
            libc::_exit(1);
        }
    }
    let signals = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGABRT];
    // SAFETY: zeros are a valid `sigaction`. Rust gives each thread the alternate stack that a stack overflow needs.
    let previous = signals.map(|signal| unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        (new.sa_sigaction, new.sa_flags) = (report as *const () as usize, libc::SA_ONSTACK);
        libc::sigaction(signal, &new, &mut old);
        old
    });
    let outcome = action();
    for (signal, old) in signals.into_iter().zip(previous) {
        // SAFETY: puts back what was there.
        unsafe { libc::sigaction(signal, &old, std::ptr::null_mut()) };
    }
    outcome
}
