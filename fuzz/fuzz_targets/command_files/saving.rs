//! The ways in which a file may be saved, none of which may change what the command reads.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs, process};

const GZIP: &[u8] = b"\x1F\x8B";

/// Its bits choose an encoding, a byte order mark, a number of gzip members, and zeros after each.
#[derive(Clone, Copy, Debug)]
pub struct Saving(pub u8);

impl Saving {
    /// Nothing unless the file is UTF-8 that begins as JSON does, and so has no other reading.
    pub fn text(self, file: &[u8]) -> Option<Vec<u8>> {
        let is_plain = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
        let begins_as_json =
            matches!(file, [b'{' | b'[' | b' ' | b'\r' | b'\n', second, ..] if is_plain(second));
        let text = str::from_utf8(file).ok().filter(|_| begins_as_json)?;
        let text = [if self.0 & 1 == 1 { "\u{feff}" } else { "" }, text].concat();
        self.bytes(&match self.0 >> 1 & 3 {
            0 => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            1 => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into_bytes(),
        })
    }

    /// Nothing if the file is compressed already.
    pub fn bytes(self, file: &[u8]) -> Option<Vec<u8>> {
        let member_bytes = match self.0 >> 3 & 3 {
            _ if file.starts_with(GZIP) => return None,
            0 | 1 => return Some(file.to_vec()),
            2 => u16::MAX.into(),
            _ => 1 + file.len() / 3,
        };
        let padding = vec![0; usize::from(self.0 >> 5 & 3)];
        let members = file.chunks(member_bytes).flat_map(|part| [gzip_member(part), padding.clone()]);
        Some(members.collect::<Vec<_>>().concat())
    }
}

/// It has one stored block, since setting up a compressor would take longer than all the reading.
fn gzip_member(bytes: &[u8]) -> Vec<u8> {
    let length = u16::try_from(bytes.len()).unwrap();
    let block = [&[1], &length.to_le_bytes()[..], &(!length).to_le_bytes(), bytes].concat();
    let (check, length) = (crc32fast::hash(bytes).to_le_bytes(), u32::from(length).to_le_bytes());
    [GZIP, &[8, 0, 0, 0, 0, 0, 0, 0xFF], &block, &check, &length].concat()
}

/// Gives `read` the path of a file with these bytes. The path is the same each time, so errors can be compared.
pub fn with_file<T>(bytes: &[u8], read: impl FnOnce(&Path) -> T) -> T {
    static PATH: LazyLock<PathBuf> =
        LazyLock::new(|| env::temp_dir().join(format!("snapwire-fuzz-{}", process::id())));
    fs::write(&*PATH, bytes).unwrap();
    let outcome = read(&PATH);
    fs::remove_file(&*PATH).unwrap();
    outcome
}
