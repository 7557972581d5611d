//! `snapwire inspect`.

mod packet;
mod table;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::packet::{Packet, Total};
use super::replay::Replay;
use crate::output::{Output, ensure_distinct};

#[derive(clap::Args)]
pub struct Inspect {
    /// A recording, or - for standard input
    #[arg(value_name = "FILE")]
    recording: PathBuf,
    /// Leave out the packets, and show only the total
    #[arg(long, conflicts_with = "updates")]
    total: bool,
    /// List each packet's updates too, as --json always does
    #[arg(long)]
    updates: bool,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub fn run(self) -> Result<()> {
        ensure_distinct([self.recording.as_path()], Path::new("-"))?;
        let (replay, mut out) = (Replay::open(&self.recording)?, Output::stdout());
        let profile = replay.header.profile;
        if self.json {
            write!(out, r#"{{"profile":{},"packets":["#, serde_json::to_string(&profile)?)?;
        } else {
            table::write_heading(&mut out, profile, !self.total)?;
        }
        let mut total = Total::default();
        let faults = replay.run(|record, receiver, faults| {
            let packet = Packet::receive(total.packets + 1, record, receiver);
            packet.refused.iter().for_each(|cause| faults.refuse(cause));
            total.add(&packet);
            if self.json && !self.total {
                write!(
                    out,
                    "{}\n{}",
                    if packet.number == 1 { "" } else { "," },
                    serde_json::to_string(&packet)?
                )?;
            } else if !self.total {
                table::write_packet(&mut out, &packet, self.updates)?;
            }
            Ok(())
        })?;
        if self.json {
            writeln!(out, "\n],\"total\":{}}}", serde_json::to_string(&total)?)?;
        } else {
            table::write_total(&mut out, &total)?;
        }
        out.commit()?;
        faults.check("All that was whole is shown.")
    }
}
