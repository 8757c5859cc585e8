//! The values of `--arg`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use terrace_core::prelude::*;

use super::{Array, Data, Element, element_of, fits, npy};

/// Reads `text` as a value of type `ty`. Random arrays depend only on `seed`.
pub fn parse_argument(text: &str, ty: Type, ir: &Ir, seed: u64) -> Result<Data> {
    let element = element_of(ty, ir).context("only numbers and strided memrefs of numbers can be passed")?;
    let Some((memref, layout)) = ty.as_memref(ir).and_then(|memref| Some((memref, memref.strided(ir)?))) else {
        return number(text, element).map(|bits| Data::Number(element.number(bits)));
    };
    let zeros = |sizes: Vec<i64>| {
        ensure!(fits(&sizes, &memref.shape), "its shape is {sizes:?}");
        Array::zeros(element, sizes, &layout)
    };
    let array = match text.strip_prefix("random:") {
        Some(shape) => random(zeros(sizes(shape)?)?, seed),
        None if text == "random" && memref.dynamic_dims() == 0 => random(zeros(memref.shape.clone())?, seed),
        None if text.ends_with(".npy") || Path::new(text).exists() => npy::read(Path::new(text), element, zeros)?,
        None => bail!("expected a .npy file, or random:SHAPE as in random:{}", vec!["64"; memref.rank()].join("x")),
    };
    Ok(Data::Array(array))
}

fn number(text: &str, element: Element) -> Result<u64> {
    match element {
        Element::Float(FloatKind::F32) => Ok(text.parse::<f32>().ok().context("expected a number")?.to_bits().into()),
        Element::Float(kind) => text.parse().ok().and_then(|value| kind.encode(value)).context("expected a number"),
        Element::Int { bits: 1, .. } if matches!(text, "true" | "false") => Ok(u64::from(text == "true")),
        Element::Int { bits, .. } => {
            let value: i128 = text.parse().ok().context("expected an integer")?;
            ensure!((-(1 << (bits - 1))..1 << bits).contains(&value), "it does not fit in {bits} bits");
            Ok(value as u64)
        }
    }
}

fn sizes(shape: &str) -> Result<Vec<i64>> {
    let size = |text: &str| text.parse().ok().filter(|&size| size >= 0).context("expected a shape such as 512x512");
    if shape.is_empty() { Ok(Vec::new()) } else { shape.split('x').map(size).collect() }
}

/// Floats from 0.5 to 1.5, which neither cancel nor divide by zero, and integers from 0 to 3.
fn random(mut array: Array, seed: u64) -> Array {
    let (mut generator, element) = (fastrand::Rng::with_seed(seed), array.element);
    array.fill(std::iter::repeat_with(|| match element {
        Element::Float(kind) => kind.encode(0.5 + generator.f64()).unwrap_or_default(),
        Element::Int { .. } => generator.u64(0..4),
    }));
    array
}
