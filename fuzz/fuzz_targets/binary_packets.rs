//! Forged and damaged binary packets of both versions against a live receiver.

#![no_main]

use snapwire_fuzz::exchange::{Threat, run};

libfuzzer_sys::fuzz_target!(|input: &[u8]| run(input, Threat::Packets));
