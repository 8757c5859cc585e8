//! The system's C library. Compiled host code calls the same functions, so the two agree to the bit.
#![allow(unsafe_code)]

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
