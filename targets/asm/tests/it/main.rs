mod goroot;
mod hostile;
mod oracle;
mod support;
mod syntax;
