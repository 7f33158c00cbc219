//! The IBE SRNSG beside Tables 5 and 6 of its paper, and the PEKS made from it.

use anyhow::{Result, ensure};
use peks_benches::{Bench, Figure, rng};
use srnsg_ibe::insecure::Toy;
use srnsg_ibe::{Ciphertext, Encoding, MasterKey, Nist1, Nist5, Parameters, PublicKey};
use srnsg_ibe::{Srnsg, UserKey, setup};

use crate::suite;

const IDENTITY: &[u8] = b"billing@example.org";

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    set::<Toy>(bench, [3_095_820, 2_152_345, 496_206, 353_271], [2208, 512, 1696, 4350])?;
    set::<Nist1>(bench, [7_136_414, 4_364_517, 1_029_074, 689_747], [4896, 1024, 4096, 8510])?;
    let cycles = [4_812_673, 9_999_207, 2_329_433, 1_624_520];
    set::<Nist5>(bench, cycles, [10_272, 2048, 8320, 16_638])?;

    let (times, [.., ciphertext]) = suite::measure::<Srnsg>(bench)?;
    for (operation, time) in suite::OPERATIONS.into_iter().zip(times) {
        bench.add(format!("`srnsg` {operation}"), time);
    }
    bench.add("`srnsg` ciphertext, one keyword", ciphertext);
    bench.note(
        "The paper's cycles come from another machine, a Core i7-10710U. Extract and Enc include \
         encoding their result, and Dec decoding its ciphertext. The paper compresses its user \
         keys; ours have a fixed length.",
    );
    Ok(())
}

/// Takes the paper's cycles and bytes, in the order of the rows.
fn set<P: Parameters>(bench: &mut Bench, cycles: [u32; 4], bytes: [usize; 4]) -> Result<()> {
    let (name, rng, message) = (P::NAME, &mut rng(), [7; 32]);
    let (public, master) = setup::<P>(rng);
    let key = master.extract(IDENTITY)?;
    let sent = public.encrypt(IDENTITY, &message, rng).to_bytes();
    let decrypt = || anyhow::Ok(key.decrypt(&Ciphertext::from_bytes(&sent)?)?);
    ensure!(*decrypt()? == message, "{name} does not decrypt");

    let [paper_setup, paper @ ..] = cycles.map(|count| Figure::cycles(count.into()));
    let ours = bench.cycles(&format!("{name} Setup"), || setup::<P>(rng));
    bench.add(format!("`{name}` Setup"), ours).against("paper", paper_setup);

    // An identity fixes Extract's coins, so one alone would let the processor learn its branches.
    let mut identity = 0_u64;
    let extract = || {
        identity += 1;
        master.extract(&identity.to_le_bytes()).map(|key| key.to_bytes())
    };
    let ours = [
        bench.cycles(&format!("{name} Extract"), extract),
        bench.cycles(&format!("{name} Enc"), || public.encrypt(IDENTITY, &message, rng).to_bytes()),
        bench.cycles(&format!("{name} Dec"), decrypt),
    ];
    for ((operation, ours), paper) in ["Extract", "Enc", "Dec"].into_iter().zip(ours).zip(paper) {
        bench.add(format!("`{name}` {operation}"), ours).against("paper", paper);
    }

    let sizes = [
        ("public key", PublicKey::<P>::LEN),
        ("master key", MasterKey::<P>::LEN),
        ("user key", UserKey::<P>::LEN),
        ("ciphertext", Ciphertext::<P>::LEN),
    ];
    for ((what, ours), paper) in sizes.into_iter().zip(bytes) {
        let row = bench.add(format!("`{name}` {what}"), Figure::bytes(ours));
        row.against("paper", Figure::bytes(paper));
    }
    Ok(())
}
