//! Emits a statement for several points, an action at a time, so that their loads are in flight together and what
//! they have in common is loaded and computed once.

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;
use terrace_base::{arith, memref};
use terrace_core::prelude::{Mapping, Op, Point, Value};

use super::builder::{Builder, Truth};
use super::jam::{Slot, partition};
use super::memory::{Address, Buffer};
use crate::isl::{Expr, Result, Term};
use crate::model::{Action, MemoryOp, Statement};

/// Where one access of a statement goes.
pub struct Target {
    pub buffer: Buffer,
    /// Whether the first index is the slot's.
    pub by_slot: bool,
    /// The other indices. `None` is one that the source computes, counting from the last.
    pub indices: Vec<Option<Expr>>,
}

impl Target {
    pub fn new(buffer: Buffer, by_slot: bool, indices: &[Option<Term>]) -> Result<Self> {
        let indices = indices.iter().map(|index| index.as_ref().map(Term::to_expr).transpose()).try_collect()?;
        Ok(Self { buffer, by_slot, indices })
    }

    fn address(&self, b: &mut Builder, slot: &Slot, computed: &[Value]) -> Address {
        let index = |(position, index): (usize, &Option<Expr>)| match index {
            Some(index) => b.index(index, &slot.locals),
            None => b.linear(computed[computed.len() + position - self.indices.len()]),
        };
        let slot_index = self.by_slot.then(|| (slot.index as i64).into());
        slot_index.into_iter().chain(self.indices.iter().enumerate().map(index)).collect()
    }

    pub fn addresses(&self, b: &mut Builder, slots: &[Slot]) -> Vec<Address> {
        slots.iter().map(|slot| self.address(b, slot, &[])).collect()
    }
}

pub struct StatementEmitter<'a> {
    pub statement: &'a Statement,
    /// One for each access.
    pub targets: Vec<Target>,
    /// The copies, made in front of the nest, of the invariant values that are defined inside it.
    pub invariants: &'a Mapping,
}

/// For each value of the source, its value at each slot.
type Values = FxHashMap<Value, Vec<Value>>;

