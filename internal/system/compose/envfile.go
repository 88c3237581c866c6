package compose

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/template"

	"arbiter/internal/system/disk"
)

var byteOrderMark = []byte("\uFEFF")

// scope holds the variables that interpolation can see, and where each is set.
type scope struct {
	values map[string]string
	places map[string]Place
}

func (s scope) lookup(name string) (string, bool) {
	value, set := s.values[name]
	return value, set
}

func (s scope) substitute(text string) (string, error) {
	return template.SubstituteWithOptions(text, s.lookup, template.WithoutLogging)
}

// beneath adds the variables of env files. What is already set wins, and among the files the last one does.
func (s scope) beneath(files *fileSet, paths []string, required bool) (scope, error) {
	wider := scope{maps.Clone(s.values), maps.Clone(s.places)}
	for _, path := range paths {
		content, err := files.read(path)
		if errors.Is(err, fs.ErrNotExist) && !required {
			continue
		} else if err != nil {
			return s, err
		}
		values, err := parseEnv(path, content, wider.lookup)
		if err != nil {
			return s, err
		}
		for _, a := range assignments(content) {
			if _, shadowed := s.values[a.key]; !shadowed {
				wider.values[a.key], wider.places[a.key] = values[a.key], Place{files.unmirror(path), a.line}
			}
		}
	}
	return wider, nil
}

// parseEnv reads an env file with Compose's own parser. That parser quotes the offending line, which may
// well hold a secret, so its errors are told again without it.
func parseEnv(path string, content []byte, lookup dotenv.LookupFn) (map[string]string, error) {
	if err := disk.CheckText(path, content); err != nil {
		return nil, err
	}
	values, err := dotenv.ParseWithLookup(bytes.NewReader(content), lookup)
	if err == nil {
		return values, nil
	}
	if _, ok := errors.AsType[*template.InvalidTemplateError](err); ok {
		return nil, fmt.Errorf("%s: a value has a ${ that does not name a variable; write $$ for a dollar sign, or use single quotes", path)
	}
	if all := assignments(content); strings.Contains(err.Error(), "unterminated quoted value") && len(all) > 0 {
		last := all[len(all)-1]
		return nil, fmt.Errorf("%s:%d: the value of %s has no closing quote", path, last.line, last.key)
	}
	cause, _, _ := strings.Cut(err.Error(), " in variable name")
	if numbered, ok := strings.CutPrefix(cause, "line "); ok {
		return nil, fmt.Errorf("%s:%s; each line must be NAME=value or a comment", path, numbered)
	}
	return nil, fmt.Errorf("%s: %s", path, cause)
}

// Variables reads the .env in dir for the sake of its secrets. A missing or broken file has none to give.
func Variables(dir string) map[string]string {
	content, _ := disk.Read(filepath.Join(dir, ".env"))
	values := map[string]string{}
	for _, a := range assignments(content) {
		values[a.key] = string(content[a.start:a.end])
	}
	return values
}

// assignment locates NAME=value in an env file. The value's bytes exclude its quotes and comment.
type assignment struct {
	key        string
	line       int
	start, end int
}

// assignments finds where values are written. What they mean is for Compose's parser to say.
func assignments(content []byte) []assignment {
	var all []assignment
	at := len(content) - len(bytes.TrimPrefix(content, byteOrderMark))
	for line := 1; at < len(content); line++ {
		text, _, _ := bytes.Cut(content[at:], []byte("\n"))
		next := at + len(text) + 1
		if separator := bytes.IndexAny(text, "=:#"); separator >= 0 && text[separator] != '#' {
			words := bytes.Fields(text[:separator])
			a := valueAt(content, at+len(text)-len(bytes.TrimLeft(text[separator+1:], " \t")))
			if a.line = line; len(words) > 0 {
				a.key = string(words[len(words)-1]) // after any "export"
				all = append(all, a)
			}
			if a.end >= next { // a quoted value of several lines
				line += bytes.Count(content[a.start:a.end], []byte("\n"))
				rest, _, _ := bytes.Cut(content[a.end:], []byte("\n"))
				next = a.end + len(rest) + 1
			}
		}
		at = next
	}
	return all
}

func valueAt(content []byte, start int) assignment {
	if start < len(content) && (content[start] == '"' || content[start] == '\'') {
		end := start + 1
		for ; end < len(content) && content[end] != content[start]; end++ {
			if content[end] == '\\' {
				end++
			}
		}
		return assignment{start: start + 1, end: min(end, len(content))}
	}
	value, _, _ := bytes.Cut(content[start:], []byte("\n"))
	value, _, _ = bytes.Cut(value, []byte(" #"))
	return assignment{start: start, end: start + len(bytes.TrimRight(value, " \t\r"))}
}

// lastAssignment finds the assignment that takes effect.
func lastAssignment(content []byte, key string) (assignment, bool) {
	for _, a := range slices.Backward(assignments(content)) {
		if a.key == key {
			return a, true
		}
	}
	return assignment{}, false
}

// setVariable gives a variable a value that needs no quotes, in place if the file has it and otherwise at the end.
func setVariable(content []byte, key, value string) []byte {
	if a, found := lastAssignment(content, key); found {
		return splice(content, a.start, a.end, value)
	}
	return appendLines(content, key+"="+value+"\n")
}
