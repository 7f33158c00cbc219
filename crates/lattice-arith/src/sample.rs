//! Samplers. Every sigma is a standard deviation.
//!
//! Each output is a fixed function of the coins, the same on every back end and platform. Samplers
//! draw coins in blocks and discard what is left, so one long request is faster than many short
//! ones, and gives other values.
//!
//! ```
//! use lattice_arith::{Coins, sample::TableGaussian};
//!
//! static NOISE: TableGaussian = TableGaussian::new(3.2);
//!
//! let mut noise = [0; 1024];
//! NOISE.fill(&mut Coins::new(&[7; 32]), &mut noise);
//! assert!(noise.iter().all(|e| e.abs() < 30));
//! ```

mod narrow;
mod sampler_z;
mod table;
mod wide;

use core::f64::consts::FRAC_PI_2;

use bytemuck::cast_slice_mut;

pub use self::narrow::NarrowGaussian;
pub use self::sampler_z::{Draws, SamplerZ, Width};
pub use self::table::TableGaussian;
pub use self::wide::WideGaussian;
use crate::Coins;
use crate::backend::dispatch;
use crate::ct::wipe;
use crate::float::Math;
use crate::lanes::{Int, Lanes, Vector};

/// How many samples, or tries, are made at once. The order of coins depends on it.
const BLOCK: usize = 64;

/// One value for each sample of a block, wiped when dropped.
#[repr(align(64))]
struct Blocks<T: bytemuck::Pod, const N: usize>([[T; BLOCK]; N]);

impl<T: bytemuck::Pod, const N: usize> Blocks<T, N> {
    fn new() -> Self {
        Self([[T::zeroed(); BLOCK]; N])
    }

    fn draw(&mut self, coins: &mut Coins) {
        coins.fill(cast_slice_mut(self.0.as_flattened_mut()));
    }
}

impl<T: bytemuck::Pod, const N: usize> Drop for Blocks<T, N> {
    fn drop(&mut self) {
        wipe(self.0.as_flattened_mut());
    }
}

/// Draws standard normal reals by Box and Muller's method. None passes 8.6 in size.
pub fn normals(coins: &mut Coins, out: &mut [f64]) {
    let mut words = Blocks::<u64, 2>::new();
    let mut pairs = Blocks::<f64, 2>::new();
    for out in out.chunks_mut(2 * BLOCK) {
        words.draw(coins);
        dispatch!(|lanes| box_muller(lanes, &words.0, &mut pairs.0));
        out.copy_from_slice(&pairs.0.as_flattened()[..out.len()]);
    }
}

/// The angle is pi/4 + t in the first quadrant, and two more bits choose the quadrant.
#[inline(always)]
fn box_muller<S: Lanes>(lanes: S, words: &[[u64; BLOCK]; 2], [x, y]: &mut [[f64; BLOCK]; 2]) {
    for i in (0..BLOCK).step_by(S::F64::LEN) {
        let first = S::U64::load(lanes, &words[0][i..]);
        let second = S::U64::load(lanes, &words[1][i..]);
        // The radius lacks its factor of sqrt 2, which cos - sin and cos + sin bring.
        let radius = lanes.sqrt(lanes.f64(0.0) - lanes.ln(lanes.unit_interval(first)));
        let t = (lanes.unit_interval(second) - lanes.f64(0.5)) * lanes.f64(FRAC_PI_2);
        let (cos, sin) = lanes.cos_sin(t);
        lanes.negate_if_odd(radius * (cos - sin), second).store(&mut x[i..]);
        lanes.negate_if_odd(radius * (cos + sin), second.shr(1)).store(&mut y[i..]);
    }
}

/// Draws from the centred binomial distribution: the ones among `eta` bits, less the ones among
/// `eta` more. The variance is eta/2.
///
/// # Panics
///
/// If `eta` is above 16.
pub fn binomial(coins: &mut Coins, eta: u32, out: &mut [i32]) {
    assert!(eta <= 16, "eta is at most 16");
    let mask = (1 << eta) - 1;
    coins.fill(cast_slice_mut(out));
    dispatch!(|_lanes| for x in out {
        *x = ((*x & mask).count_ones() as i32).wrapping_sub((*x >> 16 & mask).count_ones() as i32);
    });
}

/// Draws -1, 0 or 1, each with probability 1/3 to within 2^-62.
pub fn ternary(coins: &mut Coins, out: &mut [i32]) {
    let mut words = Blocks::<u64, 2>::new();
    for out in out.chunks_mut(2 * BLOCK) {
        words.draw(coins);
        dispatch!(|_lanes| for (x, word) in out.iter_mut().zip(words.0.as_flattened()) {
            // Scaling 62 bits to [0, 3) needs neither a division nor a rejection.
            *x = (((word >> 2).wrapping_mul(3) >> 62) as i32).wrapping_sub(1);
        });
    }
}

/// Draws -1 and 1 with probability 1/8 each, and otherwise 0.
pub fn sparse_ternary(coins: &mut Coins, out: &mut [i32]) {
    let mut bytes = Blocks::<u8, 16>::new();
    for out in out.chunks_mut(16 * BLOCK) {
        bytes.draw(coins);
        dispatch!(|_lanes| for (x, &byte) in out.iter_mut().zip(bytes.0.as_flattened()) {
            let bits = i32::from(byte);
            // Bit 2 less bit 1 if bit 0 is set, and else 0.
            *x = (bits & bits >> 2 & 1).wrapping_sub(bits & bits >> 1 & 1);
        });
    }
}
