//! Finds NVIDIA's library of math functions for kernels.

use std::env;
use std::path::PathBuf;

/// What to tell a user whose machine lacks it.
pub const ADVICE: &str = "run terrace's scripts/setup, install a CUDA toolkit, or point TERRACE_LIBDEVICE at the \
                          libdevice.10.bc in the Python package nvidia-nvvm";

/// The first of: `TERRACE_LIBDEVICE`, which ends the search; the toolkit that the environment names; the copy that was
/// installed with this program; the folder that `scripts/setup` fills; the places where toolkits are installed.
pub fn find() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(path) = variable("TERRACE_LIBDEVICE") {
        return path.is_file().then_some(path);
    }
    let data = variable("XDG_DATA_HOME").or_else(|| Some(variable("HOME")?.join(".local/share")));
    let installed = env::current_exe().ok().and_then(|program| Some(program.parent()?.parent()?.join("share")));
    let own = [installed, data].map(|folder| folder.map(|folder| folder.join("terrace/cuda")));
    let named = [variable("CUDA_HOME"), variable("CUDA_PATH")].into_iter().chain(own);
    let usual = ["/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"].map(PathBuf::from);
    let roots = named.flatten().chain(usual);
    roots.map(|root| root.join("nvvm/libdevice/libdevice.10.bc")).find(|path| path.is_file())
}
