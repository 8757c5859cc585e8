//! Memory accesses with affine subscripts.

use crate::{Applied, Restricted, normalize, syntax};
use terrace_base::func::ConditionallyInlinable;
use terrace_base::memref::{self, bypass_casts};
use terrace_base::{check, ensure};
use terrace_core::prelude::*;

/// An op that names an element of a memref by affine subscripts.
pub trait AffineAccess {
    fn accessed(&self, ir: &Ir) -> Value;

    /// A map with a result for each dimension of the memref.
    fn subscripts<'a>(&self, ir: &'a Ir) -> Applied<'a>;
}

/// Declares an op that has the fields `memref`, `indices` and `map`, and `check`s what else is to be checked.
macro_rules! access {
    ($(#[doc = $doc:tt])* $op:ident $name:tt, $format:tt, $check:expr, { $($fields:tt)* }) => {
        $(#[doc = $doc])*
        #[op($name, implements(AffineAccess, Restricted, ConditionallyInlinable), verify = $op::verify,
             patterns($op::normalize, bypass_casts), format = $format)]
        pub struct $op { $($fields)* }

        impl $op {
            fn verify(op: $op, ir: &Ir) -> Result<()> {
                let check: fn($op, &Ir) -> Result<()> = $check;
                op.subscripts(ir).verify(*op, ir)?;
                check::indices(*op, ir, op.memref(ir), op.map(ir).results(ir).len())?;
                check(op, ir)
            }

            fn normalize(op: $op, ir: &Ir) -> Option<Edit> {
                normalize::map_field(*op, ir, $op::MAP, $op::INDICES)
            }
        }

        impl AffineAccess for $op {
            fn accessed(&self, ir: &Ir) -> Value {
                self.memref(ir)
            }

            fn subscripts<'a>(&self, ir: &'a Ir) -> Applied<'a> {
                Applied { map: self.map(ir), operands: self.indices(ir) }
            }
        }

        impl Restricted for $op {
            fn affine_operands<'a>(&self, ir: &'a Ir) -> Vec<(&'a [Value], usize)> {
                // MLIR lets any dimension stand for a symbol of a prefetch.
                vec![(self.indices(ir), if self.is::<Prefetch>(ir) { usize::MAX } else { self.map(ir).dims(ir) })]
            }
        }
    };
}

access! {
    /// Reads an element, which must be within bounds.
    Load "affine.load",
    "$memref `` custom<syntax::SUBSCRIPTS>($map, $indices) attr-dict `:` type($memref)", |_, _| Ok(()),
    {
        #[reads] memref: Operand<MemRef>,
        map: Prop<MapAttr>,
        indices: Operands<Index>,
        #[ty = element(memref)] result: Def,
    }
}

access! {
    /// Writes an element, which must be within bounds.
    Store "affine.store",
    "$value `,` $memref `` custom<syntax::SUBSCRIPTS>($map, $indices) attr-dict `:` type($memref)", |_, _| Ok(()),
    {
        #[ty = element(memref)] value: Operand,
        #[writes] memref: Operand<MemRef>,
        map: Prop<MapAttr>,
        indices: Operands<Index>,
    }
}

access! {
    /// Reads the block of elements that starts at the subscripts.
    VectorLoad "affine.vector_load",
    "$memref `` custom<syntax::SUBSCRIPTS>($map, $indices) attr-dict `:` type($memref) `,` type($result)",
    |op, ir| same_elements(*op, ir, op.memref(ir), op.result(ir)),
    {
        #[reads] memref: Operand<MemRef>,
        map: Prop<MapAttr>,
        indices: Operands<Index>,
        result: Def<AnyVector>,
    }
}

access! {
    /// Writes the block of elements that starts at the subscripts.
    VectorStore "affine.vector_store",
    "$value `,` $memref `` custom<syntax::SUBSCRIPTS>($map, $indices) attr-dict `:` type($memref) `,` type($value)",
    |op, ir| same_elements(*op, ir, op.memref(ir), op.value(ir)),
    {
        value: Operand<AnyVector>,
        #[writes] memref: Operand<MemRef>,
        map: Prop<MapAttr>,
        indices: Operands<Index>,
    }
}

fn same_elements(op: Op, ir: &Ir, memref: Value, vector: Value) -> Result<()> {
    ensure!(op, ir, memref.ty(ir).element(ir) == vector.ty(ir).element(ir), "needs a vector of the memref's elements");
    ensure!(op, ir, vector.ty(ir).shape(ir) != Some(&[]), "needs a vector that has a dimension");
    Ok(())
}

access! {
    /// Hints that an element will be used soon. It counts as a write, so that it stays where it is.
    Prefetch "affine.prefetch",
    "$memref `` custom<syntax::SUBSCRIPTS>($map, $indices) `,` \
     custom<memref::syntax::PREFETCH_HINTS>($is_write, $locality, $is_data) attr-dict `:` type($memref)",
    |op, ir| memref::verify_locality(*op, ir, op.locality(ir)),
    {
        #[writes] memref: Operand<MemRef>,
        map: Prop<MapAttr>,
        indices: Operands<Index>,
        #[name = "isWrite"] is_write: Prop<BoolAttr>,
        /// From 0, for data that is used once, to 3.
        #[name = "localityHint"] locality: Prop<I32Attr>,
        #[name = "isDataCache"] is_data: Prop<BoolAttr>,
    }
}
