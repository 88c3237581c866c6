// Package specs keeps a repository's specs and ADRs, their critiques and their stamps, in the files that Khala's Arbiter uses.
// Markdown is the only truth. Nothing here stamps a record, except the step that a person has approved.
package specs

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"arbiter/internal/fault"
	"arbiter/internal/limits"
	"arbiter/internal/system/disk"
	"arbiter/internal/system/frontmatter"
	"arbiter/internal/system/git"
)

// Ledger is one checkout's. It need not exist yet.
type Ledger struct {
	// Root holds .arbiter/, and Docs the records. Both are real paths.
	Root, Docs string
	Config     Config
	// Err is why the config cannot be used.
	Err error

	// configured means that the config has one of the gate's keys.
	configured bool
}

// Config is the gate's part of .arbiter/config.yaml.
type Config struct {
	Docs        string            `yaml:"docs"`
	AllowGlobs  *frontmatter.List `yaml:"allow_globs"`
	ExemptPaths frontmatter.List  `yaml:"exempt_paths"`
	Nexus       Nexus             `yaml:"nexus"`
}

// ConfigKeys are the keys of Config.
var ConfigKeys = []string{"docs", "allow_globs", "exempt_paths", "nexus"}

// ConfigFile is from a ledger's root.
const ConfigFile = ".arbiter/config.yaml"

// Allowed are the globs of what needs no spec.
func (c Config) Allowed() []string {
	return *cmp.Or(c.AllowGlobs, &frontmatter.List{"docs/**", "tests/**"})
}

// ParseConfig ignores the keys that are not the gate's.
func ParseConfig(content []byte) (c Config, err error) {
	if err = limits.CheckYAML(content); err == nil {
		err = yaml.Unmarshal(content, &c)
	}
	return c, err
}

func open(root, docs string) *Ledger {
	l, path := &Ledger{Root: root}, filepath.Join(root, ConfigFile)
	content, err := disk.Read(path)
	if err == nil {
		l.Config, err = ParseConfig(content)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.Err = fault.New(fault.InvalidSettings, "%s: %w", path, err).Try("A person must mend that file.")
	}
	// Read from the text, since a file that does not parse must still close the gate.
	l.configured = len(content) > 0 && regexp.MustCompile(`(?m)^\W*(`+strings.Join(ConfigKeys, "|")+`)\W*:`).MatchString(strings.ReplaceAll(string(content), "\x00", ""))
	l.Docs = disk.RealPath(cmp.Or(docs, disk.Absolute(cmp.Or(l.Config.Docs, "docs"), root, "")))
	return l
}

// InUse reports whether the repository uses the gate. A worktree does if its main one does, even before the ledger is committed.
func (l *Ledger) InUse() bool {
	if l.exists() {
		return true
	}
	if info, err := os.Lstat(filepath.Join(l.Root, ".git")); err != nil || info.IsDir() {
		return false
	}
	checkout := git.Find(l.Root)
	return checkout.Linked && checkout.Main() != "" && open(checkout.Main(), "").exists()
}

// exists takes a folder of ordinary ADRs for none, whatever their frontmatter.
func (l *Ledger) exists() bool {
	if l.configured || isThere(l.markerFile()) || isThere(l.Reviews()) {
		return true
	}
	if index, _ := disk.Read(l.indexFile()); strings.Contains(string(index[:min(len(index), 30)]), "# Arbiter Index") {
		return true
	}
	for path := range l.recordFiles("") {
		if IsRecordName(filepath.Base(path)) && l.read(path).isOfALedger() {
			return true
		}
	}
	return false
}

func (r Record) isOfALedger() bool {
	return r.Type == Spec && strings.HasPrefix(r.ID, "SPEC-") || r.ContentHash != "" || r.Err != nil && isSpecLike(r.content)
}

// isSpecLike is for a file whose frontmatter does not parse.
func isSpecLike(content []byte) bool {
	return regexp.MustCompile(`(?m)^(type: *spec|content_hash: *sha256:\w+)\s*$`).Match(content)
}

func isThere(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Folders hold the records.
func (l *Ledger) Folders() []string {
	return []string{filepath.Join(l.Docs, "specs"), filepath.Join(l.Docs, "adr")}
}

// Reviews holds the sidecars, and the earlier rounds.
func (l *Ledger) Reviews() string { return filepath.Join(l.Docs, ".reviews") }

func (l *Ledger) indexFile() string { return filepath.Join(l.Docs, "INDEX.md") }

// Label is a path as a person knows it.
func (l *Ledger) Label(path string) string { return disk.Relative(l.Root, path) }

// change runs a job that writes to the ledger, alone.
func (l *Ledger) change(job func() error) error {
	if l.Err != nil {
		return l.Err
	} else if !isThere(l.Root) {
		return fault.New(fault.InvalidSettings, "%s does not exist", l.Root).Try("Check ARBITER_ROOT.")
	}
	if err := os.MkdirAll(l.Reviews(), 0o755); err != nil { //nolint:gosec // a folder of the user's project
		return err
	}
	return disk.Exclusively(l.Reviews(), job)
}

// write replaces a file whole or not at all, and leaves a link to it a link.
func write(path string, content []byte) error {
	path = disk.RealPath(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil { //nolint:gosec // a folder of the user's project
		return err
	}
	if err := disk.Writable(path); err != nil {
		return err
	}
	return disk.Replace(path, content, 0o644)
}
