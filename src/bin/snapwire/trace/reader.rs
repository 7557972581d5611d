use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use snapwire::json::{self, Message, Reader, StateMessage};

use super::split::{MAX_MESSAGE_BYTES, Splitter};
use crate::{input, output};

/// Calls `each_tick` with every state message of a trace and its line, in bounded memory.
///
/// The first fault in the trace ends the reading, with its file, line and cause.
pub fn read_trace(path: &Path, mut each_tick: impl FnMut(&StateMessage, u64) -> Result<()>) -> Result<()> {
    let name = input::name(path);
    let mut splitter = Splitter::new(BufReader::with_capacity(1 << 16, input::open_text(path, true)?));
    let mut reader = Reader::new().with_max_bytes(usize::MAX);
    let (mut updates, mut others) = (0, 0u64);
    while splitter.advance().with_context(|| format!("{name}:{}: cannot read on", splitter.reached.number))? {
        match reader.read(&splitter.message) {
            Ok(_) if splitter.message.len() > MAX_MESSAGE_BYTES => return Err(too_long(&name, &splitter)),
            Ok(Message::State(message)) => {
                if let Some(refused) = message.refused().first() {
                    return Err(anyhow!("{name}:{}: {refused}", line_at(&splitter, refused.offset)));
                }
                updates += message.items().len();
                each_tick(message, splitter.start.number)?;
            }
            Ok(_) => others += 1,
            Err(error) => return Err(explain(&name, &splitter, &error)),
        }
    }
    ensure!(!splitter.in_array, "{name}:{}: the trace ends before its closing ]", splitter.reached.number);
    ensure!(updates > 0, r#"{name} has no updates: expected lines like {{"t":"state","items":[...]}}"#);
    if others > 0 {
        drop(splitter);
        output::tell(format_args!("note: {name}: skipped {others} messages whose \"t\" is not \"state\""));
    }
    Ok(())
}

fn explain(name: &str, splitter: &Splitter<impl BufRead>, error: &json::Error) -> anyhow::Error {
    let (text, start) = (&splitter.message, splitter.start.number);
    let json::Error::Syntax { offset, expected } = *error else {
        return anyhow!("{name}:{}: {error}", line_at(splitter, error.offset().unwrap_or(0)));
    };
    // A fault within the last few bytes is only where the message was cut off at the limit.
    if text.len() > MAX_MESSAGE_BYTES && offset + 8 > text.len() {
        return too_long(name, splitter);
    }
    let before = text[..offset].trim_ascii_end();
    let line = line_at(splitter, before.len());
    let cause = match text.get(offset) {
        None => "the trace ends in the middle of a message".into(),
        Some(_) if expected == "UTF-8" && offset > 0 => {
            "the text is not UTF-8; save the file as UTF-8".into()
        }
        Some(_) if offset == 0 => "invalid JSON: expected a message, which starts with {".into(),
        Some(_) => {
            let after = String::from_utf8_lossy(&text[offset..text.len().min(offset + 16)]);
            format!("invalid JSON: expected {expected} at {after:?}")
        }
    };
    if line == start {
        anyhow!("{name}:{line}: {cause}")
    } else {
        anyhow!("{name}:{line}: {cause}, in the message that starts on line {start}")
    }
}

fn too_long(name: &str, splitter: &Splitter<impl BufRead>) -> anyhow::Error {
    anyhow!(
        "{name}:{}: the message is over the limit of {} MiB",
        splitter.start.number,
        MAX_MESSAGE_BYTES >> 20
    )
}

fn line_at(splitter: &Splitter<impl BufRead>, offset: usize) -> u64 {
    let mut lines = splitter.start;
    lines.pass(&splitter.message[..offset]);
    lines.number
}
