//! Inlining.

use crate::symbol_dce::{erase_dead_symbols, require_symbol_table};
use rustc_hash::{FxHashMap, FxHashSet};
use terrace_base::func::ConditionallyInlinable;
use terrace_base::{cf, memref};
use terrace_core::prelude::*;

/// Replaces calls with the bodies of their functions, and erases the private functions that are then unused.
///
/// Recursive functions, `no_inline` functions and calls, and bodies that would be invalid at the call are left alone.
#[pass("inline")]
pub struct Inline {
    /// The most ops that a function may have, once the calls in it are inlined, to be inlined itself.
    #[option(default = 1000)]
    pub max_size: usize,
    /// Inlines only the calls in loops, and the calls in the functions that those reach.
    pub only_in_loops: bool,
}

/// A call, and the function that it calls.
type Edge = (Op, Op);

impl Run for Inline {
    fn run(&self, root: Op, cx: &mut PassCx) -> Result<()> {
        require_symbol_table(cx, root, "inline")?;
        let mut inlinable = FxHashSet::default();
        let graph = CallGraph::new(cx, root);
        let repeated = graph.called_from_loops(cx);
        for &caller in &graph.callees_first {
            // Last first, so that splitting a block at a call moves each op once.
            for &(call, callee) in graph.calls[&caller].iter().rev() {
                let is_wanted = !self.only_in_loops || repeated.contains(&caller) || is_in_loop(cx, call);
                if is_wanted && inlinable.contains(&callee) && fits(cx, call, callee, self.only_in_loops) {
                    inline(&mut Rewriter::before(cx, call), call, callee);
                }
            }
            if !graph.recursive.contains(&caller) && self.may_be_inlined(cx, caller) {
                inlinable.insert(caller);
            }
        }
        erase_dead_symbols(cx, root, |ir, symbol| body(ir, symbol).is_some());
        Ok(())
    }
}

impl Inline {
    fn may_be_inlined(&self, ir: &Ir, function: Op) -> bool {
        let is_movable = |op: Op| op.is_registered(ir) && !op.has(ir, Traits::NoInline);
        let mut ops = function.walk(ir).enumerate();
        function.attr(ir, "no_inline").is_none() && ops.all(|(index, op)| index <= self.max_size && is_movable(op))
    }
}

fn body(ir: &Ir, function: Op) -> Option<Region> {
    function.interface::<dyn Callable>(ir)?.callable_region(ir)
}

struct CallGraph {
    /// The direct calls in each function that has a body.
    calls: FxHashMap<Op, Vec<Edge>>,
    callees_first: Vec<Op>,
    /// At least one function of each cycle.
    recursive: FxHashSet<Op>,
}

impl CallGraph {
    fn new(ir: &Ir, root: Op) -> CallGraph {
        let mut tables = SymbolTables::new();
        let mut edge =
            |op: Op| Some((op, tables.resolve(ir, op, op.interface::<dyn CallLike>(ir)?.callee_symbol(ir)?)?));
        let functions: Vec<Op> = root.walk(ir).filter(|&op| body(ir, op).is_some()).collect();
        let calls = functions.iter().map(|&function| (function, function.walk(ir).filter_map(&mut edge).collect()));
        let mut graph = CallGraph { calls: calls.collect(), callees_first: Vec::new(), recursive: Default::default() };

        // A depth-first search. The flag tells whether a function's callees are done, and the map whether it is.
        let mut finished = FxHashMap::default();
        let mut stack: Vec<(Op, bool)> = functions.into_iter().rev().map(|function| (function, false)).collect();
        while let Some((function, expanded)) = stack.pop() {
            match (finished.get(&function), graph.calls.get(&function)) {
                _ if expanded => {
                    finished.insert(function, true);
                    graph.callees_first.push(function);
                }
                (Some(false), _) => drop(graph.recursive.insert(function)),
                (None, Some(calls)) => {
                    finished.insert(function, false);
                    stack.push((function, true));
                    stack.extend(calls.iter().map(|&(_, callee)| (callee, false)));
                }
                _ => {}
            }
        }
        graph
    }

    /// The functions that a call in a loop reaches, directly or not.
    fn called_from_loops(&self, ir: &Ir) -> FxHashSet<Op> {
        let mut reached = FxHashSet::default();
        for caller in self.callees_first.iter().rev() {
            let is_reached = reached.contains(caller);
            let edges = self.calls[caller].iter().filter(|&&(call, _)| is_reached || is_in_loop(ir, call));
            reached.extend(edges.map(|&(_, callee)| callee));
        }
        reached
    }
}

fn is_in_loop(ir: &Ir, op: Op) -> bool {
    op.ancestors(ir).any(|outer| outer.interface::<dyn LoopLike>(ir).is_some())
}

