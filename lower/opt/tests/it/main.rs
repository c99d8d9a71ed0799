mod programs;
mod rules;
mod support;
