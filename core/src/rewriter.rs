//! Building and editing at an insertion point.

use crate::decl::OpDef;
use crate::{Attr, Block, Ir, Loc, Mapping, Op, OpState, Point, Region, Type, Value};
use smallvec::SmallVec;
use std::ops::{Deref, DerefMut};

/// What an op's one result is known to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folded {
    Value(Value),
    Attr(Attr),
}

impl From<Value> for Folded {
    fn from(value: Value) -> Folded {
        Folded::Value(value)
    }
}

impl From<Attr> for Folded {
    fn from(attr: Attr) -> Folded {
        Folded::Attr(attr)
    }
}

/// The change that a pattern asks for. It runs with the insertion point before the matched op, and that op's location.
pub type Edit = Box<dyn FnOnce(&mut Rewriter)>;

/// The last line of a pattern that matched.
pub fn edit(change: impl FnOnce(&mut Rewriter) + 'static) -> Option<Edit> {
    Some(Box::new(change))
}

/// An [`Ir`] with a place where new ops go, one after another, and the location that they get.
pub struct Rewriter<'a> {
    ir: &'a mut Ir,
    /// Only ever `Before` or `End`, so that it stays behind what is inserted.
    point: Option<Point>,
    pub loc: Loc,
}

impl Deref for Rewriter<'_> {
    type Target = Ir;

    fn deref(&self) -> &Ir {
        self.ir
    }
}

impl DerefMut for Rewriter<'_> {
    fn deref_mut(&mut self) -> &mut Ir {
        self.ir
    }
}

impl<'a> Rewriter<'a> {
    /// A rewriter without an insertion point, whose new ops are in no block.
    pub fn new(ir: &'a mut Ir) -> Self {
        Rewriter { ir, point: None, loc: Loc::UNKNOWN }
    }

    /// A rewriter that inserts before `op`, with its location.
    pub fn before(ir: &'a mut Ir, op: impl Into<Op>) -> Self {
        let op = op.into();
        Rewriter { loc: op.loc(ir), point: op.block(ir).map(|_| Point::Before(op)), ir }
    }

    pub fn point(&self) -> Option<Point> {
        self.point
    }

    pub fn set_point(&mut self, point: Point) {
        let (block, next) = point.resolve(self);
        self.point = Some(next.map_or(Point::End(block), Point::Before));
    }

    /// Runs `build` at `point`, and then returns to the present point and location.
    pub fn at<R>(&mut self, point: Point, build: impl FnOnce(&mut Self) -> R) -> R {
        let saved = (self.point, self.loc);
        self.set_point(point);
        let result = build(self);
        (self.point, self.loc) = saved;
        result
    }

    /// Appends a block to `region` and goes there.
    pub fn start_block(&mut self, region: Region, arg_types: &[Type]) -> Block {
        let block = region.add_block(self, arg_types);
        self.point = Some(Point::End(block));
        block
    }

    /// Appends a block to `region`, lets `build` fill it given its arguments, and returns to the present point.
    pub fn fill<R>(&mut self, region: Region, arg_types: &[Type], build: impl FnOnce(&mut Self, &[Value]) -> R) -> R {
        let block = region.add_block(self, arg_types);
        let args = block.args(self).to_vec();
        self.at(Point::End(block), |rw| build(rw, &args))
    }

    /// Puts `op` at the insertion point, taking it from wherever it is.
    pub fn insert(&mut self, op: impl Into<Op>) -> Op {
        let op = op.into();
        self.step_past(op);
        if let Some(point) = self.point {
            self.ir.move_op(op, point);
        }
        op
    }

    /// Makes and inserts an op. The location is the rewriter's.
    pub fn create(&mut self, def: &'static OpDef, state: OpState) -> Op {
        let op = self.ir.new_op(def, OpState { loc: self.loc, ..state });
        self.insert(op)
    }

