//! The `seq` dialect: lists of floats as values. The manual's page on dialects builds it step by step.

mod lower;

pub use lower::LowerSeq;

use terrace_core::prelude::*;

grammar!(mod syntax = "seq");

dialect! {
    name: "seq",
    doc: "Lists of floats that are values, not memory.",
    ops: [Generate, Yield, Add, Reverse, Get],
    types: [LIST],
    grammar: syntax::parse,
}

pub static LIST: Parametric = Parametric {
    verify: |params, ir| length_and_item(params, ir).map(drop).ok_or("takes a length and a float type".into()),
    ..Parametric::new("seq.list", "A list of a fixed length: `!seq.list<8, f32>`.")
};

fn length_and_item(params: &[Attr], ir: &Ir) -> Option<(i64, Type)> {
    let [length, item] = params else { return None };
    Some((length.as_int(ir)?, item.as_type(ir)?)).filter(|&(length, item)| length >= 0 && item.is_float(ir))
}

/// The length and the item type of a list type.
fn as_list(ir: &Ir, ty: Type) -> Option<(i64, Type)> {
    length_and_item(ty.params(ir, &LIST)?, ir)
}

fn item_type(ir: &Ir, list: Type) -> Option<Type> {
    as_list(ir, list).map(|(_, item)| item)
}

constraint! { List = "a list", |ty, ir| as_list(ir, ty).is_some(); }

/// Adds two lists item by item.
#[op("seq.add", traits(Pure, Commutative), format = "$lhs `,` $rhs attr-dict `:` type($sum)")]
pub struct Add<T: List> {
    lhs: Operand<T>,
    rhs: Operand<T>,
    sum: Def<T>,
}

/// The item at `index`, which must be within the list.
#[op("seq.get", traits(NoEffects), format = "$list `[` $index `]` attr-dict `:` type($list)")]
pub struct Get {
    list: Operand<List>,
    index: Operand<Index>,
    #[ty = item_type(list)]
    item: Def,
}

/// The same items, last first.
#[op("seq.reverse", traits(Pure), fold = fold_reverse, format = "$list attr-dict `:` type($list)")]
pub struct Reverse<T: List> {
    list: Operand<T>,
    reversed: Def<T>,
}

/// Reversing twice changes nothing.
fn fold_reverse(op: Reverse, ir: &Ir) -> Option<Folded> {
    Some(op.list(ir).defined_by::<Reverse>(ir)?.list(ir).into())
}

/// Runs its body for each index, and collects what the body yields.
#[op("seq.generate", traits(RecursiveEffects), terminator = Yield, print = print_generate, verify = verify_generate)]
pub struct Generate {
    list: Def<List>,
    body: Region,
}

/// Ends the body of a `seq.generate` with the item.
#[op("seq.yield", traits(Pure, ReturnLike), parent(Generate), format = "$item attr-dict `:` type($item)")]
pub struct Yield {
    item: Operand<AnyFloat>,
}

impl Generate {
    fn from_syntax(p: &mut Parser, index: Argument, ty: Type, body: Brace, attrs: Attr) {
        p.add_types(Generate::LIST, [ty]);
        p.add_region(body, [index]);
        p.add_attrs(attrs);
    }
}

fn print_generate(op: Generate, p: &mut Printer) {
    p.text(" ");
    p.values(op.body(p).args(p.ir()));
    p.text(" in ");
    p.ty(op.list(p).ty(p));
    p.text(" ");
    p.region(op.body(p));
    p.attr_dict(op, &[]);
}

fn verify_generate(op: Generate, ir: &Ir) -> Result<()> {
    let body = op.body(ir).entry(ir).filter(|block| block.arg_types(ir) == [Type::INDEX]);
    let body = body.ok_or_else(|| op.error(ir, "needs a body that takes one index"))?;
    let yielded = body.terminator(ir).map(|end| end.operand(ir, 0).ty(ir));
    if yielded == item_type(ir, op.list(ir).ty(ir)) { Ok(()) } else { Err(op.error(ir, "must yield its item type")) }
}
