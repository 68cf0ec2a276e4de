// expect: Declared<_>` is not satisfied

use memplan::{Heap, Map, Plan};

struct Own;

// It would run inside the allocation that sets the range up.
impl core::ops::Deref for Own {
    type Target = Map<'static, 1>;

    fn deref(&self) -> &Self::Target {
        let plan = Plan::with_capacity("own", 4096);
        Box::leak(Box::new(Map::from_os(&plan).unwrap()))
    }
}

static __MEMPLAN_MAP: Own = Own;
memplan::__memory_map! { @range pub range Heap<'static>, [global_allocator(range)] }

fn main() {}
