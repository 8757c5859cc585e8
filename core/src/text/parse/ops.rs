//! Reads one op, up to its regions.

use super::{Parser, ValueRef};
use crate::decl::Syntax;
use crate::text::Kind;
use crate::{Attr, Diagnostic, Field, Loc, Op, Result, Traits};
use smallvec::SmallVec;

/// An op whose regions are still to be read, and whose results are still to be named.
pub(super) struct Head {
    pub op: Op,
    pub is_custom: bool,
    results: SmallVec<[(ValueRef, u32); 2]>,
}

impl Head {
    pub fn names_results(&self) -> bool {
        !self.results.is_empty()
    }
}

impl Parser<'_> {
    pub(super) fn op_head(&mut self) -> Result<Head> {
        let results = self.result_names()?;
        let (index, is_custom) = (self.position, self.peek() == Kind::Id);
        let kind = match self.peek() {
            Kind::Id => self.custom_form()?,
            Kind::String => self.generic_form()?,
            _ => return Err(self.expected("an operation")),
        };
        let origin = self.location()?;
        let loc = self.annotated(index, origin);
        let op = self.create(kind, loc, is_custom)?;
        let (named, made) = (results.iter().map(|group| group.1 as usize).sum::<usize>(), op.results(self).len());
        if named != 0 && named != made {
            return Err(op.error(self, format_args!("defines {made} results, but {named} are named")));
        }
        Ok(Head { op, is_custom, results })
    }

    pub(super) fn name_results(&mut self, head: &Head) -> Result<()> {
        let mut position = 0;
        for &(name, count) in &head.results {
            self.define_values(name, head.op.result(self, position), count)?;
            position += count as usize;
        }
        Ok(())
    }

    /// The location of a token, with the `loc(...)` that was written for it.
    pub(super) fn annotated(&mut self, index: usize, origin: Option<Attr>) -> Loc {
        let place = self.loc_at(index);
        origin.map_or(place, |origin| self.ir.annotate(place, origin))
    }

    fn result_names(&mut self) -> Result<SmallVec<[(ValueRef, u32); 2]>> {
        let mut results = SmallVec::new();
        if self.peek() != Kind::Value {
            return Ok(results);
        }
        loop {
            let name = self.operand()?;
            let count = if self.eat(":") { self.integer()? } else { 1 };
            let count = u32::try_from(count).ok().filter(|&count| count > 0);
            results.push((name, count.ok_or_else(|| self.error_at(name.0, "expected a positive number of results"))?));
            if !self.eat(",") {
                return self.expect("=").map(|()| results);
            }
        }
    }

    /// The op that a name in custom form stands for here.
    pub(super) fn op_kind(&self, name: &str) -> Option<u32> {
        self.registry().kind_named(name).or_else(|| {
            let parts = [self.names.default_dialect, ".", name];
            let full: SmallVec<[u8; 64]> = parts.iter().flat_map(|part| part.bytes()).collect();
            self.registry().kind_named(str::from_utf8(&full).ok()?)
        })
    }

    fn custom_form(&mut self) -> Result<u32> {
        let (index, name) = (self.position, self.keyword()?);
        let kind = self.op_kind(name).ok_or_else(|| self.unknown_op(index, name))?;
        let def = self.registry().kinds[kind as usize].def;
        self.record.start(def);
        let grammar = |p: &Self| p.registry().dialect(def.name.split('.').next()?)?.grammar;
        match def.syntax {
            Syntax::Format(_, elements, _) => self.format(elements)?,
            Syntax::Custom { parse: Some(parse), .. } => parse(self)?,
            Syntax::Custom { .. } if let Some(grammar) = grammar(self) => self.run_grammar(grammar, def.name)?,
            _ => return Err(self.error_at(index, format_args!("'{name}' has only the generic form"))),
        }
        Ok(kind)
    }

    fn generic_form(&mut self) -> Result<u32> {
        let kind = self.generic_name()?;
        let def = self.registry().kinds[kind as usize].def;
        self.record.start(def);
        self.enclosed("(", ")", |p| p.field(Field::AllOperands))?;
        if self.at("[") {
            self.delimited("[", "]", |p| p.label().map(|label| p.add_successor(label)))?;
        }
        if self.at("<") {
            let (index, props) = (self.position, self.enclosed("<", ">", Parser::attr)?);
            if def.name.is_empty() {
                self.set_prop(Field::Prop(0), props);
            } else if self.kind_at(index + 1) == Kind::LBrace || props.entries(self).next().is_some() {
                self.add_attrs(props);
            } else {
                return Err(self.expected_at(index + 1, "a dictionary of properties"));
            }
        }
        if self.at("(") {
            self.delimited("(", ")", |p| p.brace().map(|brace| p.add_region(brace, [])))?;
        }
        self.attr_dict()?;
        self.expect(":")?;
        let index = self.position;
        let signature =
            self.ty()?.as_function(self).cloned().ok_or_else(|| self.expected_at(index, "a function type"))?;
        if signature.inputs.len() != self.operand_count(Field::AllOperands) {
            let (types, operands) = (signature.inputs.len(), self.operand_count(Field::AllOperands));
            return Err(self.error_at(index, format_args!("expected {operands} operand types, but found {types}")));
        }
        self.add_types(Field::AllOperands, signature.inputs);
        self.add_types(Field::AllResults, signature.results);
        Ok(kind)
    }

    fn generic_name(&mut self) -> Result<u32> {
        if let Some(kind) = self.registry().kind_named(self.peek_text().trim_matches('"')) {
            self.advance();
            return Ok(kind);
        }
        let (index, name) = (self.position, self.key()?);
        match self.registry().kind_named(&name) {
            Some(kind) => Ok(kind),
            None if self.options.allow_unregistered => Ok(self.ir.registry.add_unregistered(&name)),
            None => Err(self.unknown_op(index, &name)),
        }
    }

    fn unknown_op(&self, index: usize, name: &str) -> Diagnostic {
        let registry = self.registry();
        let prefix = [self.names.default_dialect, "."].concat();
        let short_names = registry.ops().filter_map(|op| op.name.strip_prefix(&prefix));
        let error = self.error_at(index, format_args!("unknown op '{name}'"));
        let dialect = name.split_once('.').map(|(dialect, _)| dialect);
        if let Some(advice) = dialect.and_then(|dialect| registry.advice(dialect)) {
            return error.note(Loc::UNKNOWN, advice);
        }
        let error = error.suggest(name, registry.ops().map(|op| op.name).chain(short_names));
        if error.notes.is_empty() && dialect.is_some() {
            return error.note(Loc::UNKNOWN, "in the generic form, --allow-unregistered-dialect lets it pass through");
        }
        error
    }

    /// The op that wraps a file's ops.
    pub(super) fn top_level_op(&mut self) -> Result<Op> {
        let def = self.registry().ops().find(|def| def.traits.contains(Traits::TopLevel));
        let def = def.ok_or_else(|| self.error("no dialect has an op that can hold a file"))?;
        self.implicit_op(def, self.source.loc(0))
    }

    /// An op that the text leaves out, which has no operands.
    pub(super) fn implicit_op(&mut self, def: &'static crate::OpDef, loc: Loc) -> Result<Op> {
        let kind = self.ir.registry.kind_of(def);
        self.record.start(def);
        self.create(kind, loc, true)
    }
}
