//! Traces and profiles as people really save them.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::Value;

use crate::support::{Folder, trace};

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The same text, saved in other ways.
fn encodings(text: &str) -> Vec<Vec<u8>> {
    let utf16 =
        |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<_>>();
    let (marked, (head, tail)) = (format!("\u{FEFF}{text}"), text.as_bytes().split_at(20));
    vec![
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(text, u16::to_le_bytes),
        gzip(&utf16(&marked, u16::to_le_bytes)),
        [gzip(head), gzip(tail)].concat(),
        [gzip(text.as_bytes()), vec![0]].concat(),
        [gzip(head), vec![0; 512], gzip(tail), vec![0; 100_000]].concat(),
        marked.into(),
        text.replace('\n', "\r\n\r\n").into(),
        text.replace('\n', "\r").into(),
        text.trim_end().into(),
    ]
}

#[test]
fn a_trace_gives_the_same_recording_however_it_was_saved() {
    let (clean, folder) = (trace(8, 0.37), Folder::with_trace(trace(8, 0.37)));
    folder.succeed("encode trace -o expected");
    let messages: Vec<Value> = clean.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let layouts = [
        messages.iter().map(|message| format!("{message:#}\n")).collect(),
        format!("{:#}", Value::from(messages)),
        clean.replace('\n', "\n\u{FEFF}{\"t\":\"app\",\"data\":\"}\\\"\"}\n"),
    ];
    for (index, saved) in encodings(&clean).into_iter().chain(layouts.map(String::into_bytes)).enumerate() {
        folder.write("trace", saved);
        for source in ["trace", "-"] {
            folder.succeed(&format!("encode {source} -o recording"));
            assert!(folder.read("recording") == folder.read("expected"), "form {index} from {source}");
        }
    }
}

#[test]
fn a_profile_is_the_same_however_it_was_saved() {
    let text = "{\n\"position\": 0.5,\n\"rotation\": 0.25,\n\"linear_velocity\": \"f16\",\n\"angular_velocity\": null\n}\n";
    let folder = Folder::with_trace(trace(1, 1.0));
    for saved in encodings(text) {
        folder.write("profile", saved);
        folder.succeed("encode trace -o recording --profile profile");
        assert_eq!(folder.json("inspect recording")["profile"], serde_json::from_str::<Value>(text).unwrap());
    }
}

#[test]
fn a_decoded_trace_is_compressed_if_its_name_says_so() {
    let folder = Folder::with_trace(trace(8, 1.0));
    let plain = folder.round_trip("");
    folder.succeed("decode recording -o trace.gz");
    assert!(folder.read("trace.gz").starts_with(b"\x1F\x8B"));
    folder.succeed("encode trace.gz -o again");
    assert_eq!(folder.succeed("decode again"), plain);
}
