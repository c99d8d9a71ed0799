//! An error-tolerant Go parser that works one declaration at a time.
