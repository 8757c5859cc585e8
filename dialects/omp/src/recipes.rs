//! How private copies and reductions are made.

use crate::attrs::Sharing;
use crate::syntax::SHARING;
use crate::threads::verify_yields;
use terrace_base::{check, ensure};
use terrace_core::prelude::*;

/// Says how a `private` clause makes a copy of a variable, in new memory of the original's shape.
#[op("omp.private", traits(IsolatedFromAbove, Symbol), verify = verify_private,
     format = "custom<SHARING>($data_sharing_type) $sym_name `:` $value_type (`init` $init^)? (`copy` $copy^)? \
               (`dealloc` $dealloc^)? attr-dict")]
pub struct Private {
    sym_name: Prop<SymbolName>,
    #[name = "type"]
    value_type: Prop<TypeAttr>,
    data_sharing_type: Prop<Sharing>,
    /// Gets the original and the new memory, and yields the copy.
    init: Region,
    /// Gets the original and the copy, gives the copy its value, and yields it.
    copy: Region,
    /// Gets the copy at the end of the construct.
    dealloc: Region,
}

impl Private {
    /// Whether a copy depends on the original's contents.
    pub fn reads_original(self, ir: &Ir) -> bool {
        !self.copy(ir).is_empty(ir) || self.init(ir).args(ir).first().is_some_and(|original| original.is_used(ir))
    }
}

/// Checks a region, if there is one, that takes so many values of type `ty` and yields `results` of them.
fn verify_step(op: Op, ir: &Ir, region: Region, ty: Type, [args, results]: [usize; 2]) -> Result<()> {
    if region.is_empty(ir) {
        return Ok(());
    }
    check::entry(op, ir, region, &vec![ty; args])?;
    verify_yields(op, ir, region, &vec![ty; results])
}

fn verify_private(op: Private, ir: &Ir) -> Result<()> {
    let is_first = op.data_sharing_type(ir) == Sharing::FirstPrivate;
    ensure!(op, ir, is_first != op.copy(ir).is_empty(ir), "needs a 'copy' region if, and only if, it is firstprivate");
    let first = op.regions(ir).iter().find_map(|region| region.args(ir).first());
    let ty = first.map_or(op.value_type(ir), |arg| arg.ty(ir));
    verify_step(*op, ir, op.init(ir), ty, [2, 1])?;
    verify_step(*op, ir, op.copy(ir), ty, [2, 1])?;
    verify_step(*op, ir, op.dealloc(ir), ty, [1, 0])
}

/// Says how a `reduction` clause starts each thread's partial result, and how it combines two.
///
/// If its type is a memref, it works on whole buffers: `alloc` makes one, and `combiner` updates its first.
#[op("omp.declare_reduction", traits(IsolatedFromAbove, Symbol), verify = verify_reduction,
     format = "$sym_name `:` $value_type attr-dict-with-keyword (`alloc` $alloc^)? `init` $init `combiner` $combiner \
               (`atomic` $atomic^)? (`cleanup` $cleanup^)? (`data_ptr_ptr` $data_ptr_ptr^)?")]
pub struct DeclareReduction {
    sym_name: Prop<SymbolName>,
    #[name = "type"]
    value_type: Prop<TypeAttr>,
    byref_element_type: OptProp<TypeAttr>,
    alloc: Region,
    /// Gets the original, and what `alloc` gave if there is one, and yields the neutral value.
    init: Region,
    combiner: Region,
    /// Is not used: `combiner` serves.
    atomic: Region,
    cleanup: Region,
    data_ptr_ptr: Region,
}

impl DeclareReduction {
    /// Whether its regions get buffers, and not the values in them.
    pub fn is_by_reference(self, ir: &Ir) -> bool {
        crate::Address::accepts(self.value_type(ir), ir)
    }
}

fn verify_reduction(op: DeclareReduction, ir: &Ir) -> Result<()> {
    ensure!(op, ir, !op.init(ir).is_empty(ir) && !op.combiner(ir).is_empty(ir), "needs 'init' and 'combiner' regions");
    let (ty, alloc) = (op.value_type(ir), op.alloc(ir));
    verify_step(*op, ir, alloc, ty, [alloc.args(ir).len().min(1), 1])?;
    verify_step(*op, ir, op.init(ir), ty, [1 + usize::from(!alloc.is_empty(ir)), 1])?;
    verify_step(*op, ir, op.combiner(ir), ty, [2, 1])?;
    verify_step(*op, ir, op.cleanup(ir), ty, [1, 0])
}
