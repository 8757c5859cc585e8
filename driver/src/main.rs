fn main() -> std::process::ExitCode {
    terrace::main(&terrace::registry(), std::env::args_os())
}
