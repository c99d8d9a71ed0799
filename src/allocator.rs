//! The allocator, and how it deals with the system.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Memory that goes back to the system after a second is soon needed again, and must then be cleared. That costs a
/// cold build a fifteenth of its time, and a rebuild more.
pub(crate) fn keep_freed_memory() {
    // The bindings have no name for `mi_option_purge_delay`.
    const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;
    const MILLISECONDS: std::ffi::c_long = 60_000;
    // SAFETY: it stores a number, before any other thread has started.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY, MILLISECONDS) };
    // SAFETY: any thread may collect at any time.
    ingot_db::Database::after_renewal(|| unsafe { libmimalloc_sys::mi_collect(true) });
}

/// The allocator asks Linux for huge pages. A virtual machine gives free ones back to its host, and getting one again
/// costs more than it saves. So the first memory has small ones. This runs before `main`, as Rust's first allocation does.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static START_WITH_SMALL_PAGES: extern "C" fn() = {
    extern "C" fn reserve() {
        // SAFETY: the allocator may be set up twice, and if it cannot map this memory it maps its own.
        unsafe {
            libmimalloc_sys::mi_process_init();
            libmimalloc_sys::mi_reserve_os_memory_ex(512 << 20, true, false, false, std::ptr::null_mut());
        }
    }
    reserve
};
