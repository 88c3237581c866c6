package savepoints

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"arbiter/internal/system/compose"
	"arbiter/internal/system/disk"
	"arbiter/internal/system/docker"
	"arbiter/internal/system/git"
)

// Place is a volume on this machine.
type Place struct {
	Volume
	// Source is what a container mounts. It is empty for an anonymous volume whose container is yet to be made.
	Source string `json:"source"`
	// Fresh means that it holds no data yet.
	Fresh bool `json:"fresh,omitempty"`

	// aliases are other things that a person may call it.
	aliases []string
}

func (p Place) isCalled(name string) bool {
	cleaned := filepath.Clean(name)
	return p.Name == name || p.Label() == name || slices.Contains(p.aliases, cleaned) || slices.ContainsFunc(p.UsedBy, func(u Use) bool { return u.String() == cleaned })
}

func (p Place) mount(readOnly bool) docker.Mount {
	if p.Type == Bind {
		return docker.Mount{Type: docker.BindMount, Source: p.Source, ReadOnly: readOnly}
	}
	return docker.Mount{Type: docker.VolumeMount, Source: p.Source, ReadOnly: readOnly}
}

func (p Place) gap(reason string) Gap {
	gap := Gap{"volume", p.Label(), reason, p.UsedBy[0].String()}
	if p.Type == Bind {
		gap.Kind = "bind"
	}
	return gap
}

func labelsOf(places []Place) []string {
	var labels []string
	for _, p := range places {
		labels = append(labels, p.Label())
	}
	return labels
}

// coverage is what counts as a project's data, and what does not.
type coverage struct {
	places []Place
	gaps   []Gap
	// refused are the volumes behind the gaps.
	refused []Place
}

// cover sorts mounts into data and the rest.
func (v *survey) cover(ctx context.Context, mounts []mounted) (coverage, error) {
	var c coverage
	var groups [][]mounted
	for _, m := range mounts {
		if m.Type == docker.BindMount && !v.Engine.Endpoint.Remote() {
			m.Source = disk.RealPath(m.Source)
		}
		i := slices.IndexFunc(groups, func(g []mounted) bool { return g[0].Source == m.Source && g[0].Type == m.Type })
		switch {
		case m.Type != docker.BindMount && m.Type != docker.VolumeMount:
			c.gaps = append(c.gaps, Gap{string(m.Type), m.use.String(), "is a " + string(m.Type) + " mount, which does not outlast a stop", m.use.String()})
		case i >= 0:
			groups[i] = append(groups[i], m)
		default:
			groups = append(groups, []mounted{m})
		}
	}
	for _, group := range groups {
		p := v.placeOf(group)
		switch reason, err := v.judge(ctx, p, group); {
		case err != nil:
			return c, err
		case reason == "":
			c.places = append(c.places, p)
		default:
			c.gaps, c.refused = append(c.gaps, p.gap(reason)), append(c.refused, p)
		}
	}
	for _, declared := range v.Summary.Volumes {
		if _, exists := v.volumes[declared.Name]; exists && !slices.ContainsFunc(groups, func(g []mounted) bool { return g[0].Source == declared.Name }) {
			c.gaps = append(c.gaps, Gap{"volume", declared.Name, "is not mounted by any container of the project", ""})
		}
	}
	c.gaps = slices.Compact(c.gaps)
	c.settleNesting()
	return c, nil
}

// settleNesting leaves no bind inside another. One that is data goes with the outer one, and one that is not data spoils it.
func (c *coverage) settleNesting() {
	inside := func(inner, outer Place) bool {
		return inner.Type == Bind && outer.Type == Bind && inner.Source != outer.Source && disk.Within(outer.Source, inner.Source)
	}
	var kept []Place
	for _, p := range c.places {
		if i := slices.IndexFunc(c.refused, func(r Place) bool { return inside(r, p) && slices.Contains(c.gaps, r.gap(excluded)) }); i >= 0 {
			c.gaps = append(c.gaps, p.gap("holds "+c.refused[i].Name+", which is excluded"))
		} else {
			kept = append(kept, p)
		}
	}
	c.places = slices.DeleteFunc(slices.Clone(kept), func(p Place) bool {
		return slices.ContainsFunc(kept, func(outer Place) bool { return inside(p, outer) })
	})
	for _, r := range c.refused {
		if slices.ContainsFunc(c.places, func(outer Place) bool { return inside(r, outer) }) {
			c.gaps = slices.DeleteFunc(c.gaps, func(g Gap) bool { return g.What == r.Name })
		}
	}
}

func (v *survey) declared(volume string) (compose.Volume, bool) {
	i := slices.IndexFunc(v.Summary.Volumes, func(each compose.Volume) bool { return each.Name == volume })
	if i < 0 {
		return compose.Volume{}, false
	}
	return v.Summary.Volumes[i], true
}

func (v *survey) placeOf(group []mounted) Place {
	source := group[0].Source
	p := Place{Volume: Volume{Name: source, Type: Named}, Source: source}
	for _, m := range group {
		if !slices.Contains(p.UsedBy, m.use) {
			p.UsedBy = append(p.UsedBy, m.use)
		}
	}
	volume, exists := v.volumes[source]
	declared, _ := v.declared(source)
	switch {
	case group[0].Type == docker.BindMount:
		p.Type, p.Fresh = Bind, isVacant(source)
		p.aliases = []string{source, disk.Relative(v.Path, source), disk.Relative(git.Root(v.Path), source)}
		if disk.Within(v.Path, source) {
			p.Name = strings.TrimSuffix("./"+disk.Relative(v.Path, source), "/.")
		}
	case volume.Anonymous():
		p.Type = Anonymous
	default:
		p.Fresh, p.aliases = !exists, []string{declared.Key}
	}
	return p
}

const (
	excluded = "is excluded by a label or a setting"
	optIn    = "; it is saved only if a label or a setting includes it"
)

// judge says why a place is not data, or nothing if it is.
func (v *survey) judge(ctx context.Context, p Place, group []mounted) (string, error) {
	declared, isDeclared := v.declared(p.Source)
	volume, exists := v.volumes[p.Source]
	if !exists {
		volume = declared.Volume
	}
	wish, err := v.wishFor(p, group, declared.Labels, volume.Labels)
	if err != nil || wish == unwanted {
		return excluded, err
	}
	dir := p.Source
	if p.Type != Bind {
		if dir = ""; slices.ContainsFunc(strings.Split(volume.Options["o"], ","), func(o string) bool { return o == "bind" || o == "rbind" }) {
			dir = disk.RealPath(volume.Options["device"]) // a bind in all but name
		}
	}
	if dir != "" {
		if reason := v.cannotSave(dir); reason != "" || wish == wanted {
			return reason, nil
		}
		return v.notData(ctx, dir, !slices.ContainsFunc(group, func(m mounted) bool { return !m.ReadOnly }))
	}
	borrowed := group[0].inherits && slices.ContainsFunc(v.all, func(c docker.Container) bool { return c.Project() != v.ComposeName && c.HasVolume(p.Source) })
	switch {
	case volume.Options["type"] == "tmpfs":
		return "is kept in memory", nil
	case wish == wanted:
		return "", nil
	case declared.External:
		return "is external" + optIn, nil
	case !isDeclared && (borrowed || p.Type == Named && volume.Project != v.ComposeName):
		return "is not the project's own" + optIn, nil
	case cmp.Or(volume.Driver, "local") != "local" || volume.Options["device"] != "":
		return "is on storage that others may share" + optIn, nil
	}
	return "", nil
}
