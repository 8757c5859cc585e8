//! The device data environment, and transfers that are split into an issue and a wait.

use terrace_core::prelude::*;
use terrace_residency as residency;

flags_attr! {
    /// What a mapping op does.
    pub struct Mode: EnumStyle::Dotted("offload.mode"), ", " {
        NONE = 0 => "none", TO = 1 => "to", FROM = 2 => "from", ALWAYS = 4 => "always", DELETE = 8 => "delete",
        PRESENT = 16 => "present", IMPLICIT = 32 => "implicit", TRANSIENT = 64 => "transient", ASYNC = 128 => "async",
    }
}

/// The ops that take a [`Mode`] and one memref.
macro_rules! mapping_ops {
    ($($(#[doc = $doc:tt])* $op:ident $name:tt;)*) => {$(
        $(#[doc = $doc])*
        #[op($name, format = "$mode $data attr-dict `:` type($data)")]
        pub struct $op {
            data: Operand<StridedMemRef>,
            mode: Prop<Mode>,
        }
    )*};
}

mapping_ops! {
    /// Counts a reference to the device's copy of host data, as OpenMP's `map` does on entry, and makes one if need be.
    ///
    /// `transient` promises that the matching exit comes before the host touches the data, and copies back whatever
    /// changes. With `async`, here and in `offload.exit` and `offload.update`, a transfer is only issued.
    Enter "offload.enter";
    /// Drops a reference to the device's copy of host data, as OpenMP's `map` does on exit.
    Exit "offload.exit";
    /// Copies host data `to` or `from` its copy on the device, if it has one.
    Update "offload.update";
}

impl Mode {
    /// The mode of a mapping op. Any other has none.
    pub fn of(op: Op, ir: &Ir) -> Mode {
        op.attr(ir, "mode").and_then(|mode| Mode::from_attr(mode, ir)).unwrap_or_default()
    }

    pub(crate) fn decode(self) -> residency::Mode {
        residency::Mode::from_bits(self.bits())
    }
}

/// Gives a memref like `whole` through which kernels reach the copy that `offload.enter` made of `section`, a view of it.
///
/// An empty section finds the copy that holds its start, or else one of a part of `whole`. Device or managed data is
/// returned as it is. So is host data without a copy, unless `or_null` is given.
#[op(
    "offload.lookup",
    format = "$whole `at` $section (`or_null` $or_null^)? attr-dict `:` type($whole) `,` type($section)"
)]
pub struct Lookup<T: StridedMemRef> {
    whole: Operand<T>,
    section: Operand<StridedMemRef>,
    or_null: Flag,
    result: Def<T>,
}

/// Whether these rows need no copy to the device: they lie in its memory or in managed memory, or it has kept a copy
/// that is up to date. The answer may be stale, so it must only choose between equal results.
#[op("offload.resident", traits(NoEffects), format = "$source `[` $first `to` $end `]` attr-dict `:` type($source)")]
pub struct Resident {
    source: Operand<StridedMemRef>,
    first: Operand<Index>,
    end: Operand<Index>,
    result: Def<I1>,
}

/// Issues the transfer that an `offload.map {async}` of these rows would make, if `copy` is true. It is only a hint.
///
/// With `unless_present` it does nothing for data that has been entered.
#[op(
    "offload.prefetch",
    format = "$source `[` $first `to` $end `]` `copy` `` `(` $copy `)` (`unless_present` $unless_present^)? attr-dict `:` type($source)"
)]
pub struct Prefetch {
    source: Operand<StridedMemRef>,
    first: Operand<Index>,
    end: Operand<Index>,
    copy: Operand<I1>,
    unless_present: Flag,
}

/// Issues the transfer that an `offload.wait` for this memref would make. It is only a hint.
#[op("offload.write_back", format = "$data attr-dict `:` type($data)")]
pub struct WriteBack {
    data: Operand<StridedMemRef>,
}

enum_attr! {
    /// What the host is about to do with a buffer.
    pub enum Access: EnumStyle::Spaced("offload.access") { Read = 0 => "read", Write = 1 => "write", Discard = 2 => "discard" }
}

/// Waits until the host may read a memref, write it, or end its life, which `async` ops and kernels may have forbidden.
#[op("offload.wait", format = "$access $data attr-dict `:` type($data)")]
pub struct Wait {
    data: Operand<StridedMemRef>,
    access: Prop<Access>,
}

/// Waits until the host may touch any memory.
#[op("offload.wait_all", format = "attr-dict")]
pub struct WaitAll {}

/// The attribute of an `scf.for` that promises that the iterations of so many loops, from this one inwards, may run at
/// the same time.
pub const INDEPENDENT: &str = "terrace.independent";

/// The unit attribute of an op whose loops are not to be offloaded, but for those in an `offload.on_device`.
pub const ON_HOST: &str = "terrace.host";

/// Holds code whose memrefs are all on the device, and which must run there. `omp-to-kernels` removes it.
#[op("offload.on_device", traits(SingleBlock, NoTerminator, AllocationScope), format = "$body attr-dict")]
pub struct OnDevice {
    body: Region,
}
