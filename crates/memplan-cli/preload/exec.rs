//! The exec family, so that a wrapper is followed into the program that replaces it.
//!
//! glibc's forms call each other directly, so each one has to be replaced.

use core::arch::naked_asm;
use core::ffi::{CStr, c_char, c_int};

use crate::environment::{self, Preloading, Strings};
use crate::inbox::{Notice, TEXT_BYTES};
use crate::{allocator, next, notices, system};

/// A program that is about to be started.
#[derive(Clone, Copy)]
pub struct Program<'a> {
    /// Empty if it is not known.
    pub name: &'a [u8],
    is_searched_for: bool,
}

impl Program<'_> {
    const UNKNOWN: Self = Self {
        name: b"",
        is_searched_for: false,
    };

    /// # Safety
    ///
    /// `name` must be null, or a C string that outlives the result.
    pub unsafe fn new(name: *const c_char, is_searched_for: bool) -> Self {
        if name.is_null() {
            return Self::UNKNOWN;
        }
        // SAFETY: the caller's promise.
        let name = unsafe { CStr::from_ptr(name) }.to_bytes();
        Self {
            name,
            is_searched_for: is_searched_for && !name.contains(&b'/'),
        }
    }

    /// The environment that gives it this library, if the command wants that. One that the library
    /// cannot serve must not get it, as its loader or its sanitizer may then refuse to start it.
    ///
    /// # Safety
    ///
    /// As for [`Preloading::new`].
    pub unsafe fn preloading(self, variables: Strings, is_for_child: bool) -> Option<Preloading> {
        // A loader that could not open the library would say so.
        let library = notices::shared_file()?;
        let mut buffer = [0; TEXT_BYTES];
        let found = self.is_searched_for.then(|| self.search(&mut buffer));
        let path = found.map_or(self.name, |len| &buffer[..len.unwrap_or(0)]);
        let [is_wanted, _] = notices::post(Notice::Vetting { is_for_child }, path)?;
        // SAFETY: the caller's promise.
        (is_wanted != 0).then(|| unsafe { Preloading::new(variables, library) })?
    }

    /// Leaves its path in `buffer`, and returns the length.
    fn search(self, buffer: &mut [u8]) -> Option<usize> {
        // SAFETY: the call that this is part of reads the environment too.
        let folders = unsafe { environment::search_path() };
        folders.split(|&byte| byte == b':').find_map(|folder| {
            let folder = if folder.is_empty() { b"." } else { folder };
            let bytes = [folder, b"/", self.name, b"\0"].into_iter().flatten();
            (buffer.iter_mut().zip(bytes)).for_each(|(slot, &byte)| *slot = byte);
            let path = CStr::from_bytes_until_nul(buffer).ok()?;
            system::can_execute(path).then(|| path.count_bytes())
        })
    }

    /// # Safety
    ///
    /// As for [`Preloading::new`].
    unsafe fn replace_this(self, variables: Strings, exec: impl FnOnce(Strings) -> c_int) -> c_int {
        let command = allocator::get().command();
        let between_programs = command.between_programs();
        let is_followed = between_programs.is_some() || notices::follows_children();
        // SAFETY: the caller's promise.
        let copy = is_followed.then(|| unsafe { self.preloading(variables, false) });
        let copy = copy.flatten();
        notices::post(Notice::Replacing, self.name);
        between_programs.inspect(|flag| flag.set(1));
        let failure = match &copy {
            Some(copy) if command.is_borrowed() => {
                copy.exec_in_parents_memory(|| exec(copy.variables()))
            }
            Some(copy) => exec(copy.variables()),
            None => exec(variables),
        };
        between_programs.inspect(|flag| flag.set(0));
        notices::post(Notice::NotReplaced, b"");
        failure
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execve(path: *const c_char, arguments: Strings, variables: Strings) -> c_int {
    // SAFETY: the arguments are those of the function of the same name.
    unsafe {
        Program::new(path, false).replace_this(variables, |it| next::execve(path, arguments, it))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execvpe(name: *const c_char, arguments: Strings, variables: Strings) -> c_int {
    // SAFETY: the arguments are those of the function of the same name.
    unsafe {
        Program::new(name, true).replace_this(variables, |it| next::execvpe(name, arguments, it))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fexecve(file: c_int, arguments: Strings, variables: Strings) -> c_int {
    // SAFETY: the arguments are those of the function of the same name.
    unsafe { Program::UNKNOWN.replace_this(variables, |it| next::fexecve(file, arguments, it)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execv(path: *const c_char, arguments: Strings) -> c_int {
    // SAFETY: `execv` is `execve` with the process's own environment.
    unsafe {
        Program::new(path, false)
            .replace_this(environment::own(), |it| next::execve(path, arguments, it))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execvp(name: *const c_char, arguments: Strings) -> c_int {
    // SAFETY: `execvp` is `execvpe` with the process's own environment.
    unsafe {
        Program::new(name, true)
            .replace_this(environment::own(), |it| next::execvpe(name, arguments, it))
    }
}

unsafe extern "C" fn execv_with_variables_last(path: *const c_char, arguments: Strings) -> c_int {
    // SAFETY: `execle` requires an environment after the null that ends the arguments.
    unsafe {
        let after_null = arguments.add(environment::as_slice(arguments).len() + 1);
        let variables = after_null.cast::<Strings>().read();
        Program::new(path, false).replace_this(variables, |it| next::execve(path, arguments, it))
    }
}

/// Exports variadic functions, which Rust cannot define. Each pushes the arguments that came in
/// registers next to those that came on the stack, and passes them all to its body as one array.
macro_rules! export_variadic {
    ($($name:ident => $body:ident;)*) => {$(
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            naked_asm!(
                "pop rax",
                "push r9; push r8; push rcx; push rdx; push rsi",
                "mov rsi, rsp",
                "push rax",
                "call {}@PLT",
                "pop rcx",
                "add rsp, 40",
                "push rcx",
                "ret",
                sym $body,
            )
        }
    )*};
}

export_variadic! {
    execl => execv;
    execlp => execvp;
    execle => execv_with_variables_last;
}
