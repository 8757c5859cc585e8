//! Closures such as Floyd and Warshall's: in step `k`, every element `(i, j)` of a square is updated from itself and
//! from the *pivots* `(i, k)` and `(k, j)`, which that step updates too.
//!
//! In the source, an element sees the new value of a pivot that comes before it, and the old one otherwise. The new
//! values follow from the old ones of `(i, k)`, `(k, j)` and `(k, k)`, so a thread that has those works out the rest
//! itself. A launch takes every tile through one tile of steps. The tiles on the pivots' rows and columns go first, and
//! record the old values of each step for the others. No property of the update is assumed, so results are exact.

mod emit;
mod steps;

use itertools::Itertools;

use super::batch::Batch;
use super::{Context, Group};
use crate::isl::{Formula, Result, Term, Var};
use crate::kernel::device::VECTOR_BYTES;
use crate::model::{Access, ArrayId, Model, Statement};
use crate::wavefront::tasks::TICKET_BYTES;

pub struct Closure {
    /// The step, the row and the column.
    coordinates: Vec<Var>,
    /// Over the coordinates. All have the same domain, a cube.
    statements: Vec<Statement>,
    /// For each access of each statement.
    uses: Vec<Vec<Use>>,
    arrays: Vec<ArrayId>,
    /// For each, the subscripts in front of the row and the column.
    planes: Vec<Vec<Term>>,
    private: Vec<ArrayId>,
    batch: Batch,
    tile: i64,
}

#[derive(Clone, Copy)]
enum Use {
    /// One of `arrays`.
    Element(usize, Role),
    Private(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Own,
    /// The pivot in the element's row, and the one in its column.
    InRow,
    InColumn,
}

impl Closure {
    pub fn recognise(cx: &Context, group: &Group) -> Result<Option<Self>> {
        let (model, ids) = (cx.model, &group.statements[..]);
        let (first, private) = (&model.statements[ids[0]], cx.local_scalars(ids));
        let Some(&[step, outer, inner]) = first.iterators.get(group.outer.len()..) else { return Ok(None) };
        let shared = || model.accesses(ids).map(|(_, access)| access).filter(|access| !private.contains(&access.array));
        let arrays = shared().map(|access| access.array).unique().collect_vec();
        let is_matrix = |&array: &ArrayId| {
            let is_written = shared().any(|access| access.array == array && access.writes);
            // Every element is loaded, so each must have a value.
            let first = shared().find(|access| access.array == array);
            is_written
                && first.is_some_and(|first| !first.writes || first.opaque)
                && model.arrays[array].rank >= 2
                && model.arrays[array].memref().is_some()
        };
        let Some(write) = shared().find(|access| access.writes).filter(|_| arrays.iter().all(is_matrix)) else {
            return Ok(None);
        };
        let is_transposed =
            write.subscripts[write.subscripts.len() - 2].as_ref().map(|row| row.involves(inner)).transpose()?
                == Some(true);
        let place = if is_transposed { [step, inner, outer] } else { [step, outer, inner] }.map(Term::from);

        let plane = |&array: &ArrayId| {
            let first = shared().filter(|access| access.array == array).take(1);
            first.flat_map(Access::known_subscripts).take(model.arrays[array].rank - 2).cloned().collect_vec()
        };
        let planes = arrays.iter().map(plane).collect_vec();
        if planes.iter().flatten().map(|term| term.involves_any(&[step, outer, inner])).fold_ok(false, |a, b| a || b)? {
            return Ok(None);
        }

        let (coordinates, mut statements, mut uses) = (Var::many(3), Vec::<Statement>::new(), Vec::new());
        for &id in ids {
            let statement = &model.statements[id];
            if statement.iterators != first.iterators {
                return Ok(None);
            }
            let mut roles = Vec::new();
            for access in &statement.accesses {
                let Some(array) = arrays.iter().position(|&array| array == access.array) else {
                    roles.extend(private.iter().position(|&array| array == access.array).map(Use::Private));
                    continue;
                };
                for (role, pattern) in [(Role::Own, [1, 2]), (Role::InRow, [1, 0]), (Role::InColumn, [0, 2])] {
                    let subscripts = planes[array].iter().chain(pattern.map(|one| &place[one])).cloned();
                    let is_allowed = access.only.is_none() && (role == Role::Own || !access.writes);
                    if is_allowed && access.same_element(&Access::new(access.array, false, subscripts, access.loc))? {
                        roles.push(Use::Element(array, role));
                    }
                }
            }
            if roles.len() < statement.accesses.len() {
                return Ok(None);
            }
            statements.extend(group.rewrite(model, id, &coordinates, &place)?);
            uses.push(roles);
        }
        let Some(batch) = Batch::split_from(group, &mut statements)? else { return Ok(None) };
        let range = statements[0].domain.exists(&coordinates[1..]);
        let cube = Formula::all(
            coordinates[1..]
                .iter()
                .map(|&one| range.substitute(&[(coordinates[0], one.into())]))
                .chain([range.clone()]),
        );
        for Statement { domain, .. } in &statements {
            if range.cases()? != 1 || range.has_strides()? || !domain.implies(&cube)? || !cube.implies(domain)? {
                return Ok(None);
            }
        }
        let planes =
            planes.iter().map(|plane| plane.iter().map(|term| group.in_outer(first, term)).collect()).collect();
        let mut closure = Self { coordinates, statements, uses, arrays, planes, private, batch, tile: 0 };
        let tiles =
            [64, 32, 16, 8].into_iter().filter(|&tile| closure.shared_bytes(model, tile) <= cx.choices.shared_bytes);
        let tiles = tiles.collect_vec();
        let Some(&largest) = tiles.first() else { return Ok(None) };
        closure.tile = cx.choices.parameter("side", largest, tiles);
        Ok(Some(closure))
    }

    pub fn private(&self) -> Vec<ArrayId> {
        self.private.clone()
    }

    /// The threads along each side of a tile.
    fn side(&self) -> i64 {
        (self.tile / 2).min(16)
    }

    /// For each array, the elements of a record of its pivots in the rows of a tile, in its columns, and on the
    /// diagonal.
    fn records(tile: i64) -> [i64; 3] {
        [tile * tile, tile * tile, tile]
    }

    fn shared_bytes(&self, model: &Model, tile: i64) -> i64 {
        let bytes = self.arrays.iter().cartesian_product(Self::records(tile));
        let bytes = bytes.map(|(&array, length)| (length * model.arrays[array].element_bytes).max(VECTOR_BYTES));
        bytes.sum::<i64>() + TICKET_BYTES
    }
}
