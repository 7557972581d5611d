//! The subcommands that read recordings, without the codecs that they stand beside in the command.

#[path = "../../../src/bin/snapwire/codec/decode.rs"]
mod decode;
#[path = "../../../src/bin/snapwire/codec/inspect/mod.rs"]
mod inspect;
#[path = "../../../src/bin/snapwire/codec/replay.rs"]
mod replay;

mod lab {
    /// It is lower than the command's, so that a short recording can pass it.
    pub const MAX_OWNERS: usize = 8;
}

use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
enum Command {
    Decode(decode::Decode),
    Inspect(inspect::Inspect),
}

/// Runs `snapwire ARGUMENTS FILE`.
pub fn run(arguments: &[&str], file: &Path) -> Result<()> {
    let words = ["snapwire"].iter().chain(arguments).map(OsStr::new).chain([file.as_os_str()]);
    match Command::try_parse_from(words).expect("the arguments are valid") {
        Command::Decode(command) => command.run(),
        Command::Inspect(command) => command.run(),
    }
}
