//! Each operand as an address and a stride for each dimension, in its own array or in a packed copy.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use terrace_base::mixed::Mixed;
use terrace_base::{arith, memref};
use terrace_core::prelude::{DYNAMIC, Type, Value};

use super::Problem;
use super::window::{Range, Window, volume};
use crate::contraction::arrangement::{Packing, Route};
use crate::contraction::operands::Operand;
use crate::emit::grid::BlockShape;
use crate::emit::linear::Linear;
use crate::emit::numbers::Numbers;
use crate::emit::{Builder, Truth};
use crate::isl::{Comparison, Expr, Formula, Result, Var};
use crate::kernel::device::VECTOR_BYTES;

/// The size of a flat view. The accesses are the program's own, so it only has to be large enough.
const UNBOUNDED: i64 = 1 << 56;
/// The strides of a tensor map are below this, in bytes.
const MOST_MAP_STRIDE: i64 = 1 << 40;
/// The tile of a block that packs, and its threads: along the rows, and across them.
const PACKED_TILE: [i64; 2] = [128, 16];
const PACKING_THREADS: [i64; 2] = [128, 2];

pub struct Source {
    /// One-dimensional, from the aligned pointer on.
    pub memref: Value,
    /// The element at the start of every range.
    pub base: Linear,
    /// For each variable that the operand follows.
    pub strides: FxHashMap<Var, Linear>,
    /// Whether neighbouring threads can copy aligned pieces of 16 bytes, each wanted whole or not at all.
    pub is_wide: Truth,
}

impl Source {
    /// How far these offsets move. Constants stay apart, so that the addresses of a thread share the rest.
    pub fn distance<'a>(
        &self,
        b: &mut Builder,
        ranges: impl IntoIterator<Item = &'a Range>,
        offsets: &[Linear],
    ) -> Linear {
        let mut sum = Linear::from(0);
        for (range, offset) in ranges.into_iter().zip(offsets) {
            let Some(stride) = self.strides.get(&range.var) else { continue };
            let varying = b.multiply(&(offset + -offset.constant), stride);
            sum = &(&sum + &varying) + &(stride * offset.constant);
        }
        sum
    }
}

fn flatten(b: &mut Builder, source: Value) -> Value {
    let ty = Type::memref(&b.rw, &[DYNAMIC], memref::type_of(source, &b.rw).element);
    let size = Mixed::Dynamic(b.value(&UNBOUNDED.into()));
    memref::ReinterpretCast::of(&mut b.rw, source, [&[Mixed::Static(0)], &[size], &[Mixed::Static(1)]], ty)
        .result(&b.rw)
}

fn is_multiple(b: &mut Builder, amount: &Linear, unit: i64) -> Truth {
    let excess = b.modulo(amount, &unit.into());
    b.compare(&excess, Comparison::Equal, &0.into())
}

