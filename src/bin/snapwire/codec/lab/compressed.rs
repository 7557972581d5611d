//! Any codec, with each packet put through zstd where that helps.

use anyhow::{Context, Result, anyhow};
use snapwire::{NetState, Timestamp};
use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe;

use super::ends::{Codec, Decoder, Encoder, Subject};
use super::script::Tick;

const LEVEL: i32 = 3;
/// zstd does not shrink a packet below this size, so no time is spent on trying.
const SMALLEST_WORTHWHILE: usize = 64;
/// Every frame starts with these. Only the last is sent, and no uncompressed packet starts with it.
const MAGIC: [u8; 4] = zstd_safe::MAGICNUMBER.to_le_bytes();
const UNSENT: usize = MAGIC.len() - 1;

pub struct Compressed<C>(pub C);

pub struct Compressing<E> {
    inner: E,
    context: Compressor<'static>,
    frame: Vec<u8>,
}

pub struct Decompressing<D> {
    inner: D,
    context: Decompressor<'static>,
    frame: Vec<u8>,
    packet: Vec<u8>,
}

impl<C: Codec> Codec for Compressed<C> {
    type Encoder = Compressing<C::Encoder>;
    type Decoder = Decompressing<C::Decoder>;

    fn encoder(&self, owner: &str) -> Result<Self::Encoder> {
        Ok(Compressing { inner: self.0.encoder(owner)?, context: Compressor::new(LEVEL)?, frame: Vec::new() })
    }

    fn decoder(&self) -> Result<Self::Decoder> {
        let (frame, packet) = (MAGIC.to_vec(), Vec::new());
        Ok(Decompressing { inner: self.0.decoder()?, context: Decompressor::new()?, frame, packet })
    }
}

impl<E: Encoder> Encoder for Compressing<E> {
    fn send(&mut self, now: Timestamp, tick: &Tick, mut emit: impl FnMut(&[u8])) -> Result<()> {
        let mut failure = None;
        self.inner.send(now, tick, |packet| {
            if packet.len() < SMALLEST_WORTHWHILE {
                return emit(packet);
            }
            self.frame.clear();
            self.frame.reserve(zstd_safe::compress_bound(packet.len()));
            match self.context.compress_to_buffer(packet, &mut self.frame) {
                Ok(length) if length - UNSENT < packet.len() => emit(&self.frame[UNSENT..]),
                Ok(_) => emit(packet),
                Err(error) => failure = Some(error),
            }
        })?;
        failure.map_or(Ok(()), |error| Err(error).context("zstd failed"))
    }

    fn receive(&mut self, now: Timestamp, feedback: &[u8]) -> Result<()> {
        self.inner.receive(now, feedback)
    }

    fn is_settled(&self) -> bool {
        self.inner.is_settled()
    }
}

impl<D: Decoder> Decoder for Decompressing<D> {
    fn receive(&mut self, now: Timestamp, packet: &[u8], each: impl FnMut(Subject, &NetState)) -> Result<()> {
        if !packet.starts_with(&MAGIC[UNSENT..]) {
            return self.inner.receive(now, packet, each);
        }
        self.frame.truncate(UNSENT);
        self.frame.extend_from_slice(packet);
        let size = zstd_safe::get_frame_content_size(&self.frame).ok().flatten();
        self.packet.clear();
        self.packet.reserve(size.ok_or_else(|| anyhow!("a zstd frame does not give its size"))? as usize);
        self.context.decompress_to_buffer(&self.frame, &mut self.packet)?;
        self.inner.receive(now, &self.packet, each)
    }

    fn send(&mut self, now: Timestamp, emit: impl FnMut(&[u8])) {
        self.inner.send(now, emit);
    }
}
