//! What has been read of the present op, and turning that into the op.

use super::{Argument, BlockRef, Brace, Parser, ValueRef};
use crate::decl::{Arity, GroupDef, UNREGISTERED};
use crate::{Attr, Diagnostic, Field, Loc, Op, OpDef, OpState, Result, Type, Value};
use smallvec::SmallVec;

/// The group of entries that were given for all operands, or all results, at once.
const ALL: usize = usize::MAX;

/// Entries are tagged with the position of their field, and may come in any order of fields.
pub(super) struct Record {
    pub def: &'static OpDef,
    operands: Vec<(usize, ValueRef)>,
    operand_types: Vec<(usize, Type)>,
    result_types: Vec<(usize, Type)>,
    props: Vec<Option<Attr>>,
    attrs: Option<Attr>,
    successors: Vec<BlockRef>,
    /// `None` for a region that the text leaves out.
    pub regions: Vec<Option<(Brace, Vec<Argument>)>>,
}

impl Default for Record {
    fn default() -> Record {
        let (operands, operand_types, result_types, props, attrs, successors, regions) = Default::default();
        Record { def: &UNREGISTERED, operands, operand_types, result_types, props, attrs, successors, regions }
    }
}

impl Record {
    pub fn start(&mut self, def: &'static OpDef) {
        self.def = def;
        self.clear();
    }

    pub fn clear(&mut self) {
        self.operands.clear();
        self.operand_types.clear();
        self.result_types.clear();
        self.props.clear();
        self.props.resize(self.def.props.len(), None);
        self.attrs = None;
        self.successors.clear();
        self.regions.clear();
    }
}

fn group_of(field: Field) -> usize {
    if let Field::AllOperands | Field::AllResults = field { ALL } else { field.index() }
}

/// Sorts entries by group, or deals those given all at once out to `groups`.
fn arrange<T>(entries: &mut [(usize, T)], groups: &[GroupDef]) {
    if entries.first().is_none_or(|entry| entry.0 != ALL) {
        return entries.sort_by_key(|entry| entry.0);
    }
    let mut spare = entries.len().saturating_sub(groups.iter().filter(|group| group.arity == Arity::One).count());
    let mut entries = entries.iter_mut();
    for (index, group) in groups.iter().enumerate() {
        let count = if group.arity == Arity::One { 1 } else { std::mem::take(&mut spare) };
        entries.by_ref().take(count).for_each(|entry| entry.0 = index);
    }
}

fn first_in(types: &[(usize, Type)], group: usize) -> Option<Type> {
    types.iter().find(|entry| entry.0 == group).map(|entry| entry.1)
}

