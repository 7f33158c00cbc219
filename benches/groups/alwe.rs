//! A-LWE encryption beside Tables 3 and 4 of its paper, and beside Lindner and Peikert's scheme.

mod lindner_peikert;

use alwe_pke::insecure::*;
use alwe_pke::{
    Alwe1024, Alwe1024Uniform, Alwe1024Wide, Encoding, ParameterSet, PublicKey, SecretKey,
};
use anyhow::{Result, ensure};
use peks_benches::{Bench, Figure, rng};

/// The paper's l. It counts blocks as long as the shortest ciphertext, after that first one.
const LOADS: [usize; 3] = [0, 2, 10];
const OPERATIONS: [&str; 2] = ["Enc", "Dec"];

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    own_set::<Alwe1024>(bench)?;
    own_set::<Alwe1024Uniform>(bench)?;
    own_set::<Alwe1024Wide>(bench)?;

    // Thousands of cycles to encrypt and to decrypt, at each load.
    paper_set::<Paper46>(bench, [[2419, 6487], [5481, 7227], [17_762, 11_254]])?;
    paper_set::<Paper20>(bench, [[2538, 6500], [5425, 7364], [17_492, 11_713]])?;
    paper_set::<Paper8>(bench, [[2461, 4190], [5603, 5029], [18_200, 9164]])?;
    paper_set::<Statistical23B8>(bench, [[3506, 10_298], [9074, 12_193], [30_402, 19_651]])?;
    paper_set::<Statistical23B16>(bench, [[3485, 11_293], [8932, 13_102], [30_578, 20_835]])?;
    paper_set::<Statistical46B8>(bench, [[4743, 16_789], [12_904, 19_582], [45_349, 30_643]])?;
    paper_set::<Statistical46B16>(bench, [[4698, 18_005], [12_856, 20_799], [45_410, 32_056]])?;
    baseline(bench)?;
    bench.note(
        "The paper's cycles come from another machine, a Core i7-4500U, and its ciphertexts have \
         no tag and no MAC. Each message fills its ciphertext, but for the one byte that ends it.",
    );
    Ok(())
}

fn own_set<P: ParameterSet>(bench: &mut Bench) -> Result<()> {
    let name = P::INFO.name;
    keys::<P>(bench);
    for len in [P::HEAD_CAPACITY, 1 << 20] {
        for (operation, cycles) in OPERATIONS.into_iter().zip(measure::<P>(bench, len)?) {
            bench.add(format!("`{name}` {operation}, {}", Figure::bytes(len)), cycles);
        }
    }
    let ciphertext = Figure::bytes(P::ciphertext_len(1 << 20));
    bench
        .add(format!("`{name}` ciphertext"), ciphertext)
        .against("message", Figure::bytes(1 << 20));
    Ok(())
}

fn paper_set<P: ParameterSet>(bench: &mut Bench, paper: [[u32; 2]; 3]) -> Result<()> {
    let name = P::INFO.name;
    keys::<P>(bench);
    for (l, paper) in LOADS.into_iter().zip(paper) {
        let ours = measure::<P>(bench, (l + 1) * (P::HEAD_CAPACITY + 1) - 1)?;
        for ((operation, ours), paper) in OPERATIONS.into_iter().zip(ours).zip(paper) {
            let paper = Figure::cycles(1e3 * f64::from(paper));
            bench.add(format!("`{name}` {operation}, l = {l}"), ours).against("paper", paper);
        }
    }
    // The paper's ciphertext is its rows alone: ours, without a 32-byte seed and a 32-byte MAC.
    let len = P::ciphertext_len(0);
    let what = format!("`{name}` ciphertext of {}", Figure::bytes(P::HEAD_CAPACITY));
    bench.add(what, Figure::bytes(len)).against("paper", Figure::bytes(len - 64));
    Ok(())
}

fn keys<P: ParameterSet>(bench: &mut Bench) {
    let name = P::INFO.name;
    let rng = &mut rng();
    let cycles = bench.cycles(&format!("{name} KeyGen"), || SecretKey::<P>::generate(rng));
    bench.add(format!("`{name}` KeyGen"), cycles);
    bench.add(format!("`{name}` public key"), Figure::bytes(PublicKey::<P>::LEN));
    bench.add(format!("`{name}` secret key"), Figure::bytes(SecretKey::<P>::LEN));
}

/// The cycles to encrypt and to decrypt a message of that length.
fn measure<P: ParameterSet>(bench: &mut Bench, len: usize) -> Result<[Figure; 2]> {
    let (name, rng, message) = (P::INFO.name, &mut rng(), vec![7; len]);
    let key = SecretKey::<P>::generate(rng);
    let ciphertext = key.public_key().encrypt(&message, rng);
    ensure!(*key.decrypt(&ciphertext)? == message, "{name} does not decrypt");
    Ok([
        bench.cycles(&format!("{name} Enc {len}"), || key.public_key().encrypt(&message, rng)),
        bench.cycles(&format!("{name} Dec {len}"), || key.decrypt(&ciphertext)),
    ])
}

/// The paper's comparison at 98,304 bits, with both schemes on this machine.
fn baseline(bench: &mut Bench) -> Result<()> {
    let (rng, message) = (&mut rng(), vec![7; Paper8::HEAD_CAPACITY + 1]);
    let key = lindner_peikert::Key::generate(rng);
    let ciphertext = key.encrypt(&message, rng);
    ensure!(key.decrypt(&ciphertext)? == message, "LP11 does not decrypt");
    let theirs = [
        bench.cycles("LP11 Enc", || key.encrypt(&message, rng)),
        bench.cycles("LP11 Dec", || key.decrypt(&ciphertext)),
    ];
    let ours = measure::<Paper8>(bench, Paper8::HEAD_CAPACITY)?;
    for (i, paper) in [40_986e3, 2844e3].into_iter().enumerate() {
        let what = format!("{}, 98,304 bits", OPERATIONS[i]);
        bench.add(format!("LP11 {what}"), theirs[i]).against("paper", Figure::cycles(paper));
        bench.add(format!("`paper-8` {what}"), ours[i]).against("our LP11", theirs[i]);
    }
    let size = Figure::bytes(Paper8::ciphertext_len(0));
    bench.add("`paper-8` ciphertext", size).against("our LP11", Figure::bytes(ciphertext.len()));
    Ok(())
}
