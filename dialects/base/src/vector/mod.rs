//! The part of the vector dialect that moves and prints vectors.

mod eval;
mod syntax;

use crate::mixed::{self, Mixed, SQUARE_LIST};
use crate::{check, ensure, memref};
use syntax::PRINT_CLAUSES;
use terrace_core::prelude::*;

dialect! {
    name: "vector",
    doc: "Moving vectors between memory and scalars, and printing.",
    ops: [Print, Load, Store, MaskedLoad, MaskedStore, Extract, Insert, FromElements, Broadcast, Shuffle],
    enums: [Punctuation],
    setup: eval::setup,
}

enum_attr! {
    /// What follows a printed value.
    pub enum Punctuation: EnumStyle::Dotted("vector.punctuation") {
        None = 0 => "no_punctuation", NewLine = 1 => "newline", Comma = 2 => "comma", Open = 3 => "open",
        Close = 4 => "close",
    }
}

/// Prints a number or a vector and then punctuation, or else a string.
#[op("vector.print", implements(MemoryEffects), verify = verify_print,
     format = "($source^ `:` type($source))? `` custom<PRINT_CLAUSES>($string, $punctuation) attr-dict")]
pub struct Print {
    source: OptOperand,
    #[default = Punctuation::NewLine]
    punctuation: Prop<Punctuation>,
    #[name = "stringLiteral"]
    string: OptProp<StrAttr>,
}

crate::observable!(Print);

fn verify_print(op: Print, ir: &Ir) -> Result<()> {
    let printable = |ty: Type| ty.is_vector(ir) || ty.bit_width(ir).is_some();
    ensure!(op, ir, op.source(ir).is_none_or(|source| printable(source.ty(ir))), "can print only numbers and vectors");
    let alone = op.source(ir).is_none() && op.punctuation(ir) == Punctuation::NewLine;
    ensure!(op, ir, alone || op.string(ir).is_none(), "cannot print a string together with a value or punctuation");
    Ok(())
}

/// Reads the block of elements that starts at `indices`.
#[op("vector.load", verify = verify_load,
     format = "$base `[` $indices `]` attr-dict `:` type($base) `,` type($result)")]
pub struct Load {
    #[reads]
    base: Operand<MemRef>,
    indices: Operands<Index>,
    result: Def<AnyVector>,
    nontemporal: OptProp<BoolAttr>,
    alignment: OptProp<I64Attr>,
}

fn verify_load(op: Load, ir: &Ir) -> Result<()> {
    check::alignment(*op, ir, op.alignment(ir))?;
    verify_access(*op, ir, op.base(ir), op.indices(ir), op.result(ir).ty(ir))
}

/// Writes the block of elements that starts at `indices`.
#[op("vector.store", verify = verify_store,
     format = "$value `,` $base `[` $indices `]` attr-dict `:` type($base) `,` type($value)")]
pub struct Store {
    value: Operand<AnyVector>,
    #[writes]
    base: Operand<MemRef>,
    indices: Operands<Index>,
    nontemporal: OptProp<BoolAttr>,
    alignment: OptProp<I64Attr>,
}

fn verify_store(op: Store, ir: &Ir) -> Result<()> {
    check::alignment(*op, ir, op.alignment(ir))?;
    verify_access(*op, ir, op.base(ir), op.indices(ir), op.value(ir).ty(ir))
}

/// Reads the elements that start at `indices` where the mask is set. The others come from `pass_thru`, and need not exist.
#[op("vector.maskedload", verify = verify_masked_load,
     format = "$base `[` $indices `]` `,` $mask `,` $pass_thru attr-dict \
               `:` type($base) `,` type($mask) `,` type($pass_thru) `into` type($result)")]
pub struct MaskedLoad {
    #[reads]
    base: Operand<MemRef>,
    indices: Operands<Index>,
    mask: Operand<AnyVector>,
    pass_thru: Operand<AnyVector>,
    result: Def<AnyVector>,
    alignment: OptProp<I64Attr>,
}

fn verify_masked_load(op: MaskedLoad, ir: &Ir) -> Result<()> {
    let ty = op.result(ir).ty(ir);
    ensure!(op, ir, op.pass_thru(ir).ty(ir) == ty, "needs a pass-through value of the result's type");
    check::alignment(*op, ir, op.alignment(ir))?;
    verify_masked(*op, ir, op.base(ir), op.indices(ir), op.mask(ir), ty)
}

/// Writes the elements that start at `indices` where the mask is set. The others need not exist.
#[op("vector.maskedstore", verify = verify_masked_store,
     format = "$base `[` $indices `]` `,` $mask `,` $value attr-dict `:` type($base) `,` type($mask) `,` type($value)")]
pub struct MaskedStore {
    #[writes]
    base: Operand<MemRef>,
    indices: Operands<Index>,
    mask: Operand<AnyVector>,
    value: Operand<AnyVector>,
    alignment: OptProp<I64Attr>,
}

