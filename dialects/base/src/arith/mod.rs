//! The arith dialect.

mod attrs;
mod casts;
mod eval;
pub(crate) mod families;
pub(crate) mod fold;
pub(crate) mod patterns;
mod syntax;

pub use attrs::*;
pub use casts::*;
pub use terrace_core::exec::{Elementwise, scalar_of};

use crate::ensure;
use families::*;
use std::borrow::Cow;
use syntax::SELECT_TYPES;
use terrace_core::prelude::*;
use terrace_vm::Prim;

dialect! {
    name: "arith",
    doc: "Arithmetic on integers and floats, and elementwise on vectors and tensors of them.",
    ops: [
        Constant, AddI, SubI, MulI, ShLI, DivSI, DivUI, ShRSI, ShRUI, CeilDivSI, CeilDivUI, FloorDivSI, RemSI, RemUI,
        AndI, OrI, XOrI, MaxSI, MaxUI, MinSI, MinUI, AddUIExtended, MulSIExtended, MulUIExtended, NegF, AddF, SubF,
        MulF, DivF, RemF, MaximumF, MinimumF, MaxNumF, MinNumF, CmpI, CmpF, Select, ExtSI, ExtUI, TruncI, ExtF, TruncF,
        SIToFP, UIToFP, FPToSI, FPToUI, IndexCast, IndexCastUI, Bitcast, ScalingExtF, ScalingTruncF,
    ],
    enums: [FastMath, Overflow],
    constant: materialize,
    setup: eval::setup,
}

/// The `fastmath` flags of any op.
pub fn fastmath(op: Op, ir: &Ir) -> FastMath {
    let index = op.definition(ir).prop_index("fastmath");
    index.and_then(|index| FastMath::from_attr(op.props(ir)[index]?, ir)).unwrap_or_default()
}

/// A number, or a vector or tensor of numbers.
#[op("arith.constant", traits(Pure, ConstantLike), format = "attr-dict $value", verify = verify_constant,
     fold = fold_constant, result_name = constant_name)]
pub struct Constant {
    value: Prop<TypedAttr>,
    #[ty = value]
    result: Def,
}

fn verify_constant(op: Constant, ir: &Ir) -> Result<()> {
    let ty = op.result(ir).ty(ir);
    ensure!(op, ir, ty.int_width(ir).is_none() || ty.is_signless_int(ir), "needs its integer type to be signless");
    Ok(())
}

fn fold_constant(op: Op, ir: &Ir) -> Option<Folded> {
    op.prop(ir, Constant::VALUE).map(Folded::Attr)
}

fn constant_name(op: Constant, ir: &Ir, _: usize) -> Option<Cow<'static, str>> {
    Some(match *op.value(ir).kind(ir) {
        AttrKind::Int(value, Type::I1) => if value == 0 { "false" } else { "true" }.into(),
        AttrKind::Int(value, Type::INDEX) => format!("c{value}").into(),
        AttrKind::Int(value, ty) => format!("c{value}_i{}", ty.int_width(ir)?).into(),
        _ => "cst".into(),
    })
}

fn materialize(rw: &mut Rewriter, attr: Attr, ty: Type) -> Option<Value> {
    (attr.ty(rw) == Some(ty)).then(|| constant(rw, attr))
}

/// Inserts a constant.
pub fn constant(rw: &mut Rewriter, value: Attr) -> Value {
    Constant::build(rw, value).result(rw)
}

/// Inserts a constant of an integer or index type.
pub fn int(rw: &mut Rewriter, value: i64, ty: Type) -> Value {
    constant(rw, Attr::int(rw, value, ty))
}

/// Inserts a constant of type `index`.
pub fn index(rw: &mut Rewriter, value: i64) -> Value {
    int(rw, value, Type::INDEX)
}

/// Inserts a constant of a float type.
pub fn float(rw: &mut Rewriter, value: f64, ty: Type) -> Value {
    constant(rw, Attr::float(rw, value, ty))
}

/// Inserts a constant of type `i1`.
pub fn boolean(rw: &mut Rewriter, value: bool) -> Value {
    constant(rw, Attr::bool(value))
}

