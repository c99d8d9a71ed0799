//! Tests of the whole product: through the database, the command and the language server.

mod assertions;
mod bad_input;
mod benchmark_loops;
mod build_server;
mod builds;
mod clients;
mod editing;
mod families;
mod go_settings;
mod go_tests;
mod gopath;
mod incremental;
mod language_server;
mod linking;
mod listings;
mod live_rules;
mod loading;
mod memory_budget;
mod memory_use;
mod programs;
mod random_edits;
mod recorded_reads;
mod served;
mod start_up;
mod support;
