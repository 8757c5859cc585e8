//! Makes control flow, and remembers what has been computed on the way to the insertion point.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use terrace_base::{arith, memref, scf};
use terrace_core::prelude::{Attr, Point, Region, Rewriter, Type, Value};

use super::linear::Linear;
use crate::isl::{Comparison, Var};

pub struct Builder<'a> {
    pub rw: Rewriter<'a>,
    /// Only values that dominate the insertion point: those of a region are dropped when it ends.
    known: IndexMap<Key, Value, FxBuildHasher>,
    /// The values of the variables that are the same at all points of a thread.
    pub(super) vars: FxHashMap<Var, Linear>,
    /// The greatest value of each index that is known not to be negative.
    pub(super) greatest: FxHashMap<Value, i64>,
    /// The last store to each element of a private buffer, since a region was last entered or left.
    pub(super) private_stores: FxHashMap<(Value, Vec<Linear>), memref::Store>,
}

/// Says what a value is, so that it is computed once.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    Constant(Attr),
    Index(Linear),
    /// The op of this name, on these operands.
    Binary(&'static str, Value, Value),
    Compare(Comparison, Value, Value),
    Select(Value, Value, Value),
    Narrow(Value),
    Size(Value, usize),
    Address(Value),
    /// An element of a memref that does not change while the key is known.
    Element(Value, Vec<Linear>),
}

/// A condition that may be known already.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Truth {
    Known(bool),
    Computed(Value),
}

impl<'a> Builder<'a> {
    pub fn new(rw: Rewriter<'a>) -> Self {
        let (known, vars, greatest, private_stores) = Default::default();
        Self { rw, known, vars, greatest, private_stores }
    }

    pub fn bind(&mut self, var: Var, value: Linear) {
        self.vars.insert(var, value);
    }

    pub fn recall(&self, key: &Key) -> Option<Value> {
        self.known.get(key).copied()
    }

    pub fn remember(&mut self, key: Key, value: Value) {
        self.known.entry(key).or_insert(value);
    }

    pub fn once(&mut self, key: Key, make: impl FnOnce(&mut Self) -> Value) -> Value {
        self.recall(&key).unwrap_or_else(|| {
            let value = make(self);
            self.remember(key, value);
            value
        })
    }

    pub fn constant(&mut self, attr: Attr) -> Value {
        self.once(Key::Constant(attr), |b| arith::constant(&mut b.rw, attr))
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        self.constant(Attr::from_bits(&self.rw, 0, ty))
    }

    pub fn boolean(&mut self, truth: Truth) -> Value {
        match truth {
            Truth::Known(known) => self.constant(Attr::bool(known)),
            Truth::Computed(value) => value,
        }
    }

    /// Forgets afterwards what `build` computes.
    pub fn scoped<R>(&mut self, build: impl FnOnce(&mut Self) -> R) -> R {
        let known = self.known.len();
        let result = build(self);
        self.known.truncate(known);
        result
    }

    /// Runs `build` at `point`, which the insertion point must dominate.
    pub fn at<R>(&mut self, point: Point, build: impl FnOnce(&mut Self) -> R) -> R {
        let resume = self.rw.point();
        self.rw.set_point(point);
        self.private_stores.clear();
        let result = self.scoped(build);
        self.private_stores.clear();
        resume.into_iter().for_each(|point| self.rw.set_point(point));
        result
    }

    /// Runs `build` at `point`, where it computes again whatever it needs: a kernel should not be handed what it can
    /// work out in an instruction or two.
    pub fn afresh<R>(&mut self, point: Point, build: impl FnOnce(&mut Self) -> R) -> R {
        let known = std::mem::take(&mut self.known);
        let result = self.at(point, build);
        self.known = known;
        result
    }

    /// Gives an `scf` op's region a block that yields what `build` returns.
    fn fill<E>(
        &mut self,
        region: Region,
        args: &[Type],
        build: impl FnOnce(&mut Self, &[Value]) -> Result<Vec<Value>, E>,
    ) -> Result<(), E> {
        let block = region.add_block(&mut self.rw, args);
        let args = block.args(&self.rw).to_vec();
        self.at(Point::End(block), |b| {
            let yielded = build(b, &args)?;
            scf::Yield::build(&mut b.rw, &yielded);
            Ok(())
        })
    }

