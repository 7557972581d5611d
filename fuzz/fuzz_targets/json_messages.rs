//! JSON messages against a reader, a live receiver and a live sender.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| snapwire_fuzz::json::run(input));
