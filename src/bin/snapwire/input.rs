//! Opens files as people really save them: compressed or not, in UTF-8 or UTF-16, or on standard input.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::GzDecoder;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::output::is_standard;

const GZIP_MAGIC: &[u8] = b"\x1F\x8B";

/// The first bytes of files that are mistaken for text, and what to say of them.
const NOT_TEXT: [(&[u8], &str); 7] = [
    (b"\x89SNW", "a recording; `snapwire decode` turns it into a trace"),
    (b"\x28\xB5\x2F\xFD", "compressed with zstd; only gzip is read"),
    (b"\xFD7zX", "compressed with xz; only gzip is read"),
    (b"BZh", "compressed with bzip2; only gzip is read"),
    (b"PK\x03\x04", "a zip archive; only gzip is read"),
    (b"\xFF\xFE\0\0", "in UTF-32; save it as UTF-8"),
    (b"\0\0\xFE\xFF", "in UTF-32; save it as UTF-8"),
];

/// What messages call this input.
pub fn name(path: &Path) -> String {
    if is_standard(path) { "standard input".into() } else { path.display().to_string() }
}

/// The bytes of a file or of `-`, decompressed if they are gzip. `progress` draws a bar on a terminal.
pub fn open(path: &Path, progress: bool) -> Result<Box<dyn Read>> {
    let open = || -> Result<Box<dyn Read>> {
        let (mut source, mut length): (Box<dyn Read>, _) = (Box::new(io::stdin()), None);
        if !is_standard(path) {
            let file = File::open(path)?;
            length = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
            source = Box::new(file);
        }
        if progress {
            source = Box::new(progress_bar(length)?.wrap_read(source));
        }
        let (start, source) = peek(source)?;
        Ok(if start.starts_with(GZIP_MAGIC) { Box::new(Gzip::new(source)) } else { source })
    };
    open().with_context(|| format!("cannot read {}", name(path)))
}

/// The same for text, as UTF-8 without a byte order mark.
pub fn open_text(path: &Path, progress: bool) -> Result<impl Read + use<>> {
    let (start, source) =
        peek(open(path, progress)?).with_context(|| format!("cannot read {}", name(path)))?;
    if let Some((_, what)) = NOT_TEXT.iter().find(|(magic, _)| start.starts_with(magic)) {
        bail!("{} is {what}", name(path));
    }
    // JSON starts with ASCII, which gives UTF-16 away even without a byte order mark.
    let mark: &[u8] = match start[..] {
        [1..0x80, 0, ..] => b"\xFF\xFE",
        [0, 1..0x80, ..] => b"\xFE\xFF",
        _ => b"",
    };
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(mark.chain(source)))
}

/// The first few bytes, and a source that still starts with them.
fn peek(mut source: Box<dyn Read>) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut start = Vec::new();
    source.by_ref().take(4).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(source))))
}

/// Reads gzip members one after another. flate2's own reader of several refuses the zeros that tapes and block
/// devices pad them with, which `gzip` accepts.
struct Gzip {
    /// `None` at the end.
    member: Option<GzDecoder<BufReader<Box<dyn Read>>>>,
}

impl Gzip {
    fn new(source: Box<dyn Read>) -> Self {
        Self { member: Some(GzDecoder::new(BufReader::with_capacity(1 << 15, source))) }
    }
}

impl Read for Gzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.member {
            let length = member.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            self.member = match skip_zeros(member.get_mut())? {
                None => None,
                Some(next) if next == GZIP_MAGIC[0] => {
                    self.member.take().map(|ended| GzDecoder::new(ended.into_inner()))
                }
                Some(_) => {
                    return Err(io::Error::other("the gzip data is followed by bytes that are not gzip"));
                }
            };
        }
        Ok(0)
    }
}

/// Returns the first other byte, which stays unread.
fn skip_zeros(source: &mut impl BufRead) -> io::Result<Option<u8>> {
    loop {
        let rest = source.fill_buf()?;
        match rest.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(rest.first().copied()),
            zeros => source.consume(zeros),
        }
    }
}

fn progress_bar(length: Option<u64>) -> Result<ProgressBar> {
    let (bar, template) = match length {
        Some(length) => (ProgressBar::new(length), "{wide_bar} {bytes} of {total_bytes}, {eta} left"),
        None => (ProgressBar::no_length(), "{spinner} {bytes} read"),
    };
    Ok(bar.with_style(ProgressStyle::with_template(template)?).with_finish(ProgressFinish::AndClear))
}
