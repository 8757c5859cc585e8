//! Prints ops, blocks and regions.

use super::Printer;
use crate::decl::Syntax;
use crate::{Attr, Block, Field, Loc, Op, Region, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// What a custom form shows of a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionStyle {
    /// The op's own syntax has named the arguments of the entry block.
    ArgsShown,
    /// The entry block gets a label if it has arguments.
    Labeled,
    /// Nothing is left out, not even the terminator that the op's declaration implies.
    Whole,
}

impl Printer<'_> {
    pub(super) fn op(&mut self, op: Op) {
        let ir = self.ir;
        self.result_names(op.results(ir));
        match op.definition(ir).syntax {
            Syntax::Format(_, elements, mentioned) if !self.options.generic => {
                self.custom_name(op);
                self.format(op, elements, mentioned);
            }
            Syntax::Custom { print, .. } if !self.options.generic => {
                self.custom_name(op);
                print(op, self);
            }
            _ => self.generic_form(op),
        }
        self.location(op.loc(ir));
    }

    fn custom_name(&mut self, op: Op) {
        let name = op.name(self.ir);
        let short = name.strip_prefix(self.default_dialect).and_then(|rest| rest.strip_prefix('.'));
        self.text(short.filter(|short| !short.contains('.')).unwrap_or(name));
    }

    fn generic_form(&mut self, op: Op) {
        let ir = self.ir;
        self.string(op.name(ir).as_bytes());
        self.delimited("(", ")", op.operands(ir), |p, &value| p.value(value));
        if !op.successors(ir).is_empty() {
            self.delimited("[", "]", op.successors(ir), |p, &block| p.label(block));
        }
        if op.props(ir).iter().any(Option::is_some) {
            self.text(" <");
            match op.props(ir) {
                &[Some(whole)] if !op.is_registered(ir) => self.attr(whole),
                _ => self.entries(self.props(op, |_, _| true)),
            }
            self.text(">");
        }
        if !op.regions(ir).is_empty() {
            self.delimited(" (", ")", op.regions(ir), |p, &region| p.region_as(region, RegionStyle::Whole));
        }
        if let Some(dict) = op.attr_dict(ir) {
            self.text(" ");
            self.attr(dict);
        }
        self.text(" : ");
        self.functional_type(&op.operand_types(ir), &op.result_types(ir));
    }

    /// Prints ` loc(...)` if locations are asked for.
    #[inline]
    pub fn location(&mut self, loc: Loc) {
        if !self.options.debug_info {
            return;
        }
        self.text(" ");
        match (loc.origin(self.ir), loc.position(self.ir)) {
            (Some(origin), _) => self.attr(origin),
            (None, Some((file, line, column))) => {
                self.text("loc(");
                self.string(file.as_bytes());
                write!(self, ":{line}:{column})");
            }
            (None, None) => self.text("loc(unknown)"),
        }
    }

    /// Prints `%name: type`, and the location if locations are asked for.
    pub fn argument(&mut self, arg: Value) {
        self.value(arg);
        self.text(": ");
        self.ty(arg.ty(self));
        self.location(arg.loc(self));
    }

    /// Prints a region whose entry arguments the op has named. An implied terminator is left out where it can be.
    pub fn region(&mut self, region: Region) {
        self.region_as(region, RegionStyle::ArgsShown);
    }

    pub fn region_as(&mut self, region: Region, style: RegionStyle) {
        let (ir, def) = (self.ir, region.parent(self.ir).definition(self.ir));
        let outer_dialect = std::mem::replace(&mut self.default_dialect, def.default_dialect);
        let is_implied = |op: Op| {
            style != RegionStyle::Whole
                && def.terminator.is_some_and(|terminator| op.definition(ir) == terminator())
                && op.operands(ir).is_empty()
                && op.regions(ir).is_empty()
                && op.attr_dict(ir).is_none()
        };
        let mut predecessors = FxHashMap::<Block, SmallVec<[Block; 2]>>::default();
        for &block in region.blocks(ir) {
            block.successors(ir).iter().for_each(|&target| predecessors.entry(target).or_default().push(block));
        }
        self.text("{");
        for (position, &block) in region.blocks(ir).iter().enumerate() {
            let has_unnamed_args = style != RegionStyle::ArgsShown && !block.args(ir).is_empty();
            if position > 0 || has_unnamed_args || style == RegionStyle::Whole && block.first(ir).is_none() {
                self.block_header(block, predecessors.get(&block).map_or(&[], |list| list));
            }
            self.indent += 2;
            for op in block.ops(ir).filter(|&op| op.next(ir).is_some() || !is_implied(op)) {
                self.newline();
                self.op(op);
            }
            self.indent -= 2;
        }
        self.newline();
        self.text("}");
        self.default_dialect = outer_dialect;
    }

    fn block_header(&mut self, block: Block, predecessors: &[Block]) {
        self.newline();
        self.label(block);
        if !block.args(self).is_empty() {
            self.delimited("(", ")", block.args(self.ir), |p, &arg| p.argument(arg));
        }
        match predecessors.len() {
            0 if block.is_entry(self) => self.text(":"),
            0 => self.text(":  // no predecessors"),
            1 => self.text(":  // pred: "),
            count => write!(self, ":  // {count} preds: "),
        }
        self.separated(predecessors, |p, &block| p.label(block));
    }

    fn props<'n>(&self, op: Op, keep: impl Fn(usize, Attr) -> bool) -> Vec<(&'n str, Attr)> {
        let named = op.definition(self).props.iter().zip(op.props(self)).enumerate();
        let kept = named.filter_map(|(index, (prop, attr))| Some((prop.name, attr.filter(|&attr| keep(index, attr))?)));
        kept.collect()
    }

    /// Prints `prefix {...}` with the attributes of `op`, unless none is left. It leaves out the properties in the
    /// mask `shown`, those at their default, `operandSegmentSizes`, and the attributes called one of `hidden`.
    pub(super) fn remaining_attrs(&mut self, op: Op, prefix: &str, shown: u64, hidden: &[&str]) {
        let (ir, def) = (self.ir, op.definition(self.ir));
        let mut entries = self.props(op, |index, attr| {
            shown >> index & 1 == 0
                && def.segments != Some(index)
                && def.props[index].default.is_none_or(|default| default(ir) != attr)
        });
        entries.extend(op.attr_dict(ir).into_iter().flat_map(|dict| dict.entries(ir)));
        entries.retain(|entry| !hidden.contains(&entry.0));
        if !entries.is_empty() {
            self.text(prefix);
            self.entries(entries);
        }
    }

    /// Prints ` {...}` with the attributes of `op` but the properties that were `shown`, unless none is left.
    pub fn attr_dict(&mut self, op: impl Into<Op>, shown: &[Field]) {
        self.attr_dict_without(op, " ", shown, &[]);
    }

    /// Like [`attr_dict`](Self::attr_dict), after ` attributes`.
    pub fn attr_dict_with_keyword(&mut self, op: impl Into<Op>, shown: &[Field]) {
        self.attr_dict_without(op, " attributes ", shown, &[]);
    }

    /// Like [`attr_dict`](Self::attr_dict), after `prefix`, and without the attributes called one of `hidden`.
    pub fn attr_dict_without(&mut self, op: impl Into<Op>, prefix: &str, shown: &[Field], hidden: &[&str]) {
        let props = shown.iter().filter(|field| matches!(field, Field::Prop(_)));
        self.remaining_attrs(op.into(), prefix, props.fold(0, |mask, field| mask | 1 << field.index()), hidden);
    }
}
