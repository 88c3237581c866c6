// Package secret makes text safe to show: it masks credentials and disarms control characters.
// Everything that leaves Arbiter passes through a Masker. Nothing here may be used to decide anything.
package secret

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Mask stands in for a secret.
const Mask = "<redacted>"

// Masker masks by key name, by shape, and by the values that it has learned.
// The zero value is ready to use, and is safe for concurrent use.
type Masker struct {
	mu     sync.Mutex
	values map[string]bool
	names  map[string]bool
	sorted []string // values less names, longest first; nil when out of date
}

// Learn remembers values to mask wherever they appear.
func (m *Masker) Learn(values ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, value := range values {
		// A value of several lines, such as a key, can be quoted one line at a time.
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); distinctive(line) && !m.values[line] {
				m.values, m.sorted = with(m.values, line), nil
			}
		}
	}
}

// LearnVariables remembers the secrets among a set of variables.
func (m *Masker) LearnVariables(variables map[string]string) {
	for key, value := range variables {
		m.Learn(ValuesOf(key, value)...)
	}
}

// Keep marks names of projects, services and containers. They stay readable even where a password is part of one:
// masking it there would give it away.
func (m *Masker) Keep(names ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range names {
		if !m.names[name] {
			m.names, m.sorted = with(m.names, name), nil
		}
	}
}

func with(set map[string]bool, member string) map[string]bool {
	if set == nil {
		set = map[string]bool{}
	}
	set[member] = true
	return set
}

// Text masks free text.
func (m *Masker) Text(text string) string {
	if text == "" {
		return ""
	}
	// Colour codes go first: they could otherwise split a secret in two.
	text = Disarm(text)
	for _, value := range m.known() {
		text = replaceValue(text, value)
	}
	return maskShapes(maskAssignments(text, m.isName))
}

func (m *Masker) known() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sorted == nil {
		m.sorted = slices.DeleteFunc(slices.Collect(maps.Keys(m.values)), m.inName)
		slices.SortFunc(m.sorted, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	}
	return m.sorted
}

func (m *Masker) inName(value string) bool {
	for name := range m.names {
		if strings.Contains(name, value) {
			return true
		}
	}
	return false
}

func (m *Masker) isName(word string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.names[word]
}

// stockWords are passwords that are also everyday words. Masking each use of one would garble the text and give it away.
var stockWords = []string{
	"password", "secret", "token", "admin", "root", "user", "test", "example", "default", "local", "localhost",
	"postgres", "mysql", "mariadb", "redis", "mongo", "docker", "guest", "true", "false", "none", "null", "redacted",
}

// distinctive reports whether a value is safe to search for. Short numbers are not: they would hide ports.
func distinctive(value string) bool {
	isNumber := strings.Trim(value, "0123456789") == ""
	return len(value) >= 4 && (!isNumber || len(value) > 5) && !slices.Contains(stockWords, strings.ToLower(value))
}

// replaceValue masks a value everywhere, or a short one only where it is not part of a longer word.
func replaceValue(text, value string) string {
	const longEnough = 8
	if len(value) >= longEnough || !strings.Contains(text, value) {
		return strings.ReplaceAll(text, value, Mask)
	}
	isWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	parts := strings.Split(text, value)
	var out strings.Builder
	for i, part := range parts[:len(parts)-1] {
		out.WriteString(part)
		if isWord(utf8.DecodeLastRuneInString(part)) || isWord(utf8.DecodeRuneInString(parts[i+1])) {
			out.WriteString(value)
		} else {
			out.WriteString(Mask)
		}
	}
	return out.String() + parts[len(parts)-1]
}
