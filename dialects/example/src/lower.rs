//! Turns lists into memrefs, and the ops on them into affine loops.

use crate::{Add, Generate, Get, Reverse, as_list};
use terrace_affine::{Applied, For, Load, Store};
use terrace_base::builtin::UnrealizedConversionCast;
use terrace_base::{arith, memref};
use terrace_core::prelude::*;

/// Lowers the seq dialect to affine loops over new buffers, which are never freed.
#[pass("lower-seq")]
pub struct LowerSeq {}

impl Run for LowerSeq {
    fn run(&self, root: Op, cx: &mut PassCx) -> Result<()> {
        Conversion::new()
            .illegal_dialect("seq")
            .convert_types(buffer_type, |rw, value, ty| *UnrealizedConversionCast::build(rw, &[value], &[ty]))
            .retype_dialect("func")
            .retype_dialect("scf")
            .pattern(lower_add)
            .pattern(lower_reverse)
            .pattern(lower_generate)
            .pattern(lower_get)
            .run(cx, root)
    }
}

fn buffer_type(ir: &Ir, list: Type) -> Option<Type> {
    as_list(ir, list).map(|(length, item)| Type::memref(ir, &[length], item))
}

fn lower_add(op: Add, ir: &Ir) -> Option<Edit> {
    fill_buffer(*op, ir, move |rw, at| {
        let (lhs, rhs) = (load(rw, op.lhs(rw), at), load(rw, op.rhs(rw), at));
        arith::AddF::emit(rw, lhs, rhs)
    })
}

fn lower_reverse(op: Reverse, ir: &Ir) -> Option<Edit> {
    let (length, _) = as_list(ir, op.list(ir).ty(ir))?;
    let mirrored = AffineMap::new(ir, 1, 0, &[AffineExpr::dim(ir, 0).scale(ir, -1).offset(ir, length - 1)]);
    fill_buffer(*op, ir, move |rw, at| load(rw, op.list(rw), Applied { map: mirrored, ..at }))
}

fn lower_generate(op: Generate, ir: &Ir) -> Option<Edit> {
    fill_buffer(*op, ir, move |rw, at| rw.inline_block(op.body(rw).block(rw), at.operands)[0])
}

fn lower_get(op: Get, _: &Ir) -> Option<Edit> {
    edit(move |rw| {
        let item = memref::load(rw, op.list(rw), &[op.index(rw)]);
        rw.replace(op, &[item]);
    })
}

fn load(rw: &mut Rewriter, buffer: Value, at: Applied) -> Value {
    Load::build(rw, buffer, at.map, at.operands).result(rw)
}

/// Replaces `op` by a new buffer, and a loop that stores what `item` builds for each place in it.
fn fill_buffer(op: Op, ir: &Ir, item: impl FnOnce(&mut Rewriter, Applied) -> Value + 'static) -> Option<Edit> {
    let ty = buffer_type(ir, op.result(ir, 0).ty(ir))?;
    let [lower, upper] = [0, ty.element_count(ir)?].map(|n| Applied { map: AffineMap::constant(ir, n), operands: &[] });
    edit(move |rw| {
        let buffer = memref::Alloc::emit(rw, ty, &[]);
        For::with_body(rw, lower, upper, 1, &[], |rw, index, _| {
            let at = Applied { map: AffineMap::identity(rw, 1), operands: &[index] };
            let value = item(rw, at);
            Store::build(rw, value, buffer, at.map, at.operands);
            vec![]
        });
        rw.replace(op, &[buffer]);
    })
}
