//! Cuts independent loops into chunks, whose iterations take turns with a bounded number of copies of their buffers.

use itertools::Itertools;

use super::{Access, ArrayId, Model, Statement, StatementId};
use crate::dependences::Accesses;
use crate::isl::{Formula, Result, Term, Var};
use crate::nest::{self, Nest};

/// The iterations in a chunk of a lone loop, and of the outer and the inner of two. They fill a large device.
const CHUNKS: [&[i64]; 2] = [&[16384], &[16, 2048]];

/// A nest whose `chunked` statements run a chunk at a time.
pub struct Chunked {
    pub statements: Vec<StatementId>,
    pub chunked: Vec<StatementId>,
    pub counters: Vec<Var>,
}

/// `None` unless the `temporaries` are buffers, or rows of scalars beside one, for each iteration of one or two
/// independent outer loops.
pub fn in_chunks(model: &mut Model, nest: &[StatementId], temporaries: &[ArrayId]) -> Result<Option<Chunked>> {
    let buffers = temporaries.iter().map(|&array| &model.arrays[array]).filter(|array| !array.is_scalar());
    let Ok(depth @ 1..=2) = buffers.map(|array| array.loops()).all_equal_value() else { return Ok(None) };
    let is_ours = |access: &Access| temporaries.contains(&access.array);
    let fills = |item: &&[Nest<StatementId>]| {
        model.accesses(&nest::leaves(item).copied().collect_vec()).any(|(_, access)| access.writes && is_ours(access))
    };
    let order = model.source_order(nest);
    let Ok(item) = order.chunks(1).filter(fills).exactly_one() else { return Ok(None) };
    let inside = nest::leaves(item).copied().collect_vec();
    let Ok(Some(loops)) = inside.iter().map(|&id| model.statements[id].iterators.get(..depth)).all_equal_value() else {
        return Ok(None);
    };
    let (loops, mut arrays) = (loops.to_vec(), temporaries.iter().map(|&array| &model.arrays[array]));
    if arrays.any(|array| array.is_scalar() && array.rank != depth + 1)
        || model.accesses(nest).any(|(_, access)| is_ours(access) && !access.is_regular())
        || !Accesses::of(model, &inside).conflicts().apart_in(&model.iteration(&inside, &loops)).is_empty()?
    {
        return Ok(None);
    }

    let (sizes, counters, offsets) = (CHUNKS[depth - 1], Var::many(depth), Var::many(depth));
    for (id, access) in model.accesses(nest).filter(|(_, access)| is_ours(access)) {
        let mut is_own =
            access.known_subscripts().zip(&loops).map(|(subscript, &counter)| subscript.same_as(&counter.into()));
        let survives = match inside.contains(&id) {
            true => is_own.fold_ok(true, |all, one| all && one)?,
            false => is_of_last_copies(model, (id, access), &inside, depth)?,
        };
        if !survives {
            return Ok(None);
        }
    }
    let value = |level: usize| &(&Term::from(counters[level]) * sizes[level]) + &offsets[level].into();
    let values = (0..depth).map(|level| (loops[level], value(level))).collect_vec();
    let in_chunk = Formula::all(offsets.iter().zip(sizes).map(|(&var, &size)| Term::from(var).within(&0.into(), size)));
    let folded: Vec<_> = temporaries.iter().map(|&array| folded(model, &inside, array, sizes)).try_collect()?;
    let rewrite = |id: &StatementId| {
        let (mut statement, is_inside) = (model.statements[*id].clone(), inside.contains(id));
        if is_inside {
            statement = statement.substitute(&values);
            statement.domain = &statement.domain & &in_chunk;
            statement.iterators.splice(..depth, counters.iter().chain(&offsets).copied());
        }
        for access in &mut statement.accesses {
            let Some(position) = temporaries.iter().position(|&array| array == access.array) else { continue };
            access.array = folded[position];
            for (subscript, (&offset, &size)) in access.subscripts.iter_mut().flatten().zip(offsets.iter().zip(sizes)) {
                *subscript = if is_inside { offset.into() } else { subscript.modulo(size) };
            }
        }
        statement
    };
    let statements: Vec<Statement> = nest.iter().map(rewrite).collect();
    let statements = model.add_statements(statements);
    let chunked = nest.iter().zip(&statements).filter(|(id, _)| inside.contains(id)).map(|(_, &id)| id).collect();
    Ok(Some(Chunked { statements, chunked, counters }))
}

/// Whether a read after the loops finds only elements that no later iteration has in its own copy, and would overwrite.
fn is_of_last_copies(
    model: &Model,
    (id, read): (StatementId, &Access),
    inside: &[StatementId],
    depth: usize,
) -> Result<bool> {
    let (element, later) = (Var::many(read.subscripts.len()), Var::many(depth));
    let writes = model.accesses(inside).filter(|(_, access)| access.writes && access.array == read.array);
    let of_later = [&later[..], &element[depth..]].concat();
    let written = Formula::any(writes.map(|(id, write)| model.footprint(id, write, &of_later)));
    let is_later = element.iter().zip(&later).rfold(Formula::never(), |if_equal, (&own, &other)| {
        let [own, other] = [own, other].map(Term::from);
        &own.below(&other) | &(&own.equals(&other) & &if_equal)
    });
    Formula::all([model.footprint(id, read, &element), written, is_later]).is_never()
}

/// A temporary like `array`, with a copy for each iteration of a chunk of these sizes.
fn folded(model: &mut Model, users: &[StatementId], array: ArrayId, sizes: &[i64]) -> Result<ArrayId> {
    let (old, element) = (&model.arrays[array], Var::many(model.arrays[array].rank));
    let accesses = model.accesses(users).filter(|(_, access)| access.array == array);
    let touched = Formula::any(accesses.map(|(id, access)| model.footprint(id, access, &element)));
    let own = element[sizes.len()..].iter().map(|&var| &touched.of_one(var, &element).maximum(var) + 1);
    let shape = sizes.iter().map(|&size| size.into()).chain(own).collect();
    model.add_temporary((old.element, old.element_bytes), 0, shape, old.loc)
}
