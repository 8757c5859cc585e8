//! Matrix instructions that the 32 threads of a warp run together.

use crate::layout::{Fragment, in_a_register};
use crate::{Shared, is_half};
use terrace_base::{check, ensure};
use terrace_core::prelude::*;

enum_attr! {
    /// The sizes of a product of an `m` by `k` and a `k` by `n` matrix.
    pub enum MmaShape: EnumStyle::Integer(Type::I32) {
        M8N8K4 = 0 => "m8n8k4", M16N8K4 = 1 => "m16n8k4", M16N8K8 = 2 => "m16n8k8", M16N8K16 = 3 => "m16n8k16",
    }
}

impl MmaShape {
    /// `[m, n, k]`.
    pub fn sizes(self) -> [i64; 3] {
        match self {
            Self::M8N8K4 => [8, 8, 4],
            Self::M16N8K4 => [16, 8, 4],
            Self::M16N8K8 => [16, 8, 8],
            Self::M16N8K16 => [16, 8, 16],
        }
    }
}

/// `a * b + c` on tensor cores, for matrices that are spread over a whole warp as the PTX manual says: `mma.sync`.
///
/// `f64` has every shape, of which `sm_80` has only `m8n8k4`. `f16` and `bf16` have `m16n8k16`, with `a` and `b` in
/// vectors of two, and accumulators of `f32`. The order and the rounding of the sums are not specified.
#[op("ptx.mma", traits(NoEffects), verify = verify_mma,
     format = "$shape `(` $a `)` `(` $b `)` `(` $c `)` attr-dict `:` \
               `(` type($a) `)` `(` type($b) `)` `->` type($d)")]
pub struct Mma<C: AnyFloat> {
    shape: Prop<MmaShape>,
    a: Operands,
    b: Operands,
    c: Operands<C>,
    d: Defs<C>,
}

impl Mma {
    pub fn emit(rw: &mut Rewriter, shape: MmaShape, a: &[Value], b: &[Value], c: &[Value]) -> Vec<Value> {
        let types = rw.types_of(c);
        Mma::build(rw, shape, a, b, c, &types).results(rw).to_vec()
    }

    /// The type of the elements of `a` and `b`.
    pub fn element(self, ir: &Ir) -> Type {
        self.a(ir).first().map_or(Type::F64, |first| first.ty(ir).scalar(ir))
    }
}

fn verify_mma(op: Mma, ir: &Ir) -> Result<()> {
    let (shape, element) = (op.shape(ir), op.element(ir));
    let exists = element == Type::F64 || is_half(element) && shape == MmaShape::M16N8K16;
    ensure!(op, ir, exists, "has no shape {} for {}", shape.keyword(), element.show(ir));
    let (bytes, register, sum) =
        if is_half(element) { (2, Type::vector(ir, &[2], element), Type::F32) } else { (8, element, element) };
    let registers = |fragment: Fragment| vec![register; fragment.offsets.len() / in_a_register(bytes) as usize];
    check::types(*op, ir, "a first matrix", op.a(ir), &registers(Fragment::a(shape, bytes)))?;
    check::types(*op, ir, "a second matrix", op.b(ir), &registers(Fragment::b(shape, bytes)))?;
    let sums = vec![sum; Fragment::c(shape).offsets.len()];
    check::types(*op, ir, "accumulators", op.c(ir), &sums)?;
    check::types(*op, ir, "results", op.d(ir), &sums)
}

/// Loads 1, 2 or 4 matrices of 8 by 8 elements of 16 bits, one for each result, for a whole warp: `ldmatrix`.
///
/// The indices of lane `8 * i + r` give row `r` of matrix `i`, whose address must be a multiple of 16. Lane `l` gets
/// elements `2 * (l % 4)` and the next of row `l / 4`, or of that column if the load is transposed.
#[op("ptx.load_matrix", verify = verify_load,
     format = "(`transposed` $transposed^)? $source `[` $indices `]` attr-dict `:` type($source) `->` type($pairs)")]
pub struct LoadMatrix {
    #[reads]
    source: Operand<Shared>,
    indices: Operands<Index>,
    transposed: Flag,
    pairs: Defs<AnyVector>,
}

impl LoadMatrix {
    pub fn emit(rw: &mut Rewriter, source: Value, indices: &[Value], count: usize, transposed: bool) -> Vec<Value> {
        let pair = Type::vector(rw, &[2], terrace_base::memref::type_of(source, rw).element);
        LoadMatrix::build(rw, source, indices, transposed, &vec![pair; count]).results(rw).to_vec()
    }
}

fn verify_load(op: LoadMatrix, ir: &Ir) -> Result<()> {
    check::indices(*op, ir, op.source(ir), op.indices(ir).len())?;
    let (element, count) = (terrace_base::memref::type_of(op.source(ir), ir).element, op.pairs(ir).len());
    ensure!(op, ir, element.bit_width(ir) == Some(16), "needs elements of 16 bits");
    ensure!(op, ir, [1, 2, 4].contains(&count), "can load only 1, 2 or 4 matrices");
    check::types(*op, ir, "results", op.pairs(ir), &vec![Type::vector(ir, &[2], element); count])
}