impl StatementEmitter<'_> {
    pub fn emit(&self, b: &mut Builder, slots: &[Slot]) -> Result<()> {
        let (outer_loc, mut values) = (b.rw.loc, Values::default());
        for action in &self.statement.actions {
            let (result, computed) = match *action {
                Action::Load { access, result } => (result, self.load(b, access, slots)),
                Action::Store { access, value } => {
                    self.store(b, access, slots, &self.at_slots(&values, value, slots.len()))?;
                    continue;
                }
                Action::StoreIf { access, value, condition } => {
                    let [stored, conditions] = [value, condition].map(|one| self.at_slots(&values, one, slots.len()));
                    for (slot, stored, condition) in izip!(slots.chunks(1), stored.chunks(1), conditions) {
                        b.when(Truth::Computed(condition), |b| self.store(b, access, slot, stored))?;
                    }
                    continue;
                }
                Action::Index { result, ref term } => {
                    let expr = term.to_expr()?;
                    let index = |slot: &Slot| {
                        let index = b.index(&expr, &slot.locals);
                        b.value_as(&index, result.ty(&b.rw))
                    };
                    (result, slots.iter().map(index).collect())
                }
                Action::Copy { result, value } => (result, self.at_slots(&values, value, slots.len())),
                Action::Initialise { access, value } => {
                    let values = vec![b.constant(value); slots.len()];
                    self.store(b, access, slots, &values)?;
                    continue;
                }
                Action::Accumulate { access, value, operation } => {
                    let pairs = self.load(b, access, slots).into_iter().zip(self.at_slots(&values, value, slots.len()));
                    let totals =
                        pairs.map(|(total, part)| arith::combine(&mut b.rw, operation.kind, total, part)).collect_vec();
                    self.store(b, access + 1, slots, &totals)?;
                    continue;
                }
                Action::Op { op, access } => {
                    self.copy_op(b, op, access, slots, &mut values);
                    continue;
                }
            };
            values.insert(result, computed);
        }
        b.rw.loc = outer_loc;
        Ok(())
    }

    fn at_slots(&self, values: &Values, value: Value, slots: usize) -> Vec<Value> {
        values.get(&value).cloned().unwrap_or_else(|| vec![self.invariants.get(value); slots])
    }

    fn load(&self, b: &mut Builder, access: usize, slots: &[Slot]) -> Vec<Value> {
        b.rw.loc = self.statement.accesses[access].loc;
        let addresses = self.targets[access].addresses(b, slots);
        b.load(self.targets[access].buffer, &addresses)
    }

    fn store(&self, b: &mut Builder, access: usize, slots: &[Slot], values: &[Value]) -> Result<()> {
        b.rw.loc = self.statement.accesses[access].loc;
        let target = &self.targets[access];
        let only = self.statement.accesses[access].only.as_ref();
        let condition = only.map_or(Ok(Expr::Int(1)), |only| only.to_expr(&self.statement.domain))?;
        let value_of: FxHashMap<_, _> = slots.iter().map(|slot| slot.index).zip(values.iter().copied()).collect();
        for (truth, slots) in partition(slots, |slot| b.truth(&condition, &slot.locals)) {
            b.when(truth, |b| -> Result<()> {
                let addresses = target.addresses(b, &slots);
                b.store(target.buffer, &addresses, &slots.iter().map(|slot| value_of[&slot.index]).collect_vec());
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Copies `op` for each slot, or for each set of operands if it touches no memory.
    fn copy_op(&self, b: &mut Builder, op: Op, first_access: usize, slots: &[Slot], values: &mut Values) {
        let accesses_in = |b: &Builder, op: Op| op.walk(&b.rw).filter_map(|op| MemoryOp::of(op, &b.rw)).collect_vec();
        let touches_memory = !accesses_in(b, op).is_empty();
        let inputs = op.operands(&b.rw).iter().copied().chain(op.captures(&b.rw)).collect_vec();
        let columns = inputs.iter().map(|&input| self.at_slots(values, input, slots.len())).collect_vec();
        let sources = op.results(&b.rw).to_vec();
        let mut results = vec![Vec::new(); sources.len()];
        let mut copies = FxHashMap::<Vec<Value>, Vec<Value>>::default();
        for (position, slot) in slots.iter().enumerate() {
            let operands = columns.iter().map(|column| column[position]).collect_vec();
            if touches_memory || !copies.contains_key(&operands) {
                let mut mapping = Mapping::new();
                mapping.insert_all(&inputs, &operands);
                let copy = b.rw.clone_op(op, &mut mapping);
                let mut outputs = copy.results(&b.rw).to_vec();
                for (access, target) in accesses_in(b, copy).into_iter().zip(&self.targets[first_access..]) {
                    let is_whole = access.op == copy;
                    let loaded = redirect(b, access, target, slot);
                    if is_whole {
                        outputs = loaded;
                    }
                }
                copies.insert(operands.clone(), outputs);
            }
            results.iter_mut().zip(&copies[&operands]).for_each(|(column, &value)| column.push(value));
        }
        values.extend(sources.into_iter().zip(results));
    }
}

/// Replaces a copied load or store by one on its target. Returns the new op's results.
fn redirect(b: &mut Builder, access: MemoryOp, target: &Target, slot: &Slot) -> Vec<Value> {
    let results = b.at(Point::Before(access.op), |b| {
        b.rw.loc = access.op.loc(&b.rw);
        let computed = if target.indices.contains(&None) { access.emit_indices(&mut b.rw) } else { Vec::new() };
        let address = target.address(b, slot, &computed);
        let indices = b.values(&address);
        match access.stored(&b.rw) {
            Some(value) => {
                memref::store(&mut b.rw, value, target.buffer.memref, &indices);
                Vec::new()
            }
            None => vec![memref::load(&mut b.rw, target.buffer.memref, &indices)],
        }
    });
    b.rw.replace(access.op, &results);
    results
}
