// expect: call to unsafe function `GlobalHeap::<L>::from_map`

use memplan::GlobalHeap;

// A range is set up inside some later allocation. In that of `Rc::make_mut`, the closure could
// upgrade a `Weak` to a value that is about to be moved.
static RANGE: GlobalHeap = GlobalHeap::from_map("range", || None);

fn main() {}
