//! Finds the fields, regions and stages of a nest, from its domains and subscripts.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::order::Position;
use super::sweeps::{Reading, Sweep, is_array_write, sweeps};
use super::{Case, Field, FieldId, Region, RegionId, Role, Stage, Stencil, Touch, torus};
use crate::isl::{self, Formula, Term, Var};
use crate::model::{Access, Action, ArrayId, Model, StatementId};

const MOST_DIMENSIONS: usize = 3;
/// An element that is further away is no neighbour.
pub const MOST_RADIUS: i64 = 16;
/// The most buffers that take turns.
const MOST_PERIOD: usize = 4;
/// The most boxes into which a domain is cut.
const MOST_BOXES: usize = 8;

/// Why recognition stops.
enum Stop {
    NoStencil,
    /// An access is far away along this dimension.
    Far(usize),
    Isl(isl::Error),
}

impl From<isl::Error> for Stop {
    fn from(error: isl::Error) -> Self {
        Self::Isl(error)
    }
}

type Result<T> = std::result::Result<T, Stop>;

fn require(holds: bool) -> Result<()> {
    if holds { Ok(()) } else { Err(Stop::NoStencil) }
}

struct Recogniser<'a> {
    model: &'a Model,
    reading: Reading,
    stencil: Stencil,
    /// The arrays that the nest writes.
    written: Vec<ArrayId>,
    /// The distinct ways in which loops go over the grid: their counters, and the point of each iteration.
    alignments: Vec<(Vec<Var>, Vec<Term>)>,
    /// The one alignment in which each scalar is used.
    scalars: FxHashMap<ArrayId, usize>,
    /// One for each stage.
    positions: Vec<Position>,
}

impl Stencil {
    /// The stencil that these statements, all those of one nest, are.
    pub fn recognise(model: &Model, statements: &[StatementId], reading: Reading) -> isl::Result<Option<Self>> {
        let mut wrapping = Vec::new();
        loop {
            match Recogniser::run(model, statements, reading, &wrapping) {
                Ok(stencil) => return Ok(Some(stencil)),
                Err(Stop::Far(dim)) => wrapping.push(dim),
                Err(Stop::NoStencil) => return Ok(None),
                Err(Stop::Isl(error)) => return Err(error),
            }
        }
    }
}

impl<'a> Recogniser<'a> {
    fn run(model: &'a Model, statements: &[StatementId], reading: Reading, wrapping: &[usize]) -> Result<Stencil> {
        let is_plain = |action: &Action| !matches!(action, Action::Initialise { .. } | Action::Accumulate { .. });
        require(model.accesses(statements).all(|(_, access)| access.is_regular()))?;
        require(statements.iter().flat_map(|&id| &model.statements[id].actions).all(is_plain))?;
        let sweeps = sweeps(model, statements, reading)?.ok_or(Stop::NoStencil)?;
        let rank = sweeps.iter().map(|sweep| sweep.loops.len()).max().unwrap_or(0);
        require((1..=MOST_DIMENSIONS).contains(&rank))?;

        let time = sweeps[0].statement.iterators[0];
        let (fields, regions, stages, alignments, scalars, positions) = Default::default();
        let (times, grid, wraps, assumed) = (Formula::never(), Var::many(rank), vec![None; rank], Formula::always());
        let stencil = Stencil { time, times, grid, wraps, assumed, period: 1, fields, regions, stages };
        let writes = model.accesses(statements).filter(|(_, access)| access.writes);
        let written = writes.map(|(_, access)| access.array).unique().collect();
        let mut this = Self { model, reading, stencil, written, alignments, scalars, positions };

        let places: Vec<_> = sweeps.iter().map(|sweep| this.place(sweep, &sweeps)).try_collect()?;
        this.find_times(&sweeps)?;
        for &dim in wrapping {
            require(this.stencil.wrap(dim, &sweeps, &places)?)?;
        }
        for (phase, now) in this.phases(&sweeps)?.into_iter().enumerate() {
            for (sweep, place) in sweeps.iter().zip(&places) {
                this.add_stages(sweep, place, phase, now)?;
            }
        }
        require(this.stencil.keeps_order(&this.positions)? && this.stencil.has_gaps_covered()?)?;
        this.finish()
    }

