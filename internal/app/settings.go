package app

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"arbiter/internal/domain/ports"
	"arbiter/internal/fault"
	"arbiter/internal/system/disk"
	"arbiter/internal/system/git"
	"arbiter/internal/system/host"
)

// Settings are all optional. docs/settings.md lists them.
type Settings struct {
	StateDir           string
	Database           string
	Roots              []string
	ScanDepth          int
	Search             ports.Search
	VerifyTimeout      time.Duration
	AutoApproveLowRisk bool
}

// A setting can be given as a variable, or under its key in a config file.
type setting struct {
	variable, key string
	// personal settings widen what agents may do, so a repository's config cannot have them.
	personal bool
	apply    func(s *Settings, value string, caller Caller) error
}

var settings = []setting{
	{"PROJECT_ROOTS", "project_roots", true, func(s *Settings, value string, caller Caller) error {
		s.Roots = nil
		for root := range strings.SplitSeq(value, ",") {
			if root = strings.TrimSpace(root); root != "" {
				s.Roots = append(s.Roots, caller.absolute(root))
			}
		}
		return nil
	}},
	{"PROJECT_SCAN_DEPTH", "project_scan_depth", true, func(s *Settings, value string, _ Caller) (err error) {
		s.ScanDepth, err = numberWithin(value, 1, 8)
		return err
	}},
	{"DEFAULT_PORT_SEARCH_RANGE_START", "port_range_start", false, func(s *Settings, value string, _ Caller) error {
		port, err := numberWithin(value, 1, 65535)
		s.Search.Range.First, s.Search.Strict = uint16(port), true
		return err
	}},
	{"DEFAULT_PORT_SEARCH_RANGE_END", "port_range_end", false, func(s *Settings, value string, _ Caller) error {
		port, err := numberWithin(value, 1, 65535)
		s.Search.Range.Last, s.Search.Strict = uint16(port), true
		return err
	}},
	{"ARBITER_VERIFY_TIMEOUT", "verify_timeout", false, func(s *Settings, value string, _ Caller) (err error) {
		if s.VerifyTimeout, err = time.ParseDuration(value); err != nil || s.VerifyTimeout <= 0 {
			return errors.New("a duration such as 90s or 5m")
		}
		return nil
	}},
	{"AUTO_APPROVE_LOW_RISK", "auto_approve_low_risk", true, func(s *Settings, value string, _ Caller) (err error) {
		if s.AutoApproveLowRisk, err = strconv.ParseBool(value); err != nil {
			return errors.New("true or false")
		}
		return nil
	}},
}

func numberWithin(text string, low, high int) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < low || n > high {
		return 0, fmt.Errorf("a number from %d to %d", low, high)
	}
	return n, nil
}

// loadSettings applies the user's config file, then the repository's, then the environment.
func loadSettings(caller Caller) (Settings, error) {
	s := Settings{ScanDepth: 4, Search: ports.Search{Range: host.PortRange{First: 3000, Last: 9999}}, VerifyTimeout: 2 * time.Minute}
	if dir := caller.userDir("XDG_CONFIG_HOME", ".config"); dir != "" {
		if err := s.applyFile(filepath.Join(dir, "config.yaml"), true, caller); err != nil {
			return s, err
		}
	}
	if err := s.applyFile(filepath.Join(cmp.Or(git.Root(caller.Dir), caller.Dir), ".arbiter", "config.yaml"), false, caller); err != nil {
		return s, err
	}
	for _, each := range settings {
		if value := strings.TrimSpace(caller.Env[each.variable]); value != "" {
			if err := each.apply(&s, value, caller); err != nil {
				return s, fault.New(fault.InvalidSettings, "%s must be %w, not %q", each.variable, err, value)
			}
		}
	}
	if r := s.Search.Range; r.First > r.Last {
		return s, fault.New(fault.InvalidSettings, "the port search range starts at %d, above its end at %d", r.First, r.Last).
			Try("Set both DEFAULT_PORT_SEARCH_RANGE_START and DEFAULT_PORT_SEARCH_RANGE_END.")
	}
	return s, s.locateState(caller)
}

func (s *Settings) applyFile(path string, personal bool, caller Caller) error {
	content, err := disk.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var values map[string]yaml.Node
	if err == nil {
		err = yaml.Unmarshal(content, &values)
	}
	if err != nil {
		return fault.New(fault.InvalidSettings, "%s: %w", path, err)
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		node := values[key]
		words := []string{node.Value}
		for _, item := range node.Content {
			words = append(words, item.Value)
		}
		i := slices.IndexFunc(settings, func(each setting) bool { return each.key == key })
		if i < 0 {
			return fault.New(fault.InvalidSettings, "%s:%d: there is no setting called %s", path, node.Line, key)
		} else if settings[i].personal && !personal {
			return fault.New(fault.InvalidSettings, "%s:%d: a repository cannot set %s", path, node.Line, key).
				Try("Move it to ~/.config/arbiter/config.yaml.")
		} else if err := settings[i].apply(s, strings.Join(words, ","), caller); err != nil {
			return fault.New(fault.InvalidSettings, "%s:%d: %s must be %w", path, node.Line, key, err)
		}
	}
	return nil
}

func (s *Settings) locateState(caller Caller) error {
	if s.StateDir = caller.userDir("XDG_STATE_HOME", ".local/state"); caller.Env["ARBITER_STATE_DIRECTORY"] != "" {
		s.StateDir = caller.absolute(caller.Env["ARBITER_STATE_DIRECTORY"])
	}
	if s.StateDir == "" {
		return fault.New(fault.InvalidSettings, "there is nowhere to keep state, as HOME is not set").Try("Set ARBITER_STATE_DIRECTORY.")
	}
	s.Database = filepath.Join(s.StateDir, "arbiter.db")

	// In a developer's shell DATABASE_URL is their application's database, unless it plainly is not.
	url := caller.Env["ARBITER_DATABASE_URL"]
	if other := caller.Env["DATABASE_URL"]; url == "" && strings.HasPrefix(other, "sqlite:") && strings.Contains(filepath.Base(other), "arbiter") {
		url = other
	}
	// As in SQLAlchemy, three slashes begin a relative path and four an absolute one.
	path := strings.TrimPrefix(strings.TrimPrefix(url, "sqlite:"), "///")
	if strings.Contains(path, "://") {
		return fault.New(fault.InvalidSettings, "ARBITER_DATABASE_URL must be a path or a sqlite: URL")
	} else if path != "" {
		s.Database = caller.absolute(path)
	}
	return nil
}

// userDir is Arbiter's folder under an XDG base directory, or "" for a process with no home.
func (c Caller) userDir(variable, underHome string) string {
	if base := c.Env[variable]; filepath.IsAbs(base) {
		return filepath.Join(base, "arbiter")
	}
	if home := c.Env["HOME"]; home != "" {
		return filepath.Join(home, underHome, "arbiter")
	}
	return ""
}

func (c Caller) absolute(path string) string { return disk.Absolute(path, c.Dir, c.Env["HOME"]) }
