//! Recordings, read whole and in pieces, and replayed.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| snapwire_fuzz::recording::run(input));
