//! Relations between statement instances, array elements and points in time.

use std::collections::BTreeSet;

use isl_rs::{DimType, Map, Set, UnionAccessInfo, UnionMap, Val};

use super::{Error, Formula, Result, Term, Var, handle, integer, multi_id, with_context};

handle! {
    /// A set of pairs of named tuples.
    Relation(UnionMap)
}

/// What the tuples on one side of a relation stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tuple {
    Statement(usize),
    Array(usize),
    /// A place in time or space.
    Point,
}

impl Tuple {
    pub(super) fn name(self) -> String {
        match self {
            Self::Statement(index) => format!("S{index}"),
            Self::Array(index) => format!("A{index}"),
            Self::Point => "P".into(),
        }
    }

    pub(super) fn index(name: &str) -> usize {
        name[1..].parse().expect("tuples are named by `Tuple::name`")
    }
}

/// The result of dataflow analysis.
pub struct Flow {
    /// From each source to the sinks that may see it.
    pub dependences: Relation,
    /// The accesses of the sinks that may have no source.
    pub unsourced: Relation,
}

impl Relation {
    /// Relates the tuple of variables `from` to the tuple `to` wherever `holds`.
    pub fn new(holds: &Formula, from: (Tuple, &[Var]), to: (Tuple, &[Var])) -> Self {
        Self::build(|| {
            let range = holds.take()?.unbind_params(multi_id(Some(&to.0.name()), to.1)?)?;
            let map = range.unbind_params_insert_domain(multi_id(Some(&from.0.name()), from.1)?)?;
            Ok(UnionMap::from_map(map.drop_unused_params()?)?)
        })
    }

    /// Maps each instance of a statement to a point.
    pub fn placing(domain: &Formula, statement: usize, iterators: &[Var], point: &[Term]) -> Self {
        let coordinates = Var::many(point.len());
        let holds = domain & &Formula::binding(&coordinates, point);
        Self::new(&holds, (Tuple::Statement(statement), iterators), (Tuple::Point, &coordinates))
    }

    pub fn union(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::build(|| {
            let empty = with_context(UnionMap::empty_ctx)?;
            parts.into_iter().try_fold(empty, |all, part| Ok(all.union(part.take()?)?))
        })
    }

    /// The pairs `a -> b` such that this takes `a`, and `other` takes `b`, to a common tuple.
    pub fn meets(&self, other: &Self) -> Self {
        Self::build(|| Ok(self.take()?.apply_range(other.take()?.reverse()?)?))
    }

    /// The pairs `a -> b` of `self` that `time` puts in that order.
    pub fn ordered_by(&self, time: &Self) -> Self {
        Self::build(|| Ok(self.take()?.lex_lt_at_multi_union_pw_aff(time.take()?.as_multi_union_pw_aff()?)?))
    }

    /// The pairs of `self` that `place` takes to one point.
    pub fn together_in(&self, place: &Self) -> Self {
        self.intersect(&place.meets(place))
    }

    /// The pairs of `self` that `place` does not take to one point.
    pub fn apart_in(&self, place: &Self) -> Self {
        self.without(&place.meets(place))
    }

    pub fn intersect(&self, other: &Self) -> Self {
        Self::build(|| Ok(self.take()?.intersect(other.take()?)?))
    }

    pub fn without(&self, other: &Self) -> Self {
        Self::build(|| Ok(self.take()?.subtract(other.take()?)?))
    }

    /// The pairs of `self` that start at a tuple at which one of `other` starts.
    pub fn within_domain(&self, other: &Self) -> Self {
        Self::build(|| Ok(self.take()?.intersect_domain(other.take()?.domain()?)?))
    }

    /// A simpler relation that agrees with this one on the tuples at which `other` starts.
    pub fn given_domain(&self, other: &Self) -> Self {
        // Coalescing drops the cases that the context rules out: see `Formula::given`.
        Self::build(|| Ok(self.within_domain(other).take()?.coalesce()?.gist_domain(other.take()?.domain()?)?))
    }

    pub fn same_as(&self, other: &Self) -> Result<bool> {
        Ok(self.get()?.is_equal(other.get()?)?)
    }

