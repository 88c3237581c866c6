package editor

import (
	"regexp"
	"slices"
	"strings"

	"arbiter/internal/fault"
	"arbiter/internal/system/secret"
)

const byteOrderMark = "\ufeff"

func isCRLF(text string) bool {
	return strings.Contains(text, "\r\n") && strings.Count(text, "\r\n") == strings.Count(text, "\n")
}

// plain leaves mixed line ends as they are, so that no line changes unasked.
func plain(text string) string {
	if isCRLF(text) {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	return strings.TrimPrefix(text, byteOrderMark)
}

// like gives plain text the line ends and byte order mark of a file.
func like(original, text string) string {
	if isCRLF(original) {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", "\r\n")
	}
	if strings.HasPrefix(original, byteOrderMark) {
		return byteOrderMark + text
	}
	return text
}

// maskedLine is a line as it was shown, with what each of its masks stands for.
type maskedLine struct {
	shown  string
	hidden []string
}

func keyOf(line string) string {
	before, _, _ := strings.Cut(line, secret.Mask)
	key, _, _ := strings.Cut(strings.Replace(before, ":", "=", 1), "=")
	return strings.TrimPrefix(strings.TrimLeft(strings.TrimSpace(key), "#- "), "export ")
}

// maskedLines lays the masked text over the real one. It is empty if that cannot be done.
func maskedLines(original, shown string) []maskedLine {
	literals := strings.Split(shown, secret.Mask)
	for i := range literals {
		literals[i] = regexp.QuoteMeta(literals[i])
	}
	pattern, err := regexp.Compile(`(?s)\A` + strings.Join(literals, `(.+?)`) + `\z`)
	if err != nil {
		return nil
	}
	hidden := pattern.FindStringSubmatch(original)
	var lines []maskedLine
	for line := range strings.Lines(shown) {
		if n := strings.Count(line, secret.Mask); n > 0 && len(hidden) > n {
			lines, hidden = append(lines, maskedLine{strings.TrimRight(line, "\r\n"), hidden[1 : n+1]}), hidden[n:]
		}
	}
	return lines
}

// unmask puts the real secrets back into edited text. A mask keeps its meaning in an unchanged line, or in one with the same key.
// The result must mask to the same text again, so that no edit can move a secret to where it would show.
func unmask(masker *secret.Masker, label, original, edited string) (string, error) {
	if !strings.Contains(edited, secret.Mask) {
		return edited, nil
	}
	shown := masker.Text(original)
	if edited == shown {
		return original, nil
	}
	known, lines := maskedLines(original, shown), slices.Collect(strings.Lines(edited))
	var masked []int
	for i, line := range lines {
		if strings.Contains(line, secret.Mask) {
			masked = append(masked, i)
		}
	}
	// Lines that look alike keep their order. If some have gone there is no telling which, unless they hid the same.
	restored := slices.Clone(lines)
	for _, identity := range []func(string) string{func(line string) string { return strings.TrimRight(line, "\r\n") }, keyOf} {
		for _, i := range slices.Clone(masked) {
			same := func(line string) bool { return identity(line) == identity(lines[i]) }
			sources := slices.DeleteFunc(slices.Clone(known), func(k maskedLine) bool { return !same(k.shown) })
			rivals := slices.DeleteFunc(slices.Clone(masked), func(other int) bool { return !same(lines[other]) })
			parts := strings.Split(lines[i], secret.Mask)
			if len(sources) == 0 || len(sources[0].hidden) != len(parts)-1 ||
				len(sources) != len(rivals) && slices.ContainsFunc(sources, func(k maskedLine) bool { return !slices.Equal(k.hidden, sources[0].hidden) }) {
				continue
			}
			restored[i] = parts[0]
			for n, value := range sources[0].hidden {
				restored[i] += value + parts[n+1]
			}
			if masked = slices.DeleteFunc(masked, func(other int) bool { return other == i }); len(sources) >= len(rivals) {
				at := slices.IndexFunc(known, func(k maskedLine) bool { return same(k.shown) })
				known = slices.Delete(known, at, at+1)
			}
		}
	}
	const advice = "Leave each " + secret.Mask + " under the key that it was shown with, or write a real value in its place."
	if len(masked) > 0 {
		return "", fault.New(fault.Invalid, "%s:%d: there is no telling which secret this mask stands for", label, masked[0]+1).Try("%s", advice)
	}
	result := strings.Join(restored, "")
	if masker.Text(result) != masker.Text(edited) {
		return "", fault.New(fault.Invalid, "%s: a secret would end up where it is no longer masked", label).Try("%s", advice)
	}
	return result, nil
}
