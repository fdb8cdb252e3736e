package differential

import "strconv"

// command is a name and its arguments.
type command []string

// appendInline relies on Go's quoting being Redis's for the bytes that the generator uses.
func (cmd command) appendInline(dst []byte) []byte {
	dst = append(dst, cmd[0]...)
	for _, arg := range cmd[1:] {
		dst = strconv.AppendQuote(append(dst, ' '), arg)
	}
	return append(dst, "\r\n"...)
}