impl Problem<'_> {
    /// Packs the operands that need it. Returns the buffers that the caller must free.
    pub fn find_sources(&mut self, b: &mut Builder) -> Result<Vec<Value>> {
        let mut buffers = Vec::new();
        for (operand, route) in self.plan.form.operands.iter().zip(&self.plan.arrangement.routes) {
            let original = self.in_place(b, operand, route)?;
            let is_packed = match route.packing {
                Packing::Never => Truth::Known(false),
                Packing::IfUnaligned => b.not(original.is_wide),
                Packing::Always => Truth::Known(true),
            };
            let source = match is_packed {
                Truth::Known(false) => original,
                _ => self.packed(b, original, route, is_packed, &mut buffers)?,
            };
            self.sources.push(source);
        }
        Ok(buffers)
    }

    fn ranges(&self) -> impl Iterator<Item = &Range> {
        self.batch.iter().chain(self.sides.iter().flatten()).chain(&self.loops).chain(&self.inner)
    }

    /// The ranges along which neighbouring threads copy.
    fn contiguous(&self, route: &Route) -> &[Range] {
        match route.side {
            Some(side) if !route.along_loop => &self.sides[side],
            _ => std::slice::from_ref(self.streamed().0),
        }
    }

    fn in_place(&self, b: &mut Builder, operand: &Operand, route: &Route) -> Result<Source> {
        let home = &self.homes.arrays[&operand.access.array];
        let metadata = memref::ExtractStridedMetadata::of(&mut b.rw, home.memref);
        let layout = memref::type_of(home.memref, &b.rw).strided(&b.rw).expect("an array of the model has strides");
        let known = |fixed: i64, value: Value| if fixed == DYNAMIC { Linear::of(value) } else { fixed.into() };
        let in_memory = layout.strides.iter().zip(metadata.strides(&b.rw)).map(|(&s, &v)| known(s, v)).collect_vec();

        let starts = self.ranges().map(|range| range.at(&0.into())).collect_vec();
        let mut base = known(layout.offset, metadata.offset(&b.rw));
        let mut strides = FxHashMap::<Var, Linear>::default();
        for ((subscript, first), stride) in home.dims.iter().zip(&in_memory) {
            let term = operand.access.subscripts[*subscript].as_ref().expect("an operand's subscripts are affine");
            let index = b.index(&(term - first).to_expr()?, &starts);
            base = &base + &b.multiply(&index, stride);
            for range in self.ranges().filter(|range| operand.follows(range.var)) {
                let sum = strides.entry(range.var).or_default();
                *sum = &*sum + &(stride * (operand.slopes[&range.var][*subscript] * range.step));
            }
        }
        let mut source = Source { memref: flatten(b, home.memref), base, strides, is_wide: Truth::Known(false) };
        source.is_wide = self.is_wide(b, &source, route);
        Ok(source)
    }

    fn is_wide(&self, b: &mut Builder, source: &Source, route: &Route) -> Truth {
        let width = VECTOR_BYTES / route.bytes;
        let fastest = self.contiguous(route).last().filter(|range| source.strides.contains_key(&range.var));
        let Some(fastest) = fastest.filter(|_| route.may_be_wide) else {
            return Truth::Known(false);
        };
        let pointer = memref::ExtractAlignedPointerAsIndex::build(&mut b.rw, source.memref).result(&b.rw);
        let mut tests = vec![
            b.compare(&source.strides[&fastest.var], Comparison::Equal, &1.into()),
            is_multiple(b, &fastest.count, width),
            is_multiple(b, &(&Linear::of(pointer) + &(&source.base * route.bytes)), VECTOR_BYTES),
        ];
        let strides = self.ranges().filter(|range| range.var != fastest.var).filter_map(|r| source.strides.get(&r.var));
        let has_map = self.plan.uses_bulk_copies();
        for stride in strides {
            tests.push(is_multiple(b, stride, width));
            if has_map {
                tests.push(b.compare(&0.into(), Comparison::Below, stride));
                tests.push(b.compare(stride, Comparison::Below, &(MOST_MAP_STRIDE / route.bytes).into()));
            }
        }
        // A tensor map has one stride for the whole side.
        for (outer, inner) in
            route.side.filter(|_| has_map).iter().flat_map(|&side| self.sides[side].iter().tuple_windows())
        {
            let stride = |range: &Range| source.strides.get(&range.var).cloned().unwrap_or_default();
            let dense = b.multiply(&stride(inner), &inner.count);
            tests.push(b.compare(&stride(outer), Comparison::Equal, &dense));
        }
        tests.into_iter().fold(Truth::Known(true), |all, test| b.and(all, test))
    }

    /// The operand in rows that are padded with zeros to a multiple of 16 bytes, where `is_packed`.
    fn packed(
        &self,
        b: &mut Builder,
        original: Source,
        route: &Route,
        is_packed: Truth,
        buffers: &mut Vec<Value>,
    ) -> Result<Source> {
        let (along, width) = (self.contiguous(route), VECTOR_BYTES / route.bytes);
        let own = route.side.map_or(&[][..], |side| &self.sides[side]);
        let others = self.batch.iter().chain(&self.loops).chain(&self.inner);
        let across = others.filter(|range| original.strides.contains_key(&range.var)).chain(own);
        let across = across.filter(|range| along.iter().all(|other| other.var != range.var)).cloned().collect_vec();
        let (length, rows) = (volume(b, along), volume(b, &across));
        let pitch = &b.parts(&length, &width.into()) * width;
        let rows = b.select(is_packed, &rows, &0.into());
        let size = b.multiply(&rows, &pitch);
        let buffer = b.allocate(&[size], route.element);
        buffers.push(buffer);
        let packed = flatten(b, buffer);
        let is_read = self.plan.form.reads(route.side).to_expr(&Formula::always())?;
        pack(b, (&original, &is_read), [(along, &length), (&across, &rows)], &pitch, packed)?;

        let mut strides = FxHashMap::default();
        for (ranges, mut stride) in [(along, Linear::from(1)), (&across[..], pitch)] {
            for range in ranges.iter().rev() {
                let own = original.strides.get(&range.var).cloned().unwrap_or_default();
                strides.insert(range.var, b.select(is_packed, &stride, &own));
                stride = b.multiply(&stride, &range.count);
            }
        }
        let condition = b.boolean(is_packed);
        let memref = arith::Select::emit(&mut b.rw, condition, packed, original.memref);
        Ok(Source {
            memref,
            base: b.select(is_packed, &0.into(), &original.base),
            strides,
            is_wide: Truth::Known(true),
        })
    }
}

