//! Translation of functions, as they are found to be needed.

use rustc_hash::FxHashMap;
use terrace_vm::{Code, Fault, Global, GlobalId, Program, Reg, Routine, RoutineId, Site};

use super::control::Target;
use super::{Elementwise, Layout, Meaning};
use crate::{Diagnostic, Dominance, Folded, Ir, Op, Result, SymbolTables, Traits, Value};

/// A function and all that it uses, ready to run.
pub struct Executable {
    pub program: Program,
    pub entry: RoutineId,
    sites: Vec<Op>,
}

impl Executable {
    /// The entry function's site.
    pub const ENTRY_SITE: Site = Site(0);

    /// Translates verified IR.
    pub fn new(ir: &Ir, entry: Op) -> Result<Executable> {
        let mut t = Translator {
            ir,
            code: Code::default(),
            symbols: SymbolTables::new(),
            frame: Frame::default(),
            dominance: Dominance::default(),
            program: Program::default(),
            sites: Vec::new(),
            routines: FxHashMap::default(),
            globals: FxHashMap::default(),
            pending: Vec::new(),
        };
        let entry = t.routine(entry);
        while let Some((symbol, id)) = t.pending.pop() {
            let name = format!("@{}", symbol.symbol_name(ir).unwrap_or_default());
            t.program.routines[id.0] = t.build(name, |t| t.op(symbol))?;
        }
        Ok(Executable { program: t.program, entry, sites: t.sites })
    }

    pub fn diagnose(&self, ir: &Ir, fault: &Fault) -> Diagnostic {
        let loc = |site: Site| self.sites[site.0 as usize].loc(ir);
        let error = Diagnostic::error(loc(fault.site.unwrap_or(Self::ENTRY_SITE)), &fault.message);
        fault.notes.iter().fold(error, |error, (site, note)| error.note(loc(*site), note))
    }
}

/// What is known about the routine being built.
#[derive(Default)]
pub(super) struct Frame {
    pub values: FxHashMap<Value, (Reg, Layout)>,
    /// The regions being translated, innermost last.
    pub regions: Vec<Target>,
    /// Whether the innermost allocation scope has a stack allocation.
    pub allocates: bool,
}

pub struct Translator<'a> {
    pub ir: &'a Ir,
    /// The routine being built.
    pub code: Code,
    pub symbols: SymbolTables,
    pub(super) frame: Frame,
    pub(super) dominance: Dominance,
    program: Program,
    sites: Vec<Op>,
    routines: FxHashMap<Op, RoutineId>,
    globals: FxHashMap<Op, GlobalId>,
    pending: Vec<(Op, RoutineId)>,
}

impl Translator<'_> {
    /// The routine of a symbol, which its own definition will translate.
    pub fn routine(&mut self, symbol: Op) -> RoutineId {
        *self.routines.entry(symbol).or_insert_with(|| {
            let id = RoutineId(self.program.routines.len());
            self.program.routines.push(Routine::default());
            self.pending.push((symbol, id));
            id
        })
    }

    /// Makes a routine of what `body` emits. No value has a register in it until it is declared.
    pub fn outline(&mut self, name: String, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<RoutineId> {
        let routine = self.build(name, body)?;
        self.program.routines.push(routine);
        Ok(RoutineId(self.program.routines.len() - 1))
    }

    fn build(&mut self, name: String, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<Routine> {
        let outer_code = std::mem::replace(&mut self.code, Code::new(name));
        let outer_frame = std::mem::take(&mut self.frame);
        self.code.site = outer_code.site;
        body(self)?;
        self.frame = outer_frame;
        Ok(std::mem::replace(&mut self.code, outer_code).finish())
    }

    /// The global that `symbol` defines. `describe` is asked the first time.
    pub fn global(&mut self, symbol: Op, describe: impl FnOnce(Site) -> Result<Global>) -> Result<GlobalId> {
        if let Some(&known) = self.globals.get(&symbol) {
            return Ok(known);
        }
        let global = describe(self.site(symbol))?;
        let id = GlobalId(self.program.globals.len());
        self.program.globals.push(global);
        self.globals.insert(symbol, id);
        Ok(id)
    }

    fn site(&mut self, op: Op) -> Site {
        self.sites.push(op);
        Site(self.sites.len() as u32 - 1)
    }

    /// The error for the op being translated.
    pub fn unsupported(&self, why: impl std::fmt::Display) -> Diagnostic {
        let op = self.sites[self.code.site.0 as usize];
        Diagnostic::error(op.loc(self.ir), format_args!("cannot run '{}': {why}", op.name(self.ir)))
    }

    pub(super) fn op(&mut self, op: Op) -> Result<()> {
        let (ir, outer) = (self.ir, self.code.site);
        self.code.site = self.site(op);
        self.declare(op.results(ir))?;
        op.regions(ir)
            .iter()
            .filter_map(|region| region.entry(ir))
            .try_for_each(|entry| self.declare(entry.args(ir)))?;
        if let Some(Meaning(translate)) = op.attached(ir) {
            translate(op, self)?;
        } else if let Some(elementwise) = op.interface::<dyn Elementwise>(ir) {
            for (position, &result) in op.results(ir).iter().enumerate() {
                self.apply(elementwise.prim(ir, position), result, op.operands(ir));
            }
        } else if op.has(ir, Traits::ReturnLike) {
            self.exit(op.operands(ir));
        } else if op.has(ir, Traits::ConstantLike)
            && let Some(Folded::Attr(attr)) = op.fold(ir)
        {
            self.constant(op.result(ir, 0), attr)?;
        } else {
            return Err(self.unsupported("its dialect does not say what it means"));
        }
        self.code.site = outer;
        Ok(())
    }
}
