//! The names of values and blocks, which may be used before they are defined.

use super::{Argument, BlockRef, Parser, ValueRef};
use crate::{Block, Diagnostic, Loc, Result, Type, Value};
use rustc_hash::FxHashMap;

/// Consecutive values that share a name.
#[derive(Clone, Copy)]
struct Binding {
    first: Value,
    count: u32,
    loc: Loc,
}

#[derive(Clone, Copy)]
pub(super) struct Label {
    block: Block,
    first_use: Loc,
    is_defined: bool,
}

#[derive(Default)]
pub(super) struct Names<'a> {
    values: FxHashMap<&'a str, Binding>,
    /// The keys of `values`, in the order of their definition.
    defined: Vec<&'a str>,
    /// Stand-ins for values that were used but not yet defined, by name and result number, with their first use.
    forward: FxHashMap<(&'a str, u32), (Value, Loc)>,
    /// The stand-ins are the arguments of this block.
    stand_ins: Option<Block>,
    labels: FxHashMap<&'a str, Label>,
    pub default_dialect: &'static str,
}

/// What a region hides of the names around it, until it ends.
pub(super) struct Scope<'a> {
    defined: usize,
    forward: usize,
    labels: FxHashMap<&'a str, Label>,
    default_dialect: &'static str,
}

impl<'a> Parser<'a> {
    pub(super) fn open_scope(&mut self, default_dialect: &'static str) -> Scope<'a> {
        let names = &mut self.names;
        Scope {
            defined: names.defined.len(),
            forward: names.forward.len(),
            labels: std::mem::take(&mut names.labels),
            default_dialect: std::mem::replace(&mut names.default_dialect, default_dialect),
        }
    }

    /// Ends a region. One that `is_isolated` cannot leave its uses for later ops to define.
    pub(super) fn close_scope(&mut self, scope: Scope<'a>, is_isolated: bool) -> Result<()> {
        let undefined = self.names.labels.iter().filter(|(_, label)| !label.is_defined);
        if let Some((loc, name)) = undefined.map(|(name, label)| (label.first_use, name)).min() {
            return Err(Diagnostic::error(loc, format_args!("reference to an undefined block '{name}'")));
        }
        if is_isolated
            && self.names.forward.len() > scope.forward
            && let Some((loc, name)) = self.names.forward.iter().map(|((name, _), (_, loc))| (*loc, name)).min()
        {
            let error = Diagnostic::error(loc, format_args!("use of undeclared value '{name}'"));
            let is_word = |name: &&str| name.len() > 3 && !name.ends_with(|c: char| c.is_ascii_digit());
            return Err(error.suggest(name, self.names.defined.iter().copied().filter(is_word)));
        }
        let names = &mut self.names;
        for name in names.defined.drain(scope.defined..) {
            names.values.remove(name);
        }
        (names.labels, names.default_dialect) = (scope.labels, scope.default_dialect);
        Ok(())
    }

    /// The value that a name stands for. Without a type it must be defined already.
    pub(super) fn use_value(&mut self, ValueRef(token): ValueRef, ty: Option<Type>) -> Result<Value> {
        let text = self.text_at(token);
        let (name, number) = match text.bytes().rposition(|byte| byte == b'#') {
            Some(hash) => (&text[..hash], text[hash + 1..].parse().unwrap_or(u32::MAX)),
            None => (text, 0),
        };
        let (value, earlier) = match (self.names.values.get(name), ty) {
            (Some(binding), _) if number < binding.count => {
                (Value::at(binding.first.id() + number as usize), binding.loc)
            }
            (Some(_), _) => return Err(self.error_at(token, format_args!("'{name}' has no result #{number}"))),
            (None, None) => return Err(self.error_at(token, format_args!("the type of '{text}' is not known here"))),
            (None, Some(ty)) => {
                let block = *self.names.stand_ins.get_or_insert_with(|| self.ir.new_block());
                let loc = self.loc_at(token);
                let stand_in = || (block.add_arg(self.ir, ty, Loc::UNKNOWN), loc);
                *self.names.forward.entry((name, number)).or_insert_with(stand_in)
            }
        };
        ty.map_or(Ok(()), |ty| self.check_type(token, ty, earlier, value.ty(self))).map(|()| value)
    }

    #[inline]
    fn check_type(&self, token: usize, ty: Type, earlier_loc: Loc, earlier: Type) -> Result<()> {
        if ty == earlier {
            return Ok(());
        }
        let (name, ty, earlier) = (self.text_at(token), ty.show(self), earlier.show(self));
        let error = self.error_at(token, format_args!("'{name}' has type '{ty}' here, but '{earlier}' before"));
        Err(error.note(earlier_loc, format_args!("'{earlier}' here")))
    }

    /// Names `count` consecutive values.
    pub(super) fn define_values(&mut self, ValueRef(token): ValueRef, first: Value, count: u32) -> Result<()> {
        let name = self.text_at(token);
        if name.bytes().any(|byte| byte == b'#') {
            return Err(self.error_at(token, "a definition cannot have a result number"));
        }
        if let Some(earlier) = self.names.values.insert(name, Binding { first, count, loc: self.loc_at(token) }) {
            let error = self.error_at(token, format_args!("redefinition of value '{name}'"));
            return Err(error.note(earlier.loc, "first defined here"));
        }
        self.names.defined.push(name);
        for number in 0..if self.names.forward.is_empty() { 0 } else { count } {
            if let Some((stand_in, used_at)) = self.names.forward.remove(&(name, number)) {
                let value = Value::at(first.id() + number as usize);
                self.check_type(token, value.ty(self), used_at, stand_in.ty(self))?;
                self.ir.replace_uses(stand_in, value);
            }
        }
        Ok(())
    }

    pub(super) fn define_argument(&mut self, block: Block, arg: Argument) -> Result<()> {
        let loc = self.annotated(arg.name.0, arg.loc);
        let value = block.add_arg(self.ir, arg.ty, loc);
        self.define_values(arg.name, value, 1)
    }

    fn label_entry(&mut self, BlockRef(token): BlockRef) -> &mut Label {
        let (first_use, entry) = (self.loc_at(token), self.names.labels.entry(self.text_at(token)));
        entry.or_insert_with(|| Label { block: self.ir.new_block(), first_use, is_defined: false })
    }

    pub(super) fn use_block(&mut self, label: BlockRef) -> Block {
        self.label_entry(label).block
    }

    pub(super) fn define_block(&mut self, label: BlockRef) -> Result<Block> {
        let entry = self.label_entry(label);
        if std::mem::replace(&mut entry.is_defined, true) {
            return Err(self.error_at(label.0, format_args!("redefinition of block '{}'", self.text_at(label.0))));
        }
        Ok(entry.block)
    }
}