/// The block of a body that is one block and returns from it.
fn straight_line(ir: &Ir, body: Region) -> Option<Block> {
    let &[block] = body.blocks(ir) else { return None };
    block.last(ir)?.has(ir, Traits::ReturnLike).then_some(block)
}

/// Whether the body of `callee` may stand in the place of `call`. Blocks go only where their values stay symbols.
///
/// With `stack_is_scoped`, stack buffers may go into a loop that is an allocation scope. terrace's back ends free those
/// after each iteration; upstream's do not.
fn fits(ir: &Ir, call: Op, callee: Op, stack_is_scoped: bool) -> bool {
    let (Some(body), Some(parent)) = (body(ir, callee), call.parent(ir)) else { return false };
    let may_branch = parent.has(ir, Traits::AffineScope) && !parent.has(ir, Traits::SingleBlock);
    let in_scoped_loop = call.ancestors(ir).find(|op| op.interface::<dyn LoopLike>(ir).is_some());
    let takes_stack = stack_is_scoped && in_scoped_loop.is_some_and(|op| op.has(ir, Traits::AllocationScope));
    let allows = |op: Op| {
        takes_stack && op.is::<memref::Alloca>(ir)
            || op.interface::<dyn ConditionallyInlinable>(ir).is_none_or(|op| op.can_inline_at(ir, call))
    };
    !call.is_erased(ir)
        && call.attr(ir, "no_inline").is_none()
        && call.nearest_symbol_table(ir) == callee.nearest_symbol_table(ir)
        && (straight_line(ir, body).is_some() || may_branch && only_returns(ir, body))
        && body.walk(ir).all(allows)
}

/// Whether each way out of `body` is a return, which can become a branch.
fn only_returns(ir: &Ir, body: Region) -> bool {
    let mut exits = body.blocks(ir).iter().filter(|block| block.successors(ir).is_empty());
    exits.all(|block| block.last(ir).is_some_and(|last| last.has(ir, Traits::ReturnLike)))
}

fn inline(rw: &mut Rewriter, call: Op, callee: Op) {
    let (Some(body), Some(site)) = (body(rw, callee), call.interface::<dyn CallLike>(rw)) else { return };
    let args = site.call_arguments(rw).to_vec();
    match straight_line(rw, body) {
        Some(block) => inline_block(rw, call, block, &args),
        None => inline_region(rw, call, body, &args),
    }
}

fn settle(ir: &mut Ir, op: Op) -> bool {
    op.interface::<dyn ConditionallyInlinable>(ir).is_none_or(|op| op.settle(ir))
}

/// Replaces `call` with copies of the ops of `block`, unless one of them turns out to be invalid there.
fn inline_block(rw: &mut Rewriter, call: Op, block: Block, args: &[Value]) {
    let mut mapping = Mapping::new();
    mapping.insert_all(block.args(rw), args);
    let originals: Vec<Op> = block.body_ops(rw).collect();
    let copies: Vec<Op> = originals.into_iter().map(|op| rw.clone_op(op, &mut mapping)).collect();
    let moved: Vec<Op> = copies.iter().flat_map(|copy| copy.walk(rw)).collect();
    if !moved.into_iter().all(|op| settle(rw, op)) {
        return copies.into_iter().rev().for_each(|copy| rw.erase(copy));
    }
    let users: Vec<Op> = call.results(rw).iter().flat_map(|result| result.users(rw)).collect();
    let returned = block.last(rw).map(|last| mapping.get_all(last.operands(rw)));
    rw.replace(call, &returned.unwrap_or_default());
    for user in users {
        settle(rw, user);
    }
}

/// Replaces `call` with a branch to copies of the blocks of `body`.
fn inline_region(rw: &mut Rewriter, call: Op, body: Region, args: &[Value]) {
    let (Some(head), Some(region)) = (call.block(rw), call.parent_region(rw)) else { return };
    let (tail, loc) = (rw.split_block(call), call.loc(rw));
    let results: Vec<Value> = call.result_types(rw).into_iter().map(|ty| tail.add_arg(rw, ty, loc)).collect();
    let first_copy = region.blocks(rw).len();
    rw.clone_region(body, region, &mut Mapping::new());
    let copies = region.blocks(rw)[first_copy..].to_vec();
    rw.at(Point::End(head), |rw| cf::Br::build(rw, args, copies[0]));
    for block in copies {
        if let Some(exit) = block.last(rw).filter(|last| last.has(rw, Traits::ReturnLike)) {
            let (returned, rw) = (exit.operands(rw).to_vec(), &mut Rewriter::before(rw, exit));
            cf::Br::build(rw, &returned, tail);
            rw.erase(exit);
        }
    }
    rw.replace(call, &results);
}
