//! The system's C library. Compiled host code calls the same functions, so the two agree to the bit, except for
//! `cbrt`, which Rust's own run-time library supplies.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};

macro_rules! libm {
    ($($variant:ident: $double:ident, $single:ident($($argument:ident),+);)*) => {
        // SAFETY: these are the signatures that C gives them, and each is defined for every argument.
        #[link(name = "m")]
        unsafe extern "C" {
            $(
                safe fn $double($($argument: f64),+) -> f64;
                safe fn $single($($argument: f32),+) -> f32;
            )*
        }

        /// A function of C's `math.h` whose result is not exactly specified.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Libm {
            $($variant,)*
        }

        impl Libm {
            /// Finds a function by the C name of its `double` form.
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $(stringify!($double) => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub(crate) fn arity(self) -> usize {
                match self {
                    $(Self::$variant => [$(stringify!($argument)),+].len(),)*
                }
            }

            pub(crate) fn double(self, arguments: [f64; 2]) -> f64 {
                match self {
                    $(Self::$variant => {
                        let [$($argument),+, ..] = arguments;
                        $double($($argument),+)
                    })*
                }
            }

            pub(crate) fn single(self, arguments: [f32; 2]) -> f32 {
                match self {
                    $(Self::$variant => {
                        let [$($argument),+, ..] = arguments;
                        $single($($argument),+)
                    })*
                }
            }
        }
    };
}

libm! {
    Acos: acos, acosf(x);
    Acosh: acosh, acoshf(x);
    Asin: asin, asinf(x);
    Asinh: asinh, asinhf(x);
    Atan: atan, atanf(x);
    Atan2: atan2, atan2f(y, x);
    Atanh: atanh, atanhf(x);
    Cbrt: cbrt, cbrtf(x);
    Cos: cos, cosf(x);
    Cosh: cosh, coshf(x);
    Erf: erf, erff(x);
    Erfc: erfc, erfcf(x);
    Exp: exp, expf(x);
    Exp2: exp2, exp2f(x);
    ExpM1: expm1, expm1f(x);
    Hypot: hypot, hypotf(x, y);
    Log: log, logf(x);
    Log10: log10, log10f(x);
    Log1p: log1p, log1pf(x);
    Log2: log2, log2f(x);
    Pow: pow, powf(x, y);
    Sin: sin, sinf(x);
    Sinh: sinh, sinhf(x);
    Tan: tan, tanf(x);
    Tanh: tanh, tanhf(x);
}

unsafe extern "C" {
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
}

/// The longest width or precision, in digits.
const MAX_DIGITS: usize = 4;

/// One `%...` of a format, as a C string that reads exactly one number.
pub(crate) struct Conversion {
    text: Vec<u8>,
    letter: u8,
    long: bool,
}

pub(crate) enum Argument {
    Int(i64),
    Float(f64),
}

impl Conversion {
    /// Parses what follows a `%`, and returns the rest.
    pub fn parse(format: &[u8]) -> Result<(Self, &[u8]), String> {
        let skip = |from: usize, set: &[u8], most: usize| {
            from + format[from..].iter().take(most).take_while(|byte| set.contains(byte)).count()
        };
        let width = skip(skip(0, b"-+ #0", usize::MAX), b"0123456789", MAX_DIGITS);
        let precision = skip(skip(width, b".", 1), b"0123456789", MAX_DIGITS);
        let end = skip(precision, b"hljzt", 2);
        let (length, letter) = (&format[precision..end], format.get(end).copied().unwrap_or(0));
        let length: &[u8] = match (letter, length) {
            (b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G', b"" | b"l") | (b'c', b"") => b"",
            (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', b"" | b"h" | b"hh") => length,
            (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', b"l" | b"ll" | b"j" | b"z" | b"t") => b"ll",
            _ => {
                let shown = String::from_utf8_lossy(&format[..format.len().min(end + 1)]);
                return Err(format!("the conversion `%{shown}` is not supported"));
            }
        };
        let text = [b"%", &format[..precision], length, &[letter, 0]].concat();
        Ok((Self { text, letter, long: length == b"ll" }, &format[end + 1..]))
    }

    pub fn takes_float(&self) -> bool {
        b"aefg".contains(&self.letter.to_ascii_lowercase())
    }

    pub fn render(&self, argument: Argument) -> Vec<u8> {
        let (int, float) = match argument {
            Argument::Int(int) => (int, int as f64),
            Argument::Float(float) => (float as i64, float),
        };
        let print = |output: &mut [u8]| {
            let (buffer, size, format) = (output.as_mut_ptr().cast(), output.len(), self.text.as_ptr().cast());
            // SAFETY: the buffer has that size, and `parse` made a terminated format that reads one value of this type.
            let length = unsafe {
                match (self.takes_float(), self.long) {
                    (true, _) => snprintf(buffer, size, format, float),
                    (false, true) => snprintf(buffer, size, format, int),
                    (false, false) => snprintf(buffer, size, format, int as c_int),
                }
            };
            length.max(0) as usize
        };
        let mut output = vec![0; print(&mut []) + 1];
        let length = print(&mut output);
        output.truncate(length);
        output
    }
}
