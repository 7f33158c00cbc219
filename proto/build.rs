//! Generates the messages and services from `peks/v1`, without protoc.
//!
//! The crate sits beside those files, and not under `crates/`, so that its package holds them.

use std::{env, error::Error, fs, path::PathBuf};

/// Messages that hold a token, a proof or a trapdoor.
const SECRET: [&str; 4] = [
    ".peks.v1.CreateGrantRequest",
    ".peks.v1.CreateGrantResponse",
    ".peks.v1.OwnerProof",
    ".peks.v1.TrapdoorList",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=peks/v1");
    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_source_info(true).include_imports(true);
    compiler.open_files(["peks/v1/store.proto", "peks/v1/grant.proto"])?;

    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;
    tonic_prost_build::configure()
        .build_server(cfg!(feature = "server"))
        .build_transport(false)
        .skip_debug(SECRET)
        .bytes(".peks.v1.PutRequest.data")
        .bytes(".peks.v1.ReplaceRequest.data")
        .bytes(".peks.v1.GetBodyResponse.data")
        .bytes(".peks.v1.GetTextResponse.data")
        .compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}