int_binary! {
    [
        "$lhs `,` $rhs (`overflow` `` $overflow^)? attr-dict `:` type($result)",
        { #[name = "overflowFlags"] #[default = Overflow::NONE] overflow: Prop<Overflow> } = Overflow::NONE
    ]
    /// Adds integers, wrapping around.
    AddI "arith.addi" AddI, (Pure, Commutative);
    /// Subtracts integers, wrapping around.
    SubI "arith.subi" SubI, (Pure);
    /// Multiplies integers, wrapping around.
    MulI "arith.muli" MulI, (Pure, Commutative);
    /// Shifts left. The result is poison unless `rhs` is less than the width.
    ShLI "arith.shli" Shl, (Pure);
}

int_binary! {
    ["$lhs `,` $rhs (`exact` $exact^)? attr-dict `:` type($result)", { #[name = "isExact"] exact: Flag } = false]
    /// Divides signed integers, rounding towards zero. A zero divisor and overflow are undefined.
    DivSI "arith.divsi" DivS, (NoEffects) + ConditionallySpeculatable;
    /// Divides unsigned integers, rounding down. A zero divisor is undefined.
    DivUI "arith.divui" DivU, (NoEffects) + ConditionallySpeculatable;
    /// Shifts right, copying the sign. The result is poison unless `rhs` is less than the width.
    ShRSI "arith.shrsi" ShrS, (Pure);
    /// Shifts right, filling with zeros. The result is poison unless `rhs` is less than the width.
    ShRUI "arith.shrui" ShrU, (Pure);
}

int_binary! {
    ["$lhs `,` $rhs attr-dict `:` type($result)"]
    /// Divides signed integers, rounding up.
    CeilDivSI "arith.ceildivsi" CeilDivS, (NoEffects) + ConditionallySpeculatable;
    /// Divides unsigned integers, rounding up.
    CeilDivUI "arith.ceildivui" CeilDivU, (NoEffects) + ConditionallySpeculatable;
    /// Divides signed integers, rounding down.
    FloorDivSI "arith.floordivsi" FloorDivS, (NoEffects) + ConditionallySpeculatable;
    /// The remainder of `arith.divsi`, which has the sign of `lhs`.
    RemSI "arith.remsi" RemS, (NoEffects) + ConditionallySpeculatable;
    /// The remainder of `arith.divui`.
    RemUI "arith.remui" RemU, (NoEffects) + ConditionallySpeculatable;
    /// Bitwise and.
    AndI "arith.andi" And, (Pure, Commutative);
    /// Bitwise or.
    OrI "arith.ori" Or, (Pure, Commutative);
    /// Bitwise exclusive or.
    XOrI "arith.xori" Xor, (Pure, Commutative);
    /// The greater of two signed integers.
    MaxSI "arith.maxsi" MaxS, (Pure, Commutative);
    /// The greater of two unsigned integers.
    MaxUI "arith.maxui" MaxU, (Pure, Commutative);
    /// The lesser of two signed integers.
    MinSI "arith.minsi" MinS, (Pure, Commutative);
    /// The lesser of two unsigned integers.
    MinUI "arith.minui" MinU, (Pure, Commutative);
}

/// A division cannot trap if its divisor is a constant other than these.
macro_rules! traps_for_divisors {
    ($divisors:pat => $($op:ident),*) => {$(
        impl ConditionallySpeculatable for $op {
            fn can_speculate(&self, ir: &Ir) -> bool {
                fold::uniform_int(self.rhs(ir), ir).is_some_and(|divisor| !matches!(divisor, $divisors))
            }
        }
    )*};
}
traps_for_divisors!(0 => DivUI, CeilDivUI, RemUI);
traps_for_divisors!(0 | -1 => DivSI, CeilDivSI, FloorDivSI, RemSI);

/// Adds unsigned integers, and tells whether the sum wrapped around.
#[op(
    "arith.addui_extended",
    traits(Pure, Commutative),
    implements(Elementwise),
    format = "$lhs `,` $rhs attr-dict `:` type($sum) `,` type($overflow)"
)]
pub struct AddUIExtended<T: IntLike> {
    lhs: Operand<T>,
    rhs: Operand<T>,
    sum: Def<T>,
    #[ty = bool_like(sum)]
    overflow: Def<BoolLike>,
}

impl Elementwise for AddUIExtended {
    fn prim(&self, _: &Ir, result: usize) -> Prim {
        [Prim::AddI, Prim::CarryU][result]
    }
}

macro_rules! extended_products {
    ($($(#[doc = $doc:tt])* $op:ident $name:tt $high:ident;)*) => {$(
        $(#[doc = $doc])*
        #[op($name, traits(Pure, Commutative), implements(Elementwise),
             format = "$lhs `,` $rhs attr-dict `:` type($lhs)")]
        pub struct $op<T: IntLike> { lhs: Operand<T>, rhs: Operand<T>, low: Def<T>, high: Def<T> }

        impl Elementwise for $op {
            fn prim(&self, _: &Ir, result: usize) -> Prim {
                [Prim::MulI, Prim::$high][result]
            }
        }
    )*};
}

extended_products! {
    /// Both halves of the product of signed integers.
    MulSIExtended "arith.mulsi_extended" MulHighS;
    /// Both halves of the product of unsigned integers.
    MulUIExtended "arith.mului_extended" MulHighU;
}

float_unary! {
    /// Flips the sign of a float.
    NegF "arith.negf" NegF;
}

float_binary! {
    /// Adds floats.
    AddF "arith.addf" AddF, Commutative;
    /// Subtracts floats.
    SubF "arith.subf" SubF;
    /// Multiplies floats.
    MulF "arith.mulf" MulF, Commutative;
    /// Divides floats.
    DivF "arith.divf" DivF;
    /// The remainder of a float division, which has the sign of `lhs`.
    RemF "arith.remf" RemF;
    /// The greater float, or NaN if either is. -0 is less than +0.
    MaximumF "arith.maximumf" MaximumF, Commutative;
    /// The lesser float, or NaN if either is. -0 is less than +0.
    MinimumF "arith.minimumf" MinimumF, Commutative;
    /// The greater float, or the other if one is NaN.
    MaxNumF "arith.maxnumf" MaxNumF, Commutative;
    /// The lesser float, or the other if one is NaN.
    MinNumF "arith.minnumf" MinNumF, Commutative;
}

/// Compares integers.
#[op("arith.cmpi", traits(Pure), implements(Elementwise), fold = fold::elementwise::<CmpI>,
     format = "$predicate `,` $lhs `,` $rhs attr-dict `:` type($lhs)")]
