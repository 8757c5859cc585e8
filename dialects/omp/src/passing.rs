//! How a variable gets to a target region.

use crate::{Capture, MapFlags, MapInfo, is_llvm_pointer};
use terrace_core::prelude::*;
use terrace_offload::Mode;

const POINTER_BITS: u64 = 64;

/// What OpenMP's rules make of a type. A rank-0 memref is a variable of its element's kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A number, or a vector or complex number.
    Scalar,
    /// A memref with dimensions.
    Aggregate,
    /// `!llvm.ptr`, an unranked memref, or a memref that a variable holds.
    Pointer,
}

/// The type of a variable's value.
fn held(ty: Type, ir: &Ir) -> Type {
    ty.as_memref(ir).filter(|memref| memref.rank() == 0).map_or(ty, |memref| memref.element)
}

/// The bits of a scalar's value.
fn bits(ty: Type, ir: &Ir) -> Option<u64> {
    match *ty.kind(ir) {
        TypeKind::Index => Some(POINTER_BITS),
        TypeKind::Complex(part) => Some(2 * bits(part, ir)?),
        TypeKind::Vector { element, .. } => Some(bits(element, ir)?.saturating_mul(ty.element_count(ir)? as u64)),
        _ => ty.bit_width(ir).map(u64::from),
    }
}

impl Kind {
    pub fn of(ty: Type, ir: &Ir) -> Option<Kind> {
        let value = held(ty, ir);
        match ty.as_memref(ir) {
            Some(memref) if memref.rank() > 0 => Some(Kind::Aggregate),
            _ if AnyMemRef::accepts(value, ir) || is_llvm_pointer(value, ir) => Some(Kind::Pointer),
            _ => bits(value, ir).map(|_| Kind::Scalar),
        }
    }
}

/// Whether a variable is neither larger nor more strictly aligned than a pointer.
pub fn fits_in_pointer(variable: Value, ir: &Ir) -> bool {
    let asked = variable.def_op(ir).and_then(|allocation| allocation.attr(ir, "alignment")?.as_int(ir));
    asked.is_none_or(|bytes| bytes <= POINTER_BITS as i64 / 8)
        && bits(held(variable.ty(ir), ir), ir).is_none_or(|bits| bits <= POINTER_BITS)
}

/// What the region's argument for a map names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// The variable's copy in the device data environment.
    Mapped,
    /// A copy of its own, with the host's value.
    Copied,

    /// The same memory, which is the device's already.
    Unchanged,
}

impl MapInfo {
    /// It holds once `omp-map-captures` has run.
    pub fn passing(self, ir: &Ir) -> Passing {
        match Kind::of(self.var_ptr(ir).ty(ir), ir) {
            _ if self.flags(ir).contains(MapFlags::IS_DEVICE_PTR) => Passing::Unchanged,
            _ if self.flags(ir).contains(MapFlags::PRIVATE) => Passing::Copied,
            Some(Kind::Scalar) if self.capture(ir) == Capture::ByCopy => Passing::Copied,

            _ => Passing::Mapped,
        }
    }

    pub fn mode(self, ir: &Ir) -> Mode {
        let pairs = [
            (MapFlags::TO, Mode::TO),
            (MapFlags::FROM, Mode::FROM),
            (MapFlags::ALWAYS, Mode::ALWAYS),
            (MapFlags::DELETE, Mode::DELETE),
            (MapFlags::PRESENT, Mode::PRESENT),
            (MapFlags::IMPLICIT, Mode::IMPLICIT),
        ];
        pairs
            .into_iter()
            .filter(|&(flag, _)| self.flags(ir).contains(flag))
            .fold(Mode::NONE, |all, (_, mode)| all | mode)
    }
}

/// The order in which the maps of one construct are entered. Where several name the same data only the first copies.
pub fn entry_order<T: Clone>(maps: &[(T, Mode)]) -> Vec<(T, Mode)> {
    let mut maps = maps.to_vec();
    maps.sort_by_key(|(_, mode)| !mode.contains(Mode::TO));
    maps
}

/// The order in which they are left. Where several name the same data only the last copies.
pub fn exit_order<T: Clone>(maps: &[(T, Mode)]) -> Vec<(T, Mode)> {
    let mut maps: Vec<_> = maps.iter().rev().cloned().collect();
    maps.sort_by_key(|(_, mode)| mode.contains(Mode::FROM));
    maps
}
