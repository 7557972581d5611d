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
mod same_packets;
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
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let check = match &arguments[..] {
        [] => mixed::check,
        [mode] if mode == "same-packets" => same_packets::check,
        _ => {
            eprintln!("There is no mode {arguments:?}. Give no argument, or same-packets.");
            return ExitCode::from(2);
        }
    };
    if check(&first::release::Adapter, &today::release::Adapter) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