    pub fn when<E>(&mut self, condition: Truth, then: impl FnOnce(&mut Self) -> Result<(), E>) -> Result<(), E> {
        match condition {
            Truth::Known(false) => Ok(()),
            Truth::Known(true) => then(self),
            Truth::Computed(condition) => {
                let op = scf::If::build(&mut self.rw, condition, &[]);
                self.fill(op.then_region(&self.rw), &[], |b, _| then(b).map(|()| Vec::new()))
            }
        }
    }

    /// The values, of these types, that `side` gives for the value of the condition.
    pub fn branch<E>(
        &mut self,
        condition: Truth,
        types: &[Type],
        mut side: impl FnMut(&mut Self, bool) -> Result<Vec<Value>, E>,
    ) -> Result<Vec<Value>, E> {
        match condition {
            Truth::Known(known) => side(self, known),
            Truth::Computed(condition) => {
                let op = scf::If::build(&mut self.rw, condition, types);
                self.fill(op.then_region(&self.rw), &[], |b, _| side(b, true))?;
                self.fill(op.else_region(&self.rw), &[], |b, _| side(b, false))?;
                Ok(op.results(&self.rw).to_vec())
            }
        }
    }

    /// A loop over `first..=last`, or its body alone if that is one iteration.
    pub fn repeat<E>(
        &mut self,
        (first, last): (&Linear, &Linear),
        step: i64,
        body: impl FnOnce(&mut Self, Linear) -> Result<(), E>,
    ) -> Result<(), E> {
        let span = last - first;
        match span.as_constant() {
            Some(..0) => return Ok(()),
            Some(span) if span < step => return body(self, first.clone()),
            _ => {}
        }
        // Counting from zero keeps `first` in the counter's sum, where subscripts can cancel it.
        let [zero, end, stride] = [Linear::from(0), &span + 1, Linear::from(step)].map(|index| self.value(&index));
        let op = scf::For::build(&mut self.rw, zero, end, stride, &[], &[], false);
        self.fill(op.body(&self.rw), &[Type::INDEX], |b, args| {
            b.greatest.insert(args[0], i64::MAX);
            body(b, first + &Linear::of(args[0])).map(|()| Vec::new())
        })
    }

    /// Like [`repeat`](Self::repeat) by ones, for a loop that would only waste code and registers if it were unrolled.
    pub fn rolled<E>(
        &mut self,
        bounds: (&Linear, &Linear),
        body: impl FnOnce(&mut Self, Linear) -> Result<(), E>,
    ) -> Result<(), E> {
        self.repeat(bounds, 1, |b, counter| {
            let own = counter.terms.iter().find(|term| !bounds.0.terms.contains(term));
            own.and_then(|(own, _)| own.arg_owner(&b.rw))
                .inspect(|op| op.set_attr(&mut b.rw, "terrace.rolled", Attr::UNIT));
            body(b, counter)
        })
    }

    /// A loop over `first..end` that carries values: `body` gets the counter and them, and gives their next values.
    pub fn fold<E>(
        &mut self,
        (first, end): (&Linear, &Linear),
        step: &Linear,
        inits: &[Value],
        body: impl FnOnce(&mut Self, Linear, &[Value]) -> Result<Vec<Value>, E>,
    ) -> Result<Vec<Value>, E> {
        let [first, end, step] = [first, end, step].map(|index| self.value(index));
        let types = self.rw.types_of(inits);
        let op = scf::For::build(&mut self.rw, first, end, step, inits, &types, false);
        let args = [&[Type::INDEX], &types[..]].concat();
        self.fill(op.body(&self.rw), &args, |b, args| body(b, Linear::of(args[0]), &args[1..]))?;
        Ok(op.results(&self.rw).to_vec())
    }

    /// Runs `body` once, and again on the value that it gives for as long as the condition that it gives holds.
    pub fn do_while<E>(
        &mut self,
        init: Value,
        body: impl FnOnce(&mut Self, Value) -> Result<(Value, Truth), E>,
    ) -> Result<(), E> {
        let types = [init.ty(&self.rw)];
        let op = scf::While::build(&mut self.rw, &[init], &types);
        let block = op.before(&self.rw).add_block(&mut self.rw, &types);
        self.at(Point::End(block), |b| {
            let (next, again) = body(b, block.args(&b.rw)[0])?;
            let again = b.boolean(again);
            scf::Condition::build(&mut b.rw, again, &[next]);
            Ok(())
        })?;
        self.fill(op.after(&self.rw), &types, |_, args| Ok(args.to_vec()))
    }
}
