//! Random IR, built through the API, prints to text that reads back as the same IR.

use crate::dialect::*;
use fastrand::Rng;
use terrace_core::prelude::*;
use terrace_core::text::print;

const SCALARS: [Type; 10] =
    [Type::INDEX, Type::I1, Type::I8, Type::I16, Type::I32, Type::I64, Type::F16, Type::BF16, Type::F32, Type::F64];

pub struct Random(pub Rng);

impl Random {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.0.usize(..items.len())]
    }

    fn some<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.0.usize(..=most)).map(|_| make(self)).collect()
    }

    fn name(&mut self) -> String {
        let letters =
            self.some(5, |random| random.pick(&['a', 'Z', '_', '.', '7', ' ', '"', '\\', '\n', 'é', '>', '{']));
        letters.into_iter().chain(['x']).collect()
    }

    fn bits(&mut self) -> u64 {
        let any = self.0.u64(..);
        self.pick(&[0, 1, u64::MAX, 1 << 63, any, any % 1000, any << 48])
    }

    pub fn expr(&mut self, ir: &Ir, depth: u32) -> AffineExpr {
        match self.0.u8(..if depth == 0 { 3 } else { 10 }) {
            0 => AffineExpr::dim(ir, self.0.u32(..3)),
            1 => AffineExpr::symbol(ir, self.0.u32(..2)),
            2 => AffineExpr::constant(ir, self.0.i64(-8..=8)),
            3 | 4 => self.expr(ir, depth - 1).add(ir, self.expr(ir, depth - 1)),
            5 => self.expr(ir, depth - 1).sub(ir, self.expr(ir, depth - 1)),
            _ => {
                let op = self.pick(&[AffineOp::Mul, AffineOp::Mod, AffineOp::FloorDiv, AffineOp::CeilDiv]);
                AffineExpr::binary(ir, op, self.expr(ir, depth - 1), AffineExpr::constant(ir, self.0.i64(1..=8)))
            }
        }
    }

    fn ty(&mut self, ir: &Ir, depth: u32) -> Type {
        let (scalar, shape) = (self.pick(&SCALARS), self.some(3, |random| random.pick(&[0, 1, 4, DYNAMIC])));
        match self.0.u8(..if depth == 0 { 4 } else { 10 }) {
            0..=2 => scalar,
            3 => {
                Type::new(ir, TypeKind::Int(self.0.u32(1..200), self.pick(&[Signedness::Signed, Signedness::Unsigned])))
            }
            4 => Type::vector(ir, &self.some(2, |random| random.0.i64(1..5)), scalar),
            5 => Type::tensor(ir, &shape, scalar),
            6 => {
                let strides = shape.iter().map(|_| self.pick(&[-1, 1, 16, DYNAMIC])).collect();
                let layout = self.0.bool().then(|| Strided { strides, offset: self.pick(&[0, 3, DYNAMIC]) }.intern(ir));
                MemRefType { shape, element: scalar, layout, space: self.0.bool().then(|| Axis::Y.attr(ir)) }.intern(ir)
            }
            7 => Type::function(ir, &self.some(2, |r| r.ty(ir, depth - 1)), &self.some(2, |r| r.ty(ir, depth - 1))),
            8 => Type::new(ir, TypeKind::Tuple(self.some(2, |random| random.ty(ir, depth - 1)))),
            _ => PAIR.ty(ir, &self.some(2, |random| random.attr(ir, depth - 1))),
        }
    }

    fn number(&mut self, ir: &Ir) -> Attr {
        let ty = self.pick(&SCALARS);
        match self.0.bool() && ty.is_float(ir) {
            true => Attr::float(ir, f64::from(self.0.i32(-9999..9999)) * 10f64.powi(self.0.i32(-9..9)), ty),
            false => Attr::from_bits(ir, self.bits() >> (64 - ty.bit_width(ir).unwrap()), ty),
        }
    }

    fn dict(&mut self, ir: &Ir, depth: u32) -> Attr {
        let entries = self.some(2, |random| (random.name(), random.attr(ir, depth)));
        Attr::dict(ir, entries.iter().map(|(key, attr)| (key.as_str(), *attr)))
    }

    fn attr(&mut self, ir: &Ir, depth: u32) -> Attr {
        match self.0.u8(..if depth == 0 { 9 } else { 13 }) {
            0 => self.number(ir),
            1 => Attr::UNIT,
            2 => Attr::new(ir, AttrKind::Str(self.some(6, |random| random.0.u8(..)).into())),
            3 => Attr::symbol(
                ir,
                &[&self.name(), &self.name()][self.0.usize(..2)..].iter().map(|n| n.as_str()).collect::<Vec<_>>(),
            ),
            4 => AffineMap::new(ir, 3, 2, &self.some(2, |random| random.expr(ir, 1))).attr(),
            5 => IntegerSet::new(ir, 3, 2, &self.some(2, |random| (random.expr(ir, 1), random.0.bool()))).attr(),
            6 => Attr::dense_array(ir, Type::I64, &self.some(3, |random| random.bits() as i64)),
            7 => {
                let shape = self.some(3, |random| random.0.i64(0..7));
                let ty = Type::tensor(ir, &shape, self.pick(&SCALARS));
                Attr::dense(ir, ty, (0..ty.element_count(ir).unwrap()).map(|_| self.bits()))
            }
            8 => Modes::from_bits(self.0.u32(..4)).unwrap().attr(ir),
            9 => Attr::of_type(ir, self.ty(ir, depth - 1)),
            10 => Attr::array(ir, &self.some(3, |random| random.attr(ir, depth - 1))),
            11 => TAG.attr(ir, &self.some(2, |random| random.attr(ir, depth - 1))),
            _ => self.dict(ir, depth - 1),
        }
    }

    fn op(&mut self, rw: &mut Rewriter, visible: &[Value], depth: u32) -> Op {
        let mut values =
            |most| if visible.is_empty() { vec![] } else { self.some(most, |random| random.pick(visible)) };
        let (first, rest) = (values(1).pop(), values(3));
        match (self.0.u8(..if depth == 0 { 5 } else { 6 }), first) {
            (0, _) => *Constant::build(rw, self.number(rw)),
            (1, Some(value)) => *Add::build(rw, value, value),
            (2, Some(value)) => *Cast::build(rw, value, self.ty(rw, 2)),
            (5, _) => {
                let repeat = Repeat::build(rw);
                for region in [repeat.body(rw), repeat.other(rw)].into_iter().take(self.0.usize(1..=2)) {
                    self.blocks(rw, region, visible.to_vec(), 1, depth - 1);
                }
                *repeat
            }
            _ => {
                let (types, modes) = (self.some(3, |r| r.ty(rw, 2)), Modes::from_bits(self.0.u32(..4)).unwrap());
                let count = self.0.bool().then(|| self.bits() as i64);
                *Fields::build(rw, first, &rest, &types, self.pick(Axis::ALL), self.0.bool(), modes, count)
            }
        }
    }

    /// Fills a region with a chain of blocks in shuffled order, so that some uses come before their definitions.
    fn blocks(&mut self, rw: &mut Rewriter, region: Region, mut visible: Vec<Value>, count: usize, depth: u32) {
        let mut chain = Vec::new();
        for _ in 0..count {
            let types = self.some(2, |random| random.ty(rw, 1));
            chain.push(region.add_block(rw, &types));
        }
        self.0.shuffle(&mut chain[1..]);
        for (position, &block) in chain.iter().enumerate() {
            visible.extend(block.args(rw));
            rw.at(Point::End(block), |rw| {
                for _ in 0..self.0.usize(..5) {
                    let (op, attrs) = (self.op(rw, &visible, depth), self.dict(rw, 2));
                    op.set_attr_dict(rw, Some(attrs));
                    visible.extend(op.results(rw));
                }
                match chain.get(position + 1) {
                    Some(&next) => *Jump::build(rw, &[next, self.pick(&chain[1..=position + 1])]),
                    None => *End::build(rw, &visible[..self.0.usize(..=visible.len().min(2))]),
                }
            });
        }
    }

    fn unit(&mut self, ir: &mut Ir) -> Op {
        let rw = &mut Rewriter::new(ir);
        let unit = Unit::build(rw);
        rw.start_block(unit.body(rw), &[]);
        for index in 0..3 {
            let (func, count) = (Func::build(rw, &format!("{}{index}", self.name())), self.0.usize(1..5));
            self.blocks(rw, func.body(rw), Vec::new(), count, 2);
        }
        *unit
    }
}

