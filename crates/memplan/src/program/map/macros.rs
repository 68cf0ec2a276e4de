//! The declarative way to write a plan.

/// Declares a struct of regions, laid out in order within a total.
///
/// ```
/// use memplan::{Arena, Heap, KIB, MIB, Pool, Reserved, Stack, memory_map};
///
/// struct Actor {
///     health: u32,
/// }
///
/// memory_map! {
///     /// Every byte of the game.
///     #[origin(0x1000)]
///     struct Memory: 2 * MIB {
///         frame: Arena = 64 * KIB,
///         ui: Stack = 16 * KIB,
///         actors: Pool<Actor> = 32, // slots
///         scripts: Heap = 300 * KIB,
///         #[at(MIB)]
///         music: Reserved = 512 * KIB,
///     }
/// }
///
/// let mut memory = Memory::take()?;
/// let hero = memory.actors.insert(Actor { health: 20 });
/// assert_eq!(memory.actors[hero].health, 20);
/// assert!(Memory::take().is_err());
/// # Ok::<(), memplan::MapError>(())
/// ```
///
/// A map that overflows or overlaps does not compile, and the error names the region.
///
/// | on a region | |
/// |---|---|
/// | `#[at(OFFSET)]` | pins it; the offset counts the origin |
/// | `#[align(BYTES)]` | aligns its start; the default is 16 |
/// | `#[allowance(BYTES)]` | the room for its records in a checked build |
/// | `#[global_allocator]` | on a `Heap` or `SharedHeap<Lock>`; the field is a [`&'static GlobalHeap`](crate::GlobalHeap) |
/// | `#[global_allocator(tagged)]` | the same, inside a [`Tagged`](crate::Tagged): tags get rows, and their budgets are enforced |
/// | `#[global_allocator(range)]` | the same field, for one range of a [`JoinedHeap`](crate::JoinedHeap); a `const fn` of its name gives it |
///
/// | on the struct | |
/// |---|---|
/// | `#[origin(OFFSET)]` | the offset of the first byte |
/// | `#[unsafe(link_section = "NAME")]` | puts the bytes in that section, which must be writable; the lint `unsafe_code` sees it |
/// | `#[backing(os)]` | takes the bytes from the operating system, not from a static |
///
/// The fields are as visible as the struct, and it has these items:
///
/// | item | |
/// |---|---|
/// | `take()` | the regions, once |
/// | `PLAN`, `from_map(&'static Map)` | the same regions over bytes of your own |
/// | `monitor()` | a [`Monitor`](crate::Monitor), which borrows nothing |
/// | `regions()` | each as a [`&dyn Region`](crate::Region) |
/// | `publish()`, `verify()` | for every region |
#[macro_export]
macro_rules! memory_map {
    ($($declaration:tt)+) => {
        $crate::__memory_map! { @attributes [] [] [] [] $($declaration)+ }
    };
}