fn verify_masked_store(op: MaskedStore, ir: &Ir) -> Result<()> {
    check::alignment(*op, ir, op.alignment(ir))?;
    verify_masked(*op, ir, op.base(ir), op.indices(ir), op.mask(ir), op.value(ir).ty(ir))
}

fn verify_masked(op: Op, ir: &Ir, base: Value, indices: &[Value], mask: Value, vector: Type) -> Result<()> {
    ensure!(op, ir, mask.ty(ir) == vector.with_element(ir, Type::I1), "needs a mask with an i1 for each element");
    check::indices(op, ir, base, indices.len())?;
    ensure!(op, ir, vector.element(ir) == base.ty(ir).element(ir), "needs a vector of the memref's elements");
    Ok(())
}

fn shape(ty: Type, ir: &Ir) -> &[i64] {
    ty.shape(ir).filter(|_| ty.is_vector(ir)).unwrap_or_default()
}

fn verify_access(op: Op, ir: &Ir, base: Value, indices: &[Value], vector: Type) -> Result<()> {
    check::indices(op, ir, base, indices.len())?;
    let memref = memref::type_of(base, ir);
    if memref.element != vector {
        ensure!(op, ir, vector.element(ir) == Some(memref.element), "needs a vector of the memref's elements");
        ensure!(op, ir, shape(vector, ir).len() <= memref.rank(), "needs a vector of at most the memref's rank");
    }
    let contiguous = memref.strided(ir).is_some_and(|layout| layout.strides.last().is_none_or(|&stride| stride == 1));
    ensure!(op, ir, contiguous || vector.element_count(ir) == Some(1), "needs a memref whose last stride is 1");
    Ok(())
}

/// The element or the smaller vector at a position. The result is poison if the position is out of bounds.
#[op("vector.extract", traits(Pure), verify = verify_extract, fold = fold_extract,
     format = "$source `` custom<SQUARE_LIST>($dynamic_position, $static_position) attr-dict \
               `:` type($result) `from` type($source)")]
pub struct Extract {
    source: Operand<AnyVector>,
    dynamic_position: Operands<Index>,
    static_position: Prop<I64Array>,
    result: Def,
}

impl Extract {
    /// The element at `index` of a vector of rank 1.
    pub fn emit(rw: &mut Rewriter, source: Value, index: usize) -> Value {
        let op = Extract::build(rw, source, &[], &[index as i64], source.ty(rw).scalar(rw));
        rw.folded(op)
    }

    pub fn position(self, ir: &Ir) -> Vec<Mixed> {
        mixed::merge(self.static_position(ir), self.dynamic_position(ir))
    }
}

fn verify_extract(op: Extract, ir: &Ir) -> Result<()> {
    mixed::verify(*op, ir, "positions", op.static_position(ir), op.dynamic_position(ir))?;
    verify_position(*op, ir, op.source(ir).ty(ir), op.static_position(ir), op.result(ir).ty(ir))
}

/// Checks that `part` is the type of what lies at `position` in `whole`. A position of -1 stands for poison.
fn verify_position(op: Op, ir: &Ir, whole: Type, position: &[i64], part: Type) -> Result<()> {
    let sizes = shape(whole, ir);
    let fits = sizes.get(position.len()..) == Some(shape(part, ir))
        && whole.element(ir) == Some(if part.is_vector(ir) { part.scalar(ir) } else { part });
    ensure!(op, ir, fits, "finds no {} at that position of {}", part.show(ir), whole.show(ir));
    let inside = position.iter().zip(sizes).all(|(&index, &size)| index == DYNAMIC || (-1..size).contains(&index));
    ensure!(op, ir, inside, "has a position that is out of bounds");
    Ok(())
}

fn fold_extract(op: Extract, ir: &Ir) -> Option<Folded> {
    let (source, ty) = (op.source(ir), op.result(ir).ty(ir));
    if let Some(constant) = source.constant(ir) {
        return constant.as_splat(ir).filter(|_| !ty.is_vector(ir)).map(Folded::Attr);
    }
    let part = if let Some(broadcast) = source.defined_by::<Broadcast>(ir) {
        broadcast.source(ir)
    } else if let Some(insert) = source.defined_by::<Insert>(ir) {
        (insert.position(ir) == op.position(ir)).then(|| insert.value(ir))?
    } else {
        let &[index] = op.static_position(ir) else { return None };
        *source.defined_by::<FromElements>(ir)?.elements(ir).get(usize::try_from(index).ok()?)?
    };
    (part.ty(ir) == ty).then_some(part.into())
}

/// `dest`, with `value` in place of the element or the smaller vector at a position.
#[op("vector.insert", traits(Pure), verify = verify_insert,
     format = "$value `,` $dest custom<SQUARE_LIST>($dynamic_position, $static_position) attr-dict \
               `:` type($value) `into` type($dest)")]
