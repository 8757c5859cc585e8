//! Arrays as NumPy's `.npy` files. NumPy has no `bf16`, so such arrays are `float32` there.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, TypeChar, WriteOptions, WriterBuilder};
use terrace_core::prelude::{FloatKind, Strided};

use super::{Array, Element, Number, positions};

/// NumPy's letter for the type that stores `element`, and its bytes.
fn stored(element: Element) -> (TypeChar, usize) {
    match element {
        Element::Float(FloatKind::BF16) => (TypeChar::Float, 4),
        Element::Float(_) => (TypeChar::Float, element.bytes()),
        Element::Int { bits: 1, .. } => (TypeChar::Bool, 1),
        Element::Int { unsigned: true, .. } => (TypeChar::Uint, element.bytes()),
        Element::Int { .. } => (TypeChar::Int, element.bytes()),
    }
}

fn dtype_name(letter: TypeChar, bytes: usize) -> String {
    match letter {
        TypeChar::Bool => "bool".into(),
        TypeChar::Int => format!("int{}", 8 * bytes),
        TypeChar::Uint => format!("uint{}", 8 * bytes),
        TypeChar::Float => format!("float{}", 8 * bytes),
        other => format!("{}{bytes}", other.to_str()),
    }
}

/// Reads the file into the array that `zeros` makes for its shape.
pub fn read(path: &Path, element: Element, zeros: impl FnOnce(Vec<i64>) -> Result<Array>) -> Result<Array> {
    let mut file = BufReader::new(File::open(path)?);
    let header = NpyHeader::from_reader(&mut file).ok().context("it is not a .npy file")?;
    let DType::Plain(found) = header.dtype() else { bail!("its elements are records") };
    let (letter, width) = stored(element);
    let signless = |letter| if letter == TypeChar::Uint { TypeChar::Int } else { letter };
    ensure!(
        signless(found.type_char()) == signless(letter) && found.num_bytes() == Some(width),
        "its elements are {}, not {}",
        dtype_name(found.type_char(), found.size_field() as usize),
        dtype_name(letter, width),
    );
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let needed = header.shape().iter().try_fold(width as u64, |bytes, &size| bytes.checked_mul(size));
    ensure!(needed.is_some_and(|needed| needed <= bytes.len() as u64), "the file ends before its last element");
    let signed = |words: &[u64]| words.iter().map(|&word| i64::try_from(word)).collect::<Result<Vec<_>, _>>();
    let mut array = zeros(signed(header.shape())?)?;
    let order = positions(&array.sizes, &Strided { offset: 0, strides: signed(header.strides())? });
    array.fill(order.map(|position| {
        let (stored, append) =
            (bytes[position as usize * width..][..width].iter(), |word, &byte| word << 8 | u64::from(byte));
        let bits = if found.endianness() == Endianness::Big { stored.fold(0, append) } else { stored.rfold(0, append) };
        match element {
            Element::Float(kind @ FloatKind::BF16) => {
                kind.encode(f32::from_bits(bits as u32).into()).unwrap_or_default()
            }
            _ => bits,
        }
    }));
    Ok(array)
}

impl Array {
    /// The contents of a `.npy` file.
    pub fn to_npy(&self) -> Result<Vec<u8>> {
        let ((letter, width), mut file) = (stored(self.element), Vec::new());
        let dtype = DType::Plain(format!("<{}{width}", letter.to_str()).parse()?);
        let shape: Vec<u64> = self.sizes.iter().map(|&size| size as u64).collect();
        WriteOptions::new_header_only().dtype(dtype).shape(&shape).writer(&mut file).write_header_only()?;
        let bits = |number: Number| match number.element {
            Element::Float(FloatKind::BF16) => number.bits << 16,
            _ => number.bits,
        };
        self.numbers().for_each(|number| file.extend_from_slice(&bits(number).to_le_bytes()[..width]));
        Ok(file)
    }
}
