//! Applies folds and patterns until none matches.

use super::{Patterns, rewrite_budget};
use crate::{Attr, Block, Dominance, Edit, Folded, Ir, Op, OpType, Point, Rewriter, Traits, Type};
use rustc_hash::{FxHashMap, FxHashSet};

/// A sweep revisits the ops next to each edit. Further sweeps catch patterns that look further than that.
const MAX_SWEEPS: usize = 10;

/// Besides applying patterns, it folds, erases dead ops and unreachable blocks, and gathers equal constants into one
/// at the top of the function.
#[derive(Default)]
pub struct Greedy<'a> {
    patterns: Patterns<'a>,
    canonical: bool,
}

impl<'a> Greedy<'a> {
    /// A driver without patterns.
    pub fn new() -> Self {
        Greedy::default()
    }

    /// A driver with the patterns that each op declares.
    pub fn canonical() -> Self {
        Greedy { canonical: true, ..Greedy::default() }
    }

    pub fn pattern<O: OpType>(mut self, pattern: impl Fn(O, &Ir) -> Option<Edit> + 'a) -> Self {
        self.patterns.add(pattern);
        self
    }

    /// Rewrites the ops inside `root`, and returns whether anything changed.
    pub fn run(&self, ir: &mut Ir, root: Op) -> bool {
        let (revision, outer_journal) = (ir.revision(), ir.journal.replace(Vec::new()));
        // Isolated ops share nothing, and finishing one at a time keeps the work in the cache.
        let mut roots = vec![root];
        let mut sweep = Sweep { driver: self, root, work: Worklist::default(), constants: Constants::default() };
        while let Some(root) = roots.pop() {
            sweep.root = root;
            sweep.constants = Constants::default();
            let mut isolated = Vec::new();
            for _ in 0..MAX_SWEEPS {
                isolated.clear();
                if !sweep.run(ir, &mut isolated) {
                    break;
                }
            }
            roots.extend(isolated.into_iter().rev().filter(|op| !op.is_erased(ir)));
        }
        ir.journal = outer_journal;
        ir.revision() != revision
    }
}

/// Ops with regions wait until no other is left, because looking at one can cost as much as all that is in it.
#[derive(Default)]
struct Worklist {
    plain: Vec<Op>,
    with_regions: Vec<Op>,
    queued: FxHashSet<Op>,
}

impl Worklist {
    fn push(&mut self, ir: &Ir, op: Op) {
        if self.queued.insert(op) {
            if op.regions(ir).is_empty() { &mut self.plain } else { &mut self.with_regions }.push(op);
        }
    }

    fn pop(&mut self) -> Option<Op> {
        self.plain.pop().or_else(|| self.with_regions.pop()).filter(|op| self.queued.remove(op))
    }
}

/// The one op for each constant of each block that constants are gathered in.
#[derive(Default)]
struct Constants {
    by_value: FxHashMap<(Block, Attr, Type), Op>,
    placed: FxHashSet<Op>,
}

struct Sweep<'d, 'a> {
    driver: &'d Greedy<'a>,
    root: Op,
    work: Worklist,
    constants: Constants,
}

impl Sweep<'_, '_> {
    /// Visits each op inside the root but not inside an isolated op, and collects the latter.
    fn run(&mut self, ir: &mut Ir, isolated: &mut Vec<Op>) -> bool {
        let revision = ir.revision();
        let ops = self.collect(ir, isolated);
        let mut budget = rewrite_budget(ops.len());
        for &op in &ops {
            if !op.is_erased(ir) && op.has(ir, Traits::ConstantLike) {
                self.gather_constant(ir, op);
            }
        }
        ir.journal.iter_mut().for_each(Vec::clear);
        let mut unvisited = ops.into_iter();
        while let Some(op) = self.work.plain.is_empty().then(|| unvisited.next()).flatten().or_else(|| self.work.pop())
        {
            if op == self.root || op.is_erased(ir) || op.block(ir).is_none() || budget == 0 {
                continue;
            }
            budget -= usize::from(self.visit(ir, op));
            while let Some(touched) = ir.journal.as_mut().and_then(Vec::pop) {
                if !touched.is_erased(ir) && self.root.contains(ir, touched) {
                    self.work.push(ir, touched);
                }
            }
        }
        ir.revision() != revision && budget > 0
    }

    fn collect(&self, ir: &mut Ir, isolated: &mut Vec<Op>) -> Vec<Op> {
        let (mut ops, mut branching) = (Vec::new(), Vec::new());
        let mut walk = self.root.walk(ir);
        while let Some(op) = walk.next() {
            ops.push(op);
            if op != self.root && op.has(ir, Traits::OwnScope) {
                isolated.push(op);
                walk.skip_regions();
            } else {
                branching.extend(op.regions(ir).iter().filter(|region| region.blocks(ir).len() > 1));
            }
        }
        for region in branching {
            let reachable: FxHashSet<_> = Dominance::default().preorder(ir, region).into_iter().map(|b| b.0).collect();
            region.retain_blocks(ir, |block| reachable.contains(&block));
        }
        ops
    }

    /// Returns whether it changed anything.
    fn visit(&mut self, ir: &mut Ir, op: Op) -> bool {
        if op.is_dead(ir) {
            ir.erase(op);
            return true;
        }
        if op.has(ir, Traits::ConstantLike) {
            self.gather_constant(ir, op);
            return false;
        }
        if let (true, &[a, b]) = (op.has(ir, Traits::Commutative), op.operands(ir))
            && a.constant(ir).is_some()
            && b.constant(ir).is_none()
        {
            op.set_operands(ir, &[b, a]);
        }
        let declared = if self.driver.canonical { op.definition(ir).patterns } else { &[] };
        let rw = &mut Rewriter::before(ir, op);
        let folded = match op.fold(rw) {
            Some(Folded::Value(value)) => Some(value).filter(|value| value.def_op(rw) != Some(op)),
            Some(Folded::Attr(attr)) => rw.materialize(op, attr, op.result(rw, 0).ty(rw)),
            None => None,
        };
        if let Some(value) = folded {
            rw.replace(op, &[value]);
            return true;
        }
        let change = self.driver.patterns.first_match(op, rw).or_else(|| declared.iter().find_map(|find| find(op, rw)));
        change.map(|change| change(rw)).is_some()
    }

    /// Moves a constant to the top of its function, or replaces it by the one that is there.
    fn gather_constant(&mut self, ir: &mut Ir, op: Op) {
        let is_barrier = |op: Op| op == self.root || op.has(ir, Traits::OwnScope) || !op.is_registered(ir);
        let mut regions = std::iter::successors(op.parent_region(ir), |region| region.parent(ir).parent_region(ir));
        let Some(home) = regions.find(|region| is_barrier(region.parent(ir))) else { return };
        let (home, result) = (home.block(ir), op.result(ir, 0));
        let Some(value) = result.constant(ir) else { return };
        let Constants { by_value, placed } = &mut self.constants;
        let kept = by_value.entry((home, value, result.ty(ir))).or_insert(op);
        if *kept != op && kept.block(ir) == Some(home) {
            return Rewriter::new(ir).replace_with(op, *kept);
        }
        *kept = op;
        let is_at_top = op.block(ir) == Some(home) && op.prev(ir).is_none_or(|prev| placed.contains(&prev));
        placed.insert(op);
        if !is_at_top {
            ir.move_op(op, Point::Start(home));
        }
    }
}
