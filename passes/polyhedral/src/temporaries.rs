//! Decides where each temporary of a schedule is stored, and how few of its copies exist at a time.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::isl::{Formula, Term, Var};
use crate::model::{Access, ArrayId, MOST_PRIVATE_ELEMENTS, Model, Origin, Statement, StatementId};
use crate::nest::{self, Nest, Placed};
use crate::refusal::{Refusal, Result};
use crate::schedule::{self, Kernel};

/// A temporary of at most this many elements is allocated without further thought.
const FEW_ELEMENTS: i64 = 1 << 20;
/// By this much on each side, a padded copy may be larger than its array.
const BORDER: i64 = 64;

pub enum Storage {
    /// Each point has one copy, with which its iterations take turns.
    Private,
    /// In device memory, with these of its dimensions. The others are fixed by the host loop that it lives in.
    Device { dims: Vec<usize> },
}

/// Fails if a temporary would need more memory than the arrays of the program give reason to expect.
/// The host reads `results` afterwards.
pub fn place(model: &Model, schedule: &[Nest<Kernel>], results: &[ArrayId]) -> Result<BTreeMap<ArrayId, Storage>> {
    let or_refusal = |(array, storage): (ArrayId, Option<Storage>)| {
        let refusal = || Refusal::new("a temporary would need a copy in device memory for each iteration");
        Ok((array, storage.ok_or_else(|| refusal().note(model.arrays[array].loc, "it is declared here"))?))
    };
    storages(model, schedule, results)?.into_iter().map(or_refusal).collect()
}

/// The temporaries for which [`place`] fails.
pub fn oversized(model: &Model, schedule: &[Nest<Kernel>], results: &[ArrayId]) -> Result<Vec<ArrayId>> {
    Ok(storages(model, schedule, results)?
        .into_iter()
        .filter(|(_, storage)| storage.is_none())
        .map(|all| all.0)
        .collect())
}

fn storages(model: &Model, schedule: &[Nest<Kernel>], results: &[ArrayId]) -> Result<Vec<(ArrayId, Option<Storage>)>> {
    let statements = schedule::statements(schedule);
    let kernels = nest::placed(schedule);
    let mut uses = BTreeMap::<ArrayId, Vec<Use>>::new();
    for kernel in &kernels {
        for id in kernel.leaf.ids() {
            let temporaries =
                model.statements[id].accesses.iter().filter(|access| model.arrays[access.array].memref().is_none());
            temporaries.for_each(|access| uses.entry(access.array).or_default().push(Use { kernel, id, access }));
        }
    }
    let of =
        |(array, uses): (_, Vec<_>)| Ok((array, storage(model, &statements, array, &uses, results.contains(&array))?));
    uses.into_iter().map(of).collect()
}

struct Use<'a> {
    kernel: &'a Placed<'a, Kernel>,
    id: StatementId,
    access: &'a Access,
}

impl Use<'_> {
    fn iterators<'m>(&self, model: &'m Model) -> &'m [Var] {
        &model.statements[self.id].iterators
    }

    /// `element -> iteration` of the outer `loops` host loops, for the instances where `also` holds.
    fn launches(&self, model: &Model, element: &[Var], loops: usize, also: &Formula) -> Formula {
        let Placed { leaf: kernel, loops: host, .. } = self.kernel;
        let instances = &(&kernel.instances(model, self.id, host) & &self.access.touches(element)) & also;
        instances.exists(&[&model.statements[self.id].iterators[..], &kernel.point, &host[loops..]].concat())
    }
}

