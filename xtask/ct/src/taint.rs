//! Checks that no secret steers a branch or an address.
//!
//! The program runs itself under Valgrind with keys, messages and coins marked undefined, so that
//! Memcheck reports any such use of them. Only `lattice_arith::ct::declassify` lifts the mark, and
//! each call says why it may. Planted leaks show that the mark reaches the results and is noticed.

use std::env;
use std::hint::black_box;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use lattice_arith::backend::{self, Backend};
use lattice_arith::{Coins, ct};

use crate::subject::{Inputs, Keys, Operation, Secret, Subject};
use crate::{kernels, memcheck, schemes};

pub(crate) const CHECK: &str = "check";
pub(crate) const PLANT: &str = "plant";

/// The widest that Valgrind can run.
const VECTORS: Backend = if cfg!(target_arch = "aarch64") { Backend::Neon } else { Backend::Avx2 };

/// Runs the two parts apart, so that the reports of planted leaks do not bury a real one.
pub(crate) fn supervise() -> Result<()> {
    const MISSING: &str = "cannot run valgrind; install it";
    let program = env::current_exe()?;
    let valgrind = |part, reports: &[&str]| {
        let mut command = Command::new("valgrind");
        command.args(["--tool=memcheck", "--quiet", "--error-limit=no", "--leak-check=no"]);
        command.args(reports).arg(&program).arg(part).stdin(Stdio::null());
        command
    };
    let mut planted = valgrind(PLANT, &["--log-file=/dev/null"]).spawn().context(MISSING)?;
    let checked = valgrind(CHECK, &["--num-callers=6"]).status().context(MISSING);
    ensure!(planted.wait()?.success(), "the check would miss a leak");
    ensure!(checked?.success(), "the check failed");
    Ok(())
}

pub(crate) fn check() -> Result<()> {
    let mut leaks = Vec::new();
    for (subject, keys) in subjects()? {
        let before = leaks.len();
        for backend in [Backend::Portable, VECTORS] {
            backend::force(backend)?;
            for operation in &subject.operations {
                let (result, errors) = watch(|| run(&subject, operation, &keys, &Secret::ALL));
                let what = format!("{} {} on {backend}", subject.name, operation.name);
                result.context(what.clone())?;
                leaks.extend((errors > 0).then_some(what));
            }
        }
        if leaks.len() == before {
            let names: Vec<_> = subject.operations.iter().map(|operation| operation.name).collect();
            println!("{}: no leak on portable or {VECTORS} in {}", subject.name, names.join(", "));
        }
    }
    ensure!(leaks.is_empty(), "a secret is used, as reported above, in {}", leaks.join(", "));
    Ok(())
}

/// Marks one secret at a time, and leaks each result. A declassification that was too wide, or a mark
/// that had no effect, would let one pass.
pub(crate) fn plant() -> Result<()> {
    let mut faults = Vec::new();
    for (subject, keys) in subjects()? {
        backend::force(VECTORS)?;
        for operation in &subject.operations {
            for secret in Secret::ALL {
                let result = run(&subject, operation, &keys, &[secret])?;
                let byte = result.iter().fold(0, |sum, byte| sum ^ byte);
                for leak in [branch_on, index_by] {
                    let ((), errors) = watch(|| leak(byte));
                    if (errors > 0) != operation.result.contains(&secret) {
                        let what = format!("{} {}", subject.name, operation.name);
                        faults.push(format!("{what}: {errors} reports for {secret:?}"));
                    }
                }
            }
        }
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    println!("planted branches and indexes: just those on a secret are caught");
    Ok(())
}

fn subjects() -> Result<impl Iterator<Item = (Subject, Keys)>> {
    ensure!(memcheck::is_running(), "Valgrind does not answer; run `cargo xtask ct`");
    ct::set_declassifier(memcheck::declassify);
    Ok(schemes::all().into_iter().chain([kernels::all()]).map(|subject| {
        let keys = (subject.keygen)(&mut Coins::new(&[1; 32]));
        (subject, keys)
    }))
}

/// Runs an operation with those secrets marked.
fn run(
    subject: &Subject,
    operation: &Operation,
    keys: &Keys,
    marked: &[Secret],
) -> Result<Vec<u8>> {
    let mut inputs = Inputs { keys: keys.clone(), message: [3; 32], coins: [2; 32] };
    let Inputs { keys: Keys { public, secret }, message, coins } = &mut inputs;
    if marked.contains(&Secret::Key) {
        // Some secret keys begin with their public key.
        let start = if secret.starts_with(public) { public.len() } else { 0 };
        memcheck::classify(&mut secret[start..]);
        if subject.hides_public_key {
            memcheck::classify(public);
        }
    }
    if marked.contains(&Secret::Message) {
        memcheck::classify(message);
    }
    if marked.contains(&Secret::Coins) {
        memcheck::classify(coins);
    }
    (operation.prepare)(&inputs)?()
}

#[inline(never)]
fn branch_on(byte: u8) {
    if byte != 0 {
        black_box(());
    }
}

#[inline(never)]
fn index_by(byte: u8) {
    black_box(black_box(&[0u8; 256])[usize::from(byte)]);
}

/// Also returns how many errors Memcheck found in the work.
fn watch<T>(work: impl FnOnce() -> T) -> (T, usize) {
    let before = memcheck::errors();
    let result = black_box(work());
    (result, memcheck::errors() - before)
}
