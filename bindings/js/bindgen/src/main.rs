//! Writes the JavaScript glue for a wasm file. The lock file keeps this at the version of the wasm's own
//! wasm-bindgen, which an installed command would have to match.

use anyhow::{Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [wasm, folder] = arguments.as_slice() else { bail!("usage: snapwire-bindgen WASM FOLDER") };
    let mut bindgen = Bindgen::new();
    bindgen.input_path(wasm).out_name("snapwire").web(true)?.typescript(true);
    bindgen
        .omit_default_module_path(true)
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(folder)
}
