//! Chooses, from the inside out, which loops run as vectors, which are unrolled and jammed, and what stays in registers.

use itertools::Itertools;
use terrace_core::prelude::{Ir, Type};

use super::arrange::SHORT_LOOP;
use super::processor::Processor;
use super::tree::{self, Carries, Element, Held, Loop, Mode, Node, Run, Strips};
use crate::isl::{Expr, Formula, Result, Var};
use crate::model::{Action, Model};

/// A body of at most this many actions has the registers for four copies, and one of three times as many for two.
const SMALL_BODY: usize = 16;
/// The ops that it takes to pay for gathering a vector one element at a time.
const OPS_FOR_A_GATHER: usize = 6;
/// Enough rows of a recurrence to hide the time that a value takes to get through memory and some arithmetic.
const INTERLEAVED_ROWS: i64 = 8;
/// The columns that a transposition takes at a time, so that the rows that it reads them from stay cached.
const TRANSPOSED_STRIP: i64 = 256;

#[derive(Clone, Copy)]
pub struct Vectoriser<'a> {
    pub ir: &'a Ir,
    pub model: &'a Model,
    pub processor: &'a Processor,
    pub is_tiled: bool,
    /// Whether a tile makes the bounds of inner loops follow outer counters, which their spans do not show.
    pub is_skewed: bool,
}

fn actions(nodes: &[Node]) -> usize {
    tree::runs(nodes).iter().map(|run| run.statement.actions.len()).sum()
}

/// How many copies of some code the registers can hold.
fn room_for(nodes: &[Node]) -> i64 {
    match actions(nodes).div_ceil(SMALL_BODY) {
        ..=1 => 4,
        2..=3 => 2,
        _ => 1,
    }
}