    /// The subscripts of an access that choose a field, and those that lie along the grid.
    fn split(&self, access: &Access) -> Option<(Vec<Term>, Vec<Term>)> {
        let array = &self.model.arrays[access.array];
        if array.memref().is_none() && array.loops() != self.reading.time_loops() {
            return None;
        }
        let mut plane = access.known_subscripts().skip(array.loops()).cloned().collect_vec();
        let end = plane.len() - usize::from(self.has_components(access.array));
        let along = plane.drain(end.checked_sub(self.stencil.grid.len())?..end).collect();
        Some((plane, along))
    }

    /// Whether the array's last subscript chooses a field.
    fn has_components(&self, array: ArrayId) -> bool {
        self.reading.is_component(self.model, array, self.model.arrays[array].rank.saturating_sub(1))
    }

    /// The point of an instance: the element that it writes, or that another statement of its iteration does.
    fn place(&self, sweep: &Sweep, all: &[Sweep]) -> Result<Vec<Term>> {
        let mates = [sweep].into_iter().chain(all.iter().filter(|other| other.loops == sweep.loops));
        let mut accesses = mates.flat_map(|mate| &mate.statement.accesses);
        let write = accesses.find(|access| is_array_write(self.model, access));
        let (_, place) = write.and_then(|write| self.split(write)).ok_or(Stop::NoStencil)?;
        for subscript in &place {
            require(!subscript.involves(self.stencil.time)?)?;
        }
        Ok(place)
    }

    fn find_times(&mut self, sweeps: &[Sweep]) -> Result<()> {
        let time = self.stencil.time;
        let times = Formula::any(sweeps.iter().map(|sweep| sweep.statement.domain.exists(&sweep.loops)));
        let between = &times.minimum(time).at_most(&time.into()) & &Term::from(time).at_most(&times.maximum(time));
        self.stencil.times = times;
        require(between.implies(&self.stencil.times)?)
    }

    /// Finds the period. For each of its steps, gives a time with the same planes, if those depend on the time.
    fn phases(&mut self, sweeps: &[Sweep]) -> Result<Vec<Option<i64>>> {
        let time = self.stencil.time;
        let accesses = sweeps.iter().flat_map(|sweep| &sweep.statement.accesses);
        let of_fields = accesses.filter(|access| self.written.contains(&access.array));
        let mut turning = Vec::new();
        for subscript in of_fields.filter_map(|access| self.split(access)).flat_map(|(plane, _)| plane) {
            turning.extend(subscript.involves(time)?.then_some(subscript));
        }
        if turning.is_empty() {
            return Ok(vec![None]);
        }
        let first = self.stencil.times.minimum(time).constant()?.ok_or(Stop::NoStencil)?;
        let started = Term::from(first).at_most(&time.into());
        for period in 1..=MOST_PERIOD {
            let later = [(time, &Term::from(time) + period as i64)];
            let repeats = Formula::all(turning.iter().map(|subscript| subscript.substitute(&later).equals(subscript)));
            if started.implies(&repeats)? {
                self.stencil.period = period;
                return Ok((first..).take(period).map(Some).collect());
            }
        }
        Err(Stop::NoStencil)
    }

