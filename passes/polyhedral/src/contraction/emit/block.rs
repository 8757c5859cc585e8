//! One version of a contraction: its grid, and what a block does from its first load to its last store.

use itertools::{Itertools, iproduct};
use terrace_base::memref;
use terrace_core::prelude::{Type, Value};
use terrace_gpu::{AddressSpace, Barrier};

use super::ends::Ends;
use super::window::{Window, counts};
use super::{Problem, Split, scalar, warp, warpgroup};
use crate::contraction::cost::Version;
use crate::contraction::form::{COLUMNS, ROWS, vars};
use crate::contraction::shape::{Memory, Shape, Unit};
use crate::contraction::state::Role;
use crate::emit::grid::{BlockShape, Running};
use crate::emit::linear::Linear;
use crate::emit::memory::{Address, Buffer, Kind};
use crate::emit::numbers::Numbers;
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Formula, Result, Term};
use crate::kernel::device::{VECTOR_BYTES, WARP};

/// Blocks go down this many rows of tiles before they go across, so that those in flight share operands in L2.
const ROWS_OF_A_GROUP: i64 = 8;

pub struct Block<'a> {
    pub problem: &'a Problem<'a>,
    pub shape: &'a Shape,
    pub memory: Memory,
    /// All its shared memory, as bytes.
    pub shared: Value,
    pub thread: Linear,
    /// The offset in each range of the batch.
    pub batch: Vec<Linear>,
    pub windows: [Window<'a>; 2],
    /// The offset of its first iteration, and how many it has, for each of the problem's loops.
    pub loops: Vec<(Linear, Linear)>,
    /// The rows and the columns of the tile in which the thread has its points, which are numbered row by row.
    pub positions: [Vec<Linear>; 2],
    /// A buffer for each register of the state, indexed by point, and for each operand, indexed by position.
    pub registers: Vec<Buffer>,
    pub fragments: Vec<Buffer>,
}

pub fn launch(b: &mut Builder, problem: &Problem, version: &Version, split: &Split) -> Result<()> {
    let (plan, shape) = (problem.plan, &version.shape);
    let maps = if shape.unit == Unit::Warpgroup { warpgroup::tensor_maps(b, problem, shape) } else { Vec::new() };
    let tiles = [ROWS, COLUMNS].map(|side| b.parts(&problem.totals[side], &shape.tile[side].into()));
    let groups = b.parts(&tiles[ROWS], &ROWS_OF_A_GROUP.into());
    let group = b.parts(&tiles[ROWS], &groups);
    let across = if plan.form.is_swept { 1.into() } else { tiles[COLUMNS].clone() };
    let mut grid = vec![group.clone(), across, groups, split.count.clone()];
    grid.extend(counts(&problem.batch).into_iter().rev());

    let run_tile = |b: &mut Builder, running: &Running, column: Linear| {
        let [in_group, _, which_group, part, batch @ ..] = &running.block[..] else { unreachable!() };
        let tile = [&b.multiply(which_group, &group) + in_group, column];
        let windows = [ROWS, COLUMNS].map(|side| {
            let length = shape.tile[side];
            Window::new(b, &problem.sides[side], &problem.totals[side], &tile[side] * length, length)
        });
        let batch = batch.iter().rev().cloned().collect_vec();
        for (var, value) in problem.batch.iter().zip(&batch).map(|(range, offset)| range.at(offset)) {
            b.bind(var, value);
        }
        let mut loops = problem.loops.iter().map(|range| (Linear::from(0), range.count.clone())).collect_vec();
        let first = b.multiply(part, &split.length);
        loops[0] = (first.clone(), b.min(&split.length, &(&loops[0].1 - &first)));

        let (thread, registers) = (running.thread[0].clone(), plan.form.state.registers.len());
        let private = running.private.iter().map(|&buffer| Buffer::new(buffer, Kind::Registers)).collect_vec();
        let block = Block {
            positions: positions(b, problem, shape, &thread),
            memory: plan.memory(shape),
            shared: running.workgroup[0],
            registers: private[..registers].to_vec(),
            fragments: private[2 * registers..].to_vec(),
            problem,
            shape,
            thread,
            batch,
            windows,
            loops,
        };
        let ends = Ends { problem, registers: &private[registers..2 * registers] };
        let is_busy = block.is_busy(b)?;
        b.when(is_busy, |b| {
            block.begin(b, &ends)?;
            match shape.unit {
                Unit::Scalar => scalar::Scalar::new(b, &block).and_then(|scalar| block.run_loops(b, &scalar)),
                Unit::Warp(mma) => block.run_loops(b, &warp::Warp { block: &block, mma }),
                Unit::Warpgroup => warpgroup::run_loops(b, &block, &maps, running.workgroup[1]),
            }?;
            block.end(b, &ends, split, part)
        })
    };
    b.launch(&grid, &buffers(b, problem, version), |b, running| match plan.form.is_swept {
        true => b.rolled((&0.into(), &(&tiles[COLUMNS] + -1)), |b, column| run_tile(b, &running, column)),
        false => run_tile(b, &running, running.block[1].clone()),
    })
}