impl Vectoriser<'_> {
    pub fn refine(self, nodes: &mut [Node]) -> Result<()> {
        for node in nodes {
            match node {
                Node::Run(_) => {}
                Node::Strips(strips) => self.refine(&mut strips.body)?,
                Node::Tasks(tasks) => {
                    [&mut tasks.body, &mut tasks.after].into_iter().try_for_each(|n| self.refine(n))?
                }
                Node::Tiles(tiles) => {
                    let is_skewed = tiles.axes.iter().any(|axis| axis.space_skew > 0);
                    Self { is_tiled: true, is_skewed, ..self }.refine(&mut tiles.body)?;
                }
                Node::Contraction(product) => product.edges.iter_mut().try_for_each(|nodes| self.refine(nodes))?,
                Node::Loop(this) => {
                    self.refine(&mut this.body)?;
                    this.held = self.held(this)?;
                    if let Some(mut strips) = self.transpose(this) {
                        std::mem::swap(node, &mut strips);
                        if let Node::Strips(Strips { body, .. }) = node {
                            body.push(strips);
                        }
                    } else if !self.vectorise(this, true) {
                        self.jam(this);
                    }
                }
            }
        }
        Ok(())
    }

    /// Whether several iterations can go through the body together: it has only plain loops and statements, the same
    /// ones for each.
    fn is_uniform(&self, this: &Loop) -> bool {
        let is_scalar = |private: &Element| self.model.arrays[private.array].is_scalar();
        this.privates.iter().all(is_scalar)
            && (!self.is_skewed || this.is_innermost())
            && tree::walk(&this.body).iter().all(|node| match node {
                Node::Run(run) => !tree::involves(&run.guard, this.counter),
                Node::Loop(inner) => {
                    !inner.span.involves(this.counter)
                        && inner.privates.iter().all(is_scalar)
                        && !matches!(inner.mode, Mode::Jam(_))
                }
                _ => false,
            })
    }

    /// The distinct elements that move with the counter, but not to their neighbours, and whether each is written.
    fn scattered(&self, this: &Loop) -> Vec<(Element, bool)> {
        let mut found = Vec::new();
        for (access, element) in tree::runs(&this.body).into_iter().flat_map(Run::elements) {
            let is_dense = element.follows(this.counter) && super::has_dense_rows(self.model, element.array, self.ir);
            let entry = (element, access.writes);
            if entry.0.involves(this.counter)
                && !is_dense
                && !self.model.arrays[access.array].is_scalar()
                && !found.contains(&entry)
            {
                found.push(entry);
            }
        }
        found
    }

    /// Makes it a loop of vectors if that is legal and, if it `must_pay`, likely to.
    fn vectorise(&self, this: &mut Loop, must_pay: bool) -> bool {
        let runs = tree::runs(&this.body);
        let reduction = |element: &Element| {
            let writers = runs.iter().filter(|run| run.elements().any(|(_, own)| own == *element));
            let run = writers.exactly_one().ok()?;
            let update = run.updates.iter().find(|update| run.element(update.store).as_ref() == Some(element))?;
            (update.operation.may_reorder && this.is_innermost()).then_some(update.operation)
        };
        let is_reduced =
            |element: &Element| this.held.iter().any(|held| held.element == *element) && reduction(element).is_some();
        let mut writes = runs.iter().flat_map(|run| run.elements()).filter(|(access, _)| access.writes);
        let most = if this.is_innermost() { Carries::Reductions } else { Carries::Nothing };
        if this.carries > most
            || this.span.length().is_some_and(|length| length <= SHORT_LOOP)
            || tree::loops(&this.body).iter().any(|inner| inner.mode != Mode::Serial)
            || !self.is_uniform(this)
            || !runs.iter().all(|run| tree::is_plain(&run.statement, self.ir))
            || !writes.all(|(_, element)| element.involves(this.counter) || is_reduced(&element))
            || this.carries == Carries::Reductions && !runs.iter().all(|run| self.reduces_in_place(run, this.counter))
        {
            return false;
        }
        let all = runs.iter().flat_map(|run| &run.statement.actions);
        let ops =
            all.filter_map(|action| if let Action::Op { op, .. } = action { Some(*op) } else { None }).collect_vec();
        let weight = |op: &terrace_core::Op| if op.dialect_name(self.ir) == "math" { 2 * OPS_FOR_A_GATHER } else { 1 };
        if must_pay && self.scattered(this).len() * OPS_FOR_A_GATHER > ops.iter().map(weight).sum() {
            return false;
        }

        let computed = ops.iter().flat_map(|op| op.result_types(self.ir)).filter(|&ty| ty != Type::INDEX);
        let stored = runs.iter().flat_map(|run| &run.statement.accesses).map(|a| self.model.arrays[a.array].element);
        let widest = computed.chain(stored).filter_map(|ty| ty.byte_width(self.ir)).max().unwrap_or(8);
        let reductions = this.held.iter().map(|held| reduction(&held.element)).collect_vec();
        let has_chains = !reductions.is_empty() || !this.is_innermost();
        // In a solve the last elements have only just been stored, which a scalar load can pick up at once.
        let mut reads = runs.iter().flat_map(|run| run.elements());
        let reads_results = reads
            .any(|(_, read)| this.held.iter().any(|held| held.element.array == read.array && held.element != read));
        this.mode = Mode::Vector {
            lanes: self.processor.lanes(widest.next_power_of_two() as i64),
            copies: if has_chains { room_for(&this.body) } else { room_for(&this.body).min(2) },
            masks: self.processor.has_masks && !reads_results && runs.iter().all(|run| run.statement.speculatable),
        };
        this.held.iter_mut().zip(reductions).for_each(|(held, reduction)| held.reduction = reduction);
        true
    }

    /// Whether the statement's updates each stay at one element, or plainly go to a new one each time.
    fn reduces_in_place(&self, run: &Run, counter: Var) -> bool {
        let mut targets = run.updates.iter().filter_map(|update| run.element(update.store));
        targets.all(|target| {
            let moves = |subscript| tree::slope(subscript, counter).is_some_and(|slope| slope != 0);
            !target.involves(counter) || target.subscripts.iter().any(moves)
        })
    }

    /// If the inner loop goes across rows along which this one runs, lets them take a square at a time, which is
    /// turned in registers. Gives the strips to put around them.
    fn transpose(&self, this: &mut Loop) -> Option<Node> {
        let is_free = this.carries == Carries::Nothing && this.privates.is_empty() && self.is_uniform(this);
        let ([Node::Loop(inner)], true) = (&mut this.body[..], is_free) else { return None };
        let scattered = self.scattered(inner);
        let can_turn = |(element, writes): &(Element, bool)| {
            !writes && element.follows(this.counter) && super::has_dense_rows(self.model, element.array, self.ir)
        };
        if scattered.is_empty()
            || !scattered.iter().all(can_turn)
            || inner.carries != Carries::Nothing
            || !inner.is_innermost()
            || actions(&inner.body) > 2 * SMALL_BODY
            || this.span.length().is_some_and(|length| length <= SHORT_LOOP)
            || !self.vectorise(inner, false)
        {
            return None;
        }
        if let Mode::Vector { lanes, copies, .. } = &mut inner.mode {
            (*lanes, *copies) = ((*lanes).min(16), 1);
            this.mode = Mode::Jam(*lanes);
        }
        this.held.clear();
        let strips = Strips::new(inner.span.clone(), TRANSPOSED_STRIP, Var::fresh(), Vec::new());
        Some(Node::Strips(Strips { counters: vec![inner.counter], ..strips }))
    }

    /// Lets several iterations share their inner loops, if they then share loads or hide each other's latency.
    fn jam(&self, this: &mut Loop) {
        let Some(lag) = this.lag.filter(|_| this.span.length().is_none_or(|length| length > SHORT_LOOP)) else {
            return;
        };
        let inner = tree::loops(&this.body);
        let is_pair = matches!(&this.body[..], [Node::Loop(only)] if only.is_innermost() && this.privates.is_empty()
            && only.privates.iter().all(|private| self.model.arrays[private.array].is_scalar()));
        let is_serial = inner.iter().all(|inner| inner.mode == Mode::Serial);
        let has_held = inner.iter().any(|inner| !inner.held.is_empty());
        if inner.is_empty()
            || !(is_pair || lag == 0 && self.is_uniform(this))
            || lag > 0 && !is_serial
            || this.carries == Carries::Dependences && (has_held || !is_pair)
            || inner.iter().all(|inner| inner.span.length().is_some_and(|length| length <= SHORT_LOOP))
            || !tree::runs(&this.body)
                .iter()
                .all(|run| tree::is_plain(&run.statement, self.ir) && !tree::involves(&run.guard, this.counter))
        {
            return;
        }
        let innermost = || inner.iter().filter(|inner| inner.is_innermost());
        let shares_loads = innermost().any(|inner| {
            let elements = tree::runs(&inner.body).into_iter().flat_map(Run::elements).map(|(_, element)| element);
            let moving = elements.filter(|element| element.involves(inner.counter)).collect_vec();
            let are_in_two_rows = |[a, b]: [&Element; 2]| {
                let differences = a.subscripts.iter().zip(&b.subscripts).filter(|(a, b)| a != b);
                a.array == b.array && differences.exactly_one().is_ok_and(|(a, _)| tree::involves(a, this.counter))
            };
            moving.iter().any(|element| !element.involves(this.counter))
                || moving.iter().array_combinations().any(are_in_two_rows)
        });
        let has_recurrence = is_serial && innermost().any(|inner| inner.carries != Carries::Nothing);
        let room = innermost().map(|inner| room_for(&inner.body)).min().unwrap_or(1);
        let count = match (has_recurrence, shares_loads) {
            (true, _) => (2 * room).min(INTERLEAVED_ROWS),
            (false, true) if !is_serial => room,
            _ => 1,
        };
        if count > 1 && actions(&this.body) <= 4 * SMALL_BODY {
            this.mode = Mode::Jam(count);
            thin_out(&mut this.body, count);
        }
    }

    /// The elements that the loop writes in each iteration, and touches under no other name.
    fn held(&self, this: &Loop) -> Result<Vec<Held>> {
        let runs = tree::runs(&this.body);
        let counters = tree::loops(&this.body).iter().map(|inner| inner.counter).chain([this.counter]).collect_vec();
        let mut held = Vec::<Held>::new();
        if tree::walk(&this.body).iter().any(|node| !matches!(node, Node::Run(_) | Node::Loop(_))) {
            return Ok(held);
        }
        for run in certain_runs(&this.body, self.is_tiled) {
            'elements: for (access, element) in run.elements().filter(|(access, _)| access.writes) {
                let is_linear =
                    |subscript| run.statement.iterators.iter().all(|&var| tree::slope(subscript, var).is_some());
                if counters.iter().any(|&counter| element.involves(counter))
                    || !element.subscripts.iter().all(is_linear)
                    || held.iter().any(|held| held.element == element)
                {
                    continue;
                }
                for other in &runs {
                    let accesses = other.statement.accesses.iter().enumerate();
                    for (index, rival) in accesses.filter(|(_, rival)| rival.array == access.array) {
                        if other.element(index).as_ref() == Some(&element) && tree::is_plain(&other.statement, self.ir)
                        {
                            continue;
                        }
                        let pairs = rival.subscripts.iter().zip(&access.subscripts);
                        let meet = Formula::all(pairs.filter_map(|(a, b)| Some(a.as_ref()?.equals(b.as_ref()?))));
                        if !(&meet & &other.statement.domain).is_never()? {
                            continue 'elements;
                        }
                    }
                }
                held.push(Held { element, reduction: None });
            }
        }
        Ok(held)
    }
}

/// The statements that run whenever `nodes` do. In a tile, no loop is sure to run.
fn certain_runs<'a>(nodes: &'a [Node], is_tiled: bool) -> Vec<&'a Run> {
    let of_node = |node: &'a Node| match node {
        Node::Run(run) if run.guard == Expr::Int(1) => vec![run],
        Node::Loop(inner)
            if !is_tiled && inner.span.length().is_some_and(|length| (1..=SHORT_LOOP).contains(&length)) =>
        {
            certain_runs(&inner.body, false)
        }
        _ => Vec::new(),
    };
    nodes.iter().flat_map(of_node).collect()
}

/// Leaves the vector loops fewer copies, as they now run for `rows` iterations of an outer loop.
fn thin_out(nodes: &mut [Node], rows: i64) {
    for node in nodes {
        if let Node::Loop(inner) = node {
            if let Mode::Vector { copies, .. } = &mut inner.mode {
                *copies = (*copies * 2 / rows).clamp(1, *copies);
            }
            thin_out(&mut inner.body, rows);
        }
    }
}
