//! Reading input and writing output.

use crate::failure;
use std::fs;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::rc::Rc;
use std::string::FromUtf8Error;
use terrace_core::prelude::*;

const BYTECODE_MAGIC: &[u8] = b"ML\xefR";

/// Reads a file, or stdin for `-`, and keeps it in `ir` for parsing and for diagnostics.
pub fn read_source(ir: &mut Ir, path: &Path) -> Result<Rc<Source>> {
    let (name, bytes) = if path.as_os_str() == "-" {
        let mut bytes = Vec::new();
        ("<stdin>".into(), io::stdin().read_to_end(&mut bytes).map(|_| bytes))
    } else {
        (path.to_string_lossy(), fs::read(path))
    };
    let bytes = bytes.map_err(|error| failure(format_args!("cannot read {name}: {error}")))?;
    if bytes.starts_with(BYTECODE_MAGIC) {
        let error = failure(format_args!("{name} is MLIR bytecode, and only text can be read"));
        return Err(error.note(Loc::UNKNOWN, format_args!("convert it with 'mlir-opt {name} -o text.mlir'")));
    }
    let decode = |other: FromUtf8Error| encoding_rs::UTF_8.decode(other.as_bytes()).0.into_owned();
    ir.add_source(&name, String::from_utf8(bytes).unwrap_or_else(decode))
}

/// Reads, parses and verifies a file, or stdin for `-`.
pub fn load(ir: &mut Ir, path: &Path, options: ParseOptions) -> Result<Op> {
    let source = read_source(ir, path)?;
    ir.load_source(&source, options)
}

/// Writes to stdout for `-`. A file is replaced whole, or not at all.
pub fn write_output(path: &Path, contents: &[u8]) -> Result<()> {
    let written = if path.as_os_str() == "-" {
        io::stdout().write_all(contents).and_then(|()| io::stdout().flush())
    } else if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        fs::write(path, contents)
    } else {
        replace_file(&path.canonicalize().unwrap_or(path.into()), contents)
    };
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(failure(format_args!("cannot write {}: {}", path.display(), error.kind())))
        }
        _ => Ok(()),
    }
}

fn replace_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    // Unlike a plain temporary file, this gets the permissions of any new file.
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(contents)?;
    file.persist(path).map(drop).map_err(|error| error.error)
}
