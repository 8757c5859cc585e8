//! Waiting for fewer threads than a block's, and for more: a warp's barrier, and flags in global memory by which one
//! block of a launch tells others that its results are ready.

use crate::Global;
use terrace_base::{check, ensure};
use terrace_core::exec::Translator;
use terrace_core::exec::vm::{Access, Outcome, Reg, Scalar, Slot, Thread, WARP_SIZE, fault};
use terrace_core::prelude::*;

/// Waits for all threads of the warp, and makes what they wrote visible to each other: `bar.warp.sync`.
#[op("ptx.warp_barrier", format = "attr-dict")]
pub struct WarpBarrier {}

/// Sets a flag to `value`, which is no less than it held: `st.release.gpu`.
///
/// All that this block did before its last `gpu.barrier` comes before all that a block which waits for the value does
/// after its next one.
#[op("ptx.flag_raise", verify = verify_flag, format = "$flags `[` $index `]` `to` $value attr-dict `:` type($flags)")]
pub struct FlagRaise {
    flags: Operand<Global>,
    index: Operand<Index>,
    value: Operand<Index>,
}

/// Waits until a flag holds `value` or more: a loop around `ld.acquire.gpu`.
///
/// The block that raises the flag must have started already, as one has that drew an earlier number from an atomic
/// counter. A GPU need not start any other before this one ends.
#[op("ptx.flag_wait", verify = verify_flag, format = "$flags `[` $index `]` `for` $value attr-dict `:` type($flags)")]
pub struct FlagWait {
    flags: Operand<Global>,
    index: Operand<Index>,
    value: Operand<Index>,
}

/// Puts `value` in the two words from the even `index` on, which were zero: one `st.relaxed.gpu`.
///
/// Each word gets half of it and a mark, so the value needs no fence and no flag. It orders no other access.
#[op("ptx.post", verify = verify_flag, format = "$flags `[` $index `]` `gets` $value attr-dict `:` type($flags)")]
pub struct Post {
    flags: Operand<Global>,
    index: Operand<Index>,
    value: Operand<I64>,
}

/// Waits for a `ptx.post` to the same place, by a block that has started already, and gives its value.
#[op("ptx.collect", verify = verify_flag, format = "$flags `[` $index `]` attr-dict `:` type($flags)")]
pub struct Collect {
    flags: Operand<Global>,
    index: Operand<Index>,
    value: Def<I64>,
}

/// What each word of a post has above its half of the value.
pub const POSTED: u64 = 1 << 32;

fn verify_flag(op: Op, ir: &Ir) -> Result<()> {
    let flags = op.operand(ir, 0);
    let is_plain = flags.ty(ir).as_memref(ir).is_some_and(|ty| ty.element == Type::I64 && ty.layout.is_none());
    ensure!(op, ir, is_plain, "needs a memref of i64 without a layout");
    check::indices(op, ir, flags, 1)
}

pub(crate) fn setup(registry: &mut Registry) {
    registry.define::<WarpBarrier>(|_, t| {
        t.code.collective(|group| {
            group.require_lanes("barrier", |_, _| WARP_SIZE)?;
            group.lanes().filter(|lane| lane % WARP_SIZE == 0).try_for_each(|lane| group.machine.warp_barrier(lane))
        });
        Ok(())
    });
    registry.define::<Post>(|op, t| {
        let (value, (access, words)) = (t.slot(op.value(t.ir)), pair(*op, t));
        t.code.effect(move |thread| {
            let value = thread.word(value.reg);
            thread.set_word(words, POSTED | value & (POSTED - 1));
            thread.set_word(words + 1, POSTED | value >> 32);
            Ok(())
        });
        t.code.store(access);
        Ok(())
    });
    registry.define::<Collect>(|op, t| {
        let (value, (access, words)) = (t.slot(op.value(t.ir)), pair(*op, t));
        t.code.load(access);
        t.code.effect(move |thread| {
            let [low, high] = [words, words + 1].map(|word| thread.word(word));
            if low & high & POSTED == 0 {
                fault!("endless wait: no earlier block has posted here");
            }
            thread.set_word(value.reg, high << 32 | low & (POSTED - 1));
            Ok(())
        });
        Ok(())
    });
    registry.define::<FlagRaise>(|op, t| {
        let value = t.slot(op.value(t.ir));
        let (access, address) = flag(*op, value, t);
        t.code.store(access);
        t.code.effect(move |thread| {
            let (address, value) = (address(thread)?, thread.int(value));
            thread.machine.release_flag(address, value);
            Ok(())
        });
        Ok(())
    });
    registry.define::<FlagWait>(|op, t| {
        let (wanted, held) = (t.slot(op.value(t.ir)), t.code.slot(Scalar::INDEX));
        let (access, address) = flag(*op, held, t);
        t.code.load(access);
        t.code.effect(move |thread| {
            let (address, wanted, held) = (address(thread)?, thread.int(wanted), thread.int(held));
            if held < wanted {
                fault!("endless wait: earlier blocks have raised the flag to {held}, not to {wanted}");
            }
            thread.machine.acquire_flag(address, wanted);
            Ok(())
        });
        Ok(())
    });
}

/// The atomic access to the op's two words, and the first of their registers.
fn pair(op: Op, t: &mut Translator) -> (Access, Reg) {
    let words = Slot { reg: t.code.registers(2), ty: Scalar::INDEX };
    (Access { scalars: 2, alignment: 16, ..flag(op, words, t).0 }, words.reg)
}

/// The atomic access that moves `value` to or from the op's flag, and a way to find the flag's address.
fn flag(op: Op, value: Slot, t: &mut Translator) -> (Access, impl Fn(&Thread) -> Outcome<u64> + use<>) {
    let (flags, index) = (t.memref(op.operand(t.ir, 0)), t.slot(op.operand(t.ir, 1)));
    let address = move |thread: &Thread| {
        let view = thread.view(flags);
        let offset = view.offset + thread.int(index) * view.dims[0].stride;
        thread.machine.address(view.buffer, view.base + offset * view.element_bytes as i64)
    };
    (Access { atomic: true, ..Access::of_element(flags, vec![index.reg], value) }, address)
}
