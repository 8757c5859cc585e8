//! Rewrites until no illegal op is left, and changes types on the way.
//!
//! While some ops have the new types and others the old, casts stand between them. They cancel as both sides get
//! converted, and stay only next to ops that keep an old type.

use super::{Patterns, rewrite_budget};
use crate::{Attr, Edit, Field, Ir, Op, OpType, Point, Result, Rewriter, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

type Test<'a> = Box<dyn Fn(Op, &Ir) -> bool + 'a>;
type TypeRule<'a> = Box<dyn Fn(&Ir, Type) -> Option<Type> + 'a>;

/// Inserts an op with one operand and one result, which gives a value another type.
type Cast = fn(&mut Rewriter, Value, Type) -> Op;

/// Ops are legal unless something here says otherwise.
#[derive(Default)]
pub struct Conversion<'a> {
    illegal_dialects: Vec<&'a str>,
    /// For single ops, which overrule their dialect: whether an op is legal.
    op_rules: FxHashMap<&'static str, Test<'a>>,
    retyped_dialects: Vec<&'a str>,
    patterns: Patterns<'a>,
    types: Option<(TypeRule<'a>, Cast)>,
}

impl<'a> Conversion<'a> {
    pub fn new() -> Self {
        Conversion::default()
    }

    pub fn illegal_dialect(mut self, name: &'a str) -> Self {
        self.illegal_dialects.push(name);
        self
    }

    pub fn illegal<O: OpType>(self) -> Self {
        self.legal_if::<O>(|_, _| false)
    }

    /// Decides for each op of type `O`, whatever holds for its dialect.
    pub fn legal_if<O: OpType>(mut self, is_legal: impl Fn(O, &Ir) -> bool + 'a) -> Self {
        self.op_rules.insert(O::def().name, Box::new(move |op, ir| is_legal(O::from_op(op), ir)));
        self
    }

    /// Adds a way to replace an illegal op. The match sees the op as it was. When the edit runs, the op's operands
    /// have the new types, and it may replace the results by values of the new types.
    pub fn pattern<O: OpType>(mut self, pattern: impl Fn(O, &Ir) -> Option<Edit> + 'a) -> Self {
        self.patterns.add(pattern);
        self
    }

    /// Sets the new type of each type that changes, and the op that stands between the two.
    pub fn convert_types(mut self, convert: impl Fn(&Ir, Type) -> Option<Type> + 'a, cast: Cast) -> Self {
        self.types = Some((Box::new(convert), cast));
        self
    }

    /// Lets the ops of a dialect stay and take the new types, in their operands, results, block arguments and type
    /// properties. That suits functions, calls, loops and branches.
    pub fn retype_dialect(mut self, name: &'a str) -> Self {
        self.retyped_dialects.push(name);
        self
    }

    fn is_legal(&self, op: Op, ir: &Ir) -> bool {
        match self.op_rules.get(op.name(ir)) {
            Some(is_legal) => is_legal(op, ir),
            None => !self.illegal_dialects.contains(&op.dialect_name(ir)),
        }
    }

    fn converted(&self, ir: &Ir, ty: Type) -> Type {
        let Some((convert, _)) = &self.types else { return ty };
        convert(ir, ty).unwrap_or_else(|| {
            let all = |types: &[Type]| types.iter().map(|&ty| self.converted(ir, ty)).collect::<Vec<_>>();
            ty.as_function(ir)
                .map_or(ty, |function| Type::function(ir, &all(&function.inputs), &all(&function.results)))
        })
    }

    /// Converts the ops inside `root`, outermost first, and then the illegal ops that the patterns made.
    pub fn run(&self, ir: &mut Ir, root: Op) -> Result<()> {
        let mut pending: Vec<Op> = root.walk(ir).skip(1).collect();
        pending.reverse();
        let (mut budget, mut casts) = (rewrite_budget(pending.len()), Casts { conversion: self, ops: Vec::new() });
        while let Some(op) = pending.pop() {
            if op.is_erased(ir) {
                continue;
            }
            if self.is_legal(op, ir) {
                if self.retyped_dialects.contains(&op.dialect_name(ir)) {
                    casts.retype(ir, op);
                }
                continue;
            }
            let change = self.patterns.first_match(op, ir).filter(|_| budget > 0);
            let change = change.ok_or_else(|| op.error(ir, "is illegal here, and no pattern converts it"))?;
            casts.surround(ir, op);
            let first_new = ir.op_count();
            change(&mut Rewriter::before(ir, op));
            pending.extend((first_new..ir.op_count()).rev().map(Op::at).chain([op]));
            budget -= 1;
        }
        casts.cancel(ir);
        Ok(())
    }
}

/// The casts that one run has inserted.
struct Casts<'c, 'a> {
    conversion: &'c Conversion<'a>,
    ops: Vec<Op>,
}

impl Casts<'_, '_> {
    /// If the type of `value` is to change, a cast of it at `point`, to the new type or to the one that it has.
    fn cast(&mut self, ir: &mut Ir, near: Op, point: Point, value: Value, to_new: bool) -> Option<Op> {
        let (old, new) = (value.ty(ir), self.conversion.converted(ir, value.ty(ir)));
        let (_, make) = self.conversion.types.as_ref().filter(|_| old != new)?;
        let cast = Rewriter::before(ir, near).at(point, |rw| make(rw, value, if to_new { new } else { old }));
        self.ops.push(cast);
        Some(cast)
    }

    /// Makes the users of `value` take it through a cast, so that they keep the old type when it changes.
    fn shield(&mut self, ir: &mut Ir, near: Op, point: Point, value: Value) {
        if let Some(cast) = self.cast(ir, near, point, value, false) {
            ir.replace_uses_if(value, cast.result(ir, 0), |_, used| used.op != cast);
        }
    }

    /// Gives `op` operands of the new types, and shields its results.
    fn surround(&mut self, ir: &mut Ir, op: Op) {
        for index in 0..op.operands(ir).len() {
            if let Some(cast) = self.cast(ir, op, Point::Before(op), op.operand(ir, index), true) {
                op.set_operand(ir, index, cast.result(ir, 0));
            }
        }
        for result in op.results(ir).to_vec() {
            self.shield(ir, op, Point::After(op), result);
        }
    }

    fn retype(&mut self, ir: &mut Ir, op: Op) {
        self.surround(ir, op);
        let mut defined = op.results(ir).to_vec();
        for block in op.blocks(ir).collect::<Vec<_>>() {
            for arg in block.args(ir).to_vec() {
                self.shield(ir, op, Point::Start(block), arg);
                defined.push(arg);
            }
        }
        for value in defined {
            value.set_type(ir, self.conversion.converted(ir, value.ty(ir)));
        }
        for index in 0..op.props(ir).len() {
            if let Some(ty) = op.props(ir)[index].and_then(|attr| attr.as_type(ir)) {
                op.set_prop(ir, Field::Prop(index), Some(Attr::of_type(ir, self.conversion.converted(ir, ty))));
            }
        }
    }

    /// Bypasses each chain of casts that returns to a type that it had, and erases the casts that are then unused.
    fn cancel(mut self, ir: &mut Ir) {
        self.ops.retain(|cast| !cast.is_erased(ir));
        let own: FxHashSet<Op> = self.ops.iter().copied().collect();
        let source = |ir: &Ir, value: Value| value.def_op(ir).filter(|op| own.contains(op));
        for &cast in &self.ops {
            let result = cast.result(ir, 0);
            let mut chain =
                std::iter::successors(Some(result), |&value| Some(source(ir, value)?.operand(ir, 0))).skip(1);
            if let Some(earlier) = chain.find(|value| value.ty(ir) == result.ty(ir)) {
                ir.replace_uses(result, earlier);
            }
        }
        while let Some(cast) = self.ops.pop() {
            if !cast.is_erased(ir) && cast.is_unused(ir) {
                self.ops.extend(source(ir, cast.operand(ir, 0)));
                ir.erase(cast);
            }
        }
    }
}
