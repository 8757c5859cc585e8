//! C's `printf` formats.

use crate::clib::{Argument, Conversion};
use crate::{Code, Scalar, Slot};

/// A parsed format, and its arguments.
pub struct Format {
    /// Each argument, after the text that leads to it.
    pieces: Vec<(Vec<u8>, Conversion, Slot)>,
    tail: Vec<u8>,
}

impl Format {
    pub fn parse(mut format: &[u8], arguments: Vec<Slot>) -> Result<Self, String> {
        let (mut pieces, mut text) = (Vec::new(), Vec::new());
        while let [byte, rest @ ..] = format {
            format = rest;
            if *byte != b'%' {
                text.push(*byte);
            } else if let Some(rest) = format.strip_prefix(b"%") {
                text.push(b'%');
                format = rest;
            } else {
                let conversion;
                (conversion, format) = Conversion::parse(format)?;
                let slot @ &Slot { ty, .. } =
                    arguments.get(pieces.len()).ok_or("the format has more conversions than there are arguments")?;
                if conversion.takes_float() == matches!(ty, Scalar::Int(_)) {
                    return Err(format!(
                        "argument {} has type {ty}, which its conversion does not print",
                        pieces.len()
                    ));
                }
                pieces.push((std::mem::take(&mut text), conversion, *slot));
            }
        }
        Ok(Self { pieces, tail: text })
    }
}

impl Code {
    /// Prints to the program's standard output.
    pub fn print(&mut self, format: Format) {
        self.effect(move |thread| {
            for (text, conversion, slot) in &format.pieces {
                let bits = thread.bits(*slot);
                thread.machine.print(text)?;
                thread.machine.print(&conversion.render(match slot.ty {
                    Scalar::BOOL => Argument::Int(bits as i64),
                    Scalar::Int(_) => Argument::Int(slot.ty.signed(bits) as i64),
                    _ => Argument::Float(slot.ty.to_f64(bits)),
                }))?;
            }
            thread.machine.print(&format.tail)
        });
    }
}
