package compose

import (
	"bytes"
	"slices"
	"strings"
)

func splice(content []byte, start, end int, text string) []byte {
	return slices.Concat(content[:start], []byte(text), content[end:])
}

// appendLines adds whole lines, ended as the file ends its own.
func appendLines(content []byte, lines string) []byte {
	if len(bytes.TrimPrefix(content, byteOrderMark)) > 0 && !bytes.HasSuffix(content, []byte("\n")) {
		lines = "\n" + lines
	}
	if bytes.Contains(content, []byte("\r\n")) {
		lines = strings.ReplaceAll(lines, "\n", "\r\n")
	}
	return slices.Concat(content, []byte(lines))
}

// numberOffsets finds a number, or a range of them, wherever it is not part of a longer one.
func numberOffsets(text, number string) []int {
	isDigit := func(i int) bool { return i >= 0 && i < len(text) && text[i] >= '0' && text[i] <= '9' }
	var offsets []int
	for from := 0; ; {
		i := strings.Index(text[from:], number)
		if i < 0 {
			return offsets
		}
		if at := from + i; !isDigit(at-1) && !isDigit(at+len(number)) {
			offsets = append(offsets, at)
		}
		from += i + 1
	}
}

// offsetOf turns a position from the YAML parser, which counts characters from 1 and skips a BOM, into a byte offset.
func offsetOf(content []byte, line, column int) int {
	at := len(content) - len(bytes.TrimPrefix(content, byteOrderMark))
	for ; line > 1; line-- {
		at += bytes.IndexByte(content[at:], '\n') + 1
	}
	for i := range string(content[at:]) {
		if column--; column == 0 {
			return at + i
		}
	}
	return len(content)
}
