//! The buffer that holds secrets on the heap.

use alloc::{vec, vec::Vec};
use core::fmt;
use core::ops::{Deref, DerefMut, Range};

use bytemuck::Zeroable;

use crate::ct::wipe;

/// A slice on the heap that is wiped when dropped, and hidden from `Debug`.
///
/// Unless it is made from a `Vec`, it starts on a cache line, which speeds up vector code.
pub struct Secret<T: Zeroable + Copy> {
    storage: Vec<T>,
    used: Range<usize>,
}

impl<T: Zeroable + Copy> Secret<T> {
    /// That many zeros.
    pub fn zeroed(len: usize) -> Self {
        const LINE: usize = 64;
        let size = size_of::<T>().max(1);
        let storage = vec![T::zeroed(); len + LINE / size];
        // Skip to the next cache line, for which the extra elements leave room.
        let start = storage.as_ptr().addr().wrapping_neg() % LINE / size;
        Self { storage, used: start..start + len }
    }
}

impl<T: Zeroable + Copy> From<&[T]> for Secret<T> {
    fn from(values: &[T]) -> Self {
        let mut secret = Self::zeroed(values.len());
        secret.copy_from_slice(values);
        secret
    }
}

impl<T: Zeroable + Copy> From<Vec<T>> for Secret<T> {
    fn from(mut storage: Vec<T>) -> Self {
        let used = 0..storage.len();
        // The spare capacity may hold old secrets, so it is wiped too.
        storage.resize(storage.capacity(), T::zeroed());
        Self { storage, used }
    }
}

impl<T: Zeroable + Copy> FromIterator<T> for Secret<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut values = values.into_iter();
        let mut secret = Self::zeroed(values.size_hint().0);
        let mut len = secret.iter_mut().zip(&mut values).map(|(slot, x)| *slot = x).count();
        // A `Vec` that grew would leave copies behind.
        for value in values {
            if len == secret.len() {
                let mut larger = Self::zeroed(2 * len + 1);
                larger[..len].copy_from_slice(&secret);
                secret = larger;
            }
            secret[len] = value;
            len += 1;
        }
        secret.used.end = secret.used.start + len;
        secret
    }
}

impl<T: Zeroable + Copy> Clone for Secret<T> {
    fn clone(&self) -> Self {
        Self::from(&**self)
    }
}

impl<T: Zeroable + Copy> Deref for Secret<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.storage[self.used.clone()]
    }
}

impl<T: Zeroable + Copy> DerefMut for Secret<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.used.clone()]
    }
}

impl<T: Zeroable + Copy> Drop for Secret<T> {
    fn drop(&mut self) {
        wipe(&mut self.storage);
    }
}

impl<T: Zeroable + Copy> zeroize::ZeroizeOnDrop for Secret<T> {}

impl<T: Zeroable + Copy> fmt::Debug for Secret<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}
