//! Prints numbers so that they read back to the same bits.

use super::Printer;
use crate::{FloatKind, Type, wrap_int};

/// The significant digits of `value`, rounded to `count`, and the power of ten of the first.
fn digits(value: f64, count: usize) -> (String, i32) {
    let text = format!("{:.*e}", count - 1, value.abs());
    let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
    (mantissa.replace('.', ""), exponent.parse().unwrap_or_default())
}

/// Upstream's spelling: six digits if they are exact, or else all that the format can need. An integer that needs
/// more than six has no spelling with a point.
fn decimal(value: f64, kind: FloatKind) -> Option<String> {
    let (short, exponent) = digits(value, 6);
    let text = format!("{}.{}0e{exponent:+03}", &short[..1], &short[1..]);
    if kind.encode(text.parse().ok()?) == kind.encode(value.abs()) {
        return Some(text);
    }
    let precision = if kind == FloatKind::F64 { 17 } else { 9 };
    let (long, exponent) = digits(value, precision);
    let long = long.trim_end_matches('0');
    let padding = exponent + 1 - long.len() as i32;
    match exponent {
        _ if exponent < -3 || padding > 3 || padding >= 0 && exponent >= precision as i32 => {
            Some(format!("{}.{:0<1}E{exponent:+}", &long[..1], &long[1..]))
        }
        ..0 => Some(format!("0.{}{long}", "0".repeat((-exponent - 1) as usize))),
        _ if padding < 0 => Some(format!("{}.{}", &long[..=exponent as usize], &long[exponent as usize + 1..])),
        _ => None,
    }
}

impl Printer<'_> {
    #[inline]
    pub fn integer(&mut self, value: i64) {
        self.out.push_str(itoa::Buffer::new().format(value));
    }

    /// Prints the integer or float of type `ty` that has these bits.
    pub(super) fn number(&mut self, bits: u64, ty: Type) {
        match ty.as_float(self) {
            Some(kind) => self.float(bits, kind),
            None if ty == Type::I1 => self.text(if bits & 1 == 1 { "true" } else { "false" }),
            None if ty.is_unsigned_int(self) => write!(self, "{}", wrap_int(self, bits as i64, ty) as u64),
            None => self.integer(wrap_int(self, bits as i64, ty)),
        }
    }

    fn float(&mut self, bits: u64, kind: FloatKind) {
        let value = kind.decode(bits).filter(|value| value.is_finite());
        match value.and_then(|value| Some((value.is_sign_negative(), decimal(value, kind)?))) {
            Some((is_negative, text)) => self.out.extend([if is_negative { "-" } else { "" }, &text]),
            None => write!(self, "0x{bits:X}"),
        }
    }
}
