//! Builds the run-time library as a static archive, which the `terrace` program embeds.
//!
//! Stable Cargo cannot depend on another package's archive, so this runs a second Cargo with its own target folder.

use std::env;
use std::error::Error;
use std::path::PathBuf;
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    let (folder, target) = (PathBuf::from(env::var("OUT_DIR")?), env::var("TARGET")?);
    let status = Command::new(env::var("CARGO")?)
        .args(["rustc", "--manifest-path=runtime/Cargo.toml", "--lib", "--crate-type=staticlib", "--profile=runtime"])
        .args(["--target", &target, "--target-dir"])
        .arg(&folder)
        // Neither clippy nor flags for this machine's CPU belong in libraries that go elsewhere.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env("CARGO_ENCODED_RUSTFLAGS", "")
        .status()?;
    if !status.success() {
        return Err("cannot build the run-time library".into());
    }
    let archive = folder.join(target).join("runtime/libterrace_runtime.a");
    println!("cargo::rustc-env=TERRACE_RUNTIME_ARCHIVE={}", archive.display());
    for source in ["runtime", "../core/residency", "../core/timeline"] {
        println!("cargo::rerun-if-changed={source}");
    }
    Ok(())
}
