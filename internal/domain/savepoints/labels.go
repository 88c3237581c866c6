package savepoints

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"arbiter/internal/fault"
	"arbiter/internal/system/disk"
	"arbiter/internal/system/git"
)

// A wish is what labels and settings say of a mount.
type wish int

const (
	noWish wish = iota
	wanted
	unwanted
)

// label reads one of Arbiter's labels, or else arcave's of the same name.
func label(name string, from ...map[string]string) string {
	for _, labels := range from {
		if value := cmp.Or(labels["arbiter."+name], labels["arcave."+name]); value != "" {
			return value
		}
	}
	return ""
}

// ignoredLabels owns up to those of arcave's that would have changed what is saved, or how.
func (v *survey) ignoredLabels() (notes []string) {
	for _, c := range v.Containers {
		for name, harmless := range map[string]string{
			"hook.pre-capture": "", "hook.post-capture": "", "capture.mode": "stop", "writable-layer.capture": "false", "image.capture": "false",
		} {
			if value := c.Labels["arcave."+name]; value != "" && value != harmless {
				notes = append(notes, "Arbiter ignores the label arcave."+name+" of "+c.Service()+".")
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(notes)))
}

func captureLabel(of string, from ...map[string]string) (wish, error) {
	value := label("capture", from...)
	capture, err := strconv.ParseBool(strings.TrimSpace(value))
	switch {
	case value == "":
		return noWish, nil
	case err != nil:
		return noWish, fault.New(fault.InvalidProject, "the capture label of %s must be true or false, not %q", of, value)
	case capture:
		return wanted, nil
	}
	return unwanted, nil
}

// wishFor is what the project's owner has said. A word about the mount itself beats one about its services, and no beats yes.
func (v *survey) wishFor(p Place, group []mounted, volumeLabels ...map[string]string) (wish, error) {
	listed := func(name string, settings []string) bool {
		return slices.ContainsFunc(settings, p.isCalled) || slices.ContainsFunc(group, func(m mounted) bool {
			return slices.ContainsFunc(strings.Split(label(name, m.labels), ","), func(target string) bool { return filepath.Clean(strings.TrimSpace(target)) == m.Target })
		})
	}
	ofVolume, err := captureLabel(p.Name, volumeLabels...)
	ofServices := unwanted
	for _, m := range group {
		said, bad := captureLabel(m.use.Service, m.labels)
		err = cmp.Or(err, bad)
		if said != unwanted {
			ofServices = noWish
		}
	}
	switch {
	case ofVolume == unwanted || listed("mounts.exclude", v.rules.Exclude):
		return unwanted, err
	case ofVolume == wanted || listed("mounts.include", v.rules.Include):
		return wanted, err
	}
	return ofServices, err
}

// honourExclusions sees to those that name no whole mount. One inside a place spoils it, and any other is pointed out.
func (v *survey) honourExclusions(c *coverage, mounts []mounted) {
	wishes := slices.Clone(v.rules.Exclude)
	for _, m := range mounts {
		for target := range strings.SplitSeq(label("mounts.exclude", m.labels), ",") {
			if target = strings.TrimSpace(target); target != "" {
				wishes = append(wishes, m.use.Service+":"+target)
			}
		}
	}
	whole := slices.Concat(c.places, c.refused)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(wishes))) {
		if slices.ContainsFunc(whole, func(p Place) bool { return p.isCalled(name) }) {
			continue
		}
		service, target, _ := strings.Cut(name, ":")
		found := c.spoil(name, func(p Place) bool {
			return slices.ContainsFunc(p.UsedBy, func(u Use) bool { return u.Service == service && disk.Within(u.Target, filepath.Clean(target)) }) ||
				p.holds(Place{Dir: disk.Absolute(name, v.Path, "")}) || p.holds(Place{Dir: disk.Absolute(name, git.Root(v.Path), "")})
		})
		if !found {
			v.rules.Notes = append(slices.Clip(v.rules.Notes), "The exclusion "+name+" matches nothing that is saved.")
		}
	}
}
