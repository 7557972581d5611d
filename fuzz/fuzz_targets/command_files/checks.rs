//! What must hold for each kind of file.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;
use serde_json::value::RawValue;
use snapwire::Profile;
use snapwire::fields::Schema;
use snapwire::json::{Item, Message, Reader};

use crate::profile::ProfileFile;
use crate::saving::{Saving, with_file};
use crate::trace::{TraceWriter, read_trace};
use crate::{codec, output};

/// The state messages before the first fault, and that fault.
#[derive(Debug, PartialEq)]
struct Trace {
    ticks: Vec<Vec<Item>>,
    lines: Vec<u64>,
    end: Result<(), String>,
}

impl Trace {
    fn read(file: &[u8]) -> Self {
        let (mut ticks, mut lines) = (Vec::new(), Vec::new());
        let end = attempt(file, |path| {
            read_trace(path, |message, line| {
                ticks.push(message.items().to_vec());
                lines.push(line);
                Ok(())
            })
        });
        Self { ticks, lines, end }
    }
}

/// Runs a reader on a file. Its error has to name that file.
fn attempt<T>(file: &[u8], read: impl FnOnce(&Path) -> Result<T>) -> Result<T, String> {
    with_file(file, |path| {
        let outcome = read(path).map_err(|error| format!("{error:#}"));
        outcome.inspect_err(|error| assert!(error.contains(path.to_str().unwrap()), "{error}"))
    })
}

pub fn trace(file: &[u8], saving: Saving) {
    let trace = Trace::read(file);
    if let Some(saved) = saving.text(file) {
        assert_eq!(Trace::read(&saved), trace, "{saving:?} matters");
        check_splitting(file, &trace);
    }
    if trace.end.is_ok() {
        let mut writer = TraceWriter::create(Path::new("-")).unwrap();
        trace.ticks.iter().for_each(|items| writer.write(items).expect("what was read can be written"));
        writer.commit().unwrap();
        let again = Trace::read(&output::take().unwrap());
        assert_eq!((again.ticks, again.end), (trace.ticks, Ok(())));
    }
}

/// As far as the file is a row of sound messages, serde_json has to find the same ones on the same lines.
fn check_splitting(file: &[u8], trace: &Trace) {
    let mut values = serde_json::Deserializer::from_slice(file).into_iter::<&RawValue>();
    let (mut reader, mut found) = (Reader::new(), trace.ticks.iter().zip(&trace.lines));
    while let Some(value) = values.next() {
        let Ok(text) = value.map(RawValue::get) else { return };
        match reader.read(text.as_bytes()) {
            Ok(Message::State(message)) if message.refused().is_empty() => {
                let before = str::from_utf8(&file[..values.byte_offset() - text.len()]).unwrap();
                let line = 1 + before.replace("\r\n", "\n").matches(['\r', '\n']).count() as u64;
                assert_eq!(found.next(), Some((&message.items().to_vec(), &line)));
            }
            Ok(Message::State(_)) => return assert!(trace.end.is_err(), "a refused item went unnoticed"),
            Ok(_) => {}
            Err(_) => return,
        }
    }
    assert_eq!(found.next(), None);
    assert_eq!(trace.end.is_ok(), trace.ticks.iter().any(|items| !items.is_empty()), "{:?}", trace.end);
}

pub fn profile(file: &[u8], saving: Saving) {
    let profile = read_profile(file);
    if let Some(saved) = saving.text(file) {
        assert_eq!(read_profile(&saved), profile, "{saving:?} matters");
    }
    if let Ok((motion, fields)) = &profile {
        let [motion, fields] = [motion.to_string(), serde_json::to_string(fields).unwrap()];
        let written = format!(r#"{{"fields":{fields},{}"#, &motion[1..]);
        assert_eq!(read_profile(written.as_bytes()), profile);
    }
}

fn read_profile(file: &[u8]) -> Result<(Profile, Schema), String> {
    let profile = attempt(file, |path| ProfileFile::read(Some(path)))?;
    assert_eq!(profile.check_for_version_1().is_ok(), profile.fields.fields().is_empty());
    Ok((profile.motion, profile.fields))
}

/// The top bit of `saving` leaves damage in the file. Otherwise its checksums and its packets' checks are mended.
pub fn recording(file: &[u8], saving: Saving) {
    let mended = snapwire_fuzz::recording::mended(file).filter(|_| saving.0 < 0x80);
    let file = mended.as_deref().unwrap_or(file);
    let run = |arguments, file| (attempt(file, |path| codec::run(arguments, path)), output::take());

    let decoded = run(&["decode"], file);
    let saved = saving.bytes(file).filter(|saved| saved != file);
    if let Some(saved) = &saved {
        assert_eq!(run(&["decode"], saved), decoded, "{saving:?} matters");
    }
    if let Some(trace) = decoded.1.filter(|trace| !trace.is_empty()) {
        let again = Trace::read(&trace);
        assert_eq!(again.ticks.len(), trace.iter().filter(|&&byte| byte == b'\n').count(), "{:?}", again.end);
    }

    let is_json = saving.0 & 1 == 0;
    let (end, report) = run(if is_json { &["inspect", "--json"] } else { &["inspect", "--updates"] }, file);
    assert!(end.is_ok() || decoded.0.is_err(), "only inspect found a fault: {end:?}");
    if let Some(report) = report.filter(|_| is_json) {
        check_sums(&serde_json::from_slice(&report).expect("the report is JSON"));
    }
}

/// The parts of each packet add up to its length, and the packets to the total.
fn check_sums(report: &Value) {
    let (packets, total) = (report["packets"].as_array().unwrap(), &report["total"]);
    let number = |value: &Value| value.as_u64().unwrap();
    for row in packets.iter().chain([total]) {
        let sum = |key: &str| row[key].as_object().unwrap().values().map(number).sum::<u64>();
        assert_eq!(sum("bits"), 8 * number(&row["bytes"]), "{row}");
        assert!(sum("field_bits") <= row["bits"]["fields"].as_u64().unwrap_or(0), "{row}");
    }
    assert_eq!(number(&total["packets"]), packets.len() as u64);
    assert_eq!(number(&total["bytes"]), packets.iter().map(|packet| number(&packet["bytes"])).sum::<u64>());
}
