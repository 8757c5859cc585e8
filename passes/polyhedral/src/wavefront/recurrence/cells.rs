//! Where in shared memory each access of a tile goes.

use itertools::{Itertools, izip};

use crate::isl::{Result, Term, Var};
use crate::model::{Access, ArrayId, Model, Origin, Statement};

/// Reads that are farther apart than this get a buffer each.
const NEAR: i64 = 32;

type Matrix = Vec<Vec<i64>>;

pub struct Cells {
    pub windows: Vec<Window>,
    /// Scalars that live within one point.
    pub private: Vec<ArrayId>,
    /// For each access of each statement.
    pub uses: Vec<Vec<Use>>,
}

#[derive(Clone)]
pub enum Use {
    /// The point that is `local` from its tile's start touches the cell `window.moves * local + offset`.
    Cell {
        window: usize,
        offset: Vec<i64>,
    },
    Private(usize),
    /// A read, at no affine place, of an array that does not change.
    Global,
}

/// The part of an array that some accesses, all at constant offsets from each other, touch in one tile.
pub struct Window {
    pub array: ArrayId,
    /// The element of cell zero, as a function of the tile's first point.
    pub origin: Vec<Term>,
    /// How each subscript changes along each axis of the cells. The last axis is the contiguous one, if any is.
    pub basis: Matrix,
    /// How each axis of the cells changes along each tiled coordinate.
    pub moves: Matrix,
    pub is_written: bool,
    /// Whether some access may not happen, and so may be out of bounds.
    pub is_uncertain: bool,
    offsets: Vec<Vec<i64>>,
}

impl Cells {
    pub fn of(model: &Model, statements: &[Statement], tiled: &[Var], private: &[ArrayId]) -> Result<Option<Self>> {
        let accesses = statements.iter().enumerate().flat_map(|(index, statement)| {
            statement.accesses.iter().enumerate().map(move |(position, access)| (index, position, access))
        });
        let written =
            accesses.clone().filter(|(.., access)| access.writes).map(|(.., access)| access.array).collect_vec();
        let mut uses = statements.iter().map(|statement| vec![Use::Global; statement.accesses.len()]).collect_vec();
        let mut windows = Vec::<Window>::new();
        // A statement on the edge of the domain does not show how its accesses move, so the others come first.
        let is_flat = |statement: &Statement| {
            tiled.chunks(1).map(|coordinate| statement.domain.determines(coordinate)).fold_ok(false, |a, b| a || b)
        };
        let are_flat: Vec<_> = statements.iter().map(is_flat).try_collect()?;
        for (index, position, access) in accesses.sorted_by_key(|&(index, ..)| are_flat[index]) {
            let slopes = slopes(access, tiled)?;
            if let Some(scalar) = private.iter().position(|&array| array == access.array) {
                uses[index][position] = Use::Private(scalar);
                continue;
            }
            let is_written = written.contains(&access.array);
            // A scalar exists wherever its statement runs.
            let may_not_exist = access.opaque && !model.arrays[access.array].is_scalar();
            let has_bounds = !may_not_exist || matches!(model.arrays[access.array].origin, Origin::Memref { .. });
            let Some(slopes) = slopes.filter(|_| access.only.is_none() && has_bounds) else {
                if is_written {
                    return Ok(None);
                }
                continue;
            };
            let mut found = None;
            for (number, window) in windows.iter().enumerate().filter(|(_, window)| window.array == access.array) {
                let shift = window.shift_of(access, &statements[index])?;
                found =
                    found.or(shift.as_ref().and_then(|shift| window.offset_of(shift)).map(|offset| (number, offset)));
                // No element that is written may have two cells.
                if is_written && found.is_none() && !window.is_apart_from(access, tiled)? {
                    return Ok(None);
                }
            }
            let (window, offset) = found.unwrap_or_else(|| {
                windows.push(Window::new(access, &slopes));
                (windows.len() - 1, vec![0; windows[windows.len() - 1].moves.len()])
            });
            windows[window].is_written |= access.writes;
            windows[window].is_uncertain |= may_not_exist;
            windows[window].offsets.push(offset.clone());
            uses[index][position] = Use::Cell { window, offset };
        }
        Ok(Some(Self { windows, private: private.to_vec(), uses }))
    }
}

/// How each subscript changes along each coordinate, if that is constant.
fn slopes(access: &Access, coordinates: &[Var]) -> Result<Option<Matrix>> {
    let row = |subscript: &Option<Term>| match subscript {
        Some(subscript) => coordinates.iter().map(|&coordinate| subscript.slope(coordinate)).collect(),
        None => Ok(None),
    };
    access.subscripts.iter().map(row).collect()
}

