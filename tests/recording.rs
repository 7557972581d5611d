//! The recording format, held to the example in its specification.

use snapwire::recording::{Error, Header, Reader, Record, Writer};
use snapwire::{Profile, Timestamp, VelocityPrecision};

/// Where the example's header and two records end.
const ENDS: [usize; 3] = [94, 113, 130];

fn example() -> Vec<u8> {
    let (_, listing) = include_str!("../schema/recording.md").split_once("```text").unwrap();
    let rows = listing.lines().filter_map(|line| line.split_once('|'));
    rows.flat_map(|(hex, _)| hex.split_whitespace())
        .map(|byte| u8::from_str_radix(byte, 16).unwrap())
        .collect()
}

fn header() -> Header {
    Header::new(Some(Profile::new(0.5, 0.25, VelocityPrecision::Half, VelocityPrecision::Omitted).unwrap()))
}

fn records() -> [Record<'static>; 2] {
    [
        Record::new(Timestamp::from_millis(50), 0, b"\xAA\xBB\xCC"),
        Record::new(Timestamp::from_micros(-1), 258, b"\xDD"),
    ]
}

/// How many of the example's records come out, and how the reading ends.
fn read(file: &[u8], piece: usize) -> (usize, Result<(), Error>) {
    let (mut reader, mut count) = (Reader::new(), 0);
    for piece in file.chunks(piece) {
        reader.feed(piece);
        while let Ok(Some(record)) = reader.next_record() {
            assert_eq!(record, records()[count]);
            count += 1;
        }
    }
    (count, reader.finish())
}

fn whole_records(length: usize) -> usize {
    ENDS[1..].iter().filter(|end| **end <= length).count()
}

#[test]
fn the_writer_writes_the_example_and_refuses_what_it_cannot_frame() {
    let mut file = Vec::new();
    let mut writer = Writer::new(&header(), &mut file);
    for length in [0, 65_536] {
        let refused = writer.write(&Record::new(Timestamp::ZERO, 0, &vec![1; length]), &mut file);
        assert_eq!(refused, Err(Error::PacketLength(length)));
    }
    records().iter().for_each(|record| writer.write(record, &mut file).unwrap());
    writer.finish(&mut file);
    assert_eq!(file, example());
}

#[test]
fn the_example_reads_the_same_in_pieces_of_any_size() {
    let file = example();
    for piece in 1..=file.len() {
        assert_eq!(read(&file, piece), (2, Ok(())));
    }
    let mut reader = Reader::new();
    reader.feed(&file);
    assert_eq!(reader.header(), Ok(Some(header())));
}

#[test]
fn a_file_cut_anywhere_yields_its_whole_records_and_says_so() {
    let file = example();
    for length in 0..file.len() {
        let (count, end) = read(&file[..length], 7);
        assert_eq!(count, whole_records(length));
        assert!(matches!(end, Err(Error::Truncated { records, .. }) if records == count as u64), "{end:?}");
    }
}

#[test]
fn any_flipped_bit_is_found_and_costs_nothing_before_it() {
    for bit in 0..example().len() * 8 {
        let mut file = example();
        file[bit / 8] ^= 1 << (bit % 8);
        let (count, end) = read(&file, 7);
        assert_eq!((count, end.is_err()), (whole_records(bit / 8), true), "bit {bit}");
    }
}

#[test]
fn other_faults_are_told_apart() {
    let file = example();
    assert_eq!(read(b"{\"t\"", 7).1, Err(Error::NotARecording));
    assert_eq!(read(&[&file[..], &[0]].concat(), 7), (2, Err(Error::TrailingBytes(146))));
    let shortened = [&file[..ENDS[1]], &file[ENDS[2]..]].concat();
    assert!(matches!(read(&shortened, 7).1, Err(Error::Count { written: 2, found: 1, .. })));

    let mut newer = file[..ENDS[0] - 4].to_vec();
    newer[8] = 2;
    newer.extend(crc32fast::hash(&newer).to_le_bytes());
    assert_eq!(read(&newer, 7).1, Err(Error::Version(2)));
}
