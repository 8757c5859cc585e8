//! Making and releasing buffers.

use super::syntax::GLOBAL_CONTENTS;
use super::{bypass_casts, type_of};
use crate::func::ConditionallyInlinable;
use crate::scf::syntax::RESULT_TYPES;
use crate::{check, ensure};
use terrace_core::prelude::*;

macro_rules! allocations {
    ($($(#[doc = $doc:tt])* $op:ident $name:tt $result_name:tt $($interface:ident)?;)*) => {$(
        $(#[doc = $doc])*
        #[op($name, verify = $op::verify, patterns(drop_unread), result_name = $result_name, implements($($interface)?),
             format = "`(` $dynamic_sizes `)` (`` `[` $symbols^ `]`)? attr-dict `:` type($result)")]
        pub struct $op {
            /// A size for each `?` in the shape.
            dynamic_sizes: Operands<Index>,
            /// A value for each symbol of the layout.
            symbols: Operands<Index>,
            #[allocates]
            result: Def<MemRef>,
            alignment: OptProp<I64Attr>,
        }

        impl $op {
            /// Inserts the allocation of a buffer of type `ty`, and returns the buffer.
            pub fn emit(rw: &mut Rewriter, ty: Type, dynamic_sizes: &[Value]) -> Value {
                $op::build(rw, dynamic_sizes, &[], ty, None).result(rw)
            }

            fn verify(op: $op, ir: &Ir) -> Result<()> {
                verify_allocation(*op, ir, op.dynamic_sizes(ir), op.symbols(ir))?;
                check::alignment(*op, ir, op.alignment(ir))
            }
        }
    )*};
}

allocations! {
    /// A new buffer on the heap, with unspecified contents.
    Alloc "memref.alloc" "alloc";
    /// A new buffer on the stack, with unspecified contents. It lasts until its allocation scope ends.
    Alloca "memref.alloca" "alloca" ConditionallyInlinable;
}

/// Checks that the operands of an allocation supply what the type of its first result leaves open.
pub fn verify_allocation(op: Op, ir: &Ir, dynamic_sizes: &[Value], symbols: &[Value]) -> Result<()> {
    let ty = type_of(op.result(ir, 0), ir);
    check::count(op, ir, "dynamic sizes", dynamic_sizes.len(), ty.dynamic_dims())?;
    let expected = match ty.layout.map(|layout| (layout.kind(ir), layout.as_map(ir))) {
        Some((_, Some(map))) => map.symbols(ir),
        Some((AttrKind::Strided(Strided { strides, offset }), _)) => {
            strides.iter().chain([offset]).filter(|&&entry| entry == DYNAMIC).count()
        }
        _ => 0,
    };
    check::count(op, ir, "layout symbols", symbols.len(), expected)
}

impl ConditionallyInlinable for Alloca {
    /// In a loop, the stack would grow with each iteration.
    fn can_inline_at(&self, ir: &Ir, call: Op) -> bool {
        let mut around = call.ancestors(ir).take_while(|op| !op.has(ir, Traits::IsolatedFromAbove));
        call.block(ir).is_some_and(|block| block.is_entry(ir))
            && around
                .all(|op| op.interface::<dyn LoopLike>(ir).is_none() && op.block(ir).is_some_and(|b| b.is_entry(ir)))
    }
}

/// A buffer that is only stored into and freed need not exist.
fn drop_unread(op: Op, ir: &Ir) -> Option<Edit> {
    let buffer = op.result(ir, 0);
    let idle =
        |user: Op| user.is::<Dealloc>(ir) || user.cast::<super::Store>(ir).is_some_and(|s| s.value(ir) != buffer);
    let users = buffer.users(ir).map(|user| idle(user).then_some(user)).collect::<Option<Vec<Op>>>()?;
    edit(move |rw| users.into_iter().chain([op]).for_each(|op| rw.erase(op)))
}

/// Runs its region, and then releases the stack buffers that were made in it.
#[op("memref.alloca_scope", traits(RecursiveEffects, AllocationScope, SingleBlock), terminator = AllocaScopeReturn,
     verify = verify_alloca_scope, format = "(`->` custom<RESULT_TYPES>(type($outputs))^)? $body attr-dict")]
