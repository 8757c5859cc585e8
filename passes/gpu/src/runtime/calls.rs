//! The calling convention of the run-time library, whose side of it is `driver/runtime/src/abi.rs`.
//!
//! Every argument is one `index`: a number's bits, or a memref's aligned pointer. Layouts and kernel parameters go
//! through records of such words on the stack.

use rustc_hash::FxHashMap;
use terrace_base::mixed::Mixed;
use terrace_base::{arith, builtin, func, memref};
use terrace_core::prelude::*;

/// The length of the record of a memref of this rank.
pub fn record_words(rank: usize) -> usize {
    6 + 2 * rank
}

/// The room that LLVM gives an element of a memref, if it is a number or a flat vector of whole bytes.
pub fn element_bytes(element: Type, ir: &Ir) -> Option<i64> {
    let bytes = match element.shape(ir) {
        None => element.byte_width(ir)?,
        Some(&[count]) => (count as usize).checked_mul(element.scalar(ir).bit_width(ir)? as usize)?.div_ceil(8),
        Some(_) => return None,
    };
    bytes.checked_next_power_of_two()?.try_into().ok()
}

/// The declarations that the lowering has added to a module.
pub struct Library {
    module: builtin::Module,
    symbols: SymbolTables,
    functions: FxHashMap<&'static str, func::Func>,
    kernels: FxHashMap<Attr, memref::Global>,
}

impl Library {
    pub fn new(module: builtin::Module) -> Self {
        Library { module, symbols: SymbolTables::new(), functions: FxHashMap::default(), kernels: FxHashMap::default() }
    }
}

/// Inserts the calls for one op.
pub struct Calls<'a, 'r> {
    pub library: &'a mut Library,
    pub function: func::Func,
    pub op: Op,
    pub rw: &'a mut Rewriter<'r>,
}

/// A memref, and the range of its rows that is meant, if not all.
pub type Rows = (Value, Option<[Value; 2]>);

impl Calls<'_, '_> {
    pub fn call(&mut self, name: &'static str, arguments: &[Value]) -> Result<()> {
        self.emit(name, arguments, &[]).map(drop)
    }

    pub fn call_for_word(&mut self, name: &'static str, arguments: &[Value]) -> Result<Value> {
        Ok(self.emit(name, arguments, &[Type::INDEX])?.result(self.rw, 0))
    }

    /// Asks a question about `views`, for an `i1`.
    pub fn test(&mut self, name: &'static str, views: &[Rows]) -> Result<Value> {
        let records = self.views(views)?;
        let answer = self.call_for_word(name, &[records])?;
        Ok(arith::IndexCast::emit(self.rw, answer, Type::I1))
    }

    fn emit(&mut self, name: &'static str, arguments: &[Value], results: &[Type]) -> Result<func::Call> {
        let words = arguments.iter().map(|&argument| self.word(argument)).collect::<Result<Vec<_>>>()?;
        if !self.library.functions.contains_key(name) {
            let (symbol, module) = (format!("terrace_{name}"), self.library.module);
            if let Some(taken) = self.library.symbols.get(self.rw, *module, &symbol) {
                return Err(taken.error(self.rw, "has a name that belongs to the run-time library"));
            }
            let (inputs, end) = (vec![Type::INDEX; words.len()], Point::End(module.body(self.rw).block(self.rw)));
            let function = self.rw.at(end, |rw| func::Func::declare(rw, &symbol, &inputs, results));
            if results.iter().any(|&ty| ty != Type::INDEX) {
                function.set_attr(self.rw, "llvm.emit_c_interface", Attr::UNIT);
            }
            self.library.functions.insert(name, function);
        }
        Ok(func::Call::to(self.rw, self.library.functions[name], &words))
    }

    fn word(&mut self, value: Value) -> Result<Value> {
        let (ty, rw) = (value.ty(self.rw), &mut *self.rw);
        if AnyMemRef::accepts(ty, rw) {
            return Ok(memref::ExtractAlignedPointerAsIndex::build(rw, value).result(rw));
        }
        let bits = match ty.bit_width(rw) {
            _ if ty == Type::INDEX => return Ok(value),
            Some(..=64) if ty.is_signless_int(rw) => value,
            Some(width @ ..=64) if ty.is_float(rw) => arith::Bitcast::emit(rw, value, Type::int(rw, width)),
            _ => return Err(self.unsupported(ty)),
        };
        Ok(arith::IndexCastUI::emit(rw, bits, Type::INDEX))
    }

    fn unsupported(&self, ty: Type) -> Diagnostic {
        self.op.error(self.rw, format_args!("cannot hand the type {} to the device", ty.show(self.rw)))
    }

