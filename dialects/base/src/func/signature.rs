//! What the function ops of all dialects share.

use crate::{check, ensure};
use terrace_core::prelude::*;
use terrace_core::text::Kind;

/// Holds a dictionary for each argument or result.
pub struct DictArray;

impl Property for DictArray {
    type Value<'a> = &'a [Attr];

    const EXPECTED: &'static str = "an array of dictionaries";

    fn get(attr: Attr, ir: &Ir) -> Option<&[Attr]> {
        attr.as_array(ir).filter(|items| items.iter().all(|item| matches!(item.kind(ir), AttrKind::Dict(_))))
    }

    fn make(dicts: &[Attr], ir: &Ir) -> Attr {
        Attr::array(ir, dicts)
    }
}

/// The inputs and results of a function type. Any other type has none.
pub fn of(ty: Type, ir: &Ir) -> &FunctionType {
    static EMPTY: FunctionType = FunctionType { inputs: Vec::new(), results: Vec::new() };
    ty.as_function(ir).unwrap_or(&EMPTY)
}

/// Checks the attributes of a function's arguments and results, and the operands of each `Return` that ends it.
pub fn verify<Return: OpType>(
    op: Op,
    ir: &Ir,
    signature: &FunctionType,
    arg_attrs: Option<&[Attr]>,
    res_attrs: Option<&[Attr]>,
) -> Result<()> {
    for (what, dicts, types) in [("argument", arg_attrs, &signature.inputs), ("result", res_attrs, &signature.results)]
    {
        let Some(dicts) = dicts else { continue };
        check::count(op, ir, format_args!("{what} attribute dictionaries"), dicts.len(), types.len())?;
        for (name, _) in dicts.iter().flat_map(|dict| dict.entries(ir)) {
            ensure!(op, ir, name.contains('.'), "needs a dialect prefix on its {what} attribute '{name}'");
        }
    }
    let mut returns = op.blocks(ir).filter_map(|block| block.last(ir)).filter(|last| last.is::<Return>(ir));
    returns.try_for_each(|last| check::types(last, ir, "operands", last.operands(ir), &signature.results))
}

/// The properties in which a function op keeps its signature.
#[derive(Clone, Copy)]
pub struct Fields {
    pub ty: Field,
    pub arg_attrs: Field,
    pub res_attrs: Field,
}

/// Reads `(%a: i32 {attrs}) -> (f32 {attrs})`, and returns the arguments if they have names.
pub fn parse(p: &mut Parser, fields: Fields) -> Result<Vec<Argument>> {
    let (is_named, mut args) = (p.peek_ahead(1) == Kind::Value, Vec::new());
    let annotated = |p: &mut Parser| Ok((p.ty()?, p.optional_dict()?));
    let inputs = p.delimited("(", ")", |p| {
        let name = is_named.then(|| p.operand().and_then(|name| p.expect(":").map(|()| name))).transpose()?;
        let ((ty, attrs), loc) = (annotated(p)?, p.location()?);
        args.extend(name.map(|name| Argument { name, ty, loc }));
        Ok((ty, attrs))
    })?;
    let results = match p.eat("->") {
        false => Vec::new(),
        true if p.at("(") => p.delimited("(", ")", annotated)?,
        true => vec![(p.ty()?, Attr::EMPTY_DICT)],
    };
    let ((inputs, arg_attrs), (results, res_attrs)): ((Vec<_>, Vec<_>), (Vec<_>, Vec<_>)) =
        (inputs.into_iter().unzip(), results.into_iter().unzip());
    p.set_prop(fields.ty, Attr::of_type(p, Type::function(p, &inputs, &results)));
    set_dicts(p, fields.arg_attrs, &arg_attrs);
    set_dicts(p, fields.res_attrs, &res_attrs);
    Ok(args)
}

/// Sets a [`DictArray`] property, unless all of its dictionaries are empty.
pub fn set_dicts(p: &mut Parser, field: Field, dicts: &[Attr]) {
    if dicts.iter().any(|&dict| dict != Attr::EMPTY_DICT) {
        p.set_prop(field, Attr::array(p, dicts));
    }
}

/// Reads the body of a function, which cannot be empty.
pub fn parse_body(p: &mut Parser, args: Vec<Argument>) -> Result<()> {
    if p.at("{") && p.peek_ahead(1) == Kind::RBrace {
        return Err(p.error("the body of a function cannot be empty"));
    }
    p.brace().map(|body| p.add_region(body, args))
}

/// Prints ` {attrs}` for entry `index` of a [`DictArray`] property, unless there are none.
pub fn print_dict(p: &mut Printer, op: Op, field: Field, index: usize) {
    let dict = op.prop(p, field).and_then(|dicts| dicts.as_array(p)?.get(index).copied());
    if let Some(dict) = dict.filter(|&dict| dict != Attr::EMPTY_DICT) {
        p.text(" ");
        p.attr(dict);
    }
}

/// Prints what [`parse`] reads.
pub fn print(p: &mut Printer, op: Op, fields: Fields) {
    let ir = p.ir();
    let signature = of(op.prop(ir, fields.ty).and_then(|ty| ty.as_type(ir)).unwrap_or(Type::NONE), ir);
    let args = op.region(ir, 0).entry(ir).map(|entry| entry.args(ir));
    p.delimited("(", ")", signature.inputs.iter().enumerate(), |p, (index, &ty)| {
        let arg = args.map(|args| args[index]);
        arg.into_iter().for_each(|arg| p.delimited("", ": ", [arg], Printer::value));
        p.ty(ty);
        print_dict(p, op, fields.arg_attrs, index);
        arg.into_iter().for_each(|arg| p.location(arg.loc(ir)));
    });
    if op.prop(ir, fields.res_attrs).is_none() || signature.results.is_empty() {
        return p.arrow_types(&signature.results);
    }
    p.delimited(" -> (", ")", signature.results.iter().enumerate(), |p, (index, &ty)| {
        p.ty(ty);
        print_dict(p, op, fields.res_attrs, index);
    });
}