/// Copies what is read of a source into rows of `pitch` elements. `ranges` are those along a row and those across the rows.
fn pack(
    b: &mut Builder,
    (source, is_read): (&Source, &Expr),
    ranges: [(&[Range], &Linear); 2],
    pitch: &Linear,
    to: Value,
) -> Result<()> {
    let blocks = [b.parts(pitch, &PACKED_TILE[0].into()), b.parts(ranges[1].1, &PACKED_TILE[1].into())];
    b.launch(&blocks, &BlockShape { threads: PACKING_THREADS.into(), ..BlockShape::default() }, |b, running| {
        let [along, across] = [0, 1].map(|axis| {
            let first = &running.block[axis] * PACKED_TILE[axis];
            Window::new(b, ranges[axis].0, ranges[axis].1, first, PACKED_TILE[axis])
        });
        let (column, element) = (&running.thread[0], memref::type_of(to, &b.rw).element);
        let (in_row, offsets) = (along.contains(b, column), along.offsets(b, column));
        let start = &source.base + &source.distance(b, along.ranges, &offsets);
        let mut loaded = Vec::new();
        for row in (0..PACKED_TILE[1]).step_by(PACKING_THREADS[1] as usize).map(|row| &running.thread[1] + row) {
            let (is_row, offsets) = (across.contains(b, &row), across.offsets(b, &row));
            let (index, locals) = (&start + &source.distance(b, across.ranges, &offsets), across.locals(b, &row));
            let is_wanted = [is_row, b.truth(is_read, &locals)].into_iter().fold(in_row, |all, test| b.and(all, test));
            let value = b.branch(is_wanted, &[element], |b, is_wanted| -> Result<_> {
                let index = b.value(&index);
                Ok(vec![if is_wanted { memref::load(&mut b.rw, source.memref, &[index]) } else { b.zero(element) }])
            })?;
            loaded.push((row, is_row, value[0]));
        }
        let column = &along.first + column;
        let in_pitch = b.compare(&column, Comparison::Below, pitch);
        loaded.into_iter().try_for_each(|(row, is_row, value)| {
            let is_inside = b.and(in_pitch, is_row);
            b.when(is_inside, |b| {
                let index = &b.multiply(&(&across.first + &row), pitch) + &column;
                let index = b.value(&index);
                memref::store(&mut b.rw, value, to, &[index]);
                Ok(())
            })
        })
    })
}
