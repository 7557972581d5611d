//! Runs the first release against today's crate. Start it with `scripts/check_interop.sh`.

mod ends;
mod history;
mod host;
mod mixed;
mod motion;
mod network;
mod precision;
mod releases;
mod room_run;
mod scenarios;
mod stream_run;
mod values;

use std::process::ExitCode;

use releases::{first, today};

fn main() -> ExitCode {
    if !cfg!(feature = "first-release") {
        eprintln!("The first release is not linked in. Run scripts/check_interop.sh instead.");
        return ExitCode::from(2);
    }
    if mixed::check(&first::release::Adapter, &today::release::Adapter) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