pub struct AllocaScope {
    outputs: Defs,
    body: Region,
}

fn verify_alloca_scope(op: AllocaScope, ir: &Ir) -> Result<()> {
    check::body::<AllocaScopeReturn>(*op, ir, op.body(ir), &[], &op.result_types(ir))
}

/// Ends a `memref.alloca_scope` with these results.
#[op(
    "memref.alloca_scope.return",
    traits(Pure, ReturnLike),
    parent(AllocaScope),
    format = "attr-dict ($values^ `:` type($values))?"
)]
pub struct AllocaScopeReturn {
    values: Operands,
}

constraint! {
    FlatMemRef = "a memref of rank 1 with the default layout",
        |ty, ir| ty.as_memref(ir).is_some_and(|memref| memref.rank() == 1 && memref.layout.is_none());
}

/// Frees a heap buffer, and gives one of another size that starts with the same elements.
#[op("memref.realloc", verify = verify_realloc,
     format = "$source (`(` $dynamic_size^ `)`)? attr-dict `:` type($source) `to` type($result)")]
pub struct Realloc {
    #[reads]
    #[frees]
    source: Operand<FlatMemRef>,
    dynamic_size: OptOperand<Index>,
    #[allocates]
    #[writes]
    result: Def<FlatMemRef>,
    alignment: OptProp<I64Attr>,
}

fn verify_realloc(op: Realloc, ir: &Ir) -> Result<()> {
    super::views::same_elements_and_space(*op, ir)?;
    verify_allocation(*op, ir, &op.operands(ir)[1..], &[])?;
    check::alignment(*op, ir, op.alignment(ir))
}

/// Frees a buffer that `memref.alloc` made.
#[op("memref.dealloc", patterns(bypass_casts), format = "$memref attr-dict `:` type($memref)")]
pub struct Dealloc {
    #[frees]
    memref: Operand<AnyMemRef>,
}

/// A buffer that lasts as long as the program.
#[op("memref.global", traits(Symbol), verify = verify_global,
     format = "($sym_visibility^)? (`constant` $constant^)? $sym_name \
               `:` custom<GLOBAL_CONTENTS>($memref_type, $initial_value) attr-dict")]
pub struct Global {
    sym_name: Prop<SymbolName>,
    sym_visibility: OptProp<StrAttr>,
    #[name = "type"]
    memref_type: Prop<TypeAttr>,
    /// Dense elements, or the unit attribute for unspecified contents. A buffer that is defined elsewhere has none.
    initial_value: OptProp<AnyAttr>,
    /// Promises that nothing writes to the buffer.
    constant: Flag,
    alignment: OptProp<I64Attr>,
}

constraint! {
    StaticMemRef = "a memref with a static shape",
        |ty, ir| ty.as_memref(ir).is_some_and(|memref| memref.dynamic_dims() == 0);
}

fn verify_global(op: Global, ir: &Ir) -> Result<()> {
    let ty = op.memref_type(ir);
    ensure!(op, ir, StaticMemRef::accepts(ty, ir), "must be {}, but is {}", StaticMemRef::EXPECTED, ty.show(ir));
    if let Some(value) = op.initial_value(ir).filter(|&value| value != Attr::UNIT) {
        let fits = value.ty(ir).is_some_and(|own| own.shape(ir) == ty.shape(ir) && own.element(ir) == ty.element(ir));
        ensure!(op, ir, fits, "needs an initial value with the shape and element type of {}", ty.show(ir));
    }
    check::alignment(*op, ir, op.alignment(ir))
}

/// The buffer of a `memref.global`.
#[op("memref.get_global", traits(Pure), implements(SymbolUser), format = "$global `:` type($result) attr-dict")]
pub struct GetGlobal {
    #[name = "name"]
    global: Prop<SymbolRef>,
    result: Def<StaticMemRef>,
}

impl SymbolUser for GetGlobal {
    fn verify_symbols(&self, ir: &Ir, symbols: &mut SymbolTables) -> Result<()> {
        let ty = check::symbol::<Global>(**self, ir, symbols, GetGlobal::GLOBAL)?.memref_type(ir);
        ensure!(self, ir, self.result(ir).ty(ir) == ty, "needs the type of its global, {}", ty.show(ir));
        Ok(())
    }
}