/// Whether one point is done with each copy of a temporary before it starts on the next: its first `counters`
/// subscripts and the iteration of some loops around all its uses determine each other. They do in the order of the
/// source, but need not in an imported one.
fn takes_turns(model: &Model, uses: &[Use], counters: usize) -> Result<bool> {
    let iterators = |one: &Use| one.iterators(model);
    let (copy, first) = (Var::many(counters), iterators(&uses[0]));
    for depth in (0..=first.len()).filter(|&depth| uses.iter().all(|one| iterators(one).starts_with(&first[..depth]))) {
        let pairs = Formula::any(uses.iter().map(|one| {
            let instances = one.kernel.leaf.instances(model, one.id, &one.kernel.loops);
            (&instances & &Formula::binding(&copy, one.access.known_subscripts())).exists(&iterators(one)[depth..])
        }));
        if pairs.determines(&copy)? && pairs.determines(&first[..depth])? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn storage(
    model: &Model,
    statements: &[StatementId],
    array: ArrayId,
    uses: &[Use],
    is_result: bool,
) -> Result<Option<Storage>> {
    let temporary = &model.arrays[array];
    let element = Var::many(temporary.rank);
    let launches =
        |loops| Formula::any(uses.iter().map(|one| one.launches(model, &element, loops, &Formula::always())));

    // The most host loops such that each element lives within one iteration of them.
    let host = &uses[0].kernel.loops;
    let mut loops = (0..=host.len())
        .rfind(|&loops| uses.iter().all(|one| one.kernel.loops.starts_with(&host[..loops])))
        .unwrap_or(0);
    while loops > 0 && (is_result || !launches(loops).determines(&host[..loops])?) {
        loops -= 1;
    }
    let is_small = matches!(temporary.origin, Origin::Temporary { elements: Some(1..=MOST_PRIVATE_ELEMENTS), .. });
    let relay = uses.iter().find_map(|one| one.kernel.leaf.relay.as_ref());
    if relay.is_some_and(|relay| relay.private.contains(&array)) {
        return Ok(Some(Storage::Private));
    }
    if is_small
        && relay.is_none()
        && !is_result
        && loops == host.len()
        && uses.iter().map(|one| std::ptr::from_ref(one.kernel)).all_equal()
        && takes_turns(model, uses, temporary.loops())?
    {
        return Ok(Some(Storage::Private));
    }

    let (live, mut dims) = (launches(loops), Vec::new());
    for (dim, &var) in element.iter().enumerate() {
        if dim >= temporary.loops() || !live.of_one(var, &element).determines(&[var])? {
            dims.push(dim);
        }
    }
    // A relay's tiles hand on a value for each row, which is little beside the work that they do.
    let is_handed_on =
        |one: &Use| one.kernel.leaf.relay.is_some() && dims.len() < model.statements[one.id].iterators.len();
    if dims.iter().all(|&dim| dim >= temporary.loops())
        || uses.iter().any(is_handed_on)
        || live.most_values(&element)? <= FEW_ELEMENTS
    {
        return Ok(Some(Storage::Device { dims }));
    }
    let is_modest =
        is_near_an_array(model, uses, (&element, loops), &live)? || is_one_for_an_element(model, statements, uses)?;
    Ok((is_modest && is_dense(model, statements, array, &dims)?).then_some(Storage::Device { dims }))
}

/// Whether the elements that `statements` use are a fair part of the box that these `dims` of a temporary get. Those of
/// a triangle are, since each row reaches one side and has no wide gap. Those of a band or a sparse grid are not.
pub fn is_dense(model: &Model, statements: &[StatementId], array: ArrayId, dims: &[usize]) -> Result<bool> {
    let (element, own, any) = (Var::many(model.arrays[array].rank), Var::fresh(), Var::fresh());
    let accesses = model.accesses(statements).filter(|(_, access)| access.array == array && !access.opaque);
    let used = Formula::any(accesses.map(|(id, access)| model.footprint(id, access, &element)));
    for (position, &dim) in dims.iter().enumerate() {
        let (var, hidden) = (element[dim], (0..element.len()).filter(|other| !dims[..=position].contains(other)));
        let row = used.exists(&hidden.map(|other| element[other]).collect_vec()).substitute(&[(var, own.into())]);
        let side = used.of_one(var, &element).substitute(&[(var, any.into())]);
        let near = (&row & &is_near(var, own)).exists(&[own]);
        let reaches = |[low, high]: [Var; 2]| {
            let between = &Term::from(low).at_most(&var.into()) & &Term::from(var).at_most(&high.into());
            Formula::all([row.clone(), side.clone(), between]).exists(&[own, any]).implies(&near)
        };
        if !reaches([any, own])? && !reaches([own, any])? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_near(one: Var, other: Var) -> Formula {
    Term::from(one).within(&(&Term::from(other) + -BORDER), 2 * BORDER + 1)
}

fn is_real(model: &Model, access: &Access) -> bool {
    access.is_regular() && model.arrays[access.array].memref().is_some()
}

/// Whether, but for a border, each `live` element has a use in which an element of the program tells which is meant.
fn is_near_an_array(model: &Model, uses: &[Use], (element, loops): (&[Var], usize), live: &Formula) -> Result<bool> {
    let (inner, mut told) = (Var::many(element.len()), Formula::never());
    let border = Formula::all(element.iter().zip(&inner).map(|(&own, &inner)| is_near(own, inner)));
    for one in uses {
        for real in model.statements[one.id].accesses.iter().filter(|access| is_real(model, access)) {
            if one
                .launches(model, element, loops, &real.touches(&Var::many(real.subscripts.len())))
                .determines(element)?
            {
                told = &told | &(&one.launches(model, &inner, loops, &Formula::always()) & &border).exists(&inner);
                if live.implies(&told)? {
                    return Ok(true);
                }
                break;
            }
        }
    }
    Ok(false)
}

/// Whether the uses are of a scalar for each iteration of some loops, which an element of the program tells apart.
fn is_one_for_an_element(model: &Model, statements: &[StatementId], uses: &[Use]) -> Result<bool> {
    let (first, temporary) = (uses[0].access, &model.arrays[uses[0].access.array]);
    let Some(counters) = uses[0].iterators(model).get(..temporary.rank).filter(|_| temporary.is_scalar()) else {
        return Ok(false);
    };
    let own = Access::new(first.array, false, counters.iter().map(|&counter| counter.into()), first.loc);
    if !uses.iter().map(|one| one.access.same_element(&own)).fold_ok(true, |all, same| all && same)? {
        return Ok(false);
    }
    for (id, real) in model.accesses(statements).filter(|(_, access)| is_real(model, access)) {
        let Statement { iterators, domain, .. } = &model.statements[id];
        if let Some(inner) = iterators.strip_prefix(counters)
            && (domain & &real.touches(&Var::many(real.subscripts.len()))).exists(inner).determines(counters)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}
