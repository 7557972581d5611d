//! What `inspect` prints for people.

use std::cmp::Reverse;
use std::io::{Result, Write};

use snapwire::Profile;

use super::packet::{Packet, Total};

pub fn write_heading(out: &mut impl Write, profile: Option<Profile>, has_packets: bool) -> Result<()> {
    match profile {
        Some(profile) => writeln!(out, "Binary packets with the profile {profile}")?,
        None => writeln!(out, "JSON packets")?,
    }
    if has_packets {
        writeln!(
            out,
            "\n packet   arrived ms stream kind       sequence     baselines entities bytes  bits"
        )?;
    }
    Ok(())
}

pub fn write_packet(out: &mut impl Write, packet: &Packet, has_updates: bool) -> Result<()> {
    let Packet { number, arrived_ms, stream, kind, bytes, baselines, updates, .. } = packet;
    let (sequence, entities) = (or_dash(packet.sequence), updates.len());
    let baselines = match (baselines.first(), baselines.last()) {
        (Some(oldest), Some(newest)) if oldest != newest => format!("{oldest}..{newest}"),
        (only, _) => or_dash(only),
    };
    let bits: Vec<_> = packet.bits.iter().map(|(part, bits)| format!("{part} {bits}")).collect();
    write!(out, "{number:7} {arrived_ms:12.3} {stream:6} {kind:9} {sequence:>9} {baselines:>13} ")?;
    writeln!(out, "{entities:8} {bytes:5}  {}", bits.join(", "))?;
    if !packet.field_bits.is_empty() {
        let bits: Vec<_> =
            packet.field_bits.iter().map(|(field, bits)| format!("{field:?} {bits}")).collect();
        writeln!(out, "        fields: {}", bits.join(", "))?;
    }
    for cause in &packet.refused {
        writeln!(out, "        refused: {cause}")?;
    }
    if has_updates {
        for update in updates {
            let entity = or_dash(update.entity.as_ref().map(|name| format!("{name:?}")));
            writeln!(
                out,
                "        {entity}: baseline {}, bits {}",
                or_dash(update.baseline),
                or_dash(update.bits)
            )?;
        }
        for name in &packet.removed {
            writeln!(out, "        {name:?}: removed")?;
        }
    }
    Ok(())
}

pub fn write_total(out: &mut impl Write, total: &Total) -> Result<()> {
    let Total { packets, bytes, updates, updates_with_baseline, .. } = *total;
    writeln!(out, "\nstreams   {}\nentities  {}", total.streams.len(), total.entities.len())?;
    writeln!(out, "packets   {packets}\nbytes     {bytes}")?;
    writeln!(out, "updates   {updates}, of which {updates_with_baseline} have a baseline")?;
    if bytes == 0 {
        return Ok(());
    }
    let parts = total.bits.iter().map(|(part, bits)| Share { label: (*part).to_owned(), bits: *bits });
    write_shares(out, "spent on", parts.collect(), total)?;
    write_share(out, &Share { label: "total".to_owned(), bits: bytes * 8 }, total)?;
    if total.field_bits.is_empty() {
        return Ok(());
    }
    let fields =
        total.field_bits.iter().map(|(field, bits)| Share { label: format!("{field:?}"), bits: *bits });
    write_shares(out, "of that, on field", fields.collect(), total)
}

/// A row of the tables of bits.
struct Share {
    label: String,
    bits: u64,
}

fn write_shares(out: &mut impl Write, title: &str, mut shares: Vec<Share>, total: &Total) -> Result<()> {
    shares.sort_by_key(|share| Reverse(share.bits));
    writeln!(out, "\n{title:20} {:>12} {:>10} {:>7}", "bits", "per update", "share")?;
    shares.iter().try_for_each(|share| write_share(out, share, total))
}

fn write_share(out: &mut impl Write, Share { label, bits }: &Share, total: &Total) -> Result<()> {
    let each = or_dash((total.updates > 0).then(|| format!("{:.2}", *bits as f64 / total.updates as f64)));
    let percent = 100.0 * *bits as f64 / (total.bytes * 8) as f64;
    writeln!(out, "{label:20} {bits:12} {each:>10} {percent:6.1}%")
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}
