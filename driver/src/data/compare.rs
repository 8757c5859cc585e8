//! Whether two runs of a program agree.

use std::fmt;

use terrace_base::arith;
use terrace_core::prelude::*;

use super::{Array, Data, Number};

/// The `math` ops whose result is fixed to the bit.
const EXACT_MATH: [&str; 10] =
    ["absf", "ceil", "clampf", "copysign", "floor", "fma", "round", "roundeven", "sqrt", "trunc"];

/// `vector.print` gives six digits.
const PRINTED_PRECISION: f64 = 1e-5;

/// How far a float may be from the reference, as a fraction of its size plus the mean size in its array.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance(f64);

impl Tolerance {
    /// Bit for bit, except that any two NaNs agree.
    pub const EXACT: Tolerance = Tolerance(0.0);

    /// Exact, unless an op has fastmath flags, is a library function, or combines the parts of an OpenMP reduction.
    /// The narrowest such op sets the bound.
    pub fn for_program(module: Op, ir: &Ir) -> Tolerance {
        let bound = |op: Op| {
            let flagged = op.attr(ir, "fastmath").is_some_and(|flags| matches!(flags.kind(ir), AttrKind::Enum(_, 1..)));
            let function = op.name(ir).strip_prefix("math.").is_some_and(|name| !EXACT_MATH.contains(&name));
            let combines = op.ancestors(ir).any(|outer| outer.name(ir) == "omp.declare_reduction");
            let kind =
                op.results(ir).first().filter(|_| flagged || function || combines)?.ty(ir).scalar(ir).as_float(ir)?;
            Some(match kind {
                FloatKind::F64 => 1e-9,
                FloatKind::F32 => 2e-4,
                FloatKind::F16 => 1e-2,
                FloatKind::BF16 | FloatKind::Other(..) => 5e-2,
            })
        };
        // A small error may tip the rounding to a narrower type, which then differs in its last place.
        let last_place = |op: Op| match op.cast::<arith::TruncF>(ir)?.results(ir)[0].ty(ir).scalar(ir) {
            Type::F32 => Some(f32::EPSILON.into()),
            Type::F16 => Some(1.0 / 1024.0),
            Type::BF16 => Some(1.0 / 128.0),
            _ => None,
        };
        let Some(bound) = module.walk(ir).filter_map(bound).reduce(f64::max) else { return Tolerance::EXACT };
        Tolerance(module.walk(ir).filter_map(last_place).fold(bound, f64::max))
    }

    /// Passes add flags, and lower reductions to ops without any, so a program counts both before and after them.
    pub fn or(self, other: Tolerance) -> Tolerance {
        Tolerance(self.0.max(other.0))
    }

    fn allows(self, got: f64, want: f64, typical: f64) -> bool {
        let close = self.0 > 0.0 && want.is_finite() && (got - want).abs() <= self.0 * (want.abs() + typical);
        close || (got.is_nan() && want.is_nan())
    }

    fn agree(self, got: Number, want: Number, typical: f64) -> bool {
        got == want || got.as_float().zip(want.as_float()).is_some_and(|(got, want)| self.allows(got, want, typical))
    }

    /// How `got` differs from `want`, as the end of a sentence.
    pub fn difference(self, got: &Data, want: &Data) -> Option<String> {
        match (got, want) {
            (&Data::Number(got), &Data::Number(want)) => {
                (!self.agree(got, want, 0.0)).then(|| format!(" is {got}, and should be {want}"))
            }
            (Data::Array(got), Data::Array(want)) if got.sizes == want.sizes => self.array_difference(got, want),
            _ => Some(" has the wrong shape".into()),
        }
    }

