//! Loads and stores for all the points of a thread at once, as wide as their addresses allow.

use indexmap::IndexMap;
use itertools::{Itertools, izip};
use rustc_hash::{FxBuildHasher, FxHashMap};
use terrace_base::{memref, vector};
use terrace_core::prelude::{Type, Value};

use super::builder::{Builder, Key, Truth};
use super::linear::Linear;
use crate::isl::{Comparison, Result};

pub type Address = Vec<Linear>;

#[derive(Clone, Copy)]
pub struct Buffer {
    pub memref: Value,
    /// Every row starts at a multiple of this many elements, which is a power of two.
    pub alignment: i64,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Each access is made as it is asked for.
    Plain,
    /// An element that was loaded may be used again, until the enclosing [`Builder::scoped`] ends.
    Unchanging,
    /// The thread's own, and only indexed by constants. In straight-line code a load is the value last stored, and
    /// only the last store stays, which halves the ops of an unrolled loop.
    Registers,
}

impl Buffer {
    pub fn new(memref: Value, kind: Kind) -> Self {
        Self { memref, alignment: 1, kind }
    }
}

impl Builder<'_> {
    pub fn load(&mut self, buffer: Buffer, addresses: &[Address]) -> Vec<Value> {
        let key = |address: &Address| Key::Element(buffer.memref, address.clone());
        let recalled = |address: &Address| match buffer.kind {
            Kind::Plain => None,
            Kind::Unchanging => self.recall(&key(address)),
            Kind::Registers => {
                self.private_stores.get(&(buffer.memref, address.clone())).map(|store| store.value(&self.rw))
            }
        };
        let mut loaded: FxHashMap<&Address, Value> = addresses.iter().filter_map(|a| Some((a, recalled(a)?))).collect();
        for run in runs(addresses.iter().filter(|address| !loaded.contains_key(address)), buffer.alignment) {
            let whole = self.load_run(buffer, &run);
            loaded.extend(self.unpack(run, whole));
        }
        if buffer.kind == Kind::Unchanging {
            addresses.iter().for_each(|address| self.remember(key(address), loaded[address]));
        }
        addresses.iter().map(|address| loaded[address]).collect()
    }

    /// For each of `loads` in turn, the elements where its condition holds, and zeros elsewhere. Nothing uses a value
    /// under the condition, so the loads become predicated instructions, and none waits for another. All are inside a
    /// branch on `any`, out of which `ptxas` cannot move one down to its use, as it otherwise does to save a register.
    pub fn load_together(&mut self, any: Truth, loads: &[(Truth, Buffer, &[Address])]) -> Result<Vec<Value>> {
        let runs = loads.iter().map(|(_, buffer, addresses)| runs(addresses.iter(), buffer.alignment)).collect_vec();
        let zeros =
            izip!(loads, &runs).map(|(load, runs)| runs.iter().map(|run| self.zeros(load.1, run)).collect_vec());
        let zeros = zeros.collect_vec();
        let wholes = self.branch(any, &self.rw.types_of(&zeros.concat()), |b, any| -> Result<_> {
            let each = izip!(loads, &runs, &zeros).map(|(&(condition, buffer, _), runs, zeros)| {
                b.branch(if any { condition } else { Truth::Known(false) }, &b.rw.types_of(zeros), |b, holds| {
                    Ok(if holds { runs.iter().map(|run| b.load_run(buffer, run)).collect() } else { zeros.clone() })
                })
            });
            each.flatten_ok().collect()
        })?;
        let (mut wholes, mut values) = (wholes.into_iter(), Vec::new());
        for ((_, _, addresses), runs) in izip!(loads, runs) {
            let loaded: FxHashMap<_, _> =
                runs.into_iter().zip(&mut wholes).flat_map(|(run, whole)| self.unpack(run, whole)).collect();
            values.extend(addresses.iter().map(|address| loaded[address]));
        }
        Ok(values)
    }

    /// What stands for a run that is not loaded.
    fn zeros(&mut self, buffer: Buffer, run: &[&Address]) -> Value {
        let zero = self.zero(memref::type_of(buffer.memref, &self.rw).element);
        if run.len() == 1 { zero } else { vector::FromElements::emit(&mut self.rw, &vec![zero; run.len()]) }
    }

    /// A vector of the run's elements, or its one element.
    fn load_run(&mut self, buffer: Buffer, run: &[&Address]) -> Value {
        let indices = self.values(run[0]);
        if run.len() == 1 {
            return memref::load(&mut self.rw, buffer.memref, &indices);
        }
        let (ty, bytes) = self.vector_type(buffer, run.len());
        vector::Load::build(&mut self.rw, buffer.memref, &indices, ty, None, bytes).result(&self.rw)
    }

    fn unpack<'a>(&mut self, run: Vec<&'a Address>, whole: Value) -> Vec<(&'a Address, Value)> {
        if let [address] = run[..] {
            return vec![(address, whole)];
        }
        run.into_iter().enumerate().map(|(lane, a)| (a, vector::Extract::emit(&mut self.rw, whole, lane))).collect()
    }

    /// The addresses differ, since no two points write one element.
    pub fn store(&mut self, buffer: Buffer, addresses: &[Address], values: &[Value]) {
        let value_at: FxHashMap<_, _> = addresses.iter().zip(values.iter().copied()).collect();
        for run in runs(addresses.iter(), buffer.alignment) {
            let indices = self.values(run[0]);
            match run.iter().map(|address| value_at[address]).collect_vec()[..] {
                [value] => {
                    let store = memref::store(&mut self.rw, value, buffer.memref, &indices);
                    if buffer.kind == Kind::Registers
                        && let Some(overwritten) = self.private_stores.insert((buffer.memref, run[0].clone()), store)
                    {
                        self.rw.erase(overwritten);
                    }
                }
                ref lanes => {
                    let (whole, bytes) =
                        (vector::FromElements::emit(&mut self.rw, lanes), self.vector_type(buffer, lanes.len()).1);
                    vector::Store::build(&mut self.rw, whole, buffer.memref, &indices, None, bytes);
                }
            }
        }
    }

    /// The type of `lanes` elements of the buffer, and its size in bytes.
    fn vector_type(&self, buffer: Buffer, lanes: usize) -> (Type, Option<i64>) {
        let element = memref::type_of(buffer.memref, &self.rw).element;
        let bytes = element.byte_width(&self.rw).map(|bytes| (bytes * lanes) as i64);
        (Type::vector(&self.rw, &[lanes as i64], element), bytes)
    }

    /// Whether every row of a row-major memref starts at a multiple of `elements` elements of `bytes` bytes.
    pub fn is_aligned(&mut self, source: Value, elements: i64, bytes: i64) -> Truth {
        let address = self.once(Key::Address(source), |b| {
            memref::ExtractAlignedPointerAsIndex::build(&mut b.rw, source).result(&b.rw)
        });
        let rank = memref::type_of(source, &self.rw).rank();
        let row = if rank > 1 { self.size(source, rank - 1) } else { 0.into() };
        let [base, rows] = [(Linear::of(address), elements * bytes), (row, elements)].map(|(amount, unit)| {
            let excess = self.modulo(&amount, &unit.into());
            self.compare(&excess, Comparison::Equal, &0.into())
        });
        self.and(base, rows)
    }
}

/// The distinct addresses, in aligned runs of neighbours of at most `widest`, and otherwise in order.
fn runs<'a>(addresses: impl Iterator<Item = &'a Address>, widest: i64) -> Vec<Vec<&'a Address>> {
    if widest == 1 {
        return addresses.unique().map(|address| vec![address]).collect();
    }
    // The rest has terms only if the place within a run is unknown, and such a run is never whole.
    let mut candidates = IndexMap::<_, Vec<&Address>, FxBuildHasher>::default();
    for address in addresses.unique() {
        let (quotient, rest) = address[address.len() - 1].split(widest);
        candidates.entry((&address[..address.len() - 1], quotient, rest.terms)).or_default().push(address);
    }
    let mut all = Vec::new();
    for ((_, _, unknown), mut members) in candidates {
        if unknown.is_empty() && members.len() == widest as usize {
            members.sort_by_key(|address| address[address.len() - 1].constant);
            all.push(members);
        } else {
            all.extend(runs(members.into_iter(), widest / 2));
        }
    }
    all
}
