//! Decides whether one of the user's functions only passes a size on.
//!
//! A name is read as words. It is a wrapper's if it says that memory is allocated and not what
//! for: `Mem_Alloc`, but not `alloc_level`. The signature settles the doubtful names.

use crate::signature::Signature;

/// These may follow other letters, as in `xmalloc`.
const C_ALLOCATORS: &[&str] = &[
    "malloc",
    "mallocz",
    "calloc",
    "realloc",
    "reallocarray",
    "zalloc",
    "memalign",
];
const C_COPIERS: &[&str] = &["strdup", "strndup", "memdup", "wcsdup"];
const VERBS: &[&str] = &["alloc", "allocate", "reallocate", "xalloc", "memalloc"];
/// With a word for memory, these say as much as a verb does.
const WEAK_VERBS: &[&str] = &[
    "get", "acquire", "request", "reserve", "resize", "grow", "obtain",
];
const MEMORY_WORDS: &[&str] = &["mem", "memory", "heap", "bytes", "allocator"];
const ALLOCATOR_KINDS: &[&str] = &["alloc", "arena", "bump", "pool", "slab", "zone"];
/// They say how memory is allocated, and not what for.
const MANNERS: &[&str] = &[
    "align", "aligned", "array", "block", "checked", "clear", "cleared", "debug", "default", "die",
    "do", "ex", "external", "fail", "fast", "helper", "impl", "inline", "inner", "internal",
    "large", "name", "nothrow", "or", "raw", "safe", "size", "sized", "slow", "small", "static",
    "sys", "system", "tag", "tagged", "temp", "tracked", "try", "with", "wrap", "wrapper", "zero",
    "zeroed",
];

const CONTAINERS: &[&str] = &[
    "array",
    "vector",
    "vec",
    "list",
    "buffer",
    "map",
    "set",
    "table",
    "string",
    "queue",
    "deque",
    "stack",
    "allocator",
    "cow",
];
const GROWING_METHODS: &[&str] = &["reserve", "resize", "grow", "rehash", "expand", "ensure"];
const ADDING_METHODS: &[&str] = &["push", "add", "append", "emplace", "insert"];

/// `signature` is slow, and is called only if the name leaves a doubt.
pub fn passes_size_on(function: &str, signature: impl FnOnce() -> Signature) -> bool {
    if function.contains("operator new") || implements_allocator(function) {
        return true;
    }
    let path = without_arguments(function);
    let mut segments = path.rsplit("::");
    let (name, scope) = (
        segments.next().unwrap_or_default(),
        segments.next().unwrap_or_default(),
    );
    let (name_words, scope_words) = (words(name), words(scope));
    if scope.ends_with("<>") && grows_container(&scope_words, &name_words) {
        return true;
    }

    let ends_with_any = |word: &String, ends: &[&str]| ends.iter().any(|it| word.ends_with(it));
    if name_words.iter().any(|it| ends_with_any(it, C_COPIERS)) {
        return true;
    }
    let is_of_memory = name_words
        .iter()
        .chain(&scope_words)
        .any(|it| is_in(it, MEMORY_WORDS));
    let is_verb = |it: &String| {
        ends_with_any(it, C_ALLOCATORS)
            || is_in(it, VERBS)
            || (is_of_memory && is_in(it, WEAK_VERBS))
    };
    let Some(verb) = name_words.iter().rposition(is_verb) else {
        return false;
    };
    // One or two letters are a prefix, as in `Z_Malloc`.
    let is_neutral =
        |it: &String| it.len() <= 2 || is_verb(it) || is_in(it, MEMORY_WORDS) || is_in(it, MANNERS);
    let has_prefix = !name_words[..verb].iter().all(is_neutral);
    let has_object = !name_words[verb..].iter().all(is_neutral);

    let Signature {
        takes_size,
        returns_raw_memory,
    } = signature();
    if takes_size == Some(false) {
        return false;
    }
    if ends_with_any(&name_words[verb], C_ALLOCATORS) {
        return !has_object || returns_raw_memory == Some(true);
    }
    // A template returns a pointer to whatever type its caller asks for.
    let is_generic = path.ends_with("<>") || scope.ends_with("<>");
    !has_object
        && match returns_raw_memory {
            Some(true) => true,
            Some(false) => is_generic && !has_prefix,
            None if has_prefix => is_of_memory && !is_in(&name_words[verb], WEAK_VERBS),
            None => {
                scope.is_empty()
                    || is_of_memory
                    || scope_words.iter().any(|it| is_in(it, ALLOCATOR_KINDS))
            }
        }
}