pub struct Insert<T: AnyVector> {
    value: Operand,
    dest: Operand<T>,
    dynamic_position: Operands<Index>,
    static_position: Prop<I64Array>,
    result: Def<T>,
}

impl Insert {
    pub fn position(self, ir: &Ir) -> Vec<Mixed> {
        mixed::merge(self.static_position(ir), self.dynamic_position(ir))
    }
}

fn verify_insert(op: Insert, ir: &Ir) -> Result<()> {
    mixed::verify(*op, ir, "positions", op.static_position(ir), op.dynamic_position(ir))?;
    verify_position(*op, ir, op.dest(ir).ty(ir), op.static_position(ir), op.value(ir).ty(ir))
}

/// The vector of these elements, in row-major order.
#[op("vector.from_elements", traits(Pure), verify = verify_from_elements,
     format = "$elements attr-dict `:` type($result)")]
pub struct FromElements {
    #[ty = element(result)]
    elements: Operands,
    result: Def<AnyVector>,
}

impl FromElements {
    /// The vector of rank 1 that has these elements, of which there must be at least one.
    pub fn emit(rw: &mut Rewriter, elements: &[Value]) -> Value {
        FromElements::build(rw, elements, Type::vector(rw, &[elements.len() as i64], elements[0].ty(rw))).result(rw)
    }
}

fn verify_from_elements(op: FromElements, ir: &Ir) -> Result<()> {
    let ty = op.result(ir).ty(ir);
    ensure!(op, ir, matches!(ty.kind(ir), TypeKind::Vector { scalable: 0, .. }), "needs a vector of a fixed size");
    check::count(*op, ir, "elements", op.elements(ir).len(), ty.element_count(ir).unwrap_or(i64::MAX) as usize)
}

/// Repeats a scalar or a vector along new leading dimensions, and along those of its own that have size 1.
#[op("vector.broadcast", traits(Pure), verify = verify_broadcast, fold = fold_broadcast,
     format = "$source attr-dict `:` type($source) `to` type($result)")]
pub struct Broadcast {
    source: Operand,
    result: Def<AnyVector>,
}

fn verify_broadcast(op: Broadcast, ir: &Ir) -> Result<()> {
    let (from, to) = (op.source(ir).ty(ir), op.result(ir).ty(ir));
    let (old, new) = (shape(from, ir), shape(to, ir));
    let fits = to.element(ir) == Some(if from.is_vector(ir) { from.scalar(ir) } else { from })
        && old.len() <= new.len()
        && old.iter().rev().zip(new.iter().rev()).all(|(&old, &new)| old == 1 || old == new);
    ensure!(op, ir, fits, "cannot broadcast {} to {}", from.show(ir), to.show(ir));
    Ok(())
}

fn fold_broadcast(op: Broadcast, ir: &Ir) -> Option<Folded> {
    let (source, ty) = (op.source(ir), op.result(ir).ty(ir));
    if source.ty(ir) == ty {
        return Some(source.into());
    }
    crate::arith::fold::filled(ir, crate::arith::fold::uniform(source, ir)?.as_bits(ir)?, ty).map(Folded::Attr)
}

/// The elements, or rows, that `mask` picks from those of `v1` followed by those of `v2`. -1 picks poison.
#[op("vector.shuffle", traits(Pure), verify = verify_shuffle, parse = syntax::parse_shuffle, print = syntax::print_shuffle)]
pub struct Shuffle {
    v1: Operand<AnyVector>,
    v2: Operand<AnyVector>,
    mask: Prop<I64Array>,
    result: Def<AnyVector>,
}

impl Shuffle {
    pub fn emit(rw: &mut Rewriter, v1: Value, v2: Value, mask: &[i64]) -> Value {
        Shuffle::build(rw, v1, v2, mask, shuffled_type(v1.ty(rw), mask.len(), rw)).result(rw)
    }
}

fn shuffled_type(source: Type, picks: usize, ir: &Ir) -> Type {
    let row = shape(source, ir).get(1..).unwrap_or_default();
    Type::vector(ir, &[&[picks as i64], row].concat(), source.scalar(ir))
}

fn verify_shuffle(op: Shuffle, ir: &Ir) -> Result<()> {
    let (sources, mask) = ([op.v1(ir).ty(ir), op.v2(ir).ty(ir)], op.mask(ir));
    let fits = |&source: &Type| shuffled_type(source, mask.len(), ir) == op.result(ir).ty(ir);
    ensure!(op, ir, !mask.is_empty() && sources.iter().all(fits), "needs operands and a result with rows of one type");
    let rows: i64 = sources.iter().map(|&source| shape(source, ir).first().unwrap_or(&1)).sum();
    ensure!(op, ir, mask.iter().all(|pick| (-1..rows).contains(pick)), "has a position that is out of bounds");
    Ok(())
}
