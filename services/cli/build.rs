//! Has the linker pack the program's relocations, where the system's loader can read them so.
//!
//! Unpacked they take 1.7 MB, which every start reads and every follower then keeps in memory.

use std::env;
use std::process::Command;

/// The first glibc whose loader knows `DT_RELR`.
const FIRST_GLIBC: [u32; 2] = [2, 36];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_native = env::var_os("HOST") == env::var_os("TARGET");
    if is_native && glibc_version().is_some_and(|version| version >= FIRST_GLIBC) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn glibc_version() -> Option<[u32; 2]> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let mut numbers = text.trim().strip_prefix("glibc ")?.split('.').map(|part| part.parse().ok());
    Some([numbers.next()??, numbers.next()??])
}
