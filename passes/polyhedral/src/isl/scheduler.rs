//! isl's scheduler, and its result as a plain tree.

use std::collections::BTreeMap;

use isl_rs::{DimType, Options, PwAff, ScheduleConstraints, ScheduleNode, ScheduleNodeType, UnionSet};

use super::{Formula, Relation, Result, Term, Tuple, Var, integer, multi_id, with_context};

/// What to schedule.
pub struct Constraints<'a> {
    /// The domain and iterators of each statement, by index.
    pub statements: BTreeMap<usize, (&'a Formula, &'a [Var])>,
    /// Pairs of instances that must keep their order, and are best kept close.
    pub dependences: &'a Relation,
}

pub enum Tree {
    /// Statements that may run in any order.
    Leaf(Vec<usize>),
    Sequence(Vec<Tree>),
    Band(Band, Box<Tree>),
}

/// Loops that are nested directly in one another.
#[derive(Clone)]
pub struct Band {
    /// For each statement, the iteration of each loop in which an instance runs.
    pub places: BTreeMap<usize, Vec<Term>>,
    pub depth: usize,
    /// How many of the outermost loops carry no dependence.
    pub parallel: usize,
    /// The largest factor by which a loop multiplies an iterator.
    pub skew: i64,
}

impl Tree {
    pub fn skew(&self) -> i64 {
        match self {
            Self::Leaf(_) => 0,
            Self::Sequence(children) => children.iter().map(Self::skew).max().unwrap_or(0),
            Self::Band(band, child) => band.skew.max(child.skew()),
        }
    }
}

impl Constraints<'_> {
    /// Distributes the statements as far as the dependences allow, and gives each group the most outer parallelism,
    /// by wavefronts where there is no other.
    pub fn schedule(&self) -> Result<Tree> {
        self.solve(true)
    }

    /// Keeps the statements together in bands that are as deep, and skewed as little, as the dependences allow.
    pub fn schedule_for_tiling(&self) -> Result<Tree> {
        self.solve(false)
    }

    fn solve(&self, is_for_launches: bool) -> Result<Tree> {
        let mut domain = with_context(|context| {
            Options::set_schedule_outer_coincidence(context, is_for_launches.into())?;
            Options::set_schedule_serialize_sccs(context, is_for_launches.into())?;
            Options::set_schedule_maximize_band_depth(context, 1)?;
            UnionSet::empty_ctx(context)
        })?;
        for (&index, (instances, iterators)) in &self.statements {
            let tuple = multi_id(Some(&Tuple::Statement(index).name()), iterators)?;
            domain = domain.add_set(instances.take()?.unbind_params(tuple)?)?;
        }
        let dependences = self.dependences.with_unbounded_shifts()?;
        let schedule = ScheduleConstraints::on_domain(domain)?
            .set_validity(dependences.copy()?)?
            .set_coincidence(dependences.copy()?)?
            .set_proximity(dependences.copy()?)?
            .compute_schedule()?;
        self.convert(&schedule.get_root()?)
    }

    fn convert(&self, node: &ScheduleNode) -> Result<Tree> {
        let child = |position| self.convert(&node.get_child(position)?);
        Ok(match node.get_type()? {
            ScheduleNodeType::Leaf => Tree::Leaf(statements_at(node)?),
            ScheduleNodeType::Sequence | ScheduleNodeType::Set => {
                Tree::Sequence((0..node.n_children()?).map(child).collect::<Result<_>>()?)
            }
            ScheduleNodeType::Band => Tree::Band(self.band(node)?, Box::new(child(0)?)),
            _ => child(0)?,
        })
    }

    fn band(&self, node: &ScheduleNode) -> Result<Band> {
        let members = node.band_get_partial_schedule()?;
        let mut band = Band { places: BTreeMap::new(), depth: node.band_n_member()? as usize, parallel: 0, skew: 0 };
        for member in 0..band.depth {
            if band.parallel == member && node.band_member_get_coincident(member as i32)? {
                band.parallel += 1;
            }
            let functions = members.get_at(member as i32)?.get_pw_aff_list()?;
            for position in 0..functions.size()? {
                let function = functions.get_at(position)?;
                band.skew = band.skew.max(largest_factor(&function)?);
                let name = function.get_tuple_id(DimType::In)?.get_name()?.to_owned();
                let index = Tuple::index(&name);
                let place =
                    Term::build(|| Ok(function.bind_domain(multi_id(Some(&name), self.statements[&index].1)?)?));
                band.places.entry(index).or_default().push(place.whole());
            }
        }
        Ok(band)
    }
}

fn largest_factor(function: &PwAff) -> Result<i64> {
    if !function.isa_aff()? {
        return Ok(0);
    }
    let function = function.copy()?.as_aff()?;
    (0..function.dim(DimType::In)?).try_fold(0, |largest, dim| {
        let factor = function.get_coefficient_val(DimType::In, dim)?.abs()?.ceil()?;
        Ok(largest.max(integer(&factor)?.unwrap_or(i64::MAX)))
    })
}

fn statements_at(node: &ScheduleNode) -> Result<Vec<usize>> {
    let sets = node.get_universe_domain()?.get_set_list()?;
    let index = |position| Ok(Tuple::index(sets.get_at(position)?.get_tuple_name()?));
    let mut statements = (0..sets.size()?).map(index).collect::<Result<Vec<_>>>()?;
    statements.sort_unstable();
    Ok(statements)
}
