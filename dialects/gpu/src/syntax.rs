//! The actions of the gpu grammar, the printers that match it, and the directives of the formats.

use crate::{Func, KERNEL, Launch, LaunchFunc, WORKGROUP_ATTRIBUTIONS, token_type};
use terrace_base::func::signature::{self, Fields};
use terrace_core::prelude::*;

/// ` async [%a, %b]`, of which both parts are optional. The dependencies are the op's first operands, and the token is
/// its last result.
pub(crate) const ASYNC: Directive = Directive {
    parse: |p, _| {
        let has_token = p.eat("async");
        let dependencies = if p.at("[") { p.delimited("[", "]", Parser::operand)? } else { Vec::new() };
        add_async(p, has_token, dependencies);
        Ok(())
    },
    print: |p, op, _| print_async(p, op),
};

fn token_field(def: &OpDef) -> Field {
    Field::Result(def.results.len() - 1)
}

pub(crate) fn add_async(p: &mut Parser, has_token: bool, dependencies: Vec<ValueRef>) {
    p.add_operands(Field::Operand(0), dependencies);
    p.add_types(token_field(p.op_def()), has_token.then(|| token_type(p)));
}

fn print_async(p: &mut Printer, op: Op) {
    let ir = p.ir();
    p.text(if op.values(ir, token_field(op.definition(ir))).is_empty() { "" } else { " async" });
    if let dependencies @ [_, ..] = op.values(ir, Field::Operand(0)) {
        p.delimited(" [", "]", dependencies.iter().copied(), Printer::value);
    }
}

/// An array of attributes, if one comes next. An attribute dictionary or a region may come instead.
pub(crate) const TARGETS: Directive = Directive {
    parse: |p, fields| if p.at("[") { p.field(fields[0]) } else { Ok(()) },
    print: |p, op, fields| p.field(op, fields[0]),
};

pub(crate) type Triple<T> = [T; 3];

/// For the three axes: the names of the positions, and the name and the operand of each size.
pub(crate) struct Axes {
    pub ids: [ValueRef; 3],
    pub sizes: [(ValueRef, ValueRef); 3],
}

/// Clusters, if any, then blocks and threads.
type Levels<T> = (Option<T>, T, T);

/// Gives the size operands of a launch, whose fields are in the same order in both launch ops.
fn add_sizes(p: &mut Parser, (clusters, blocks, threads): Levels<[ValueRef; 3]>, ty: Type, shared: Option<ValueRef>) {
    for (index, size) in [blocks, threads].into_iter().chain(clusters).flatten().enumerate() {
        let field = Field::Operand(Launch::GRID_X.index() + index);
        p.add_operands(field, [size]);
        p.add_types(field, [ty]);
    }
    p.add_operands(Launch::DYNAMIC_SHARED_MEMORY_SIZE, shared);
}

fn print_shared_size(p: &mut Printer, size: Option<Value>) {
    size.into_iter().for_each(|size| p.delimited(" dynamic_shared_memory_size ", "", [size], Printer::value));
}

pub(crate) fn parse_launch(
    p: &mut Parser,
    (clusters, blocks, threads): Levels<Axes>,
    shared: Option<ValueRef>,
    names: [Option<String>; 2],
    attributions: [Option<Vec<Argument>>; 2],
    body: Brace,
    attrs: Attr,
) {
    let (operands, dims) = (|axes: &Axes| axes.sizes.map(|size| size.1), |axes: &Axes| axes.sizes.map(|size| size.0));
    add_sizes(p, (clusters.as_ref().map(operands), operands(&blocks), operands(&threads)), Type::INDEX, shared);
    for (field, name) in [Launch::MODULE, Launch::FUNCTION].into_iter().zip(names) {
        name.into_iter().for_each(|name| p.set_prop(field, Attr::symbol(p, &[&name])));
    }
    let cluster_names = clusters.iter().flat_map(|axes| [axes.ids, dims(axes)]);
    let indices = [blocks.ids, threads.ids, dims(&blocks), dims(&threads)].into_iter().chain(cluster_names).flatten();
    let [workgroup, private] = attributions.map(Option::unwrap_or_default);
    p.add_attrs(attrs);
    p.add_attr(WORKGROUP_ATTRIBUTIONS, Attr::int(p, workgroup.len() as i64, Type::I64));
    let args = indices.map(|name| Argument::new(name, Type::INDEX)).chain(workgroup).chain(private);
    p.add_region(body, args.collect::<Vec<_>>());
}

fn print_axes(p: &mut Printer, open: &str, ids: [Value; 3], dims: [Value; 3], sizes: [Value; 3]) {
    p.delimited(open, ")", ids, Printer::value);
    p.delimited(" in (", ")", dims.into_iter().zip(sizes), |p, (dim, size)| {
        p.value(dim);
        p.text(" = ");
        p.value(size);
    });
}

/// Prints `open`, each `%value : type` followed by what `more` prints for its position, and `)`, if there are values.
fn print_typed(p: &mut Printer, open: &str, values: &[Value], more: impl Fn(&mut Printer, usize)) {
    if !values.is_empty() {
        p.delimited(open, ")", values.iter().enumerate(), |p, (index, &value)| {
            p.value(value);
            p.text(" : ");
            p.ty(value.ty(p));
            more(p, index);
        });
    }
}

