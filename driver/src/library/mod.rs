//! Shared libraries and their C headers.

mod failures;
mod header;
mod interface;
mod types;

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub use header::header;
pub use interface::Interface;

static RUNTIME: &[u8] = include_bytes!(env!("TERRACE_RUNTIME_ARCHIVE"));

/// The command that links, with any arguments of its own.
pub fn linker() -> String {
    std::env::var("CC").ok().filter(|linker| !linker.trim().is_empty()).unwrap_or_else(|| "cc".into())
}

/// Links `object` with the run-time library, into a shared library called `name` that exports only `exports`.
pub fn link(object: &[u8], exports: &[String], name: &str) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let exports: String = exports.iter().map(|name| format!("\"{name}\";\n")).collect();
    let script = format!("{{\nglobal:\n{exports}local: *;\n}};\n");
    for (file, contents) in [("program.o", object), ("runtime.a", RUNTIME), ("exports", script.as_bytes())] {
        fs::write(folder.path().join(file), contents).context("cannot write a temporary file")?;
    }
    let linker = linker();
    let mut words = linker.split_whitespace();
    let output = Command::new(words.next().unwrap_or_default())
        .args(words)
        .current_dir(&folder)
        .args(["-shared", "-o", "library", "program.o", "runtime.a", "-Xlinker", "-soname", "-Xlinker", name])
        // The run-time library knows kernels by their addresses and has thread-local destructors, so it must stay loaded.
        .args(["-Wl,--version-script=exports,--gc-sections,--strip-debug,--as-needed,-z,nodelete,-z,noexecstack"])
        .args(["-lm", "-ldl", "-lpthread"])
        .output()
        .with_context(|| format!("cannot run `{linker}`, which links libraries; install gcc or clang, or set CC"))?;
    ensure!(output.status.success(), "`{linker}` failed: {}", String::from_utf8_lossy(&output.stderr).trim_end());
    Ok(fs::read(folder.path().join("library"))?)
}