    fn array_difference(self, got: &Array, want: &Array) -> Option<String> {
        let finite = want.numbers().filter_map(Number::as_float).filter(|value| value.is_finite());
        let (typical, _) =
            finite.fold((0.0, 1.0), |(mean, count), value| (mean + (value.abs() - mean) / count, count + 1.0));
        let pairs = (0..).zip(got.numbers().zip(want.numbers()));
        let mut wrong = pairs.filter(|&(_, (got, want))| !self.agree(got, want, typical));
        let (flat, (got_number, want_number)): (i64, _) = wrong.next()?;
        let strides = Strided::row_major(&want.sizes).strides;
        let index: Vec<_> = strides.iter().zip(&want.sizes).map(|(stride, size)| flat / stride % size).collect();
        let (count, total) = (wrong.count() + 1, want.sizes.iter().product::<i64>());
        Some(format!(" at {index:?} is {got_number}, and should be {want_number}; {count} of {total} elements differ"))
    }

    /// How the text that a program printed differs from `want`, as the end of a sentence.
    pub fn printed_difference(self, got: &str, want: &str) -> Option<String> {
        let printed = if self == Tolerance::EXACT { self } else { Tolerance(self.0.max(PRINTED_PRECISION)) };
        let same_word = |(got, want): (&str, &str)| {
            let integers = got.parse::<i128>().is_ok() && want.parse::<i128>().is_ok();
            let floats = got.parse().ok().zip(want.parse().ok()).filter(|_| !integers);
            got == want || floats.is_some_and(|(got, want)| printed.allows(got, want, 0.0))
        };
        let same_line = |got: &str, want: &str| {
            let (got, want) = (got.split([' ', ',']), want.split([' ', ',']));
            got.clone().count() == want.clone().count() && got.zip(want).all(same_word)
        };
        let mut lines = (1..).zip(got.lines().zip(want.lines()));
        if let Some((line, (got, want))) = lines.find(|(_, (got, want))| !same_line(got, want)) {
            return Some(format!(" has `{got}` in line {line}, and should have `{want}`"));
        }
        let (got, want) = (got.lines().count(), want.lines().count());
        (got != want).then(|| format!(" has {got} lines, and should have {want}"))
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Tolerance::EXACT => f.write_str("bit for bit"),
            Tolerance(bound) => {
                write!(
                    f,
                    "to a relative {bound:e}, as the program has fastmath flags, math functions or omp reductions"
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Element;

    fn floats(values: [f32; 4]) -> Data {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        Data::Array(Array::dense(Element::Float(FloatKind::F32), vec![2, 2], bytes))
    }

    #[test]
    fn exact_means_every_bit_but_those_of_a_nan() {
        let want = floats([1.0, f32::NAN, 0.0, 3.0]);
        assert_eq!(Tolerance::EXACT.difference(&floats([1.0, -f32::NAN, 0.0, 3.0]), &want), None);
        let difference = Tolerance::EXACT.difference(&floats([1.0, f32::NAN, -0.0, 3.0f32.next_up()]), &want);
        assert_eq!(difference.unwrap(), " at [1, 0] is -0.0, and should be 0.0; 2 of 4 elements differ");
    }

    #[test]
    fn a_tolerance_admits_rounding_and_nothing_else() {
        let (loose, want) = (Tolerance(2e-4), floats([1.0, 0.0, f32::INFINITY, 3.0]));
        assert_eq!(loose.difference(&floats([1.0001, 1e-5, f32::INFINITY, 3.0]), &want), None);
        for wrong in [[1.01, 0.0, f32::INFINITY, 3.0], [1.0, 0.0, 1e38, 3.0], [f32::NAN, 0.0, f32::INFINITY, 3.0]] {
            assert!(loose.difference(&floats(wrong), &want).is_some(), "{wrong:?}");
        }
    }

    #[test]
    fn printed_integers_are_always_exact() {
        let loose = Tolerance(2e-4);
        assert_eq!(loose.printed_difference("( 1.00001, 2 )\nnan\n", "( 1, 2 )\n-nan\n"), None);
        assert!(loose.printed_difference("1000001\n", "1000000\n").is_some());
        assert!(loose.printed_difference("1\n", "1\n2\n").is_some());
        assert!(Tolerance::EXACT.printed_difference("1.00001\n", "1\n").is_some());
    }
}
