//! Arithmetic modulo 2^16 and 2^64, where reduction is free.
//!
//! These are plain loops, which the compiler vectorises for each back end.

use crate::backend::dispatch;
use crate::ct::Secret;
use crate::lanes::unroll;

/// The most `u16` lanes that a vector has.
const LANES: usize = 32;
/// The side of the tiles of a matrix that are multiplied in registers.
const TILE: usize = 4 * LANES;

/// Writes the product of `a` and `b` modulo x^n - 1 and 2^16, for any length n.
pub fn convolve_u16(a: &[u16], b: &[u16], out: &mut [u16]) {
    let n = out.len();
    assert!(a.len() == n && b.len() == n, "the slices differ in length");
    if n == 0 {
        return;
    }
    // With a reversed, out[k] sums matrix[k + i] * vector[i], where the matrix is b repeated.
    let size = n.next_multiple_of(2 * TILE);
    let [mut matrix, mut vector, mut product] = [2 * size, size, size].map(Secret::zeroed);
    matrix[..n - 1].copy_from_slice(&b[1..]);
    matrix[n - 1..2 * n - 1].copy_from_slice(b);
    vector[..n].copy_from_slice(a);
    vector[..n].reverse();
    add_hankel(&matrix, &vector, &mut product);
    out.copy_from_slice(&product[..n]);
}

/// Adds the sum of `matrix[k + i] * vector[i]` to each `out[k]`, by Karatsuba's method:
/// (A B; B C)(x; y) = ((A - B) x + B (x + y); (C - B) y + B (x + y)).
fn add_hankel(matrix: &[u16], vector: &[u16], out: &mut [u16]) {
    let half = out.len() / 2;
    if half <= TILE || !half.is_multiple_of(TILE) {
        return dispatch!(|_lanes| add_tiles(matrix, vector, out));
    }
    let b = &matrix[half..3 * half];
    let (x, y) = vector.split_at(half);
    let mut scratch = Secret::zeroed(2 * half);
    let (sum, shared) = scratch.split_at_mut(half);
    sum.copy_from_slice(x);
    combine(sum, y, u16::wrapping_add);
    add_hankel(b, sum, shared);
    out.chunks_mut(half).for_each(|out| combine(out, shared, u16::wrapping_add));
    for i in 0..2 {
        scratch.copy_from_slice(&matrix[2 * half * i..][..2 * half]);
        combine(&mut scratch, b, u16::wrapping_sub);
        add_hankel(&scratch, [x, y][i], &mut out[half * i..][..half]);
    }
}

fn combine(a: &mut [u16], b: &[u16], operation: impl Fn(u16, u16) -> u16) {
    a.iter_mut().zip(b).for_each(|(a, &b)| *a = operation(*a, b));
}

/// The same product, directly. Columns that lie a vector apart share their unaligned loads.
#[inline(always)]
fn add_tiles(matrix: &[u16], vector: &[u16], out: &mut [u16]) {
    for (row, out) in out.as_chunks_mut::<TILE>().0.iter_mut().enumerate() {
        let mut sums = *out;
        for (column, x) in vector.as_chunks::<TILE>().0.iter().enumerate() {
            let tile = &matrix[(row + column) * TILE..][..2 * TILE];
            for first in 0..LANES {
                for (k, sum) in sums.iter_mut().enumerate() {
                    unroll!(for step in ..TILE / LANES => {
                        let i = first + step * LANES;
                        *sum = sum.wrapping_add(tile[k + i].wrapping_mul(x[i]));
                    });
                }
            }
        }
        *out = sums;
    }
}

/// The sum of `a[i] * b[i]`, modulo 2^64.
pub fn dot_u64(a: &[u64], b: &[u64]) -> u64 {
    assert_eq!(a.len(), b.len(), "the slices differ in length");
    dispatch!(|_lanes| {
        let mut sum = 0u64;
        for (x, y) in a.iter().zip(b) {
            sum = sum.wrapping_add(x.wrapping_mul(*y));
        }
        sum
    })
}