fn buffers(b: &Builder, problem: &Problem, version: &Version) -> BlockShape {
    let (plan, shape) = (problem.plan, &version.shape);
    let private = |count: i64, ty: Type| AddressSpace::Private.memref(&b.rw, &[count], ty);
    let working = (0..plan.form.state.registers.len()).map(|register| plan.working_type(register).0);
    let fragments = plan
        .arrangement
        .routes
        .iter()
        .map(|route| private(route.side.map_or(1, |s| shape.per_thread(s)), route.element));
    let barriers = (shape.unit == Unit::Warpgroup).then_some((shape.stages, Type::I64));
    let workgroup = [(plan.memory(shape).bytes, Type::I8)].into_iter().chain(barriers);
    BlockShape {
        threads: vec![shape.threads()],
        workgroup: workgroup.map(|(count, ty)| AddressSpace::Workgroup.memref(&b.rw, &[count], ty)).collect(),
        private: working
            .map(|ty| private(shape.points_per_thread(), ty))
            .chain(Ends::buffers(b, problem))
            .chain(fragments)
            .collect(),
        resident: Some(version.resident),
    }
}

/// The first row and column of the thread's warp, and its lane.
pub fn place_of_warp(b: &mut Builder, shape: &Shape, thread: &Linear) -> ([Linear; 2], Linear) {
    let place = b.unravel(thread, &[shape.warps[ROWS], shape.warps[COLUMNS], WARP].map(Linear::from));
    let first = |side: usize| if shape.warps[side] == 1 { 0.into() } else { &place[side] * shape.warp_tile(side) };
    ([first(ROWS), first(COLUMNS)], place[2].clone())
}

fn positions(b: &mut Builder, problem: &Problem, shape: &Shape, thread: &Linear) -> [Vec<Linear>; 2] {
    let (firsts, lane) = place_of_warp(b, shape, thread);
    let within = match shape.unit {
        Unit::Scalar => scalar::positions(b, problem, shape, &lane),
        Unit::Warp(_) | Unit::Warpgroup => warp::positions(b, shape, &lane),
    };
    [ROWS, COLUMNS].map(|side| within[side].iter().map(|position| &firsts[side] + position).collect())
}

