//! The four algorithms of NTRU-PEKS, and the NTT under them.

use std::hint::black_box;

use anyhow::{Context, Result, ensure};
use fn_dsa::{
    DOMAIN_NONE, FN_DSA_LOGN_1024, HASH_ID_RAW, KeyPairGenerator, KeyPairGenerator1024, SigningKey,
    SigningKey1024, sign_key_size, signature_size, vrfy_key_size,
};
use lattice_arith::Ring;
use lattice_arith::ct::Secret;
use ntru_peks::insecure::Ntru512;
use ntru_peks::{Bundle, Ntru1024};
use peks_benches::{Bench, Figure, medians, rng, timed};
use peks_core::{Encoding, Keyword, Scheme};
use rand_chacha::ChaCha20Rng;
use rand_core::Rng;

/// About as many as a mail has.
const KEYWORDS: usize = 160;
const KEYS: usize = 21;
/// The NTTs differ by less than a shared machine drifts, so they take many short turns.
const ROUNDS: usize = 2001;
const CALLS: usize = 100;

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    let pairing = bench.pairing_test();
    bench.add("pairing Test, on `blst`", pairing).against("the paper's", Figure::millis(4.55));
    bundle(bench, pairing)?;
    ntt(bench, &Ring::with_any_root(1024, 134_215_681))?;
    ntt(bench, &Ring::with_any_root(2048, 1_073_692_673))?;

    paper::<Ntru1024>(bench, [4.44, 31.59, 3.40])?;
    paper::<Ntru512>(bench, [1.97, 9.71, 1.05])?;
    sizes::<Bundle>(bench, None);
    bench.add(
        format!("`bundle` ciphertext of {KEYWORDS} keywords"),
        Figure::bytes(Bundle::ciphertext_len(KEYWORDS)),
    );
    sizes::<Ntru1024>(bench, Some([27.2, 32.0, 27.0, 52.0]));
    sizes::<Ntru512>(bench, None);
    bench.note(format!("The NTTs take turns of {CALLS} calls, and the median of {ROUNDS} counts."));
    bench.note(
        "The paper's figures are from Tables 1 and 2 of Behnia, Ozmen and Yavuz, on a Core i7-6700HQ. \
         Its sizes are in Kb, read here as 1,024 bits.",
    );
    Ok(())
}

fn bundle(bench: &mut Bench, pairing: Figure) -> Result<()> {
    let peer_rng = &mut PeerRng(rng());
    let rng = &mut rng();
    let mut signing = [0; sign_key_size(FN_DSA_LOGN_1024)];
    let mut verifying = [0; vrfy_key_size(FN_DSA_LOGN_1024)];
    let mut generator = KeyPairGenerator1024::default();
    let [peer_keygen, keygen] = medians(KEYS, || {
        let peer = || generator.keygen(FN_DSA_LOGN_1024, peer_rng, &mut signing, &mut verifying);
        Ok([timed(peer).0, timed(|| Bundle::keygen(rng)).0])
    })?;
    let mut signer = SigningKey1024::decode(&signing).context("fn-dsa refuses its own key")?;
    let mut signature = [0; signature_size(FN_DSA_LOGN_1024)];
    let sign = bench.time("fn-dsa sign", || {
        signer.sign(peer_rng, &DOMAIN_NONE, &HASH_ID_RAW, b"urgent", &mut signature)
    });

    let ours = Times::of::<Bundle>(bench, KEYWORDS)?;
    let row = bench.add(format!("PEKS, a keyword in a bundle of {KEYWORDS}"), ours.peks);
    row.against("pairing Test", pairing).faster(330.0);
    bench.add("Trapdoor", ours.trapdoor).against("`fn-dsa` signing", sign).at_most(2.5);
    bench.add("KeyGen", keygen).against("`fn-dsa` key generation", peer_keygen).at_most(100.0);
    bench.add(format!("Test, a keyword in a bundle of {KEYWORDS}, in cache"), ours.test);
    bench.add("decoding a secret key", ours.decode);
    Ok(())
}