    fn add_stages(&mut self, sweep: &Sweep, place: &[Term], phase: usize, now: Option<i64>) -> Result<()> {
        let Stencil { time, grid, times, .. } = &self.stencil;
        let counters = sweep.counters_at(place, grid)?.ok_or(Stop::NoStencil)?;
        let instances = (&sweep.statement.domain & &Formula::binding(grid, place)).exists(&sweep.loops);
        let points = instances.exists(&[*time]);
        require((&points & times).implies(&instances)?)?;
        let points = &points & &self.stencil.assumed;

        let statement = sweep.statement.substitute(&counters);
        let alignment = self.alignment(sweep, place)?;
        let values: FxHashMap<_, _> = counters.iter().chain(&sweep.unrolled).cloned().collect();
        let place = place.iter().map(|subscript| subscript.substitute(&counters)).collect_vec();
        let (boxes, only) = match self.boxes(&points) {
            Err(Stop::NoStencil) => (self.boxes(&self.stencil.box_around(&points)?)?, Some(points)),
            boxes => (boxes?, None),
        };
        for part in boxes {
            require(only.is_none() || part.bounds(&self.stencil.grid)?)?;
            let region = self.region(part, phase)?;
            let mut touches = Vec::<Touch>::new();
            for access in &statement.accesses {
                let touch = if self.model.arrays[access.array].is_scalar() {
                    self.scalar(sweep, access, alignment, region)?
                } else {
                    self.touch(sweep, access, &place, region, now)?
                };
                // Every read of a stage sees the values from before it.
                if let Touch::Read(field, cases) = &touch {
                    let is_here = cases.iter().any(Case::is_here);
                    require(!is_here || !touches.iter().any(|touch| matches!(touch, Touch::Write(f) if f == field)))?;
                }
                touches.push(touch);
            }
            let counters = statement.iterators[1..].iter().map(|&var| (var, values[&var].clone())).collect();
            self.positions.push(Position { counters, loops: sweep.loops.clone(), alignment });
            let mut stage = Stage { statement: statement.clone(), region, only: only.clone(), touches };
            require(only.is_none() || self.stencil.keep_old_values(&mut stage))?;
            self.stencil.stages.push(stage);
        }
        Ok(())
    }

    fn alignment(&mut self, sweep: &Sweep, place: &[Term]) -> Result<usize> {
        for (index, (loops, known)) in self.alignments.iter().enumerate() {
            if *loops == sweep.loops
                && known.iter().zip(place).map(|(a, b)| a.same_as(b)).fold_ok(true, |a, b| a && b)?
            {
                return Ok(index);
            }
        }
        self.alignments.push((sweep.loops.clone(), place.to_vec()));
        Ok(self.alignments.len() - 1)
    }

    /// Boxes that share out the points.
    fn boxes(&self, points: &Formula) -> Result<Vec<Formula>> {
        let parts = points.disjoint_cases()?;
        require(parts.len() <= MOST_BOXES)?;
        for part in &parts {
            require(!part.has_strides()? && self.stencil.ranges(part).implies(part)?)?;
        }
        Ok(parts)
    }

    fn region(&mut self, points: Formula, phase: usize) -> Result<RegionId> {
        for (id, known) in self.stencil.regions.iter().enumerate() {
            if known.phase == phase && known.points.implies(&points)? && points.implies(&known.points)? {
                return Ok(id);
            }
        }
        self.stencil.regions.push(Region { points, phase, is_bulk: true });
        Ok(self.stencil.regions.len() - 1)
    }

    fn field(&mut self, array: ArrayId, mut plane: Vec<i64>) -> FieldId {
        let component = plane.pop_if(|_| self.has_components(array));
        let fields = &mut self.stencil.fields;
        let is_it = |field: &Field| field.array == array && field.plane == plane && field.component == component;
        fields.iter().position(is_it).unwrap_or_else(|| {
            let role = if self.model.arrays[array].memref().is_some() { Role::Constant } else { Role::Local };
            fields.push(Field { array, plane, component, role });
            fields.len() - 1
        })
    }

    /// A scalar is a field if it has a copy for each point, and passes only between the statements of one iteration.
    fn scalar(&mut self, sweep: &Sweep, access: &Access, alignment: usize, region: RegionId) -> Result<Touch> {
        let loops = self.model.arrays[access.array].loops() + 1 - self.reading.time_loops();
        let around = &sweep.statement.iterators[..loops];
        require(!around.is_empty() && sweep.loops.iter().all(|counter| around.contains(counter)))?;
        require(*self.scalars.entry(access.array).or_insert(alignment) == alignment)?;
        let (field, offset) = (self.field(access.array, Vec::new()), vec![0; self.stencil.grid.len()]);
        Ok(if access.writes { Touch::Write(field) } else { Touch::Read(field, vec![Case { region, offset }]) })
    }