impl Parser<'_> {
    /// The declaration of the op being read.
    pub fn op_def(&self) -> &'static OpDef {
        self.record.def
    }

    #[inline]
    pub fn add_operands(&mut self, field: Field, operands: impl IntoIterator<Item = ValueRef>) {
        self.record.operands.extend(operands.into_iter().map(|operand| (group_of(field), operand)));
    }

    /// Gives the types of an operand or result field. Those that the declaration implies may be left out.
    #[inline]
    pub fn add_types(&mut self, field: Field, types: impl IntoIterator<Item = Type>) {
        let list = if field.is_result() { &mut self.record.result_types } else { &mut self.record.operand_types };
        list.extend(types.into_iter().map(|ty| (group_of(field), ty)));
    }

    /// How many operands a field has been given so far.
    pub fn operand_count(&self, field: Field) -> usize {
        self.record.operands.iter().filter(|entry| entry.0 == group_of(field)).count()
    }

    /// Whether an operand field, or any for `AllOperands`, has been given operands so far.
    pub(super) fn has_operands(&self, field: Field) -> bool {
        match field {
            Field::AllOperands => !self.record.operands.is_empty(),
            _ => !field.is_result() && self.operand_count(field) > 0,
        }
    }

    /// The first type that a field has been given so far.
    pub fn recorded_type(&self, field: Field) -> Option<Type> {
        match field {
            Field::Prop(index) => self.record.props[index]?.ty(self),
            _ if field.is_result() => first_in(&self.record.result_types, group_of(field)),
            _ => first_in(&self.record.operand_types, group_of(field)),
        }
    }

    pub fn set_prop(&mut self, field: Field, attr: Attr) {
        self.record.props[field.index()] = Some(attr);
    }

    /// The attribute that a property has been given so far.
    pub fn recorded_prop(&self, field: Field) -> Option<Attr> {
        self.record.props[field.index()]
    }

    /// Adds the entries of a dictionary. Those that name a property set it.
    #[inline]
    pub fn add_attrs(&mut self, dict: Attr) {
        if dict != Attr::EMPTY_DICT {
            self.merge_attrs(dict);
        }
    }

    fn merge_attrs(&mut self, dict: Attr) {
        let (ir, record) = (&*self.ir, &mut self.record);
        let mut others = Vec::new();
        for (name, attr) in dict.entries(ir) {
            match record.def.prop_index(name) {
                Some(index) => record.props[index] = Some(attr),
                None => others.push((name, attr)),
            }
        }
        record.attrs = Some(match record.attrs {
            None if others.len() == dict.entries(ir).count() => dict,
            earlier => Attr::dict(ir, others.into_iter().chain(earlier.into_iter().flat_map(|dict| dict.entries(ir)))),
        });
    }

    /// Sets the property or other attribute called `name`.
    pub fn add_attr(&mut self, name: &str, attr: Attr) {
        self.add_attrs(Attr::dict(self, [(name, attr)]));
    }

    pub fn add_successor(&mut self, label: BlockRef) {
        self.record.successors.push(label);
    }

    /// Gives the next region, with the arguments of its entry block. Regions that are never given stay empty.
    pub fn add_region(&mut self, brace: Brace, args: impl Into<Vec<Argument>>) {
        self.record.regions.push(Some((brace, args.into())));
    }

    /// Gives the next region, and leaves empty any before `index` that were not given.
    pub(super) fn add_region_from(&mut self, index: usize, brace: Brace, args: Vec<Argument>) {
        self.record.regions.resize(index.max(self.record.regions.len()), None);
        self.add_region(brace, args);
    }

    fn implied_type(&self, group: Option<&GroupDef>) -> Option<Type> {
        self.record.def.infer(self, group?.rule, &|field| self.recorded_type(field))
    }

    /// Completes the types of the operands, and looks their names up.
    fn resolve_operands(&mut self, loc: Loc) -> Result<SmallVec<[Value; 8]>> {
        let Record { def, operands, operand_types: types, .. } = &mut self.record;
        let (def, is_flat) = (*def, types.first().is_some_and(|entry| entry.0 == ALL));
        arrange(operands, def.operands);
        if is_flat {
            types.iter_mut().zip(operands.iter()).for_each(|(ty, operand)| ty.0 = operand.0);
        } else {
            types.sort_by_key(|entry| entry.0);
        }
        let mismatch = |p: &Self| {
            let (operands, types) = (p.record.operands.len(), p.record.operand_types.len());
            Diagnostic::error(
                loc,
                format_args!("the {operands} operands of this op do not match the {types} types given"),
            )
        };
        let (mut values, mut next_type) = (SmallVec::new(), 0);
        let (mut last_group, mut was_given) = (None, is_flat);
        for index in 0..self.record.operands.len() {
            let (group, name) = self.record.operands[index];
            let given = self.record.operand_types.get(next_type).filter(|entry| entry.0 == group).map(|entry| entry.1);
            if given.is_none() && was_given && (is_flat || last_group == Some(group)) {
                return Err(mismatch(self));
            }
            (last_group, was_given) = (Some(group), given.is_some());
            next_type += usize::from(was_given);
            let ty = given.or_else(|| self.implied_type(def.operands.get(group)));
            values.push(self.use_value(name, ty)?);
        }
        if next_type < self.record.operand_types.len() { Err(mismatch(self)) } else { Ok(values) }
    }

    /// Adds the types of single results that the declaration implies.
    fn infer_results(&mut self, loc: Loc, operands: &[Value]) -> Result<()> {
        let def = self.record.def;
        for (index, group) in def.results.iter().enumerate().filter(|(_, group)| group.arity == Arity::One) {
            if first_in(&self.record.result_types, index).is_none() {
                let known = |field| match field {
                    Field::Operand(group) => {
                        let position = self.record.operands.iter().position(|entry| entry.0 == group);
                        position.map(|position| operands[position].ty(self)).or_else(|| self.recorded_type(field))
                    }
                    _ => self.recorded_type(field),
                };
                let ty = def.infer(self, group.rule, &known).ok_or_else(|| {
                    let message = format_args!("the type of '{}' does not follow from this '{}'", group.name, def.name);
                    Diagnostic::error(loc, message)
                })?;
                let position = self.record.result_types.partition_point(|entry| entry.0 < index);
                self.record.result_types.insert(position, (index, ty));
            }
        }
        Ok(())
    }

    /// Makes the recorded op. For a custom form, it first adds what the syntax leaves out.
    pub(super) fn create(&mut self, kind: u32, loc: Loc, is_custom: bool) -> Result<Op> {
        let def = self.record.def;
        arrange(&mut self.record.result_types, def.results);
        let operands = &self.resolve_operands(loc)?;
        for (prop, attr) in def.props.iter().zip(&mut self.record.props) {
            *attr = attr.or_else(|| prop.default.map(|default| default(self.ir)));
        }
        if is_custom {
            self.infer_results(loc, operands)?;
            let fixed = def.regions.iter().filter(|region| !region.variadic).count();
            self.record.regions.resize(fixed.max(self.record.regions.len()), None);
            if let Some(slot) = def.segments {
                let size = |group| self.operand_count(Field::Operand(group)) as i64;
                let sizes: Vec<_> = (0..def.operands.len()).map(size).collect();
                self.record.props[slot].get_or_insert(Attr::dense_array(self.ir, Type::I32, &sizes));
            }
        }
        let mut successors = Vec::new();
        for index in 0..self.record.successors.len() {
            successors.push(self.use_block(self.record.successors[index]));
        }
        let Record { props, attrs, regions, result_types, .. } = &self.record;
        let result_types = &result_types.iter().map(|entry| entry.1).collect::<SmallVec<[Type; 4]>>();
        let (attrs, regions, successors) = (*attrs, regions.len(), &successors);
        Ok(self.ir.new_op_of_kind(kind, OpState { loc, operands, result_types, props, attrs, regions, successors }))
    }
}
