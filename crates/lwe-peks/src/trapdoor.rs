//! Trapdoor: a Gaussian t with F t = u, by Micciancio and Peikert's sampler.

use alloc::vec::Vec;
use core::marker::PhantomData;

use lattice_arith::ct::{self, Secret};
use lattice_arith::perturbation::{GadgetTrapdoor, Widths};
use lattice_arith::sample::WideGaussian;
use lattice_arith::{Coins, float, hash, pack};
use peks_core::{DecodeError, Encoding, Keyword, TrapdoorError};
use rand_core::CryptoRng;
use zeroize::Zeroizing;

use crate::gadget::{self, SIGMA_G};
use crate::keys::SecretKey;
use crate::matrix::Matrix;
use crate::opaque_debug;
use crate::parameters::{Parameters, Q, Shape, widen};

/// What lets its holder recognise one keyword. It is wiped when dropped.
#[derive(Clone)]
pub struct Trapdoor<P> {
    t: Secret<i32>,
    /// t in the NTT domain.
    pub(crate) transformed: Secret<u64>,
    form: PhantomData<P>,
}

impl<P: Parameters> Trapdoor<P> {
    pub(crate) fn sample(
        key: &SecretKey<P>,
        keyword: &Keyword,
        rng: &mut dyn CryptoRng,
    ) -> Result<Self, TrapdoorError> {
        let public = key.public_key();
        // Many trapdoors for a keyword do no harm, but two from the same coins that round
        // differently reveal T. Fresh bytes keep coins from repeating across builds and machines,
        // and the secret keeps them unknown if `rng` is weak.
        let mut fresh = Zeroizing::new([0; 32]);
        rng.fill_bytes(&mut *fresh);
        let parts: [&[u8]; 2] = [&*public.signs(keyword), &*fresh];
        let seed = Zeroizing::new(hash::keyed(&*key.secret, "lwe v1 trapdoor", &parts));

        let f = public.matrices(core::slice::from_ref(keyword)).next().expect("one keyword");
        let u = &public.u.values;
        let trapdoor = Self::new(key.sampler.sample_left(&f, u, &mut Coins::new(&seed)));
        // Floating point made t, so check in exact arithmetic that F t = u.
        let image = f.times(&trapdoor.transformed);
        let difference = image.iter().zip(u.iter()).fold(0, |bits, (a, b)| bits | (a ^ b));
        if ct::declassify(difference == 0) { Ok(trapdoor) } else { Err(TrapdoorError) }
    }

    fn new(t: Secret<i32>) -> Self {
        Self { transformed: P::SHAPE.transform(&widen(&t)), t, form: PhantomData }
    }
}

impl<P: Parameters> Encoding for Trapdoor<P> {
    const LEN: usize = 4 * P::SHAPE.f_len();

    fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let mut bytes = Zeroizing::new(Vec::with_capacity(Self::LEN));
        pack::pack_i32(&self.t, 32, &mut bytes);
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let mut t = Secret::zeroed(P::SHAPE.f_len());
        pack::unpack_i32(bytes, 32, &mut t).map_err(|_| DecodeError::Length)?;
        Ok(Self::new(t))
    }
}

opaque_debug!(Trapdoor);

/// The secret T, prepared for sampling.
#[derive(Clone)]
pub(crate) struct Sampler {
    shape: Shape,
    trapdoor: GadgetTrapdoor,
    /// Of width sigma_t.
    full: WideGaussian,
    /// For the perturbation's lower part.
    lower: WideGaussian,
    /// For its upper part, and wide enough to smooth away the error of `f64`.
    rounding: WideGaussian,
}

impl Sampler {
    /// Prepares T, if it is short enough for the shape's width.
    pub(crate) fn new(shape: &Shape, t: &[i32]) -> Option<Self> {
        let sigma = shape.sigma_t;
        let widths = Widths { top: sigma, bottom: sigma, gadget: SIGMA_G, rounding: sigma / 2.0 };
        Some(Self {
            shape: *shape,
            trapdoor: GadgetTrapdoor::new(t, shape.degree, 2 * shape.rows, widths)?,
            full: WideGaussian::new(sigma),
            lower: WideGaussian::new(float::sqrt(widths.lower_variance())),
            rounding: WideGaussian::new(widths.rounding),
        })
    }

    /// The paper's SampleLeft. A draw that overflows `i32`, one in 2^48, is made again.
    pub(crate) fn sample_left(&self, f: &Matrix, u: &[u64], coins: &mut Coins) -> Secret<i32> {
        let shape = &self.shape;
        loop {
            let mut t = Secret::zeroed(shape.f_len());
            let (p, right) = t.split_at_mut(shape.a0_len());
            self.full.fill(coins, right);
            self.perturb(p, coins);

            // The gadget's part makes up what is still missing, v = u - F t.
            let mut v = Secret::from(u);
            Q.sub(&mut v, &f.times(&shape.transform(&t)));
            shape.untransform(&mut v);
            let z = gadget::sample(&v, shape.degree, coins);
            self.trapdoor.add_image(&mut t[..shape.a0_len()], &z);

            // Adding 2^31 moves whatever fits an `i32` into [0, 2^32).
            let excess = t.iter().fold(0, |excess, x| excess | (x + (1 << 31)) >> 32);
            if ct::declassify(excess == 0) {
                return t.iter().map(|&x| x as i32).collect();
            }
        }
    }

    fn perturb(&self, p: &mut [i64], coins: &mut Coins) {
        let (upper, lower) = p.split_at_mut(self.shape.left_len());
        self.lower.fill(coins, lower);

        // So wide a discrete Gaussian, scaled down, serves as a continuous one.
        self.full.fill(coins, upper);
        let scale = 1.0 / self.shape.sigma_t;
        let centres =
            self.trapdoor.centres(lower, upper.iter().map(|&x| x as f64 * scale).collect());

        self.rounding.fill(coins, upper);
        upper.iter_mut().zip(centres.iter()).for_each(|(p, &c)| *p += float::round_to_i64(c));
    }
}