pub(crate) fn print_launch(op: Launch, p: &mut Printer) {
    let ir = p.ir();
    print_async(p, *op);
    if let Some(sizes) = op.cluster(ir) {
        print_axes(p, " clusters(", op.triple(ir, 4), op.triple(ir, 5), sizes);
    }
    print_axes(p, " blocks(", op.block_ids(ir), op.grid_dims(ir), op.grid(ir));
    print_axes(p, " threads(", op.thread_ids(ir), op.block_dims(ir), op.threads(ir));
    print_shared_size(p, op.dynamic_shared_memory_size(ir));
    for (open, name) in [(" module(", op.module(ir)), (" function(", op.function(ir))] {
        name.into_iter().for_each(|name| p.delimited(open, ")", [name], Printer::symbol));
    }
    print_typed(p, " workgroup(", op.workgroup_attributions(ir), |_, _| {});
    print_typed(p, " private(", op.private_attributions(ir), |_, _| {});
    p.text(" ");
    p.region(op.body(ir));
    p.attr_dict_without(op, " ", &[Launch::MODULE, Launch::FUNCTION], &[WORKGROUP_ATTRIBUTIONS]);
}

/// Reads `<%stream : type>`.
pub(crate) fn parse_stream(p: &mut Parser) -> Result<()> {
    let stream = p.enclosed("<", ">", Parser::argument)?;
    p.add_operands(LaunchFunc::ASYNC_OBJECT, [stream.name]);
    p.add_types(LaunchFunc::ASYNC_OBJECT, [stream.ty]);
    Ok(())
}

pub(crate) fn parse_launch_func(
    p: &mut Parser,
    kernel: Vec<String>,
    sizes: Levels<[ValueRef; 3]>,
    ty: Option<Type>,
    shared: Option<ValueRef>,
    args: Vec<(ValueRef, Type)>,
    attrs: Attr,
) {
    p.set_prop(LaunchFunc::KERNEL, Attr::symbol(p, &kernel.iter().map(String::as_str).collect::<Vec<_>>()));
    add_sizes(p, sizes, ty.unwrap_or(Type::INDEX), shared);
    p.add_operands(LaunchFunc::ARGS, args.iter().map(|arg| arg.0));
    p.add_types(LaunchFunc::ARGS, args.iter().map(|arg| arg.1));
    p.add_attrs(attrs);
}

pub(crate) fn print_launch_func(op: LaunchFunc, p: &mut Printer) {
    let ir = p.ir();
    print_async(p, *op);
    if let Some(stream) = op.async_object(ir) {
        p.delimited(" <", " : ", [stream], Printer::value);
        p.delimited("", ">", [stream.ty(ir)], Printer::ty);
    }
    p.text(" ");
    p.field(op, LaunchFunc::KERNEL);
    for (open, sizes) in [
        (" clusters in (", op.cluster(ir)),
        (" blocks in (", Some(op.grid(ir))),
        (" threads in (", Some(op.threads(ir))),
    ] {
        sizes.into_iter().for_each(|sizes| p.delimited(open, ")", sizes, Printer::value));
    }
    if op.grid_x(ir).ty(ir) != Type::INDEX {
        p.delimited(" : ", "", [op.grid_x(ir).ty(ir)], Printer::ty);
    }
    print_shared_size(p, op.dynamic_shared_memory_size(ir));
    print_typed(p, " args(", op.args(ir), |_, _| {});
    p.attr_dict(op, &[LaunchFunc::KERNEL]);
}

const SIGNATURE: Fields = Fields { ty: Func::FUNCTION_TYPE, arg_attrs: Func::ARG_ATTRS, res_attrs: Func::RES_ATTRS };

/// Reads `keyword(%buffer : type {attrs}, ...)` if it comes next.
fn parse_attributions(p: &mut Parser, keyword: &str, attrs: Field) -> Result<Vec<Argument>> {
    if !p.eat(keyword) {
        return Ok(Vec::new());
    }
    let buffers = p.delimited("(", ")", |p| Ok((p.argument()?, p.optional_dict()?)))?;
    let (buffers, dicts): (Vec<_>, Vec<_>) = buffers.into_iter().unzip();
    signature::set_dicts(p, attrs, &dicts);
    Ok(buffers)
}

/// A function is read by hand, to share its signature with the functions of other dialects.
pub(crate) fn parse_func(p: &mut Parser) -> Result<()> {
    p.symbol().map(|name| p.add_attr("sym_name", Attr::string(p, &name)))?;
    let args = signature::parse(p, SIGNATURE)?;
    let workgroup = parse_attributions(p, "workgroup", Func::WORKGROUP_ATTRIB_ATTRS)?;
    let private = parse_attributions(p, "private", Func::PRIVATE_ATTRIB_ATTRS)?;
    if p.eat("kernel") {
        p.add_attr(KERNEL, Attr::UNIT);
    }
    p.attr_dict_with_keyword()?;
    p.add_attr(WORKGROUP_ATTRIBUTIONS, Attr::int(p, workgroup.len() as i64, Type::I64));
    signature::parse_body(p, [args, workgroup, private].concat())
}

pub(crate) fn print_func(op: Func, p: &mut Printer) {
    let ir = p.ir();
    p.text(" ");
    p.symbol(op.sym_name(ir));
    signature::print(p, *op, SIGNATURE);
    let (workgroup, private) = (Func::WORKGROUP_ATTRIB_ATTRS, Func::PRIVATE_ATTRIB_ATTRS);
    print_typed(p, " workgroup(", op.workgroup_attributions(ir), |p, i| signature::print_dict(p, *op, workgroup, i));
    print_typed(p, " private(", op.private_attributions(ir), |p, i| signature::print_dict(p, *op, private, i));
    p.text(if op.is_kernel(ir) { " kernel" } else { "" });
    let shown = [SIGNATURE.ty, SIGNATURE.arg_attrs, SIGNATURE.res_attrs, workgroup, private];
    p.attr_dict_without(op, " attributes ", &shown, &["sym_name", KERNEL, WORKGROUP_ATTRIBUTIONS]);
    p.text(" ");
    p.region(op.body(ir));
}
