//! Two checks that the release build of every scheme takes constant time.
//!
//! Both run the same [`Operation`](subject::Operation)s. [`taint`] follows each secret under Valgrind,
//! and finds every branch and address that it steers. [`timing`] measures, so it also sees what
//! Valgrind cannot run and how long single instructions take, but only what rises above the noise.

mod kernels;
mod memcheck;
mod schemes;
mod subject;
mod taint;
mod timing;
mod welch;

use std::env;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

fn main() -> Result<()> {
    ensure!(!cfg!(debug_assertions), "debug assertions branch on secrets; pass --release");
    let arguments: Vec<String> = env::args().skip(1).collect();
    match &Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        [] => taint::supervise(),
        [taint::CHECK] => taint::check(),
        [taint::PLANT] => taint::plant(),
        ["timing", seconds] => timing::run(Duration::from_secs(seconds.parse()?)),
        _ => bail!("run `cargo xtask ct` or `cargo xtask timing`"),
    }
}