pub struct CmpI<T: IntLike> {
    predicate: Prop<CmpIPredicate>,
    lhs: Operand<T>,
    rhs: Operand<T>,
    #[ty = bool_like(lhs)]
    result: Def<BoolLike>,
}

impl CmpI {
    /// Inserts the op and returns its result, or else what it folds to.
    pub fn emit(rw: &mut Rewriter, predicate: CmpIPredicate, lhs: Value, rhs: Value) -> Value {
        let op = CmpI::build(rw, predicate, lhs, rhs);
        rw.folded(op)
    }
}

impl Elementwise for CmpI {
    fn prim(&self, ir: &Ir, _: usize) -> Prim {
        Prim::CmpI(self.predicate(ir).into())
    }
}

/// Compares floats.
#[op("arith.cmpf", traits(Pure), implements(Elementwise), fold = fold::elementwise::<CmpF>,
     format = "$predicate `,` $lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($lhs)")]
pub struct CmpF<T: FloatLike> {
    predicate: Prop<CmpFPredicate>,
    lhs: Operand<T>,
    rhs: Operand<T>,
    #[ty = bool_like(lhs)]
    result: Def<BoolLike>,
    #[default = FastMath::NONE]
    fastmath: Prop<FastMath>,
}

impl Elementwise for CmpF {
    fn prim(&self, ir: &Ir, _: usize) -> Prim {
        Prim::CmpF(self.predicate(ir).into())
    }
}

/// Picks `true_value` where `condition` is 1, and `false_value` elsewhere.
#[op("arith.select", traits(Pure), implements(Elementwise), verify = verify_select, fold = fold::select,
     format = "$condition `,` $true_value `,` $false_value attr-dict `:` \
               custom<SELECT_TYPES>(type($condition), type($result))")]
pub struct Select<T> {
    condition: Operand<BoolLike>,
    true_value: Operand<T>,
    false_value: Operand<T>,
    result: Def<T>,
}

elementwise!(Select, Select, (condition, true_value, false_value), ());

fn verify_select(op: Select, ir: &Ir) -> Result<()> {
    let (condition, result) = (op.condition(ir).ty(ir), op.result(ir).ty(ir));
    let fits = condition == Type::I1 || Some(condition) == bool_like(ir, result);
    ensure!(op, ir, fits, "needs a condition that is i1 or has the shape of the result");
    Ok(())
}

/// Inserts the op that combines two values as `kind` says. `Assign` gives `new`.
pub fn combine(rw: &mut Rewriter, kind: AtomicKind, old: Value, new: Value) -> Value {
    let emit = match kind {
        AtomicKind::Assign => return new,
        AtomicKind::AddF => AddF::emit,
        AtomicKind::AddI => AddI::emit,
        AtomicKind::AndI => AndI::emit,
        AtomicKind::MaximumF => MaximumF::emit,
        AtomicKind::MaxNumF => MaxNumF::emit,
        AtomicKind::MaxS => MaxSI::emit,
        AtomicKind::MaxU => MaxUI::emit,
        AtomicKind::MinimumF => MinimumF::emit,
        AtomicKind::MinNumF => MinNumF::emit,
        AtomicKind::MinS => MinSI::emit,
        AtomicKind::MinU => MinUI::emit,
        AtomicKind::MulF => MulF::emit,
        AtomicKind::MulI => MulI::emit,
        AtomicKind::OrI => OrI::emit,
        AtomicKind::XOrI => XOrI::emit,
    };
    emit(rw, old, new)
}
