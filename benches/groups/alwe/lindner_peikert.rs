//! LP11, the A-LWE paper's baseline, on the same ring and arithmetic: one bit a coefficient.
//!
//! Key and errors have widths 46 and 75. It is a yardstick only: 84 bits, and malleable.

use anyhow::Result;
use lattice_arith::sample::WideGaussian;
use lattice_arith::{Coins, Ring, pack};
use rand_core::CryptoRng;

const N: usize = 512;
const Q: u32 = 8_383_489;
const LOG_Q: u32 = 23;
const SQRT_2_PI: f64 = 2.506_628_274_631;

static RING: Ring = Ring::new(N, Q, 42_205);
static KEY: WideGaussian = WideGaussian::new(46.0 / SQRT_2_PI);
static ERROR: WideGaussian = WideGaussian::new(75.0 / SQRT_2_PI);

/// a, b = r1 - a r2 and r2, in the NTT domain.
pub(super) struct Key {
    a: [u32; N],
    b: [u32; N],
    r2: [u32; N],
}

impl Key {
    pub(super) fn generate(rng: &mut dyn CryptoRng) -> Self {
        let (coins, q, mut a) = (&mut Coins::from_rng(rng), RING.modulus(), [0; N]);
        q.uniform_vartime(coins, &mut a);
        let [mut b, r2] = [(); 2].map(|()| transformed(draw(&KEY, coins)));
        let mut product = a;
        q.mul(&mut product, &r2);
        q.sub(&mut b, &product);
        Self { a, b, r2 }
    }

    /// (a e1 + e2, b e1 + e3 + floor(q/2) m), for each whole block of 64 bytes.
    pub(super) fn encrypt(&self, message: &[u8], rng: &mut dyn CryptoRng) -> Vec<u8> {
        let coins = &mut Coins::from_rng(rng);
        let q = RING.modulus();
        let mut out = Vec::new();
        for block in message.chunks_exact(N / 8) {
            let e1 = transformed(draw(&ERROR, coins));
            let [c1, mut c2] = [self.a, self.b].map(|mut c| {
                q.mul(&mut c, &e1);
                RING.inverse(&mut c);
                q.add(&mut c, &draw(&ERROR, coins));
                c
            });
            let bit = |i: usize| u32::from(block[i / 8] >> (i % 8) & 1);
            q.add(&mut c2, &std::array::from_fn::<_, N, _>(|i| Q / 2 * bit(i)));
            pack::pack_u32([c1, c2].as_flattened(), LOG_Q, &mut out);
        }
        out
    }

    /// A bit is 1 where c1 r2 + c2 lies in the two middle quarters of [0, q).
    pub(super) fn decrypt(&self, ciphertext: &[u8]) -> Result<Vec<u8>> {
        let (q, mut out, mut c) = (RING.modulus(), Vec::new(), [[0; N]; 2]);
        for block in ciphertext.chunks(pack::packed_len(2 * N, LOG_Q)) {
            pack::unpack_u32(block, LOG_Q, Q.into(), c.as_flattened_mut())?;
            let mut phase = transformed(c[0]);
            q.mul(&mut phase, &self.r2);
            RING.inverse(&mut phase);
            q.add(&mut phase, &c[1]);
            q.quantize(&mut phase, 2);
            pack::pack_u32(&phase.map(|quarter| quarter ^ quarter >> 1), 1, &mut out);
        }
        Ok(out)
    }
}

fn draw(gaussian: &WideGaussian, coins: &mut Coins) -> [u32; N] {
    let (mut signed, mut residues) = ([0; N], [0; N]);
    gaussian.fill(coins, &mut signed);
    RING.modulus().lift(&signed.map(|x| x as i32), &mut residues);
    residues
}

fn transformed(mut a: [u32; N]) -> [u32; N] {
    RING.forward(&mut a);
    a
}
