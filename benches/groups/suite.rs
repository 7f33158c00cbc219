//! The operations and sizes of any searchable scheme, at one keyword.

use anyhow::{Result, ensure};
use peks_benches::{Bench, Figure, rng};
use peks_core::{Encoding, Keyword, Scheme};

pub(crate) const OPERATIONS: [&str; 3] = ["PEKS", "Trapdoor", "Test"];
pub(crate) const SIZES: [&str; 4] = ["public key", "secret key", "trapdoor", "ciphertext"];

/// The time of each of [`OPERATIONS`], and the size of each of [`SIZES`].
pub(crate) fn measure<S: Scheme>(bench: &mut Bench) -> Result<([Figure; 3], [Figure; 4])> {
    let name = S::INFO.name;
    let rng = &mut rng();
    let (public, secret) = S::keygen(rng);
    let [right, wrong] = [1, 2].map(|byte| [Keyword::new([byte; 32])]);
    let mut ciphertext = Vec::new();
    S::peks(&public, &right, rng, &mut ciphertext);
    let trapdoor = S::trapdoor(&secret, &right[0], rng)?;
    ensure!(S::test(&trapdoor, &ciphertext)?, "{name} misses its keyword");
    let other = S::trapdoor(&secret, &wrong[0], rng)?;
    ensure!(!S::test(&other, &ciphertext)?, "{name} matches another keyword");

    let times = [
        bench.time(&format!("{name} PEKS"), || {
            let mut out = Vec::new();
            S::peks(&public, &right, rng, &mut out);
            out
        }),
        bench.time(&format!("{name} Trapdoor"), || S::trapdoor(&secret, &right[0], rng)),
        bench.time(&format!("{name} Test"), || S::test(&trapdoor, &ciphertext)),
    ];
    let sizes = [S::PublicKey::LEN, S::SecretKey::LEN, S::Trapdoor::LEN, ciphertext.len()];
    Ok((times, sizes.map(Figure::bytes)))
}

/// Adds the row for KeyGen.
pub(crate) fn keygen<S: Scheme>(bench: &mut Bench) {
    let name = S::INFO.name;
    let rng = &mut rng();
    let time = bench.time(&format!("{name} KeyGen"), || S::keygen(rng));
    bench.add(format!("`{name}` KeyGen"), time);
}
