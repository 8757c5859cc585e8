//! The calls by which a library's code reports a failure to the run-time library.

use std::collections::BTreeMap;

use terrace_base::{arith, cf, func, memref, scf};
use terrace_core::prelude::*;
use terrace_gpu_passes::host_functions;
use terrace_nvvm::FAILURE_PREFIX;
use terrace_polyhedral::bounds::{Bounds, Subscript};

pub struct Failures {
    module: Op,
    symbols: SymbolTables,
    functions: BTreeMap<&'static str, func::Func>,
}

impl Failures {
    pub fn new(module: Op, ir: &Ir) -> Result<Failures> {
        let is_reserved = |op: &Op| op.symbol_name(ir).is_some_and(|name| name.starts_with(FAILURE_PREFIX));
        match module.region(ir, 0).ops(ir).find(is_reserved) {
            Some(taken) => Err(taken.error(ir, "has a name that belongs to the run-time library")),
            None => Ok(Failures { module, symbols: SymbolTables::new(), functions: BTreeMap::new() }),
        }
    }

    /// Replaces the host's assertions, which upstream would have abort the process.
    pub fn lower_assertions(&mut self, ir: &mut Ir) {
        let functions = host_functions(self.module, ir).into_iter();
        for assertion in functions.flat_map(|function| function.find_all::<cf::Assert>(ir)).collect::<Vec<_>>() {
            let message = format!("the assertion at {} failed: {}", assertion.loc(ir).show(ir), assertion.msg(ir));
            let (holds, rw) = (assertion.condition(ir), &mut Rewriter::before(ir, *assertion));
            let yes = arith::boolean(rw, true);
            let fails = arith::XOrI::emit(rw, holds, yes);
            scf::If::when(rw, fails, |rw| self.call(rw, "assertion", &message, &[]));
            rw.erase(assertion);
        }
    }

    /// Adds a function that takes these `inputs` and fails unless they are within `bounds`, and returns its name.
    pub fn add_check(&mut self, ir: &mut Ir, inputs: &[Type], bounds: &Bounds) -> String {
        let (name, end) = (self.symbols.fresh_name(ir, self.module, "terrace.check"), self.end(ir));
        let check = Rewriter::new(ir).at(end, |rw| func::Func::with_body(rw, &name, inputs, |_, _| Vec::new()));
        check.set_sym_visibility(ir, Some("private"));
        self.symbols.add(ir, *check);
        let body = check.body(ir).block(ir);
        if let (Some(last), arguments) = (body.terminator(ir), body.args(ir).to_vec()) {
            bounds.emit(Rewriter::before(ir, last), &arguments, |rw, subscript, values| {
                let access = describe(subscript, rw);
                self.call(rw, "bounds", &access, &values)
            });
        }
        name
    }

    fn end(&self, ir: &Ir) -> Point {
        Point::End(self.module.region(ir, 0).block(ir))
    }

    fn call(&mut self, rw: &mut Rewriter, kind: &'static str, text: &str, numbers: &[Value]) {
        let (arguments, end) = ([&[self.string(rw, text)], numbers].concat(), self.end(rw));
        let (name, inputs) = (format!("{FAILURE_PREFIX}{kind}"), rw.types_of(&arguments));
        let declare = || rw.at(end, |rw| func::Func::declare(rw, &name, &inputs, &[]));
        let function = *self.functions.entry(kind).or_insert_with(declare);
        func::Call::to(rw, function, &arguments);
    }

    /// The address of a constant that holds `text` and a zero byte.
    fn string(&mut self, rw: &mut Rewriter, text: &str) -> Value {
        let (bytes, end) = ([text.as_bytes(), &[0]].concat(), self.end(rw));
        let (name, shape) = (self.symbols.fresh_name(rw, self.module, "terrace.message"), [bytes.len() as i64]);
        let ty = Type::memref(rw, &shape, Type::I8);
        let contents = Attr::dense_from_bytes(rw, Type::tensor(rw, &shape, Type::I8), bytes);
        let global = rw.at(end, |rw| memref::Global::build(rw, &name, Some("private"), ty, Some(contents), true, None));
        self.symbols.add(rw, *global);
        let buffer = memref::GetGlobal::build(rw, &name, ty).result(rw);
        memref::ExtractAlignedPointerAsIndex::build(rw, buffer).result(rw)
    }
}

fn describe(Subscript { op, memref, dim }: Subscript, ir: &Ir) -> String {
    let root = memref.view_root(ir);
    let arguments = op.enclosing::<func::Func>(ir).map_or(&[][..], |function| function.body(ir).args(ir));
    let array = match arguments.iter().position(|&argument| argument == root) {
        Some(position) if root == memref => format!("argument {position}"),
        Some(position) => format!("a view of argument {position}"),
        None => format!("the buffer from {}", root.loc(ir).show(ir)),
    };
    format!("along dimension {dim} of {array}, the {} at {}", op.name(ir), op.loc(ir).show(ir))
}
