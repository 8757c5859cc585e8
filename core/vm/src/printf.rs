//! C's `printf` formats.

use crate::clib::{Argument, Conversion};
use crate::{Bits, Scalar};

/// A parsed format, and the types of its arguments.
pub struct Format {
    /// Each argument, after the text that leads to it.
    pieces: Vec<(Vec<u8>, Conversion, Scalar)>,
    tail: Vec<u8>,
}

impl Format {
    pub fn parse(mut format: &[u8], types: &[Scalar]) -> Result<Self, String> {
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
                let &ty = types.get(pieces.len()).ok_or("the format has more conversions than there are arguments")?;
                if conversion.takes_float() == matches!(ty, Scalar::Int(_)) {
                    return Err(format!(
                        "argument {} has type {ty}, which its conversion does not print",
                        pieces.len()
                    ));
                }
                pieces.push((std::mem::take(&mut text), conversion, ty));
            }
        }
        Ok(Self { pieces, tail: text })
    }

    pub fn render(&self, arguments: impl IntoIterator<Item = Bits>) -> Vec<u8> {
        let mut output = Vec::new();
        for ((text, conversion, ty), bits) in self.pieces.iter().zip(arguments) {
            output.extend(text);
            output.extend(conversion.render(match *ty {
                Scalar::BOOL => Argument::Int(bits as i64),
                Scalar::Int(_) => Argument::Int(ty.signed(bits) as i64),
                _ => Argument::Float(ty.to_f64(bits)),
            }));
        }
        output.extend(&self.tail);
        output
    }
}
