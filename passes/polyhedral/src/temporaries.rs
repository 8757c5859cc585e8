//! Decides where each temporary of a schedule is stored, and how few of its copies exist at a time.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::isl::{Formula, Var};
use crate::model::{Access, ArrayId, MOST_PRIVATE_ELEMENTS, Model, Origin, Statement, StatementId};
use crate::nest::{self, Nest, Placed};
use crate::refusal::{Refusal, Result};
use crate::schedule::{self, Kernel};

/// A temporary of at most this many elements is allocated without further thought.
const FEW_ELEMENTS: i64 = 1 << 20;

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
        let others = element.iter().copied().filter(|&other| other != var).collect_vec();
        if dim >= temporary.loops() || !live.exists(&others).determines(&[var])? {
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
    // It is no larger than an array of the program if an element of that array tells which of its own is meant.
    let is_real = |access: &Access| access.is_regular() && model.arrays[access.array].memref().is_some();
    let mut covered = Formula::never();
    for one in uses {
        for real in model.statements[one.id].accesses.iter().filter(|real| is_real(real)) {
            if one
                .launches(model, &element, loops, &real.touches(&Var::many(real.subscripts.len())))
                .determines(&element)?
            {
                covered = &covered | &one.launches(model, &element, loops, &Formula::always());
                break;
            }
        }
        if live.implies(&covered)? {
            return Ok(Some(Storage::Device { dims }));
        }
    }
    // So is a scalar for each iteration of some loops, if such an element tells the iteration.
    let counters = uses[0].iterators(model).get(..temporary.rank).filter(|_| temporary.is_scalar());
    let Some(counters) = counters.filter(|counters| uses.iter().all(|one| one.iterators(model).starts_with(counters)))
    else {
        return Ok(None);
    };
    let is_own = Access::new(array, false, counters.iter().map(|&counter| counter.into()), temporary.loc);
    if !uses.iter().map(|one| one.access.same_element(&is_own)).fold_ok(true, |all, same| all && same)? {
        return Ok(None);
    }
    for (id, real) in model.accesses(statements).filter(|(_, real)| is_real(real)) {
        let Statement { iterators, domain, .. } = &model.statements[id];
        if let Some(inner) = iterators.strip_prefix(counters)
            && (domain & &real.touches(&Var::many(real.subscripts.len()))).exists(inner).determines(counters)?
        {
            return Ok(Some(Storage::Device { dims }));
        }
    }
    Ok(None)
}