impl Block<'_> {
    /// The shared memory from this byte on, as a memref.
    pub fn view(&self, b: &mut Builder, start: i64, sizes: &[i64], element: Type) -> Value {
        let (start, ty) = (b.value(&start.into()), AddressSpace::Workgroup.memref(&b.rw, sizes, element));
        memref::View::build(&mut b.rw, self.shared, start, &[], ty).result(&b.rw)
    }

    /// All the shared memory, as elements of this type and size.
    pub fn shared_as(&self, b: &mut Builder, (element, bytes): (Type, i64)) -> Buffer {
        let memref = self.view(b, 0, &[self.memory.bytes / bytes], element);
        Buffer { memref, alignment: VECTOR_BYTES / bytes, kind: Kind::Plain }
    }

    /// The addresses of the thread's points in a register's buffer.
    pub fn all_points(&self) -> Vec<Address> {
        (0..self.shape.points_per_thread()).map(|point| vec![Linear::from(point)]).collect()
    }

    /// The one carried register of a product.
    pub fn sums(&self) -> Buffer {
        self.registers[self.problem.plan.form.state.carried().next().expect("the loops carry something")]
    }

    /// The coordinates that the tile has, for a side of one dimension or none.
    pub fn in_tile(&self, b: &mut Builder, side: usize) -> Formula {
        let (window, dims) = (&self.windows[side], &self.problem.plan.form.sides[side]);
        let [dim] = &dims[..] else { return Formula::always() };
        let offset = &(&Term::from(dim.var) - &dim.start) * dim.step;
        &offset.within(&b.named(&window.first), self.shape.tile[side]) & &dim.contains()
    }

    /// False if the tile is sure to have no active point.
    fn is_busy(&self, b: &mut Builder) -> Result<Truth> {
        let form = &self.problem.plan.form;
        let in_box = b.compare(&0.into(), Comparison::Below, &self.windows[ROWS].left);
        if form.is_box {
            return Ok(in_box);
        }
        let points = &(&self.in_tile(b, ROWS) & &self.in_tile(b, COLUMNS)) & &form.body.active;
        let has_point = b.formula(&points.exists(&vars(&form.sides.concat())), &form.runs)?;
        Ok(b.and(in_box, has_point))
    }

    /// For each carried register, its tile of results in shared memory, and the addresses of these rows and columns.
    pub fn results(&self, b: &mut Builder, places: &[[Linear; 2]]) -> Vec<(Buffer, Vec<Address>)> {
        let plan = self.problem.plan;
        let tile = |(register, &(start, row)): (usize, &(i64, i64))| {
            let addresses = places.iter().map(|[r, c]| vec![&(&(r * row) + c) + start]).collect();
            (self.shared_as(b, plan.working_type(register)), addresses)
        };
        plan.form.state.carried().zip(&self.memory.results).map(tile).collect()
    }

    /// The row and the column of each of the thread's points.
    fn places(&self) -> Vec<[Linear; 2]> {
        iproduct!(&self.positions[ROWS], &self.positions[COLUMNS]).map(|(r, c)| [r.clone(), c.clone()]).collect()
    }

    /// Gives the carried registers their first values.
    fn begin(&self, b: &mut Builder, ends: &Ends) -> Result<()> {
        let (plan, points) = (self.problem.plan, self.all_points());
        let state = &plan.form.state;
        if !state.reorders {
            ends.start_tile(b, self)?;
            Barrier::build(&mut b.rw);
        }
        for (register, (tile, addresses)) in state.carried().zip(self.results(b, &self.places())) {
            let ty = plan.working_type(register);
            let values = match state.registers[register].role {
                Role::Carried { operation: Some(operation), .. } if state.reorders => {
                    vec![b.constant(operation.identity(ty.0, &b.rw).expect("the state has checked")); points.len()]
                }
                _ => b.load(tile, &addresses),
            };
            b.store(self.registers[register], &points, &values);
        }
        if !state.reorders {
            Barrier::build(&mut b.rw);
        }
        Ok(())
    }

    /// The results go through shared memory, so that a short loop stores them in whole rows whatever their layout was.
    fn end(&self, b: &mut Builder, ends: &Ends, split: &Split, part: &Linear) -> Result<()> {
        let plan = self.problem.plan;
        for (register, (tile, addresses)) in plan.form.state.carried().zip(self.results(b, &self.places())) {
            let values = b.load(self.registers[register], &self.all_points());
            b.store(tile, &addresses, &values);
        }
        Barrier::build(&mut b.rw);
        if plan.form.is_swept {
            ends.sweep_tile(b, self)?;
            Barrier::build(&mut b.rw);
            return Ok(());
        }
        b.branch(split.is_needed, &[], |b, is_split| {
            if is_split { ends.save_tile(b, self, split, part) } else { ends.finish_tile(b, self) }.map(|()| Vec::new())
        })?;
        Ok(())
    }
}
