//! MLIR's text: reading it and writing it.

mod lexer;
mod parse;
mod print;

pub use lexer::Kind;
pub use parse::{
    Argument, BlockRef, Brace, Grammar, GrammarError, ParseOptions, Parser, Tok, Tokens, Trailer, ValueRef, parse,
};
pub use print::{PrintOptions, Printer, RegionStyle, print};

/// How deeply regions may nest.
pub const MAX_REGION_DEPTH: usize = 256;
/// How deeply brackets of all kinds may nest.
pub const MAX_BRACKET_DEPTH: usize = 1024;
/// How deeply types and attributes may nest, also through aliases.
pub const MAX_ATTR_DEPTH: u32 = 128;
/// By how many bytes a type or attribute may exceed its whole file once its aliases are written out. It also bounds
/// what aliases add to all the types and attributes of unknown dialects together.
pub const MAX_ALIAS_GROWTH: usize = 16 << 20;
/// How deep an affine expression may be. Each term of a sum adds a level.
pub const MAX_AFFINE_DEPTH: u32 = 512;
/// How many operators and operands an affine expression may have.
pub const MAX_AFFINE_NODES: u32 = 1 << 14;

/// Declares the module that holds a dialect's grammar, which its build script made from `FILE.lalrpop`:
/// `grammar!(mod grammar = "FILE")`. The grammar's `use super::*` sees all that the enclosing module sees.
#[macro_export]
macro_rules! grammar {
    (mod $module:ident = $file:literal) => {
        #[allow(clippy::all, unused)]
        mod $module {
            use super::*;
            include!(concat!(env!("OUT_DIR"), "/", $file, ".rs"));

            pub fn parse<'a>(
                p: &mut $crate::Parser<'a>,
                tokens: $crate::text::Tokens<'a>,
            ) -> ::std::result::Result<(), $crate::text::GrammarError<'a>> {
                OpParser::new().parse(p, tokens)
            }
        }
    };
}
