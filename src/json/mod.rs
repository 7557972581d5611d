//! The short-key JSON format.
