//! The salsa database: inputs, queries, package loading and the build driver.
