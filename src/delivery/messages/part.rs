//! A record that is partly here.

use bytes::Bytes;

use super::frame::Piece;
use crate::delivery::transfer::ByteSet;

/// Memory is taken in blocks of this size, so that a peer has to send bytes in order to use it up.
const BLOCK_BYTES: usize = 1024;

#[derive(Debug)]
struct Block {
    bytes: Box<[u8]>,
    arrived: ByteSet,
}

#[derive(Debug)]
pub(super) struct Part {
    pub length: usize,
    blocks: Box<[Option<Box<Block>>]>,
    full_blocks: usize,
}

impl Part {
    pub fn new(length: usize) -> Self {
        Self { length, blocks: (0..length.div_ceil(BLOCK_BYTES)).map(|_| None).collect(), full_blocks: 0 }
    }

    pub fn add(&mut self, piece: &Piece) {
        debug_assert!(piece.length == self.length && piece.offset + piece.bytes.len() <= self.length);
        let (mut offset, mut rest) = (piece.offset, &piece.bytes[..]);
        while !rest.is_empty() {
            let (place, start) = (offset / BLOCK_BYTES, offset % BLOCK_BYTES);
            let size = BLOCK_BYTES.min(self.length - place * BLOCK_BYTES);
            let empty = || Box::new(Block { bytes: vec![0; size].into(), arrived: ByteSet::new(size) });
            let block = self.blocks[place].get_or_insert_with(empty);
            let (within, beyond) = rest.split_at(rest.len().min(size - start));
            if !block.arrived.is_full() {
                block.bytes[start..][..within.len()].copy_from_slice(within);
                block.arrived.insert(start..start + within.len());
                self.full_blocks += usize::from(block.arrived.is_full());
            }
            (offset, rest) = (offset + within.len(), beyond);
        }
    }

    pub fn is_whole(&self) -> bool {
        self.full_blocks == self.blocks.len()
    }

    pub fn into_bytes(self) -> Bytes {
        debug_assert!(self.is_whole());
        let mut bytes = Vec::with_capacity(self.length);
        self.blocks.iter().flatten().for_each(|block| bytes.extend_from_slice(&block.bytes));
        bytes.into()
    }
}
