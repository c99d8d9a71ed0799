//! Go object files.