/// Sorts the attributes of a [`memory_map!`], and then writes it out.
#[doc(hidden)]
#[macro_export]
macro_rules! __memory_map {
    // The struct's attributes go to one of: [its own] [the plan's] [the static's] [the backing].
    (@attributes $own:tt $plan:tt $section:tt $backing:tt $vis:vis struct $name:ident: $($rest:tt)+) => {
        $crate::__memory_map! { @total {$own $plan $section $backing {$vis $name}} [] $($rest)+ }
    };
    // In one step, or a long comment would reach the recursion limit.
    (@attributes [$($own:tt)*] $plan:tt $section:tt $backing:tt #[doc $($text:tt)*] $($rest:tt)+) => {
        $crate::__memory_map! { @attributes [$($own)* #[doc $($text)*]] $plan $section $backing $($rest)+ }
    };
    // `forbid(unsafe_code)` sees an attribute only if its `#` and its brackets are the caller's own
    // tokens. So no rule may rebuild one: a copy is matched, and the original is passed on.
    (@attributes $own:tt $plan:tt $section:tt $backing:tt $hash:tt $attribute:tt $($rest:tt)+) => {
        $crate::__memory_map! { @sort $hash $attribute [$hash $attribute] $own $plan $section $backing $($rest)+ }
    };

    (@sort #[origin($origin:expr)] $original:tt $own:tt [$($plan:tt)*] $($rest:tt)+) => {
        $crate::__memory_map! { @attributes $own [$($plan)* .origin($origin)] $($rest)+ }
    };
    (@sort #[unsafe $section:tt] $original:tt $own:tt $plan:tt [] $($rest:tt)+) => {
        $crate::__memory_map! { @attributes $own $plan $original $($rest)+ }
    };
    (@sort #[backing(os)] $original:tt $own:tt $plan:tt $section:tt [] $($rest:tt)+) => {
        $crate::__memory_map! { @attributes $own $plan $section [os] $($rest)+ }
    };
    (@sort #[link_section $($name:tt)*] $($rest:tt)+) => {
        ::core::compile_error!("write `#[unsafe(link_section = \"NAME\")]`: the section must be writable");
    };
    (@sort #$other:tt [$($original:tt)+] [$($own:tt)*] $($rest:tt)+) => {
        $crate::__memory_map! { @attributes [$($own)* $($original)+] $($rest)+ }
    };

    // An expression may not be followed by braces in a pattern, so the total is gathered by token.
    (@total $head:tt [$($total:tt)+] {
        $(
            $(#[$($attribute:tt)*])*
            $field_vis:vis $field:ident: $($segment:ident)::+ $(<$parameter:ty>)? = $budget:expr
        ),+ $(,)?
    }) => {
        $crate::__memory_map! { @write $head ($($total)+) $({
            $field ($($segment)::+<'static $(, $parameter)?>) ($budget) [$([$($attribute)*])*]
            (::core::concat!(
                $($crate::__memory_map!(@text $($attribute)*),)*
                ::core::stringify!($field), ": ", ::core::stringify!($($segment)::+)
                $(, "<", ::core::stringify!($parameter), ">")?
            ))
        })+ }
    };
    (@total $head:tt [$($total:tt)*] $next:tt $($rest:tt)+) => {
        $crate::__memory_map! { @total $head [$($total)* $next] $($rest)+ }
    };

    (@write
        {[$($own:tt)*] [$($plan:tt)*] $section:tt $backing:tt {$vis:vis $name:ident}}
        ($total:expr)
        $({$field:ident ($type:ty) ($budget:expr) [$($attribute:tt)*] ($declaration:expr)})+
    ) => {
        $($own)*
        #[allow(missing_docs, dead_code)]
        $vis struct $name {
            $($vis $field: $crate::__memory_map!(@field_type $type, $($attribute)*),)+
            __monitor: $crate::Monitor<'static>,
        }

        #[allow(dead_code)]
        impl $name {
            const __REGIONS: usize = [$(::core::stringify!($field)),+].len();

            /// The layout, for a `Map` over bytes of your own.
            $vis const PLAN: $crate::Plan<{ $name::__REGIONS }> = $crate::__private::checked(
                $crate::Plan::with_capacity(::core::stringify!($name), $total)
                    $($plan)*
                    $(.with($crate::__memory_map!(
                        @spec ($crate::__private::declared_as(
                            $crate::Spec::of::<$type>(::core::stringify!($field), $budget),
                            &$declaration,
                        ))
                        $($attribute)*
                    )))+
            );

            /// A view of all the regions that borrows none of them.
            $vis fn monitor(&self) -> $crate::Monitor<'static> {
                self.__monitor
            }

            /// The regions, in order.
            $vis fn regions(&self) -> [&dyn $crate::Region; $name::__REGIONS] {
                [$(&self.$field),+]
            }

            /// Makes every region's current figures visible to the monitor.
            $vis fn publish(&self) {
                $($crate::Region::publish(&self.$field);)+
            }

            /// Looks for damage in every region.
            $vis fn verify(&self) -> ::core::result::Result<(), $crate::Corruption> {
                $($crate::Region::verify(&self.$field)?;)+
                ::core::result::Result::Ok(())
            }
        }

        const _: () = {
            let _ = &$name::PLAN;
            $crate::__memory_map! { @backing $name $backing $section }

            #[allow(dead_code)]
            impl $name {
                $($crate::__memory_map! { @range $vis $field $type, $($attribute)* })+

                /// The regions. It fails the second time, or if the system refuses the memory.
                $vis fn take() -> ::core::result::Result<Self, $crate::MapError> {
                    Self::from_map($crate::__private::map_in(&__MEMPLAN_MAP)?)
                }

                /// The regions of `map`, which was made from `PLAN`. A global heap is the exception:
                /// it is in use before `main`, so it stays where `take` would find it.
                $vis fn from_map(
                    map: &'static $crate::Map<'static, { $name::__REGIONS }>,
                ) -> ::core::result::Result<Self, $crate::MapError> {
                    ::core::result::Result::Ok(Self {
                        $($field: $crate::__memory_map!(@take map $field $type, $($attribute)*),)+
                        __monitor: map.monitor(),
                    })
                }
            }
        };
    };

    (@backing $name:ident [os] []) => {
        static __MEMPLAN_MAP: $crate::__private::OsMap<{ $name::__REGIONS }> = $crate::__private::OsMap::new(&$name::PLAN);
    };
    (@backing $name:ident [os] $section:tt) => {
        ::core::compile_error!("a map that is backed by the operating system has no link section");
    };
    (@backing $name:ident [] []) => {
        $crate::__memory_map! { @static $name ($name::PLAN) }
    };
    (@backing $name:ident [] [$($section:tt)+]) => {
        $crate::__memory_map! { @static $name ($crate::__private::lean($name::PLAN)) $($section)+ }
    };
    // Anyone can invoke `@static`. Other tokens before `BYTES` could put another static in its place.
    (@only_a_section $(#[unsafe(link_section = $section:expr)])?) => {};
    (@static $name:ident ($plan:expr) $($section:tt)*) => {
        $crate::__memory_map! { @only_a_section $($section)* }
        static __MEMPLAN_MAP: $crate::Map<'static, { $name::__REGIONS }> = {
            const PLAN: $crate::Plan<{ $name::__REGIONS }> = $plan;
            $($section)*
            static BYTES: $crate::__private::Storage<
                { $crate::__private::static_len(&PLAN) },
                <() as $crate::__private::Aligned<{ $crate::__private::static_align(&PLAN) }>>::Type,
            > = $crate::__private::Storage::uninit();
            // SAFETY: nothing else can name `BYTES`, and its parameters are the plan's.
            unsafe { $crate::__private::map_over(&PLAN, &BYTES) }
        };
    };

    // A region's attributes are searched once for each thing that they decide.
    (@spec ($spec:expr)) => { $spec };
    (@spec ($spec:expr) [global_allocator $($options:tt)*] $($rest:tt)*) => { $crate::__memory_map!(@spec ($spec) $($rest)*) };
    (@spec ($spec:expr) [doc $($text:tt)*] $($rest:tt)*) => { $crate::__memory_map!(@spec ($spec) $($rest)*) };
    (@spec ($spec:expr) [$setting:ident($value:expr)] $($rest:tt)*) => {
        $crate::__memory_map!(@spec ($spec.$setting($value)) $($rest)*)
    };

    (@text doc $($text:tt)*) => { "" };
    (@text $($attribute:tt)*) => { ::core::concat!("#[", ::core::stringify!($($attribute)*), "] ") };

    (@field_type $type:ty,) => { $type };
    (@field_type $type:ty, [global_allocator $($options:tt)*] $($rest:tt)*) => {
        &'static $crate::GlobalHeap<<$type as $crate::__private::CanBeGlobal>::Lock>
    };
    (@field_type $type:ty, $other:tt $($rest:tt)*) => { $crate::__memory_map!(@field_type $type, $($rest)*) };

    (@take $map:ident $field:ident $type:ty,) => { $map.take(::core::stringify!($field))? };
    (@take $map:ident $field:ident $type:ty, [global_allocator(range)] $($rest:tt)*) => { Self::$field() };
    (@take $map:ident $field:ident $type:ty, [global_allocator $($options:tt)*] $($rest:tt)*) => {{
        type __Lock = <$type as $crate::__private::CanBeGlobal>::Lock;
        fn __take() -> ::core::option::Option<$crate::SharedHeap<'static, __Lock>> {
            $crate::__private::heap_in(&__MEMPLAN_MAP, ::core::stringify!($field))
        }
        $crate::__memory_map!(
            @global [$($options)*] $crate::GlobalHeap<__Lock>,
            // SAFETY: `__take` runs only memplan's code, whatever `__MEMPLAN_MAP` names.
            unsafe { $crate::GlobalHeap::from_map(::core::stringify!($field), __take) }
        )
    }};
    (@take $map:ident $field:ident $type:ty, $other:tt $($rest:tt)*) => {
        $crate::__memory_map!(@take $map $field $type, $($rest)*)
    };

    (@range $vis:vis $field:ident $type:ty,) => {};
    (@range $vis:vis $field:ident $type:ty, [global_allocator(range)] $($rest:tt)*) => {
        /// This range of a `JoinedHeap`.
        $vis const fn $field() -> $crate::__memory_map!(@field_type $type, [global_allocator]) {
            $crate::__memory_map!(@take unused $field $type, [global_allocator @range])
        }
    };
    (@range $vis:vis $field:ident $type:ty, $other:tt $($rest:tt)*) => {
        $crate::__memory_map! { @range $vis $field $type, $($rest)* }
    };

    (@global [@range] $type:ty, $heap:expr) => {{
        static __HEAP: $type = $heap;
        &__HEAP
    }};
    (@global [] $type:ty, $heap:expr) => {{
        #[global_allocator]
        static __HEAP: $type = $heap;
        &__HEAP
    }};
    (@global [(tagged)] $type:ty, $heap:expr) => {
        &**$crate::__memory_map!(@global [] $crate::Tagged<$type>, $crate::Tagged::new($heap))
    };
    (@global $($other:tt)+) => {
        ::core::compile_error!("write `#[global_allocator]` or `#[global_allocator(tagged)]`, or for a `JoinedHeap`, `#[global_allocator(range)]`")
    };
}
