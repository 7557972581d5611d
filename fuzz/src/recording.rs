//! The input is a recording. It is read as it is, and again with its checksums and its packets' checks mended.

use std::collections::BTreeMap;

use snapwire::recording::{Error, Header, Reader, Record, Writer};
use snapwire::{Config, Receiver, Timestamp};

use crate::forger::Forger;
use crate::watch::{Allowance, MAX_ENTITIES};

#[derive(Debug, PartialEq)]
struct Contents {
    header: Option<Header>,
    records: Vec<(Timestamp, u16, Vec<u8>)>,
    end: Result<(), Error>,
}

pub fn run(input: &[u8]) {
    let mut mended = input.to_vec();
    mend_checksums(&mut mended);
    for (file, is_mended) in [(input, false), (&mended, true)] {
        let whole = Allowance::default().spend(file, || read(file, usize::MAX));
        assert_eq!(whole, read(file, 1 + file.len() % 23), "the size of the pieces matters");
        let Some(header) = whole.header else { continue };
        let again = read(&write(&header, &whole.records), usize::MAX);
        assert_eq!((again.header, &again.records, again.end), (whole.header, &whole.records, Ok(())));
        replay(header, &whole.records, is_mended);
    }
}

fn read(file: &[u8], piece: usize) -> Contents {
    let (mut reader, mut header, mut records) = (Reader::new(), None, Vec::new());
    let fed = file.chunks(piece).try_for_each(|piece| {
        reader.feed(piece);
        header = reader.header()?;
        while let Some(record) = reader.next_record()? {
            records.push((record.arrived_at, record.stream, record.packet.to_vec()));
        }
        Ok(())
    });
    Contents { header, records, end: fed.and_then(|()| reader.finish()) }
}

pub fn write(header: &Header, records: &[(Timestamp, u16, Vec<u8>)]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = Writer::new(header, &mut file);
    for (arrived_at, stream, packet) in records {
        writer.write(&Record::new(*arrived_at, *stream, packet), &mut file).unwrap();
    }
    writer.finish(&mut file);
    file
}

/// The recording chooses the profile and the arrival times, which a live peer cannot.
fn replay(header: Header, records: &[(Timestamp, u16, Vec<u8>)], mends_checks: bool) {
    let config = header.profile.map_or_else(Config::json, Config::binary);
    let config = config.with_nonce(1).with_max_entities(MAX_ENTITIES);
    let (mut streams, mut forgers) = (BTreeMap::new(), BTreeMap::<u16, Forger>::new());
    for (now, stream, packet) in records {
        let (receiver, allowance) =
            streams.entry(stream).or_insert_with(|| (Receiver::new(&config).unwrap(), Allowance::default()));
        let forger = forgers.entry(*stream).or_default();
        let packet = if mends_checks { &forger.mended(packet) } else { packet };
        forger.follow(packet);
        allowance.receive(receiver, *now, packet);
        while receiver.poll_transmit(*now).is_some() {}
    }
}

/// The same records, with the right checksums and the right checks in their packets.
pub fn mended(file: &[u8]) -> Option<Vec<u8>> {
    let mut file = file.to_vec();
    mend_checksums(&mut file);
    let Contents { header, mut records, .. } = read(&file, usize::MAX);
    let mut forgers = BTreeMap::<u16, Forger>::new();
    for (_, stream, packet) in &mut records {
        let forger = forgers.entry(*stream).or_default();
        *packet = forger.mended(packet);
        forger.follow(packet);
    }
    Some(write(&header?, &records))
}

/// Goes as far as the lengths lead, by the layout in `schema/recording.md`.
fn mend_checksums(file: &mut [u8]) -> Option<()> {
    let length = u32::from_le_bytes(file.get(4..8)?.try_into().ok()?) as usize;
    let (header, mut rest) = file.split_at_mut_checked(8 + length)?;
    let (covered, checksum) = header.split_last_chunk_mut()?;
    *checksum = crc32fast::hash(covered).to_le_bytes();
    loop {
        let length = usize::from(u16::from_le_bytes(*rest.first_chunk()?));
        let (record, later) = rest.split_at_mut_checked(16 + length)?;
        let checksum = crc32fast::hash(&[&record[..12], &record[16..]].concat());
        record[12..16].copy_from_slice(&checksum.to_le_bytes());
        rest = later;
    }
}
