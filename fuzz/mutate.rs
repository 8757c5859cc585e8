//! Mutations of whole words and lines. Far more of them reach the verifier than do mutations of bytes.

use fastrand::Rng;

const NUMBERS: [&str; 10] =
    ["0", "1", "2", "3", "-1", "?", "64", "4294967296", "9223372036854775807", "-9223372036854775807"];
const TYPES: [&str; 14] = [
    "index",
    "i0",
    "i1",
    "i8",
    "i64",
    "i65",
    "ui8",
    "f16",
    "f80",
    "memref<f32>",
    "memref<*xf32>",
    "memref<?x0xf32>",
    "vector<2xi1>",
    "tensor<?xf32>",
];

fn is_word_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.%^@#!".contains(c)
}

/// Words, and the single characters between them.
fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let end = text.find(|c| !is_word_part(c)).unwrap_or(text.len()).max(first.len_utf8());
        words.push(&text[..end]);
        text = &text[end..];
    }
    words
}

/// Words of one class can stand in for each other.
fn class(word: &str) -> char {
    match word.chars().next().unwrap_or_default() {
        '0'..='9' | '?' => '0',
        'i' | 'f' if word == "index" || word[1..].parse::<u32>().is_ok() => 't',
        first if first.is_alphabetic() && word.contains('.') => '.',
        first if first.is_alphabetic() => 'a',
        first => first,
    }
}

pub fn mutate(text: &str, rng: &mut Rng) -> String {
    let by_line = rng.u8(..4) == 0;
    let mut parts = if by_line { text.split_inclusive('\n').collect() } else { words(text) };
    let Some(at) = (0..8).filter_map(|_| rng.choice(0..parts.len())).find(|&at| !parts[at].trim().is_empty()) else {
        return text.into();
    };
    let (part, other) = (parts[at], rng.usize(..parts.len()));
    let run = at..(at + rng.usize(1..=if by_line { 1 } else { 4 })).min(parts.len());
    match (rng.u8(..6), class(part)) {
        (0, _) => drop(parts.drain(run)),
        (1, _) => drop(parts.splice(at..at, parts[run].to_vec())),
        _ if by_line => parts.swap(at, other),
        (2 | 3, '0') => parts[at] = rng.choice(NUMBERS).unwrap_or(part),
        (2 | 3, 't') => parts[at] = rng.choice(TYPES).unwrap_or(part),
        (_, own) => parts[at] = parts[other..].iter().find(|word| class(word) == own).unwrap_or(&part),
    }
    parts.concat()
}
