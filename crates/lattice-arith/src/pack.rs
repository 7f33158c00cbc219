//! Integers packed at a fixed width, low bit first.
//!
//! The last byte is padded with zeros. Unpacking accepts only what packing can write, and reveals
//! through its time only whether it succeeded. Packing keeps the low `bits` bits of each value.
//! Every function panics if `bits` is zero or more than its integers have.
//!
//! ```
//! use lattice_arith::pack;
//!
//! let mut bytes = Vec::new();
//! pack::pack_u32(&[1, 12288], 14, &mut bytes);
//! let mut values = [0; 2];
//! assert_eq!(pack::unpack_u32(&bytes, 14, 12289, &mut values), Ok(()));
//! assert_eq!(values, [1, 12288]);
//! assert_eq!(pack::unpack_u32(&bytes, 14, 12288, &mut values), Err(pack::Error::Range));
//! ```

use alloc::vec::Vec;

use bytemuck::{cast_slice, cast_slice_mut};

use crate::ct::declassify;
use crate::lanes::Word;

/// Bytes that packing cannot have written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There are too few or too many bytes.
    #[error("the packed values have the wrong length")]
    Length,
    /// A value reaches the bound, or the padding is not zero.
    #[error("a packed value is out of range")]
    Range,
}

/// How many bytes that many values take.
pub const fn packed_len(count: usize, bits: u32) -> usize {
    count / 8 * bits as usize + (count % 8 * bits as usize).div_ceil(8)
}

/// Appends the values to `out`.
pub fn pack_u32(values: &[u32], bits: u32, out: &mut Vec<u8>) {
    pack(values, bits, out);
}

/// Appends the values to `out`.
pub fn pack_u64(values: &[u64], bits: u32, out: &mut Vec<u8>) {
    pack(values, bits, out);
}

/// Appends the values to `out`, in two's complement.
pub fn pack_i32(values: &[i32], bits: u32, out: &mut Vec<u8>) {
    pack::<u32>(cast_slice(values), bits, out);
}

/// Fills `out` from exactly its bytes. Each value must be below `bound`.
pub fn unpack_u32(bytes: &[u8], bits: u32, bound: u64, out: &mut [u32]) -> Result<(), Error> {
    unpack(bytes, bits, bound.into(), out)
}

/// Fills `out` from exactly its bytes. Each value must be below `bound`.
pub fn unpack_u64(bytes: &[u8], bits: u32, bound: u128, out: &mut [u64]) -> Result<(), Error> {
    unpack(bytes, bits, bound, out)
}

/// Fills `out` from exactly its bytes, in two's complement.
pub fn unpack_i32(bytes: &[u8], bits: u32, out: &mut [i32]) -> Result<(), Error> {
    unpack::<u32>(bytes, bits, 1 << 32, cast_slice_mut(out))?;
    // Shifting up and back down extends the sign.
    out.iter_mut().for_each(|x| *x = *x << (32 - bits) >> (32 - bits));
    Ok(())
}

fn mask<W: Word>(bits: u32) -> u64 {
    assert!((1..=W::BITS).contains(&bits), "the width is out of range");
    u64::MAX >> (64 - bits)
}

fn pack<W: Word>(values: &[W], bits: u32, out: &mut Vec<u8>) {
    let mask = mask::<W>(bits);
    let start = out.len();
    out.resize(start + packed_len(values.len(), bits), 0);
    let (words, tail) = out[start..].as_chunks_mut::<8>();
    let mut pending = 0;
    let mut held = 0;
    let mut written = 0;
    for &value in values {
        let value = value.into() & mask;
        pending |= value << held;
        held += bits;
        if held >= 64 {
            words[written] = pending.to_le_bytes();
            written += 1;
            held -= 64;
            // Keep the bits that did not fit. One shift could be by 64, which overflows.
            pending = value >> 1 >> (bits - held - 1);
        }
    }
    // What is pending goes into a last whole word if there is one, and else into the tail.
    let last = words.get_mut(written).map_or(tail, |word| word);
    last.copy_from_slice(&pending.to_le_bytes()[..last.len()]);
}

fn unpack<W: Word>(bytes: &[u8], bits: u32, bound: u128, out: &mut [W]) -> Result<(), Error> {
    let mask = mask::<W>(bits);
    if bytes.len() != packed_len(out.len(), bits) {
        return Err(Error::Length);
    }
    let mut position = 0;
    let mut in_range = true;
    let bound = bound.min(1 << 64);
    for slot in out {
        let value = bits_at::<W>(bytes, position) & mask;
        // No early return: the time must not show which value was out of range.
        in_range &= u128::from(value) < bound;
        *slot = W::truncate(value.into());
        position += u64::from(bits);
    }
    // Public: the caller reports whether the encoding was valid.
    let valid = declassify(in_range & (bits_at::<W>(bytes, position) == 0));
    if valid { Ok(()) } else { Err(Error::Range) }
}

/// At least a word's worth of bits from that bit on, with zeros past the end.
#[inline(always)]
fn bits_at<W: Word>(bytes: &[u8], position: u64) -> u64 {
    let rest = &bytes[(position / 8) as usize..];
    let skip = position % 8;
    let window = rest.first_chunk().copied().unwrap_or_else(|| padded(rest));
    let [low @ .., ninth]: [u8; 9] = window;
    // After skipping up to 7 bits, only a value of over 56 can reach a ninth byte.
    let high = if W::BITS > 56 { u64::from(ninth) << 1 << (63 - skip) } else { 0 };
    u64::from_le_bytes(low) >> skip | high
}

#[cold]
fn padded(rest: &[u8]) -> [u8; 9] {
    core::array::from_fn(|i| rest.get(i).copied().unwrap_or(0))
}
