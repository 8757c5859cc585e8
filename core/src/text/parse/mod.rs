//! The parser: one loop over ops and regions, which hands each op to its format or to its dialect's grammar.
//!
//! Formats, hooks and grammars only fill a record for the present op. The loop then makes the op, resolves names, and
//! enters the regions from its own stack.

mod affine;
mod attrs;
mod cursor;
mod dense;
mod file;
mod format;
mod grammar;
mod literal;
mod names;
mod ops;
mod record;
mod regions;
mod types;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, unused)]
    shared
);

pub use file::Trailer;
pub use grammar::{Grammar, GrammarError, Tok, Tokens};

use super::lexer::{TokenList, lex};
use crate::{Attr, Ir, Op, Result, Source, Type};
use rustc_hash::FxHashMap;
use std::ops::{Deref, Range};
use std::rc::Rc;

/// A `%name` in the text, by the position of its token.
#[derive(Clone, Copy, Debug)]
pub struct ValueRef(pub usize);

/// A `^name` in the text, by the position of its token.
#[derive(Clone, Copy, Debug)]
pub struct BlockRef(pub usize);

/// A `{...}` in the text, by the position of its first token. It may be a region or a dictionary.
#[derive(Clone, Copy, Debug)]
pub struct Brace(pub usize);

/// An argument of an entry block that the op's own syntax names.
#[derive(Clone, Copy, Debug)]
pub struct Argument {
    pub name: ValueRef,
    pub ty: Type,
    /// The `loc(...)` after it.
    pub loc: Option<Attr>,
}

impl Argument {
    pub fn new(name: ValueRef, ty: Type) -> Argument {
        Argument { name, ty, loc: None }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ParseOptions {
    /// Whether ops of unknown dialects are accepted, in the generic form.
    pub allow_unregistered: bool,
}

/// A position in the tokens of a file, and the record of the op being read. It derefs to the [`Ir`].
pub struct Parser<'a> {
    ir: &'a mut Ir,
    options: ParseOptions,
    source: &'a Source,
    /// Shared only while a grammar runs.
    tokens: Rc<TokenList>,
    position: usize,
    record: record::Record,
    names: names::Names<'a>,
    affine: affine::Inputs<'a>,
    /// Types and attributes by their text, which includes aliases.
    types: FxHashMap<&'a str, Type>,
    attrs: FxHashMap<&'a str, Attr>,
    /// Where the aliases of locations are defined, which may be after their use.
    location_aliases: FxHashMap<&'a str, usize>,
    /// How many types and attributes are being read, one inside the other.
    depth: u32,
    /// How many bytes writing out aliases has added to the types and attributes of unknown dialects.
    alias_growth: usize,
}

impl Deref for Parser<'_> {
    type Target = Ir;

    fn deref(&self) -> &Ir {
        self.ir
    }
}

/// Reads a part of `source`, which [`Ir::add_source`] returned, and gives the top-level op. It is not yet verified.
pub fn parse(ir: &mut Ir, source: &Source, range: Range<usize>, options: ParseOptions) -> Result<Op> {
    let tokens = Rc::new(lex(source, range)?);
    let (record, names, affine, types, attrs, location_aliases, depth, alias_growth) = Default::default();
    Parser {
        ir,
        options,
        source,
        tokens,
        position: 0,
        record,
        names,
        affine,
        types,
        attrs,
        location_aliases,
        depth,
        alias_growth,
    }
    .file()
}

impl Ir {
    /// Reads and verifies a whole file.
    pub fn load(&mut self, name: &str, text: impl Into<String>, options: ParseOptions) -> Result<Op> {
        let source = self.add_source(name, text.into())?;
        self.load_source(&source, options)
    }

    /// Like [`load`](Self::load), for a file that [`add_source`](Self::add_source) returned.
    pub fn load_source(&mut self, source: &Source, options: ParseOptions) -> Result<Op> {
        let root = parse(self, source, 0..source.text.len(), options)?;
        crate::verify(self, root).map(|()| root)
    }
}
