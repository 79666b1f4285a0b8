// SPDX-License-Identifier: GPL-2.0-only
// A function that is all inlined library code.
#[no_mangle]
#[inline(never)]
fn hot(values: &[u64]) -> u64 {
    values.iter().copied().fold(1, u64::wrapping_mul)
}

fn main() {
    let rounds: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let values: Vec<u64> = (1..400).collect();
    for _ in 0..rounds {
        std::hint::black_box(hot(std::hint::black_box(&values)));
    }
}
