//! Erasing the symbols that nothing can reach.

use rustc_hash::FxHashSet;
use terrace_core::prelude::*;

/// Erases the private functions, globals and other symbols that nothing public refers to, directly or not.
#[pass("symbol-dce")]
pub struct SymbolDce {}

impl Run for SymbolDce {
    fn run(&self, root: Op, cx: &mut PassCx) -> Result<()> {
        require_symbol_table(cx, root, "symbol-dce")?;
        erase_dead_symbols(cx, root, |_, _| true);
        Ok(())
    }
}

pub(crate) fn require_symbol_table(ir: &Ir, op: Op, pass: &str) -> Result<()> {
    terrace_base::ensure!(op, ir, op.has(ir, Traits::SymbolTable), "is no symbol table, so '{pass}' cannot run on it");
    Ok(())
}

/// Erases the unreachable symbols inside `root` that are `wanted`.
pub(crate) fn erase_dead_symbols(ir: &mut Ir, root: Op, wanted: impl Fn(&Ir, Op) -> bool) {
    let is_hidden = |op: Op| match op.attr(ir, "sym_visibility").and_then(|visibility| visibility.as_str(ir)) {
        Some("private") => true,
        Some("nested") => root.parent(ir).is_none(),
        _ => false,
    };
    let is_candidate = |op: Op| op != root && op.symbol_name(ir).is_some() && is_hidden(op) && wanted(ir, op);
    let (mut tables, mut candidates) = (SymbolTables::new(), Vec::new());
    let (mut live, mut worklist) = (FxHashSet::default(), vec![root]);
    while let Some(symbol) = worklist.pop() {
        let mut walk = symbol.walk(ir);
        while let Some(op) = walk.next() {
            if op != symbol && is_candidate(op) {
                candidates.push(op);
                walk.skip_regions();
                continue;
            }
            for reference in op.symbol_refs(ir) {
                // `@a::@b` keeps both `@b` and `@a` alive.
                let target = tables.resolve(ir, op, reference);
                let path = target.into_iter().flat_map(|target| [target].into_iter().chain(target.ancestors(ir)));
                worklist.extend(path.filter(|&named| is_candidate(named) && live.insert(named)));
            }
        }
    }
    candidates.into_iter().filter(|symbol| !live.contains(symbol)).for_each(|symbol| ir.erase(symbol));
}
