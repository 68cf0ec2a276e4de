use std::alloc::System;

use memplan::{BoxPool, GrowingPool, Pool};

fn box_pool<'a>(pool: &'a BoxPool<'a, &'static u8>) -> &'a BoxPool<'a, &'a u8> {
    pool
}

fn growing<'a>(pool: &'a GrowingPool<&'static u8, System>) -> &'a GrowingPool<&'a u8, System> {
    pool
}

fn pool(pool: &mut Pool<&'static u8>) {
    let local = 1;
    pool.insert(&local);
}

fn main() {}