impl Window {
    /// Where it can, a cell moves with the point, so that a skewed tile needs no more cells than it has points.
    fn new(access: &Access, slopes: &Matrix) -> Self {
        let width = slopes.first().map_or(0, Vec::len);
        let rows = slopes.iter().positions(|row| row.iter().any(|&slope| slope != 0)).collect_vec();
        let columns = (0..width).filter(|&column| slopes.iter().any(|row| row[column] != 0));
        let is_contiguous = |&column: &usize| slopes.iter().rev().skip(1).all(|row| row[column] == 0);
        let columns = columns.sorted_by_key(is_contiguous).collect_vec();
        let unit = |length: usize, one: usize| (0..length).map(|index| i64::from(index == one)).collect_vec();
        let basis: Matrix = slopes.iter().map(|row| columns.iter().map(|&column| row[column]).collect()).collect();
        let square = rows.iter().map(|&row| basis[row].clone()).collect_vec();
        let (basis, moves) = if rows.len() == columns.len() && determinant(&square).abs() == 1 {
            (basis, columns.iter().map(|&column| unit(width, column)).collect())
        } else {
            let axis_of = |dim| rows.iter().position(|&row| row == dim).unwrap_or(usize::MAX);
            let basis = (0..slopes.len()).map(|dim| unit(rows.len(), axis_of(dim))).collect();
            (basis, rows.iter().map(|&row| slopes[row].clone()).collect())
        };
        let origin = access.known_subscripts().cloned().collect();
        Self { array: access.array, origin, basis, moves, is_written: false, is_uncertain: false, offsets: Vec::new() }
    }

    /// How far the access is from the window's first at the same point, if that is constant.
    fn shift_of(&self, access: &Access, statement: &Statement) -> Result<Option<Vec<i64>>> {
        let pairs = access.known_subscripts().zip(&self.origin);
        pairs.map(|(subscript, origin)| (subscript - origin).on(&statement.domain).constant()).collect()
    }

    /// The cell, if it is near, whose element is `shift` from that of cell zero.
    fn offset_of(&self, shift: &[i64]) -> Option<Vec<i64>> {
        let (moving, fixed): (Vec<_>, Vec<_>) =
            self.basis.iter().zip(shift).partition(|(row, _)| row.iter().any(|&slope| slope != 0));
        if fixed.iter().any(|&(_, &shift)| shift != 0) || shift.iter().any(|shift| shift.abs() > NEAR) {
            return None;
        }
        // Cramer's rule, for a determinant of 1 or -1.
        let with_shift_as = |column: usize| {
            let entry = |row: &[i64], shift, at| if at == column { shift } else { row[at] };
            let row = |&(row, &shift): &(&Vec<i64>, &i64)| (0..row.len()).map(|at| entry(row, shift, at)).collect();
            determinant(&moving.iter().map(row).collect_vec())
        };
        Some((0..moving.len()).map(|axis| with_shift_as(axis) * with_shift_as(usize::MAX)).collect())
    }

    /// Whether the access stays in another plane of the array throughout a tile.
    fn is_apart_from(&self, access: &Access, tiled: &[Var]) -> Result<bool> {
        for (subscript, origin) in access.known_subscripts().zip(&self.origin) {
            if !origin.involves_any(tiled)? && (subscript - origin).constant()?.is_some_and(|shift| shift != 0) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The cell that a point touches, where `offset` is that of the access.
    pub fn cell(&self, local: &[i64], offset: &[i64]) -> Vec<i64> {
        self.moves.iter().zip(offset).map(|(row, offset)| dot(row, local) + offset).collect()
    }

    /// The first and the last cell along each axis that a tile of this size touches with accesses at these offsets.
    pub fn bounds(&self, tile: &[i64], offsets: &[Vec<i64>]) -> Vec<(i64, i64)> {
        let along = |(axis, row): (usize, &Vec<i64>)| {
            let reach = izip!(row, tile).map(|(slope, size)| slope * (size - 1));
            let (low, high) = offsets.iter().map(|offset| offset[axis]).minmax().into_option().unwrap_or_default();
            reach.fold((low, high), |(low, high), reach| (low + reach.min(0), high + reach.max(0)))
        };
        self.moves.iter().enumerate().map(along).collect()
    }

    pub fn whole(&self, tile: &[i64]) -> Vec<(i64, i64)> {
        self.bounds(tile, &self.offsets)
    }
}

pub fn dot(a: &[i64], b: &[i64]) -> i64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn determinant(matrix: &[Vec<i64>]) -> i64 {
    let Some((top, rest)) = matrix.split_first() else { return 1 };
    let minor = |column: usize| rest.iter().map(|row| [&row[..column], &row[column + 1..]].concat()).collect_vec();
    let term = |(column, &entry): (usize, &i64)| entry.saturating_mul(determinant(&minor(column)));
    top.iter().enumerate().map(term).rev().fold(0, |later, term| term.saturating_sub(later))
}
