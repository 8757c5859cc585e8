//! The run-time library that compiled programs call.
//!
//! `terrace run` hands [`symbols`] to its JIT, and `terrace build` links the same code into each library.
//!
//! All device work goes to the legacy default stream of the calling thread's context. That orders it after the
//! caller's own work on blocking streams, and makes it safe to hand a released buffer to another thread at once.
//! `stream` has the exception, and `recovery` says what becomes of a failure.

mod abi;
mod courier;
mod cuda;
mod device;
mod entry;
mod environment;
mod error;
mod floats;
mod managed;
mod pool;
mod print;
mod recovery;
mod stopwatch;
mod stream;
mod tensor_map;
mod threads;
mod transfer;
mod view;

pub use cuda::{DeviceInfo, driver_version};
pub use device::{device_info, launch_count, with_device_copies};
pub use entry::signature;
pub use error::Error;
pub use stopwatch::record_kernels;
pub use view::{Dim, offsets};

macro_rules! symbol_table {
    ($($module:ident: $($name:ident),*;)*) => {
        vec![$($((stringify!($name), $module::$name as *const ())),*),*]
    };
}

/// The name and address of every function that compiled code may call.
pub fn symbols() -> Vec<(&'static str, *const ())> {
    symbol_table! {
        abi: terrace_map, terrace_unmap, terrace_stage, terrace_unstage, terrace_disjoint, terrace_injective,
            terrace_resident, terrace_has_room,
            terrace_alloc, terrace_free, terrace_memcpy, terrace_memset, terrace_host_register,
            terrace_host_unregister, terrace_launch, terrace_borrow, terrace_give_back, terrace_enter, terrace_exit,
            terrace_update, terrace_lookup, terrace_prefetch, terrace_write_back, terrace_wait, terrace_wait_all,
            terrace_managed_alloc, terrace_managed_free, terrace_managed_global,
            terrace_tensor_map, terrace_synchronize, _mlir_ciface_terrace_bytes_at,
            memrefCopy;
        print: printI64, printU64, printF16, printBF16, printF32, printF64, printString, printOpen, printClose,
            printComma, printNewline;
        threads: terrace_parallel_for, omp_get_max_threads;
        floats: __extendhfsf2, __extendhfdf2, __truncsfhf2, __truncdfhf2, __truncsfbf2, __truncdfbf2;
    }
}
