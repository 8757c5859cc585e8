fn main() {
    terrace_grammar::build("src/scf/scf.lalrpop");
}
