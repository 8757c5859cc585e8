//! Finding ops by `@name`.

use crate::{Attr, AttrKind, Ir, Op, Traits};
use rustc_hash::FxHashMap;

const NAME: &str = "sym_name";

impl Op {
    /// The name of the symbol that this op defines.
    pub fn symbol_name(self, ir: &Ir) -> Option<&str> {
        (self.has(ir, Traits::Symbol) || !self.is_registered(ir)).then(|| self.attr(ir, NAME)?.as_str(ir))?
    }

    /// Whether the symbol can be seen from outside the IR.
    pub fn is_public(self, ir: &Ir) -> bool {
        self.attr(ir, "sym_visibility").is_none_or(|visibility| visibility.as_str(ir) == Some("public"))
    }

    /// This op if it is a symbol table, or else the nearest one around it.
    pub fn nearest_symbol_table(self, ir: &Ir) -> Option<Op> {
        std::iter::once(self).chain(self.ancestors(ir)).find(|op| op.has(ir, Traits::SymbolTable))
    }

    /// The symbol `name` directly inside this op. It searches; [`SymbolTables`] serves many look-ups.
    pub fn find_symbol(self, ir: &Ir, name: &str) -> Option<Op> {
        self.blocks(ir).flat_map(|block| block.ops(ir)).find(|op| op.symbol_name(ir) == Some(name))
    }

    /// The symbol references in this op's own attributes, at any depth.
    pub fn symbol_refs(self, ir: &Ir) -> Vec<Attr> {
        let mut pending: Vec<Attr> = self.props(ir).iter().flatten().copied().chain(self.attr_dict(ir)).collect();
        let mut found = Vec::new();
        while let Some(attr) = pending.pop() {
            match attr.kind(ir) {
                AttrKind::Symbol(_) => found.push(attr),
                kind @ (AttrKind::Array(_) | AttrKind::Dict(_) | AttrKind::Dialect(..)) => {
                    pending.extend(kind.parts().1)
                }
                _ => {}
            }
        }
        found
    }
}

#[derive(Default)]
struct Table {
    symbols: FxHashMap<Box<str>, Op>,
    next_suffix: usize,
}

/// Indexes each symbol table the first time that it is asked about.
#[derive(Default)]
pub struct SymbolTables {
    tables: FxHashMap<Op, Table>,
}

impl SymbolTables {
    pub fn new() -> SymbolTables {
        SymbolTables::default()
    }

    fn table(&mut self, ir: &Ir, table: Op) -> &mut Table {
        self.tables.entry(table).or_insert_with(|| {
            let mut symbols = FxHashMap::default();
            for op in table.blocks(ir).flat_map(|block| block.ops(ir)) {
                if let Some(name) = op.symbol_name(ir) {
                    symbols.entry(name.into()).or_insert(op);
                }
            }
            Table { symbols, next_suffix: 0 }
        })
    }

    /// The symbol `name` directly inside `table`.
    pub fn get(&mut self, ir: &Ir, table: Op, name: &str) -> Option<Op> {
        self.table(ir, table).symbols.get(name).copied().filter(|op| !op.is_erased(ir))
    }

    /// What `@name` means at the op `from`.
    pub fn lookup(&mut self, ir: &Ir, from: Op, name: &str) -> Option<Op> {
        self.get(ir, from.nearest_symbol_table(ir)?, name)
    }

    /// What a reference such as `@a::@b` means at the op `from`.
    pub fn resolve(&mut self, ir: &Ir, from: Op, reference: Attr) -> Option<Op> {
        reference.as_symbol(ir)?.iter().try_fold(from.nearest_symbol_table(ir)?, |table, name| {
            table.has(ir, Traits::SymbolTable).then(|| self.get(ir, table, name))?
        })
    }

    /// `wanted`, or that with a suffix, so that no symbol in `table` has the name.
    pub fn fresh_name(&mut self, ir: &Ir, table: Op, wanted: &str) -> String {
        let (table, mut name) = (self.table(ir, table), wanted.to_owned());
        while table.symbols.contains_key(&*name) {
            name = format!("{wanted}_{}", table.next_suffix);
            table.next_suffix += 1;
        }
        name
    }

    /// Records a symbol that was just put into a table, and renames it if its name is taken.
    pub fn add(&mut self, ir: &mut Ir, symbol: Op) {
        let (Some(table), Some(name)) = (symbol.parent(ir), symbol.symbol_name(ir)) else { return };
        let is_first = *self.table(ir, table).symbols.entry(name.into()).or_insert(symbol) == symbol;
        if !is_first {
            let name = self.fresh_name(ir, table, name);
            symbol.set_attr(ir, NAME, Attr::string(ir, &name));
            self.table(ir, table).symbols.insert(name.into(), symbol);
        }
    }
}
