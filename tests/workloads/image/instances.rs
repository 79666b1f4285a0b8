// SPDX-License-Identifier: GPL-2.0-only
//! Two instantiations of one function, with an inlined function in each.
use std::hint::black_box;

#[inline(always)]
fn mix(state: u64, step: u64) -> u64 {
    state.wrapping_mul(6364136223846793005) % step + 77
}

#[inline(never)]
fn checksum<T: Into<u64> + Copy>(step: T) -> u64 {
    (0..10_000_000).fold(1, |state, _| mix(state, black_box(step).into()))
}

fn main() {
    black_box(checksum(1001u32));
    black_box(checksum(1003u16));
}
