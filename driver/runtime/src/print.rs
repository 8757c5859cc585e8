//! What upstream lowers `vector.print` to. Output goes through C's `stdout`, to keep its order with the caller's.
#![allow(unsafe_code)]

use std::ffi::c_char;

use half::{bf16, f16};

macro_rules! printers {
    ($($name:ident($($value:ident: $type:ty)?) => $format:literal $(, $argument:expr)?;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($value: $type)?) {
            // SAFETY: the format matches the argument, and compiled code's strings end with a zero byte.
            unsafe { libc::printf($format.as_ptr() $(, $argument)?) };
        }
    )*};
}

printers! {
    printI64(value: i64) => c"%lld", value;
    printU64(value: u64) => c"%llu", value;
    printF16(bits: u16) => c"%g", f16::from_bits(bits).to_f64();
    printBF16(bits: u16) => c"%g", bf16::from_bits(bits).to_f64();
    printF32(value: f32) => c"%g", f64::from(value);
    printF64(value: f64) => c"%g", value;
    printString(text: *const c_char) => c"%s", text;
    printOpen() => c"( ";
    printClose() => c" )";
    printComma() => c", ";
    printNewline() => c"\n";
}