fn ntt(bench: &mut Bench, ring: &Ring) -> Result<()> {
    let n = ring.degree();
    let q = ring.modulus().q();
    let rng = &mut rng();
    let plan = tfhe_ntt::prime32::Plan::try_new(n, q).context("tfhe-ntt refuses the prime")?;
    let mut values: Secret<u32> = (0..n).map(|_| rng.next_u32() % q).collect();
    let mut time = |transform: &dyn Fn(&mut [u32])| {
        timed(|| (0..CALLS).for_each(|_| transform(black_box(&mut values)))).0.per(CALLS)
    };
    let [forward, peer_forward, inverse, peer_inverse] = medians(ROUNDS, || {
        let forward = [time(&|a| ring.forward(a)), time(&|a| plan.fwd(a))];
        Ok([forward[0], forward[1], time(&|a| ring.inverse(a)), time(&|a| plan.inv(a))])
    })?;
    bench.add(format!("NTT, {n}"), forward).against("`tfhe-ntt`", peer_forward).at_most(1.0);
    bench.add(format!("inverse NTT, {n}"), inverse).against("`tfhe-ntt`, unscaled", peer_inverse);
    Ok(())
}

/// `millis` are the paper's times for PEKS, Trapdoor and Test.
fn paper<S: Scheme>(bench: &mut Bench, millis: [f64; 3]) -> Result<()> {
    let name = S::INFO.name;
    let rng = &mut rng();
    let [keygen] = medians(KEYS, || Ok([timed(|| S::keygen(rng)).0]))?;
    bench.add(format!("`{name}` KeyGen"), keygen);
    let Times { peks, trapdoor, test, .. } = Times::of::<S>(bench, 1)?;
    let rows = [("PEKS", peks), ("Trapdoor", trapdoor), ("Test of a match", test)];
    for ((what, ours), millis) in rows.into_iter().zip(millis) {
        bench.add(format!("`{name}` {what}"), ours).against("the paper's", Figure::millis(millis));
    }
    Ok(())
}

/// `kilobits` are the paper's sizes, in the order of the rows.
fn sizes<S: Scheme>(bench: &mut Bench, kilobits: Option<[f64; 4]>) {
    let rows = [
        ("public key", S::PublicKey::LEN),
        ("secret key", S::SecretKey::LEN),
        ("trapdoor", S::Trapdoor::LEN),
        ("ciphertext of one keyword", S::ciphertext_len(1)),
    ];
    for (i, (what, len)) in rows.into_iter().enumerate() {
        let row = bench.add(format!("`{}` {what}", S::INFO.name), Figure::bytes(len));
        if let Some(kilobits) = kilobits {
            row.against("the paper's", Figure::bytes((128.0 * kilobits[i]) as usize));
        }
    }
}

/// A suite's operations. PEKS and Test are for each keyword of a document.
struct Times {
    peks: Figure,
    trapdoor: Figure,
    test: Figure,
    decode: Figure,
}

impl Times {
    fn of<S: Scheme>(bench: &mut Bench, count: usize) -> Result<Self> {
        let name = S::INFO.name;
        let rng = &mut rng();
        let (public, secret) = S::keygen(rng);
        let keywords: Vec<_> = (0..count).map(|_| keyword(rng)).collect();
        let mut ciphertext = Vec::new();
        let peks = bench.time(&format!("{name} PEKS"), || {
            ciphertext.clear();
            S::peks(&public, &keywords, rng, &mut ciphertext);
        });
        // One keyword throughout would let the processor learn the sampler's rejections.
        let trapdoor =
            bench.time(&format!("{name} Trapdoor"), || S::trapdoor(&secret, &keyword(rng), rng));

        let matching = S::trapdoor(&secret, &keywords[0], rng)?;
        let bytes = secret.to_bytes();
        ensure!(S::test(&matching, &ciphertext)?, "{name} does not find its keyword");
        let test = bench.time(&format!("{name} Test"), || S::test(&matching, &ciphertext));
        let decode = bench.time(&format!("{name} decode"), || S::SecretKey::from_bytes(&bytes));
        Ok(Self { peks: peks.per(count), trapdoor, test: test.per(count), decode })
    }
}

fn keyword(rng: &mut ChaCha20Rng) -> Keyword {
    let mut digest = [0; 32];
    rng.fill_bytes(&mut digest);
    Keyword::new(digest)
}

/// Our generator, behind the older traits that `fn-dsa` takes.
struct PeerRng(ChaCha20Rng);

impl fn_dsa::RngCore for PeerRng {
    fn next_u32(&mut self) -> u32 {
        self.0.next_u32()
    }

    fn next_u64(&mut self) -> u64 {
        self.0.next_u64()
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        self.0.fill_bytes(bytes);
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), fn_dsa::RngError> {
        self.0.fill_bytes(bytes);
        Ok(())
    }
}

impl fn_dsa::CryptoRng for PeerRng {}