    fn touch(
        &mut self,
        sweep: &Sweep,
        access: &Access,
        place: &[Term],
        at: RegionId,
        now: Option<i64>,
    ) -> Result<Touch> {
        if self.written.contains(&access.array) {
            return self.neighbour(access, place, at, now);
        }
        if sweep.loops.len() < place.len() {
            return Ok(Touch::Lookup);
        }
        let regions = self.stencil.regions.len();
        match self.neighbour(access, place, at, None) {
            Err(Stop::NoStencil | Stop::Far(_)) => {
                self.stencil.regions.truncate(regions);
                Ok(Touch::Lookup)
            }
            touch => touch,
        }
    }

    /// An access to a field, near the point.
    fn neighbour(&mut self, access: &Access, place: &[Term], region: RegionId, now: Option<i64>) -> Result<Touch> {
        let (plane, along) = self.split(access).ok_or(Stop::NoStencil)?;
        let now = now.map(|now| (self.stencil.time, Term::from(now)));
        let plane: Option<Vec<_>> =
            plane.iter().map(|term| term.substitute(now.as_slice()).constant()).try_collect()?;
        let plane = plane.ok_or(Stop::NoStencil)?;

        let mut cases = vec![Case { region, offset: Vec::new() }];
        for (dim, (subscript, here)) in along.iter().zip(place).enumerate() {
            require(!subscript.involves(self.stencil.time)?)?;
            let distance = match &self.stencil.wraps[dim] {
                None => subscript - here,
                Some(length) => {
                    let points = &self.stencil.regions[region].points;
                    torus::distance(here, subscript, length, points)?.ok_or(Stop::NoStencil)?.into()
                }
            };
            cases = cases.iter().map(|case| self.extended(case, &distance)).flatten_ok().try_collect()?;
        }
        if access.writes {
            require(cases.iter().all(Case::is_here))?;
            return Ok(Touch::Write(self.field(access.array, plane)));
        }
        Ok(Touch::Read(self.field(access.array, plane), cases))
    }

    /// The parts of a case in which `distance`, the offset along one more dimension, is constant.
    fn extended(&mut self, case: &Case, distance: &Term) -> Result<Vec<Case>> {
        let with = |region, by: i64| Case { region, offset: [&case.offset[..], &[by]].concat() };
        let far = Stop::Far(case.offset.len());
        if let Some(by) = distance.constant()? {
            return if by.abs() <= MOST_RADIUS { Ok(vec![with(case.region, by)]) } else { Err(far) };
        }
        let (Region { points, phase, .. }, var) = (&self.stencil.regions[case.region], Var::fresh());
        let (points, phase) = (points.clone(), *phase);
        let bounds = (&points & &distance.equals(&var.into())).constant_bounds(var)?;
        let (least, most) = bounds.filter(|&(a, b)| -MOST_RADIUS <= a && b <= MOST_RADIUS).ok_or(far)?;
        let mut cases = Vec::new();
        for by in least..=most {
            for part in self.boxes(&(&points & &distance.equals(&by.into())).coalesced())? {
                cases.push(with(self.region(part, phase)?, by));
            }
        }
        require(!cases.is_empty() && cases.len() <= MOST_BOXES).map(|()| cases)
    }

    /// Tells the fields' roles and the bulk regions, now that all stages are known.
    fn finish(self) -> Result<Stencil> {
        let mut stencil = self.stencil;
        stencil.find_roles()?;
        if self.reading != Reading::OneStep {
            // Points that take nothing from each other need no tiles: each thread can run all the steps.
            let mut reads = stencil.stages.iter().flat_map(Stage::reads);
            require(reads.any(|(field, case)| !case.is_here() && stencil.fields[field].role != Role::Constant))?;
            require(stencil.fields.iter().any(|field| field.role == Role::Carried))?;
        }
        for &var in &stencil.grid {
            let lengths: Vec<_> =
                stencil.regions.iter().map(|region| region.points.most_values(&[var])).try_collect()?;
            let longest = lengths.iter().copied().max().unwrap_or(0);
            stencil.regions.iter_mut().zip(lengths).for_each(|(region, length)| region.is_bulk &= length > longest / 2);
        }
        require(stencil.wraps.iter().all(Option::is_none) || stencil.regions.iter().any(|region| region.is_bulk))?;
        Ok(stencil)
    }
}
