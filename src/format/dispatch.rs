//! Chooses a format at run time.

use std::ops::{Deref, DerefMut};

use bytes::BytesMut;

use super::binary_decoder::BinaryDecoder;
use super::inspection::Inspection;
use super::interface::{Capture, Decoder, Encoder, PacketPlan, PacketSize, Store};
use super::receive_error::{Format, ReceiveError};
use super::target::{Outcome, Target};
use super::{json, v1, v2};
use crate::delivery::Parcel;
use crate::state::fields::Schema;
use crate::state::{D3, Profile, RigidBodyNetState};
use crate::world::{Views, World};

#[derive(Debug)]
pub(crate) enum AnyStore {
    Json(Box<json::stream::Store>),
    V1(Box<v1::Store>),
    V2(Box<v2::Store>),
}

#[derive(Debug)]
pub(crate) enum AnyEncoder {
    Json(Box<json::stream::Encoder>),
    V1(Box<v1::Encoder>),
    V2(Box<v2::Encoder>),
}

#[derive(Debug)]
pub(crate) enum AnyDecoder {
    Json(Box<json::stream::Decoder>),
    Binary(Box<BinaryDecoder>),
}

impl AnyStore {
    pub fn new(format: Format, profile: Option<Profile>, schema: Option<&Schema>) -> Self {
        match format {
            Format::Json => Self::Json(Box::new(json::stream::Store::new(profile))),
            Format::Binary => Self::V1(Box::new(v1::Store::new(profile.unwrap_or_default()))),
            Format::BinaryV2 => Self::V2(Box::new(v2::Store::new(profile.unwrap_or_default(), schema))),
        }
    }

    /// Copies an entity's latest state from a store of version 2, for the peers that read only version 1.
    pub fn mirror(&mut self, source: &Self, world: &World, index: u32) {
        let (Self::V1(store), Self::V2(source)) = (self, source) else {
            unreachable!("only version 1 is kept beside another format")
        };
        let (state, time) = source.quantised(index);
        store.adopt(world, index, state, time);
    }

    /// An encoder for one more peer.
    pub fn encoder(&self) -> AnyEncoder {
        match self {
            Self::Json(_) => AnyEncoder::Json(Box::default()),
            Self::V1(_) => AnyEncoder::V1(Box::default()),
            Self::V2(_) => AnyEncoder::V2(Box::default()),
        }
    }

    /// [`Store::set_quickly`], which only pays if it is inlined.
    #[inline(always)]
    pub fn set_quickly(&mut self, capture: Capture, body: &RigidBodyNetState<D3>) -> Option<bool> {
        match self {
            Self::Json(store) => store.set_quickly(capture, body),
            Self::V1(store) => store.set_quickly(capture, body),
            Self::V2(store) => store.set_quickly(capture, body),
        }
    }
}

/// Calls a method of an encoder with the store of its own format.
macro_rules! with_store {
    ($encoder:expr, $store:expr, $method:ident($($argument:expr),*)) => {
        match ($encoder, $store) {
            (AnyEncoder::Json(encoder), AnyStore::Json(store)) => encoder.$method(store, $($argument),*),
            (AnyEncoder::V1(encoder), AnyStore::V1(store)) => encoder.$method(store, $($argument),*),
            (AnyEncoder::V2(encoder), AnyStore::V2(store)) => encoder.$method(store, $($argument),*),
            _ => unreachable!("an encoder is made by its store"),
        }
    };
}

impl AnyEncoder {
    /// [`Encoder::write`].
    pub fn write(
        &mut self,
        store: &AnyStore,
        plan: &PacketPlan,
        views: &mut Views,
        entities: &[u32],
        out: &mut BytesMut,
    ) -> Option<usize> {
        with_store!(self, store, write(plan, views, entities, out))
    }

    /// [`Encoder::measure`].
    pub fn measure(
        &mut self,
        store: &AnyStore,
        plan: &PacketPlan,
        views: &Views,
        index: u32,
        beside: Option<u32>,
    ) -> PacketSize {
        with_store!(self, store, measure(plan, views, index, beside))
    }

    /// [`Encoder::fragment_space`].
    pub fn fragment_space(
        &mut self,
        store: &AnyStore,
        plan: &PacketPlan,
        views: &Views,
        parcel: &Parcel,
    ) -> Option<usize> {
        with_store!(self, store, fragment_space(plan, views, parcel))
    }
}

impl AnyDecoder {
    pub fn new(format: Format, profile: Option<Profile>) -> Self {
        match format {
            Format::Json => Self::Json(Box::default()),
            Format::Binary | Format::BinaryV2 => {
                Self::Binary(Box::new(BinaryDecoder::new(profile.unwrap_or_default())))
            }
        }
    }

    /// [`Decoder::read`], which in the binary format also notes where the bits went.
    pub fn inspect(
        &mut self,
        packet: &[u8],
        target: &mut Target,
        inspection: &mut Inspection,
    ) -> Result<Outcome, ReceiveError> {
        match self {
            Self::Json(decoder) => decoder.read(packet, target),
            Self::Binary(decoder) => decoder.inspect(packet, target, inspection),
        }
    }
}

/// Gives each enum the methods of its trait. They are enums and not boxed trait objects so that a store
/// and an encoder can be matched by type.
macro_rules! deref_to_trait {
    ($($any:ident { $($variant:ident),* }: $trait:ident),*) => {$(
        impl Deref for $any {
            type Target = dyn $trait;

            fn deref(&self) -> &Self::Target {
                match self {
                    $(Self::$variant(format) => &**format,)*
                }
            }
        }

        impl DerefMut for $any {
            fn deref_mut(&mut self) -> &mut Self::Target {
                match self {
                    $(Self::$variant(format) => &mut **format,)*
                }
            }
        }
    )*};
}

deref_to_trait!(
    AnyStore { Json, V1, V2 }: Store,
    AnyEncoder { Json, V1, V2 }: Encoder,
    AnyDecoder { Json, Binary }: Decoder
);
