//! The files that the command reads: traces, profiles and recordings, compressed or not and in any encoding.
//!
//! The command is a binary crate, so its readers are compiled again here, under the paths that they have there.

#![no_main]

mod checks;
mod codec;
#[path = "../../../src/bin/snapwire/input.rs"]
mod input;
mod output;
#[path = "../../../src/bin/snapwire/profile.rs"]
mod profile;
mod saving;
#[path = "../../../src/bin/snapwire/trace/mod.rs"]
mod trace;

use self::saving::Saving;

// The first byte chooses the reader, the second another way to save the file, and the rest is the file.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let [reader, saving, file @ ..] = input {
        let check = [checks::trace, checks::profile, checks::recording][usize::from(reader % 3)];
        check(file, Saving(*saving));
    }
});