    /// Inserts a copy of `op` and all in it. `mapping` supplies operands and learns the new values.
    pub fn clone_op(&mut self, op: impl Into<Op>, mapping: &mut Mapping) -> Op {
        let copy = self.ir.clone_detached(op.into(), mapping);
        self.insert(copy)
    }

    /// Inserts a constant op of the dialect of `like`, or else of any dialect that can make this one.
    pub fn materialize(&mut self, like: Op, attr: Attr, ty: Type) -> Option<Value> {
        let own = self.registry().dialect(like.dialect_name(self)).and_then(|dialect| dialect.constant);
        own.and_then(|make| make(self, attr, ty)).or_else(|| {
            let all: Vec<_> = self.registry().dialects().iter().filter_map(|dialect| dialect.constant).collect();
            all.into_iter().find_map(|make| make(self, attr, ty))
        })
    }

    /// The result of a new op with one result or, if the op folds, what it folds to. The op is then erased.
    pub fn folded(&mut self, op: impl Into<Op>) -> Value {
        let op = op.into();
        let result = op.result(self, 0);
        let simpler = match op.fold(self).filter(|_| result.constant(self).is_none()) {
            Some(Folded::Value(value)) => Some(value),
            Some(Folded::Attr(attr)) => self.materialize(op, attr, result.ty(self)),
            None => None,
        };
        simpler.inspect(|&value| self.replace(op, &[value])).unwrap_or(result)
    }

    /// Gives the uses of the results of `op` to `values`, and erases it.
    pub fn replace(&mut self, op: impl Into<Op>, values: &[Value]) {
        let op = op.into();
        assert_eq!(op.results(self).len(), values.len(), "replacing '{}' takes a value for each result", op.name(self));
        for (index, &value) in values.iter().enumerate() {
            self.ir.replace_uses(op.result(self.ir, index), value);
        }
        self.erase(op);
    }

    /// Gives the uses of the results of `op` to those of `new`, and erases it.
    pub fn replace_with(&mut self, op: impl Into<Op>, new: impl Into<Op>) {
        let values = SmallVec::<[Value; 4]>::from_slice(new.into().results(self));
        self.replace(op, &values);
    }

    /// Erases `op` and all in it. An insertion point before it moves on to the next op.
    pub fn erase(&mut self, op: impl Into<Op>) {
        let op = op.into();
        self.step_past(op);
        self.ir.erase(op);
    }

    fn step_past(&mut self, op: Op) {
        if self.point == Some(Point::Before(op)) {
            self.set_point(Point::After(op));
        }
    }

    /// Moves all ops of `block`, its terminator too, to the insertion point, with `args` for its arguments.
    /// Erases the block.
    pub fn splice_block(&mut self, block: Block, args: &[Value]) {
        for (index, &value) in args.iter().enumerate() {
            self.ir.replace_uses(block.arg(self.ir, index), value);
        }
        for op in block.ops(self).collect::<Vec<_>>() {
            self.insert(op);
        }
        self.erase_block(block);
    }

    /// Like [`splice_block`](Self::splice_block), but erases the terminator and returns its operands.
    pub fn inline_block(&mut self, block: Block, args: &[Value]) -> Vec<Value> {
        let terminator = block.terminator(self);
        self.splice_block(block, args);
        let yielded = terminator.map(|op| op.operands(self).to_vec());
        terminator.into_iter().for_each(|op| self.erase(op));
        yielded.unwrap_or_default()
    }

    /// Moves `op` and all after it to a new block that follows its own.
    pub fn split_block(&mut self, op: Op) -> Block {
        let (block, _) = Point::Before(op).resolve(self);
        let tail = self.new_block();
        if let Some(region) = block.region(self) {
            let index = region.blocks(self).iter().rposition(|&other| other == block).map_or(0, |index| index + 1);
            region.insert_block(self, index, tail);
        }
        for moved in std::iter::successors(Some(op), |op| op.next(self)).collect::<Vec<_>>() {
            self.move_op(moved, Point::End(tail));
        }
        tail
    }
}
