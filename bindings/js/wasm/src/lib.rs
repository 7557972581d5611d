//! The wasm half of the npm package. The TypeScript in `../src` is its only caller, and adds the types.
//!
//! Arguments come as they were given and are checked here, except for states, which go through `convert::rows`.
//! Each module uses only those before it: `convert`, `settings`, `ends`, `physics`.

mod convert;
mod ends;
mod physics;
mod settings;
