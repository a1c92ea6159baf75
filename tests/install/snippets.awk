# Writes each code block of a page to the file that its first line names in a comment, and the
# shell's blocks to page.sh. A block that would go untested is an error.
/^```/ {
    inside = !inside
    file = $0 == "```sh" ? "page.sh" : ""
    next
}
inside && file == "" {
    file = $2
    if (file !~ /^[A-Za-z_]+\.[A-Za-z0-9]+$/) {
        print FILENAME ":" FNR ": this block does not name its file" >"/dev/stderr"
        exit 1
    }
}
inside { print >file }