/// All that tells two ops apart, in handles. Read into the same `Ir`, equal types and attributes have equal handles.
fn outline(ir: &Ir, root: Op) -> Vec<impl PartialEq + std::fmt::Debug> {
    let ops: Vec<Op> = root.walk(ir).collect();
    let blocks: Vec<Block> = ops.iter().flat_map(|op| op.blocks(ir)).collect();
    let values = ops.iter().flat_map(|op| op.results(ir)).chain(blocks.iter().flat_map(|block| block.args(ir)));
    let values: Vec<_> = values.collect();
    let describe = |op: &Op| {
        let operands: Vec<_> =
            op.operands(ir).iter().map(|operand| values.iter().position(|v| *v == operand)).collect();
        let targets: Vec<_> = op.successors(ir).iter().map(|target| blocks.iter().position(|b| b == target)).collect();
        let inside: Vec<_> = op.blocks(ir).map(|block| (block.arg_types(ir), block.ops(ir).count())).collect();
        (
            op.name(ir).to_owned(),
            operands,
            op.result_types(ir),
            op.props(ir).to_vec(),
            op.attr_dict(ir),
            targets,
            inside,
        )
    };
    ops.iter().map(describe).collect()
}

#[test]
fn random_ir_reads_back_in_both_forms() {
    for seed in 0..300 {
        let mut ir = new_ir();
        let root = Random(Rng::with_seed(seed)).unit(&mut ir);
        verify(&ir, root).unwrap();
        for (generic, debug_info) in [(false, false), (true, false), (false, true)] {
            let text = print(&ir, root, PrintOptions { generic, debug_info });
            let read = ir.load("printed.mlir", text.clone(), ParseOptions::default());
            let read = read.unwrap_or_else(|error| panic!("seed {seed}: {}", error.render(&ir, false)));
            for (before, after) in outline(&ir, root).iter().zip(&outline(&ir, read)) {
                assert_eq!(before, after, "seed {seed}:\n{text}");
            }
            assert_eq!(print(&ir, read, PrintOptions { generic, debug_info }), text, "seed {seed}");
        }
    }
}
