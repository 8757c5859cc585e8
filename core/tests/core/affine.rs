//! Tidying an expression never changes its value.

use crate::dialect::new_ir;
use crate::random::Random;
use fastrand::Rng;
use terrace_core::prelude::*;

#[test]
fn building_and_simplifying_keep_values() {
    let (ir, mut random) = (&new_ir(), Random(Rng::with_seed(1)));
    for _ in 0..3000 {
        let (a, b) = (random.expr(ir, 3), random.expr(ir, 2));
        let inputs = [(); 5].map(|()| random.0.i64(-20..=20));
        let value = |expr: AffineExpr| expr.eval(ir, &inputs[..3], &inputs[3..]);
        for op in [AffineOp::Add, AffineOp::Mul, AffineOp::Mod, AffineOp::FloorDiv, AffineOp::CeilDiv] {
            let Some(expected) = op.apply(value(a).unwrap(), value(b).unwrap()) else { continue };
            let built = AffineExpr::binary(ir, op, a, b);
            let shown = [a, b, built].map(|expr| ir.show(|p| p.affine_expr(expr)));
            assert_eq!([value(built), value(built.simplify(ir))], [Some(expected); 2], "{op:?} {shown:?} {inputs:?}");
        }
    }
}

#[test]
fn divisions_round_as_named() {
    let results = |op: AffineOp| [(7, 2), (-7, 2), (7, -2), (1, 0), (i64::MIN, -1)].map(|(a, b)| op.apply(a, b));
    assert_eq!(results(AffineOp::FloorDiv), [Some(3), Some(-4), Some(-4), None, None]);
    assert_eq!(results(AffineOp::CeilDiv), [Some(4), Some(-3), Some(-3), None, None]);
    assert_eq!(results(AffineOp::Mod), [Some(1), Some(1), None, None, None]);
}

#[test]
fn layouts_give_their_strides() {
    let ir = &new_ir();
    let (row, column) = (AffineExpr::dim(ir, 0), AffineExpr::dim(ir, 1));
    let strided = |position: Option<AffineExpr>| {
        let layout = position.map(|position| AffineMap::new(ir, 2, 1, &[position]).attr());
        let memref = MemRefType { shape: vec![DYNAMIC, 6], element: Type::F32, layout, space: None };
        memref.strided(ir).map(|Strided { strides, offset }| (strides, offset))
    };
    assert_eq!(strided(None), Some((vec![6, 1], 0)));
    assert_eq!(strided(Some(row.scale(ir, 8).add(ir, column).offset(ir, 3))), Some((vec![8, 1], 3)));
    assert_eq!(strided(Some(row.mul(ir, AffineExpr::symbol(ir, 0)).add(ir, column))), Some((vec![DYNAMIC, 1], 0)));
    assert_eq!(strided(Some(row.floor_div(ir, AffineExpr::constant(ir, 2)))), None);
}
