//! The conversions of `f16` and `bf16` that LLVM calls where the CPU has no instruction; older libgcc lacks some.
//!
//! Both types travel in the low bits of a floating-point register, so an `f32` stands in for them.
#![allow(unsafe_code)]

use half::{bf16, f16};

fn in_register(bits: u16) -> f32 {
    f32::from_bits(bits.into())
}

/// Narrows with the last bit set if anything is lost, so that a second rounding is still correct.
fn round_to_odd(value: f64) -> f32 {
    let near = value as f32;
    if value.is_nan() || f64::from(near) == value {
        return near;
    }
    let towards_zero = near.to_bits() - u32::from(f64::from(near).abs() > value.abs());
    f32::from_bits(towards_zero | 1)
}

#[unsafe(no_mangle)]
pub extern "C" fn __extendhfsf2(register: f32) -> f32 {
    f16::from_bits(register.to_bits() as u16).to_f32()
}

#[unsafe(no_mangle)]
pub extern "C" fn __extendhfdf2(register: f32) -> f64 {
    __extendhfsf2(register).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn __truncsfhf2(value: f32) -> f32 {
    in_register(f16::from_f32(value).to_bits())
}

#[unsafe(no_mangle)]
pub extern "C" fn __truncdfhf2(value: f64) -> f32 {
    __truncsfhf2(round_to_odd(value))
}

#[unsafe(no_mangle)]
pub extern "C" fn __truncsfbf2(value: f32) -> f32 {
    in_register(bf16::from_f32(value).to_bits())
}

#[unsafe(no_mangle)]
pub extern "C" fn __truncdfbf2(value: f64) -> f32 {
    __truncsfbf2(round_to_odd(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_are_rounded_once() {
        let (f16_tie, bf16_tie, tiny) = (1.0 + 2f64.powi(-11), 1.0 + 2f64.powi(-8), 2f64.powi(-50));
        assert_eq!(__truncdfhf2(f16_tie).to_bits(), 0x3c00);
        assert_eq!(__truncdfhf2(f16_tie + tiny).to_bits(), 0x3c01);
        assert_eq!(__truncdfbf2(-bf16_tie - tiny).to_bits(), 0xbf81);
        assert_eq!(__truncdfbf2(1e300).to_bits(), 0x7f80);
        assert_eq!(__truncdfbf2(1e-300).to_bits(), 0);
    }
}
