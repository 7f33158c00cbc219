//! Proxy re-encryption beside Tables 2 and 4 to 6 of the NTRUReEncrypt paper.

use anyhow::{Result, ensure};
use ntru_reencrypt::insecure::*;
use ntru_reencrypt::{Encoding, Rlwe, Scheme};
use peks_benches::{Bench, Figure, rng};
use rand_core::CryptoRng;

const CHAINS: usize = 200;

/// Someone else's milliseconds for Enc, Dec and ReEnc.
struct Peer {
    name: &'static str,
    millis: [f64; 3],
}

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    rlwe(bench)?;

    let classic = |millis| Peer { name: "paper", millis };
    ntru::<Ntru439>(bench, classic([0.64, 0.30, 0.24]), None)?;
    ntru::<Ntru439Product>(bench, classic([0.16, 0.30, 0.23]), None)?;
    ntru::<Ntru1087>(bench, classic([1.39, 1.25, 1.05]), None)?;
    ntru::<Ntru1087Product>(bench, classic([0.48, 1.26, 1.07]), None)?;
    ntru::<Ntru1171>(bench, classic([0.80, 1.12, 1.14]), Some(1.57))?;
    ntru::<Ntru1171Product>(bench, classic([0.43, 1.22, 1.15]), Some(1.57))?;
    ntru::<Ntru1499>(bench, classic([0.74, 1.78, 1.73]), None)?;
    ntru::<Ntru1499Product>(bench, classic([0.32, 1.67, 1.66]), None)?;

    hops::<Ntru439>(bench, 5);
    hops::<Ntru439Product>(bench, 5);
    hops::<Ntru1087>(bench, 21);
    hops::<Ntru1087Product>(bench, 15);
    hops::<Ntru1171>(bench, 21);
    hops::<Ntru1171Product>(bench, 14);
    hops::<Ntru1499>(bench, 50);
    hops::<Ntru1499Product>(bench, 42);

    provable::<Ps32>(bench, 32, [0.93, 0.99, 1.05], 0.09)?;
    provable::<Ps64>(bench, 64, [4.53, 4.23, 4.32], 0.22)?;
    provable::<Ps128>(bench, 128, [17.28, 17.32, 17.45], 0.50)?;
    provable::<Ps256>(bench, 256, [80.64, 81.045, 86.56], 1.16)?;
    provable::<Ps512>(bench, 512, [333.75, 334.07, 359.54], 2.56)?;
    provable::<Ps1024>(bench, 1024, [1333.03, 1344.10, 1461.46], 5.75)?;
    bench.note(
        "The paper's times are for Java on a Core 2 Duo and leave out sampling, which ours include. \
         Below n = 256 a 32-byte message takes several ciphertexts of the provable scheme, so the \
         paper's figures are multiplied by 256/n. The C prototype also ran on another machine.",
    );
    bench.note(format!(
        "Hops are counted on {CHAINS} messages, each passed from one new key to the next until it \
         decrypts wrongly. Ours has 256 coefficients that can fail, and the paper's all n."
    ));
    Ok(())
}

fn rlwe(bench: &mut Bench) -> Result<()> {
    let rng = &mut rng();
    let keys = [Rlwe::keygen(rng), Rlwe::keygen(rng)];
    let delegate = |rng: &mut dyn CryptoRng| Rlwe::rekey(&keys[0], Rlwe::public_key(&keys[1]), rng);
    let peer = Peer { name: "C prototype", millis: [0.29, 0.14, 0.73] };
    operations::<Rlwe>(bench, &keys, delegate, rng, peer)?;
    for (what, len) in [
        ("public key", <Rlwe as Scheme>::PublicKey::LEN),
        ("secret key", <Rlwe as Scheme>::SecretKey::LEN),
        ("re-encryption key", <Rlwe as Scheme>::ReKey::LEN),
        ("ciphertext", <Rlwe as Scheme>::Ciphertext::LEN),
    ] {
        bench.add(format!("`rlwe` {what}"), Figure::bytes(len));
    }
    Ok(())
}

