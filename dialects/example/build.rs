fn main() {
    terrace_grammar::build("src/seq.lalrpop");
}
