//! Builds the LALRPOP grammars of a dialect. Its build script is one call:
//!
//! ```no_run
//! terrace_grammar::build("src/syntax.lalrpop");
//! ```
//!
//! LALRPOP has no imports, so this appends the rules that all dialects share, and a token for each keyword that the
//! grammar uses. The grammar starts with `grammar<'a>(p: &mut Parser<'a>);` and has one public rule, `Op`.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

const PRELUDE: &str = include_str!("prelude.lalrpop");

/// Makes the parser that `terrace_core::grammar!` includes. On an error in the grammar, the build fails.
pub fn build(grammar: impl AsRef<Path>) {
    let grammar = grammar.as_ref();
    println!("cargo::rerun-if-changed={}", grammar.display());
    if let Err(error) = generate(grammar) {
        eprintln!("{}: {error}", grammar.display());
        std::process::exit(1);
    }
}

fn generate(grammar: &Path) -> Result<(), Box<dyn Error>> {
    let text = fs::read_to_string(grammar)?;
    let token = |word| format!("\"{word}\" => Tok(Kind::Id, \"{word}\"),\n");
    let keywords: String = keywords(&text).into_iter().filter(|&word| word != "attributes").map(token).collect();
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let whole = out_dir.join(grammar.file_name().ok_or("not a file")?);
    // Both additions leave the grammar's line numbers as they are.
    let imports = "use terrace_core::text::{Kind, Tok};";
    fs::write(&whole, format!("{imports}{text}\n{}", PRELUDE.replace("// KEYWORDS", &keywords)))?;
    lalrpop::Configuration::new().set_out_dir(out_dir).force_build(true).process_file(whole)
}

/// The quoted words outside comments.
fn keywords(mut text: &str) -> BTreeSet<&str> {
    let is_word = |word: &&str| {
        word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "_$.".contains(c))
    };
    let mut words = BTreeSet::new();
    while let Some(start) = text.find(['"', '/']) {
        let (opening, rest) = text[start..].split_at(1);
        text = match opening {
            "/" if rest.starts_with('/') => rest.split_once('\n').map_or("", |(_, after)| after),
            "/" => rest,
            _ => {
                let is_closing = |&(end, _): &(usize, &str)| !rest[..end].ends_with('\\');
                let Some((end, _)) = rest.match_indices('"').find(is_closing) else { break };
                words.extend(Some(&rest[..end]).filter(is_word));
                &rest[end + 1..]
            }
        };
    }
    words
}

#[test]
fn keywords_are_found_anywhere_but_in_comments() {
    let grammar = "A = \"a.b\" \"(\" \"to\" => f(\"two words\", \"\\\"\") // \"not\"\n / \"step\";";
    assert_eq!(keywords(grammar), BTreeSet::from(["a.b", "step", "to"]));
}