fn hops<S: NtruSet>(bench: &mut Bench, paper: usize) {
    let name = S::INFO.name;
    let rng = &mut rng();
    let hops: Vec<_> = (0..CHAINS).map(|_| hops_survived::<S>(1000, rng)).collect();
    let mean = Figure::hops(hops.iter().sum()).per(CHAINS);
    bench.add(format!("`{name}` hops survived, mean"), mean).against("paper", Figure::hops(paper));
    let fewest = Figure::hops(hops.into_iter().min().unwrap_or(0));
    let limit = Figure::hops(S::MAX_HOPS.into());
    bench.add(format!("`{name}` hops survived, fewest"), fewest).against("its limit", limit);
}

fn provable<S: NtruSet>(bench: &mut Bench, n: usize, millis: [f64; 3], kib: f64) -> Result<()> {
    let ciphertexts = 256usize.div_ceil(n) as f64;
    let peer = Peer { name: "paper", millis: millis.map(|time| time * ciphertexts) };
    ntru::<S>(bench, peer, Some(kib))
}

/// `kib` is the paper's size of one polynomial, where it gives one.
fn ntru<S: NtruSet>(bench: &mut Bench, peer: Peer, kib: Option<f64>) -> Result<()> {
    let name = S::INFO.name;
    let rng = &mut rng();
    let keys = [S::keygen(rng), S::keygen(rng)];
    let delegate = |rng: &mut dyn CryptoRng| {
        let (offer, mask) = keys[0].offer(rng);
        mask.combine(&keys[1].accept(&offer)).expect("both are of one run")
    };
    operations::<S>(bench, &keys, delegate, rng, peer)?;
    for (what, len, polynomials) in [
        ("public or re-encryption key", PublicKey::<S>::LEN, 1),
        ("secret key, with its public key", SecretKey::<S>::LEN, 2),
        ("ciphertext", Ciphertext::<S>::LEN, Ciphertext::<S>::LEN / PublicKey::<S>::LEN),
    ] {
        let row = bench.add(format!("`{name}` {what}"), Figure::bytes(len));
        if let Some(kib) = kib {
            row.against("paper", Figure::bytes(polynomials * (1024.0 * kib) as usize));
        }
    }
    Ok(())
}

/// `rng` goes on from where the keys left it: a restart would draw the keys again, as noise.
fn operations<S: Scheme>(
    bench: &mut Bench,
    [a, b]: &[S::SecretKey; 2],
    delegate: impl Fn(&mut dyn CryptoRng) -> S::ReKey,
    rng: &mut dyn CryptoRng,
    peer: Peer,
) -> Result<()> {
    let name = S::INFO.name;
    let rekey = delegate(rng);
    let fresh = S::encrypt(S::public_key(a), &[7; 32], rng);
    let hopped = S::reencrypt(&rekey, &fresh, rng)?;
    ensure!(*S::decrypt(b, &hopped) == [7; 32], "{name} does not decrypt");

    let keygen = bench.time(&format!("{name} KeyGen"), || S::keygen(rng));
    bench.add(format!("`{name}` KeyGen"), keygen);
    let rekeygen = bench.time(&format!("{name} ReKeyGen"), || delegate(rng));
    bench.add(format!("`{name}` ReKeyGen"), rekeygen);
    let times = [
        bench.time(&format!("{name} Enc"), || S::encrypt(S::public_key(a), &[7; 32], rng)),
        bench.time(&format!("{name} Dec"), || S::decrypt(b, &hopped)),
        bench.time(&format!("{name} ReEnc"), || S::reencrypt(&rekey, &fresh, rng)),
    ];
    for ((operation, time), millis) in ["Enc", "Dec", "ReEnc"].iter().zip(times).zip(peer.millis) {
        let row = bench.add(format!("`{name}` {operation}"), time);
        row.against(peer.name, Figure::millis(millis));
    }
    Ok(())
}
