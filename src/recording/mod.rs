//! Stores packets as they arrived, so that you can decode or inspect them later.
//!
//! Neither end does I/O: the [`Writer`] returns bytes to store, and the [`Reader`] is fed bytes in pieces
//! of any size. `schema/recording.md` specifies the format.
//!
//! ```
//! use snapwire::recording::{Header, Reader, Record, Writer};
//! use snapwire::{Profile, Timestamp};
//!
//! let mut file = Vec::new();
//! let mut writer = Writer::new(&Header::new(Some(Profile::default())), &mut file);
//! writer.write(&Record::new(Timestamp::from_millis(16), 0, b"a packet"), &mut file)?;
//! writer.finish(&mut file);
//!
//! let mut reader = Reader::new();
//! reader.feed(&file);
//! while let Some(record) = reader.next_record()? {
//!     assert_eq!(record.packet, b"a packet");
//! }
//! reader.finish()?; // Fails if the file was cut short.
//! # Ok::<(), snapwire::recording::Error>(())
//! ```

mod error;
mod frame;
mod reader;
mod writer;

pub use error::Error;
pub use frame::{Header, Record};
pub use reader::Reader;
pub use writer::Writer;

/// The version of the recording format that this release writes.
pub const VERSION: u16 = 1;
