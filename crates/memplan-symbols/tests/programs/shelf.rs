//! Stands for a crate from a registry.

#[inline(never)]
pub fn stock<T: Clone>(item: T, count: usize) -> Vec<T> {
    assert!(count < 1_000_000);
    std::hint::black_box(vec![item; count])
}
