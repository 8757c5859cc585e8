//! The printer.

mod affine;
mod attrs;
mod format;
mod names;
mod numbers;
mod ops;
mod types;

pub use ops::RegionStyle;

use crate::{Attr, Ir, Op, Type};
use rustc_hash::FxHashMap;
use std::fmt;
use std::ops::Deref;

#[derive(Clone, Copy, Debug, Default)]
pub struct PrintOptions {
    /// Prints every op in the generic form. IR that has not been verified can only be printed in this form.
    pub generic: bool,
    /// Prints the location of each op and argument.
    pub debug_info: bool,
}

/// Text being written. It derefs to the [`Ir`], and `write!` works on it without a result.
pub struct Printer<'a> {
    ir: &'a Ir,
    options: PrintOptions,
    out: String,
    indent: usize,
    default_dialect: &'static str,
    names: names::Names,
    /// The numbers of the maps and of the sets that have been printed as aliases, if aliases are in use.
    aliases: Option<[FxHashMap<Attr, usize>; 2]>,
    /// Where in `out` each type with parameters was first printed.
    printed_types: FxHashMap<Type, std::ops::Range<usize>>,
}

impl Deref for Printer<'_> {
    type Target = Ir;

    fn deref(&self) -> &Ir {
        self.ir
    }
}

impl fmt::Write for Printer<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text(text);
        Ok(())
    }
}

const TYPICAL_OP_BYTES: usize = 128;

/// The text of `op`. A top-level op comes with its aliases and its trailer, so that the text can be read back.
pub fn print(ir: &Ir, op: Op, options: PrintOptions) -> String {
    let mut p = Printer::new(ir, options);
    let is_file = op.parent(ir).is_none();
    // Pages that stay unused cost nothing, while growing would hold the text twice.
    p.out.reserve(if is_file { ir.op_count() * TYPICAL_OP_BYTES } else { 0 });
    p.aliases = is_file.then(Default::default);
    p.names = names::Names::assign(ir, op, options.generic);
    p.default_dialect = op.parent(ir).unwrap_or(op).definition(ir).default_dialect;
    p.op(op);
    p.text("\n");
    if is_file {
        p.trailer();
        let definitions = p.alias_definitions();
        p.out.insert_str(0, &definitions);
    }
    p.out
}

impl<'a> Printer<'a> {
    fn new(ir: &'a Ir, options: PrintOptions) -> Self {
        let (out, names, printed_types) = Default::default();
        Printer { ir, options, out, indent: 0, default_dialect: "", names, aliases: None, printed_types }
    }

    /// The IR, without borrowing the printer.
    pub fn ir(&self) -> &'a Ir {
        self.ir
    }

    #[inline]
    pub fn text(&mut self, text: &str) {
        self.out.push_str(text);
    }

    pub fn write_fmt(&mut self, arguments: fmt::Arguments) {
        fmt::write(&mut self.out, arguments).expect("a String takes any text");
    }

    /// Starts a new line at the present indentation.
    pub fn newline(&mut self) {
        const SPACES: &str = "                                ";
        self.out.push('\n');
        for _ in 0..self.indent / SPACES.len() {
            self.text(SPACES);
        }
        self.text(&SPACES[..self.indent % SPACES.len()]);
    }

    /// Prints items with commas between them.
    pub fn separated<T>(&mut self, items: impl IntoIterator<Item = T>, mut item: impl FnMut(&mut Self, T)) {
        for (index, next) in items.into_iter().enumerate() {
            if index > 0 {
                self.text(", ");
            }
            item(self, next);
        }
    }

    /// Prints brackets around items with commas between them.
    pub fn delimited<T>(
        &mut self,
        open: &str,
        close: &str,
        items: impl IntoIterator<Item = T>,
        item: impl FnMut(&mut Self, T),
    ) {
        self.text(open);
        self.separated(items, item);
        self.text(close);
    }

    fn alias_definitions(&mut self) -> String {
        let mut p = Printer::new(self.ir, self.options);
        for (prefix, numbers) in attrs::ALIAS_PREFIXES.iter().zip(self.aliases.take().unwrap_or_default()) {
            let mut numbers: Vec<_> = numbers.into_iter().collect();
            numbers.sort_unstable_by_key(|entry| entry.1);
            for (attr, number) in numbers {
                p.alias(prefix, number);
                p.text(" = ");
                p.attr(attr);
                p.text("\n");
            }
        }
        p.out
    }

    /// Prints the resources, but not the settings of a reproducer, which belong to the run that read them.
    fn trailer(&mut self) {
        let kept: Vec<_> = self.ir.resources.iter().filter(|entry| entry[1] != "mlir_reproducer").collect();
        if !kept.is_empty() {
            self.text("\n{-#");
            self.resource_entries(&kept, 0);
            self.text("\n#-}\n");
        }
    }

    fn resource_entries(&mut self, entries: &[&[String; 4]], level: usize) {
        self.indent += 2;
        for (index, same_key) in entries.chunk_by(|a, b| level < 2 && a[level] == b[level]).enumerate() {
            self.text(if index > 0 { "," } else { "" });
            self.newline();
            self.key(&same_key[0][level]);
            if level == 2 {
                write!(self, ": {}", same_key[0][3]);
            } else {
                self.text(": {");
                self.resource_entries(same_key, level + 1);
                self.newline();
                self.text("}");
            }
        }
        self.indent -= 2;
    }
}

impl Ir {
    /// What `print` writes, for a message.
    pub fn show(&self, print: impl FnOnce(&mut Printer)) -> String {
        let mut p = Printer::new(self, PrintOptions::default());
        print(&mut p);
        p.out
    }

    /// Types with commas between them.
    pub fn show_types(&self, types: &[Type]) -> String {
        self.show(|p| p.types(types))
    }
}

impl Type {
    pub fn show(self, ir: &Ir) -> String {
        ir.show(|p| p.ty(self))
    }
}

impl Attr {
    pub fn show(self, ir: &Ir) -> String {
        ir.show(|p| p.attr(self))
    }
}

impl Op {
    /// The text of a valid op, in the custom form.
    pub fn show(self, ir: &Ir) -> String {
        print(ir, self, PrintOptions::default())
    }
}