    /// A buffer on the stack with a word for each value.
    pub fn words(&mut self, values: &[Value]) -> Result<Value> {
        let ty = Type::memref(self.rw, &[values.len() as i64], Type::INDEX);
        let start = Point::Start(self.function.body(self.rw).block(self.rw));
        let buffer = self.rw.at(start, |rw| memref::Alloca::emit(rw, ty, &[]));
        for (position, &value) in (0..).zip(values) {
            let (word, position) = (self.word(value)?, arith::index(self.rw, position));
            memref::store(self.rw, word, buffer, &[position]);
        }
        Ok(buffer)
    }

    /// The offset, the sizes and the strides.
    pub fn layout(&mut self, source: Value) -> Result<Vec<Value>> {
        if !StridedMemRef::accepts(source.ty(self.rw), self.rw) {
            return Err(self.unsupported(source.ty(self.rw)));
        }
        Ok(memref::ExtractStridedMetadata::of(self.rw, source).results(self.rw)[1..].to_vec())
    }

    pub fn element_bytes(&mut self, element: Type) -> Result<Value> {
        let bytes = element_bytes(element, self.rw).ok_or_else(|| self.unsupported(element))?;
        Ok(arith::index(self.rw, bytes))
    }

    /// The size of a row-major buffer.
    pub fn buffer_bytes(&mut self, ty: &MemRefType, dynamic_sizes: &[Value]) -> Result<Value> {
        let mut bytes = self.element_bytes(ty.element)?;
        for size in terrace_base::mixed::merge(&ty.shape, dynamic_sizes) {
            let size = size.value(self.rw);
            bytes = arith::MulI::emit(self.rw, bytes, size);
        }
        Ok(bytes)
    }

    /// A buffer on the stack with the record of each view.
    pub fn views(&mut self, views: &[Rows]) -> Result<Value> {
        let mut words = Vec::new();
        for &(source, rows) in views {
            let layout = self.layout(source)?;
            let (rank, bytes) = (layout.len() / 2, self.element_bytes(memref::type_of(source, self.rw).element)?);
            let rw = &mut *self.rw;
            let [first, end] = rows.unwrap_or_else(|| {
                [arith::index(rw, 0), layout.get(1).copied().unwrap_or_else(|| arith::index(rw, 1))]
            });
            words.extend([source, layout[0], bytes, first, end, arith::index(rw, rank as i64)]);
            words.extend(&layout[1..]);
        }
        self.words(&words)
    }

    /// A row-major memref whose aligned pointer is `address`.
    pub fn buffer_at(&mut self, address: Value, ty: MemRefType, dynamic_sizes: &[Value]) -> Result<Value> {
        let bytes = Type::memref(self.rw, &[DYNAMIC], Type::I8);
        let bytes = self.emit("bytes_at", &[address], &[bytes])?.result(self.rw, 0);
        let (zero, ty) = (arith::index(self.rw, 0), ty.intern(self.rw));
        Ok(memref::View::build(self.rw, bytes, zero, dynamic_sizes, ty).result(self.rw))
    }

    /// A memref like `source` whose aligned pointer is `address`.
    pub fn moved(&mut self, source: Value, address: Value) -> Result<Value> {
        let (values, ty) = (self.layout(source)?, memref::type_of(source, self.rw).clone());
        let known = ty.strided(self.rw).map(|layout| [vec![layout.offset], ty.shape.clone(), layout.strides].concat());
        let mixed = |(known, value)| if known == DYNAMIC { Mixed::Dynamic(value) } else { Mixed::Static(known) };
        let layout: Vec<_> = known.into_iter().flatten().zip(values).map(mixed).collect();
        let (sizes, strides) = layout[1..].split_at(ty.rank());
        let base = self.buffer_at(address, MemRefType { shape: Vec::new(), layout: None, ..ty }, &[])?;
        let ty = source.ty(self.rw);
        Ok(memref::ReinterpretCast::of(self.rw, base, [&layout[..1], sizes, strides], ty).result(self.rw))
    }

    /// The record of the kernel that `path` names.
    pub fn kernel_record(&mut self, path: Attr) -> Value {
        let (Library { module, symbols, kernels, .. }, rw) = (&mut *self.library, &mut *self.rw);
        let ty = Type::memref(rw, &[2], Type::INDEX);
        let record = *kernels.entry(path).or_insert_with(|| {
            let name = symbols.fresh_name(rw, **module, &path.as_symbol(rw).unwrap_or_default().join("."));
            let end = Point::End(module.body(rw).block(rw));
            let record = rw.at(end, |rw| memref::Global::build(rw, &name, None, ty, None, true, None));
            record.set_attr(rw, super::KERNEL_RECORD, path);
            symbols.add(rw, *record);
            record
        });
        let name = record.sym_name(rw).to_owned();
        memref::GetGlobal::build(rw, &name, ty).result(rw)
    }
}