fn implements_allocator(function: &str) -> bool {
    ["::GlobalAlloc", "::alloc::Allocator"].iter().any(|name| {
        function
            .split_once(name)
            .is_some_and(|(_, rest)| rest.starts_with(">::") || rest.starts_with(" for "))
    })
}

/// For a method of a generic type.
fn grows_container(scope: &[String], name: &[String]) -> bool {
    if scope.iter().any(|it| is_in(it, CONTAINERS)) {
        name.iter()
            .any(|it| is_in(it, GROWING_METHODS) || is_in(it, ADDING_METHODS))
    } else {
        matches!(name, [only] if only == "reserve")
    }
}

fn is_in(word: &str, list: &[&str]) -> bool {
    list.contains(&word)
}

/// `Array<>::reserve` for `Array<Pair<int, int>>::reserve`, and for Rust's `<Array<u8>>::reserve`.
fn without_arguments(function: &str) -> String {
    let mut depth = 0_u32;
    let mut path = String::new();
    let mut previous = ' ';
    for letter in function.strip_prefix('<').unwrap_or(function).chars() {
        match letter {
            '<' => depth += 1,
            '>' if previous == '-' => {}
            '>' if depth == 0 => {}
            '>' => {
                depth -= 1;
                if depth == 0 {
                    path.truncate(path.trim_end_matches(':').len());
                    path.push_str("<>");
                }
            }
            _ if depth == 0 => path.push(letter),
            _ => {}
        }
        previous = letter;
    }
    path
}

/// In lower case: `z`, `tag` and `malloc` for `Z_TagMalloc`.
fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let letters = name.as_bytes();
    for (at, letter) in letters.iter().enumerate() {
        let is_lower = |at: Option<usize>| {
            at.and_then(|it| letters.get(it))
                .is_some_and(u8::is_ascii_lowercase)
        };
        let starts_word =
            letter.is_ascii_uppercase() && (is_lower(at.checked_sub(1)) || is_lower(Some(at + 1)));
        if starts_word || !letter.is_ascii_alphabetic() {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| letter.is_ascii_alphabetic()) {
            word.push(letter.to_ascii_lowercase().into());
        }
    }
    words.retain(|it| !it.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn signature(takes_size: bool, returns_raw_memory: bool) -> Signature {
        Signature {
            takes_size: Some(takes_size),
            returns_raw_memory: Some(returns_raw_memory),
        }
    }

    #[test]
    fn some_names_are_enough() {
        for name in [
            "xmalloc",
            "luaM_realloc_",
            "l_alloc",
            "SDL_strdup",
            "PyMem_RawMalloc",
            "Mem_ClearedAlloc",
            "Memory::get",
            "FrameArena::allocate",
            "MallocT<Tile>",
            "TArray<Pair<int, A::B> >::ResizeGrow",
            "Vector<int>::push_back",
            "Enemy::operator new",
            "<game::Array<u8>>::reserve",
            "<game::Counting as core::alloc::global::GlobalAlloc>::alloc",
        ] {
            assert!(passes_size_on(name, Signature::default), "{name}");
        }
        for name in [
            "main",
            "alloc_level",
            "ItemAlloc",
            "reallocate_troops",
            "malloc_test",
            "Hotel::reserve",
            "game::Entities::alloc",
            "get",
            "Party::add",
            "game::reserve_seats",
            "game::memory::load",
            "Loader<Mem_Alloc>::load",
            "Grid<int>::resize",
            "game::Memory::new",
            "game::memory::Bank::new",
            "<game::Heap>::new",
            "game::spawn::<dyn core::alloc::Allocator>",
        ] {
            assert!(!passes_size_on(name, Signature::default), "{name}");
        }
    }

    #[test]
    fn the_signature_settles_the_rest() {
        assert!(passes_size_on("engine_alloc", || signature(true, true)));
        assert!(!passes_size_on("enemy_alloc", || signature(true, false)));
        assert!(!passes_size_on("Entities::alloc", || signature(
            true, false
        )));
        assert!(!passes_size_on("test_malloc", || signature(false, false)));
        assert!(!passes_size_on("alloc_texture", || signature(true, true)));
        assert!(!passes_size_on("load_asset", || signature(true, true)));
    }
}
