package specs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"arbiter/internal/fault"
	"arbiter/internal/system/disk"
	"arbiter/internal/system/frontmatter"
)

// Type is what a record is.
type Type string

// The types.
const (
	Spec Type = "spec"
	ADR  Type = "adr"
)

// Status is where a record stands.
type Status string

// The statuses that Arbiter sets.
const (
	Draft      Status = "draft"
	Proposed   Status = "proposed"
	InReview   Status = "in_review"
	Approved   Status = "approved"
	Accepted   Status = "accepted"
	Superseded Status = "superseded"
)

var statuses = []Status{Draft, Proposed, InReview, Approved, Accepted, Superseded, "deprecated", "stale"}

// Stamp is the part of the frontmatter that only Arbiter writes.
type Stamp struct {
	ID           string `yaml:"id"`
	Type         Type   `yaml:"type"`
	Status       Status `yaml:"status"`
	ApprovedBy   string `yaml:"approved_by"`
	ReviewedAt   string `yaml:"reviewed_at"`
	ContentHash  string `yaml:"content_hash"`
	PathsHash    string `yaml:"paths_hash"`
	SupersededBy string `yaml:"superseded_by"`
}

// Claims reports whether it says that somebody signed the record, or retired it.
func (s Stamp) Claims() bool {
	return s.ApprovedBy+s.ReviewedAt+s.ContentHash+s.PathsHash+s.SupersededBy != "" || s.saysSigned() || s.Status == Superseded
}

func (s Stamp) saysSigned() bool { return s.Status == Approved || s.Status == Accepted }

// Record is one spec or ADR.
type Record struct {
	Stamp      `yaml:",inline"`
	Title      string           `yaml:"title"`
	Date       string           `yaml:"date"`
	LinkedADRs frontmatter.List `yaml:"linked_adrs"`
	Supersedes frontmatter.List `yaml:"supersedes"`
	// Paths are all that a spec unlocks. With none it unlocks everything.
	Paths frontmatter.List `yaml:"paths"`

	Path string `yaml:"-"`
	Body string `yaml:"-"`
	// Err is why the file is not a sound record.
	Err error `yaml:"-"`

	content  []byte
	bodyLine int
}

// Hash is the stamp of a body. It ignores line ends, blanks at the end of a line, and empty lines at either end.
func Hash(body string) string {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(body), "\n")
	for i, line := range lines {
		// Python's idea of a blank, which has four separators that Go's lacks.
		lines[i] = strings.TrimRightFunc(line, func(r rune) bool { return unicode.IsSpace(r) || '\x1c' <= r && r <= '\x1f' })
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(strings.Trim(strings.Join(lines, "\n"), "\n"))))
}

// hashOfPaths is empty for none, and does not depend on their order.
func hashOfPaths(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(paths)), "\x00"))))
}

// IsRecordName reports whether a file in one of the folders is meant for a record, as a README is not.
func IsRecordName(name string) bool {
	return strings.HasSuffix(name, ".md") && (strings.HasPrefix(name, "SPEC-") || strings.HasPrefix(name, "ADR-"))
}

// Parse reads a record. One that is broken comes with its Err, and with as much as could be read.
func Parse(path string, content []byte) Record {
	r := Record{Path: path, content: content}
	file, err := frontmatter.Parse(content)
	if err == nil {
		err = file.Decode(&r)
		r.Body, r.bodyLine = file.Body(), file.BodyLine()
	}
	switch {
	case err != nil:
		r.Err = err
	case r.ID == "":
		r.Err = errors.New("its frontmatter has no id")
	case !strings.HasPrefix(norm.NFC.String(filepath.Base(path)), norm.NFC.String(r.ID)):
		r.Err = fmt.Errorf("its name does not begin with its id, %s", r.ID)
	case r.Type != Spec && r.Type != ADR:
		r.Err = fmt.Errorf("its type is %q, and not spec or adr", r.Type)
	case !slices.Contains(statuses, r.Status):
		r.Err = fmt.Errorf("its status is %q, which is none of %v", r.Status, statuses)
	}
	return r
}

func (l *Ledger) read(path string) Record {
	content, err := disk.Read(path)
	if err != nil {
		return Record{Path: path, Err: err}
	}
	return Parse(path, content)
}

// recordFiles are the specs and then the ADRs whose names have a prefix, each by name. The hook waits for it, so it sorts and looks at no others.
func (l *Ledger) recordFiles(prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, folder := range l.Folders() {
			names := slices.DeleteFunc(namesIn(folder), func(name string) bool {
				return !strings.HasSuffix(name, ".md") || !strings.HasPrefix(norm.NFC.String(name), prefix)
			})
			slices.Sort(names)
			for _, name := range names {
				path := folder + "/" + name
				if info, err := os.Lstat(path); err == nil && !info.IsDir() && !yield(path) {
					return
				}
			}
		}
	}
}

// namesIn has none for a folder that cannot be read. Records says if that is for any reason but absence.
func namesIn(folder string) []string {
	dir, err := os.OpenFile(folder, os.O_RDONLY|syscall.O_DIRECTORY, 0) // a pipe of that name would never open
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return names
}

// Records reads them all, the broken ones too.
func (l *Ledger) Records() ([]Record, error) {
	for _, folder := range l.Folders() {
		if _, err := os.ReadDir(folder); err != nil && isThere(folder) {
			return nil, err
		}
	}
	var all []Record
	first := map[string]string{}
	for path := range l.recordFiles("") {
		r := l.read(path)
		if other, taken := first[r.ID]; taken && r.Err == nil {
			r.Err = fmt.Errorf("%s has the same id", filepath.Base(other))
		} else if r.Err == nil {
			first[r.ID] = path
		}
		if r.Err == nil || IsRecordName(filepath.Base(path)) || r.ContentHash != "" || r.ID != "" && (r.Type == Spec || r.Type == ADR) {
			all = append(all, r)
		}
	}
	return all, l.Err
}

// Find reads only the files that are named after an id.
func (l *Ledger) Find(id string) (Record, error) {
	if l.Err != nil {
		return Record{}, l.Err
	}
	id = norm.NFC.String(id)
	var found []Record
	for path := range l.recordFiles(id) {
		name, r := norm.NFC.String(filepath.Base(path)), l.read(path)
		// An ADR's file has a slug after its id; a spec's longer name is another spec's.
		if id != "" && (norm.NFC.String(r.ID) == id || r.Err != nil && (name == id+".md" || strings.HasPrefix(id, "ADR-") && strings.HasPrefix(name, id+"-"))) {
			found = append(found, r)
		}
	}
	switch {
	case len(found) == 0:
		return Record{}, fault.New(fault.NotFound, "there is no record called %q in %s", id, l.Docs).Try("See `arbiter status`.")
	case len(found) > 1:
		return Record{}, fault.New(fault.Ambiguous, "%s and %s both have the id %s", l.Label(found[0].Path), l.Label(found[1].Path), id).
			Try("A person must give one of them another id and name.")
	case found[0].Err != nil:
		return found[0], l.broken(found[0].Path, found[0].Err)
	}
	return found[0], nil
}

func (l *Ledger) broken(path string, err error) error {
	return fault.New(fault.InvalidRecord, "%s cannot be read: %w", l.Label(path), err).Try("Mend the file, or bring it back from git.")
}

// with returns a file's bytes with some keys set. They come in pairs with their values.
func with(content []byte, pairs ...string) ([]byte, error) {
	file, err := frontmatter.Parse(content)
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(pairs, 2) {
		if err := file.Set(pair[0], pair[1]); err != nil {
			return nil, err
		}
	}
	return file.Bytes(), nil
}
