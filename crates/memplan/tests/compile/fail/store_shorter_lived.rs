use std::alloc::System;

use memplan::pool::IterMut;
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

fn part<'a>(objects: IterMut<'a, &'static u8>) -> IterMut<'a, &'a u8> {
    objects.split_at(1).0
}

fn main() {}