    /// The coordinates of the point that each instance of a statement goes to, unless one goes to several.
    pub fn as_function(&self, statement: usize, iterators: &[Var]) -> Result<Option<Vec<Term>>> {
        let Some(map) = self.maps()?.pop() else { return Ok(None) };
        if !map.is_single_valued()? {
            return Ok(None);
        }
        let function =
            map.as_pw_multi_aff()?.bind_domain(multi_id(Some(&Tuple::Statement(statement).name()), iterators)?)?;
        let coordinate = |position| Term::build(|| Ok(function.get_at(position)?)).whole();
        Ok(Some((0..function.dim(DimType::Out)?).map(coordinate).collect()))
    }

    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.get()?.is_empty()?)
    }

    /// The indices of the two tuples of each pair.
    pub fn edges(&self) -> Result<BTreeSet<(usize, usize)>> {
        let mut pairs = BTreeSet::new();
        for map in self.maps()? {
            if !map.is_empty()? {
                let index = |side| map.get_tuple_name(side).map(Tuple::index);
                pairs.insert((index(DimType::In)?, index(DimType::Out)?));
            }
        }
        Ok(pairs)
    }

    /// The distinct differences between the points to which `place` takes the two of a pair, whatever the parameters
    /// are, unless one has a coordinate beyond `limit`.
    pub fn distances(&self, place: &Self, limit: i64) -> Result<Option<Vec<Vec<i64>>>> {
        let points = self.take()?.apply_domain(place.take()?)?.apply_range(place.take()?)?;
        let Some(points) = Self::build(|| Ok(points)).maps()?.pop() else { return Ok(Some(Vec::new())) };
        let (mut left, mut found) = (points.deltas()?.project_out_all_params()?.coalesce()?, Vec::new());
        let is_near = |bound: Val| Ok::<_, Error>(integer(&bound)?.is_some_and(|bound| bound.abs() <= limit));
        let dims = 0..left.dim(DimType::Set)?;
        let has_any = !left.is_empty()?;
        for dim in dims.clone().filter(|_| has_any) {
            if !is_near(left.copy()?.dim_min_val(dim)?)? || !is_near(left.copy()?.dim_max_val(dim)?)? {
                return Ok(None);
            }
        }
        while !left.is_empty()? {
            let point = left.copy()?.sample_point()?;
            found.push(
                dims.clone()
                    .map(|dim| Ok(point.get_coordinate_val(DimType::Set, dim)?.get_num_si()?))
                    .collect::<Result<_>>()?,
            );
            left = left.subtract(Set::from_point(point)?)?;
        }
        Ok(Some(found))
    }

    pub fn reversed(&self) -> Self {
        Self::build(|| Ok(self.take()?.reverse()?))
    }

    /// The tuples of one kind that this reaches, as a condition on `coordinates`.
    pub fn reaches(&self, tuple: Tuple, coordinates: &[Var]) -> Formula {
        let name = tuple.name();
        Formula::build(|| {
            let mut reached = Formula::never().take()?;
            for map in self.maps()? {
                if map.get_tuple_name(DimType::Out)? == name {
                    reached = reached.union(map.range()?.bind(multi_id(Some(&name), coordinates)?)?)?;
                }
            }
            Ok(reached.coalesce()?)
        })
    }

    /// The pairs of two kinds of tuple, as a condition on the coordinates of both.
    pub fn between(&self, from: (Tuple, &[Var]), to: (Tuple, &[Var])) -> Formula {
        let (start, end) = (from.0.name(), to.0.name());
        Formula::build(|| {
            for map in self.maps()? {
                if map.get_tuple_name(DimType::In)? == start && map.get_tuple_name(DimType::Out)? == end {
                    let reached = map.bind_domain(multi_id(Some(&start), from.1)?)?;
                    return Ok(reached.bind(multi_id(Some(&end), to.1)?)?.coalesce()?);
                }
            }
            Formula::never().take()
        })
    }

    /// For each access in `self`, finds the last `certain` access to its element and every `possible` one since.
    pub fn flow(&self, certain: &Self, possible: &Self, time: &Self) -> Result<Flow> {
        let flow = UnionAccessInfo::from_sink(self.take()?)?
            .set_must_source(certain.take()?)?
            .set_may_source(possible.take()?)?
            .set_schedule_map(time.take()?)?
            .compute_flow()?;
        Ok(Flow {
            dependences: Self::build(|| Ok(flow.get_may_dependence()?)),
            unsourced: Self::build(|| Ok(flow.get_may_no_source()?)),
        })
    }

    /// The relation with each part that is a constant shift carried on without bounds.
    ///
    /// Such a shift is forward in the source's order everywhere if it is anywhere. The scheduler's Farkas step takes a
    /// second on the bounded dependences of a stencil in three dimensions, and no time on these.
    pub(super) fn with_unbounded_shifts(&self) -> Result<UnionMap> {
        let mut all = with_context(UnionMap::empty_ctx)?;
        for map in self.maps()? {
            let parts = map.get_basic_map_list()?;
            for position in 0..parts.size()? {
                let part = Map::from_basic_map(parts.get_at(position)?)?;
                let nameless = part.copy()?.reset_tuple_id(DimType::In)?.reset_tuple_id(DimType::Out)?;
                let is_shift = map.dim(DimType::In)? == map.dim(DimType::Out)?
                    && nameless.deltas()?.project_out_all_params()?.is_singleton()?;
                all = all.add_map(if is_shift { Map::from_basic_map(part.affine_hull()?)? } else { part })?;
            }
        }
        Ok(all)
    }

    fn maps(&self) -> Result<Vec<Map>> {
        let list = self.get()?.get_map_list()?;
        (0..list.size()?).map(|position| Ok(list.get_at(position)?)).collect()
    }
}
