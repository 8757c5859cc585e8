//! Inline PTX, and the addresses that it takes.

use terrace_base::{arith, builtin, memref};
use terrace_core::prelude::*;

/// Instructions as text, in which `$n` stands for the `n`th of the results and then the operands.
#[op("llvm.inline_asm", format = "$asm_string $inputs attr-dict `:` functional-type($inputs, $output)")]
struct InlineAsm {
    inputs: Operands,
    asm_string: Prop<StrAttr>,
    constraints: Prop<StrAttr>,
    has_side_effects: Flag,
    output: OptDef,
}

/// A field of a structure.
#[op("llvm.extractvalue", format = "$whole $position attr-dict `:` type($whole) `->` type($field)")]
struct ExtractValue {
    whole: Operand,
    position: Prop<I64Array>,
    field: Def,
}

/// The address of an element.
#[op("llvm.getelementptr", format = "$base `[` $index `]` attr-dict `:` type($base) `,` type($index)")]
struct ElementPointer<P> {
    base: Operand<P>,
    index: Operand,
    #[name = "rawConstantIndices"]
    constants: Prop<I32Array>,
    elem_type: Prop<TypeAttr>,
    address: Def<P>,
}

/// The same bits as another type.
#[op("llvm.bitcast", format = "$input attr-dict `:` type($input) `to` type($output)")]
struct Bitcast {
    input: Operand,
    output: Def,
}

pub fn llvm_type(text: &str, ir: &Ir) -> Type {
    Type::new(ir, TypeKind::Opaque(format!("!llvm.{text}").into()))
}

pub fn bitcast(rw: &mut Rewriter, value: Value, ty: Type) -> Value {
    Bitcast::build(rw, value, ty).output(rw)
}

pub fn low_word(rw: &mut Rewriter, index: Value) -> Value {
    arith::IndexCast::emit(rw, index, Type::I32)
}

/// The number of the element at `indices`, from the memref's aligned pointer.
pub fn offset(rw: &mut Rewriter, source: Value, indices: &[Value]) -> Value {
    let layout = memref::ExtractStridedMetadata::of(rw, source).results(rw)[1..].to_vec();
    indices.iter().zip(&layout[1 + indices.len()..]).fold(layout[0], |sum, (&index, &stride)| {
        let step = arith::MulI::emit(rw, index, stride);
        arith::AddI::emit(rw, sum, step)
    })
}

/// A pointer, from which LLVM takes out common and constant offsets as it does for ordinary accesses.
fn pointer(rw: &mut Rewriter, source: Value, indices: &[Value], ty: &str) -> Value {
    let (rank, element) = (indices.len(), memref::type_of(source, rw).element);
    let element = if element == Type::INDEX { Type::I64 } else { element };
    let shape = if rank == 0 { String::new() } else { format!(", array<{rank} x i64>").repeat(2) };
    let descriptor = llvm_type(&format!("struct<({ty}, {ty}, i64{shape})>"), rw);
    let descriptor = builtin::UnrealizedConversionCast::build(rw, &[source], &[descriptor]).result(rw, 0);
    let base = ExtractValue::build(rw, descriptor, &[1], llvm_type(ty, rw)).field(rw);
    let offset = offset(rw, source, indices);
    let offset = arith::IndexCast::emit(rw, offset, Type::I64);
    ElementPointer::build(rw, base, offset, &[i32::MIN.into()], element).address(rw)
}

pub fn shared_pointer(rw: &mut Rewriter, source: Value, indices: &[Value]) -> Value {
    pointer(rw, source, indices, "ptr<3>")
}

/// It may lie outside the memref.
pub fn global_pointer(rw: &mut Rewriter, source: Value, indices: &[Value]) -> Value {
    let ty = if memref::space_of(source.ty(rw), rw).is_some() { "ptr<1>" } else { "ptr" };
    pointer(rw, source, indices, ty)
}

/// Gathers the results and the operands of some PTX. Results are named first.
#[derive(Default)]
pub struct Assembly {
    results: Vec<Type>,
    inputs: Vec<Value>,
    constraints: Vec<String>,
    /// The values that results start with, by the result's number.
    tied: Vec<(usize, Value)>,
}

fn register_class(ty: Type, ir: &Ir) -> char {
    match ty {
        Type::F32 => 'f',
        Type::F64 => 'd',
        _ if ty == Type::I32 || ty == llvm_type("ptr<3>", ir) => 'r',
        _ => 'l',
    }
}

pub fn braced(names: impl IntoIterator<Item = String>) -> String {
    format!("{{{}}}", names.into_iter().collect::<Vec<_>>().join(", "))
}

/// PTX that repeats `attempt` until that sets the predicate `done`.
pub fn until_done(attempt: &str) -> String {
    format!("{{\n\t.reg .pred done;\nagain${{:uid}}:\n\t{attempt}\n\t@!done bra again${{:uid}};\n\t}}")
}

impl Assembly {
    fn name(&mut self, constraint: String) -> String {
        self.constraints.push(constraint);
        format!("${}", self.constraints.len() - 1)
    }

    pub fn result(&mut self, ty: Type, ir: &Ir) -> String {
        self.results.push(ty);
        self.name(format!("={}", register_class(ty, ir)))
    }

    /// A result whose register holds `value` before.
    pub fn updated(&mut self, value: Value, ir: &Ir) -> String {
        self.tied.push((self.results.len(), value));
        self.result(value.ty(ir), ir)
    }

    pub fn input(&mut self, value: Value, ir: &Ir) -> String {
        self.inputs.push(value);
        self.name(register_class(value.ty(ir), ir).into())
    }

    /// Inserts PTX that stays in its place among the accesses to memory, and returns its results.
    pub fn emit(self, rw: &mut Rewriter, text: &str) -> Vec<Value> {
        self.insert(rw, text, Some("~{memory}"), true)
    }

    /// Inserts PTX that touches only registers.
    pub fn emit_in_registers(self, rw: &mut Rewriter, text: &str) -> Vec<Value> {
        self.insert(rw, text, None, true)
    }

    /// Inserts PTX whose results depend only on its inputs, so that it may move or go.
    pub fn emit_pure(self, rw: &mut Rewriter, text: &str) -> Vec<Value> {
        self.insert(rw, text, None, false)
    }

    fn insert(mut self, rw: &mut Rewriter, text: &str, clobber: Option<&str>, stays: bool) -> Vec<Value> {
        self.inputs.extend(self.tied.iter().map(|&(_, value)| value));
        self.constraints.extend(self.tied.iter().map(|(result, _)| result.to_string()).chain(clobber.map(Into::into)));
        let ty = match self.results[..] {
            [] => None,
            [only] => Some(only),
            _ => Some(llvm_type(&format!("struct<({})>", rw.show_types(&self.results)), rw)),
        };
        match InlineAsm::build(rw, &self.inputs, text, &self.constraints.join(","), stays, ty).output(rw) {
            Some(all) if self.results.len() > 1 => (0..)
                .zip(self.results)
                .map(|(field, ty)| ExtractValue::build(rw, all, &[field], ty).field(rw))
                .collect(),
            only => only.into_iter().collect(),
        }
    }
}
