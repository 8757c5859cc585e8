//! A dialect that uses each kind of field and each element of a format.

use terrace_core::prelude::*;

dialect! {
    name: "t",
    doc: "For tests.",
    ops: [Unit, Func, Constant, Add, Fields, Repeat, End, Jump, Use, Cast],
    enums: [Axis, Modes],
    types: [PAIR],
    attrs: [TAG],
    constant: |rw, value, _| Some(Constant::build(rw, value).result(rw)),
}

pub static PAIR: Parametric = Parametric { verify: |_, _| Ok(()), ..Parametric::new("t.pair", "") };
pub static TAG: Parametric = Parametric { verify: |_, _| Ok(()), ..Parametric::new("t.tag", "") };

enum_attr! { pub enum Axis: EnumStyle::Spaced("t.axis") { X = 0 => "x", Y = 1 => "y" } }
flags_attr! { pub struct Modes: EnumStyle::Dotted("t.modes"), ", " { NONE = 0 => "none", A = 1 => "a", B = 2 => "b" } }

#[op("t.unit", traits(TopLevel, IsolatedFromAbove, SymbolTable, NoTerminator), format = "attr-dict-with-keyword $body")]
pub struct Unit {
    body: Region,
}

#[op("t.func", traits(IsolatedFromAbove, Symbol), default_dialect = "t", format = "$sym_name $body attr-dict")]
pub struct Func {
    sym_name: Prop<SymbolName>,
    body: Region,
}

#[op("t.constant", traits(Pure, ConstantLike), fold = own_value, result_name = "c", format = "attr-dict $value")]
pub struct Constant {
    value: Prop<TypedAttr>,
    #[ty = value]
    result: Def,
}

fn own_value(op: Constant, ir: &Ir) -> Option<Folded> {
    Some(op.value(ir).into())
}

#[op("t.add", traits(Pure, Commutative), fold = fold_add, format = "$lhs `,` $rhs attr-dict `:` type($sum)")]
pub struct Add<T> {
    lhs: Operand<T>,
    rhs: Operand<T>,
    sum: Def<T>,
}

fn fold_add(op: Add, ir: &Ir) -> Option<Folded> {
    match (op.lhs(ir).constant_int(ir), op.rhs(ir).constant_int(ir)?) {
        (_, 0) => Some(op.lhs(ir).into()),
        (lhs, rhs) => Some(Attr::int(ir, lhs?.wrapping_add(rhs), op.sum(ir).ty(ir)).into()),
    }
}

#[op(
    "t.fields",
    format = "$axis (`loud` $loud^)? (`modes` `` $modes^)? (`by` $count^):(`once`)? \
                           `[` ($first^ `:` type($first))? `]` `(` $rest `)` attr-dict `:` functional-type($rest, $out)"
)]
pub struct Fields {
    first: OptOperand,
    rest: Operands,
    out: Defs,
    axis: Prop<Axis>,
    loud: Flag,
    #[default = Modes::NONE]
    modes: Prop<Modes>,
    count: OptProp<I64Attr>,
}

#[op("t.repeat", traits(RecursiveEffects), terminator = End, format = "$body (`else` $other^)? attr-dict")]
pub struct Repeat {
    body: Region,
    other: Region,
}

#[op("t.end", traits(Pure, ReturnLike), format = "attr-dict ($values^ `:` type($values))?")]
pub struct End {
    values: Operands,
}

#[op("t.jump", traits(Terminator), format = "$targets attr-dict")]
pub struct Jump {
    targets: Successors,
}

#[op("t.use", format = "$value attr-dict `:` type($value)")]
pub struct Use {
    #[writes]
    value: Operand,
}

#[op("t.cast", traits(Pure), format = "$input attr-dict `:` type($input) `to` type($output)")]
pub struct Cast {
    input: Operand,
    output: Def,
}

pub fn new_ir() -> Ir {
    Ir::new(Registry::new().add(&DIALECT))
}

/// Reads a whole file, which must be valid.
pub fn load(text: &str) -> (Ir, Op) {
    let mut ir = new_ir();
    let root = ir.load("test.mlir", text, ParseOptions { allow_unregistered: true });
    let root = root.unwrap_or_else(|error| panic!("{}\n{text}", error.render(&ir, false)));
    (ir, root)
}

/// Reads a function with one argument, `%x: i32`, and this body.
pub fn load_body(body: &str) -> (Ir, Func) {
    let (ir, root) = load(&format!("t.func @f {{\n^entry(%x: i32):\n{body}\n}}"));
    let func = root.find_all(&ir)[0];
    (ir, func)
}

/// Checks that `func` is valid and prints as a function with this body does.
#[track_caller]
pub fn assert_body(ir: &Ir, func: Func, body: &str) {
    verify(ir, *func).unwrap();
    let (expected_ir, expected) = load_body(body);
    assert_eq!(func.show(ir), expected.show(&expected_ir));
}
