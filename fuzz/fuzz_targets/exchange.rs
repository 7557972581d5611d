//! Two honest peers on a scripted network. Every decoded state is checked.

#![no_main]

use snapwire_fuzz::exchange::{Threat, run};

libfuzzer_sys::fuzz_target!(|input: &[u8]| run(input, Threat::None));
