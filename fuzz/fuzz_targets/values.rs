//! The types that implement serde's traits, payloads, messages, and fields as JSON.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| snapwire_fuzz::values::run(input));
