//! Keeps a command from writing to what it reads.

use std::fs;
use std::io;
use std::path::Path;

use anyhow::{Result, bail};
use same_file::Handle;

use super::destination::is_standard;

/// Refuses an output that is one of the inputs, under whatever name. `-` is the file that a standard
/// stream is redirected to.
pub fn ensure_distinct<'a>(inputs: impl IntoIterator<Item = &'a Path>, output: &Path) -> Result<()> {
    let written = plain_file(output, Handle::stdout);
    let is_output = |input: &Path| {
        (written.is_some() && plain_file(input, Handle::stdin) == written) || is_same_pipe(input, output)
    };
    match inputs.into_iter().any(is_output) {
        false => Ok(()),
        true if is_standard(output) => bail!("standard output is the input too; choose another output"),
        true => bail!("{} is the input too; choose another output", output.display()),
    }
}

/// A terminal or a socket may well be read and written at once, and opening a pipe would wait for its other end.
fn plain_file(path: &Path, standard: fn() -> io::Result<Handle>) -> Option<Handle> {
    if is_standard(path) {
        return standard().ok().filter(|handle| handle.as_file().metadata().is_ok_and(|it| it.is_file()));
    }
    fs::metadata(path).ok().filter(|about| about.is_file()).and_then(|_| Handle::from_path(path).ok())
}

/// A command that read its own pipe would wait for ever.
#[cfg(unix)]
fn is_same_pipe(input: &Path, output: &Path) -> bool {
    use std::os::unix::fs::{FileTypeExt, MetadataExt};
    let pipe = |path: &Path, standard: &str| {
        let about = fs::metadata(if is_standard(path) { Path::new(standard) } else { path }).ok()?;
        about.file_type().is_fifo().then(|| (about.dev(), about.ino()))
    };
    pipe(input, "/dev/stdin").is_some_and(|input| Some(input) == pipe(output, "/dev/stdout"))
}

#[cfg(not(unix))]
fn is_same_pipe(_input: &Path, _output: &Path) -> bool {
    false
}
